//! Deciding an approval, and what each kind of action comes to.

use std::sync::Arc;

use serde_json::Value;

use crate::base::access::{Actor, Principal};
use crate::base::failure::FailureCode;
use crate::base::ids::ApprovalId;
use crate::base::input::check_text;
use crate::base::limits::MAX_COMMENT_BYTES;
use crate::base::refusal::Refusal;
use crate::base::status::ApprovalStatus;
use crate::features::evolve::bank::promotion;
use crate::features::executors;
use crate::features::runs::{admission, aftermath, plans, publishing, stages, subtasks};
use crate::features::teams::trust;
use crate::features::workflows::gates;
use crate::kernel::{approvals, comments, deadlines, lifecycle};
use crate::model::run::Stage;
use crate::model::task::approval::{Action, Approval, Choice};
use crate::model::tenant::timeouts::Lapse;
use crate::model::workflow::TimeoutAction;
use crate::protocol::event::Happening;
use crate::state::answer::Answer;
use crate::state::draft::{Draft, Ruled};

/// The first decision wins; a later one is told who made it.
pub fn decide(
    draft: &mut Draft,
    by: &Principal,
    id: ApprovalId,
    choice: Choice,
    comment: Option<String>,
    payload: Option<&Value>,
) -> Ruled<Answer> {
    let pending = draft.tenant_state.approvals.get(&id).cloned().ok_or(Refusal::NotFound("approval"))?;
    if let Some(by) = &pending.decided_by {
        return Err(Refusal::AlreadyDecided { status: pending.status, by: by.clone() });
    }
    approvals::check_standing(&draft.tenant_state, by, &pending, choice)?;
    gates::check_payload(&pending.action, choice, payload)?;
    let comment = comment.filter(|comment| choice == Choice::RequestChanges || !comment.trim().is_empty());
    comment.iter().try_for_each(|comment| check_text("comment", comment, MAX_COMMENT_BYTES))?;
    conclude(draft, &pending, choice.into(), comment, payload).map(Answer::Approval)
}

