//! Every bound on what users and models send, with its reason. `docs/configuration.md` lists them.

/// Room for a long ticket with all its comments.
pub const MAX_BODY_BYTES: usize = 2 << 20;
/// Half of what the JSON parser reads, so that a value still loads once our rows wrap it.
pub const MAX_JSON_DEPTH: usize = 64;
pub const MAX_NAME_BYTES: usize = 128;
/// Titles stay in the engine's memory for as long as a task lives.
pub const MAX_TITLE_BYTES: usize = 1024;
/// GitHub's own limit on a comment.
pub const MAX_COMMENT_BYTES: usize = 64 << 10;
/// Agents, repositories and secrets stay in the engine's memory.
pub const MAX_DEFINITION_BYTES: usize = 256 << 10;
/// Of one tenant's together. Its workflows, squads and secrets have their own limits.
pub const MAX_DEFINED_BYTES: usize = 32 << 20;
/// Of each kind, and of keys, for one tenant.
pub const MAX_DEFINITIONS: usize = 1000;
/// Of one tenant, its squads' jobs included. Each new secret is held against all of them.
pub const MAX_SCHEDULES: usize = 5000;
/// Of a tenant's secrets together. Every tool result is searched for each.
pub const MAX_SEALED_BYTES: usize = 1 << 20;
/// Every event is matched against each.
pub const MAX_WEBHOOKS: usize = 20;
/// Dependencies, criteria and a repository's commands.
pub const MAX_LIST_ENTRIES: usize = 100;
/// Of a repository. They start for every attempt of an agent, and for every clean checkout.
pub const MAX_SERVICES: usize = 8;
/// Of one task, at a time.
pub const MAX_BACKGROUND_PROCESSES: usize = 8;
/// Each model call writes a row for every ancestor.
pub const MAX_TASK_DEPTH: usize = 5;
/// A parent looks at all of them when one changes.
pub const MAX_CHILDREN: usize = 500;
/// A typing slip is likelier than a larger budget, and sums stay exact in JavaScript clients.
pub const MAX_USD: i64 = 10_000_000;

/// Each can raise an approval.
pub const MAX_CALLS_PER_REPLY: usize = 64;
/// What a model is shown of one tool's output: about 8,000 tokens.
pub const MAX_TOOL_OUTPUT_BYTES: usize = 32 << 10;
/// What an event or an error repeats of a longer text, which the transcript has whole.
pub const MAX_EXCERPT_BYTES: usize = 2 << 10;
/// Times in a row that a model is asked to mend a reply before the task fails.
pub const MAX_CORRECTIONS: usize = 2;
/// Requests in a row that may go wrong after a provider has taken them. Each may have been billed.
pub const MAX_PROVIDER_TRIES: u32 = 5;
/// Below this a reply has no room for reasoning and a tool call, so the budget counts as spent.
pub const LEAST_REPLY_TOKENS: u32 = 4096;
/// Workers in a row that a task may lose without recording a step. It is then the likeliest cause.
pub const MAX_CRASHES: u32 = 5;
/// Of work on one task.
pub const MAX_TIMEOUT_SECONDS: u32 = 7 * 24 * 3600;
/// What fails this often will not mend itself.
pub const MAX_RETRIES: u32 = 10;
/// Each is resolved when a task starts.
pub const MAX_FALLBACKS: usize = 8;
/// Times that a run's work goes back to the developer before the run is blocked.
pub const MAX_REWORK_ROUNDS: u32 = 3;
/// Times that a run's own commits may turn CI red before it is blocked.
pub const MAX_REPAIR_ROUNDS: u32 = 3;
/// Of a pull request's comments, for one round of the developer's. The rest wait for the next.
pub const MAX_REMARKS_AT_ONCE: usize = 50;
/// Of a reply, and of a post in Slack. They stay in the engine's memory until they are written.
pub const MAX_REPLY_BYTES: usize = 6 << 10;
/// In base64 this is 5 MB, which is the most that every provider takes.
pub const MAX_IMAGE_BYTES: usize = 3_750_000;
/// On either side. Anthropic takes no more.
pub const MAX_IMAGE_PIXELS: usize = 8000;
/// Of one message.
pub const MAX_IMAGES: usize = 8;
/// Of a tenant's uploads that nothing names yet.
pub const MAX_LOOSE_IMAGES: u32 = 200;
/// Of a workspace's `kept` files, whose paths stay in the engine's memory.
pub const MAX_KEPT_FILES: usize = 500;
/// The engine looks at all of them when one ends.
pub const MAX_SUBTASKS: usize = 32;
/// Each is a checkout with its dependencies installed.
pub const MAX_WORKTREES: usize = 8;
/// Of a ticket, and of a pull request. Their ids stay in the engine's memory.
pub const MAX_REMARKS: usize = 500;

