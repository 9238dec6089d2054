//! An approval's deadline, and who is asked until then.

use chrono::TimeDelta;

use crate::model::task::approval::{Action, Approval, NodeGate};
use crate::state::draft::{Draft, Ruled};

/// The approval as it waits from now on, at that place in the chain.
pub fn timed(draft: &Draft, approval: Approval, escalations: u32) -> Approval {
    let policy = &draft.settings().approval_timeout;
    let wait = policy.seconds(approval.tier(), escalations).map(|seconds| TimeDelta::seconds(seconds.into()));
    let (mut expires_at, mut approvers) = (wait.map(|wait| draft.now + wait), policy.approvers(escalations));
    // Its end would let merging go on, which is only for a person to say.
    if matches!(approval.action, Action::Resume { .. }) {
        (expires_at, approvers) = (None, Vec::new());
    }
    // What a workflow says of its gate comes before the tenant's policy.
    if let Some(gate) = gate_of(&approval) {
        let own = gate.timeout_ms.map(|ms| approval.created_at + TimeDelta::milliseconds(ms.cast_signed()));
        expires_at = own.or(expires_at);
        if gate.assignee.is_some() && escalations == 0 {
            approvers.clear();
        }
        approvers.extend(gate.assignee.clone());
    }
    Approval { expires_at, escalations, approvers, ..approval }
}

pub fn gate_of(approval: &Approval) -> Option<&NodeGate> {
    if let Action::Node(gate) = &approval.action { Some(gate) } else { None }
}

/// After a change of policy, so that no approval is decided under a rule that has gone, or without its full time.
pub fn start_afresh(draft: &mut Draft) -> Ruled {
    for approval in draft.tenant_state.clone().open_approvals() {
        draft.visit()?;
        draft.put_approval(timed(draft, Approval::clone(approval), 0));
    }
    Ok(())
}
