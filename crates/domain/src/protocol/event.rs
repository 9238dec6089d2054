//! What a tenant's feed says.

use crate::base::differences::Difference;
use crate::model::run::conversation::Reply;
use crate::model::run::landing::Breakage;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::base::Timestamp;
use crate::base::access::{Actor, Role};
use crate::base::failure::Failure;
use crate::base::ids::{ApprovalId, CallId, KeyId, TaskId, TenantId};
use crate::base::money::Microcents;
use crate::base::names::{Name, RepoName};
use crate::base::refusal::Refusal;
use crate::base::status::{ApprovalStatus, Status};
use crate::model::agent::checklist::PlanStep;
use crate::model::agent::memory::Shelf;
use crate::model::agent::transcript::{CallName, Stop, ToolOutcome};
use crate::model::run::pull::PullRequest;
use crate::model::run::source::ReceptionOutcome;
use crate::model::run::spec::SpecLevel;
use crate::model::run::verification::{Review, Verification};
use crate::model::run::{Gate, RunStatus};
use crate::model::task::approval::{Action, ApprovalKind, Risk};
use crate::model::task::{TaskKind, Waiting};
use crate::model::team::assignment::Strategy;
use crate::model::tenant::ledger::{BudgetScope, CallState, Usage};
use crate::model::tenant::settings::{AutonomyLevel, ModelRef, Settings};
use crate::model::tenant::stop::StopScope;
use crate::protocol::report::SwitchReason;

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Event {
    #[serde(skip)]
    pub tenant_id: TenantId,
    /// Starts at 1 for each tenant and has no gaps.
    pub seq: u64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub actor: Actor,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<TaskId>,
    #[serde(flatten)]
    pub what: Happening,
}

/// What an event is about, and so what a reader can filter by.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Subject {
    pub task_id: Option<TaskId>,
    pub run_id: Option<TaskId>,
    pub session_id: Option<TaskId>,
}

