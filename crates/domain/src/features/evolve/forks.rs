//! Filing a fork. The original is left as it is.

use crate::base::access::Principal;
use crate::base::ids::TaskId;
use crate::base::input::check_text;
use crate::base::limits::MAX_COMMENT_BYTES;
use crate::base::refusal::Refusal;
use crate::kernel::{comments, filing};
use crate::model::agent::executor::Outside;
use crate::model::evolve::fork::{Inheritance, NewFork};
use crate::model::task::{Brief, TaskKind};
use crate::state::changes::NewMessage;
use crate::state::draft::{Draft, Ruled};

pub fn fork(draft: &mut Draft, by: &Principal, new: &NewFork, inheritance: &Inheritance) -> Ruled<TaskId> {
    let (original, asked) = (draft.task(inheritance.from.task_id)?, draft.brief(inheritance.from.task_id)?);
    let agent = original.assigned_to.as_ref().ok_or(Refusal::NotFound("agent"))?;
    filing::check_revivable(draft, &original)?;
    draft.tenant_state.agent("assigned_to", agent)?;
    new.hint.iter().try_for_each(|hint| check_text("hint", hint, MAX_COMMENT_BYTES))?;

    let mut task = filing::blank(draft, TaskKind::Agent, original.title.clone());
    (task.assigned_to, task.priority, task.limits) =
        (Some(agent.clone()), original.priority, original.limits);
    task.budget = Some(filing::budget_for(draft, by, new.budget_usd)?);
    task.workspace = inheritance.workspace.copy(task.workspace.id);
    task.team_mut().withheld = original.progress.team.withheld.clone();
    let (transcript_id, progress) = (draft.new_id(), &mut task.progress);
    (progress.transcript, progress.forked_from) = (Some(transcript_id), Some(inheritance.from.into()));
    (progress.model, progress.autonomy) =
        (new.model.clone().or(original.progress.model.clone()), original.progress.autonomy);
    progress.outside = original.progress.outside.as_ref().map(|outside| Outside::by(&outside.executor));
    // A call that the original left without a result is not run here.
    progress.messages = inheritance.messages.len() as u32;
    progress.reopened_at = progress.messages;

    let copies = (0..).zip(inheritance.messages.iter().cloned()).map(|(position, message)| NewMessage {
        tenant_id: task.tenant_id,
        transcript_id,
        position,
        task_id: task.id,
        message,
        call_id: None,
        files: None,
        created_at: draft.now,
    });
    draft.changes.messages.extend(copies.collect::<Vec<_>>());
    let id = filing::file(draft, task, Brief { ticket: None, agent: None, ..Brief::clone(&asked) })?;
    new.hint.iter().try_for_each(|hint| comments::add(draft, id, hint).map(drop))?;
    Ok(id)
}
