//! A question to a person about exactly one action.

use crate::model::agent::transcript::CallName;
use crate::model::run::account::Screenshot;
use crate::model::run::conversation::Reply;
use crate::model::run::landing::Breakage;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::base::Timestamp;
use crate::base::access::Actor;
use crate::base::ids::{ApprovalId, TaskId, TenantId};
use crate::base::money::Microcents;
use crate::base::names::{Name, RepoName};
use crate::base::status::ApprovalStatus;
use crate::model::evolve::bank::Promotion;
use crate::model::run::areas::Stray;
use crate::model::run::pull::PullRequest;
use crate::model::run::tracking::{StatusNote, TicketWrites};
use crate::model::run::verification::{Review, Verification};
use crate::model::run::{Gate, Ticket};
use crate::model::team::trust::Rise;
use crate::model::workflow::{GateType, OnReject, TimeoutAction};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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

/// What approving lets happen. The variants differ in their required fields, so they need no tag.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Action {
    /// An agent writes to a forge. `request` holds its tool's arguments.
    ForgeCall {
        repo: String,
        tool: String,
        #[schema(value_type = Object)]
        request: Value,
        /// Its place in the transcript.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        call: Option<CallName>,
    },
    ToolCall {
        tool: String,
        #[schema(value_type = Object)]
        arguments: Value,
        /// Its place in the transcript.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        call: Option<CallName>,
        /// What a write would change.
        #[serde(skip_serializing_if = "Option::is_none")]
        diff: Option<String>,
    },
    Budget {
        limit_microcents: Microcents,
        spent_microcents: Microcents,
        /// What approving adds to the limit.
        allowance_microcents: Microcents,
    },
    Push(Box<Push>),
    Merge(Box<Merge>),
    Start(Box<Start>),
    Node(Box<NodeGate>),
    Rise(Rise),
    Promotion(Box<Promotion>),
    /// An outside agent that cannot ask is started, and may then run anything inside the sandbox.
    Executor {
        executor: Name,
        command: Vec<String>,
    },
    /// An agent resolves a conflict between subtasks, guided by the approver's comment.
    Conflict {
        gate: Gate,
        subtask: Name,
        paths: Vec<String>,
        diff: String,
    },
    /// The developer starts on this plan.
    Plan {
        gate: Gate,
        plan: String,
    },
    /// A branch is pushed that undoes a merge, and a pull request opened for it.
    Revert {
        reverts: Box<Breakage>,
        url: String,
        api_url: Option<String>,
    },
    /// The server merges in the repository again.
    Resume {
        resumes_after: Box<Breakage>,
    },
    /// A ticket is told how its run stands.
    TicketUpdate {
        repo: RepoName,
        ticket_id: String,
        writes: TicketWrites,
        note: StatusNote,
        /// If there are any, they are posted in place of the note.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        replies: Vec<Reply>,
    },
}

/// A workflow run goes on past a `human_gate`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeGate {
    /// The node's id.
    pub gate: String,
    pub workflow: Name,
    pub message: String,
    pub gate_type: GateType,
    /// If there are any, the `payload` must be one of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    pub assignee: Option<String>,
    pub timeout_ms: Option<u64>,
    pub timeout_action: Option<TimeoutAction>,
    pub on_reject: OnReject,
}

/// Work on a ticket may begin, or go on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Start {
    pub gate: Gate,
    pub repo: RepoName,
    #[serde(deserialize_with = "crate::base::stored::leniently")]
    pub ticket: Ticket,
    pub acceptance_criteria: Vec<String>,
    /// Where it is not the ticket itself: the files of a `full` spec, or the triage agent's draft.
    pub spec: Option<String>,
    pub dangerous_areas: BTreeSet<Name>,
}

/// A commit, and all that is known of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Evidence {
    /// Set when the same approval also serves a gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
    pub repo: RepoName,
    pub url: String,
    /// Of the forge on which the pull request is opened, updated or merged.
    pub api_url: Option<String>,
    pub commit: String,
    /// Abridged when long. The run's `/diff` has it whole.
    pub diff: String,
    /// The first changed file in each dangerous area.
    pub dangerous_paths: Vec<Stray>,
    pub verification: Verification,
    /// The developer's own word on its work, which nothing has checked.
    #[serde(default)]
    pub account: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub screenshots: Vec<Screenshot>,
    pub review: Review,
}

/// One commit goes to one branch of one origin, and with a forge into a pull request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Push {
    pub branch: String,
    #[serde(flatten)]
    pub evidence: Evidence,
}

/// A pull request is merged, if its head is still that commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Merge {
    pub pull_request: PullRequest,
    #[serde(flatten)]
    pub evidence: Evidence,
}

impl Approval {
    /// The tier of `approval_timeout` that applies. Only a person lets code out, however small its risk.
    pub fn tier(&self) -> Risk {
        if matches!(self.action, Action::Push(_) | Action::Merge(_)) { Risk::High } else { self.risk }
    }
}

impl Action {
    pub fn kind(&self) -> ApprovalKind {
        let of =
            |evidence: &Evidence| evidence.gate.map_or(ApprovalKind::ExternalAction, |_| ApprovalKind::Gate);
        match self {
            Self::ToolCall { .. } => ApprovalKind::ToolCall,
            Self::Budget { .. } => ApprovalKind::Budget,
            Self::Push(push) => of(&push.evidence),
            Self::Merge(merge) => of(&merge.evidence),
            Self::Start(_)
            | Self::Node(_)
            | Self::Rise(_)
            | Self::Promotion(_)
            | Self::Executor { .. }
            | Self::Resume { .. }
            | Self::Plan { .. }
            | Self::Conflict { .. } => ApprovalKind::Gate,
            Self::ForgeCall { .. } | Self::Revert { .. } | Self::TicketUpdate { .. } => {
                ApprovalKind::ExternalAction
            }
        }
    }
}

/// A person's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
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
