//! The commands that file and steer tasks.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use domain::base::names::{HostPattern, ImageId, Name, RepoName};
use uuid::Uuid;

use super::Fork;

#[derive(Args)]
pub struct Run {
    /// What to do
    pub brief: String,
    #[command(flatten)]
    pub checkout: Checkout,
    /// The agent to do the work [default: assistant, or developer with --repo]
    #[arg(long)]
    pub agent: Option<Name>,
    /// An outside agent to do the work; `taskyard executors` lists them
    #[arg(long, value_name = "NAME")]
    pub executor: Option<String>,
    /// The most that it may spend, in US dollars
    #[arg(long, value_name = "USD")]
    pub budget: Option<f64>,
    /// An image that the agents are shown; may be repeated
    #[arg(long, value_name = "FILE")]
    pub image: Vec<PathBuf>,
    /// Also stop at this gate; may be repeated
    #[arg(long, requires = "repo", value_parser = ["spec", "before-dev", "plan", "before-pr", "before-merge"])]
    pub gate: Vec<String>,
    /// Allow the repository, and approve the start and the push. With no terminal, the agents also ask no questions. Hosts, specs, plans, weakened tests, credentials, dangerous areas, conflicts, merges, tool calls and larger budgets are still asked about
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub struct HandOver {
    #[arg(value_name = "OWNER/NAME")]
    pub repo: RepoName,
    /// The pull request's
    pub number: u32,
    /// [default: its CI, its review and its conflicts]
    #[arg(long, value_parser = ["ci", "review", "proof"])]
    pub only: Option<String>,
    /// The most that it may spend, in US dollars
    #[arg(long, value_name = "USD")]
    pub budget: Option<f64>,
    /// Approve the start and the push
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub struct Checkout {
    /// A git repository on this machine, or the owner/name of a registered one. Its working tree is never touched
    #[arg(long, value_name = "PATH")]
    pub repo: Option<PathBuf>,
    /// A command that must pass on the result; may be repeated [default: proposed from AGENTS.md, the CI and the build files]
    #[arg(long, requires = "repo", value_name = "COMMAND")]
    pub verify: Vec<String>,
    /// A command that installs its dependencies; may be repeated [default: proposed from the build files]
    #[arg(long, requires = "repo", value_name = "COMMAND")]
    pub setup: Vec<String>,
    /// A host that those commands and the developer may reach, such as *.example.com; may be repeated [default: found in a first install]
    #[arg(long, requires = "repo", value_name = "HOST")]
    pub allow_domain: Vec<HostPattern>,
    /// Lets the --verify commands reach those hosts too
    #[arg(long, requires = "repo")]
    pub verify_network: bool,
    /// A submodule or Git LFS files to do without, as a pattern like those of .gitignore; may be repeated
    #[arg(long, requires = "repo", value_name = "PATTERN")]
    pub skip_fetching: Vec<String>,
    /// Goes on even if the checks cannot run, for work that is to mend just that
    #[arg(long, requires = "repo")]
    pub start_anyway: bool,
}

#[derive(Subcommand)]
pub enum TaskAction {
    /// List tasks, newest first (the default)
    List,
    /// Show a task
    Show { id: Uuid },
    /// Follow a task or a run until it ends, asking for approvals on the way
    Watch { id: Uuid },
    /// Show a task with all that it has delegated
    Tree { id: Uuid },
    /// Print a task's transcript
    Messages { id: Uuid },
    /// Print what a task has changed
    Diff { id: Uuid },
    /// Start again from one of a task's steps, under another model or a hint, and follow that
    Fork(Fork),
    /// Set tasks' costs, results and diffs side by side
    Compare {
        /// Given one, it is compared with its original or with its forks
        #[arg(required = true)]
        ids: Vec<Uuid>,
    },
    /// Tell the agent something, or answer its question
    Comment {
        id: Uuid,
        body: String,
        /// An image that it is shown; may be repeated
        #[arg(long, value_name = "FILE")]
        image: Vec<PathBuf>,
    },
    /// Save an image that a message or an account names
    Image { id: ImageId, file: PathBuf },
    /// Cancel a task and its descendants
    Cancel { id: Uuid },
    /// Stop a task at its next step
    Pause { id: Uuid },
    /// Lift a pause
    Resume(Verdict),
    /// Put an ended task back on the queue
    Reopen(Verdict),
    /// Revive a loop run that is blocked, or that ended without a change
    Retry(Verdict),
}

#[derive(Args)]
pub struct Verdict {
    pub id: Uuid,
    #[arg(long, short = 'm')]
    pub comment: Option<String>,
}
