//! A forge's issues, their labels, and who has a say in them.

use std::collections::BTreeMap;

use domain::Timestamp;
use domain::input::head;
use domain::limits::MAX_TITLE_BYTES;
use domain::repo::ForgeKind::{self, Gitea, Github, Gitlab};
use domain::run::Ticket;
use domain::source::{Remark, Source};
use serde_json::Value;
use url::Url;

use crate::api::with_query;
use crate::json::Fields;
use crate::tracker::is_status_comment;
use crate::{Error, Forge, if_there};

/// GitLab's Planner, the least role that may set labels.
const GITLAB_TRIAGE_LEVEL: u64 = 15;

#[derive(Debug, Clone)]
pub struct Issue {
    pub ticket: Ticket,
    pub author: String,
    pub is_open: bool,
    pub updated_at: Timestamp,
}

pub struct Labelling {
    pub by: String,
    pub at: Timestamp,
}

impl Issue {
    /// From the API or from a webhook.
    pub(crate) fn of(kind: ForgeKind, issue: &Value) -> Result<Self, Error> {
        let ticket = Ticket {
            source: Some(kind.to_string()),
            id: issue.required(&["/number", "/iid"])?,
            title: head(&issue.required(&["/title"])?, MAX_TITLE_BYTES).to_owned(),
            body: issue.text(&["/body", "/description"]).filter(|body| !body.is_empty()),
            url: issue.text(&["/html_url", "/web_url", "/url"]),
            comments: Vec::new(),
            labels: issue.names("/labels"),
        };
        let updated_at = issue.time(&["/updated_at"]).unwrap_or_default();
        Ok(Self { ticket, author: issue.author(), is_open: issue["state"] != "closed", updated_at })
    }

    pub fn is_labelled(&self, source: &Source) -> bool {
        self.ticket.labels.iter().any(|label| source.is_trigger(label))
    }
}

impl Forge<'_> {
    pub async fn issue(&self, id: &str) -> Result<Issue, Error> {
        Issue::of(self.kind, &self.api.get(self.url(&["issues", id])).await?)
    }

    /// The open ones that have the source's label.
    pub async fn labelled_issues(&self, source: &Source) -> Result<Vec<Issue>, Error> {
        let state = if self.kind == Gitlab { "opened" } else { "open" };
        let listed = self
            .list(with_query(self.url(&["issues"]), &[("state", state), ("labels", source.label.trim())]), "")
            .await?;
        let issues = listed
            .iter()
            .filter(|issue| issue["pull_request"].is_null())
            .map(|issue| Issue::of(self.kind, issue));
        // Gitea ignores a label that it does not know, and lists every issue.
        issues.filter(|issue| issue.as_ref().map_or(true, |issue| issue.is_labelled(source))).collect()
    }

    /// The latest time that the source's label was added.
    pub async fn labelling(&self, id: &str, source: &Source) -> Result<Option<Labelling>, Error> {
        let (list, field, added) = match self.kind {
            Github => ("events", "event", "labeled"),
            Gitlab => ("resource_label_events", "action", "add"),
            Gitea => ("timeline", "body", "1"),
        };
        let events = self.list(self.url(&["issues", id, list]), "").await?;
        let is_ours = |event: &&Value| {
            event[field] == added && event.text(&["/label/name"]).is_some_and(|name| source.is_trigger(&name))
        };
        let labellings = events
            .iter()
            .filter(is_ours)
            .filter_map(|event| Some(Labelling { by: event.author(), at: event.time(&["/created_at"])? }));
        Ok(labellings.max_by_key(|labelling| labelling.at))
    }

    /// Whether the person has triage rights or more.
    pub async fn may_steer(&self, login: &str) -> Result<bool, Error> {
        let is_them = |user: &Value| {
            user.text(&["/login", "/username"]).is_some_and(|name| name.eq_ignore_ascii_case(login))
        };
        Ok(match self.kind {
            Github => if_there(self.api.get(self.url(&["collaborators", login, "permission"])).await)?
                .is_some_and(|rights| {
                    // `permission` counts triage as `read`.
                    rights["role_name"] == "triage"
                        || rights["user"]["permissions"]["triage"] == true
                        || matches!(rights["permission"].as_str(), Some("admin" | "write"))
                }),
            Gitlab => (self
                .list(with_query(self.url(&["members", "all"]), &[("query", login)]), "")
                .await?
                .iter())
            .any(|member| is_them(member) && member["access_level"].as_u64() >= Some(GITLAB_TRIAGE_LEVEL)),
            // Only an admin may ask for another's permission, and those who can be assigned are those who can write.
            Gitea => self.list(self.url(&["assignees"]), "").await?.iter().any(is_them),
        })
    }

    /// Leaves out our own, and those of people who may not steer.
    pub(crate) async fn of_trusted(&self, mut remarks: Vec<Remark>) -> Result<Vec<Remark>, Error> {
        remarks.retain(|remark| !is_status_comment(&remark.body));
        let mut rights: BTreeMap<String, bool> =
            remarks.iter().map(|remark| (remark.author.clone(), false)).collect();
        for (login, may) in &mut rights {
            *may = self.may_steer(login).await?;
        }
        remarks.retain(|remark| rights[&remark.author]);
        Ok(remarks)
    }

    /// GitLab's comments, oldest first and without those that it writes itself.
    pub(crate) async fn notes(&self, url: Url) -> Result<Vec<Value>, Error> {
        let notes = self.list(with_query(url, &[("sort", "asc"), ("order_by", "created_at")]), "").await?;
        Ok(notes.into_iter().filter(|note| note["system"] != true).collect())
    }
}
