//! Writes a run's status or its replies to a ticket. A comment is looked up before it is made, so a repeat makes none twice.

use agent::{Halt, Link};
use domain::model::run::conversation::Reply;
use domain::model::run::tracking::TicketUpdate;
use domain::model::task::verdict::Verdict;
use domain::protocol::report::Intent;
use forge::{Forges, Tracker};

use crate::internal;
use crate::publish::{NO_STATUS, unless_refused};

pub async fn run(link: &mut Link<'_>, forges: &Forges) -> Result<(), Halt> {
    let task = &link.job.task;
    let (update, run) =
        task.progress.ticket_update.as_ref().zip(task.run_id).ok_or_else(|| internal("there is no note"))?;
    let connection = link.connection().await?;
    let tracker = forges.tracker(connection.clone());
    let comment = link.redact(&tracker.status_comment(run, &update.note)).await?;
    let Verdict::Tell(writes) = link.report(Intent::Write).await? else { return Ok(()) };

    let mut done = Vec::new();
    if writes.comment && !update.replies.is_empty() {
        done.push(post_replies(link, &tracker, update).await?);
    } else if writes.comment {
        let known = tracker.marked_comments(&update.handle, run).await?;
        // The look may have taken so long that another worker has the job.
        let Verdict::Tell(_) = link.report(Intent::Write).await? else { return Ok(()) };
        tracker.keep_comment(&update.handle, run, known, &comment).await?;
        done.push(format!("The comment says {}.", update.note.status));
    }
    if let Some(verdict) = update.verdict.as_ref().filter(|_| writes.comment) {
        done.push(unless_refused(NO_STATUS, forges.forge(connection.clone())?.post_verdict(verdict).await)?);
    }
    if let Some(project) = update.project.as_ref().filter(|_| writes.project) {
        done.push(
            forges.forge(connection)?.mirror_status(project, &update.handle, update.note.status).await?,
        );
    }
    link.finish(done.join(" "), ()).await
}

async fn post_replies(
    link: &mut Link<'_>,
    tracker: &Tracker<'_>,
    update: &TicketUpdate,
) -> Result<String, Halt> {
    let (conversation, writer) = (tracker.conversation(&update.handle).await?, link.job.task.id);
    for reply in update.replies.iter().filter(|reply| !conversation.has(writer, reply)) {
        let reply = Reply {
            facts: link.redact(&reply.facts).await?,
            text: link.redact(&reply.text).await?,
            ..reply.clone()
        };
        let Verdict::Tell(_) = link.report(Intent::Write).await? else { return Err(Halt::Dismissed) };
        conversation.post(writer, &reply).await?;
    }
    Ok(format!("Comments posted: {}.", update.replies.len()))
}
