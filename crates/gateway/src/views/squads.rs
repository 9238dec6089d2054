use std::collections::BTreeSet;

use domain::base::ids::TaskId;
use domain::base::names::HostName;
use domain::base::names::{Name, SecretName};
use domain::model::task::schedule::{Cadence, Owner, Schedule, ScheduledWork};
use domain::model::team::squad::Identity;
use domain::model::team::squad::{Squad, SquadWorkflow, VaultEntry};
use domain::protocol::definition::DefinitionName;
use domain::{TenantState, Timestamp as DateTime};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SquadView {
    pub name: Name,
    pub version: String,
    pub description: String,
    pub author: String,
    pub license: Option<String>,
    pub agents: Vec<Name>,
    pub workflows: Vec<SquadWorkflow>,
    pub schedules: Vec<ScheduleView>,
    pub required_secrets: Vec<VaultEntry>,
    /// What needs one of these is held until it is set.
    pub missing_secrets: BTreeSet<SecretName>,
    /// Its schedules are held until the tenant has a secret for each host, or a repository there with a token or key.
    pub missing_identities: Vec<Identity>,
    pub warnings: Vec<String>,
    /// Its `SQUAD.md`.
    pub page: String,
    /// Its `ONBOARD.md`.
    pub onboarding: String,
}

impl SquadView {
    pub fn new(tenant_state: &TenantState, squad: &Squad) -> Self {
        let Squad {
            name,
            version,
            description,
            author,
            license,
            workflows,
            vault,
            warnings,
            page,
            onboarding,
            ..
        } = squad.clone();
        let own = tenant_state
            .schedules()
            .filter(|(_, it)| matches!(&it.owner, Some(Owner::Squad(owner)) if *owner == name));
        Self {
            agents: squad.members.keys().cloned().collect(),
            schedules: own.map(|(name, schedule)| ScheduleView::new(tenant_state, name, schedule)).collect(),
            required_secrets: vault,
            missing_identities: tenant_state.missing_identities(squad).into_iter().cloned().collect(),
            missing_secrets: tenant_state.missing_secrets(squad.secrets()).into_iter().collect(),
            name,
            version,
            description,
            author,
            license,
            workflows,
            warnings,
            page,
            onboarding,
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CatalogueEntry {
    pub squad: Name,
    #[serde(flatten)]
    pub workflow: SquadWorkflow,
    /// It cannot be dispatched until these are set.
    pub missing_secrets: Vec<SecretName>,
}

impl CatalogueEntry {
    pub fn all(tenant_state: &TenantState) -> impl Iterator<Item = Self> {
        let each = tenant_state
            .squads()
            .flat_map(|squad| squad.workflows.iter().map(move |workflow| (squad, workflow)));
        each.map(|(squad, workflow)| Self {
            squad: squad.name.clone(),
            workflow: workflow.clone(),
            missing_secrets: tenant_state.missing_secrets(&workflow.secrets),
        })
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ScheduleView {
    pub id: String,
    pub r#type: ScheduleType,
    pub title: String,
    pub agent: Option<Name>,
    pub squad: Option<Name>,
    /// Null for a heartbeat, like `timezone`.
    pub cron: Option<String>,
    pub timezone: Option<String>,
    pub every_seconds: Option<u32>,
    pub paused: bool,
    /// It is held until these are set.
    pub missing_secrets: Vec<SecretName>,
    /// And until its squad has an identity at these.
    pub missing_identities: Vec<HostName>,
    /// Null while it is paused or held.
    pub next_run_at: Option<DateTime>,
    pub last_task_id: Option<TaskId>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleType {
    Workflow,
    Task,
    Heartbeat,
    Digest,
    Goal,
    Consolidation,
}

impl ScheduleView {
    pub fn new(tenant_state: &TenantState, name: &DefinitionName, schedule: &Schedule) -> Self {
        let (r#type, title, agent) = match &schedule.work {
            ScheduledWork::Workflow { id, .. } => (ScheduleType::Workflow, id.as_str(), None),
            ScheduledWork::Task(template) => {
                (ScheduleType::Task, template.title.as_str(), Some(template.agent.clone()))
            }
            ScheduledWork::Heartbeat { agent, .. } => {
                (ScheduleType::Heartbeat, "Heartbeat", Some(agent.clone()))
            }
            ScheduledWork::Goal => (ScheduleType::Goal, "The next due goal", None),
            ScheduledWork::Consolidation => (ScheduleType::Consolidation, "Consolidate memory", None),
            ScheduledWork::Digest(_) => (ScheduleType::Digest, "Digest", None),
        };
        let (timetable, every_seconds) = match schedule.cadence.clone() {
            Cadence::Cron(timetable) => (Some(timetable), None),
            Cadence::EverySeconds(seconds) => (None, Some(seconds)),
        };
        let (cron, timezone) = timetable.map(|it| (it.cron, it.timezone)).unzip();
        Self {
            id: name.as_str().to_owned(),
            r#type,
            title: title.to_owned(),
            agent,
            squad: if let Some(Owner::Squad(squad)) = &schedule.owner { Some(squad.clone()) } else { None },
            cron,
            timezone,
            every_seconds,
            paused: schedule.is_paused,
            missing_secrets: tenant_state.missing_secrets(schedule.secrets()),
            missing_identities: tenant_state.identities_awaited_by(schedule),
            next_run_at: schedule.next_at,
            last_task_id: schedule.last_task,
        }
    }
}
