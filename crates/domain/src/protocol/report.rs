//! What a worker tells the engine at each step, and what it is answered.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::base::failure::Failure;
use crate::base::failure::FailureCode;
use crate::base::ids::{CallId, TaskId};
use crate::base::money::Microcents;
use crate::base::names::ObjectId;
use crate::model::agent::executor::Request;
use crate::model::agent::transcript::{CallName, Message};
use crate::model::run::pull::PullRequest;
use crate::model::task::workspace::Files;
use crate::model::tenant::ledger::Charge;
use crate::model::tenant::settings::ModelRef;
use crate::protocol::host::Attempt;
use crate::protocol::tool_action::ToolAction;
use std::time::Duration;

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
    /// The call that was started has left no trace, and may run again.
    pub is_call_undone: bool,
    pub reads: Option<Reads>,
}

/// Calls that only read, which the worker has run ahead of their ruling. So a reply, its results and the next hold
/// share a commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reads {
    /// So many of the record's messages came before them. The others count only if every call may run.
    pub after: usize,
    pub first: CallName,
    pub calls: Arc<[CallRequest]>,
}

/// What has reached the origin or its forge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Publication {
    Commit(ObjectId),
    PullRequest {
        pull_request: PullRequest,
        base: String,
    },
    /// The merge is about to be asked for, with the default branch at this commit.
    MergeOnto(ObjectId),
    Queued,
    Rebase,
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
        /// Its price with the shortest reply that is of use.
        least: Microcents,
        /// The most that it can take, in and out.
        tokens: u64,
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
        tool_action: ToolAction,
    },
    /// Wait for the task's children. With none at work, the answer is to proceed.
    Await,
    /// Let an outside agent start, or do what it asks. The answer is one ruling.
    Permit(Request),
    /// Ask the model again later. The request went wrong after the provider took it.
    Retry(Failure),
    Wait(Outage),
    /// Ask a person, at a workflow's gate.
    Gate {
        message: String,
        options: Vec<String>,
    },
    /// Make the job's write to an origin, a forge or a ticket system.
    Write,
    Finish(Result<Outcome, Failure>),
    /// Nothing: the worker was told to stop.
    Leave,
}

/// Something that the work needs is away, and will likely be back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{failure}")]
pub struct Outage {
    /// What the task ends with if it stays away.
    pub failure: Failure,
    /// Before which it is no use to try again.
    pub asked_ms: Option<u64>,
    pub is_disk: bool,
}

impl Outage {
    pub fn of_service(failure: Failure, asked: Option<Duration>) -> Self {
        let asked_ms = asked.map(|wait| u64::try_from(wait.as_millis() + 1).unwrap_or(u64::MAX));
        Self { failure, asked_ms, is_disk: false }
    }

    pub fn of_disk() -> Self {
        let failure =
            Failure::new(FailureCode::SandboxError, "the disk of the machine that does the work is full");
        Self { failure, asked_ms: None, is_disk: true }
    }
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
