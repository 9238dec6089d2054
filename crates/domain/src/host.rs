//! All that passes between the server and a worker. These are plain values, so that a worker
//! can as well be another process.

use std::sync::Arc;

use async_trait::async_trait;
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;

use crate::archive::{self, Holding};
use crate::bank::Case;
use crate::deed::Deed;
use crate::executor::{Executor, Request};
use crate::failure::Failure;
use crate::grants::Grants;
use crate::ids::{CallId, TaskId, TenantId};
use crate::ledger::Charge;
use crate::lookup::Lookup;
use crate::memory::{CorePolicy, Note};
use crate::money::Microcents;
use crate::names::Name;
use crate::provider::Provider;
use crate::pull::PullRequest;
use crate::repo::ForgeAddress;
use crate::repo::Repo;
use crate::settings::ModelRef;
use crate::task::{Brief, Comment, Files, Task};
use crate::tenant::Tenant;
use crate::tracking::TicketWrites;
use crate::transcript::{CallName, Message, ToolResult};
use crate::workflow::NodeJob;

/// One go of one worker at a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Attempt {
    pub tenant: TenantId,
    pub task: TaskId,
    pub number: u32,
}

/// What the engine tells the pool, after the commit that justifies it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Start(Box<Job>),
    /// Stop now, and report what had started.
    Interrupt(Attempt),
    /// The run has ended, so its worktrees can go.
    Tidy(TenantId, TaskId),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub attempt: Attempt,
    pub task: Arc<Task>,
    pub tenant: Arc<Tenant>,
    /// Of a task that has an agent, as they were at the start. The engine rules on each call anew.
    pub grants: Option<Grants>,
    pub node: Option<NodeJob>,
    pub policies: Vec<Arc<CorePolicy>>,
    pub executor: Option<Arc<Executor>>,
    /// That it checks.
    pub case: Option<Arc<Case>>,
    /// The children whose changes it takes in before it goes on.
    pub unmerged: Vec<Arc<Task>>,
    pub repo: Option<Arc<Repo>>,
    /// The run that the task is a stage of.
    pub run: Option<Arc<Task>>,
    /// Its dependencies and children, whose results it is given.
    pub prior: Vec<TaskId>,
    /// Whether so much of the month is used that the tenant's `downgrade_map` applies.
    pub is_thrifty: bool,
    /// Saves a read when the engine had it at hand, which it does for a task that starts as it is filed.
    pub brief: Option<Arc<Brief>>,
}

impl Job {
    pub fn may_read(&self, holding: &Holding) -> bool {
        match holding {
            Holding::Mirror(_) => self.may_write(holding),
            Holding::Workspace(id) => {
                let others = self
                    .unmerged
                    .iter()
                    .map(|child| child.workspace.id)
                    .chain(self.task.workspace.original().map(|it| it.id));
                others.chain([self.task.workspace.id]).any(|known| known == *id)
            }
        }
    }

    pub fn may_write(&self, holding: &Holding) -> bool {
        match holding {
            Holding::Mirror(repo) => self.task.workspace.repo.as_ref() == Some(repo),
            Holding::Workspace(id) => self.task.workspace.id == *id,
        }
    }
}

/// What has happened since the last report, and what the worker would do next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub attempt: Attempt,
    /// Counts from 1 in each attempt. A repeat gets the first answer.
    pub step: u32,
    pub record: Record,
    pub intent: Intent,
}

/// Facts. They are stored whatever becomes of the intent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub messages: Vec<Arc<Message>>,
    pub charge: Option<(CallId, Charge)>,
    /// Durable before it is reported.
    pub files: Option<Files>,
    /// The number of the last comment that `messages` holds.
    pub comments_read: Option<u32>,
    /// The model that the task starts with, and keeps.
    pub model: Option<ModelRef>,
    pub switches: Vec<ModelSwitch>,
    /// The children whose changes `files` now holds.
    pub merged: Vec<TaskId>,
    pub published: Option<Publication>,
}

