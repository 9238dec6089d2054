//! A ticket system or a Slack app that starts runs, and what is heard from it.

use crate::model::run::handover::{Only, OwnPull};
use crate::model::task::slack::{Person, SlackNews};
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::base::Timestamp;
use crate::base::ids::{TaskId, TenantId};
use crate::base::input::check_text;
use crate::base::limits::MAX_NAME_BYTES;
use crate::base::names::{Name, RepoName, SecretName};
use crate::base::refusal::Refusal;
use crate::model::run::repo::{ForgeKind, check_seconds};
use crate::model::run::triage::Handling;
use crate::model::run::{Gate, RunStatus, Ticket};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub kind: SourceKind,
    /// The stored secret that its webhooks are signed with. A source that is only polled needs none.
    pub secret: Option<SecretName>,
    /// Adding it to a ticket starts a run. Only Slack has none.
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "String::is_empty"
    )]
    pub label: String,
    /// For a forge: the name by whose mention a person hands over their pull request. By default `taskyard`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mention: Option<String>,
    /// For Slack: who its users are, by member id. Nobody else can do anything.
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "BTreeMap::is_empty"
    )]
    pub people: BTreeMap<String, Person>,
    /// Where its tickets are worked on. By default, the repository that the payload names.
    pub repo: Option<RepoName>,
    /// How often a forge is asked for labelled issues. By default, never.
    #[schema(minimum = 1, maximum = 86_400)]
    pub poll_seconds: Option<u32>,
    /// For Linear, Jira and Slack: the stored secret with which comments are read and the status is written.
    pub token_secret: Option<SecretName>,
    /// For Linear, Jira and Slack: where that token goes.
    #[schema(value_type = Option<String>)]
    pub api_url: Option<Url>,
    /// For what a ticket's labels leave open.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub defaults: Handling,
    /// For GitHub: the field that mirrors each run's status.
    pub project: Option<Project>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SourceKind {
    Github,
    Gitlab,
    Gitea,
    Linear,
    Jira,
    Slack,
}

impl SourceKind {
    pub fn forge(self) -> Option<ForgeKind> {
        match self {
            Self::Github => Some(ForgeKind::Github),
            Self::Gitlab => Some(ForgeKind::Gitlab),
            Self::Gitea => Some(ForgeKind::Gitea),
            Self::Linear | Self::Jira | Self::Slack => None,
        }
    }
}

/// A single-select field of a GitHub Project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Project {
    /// The organisation or user.
    pub owner: String,
    pub number: u32,
    #[serde(default = "status_field")]
    pub field: String,
    /// The option for a status, where it is not named like the status.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub options: BTreeMap<RunStatus, String>,
    /// Moving an issue's card to this option starts a run, as the label does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_column: Option<String>,
}

impl Project {
    /// Case, spaces and signs do not count.
    pub fn is_same_option(one: &str, other: &str) -> bool {
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        plain(one) == plain(other)
    }

    pub fn option_for(&self, status: RunStatus) -> String {
        self.options.get(&status).cloned().unwrap_or_else(|| status.to_string())
    }

    pub fn starts_at(&self, option: &str) -> bool {
        self.start_column.as_ref().is_some_and(|start| Self::is_same_option(start, option))
    }
}

fn status_field() -> String {
    "Status".to_owned()
}

impl Source {
    pub fn check(&self) -> Result<(), Refusal> {
        let is_slack = self.kind == SourceKind::Slack;
        if !is_slack {
            check_text("label", &self.label, MAX_NAME_BYTES)?;
        }
        self.mention.iter().try_for_each(|_| check_text("mention", self.mention(), MAX_NAME_BYTES))?;
        self.people.iter().try_for_each(|(member, person)| person.check(member))?;
        Gate::parse_all(&self.defaults.human_gates)?;
        self.poll_seconds.iter().try_for_each(|seconds| check_seconds("poll_seconds", *seconds, 1))?;
        let (is_forge, is_jira) = (self.kind.forge().is_some(), self.kind == SourceKind::Jira);
        let (has_token, has_url) = (self.token_secret.is_some(), self.api_url.is_some());
        let project = self.project.as_ref();
        let endings = [RunStatus::Done, RunStatus::Blocked, RunStatus::WontDo];
        let faults = [
            (
                "project.start_column",
                project.is_some_and(|it| it.start_column.is_some()) && self.secret.is_none(),
                "needs the source's `secret`, since only a webhook tells of a card's move",
            ),
            (
                "project.start_column",
                project
                    .is_some_and(|it| endings.into_iter().any(|status| it.starts_at(&it.option_for(status)))),
                "is where a run ends, so each would start the next",
            ),
            (
                "poll_seconds",
                !is_forge && self.poll_seconds.is_some(),
                "only GitHub, GitLab and Gitea are polled",
            ),
            (
                "secret",
                self.secret.is_none() && self.poll_seconds.is_none(),
                "is needed unless the source is polled",
            ),
            ("label", is_slack && !self.label.is_empty(), "in Slack, a mention starts the work"),
            ("mention", !is_forge && self.mention.is_some(), "is for GitHub, GitLab and Gitea"),
            (
                "people",
                !is_slack && !self.people.is_empty(),
                "is for Slack; other systems know their people's rights",
            ),
            ("people", is_slack && self.people.is_empty(), "is needed, since a stranger can do nothing"),
            ("token_secret", is_slack && !has_token, "is needed, for the app's bot token"),
            (
                "repo",
                !is_forge && !is_slack && self.repo.is_none(),
                "is needed, since this system's tickets name none",
            ),
            (
                "token_secret",
                is_forge && has_token,
                "a forge is reached with the repository's `token_secret`",
            ),
            (
                "api_url",
                has_url && !has_token,
                "goes with the `token_secret` of a Linear, Jira or Slack source",
            ),
            (
                "api_url",
                is_jira && has_token && !has_url,
                "is needed: https://acme.atlassian.net, or https://api.atlassian.com/ex/jira/CLOUD_ID for a token with scopes",
            ),
            ("label", is_jira && self.label.contains(char::is_whitespace), "Jira's labels have no spaces"),
            (
                "project",
                self.kind != SourceKind::Github && self.project.is_some(),
                "only GitHub has Projects",
            ),
        ];
        let fault = faults.into_iter().find(|(_, is_there, _)| *is_there);
        fault.map_or(Ok(()), |(field, _, problem)| Err(Refusal::invalid(field, problem)))
    }

