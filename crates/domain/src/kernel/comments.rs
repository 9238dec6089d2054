//! A task's comments. One from a person answers the task's question.

use super::lifecycle;
use crate::base::access::{Actor, ActorKind};
use crate::base::ids::TaskId;
use crate::base::input::excerpt;
use crate::base::names::ImageId;
use crate::base::refusal::Refusal;
use crate::model::task::progress::WaitsFor;
use crate::model::task::{Comment, Task, TaskKind};
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

pub fn add(draft: &mut Draft, id: TaskId, body: &str) -> Ruled<Comment> {
    add_with(draft, id, body, &[])
}

/// For words that whoever acts did not write.
pub fn add_as_server(draft: &mut Draft, id: TaskId, body: &str) -> Ruled {
    let actor = std::mem::replace(&mut draft.actor, Actor::system());
    let added = add(draft, id, body);
    draft.actor = actor;
    added.map(drop)
}

/// A comment on a run or a session also reaches the agents that are working on it.
pub fn add_with(draft: &mut Draft, id: TaskId, body: &str, images: &[ImageId]) -> Ruled<Comment> {
    let number = draft.update(id, |task| {
        task.progress.comments += 1;
        task.progress.comments
    })?;
    let added = Comment {
        task_id: id,
        number,
        author: draft.actor.clone(),
        body: body.to_owned(),
        images: images.to_vec(),
        created_at: draft.now,
    };
    draft.changes.comments.push((draft.tenant_state.tenant.id, added.clone()));
    draft.emit(Some(id), Happening::Commented { number, body: excerpt(body) });

    // A stage that has not begun finds the run's comments in its first message.
    let is_at_work = |task: &Task| {
        task.session_id == Some(id)
            || task.run_id == Some(id) && task.kind == TaskKind::Agent && task.progress.attempt > 0
    };
    let stages: Vec<TaskId> = draft
        .tenant_state
        .live_children(id)
        .filter(|child| is_at_work(child))
        .map(|stage| stage.id)
        .collect();
    stages.into_iter().try_for_each(|stage| add_with(draft, stage, body, images).map(drop))?;
    if matches!(draft.actor.kind, ActorKind::Key | ActorKind::User) {
        askers(draft, id).into_iter().try_for_each(|asker| lifecycle::wake(draft, asker))?;
    }
    Ok(added)
}

/// Those whose questions a comment on the task answers: itself, and a run's stages.
pub fn askers(draft: &Draft, id: TaskId) -> Vec<TaskId> {
    let stages = draft.tenant_state.live_children(id).filter(|child| child.stage_of() == Some(id));
    stages.map(|stage| stage.id).chain([id]).filter(|id| is_asking(draft, *id)).collect()
}

/// For an agent that is about to ask.
pub fn check_read(task: &Task) -> Ruled {
    match task.progress.comments > task.progress.comments_read {
        true => {
            Err(Refusal::WrongState("a comment has come, which may answer it; read that first".to_owned()))
        }
        false => Ok(()),
    }
}

pub fn is_asking(draft: &Draft, id: TaskId) -> bool {
    draft.task(id).is_ok_and(|task| matches!(task.progress.waits_for, Some(WaitsFor::Input { .. })))
}

/// A comment has come from someone who may answer.
pub fn answered(draft: &mut Draft, id: TaskId) -> Ruled {
    if is_asking(draft, id) { lifecycle::wake(draft, id) } else { Ok(()) }
}
