//! A ticket's comments, in any of the five systems, and the one among them that is ours.

use std::sync::LazyLock;

use domain::ids::TaskId;
use domain::input::{abridge, pattern};
use domain::repo::ForgeKind::Gitlab;
use domain::source::Remark;
use domain::tracking::StatusNote;
use regex::Regex;
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use crate::api::{Api, with_query};
use crate::json::{Fields, jira_text};
use crate::{Error, Forge, markup};

/// Two such quotes fit Jira's limit on a comment, which is the lowest.
const MAX_QUOTE_BYTES: usize = 8 << 10;
const MAX_COMMENTS: usize = 5000;

const LINEAR_COMMENTS: &str =
    "query($id: String!, $after: String) { issue(id: $id) { comments(first: 100, after: $after) {
    nodes { id body createdAt user { name } } pageInfo { hasNextPage endCursor } } } }";
const LINEAR_CREATE: &str = "mutation($id: String!, $body: String!) { commentCreate(input: {issueId: $id, body: $body}) { success } }";
const LINEAR_UPDATE: &str =
    "mutation($id: String!, $body: String!) { commentUpdate(id: $id, input: {body: $body}) { success } }";

pub enum Tracker<'a> {
    Forge(Forge<'a>),
    Linear(Api<'a>),
    Jira(Api<'a>),
}

/// The mark is visible text, since Linear and Jira hide none. It tells our comments from people's, under whatever login.
pub fn mark(run: TaskId) -> String {
    format!("Taskyard run {run}")
}

pub fn is_status_comment(body: &str) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*Taskyard run [0-9a-f-]{36}"));
    MARK.is_match(body)
}

impl Tracker<'_> {
    pub fn status_comment(&self, run: TaskId, note: &StatusNote) -> String {
        let quote = if matches!(self, Self::Jira(_)) { markup::jira_block } else { markup::block };
        let quoted = |text: &String| quote(&abridge(text, MAX_QUOTE_BYTES));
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
            _ => Ok(all.into_iter().filter(|remark| !is_status_comment(&remark.body)).collect()),
        }
    }

    /// Edits the run's comment, or makes it. The earliest with its mark is ours, since a copy can only follow it.
    pub async fn keep_comment(&self, ticket: &str, run: TaskId, body: &str) -> Result<(), Error> {
        let ours = self
            .comments(ticket)
            .await?
            .into_iter()
            .find(|remark| remark.body.trim_start().starts_with(&mark(run)));
        let (api, method, url) = match (self, &ours) {
            (_, Some(ours)) if ours.body == body => return Ok(()),
            (Self::Linear(api), _) => {
                let (query, id) =
                    ours.as_ref().map_or((LINEAR_CREATE, ticket), |ours| (LINEAR_UPDATE, &ours.id));
                return api.graphql(api.url(&[]), query, json!({"id": id, "body": body})).await.map(drop);
            }
            (Self::Jira(api), None) => (api, Method::POST, jira_url(api, &[ticket, "comment"])),
            (Self::Jira(api), Some(ours)) => {
                (api, Method::PUT, jira_url(api, &[ticket, "comment", &ours.id]))
            }
            (Self::Forge(forge), _) => match (forge.kind == Gitlab, &ours) {
                (true, None) => (&forge.api, Method::POST, forge.url(&["issues", ticket, "notes"])),
                (true, Some(ours)) => {
                    (&forge.api, Method::PUT, forge.url(&["issues", ticket, "notes", &ours.id]))
                }
                (false, None) => (&forge.api, Method::POST, forge.url(&["issues", ticket, "comments"])),
                (false, Some(ours)) => {
                    (&forge.api, Method::PATCH, forge.url(&["issues", "comments", &ours.id]))
                }
            },
        };
        api.send(method, url, json!({"body": body})).await.map(drop)
    }

    pub(crate) async fn comments(&self, ticket: &str) -> Result<Vec<Remark>, Error> {
        let all = match self {
            Self::Forge(forge) if forge.kind == Gitlab => {
                forge.notes(forge.url(&["issues", ticket, "notes"])).await?
            }
            Self::Forge(forge) => forge.list(forge.url(&["issues", ticket, "comments"]), "").await?,
            Self::Linear(api) => linear_comments(api, ticket).await?,
            Self::Jira(api) => jira_comments(api, ticket).await?,
        };
        Ok(all.iter().filter_map(remark).collect())
    }
}

pub fn remark(comment: &Value) -> Option<Remark> {
    let body = jira_text(&comment["body"]).or_else(|| comment.text(&["/note"]))?;
    Some(Remark { id: comment.text(&["/id"])?, author: comment.author(), body })
}

async fn linear_comments(api: &Api<'_>, issue: &str) -> Result<Vec<Value>, Error> {
    let (mut all, mut after) = (Vec::new(), None);
    while all.len() < MAX_COMMENTS {
        let page = api.graphql(api.url(&[]), LINEAR_COMMENTS, json!({"id": issue, "after": after})).await?;
        let page = &page["issue"]["comments"];
        all.extend_from_slice(page.list("/nodes"));
        after = page.text(&["/pageInfo/endCursor"]);
        if page["pageInfo"]["hasNextPage"] != true || page.list("/nodes").is_empty() {
            all.sort_by_key(|comment| comment.time(&["/createdAt"]));
            return Ok(all);
        }
    }
    Err(too_many())
}

/// Version 2 is the one that both Jira Cloud and Data Center have.
fn jira_url(api: &Api<'_>, rest: &[&str]) -> Url {
    api.url(&[&["rest", "api", "2", "issue"], rest].concat())
}

async fn jira_comments(api: &Api<'_>, issue: &str) -> Result<Vec<Value>, Error> {
    let mut all = Vec::new();
    while all.len() < MAX_COMMENTS {
        let page = api
            .get(with_query(jira_url(api, &[issue, "comment"]), &[("startAt", &all.len().to_string())]))
            .await?;
        all.extend_from_slice(page.list("/comments"));
        if page["total"].as_u64() <= Some(all.len() as u64) || page.list("/comments").is_empty() {
            return Ok(all);
        }
    }
    Err(too_many())
}

fn too_many() -> Error {
    Error::refused(format!("the ticket has more than {MAX_COMMENTS} comments"))
}
