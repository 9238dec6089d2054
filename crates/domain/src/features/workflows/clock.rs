//! A run's `timeout_ms`. Its clock stands while all its nodes wait for people, workers or slots, and while the server is down.

use std::collections::BTreeSet;

use crate::base::ids::TaskId;
use crate::model::task::{Task, WaitReason};
use crate::state::draft::{Draft, Ruled};

fn timed_run(draft: &Draft, id: TaskId) -> Option<&Task> {
    let is_timed = |run: &&Task| run.progress.flow.is_some() && run.progress.timeout_ms.is_some();
    draft.tenant_state.tasks.get(&id).map(|run| &**run).filter(is_timed)
}

fn is_at_work(node: &Task) -> bool {
    match &node.waiting_on {
        Some(on) => !on.needs_person && !matches!(on.reason, WaitReason::Restart | WaitReason::Worker),
        None => node.progress.working_since.is_some(),
    }
}

/// At the end of a decision, for the runs that it has touched.
pub fn follow_changes(draft: &mut Draft) -> Ruled {
    let touched: BTreeSet<TaskId> = draft.changes.tasks.values().filter_map(|task| task.run_id).collect();
    for id in touched {
        let Some(is_running) = timed_run(draft, id).map(|run| run.progress.working_since.is_some()) else {
            continue;
        };
        let should_run = draft.tenant_state.live_children(id).any(|node| is_at_work(node));
        if is_running != should_run {
            let now = draft.now;
            draft.update(id, |run| run.progress.set_clock(should_run, now))?;
        }
    }
    Ok(())
}

/// Takes off the clock the time since the run was last heard of.
pub fn skip_outage(draft: &mut Draft, run: Option<TaskId>) -> Ruled {
    match run.and_then(|run| timed_run(draft, run)).filter(|run| run.progress.working_since.is_some()) {
        Some(&Task { id, updated_at, .. }) => draft.update(id, |run| run.progress.stop_clock(updated_at)),
        None => Ok(()),
    }
}
