//! What people do to a task once it is filed.

use super::commands::Outcome;
use crate::base::access::Principal;
use crate::base::ids::TaskId;
use crate::base::input::check_text;
use crate::base::limits::MAX_COMMENT_BYTES;
use crate::base::names::ImageId;
use crate::base::refusal::Refusal;
use crate::features::runs::tickets;
use crate::features::teams::trust;
use crate::features::workflows::launching;
use crate::kernel::lifecycle::{self, Ending};
use crate::kernel::{comments, editing, steering};
use crate::model::task::progress::WaitsFor;
use crate::model::task::{Comment, Task, TaskKind};
use crate::model::tenant::check_version;
use crate::protocol::command::Steering;
use crate::state::answer::Answer;
use crate::state::draft::{Draft, Ruled};

pub fn steer(draft: &mut Draft, by: &Principal, id: TaskId, steering: &Steering) -> Ruled<Outcome> {
    let (kind, what) = match steering {
        Steering::CancelRun | Steering::RetryRun { .. } => (Some(TaskKind::LoopRun), "loop run"),
        Steering::CancelWorkflowRun | Steering::RetryWorkflowRun { .. } => {
            (Some(TaskKind::WorkflowRun), "workflow run")
        }
        Steering::CancelTurn => (Some(TaskKind::Session), "session"),
        _ => (None, "task"),
    };
    let task = match draft.task(id) {
        Ok(task) if kind.is_none_or(|kind| kind == task.kind) => task,
        Ok(_) | Err(Refusal::NotFound(_)) => return Err(Refusal::NotFound(what)),
        Err(set_aside) => return Err(set_aside),
    };
    // Between its turns a session stands as ended, and its budget can be raised all the same.
    let edits_a_session = task.kind == TaskKind::Session && matches!(steering, Steering::Edit { .. });
    let is_on_trial = task.progress.part.is_some() || draft.tenant_state.trial_of(&task).is_some();
    if is_on_trial && !matches!(steering, Steering::Cancel | Steering::CancelRun) {
        return Err(Refusal::WrongState(
            "a round's or a backtest's trials cannot be steered, or their scores would mean nothing"
                .to_owned(),
        ));
    }
    if task.kind == TaskKind::MergeWatch && !matches!(steering, Steering::Comment { .. }) {
        return Err(Refusal::WrongState(
            "the watch on a merge ends by itself, or when its approval is given".to_owned(),
        ));
    }
    match steering {
        Steering::Comment { body, images } => {
            return comment(draft, &task, body, images).map(|added| Outcome::Answer(Answer::Comment(added)));
        }
        Steering::Reopen(handover) => {
            let reopened = steering::reopened(draft, &task)?;
            trust::count_reopening(draft, &task)?;
            steering::reopen(draft, &task, reopened, handover)?;
            editing::give_budget(draft, by, id, handover.budget_usd)?
        }
        Steering::RetryWorkflowRun { budget } => launching::retry(draft, by, &task, *budget)?,
        Steering::RetryRun { comment, budget } => {
            editing::give_budget(draft, by, id, *budget)?;
            tickets::retry(draft, &task, comment.as_deref())?
        }
        Steering::CancelTurn if task.status.has_ended() => {
            return Err(Refusal::WrongState("the session has no live turn".to_owned()));
        }
        _ if task.status.has_ended() && !edits_a_session => {
            return Err(Refusal::WrongState(format!("the task is already {}", task.status)));
        }
        Steering::Cancel | Steering::CancelRun | Steering::CancelWorkflowRun | Steering::CancelTurn => {
            lifecycle::end(draft, draft.tenant_state.live_turn(id).unwrap_or(id), Ending::Cancelled)?
        }
        Steering::Pause => steering::set_paused(draft, id, true)?,
        Steering::Resume(handover) => {
            steering::resume(draft, &task, handover)?;
            editing::give_budget(draft, by, id, handover.budget_usd)?
        }
        Steering::Edit { edit: changes, if_version } => {
            check_version(*if_version, Some(task.version))?;
            editing::edit(draft, by, &task, changes)?;
        }
    }
    Ok(if kind == Some(TaskKind::WorkflowRun) {
        Outcome::WorkflowRun(id)
    } else {
        Outcome::Task { id, is_new: false }
    })
}

pub fn comment(draft: &mut Draft, task: &Task, body: &str, images: &[ImageId]) -> Ruled<Comment> {
    check_text("body", body, MAX_COMMENT_BYTES)?;
    if matches!(task.progress.waits_for, Some(WaitsFor::Spec { .. })) {
        tickets::add_comment(draft, task.id, None, body)?;
    }
    // Later stages must get the answer to a stage's question too.
    let id = task.stage_of().filter(|_| comments::is_asking(draft, task.id)).unwrap_or(task.id);
    let added = comments::add_with(draft, id, body, images)?;
    // A parent shows its descendant's question, and so takes the answer.
    let asker = task.waiting_on.as_ref().and_then(|on| on.asked_by);
    if let Some(asker) = asker.filter(|asker| comments::is_asking(draft, *asker)) {
        comments::add_with(draft, asker, body, images)?;
    }
    Ok(added)
}
