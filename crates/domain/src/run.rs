//! A loop run takes a ticket through plan, develop, verify, review and publish.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::Refusal;
use crate::approval::Risk;
use crate::ids::TaskId;
use crate::money::Usd;
use crate::names::{Name, RepoName};

pub const INTERNAL_EXECUTOR: &str = "internal";

#[derive(Debug, Clone, PartialEq, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    pub repo: RepoName,
    pub ticket: Ticket,
    /// `high` always waits at the `before-dev` gate.
    #[serde(default, deserialize_with = "crate::input::or_default")]
    pub risk: Risk,
    #[serde(default, deserialize_with = "crate::input::or_default")]
    pub spec_level: SpecLevel,
    #[serde(default, deserialize_with = "crate::input::or_default")]
    pub acceptance_criteria: Vec<String>,
    /// Added to the tenant's: `before-dev`, `before-pr`.
    #[serde(default, deserialize_with = "crate::input::or_default")]
    pub human_gates: Vec<String>,
    /// Must be `internal`.
    pub executor: Option<String>,
    /// The agent that develops. By default, `developer`.
    pub agent_profile: Option<Name>,
    pub budget_usd: Option<Usd>,
    #[serde(default, deserialize_with = "crate::input::or_default")]
    #[schema(value_type = Object)]
    pub metadata: Map<String, Value>,
}

impl NewRun {
    /// The planner, the developer and the reviewer.
    pub fn agents(&self) -> [Name; 3] {
        [planner(), self.agent_profile.clone().unwrap_or_else(|| Name::known("developer")), reviewer()]
    }
}

pub(crate) fn planner() -> Name {
    Name::known("planner")
}

pub(crate) fn reviewer() -> Name {
    Name::known("reviewer")
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Ticket {
    pub source: Option<String>,
    pub id: String,
    pub title: String,
    pub body: Option<String>,
    pub url: Option<String>,
    #[serde(default, deserialize_with = "crate::input::or_default")]
    pub comments: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpecLevel {
    #[default]
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[derive(strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Gate {
    BeforeDev,
    BeforePr,
}

impl Gate {
    pub(crate) fn parse_all(names: &[String]) -> Result<BTreeSet<Gate>, Refusal> {
        names.iter().map(|name| name.parse().map_err(|_| Refusal::UnsupportedGate(name.clone()))).collect()
    }
}

pub(crate) fn check_executor(name: &str) -> Result<(), Refusal> {
    if name == INTERNAL_EXECUTOR { Ok(()) } else { Err(Refusal::UnsupportedExecutor(name.to_owned())) }
}

/// The part of a `loop_run` task's header that other tasks lack.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub repo: RepoName,
    pub ticket_id: String,
    pub status: RunStatus,
    pub risk: Risk,
    pub gates: BTreeSet<Gate>,
    pub developer: Name,
    /// As last posted, so that a repeat does not take back an allowance that a person has added since.
    pub asked_budget: Option<Usd>,
    pub branch: String,
    /// Times that the work has gone back to the developer.
    pub rework_rounds: u32,
    /// Whether the ticket was edited after the developer last read it.
    pub ticket_changed: bool,
    /// Whether the ticket's present text has yet to pass the `before-dev` gate.
    pub lacks_go_ahead: bool,
    /// The completed stages whose results later stages are given.
    pub plan: Option<TaskId>,
    pub development: Option<TaskId>,
    pub verified_by: Option<TaskId>,
    pub verification: Option<Verification>,
    pub review: Option<Review>,
    /// Where the verified commit has been cleared to go, and whether a person said so.
    pub clearance: Option<Clearance>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Clearance {
    pub url: String,
    pub approved: bool,
}

/// The columns of a project board.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunStatus {
    /// Queued, or at the `before-dev` gate.
    ReadyForDev,
    /// Planning.
    ClaimedByAgent,
    /// Developing, verifying, reviewing and pushing.
    InProgress,
    /// At the `before-pr` gate, or waiting for approval to push.
    HumanReview,
    Done,
    /// Stopped with an error.
    Blocked,
    /// Cancelled or rejected.
    WontDo,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Plan,
    Develop,
    Verify,
    Review,
    Publish,
}

/// What the server itself saw on a clean checkout of a commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    /// Null when the work changed nothing.
    pub commit: Option<String>,
    pub passed: bool,
    /// In order, up to the first that failed.
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub command: String,
    pub passed: bool,
    /// Null when the command was stopped at a limit.
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// Its start and its end.
    pub output: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Review {
    pub approved: bool,
    pub findings: String,
    #[serde(default, deserialize_with = "crate::input::or_default")]
    pub criteria: Vec<CriterionVerdict>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CriterionVerdict {
    pub criterion: String,
    pub met: bool,
}

impl Review {
    /// The criteria among `required` on which this review is silent.
    pub fn unjudged<'a>(&self, required: &'a [String]) -> Vec<&'a str> {
        // Models retype a criterion with other spacing, case or a final stop.
        let plain = |text: &str| {
            text.to_lowercase().split_whitespace().collect::<String>().trim_end_matches('.').to_owned()
        };
        let judged: BTreeSet<String> =
            self.criteria.iter().map(|verdict| plain(&verdict.criterion)).collect();
        required.iter().map(String::as_str).filter(|criterion| !judged.contains(&plain(criterion))).collect()
    }

    /// Why the work may not go on, if it may not. An unmet criterion beats `approved`.
    pub fn objection(&self, required: &[String]) -> Option<String> {
        let mut unmet = self.unjudged(required);
        unmet.extend(
            self.criteria.iter().filter(|verdict| !verdict.met).map(|verdict| verdict.criterion.as_str()),
        );
        if self.approved && unmet.is_empty() {
            return None;
        }
        let unmet: String = unmet.iter().map(|criterion| format!("\nNot met: {criterion}")).collect();
        Some(format!("{}{unmet}", self.findings))
    }
}
