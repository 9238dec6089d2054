//! A loop run.

use domain::Timestamp as DateTime;
use domain::base::failure::Failure;
use domain::base::ids::TaskId;
use domain::base::names::{ImageId, Name, ObjectId, RepoName};
use domain::model::agent::executor::INTERNAL;
use domain::model::run::account::Screenshot;
use domain::model::run::environment::Pinned;
use domain::model::run::handover::HandedOver;
use domain::model::run::pull::{Ci, PullRequest};
use domain::model::run::spec::SpecLevel;
use domain::model::run::verification::{Review, Verification};
use domain::model::run::{Gate, RunStatus, Ticket};
use domain::model::task::approval::Risk;
use domain::model::task::{Brief, Task, WaitReason, Waiting};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::tasks::Money;

/// A loop run is also a task, with the same id.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct RunView {
    pub id: TaskId,
    pub repo: RepoName,
    pub ticket: Ticket,
    pub images: Vec<ImageId>,
    /// Set if the ticket is a person's pull request.
    pub handed_over: Option<HandedOver>,
    pub acceptance_criteria: Vec<String>,
    pub risk: Risk,
    pub spec_level: SpecLevel,
    pub human_gates: Vec<Gate>,
    /// That the ticket or the plan touches.
    pub dangerous_areas: Vec<Name>,
    pub agent_profile: Name,
    /// Who develops: `internal`, or an outside agent.
    pub executor: String,
    /// That started it.
    pub source: Option<Name>,
    pub status: RunStatus,
    pub waiting_on: Option<Waiting>,
    pub error: Option<Failure>,
    pub branch: String,
    /// The latest commit that the server has checked.
    pub commit: Option<ObjectId>,
    pub pull_request: Option<PullRequest>,
    /// On the pull request's head, as last read.
    pub ci: Option<Ci>,
    /// Of the pull request.
    pub repairs: u32,
    pub environment: Pinned,
    pub verification: Option<Verification>,
    /// The developer's own word on its work, which nothing has checked.
    pub account: Option<String>,
    /// That the developer has chosen to go with its account.
    pub screenshots: Vec<Screenshot>,
    pub review: Option<Review>,
    #[schema(value_type = Object)]
    pub metadata: Map<String, Value>,
    #[serde(flatten)]
    pub money: Money,
    pub created_at: DateTime,
    pub updated_at: DateTime,
}

impl RunView {
    /// `None` for a task that is not a run.
    pub fn new(task: &Task, brief: &Brief) -> Option<Self> {
        let run = task.run.as_deref()?;
        Some(Self {
            id: task.id,
            repo: run.repo.clone(),
            environment: task.workspace.files.environment.clone(),
            ticket: brief.ticket.clone()?,
            images: brief.images.clone(),
            handed_over: run.handed_over.clone(),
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
            account: Some(run.work.account.text.clone()).filter(|text| !text.is_empty()),
            screenshots: run.work.account.screenshots.clone(),
            review: run.work.review.clone(),
            metadata: brief.metadata.clone(),
            money: Money::of(task),
            created_at: task.created_at,
            updated_at: task.updated_at,
        })
    }
}