pub const MAX_PAGE_ITEMS: u32 = 500;
/// A page ends with the item that takes it past this.
pub const MAX_PAGE_BYTES: usize = 16 << 20;
pub const MAX_WAIT_SECONDS: u64 = 60;
/// A token is for a browser tab or a job. What must last longer gets a key.
pub const MAX_TOKEN_SECONDS: u32 = 7 * 24 * 3600;

/// Keys and users with tokens that were withdrawn. They stay in the engine's memory.
pub const MAX_SIGNED_OUT: usize = 10_000;
/// A workflow's file, with its aliases written out.
pub const MAX_WORKFLOW_BYTES: usize = MAX_BODY_BYTES;
/// Of a tenant's workflows together, which stay in the engine's memory.
pub const MAX_STORED_WORKFLOW_BYTES: usize = 32 << 20;
/// Each becomes a child of the run.
pub const MAX_NODES: usize = MAX_CHILDREN;
/// The engine looks at all of them when a node ends.
pub const MAX_EDGES: usize = 2000;
/// As many as a server has workers by default.
pub const MAX_PARALLEL_NODES: usize = 64;
/// Outputs stay in the engine's memory while their run lives.
pub const MAX_NODE_OUTPUT_BYTES: usize = 256 << 10;
/// Of one session. Its export has a node for each.
pub const MAX_TURNS: usize = 400;
/// About half of a large model's window.
pub const MAX_TURN_BYTES: usize = 256 << 10;
/// Of an agent, and so of an MCP server. Providers take no more in a request.
pub const MAX_TOOLS: usize = 128;
/// It is part of each tool's name, for which providers take 64 bytes.
pub const MAX_MCP_ID_BYTES: usize = 24;

/// Of a squad's bundle, unpacked. The archive is a request's body.
pub const MAX_BUNDLE_BYTES: usize = 8 << 20;
pub const MAX_BUNDLE_FILES: usize = 1000;
/// Of a tenant's squads together, whose skills stay in the engine's memory.
pub const MAX_STORED_SQUAD_BYTES: usize = 32 << 20;
/// Twice what a model is shown at once.
pub const MAX_NOTE_BYTES: usize = 64 << 10;
pub const MAX_NOTE_KEY_BYTES: usize = 256;
/// On one shelf: a note a day for five years. Their keys stay in the engine's memory.
pub const MAX_NOTES: usize = 2000;
/// Of a shared entry.
pub const MAX_NOTE_VERSIONS: u32 = 20;
/// For one repository. Older ones describe code that is gone.
pub const MAX_LESSONS: usize = 50;
/// Every call to a model pays for each.
pub const MAX_POLICIES: usize = 10;
pub const MAX_POLICY_BYTES: usize = 2 << 10;
/// Each is paid for in every round.
pub const MAX_REVIEWERS: usize = 5;
/// A plan stays in the engine's memory while its task lives.
pub const MAX_PLAN_STEPS: usize = 20;
/// By one task. Each has a budget of its own.
pub const MAX_RUNS_STARTED: u32 = 3;
/// Tasks that an agent has left for its heartbeats.
pub const MAX_BACKLOG: usize = 20;
/// That an agent has made for itself, and the least time between two slots of one.
pub const MAX_OWN_SCHEDULES: usize = 5;
pub const MIN_OWN_SCHEDULE_MINUTES: i64 = 15;

/// Of one agent. With its checks, a round then has fewer children than a task may.
pub const MAX_CASES: usize = 50;
pub const MAX_CONTESTANTS: usize = 8;
/// Of one backtest. SWE-bench Verified has as many.
pub const MAX_INSTANCES: usize = 500;
pub const MAX_CANDIDATES: usize = 3;
/// A person must be able to read it in the approval.
pub const MAX_EDIT_BYTES: usize = 2 << 10;
/// Versions that an agent can be rolled back through.
pub const MAX_LINEAGE: usize = 20;
/// Of one request of an outside agent to a model.
pub const MAX_RELAYED_BYTES: usize = 32 << 20;
