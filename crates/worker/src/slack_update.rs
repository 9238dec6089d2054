//! Posts in a Slack thread. A message is looked up before it is made, so a repeat only edits it.

use agent::{Halt, Link, patiently};
use domain::model::task::slack::Post;
use forge::Forges;

use crate::internal;
use crate::publish::ask_permission;

pub async fn run(link: &mut Link<'_>, forges: &Forges) -> Result<(), Halt> {
    let update =
        link.job.task.progress.slack_update.as_ref().ok_or_else(|| internal("there is nothing to post"))?;
    let slack = forges.slack(patiently(|| link.host.slack_grant(link.job)).await?);
    let posted = slack.posted_in(&update.thread).await?;
    for post in &update.posts {
        let post = Post { text: link.redact(&post.text).await?, ..post.clone() };
        if !posted.has(&post) {
            ask_permission(link).await?;
            slack.keep(&update.thread, &post, &posted).await?;
        }
    }
    link.finish(format!("Messages kept up to date: {}.", update.posts.len()), ()).await
}
