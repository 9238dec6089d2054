//! The document in which a tenant's admins set their own rules.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::aliases::AliasTarget;
use super::quota::Quota;
use crate::base::access::{Actor, ActorKind};
use crate::base::limits::MAX_WORKTREES;
use crate::base::money::Usd;
use crate::base::names::{Name, RepoName};
use crate::base::refusal::Refusal;
use crate::model::agent::consolidation::MemoryRules;
use crate::model::evolve::goal::EvolveRules;
use crate::model::run::Gate;
use crate::model::run::areas::DangerousAreas;
use crate::model::run::plan::Isolation;
use crate::model::run::pull::MergePolicy;
use crate::model::run::source::SourceKind;
use crate::model::task::TaskLimits;
use crate::model::team::assignment::Assignment;
use crate::model::team::trust::Trust;
use crate::model::team::{DelegationLimits, DigestRules};
use crate::model::tenant::search::WebSearch;
use crate::model::tenant::timeouts::ApprovalTimeout;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// For agents that name no model. When unset, it is the server's one obvious choice.
    pub default_model: Option<ModelRef>,
    /// What an agent's `model` of `small`, `medium` or `large` means. An unset one means `default_model`.
    #[serde(deserialize_with = "crate::base::input::without_nulls")]
    pub model_aliases: BTreeMap<Alias, AliasTarget>,
    pub autonomy: Autonomy,
    pub budget: Budget,
    /// For tasks that name none, and for a run's stages.
    pub task_defaults: TaskLimits,
    pub outages: OutageRules,
    pub approvals: ApprovalRules,
    pub approval_timeout: ApprovalTimeout,
    pub external_actions: ExternalActions,
    pub loop_engineering: LoopEngineering,
    /// Where the tool `web_search` asks.
    pub web_search: Option<WebSearch>,
    /// For a task that names no agent.
    pub assignment: Assignment,
    pub delegation: DelegationLimits,
    pub digest: DigestRules,
    pub memory: MemoryRules,
    pub trust: Trust,
    pub evolve: EvolveRules,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelRef {
    pub provider: Name,
    pub model: String,
}

impl std::str::FromStr for ModelRef {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text
            .split_once('/')
            .and_then(|(provider, model)| Some((provider.parse().ok()?, model.to_owned())));
        parts.map(|(provider, model)| Self { provider, model }).ok_or("expected `provider/model`")
    }
}

impl fmt::Display for ModelRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Alias {
    Small,
    Medium,
    Large,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Autonomy {
    pub level: AutonomyLevel,
}

/// From the loosest to the strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AutonomyLevel {
    Full,
    #[default]
    Semi,
    Supervised,
    Locked,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// A hard limit on each UTC month.
    pub total_monthly: Usd,
    /// The budget of a task or run that names none, and the most that anyone but an admin may name.
    pub per_task_limit: Usd,
    /// A hard limit on each agent's UTC day.
    pub per_agent_daily_limit: Option<Usd>,
    pub on_exceed: OnExceed,
    /// From 85% of the month, a task that would start on one alias's model starts on the other's.
    #[serde(deserialize_with = "crate::base::input::without_nulls")]
    pub downgrade_map: BTreeMap<Alias, Alias>,
    /// By provider, for those that are paid by subscription.
    #[serde(
        deserialize_with = "crate::base::input::without_nulls",
        skip_serializing_if = "BTreeMap::is_empty"
    )]
    pub quotas: BTreeMap<Name, Quota>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            total_monthly: Usd::whole(100),
            per_task_limit: Usd::whole(5),
            per_agent_daily_limit: None,
            on_exceed: OnExceed::PauseForApproval,
            downgrade_map: BTreeMap::new(),
            quotas: BTreeMap::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OutageRules {
    /// How long a task waits for a provider, a forge, an origin or room on the disk.
    pub max_wait_seconds: u32,
}

impl Default for OutageRules {
    fn default() -> Self {
        Self { max_wait_seconds: 3600 }
    }
}

/// What happens when a task's next model call does not fit its budget.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnExceed {
    PauseForApproval,
    Fail,
    Warn,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalRules {
    /// When false, whoever filed a task or one of its ancestors can only reject.
    pub requester_may_approve: bool,
    /// The keys and users of a person in a ticket system, such as `github:ann`, where their names are not that login.
    #[serde(deserialize_with = "crate::base::input::without_nulls")]
    pub logins: BTreeMap<String, Vec<String>>,
}

impl ApprovalRules {
    /// A ticket system knows a person by a login, and we by a key or a user. Where the names agree, so do the people.
    pub fn is_same_person(&self, one: &Actor, other: &Actor) -> bool {
        one.is(other) || self.is_login_of(one, other) || self.is_login_of(other, one)
    }

    fn is_login_of(&self, login: &Actor, person: &Actor) -> bool {
        let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let spellings = |name: &str| [letters(name), letters(name.split('@').next().unwrap_or(name))];
        let is_of_a_source = login.kind == ActorKind::User && login.id.ends_with(&format!(":{}", login.name));
        let mut listed = self
            .logins
            .iter()
            .filter(|(known, _)| known.eq_ignore_ascii_case(&login.id))
            .flat_map(|(_, names)| names);
        let mut names = [&person.name, &person.id].into_iter().flat_map(|name| spellings(name));
        is_of_a_source && names.any(|name| spellings(&login.name).contains(&name))
            || listed.any(|name| *name == person.name || *name == person.id)
    }

