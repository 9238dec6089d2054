//! Finding a tenant's definitions.

use std::sync::Arc;

use crate::base::Timestamp;
use crate::base::names::HostName;
use crate::base::names::{Least, Name, RepoName, SecretName};
use crate::base::refusal::Refusal;
use crate::model::agent::Agent;
use crate::model::agent::memory::CorePolicy;
use crate::model::evolve::bank::{Bank, Case};
use crate::model::evolve::goal::KeptGoal;
use crate::model::run::repo::Repo;
use crate::model::run::source::Source;
use crate::model::task::schedule::Owner;
use crate::model::task::schedule::Schedule;
use crate::model::team::squad::Identity;
use crate::model::team::squad::Squad;
use crate::model::team::trust::TrackRecord;
use crate::model::tenant::mcp::McpServer;
use crate::model::tenant::provider::Provider;
use crate::model::tenant::quota::{Meter, Quota};
use crate::model::workflow::Revision;
use crate::protocol::definition::{Definition, DefinitionName, Secret, StoredDefinition};
use crate::protocol::webhook::Webhook;
use crate::state::tenant::TenantState;

impl TenantState {
    pub fn provider(&self, name: &Name) -> Option<&Arc<Provider>> {
        match &self.definitions.get(&DefinitionName::Provider(name.clone()))?.body {
            Definition::Provider(provider) => Some(provider),
            _ => None,
        }
    }

