//! All that passes between the server and a worker. These are plain values, so that a worker
//! could as well be another process.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::Agent;
use crate::failure::Failure;
use crate::ids::{CallId, TaskId, TenantId};
use crate::ledger::Charge;
use crate::money::Microcents;
use crate::repo::Repo;
use crate::run::Run;
use crate::settings::ModelRef;
use crate::task::{Brief, Comment, Files, Task};
use crate::tenant::Tenant;
use crate::transcript::{CallName, Message};

/// One go of one worker at a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attempt {
    pub tenant: TenantId,
    pub task: TaskId,
    pub number: u32,
}

/// What the engine tells the pool, after the commit that justifies it.
#[derive(Debug, Clone, PartialEq)]
pub enum Order {
    Start(Box<Job>),
    /// Stop now, and report what had started.
    Interrupt(Attempt),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    pub attempt: Attempt,
    pub task: Arc<Task>,
    pub tenant: Arc<Tenant>,
    pub agent: Option<Arc<Agent>>,
    pub repo: Option<Arc<Repo>>,
    /// The run that the task is a stage of.
    pub run: Option<Box<Run>>,
    /// Its dependencies and children, whose results it is given.
    pub prior: Vec<TaskId>,
    /// Saves a read when the engine had it at hand, which it does for a task that starts as it is filed.
    pub brief: Option<Arc<Brief>>,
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
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Intent {
    /// Send a request whose price is at most `ask`.
    Ask {
        model: ModelRef,
        ask: Microcents,
    },
    /// Run the latest reply's calls that have no result, from `first` on.
    Call {
        first: CallName,
        calls: Arc<[CallRequest]>,
    },
    /// Ask the model again later.
    Retry {
        failure: Failure,
        after_ms: Option<u64>,
    },
    /// Push the run's commit.
    Push,
    Finish(Result<Outcome, Failure>),
    /// Nothing: the worker was told to stop.
    Leave,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallRequest {
    pub tool: String,
    /// Or why they do not fit the tool's schema.
    pub arguments: Result<Value, String>,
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
    Push,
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
    /// It returned, or its process is gone.
    Left,
    /// It cannot do this job, and would fare no better a second time.
    Crashed(String),
}

/// The texts from which a task's first message is written.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Dossier {
    pub brief: Arc<Brief>,
    /// Of the run that the task is a stage of.
    pub run_brief: Option<Brief>,
    pub run_comments: Vec<Comment>,
    /// Of the task's dependencies and children.
    pub results: Vec<PriorResult>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct PriorResult {
    pub title: String,
    pub result: String,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum HostError {
    /// Asking again may work.
    #[error("the server cannot answer right now")]
    Unavailable,
    #[error("{0}")]
    Refused(String),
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

    /// The secret that the job's repository names, if it names one.
    async fn repo_token(&self, job: &Job) -> Result<Option<String>, HostError>;
}
