//! A heartbeat wakes an idle agent, and only when it has something to do.

use super::delegation;
use crate::base::ids::TaskId;
use crate::base::limits::MAX_BACKLOG;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::kernel::{comments, filing, lifecycle, schedules};
use crate::model::agent::memory::Shelf;
use crate::model::task::progress::WaitsFor;
use crate::model::task::schedule::{Schedule, ScheduledWork};
use crate::model::task::{Brief, Task};
use crate::model::team::Purpose;
use crate::model::team::squad::TaskTemplate;
use crate::protocol::definition::DefinitionName;
use crate::state::draft::{Draft, Ruled};

fn find(draft: &Draft, agent: &Name) -> Option<(DefinitionName, Schedule)> {
    let name = DefinitionName::heartbeat_of(agent)?;
    let schedule = Schedule::clone(draft.tenant_state.schedule(&name)?);
    Some((name, schedule))
}

pub fn has_one(draft: &Draft, agent: &Name) -> bool {
    find(draft, agent).is_some()
}

/// What an agent files for itself waits on the board for its next beat, which paces a chain of them.
pub fn leave_for_later(draft: &mut Draft, caller: &Task, mut task: Task, brief: Brief) -> Ruled<String> {
    let agent = delegation::agent_of(caller)?;
    check_may_outlive(caller)?;
    if let Some(twin) = draft.tenant_state.backlog(agent).find(|other| delegation::is_same_work(other, &task))
    {
        return Err(Refusal::WrongState(format!("you have filed this already, as task {}", twin.id)));
    }
    if draft.tenant_state.backlog(agent).count() >= MAX_BACKLOG {
        return Err(Refusal::WrongState(format!(
            "you have {MAX_BACKLOG} tasks waiting already; finish or cancel one"
        )));
    }
    let most = caller.budget.into_iter().fold(draft.settings().budget.per_task_limit.microcents(), Ord::min);
    (task.budget, task.progress.waits_for) =
        (Some(task.budget.map_or(most, |asked| asked.min(most))), Some(WaitsFor::Heartbeat));
    let team = task.team_mut();
    (team.purpose, team.withheld) = (Purpose::Routine, caller.progress.team.withheld.clone());
    Ok(format!("Filed task {}. It waits for a later heartbeat of yours.", filing::file(draft, task, brief)?))
}

/// Work that outlives a task must not shed the narrower rights and the budget of whatever the task is a part of.
pub fn check_may_outlive(caller: &Task) -> Ruled {
    match caller.parent_id {
        Some(_) => Err(Refusal::Forbidden(
            "this task is a part of other work, and so cannot leave any for later".to_owned(),
        )),
        None => Ok(()),
    }
}

/// A person has changed a note on that shelf.
pub fn note_news(draft: &mut Draft, shelf: &Shelf) {
    let readers: Vec<Name> = match shelf {
        Shelf::Agent(agent) => vec![agent.clone()],
        Shelf::Squad(name) => {
            draft.tenant_state.squad(name).iter().flat_map(|squad| squad.members.keys().cloned()).collect()
        }
        Shelf::Shared | Shelf::Repo(_) | Shelf::Archive => Vec::new(),
    };
    readers.iter().for_each(|agent| set_news(draft, agent, true));
}

fn set_news(draft: &mut Draft, agent: &Name, has_news: bool) {
    if let Some((name, schedule)) = find(draft, agent) {
        schedules::put(
            draft,
            name,
            Schedule { work: ScheduledWork::Heartbeat { agent: agent.clone(), has_news }, ..schedule },
        );
    }
}

pub fn beat(draft: &mut Draft, agent: &Name, has_news: bool) -> Ruled<TaskId> {
    if draft.tenant_state.load_of(agent) > 0 {
        return Err(Refusal::WrongState(format!("`{agent}` is busy")));
    }
    let member = draft.tenant_state.squad_of(agent).and_then(|squad| squad.members.get(agent));
    let routine = member.map(|member| member.on_heartbeat.clone()).unwrap_or_default();
    let left = draft.tenant_state.backlog(agent).next().map(|task| task.id);
    let id = match left {
        Some(id) => {
            comments::add(draft, id, &format!("Your heartbeat has woken you for this task.\n\n{routine}"))?;
            lifecycle::wake(draft, id)?;
            id
        }
        None if has_news => {
            let mut template = TaskTemplate::new(agent.clone(), "Heartbeat", routine);
            template.team.purpose = Purpose::Routine;
            let (task, brief) = filing::from_template(draft, &template)?;
            filing::file(draft, task, brief)?
        }
        None => return Err(Refusal::WrongState(format!("`{agent}` has nothing to do"))),
    };
    set_news(draft, agent, false);
    Ok(id)
}
