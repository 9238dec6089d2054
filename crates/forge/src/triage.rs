//! What an agent's issue tools read and write.

use domain::ids::TaskId;
use domain::input::abridge;
use domain::limits::MAX_COMMENT_BYTES;
use domain::lookup::IssueCall;
use domain::repo::ForgeKind::{Gitea, Github, Gitlab};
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
                let row = |it: &Issue| json!({"number": it.ticket.id, "title": it.ticket.title, "labels": it.ticket.labels, "updated_at": it.updated_at});
                Ok(
                    json!({"total": issues.len(), "issues": issues.iter().take(MAX_LISTED).map(row).collect::<Value>()}),
                )
            }
            IssueCall::Get(number) => {
                let Issue { ticket, author, is_open, .. } = self.issue(&number.to_string()).await?;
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

    async fn relabel(&self, issue: &str, add: &[String], remove: &[String]) -> Result<(), Error> {
        let (add, remove): (Value, Vec<String>) = match self.kind {
            Gitlab => {
                let labels = json!({"add_labels": add.join(","), "remove_labels": remove.join(",")});
                return self.api.send(Method::PUT, self.url(&["issues", issue]), labels).await.map(drop);
            }
            Github => (add.into(), remove.to_vec()),
            Gitea => self.gitea_label_ids(add, remove).await?,
        };
        if !add.list("").is_empty() {
            self.api
                .send(Method::POST, self.url(&["issues", issue, "labels"]), json!({"labels": add}))
                .await?;
        }
        for label in &remove {
            if_there(self.api.delete(self.url(&["issues", issue, "labels", label])).await)?;
        }
        Ok(())
    }

    /// GitHub and GitLab make a label when it is first used. Gitea passes over one that it does not know.
    async fn gitea_label_ids(
        &self,
        add: &[String],
        remove: &[String],
    ) -> Result<(Value, Vec<String>), Error> {
        let known = self.list(self.url(&["labels"]), "").await?;
        let find = |name: &String| {
            known.iter().find(|label| label.text(&["/name"]).is_some_and(|it| it.eq_ignore_ascii_case(name)))
        };
        let mut added = Vec::new();
        for name in add {
            added.push(match find(name) {
                Some(label) => label["id"].clone(),
                None => self
                    .api
                    .send(
                        Method::POST,
                        self.url(&["labels"]),
                        json!({"name": name, "color": NEW_LABEL_COLOUR}),
                    )
                    .await?["id"]
                    .take(),
            });
        }
        Ok((added.into(), remove.iter().filter_map(|name| find(name)?.text(&["/id"])).collect()))
    }
}
