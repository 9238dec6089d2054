//! A tenant, the operator's ceilings on it, and the things that it defines by name.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use chrono::NaiveDate;
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::agent::Agent;
use crate::bank::{Bank, Case};
use crate::goal::KeptGoal;
use crate::ids::TenantId;
use crate::input::{check_entries, check_text, positive};
use crate::limits::MAX_TITLE_BYTES;
use crate::mcp::McpServer;
use crate::memory::CorePolicy;
use crate::money::{Microcents, Usd};
use crate::names::{HostName, Name, RepoName, ScheduleName, SecretName};
use crate::provider::Provider;
use crate::repo::Repo;
use crate::schedule::{Errand, Schedule};
use crate::settings::Settings;
use crate::source::Source;
use crate::squad::Squad;
use crate::stop::StopSwitch;
use crate::trust::TrackRecord;
use crate::webhook::Webhook;
use crate::workflow::Revision;
use crate::{Refusal, Timestamp};

#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
pub struct Tenant {
    pub id: TenantId,
    /// What the API calls its `id`.
    pub slug: Name,
    pub terms: Versioned<Terms>,
    pub settings: Versioned<Settings>,
    pub stop: Option<StopSwitch>,
    pub evolve_stop: Option<StopSwitch>,
    /// Of the key whose workers take only its work.
    pub worker_key_hash: Option<String>,
    /// The latest UTC day on which the server began a merge for it, and how many it began.
    pub merges: Option<(NaiveDate, u32)>,
    pub created_at: Timestamp,
    pub deleted_at: Option<Timestamp>,
}

/// The tenant that the first start makes, and that the CLI uses.
pub fn default_slug() -> Name {
    Name::known("default")
}

impl Tenant {
    pub(crate) fn merges_on(&self, day: NaiveDate) -> u32 {
        self.merges.filter(|(latest, _)| *latest == day).map_or(0, |(_, count)| count)
    }

    /// The tenant's own monthly total, under the operator's ceiling.
    pub fn monthly_limit(&self) -> Microcents {
        let own = self.settings.value.budget.total_monthly;
        self.terms.value.max_monthly_usd.map_or(own, |ceiling| ceiling.min(own)).microcents()
    }
}

/// What the operator allows a tenant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    pub name: Option<String>,
    /// A ceiling on the tenant's own `budget.total_monthly`.
    pub max_monthly_usd: Option<Usd>,
    /// The most jobs that may run for it at once.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub max_workers: Option<NonZeroU32>,
    /// Its tasks that have not ended.
    #[schema(value_type = u32, minimum = 1)]
    pub max_queued_tasks: NonZeroU32,
    /// Ten seconds' worth may come at once.
    #[schema(value_type = u32, minimum = 1)]
    pub max_requests_per_second: NonZeroU32,
    /// Open WebSockets and event streams.
    #[schema(value_type = u32, minimum = 1)]
    pub max_sockets: NonZeroU32,
    /// Folders beneath which its repositories may be paths.
    #[schema(value_type = Vec<String>)]
    pub local_paths: Vec<PathBuf>,
    /// CIDR ranges that the URLs in its configuration may reach, plain HTTP included.
    #[schema(value_type = Vec<String>)]
    pub private_ranges: Vec<IpNet>,
    /// Its keys are refused, and its work stops at the next step.
    pub suspended: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            name: None,
            max_monthly_usd: None,
            max_workers: None,
            max_queued_tasks: positive::<50_000>(),
            max_requests_per_second: positive::<2000>(),
            max_sockets: positive::<2000>(),
            local_paths: Vec::new(),
            private_ranges: Vec::new(),
            suspended: false,
        }
    }
}

impl Terms {
    pub(crate) fn check(&self) -> Result<(), Refusal> {
        self.name.iter().try_for_each(|name| check_text("name", name, MAX_TITLE_BYTES))?;
        check_entries("private_ranges", &self.private_ranges)?;
        match self.local_paths.iter().find(|path| !path.is_absolute()) {
            Some(path) => Err(Refusal::invalid("local_paths", format!("{path:?} must be an absolute path"))),
            None => Ok(()),
        }
    }
}

/// A document and the number that its `ETag` shows.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Versioned<T> {
    pub version: u32,
    pub value: Arc<T>,
}

impl<T> Clone for Versioned<T> {
    fn clone(&self) -> Self {
        Self { version: self.version, value: Arc::clone(&self.value) }
    }
}

impl<T> Versioned<T> {
    pub fn first(value: T) -> Self {
        Self { version: 1, value: Arc::new(value) }
    }

    pub(crate) fn next(&self, value: T) -> Self {
        Self { version: self.version + 1, value: Arc::new(value) }
    }
}

/// Refuses a write whose `If-Match` names another version than the current one.
pub(crate) fn check_version(expected: Option<u32>, current: Option<u32>) -> Result<(), Refusal> {
    if expected.is_some() && expected != current { Err(Refusal::Outdated) } else { Ok(()) }
}

/// A secret as it is stored: encrypted under the master key, which this crate never sees.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Secret {
    pub sealed: String,
    pub hosts: Vec<HostName>,
    /// A setting and no secret: `vault_get` reads it, and it is not redacted.
    pub is_plain: bool,
}

