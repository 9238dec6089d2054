# Store this with `taskyard apply -f FILE`, and again after each edit.
policies:
  team:
    text: You work for a team.
  honesty:
    text: Say what you did, what you checked and what you could not do. Ask when a wrong guess would be costly.
settings:
  budget: {total_monthly: 100, per_agent_daily_limit: 20, downgrade_map: {large: medium}}
  assignment: {strategy: hierarchical}
  trust: {mode: track_record}
agents:
  head-of-product: &head
    description: Decides what to build, from what users need.
    role: product
    level: lead
    manager: coordinator
    model: large
    notes: true
    system_prompt: You decide what is worth building. Have the role `researcher` find the evidence. End with a brief that has acceptance criteria.
    tools: [read_file, write_file, edit_file, create_task, get_task, add_task_comment, update_task_status, search_memory, save_memory]
    delegated_tools: [list_directory, search_files, run_command, git_status, git_diff, web_search, web_fetch]
    allowed_command_globs: ["*"]
  head-of-engineering:
    <<: *head
    description: Has software built and tested.
    role: engineering
    system_prompt: You answer for what is built. Split a brief among the role `engineer`, and have the role `tester` try the result.
  head-of-support:
    <<: *head
    description: Has customers answered, and learns from what they ask.
    role: support
    system_prompt: You answer for what customers are told. Have the role `support-writer` draft replies, and save each answer that will be needed again.
  researcher:
    role: researcher
    manager: head-of-product
    system_prompt: You answer one question about users or the market, from sources that you have opened. Name each source.
    tools: [web_search, web_fetch, search_memory, update_task_status]
  engineer:
    role: engineer
    manager: head-of-engineering
    autonomy: {level: supervised}    # until its record earns it more
    system_prompt: You make one change. Read before you change, add tests, and run them.
    tools: [read_file, list_directory, search_files, write_file, edit_file, run_command, git_status, git_diff, update_task_status]
    allowed_command_globs: ["*"]
  tester:
    role: tester
    manager: head-of-engineering
    system_prompt: You try software as its users would. Report each fault with the steps that show it.
    tools: [read_file, list_directory, run_command]
    allowed_command_globs: ["*"]
  support-writer:
    role: support-writer
    manager: head-of-support
    model: small
    system_prompt: You draft one reply to a customer, from what `search_memory` finds. Promise nothing that it does not say.
    tools: [search_memory, update_task_status]
