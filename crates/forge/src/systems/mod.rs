//! What differs between the systems. Each is a module that implements [`TicketSystem`], and a forge also [`CodeHost`].
//! The rest of the crate never asks which one it has.

mod gitea;
mod github;
mod github_style;
mod gitlab;
mod jira;
mod linear;

use async_trait::async_trait;
use domain::model::run::pull::MergeMethod;
use domain::model::run::pull::Mergeability;
use domain::model::run::repo::ForgeKind;
use domain::model::run::source::{Source, SourceKind};
use serde_json::Value;
use url::Url;

pub use self::github::graphql_url;
pub use self::jira::Jira;
pub use self::linear::Linear;
use crate::Download;
use crate::api::{Api, Paging};
use crate::attachments::Link;
use crate::checks::{Report, Status};
use crate::payloads::{BadSignature, Payload, Received};
use crate::reviews::Reviews;
use crate::{Error, Merging, Proposal, markup};
use domain::model::agent::image::Image;
use domain::model::run::pull::PullRequest;
use domain::model::run::source::Remark;
use wildmatch::WildMatch;

/// `None` for Slack, which has no tickets.
pub fn of_source(kind: SourceKind) -> Option<&'static dyn TicketSystem> {
    match kind {
        SourceKind::Github => Some(&github::Github),
        SourceKind::Gitlab => Some(&gitlab::Gitlab),
        SourceKind::Gitea => Some(&gitea::Gitea),
        SourceKind::Linear => Some(&Linear),
        SourceKind::Jira => Some(&Jira),
        SourceKind::Slack => None,
    }
}

pub fn of_forge(kind: ForgeKind) -> &'static dyn CodeHost {
    match kind {
        ForgeKind::Github => &github::Github,
        ForgeKind::Gitlab => &gitlab::Gitlab,
        ForgeKind::Gitea => &gitea::Gitea,
    }
}

/// What a person has to set up in a system, in its own words.
pub struct Setup {
    /// To tick in its webhook form.
    pub events: &'static [&'static str],
    pub token_scopes: &'static [&'static str],
}

#[async_trait]
pub trait TicketSystem: Sync {
    fn setup(&self) -> Setup;

    /// The segments between the API's address and a ticket's own.
    fn root<'a>(&self, repository: &'a str) -> Vec<&'a str>;

    fn authorization(&self, token: &str) -> String {
        format!("Bearer {token}")
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("accept", "application/json")]
    }

    fn check_signature(&self, secret: &str, webhook: &Received) -> Result<(), BadSignature>;

    fn delivery_id<'a>(&self, webhook: &Received<'a>) -> Option<&'a str>;

    fn event_kind(&self, webhook: &Received, body: &Value) -> Option<String>;

    /// `None` for an event that calls for nothing.
    fn read_event(&self, source: &Source, kind: &str, body: &Value) -> Result<Option<Payload>, Error>;

    /// Follows the message of a refusal with that status.
    fn remedy(&self, _status: u16) -> &'static str {
        ""
    }

    /// So that nothing in `text` acts.
    fn quote(&self, text: &str) -> String {
        markup::block(text)
    }

    /// The list in which a pull request has its comments and its labels.
    fn list_for_pulls(&self) -> &'static str {
        "issues"
    }

    /// How to get a file that was attached in this system. `None` for a link to anything else, which is not sent the token.
    async fn locate(&self, api: &Api<'_>, link: &Link<'_>) -> Result<Option<Download>, Error>;

    /// Oldest first.
    async fn comments(&self, api: &Api<'_>, ticket: &str) -> Result<Vec<Value>, Error>;

    async fn add_comment(&self, api: &Api<'_>, ticket: &str, body: &str) -> Result<(), Error>;

    async fn edit_comment(&self, api: &Api<'_>, ticket: &str, id: &str, body: &str) -> Result<(), Error>;

    async fn delete_comment(&self, api: &Api<'_>, ticket: &str, id: &str) -> Result<(), Error>;
}

/// A forge's names for things that all of them have.
pub struct Words {
    pub pulls: &'static str,
    /// Beneath `refs/`, where their heads are.
    pub pull_refs: &'static str,
    pub branches: &'static [&'static str],
    /// An issue's state.
    pub open: &'static str,
    /// The filter for issues that have changed since a time.
    pub since: &'static str,
    /// The list of an issue's events, and the field and value that mark a label being added.
    pub labelled: (&'static str, &'static str, &'static str),
}

#[async_trait]
pub trait CodeHost: TicketSystem {
    fn words(&self) -> &'static Words;

    fn paging(&self) -> Paging;

    /// Whether the person has triage rights or more.
    async fn may_steer(&self, api: &Api<'_>, login: &str) -> Result<bool, Error>;

    /// `issue` is as the forge gave it.
    async fn relabel(
        &self,
        api: &Api<'_>,
        issue: &Value,
        add: &[String],
        remove: &[String],
    ) -> Result<(), Error>;

    /// Open or not.
    async fn find_pull(&self, api: &Api<'_>, branch: &str, base: &str) -> Result<Option<Value>, Error>;

    async fn open_pull(&self, api: &Api<'_>, proposal: &Proposal<'_>) -> Result<Value, Error>;

    async fn describe_pull(&self, api: &Api<'_>, number: u64, body: &str) -> Result<(), Error>;

    async fn label_pull(&self, api: &Api<'_>, number: u64, labels: &[String]) -> Result<(), Error>;

    async fn ask_reviewers(&self, api: &Api<'_>, number: u64, names: &[String]) -> Result<(), Error>;

    async fn post_status(
        &self,
        api: &Api<'_>,
        pull: &PullRequest,
        commit: &str,
        status: &Status,
    ) -> Result<(), Error>;

    /// Through its merge queue, if the branch has one. The forge refuses unless the head is still `commit`.
    async fn merge(
        &self,
        api: &Api<'_>,
        number: u64,
        commit: &str,
        method: MergeMethod,
    ) -> Result<Merging, Error>;

    async fn is_queued(&self, api: &Api<'_>, number: u64) -> Result<bool, Error>;

    /// The names that a branch's rules give. `branch` is as the forge gave it.
    async fn required_checks(&self, api: &Api<'_>, branch: &Value) -> Result<Vec<WildMatch>, Error>;

    /// Whether it says that all of those have passed.
    fn vouches_for_checks(&self, _pull: &Value) -> bool {
        false
    }

    /// The latest run of each check. `pull` is as the forge gave it, or null.
    async fn checks(&self, api: &Api<'_>, commit: &str, pull: &Value) -> Result<Vec<Report>, Error>;

    fn mergeability(&self, pull: &Value) -> Mergeability;

    async fn reviews(&self, api: &Api<'_>, number: u64) -> Result<Reviews, Error>;

    /// In the thread of a remark that has one.
    async fn reply(&self, api: &Api<'_>, number: u64, to: &Remark, body: &str) -> Result<(), Error>;

    /// Returns the address by which the pull request's text can show it, if the forge's API takes files.
    async fn attach(&self, api: &Api<'_>, number: u64, image: &Image) -> Result<Option<String>, Error>;

    fn pull_url(&self, api: &Api<'_>, number: u64, rest: &[&str]) -> Url {
        api.within(&[&[self.words().pulls, &number.to_string()], rest].concat())
    }

    async fn list(&self, api: &Api<'_>, url: Url) -> Result<Vec<Value>, Error> {
        api.pages(url, self.paging(), "").await
    }
}
