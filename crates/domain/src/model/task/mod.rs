//! The one noun. A [`Task`] is the small header that the engine keeps in memory; its long
//! texts are in the [`Brief`] and the transcript.

pub mod approval;
pub mod progress;
pub mod schedule;
pub mod session;
pub mod slack;
pub mod verdict;
pub mod workspace;

use std::sync::Arc;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::base::Timestamp;
use crate::base::access::Actor;
use crate::base::failure::Failure;
use crate::base::ids::{ApprovalId, TaskId, TenantId};
use crate::base::limits::{MAX_RETRIES, MAX_TIMEOUT_SECONDS};
use crate::base::money::Microcents;
use crate::base::names::{ImageId, Name};
use crate::base::refusal::Refusal;
use crate::base::schema::Schema;
use crate::base::status::Status;
use crate::model::agent::Agent;
use crate::model::run::{Run, Ticket};
use crate::model::task::progress::Progress;
use crate::model::task::workspace::Workspace;
use crate::model::team::Teamwork;
use crate::model::tenant::ledger::Spend;

#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
pub struct Task {
    pub id: TaskId,
    pub tenant_id: TenantId,
    #[serde(rename = "type")]
    pub kind: TaskKind,
    pub title: String,
    pub status: Status,
    pub waiting_on: Option<Waiting>,
    pub assigned_to: Option<Name>,
    pub created_by: Actor,
    pub priority: Priority,
    pub parent_id: Option<TaskId>,
    /// The loop run or the workflow run that this task is, is a part of, or reports on.
    pub run_id: Option<TaskId>,
    /// The session that this task is, or is a turn of.
    pub session_id: Option<TaskId>,
    pub dependencies: Vec<TaskId>,
    /// Covers its descendants too. A run's stages have none of their own.
    pub budget: Option<Microcents>,
    pub limits: TaskLimits,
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
    /// Set by retention, on ended families only.
    pub transcript_expired: bool,
    pub workspace_expired: bool,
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

    /// The run that it is a stage of.
    pub fn stage_of(&self) -> Option<TaskId> {
        self.progress.stage.and(self.run_id)
    }

    pub fn requesters(&self) -> impl Iterator<Item = &Actor> {
        self.progress.requesters.iter().chain([&self.created_by])
    }

    pub fn was_requested_by(&self, actor: &Actor) -> bool {
        self.requesters().any(|requester| requester.is(actor))
    }

    pub(crate) fn team_mut(&mut self) -> &mut Teamwork {
        Arc::make_mut(&mut self.progress.team)
    }

    /// Whether an agent has had it or has it, and so may not review it.
    pub(crate) fn was_worked_on_by(&self, agent: &Name) -> bool {
        self.assigned_to.iter().chain(&self.progress.team.former_agents).any(|worker| worker == agent)
    }

    pub fn output_or_null(&self) -> &Value {
        self.output.as_ref().unwrap_or(&Value::Null)
    }

    pub fn timeout_ms(&self) -> u64 {
        self.progress.timeout_ms.unwrap_or(u64::from(self.limits.timeout_seconds) * 1000)
    }

    /// When its time is up, if it is at work.
    pub fn deadline(&self) -> Option<Timestamp> {
        let left = self.timeout_ms().cast_signed() - self.progress.worked_ms;
        Some(self.progress.working_since? + TimeDelta::milliseconds(left))
    }

