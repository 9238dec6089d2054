//! Giving a task to the agent that a strategy chooses, and to another when that one fails.

use super::{reviews, trust};
use crate::base::access::Actor;
use crate::base::failure::Failure;
use crate::base::ids::TaskId;
use crate::base::input::untrusted;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::kernel::comments;
use crate::model::agent::assistant;
use crate::model::task::Task;
use crate::model::team::assignment::{Opening, Strategy};
use crate::protocol::event::Happening;
use crate::protocol::requests::NewTask;
use crate::state::draft::{Draft, Ruled};

pub fn nobody_fits() -> Refusal {
    Refusal::invalid("requires", "no eligible agent has that `role`, those `skills` and that `level`")
}

/// Those who may not take work beneath that task.
pub fn barred_beneath(draft: &Draft, parent: TaskId) -> Vec<&Name> {
    draft
        .tenant_state
        .lineage(parent)
        .flat_map(|task| task.assigned_to.iter().chain(&task.progress.team.reviewers))
        .collect()
}

/// For a task that a user files.
pub fn staff(draft: &Draft, task: &mut Task, new: &NewTask) -> Ruled {
    let strategy = new.assignment.unwrap_or(draft.settings().assignment.strategy);
    task.assigned_to = match (&new.assigned_to, &new.requires) {
        (Some(_), None) if new.assignment.is_some() => {
            return Err(Refusal::invalid("assignment", "has no effect beside `assigned_to`"));
        }
        (Some(_), Some(_)) => return Err(Refusal::invalid("requires", "has no effect beside `assigned_to`")),
        (Some(named), None) => named.clone(),
        (None, Some(_)) if strategy == Strategy::Manual => {
            return Err(Refusal::invalid(
                "requires",
                "needs an `assignment` other than `manual`, here or in the settings",
            ));
        }
        (None, requires) => {
            let opening = Opening { requires: requires.clone().unwrap_or_default(), strategy, under: None };
            let barred: Vec<&Name> = new
                .parent_id
                .iter()
                .flat_map(|id| barred_beneath(draft, *id))
                .chain(&new.reviewers)
                .collect();
            match (strategy != Strategy::Manual).then(|| draft.fill(&opening, &barred)).flatten() {
                None if requires.is_some() => return Err(nobody_fits()),
                None => Some(assistant()),
                chosen => {
                    task.team_mut().opening = Some(opening);
                    chosen
                }
            }
        }
    };
    if let Some(agent) = &task.assigned_to {
        draft.tenant_state.agent("assigned_to", agent)?;
        reviews::check_assignee(draft, task, agent)?;
    }
    reviews::name_reviewers(draft, task, &new.reviewers)
}

pub fn announce(draft: &mut Draft, id: TaskId) -> Ruled {
    let task = draft.task(id)?;
    if let (Some(assigned_to), Some(opening)) = (task.assigned_to.clone(), &task.progress.team.opening) {
        draft.emit(Some(id), Happening::Assigned { assigned_to, strategy: opening.strategy });
    }
    Ok(())
}

/// An eligible agent that has not had the task, if a strategy chose the one that has it.
pub fn successor(draft: &Draft, task: &Task) -> Option<Name> {
    let opening = task.progress.team.opening.as_ref()?;
    let mut barred = barred_beneath(draft, task.id);
    barred.extend(&task.progress.team.former_agents);
    let family = draft.subtree(task.id).ok()?;
    barred.extend(family.iter().filter_map(|id| draft.tenant_state.tasks.get(id)?.assigned_to.as_ref()));
    draft.fill(opening, &barred)
}

/// The successor has the transcript and the files, under its own prompt and model.
pub fn hand_on(draft: &mut Draft, task: &Task, successor: Name, failure: &Failure) -> Ruled {
    if let Some(agent) = task.assigned_to.as_ref().filter(|_| failure.code.is_the_agents()) {
        trust::count(draft, agent, false)?;
    }
    draft.update(task.id, |task| {
        let former = task.assigned_to.replace(successor);
        let team = task.team_mut();
        team.former_agents.extend(former);
        team.checklist = Default::default();
        let progress = &mut task.progress;
        (progress.model, progress.tool_rounds, progress.reopened_at) = (None, 0, progress.messages);
    })?;
    draft.actor = Actor::system();
    announce(draft, task.id)?;
    let notice = format!(
        "You take this task over from another agent, which failed:\n{}",
        untrusted("agent", &failure.message)
    );
    comments::add(draft, task.id, &notice).map(drop)
}
