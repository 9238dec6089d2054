use domain::Timestamp as DateTime;
use domain::access::Actor;
use domain::agenda::PlanStep;
use domain::approval::{Action, Approval, ApprovalKind, ApprovalStatus, Choice, Risk};
use domain::executor::INTERNAL;
use domain::failure::Failure;
use domain::fork::ForkedFrom;
use domain::ids::{ApprovalId, CallId, TaskId};
use domain::ledger::Usage;
use domain::money::Microcents;
use domain::names::{Name, RepoName};
use domain::proof::{Review, Verification};
use domain::pull::{Ci, PullRequest};
use domain::run::{Gate, RunStatus, Ticket};
use domain::settings::ModelRef;
use domain::spec::SpecLevel;
use domain::status::Status;
use domain::task::{Brief, Priority, Task, TaskKind, WaitReason, Waiting};
use domain::team::{Dispatched, Purpose};
use domain::transcript::{CallName, Message, Stop, Summary, ToolCall, ToolOutcome};
use serde::Serialize;
use serde_json::{Map, Value};
use store::StoredMessage;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct TaskView {
    id: TaskId,
    r#type: TaskKind,
    kind: Purpose,
    title: String,
    description: String,
    status: Status,
    waiting_on: Option<Waiting>,
    /// True from a pause until it is lifted, also while a last step is finishing.
    paused: bool,
    assigned_to: Option<Name>,
    created_by: Actor,
    priority: Priority,
    /// Of work, not counting waits.
    timeout_seconds: u64,
    max_retries: u32,
    /// Times that it has been queued again after a failure.
    retries: u32,
    parent_id: Option<TaskId>,
    run_id: Option<TaskId>,
    /// Of a workflow's node.
    node_id: Option<String>,
    session_id: Option<TaskId>,
    dependencies: Vec<TaskId>,
    /// Whether its parent's agent filed it.
    delegated: bool,
    /// The entry of the catalogue that it carries out.
    dispatch: Option<Dispatched>,
    /// The outside agent that does its work.
    executor: Option<Name>,
    forked_from: Option<ForkedFrom>,
    reviewers: Vec<Name>,
    notify_channel: Option<Name>,
    /// Of an agent whose `loop_type` keeps one.
    plan: Vec<PlanStep>,
    repo: Option<RepoName>,
    input: Option<Value>,
    /// The agent's final text.
    result: Option<String>,
    /// That text as checked JSON, when there is a schema.
    output: Option<Value>,
    error: Option<Failure>,
    #[schema(value_type = Object)]
    metadata: Map<String, Value>,
    /// The model's replies. Like the counts below, it includes the task's descendants.
    turns: u32,
    /// The cache included.
    input_tokens: u64,
    /// Reasoning included.
    output_tokens: u64,
    #[serde(flatten)]
    money: Money,
    /// Rises with each edit and change of status. It is the `ETag`.
    version: u32,
    created_at: DateTime,
    updated_at: DateTime,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Money {
    budget_microcents: Option<Microcents>,
    cost_microcents: Microcents,
    /// The worst-case price of calls that were cut off or gave no usage. It counts against the budget.
    unconfirmed_microcents: Microcents,
    /// The worst-case price of calls in flight.
    held_microcents: Microcents,
}

impl Money {
    pub(super) fn of(task: &Task) -> Self {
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
            forked_from: task.progress.forked_from,
            reviewers: team.reviewers.clone(),
            notify_channel: team.notify_channel.clone(),
            plan: team.agenda.steps.clone(),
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
    commit: Option<String>,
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

#[derive(Serialize, ToSchema)]
pub struct ApprovalView {
    id: ApprovalId,
    kind: ApprovalKind,
    status: ApprovalStatus,
    task_id: TaskId,
    run_id: Option<TaskId>,
    risk: Risk,
    summary: String,
    action: Action,
    /// Who filed the task.
    requested_by: Actor,
    /// If there are any, only they and admins may decide.
    approvers: Vec<String>,
    /// What the caller may decide now.
    choices: Vec<Choice>,
    /// When `approval_timeout` next acts on it. Null if it waits.
    expires_at: Option<DateTime>,
    decided_by: Option<Actor>,
    decided_at: Option<DateTime>,
    comment: Option<String>,
    created_at: DateTime,
}

impl ApprovalView {
    pub fn new(approval: &Approval, choices: Vec<Choice>) -> Self {
        Self {
            id: approval.id,
            kind: approval.kind,
            status: approval.status,
            task_id: approval.task_id,
            run_id: approval.run_id,
            risk: approval.risk,
            summary: approval.summary.clone(),
            action: approval.action.clone(),
            requested_by: approval.requested_by.clone(),
            approvers: approval.approvers.clone(),
            choices,
            expires_at: approval.expires_at,
            decided_by: approval.decided_by.clone(),
            decided_at: approval.decided_at,
            comment: approval.comment.clone(),
            created_at: approval.created_at,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct MessageView {
    position: u32,
    /// In a session, the turn.
    task_id: TaskId,
    content: String,
    #[serde(flatten)]
    #[schema(inline)]
    speaker: Speaker,
    /// If a model wrote it, the call in the ledger and in `agent.token` frames.
    call_id: Option<CallId>,
    /// Of that call, once it is settled.
    cost_microcents: Option<Microcents>,
    created_at: DateTime,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Speaker {
    System,
    User,
    Assistant {
        provider: Name,
        model: String,
        tool_calls: Vec<ToolCallView>,
        stop: Stop,
        usage: Option<Usage>,
    },
    Tool {
        call: CallName,
        tool: String,
        outcome: ToolOutcome,
    },
    /// From here on it was sent in place of the messages before the position `before`, the prompt and the brief aside.
    Summary {
        before: u32,
        provider: Name,
        model: String,
        usage: Option<Usage>,
    },
}

#[derive(Serialize, ToSchema)]
struct ToolCallView {
    tool: String,
    /// An object, or the model's text if that was not one.
    arguments: Value,
}

impl MessageView {
    pub fn new(stored: &StoredMessage) -> Self {
        let call = |call: &ToolCall| {
            let parsed = serde_json::from_str(&call.arguments)
                .ok()
                .filter(|parsed| domain::input::check_storable(parsed).is_ok());
            ToolCallView {
                tool: call.name.clone(),
                arguments: parsed.unwrap_or_else(|| call.arguments.clone().into()),
            }
        };
        let (content, speaker) = match &stored.body {
            Message::System { content } => (content.clone(), Speaker::System),
            Message::User { content, .. } => (content.clone(), Speaker::User),
            Message::Assistant(reply) => {
                let (provider, model) = (reply.model.provider.clone(), reply.model.model.clone());
                let tool_calls = reply.calls().map(call).collect();
                (
                    reply.text(),
                    Speaker::Assistant { provider, model, tool_calls, stop: reply.stop, usage: reply.usage },
                )
            }
            Message::Summary(Summary { content, before, model, usage }) => {
                let ModelRef { provider, model } = model.clone();
                (content.clone(), Speaker::Summary { before: *before, provider, model, usage: *usage })
            }
            Message::Tool(result) => (
                result.content.clone(),
                Speaker::Tool { call: result.call, tool: result.tool.clone(), outcome: result.outcome },
            ),
        };
        let StoredMessage { position, task_id, call_id, cost, created_at, .. } = *stored;
        Self { position, task_id, content, speaker, call_id, cost_microcents: cost, created_at }
    }
}