    /// Clears an ending and all that counted towards it. The transcript and the files stay.
    pub(crate) fn start_over(&mut self) {
        (self.result, self.output, self.error) = (None, None, None);
        let progress = &mut self.progress;
        (progress.tool_rounds, progress.failed_requests, progress.waited_ms) = (0, 0, 0);
        progress.reopened_at = progress.messages;
        (progress.retries, progress.crashes, progress.worked_ms) = (0, 0, 0);
        progress.permits.clear();
        progress.near.clear();
        if !progress.team.is_plain() {
            let team = self.team_mut();
            (team.review_rounds, team.checklist) = (0, Default::default());
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskLimits {
    /// Of work. Time in the queue, and waits for people, money, slots and providers' limits, do not count.
    #[schema(minimum = 1, maximum = 604_800)]
    pub timeout_seconds: u32,
    /// Times that it is queued again after a retryable failure.
    #[schema(maximum = 10)]
    pub max_retries: u32,
}

impl Default for TaskLimits {
    fn default() -> Self {
        Self { timeout_seconds: 3600, max_retries: 1 }
    }
}

impl TaskLimits {
    pub(crate) fn with(
        self,
        timeout_seconds: Option<u32>,
        max_retries: Option<u32>,
    ) -> Result<Self, Refusal> {
        let limits = Self {
            timeout_seconds: timeout_seconds.unwrap_or(self.timeout_seconds),
            max_retries: max_retries.unwrap_or(self.max_retries),
        };
        limits.check("").map(|()| limits)
    }

    /// `section` is what stands before the fields' names in the caller's document.
    pub(crate) fn check(self, section: &str) -> Result<(), Refusal> {
        [
            ("timeout_seconds", self.timeout_seconds, 1, MAX_TIMEOUT_SECONDS),
            ("max_retries", self.max_retries, 0, MAX_RETRIES),
        ]
        .into_iter()
        .find(|(_, value, least, most)| !(least..=most).contains(&value))
        .map_or(Ok(()), |(field, _, least, most)| {
            Err(Refusal::invalid(&format!("{section}{field}"), format!("must be from {least} to {most}")))
        })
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
    SpecCheck,
    Integrate,
    Sync,
    Merge,
    /// Follows the default branch's CI after a merge by the server, and holds further merges if that broke it.
    MergeWatch,
    /// Proposes to undo such a merge.
    Revert,
    TicketUpdate,
    /// Posts in the Slack thread that a task or a run came from.
    SlackUpdate,
    RepoCheck,
    /// Renews a repository's prepared environment after its default branch has moved.
    Renewal,
    WorkflowRun,
    /// A workflow's node that needs no model. One that does is an `agent`.
    Node,
    Session,
    /// The server's roll-up of routine work.
    Digest,
    /// A change to an agent that waits for a person's approval.
    Proposal,
    /// Of the harness bank. Its children try an agent's candidates on its cases.
    Round,
    /// The server's check of one such trial.
    CaseCheck,
    /// Measures contestants on a repository's history.
    Backtest,
    /// Looks for a backtest's cases.
    CaseSearch,
    /// Merges near-duplicates among the notes that agents wrote, and archives stale ones.
    Consolidation,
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
    /// The task that asks, where a comment answers it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_by: Option<TaskId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitReason {
    Assignee,
    Dependencies,
    Children,
    Approval,
    Budget,
    /// For a model provider, a forge or an origin that is away or has asked for a pause.
    Provider,
    /// For room on its worker's disk.
    Disk,
    /// No connected worker may take it.
    Worker,
    Paused,
    Restart,
    /// The stop switch is on.
    Stopped,
    /// A run's spec is incomplete.
    Spec,
    /// For CI, or for someone to merge it.
    PullRequest,
    /// For a comment that answers its agent's question.
    Input,
    /// For a secret to be set.
    Secret,
    /// Its agent has left it for a later wake.
    Heartbeat,
}

impl WaitReason {
    /// Whether the machines are at fault, and not the work or its people.
    pub fn is_an_outage(self) -> bool {
        matches!(self, Self::Provider | Self::Disk | Self::Worker)
    }
}

/// What a task was asked to do.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Brief {
    pub description: String,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub images: Vec<ImageId>,
    pub input: Option<Value>,
    pub output_schema: Option<Schema>,
    pub metadata: Map<String, Value>,
    /// Of a loop run.
    pub ticket: Option<Ticket>,
    pub acceptance_criteria: Vec<String>,
    /// Of a session: its agent as it was at the start.
    pub agent: Option<Arc<Agent>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Comment {
    pub task_id: TaskId,
    /// Counts from 1 on each task.
    pub number: u32,
    pub author: Actor,
    pub body: String,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub images: Vec<ImageId>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

/// Kinds of work with separate limits, so that long agent loops never hold up a push.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    Agents,
    Jobs,
}

impl Lane {
    pub fn of(task: &Task) -> Self {
        if task.kind == TaskKind::Agent { Self::Agents } else { Self::Jobs }
    }
}
