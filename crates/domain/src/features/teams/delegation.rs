//! An agent files a child and waits for it, within guards that tell it why it may not.

use std::sync::Arc;

use chrono::TimeDelta;

use super::{heartbeat, questions, staffing, trust};
use crate::base::failure::{Failure, FailureCode};
use crate::base::ids::TaskId;
use crate::base::input::check_text;
use crate::base::limits::{MAX_TASK_DEPTH, MAX_TITLE_BYTES};
use crate::base::money::Microcents;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::kernel::filing;
use crate::kernel::lifecycle::{self, Ending};
use crate::model::task::{Brief, Task};
use crate::model::team::assignment::{Opening, Strategy};
use crate::model::team::squad::TaskTemplate;
use crate::protocol::report::Outcome;
use crate::protocol::tool_action::{Closing, Delegation};
use crate::state::draft::{Draft, Ruled};

pub fn agent_of(task: &Task) -> Ruled<&Name> {
    task.assigned_to.as_ref().ok_or(Refusal::NotFound("agent"))
}

pub fn create(draft: &mut Draft, parent: &Task, new: &Delegation) -> Ruled<String> {
    check_text("title", &new.title, MAX_TITLE_BYTES)?;
    draft.tenant_state.check_channel("notify_channel", new.notify_channel.as_ref())?;
    let (agent, opening) = match &new.assigned_to {
        Some(agent) => (agent.clone(), None),
        None => choose(draft, parent, new).map(|(agent, opening)| (agent, Some(opening)))?,
    };
    let mut template = TaskTemplate::new(agent, &new.title, new.context.clone());
    let team = &mut template.team;
    (team.purpose, team.notify_channel, team.opening) = (new.purpose, new.notify_channel.clone(), opening);
    let (mut child, brief) = filing::from_template(draft, &template)?;
    (child.priority, child.budget) = (
        new.priority.unwrap_or(parent.priority),
        new.budget.map(|usd| usd.microcents()).filter(|limit| *limit > Microcents::ZERO),
    );
    if child.assigned_to == parent.assigned_to && heartbeat::has_one(draft, &template.agent) {
        return heartbeat::leave_for_later(draft, parent, child, brief);
    }
    file(draft, parent, child, brief)
}

fn choose(draft: &Draft, parent: &Task, new: &Delegation) -> Ruled<(Name, Opening)> {
    let strategy = draft.settings().assignment.strategy;
    if strategy == Strategy::Manual {
        return Err(Refusal::invalid(
            "assigned_to",
            "is needed, since the tenant's `assignment.strategy` is `manual`",
        ));
    }
    let opening = Opening { requires: new.requires.clone(), strategy, under: parent.assigned_to.clone() };
    let agent = draft.fill(&opening, &staffing::barred_beneath(draft, parent.id));
    Ok((agent.ok_or_else(staffing::nobody_fits)?, opening))
}

pub fn file(draft: &mut Draft, parent: &Task, mut child: Task, brief: Brief) -> Ruled<String> {
    let (from, to, now) = (agent_of(parent)?, agent_of(&child)?.clone(), draft.now);
    let mut recent = draft.tenant_state.record_of(from).delegations.clone();
    recent.retain(|(_, at)| now - *at < TimeDelta::minutes(1));
    guard(draft, parent, &child, recent.iter().filter(|(agent, _)| *agent == to).count())?;

    (child.parent_id, child.workspace) = (Some(parent.id), parent.workspace.copy(child.workspace.id));
    child.team_mut().is_delegated = true;
    let (own, delegator) =
        (draft.tenant_state.agent("assigned_to", &to)?, draft.tenant_state.grants(parent)?.agent);
    let lost: Vec<String> =
        own.tools.iter().filter(|tool| !delegator.holds(tool)).map(ToString::to_string).collect();

    recent.push((to.clone(), now));
    trust::update_record(draft, from, |record| record.delegations = recent);
    draft.update(parent.id, |parent| parent.team_mut().works_beside_children = true)?;
    let id = filing::file(draft, child, brief)?;
    staffing::announce(draft, id)?;
    let caveat = if lost.is_empty() {
        String::new()
    } else {
        format!(" It works without {}, which you may not hand on.", lost.join(", "))
    };
    Ok(format!(
        "Filed task {id} for {to}.{caveat} To wait for your children, end your turn: you are woken with their results."
    ))
}

