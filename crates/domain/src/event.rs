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

macro_rules! happenings {
    ($($(#[$doc:meta])* $name:literal $variant:ident { $($fields:tt)* })*) => {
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
    "task.created" TaskCreated {
        #[serde(rename = "type")]
        kind: TaskKind,
        title: String,
        status: Status,
        assigned_to: Option<Name>,
        parent_id: Option<TaskId>,
    }
    "task.updated" TaskUpdated { fields: Vec<&'static str> }
    "task.status_changed" StatusChanged {
        from: Status,
        to: Status,
        #[serde(skip_serializing_if = "Option::is_none")]
        waiting_on: Option<Waiting>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<Failure>,
    }
    /// The status stays, and the reason for waiting has changed.
    "task.waiting" WaitChanged { waiting_on: Option<Waiting> }
    "task.commented" Commented { number: u32, body: String }
    /// A model's reply that has text. Long text is abridged.
    "agent.message" AgentMessage { attempt: u32, text: String, stop: Stop }
    /// The model asked for a call, which may yet be denied. Long arguments are abridged.
    "agent.tool_call" ToolCall { attempt: u32, call: CallName, tool: String, arguments: Value }
    "agent.tool_result" ToolResult { attempt: u32, call: CallName, tool: String, outcome: ToolOutcome, content: String }
    /// A model call was settled, or left unconfirmed.
    "cost.updated" CostUpdated {
        call_id: CallId,
        model: String,
        state: CallState,
        usage: Option<Usage>,
        call_microcents: Microcents,
        /// The task's total so far.
        cost_microcents: Microcents,
    }
    "budget.paused" BudgetPaused { limit_microcents: Microcents, spent_microcents: Microcents, scope: BudgetScope }
    /// Under `on_exceed: warn`, a call was let past a task's budget.
    "budget.warning" BudgetWarning { limit_microcents: Microcents, spent_microcents: Microcents, scope: BudgetScope }
    "approval.requested" ApprovalRequested { approval_id: ApprovalId, kind: ApprovalKind, risk: Risk, summary: String }
    "approval.decided" ApprovalDecided {
        approval_id: ApprovalId,
        status: ApprovalStatus,
        comment: Option<String>,
        action: Action,
    }
    /// A ticket arrived, or its text changed.
    "loop.source" LoopSource { repo: RepoName, source: Option<String>, ticket_id: String, url: Option<String> }
    "loop.spec" LoopSpec { spec_level: SpecLevel, risk: Risk, acceptance_criteria: Vec<String>, human_gates: Vec<Gate> }
    "loop.executor" LoopExecutor { executor: &'static str, agent_profile: Name }
    "loop.status_changed" LoopStatusChanged { from: RunStatus, to: RunStatus }
    "loop.verified" LoopVerified { verification: Verification }
    "loop.reviewed" LoopReviewed { review: Review, accepted: bool }
    "loop.published" LoopPublished { branch: String, commit: String }
    "tenant.updated" TenantUpdated { version: u32 }
    "settings.updated" SettingsUpdated { version: u32 }
    "key.created" KeyCreated { key_id: KeyId, name: String, role: Role }
    "key.revoked" KeyRevoked { key_id: KeyId, name: String }
    /// `kind` is `agent`, `repo` or `secret`.
    "definition.saved" DefinitionSaved { kind: &'static str, name: String, version: u32 }
    "definition.deleted" DefinitionDeleted { kind: &'static str, name: String }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BudgetScope {
    Task,
    Month,
}
