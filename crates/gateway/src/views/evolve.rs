use super::Money;
use domain::base::failure::Failure;
use domain::base::names::RepoName;
use domain::base::status::Status;
use domain::model::evolve::standings::{Field, Standings};
use domain::model::task::{Task, WaitReason, Waiting};
use std::sync::Arc;

use chrono::Utc;
use domain::base::ids::TaskId;
use domain::base::names::Name;
use domain::model::agent::Agent;
use domain::model::evolve::bank::{Case, Version};
use domain::model::evolve::goal::{Goal, KeptGoal};
use domain::model::evolve::harness::Harness;
use domain::{TenantState, Timestamp as DateTime};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct GoalView {
    pub id: String,
    #[serde(flatten)]
    pub goal: Goal,
    /// Whether the schedule may take it at its next slot.
    pub due: bool,
    pub last_run_id: Option<TaskId>,
    pub last_run_at: Option<DateTime>,
}

impl GoalView {
    pub const READ_ONLY: [&str; 3] = ["due", "last_run_id", "last_run_at"];

    pub fn new(id: String, kept: &KeptGoal) -> Self {
        let (last_run_id, last_run_at) = kept.last_run.unzip();
        Self {
            id,
            goal: kept.goal.clone(),
            due: kept.due_at().is_some_and(|at| at <= Utc::now()),
            last_run_id,
            last_run_at,
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CaseView {
    pub id: String,
    #[serde(flatten)]
    pub case: Arc<Case>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BankView {
    pub agent: Name,
    /// Null before the first round, and after a person has edited the agent's harness.
    pub live_version: Option<u32>,
    /// Oldest first.
    pub versions: Vec<HarnessVersion>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct HarnessVersion {
    #[serde(flatten)]
    pub version: Version,
    /// For its pair of edited part and failure cause.
    pub best: bool,
}

impl BankView {
    pub fn new(tenant_state: &TenantState, id: &Name, agent: &Agent) -> Self {
        let bank = tenant_state.bank_of(id);
        Self {
            agent: id.clone(),
            live_version: bank
                .version(bank.live)
                .filter(|live| live.harness == Harness::of(agent))
                .map(|live| live.number),
            versions: bank
                .versions
                .iter()
                .map(|it| HarnessVersion { version: it.clone(), best: bank.is_best(it) })
                .collect(),
        }
    }
}

/// A backtest is also a task, with the same id.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct BacktestView {
    pub id: TaskId,
    /// Null for SWE-bench.
    pub repo: Option<RepoName>,
    pub status: Status,
    pub waiting_on: Option<Waiting>,
    pub error: Option<Failure>,
    #[serde(flatten)]
    pub standings: Standings,
    #[serde(flatten)]
    pub money: Money,
    pub created_at: DateTime,
}

impl BacktestView {
    /// `None` for a task that is not a backtest.
    pub fn new(task: &Task, children: &[Task]) -> Option<Self> {
        Some(Self {
            id: task.id,
            repo: task.workspace.repo.clone(),
            status: task.status,
            waiting_on: task.waiting_on.clone().filter(|waiting| waiting.reason != WaitReason::Children),
            error: task.error.clone(),
            standings: Field::of(children).standings(&task.progress.backtest.as_ref()?.contestants),
            money: Money::of(task),
            created_at: task.created_at,
        })
    }
}

/// One line of the file that SWE-bench's harness reads.
#[derive(Serialize)]
pub struct Prediction<'a> {
    pub instance_id: &'a str,
    pub model_name_or_path: &'a str,
    pub model_patch: &'a str,
}
