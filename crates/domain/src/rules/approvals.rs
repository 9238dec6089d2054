//! Raising, deciding and withdrawing approvals.

use std::sync::Arc;

use super::{Ruled, lifecycle, publishing, stages, tickets};
use crate::Refusal;
use crate::approval::{Action, Approval, ApprovalStatus, Choice, Risk};
use crate::command::Answer;
use crate::decision::Draft;
use crate::event::Happening;
use crate::failure::FailureCode;
use crate::ids::{ApprovalId, TaskId};
use crate::input::{abridge, check_text};
use crate::limits::MAX_COMMENT_BYTES;
use crate::task::Need;

pub fn raise(
    draft: &mut Draft,
    task_id: TaskId,
    risk: Risk,
    summary: &str,
    action: Action,
) -> Ruled<ApprovalId> {
    const MAX_SUMMARY_BYTES: usize = 400;

    let (id, kind, summary) = (draft.new_id(), action.kind(), abridge(summary, MAX_SUMMARY_BYTES));
    draft.put_approval(Approval {
        id,
        tenant_id: draft.board.tenant.id,
        task_id,
        run_id: draft.task(task_id)?.run_id,
        kind,
        status: ApprovalStatus::Pending,
        risk,
        summary: summary.clone(),
        decided_by: None,
        decided_at: None,
        comment: None,
        action,
        created_at: draft.now,
    });
    draft.emit(Some(task_id), Happening::ApprovalRequested { approval_id: id, kind, risk, summary });
    Ok(id)
}

/// The first decision wins; a later one is told who made it.
pub fn decide(draft: &mut Draft, id: ApprovalId, choice: Choice, comment: Option<String>) -> Ruled<Answer> {
    let pending = draft.board.approvals.get(&id).cloned().ok_or(Refusal::NotFound("approval"))?;
    if let Some(by) = &pending.decided_by {
        return Err(Refusal::AlreadyDecided { status: pending.status, by: by.clone() });
    }
    let comment = comment.filter(|comment| choice == Choice::RequestChanges || !comment.trim().is_empty());
    comment.iter().try_for_each(|comment| check_text("comment", comment, MAX_COMMENT_BYTES))?;

    let approval = close(draft, &pending, choice.into(), comment.clone());
    let task = approval.task_id;
    let remark = comment.as_ref().map(|comment| format!(": {comment}")).unwrap_or_default();
    let rejection = format!("{} rejected it{remark}", draft.actor.name);
    match (&approval.action, choice) {
        (Action::ToolCall { .. }, _) => draft.update(task, |task| {
            if let Some(permit) = task.progress.permits.values_mut().find(|permit| permit.approval == id) {
                (permit.status, permit.comment) = (approval.status, comment);
            }
        })?,
        (Action::Budget { allowance_microcents, .. }, Choice::Approve) => draft.update(task, |task| {
            task.budget = task.budget.map(|limit| limit + *allowance_microcents);
            task.version += 1;
        })?,
        (Action::Budget { .. }, Choice::Reject) => {
            lifecycle::fail(
                draft,
                task,
                FailureCode::BudgetExceeded,
                format!("it needed a larger budget, and {rejection}"),
            )?;
        }
        (Action::Start { .. } | Action::Push(_), Choice::Reject) => {
            lifecycle::fail(draft, task, FailureCode::Rejected, rejection)?;
        }
        (Action::Start { .. }, Choice::Approve) => tickets::start_approved(draft, task, comment.as_deref())?,
        (Action::Push(push), Choice::Approve) => publishing::publish(draft, task, push.url.clone(), true)?,
        (Action::Push(_), Choice::RequestChanges) => {
            stages::develop(draft, task, format!("{} asked for changes{remark}", draft.actor.name))?;
        }
        (Action::Budget { .. } | Action::Start { .. }, Choice::RequestChanges) => {
            return Err(Refusal::WrongState("there is no work to change here; approve or reject".to_owned()));
        }
    }
    release_waiters(draft, &approval)?;
    Ok(Answer::Approval(approval))
}

/// Cancels those of a task's pending approvals that no longer ask a live question.
pub fn withdraw_all(draft: &mut Draft, task: TaskId, is_moot: impl Fn(&Approval) -> bool) -> Ruled {
    let moot: Vec<_> =
        draft.board.pending_approvals(task).filter(|approval| is_moot(approval)).cloned().collect();
    for approval in moot {
        close(draft, &approval, ApprovalStatus::Cancelled, None);
        release_waiters(draft, &approval)?;
    }
    Ok(())
}

fn close(
    draft: &mut Draft,
    pending: &Approval,
    status: ApprovalStatus,
    comment: Option<String>,
) -> Arc<Approval> {
    let decided = Happening::ApprovalDecided {
        approval_id: pending.id,
        status,
        comment: comment.clone(),
        action: pending.action.clone(),
    };
    draft.emit(Some(pending.task_id), decided);
    let (decided_by, decided_at) = (Some(draft.actor.clone()), Some(draft.now));
    draft.put_approval(Approval { status, decided_by, decided_at, comment, ..pending.clone() })
}

/// Any of a task's descendants may wait for its budget, and all of a run's stages wait at its gate.
fn release_waiters(draft: &mut Draft, approval: &Approval) -> Ruled {
    for id in draft.board.subtree(approval.task_id) {
        if draft.task(id)?.progress.need == Some(Need::Approval(approval.id)) {
            draft.update(id, |task| task.progress.need = None)?;
        }
    }
    lifecycle::refresh_subtree(draft, approval.task_id)
}
