//! The things that a tenant defines by name.

use crate::base::differences::{self, Difference};
use crate::model::tenant::quota::Meter;
use crate::model::tenant::usual::Usual;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::ids::TenantId;
use crate::base::names::{HostName, Name, RepoName, ScheduleName, SecretName};
use crate::model::agent::Agent;
use crate::model::agent::memory::CorePolicy;
use crate::model::evolve::bank::{Bank, Case};
use crate::model::evolve::goal::KeptGoal;
use crate::model::run::repo::Repo;
use crate::model::run::source::Source;
use crate::model::task::schedule::{Schedule, ScheduledWork};
use crate::model::team::squad::Squad;
use crate::model::team::trust::TrackRecord;
use crate::model::tenant::mcp::McpServer;
use crate::model::tenant::provider::Provider;
use crate::model::workflow::Revision;
use crate::protocol::webhook::Webhook;

/// A secret as it is stored: encrypted under the master key, which this crate never sees.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Secret {
    pub sealed: String,
    pub hosts: Vec<HostName>,
    /// A setting and no secret: `vault_get` reads it, and it is not redacted.
    pub is_plain: bool,
}

impl Secret {
    /// For a URL that an admin wrote beside the secret's name, which is permission enough when it lists no hosts.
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
    Meter(Arc<Meter>),
    Usual(Arc<Usual>),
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

    pub(crate) fn worker_labels(&self) -> &[Name] {
        match self {
            Self::Agent(agent) => &agent.worker_labels,
            Self::Repo(repo) => &repo.worker_labels,
            _ => &[],
        }
    }

    /// As JSON. Nothing for secrets, which are counted as they are sealed, or for the kinds that the server writes.
    pub(crate) fn bytes(&self) -> usize {
        let length = |json: serde_json::Result<Vec<u8>>| json.map_or(0, |json| json.len());
        match self {
            // A short file's aliases may stand for a long workflow.
            Self::Workflow(revision) => {
                length(serde_json::to_vec(&revision.blueprint.workflow)).max(revision.blueprint.source.len())
            }
            Self::Secret(_) | Self::Bank(_) | Self::Record(_) | Self::Meter(_) | Self::Usual(_) => 0,
            counted => length(serde_json::to_vec(counted)),
        }
    }

    /// Nothing for the kinds that are files, or that the server writes.
    pub(crate) fn changes_to(&self, next: &Self) -> Vec<Difference> {
        let hidden = |changes: Vec<Difference>| changes.into_iter().map(Difference::without_values).collect();
        match (self, next) {
            (Self::Agent(from), Self::Agent(to)) => differences::between(from, to),
            (Self::Case(from), Self::Case(to)) => differences::between(from, to),
            (Self::Goal(from), Self::Goal(to)) => differences::between(&from.goal, &to.goal),
            (Self::Policy(from), Self::Policy(to)) => differences::between(from, to),
            (Self::Provider(from), Self::Provider(to)) => differences::between(from, to),
            (Self::Repo(from), Self::Repo(to)) => differences::between(from, to),
            (Self::Source(from), Self::Source(to)) => differences::between(from, to),
            (Self::McpServer(from), Self::McpServer(to)) => {
                hidden(differences::between(&from.endpoint, &to.endpoint))
            }
            (Self::Webhook(from), Self::Webhook(to)) => hidden(differences::between(from, to)),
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
                let deploy_key = repo.ssh.as_ref().map(|ssh| ("ssh.key_secret", &ssh.key_secret));
                repo.token_secret
                    .iter()
                    .map(|token| ("token_secret", token))
                    .chain(key)
                    .chain(deploy_key)
                    .chain(
                        repo.commits.signing_key_secret.iter().map(|key| ("commits.signing_key_secret", key)),
                    )
                    .chain(repo.registries.iter().map(|registry| ("registries.secret", &registry.secret)))
                    .collect()
            }
            Self::Source(source) => {
                let token = source.token_secret.iter().map(|token| ("token_secret", token));
                source.secret.iter().map(|secret| ("secret", secret)).chain(token).collect()
            }
            Self::McpServer(server) => server.endpoint.headers.values().map(|it| ("headers", it)).collect(),
            Self::Schedule(schedule) => match &schedule.work {
                ScheduledWork::Workflow { launch, .. } => {
                    launch.secrets.values().map(|it| ("inputs", it)).collect()
                }
                // These are held while a secret is missing.
                ScheduledWork::Task(_)
                | ScheduledWork::Heartbeat { .. }
                | ScheduledWork::Digest(_)
                | ScheduledWork::Consolidation
                | ScheduledWork::Goal => Vec::new(),
            },
            Self::Workflow(revision) => revision.blueprint.workflow.secrets(),
            Self::Bank(_)
            | Self::Case(_)
            | Self::Goal(_)
            | Self::Policy(_)
            | Self::Meter(_)
            | Self::Usual(_)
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
    /// By provider.
    Meter(Name),
    /// An agent's name or a repository's, which alone has a slash.
    Usual(String),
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
    pub fn heartbeat_of(agent: &Name) -> Option<Self> {
        ScheduleName::of_heartbeat(agent).ok().map(Self::Schedule)
    }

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
            Self::Meter(_) => "meter",
            Self::Usual(_) => "usual",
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
            | Self::Meter(name)
            | Self::Squad(name)
            | Self::Source(name)
            | Self::Webhook(name) => name.as_str(),
            Self::Repo(name) => name.as_str(),
            Self::Usual(name) => name,
            Self::Schedule(name) => name.as_str(),
            Self::Secret(name) => name.as_str(),
        }
    }
}

/// One named definition of a tenant, as it is stored.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct StoredDefinition {
    pub tenant_id: TenantId,
    #[serde(flatten)]
    pub name: DefinitionName,
    pub version: u32,
    pub body: Definition,
}