/// `lately` is how many tasks the same agent has given to the same agent in the last minute.
fn guard(draft: &Draft, parent: &Task, child: &Task, lately: usize) -> Ruled {
    let (to, limits) = (agent_of(child)?, draft.settings().delegation);
    let siblings: Vec<Arc<Task>> = draft
        .tenant_state
        .children(parent.id)
        .filter_map(|id| draft.task(id).ok())
        .filter(|it| it.progress.team.is_delegated)
        .collect();
    let twin = siblings.iter().find(|other| {
        is_same_work(other, child) && !matches!(other.status, Status::Failed | Status::Cancelled)
    });
    let above = |has: &dyn Fn(&Task) -> bool| draft.tenant_state.lineage(parent.id).any(|task| has(task));
    let problem = if above(&|task| task.assigned_to.as_ref() == Some(to)) {
        format!(
            "`{to}` has this task or one above it, and work never goes back up; do it yourself, or fail the task"
        )
    } else if above(&|task| task.progress.team.reviewers.contains(to)) {
        format!("`{to}` is to review this work, and so may not do any of it")
    } else if draft.tenant_state.lineage(parent.id).count() >= MAX_TASK_DEPTH {
        format!("tasks nest at most {MAX_TASK_DEPTH} deep; do it yourself")
    } else if let Some(twin) = twin {
        format!("you have filed this already, as task {}, which is {}", twin.id, twin.status)
    } else if siblings.len() >= limits.max_children as usize {
        format!("a task may delegate {} times, the tenant's `delegation.max_children`", limits.max_children)
    } else if lately >= limits.max_per_minute as usize {
        format!(
            "you have given `{to}` {lately} tasks within a minute, the tenant's `delegation.max_per_minute`"
        )
    } else {
        return Ok(());
    };
    Err(Refusal::WrongState(problem))
}

/// The same title for the same agent, in any case and spacing. If a strategy chose the agent, for any.
pub fn is_same_work(filed: &Task, new: &Task) -> bool {
    let words = |task: &Task| task.title.split_whitespace().map(str::to_lowercase).collect::<Vec<_>>();
    (filed.assigned_to == new.assigned_to || new.progress.team.opening.is_some())
        && words(filed) == words(new)
}

/// An agent may end what it has left for its heartbeats in any way, and may cancel its children.
pub fn close(draft: &mut Draft, caller: &Task, id: TaskId, closing: &Closing) -> Ruled<String> {
    let is_backlog = draft.tenant_state.backlog(agent_of(caller)?).any(|task| task.id == id)
        && !caller.progress.team.is_delegated;
    let is_child = draft
        .tenant_state
        .live_children(caller.id)
        .any(|task| task.id == id && task.progress.team.is_delegated);
    let ending = match closing.clone() {
        Closing::Cancelled if is_backlog || is_child => Ending::Cancelled,
        Closing::Completed(result) if is_backlog => Ending::Completed(Outcome { result, output: None }),
        Closing::Failed(reason) if is_backlog => Ending::Failed(Failure::new(FailureCode::GaveUp, reason)),
        _ => {
            return Err(Refusal::Forbidden(format!(
                "task {id} is not yours to end so; you may end your own and those that you left for later, and cancel a live child"
            )));
        }
    };
    lifecycle::end(draft, id, ending)?;
    Ok(format!("Task {id} is {}.", draft.task(id)?.status))
}

/// The agent has ended its turn. A child's question that it has left unanswered goes to a person.
pub fn wait_for_children(draft: &mut Draft, id: TaskId) -> Ruled {
    draft.update(id, |task| task.team_mut().works_beside_children = false)?;
    for child in draft.tenant_state.children(id).collect::<Vec<_>>() {
        questions::pass_to_a_person(draft, child)?;
    }
    lifecycle::place(draft, id)
}