    pub fn secrets(&self) -> impl Iterator<Item = (&SecretName, &Arc<Secret>)> {
        self.all_from(DefinitionName::Secret).map_while(|defined| match (&defined.name, &defined.body) {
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
        self.all_from(DefinitionName::Repo).map_while(|defined| match (&defined.name, &defined.body) {
            (DefinitionName::Repo(name), Definition::Repo(repo)) => Some((name, repo)),
            _ => None,
        })
    }

    pub fn sources(&self) -> impl Iterator<Item = (&Name, &Arc<Source>)> {
        self.all_from(DefinitionName::Source).map_while(|defined| match (&defined.name, &defined.body) {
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

    pub(crate) fn agent_named(&self, name: &Name) -> Option<&Arc<Agent>> {
        match &self.definitions.get(&DefinitionName::Agent(name.clone()))?.body {
            Definition::Agent(agent) => Some(agent),
            _ => None,
        }
    }

    pub fn agents(&self) -> impl Iterator<Item = (&Name, &Arc<Agent>)> {
        self.all_from(DefinitionName::Agent).map_while(|defined| match (&defined.name, &defined.body) {
            (DefinitionName::Agent(name), Definition::Agent(agent)) => Some((name, agent)),
            _ => None,
        })
    }

    pub fn policies(&self) -> impl Iterator<Item = &Arc<CorePolicy>> {
        self.all_from(DefinitionName::Policy).map_while(|defined| match &defined.body {
            Definition::Policy(policy) => Some(policy),
            _ => None,
        })
    }

    pub fn goals(&self) -> impl Iterator<Item = (&Name, &Arc<KeptGoal>)> {
        self.all_from(DefinitionName::Goal).map_while(|defined| match (&defined.name, &defined.body) {
            (DefinitionName::Goal(name), Definition::Goal(goal)) => Some((name, goal)),
            _ => None,
        })
    }

    pub fn cases(&self) -> impl Iterator<Item = (&Name, &Arc<Case>)> {
        self.all_from(DefinitionName::Case).map_while(|defined| match (&defined.name, &defined.body) {
            (DefinitionName::Case(name), Definition::Case(case)) => Some((name, case)),
            _ => None,
        })
    }

    pub fn case(&self, id: &Name) -> Result<Arc<Case>, Refusal> {
        self.definition("case", DefinitionName::Case(id.clone()), |body| match body {
            Definition::Case(case) => Some(case),
            _ => None,
        })
    }

    pub fn bank_of(&self, agent: &Name) -> Arc<Bank> {
        match self.definitions.get(&DefinitionName::Bank(agent.clone())).map(|defined| &defined.body) {
            Some(Definition::Bank(bank)) => Arc::clone(bank),
            _ => Arc::default(),
        }
    }

    pub fn squads(&self) -> impl Iterator<Item = &Arc<Squad>> {
        self.all_from(DefinitionName::Squad).map_while(|defined| match &defined.body {
            Definition::Squad(squad) => Some(squad),
            _ => None,
        })
    }

    pub fn squad(&self, name: &Name) -> Result<&Arc<Squad>, Refusal> {
        match self.definitions.get(&DefinitionName::Squad(name.clone())).map(|defined| &defined.body) {
            Some(Definition::Squad(squad)) => Ok(squad),
            _ => Err(Refusal::NotFound("squad")),
        }
    }

    pub fn squad_of(&self, agent: &Name) -> Option<&Arc<Squad>> {
        self.squads().find(|squad| squad.members.contains_key(agent))
    }

    pub fn record_of(&self, agent: &Name) -> Arc<TrackRecord> {
        match self.definitions.get(&DefinitionName::Record(agent.clone())).map(|defined| &defined.body) {
            Some(Definition::Record(record)) => Arc::clone(record),
            _ => Arc::default(),
        }
    }

    /// With what has been used of the period that `now` lies in.
    pub fn quota(&self, provider: &Name, now: Timestamp) -> Option<(&Quota, Meter)> {
        let quota = self.tenant.settings.value.budget.quotas.get(provider)?;
        let mut meter =
            match self.definitions.get(&DefinitionName::Meter(provider.clone())).map(|it| &it.body) {
                Some(Definition::Meter(meter)) if meter.until > now => Meter::clone(meter),
                _ => Meter::default(),
            };
        meter.until = quota.timetable().next_after(now)?;
        Some((quota, meter))
    }

    /// Those at which the tenant has neither a secret for the host nor a repository with a token or key.
    pub fn missing_identities<'a>(&self, squad: &'a Squad) -> Vec<&'a Identity> {
        let is_known_at = |site: &HostName| {
            self.secrets().any(|(_, secret)| secret.hosts.contains(site))
                || self.repos().any(|(_, repo)| repo.signs_in_at(site))
        };
        squad.identities.iter().filter(|identity| !is_known_at(&identity.site)).collect()
    }

    /// Those of its squad, if it is a squad's.
    pub fn identities_awaited_by(&self, schedule: &Schedule) -> Vec<HostName> {
        let Some(Owner::Squad(name)) = &schedule.owner else { return Vec::new() };
        let missing = self.squad(name).into_iter().flat_map(|squad| self.missing_identities(squad));
        missing.map(|identity| identity.site.clone()).collect()
    }

    /// Those of `wanted` that are not set.
    pub fn missing_secrets<'a>(&self, wanted: impl IntoIterator<Item = &'a SecretName>) -> Vec<SecretName> {
        let is_missing =
            |name: &&SecretName| !self.definitions.contains_key(&DefinitionName::Secret((*name).clone()));
        wanted.into_iter().filter(is_missing).cloned().collect()
    }

    /// Refuses a `notify_channel` that is no webhook.
    pub(crate) fn check_channel(&self, field: &str, channel: Option<&Name>) -> Result<(), Refusal> {
        let open = |name: &Name| {
            self.definition(field, DefinitionName::Webhook(name.clone()), |body| match body {
                Definition::Webhook(webhook) => Some(webhook),
                _ => None,
            })
        };
        channel.into_iter().try_for_each(|name| open(name).map(drop))
    }

    /// From the first of a kind on.
    fn all_from<N: Least>(&self, kind: fn(N) -> DefinitionName) -> impl Iterator<Item = &StoredDefinition> {
        self.definitions.range(kind(N::least())..).map(|(_, defined)| defined)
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
        self.all_from(DefinitionName::Workflow).map_while(|defined| match &defined.body {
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
        self.all_from(DefinitionName::Schedule).map_while(|defined| match &defined.body {
            Definition::Schedule(schedule) => Some((&defined.name, schedule)),
            _ => None,
        })
    }

    pub fn schedule(&self, name: &DefinitionName) -> Option<&Arc<Schedule>> {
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
