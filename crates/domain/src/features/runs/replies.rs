//! Comments on a pull request. The developer reads them and replies to each thread, and only a change is a repair.

use super::{is_held, pulls, run_of, stages, update_run, updates};
use crate::base::access::{Actor, ActorKind};
use crate::base::ids::TaskId;
use crate::base::input::{abridge, excerpt, head, untrusted};
use crate::base::limits::{MAX_COMMENT_BYTES, MAX_REMARKS, MAX_REMARKS_AT_ONCE, MAX_REPLY_BYTES};
use crate::kernel::{comments, lifecycle};
use crate::model::run::account::Account;
use crate::model::run::conversation::{self, Answering, Reply, Thread};
use crate::model::run::pull::Pull;
use crate::model::run::source::Remark;
use crate::model::run::{Run, Stage};
use crate::model::task::progress::WaitsFor;
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

pub const COMMENTED: &str = "People have commented on the pull request.";

/// Passes the new ones on to the agents, and returns whether there were any.
pub fn hear(draft: &mut Draft, id: TaskId, pull: &Pull, remarks: &[Remark]) -> Ruled<bool> {
    let room = MAX_REMARKS
        .saturating_sub(pull.heard.len())
        .min(MAX_REMARKS_AT_ONCE.saturating_sub(pull.threads.len()));
    let new = Vec::from_iter(remarks.iter().filter(|remark| !pull.heard.contains(&remark.id)).take(room));
    let server = draft.actor.clone();
    for remark in &new {
        draft.actor = Actor {
            kind: ActorKind::User,
            id: format!("forge:{}", remark.author),
            name: remark.author.clone(),
        };
        let number = update_run(draft, id, |run| run.pull.as_mut().map(|pull| join_thread(pull, remark)))?;
        let said = untrusted("pull request", &abridge(&remark.body, MAX_COMMENT_BYTES));
        let (author, number) = (&remark.author, number.unwrap_or_default());
        comments::add(
            draft,
            id,
            &format!("{author} wrote on the pull request, in thread {number}:\n{said}"),
        )?;
    }
    draft.actor = server;
    Ok(!new.is_empty())
}

fn join_thread(pull: &mut Pull, remark: &Remark) -> usize {
    pull.heard.insert(remark.id.clone());
    let known = pull.threads.iter().position(|it| it.place.is_some() && it.place == remark.thread);
    let number = known.map_or(pull.heard.len(), |known| pull.threads.remove(known).number);
    pull.threads.push(Thread {
        number,
        place: remark.thread.clone(),
        remark: remark.id.clone(),
        reply: None,
    });
    number
}

/// For the developer's brief, while threads are owed a reply.
pub fn how_to_reply(run: &Run) -> Option<String> {
    let threads = &run.pull.as_ref()?.threads;
    let numbers = Vec::from_iter(threads.iter().map(|thread| thread.number.to_string())).join(", ");
    Some(format!(
        "These threads on the pull request are owed a reply: {numbers}. Answer a question, and change no file for it. \
         Make a change that is asked for, unless it would be wrong; then say why. End your final message with a reply \
         for each thread, begun on a new line like `Reply {}:`. It is posted in that thread, so speak to whoever wrote \
         there, and say what you did. If you change no file, give only the replies.",
        threads.first()?.number
    ))
}

pub fn are_unanswered(run: &Run) -> bool {
    run.pull.iter().flat_map(|pull| &pull.threads).any(|thread| thread.reply.is_none())
}

/// A round of the developer's, during which the commit keeps its checks, its review and its approvals.
pub fn answer(draft: &mut Draft, id: TaskId) -> Ruled {
    let (snapshot, waited_for) =
        draft.update(id, |task| (task.workspace.files.snapshot.clone(), task.progress.waits_for.take()))?;
    update_run(draft, id, |run| {
        run.work.answering.get_or_insert(Answering { snapshot, waited_for, may_merge: false });
    })?;
    stages::file_round(draft, id, COMMENTED, None)
}

/// Takes the replies out of a developer's final message, and returns its account. That is the reply to a thread that got none.
pub fn take_from(draft: &mut Draft, id: TaskId, message: &str) -> Ruled<Account> {
    if run_of(draft, id)?.pull.is_none_or(|pull| pull.threads.is_empty()) {
        return Ok(Account::of(message));
    }
    let (rest, replies) = conversation::split(message);
    let account = Account::of(&rest);
    pulls::update_pull(draft, id, |pull| {
        for thread in &mut pull.threads {
            let own = replies.iter().rfind(|(number, _)| *number == thread.number);
            let own = own.map(|(_, text)| Account::of(text).text).or(thread.reply.take());
            thread.reply = Some(own.unwrap_or_else(|| abridge(&Account::of(message).text, MAX_REPLY_BYTES)));
        }
    })?;
    Ok(account)
}

/// The developer has changed nothing, so the run goes on where it was.
pub fn answered(draft: &mut Draft, id: TaskId, Answering { waited_for, may_merge, .. }: Answering) -> Ruled {
    post(draft, id, "No file was changed.")?;
    let is_as_it_was = |waits_for: &WaitsFor| match waits_for {
        WaitsFor::Approval(_) => pulls::is_asking_to_merge(draft, id),
        _ => true,
    };
    match waited_for.filter(is_as_it_was) {
        _ if is_held(draft, id)? => Ok(()),
        _ if run_of(draft, id)?.work.ticket_changed => stages::carry_on(draft, id),
        _ if may_merge => stages::file(draft, id, Stage::Merge, ""),
        Some(waits_for) => lifecycle::park(draft, id, waits_for),
        None => stages::carry_on(draft, id),
    }
}

/// For a run whose pull request has all its work.
pub fn post_after_push(draft: &mut Draft, id: TaskId) -> Ruled {
    let commit = run_of(draft, id)?.work.pushed.unwrap_or_default();
    post(draft, id, &format!("The branch is now at {}.", head(&commit, 10)))
}

fn post(draft: &mut Draft, id: TaskId, outcome: &str) -> Ruled {
    let Some(Pull { threads, request, .. }) = run_of(draft, id)?.pull.filter(|pull| !pull.threads.is_empty())
    else {
        return Ok(());
    };
    pulls::update_pull(draft, id, |pull| pull.threads.clear())?;
    let reply = |thread: Thread| Reply {
        to: Some(thread.remark),
        lead: format!("{outcome} The agent replies:"),
        text: thread.reply.unwrap_or_default(),
        ..Reply::default()
    };
    let replies = Vec::from_iter(threads.into_iter().map(reply));
    let abridged = replies.iter().map(|reply| Reply { text: excerpt(&reply.text), ..reply.clone() });
    draft.emit(Some(id), Happening::LoopReplied { replies: abridged.collect() });
    updates::post_on_pull(draft, id, &request, replies, None)
}
