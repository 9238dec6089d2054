//! What happens when a time comes: a wait ends, a task times out, an approval lapses or a schedule fires.

use std::sync::Arc;

use super::{attempts, decisions};
use crate::base::Timestamp;
use crate::base::access::Actor;
use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::names::ScheduleName;
use crate::base::refusal::Refusal;
use crate::features::evolve::goals;
use crate::features::memory::consolidation;
use crate::features::runs::questions;
use crate::features::teams::{digest, heartbeat};
use crate::features::workflows::launching;
use crate::kernel::{comments, configuration, filing, lifecycle, schedules};
use crate::model::task::schedule::{Schedule, ScheduledWork};
use crate::model::task::{Brief, Task};
use crate::protocol::definition::DefinitionName;
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};
use crate::state::index::Due;

/// Fires the earliest timer, if it is due. Each has a decision of its own, so one that is refused stops no other.
pub fn tick(draft: &mut Draft) -> Ruled {
    let Some((_, timer)) = draft.tenant_state.next_timer().filter(|(at, _)| *at <= draft.now) else {
        return Ok(());
    };
    match timer.1 {
        Due::Wake(_, id) if comments::is_asking(draft, id) => questions::lapse(draft, id),
        Due::Wake(_, id) => lifecycle::wake(draft, id),
        Due::Timeout(id) => time_out(draft, &*draft.task(id)?),
        Due::Approval(id) => decisions::lapse(draft, id),
        Due::Schedule(name) => fire_due(draft, &name),
        Due::Unstartable(id) => attempts::fail_unstartable(draft, id),
        Due::Review => attempts::review_queue(draft),
    }
}

fn time_out(draft: &mut Draft, task: &Task) -> Ruled {
    let (timeout_ms, timeout_seconds) = (task.timeout_ms(), task.timeout_ms().div_ceil(1000));
    draft.emit(Some(task.id), Happening::TimedOut { timeout_seconds, timeout_ms });
    let message = match task.progress.timeout_ms {
        Some(_) => format!("it had not finished after {timeout_ms} ms of work, its `timeout_ms`"),
        None => format!("it had not finished after {timeout_seconds} s of work, its `timeout_seconds`"),
    };
    lifecycle::interrupt_worker(draft, task);
    lifecycle::fail(draft, task.id, FailureCode::RunTimeout, message)
}

/// Its next slot stays.
pub fn run_schedule_now(draft: &mut Draft, name: &ScheduleName) -> Ruled<TaskId> {
    let (name, mut schedule) = schedules::find(draft, name)?;
    if let ScheduledWork::Heartbeat { has_news, .. } = &mut schedule.work {
        *has_news = true;
    }
    fire(draft, &name, &schedule, draft.now)
}

/// All the slots that an outage has missed count as one.
fn fire_due(draft: &mut Draft, name: &DefinitionName) -> Ruled {
    let schedule = Arc::clone(draft.tenant_state.schedule(name).ok_or(Refusal::NotFound("schedule"))?);
    let slot = schedule.next_at.unwrap_or(draft.now);
    draft.actor = Actor::schedule();
    schedules::put(draft, name.clone(), Schedule { next_at: None, ..Schedule::clone(&schedule) });
    if let Err(refusal) = fire(draft, name, &schedule, slot) {
        let (schedule, reason) = (name.as_str().to_owned(), refusal.to_string());
        draft.emit(None, Happening::ScheduleSkipped { schedule, slot, reason });
    }
    draft.actor = Actor::system();
    Ok(())
}

fn fire(draft: &mut Draft, name: &DefinitionName, schedule: &Schedule, slot: Timestamp) -> Ruled<TaskId> {
    if let Some(last) = schedule.last_task.filter(|id| draft.task(*id).is_ok_and(|it| !it.status.has_ended()))
    {
        return Err(Refusal::WrongState(format!("its last task, {last}, has not ended")));
    }
    if let Some(site) = draft.tenant_state.identities_awaited_by(schedule).first() {
        return Err(Refusal::WrongState(format!(
            "its squad needs an identity at {site}, which an admin has yet to add"
        )));
    }
    let task = match &schedule.work {
        ScheduledWork::Workflow { id, launch } => {
            launching::launch(draft, draft.tenant_state.workflow(id)?, launch, Brief::default())?
        }
        ScheduledWork::Task(template) => {
            let (task, brief) = filing::from_template(draft, template)?;
            filing::file(draft, task, brief)?
        }
        ScheduledWork::Heartbeat { agent, has_news } => heartbeat::beat(draft, agent, *has_news)?,
        ScheduledWork::Goal => goals::run_next(draft)?,
        ScheduledWork::Consolidation => consolidation::file(draft)?,
        ScheduledWork::Digest(roundup) => {
            configuration::remove(draft, name);
            digest::file(draft, roundup)?
        }
    };
    draft.emit(Some(task), Happening::ScheduleFired { schedule: name.as_str().to_owned(), slot });
    if let Some(fired) = draft.tenant_state.schedule(name) {
        schedules::put(draft, name.clone(), Schedule { last_task: Some(task), ..Schedule::clone(fired) });
    }
    Ok(task)
}
