//! A Slack thread follows the work that came from it. Its posts are read off each decision's events, and a task writes them.

use crate::base::ids::{ApprovalId, TaskId};
use crate::base::input::abridge;
use crate::base::limits::MAX_REPLY_BYTES;
use crate::base::status::{ApprovalStatus, Status};
use crate::kernel::{filing, lifecycle};
use crate::model::task::approval::{Action, Approval, Evidence};
use crate::model::task::slack::{FromSlack, Post, SlackUpdate};
use crate::model::task::{Brief, Task, TaskKind, WaitReason, Waiting};
use crate::protocol::event::{Event, Happening};
use crate::state::draft::{Draft, Ruled};

/// That wait while Slack is away. The oldest give way.
const MAX_POSTS: usize = 50;

pub fn follow_changes(draft: &mut Draft) -> Ruled {
    if !draft.changes.tasks.values().any(|task| followed_root(draft, task.id).is_some()) {
        return Ok(());
    }
    let posts = Vec::from_iter(draft.changes.events.iter().filter_map(|event| {
        let (root, from) = followed_root(draft, event.task_id?)?;
        Some((root.id, post_for(draft, root, from, event)?))
    }));
    posts.into_iter().try_for_each(|(root, post)| queue(draft, root, post))
}

fn followed_root(draft: &Draft, id: TaskId) -> Option<(&Task, &FromSlack)> {
    let root = draft.tenant_state.lineage(id).last()?;
    Some((root, root.progress.slack.as_deref()?))
}

fn post_for(draft: &Draft, root: &Task, from: &FromSlack, event: &Event) -> Option<Post> {
    use Happening::*;

    let (news, status) = (event.seq.to_string(), "status".to_owned());
    let mut link = format!("{}/#/tasks/{}", from.public_url, root.id);
    let (key, text) = match &event.what {
        ApprovalRequested { approval_id, .. } | ApprovalDecided { approval_id, .. } => {
            return about_approval(draft, from, *approval_id);
        }
        _ if event.task_id != Some(root.id) => return None,
        TaskCreated { kind: TaskKind::Agent, .. } => {
            (status, "I am on it. Replies in this thread reach the agent.".to_owned())
        }
        LoopStatusChanged { to, .. } => {
            let (repo, to) = (root.workspace.repo.as_ref()?, to.to_string().replace('_', " "));
            (status, format!("Run on {repo}: {to}. Replies in this thread reach the agents."))
        }
        LoopPullRequest { pull_request } => {
            link.clone_from(&pull_request.url);
            ("pull".to_owned(), "The pull request is open.".to_owned())
        }
        StatusChanged { to, .. } if to.has_ended() => (news, ending(root)),
        // One wait is one post, however its status is named meanwhile.
        StatusChanged { waiting_on: Some(on), .. } | WaitChanged { waiting_on: Some(on) } => {
            (on.since.timestamp_micros().to_string(), call_for_a_person(on)?)
        }
        _ => return None,
    };
    Some(Post {
        key: format!("{}-{key}", root.id),
        text: abridge(&text, MAX_REPLY_BYTES),
        link,
        approval: None,
        takes_changes: false,
    })
}

fn ending(root: &Task) -> String {
    match (&root.result, &root.error, root.run.as_deref()) {
        (_, Some(error), Some(run)) => {
            format!("The run has stopped ({}): {error}", run.status.to_string().replace('_', " "))
        }
        (_, Some(error), None) => format!("The task has failed: {error}"),
        (Some(result), ..) if root.status == Status::Completed => result.clone(),
        _ => "It was cancelled.".to_owned(),
    }
}

/// An approval has a post of its own.
fn call_for_a_person(on: &Waiting) -> Option<String> {
    match on.reason {
        _ if !on.needs_person || on.approval_id.is_some() => None,
        WaitReason::Input => Some(format!("{}\n\nReply in this thread to answer.", on.detail)),
        _ => Some(format!("Waiting for a person: {}", on.detail)),
    }
}

fn about_approval(draft: &Draft, from: &FromSlack, id: ApprovalId) -> Option<Post> {
    let Approval { summary, risk, action, status, decided_by, .. } =
        &**draft.tenant_state.approvals.get(&id)?;
    let heading = match decided_by {
        Some(_) if *status == ApprovalStatus::Cancelled => format!("No longer asked: {summary}"),
        Some(by) => format!("{} by {}: {summary}", status.to_string().replace('_', " "), by.name),
        None => format!("Approval needed ({} risk): {summary}", <&str>::from(risk)),
    };
    let of_commit = |Evidence { verification, account, .. }: &Evidence| {
        let verdict = verification.proof.as_ref().map(|proof| proof.headline()).unwrap_or_default();
        format!("{verdict}\n\nThe agent's own word:\n{account}")
    };
    let details = match action {
        Action::Push(push) => of_commit(&push.evidence),
        Action::Merge(merge) => of_commit(&merge.evidence),
        Action::Start(start) => {
            Vec::from_iter(start.ticket.texts().chain(start.spec.as_deref())).join("\n\n")
        }
        Action::Plan { plan, .. } => plan.clone(),
        Action::ToolCall { arguments, .. } | Action::ForgeCall { request: arguments, .. } => {
            format!("{arguments:#}")
        }
        _ => String::new(),
    };
    Some(Post {
        key: id.to_string(),
        text: abridge(format!("{heading}\n\n{details}").trim_end(), MAX_REPLY_BYTES),
        link: format!("{}/#/approvals/{id}", from.public_url),
        approval: decided_by.is_none().then_some(id),
        takes_changes: matches!(action, Action::Plan { .. } | Action::Push(_) | Action::Merge(_)),
    })
}

/// A thread has one live writer at most, so that its posts stay in order.
fn queue(draft: &mut Draft, id: TaskId, post: Post) -> Ruled {
    let root = draft.task(id)?;
    let is_connected = |from: &&FromSlack| {
        draft.tenant_state.source(&from.thread.source).is_some()
            && draft.tenant_state.tenant.deleted_at.is_none()
    };
    let Some(from) = root.progress.slack.as_deref().filter(is_connected) else { return Ok(()) };
    if let Some(live) = from.writer.filter(|id| draft.task(*id).is_ok_and(|it| !it.status.has_ended())) {
        return draft.update(live, |writer| {
            let Some(update) = writer.progress.slack_update.as_deref_mut() else { return };
            match update.posts.iter_mut().find(|known| known.key == post.key) {
                Some(known) => *known = post,
                None => update.posts.push(post),
            }
            update.posts.drain(..update.posts.len().saturating_sub(MAX_POSTS));
            update.is_stale = true;
        });
    }
    let mut writer = filing::blank(draft, TaskKind::SlackUpdate, format!("Post in Slack about task {id}"));
    writer.progress.slack_update =
        Some(Box::new(SlackUpdate { thread: from.thread.clone(), posts: vec![post], is_stale: true }));
    let writer = filing::file(draft, writer, Brief::default())?;
    draft.update(id, |root| root.progress.slack.iter_mut().for_each(|from| from.writer = Some(writer)))
}

/// Queues the task again if its worker has earlier posts, and returns whether it did.
pub fn starts_over(draft: &mut Draft, task: &Task) -> Ruled<bool> {
    let is_stale = task.status == Status::InProgress
        && task.progress.slack_update.as_ref().is_some_and(|it| it.is_stale);
    if is_stale {
        lifecycle::place(draft, task.id)?;
    }
    Ok(is_stale)
}
