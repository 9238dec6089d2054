//! A ticket's comments, and the one among them that is ours.

use crate::attachments::is_of_an_image;
use std::sync::LazyLock;

use crate::if_there;
use domain::base::ids::TaskId;
use domain::base::input::{abridge, pattern};
use domain::model::run::source::Remark;
use domain::model::run::tracking::StatusNote;
use regex::Regex;
use serde_json::Value;

use crate::api::Api;
use crate::json::{Fields, jira_text};
use crate::{Error, Forge};

/// Two such quotes fit Jira's limit on a comment, which is the lowest.
const MAX_QUOTE_BYTES: usize = 8 << 10;
pub const MAX_COMMENTS: usize = 5000;

pub enum Tracker<'a> {
    Forge(Forge<'a>),
    /// A system that has tickets and no code.
    Tickets(Api<'a>),
}

/// The mark is visible text, since Linear and Jira hide none. It tells our comments from people's, under whatever login.
pub fn mark(run: TaskId) -> String {
    format!("Taskyard run {run}")
}

/// Whether it is a status comment or a reply.
pub fn is_ours(body: &str) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*Taskyard run [0-9a-f-]{36}"));
    MARK.is_match(body) || crate::replies::is_a_reply(body)
}

impl Tracker<'_> {
    pub fn status_comment(&self, run: TaskId, note: &StatusNote) -> String {
        let quoted = |text: &String| self.api().system.quote(&abridge(text, MAX_QUOTE_BYTES));
        let parts = [
            Some(format!("{}: {}", mark(run), note.status.to_string().replace('_', " "))),
            note.pull_request_url.as_ref().map(|url| format!("Pull request: {url}")),
            note.detail.as_ref().map(quoted),
            note.draft_spec
                .as_ref()
                .map(|spec| format!("The triage agent drafted this spec:\n\n{}", quoted(spec))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }

    /// Those that may steer a run, oldest first. On Linear and Jira, everyone's may.
    pub async fn steering_comments(&self, ticket: &str) -> Result<Vec<Remark>, Error> {
        let all = self.comments(ticket).await?;
        match self {
            Self::Forge(forge) => forge.of_trusted(all).await,
            Self::Tickets(_) => Ok(all.into_iter().filter(|remark| !is_ours(&remark.body)).collect()),
        }
    }

    /// The run's comments, of which there should be one at most. The earliest is ours, since a copy can only follow it.
    pub async fn marked_comments(&self, ticket: &str, run: TaskId) -> Result<Vec<Remark>, Error> {
        let all = self.comments(ticket).await?;
        Ok(all.into_iter().filter(|remark| remark.body.trim_start().starts_with(&mark(run))).collect())
    }

    /// Edits the first of the comments that are `known`, or makes one.
    pub async fn keep_comment(
        &self,
        ticket: &str,
        run: TaskId,
        mut known: Vec<Remark>,
        body: &str,
    ) -> Result<(), Error> {
        let api = self.api();
        if known.is_empty() {
            api.system.add_comment(api, ticket, body).await?;
            // A worker that was given up for lost may have made one too.
            known = self.marked_comments(ticket, run).await?;
        } else if known[0].body != body {
            api.system.edit_comment(api, ticket, &known[0].id, body).await?;
        }
        for double in known.iter().skip(1).filter(|other| other.author == known[0].author) {
            if_there(api.system.delete_comment(api, ticket, &double.id).await)?;
        }
        Ok(())
    }

    pub(crate) async fn comments(&self, ticket: &str) -> Result<Vec<Remark>, Error> {
        Ok(self.api().system.comments(self.api(), ticket).await?.iter().filter_map(remark).collect())
    }

    pub(crate) fn api(&self) -> &Api<'_> {
        let (Self::Forge(Forge { api, .. }) | Self::Tickets(api)) = self;
        api
    }
}

pub fn remark(comment: &Value) -> Option<Remark> {
    let mut body = jira_text(&comment["body"]).or_else(|| comment.text(&["/note"]))?;
    show_assets(comment, &mut body);
    Some(Remark { id: comment.text(&["/id"])?, author: comment.author(), body, ..Remark::default() })
}

/// The images that Gitea lists beneath a text, which need not show them.
pub fn assets(written: &Value) -> impl Iterator<Item = String> {
    let images = written
        .list("/assets")
        .iter()
        .filter(|it| it.text(&["/name"]).is_some_and(|name| is_of_an_image(&name)));
    images.filter_map(|asset| Some(format!("/attachments/{}", asset.text(&["/uuid"])?)))
}

pub fn show_assets(comment: &Value, body: &mut String) {
    let unshown = Vec::from_iter(assets(comment).filter(|path| !body.contains(&path[1..])));
    body.extend(unshown.iter().map(|path| format!("\n![]({path})")));
}

pub fn too_many() -> Error {
    Error::refused(format!("the ticket has more than {MAX_COMMENTS} comments"))
}
