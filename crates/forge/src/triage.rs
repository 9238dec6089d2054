//! What an agent's issue tools read and write.

use domain::ids::TaskId;
use domain::input::abridge;
use domain::limits::MAX_COMMENT_BYTES;
use domain::lookup::IssueCall;
use domain::repo::ForgeKind::{Gitea, Gitlab};
use reqwest::Method;
use serde_json::{Value, json};

use crate::api::with_query;
use crate::json::Fields;
use crate::tracker::mark;
use crate::{Error, Forge, Issue, Tracker, if_there, markup};

/// What fits in a tool's output.
const MAX_LISTED: usize = 100;
const NEW_LABEL_COLOUR: &str = "#ededed";

impl Forge<'_> {
    /// `task` has one comment on an issue, which a later call replaces.
    pub async fn call(self, task: TaskId, call: &IssueCall) -> Result<Value, Error> {
        match call {
            IssueCall::List { is_open, without_labels, updated_since } => {
                let since = updated_since.map(|day| format!("{day}T00:00:00Z"));
                let is_wanted = |issue: &Issue| {
                    !issue
                        .ticket
                        .labels
                        .iter()
                        .any(|it| without_labels.iter().any(|label| label.eq_ignore_ascii_case(it)))
                };
                let issues: Vec<Issue> =
                    self.issues(*is_open, since.as_deref()).await?.into_iter().filter(is_wanted).collect();
                let row = |it: &Issue| json!({"number": it.ticket.id.parse::<u64>().ok(), "title": it.ticket.title, "labels": it.ticket.labels, "updated_at": it.updated_at});
                Ok(
                    json!({"total": issues.len(), "issues": issues.iter().take(MAX_LISTED).map(row).collect::<Value>()}),
                )
            }
            IssueCall::Get(number) => {
                let Issue { ticket, author, is_open, .. } =
                    Issue::of(self.kind, &self.plain_issue(&number.to_string()).await?)?;
                let comments = Tracker::Forge(self).comments(&ticket.id).await?;
                let comments: Value =
                    comments.iter().map(|it| json!({"author": it.author, "body": it.body})).collect();
                Ok(
                    json!({"title": ticket.title, "body": ticket.body, "labels": ticket.labels, "author": author, "is_open": is_open, "comments": comments}),
                )
            }
            IssueCall::Label { number, add, remove } => {
                self.relabel(&number.to_string(), add, remove).await?;
                Ok(json!({"labels": self.issue(&number.to_string()).await?.ticket.labels}))
            }
            IssueCall::Comment { number, body } => {
                self.plain_issue(&number.to_string()).await?;
                let text =
                    format!("{}\n\n{}", mark(task), markup::block(&abridge(body, MAX_COMMENT_BYTES / 2)));
                Tracker::Forge(self).keep_comment(&number.to_string(), task, &text).await?;
                Ok("The comment is there.".into())
            }
        }
    }

    async fn issues(&self, is_open: bool, since: Option<&str>) -> Result<Vec<Issue>, Error> {
        let (open, since_key) =
            if self.kind == Gitlab { ("opened", "updated_after") } else { ("open", "since") };
        let query: Vec<_> = [("state", if is_open { open } else { "closed" })]
            .into_iter()
            .chain(since.map(|it| (since_key, it)))
            .collect();
        let listed = self.list(with_query(self.url(&["issues"]), &query), "").await?;
        listed
            .iter()
            .filter(|issue| issue["pull_request"].is_null())
            .map(|issue| Issue::of(self.kind, issue))
            .collect()
    }

    /// GitHub and Gitea would also answer with a pull request.
    async fn plain_issue(&self, number: &str) -> Result<Value, Error> {
        let issue = self.api.get(self.url(&["issues", number])).await?;
        if issue["pull_request"].is_null() {
            Ok(issue)
        } else {
            Err(Error::refused(format!("{number} is a pull request")))
        }
    }

    async fn relabel(&self, number: &str, add: &[String], remove: &[String]) -> Result<(), Error> {
        let issue = self.plain_issue(number).await?;
        if self.kind == Gitlab {
            let labels = json!({"add_labels": add.join(","), "remove_labels": remove.join(",")});
            return self.api.send(Method::PUT, self.url(&["issues", number]), labels).await.map(drop);
        }
        for name in add.iter().filter(|name| named(issue.list("/labels"), name).is_none()) {
            self.add_label(number, name).await?;
        }
        let handle = if self.kind == Gitea { "/id" } else { "/name" };
        for label in remove
            .iter()
            .filter(|name| !add.contains(name))
            .filter_map(|name| named(issue.list("/labels"), name)?.text(&[handle]))
        {
            if_there(self.api.delete(self.url(&["issues", number, "labels", &label])).await)?;
        }
        Ok(())
    }

    /// GitHub makes a label when it is first used. Gitea passes over a name that neither the repository nor its
    /// organisation has in exactly that case.
    async fn add_label(&self, number: &str, name: &str) -> Result<(), Error> {
        let attach = |label: Value| {
            self.api.send(Method::POST, self.url(&["issues", number, "labels"]), json!({"labels": [label]}))
        };
        let attached = attach(name.into()).await?;
        if self.kind != Gitea || named(attached.list(""), name).is_some() {
            return Ok(());
        }
        let id = match named(&self.list(self.url(&["labels"]), "").await?, name) {
            Some(label) => label["id"].clone(),
            None => self
                .api
                .send(Method::POST, self.url(&["labels"]), json!({"name": name, "color": NEW_LABEL_COLOUR}))
                .await?["id"]
                .take(),
        };
        attach(id).await.map(drop)
    }
}

fn named<'a>(labels: &'a [Value], name: &str) -> Option<&'a Value> {
    labels.iter().find(|label| label.text(&["/name"]).is_some_and(|it| it.eq_ignore_ascii_case(name)))
}
