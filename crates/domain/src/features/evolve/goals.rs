//! Evolve: turning goals into loop runs, and the stop that holds those and the bank's rounds.

use std::sync::Arc;

use crate::base::access::{Principal, Role};
use crate::base::ids::TaskId;
use crate::base::names::{Name, ScheduleName};
use crate::base::refusal::Refusal;
use crate::features::runs::tickets;
use crate::kernel::{configuration, lifecycle, schedules};
use crate::model::evolve::goal::{Goal, KeptGoal};
use crate::model::run::triage::Handling;
use crate::model::run::{NewRun, Ticket};
use crate::model::task::schedule::{Cadence, Schedule, ScheduledWork};
use crate::model::task::{Task, TaskKind};
use crate::model::tenant::stop::{Flip, StopScope};
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

/// Why evolve stands still, if it does.
fn stop_reason(draft: &Draft) -> Option<String> {
    let by_hand = draft
        .tenant_state
        .tenant
        .evolve_stop
        .as_ref()
        .map(|switch| format!("{} has stopped evolve", switch.by.name));
    draft.has_stop_file.then(|| "the data folder has a `STOP` file".to_owned()).or(by_hand)
}

pub fn check_going(draft: &Draft) -> Ruled {
    stop_reason(draft).map_or(Ok(()), |reason| Err(Refusal::WrongState(reason)))
}

fn is_evolving(task: &Task) -> bool {
    task.kind == TaskKind::Round || task.run.as_ref().is_some_and(|run| run.is_evolving)
}

/// Why the task may not go on, if it is evolve's and that is stopped.
pub fn holds(draft: &Draft, task: &Task) -> Option<String> {
    stop_reason(draft).filter(|_| {
        task.parent_id.iter().flat_map(|id| draft.tenant_state.lineage(*id)).any(|above| is_evolving(above))
    })
}

pub fn flip(draft: &mut Draft, flip: &Flip) -> Ruled {
    let switch = flip.by(&draft.actor, draft.now);
    if switch.is_none() && draft.has_stop_file {
        return Err(Refusal::WrongState(
            "the data folder has a `STOP` file, which the operator must remove".to_owned(),
        ));
    }
    draft.update_tenant(|tenant| tenant.evolve_stop = switch);
    announce(draft)
}

/// Tenants that do not use evolve hear nothing of the file.
pub fn follow_stop_file(draft: &mut Draft) -> Ruled {
    let is_used = draft.tenant_state.goals().next().is_some()
        || draft.tenant_state.live_tasks().any(|task| is_evolving(task));
    if is_used { announce(draft) } else { Ok(()) }
}

fn announce(draft: &mut Draft) -> Ruled {
    let (scope, given) = (
        StopScope::Evolve,
        draft.tenant_state.tenant.evolve_stop.as_ref().and_then(|switch| switch.reason.clone()),
    );
    draft.emit(
        None,
        stop_reason(draft).map_or(Happening::StopReleased { scope }, |usual| Happening::StopEngaged {
            scope,
            reason: given.or(Some(usual)),
        }),
    );
    refresh_work(draft)
}

pub fn refresh_work(draft: &mut Draft) -> Ruled {
    draft.money_moved = true;
    draft.live_ids(is_evolving).into_iter().try_for_each(|id| lifecycle::refresh_subtree(draft, id))
}

/// An edit of what is wanted makes a goal due again.
pub fn checked(draft: &Draft, id: &Name, goal: &Goal) -> Ruled<Definition> {
    draft.tenant_state.repo(&goal.repo)?;
    check_startable(draft, id, goal)?;
    let wanted = |goal: &Goal| {
        (goal.repo.clone(), goal.title.clone(), goal.description.clone(), goal.acceptance_criteria.clone())
    };
    let earlier =
        draft.tenant_state.goals().find(|(known, kept)| *known == id && wanted(&kept.goal) == wanted(goal));
    Ok(Definition::Goal(Arc::new(KeptGoal {
        goal: goal.clone(),
        last_run: earlier.and_then(|(_, kept)| kept.last_run),
    })))
}

