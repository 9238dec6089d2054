//! What a message or a click in Slack does. Each is what its person could have asked of the API.

use super::{decisions, new_tasks, steering};
use crate::base::access::{Principal, Role};
use crate::base::ids::TaskId;
use crate::base::input::{check_text, head};
use crate::base::limits::MAX_COMMENT_BYTES;
use crate::base::names::RepoName;
use crate::base::refusal::Refusal;
use crate::features::runs::sources::Heard;
use crate::features::runs::tickets;
use crate::model::run::source::ReceptionOutcome::{Started, Updated};
use crate::model::run::source::{Reception, Source};
use crate::model::run::{NewRun, Ticket};
use crate::model::task::approval::Choice;
use crate::model::task::slack::{Deed, FromSlack, Said, SlackNews};
use crate::protocol::requests::NewTask;
use crate::state::draft::{Draft, Ruled};

const TITLE_BYTES: usize = 200;

pub fn receive(draft: &mut Draft, source: &Source, news: &SlackNews) -> Ruled<Reception> {
    let stranger = || {
        Refusal::Forbidden(format!(
            "{} is not among the source's `people`; ask an admin of Taskyard",
            news.user
        ))
    };
    let by = source.people.get(&news.user).ok_or_else(stranger)?.principal();
    draft.actor = by.actor.clone();
    let (outcome, reason, run_id) = match &news.deed {
        Deed::Clicked(approval, choice) => {
            check_role(&by, Role::Approver)?;
            decisions::decide(draft, &by, *approval, *choice, None, None)?;
            (Updated, format!("{} decided approval {approval}", by.actor.name), None)
        }
        Deed::Said(said) => match draft.tenant_state.live_in(&said.thread) {
            Some(id) => reply(draft, &by, id, &said.text)?,
            None if said.is_to_us => start(draft, &by, source, said)?,
            None => return Ok(Reception::ignored("the thread's work has ended")),
        },
    };
    Ok(Reception { outcome, reason, ticket_id: None, run_id })
}

fn check_role(by: &Principal, needed: Role) -> Ruled {
    match by.role.covers(needed) {
        true => Ok(()),
        false => Err(Refusal::Forbidden(format!(
            "that takes the role `{needed}`, and {} has `{}`",
            by.actor.name, by.role
        ))),
    }
}

fn reply(draft: &mut Draft, by: &Principal, id: TaskId, text: &str) -> Ruled<Heard> {
    let task = draft.task(id)?;
    let changes = text
        .split_once(':')
        .filter(|(word, _)| word.eq_ignore_ascii_case("changes"))
        .map(|(_, rest)| rest.trim());
    match changes.zip(task.waiting_on.as_ref().and_then(|on| on.approval_id)) {
        Some((changes, approval)) => {
            check_role(by, Role::Approver)?;
            decisions::decide(draft, by, approval, Choice::RequestChanges, Some(changes.to_owned()), None)?;
        }
        None => {
            check_role(by, Role::Member)?;
            steering::comment(draft, &task, text, &[])?;
        }
    }
    Ok((Updated, format!("{} replied in the thread", by.actor.name), Some(id)))
}

/// A run, where there is a repository and the message does not begin with `ask`. Otherwise a task.
fn start(draft: &mut Draft, by: &Principal, source: &Source, said: &Said) -> Ruled<Heard> {
    let question = after_word(&said.text, "ask");
    let (named, text) = split_repo(draft, question.unwrap_or(&said.text));
    check_text("the message", text, MAX_COMMENT_BYTES)?;
    let title = head(text.lines().next().unwrap_or(text), TITLE_BYTES).to_owned();
    let body =
        Some(format!("{text}\n\n{}", said.context).trim_end().to_owned()).filter(|body| *body != title);
    let id = match named.or(source.repo.clone()) {
        Some(repo) if question.is_none() => {
            check_role(by, Role::Intake)?;
            let id = format!("slack-{}-{}", said.thread.channel, said.thread.ts);
            let ticket =
                Ticket { source: Some(source.kind.to_string()), id, title, body, ..Ticket::default() };
            tickets::submit(draft, by, &NewRun::of(repo, ticket, source.defaults.clone()))?.0
        }
        repo => {
            check_role(by, Role::Member)?;
            new_tasks::file(draft, by, &NewTask { title, description: body, repo, ..NewTask::default() })?
        }
    };
    let from = FromSlack { thread: said.thread.clone(), public_url: said.public_url.clone(), writer: None };
    draft.update(id, |task| task.progress.slack = Some(Box::new(from)))?;
    Ok((Started, format!("{} asked for it", by.actor.name), Some(id)))
}

fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (first, rest) = text.trim_start().split_once(char::is_whitespace)?;
    first.eq_ignore_ascii_case(word).then_some(rest.trim_start())
}

/// The registered repository with which the text begins, and the rest.
fn split_repo<'a>(draft: &Draft, text: &'a str) -> (Option<RepoName>, &'a str) {
    let (first, rest) =
        after_word(text, "in").unwrap_or(text).split_once(char::is_whitespace).unwrap_or_default();
    let named =
        first.trim_matches([':', ',', '`']).parse().ok().filter(|repo| draft.tenant_state.repo(repo).is_ok());
    if named.is_some() { (named, rest.trim()) } else { (None, text.trim()) }
}
