# The operator's config file, for `taskyard serve --config FILE`. Every key is optional, and so is the file.
# `taskyard worker --config FILE` takes only `workers`, `sandbox` and `graceful_shutdown`, without the keys marked "server only".
# Lines that start with a hash and a tilde are examples: remove the two and the space to use one. The others show the defaults.

# The base of the addresses that the server hands out. By default, the address that it listens on.
#~ public_url: https://yard.example.com

# Offered to every tenant. These are trusted, so a loopback URL is fine.
# ANTHROPIC_API_KEY, OPENAI_API_KEY and OPENROUTER_API_KEY each add a provider without an entry here.
#~ providers:
#~   local:
#~     protocol: openai-chat               # or openai-responses, anthropic
#~     base_url: http://127.0.0.1:8080/v1  # the protocol appends /chat/completions, /responses or /messages
#~     api_key_env: LOCAL_KEY              # the variable that holds the key, if it needs one
#~     max_concurrent: 100                 # requests at once, from all machines; by default, no limit
#~     idle_timeout_seconds: 300           # how long a reply may be silent before it is tried again
#~     max_tokens_field: max_tokens        # openai-chat only; OpenAI, Azure and Bedrock get max_completion_tokens
#~     default_model: small                # for tenants that choose none; by default, the only model listed
#~     models:                             # not needed for models in the bundled price table
#~       small:
#~         input_usd_per_mtok: 1.00        # a model without a price is refused; write 0 for a local one
#~         output_usd_per_mtok: 10.00
#~         cached_input_usd_per_mtok: 0.10 # these two default to the input price
#~         cache_write_usd_per_mtok: 1.25
#~         context_tokens: 128000          # compaction is sized from it
#~         sees_images: false              # only for a blind model whose server drops images without an error
#~   vertex:                               # without `api_key_env`, a cloud is called with this machine's credentials
#~     cloud: vertex                       # or bedrock, bedrock-mantle, azure
#~     protocol: anthropic
#~     region: global                      # not for azure, which needs its resource's `base_url`
#~     project: my-project                 # vertex only
#~   azure:
#~     cloud: azure
#~     protocol: openai-responses
#~     base_url: https://my-resource.openai.azure.com
#~     models:
#~       my-deployment:
#~         base_model: gpt-5.4             # whose price and abilities it has

workers:              # of this machine
  max_concurrent: 64  # agent loops
  max_jobs: 16        # jobs without a model, such as verifications and pushes
#~   max_commands: 8     # sandboxed commands, and as many outside agents; by default twice the cores, and at least 8
  labels: []          # that agents' and repositories' `worker_labels` may ask for
  on_server: true     # server only: false leaves all work to remote workers
  grace_seconds: 10   # server only: for a remote worker to dial in again, before its jobs go to others
  lent_providers: []    # whose keys go even to workers that dial in with a tenant's key

sandbox:
  backend: auto        # or bubblewrap, landlock; `none` runs commands unconfined
  read_only_paths: []  # more folders for commands to read, such as a package cache
  env: {}              # variables for commands, such as one that names that cache
  max_memory_mb: 8192  # for each command, with all that it starts
  max_processes: 1024
  max_disk_mb: 32768   # for what the commands of one workspace write
  max_layers_mb: 20480 # for prepared environments and images
  overlay: true        # false copies them

graceful_shutdown:
  strategy: cooperative_timeout  # or immediate, finish_tool, checkpoint
  cooperative_timeout:           # these times bound the other strategies too
    grace_seconds: 30            # for running steps to finish
    cleanup_seconds: 5           # for recording those that are then cut off
  resume: automatic              # server only: with `manual`, work that was stopped waits for `taskyard tasks resume`

storage:                    # the git objects that the database keeps, so that work can go on at any machine
  max_workspace_mb: 512     # all snapshots of one workspace, compressed; a step that would pass it is undone
  max_repository_mb: 4096   # one repository's history

retention:              # null keeps for ever; tasks, the ledger and the audit trail are always kept
  events_days: 90
  transcripts_days: 90  # since the task ended, like the next
  workspaces_days: 30

cors:
  allowed_origins: []  # pages that may call the API from a browser, such as https://board.example.com

# Outside agents that tasks and loop runs may name; see docs/executors.md.
#~ executors:
#~   codex-sdk: {}                 # a preset, whose `kind` is its name; the other is claude-agent-sdk
#~   opencode:
#~     kind: acp                   # or external-command
#~     command: [opencode, acp]
#~     env: {MODEL: "{taskyard_model}"}  # {taskyard_url} and {taskyard_token} are filled in too
#~     read_only_paths: [/usr]     # where it is installed, if that is not on the PATH

# Accept the tokens of an OpenID Connect issuer.
#~ oidc:
#~   issuer: https://login.example.com/realms/staff  # exactly as its tokens spell it
#~   audience: taskyard
#~   jwks_url: https://login.example.com/keys        # by default from its discovery document
#~   tenant_claim: tenant                            # holds a tenant's id
# Or, in its place, one for everybody: `tenant: default`.
#~   default_role: viewer                            # for a token whose claim gives none; by default it is refused
#~   required_claims: {hd: example.com}              # what a token must say besides
#~   role_claim: groups                              # by default `role`; a dot reaches into an object
#~   roles: {platform: admin, engineers: member}     # by default the claim holds the roles' own names
#~   client:                                         # lets people sign in to the dashboard through the issuer
#~     id: taskyard-dashboard                        # its redirect URI is `public_url` with a final slash
#~     secret_env: OIDC_CLIENT_SECRET                # left out for a public client
#~     scope: openid profile email groups            # by default without `groups`
#~     session_seconds: 28800                        # until they must sign in again; a week at most
