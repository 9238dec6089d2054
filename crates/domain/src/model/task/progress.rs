//! Where a task stands between its steps, and what it waits for.

use crate::base::names::Name;
use crate::model::evolve::backtest::Backtest;
use crate::model::run::landing::{MergeWatch, Revert};
use crate::model::task::slack::{FromSlack, SlackUpdate};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::Timestamp;
use crate::base::access::Actor;
use crate::base::ids::{ApprovalId, TaskId, TranscriptId, WorkerId};
use crate::base::money::Microcents;
use crate::base::names::SecretName;
use crate::base::status::ApprovalStatus;
use crate::model::agent::executor::Outside;
use crate::model::agent::transcript::CallName;
use crate::model::evolve::bank::{Part, Round};
use crate::model::evolve::fork::ForkedFrom;
use crate::model::run::Stage;
use crate::model::run::plan::Subtask;
use crate::model::run::tracking::TicketUpdate;
use crate::model::task::verdict::Verdict;
use crate::model::team::Teamwork;
use crate::model::tenant::ledger::{BudgetScope, Warned};
use crate::model::tenant::settings::{Autonomy, ModelRef, OnExceed};
use crate::model::workflow::{Flow, NodeRef};

/// Where a task stands, as far as the rules need to know. Users see little of it.
/// Every live task has one in memory, so what few have is boxed.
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket_update: Option<Box<TicketUpdate>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slack: Option<Box<FromSlack>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slack_update: Option<Box<SlackUpdate>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge_watch: Option<Box<MergeWatch>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revert: Option<Box<Revert>>,
    /// Of a workflow run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<Box<Flow>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<Box<NodeRef>>,
    /// Of a session or a loop run: the latest turn or round of development to have had a worker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<TaskId>,
    /// Of a session. It is counted when the row is loaded, since ended turns are not.
    #[serde(skip)]
    pub turns_filed: usize,
    /// Since it was filed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_brief_edited: bool,
    /// In place of `limits.timeout_seconds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// For its own budget, in place of the tenant's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_exceed: Option<OnExceed>,
    /// Counts only where it is stricter than its agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autonomy: Option<Autonomy>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    #[serde(rename = "need", skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<WaitsFor>,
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
    /// Sitting out outages, since its latest reply.
    pub waited_ms: u64,
    /// Times that it has been queued again after a failure.
    pub retries: u32,
    /// Workers that it has lost since it last recorded a step.
    pub crashes: u32,
    /// Before `working_since`.
    pub worked_ms: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub working_since: Option<Timestamp>,
    /// The length of the transcript when the task was last reopened. Older calls never run.
    pub reopened_at: u32,
    /// A call that must not be repeated, from its start until its result is recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_call: Option<CallName>,
    /// The approvals raised for the latest reply's calls, by position.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub permits: BTreeMap<u32, Box<Permit>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warned: Option<Warned>,
    /// The limits that its agent has been told it is near.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub near: BTreeSet<Limit>,
    /// Besides its filer, the latest who have reopened it or changed what it asks for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requesters: Vec<Actor>,
    /// Of its latest attempt, if that was a remote one. Such an attempt outlives the server that began it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<WorkerId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside: Option<Box<Outside>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_from: Option<Box<ForkedFrom>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<Arc<Round>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<Box<Part>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backtest: Option<Arc<Backtest>>,
    /// Of a run's plan: the parts that it names.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub subtasks: Arc<[Subtask]>,
    #[serde(default = "Teamwork::plain", skip_serializing_if = "Teamwork::is_plain")]
    pub team: Arc<Teamwork>,
}

impl Progress {
    pub(crate) fn set_clock(&mut self, is_running: bool, now: Timestamp) {
        self.stop_clock(now);
        self.working_since = is_running.then_some(now);
    }

    pub(crate) fn stop_clock(&mut self, at: Timestamp) {
        self.worked_ms += self.working_since.take().map_or(0, |since| (at - since).num_milliseconds().max(0));
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Rounds,
    Time,
    Money,
}

/// What a parked task waits for, besides other tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitsFor {
    Approval(ApprovalId),
    /// `ask` would fit, but for the holds of other calls.
    Holds {
        ask: Microcents,
    },
    /// `ask` does not fit the tenant's month or the agent's day, which ends at `until`.
    Period {
        scope: BudgetScope,
        ask: Microcents,
        until: Timestamp,
    },
    /// A call of so many `tokens` does not fit what is left of that provider's quota until then.
    Quota {
        provider: Name,
        tokens: u64,
        until: Timestamp,
    },
    /// Of a provider, a forge, an origin or the disk.
    #[serde(rename = "provider")]
    Outage {
        until: Timestamp,
        detail: String,
        #[serde(default)]
        is_disk: bool,
    },
    /// The server stopped under it.
    Restart {
        by_hand: bool,
    },
    Spec {
        missing: String,
    },
    PullRequest {
        detail: String,
        needs_person: bool,
        /// Whether only the merge is left.
        is_ready: bool,
    },
    Input {
        question: String,
        /// False while the agent that filed the task may yet answer.
        needs_person: bool,
        /// When its agent goes on without an answer.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        until: Option<Timestamp>,
    },
    Secret {
        name: SecretName,
        reason: String,
    },
    Heartbeat,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Permit {
    pub approval: ApprovalId,
    pub status: ApprovalStatus,
    pub comment: Option<String>,
}
