//! A task.

use domain::Timestamp as DateTime;
use domain::base::access::Actor;
use domain::base::failure::Failure;
use domain::base::ids::TaskId;
use domain::base::money::Microcents;
use domain::base::names::{ImageId, Name, RepoName};
use domain::base::status::Status;
use domain::model::agent::checklist::PlanStep;
use domain::model::evolve::fork::ForkedFrom;
use domain::model::task::{Brief, Priority, Task, TaskKind, Waiting};
use domain::model::team::{Dispatched, Purpose};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TaskView {
    pub id: TaskId,
    pub r#type: TaskKind,
    pub kind: Purpose,
    pub title: String,
    pub description: String,
    pub images: Vec<ImageId>,
    pub status: Status,
    pub waiting_on: Option<Waiting>,
    /// True from a pause until it is lifted, also while a last step is finishing.
    pub paused: bool,
    pub assigned_to: Option<Name>,
    pub created_by: Actor,
    pub priority: Priority,
    /// Of work, not counting waits.
    pub timeout_seconds: u64,
    pub max_retries: u32,
    /// Times that it has been queued again after a failure.
    pub retries: u32,
    pub parent_id: Option<TaskId>,
    pub run_id: Option<TaskId>,
    /// Of a workflow's node.
    pub node_id: Option<String>,
    pub session_id: Option<TaskId>,
    pub dependencies: Vec<TaskId>,
    /// Whether its parent's agent filed it.
    pub delegated: bool,
    /// The entry of the catalogue that it carries out.
    pub dispatch: Option<Dispatched>,
    /// The outside agent that does its work.
    pub executor: Option<Name>,
    pub forked_from: Option<ForkedFrom>,
    pub reviewers: Vec<Name>,
    pub notify_channel: Option<Name>,
    /// Of an agent whose `loop_type` keeps one.
    pub plan: Vec<PlanStep>,
    pub repo: Option<RepoName>,
    pub input: Option<Value>,
    /// The agent's final text.
    pub result: Option<String>,
    /// That text as checked JSON, when there is a schema.
    pub output: Option<Value>,
    pub error: Option<Failure>,
    #[schema(value_type = Object)]
    pub metadata: Map<String, Value>,
    /// The model's replies. Like the counts below, it includes the task's descendants.
    pub turns: u32,
    /// The cache included.
    pub input_tokens: u64,
    /// Reasoning included.
    pub output_tokens: u64,
    #[serde(flatten)]
    pub money: Money,
    /// Rises with each edit and change of status. It is the `ETag`.
    pub version: u32,
    pub created_at: DateTime,
    pub updated_at: DateTime,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Money {
    pub budget_microcents: Option<Microcents>,
    pub cost_microcents: Microcents,
    /// The worst-case price of calls that were cut off or gave no usage. It counts against the budget.
    pub unconfirmed_microcents: Microcents,
    /// The worst-case price of calls in flight.
    pub held_microcents: Microcents,
}

impl Money {
    pub fn of(task: &Task) -> Self {
        Self {
            budget_microcents: task.budget,
            cost_microcents: task.spend.spent,
            unconfirmed_microcents: task.spend.unconfirmed,
            held_microcents: task.spend.held,
        }
    }
}

impl TaskView {
    pub fn new(task: &Task, brief: &Brief) -> Self {
        let team = &task.progress.team;
        Self {
            id: task.id,
            r#type: task.kind,
            kind: team.purpose,
            title: task.title.clone(),
            description: brief.description.clone(),
            images: brief.images.clone(),
            status: task.status,
            waiting_on: task.waiting_on.clone(),
            paused: task.progress.paused,
            assigned_to: task.assigned_to.clone(),
            created_by: task.created_by.clone(),
            priority: task.priority,
            timeout_seconds: task.timeout_ms().div_ceil(1000),
            max_retries: task.limits.max_retries,
            retries: task.progress.retries,
            parent_id: task.parent_id,
            run_id: task.run_id,
            node_id: task.progress.node.as_ref().map(|node| node.id.clone()),
            session_id: task.session_id,
            dependencies: task.dependencies.clone(),
            delegated: team.is_delegated,
            dispatch: team.dispatch.clone(),
            executor: task.progress.outside.as_ref().map(|outside| outside.executor.clone()),
            forked_from: task.progress.forked_from.as_deref().copied(),
            reviewers: team.reviewers.clone(),
            notify_channel: team.notify_channel.clone(),
            plan: team.checklist.steps.clone(),
            repo: task.workspace.repo.clone(),
            input: brief.input.clone(),
            result: task.result.clone(),
            output: task.output.clone(),
            error: task.error.clone(),
            metadata: brief.metadata.clone(),
            turns: task.turns,
            input_tokens: task.input_tokens,
            output_tokens: task.output_tokens,
            money: Money::of(task),
            version: task.version,
            created_at: task.created_at,
            updated_at: task.updated_at,
        }
    }
}
