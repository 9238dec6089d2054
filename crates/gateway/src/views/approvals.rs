//! An approval.

use domain::Timestamp as DateTime;
use domain::base::access::Actor;
use domain::base::ids::{ApprovalId, TaskId};
use domain::base::money::Microcents;
use domain::base::status::ApprovalStatus;
use domain::model::task::approval::{Action, Approval, ApprovalKind, Choice, Risk};
use serde::{Deserialize, Serialize};
use store::PastRun;
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ApprovalView {
    pub id: ApprovalId,
    pub kind: ApprovalKind,
    pub status: ApprovalStatus,
    pub task_id: TaskId,
    pub run_id: Option<TaskId>,
    pub risk: Risk,
    pub summary: String,
    pub action: Action,
    /// At the gate `before-dev`, while it is pending.
    pub history: Option<History>,
    /// Who filed the task.
    pub requested_by: Actor,
    /// If there are any, only they and admins may decide.
    pub approvers: Vec<String>,
    /// What the caller may decide now.
    pub choices: Vec<Choice>,
    /// When `approval_timeout` next acts on it. Null if it waits.
    pub expires_at: Option<DateTime>,
    pub decided_by: Option<Actor>,
    pub decided_at: Option<DateTime>,
    pub comment: Option<String>,
    pub created_at: DateTime,
}

impl ApprovalView {
    pub fn new(approval: &Approval, choices: Vec<Choice>) -> Self {
        Self {
            id: approval.id,
            kind: approval.kind,
            status: approval.status,
            task_id: approval.task_id,
            run_id: approval.run_id,
            risk: approval.risk,
            summary: approval.summary.clone(),
            action: approval.action.clone(),
            history: None,
            requested_by: approval.requested_by.clone(),
            approvers: approval.approvers.clone(),
            choices,
            expires_at: approval.expires_at,
            decided_by: approval.decided_by.clone(),
            decided_at: approval.decided_at,
            comment: approval.comment.clone(),
            created_at: approval.created_at,
        }
    }
}

/// Of the repository's latest runs that have ended, up to 100.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct History {
    pub tickets: usize,
    /// Null without a `forge`, which alone could tell.
    pub merged: Option<usize>,
    pub median_cost_microcents: Microcents,
    pub most_cost_microcents: Microcents,
}

impl History {
    pub const RUNS: u32 = 100;

    /// `None` if there are none.
    pub fn of(mut runs: Vec<PastRun>, has_forge: bool) -> Option<Self> {
        runs.sort_by_key(|run| run.spent);
        Some(Self {
            tickets: runs.len(),
            merged: has_forge.then(|| runs.iter().filter(|run| run.was_merged).count()),
            median_cost_microcents: runs.get(runs.len() / 2)?.spent,
            most_cost_microcents: runs.last()?.spent,
        })
    }
}
