//! An approval's deadline, and what happens when it passes.

use chrono::TimeDelta;

use super::{Ruled, approvals};
use crate::access::Actor;
use crate::approval::{Approval, ApprovalStatus};
use crate::decision::Draft;
use crate::event::Happening;
use crate::ids::ApprovalId;
use crate::timeouts::Lapse;

/// The approval as it waits from now on, at that place in the chain.
pub fn timed(draft: &Draft, approval: Approval, escalations: u32) -> Approval {
    let policy = &draft.settings().approval_timeout;
    let wait = policy.seconds(approval.risk, escalations).map(|seconds| TimeDelta::seconds(seconds.into()));
    let (expires_at, approvers) = (wait.map(|wait| draft.now + wait), policy.approvers(escalations));
    Approval { expires_at, escalations, approvers, ..approval }
}

/// After a change of policy, so that no approval is decided under a rule that has gone, or without its full time.
pub fn start_afresh(draft: &mut Draft) {
    for approval in draft.board.clone().open_approvals() {
        draft.put_approval(timed(draft, Approval::clone(approval), 0));
    }
}

pub fn lapse(draft: &mut Draft, id: ApprovalId) -> Ruled {
    // An earlier timer of the same tick may have ended its task.
    let Some(pending) = draft.board.approvals.get(&id).filter(|it| it.decided_at.is_none()).cloned() else {
        return Ok(());
    };
    draft.actor = Actor::timeout();
    match draft.settings().approval_timeout.lapse(pending.risk, pending.escalations) {
        Lapse::Approve => drop(approvals::conclude(draft, &pending, ApprovalStatus::Approved, None)?),
        Lapse::Expire => drop(approvals::conclude(draft, &pending, ApprovalStatus::Expired, None)?),
        Lapse::Escalate => {
            let escalated = timed(draft, Approval::clone(&pending), pending.escalations + 1);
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
