//! A forge's issues, their labels, and who has a say in them.

use std::collections::{BTreeMap, BTreeSet};

use domain::Timestamp;
use domain::base::input::head;
use domain::base::limits::{MAX_IMAGES, MAX_TITLE_BYTES};
use domain::model::run::Ticket;
use domain::model::run::repo::ForgeKind;
use domain::model::run::source::{Remark, Source};
use serde_json::Value;

use crate::api::with_query;
use crate::json::Fields;
use crate::tracker::{assets, is_ours};
use crate::{Error, Forge};
use domain::model::run::handover::ticket_of;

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
            attachments: assets(issue)
                .filter(|path| !issue["body"].as_str().is_some_and(|body| body.contains(&path[1..])))
                .take(MAX_IMAGES)
                .collect(),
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

    /// The open ones that have the source's label, and such pull requests as tickets.
    pub async fn labelled_issues(&self, source: &Source) -> Result<Vec<Issue>, Error> {
        let (query, mut labelled) =
            ([("state", self.host.words().open), ("labels", source.label.trim())], Vec::new());
        for list in BTreeSet::from(["issues", self.host.list_for_pulls()]) {
            for listed in self.list(with_query(self.url(&[list]), &query)).await? {
                let mut issue = Issue::of(self.kind, &listed)?;
                if list != "issues" || !listed["pull_request"].is_null() {
                    issue.ticket.id = ticket_of(issue.ticket.id.parse().map_err(Error::refused)?);
                }
                // Gitea ignores a label that it does not know, and lists every issue.
                labelled.extend(issue.is_labelled(source).then_some(issue));
            }
        }
        Ok(labelled)
    }

    /// GitHub and Gitea list pull requests among them.
    pub(crate) async fn issues(&self, query: &[(&str, &str)]) -> Result<Vec<Issue>, Error> {
        let listed = self.list(with_query(self.url(&["issues"]), query)).await?;
        listed
            .iter()
            .filter(|issue| issue["pull_request"].is_null())
            .map(|issue| Issue::of(self.kind, issue))
            .collect()
    }

    /// The latest time that the source's label was added.
    pub async fn labelling(&self, id: &str, source: &Source) -> Result<Option<Labelling>, Error> {
        let (list, field, added) = self.host.words().labelled;
        let events = self.list(self.api.ticket_url(id, &[list])).await?;
        let is_of_the_label = |event: &&Value| {
            event[field] == added && event.text(&["/label/name"]).is_some_and(|name| source.is_trigger(&name))
        };
        let labellings = events
            .iter()
            .filter(is_of_the_label)
            .filter_map(|event| Some(Labelling { by: event.author(), at: event.time(&["/created_at"])? }));
        Ok(labellings.max_by_key(|labelling| labelling.at))
    }

    /// Whether the person has triage rights or more.
    pub async fn may_steer(&self, login: &str) -> Result<bool, Error> {
        self.host.may_steer(&self.api, login).await
    }

    /// Leaves out our own, and those of people who may not steer.
    pub(crate) async fn of_trusted(&self, mut remarks: Vec<Remark>) -> Result<Vec<Remark>, Error> {
        remarks.retain(|remark| !is_ours(&remark.body));
        self.of_those_with_rights(remarks, |_| false).await
    }

    /// Also keeps those that are `excepted`.
    pub(crate) async fn of_those_with_rights(
        &self,
        mut remarks: Vec<Remark>,
        excepted: fn(&Remark) -> bool,
    ) -> Result<Vec<Remark>, Error> {
        let mut rights: BTreeMap<String, bool> =
            remarks.iter().map(|remark| (remark.author.clone(), false)).collect();
        for (login, may) in &mut rights {
            *may = self.may_steer(login).await?;
        }
        remarks.retain(|remark| rights[&remark.author] || excepted(remark));
        Ok(remarks)
    }
}
