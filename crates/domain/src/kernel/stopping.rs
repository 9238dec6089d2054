//! Flipping a stop switch. What is at work steps aside at its next report, and the queue is not served.

use super::lifecycle;
use crate::base::access::Actor;
use crate::model::task::WaitReason;
use crate::model::tenant::stop::{Flip, StopScope, StopSwitch};
use crate::protocol::event::Happening;
use crate::state::answer::Answer;
use crate::state::draft::{Draft, Ruled};

pub fn flip(draft: &mut Draft, flip: &Flip) -> Ruled<Answer> {
    let switch = flip.by(&draft.actor, draft.now);
    if switch.is_some() || draft.tenant_state.tenant.stop.is_some() {
        draft.update_tenant(|tenant| tenant.stop = switch.clone());
        announce(draft, StopScope::Tenant, switch)?;
    }
    Ok(Answer::Tenant(draft.tenant_state.tenant.clone()))
}

pub fn follow_operator(draft: &mut Draft) -> Ruled {
    draft.actor = Actor::operator();
    announce(draft, StopScope::Server, draft.server_stop.clone())
}

/// Queued tasks are left as they are, so that stopping takes no longer for a long queue.
fn announce(draft: &mut Draft, scope: StopScope, switch: Option<StopSwitch>) -> Ruled {
    if let Some(StopSwitch { reason, .. }) = switch {
        draft.emit(None, Happening::StopEngaged { scope, reason });
        return Ok(());
    }
    draft.emit(None, Happening::StopReleased { scope });
    draft.money_moved = true;
    let stopped =
        draft.live_ids(|task| task.waiting_on.as_ref().is_some_and(|on| on.reason == WaitReason::Stopped));
    stopped.into_iter().try_for_each(|id| lifecycle::refresh(draft, id))
}
