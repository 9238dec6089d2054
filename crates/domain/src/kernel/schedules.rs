//! Keeping schedules. A slot files one task, and slots neither overlap nor pile up.

use std::sync::Arc;

use super::{configuration, lifecycle};
use crate::base::names::ScheduleName;
use crate::base::refusal::Refusal;
use crate::model::task::schedule::{Owner, Schedule};
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

/// One that is replaced keeps its latest task and a pause, and its next slot if the times are the same.
pub fn set(draft: &mut Draft, name: DefinitionName, mut schedule: Schedule) {
    if let Some(earlier) = draft.tenant_state.schedule(&name) {
        (schedule.last_task, schedule.is_paused) =
            (earlier.last_task, earlier.is_paused || schedule.is_paused);
        schedule.next_at = earlier.next_at.filter(|_| earlier.cadence == schedule.cadence);
    }
    put(draft, name, schedule);
}

/// Gives it a next slot if it has none, unless it is paused or held.
pub fn put(draft: &mut Draft, name: DefinitionName, mut schedule: Schedule) {
    let may_fire = may_fire(draft, &schedule);
    schedule.next_at =
        schedule.next_at.or_else(|| schedule.cadence.next_after(draft.now)).filter(|_| may_fire);
    configuration::store(draft, name, Definition::Schedule(Arc::new(schedule)), 1);
}

fn may_fire(draft: &Draft, schedule: &Schedule) -> bool {
    !schedule.is_paused
        && draft.tenant_state.missing_secrets(schedule.secrets()).is_empty()
        && draft.tenant_state.identities_awaited_by(schedule).is_empty()
}

/// After a secret or a repository was set or deleted.
pub fn follow_needs(draft: &mut Draft) {
    for (name, schedule) in draft.tenant_state.clone().schedules() {
        if draft.visit().is_err() {
            return;
        }
        if may_fire(draft, schedule) != schedule.next_at.is_some() {
            put(draft, name.clone(), Schedule::clone(schedule));
        }
    }
}

pub fn retain_of(draft: &mut Draft, owner: &Owner, is_kept: impl Fn(&DefinitionName) -> bool) {
    for (name, _) in draft
        .tenant_state
        .clone()
        .schedules()
        .filter(|(name, it)| it.owner.as_ref() == Some(owner) && !is_kept(name))
    {
        configuration::remove(draft, name);
    }
}

pub fn find(draft: &Draft, name: &ScheduleName) -> Ruled<(DefinitionName, Schedule)> {
    let name = DefinitionName::Schedule(name.clone());
    let schedule = Schedule::clone(draft.tenant_state.schedule(&name).ok_or(Refusal::NotFound("schedule"))?);
    Ok((name, schedule))
}

pub fn pause(draft: &mut Draft, name: &ScheduleName, is_paused: bool) -> Ruled {
    let (name, schedule) = find(draft, name)?;
    draft.emit(None, Happening::SchedulePaused { schedule: name.as_str().to_owned(), paused: is_paused });
    put(draft, name, Schedule { is_paused, ..schedule });
    follow_heartbeats(draft)
}

/// After heartbeats may have been paused, resumed or removed.
pub fn follow_heartbeats(draft: &mut Draft) -> Ruled {
    let tenant_state = draft.tenant_state.clone();
    tenant_state
        .agents()
        .flat_map(|(agent, _)| tenant_state.backlog(agent))
        .try_for_each(|task| lifecycle::refresh(draft, task.id))
}
