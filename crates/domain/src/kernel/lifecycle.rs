//! How a task's status changes, and how it ends.

use super::{approvals, attention, standing};
use crate::base::failure::{Failure, FailureCode};
use crate::base::ids::TaskId;
use crate::base::input::without_nul;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::model::task::progress::WaitsFor;
use crate::model::task::{Task, TaskKind, Waiting};
use crate::protocol::event::Happening;
use crate::protocol::host::{Attempt, Order};
use crate::protocol::report::Outcome;
use crate::state::decision::Notice;
use crate::state::draft::{Draft, Ruled};

/// The only way that a status changes.
pub fn transition(draft: &mut Draft, id: TaskId, to: Status, mut waiting: Option<Waiting>) -> Ruled {
    let task = draft.task(id)?;
    let from = task.status;
    if let (Some(new), Some(old)) = (&mut waiting, &task.waiting_on)
        && (new.reason, new.approval_id) == (old.reason, old.approval_id)
    {
        new.since = old.since;
    }
    if (to, &waiting) == (from, &task.waiting_on) {
        return Ok(());
    }
    if to != from && !from.may_become(to) {
        return Err(Refusal::WrongState(format!("the task is {from} and cannot become {to}")));
    }
    let now = draft.now;
    let is_at_rest = draft.update(id, |task| {
        task.progress.set_clock(to == Status::InProgress, now);
        (task.status, task.waiting_on) = (to, waiting.clone());
        task.version += 1;
        task.is_at_rest()
    })?;
    let happening = match to == from {
        true => Happening::WaitChanged { waiting_on: waiting },
        false => Happening::StatusChanged { from, to, waiting_on: waiting, error: task.error.clone() },
    };
    draft.emit(Some(id), happening);
    if is_at_rest {
        draft.notices.push(Notice::AtRest(id));
        attention::call_for(draft, &*draft.task(id)?);
    }
    match task.parent_id {
        // An ending reaches the parent through `endings::follow`.
        Some(parent) if !to.has_ended() => refresh(draft, parent),
        _ => Ok(()),
    }
}

/// Moves a task to the status that its circumstances call for, taking it from its worker if it has one.
pub fn place(draft: &mut Draft, id: TaskId) -> Ruled {
    draft.visit()?;
    let (status, waiting) = standing::of(draft, &*draft.task(id)?);
    transition(draft, id, status, waiting)
}

/// Like [`place`], but leaves alone a task that is running or has ended.
pub fn refresh(draft: &mut Draft, id: TaskId) -> Ruled {
    let status = draft.task(id)?.status;
    // A session whose turn has just ended is left to `endings::follow`.
    let is_ending = draft.task(id)?.kind == TaskKind::Session && draft.tenant_state.live_turn(id).is_none();
    if status == Status::InProgress || status.has_ended() || is_ending { Ok(()) } else { place(draft, id) }
}

/// Children first, so that a parent sees them as they now stand.
pub fn refresh_subtree(draft: &mut Draft, id: TaskId) -> Ruled {
    draft.subtree(id)?.into_iter().rev().try_for_each(|id| refresh(draft, id))
}

pub fn park(draft: &mut Draft, id: TaskId, waits_for: WaitsFor) -> Ruled {
    draft.update(id, |task| task.progress.waits_for = Some(waits_for))?;
    place(draft, id)
}

pub fn wake(draft: &mut Draft, id: TaskId) -> Ruled {
    draft.update(id, |task| task.progress.waits_for = None)?;
    refresh(draft, id)
}

pub enum Ending {
    Completed(Outcome),
    Failed(Failure),
    Cancelled,
}

pub fn fail(draft: &mut Draft, id: TaskId, code: FailureCode, message: impl ToString) -> Ruled {
    end(draft, id, Ending::Failed(Failure::new(code, message)))
}

/// Ends a live task, and cancels its approvals and its live descendants.
pub fn end(draft: &mut Draft, id: TaskId, ending: Ending) -> Ruled {
    let task = draft.task(id)?;
    if task.status.has_ended() {
        return Ok(());
    }
    let status = draft.update(id, |task| {
        (task.progress.waits_for, task.progress.paused) = (None, false);
        match ending {
            Ending::Completed(Outcome { result, output }) => {
                (task.result, task.output) = (Some(without_nul(&result)), output);
                Status::Completed
            }
            Ending::Failed(failure) => {
                task.error = Some(failure);
                Status::Failed
            }
            Ending::Cancelled => Status::Cancelled,
        }
    })?;
    transition(draft, id, status, None)?;
    draft.ended.push_back(id);
    draft.money_moved = true;

    if task.status == Status::InProgress && status == Status::Cancelled {
        interrupt_worker(draft, &task);
    }
    for child in draft.tenant_state.children(id).collect::<Vec<_>>() {
        end(draft, child, Ending::Cancelled)?;
    }
    approvals::withdraw_all(draft, id, |_| true)?;
    (draft.hooks.announce_end)(draft, &*draft.task(id)?);
    Ok(())
}

pub fn interrupt_worker(draft: &mut Draft, task: &Task) {
    let attempt = Attempt { tenant: task.tenant_id, task: task.id, number: task.progress.attempt };
    draft.notices.push(Notice::Order(Order::Interrupt(attempt)));
}

pub fn fail_for_dependency(draft: &mut Draft, id: TaskId, dependency: &Task) -> Ruled {
    let message = format!("its dependency {} ({}) is {}", dependency.id, dependency.title, dependency.status);
    fail(draft, id, FailureCode::DependencyFailed, message)
}
