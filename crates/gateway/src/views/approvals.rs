//! An approval.

use domain::Timestamp as DateTime;
use domain::access::Actor;
use domain::approval::{Action, Approval, ApprovalKind, ApprovalStatus, Choice, Risk};
use domain::ids::{ApprovalId, TaskId};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct ApprovalView {
    id: ApprovalId,
    kind: ApprovalKind,
    status: ApprovalStatus,
    task_id: TaskId,
    run_id: Option<TaskId>,
    risk: Risk,
    summary: String,
    action: Action,
    /// Who filed the task.
    requested_by: Actor,
    /// If there are any, only they and admins may decide.
    approvers: Vec<String>,
    /// What the caller may decide now.
    choices: Vec<Choice>,
    /// When `approval_timeout` next acts on it. Null if it waits.
    expires_at: Option<DateTime>,
    decided_by: Option<Actor>,
    decided_at: Option<DateTime>,
    comment: Option<String>,
    created_at: DateTime,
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
