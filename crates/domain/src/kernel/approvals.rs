//! Raising, closing and withdrawing approvals, and who may decide one.

use crate::model::agent::policy::{self, Policy};
use crate::model::task::Task;
use std::sync::Arc;

use super::{deadlines, lifecycle};
use crate::base::access::{Principal, Role};
use crate::base::ids::{ApprovalId, TaskId};
use crate::base::input::abridge;
use crate::base::refusal::Refusal;
use crate::base::status::ApprovalStatus;
use crate::model::task::approval::{Action, Approval, Choice, Risk};
use crate::model::task::progress::WaitsFor;
use crate::model::workflow::GateType;
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};
use crate::state::tenant::TenantState;

pub fn raise(
    draft: &mut Draft,
    task_id: TaskId,
    risk: Risk,
    summary: &str,
    action: Action,
) -> Ruled<ApprovalId> {
    const MAX_SUMMARY_BYTES: usize = 400;

    let task = draft.task(task_id)?;
    let approval = Approval {
        id: draft.new_id(),
        tenant_id: task.tenant_id,
        task_id,
        run_id: task.run_id,
        kind: action.kind(),
        status: ApprovalStatus::Pending,
        risk,
        summary: abridge(summary, MAX_SUMMARY_BYTES),
        requested_by: task.created_by.clone(),
        expires_at: None,
        escalations: 0,
        approvers: Vec::new(),
        decided_by: None,
        decided_at: None,
        comment: None,
        action,
        created_at: draft.now,
    };
    let approval = draft.put_approval(deadlines::timed(draft, approval, 0));
    let requested = Happening::ApprovalRequested {
        approval_id: approval.id,
        kind: approval.kind,
        risk,
        summary: approval.summary.clone(),
        approvers: approval.approvers.clone(),
        expires_at: approval.expires_at,
    };
    draft.emit(Some(task_id), requested);
    Ok(approval.id)
}

/// What `by` could decide now.
pub fn choices(tenant_state: &TenantState, by: &Principal, approval: &Approval) -> Vec<Choice> {
    let may_decide = approval.status == ApprovalStatus::Pending;
    let is_open = |choice: &Choice| may_decide && check_standing(tenant_state, by, approval, *choice).is_ok();
    [Choice::Approve, Choice::RequestChanges, Choice::Reject].into_iter().filter(is_open).collect()
}

/// Whether it is asked only because `by` made their own chat stricter than it had to be.
fn is_own_review(tenant_state: &TenantState, by: &Principal, approval: &Approval) -> bool {
    let (Action::ToolCall { tool, arguments, .. }, Ok(turn)) =
        (&approval.action, tenant_state.task(approval.task_id))
    else {
        return false;
    };
    let is_own = |session| tenant_state.task(session).is_ok_and(|it| it.created_by.is(&by.actor));
    if !by.role.covers(Role::Member)
        || turn.progress.autonomy.is_none()
        || !turn.session_id.is_some_and(is_own)
    {
        return false;
    }
    let mut unreviewed = Task::clone(&turn);
    unreviewed.progress.autonomy = None;
    let grants = tenant_state.grants(&unreviewed);
    grants.is_ok_and(|grants| matches!(policy::rule_on(tool, arguments, &grants), Policy::Allow(_)))
}

pub fn check_standing(
    tenant_state: &TenantState,
    by: &Principal,
    approval: &Approval,
    choice: Choice,
) -> Ruled {
    if is_own_review(tenant_state, by, approval) {
        return Ok(());
    }
    if !by.role.covers(Role::Approver) {
        return Err(Refusal::Forbidden("only an approver or an admin may decide this".to_owned()));
    }
    let (actor, approvers) = (&by.actor, &approval.approvers);
    let is_asked = approvers.is_empty() || approvers.contains(&actor.id) || approvers.contains(&actor.name);
    if !is_asked && by.role != Role::Admin {
        let asked = approvers.join(", ");
        return Err(Refusal::Forbidden(match &approval.action {
            Action::Node(gate) if gate.assignee.is_some() => format!("this gate's `assignee` is {asked}"),
            _ => format!("`approval_timeout.chain` has so far asked only {asked}"),
        }));
    }
    if matches!(approval.action, Action::Resume { .. }) && choice != Choice::Approve {
        return Err(Refusal::WrongState("merging stays held for as long as this is not approved".to_owned()));
    }
    let has_no_work = match &approval.action {
        Action::Node(gate) => gate.gate_type != GateType::Review,
        action => matches!(
            action,
            Action::Budget { .. }
                | Action::Start(_)
                | Action::Rise(_)
                | Action::Promotion(_)
                | Action::Executor { .. }
                | Action::Revert { .. }
                | Action::TicketUpdate { .. }
        ),
    };
    if choice == Choice::RequestChanges && has_no_work {
        return Err(Refusal::WrongState("there is no work to change here; approve or reject".to_owned()));
    }
    let rules = &tenant_state.tenant.settings.value.approvals;
    if choice == Choice::Approve
        && !rules.requester_may_approve
        && tenant_state
            .lineage(approval.task_id)
            .flat_map(|task| task.requesters())
            .any(|it| rules.is_same_person(it, actor))
    {
        return Err(Refusal::Forbidden(
            "you asked for this work, and `approvals.requester_may_approve` is false; ask another approver"
                .to_owned(),
        ));
    }
    Ok(())
}

/// Cancels those of a task's pending approvals that no longer ask a live question.
pub fn withdraw_all(draft: &mut Draft, task: TaskId, is_moot: impl Fn(&Approval) -> bool) -> Ruled {
    let moot: Vec<_> =
        draft.tenant_state.pending_approvals(task).filter(|approval| is_moot(approval)).cloned().collect();
    for approval in moot {
        close(draft, &approval, ApprovalStatus::Cancelled, None);
        release_waiters(draft, &approval)?;
    }
    Ok(())
}

pub fn close(
    draft: &mut Draft,
    pending: &Approval,
    status: ApprovalStatus,
    comment: Option<String>,
) -> Arc<Approval> {
    let decided = Happening::ApprovalDecided {
        approval_id: pending.id,
        status,
        summary: pending.summary.clone(),
        comment: comment.clone(),
        action: pending.action.clone(),
    };
    draft.emit(Some(pending.task_id), decided);
    let (decided_by, decided_at) = (Some(draft.actor.clone()), Some(draft.now));
    draft.put_approval(Approval { status, decided_by, decided_at, comment, ..pending.clone() })
}

/// Any of a task's descendants may wait for its budget, and all of a run's stages wait at its gate.
pub fn release_waiters(draft: &mut Draft, approval: &Approval) -> Ruled {
    for id in draft.subtree(approval.task_id)? {
        if draft.task(id)?.progress.waits_for == Some(WaitsFor::Approval(approval.id)) {
            draft.update(id, |task| task.progress.waits_for = None)?;
        }
    }
    lifecycle::refresh_subtree(draft, approval.task_id)
}
