//! What a tenant's feed says.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::Timestamp;
use crate::access::{Actor, Role};
use crate::approval::{Action, ApprovalKind, ApprovalStatus, Risk};
use crate::failure::Failure;
use crate::ids::{ApprovalId, CallId, KeyId, TaskId, TenantId};
use crate::ledger::{CallState, Usage};
use crate::money::Microcents;
use crate::names::{Name, RepoName};
use crate::run::{Gate, Review, RunStatus, SpecLevel, Verification};
use crate::status::Status;
use crate::task::{TaskKind, Waiting};
use crate::transcript::{CallName, Stop, ToolOutcome};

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
    #[serde(flatten)]
    pub what: Happening,
}

// The names are `tt`s because utoipa cannot see through a `literal`.
macro_rules! happenings {
    ($($(#[$doc:meta])* $variant:ident = $name:tt { $($fields:tt)* })*) => {
        #[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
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
    TaskUpdated = "task.updated" { fields: Vec<&'static str> }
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
    Commented = "task.commented" { number: u32, body: String }
    /// A model's reply that has text. Long text is abridged.
    AgentMessage = "agent.message" { attempt: u32, text: String, stop: Stop }
    /// The model asked for a call, which may yet be denied. Long arguments are abridged.
    ToolCall = "agent.tool_call" { attempt: u32, call: CallName, tool: String, arguments: Value }
    ToolResult = "agent.tool_result" { attempt: u32, call: CallName, tool: String, outcome: ToolOutcome, content: String }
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
    BudgetPaused = "budget.paused" { limit_microcents: Microcents, spent_microcents: Microcents, scope: BudgetScope }
    /// Under `on_exceed: warn`, a call was let past a task's budget.
    BudgetWarning = "budget.warning" { limit_microcents: Microcents, spent_microcents: Microcents, scope: BudgetScope }
    ApprovalRequested = "approval.requested" { approval_id: ApprovalId, kind: ApprovalKind, risk: Risk, summary: String }
    ApprovalDecided = "approval.decided" {
        approval_id: ApprovalId,
        status: ApprovalStatus,
        comment: Option<String>,
        action: Action,
    }
    /// A ticket arrived, or its text changed.
    LoopSource = "loop.source" { repo: RepoName, source: Option<String>, ticket_id: String, url: Option<String> }
    LoopSpec = "loop.spec" { spec_level: SpecLevel, risk: Risk, acceptance_criteria: Vec<String>, human_gates: Vec<Gate> }
    LoopExecutor = "loop.executor" { executor: &'static str, agent_profile: Name }
    LoopStatusChanged = "loop.status_changed" { from: RunStatus, to: RunStatus }
    LoopVerified = "loop.verified" { verification: Verification }
    LoopReviewed = "loop.reviewed" { review: Review, accepted: bool }
    LoopPublished = "loop.published" { branch: String, commit: String }
    TenantUpdated = "tenant.updated" { version: u32 }
    SettingsUpdated = "settings.updated" { version: u32 }
    KeyCreated = "key.created" { key_id: KeyId, name: String, role: Role }
    KeyRevoked = "key.revoked" { key_id: KeyId, name: String }
    /// `kind` is `agent`, `repo` or `secret`.
    DefinitionSaved = "definition.saved" { kind: &'static str, name: String, version: u32 }
    DefinitionDeleted = "definition.deleted" { kind: &'static str, name: String }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BudgetScope {
    Task,
    Month,
}
