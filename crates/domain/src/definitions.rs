//! Finding a tenant's definitions.

use std::sync::Arc;

use crate::agent::Agent;
use crate::mcp::McpServer;
use crate::names::{Name, RepoName, SecretName};
use crate::provider::Provider;
use crate::repo::Repo;
use crate::schedule::Schedule;
use crate::source::Source;
use crate::tenant::{Definition, DefinitionName, Secret};
use crate::webhook::Webhook;
use crate::workflow::Revision;
use crate::{Board, Refusal, Timestamp};

impl Board {
    pub fn provider(&self, name: &Name) -> Option<&Arc<Provider>> {
        match &self.definitions.get(&DefinitionName::Provider(name.clone()))?.body {
            Definition::Provider(provider) => Some(provider),
            _ => None,
        }
    }

    pub fn secrets(&self) -> impl Iterator<Item = (&SecretName, &Arc<Secret>)> {
        self.definitions.iter().filter_map(|(name, defined)| match (name, &defined.body) {
            (DefinitionName::Secret(name), Definition::Secret(secret)) => Some((name, secret)),
            _ => None,
        })
    }

    pub fn webhooks(&self) -> impl Iterator<Item = (&Name, &Arc<Webhook>)> {
        // They sort last, so a tenant that has none pays for one step.
        self.definitions.iter().rev().map_while(|(name, defined)| match (name, &defined.body) {
            (DefinitionName::Webhook(name), Definition::Webhook(webhook)) => Some((name, webhook)),
            _ => None,
        })
    }

    pub fn repos(&self) -> impl Iterator<Item = (&RepoName, &Arc<Repo>)> {
        self.definitions.values().filter_map(|defined| match (&defined.name, &defined.body) {
            (DefinitionName::Repo(name), Definition::Repo(repo)) => Some((name, repo)),
            _ => None,
        })
    }

    pub fn sources(&self) -> impl Iterator<Item = (&Name, &Arc<Source>)> {
        self.definitions.values().filter_map(|defined| match (&defined.name, &defined.body) {
            (DefinitionName::Source(name), Definition::Source(source)) => Some((name, source)),
            _ => None,
        })
    }

    /// The repositories whose forge has the source's tickets.
    pub fn forges_of(&self, source: &Source) -> impl Iterator<Item = (&RepoName, &Arc<Repo>)> {
        self.repos().filter(|(name, repo)| {
            source.repo.as_ref().is_none_or(|only| only == *name)
                && repo.forge.as_ref().is_some_and(|forge| Some(forge.kind) == source.kind.forge())
        })
    }

    pub fn source(&self, name: &Name) -> Option<&Arc<Source>> {
        self.sources().find_map(|(known, source)| (known == name).then_some(source))
    }

    /// `field` is the one in which the caller named it.
    pub fn agent(&self, field: &str, name: &Name) -> Result<Arc<Agent>, Refusal> {
        self.definition(field, DefinitionName::Agent(name.clone()), |body| match body {
            Definition::Agent(agent) => Some(agent),
            _ => None,
        })
    }

    pub fn repo(&self, name: &RepoName) -> Result<Arc<Repo>, Refusal> {
        self.definition("repo", DefinitionName::Repo(name.clone()), |body| match body {
            Definition::Repo(repo) => Some(repo),
            _ => None,
        })
    }

    pub fn secret(&self, field: &str, name: &SecretName) -> Result<Arc<Secret>, Refusal> {
        self.definition(field, DefinitionName::Secret(name.clone()), |body| match body {
            Definition::Secret(secret) => Some(secret),
            _ => None,
        })
    }

    pub fn mcp_server(&self, name: &Name) -> Result<Arc<McpServer>, Refusal> {
        self.definition("tools", DefinitionName::McpServer(name.clone()), |body| match body {
            Definition::McpServer(server) => Some(server),
            _ => None,
        })
    }

    /// The latest version of each.
    pub fn workflows(&self) -> impl Iterator<Item = &Arc<Revision>> {
        self.definitions.values().filter_map(|defined| match &defined.body {
            Definition::Workflow(revision) => Some(revision),
            _ => None,
        })
    }

    pub fn workflow(&self, id: &Name) -> Result<Arc<Revision>, Refusal> {
        match self.definitions.get(&DefinitionName::Workflow(id.clone())).map(|defined| &defined.body) {
            Some(Definition::Workflow(revision)) => Ok(Arc::clone(revision)),
            _ => Err(Refusal::NotFound("workflow")),
        }
    }

    pub fn schedules(&self) -> impl Iterator<Item = (&DefinitionName, &Arc<Schedule>)> {
        self.definitions.keys().filter_map(|name| Some((name, self.schedule(name)?)))
    }

    pub(crate) fn schedule(&self, name: &DefinitionName) -> Option<&Arc<Schedule>> {
        match &self.definitions.get(name)?.body {
            Definition::Schedule(schedule) => Some(schedule),
            _ => None,
        }
    }

    pub fn next_run_of(&self, workflow: &Name) -> Option<Timestamp> {
        self.schedule(&DefinitionName::schedule_of(workflow))?.next_at
    }

    fn definition<T>(
        &self,
        field: &str,
        name: DefinitionName,
        open: impl Fn(&Definition) -> Option<&Arc<T>>,
    ) -> Result<Arc<T>, Refusal> {
        self.definitions.get(&name).and_then(|defined| open(&defined.body)).cloned().ok_or_else(|| {
            let known = self.definitions.keys().filter(|known| known.kind() == name.kind());
            Refusal::unknown(field, name.kind(), name.as_str(), known.map(DefinitionName::as_str))
        })
    }
}