/// The schedule exists while there are goals.
pub fn follow_changes(draft: &mut Draft) {
    let (name, cadence) = (
        DefinitionName::Schedule(ScheduleName::of_goals()),
        Cadence::Cron(draft.settings().evolve.timetable()),
    );
    match draft.tenant_state.goals().count() {
        1.. => schedules::set(draft, name, Schedule::new(cadence, ScheduledWork::Goal, None)),
        0 => configuration::remove(draft, &name),
    }
}

/// By priority, and then the one that has been due for longest.
fn next_due(draft: &Draft) -> Option<Name> {
    let may_start = |id: &Name, goal: &Goal| {
        draft.tenant_state.live_run(&goal.repo, &ticket_id(id)).is_none()
            && check_startable(draft, id, goal).is_ok()
    };
    let startable = draft.tenant_state.goals().filter(|(id, kept)| may_start(id, &kept.goal));
    let due = startable.filter_map(|(id, kept)| {
        Some((kept.goal.priority, kept.due_at().filter(|at| *at <= draft.now)?, id.clone()))
    });
    due.min().map(|(.., id)| id)
}

pub fn run_next(draft: &mut Draft) -> Ruled<TaskId> {
    check_going(draft)?;
    run(draft, &next_due(draft).ok_or_else(|| Refusal::WrongState("no goal is due".to_owned()))?)
}

fn ticket_id(goal: &Name) -> String {
    format!("goal-{goal}")
}

pub fn run(draft: &mut Draft, id: &Name) -> Ruled<TaskId> {
    let name = DefinitionName::Goal(id.clone());
    let version = draft.tenant_state.definitions.get(&name).ok_or(Refusal::NotFound("goal"))?.version;
    let goal = draft
        .tenant_state
        .goals()
        .find(|(known, _)| *known == id)
        .ok_or(Refusal::NotFound("goal"))?
        .1
        .goal
        .clone();
    // An admin set its budget.
    let (by, now) = (Principal { actor: draft.actor.clone(), role: Role::Admin }, draft.now);
    let run = start(draft, &by, &goal, ticket_id(id))?;
    configuration::store(
        draft,
        name,
        Definition::Goal(Arc::new(KeptGoal { goal, last_run: Some((run, now)) })),
        version,
    );
    Ok(run)
}

pub fn run_once(draft: &mut Draft, by: &Principal, goal: &Goal) -> Ruled<TaskId> {
    let unique: TaskId = draft.new_id();
    start(draft, by, goal, format!("goal-{:08x}", (unique.0.as_u128() >> 16) as u32))
}

fn start(draft: &mut Draft, by: &Principal, goal: &Goal, ticket: String) -> Ruled<TaskId> {
    check_going(draft)?;
    if let Some(live) = draft.tenant_state.live_run(&goal.repo, &ticket) {
        return Err(Refusal::WrongState(format!("its run {live} has not ended")));
    }
    let (new, handling) = as_run(goal, ticket);
    let id = tickets::start(draft, by, &new, &handling, None)?;
    draft.update(id, |task| task.run.iter_mut().for_each(|run| run.is_evolving = true)).map(|()| id)
}

fn as_run(goal: &Goal, id: String) -> (NewRun, Handling) {
    let ticket = Ticket {
        source: Some("evolve".to_owned()),
        id,
        title: goal.title.clone(),
        body: goal.description.clone(),
        ..Ticket::default()
    };
    let handling = Handling { agent_profile: goal.agent_profile.clone(), ..Handling::default() };
    let new = NewRun {
        acceptance_criteria: goal.acceptance_criteria.clone(),
        budget_usd: goal.budget_usd,
        ..NewRun::of(goal.repo.clone(), ticket, handling.clone())
    };
    (new, handling)
}

fn check_startable(draft: &Draft, id: &Name, goal: &Goal) -> Ruled {
    let (new, handling) = as_run(goal, ticket_id(id));
    tickets::check(draft, &new, &handling)
}
