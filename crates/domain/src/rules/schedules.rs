//! Firing schedules. A slot files one task, and slots neither overlap nor pile up.

use std::sync::Arc;

use super::workflows::launching;
use super::{Ruled, configuration, lifecycle};
use crate::Refusal;
use crate::access::Actor;
use crate::decision::Draft;
use crate::event::Happening;
use crate::ids::TaskId;
use crate::schedule::{Errand, Schedule, Timetable};
use crate::task::Brief;
use crate::tenant::{Definition, DefinitionName};

/// One that is replaced keeps its latest task, and its next slot if the times are the same.
pub fn set(draft: &mut Draft, name: DefinitionName, timetable: Timetable, errand: Errand) {
    let earlier = draft.board.schedule(&name);
    let last_task = earlier.and_then(|earlier| earlier.last_task);
    let next_at =
        earlier.filter(|earlier| earlier.timetable == timetable).and_then(|earlier| earlier.next_at);
    let next_at = next_at.or_else(|| timetable.next_after(draft.now));
    put(draft, name, Schedule { timetable, errand, next_at, last_task });
}

fn put(draft: &mut Draft, name: DefinitionName, schedule: Schedule) {
    configuration::store(draft, name, Definition::Schedule(Arc::new(schedule)), 1);
}

/// All the slots that an outage has missed count as one.
pub fn fire_due(draft: &mut Draft) -> Ruled {
    // A run that another timer of this tick has ended is no longer in the way.
    lifecycle::follow_endings(draft)?;
    draft.actor = Actor::schedule();
    for (name, schedule) in draft.board.clone().schedules() {
        let Some(slot) = schedule.next_at.filter(|slot| *slot <= draft.now) else { continue };
        let (id, mut later) = (name.as_str().to_owned(), Schedule::clone(schedule));
        match file(draft, schedule) {
            Ok(task) => {
                later.last_task = Some(task);
                draft.emit(Some(task), Happening::ScheduleFired { schedule: id, slot });
            }
            Err(refusal) => draft
                .emit(None, Happening::ScheduleSkipped { schedule: id, slot, reason: refusal.to_string() }),
        }
        later.next_at = schedule.timetable.next_after(draft.now);
        put(draft, name.clone(), later);
    }
    draft.actor = Actor::system();
    Ok(())
}

fn file(draft: &mut Draft, schedule: &Schedule) -> Ruled<TaskId> {
    if let Some(last) = schedule.last_task.filter(|id| draft.task(*id).is_ok_and(|it| !it.status.has_ended()))
    {
        return Err(Refusal::WrongState(format!("its last task, {last}, has not ended")));
    }
    match &schedule.errand {
        Errand::Workflow { id, launch } => {
            launching::launch(draft, draft.board.workflow(id)?, launch, Brief::default())
        }
    }
}