impl Secret {
    /// For a URL that an admin wrote beside the secret's name, which is leave enough when it lists no hosts.
    pub fn may_go_to(&self, url: &url::Url) -> bool {
        self.hosts.is_empty() || self.lists(url)
    }

    /// For a URL that a model chose.
    pub fn lists(&self, url: &url::Url) -> bool {
        self.hosts.iter().any(|host| host.is_of(url))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Definition {
    Agent(Arc<Agent>),
    McpServer(Arc<McpServer>),
    Provider(Arc<Provider>),
    Bank(Arc<Bank>),
    Case(Arc<Case>),
    Goal(Arc<KeptGoal>),
    Policy(Arc<CorePolicy>),
    Record(Arc<TrackRecord>),
    Squad(Arc<Squad>),
    Repo(Arc<Repo>),
    Schedule(Arc<Schedule>),
    Secret(Arc<Secret>),
    Source(Arc<Source>),
    Webhook(Arc<Webhook>),
    Workflow(Arc<Revision>),
}

impl Definition {
    /// Itself if it is an agent, and those that it defines if it is a workflow.
    pub(crate) fn agents(&self) -> Vec<&Agent> {
        match self {
            Self::Agent(agent) => vec![agent],
            Self::Workflow(revision) => revision.blueprint.workflow.agents.values().map(|it| &**it).collect(),
            _ => Vec::new(),
        }
    }

    /// The secrets that it names, each with the field that does.
    pub(crate) fn secrets(&self) -> Vec<(&'static str, &SecretName)> {
        match self {
            Self::Agent(agent) => {
                agent.credentials.iter().map(|given| ("credentials", &given.secret)).collect()
            }
            Self::Provider(provider) => {
                provider.api_key_secret.iter().map(|key| ("api_key_secret", key)).collect()
            }
            Self::Repo(repo) => {
                let app = repo.forge.as_ref().and_then(|forge| forge.app.as_ref());
                let key = app.map(|app| ("forge.app.private_key_secret", &app.private_key_secret));
                repo.token_secret.iter().map(|token| ("token_secret", token)).chain(key).collect()
            }
            Self::Source(source) => {
                let token = source.token_secret.iter().map(|token| ("token_secret", token));
                source.secret.iter().map(|secret| ("secret", secret)).chain(token).collect()
            }
            Self::McpServer(server) => server.endpoint.headers.values().map(|it| ("headers", it)).collect(),
            Self::Schedule(schedule) => match &schedule.errand {
                Errand::Workflow { launch, .. } => launch.secrets.values().map(|it| ("inputs", it)).collect(),
                // These are held while a secret is missing.
                Errand::Task(_) | Errand::Heartbeat { .. } | Errand::Digest(_) | Errand::Goal => Vec::new(),
            },
            Self::Workflow(revision) => revision.blueprint.workflow.secrets(),
            Self::Bank(_)
            | Self::Case(_)
            | Self::Goal(_)
            | Self::Policy(_)
            | Self::Record(_)
            | Self::Secret(_)
            | Self::Squad(_) => Vec::new(),
            Self::Webhook(webhook) => vec![("secret", &webhook.secret)],
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
pub enum DefinitionName {
    Agent(Name),
    McpServer(Name),
    Provider(Name),
    Bank(Name),
    Case(Name),
    Goal(Name),
    Policy(Name),
    Record(Name),
    Squad(Name),
    Repo(RepoName),
    Schedule(ScheduleName),
    Secret(SecretName),
    Source(Name),
    Workflow(Name),
    /// Last, where every event looks for them.
    Webhook(Name),
}

impl DefinitionName {
    pub fn schedule_of(workflow: &Name) -> Self {
        Self::Schedule(workflow.into())
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Agent(_) => "agent",
            Self::McpServer(_) => "mcp_server",
            Self::Schedule(_) => "schedule",
            Self::Workflow(_) => "workflow",
            Self::Provider(_) => "provider",
            Self::Bank(_) => "bank",
            Self::Case(_) => "case",
            Self::Goal(_) => "goal",
            Self::Policy(_) => "policy",
            Self::Record(_) => "record",
            Self::Squad(_) => "squad",
            Self::Repo(_) => "repo",
            Self::Secret(_) => "secret",
            Self::Source(_) => "source",
            Self::Webhook(_) => "webhook",
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Agent(name)
            | Self::McpServer(name)
            | Self::Workflow(name)
            | Self::Provider(name)
            | Self::Bank(name)
            | Self::Case(name)
            | Self::Goal(name)
            | Self::Policy(name)
            | Self::Record(name)
            | Self::Squad(name)
            | Self::Source(name)
            | Self::Webhook(name) => name.as_str(),
            Self::Repo(name) => name.as_str(),
            Self::Schedule(name) => name.as_str(),
            Self::Secret(name) => name.as_str(),
        }
    }
}

/// One named definition of a tenant, as it is stored.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Defined {
    pub tenant_id: TenantId,
    #[serde(flatten)]
    pub name: DefinitionName,
    pub version: u32,
    pub body: Definition,
}