// The names are `tt`s because utoipa cannot see through a `literal`.
macro_rules! happenings {
    ($($(#[$doc:meta])* $variant:ident = $name:tt { $($fields:tt)* })*) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(tag = "type", content = "data")]
        pub enum Happening {
            $($(#[$doc])* #[serde(rename = $name)] $variant { $($fields)* },)*
        }

        impl Happening {
            /// Every event type, for checking a filter.
            pub const TYPES: &[&str] = &[$($name),*];

            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $name,)*
                }
            }
        }
    };
}

happenings! {
    TaskCreated = "task.created" {
        #[serde(rename = "type")]
        kind: TaskKind,
        title: String,
        status: Status,
        assigned_to: Option<Name>,
        parent_id: Option<TaskId>,
    }
    TaskUpdated = "task.updated" {
        fields: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        changes: Vec<Difference>,
    }
    StatusChanged = "task.status_changed" {
        from: Status,
        to: Status,
        #[serde(skip_serializing_if = "Option::is_none")]
        waiting_on: Option<Waiting>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<Failure>,
    }
    /// The status stays, and the reason for waiting has changed.
    WaitChanged = "task.waiting" { waiting_on: Option<Waiting> }
    /// It failed in a way that may not happen again, and is queued once more.
    Retried = "task.retried" { retry: u32, error: Failure }
    TimedOut = "run.timeout" { timeout_seconds: u64, timeout_ms: u64 }
    Commented = "task.commented" { number: u32, body: String }
    /// Somebody should hear of this: it asks a question, it failed unattended, or it has a `notify_channel` and came to rest.
    Attention = "task.attention" { title: String, status: Status, detail: String, notify_channel: Option<Name> }
    /// A strategy chose its agent, at filing or for a retry.
    Assigned = "task.assigned" { assigned_to: Name, strategy: Strategy }
    Reviewed = "task.reviewed" { reviewer: Option<Name>, review: Review }
    /// Its agent has made or replaced its plan, or ended a step.
    PlanUpdated = "agent.plan_updated" { attempt: u32, steps: Vec<PlanStep>, replans: u32 }
    MemorySaved = "memory.saved" { shelf: Shelf, key: String, version: u32 }
    MemoryDeleted = "memory.deleted" { shelf: Shelf, key: String }
    /// An agent's track record has moved its autonomy: down by itself, or up with a person's approval.
    TrustChanged = "trust.changed" { agent: Name, from: AutonomyLevel, to: AutonomyLevel }
    /// A model's reply that has text. Long text is abridged.
    AgentMessage = "agent.message" { attempt: u32, text: String, stop: Stop }
    /// The model asked for a call, which may yet be denied. Long arguments are abridged.
    ToolCall = "agent.tool_call" { attempt: u32, call: CallName, tool: String, arguments: Value }
    ToolResult = "agent.tool_result" { attempt: u32, call: CallName, tool: String, outcome: ToolOutcome, content: String }
    /// A write waits for a person, who is shown this. A long diff is abridged here, and whole in the approval.
    PatchProposed = "agent.file_patch_proposed" { attempt: u32, call: CallName, approval_id: ApprovalId, path: String, diff: String }
    /// The messages before the position `before` are now sent as a summary.
    Compacted = "agent.compacted" { attempt: u32, before: u32, summary: String }
    /// The model was told that it is repeating itself.
    Nudged = "agent.nudged" { attempt: u32 }
    ModelSwitched = "agent.model_switched" { attempt: u32, from: ModelRef, to: ModelRef, reason: SwitchReason }
    /// A model call was settled, or left unconfirmed.
    CostUpdated = "cost.updated" {
        call_id: CallId,
        model: String,
        state: CallState,
        usage: Option<Usage>,
        call_microcents: Microcents,
        /// The task's total so far.
        cost_microcents: Microcents,
    }
    /// An admin said what an unconfirmed call had cost.
    CostSettled = "cost.settled" {
        call_id: CallId,
        unconfirmed_microcents: Microcents,
        call_microcents: Microcents,
        comment: Option<String>,
    }
    /// A task, a run or an agent's day has come to cost far more than that agent's or repository's usually do.
    CostUnusual = "cost.unusual" {
        scope: BudgetScope,
        agent: Option<Name>,
        repo: Option<RepoName>,
        spent_microcents: Microcents,
        /// The median.
        usual_microcents: Microcents,
    }
    BudgetPaused = "budget.paused" { limit_microcents: Microcents, spent_microcents: Microcents, scope: BudgetScope }
    /// Sent once for each of 75, 90 and 100 percent of a limit. A call that does not fit counts as 100.
    BudgetWarning = "budget.warning" {
        percent: u8,
        limit_microcents: Microcents,
        spent_microcents: Microcents,
        scope: BudgetScope,
        /// Whose day it is.
        #[serde(skip_serializing_if = "Option::is_none")]
        agent: Option<Name>,
    }
    ApprovalRequested = "approval.requested" {
        approval_id: ApprovalId,
        kind: ApprovalKind,
        risk: Risk,
        summary: String,
        approvers: Vec<String>,
        #[schema(value_type = Option<String>, format = DateTime)]
        expires_at: Option<Timestamp>,
    }
    /// Nobody decided in time, and the chain's next approvers are asked too.
    ApprovalEscalated = "approval.escalated" {
        approval_id: ApprovalId,
        risk: Risk,
        summary: String,
        approvers: Vec<String>,
        #[schema(value_type = Option<String>, format = DateTime)]
        expires_at: Option<Timestamp>,
    }
    ApprovalDecided = "approval.decided" {
        approval_id: ApprovalId,
        status: ApprovalStatus,
        #[serde(default)]
        summary: String,
        comment: Option<String>,
        action: Action,
    }
    /// A ticket arrived, or its text changed.
    LoopSource = "loop.source" { repo: RepoName, source: Option<String>, ticket_id: String, url: Option<String> }
    LoopSpec = "loop.spec" { spec_level: SpecLevel, risk: Risk, acceptance_criteria: Vec<String>, human_gates: Vec<Gate>, dangerous_areas: Vec<Name> }
    LoopExecutor = "loop.executor" { executor: String, agent_profile: Name }
    LoopStatusChanged = "loop.status_changed" { from: RunStatus, to: RunStatus }
    LoopVerified = "loop.verified" { verification: Verification }
    LoopReviewed = "loop.reviewed" { review: Review, accepted: bool }
    LoopPublished = "loop.published" { branch: String, commit: String }
    /// It was opened, or its proof was brought up to date.
    LoopPullRequest = "loop.pull_request" { pull_request: PullRequest }
    /// The developer's replies to comments on the pull request are about to be posted. Long text is abridged.
    LoopReplied = "loop.replied" { replies: Vec<Reply> }
    LoopRepair = "loop.repair" { round: u32, reason: String }
    /// `by_server` is false when the forge was first to say so.
    LoopMerged = "loop.merged" { pull_request: PullRequest, by_server: bool }
    /// The server merges nothing more in that repository until a person says so.
    LoopBrokeBranch = "loop.broke_branch" { breakage: Breakage }
    /// A webhook arrived, or a poll found something.
    SourceDelivery = "source.delivery" {
        source: Name,
        event: String,
        outcome: ReceptionOutcome,
        reason: String,
        ticket_id: Option<String>,
    }
    /// A workflow run has begun, or is being retried.
    RunStarted = "run.started" { workflow: Name, version: u32, is_retry: bool }
    /// A gate has begun to wait. These are all that do.
    RunPaused = "run.paused" { gates: Vec<WaitingGate> }
    /// `outputs` is null if it is longer than one node's may be. The run has it whole.
    RunCompleted = "run.completed" { outputs: Option<Value>, cost_microcents: Microcents }
    RunFailed = "run.failed" { error: Failure, cost_microcents: Microcents }
    RunCancelled = "run.cancelled" { cost_microcents: Microcents }
    NodeStarted = "node.started" { node_id: String, attempt: u32 }
    /// A long output is abridged, as text.
    NodeCompleted = "node.completed" { node_id: String, attempt: u32, output: Value, cost_microcents: Microcents }
    NodeFailed = "node.failed" { node_id: String, attempt: u32, error: Failure }
    NodeCancelled = "node.cancelled" { node_id: String, attempt: u32 }
    NodeSkipped = "node.skipped" { node_id: String, attempt: u32 }
    ScheduleFired = "schedule.fired" {
        schedule: String,
        #[schema(value_type = String, format = DateTime)]
        slot: Timestamp,
    }
    ScheduleSkipped = "schedule.skipped" {
        schedule: String,
        #[schema(value_type = String, format = DateTime)]
        slot: Timestamp,
        reason: String,
    }
    SchedulePaused = "schedule.paused" { schedule: String, paused: bool }
    SessionStarted = "session.started" { agent: Name, repo: Option<RepoName> }
    /// Turns count from 1. Long text is abridged.
    TurnStarted = "session.turn_started" { turn: usize, text: String }
    /// Every turn ends with this, also one that failed or was cancelled.
    TurnCompleted = "session.turn_completed" {
        turn: usize,
        status: Status,
        error: Option<Failure>,
        input_tokens: u64,
        output_tokens: u64,
        cost_microcents: Microcents,
    }
    /// Its live turn was cancelled. The session can take another.
    SessionCancelled = "session.cancelled" { turn: usize }
    SessionExported = "session.exported" { workflow: Name }
    /// An outside agent has been started, or started again.
    ExecutorStarted = "agent.executor_started" { attempt: u32, executor: Name }
    /// A version of the bank is now the agent's harness, by an approved promotion or by a rollback.
    HarnessChanged = "bank.harness_changed" { agent: Name, from: u32, to: u32 }
    StopEngaged = "stop.engaged" { scope: StopScope, reason: Option<String> }
    StopReleased = "stop.released" { scope: StopScope }
    TenantUpdated = "tenant.updated" { version: u32 }
    SettingsUpdated = "settings.updated" {
        version: u32,
        settings: Arc<Settings>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        changes: Vec<Difference>,
    }
    KeyCreated = "key.created" { key_id: KeyId, name: String, role: Role }
    /// The operator has made the key of its own workers, or replaced it.
    WorkerKeyIssued = "tenant.worker_key_issued" {}
    KeyRevoked = "key.revoked" { key_id: KeyId, name: String }
    /// Someone has signed out or, with `all`, an admin has withdrawn all of a user's tokens.
    TokenRevoked = "token.revoked" { holder: String, all: bool }
    /// `kind` is `agent`, `case`, `goal`, `mcp_server`, `policy`, `provider`, `repo`, `schedule`, `secret`, `source`, `squad`, `webhook` or `workflow`.
    DefinitionSaved = "definition.saved" {
        kind: String,
        name: String,
        version: u32,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        changes: Vec<Difference>,
    }
    DefinitionDeleted = "definition.deleted" { kind: String, name: String }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WaitingGate {
    pub node_id: String,
    pub approval_id: ApprovalId,
    pub summary: String,
}

impl Happening {
    pub(crate) fn calls_for_a_person(&self) -> bool {
        use Happening::*;
        matches!(
            self,
            Attention { .. } | ApprovalRequested { .. } | ApprovalEscalated { .. } | BudgetPaused { .. }
        )
    }

    /// Whether it also goes into the audit trail, which outlives the feed.
    pub fn is_audited(&self) -> bool {
        use Happening::*;
        matches!(
            self,
            ApprovalDecided { .. }
                | ApprovalEscalated { .. }
                | CostSettled { .. }
                | HarnessChanged { .. }
                | WorkerKeyIssued { .. }
                | SchedulePaused { .. }
                | TrustChanged { .. }
                | TaskUpdated { .. }
                | StopEngaged { .. }
                | StopReleased { .. }
                | TenantUpdated { .. }
                | SettingsUpdated { .. }
                | KeyCreated { .. }
                | KeyRevoked { .. }
                | TokenRevoked { .. }
                | DefinitionSaved { .. }
                | DefinitionDeleted { .. }
        )
    }
}

/// An event type, or its start followed by `*`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TypePattern(pub String);

impl TypePattern {
    pub fn matches(&self, kind: &str) -> bool {
        self.0.strip_suffix('*').map_or(kind == self.0, |start| kind.starts_with(start))
    }

    /// Refuses a pattern that matches no event type and none of `others`.
    pub fn check(&self, others: &[&str]) -> Result<(), Refusal> {
        let known = || Happening::TYPES.iter().chain(others).copied();
        if known().any(|kind| self.matches(kind)) {
            return Ok(());
        }
        Err(Refusal::unknown("types", "event type", &self.0, known()))
    }
}