/// What has reached the origin or its forge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Publication {
    Commit(String),
    PullRequest { pull_request: PullRequest, base: String },
    Merge,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelSwitch {
    pub from: ModelRef,
    pub to: ModelRef,
    pub reason: SwitchReason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SwitchReason {
    Downgrade,
    Fallback,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Intent {
    /// Send a request whose price is at most `ask`.
    Ask {
        model: ModelRef,
        ask: Microcents,
        /// For a fallback: what to do instead if it is past a limit, which the usual model may not be.
        otherwise: Option<Box<Intent>>,
    },
    /// Go on: to wait for a slot, or to run a repository's next command.
    Proceed,
    /// Run the latest reply's calls that have no result, from `first` on.
    Call {
        first: CallName,
        calls: Arc<[CallRequest]>,
    },
    /// Carry out a call that has been ruled on, and record its result.
    Act {
        call: CallName,
        tool: String,
        deed: Deed,
    },
    /// Wait for the task's children. With none at work, the answer is to proceed.
    Await,
    /// Let an outside agent start, or do what it asks. The answer is one ruling.
    Permit(Request),
    /// Ask the model again later.
    Retry {
        failure: Failure,
        after_ms: Option<u64>,
    },
    /// Sit out a wait that the provider asked of another caller. It is no failure of this task's.
    Wait {
        detail: String,
        ms: u64,
    },
    /// Ask a person, at a workflow's gate.
    Gate {
        message: String,
    },
    /// Make the job's write to an origin, a forge or a ticket system.
    Write,
    Finish(Result<Outcome, Failure>),
    /// Nothing: the worker was told to stop.
    Leave,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallRequest {
    pub tool: String,
    /// Or why they do not fit the tool's schema.
    pub arguments: Result<Value, String>,
    /// What a write would change, for whoever is asked about it.
    pub diff: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub result: String,
    pub output: Option<Value>,
}

/// The engine's answer to an intent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The price is held under this id.
    Ask(CallId),
    /// For the first few of the calls. The others are ruled on once these have results.
    Call(Vec<Ruling>),
    /// This result is recorded already.
    Acted(ToolResult),
    /// A ticket update may make these of its writes.
    Tell(TicketWrites),
    Proceed,
    /// Read the comments first.
    Comments,
    /// The task has ended, is parked or is no longer this worker's.
    Stop,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Run,
    /// With what the model is told.
    Deny(String),
    /// An earlier attempt started it.
    OutcomeUnknown,
}

/// How a worker let go of an attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Left,
    /// The job panicked, or the server refused what it sent.
    Crashed(String),
    /// Recovery found that its server's process is gone.
    Lost,
    /// A remote worker did not come back in time.
    Vanished,
}

/// The texts from which a task's first message is written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Dossier {
    pub brief: Arc<Brief>,
    /// Of the run or the session that the task is a part of.
    pub run_brief: Option<Brief>,
    pub run_comments: Vec<Comment>,
    /// Of the task's dependencies and children.
    pub results: Vec<PriorResult>,
    /// The agent's first note, and what earlier runs learned about the repository.
    pub notes: Vec<Note>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
pub struct PriorResult {
    pub title: String,
    pub result: String,
}

/// A provider that a worker does not know by itself, with all that it takes to call it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OwnProvider {
    /// `None` for one of the operator's, whose address is trusted.
    pub tenant: Option<TenantId>,
    pub definition: Arc<Provider>,
    pub key: Option<String>,
    pub private_ranges: Vec<IpNet>,
}

/// Leave for an agent's request to one host.
#[derive(Serialize, Deserialize)]
pub struct HttpGrant {
    /// Its credentials for that host, as headers.
    pub credentials: Vec<(String, String)>,
    pub private_ranges: Vec<IpNet>,
}

/// All that it takes to call a forge or a ticket system.
#[derive(Clone, Serialize, Deserialize)]
pub struct Connection {
    pub system: System,
    pub token: String,
    pub private_ranges: Vec<IpNet>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum System {
    Forge(ForgeAddress),
    Linear(Url),
    Jira(Url),
}

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum HostError {
    /// Asking again may work.
    #[error("the server cannot answer right now")]
    Unavailable,
    #[error("{0}")]
    Refused(String),
    /// For a pack.
    #[error("{0}")]
    NoRoom(String),
}

/// A worker's only way to the server.
#[async_trait]
pub trait Host: Send + Sync {
    async fn report(&self, report: Arc<Report>) -> Result<Verdict, HostError>;

    /// The last call for an attempt. It frees the worker's place.
    async fn leave(&self, attempt: Attempt, exit: Exit);

    /// Streams text that is not stored.
    fn token(&self, job: &Job, call: CallId, text: &str);

    async fn dossier(&self, job: &Job) -> Result<Dossier, HostError>;

    async fn transcript(&self, job: &Job) -> Result<Vec<Arc<Message>>, HostError>;

    async fn comments(&self, job: &Job, after: u32) -> Result<Vec<Comment>, HostError>;

    /// The token for git, if the job's repository has one. An App's is made now.
    async fn repo_token(&self, job: &Job) -> Result<Option<String>, HostError>;

    /// To the system that a ticket update is for, or else to the forge of the job's repository.
    async fn connection(&self, job: &Job) -> Result<Connection, HostError>;

    async fn is_live(&self, tenant: TenantId, task: TaskId) -> Result<bool, HostError>;

    async fn has_tenant(&self, tenant: TenantId) -> Result<bool, HostError>;

    /// Of the job's own repository and workspaces.
    async fn archive(
        &self,
        job: &Job,
        holding: &Holding,
        request: &archive::Request,
    ) -> Result<archive::Response, HostError>;

    /// `None` if the tenant has no provider of that name, and the worker knows the operator's.
    async fn own_provider(&self, job: &Job, name: &Name) -> Result<Option<OwnProvider>, HostError>;

    /// Under the agent's grants as they are now.
    async fn http_grant(&self, job: &Job, url: &Url) -> Result<HttpGrant, HostError>;

    /// For the `url` that the job's server of this name has.
    async fn mcp_grant(&self, job: &Job, server: &Name) -> Result<HttpGrant, HostError>;

    /// For the job's `web_search` setting.
    async fn search_grant(&self, job: &Job) -> Result<HttpGrant, HostError>;

    /// Within what the job's agent may see now.
    async fn look_up(&self, job: &Job, lookup: &Lookup) -> Result<Value, HostError>;

    /// Takes every secret out of a text. The server does it, so a worker need not know them all.
    async fn redact(&self, job: &Job, text: &str) -> Result<String, HostError>;
}
