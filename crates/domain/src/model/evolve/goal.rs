//! Goals for a repository, which a schedule turns into loop runs.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::Timestamp;
use crate::base::ids::TaskId;
use crate::base::input::{check_entries, check_text};
use crate::base::limits::{MAX_COMMENT_BYTES, MAX_EXCERPT_BYTES, MAX_TITLE_BYTES};
use crate::base::money::Usd;
use crate::base::names::{Name, RepoName};
use crate::base::paths::{Patterns, runs_script};
use crate::base::refusal::Refusal;
use crate::model::run::repo::Repo;
use crate::model::run::verification::Diffstat;
use crate::model::task::Priority;
use crate::model::task::schedule::Timetable;

/// A repository's policy and CI files, as `.gitignore` patterns in lower case.
const PROTECTED: [&str; 20] = [
    ".github",
    ".gitea",
    ".forgejo",
    ".gitlab",
    ".gitlab-ci.yml",
    ".ci",
    ".circleci",
    ".buildkite",
    ".woodpecker*",
    ".drone.yml",
    ".travis.yml",
    "jenkinsfile",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "codeowners",
    "agents.md",
    "claude.md",
    "security.md",
    ".pre-commit-config.yaml",
    ".gitattributes",
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Goal {
    pub repo: RepoName,
    pub title: String,
    pub description: Option<String>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub acceptance_criteria: Vec<String>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub priority: Priority,
    /// After which it is due again. Without it, it is due once, and again after an edit.
    #[schema(minimum = 1)]
    pub every_days: Option<u16>,
    /// By default `developer`.
    pub agent_profile: Option<Name>,
    /// For each run. By default the tenant's `per_task_limit`.
    pub budget_usd: Option<Usd>,
    /// False keeps the schedule from it. It can still be run by hand.
    #[serde(default = "crate::base::input::yes")]
    pub enabled: bool,
}

impl Goal {
    /// Refuses what only the schedule would heed.
    pub fn check_for_one_run(&self) -> Result<(), Refusal> {
        let unheeded = [
            ("every_days", self.every_days.is_some()),
            ("enabled", !self.enabled),
            ("priority", self.priority != Priority::default()),
        ];
        unheeded.into_iter().find(|(_, is_set)| *is_set).map_or_else(
            || self.check(),
            |(field, _)| Err(Refusal::invalid(field, "is only for a goal that is kept")),
        )
    }

    pub fn check(&self) -> Result<(), Refusal> {
        check_text("title", &self.title, MAX_TITLE_BYTES)?;
        self.description.iter().try_for_each(|text| check_text("description", text, MAX_COMMENT_BYTES))?;
        check_entries("acceptance_criteria", &self.acceptance_criteria)?;
        self.acceptance_criteria
            .iter()
            .try_for_each(|it| check_text("acceptance_criteria", it, MAX_EXCERPT_BYTES))?;
        if self.every_days == Some(0) {
            Err(Refusal::invalid("every_days", "must be 1 or more"))
        } else {
            Ok(())
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KeptGoal {
    pub goal: Goal,
    pub last_run: Option<(TaskId, Timestamp)>,
}

impl KeptGoal {
    /// `None` if the schedule will not take it again.
    pub fn due_at(&self) -> Option<Timestamp> {
        // A slot comes a moment after the hour, so a day's wait to the second would miss every other one.
        let again = |(_, at): (TaskId, Timestamp)| {
            Some(at + TimeDelta::days(self.goal.every_days?.into()) - TimeDelta::hours(1))
        };
        self.last_run.map_or(Some(Timestamp::UNIX_EPOCH), again).filter(|_| self.goal.enabled)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvolveRules {
    /// At each slot, the next due goal becomes a run.
    pub cron: String,
    pub timezone: String,
    /// Further files that a goal's run may not change, as `.gitignore` patterns.
    #[schema(value_type = Option<Vec<String>>)]
    pub protected_paths: Option<Patterns>,
}

impl Default for EvolveRules {
    fn default() -> Self {
        Self { cron: "0 3 * * *".to_owned(), timezone: "UTC".to_owned(), protected_paths: None }
    }
}

impl EvolveRules {
    pub fn timetable(&self) -> Timetable {
        Timetable { cron: self.cron.clone(), timezone: self.timezone.clone() }
    }

    /// Why a goal's run may not make these changes, if it may not.
    pub(crate) fn objection(&self, changes: &Diffstat, repo: &Repo) -> Option<String> {
        let Ok(usual) = Patterns::try_from(PROTECTED.map(str::to_owned).to_vec()) else {
            return Some("No file may be changed.".to_owned());
        };
        let is_protected = |path: &&str| {
            usual.matches(path.to_lowercase().as_ref(), false)
                || repo.commands().any(|line| runs_script(line, path))
                || self.protected_paths.as_ref().is_some_and(|own| own.matches(path.as_ref(), false))
        };
        match changes.files.iter().map(|file| file.path.as_str()).find(is_protected) {
            Some(path) => Some(format!(
                "A goal's run may not change the repository's policy or CI files, nor a script that checks it. Undo the change to {path:?}."
            )),
            None => changes.is_abridged.then(|| {
                "It changes too many files to be checked for policy and CI files. Do less.".to_owned()
            }),
        }
    }
}
