//! Opening, reading and merging pull requests.

use domain::pull::{Ci, MergeMethod, Pull, PullFacts, PullRequest, PullState};
use domain::repo::ForgeKind::{Gitea, Github, Gitlab};
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use crate::api::with_query;
use crate::json::Fields;
use crate::{Error, Forge, if_there};

pub struct Proposal<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub title: String,
    pub body: String,
}

impl Forge<'_> {
    pub(crate) fn pulls_word(&self) -> &'static str {
        if self.kind == Gitlab { "merge_requests" } else { "pulls" }
    }

    pub(crate) fn pull_url(&self, number: u64, rest: &[&str]) -> Url {
        self.url(&[&[self.pulls_word(), &number.to_string()], rest].concat())
    }

    pub(crate) async fn list(&self, url: Url, pointer: &str) -> Result<Vec<Value>, Error> {
        self.api
            .pages(url, if self.kind == Gitea { ("limit", "50") } else { ("per_page", "100") }, pointer)
            .await
    }

    pub async fn default_branch(&self) -> Result<String, Error> {
        self.api.get(self.url(&[])).await?.required(&["/default_branch"])
    }

    /// Opens the branch's pull request unless it has one, open or not, and else gives that one the new body.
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
        let (method, field) =
            if self.kind == Gitlab { (Method::PUT, "description") } else { (Method::PATCH, "body") };
        self.api.send(method, self.pull_url(found.number, &[]), json!({field: proposal.body})).await?;
        Ok(found)
    }

    async fn open_pull(
        &self,
        Proposal { branch, base, title, body }: &Proposal<'_>,
    ) -> Result<PullRequest, Error> {
        let fields = match self.kind {
            Gitlab => {
                json!({"source_branch": branch, "target_branch": base, "title": title, "description": body})
            }
            _ => json!({"head": branch, "base": base, "title": title, "body": body}),
        };
        match self.api.send(Method::POST, self.url(&[self.pulls_word()]), fields).await {
            // A request from before a crash may have landed since we looked.
            Err(refusal) if refusal.has_status(&[409, 422]) => {
                self.find_pull(branch, base).await?.ok_or(refusal)
            }
            opened => request_of(&opened?),
        }
    }

    async fn find_pull(&self, branch: &str, base: &str) -> Result<Option<PullRequest>, Error> {
        let list = self.url(&[self.pulls_word()]);
        let found = match self.kind {
            Gitea => {
                let parts: Vec<&str> = ["pulls", base].into_iter().chain(branch.split('/')).collect();
                if_there(self.api.get(self.url(&parts)).await)?
            }
            Github => {
                let head = format!("{}:{branch}", self.path.split('/').next().unwrap_or_default());
                let found = self.list(with_query(list, &[("head", &head), ("state", "all")]), "").await?;
                // GitHub ignores a filter that it cannot resolve.
                found.into_iter().find(|pull| pull["head"]["ref"] == branch)
            }
            // A fork may have a branch of the same name.
            Gitlab => (self.list(with_query(list, &[("source_branch", branch)]), "").await?.into_iter())
                .find(|pull| pull["source_project_id"] == pull["target_project_id"]),
        };
        found.as_ref().map(request_of).transpose()
    }

    pub async fn read_pull(&self, known: &Pull) -> Result<PullFacts, Error> {
        let pull = self.api.get(self.pull_url(known.request.number, &[])).await?;
        let state = match pull["state"].as_str() {
            _ if pull["merged"] == true => PullState::Merged,
            Some("merged") => PullState::Merged,
            Some("closed") => PullState::Closed,
            _ => PullState::Open,
        };
        let has_conflicts = pull["mergeable"] == false || pull["has_conflicts"] == true;
        let mut facts = PullFacts {
            state,
            head: pull.required(&["/head/sha", "/sha"])?,
            base: pull.required(&["/base/ref", "/target_branch"])?,
            ci: Ci::None,
            conflicts_with: None,
            remarks: Vec::new(),
            changes_requested: pull["detailed_merge_status"] == "requested_changes",
        };
        if state == PullState::Open {
            facts.ci =
                self.checks(&facts.head).await?.iter().map(|check| check.state).max().unwrap_or_default();
            if has_conflicts {
                facts.conflicts_with = Some(self.tip_of(&facts.base).await?);
            }
            self.read_reviews(known, &mut facts).await?;
        }
        Ok(facts)
    }

    /// A pull request's own record of its base is not kept up to date.
    async fn tip_of(&self, branch: &str) -> Result<String, Error> {
        let folder: &[&str] = if self.kind == Gitlab { &["repository", "branches"] } else { &["branches"] };
        self.api.get(self.url(&[folder, &[branch]].concat())).await?.required(&["/commit/sha", "/commit/id"])
    }

    /// The forge refuses unless the head is still `commit`.
    pub async fn merge(&self, number: u64, commit: &str, method: MergeMethod) -> Result<(), Error> {
        let (verb, fields) = match self.kind {
            Github => (Method::PUT, json!({"sha": commit, "merge_method": method})),
            Gitlab => (Method::PUT, json!({"sha": commit, "squash": method == MergeMethod::Squash})),
            Gitea => (Method::POST, json!({"head_commit_id": commit, "Do": method})),
        };
        match self.api.send(verb, self.pull_url(number, &["merge"]), fields).await {
            Err(Error::Refused { status: 405, said }) if said.to_lowercase().contains("again") => {
                Err(Error::Unavailable(said))
            }
            outcome => outcome.map(drop),
        }
    }
}

fn request_of(pull: &Value) -> Result<PullRequest, Error> {
    let number = pull.required(&["/number", "/iid"])?.parse().map_err(Error::refused)?;
    let url: Url = pull.required(&["/html_url", "/web_url"])?.parse().map_err(Error::refused)?;
    Ok(PullRequest { number, url: url.into() })
}
