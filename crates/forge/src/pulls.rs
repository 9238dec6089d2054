//! Opening, reading and merging pull requests.

use domain::model::run::pull::{Ci, MergeMethod, Mergeability, Pull, PullFacts, PullRequest, PullState};
use serde_json::Value;
use url::Url;

use crate::json::Fields;
use crate::{Error, Forge, edits};

pub struct Proposal<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: String,
    /// Of its description.
    pub parts: &'a [String],
    pub is_draft: bool,
}

impl Proposal<'_> {
    pub(crate) fn body(&self) -> String {
        edits::rewrite("", self.parts)
    }

    /// For a forge that knows a draft by the `prefix` of its title.
    pub(crate) fn title_after(&self, prefix: &str) -> String {
        [if self.is_draft { prefix } else { "" }, &self.title].concat()
    }
}

/// What came of asking for a merge.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Merging {
    Done,
    Queued,
    /// The forge is making a new head, which has yet to be checked.
    Rebasing,
}

impl Forge<'_> {
    pub async fn default_branch(&self) -> Result<String, Error> {
        self.api.get(self.url(&[])).await?.required(&["/default_branch"])
    }

    /// Opens the branch's pull request unless it has one, open or not, and else brings that one's description up to date.
    pub async fn propose(
        &self,
        proposal: &Proposal<'_>,
        known: Option<&PullRequest>,
    ) -> Result<PullRequest, Error> {
        let found = match known {
            Some(known) => known.clone(),
            None => match self.find_pull(proposal.branch, proposal.base).await? {
                Some(found) => found,
                None => return self.open_pull(proposal).await,
            },
        };
        let present = self.get_pull(found.number).await?.text(&["/body", "/description"]).unwrap_or_default();
        self.host.describe_pull(&self.api, found.number, &edits::rewrite(&present, proposal.parts)).await?;
        Ok(found)
    }

    pub async fn label_pull(&self, pull: &PullRequest, labels: &[String]) -> Result<(), Error> {
        if labels.is_empty() { Ok(()) } else { self.host.label_pull(&self.api, pull.number, labels).await }
    }

    pub async fn ask_reviewers(&self, pull: &PullRequest, names: &[String]) -> Result<(), Error> {
        if names.is_empty() { Ok(()) } else { self.host.ask_reviewers(&self.api, pull.number, names).await }
    }

    async fn open_pull(&self, proposal: &Proposal<'_>) -> Result<PullRequest, Error> {
        match self.host.open_pull(&self.api, proposal).await {
            // A request from before a crash may have landed since we looked.
            Err(refusal) if refusal.has_status(&[409, 422]) => {
                self.find_pull(proposal.branch, proposal.base).await?.ok_or(refusal)
            }
            opened => request_of(&opened?),
        }
    }

    async fn find_pull(&self, branch: &str, base: &str) -> Result<Option<PullRequest>, Error> {
        self.host.find_pull(&self.api, branch, base).await?.as_ref().map(request_of).transpose()
    }

    pub(crate) async fn get_pull(&self, number: u64) -> Result<Value, Error> {
        self.api.get(self.host.pull_url(&self.api, number, &[])).await
    }

    pub async fn is_merged(&self, known: &Pull) -> Result<bool, Error> {
        Ok(state_of(&self.get_pull(known.request.number).await?) == PullState::Merged)
    }

    pub async fn read_pull(&self, known: &Pull) -> Result<PullFacts, Error> {
        let pull = self.get_pull(known.request.number).await?;
        let state = state_of(&pull);
        let has_conflicts = pull["mergeable"] == false || pull["has_conflicts"] == true;
        let mut facts = PullFacts {
            state,
            head: pull.required(&["/head/sha", "/sha"])?,
            base: pull.required(&["/base/ref", "/target_branch"])?,
            ci: Ci::None,
            labels: pull.names("/labels"),
            red_on_base: Vec::new(),
            has_left_queue: false,
            conflicts_with: None,
            remarks: Vec::new(),
            changes_requested: pull["detailed_merge_status"] == "requested_changes",
            mergeability: match pull["draft"] == true {
                true => Mergeability::Blocked("draft".to_owned()),
                false => self.host.mergeability(&pull),
            },
        };
        if state == PullState::Open {
            let judged = self.judge_checks(&facts.head, &pull).await?;
            (facts.ci, facts.red_on_base) = (judged.state(), judged.red_on_base);
            facts.has_left_queue =
                known.is_queued && !self.host.is_queued(&self.api, known.request.number).await?;
            if has_conflicts {
                facts.conflicts_with = Some(self.tip(&facts.base).await?);
            }
            self.read_reviews(known, &mut facts).await?;
        }
        Ok(facts)
    }

    /// A pull request's own record of its base is not kept up to date.
    pub async fn tip(&self, branch: &str) -> Result<String, Error> {
        tip_of(&self.get_branch(branch).await?)
    }

    pub(crate) async fn get_branch(&self, name: &str) -> Result<Value, Error> {
        self.api.get(self.url(&[self.host.words().branches, &[name]].concat())).await
    }

    /// The forge refuses unless the head is still `commit`.
    pub async fn merge(&self, number: u64, commit: &str, method: MergeMethod) -> Result<Merging, Error> {
        match self.host.merge(&self.api, number, commit, method).await {
            // The next attempt reads the pull request again, and so finds a reason that has come to stay.
            Err(Error::Refused { status: 405, said }) if !is_lasting(&said) => Err(Error::Unavailable(said)),
            outcome => outcome,
        }
    }
}

pub(crate) fn tip_of(branch: &Value) -> Result<String, Error> {
    branch.required(&["/commit/sha", "/commit/id"])
}

fn is_lasting(refusal: &str) -> bool {
    let said =
        refusal.split_once("405 Method Not Allowed: ").map_or(refusal, |(_, said)| said).to_lowercase();
    let passing = ["again", "in progress", "not mergeable", "405 method not allowed"];
    !said.is_empty() && !passing.iter().any(|sign| said.contains(sign))
}

pub(crate) fn state_of(pull: &Value) -> PullState {
    match pull["state"].as_str() {
        _ if pull["merged"] == true => PullState::Merged,
        Some("merged") => PullState::Merged,
        Some("closed") => PullState::Closed,
        _ => PullState::Open,
    }
}

pub(crate) fn request_of(pull: &Value) -> Result<PullRequest, Error> {
    let number = pull.required(&["/number", "/iid"])?.parse().map_err(Error::refused)?;
    let url: Url = pull.required(&["/html_url", "/web_url"])?.parse().map_err(Error::refused)?;
    Ok(PullRequest { number, url: url.into() })
}
