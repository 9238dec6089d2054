//! A stage's question to people. It and its answer are comments on the run, so that later stages get both.

use chrono::TimeDelta;

use super::{run_of, updates};
use crate::base::Timestamp;
use crate::base::access::Actor;
use crate::base::ids::TaskId;
use crate::base::input::{check_text, excerpt, untrusted};
use crate::base::limits::MAX_EXCERPT_BYTES;
use crate::kernel::{comments, lifecycle};
use crate::model::run::conversation::Reply;
use crate::model::run::{Run, Stage, Ticket};
use crate::model::task::Task;
use crate::model::task::progress::WaitsFor;
use crate::state::draft::{Draft, Ruled};

pub const ASKED: &str = "Asked. The answer comes as a comment.";
pub const NOBODY: &str = "Nobody can answer questions here. Go on with the most reasonable assumption, and state it in your final message.";
const TOO_LATE: &str = "Nobody answered the question in time. Go on with the most reasonable assumption, and state it in your final message.";

/// Until when a question that is asked now waits. `None` if the tenant wants none asked.
pub fn patience(draft: &Draft) -> Option<Timestamp> {
    let seconds = draft.settings().loop_engineering.question_timeout_seconds;
    (seconds > 0).then(|| draft.now + TimeDelta::seconds(seconds.into()))
}

pub fn can_be_answered(draft: &Draft, run: &Run) -> bool {
    !run.is_evolving && !run.is_unattended && patience(draft).is_some()
}

pub fn ask(draft: &mut Draft, id: TaskId, stage: &Task, question: &str) -> Ruled<String> {
    check_text("question", question, MAX_EXCERPT_BYTES)?;
    if !can_be_answered(draft, &run_of(draft, id)?) {
        return Ok(NOBODY.to_owned());
    }
    comments::check_read(stage)?;
    put(draft, id, stage.id, question).map(|()| ASKED.to_owned())
}

/// For a developer who changed nothing and ended on a question, as one without the tool must. Its next round waits.
pub fn ask_for_developer(draft: &mut Draft, id: TaskId, run: &Run) -> Ruled {
    let Some(round) = draft.tenant_state.live_children(id).next().map(|round| round.id) else {
        return Ok(());
    };
    let server = std::mem::replace(&mut draft.actor, Actor::agent(&run.developer));
    put(draft, id, round, &excerpt(&run.work.account.text))?;
    draft.actor = server;
    Ok(())
}

fn put(draft: &mut Draft, id: TaskId, stage: TaskId, question: &str) -> Ruled {
    comments::add(draft, id, question)?;
    draft.update(stage, |stage| stage.progress.comments_read = stage.progress.comments)?;
    let until = patience(draft);
    lifecycle::park(
        draft,
        stage,
        WaitsFor::Input { question: question.to_owned(), needs_person: true, until },
    )?;
    let lead = format!(
        "The agent has a question, and waits for a comment here. Without one by {} UTC, it goes on with an assumption.",
        until.unwrap_or(draft.now).format("%Y-%m-%d %H:%M")
    );
    updates::post_on_ticket(draft, id, Reply { lead, text: question.to_owned(), ..Reply::default() })
}

/// For any task whose question's time is up.
pub fn lapse(draft: &mut Draft, asker: TaskId) -> Ruled {
    let task = draft.task(asker)?;
    // Later stages must know, but another subtask may have a question of its own.
    let run = task.stage_of().filter(|_| task.progress.stage != Some(Stage::Subtask));
    comments::add(draft, run.unwrap_or(asker), TOO_LATE)?;
    lifecycle::wake(draft, asker)
}

/// A system that posts the ticket again has no other way to answer.
pub fn ticket_edited(draft: &mut Draft, id: TaskId, ticket: &Ticket) -> Ruled {
    for stage in comments::askers(draft, id) {
        let text = Vec::from_iter([&*ticket.title].into_iter().chain(ticket.texts())).join("\n\n");
        let notice = format!(
            "The ticket has changed, which may answer you. It now reads:\n{}",
            untrusted("ticket", &text)
        );
        comments::add(draft, stage, &notice)?;
        lifecycle::wake(draft, stage)?;
    }
    Ok(())
}
