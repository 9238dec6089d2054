//! The command line. Its doc comments are the help text.

mod conversation;
mod evolve;
mod machines;
mod management;
mod tasks;
mod teams;

use domain::base::names::ObjectId;
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use domain::model::agent::memory::Shelf;
use domain::model::tenant::settings::ModelRef;
use url::Url;
use uuid::Uuid;

pub use self::conversation::*;
pub use self::evolve::*;
pub use self::machines::*;
pub use self::management::*;
pub use self::tasks::*;
pub use self::teams::*;

const AFTER_HELP: &str = "\
Commands other than `serve`, `worker`, `demo`, `completions`, `backup`, `restore`, `init`, `proof verify` and the two `validate` talk to the server that runs in the data folder, as its `default` tenant.
Set TASKYARD_URL and TASKYARD_KEY to use another server or key.

Exit codes: 0 done, 1 failed, 2 bad invocation or file, 3 waiting for a person.";

/// Hand work to AI agents, with hard budgets, approvals and results that the server checks.
#[derive(Parser)]
#[command(name = "taskyard", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print only JSON on standard output
    #[arg(long, global = true)]
    pub json: bool,
    /// Where the server keeps its keys, workspaces and private database [env: TASKYARD_DATA_DIR] [default: ~/.local/share/taskyard]
    #[arg(long, global = true, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the server
    Serve {
        #[command(flatten)]
        setup: Setup,
        /// [env: TASKYARD_LISTEN] [default: 127.0.0.1:7420]
        #[arg(long, value_name = "ADDR")]
        listen: Option<SocketAddr>,
        /// Where other servers on the same database reach this one [default: the listen address, or for 0.0.0.0 the host's name]
        #[arg(long, value_name = "URL", env = "TASKYARD_ADVERTISE", hide_env_values = true, value_parser = http_url)]
        advertise: Option<Url>,
    },
    /// Dial in to a server and do its work on this machine, with the key in TASKYARD_WORKER_KEY
    Worker(Worker),
    /// List the workers, with the operator key
    Workers,
    /// Watch a ticket become a verified branch, on a throwaway server and repository
    Demo {
        /// Approve without asking
        #[arg(long, short)]
        yes: bool,
    },
    /// Print a link that signs you in to the dashboard
    Dashboard,
    /// Give an agent a brief and follow its work; with --repo, end with a reviewed branch
    Run(Run),
    /// Have a pull request's CI mended or its review addressed, or get its proof, and follow that
    HandOver(HandOver),
    /// Talk with an agent; its replies stream, and its approvals are asked inline
    Chat(Chat),
    /// List, resume and export chat sessions
    Sessions {
        #[command(subcommand)]
        action: Option<SessionAction>,
    },
    /// Check, store and run workflows
    Workflows {
        #[command(subcommand)]
        action: Option<WorkflowAction>,
    },
    /// Check, install and remove squads
    Squads {
        #[command(subcommand)]
        action: Option<SquadAction>,
    },
    /// List the workflows that the squads publish
    Catalogue,
    /// Have a squad carry out one of its workflows, and follow it
    Dispatch(Dispatch),
    /// List the schedules with their next firing, and steer them
    Schedules {
        #[command(subcommand)]
        action: Option<ScheduleAction>,
    },
    /// Read, search and write shared memory and agents' notes
    Memory {
        #[command(subcommand)]
        action: Option<MemoryAction>,
        /// shared, agent:ID, squad:NAME, repo:OWNER/NAME or archive [default: shared, or for a search all]
        #[arg(long, global = true)]
        shelf: Option<Shelf>,
    },
    /// List the outside agents that the operator has defined
    Executors,
    /// Keep goals for a repository, which a schedule turns into pull requests
    Goals {
        #[command(subcommand)]
        action: Option<GoalAction>,
    },
    /// Run a goal once, or stop all that goals and the bank have started
    Evolve {
        #[command(subcommand)]
        action: Option<EvolveAction>,
    },
    /// Measure models and outside agents on a repository's own history, or on SWE-bench
    Backtest(Backtest),
    /// List the backtests, and use what came of one
    Backtests {
        #[command(subcommand)]
        action: Option<BacktestAction>,
    },
    /// Keep the evaluation cases on which edits to agents are tried
    Cases {
        #[command(subcommand)]
        action: Option<CaseAction>,
    },
    /// Improve an agent's harness on evidence, or roll it back
    Bank {
        #[command(subcommand)]
        action: BankAction,
    },
    /// Write a short file for `apply` that sets up a team
    Init(Init),
    /// List, inspect and steer tasks
    Tasks {
        #[command(subcommand)]
        action: Option<TaskAction>,
        /// List only tasks in these statuses, comma-separated
        #[arg(long, global = true)]
        status: Option<String>,
        /// List at most this many [default: 50]
        #[arg(long, global = true)]
        limit: Option<u32>,
    },
    /// List the pending approvals, or show one
    Approvals {
        id: Option<Uuid>,
        /// Include those that have been decided
        #[arg(long, conflicts_with = "id")]
        all: bool,
    },
    /// Let an action happen
    Approve {
        #[command(flatten)]
        verdict: Verdict,
        /// For a workflow's gate: JSON, or else text
        #[arg(long)]
        payload: Option<String>,
    },
    /// Refuse an action
    Reject(Verdict),
    /// Send an action back to the agent
    RequestChanges { id: Uuid, comment: String },
    /// Get a run's signed receipt, or check one offline
    Proof {
        #[command(subcommand)]
        action: ProofAction,
    },
    /// Print the tenant's events
    Events(Events),
    /// Sum what has been spent
    Spend(Spend),
    /// List the model calls whose cost is unconfirmed, or say what one cost
    Settle {
        #[arg(requires = "cost")]
        call: Option<Uuid>,
        /// What the provider billed for it, in US dollars
        #[arg(long, requires = "call", value_name = "USD")]
        cost: Option<f64>,
        #[arg(long, short = 'm', requires = "call")]
        comment: Option<String>,
    },
    /// Halt all of the tenant's work at its next step, or let it go on
    Stop(Stop),
    /// Write the database, the keys and the tasks' files to one file; the server may be running
    Backup { file: PathBuf },
    /// Bring a backup back, into a new data folder and database
    Restore { file: PathBuf },
    /// Manage tenants, with the operator key
    Tenants {
        #[command(subcommand)]
        action: Option<TenantAction>,
    },
    /// Manage API keys
    Keys {
        #[command(subcommand)]
        action: Option<KeyAction>,
    },
    /// Manage secrets
    Secrets {
        #[command(subcommand)]
        action: Option<SecretAction>,
    },
    /// List the repositories, or prove that one is ready for runs
    Repos {
        #[command(subcommand)]
        action: Option<RepoAction>,
    },
    /// Manage the ticket systems and Slack apps that start runs
    Sources {
        #[command(subcommand)]
        action: Option<SourceAction>,
    },
    /// Store the settings, policies, agents, repositories, sources, providers, MCP servers, webhooks, goals and cases of a YAML file
    Apply(Apply),
    /// Check the database, git, the sandbox and the model: the running server's, or else this machine's
    Doctor {
        #[command(flatten)]
        setup: Setup,
        /// The model to try, instead of the default
        #[arg(long, value_name = "PROVIDER/MODEL")]
        model: Option<ModelRef>,
    },
    /// Print a script that completes these commands in your shell
    Completions { shell: clap_complete::Shell },
    /// Print the OpenAPI document
    Openapi,
}

