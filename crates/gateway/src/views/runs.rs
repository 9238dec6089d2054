//! A loop run.

use super::tasks::Money;
use domain::Timestamp as DateTime;
use domain::approval::Risk;
use domain::executor::INTERNAL;
use domain::failure::Failure;
use domain::ids::TaskId;
use domain::names::{Name, ObjectId, RepoName};
use domain::proof::{Review, Verification};
use domain::pull::{Ci, PullRequest};
use domain::run::{Gate, RunStatus, Ticket};
use domain::spec::SpecLevel;
use domain::task::{Brief, Task, WaitReason, Waiting};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

/// A loop run is also a task, with the same id.
#[derive(Serialize, ToSchema)]
pub struct RunView {
    id: TaskId,
    repo: RepoName,
    ticket: Ticket,
    acceptance_criteria: Vec<String>,
    risk: Risk,
    spec_level: SpecLevel,
    human_gates: Vec<Gate>,
    /// That the ticket or the plan touches.
    dangerous_areas: Vec<Name>,
    agent_profile: Name,
    /// Who develops: `internal`, or an outside agent.
    executor: String,
    /// That started it.
    source: Option<Name>,
    status: RunStatus,
    waiting_on: Option<Waiting>,
    error: Option<Failure>,
    branch: String,
    /// The latest commit that the server has checked.
    commit: Option<ObjectId>,
    pull_request: Option<PullRequest>,
    /// On the pull request's head, as last read.
    ci: Option<Ci>,
    /// Of the pull request.
    repairs: u32,
    verification: Option<Verification>,
    review: Option<Review>,
    #[schema(value_type = Object)]
    metadata: Map<String, Value>,
    #[serde(flatten)]
    money: Money,
    created_at: DateTime,
    updated_at: DateTime,
}

impl RunView {
    /// `None` for a task that is not a run.
    pub fn new(task: &Task, brief: &Brief) -> Option<Self> {
        let run = task.run.as_deref()?;
        Some(Self {
            id: task.id,
            repo: run.repo.clone(),
            ticket: brief.ticket.clone()?,
            acceptance_criteria: brief.acceptance_criteria.clone(),
            risk: run.admission.risk,
            spec_level: run.admission.spec_level,
            human_gates: run.admission.gates.iter().copied().collect(),
            dangerous_areas: run.admission.areas.iter().cloned().collect(),
            agent_profile: run.developer.clone(),
            executor: run.executor.as_ref().map_or(INTERNAL, Name::as_str).to_owned(),
            source: run.tracked.as_ref().and_then(|tracked| tracked.source.clone()),
            status: run.status,
            // Waiting for its own stages is how a run works.
            waiting_on: task.waiting_on.clone().filter(|waiting| waiting.reason != WaitReason::Children),
            error: task.error.clone(),
            branch: run.branch.clone(),
            commit: run.work.verification.as_ref().and_then(|verification| verification.commit.clone()),
            pull_request: run.pull.as_ref().map(|pull| pull.request.clone()),
            ci: run.pull.as_ref().map(|pull| pull.ci),
            repairs: run.pull.as_ref().map_or(0, |pull| pull.repairs),
            verification: run.work.verification.clone(),
            review: run.work.review.clone(),
            metadata: brief.metadata.clone(),
            money: Money::of(task),
            created_at: task.created_at,
            updated_at: task.updated_at,
        })
    }
}