/// Closes an approval as the draft's actor decided it, and draws the consequences.
pub fn conclude(
    draft: &mut Draft,
    pending: &Approval,
    status: ApprovalStatus,
    comment: Option<String>,
    payload: Option<&Value>,
) -> Ruled<Arc<Approval>> {
    use ApprovalStatus::{Approved, Cancelled, ChangesRequested, Expired, Pending, Rejected};

    let approval = approvals::close(draft, pending, status, comment.clone());
    executors::note_decision(draft, &approval)?;
    let (task, approver) = (approval.task_id, Some(draft.actor.name.clone()));
    let remark = comment.as_ref().map(|comment| format!(": {comment}")).unwrap_or_default();
    let rejection = match status {
        Expired => "nobody approved it in time".to_owned(),
        ChangesRequested => format!("{} asked for changes{remark}", draft.actor.name),
        _ => format!("{} rejected it{remark}", draft.actor.name),
    };
    if let (Approved, Some(comment), true) = (status, &comment, is_for_the_agent(&approval.action)) {
        comments::add(draft, task, comment)?;
    }
    match (&approval.action, status) {
        (Action::ToolCall { .. } | Action::ForgeCall { .. }, _) => draft.update(task, |task| {
            if let Some(permit) = task.progress.permits.values_mut().find(|it| it.approval == pending.id) {
                (permit.status, permit.comment) = (status, comment);
            }
        })?,
        (Action::Budget { allowance_microcents, .. }, Approved) => draft.update(task, |task| {
            task.budget = task.budget.map(|limit| limit + *allowance_microcents);
            task.version += 1;
        })?,
        (Action::Node(gate), _) => gates::decided(draft, &approval, gate, payload, &rejection)?,
        (Action::Rise(rise), Approved) => trust::approved(draft, task, rise)?,
        (Action::Promotion(promotion), Approved) => promotion::approved(draft, task, promotion)?,
        (Action::Executor { .. }, Approved) => {}
        (Action::Start(start), Approved) => admission::gate_passed(draft, task, start, comment.as_deref())?,
        (Action::Plan { .. }, Approved) => plans::approved(draft, task, comment.as_deref())?,
        (Action::Plan { .. }, ChangesRequested) => {
            plans::sent_back(draft, task, &comment.unwrap_or_default())?
        }
        (Action::Push(push), Approved) => {
            publishing::clear(draft, task, Stage::Publish, &push.evidence, approver)?
        }
        (Action::Merge(merge), Approved) => {
            publishing::clear(draft, task, Stage::Merge, &merge.evidence, approver)?
        }
        (Action::Push(_) | Action::Merge(_), ChangesRequested) => {
            stages::rework(draft, task, rejection)?;
        }
        (Action::Conflict { .. }, Approved | ChangesRequested) => {
            subtasks::resolve(draft, task, comment.as_deref())?
        }
        (Action::TicketUpdate { writes, .. }, Approved) => draft.update(task, |task| {
            task.progress.ticket_update.iter_mut().for_each(|update| update.approved = Some(*writes));
        })?,
        (Action::Revert { url, api_url, .. }, Approved) => {
            aftermath::revert_approved(draft, task, (url.clone(), api_url.clone()))?
        }
        (Action::Resume { .. }, Approved) => {
            aftermath::finish(draft, task, format!("{} let merging go on.", draft.actor.name))?
        }
        (Action::Budget { .. }, _) => {
            let message = format!("it needed a larger budget, and {rejection}");
            let spender = draft.tenant_state.live_turn(task).unwrap_or(task);
            lifecycle::fail(draft, spender, FailureCode::BudgetExceeded, message)?;
        }
        (
            Action::Rise(_)
            | Action::Promotion(_)
            | Action::Executor { .. }
            | Action::Start(_)
            | Action::Plan { .. }
            | Action::Push(_)
            | Action::Merge(_)
            | Action::Conflict { .. }
            | Action::Revert { .. }
            | Action::Resume { .. }
            | Action::TicketUpdate { .. },
            Pending | Rejected | ChangesRequested | Expired | Cancelled,
        ) => lifecycle::fail(draft, task, FailureCode::Rejected, rejection)?,
    }
    approvals::release_waiters(draft, &approval)?;
    Ok(approval)
}

/// Whether an approver's comment must be passed on. The gates of runs and workflows pass theirs on in their own way.
fn is_for_the_agent(action: &Action) -> bool {
    matches!(
        action,
        Action::ToolCall { .. } | Action::ForgeCall { .. } | Action::Budget { .. } | Action::Executor { .. }
    )
}

/// An approval's deadline has passed.
pub fn lapse(draft: &mut Draft, id: ApprovalId) -> Ruled {
    // An earlier timer of the same tick may have ended its task.
    let Some(pending) = draft.tenant_state.approvals.get(&id).filter(|it| it.decided_at.is_none()).cloned()
    else {
        return Ok(());
    };
    draft.actor = Actor::timeout();
    let lapse = match deadlines::gate_of(&pending).filter(|gate| gate.timeout_ms.is_some()) {
        Some(gate) if gate.timeout_action == Some(TimeoutAction::Approve) => Lapse::Approve,
        Some(_) => Lapse::Expire,
        None => draft.settings().approval_timeout.lapse(pending.tier(), pending.escalations),
    };
    match lapse {
        Lapse::Approve => drop(conclude(draft, &pending, ApprovalStatus::Approved, None, None)?),
        Lapse::Expire => drop(conclude(draft, &pending, ApprovalStatus::Expired, None, None)?),
        Lapse::Escalate => {
            let escalated = deadlines::timed(draft, Approval::clone(&pending), pending.escalations + 1);
            let Approval { task_id, risk, summary, approvers, expires_at, .. } = escalated.clone();
            draft.put_approval(escalated);
            draft.emit(
                Some(task_id),
                Happening::ApprovalEscalated { approval_id: id, risk, summary, approvers, expires_at },
            );
        }
    }
    draft.actor = Actor::system();
    Ok(())
}