    fn mention(&self) -> &str {
        self.mention.as_deref().map_or("taskyard", |name| name.trim().trim_start_matches('@'))
    }

    /// At the start of a line, or in one that says what is wanted. A line that is quoted does not count.
    pub fn is_mentioned_in(&self, text: &str) -> bool {
        let is_ours = |word: &str| {
            word.trim_end_matches('.')
                .strip_prefix('@')
                .is_some_and(|name| name.eq_ignore_ascii_case(self.mention()))
        };
        text.lines().map(str::trim_start).filter(|line| !line.starts_with('>')).any(|line| {
            let place = line.split(|c: char| !c.is_alphanumeric() && !"@-_./`".contains(c)).position(is_ours);
            place.is_some_and(|place| place == 0 || Only::is_named_in(line))
        })
    }

    pub fn is_trigger(&self, label: &str) -> bool {
        label.trim().to_lowercase() == self.label.trim().to_lowercase()
    }
}

/// A comment on a ticket or a pull request.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Remark {
    pub id: String,
    pub author: String,
    pub body: String,
    /// The same for all comments of one thread, in the forge's own terms.
    pub thread: Option<String>,
    pub is_resolved: bool,
}

/// One webhook delivery, or one finding of a poll.
#[derive(Debug, Clone)]
pub struct Arrival {
    pub source: Name,
    pub delivery_id: Option<String>,
    /// In the system's own words. `None` for a poll.
    pub event: Option<String>,
    pub content: Content,
}

impl Arrival {
    /// About how many bytes it carries.
    pub fn weight(&self) -> usize {
        match &self.content {
            Content::News(news) => news
                .ticket
                .texts()
                .chain(news.comments.iter().map(|remark| &*remark.body))
                .map(str::len)
                .sum(),
            Content::Slack(news) => news.weight(),
            Content::Settled(_) => 0,
        }
    }
}

#[derive(Debug, Clone)]
pub enum Content {
    News(Box<TicketNews>),
    Slack(Box<SlackNews>),
    /// There is nothing to decide, only an entry to make in the log.
    Settled(Reception),
}

#[derive(Debug, Clone)]
pub struct TicketNews {
    pub repo: RepoName,
    /// Without its comments.
    pub ticket: Ticket,
    /// What the system's API calls the ticket.
    pub handle: String,
    /// By the system's own clock.
    pub at: Timestamp,
    /// When the source's label was last added, if that was looked up.
    pub labelled_at: Option<Timestamp>,
    pub sender: String,
    /// Whether the sender may steer runs.
    pub is_trusted: bool,
    /// Whether someone without rights may have edited the text since it was labelled.
    pub is_unvetted: bool,
    /// Whether the run has a pull request that could not be read just now.
    pub is_pull_unread: bool,
    pub change: TicketChange,
    /// Whether its card was moved to the Project's `start_column`, which counts as a labelling.
    pub is_by_card: bool,
    /// By people who may steer runs.
    pub comments: Vec<Remark>,
    /// If the ticket is a pull request that is handed over.
    pub pull: Option<Box<OwnPull>>,
}

impl TicketNews {
    pub(crate) fn key(&self, tenant_id: TenantId, source: &Name) -> TicketKey {
        TicketKey {
            tenant_id,
            source: source.clone(),
            repo: self.repo.clone(),
            ticket_id: self.ticket.id.clone(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TicketChange {
    Labelled,
    /// Its labels changed, and ours is among them. Gitea does not say which one is new.
    PerhapsLabelled,
    Unlabelled,
    OtherLabels,
    Closed,
    Edited,
    Commented,
}

/// What came of an [`Arrival`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Reception {
    pub outcome: ReceptionOutcome,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<TaskId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReceptionOutcome {
    Started,
    Duplicate,
    Updated,
    Ignored,
}

impl Reception {
    pub fn ignored(reason: impl ToString) -> Self {
        Self { outcome: ReceptionOutcome::Ignored, reason: reason.to_string(), ticket_id: None, run_id: None }
    }
}

/// A line of a source's log. It has the number of its event, and expires with it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SourceDelivery {
    #[serde(skip_serializing, default = "TenantId::unsaid")]
    #[schema(ignore)]
    pub tenant_id: TenantId,
    pub source: Name,
    pub seq: u64,
    pub delivery_id: Option<String>,
    /// In the system's own words, or `poll`.
    pub event: String,
    #[serde(flatten)]
    pub reception: Reception,
    #[schema(value_type = String, format = DateTime)]
    pub received_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TicketKey {
    pub tenant_id: TenantId,
    pub source: Name,
    pub repo: RepoName,
    pub ticket_id: String,
}

/// What a source last said of a ticket's label. It outlives runs, so that one labelling starts one run.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct LabelMark {
    pub is_labelled: bool,
    pub changed_at: Timestamp,
}
