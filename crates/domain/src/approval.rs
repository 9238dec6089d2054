//! A question to a person about exactly one action.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Timestamp;
use crate::access::Actor;
use crate::ids::{ApprovalId, TaskId, TenantId};
use crate::money::Microcents;
use crate::names::RepoName;
use crate::run::{Gate, Review, Ticket, Verification};
use crate::tool::Tool;

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Approval {
    pub id: ApprovalId,
    pub tenant_id: TenantId,
    pub task_id: TaskId,
    pub run_id: Option<TaskId>,
    pub kind: ApprovalKind,
    pub status: ApprovalStatus,
    pub risk: Risk,
    pub summary: String,
    /// Who filed the task.
    pub requested_by: Actor,
    pub expires_at: Option<Timestamp>,
    /// Times that it has moved along the chain of approvers.
    pub escalations: u32,
    /// If there are any, only they and admins may decide.
    pub approvers: Vec<String>,
    pub decided_by: Option<Actor>,
    pub decided_at: Option<Timestamp>,
    pub comment: Option<String>,
    pub action: Action,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ApprovalKind {
    ToolCall,
    Budget,
    Gate,
    ExternalAction,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ApprovalStatus {
    Pending,
    Approved,
    Rejected,
    ChangesRequested,
    Expired,
    Cancelled,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Ord, Eq, Serialize, Deserialize, ToSchema)]
#[derive(strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Risk {
    #[default]
    Low,
    Medium,
    High,
}

/// What approving lets happen. The variants share no set of required fields, so they need no tag.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Action {
    ToolCall {
        tool: Tool,
        #[schema(value_type = Object)]
        arguments: Value,
    },
    Budget {
        limit_microcents: Microcents,
        spent_microcents: Microcents,
        /// What approving adds to the limit.
        allowance_microcents: Microcents,
    },
    Push(Box<Push>),
    /// Work on a ticket may begin.
    Start {
        gate: Gate,
        repo: RepoName,
        ticket: Box<Ticket>,
        acceptance_criteria: Vec<String>,
    },
}

/// One commit goes to one branch of one origin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Push {
    /// Set when the same approval also serves the `before-pr` gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
    pub repo: RepoName,
    pub url: String,
    pub branch: String,
    pub commit: String,
    /// Abridged when long. The run's `/diff` has it whole.
    pub diff: String,
    pub verification: Verification,
    pub review: Review,
}

impl Action {
    pub fn kind(&self) -> ApprovalKind {
        match self {
            Self::ToolCall { .. } => ApprovalKind::ToolCall,
            Self::Budget { .. } => ApprovalKind::Budget,
            Self::Push(push) if push.gate.is_none() => ApprovalKind::ExternalAction,
            Self::Push(_) | Self::Start { .. } => ApprovalKind::Gate,
        }
    }
}

/// A person's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Approve,
    Reject,
    RequestChanges,
}

impl From<Choice> for ApprovalStatus {
    fn from(choice: Choice) -> Self {
        match choice {
            Choice::Approve => Self::Approved,
            Choice::Reject => Self::Rejected,
            Choice::RequestChanges => Self::ChangesRequested,
        }
    }
}
