//! An agent's questions and comments. It speaks only on threads, and its question wakes whoever filed the task.

use crate::base::Timestamp;
use crate::base::access::Actor;
use crate::base::ids::TaskId;
use crate::base::input::{check_text, excerpt, untrusted};
use crate::base::limits::{MAX_COMMENT_BYTES, MAX_EXCERPT_BYTES};
use crate::base::names::SecretName;
use crate::base::refusal::Refusal;
use crate::features::runs::questions::{ASKED, NOBODY, patience};
use crate::kernel::{comments, lifecycle};
use crate::model::agent::tool::{Tool, ToolName};
use crate::model::task::Task;
use crate::model::task::progress::WaitsFor;
use crate::state::draft::{Draft, Ruled};

/// Nobody watches the bank's trials.
pub fn ask_for_a_while(draft: &mut Draft, task: &Task, question: &str) -> Ruled<String> {
    check_text("question", question, MAX_EXCERPT_BYTES)?;
    match patience(draft).filter(|_| task.progress.part.is_none()) {
        None => Ok(NOBODY.to_owned()),
        until => ask(draft, task, question, until),
    }
}

pub fn ask(draft: &mut Draft, task: &Task, question: &str, until: Option<Timestamp>) -> Ruled<String> {
    check_text("blocked_on", question, MAX_COMMENT_BYTES)?;
    comments::check_read(task)?;
    let can_answer = |parent: &Task| {
        let has_a_voice = draft
            .tenant_state
            .grants(parent)
            .is_ok_and(|it| it.agent.has_tool(&ToolName::Own(Tool::AddTaskComment)));
        has_a_voice && !matches!(parent.progress.waits_for, Some(WaitsFor::Input { .. }))
    };
    let filer = task
        .parent_id
        .filter(|id| task.progress.team.is_delegated && draft.task(*id).is_ok_and(|it| can_answer(&it)));
    remark(draft, task.id, question)?;
    if let Some(parent) = filer {
        let notice = format!(
            "Your child {} asks the question below. Answer it with `add_task_comment` on that task. If you cannot, end your turn, and it goes to a person.\n{}",
            task.id,
            untrusted("agent", question)
        );
        let asker = std::mem::replace(&mut draft.actor, Actor::system());
        comments::add(draft, parent, &notice)?;
        draft.actor = asker;
        draft.update(parent, |parent| parent.team_mut().works_beside_children = true)?;
    }
    lifecycle::park(
        draft,
        task.id,
        WaitsFor::Input { question: excerpt(question), needs_person: filer.is_none(), until },
    )?;
    Ok(ASKED.to_owned())
}

pub fn pass_to_a_person(draft: &mut Draft, id: TaskId) -> Ruled {
    match draft.task(id)?.progress.waits_for.clone() {
        Some(WaitsFor::Input { question, needs_person: false, until }) => {
            lifecycle::park(draft, id, WaitsFor::Input { question, needs_person: true, until })
        }
        _ => Ok(()),
    }
}

pub fn comment(draft: &mut Draft, caller: &Task, id: TaskId, body: &str) -> Ruled<String> {
    check_text("body", body, MAX_COMMENT_BYTES)?;
    let is_child = draft
        .tenant_state
        .live_children(caller.id)
        .any(|child| child.id == id && child.progress.team.is_delegated);
    if id == caller.id {
        remark(draft, id, body)?;
    } else if is_child {
        comments::add(draft, id, body)?;
        comments::answered(draft, id)?;
    } else if caller.progress.team.is_delegated && caller.parent_id == Some(id) {
        comments::add(draft, id, body)?;
    } else {
        return Err(Refusal::Forbidden(
            "you may comment on your own task, on its live children and on the task that delegated it"
                .to_owned(),
        ));
    }
    Ok("The comment is added.".to_owned())
}

/// On its own thread, where it need not read it again.
fn remark(draft: &mut Draft, id: TaskId, body: &str) -> Ruled {
    let number = comments::add(draft, id, body)?.number;
    draft.update(id, |task| {
        task.progress.comments_read += u32::from(task.progress.comments_read + 1 == number)
    })
}

pub fn request_secret(draft: &mut Draft, task: &Task, name: &SecretName, reason: &str) -> Ruled<String> {
    if draft.tenant_state.missing_secrets([name]).is_empty() {
        return Ok(format!("`{name}` is set already."));
    }
    lifecycle::park(draft, task.id, WaitsFor::Secret { name: name.clone(), reason: excerpt(reason) })?;
    Ok(format!("A person was asked for `{name}`, and has set it by the time that you read this."))
}

pub fn secret_was_set(draft: &mut Draft, secret: &SecretName) -> Ruled {
    let waits = |task: &Task| matches!(&task.progress.waits_for, Some(WaitsFor::Secret { name, .. }) if name == secret);
    draft.live_ids(waits).into_iter().try_for_each(|id| lifecycle::wake(draft, id))
}