    fn check(&self) -> Result<(), Refusal> {
        let is_login = |login: &&String| {
            login
                .split_once(':')
                .is_some_and(|(kind, _)| serde_json::from_value::<SourceKind>(kind.into()).is_ok())
        };
        match self.logins.keys().find(|login| !is_login(login)) {
            Some(login) => Err(Refusal::invalid(
                "approvals.logins",
                format!("`{login}` is not a source's kind and a login, like `github:ann`"),
            )),
            None => Ok(()),
        }
    }
}

impl Default for ApprovalRules {
    fn default() -> Self {
        Self { requester_may_approve: true, logins: BTreeMap::new() }
    }
}

/// Rules for writes to an origin, a forge or a ticket system.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExternalActions {
    /// Covers the actions that are not named. `deny` beats all.
    pub policy: Permission,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push: Option<Permission>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<Permission>,
    /// The server merges only if this is named or the run has the `before-merge` gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge: Option<Permission>,
    /// A ticket's status comment, and `comment_on_issue`.
    pub comment: Permission,
    /// A ticket's field in a GitHub Project, and `label_issue`.
    pub label: Permission,
}

impl Default for ExternalActions {
    fn default() -> Self {
        Self {
            policy: Permission::Approval,
            push: None,
            pull_request: None,
            merge: None,
            comment: Permission::Allow,
            label: Permission::Allow,
        }
    }
}

impl ExternalActions {
    /// What holds for an action whose own setting is `named`.
    pub(crate) fn rule(&self, named: impl Into<Option<Permission>>) -> Permission {
        named.into().filter(|_| self.policy != Permission::Deny).unwrap_or(self.policy)
    }
}

/// From the strictest to the loosest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Permission {
    Deny,
    Approval,
    Allow,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LoopEngineering {
    pub enabled: bool,
    /// Empty permits nothing.
    pub allowed_repos: Vec<RepoName>,
    /// Who develops: `internal`, or one that the operator has defined.
    pub executor: String,
    /// Any of `spec`, `before-dev`, `plan`, `before-pr` and `before-merge`.
    pub human_gates: Vec<String>,
    /// Reads each ticket first. It may raise the risk, and drafts a spec that is missing.
    pub triage_agent: Option<Name>,
    /// How long `ask_question` waits before its agent goes on with an assumption. With 0, nobody is asked.
    pub question_timeout_seconds: u32,
    pub dangerous_areas: DangerousAreas,
    pub workspace_isolation: Isolation,
    pub merge_policy: MergePolicy,
}

impl Default for LoopEngineering {
    fn default() -> Self {
        Self {
            enabled: false,
            allowed_repos: Vec::new(),
            executor: crate::model::agent::executor::INTERNAL.to_owned(),
            human_gates: vec![Gate::BeforeDev.to_string()],
            triage_agent: None,
            question_timeout_seconds: 24 * 3600,
            dangerous_areas: DangerousAreas::default(),
            workspace_isolation: Isolation::default(),
            merge_policy: MergePolicy::default(),
        }
    }
}

impl LoopEngineering {
    fn check(&self) -> Result<(), Refusal> {
        if !(1..=MAX_WORKTREES).contains(&self.workspace_isolation.max_concurrent_worktrees) {
            let field = "loop_engineering.workspace_isolation.max_concurrent_worktrees";
            return Err(Refusal::invalid(field, format!("must be from 1 to {MAX_WORKTREES}")));
        }
        Gate::parse_all(&self.human_gates)?;
        self.dangerous_areas.check()
    }

    pub fn permits(&self, repo: &RepoName) -> Result<(), Refusal> {
        if !self.enabled {
            return Err(Refusal::LoopDisabled);
        }
        if !self.allowed_repos.contains(repo) {
            return Err(Refusal::RepoNotAllowed(repo.clone()));
        }
        Ok(())
    }
}

impl Settings {
    /// `preset` is the server's own choice.
    pub fn model_for(&self, alias: Alias, preset: Option<&ModelRef>) -> Option<ModelRef> {
        let own = self.model_aliases.get(&alias).and_then(|target| target.models().next());
        own.or_else(|| self.default_model.as_ref().or(preset).cloned())
    }

    /// Refuses what would be stored and then ignored.
    pub fn check(&self) -> Result<(), Refusal> {
        if let Some((from, to)) = self.budget.downgrade_map.iter().find(|(from, to)| to >= from) {
            return Err(Refusal::invalid(
                "budget.downgrade_map",
                format!("`{to}` is not smaller than `{from}`"),
            ));
        }
        self.budget
            .quotas
            .iter()
            .try_for_each(|(name, quota)| quota.check(&format!("budget.quotas.{name}")))?;
        self.model_aliases.iter().try_for_each(|(alias, it)| it.check(&format!("model_aliases.{alias}")))?;
        self.memory.timetable().check("memory")?;
        self.task_defaults.check("task_defaults.")?;
        self.web_search.iter().try_for_each(|search| search.address().map(drop))?;
        self.delegation.check()?;
        self.digest.timetable().check("digest")?;
        self.evolve.timetable().check("evolve")?;
        self.trust.check()?;
        self.approvals.check()?;
        self.approval_timeout.check()?;
        self.loop_engineering.check()
    }
}
