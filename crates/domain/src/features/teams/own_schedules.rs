//! The schedules that an agent keeps for itself.

use chrono::TimeDelta;

use super::{delegation, heartbeat};
use crate::base::Timestamp;
use crate::base::input::check_text;
use crate::base::limits::{MAX_COMMENT_BYTES, MAX_LIST_ENTRIES, MAX_OWN_SCHEDULES, MIN_OWN_SCHEDULE_MINUTES};
use crate::base::names::{Name, ScheduleName};
use crate::base::refusal::Refusal;
use crate::kernel::{removal, schedules};
use crate::model::task::Task;
use crate::model::task::schedule::{Cadence, Owner, Schedule, ScheduledWork, Timetable};
use crate::model::team::Purpose;
use crate::model::team::squad::TaskTemplate;
use crate::protocol::definition::DefinitionName;
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

fn own_name(caller: &Task, id: &Name) -> Ruled<ScheduleName> {
    heartbeat::check_may_outlive(caller)?;
    ScheduleName::of_agents_own(delegation::agent_of(caller)?, id)
        .map_err(|fault| Refusal::invalid("id", fault))
}

pub fn add(draft: &mut Draft, caller: &Task, id: &Name, timetable: &Timetable, text: &str) -> Ruled<String> {
    let (agent, name) = (delegation::agent_of(caller)?, DefinitionName::Schedule(own_name(caller, id)?));
    check_text("text", text, MAX_COMMENT_BYTES)?;
    timetable.check_cron().map_err(|fault| Refusal::invalid("expr", fault))?;
    timetable.zone().map_err(|fault| Refusal::invalid("tz", fault))?;
    let slots = std::iter::successors(timetable.next_after(draft.now), |slot| timetable.next_after(*slot));
    let slots: Vec<Timestamp> = slots.take(MAX_LIST_ENTRIES).collect();
    if slots.windows(2).any(|pair| pair[1] - pair[0] < TimeDelta::minutes(MIN_OWN_SCHEDULE_MINUTES)) {
        return Err(Refusal::invalid(
            "expr",
            format!("its slots must be {MIN_OWN_SCHEDULE_MINUTES} minutes apart or more"),
        ));
    }
    let owner = Some(Owner::Agent(agent.clone()));
    if draft.tenant_state.schedules().filter(|(other, it)| it.owner == owner && **other != name).count()
        >= MAX_OWN_SCHEDULES
    {
        return Err(Refusal::WrongState(format!(
            "you may have {MAX_OWN_SCHEDULES} schedules; remove one first"
        )));
    }
    let mut template = TaskTemplate::new(agent.clone(), id.as_str(), text.to_owned());
    (template.team.purpose, template.team.withheld) =
        (Purpose::Routine, caller.progress.team.withheld.clone());
    draft.emit(
        None,
        Happening::DefinitionSaved {
            kind: name.kind().to_owned(),
            name: name.as_str().to_owned(),
            version: 1,
            changes: Vec::new(),
        },
    );
    schedules::set(
        draft,
        name,
        Schedule::new(Cadence::Cron(timetable.clone()), ScheduledWork::Task(Box::new(template)), owner),
    );
    Ok(format!("The schedule `{id}` is set."))
}

/// An agent cannot lift a pause, which may be a person's.
pub fn pause(draft: &mut Draft, caller: &Task, id: &Name) -> Ruled<String> {
    schedules::pause(draft, &own_name(caller, id)?, true)
        .map(|()| format!("The schedule `{id}` is paused until a person resumes it."))
}

pub fn remove(draft: &mut Draft, caller: &Task, id: &Name) -> Ruled<String> {
    let (name, schedule) = schedules::find(draft, &own_name(caller, id)?)?;
    if schedule.is_paused {
        return Err(Refusal::Forbidden("a paused schedule is a person's to resume or delete".to_owned()));
    }
    removal::undefine(draft, &name, None).map(|()| format!("The schedule `{id}` is removed."))
}
