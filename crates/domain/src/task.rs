//! The one noun. A [`Task`] is the small header that the engine keeps in memory; its long
//! texts are in the [`Brief`] and the transcript.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::Timestamp;
use crate::access::Actor;
use crate::approval::ApprovalStatus;
use crate::failure::Failure;
use crate::host::Verdict;
use crate::ids::{ApprovalId, TaskId, TenantId, TranscriptId, WorkspaceId};
use crate::ledger::Spend;
use crate::money::Microcents;
use crate::names::{Name, RepoName};
use crate::run::{Run, Stage, Ticket};
use crate::schema::Schema;
use crate::settings::ModelRef;
use crate::status::Status;
use crate::transcript::CallName;

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub tenant_id: TenantId,
    #[serde(rename = "type")]
    pub kind: TaskKind,
    pub title: String,
    pub status: Status,
    pub waiting_on: Option<Waiting>,
    pub assigned_to: Option<Name>,
    pub priority: Priority,
    pub parent_id: Option<TaskId>,
    /// The loop run that this task is, or is a stage of.
    pub run_id: Option<TaskId>,
    pub dependencies: Vec<TaskId>,
    /// Covers its descendants too. A run's stages have none of their own.
    pub budget: Option<Microcents>,
    /// Of the task and its descendants, like the three counts below.
    #[serde(flatten)]
    pub spend: Spend,
    pub turns: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub workspace: Workspace,
    pub progress: Progress,
    pub run: Option<Box<Run>>,
    pub result: Option<String>,
    pub output: Option<Value>,
    pub error: Option<Failure>,
    /// Rises with each edit and change of status, but not with each step.
    pub version: u32,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Task {
    /// Whether someone who waits for the task has something to look at.
    pub fn is_at_rest(&self) -> bool {
        self.status.has_ended() || self.waiting_on.as_ref().is_some_and(|waiting| waiting.needs_person)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskKind {
    Agent,
    LoopRun,
    Verify,
    Publish,
}

/// From the first served to the last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[derive(strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Priority {
    Critical,
    High,
    #[default]
    Medium,
    Low,
}

/// Why a task is not moving. A parent shows its descendants' need.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Waiting {
    pub reason: WaitReason,
    pub detail: String,
    #[schema(value_type = String, format = DateTime)]
    pub since: Timestamp,
    pub needs_person: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<ApprovalId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitReason {
    Assignee,
    Dependencies,
    Children,
    Approval,
    Budget,
    Provider,
    Paused,
    Restart,
}

/// The folder that a task works in, and what is known to be durable of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub id: WorkspaceId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<RepoName>,
    #[serde(flatten)]
    pub files: Files,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Files {
    /// The commit that was checked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// The git tree of the last recorded step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
}

/// Where a task stands, as far as the rules need to know. Users see little of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The fence: only the latest attempt may start anything.
    pub attempt: u32,
    /// That attempt's last report, and the answer that a repeat of it gets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered: Option<(u32, Verdict)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub need: Option<Need>,
    /// The dependencies that have not completed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked_by: Vec<TaskId>,
    /// Fixed by the first model call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript: Option<TranscriptId>,
    pub messages: u32,
    pub comments: u32,
    pub comments_read: u32,
    /// Replies with tool calls since the task was filed or reopened.
    pub tool_rounds: u32,
    /// Model requests that have failed in a row.
    pub failed_requests: u32,
    /// The length of the transcript when the task was last reopened. Older calls never run.
    pub reopened_at: u32,
    /// A call that must not be repeated, from its start until its result is recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_call: Option<CallName>,
    /// The approvals raised for the latest reply's calls, by position.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub permits: BTreeMap<u32, Permit>,
    /// Whether `budget.warning` has said that the budget is overrun.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub warned: bool,
}

/// What a parked task waits for, besides other tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Approval(ApprovalId),
    /// `ask` would fit, but for the holds of other calls.
    Holds {
        ask: Microcents,
    },
    /// `ask` does not fit the tenant's month, which ends at `until`.
    Month {
        ask: Microcents,
        until: Timestamp,
    },
    Provider {
        until: Timestamp,
        detail: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Permit {
    pub approval: ApprovalId,
    pub status: ApprovalStatus,
    pub comment: Option<String>,
}

/// What a task was asked to do.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct Brief {
    pub description: String,
    pub input: Option<Value>,
    pub output_schema: Option<Schema>,
    pub metadata: Map<String, Value>,
    /// Of a loop run.
    pub ticket: Option<Ticket>,
    pub acceptance_criteria: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Comment {
    pub task_id: TaskId,
    /// Counts from 1 on each task.
    pub number: u32,
    pub author: Actor,
    pub body: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}
