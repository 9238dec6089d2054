//! Pausing, resuming, reopening and reassigning a task.

use super::{comments, filing, lifecycle, standing};
use crate::base::differences;
use crate::base::failure::Failure;
use crate::base::ids::TaskId;
use crate::base::input::{check_text, excerpt, untrusted};
use crate::base::limits::{MAX_COMMENT_BYTES, MAX_LIST_ENTRIES};
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::model::task::progress::WaitsFor;
use crate::model::task::{Task, TaskKind};
use crate::protocol::event::Happening;
use crate::protocol::requests::Handover;
use crate::state::draft::{Draft, Ruled};
use serde_json::json;

/// A running task stops at its next step.
pub fn set_paused(draft: &mut Draft, id: TaskId, paused: bool) -> Ruled {
    let was_paused = draft.update(id, |task| std::mem::replace(&mut task.progress.paused, paused))?;
    let changes = differences::between(json!({"paused": was_paused}), json!({"paused": paused}));
    draft.emit(Some(id), Happening::TaskUpdated { fields: vec!["paused".to_owned()], changes });
    draft.money_moved = true;
    lifecycle::refresh_subtree(draft, id)
}

/// Lifts a pause, and carries on what a restart left to people or an agent left for later.
pub fn resume(draft: &mut Draft, task: &Task, handover: &Handover) -> Ruled {
    let waits_for_hand = |id: &TaskId| {
        draft.task(*id).is_ok_and(|task| {
            matches!(task.progress.waits_for, Some(WaitsFor::Restart { .. } | WaitsFor::Heartbeat))
        })
    };
    let stopped: Vec<TaskId> = draft.subtree(task.id)?.into_iter().filter(waits_for_hand).collect();
    if !task.progress.paused && stopped.is_empty() {
        let reason = match standing::is_paused(draft, task.id) {
            true => "an ancestor of this task is paused; resume that one".to_owned(),
            false => format!("the task is {}, not paused", task.status),
        };
        return Err(Refusal::WrongState(reason));
    }
    hand_over(draft, task, handover)?;
    stopped.into_iter().try_for_each(|id| draft.update(id, |task| task.progress.waits_for = None))?;
    set_paused(draft, task.id, false)
}

/// The task as it would be if it were reopened, if it can be.
pub fn reopened(draft: &Draft, task: &Task) -> Ruled<Task> {
    if !task.status.has_ended() {
        return Err(Refusal::WrongState(format!(
            "the task is {}; only an ended one can be reopened",
            task.status
        )));
    }
    if matches!(
        task.kind,
        TaskKind::Digest
            | TaskKind::Proposal
            | TaskKind::Round
            | TaskKind::Backtest
            | TaskKind::Consolidation
    ) || task.progress.part.is_some()
        || task.progress.team.reviews_round.is_some()
    {
        return Err(Refusal::WrongState(
            "the server filed this task, and files another when one is due".to_owned(),
        ));
    }
    if let Some(owner) = task.run_id.or(task.session_id) {
        let way = match draft.task(owner).map(|owner| owner.kind) {
            Ok(TaskKind::WorkflowRun) => "a workflow run is revived with POST /v1/workflow-runs/{id}/retry",
            Ok(TaskKind::Session) => "a session goes on with POST /v1/sessions/{id}/turns",
            _ => "a loop run is revived with POST /v1/loop-runs/{id}/retry",
        };
        return Err(Refusal::WrongState(way.to_owned()));
    }
    filing::check_revivable(draft, task)?;
    task.parent_id.iter().try_for_each(|parent| filing::check_parent(draft, *parent))?;

    let mut reopened = task.clone();
    filing::depend(draft, &mut reopened, &task.progress.blocked_by)?;
    reopened.dependencies = task.dependencies.clone();
    if let Some(id) =
        reopened.progress.blocked_by.iter().find(|id| draft.task(**id).is_ok_and(|t| t.status.has_ended()))
    {
        return Err(Refusal::WrongState(format!(
            "its dependency {id} did not complete; reopen that one first"
        )));
    }
    reopened.start_over();
    Ok(reopened)
}

pub fn reopen(draft: &mut Draft, task: &Task, reopened: Task, handover: &Handover) -> Ruled {
    draft.put_task(reopened);
    note_requester(draft, task.id)?;

    // Reopening clears the failure, which people and the agent still need to see.
    if task.error.is_some() || task.progress.messages > 0 && handover.comment.is_none() {
        let failed =
            |error: &Failure| format!(" It had failed:\n{}", untrusted("error", &excerpt(&error.message)));
        let failure = task.error.as_ref().map(failed).unwrap_or_default();
        let note =
            format!("{} reopened this task, for what is left to be finished.{failure}", draft.actor.name);
        comments::add_as_server(draft, task.id, &note)?;
    }
    hand_over(draft, task, handover)?;
    lifecycle::place(draft, task.id)
}

fn hand_over(draft: &mut Draft, task: &Task, handover: &Handover) -> Ruled {
    if let Some(agent) = &handover.assigned_to {
        assign(draft, task, Some(agent))?;
    }
    if let Some(body) = &handover.comment {
        check_text("comment", body, MAX_COMMENT_BYTES)?;
        comments::add(draft, task.id, body)?;
    }
    Ok(())
}

pub fn assign(draft: &mut Draft, task: &Task, agent: Option<&Name>) -> Ruled {
    if task.assigned_to.as_ref() == agent {
        return Ok(());
    }
    if task.run_id.or(task.session_id).is_some() || task.kind != TaskKind::Agent {
        return Err(Refusal::invalid(
            "assigned_to",
            "a run or a session keeps its own agents, and a job has none",
        ));
    }
    if let Some(agent) = agent {
        draft.tenant_state.agent("assigned_to", agent)?;
        (draft.hooks.check_assignee)(draft, task, agent)?;
    }
    if draft.tenant_state.live_children(task.id).any(|child| child.progress.team.is_delegated) {
        return Err(Refusal::WrongState(
            "`assigned_to`: its agent has delegated work that has not ended".to_owned(),
        ));
    }
    if task.status == Status::InProgress {
        return Err(Refusal::WrongState("`assigned_to`: the task is running; pause it first".to_owned()));
    }
    // Without a model, the next attempt starts from the new agent's prompt and model.
    draft.update(task.id, |task| {
        let former =
            std::mem::replace(&mut task.assigned_to, agent.cloned()).filter(|_| task.progress.attempt > 0);
        let team = task.team_mut();
        team.former_agents.extend(former.filter(|agent| !team.former_agents.contains(agent)));
        team.opening = None;
        task.progress.model = None;
        // Any other wait was for the old model's price or provider.
        task.progress.waits_for.take_if(|waits_for| {
            !matches!(
                waits_for,
                WaitsFor::Approval(_)
                    | WaitsFor::Restart { .. }
                    | WaitsFor::Input { .. }
                    | WaitsFor::Secret { .. }
            )
        });
    })
}

pub fn note_requester(draft: &mut Draft, id: TaskId) -> Ruled {
    let actor = draft.actor.clone();
    draft.update(id, |task| {
        if !task.was_requested_by(&actor) {
            task.progress.requesters.insert(0, actor);
            task.progress.requesters.truncate(MAX_LIST_ENTRIES);
        }
    })
}
