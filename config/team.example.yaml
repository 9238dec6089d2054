# What a team keeps in git, for `taskyard apply -f FILE`.
# `settings` is a patch. Every other entry replaces the one of its name. Nothing is deleted.
settings:
  autonomy: {level: supervised}
  budget: {total_monthly: 200, per_task_limit: 2.50}
  # web_search: {kind: searxng, url: "https://searx.example.com/search"}    # for agents that have that tool
  loop_engineering:
    enabled: true
    allowed_repos: [acme/api]
    human_gates: [before-dev]
    # triage_agent: planner    # rates each ticket's risk and drafts a missing spec

agents:
  changelog-writer:
    system_prompt: |
      You write release notes from a repository's history.
      Say what changed for users, and leave out refactoring.
    tools: [read_file, list_directory, run_command]
    allowed_command_globs: ["git log *", "git show *"]
    max_tokens: 2048

repos:
  acme/api:
    url: https://git.example.com/acme/api.git
    default_branch: main
    verify:
      - cargo test --offline
      # - {command: make -C web test, paths: [/web/]}    # skipped for a change that lies wholly in other entries' paths
    # To download dependencies. `taskyard repos check acme/api` names the hosts that they need.
    # setup: [cargo fetch]
    # allowed_domains: [packages.example.com]
    # To open pull requests. Store the token first, with `taskyard secrets set forge-token`.
    # token_secret: forge-token
    # forge: {kind: gitea}

# To give agents an MCP server's tools, as `mcp__tracker__*` in their `tools`. The header's value is a secret's name.
# mcp_servers:
#   tracker:
#     url: https://mcp.example.com/mcp
#     headers: {Authorization: tracker-token}

# To start a run when an issue gets the label. It needs the `forge` above; docs/connecting.md has the webhooks.
# sources:
#   issues:
#     kind: gitea
#     label: taskyard
#     poll_seconds: 60
#     defaults: {spec_level: mini}