#[derive(Subcommand)]
pub enum ProofAction {
    /// Print the signed receipt for a run's latest verified commit
    Receipt { run: Uuid },
    /// Print the public key that checks this tenant's receipts
    Key,
    /// Check a receipt's signature, with no server, and show what it says
    Verify {
        receipt: PathBuf,
        /// As `taskyard proof key` prints it
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// Fail unless it is the receipt for this commit, given by its whole id
        #[arg(long)]
        commit: Option<ObjectId>,
    },
}

#[derive(Args)]
pub struct Events {
    /// Start after this sequence number [default: the oldest event, or with --follow from now]
    #[arg(long, value_name = "SEQ")]
    pub after: Option<u64>,
    /// Keep printing events as they happen
    #[arg(long, short)]
    pub follow: bool,
    /// Comma-separated, such as task.*,approval.requested
    #[arg(long)]
    pub types: Option<String>,
    #[arg(long, value_name = "ID")]
    pub task: Option<Uuid>,
    #[arg(long, value_name = "ID")]
    pub run: Option<Uuid>,
    #[arg(long, value_name = "ID")]
    pub session: Option<Uuid>,
    /// Print the audit trail: who decided or changed what
    #[arg(long, conflicts_with = "follow")]
    pub audit: bool,
}

#[derive(Args)]
pub struct Spend {
    /// Comma-separated: day, agent, model, task
    #[arg(long, default_value = "day", value_name = "GROUPS")]
    pub by: String,
    /// The first UTC day, such as 2026-01-31
    #[arg(long, value_name = "DAY")]
    pub from: Option<String>,
    /// The last, included
    #[arg(long, value_name = "DAY")]
    pub to: Option<String>,
    /// Print a CSV file
    #[arg(long)]
    pub csv: bool,
}

#[derive(Args)]
pub struct Stop {
    /// Every tenant's work, with the operator key
    #[arg(long)]
    pub all: bool,
    /// Let it go on
    #[arg(long)]
    pub release: bool,
    #[arg(long, short = 'm', conflicts_with = "release")]
    pub reason: Option<String>,
}
