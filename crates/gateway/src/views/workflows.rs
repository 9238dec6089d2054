use std::collections::BTreeMap;

use domain::Timestamp as DateTime;
use domain::access::Actor;
use domain::failure::Failure;
use domain::ids::TaskId;
use domain::money::Microcents;
use domain::names::Name;
use domain::status::Status;
use domain::task::{Brief, Task, WaitReason, Waiting};
use domain::workflow::{Blueprint, Input, NodeType, Revision, Trigger, WorkflowRun};
use serde::Serialize;
use serde_json::{Map, Value};
use store::StoredVersion;
use utoipa::ToSchema;

use super::{Money, Place};

#[derive(Serialize, ToSchema)]
pub struct WorkflowSummary {
    id: Name,
    #[serde(flatten)]
    version: VersionView,
    name: Option<String>,
    description: Option<String>,
    tags: Vec<String>,
    inputs: Vec<Input>,
    trigger: Trigger,
    /// Of a schedule.
    next_run_at: Option<DateTime>,
    /// Of a webhook trigger.
    webhook_path: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct VersionView {
    /// Counts from 1, and rises when the file's text changes. It is the `ETag`.
    version: u32,
    saved_by: Actor,
    saved_at: DateTime,
}

impl VersionView {
    pub fn new(stored: &StoredVersion) -> Self {
        Self { version: stored.version, saved_by: stored.saved_by.clone(), saved_at: stored.saved_at }
    }
}

impl WorkflowSummary {
    pub fn new(revision: &Revision, next_run_at: Option<DateTime>, place: &Place) -> Self {
        let workflow = &revision.blueprint.workflow;
        let path = format!("/internal/workflow-runs/{}/{}", place.tenant, workflow.id);
        Self {
            id: workflow.id.clone(),
            version: VersionView {
                version: revision.version,
                saved_by: revision.saved_by.clone(),
                saved_at: revision.saved_at,
            },
            name: workflow.preamble.name.clone(),
            description: workflow.preamble.description.clone(),
            tags: workflow.preamble.tags.clone(),
            inputs: workflow.inputs.clone(),
            trigger: workflow.trigger.clone(),
            next_run_at,
            webhook_path: matches!(workflow.trigger, Trigger::Webhook(_)).then_some(path),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct WorkflowView {
    #[serde(flatten)]
    summary: WorkflowSummary,
    metadata: Option<Value>,
    graph: Vec<GraphNode>,
    /// The file, byte for byte.
    source: String,
}

impl WorkflowView {
    pub fn new(revision: &Revision, next_run_at: Option<DateTime>, place: &Place) -> Self {
        let blueprint = &revision.blueprint;
        Self {
            summary: WorkflowSummary::new(revision, next_run_at, place),
            metadata: blueprint.workflow.preamble.metadata.clone(),
            graph: graph(blueprint),
            source: blueprint.source.clone(),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct GraphNode {
    id: String,
    r#type: NodeType,
    /// The nodes from which a control edge leads to it.
    after: Vec<String>,
    /// The nodes that it waits for because its templates read them.
    reads: Vec<String>,
}

/// In the order of the file.
fn graph(Blueprint { workflow, graph, .. }: &Blueprint) -> Vec<GraphNode> {
    let id_of = |position: &usize| workflow.nodes[*position].id.clone();
    let nodes = workflow.nodes.iter().enumerate().map(|(position, node)| GraphNode {
        id: node.id.clone(),
        r#type: NodeType::from(&node.kind),
        after: graph.sources(position).iter().map(id_of).collect(),
        reads: graph.reads(position).iter().map(id_of).collect(),
    });
    nodes.collect()
}

/// A workflow run is also a task, with the same id.
#[derive(Serialize, ToSchema)]
pub struct WorkflowRunSummary {
    id: TaskId,
    workflow: Name,
    /// Of the workflow, as the run began with it.
    version: u32,
    title: String,
    status: Status,
    waiting_on: Option<Waiting>,
    error: Option<Failure>,
    #[schema(value_type = Object)]
    metadata: Map<String, Value>,
    #[serde(flatten)]
    money: Money,
    created_by: Actor,
    created_at: DateTime,
    updated_at: DateTime,
}

impl WorkflowRunSummary {
    /// `None` for a task that is not a workflow run.
    pub fn new(task: &Task, brief: &Brief) -> Option<Self> {
        let flow = task.progress.flow.as_ref()?;
        Some(Self {
            id: task.id,
            workflow: flow.workflow.clone(),
            version: flow.version,
            title: task.title.clone(),
            status: task.status,
            // Waiting for its own nodes is how a run works.
            waiting_on: task.waiting_on.clone().filter(|waiting| waiting.reason != WaitReason::Children),
            error: task.error.clone(),
            metadata: brief.metadata.clone(),
            money: Money::of(task),
            created_by: task.created_by.clone(),
            created_at: task.created_at,
            updated_at: task.updated_at,
        })
    }
}

#[derive(Serialize, ToSchema)]
pub struct WorkflowRunView {
    #[serde(flatten)]
    summary: WorkflowRunSummary,
    /// With their defaults, and the secret ones masked.
    #[schema(value_type = Object)]
    inputs: Option<Value>,
    /// By `output` node.
    #[schema(value_type = Object)]
    outputs: Map<String, Value>,
    /// By id.
    nodes: BTreeMap<String, NodeView>,
    graph: Vec<GraphNode>,
}

#[derive(Serialize, ToSchema)]
struct NodeView {
    /// One that has not begun is `created`, or `cancelled` once its run has ended.
    status: NodeStatus,
    output: Option<Value>,
    error: Option<Failure>,
    waiting_on: Option<Waiting>,
    /// From when it begins.
    task_id: Option<TaskId>,
    cost_microcents: Microcents,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum NodeStatus {
    Task(Status),
    Skipped(#[schema(inline)] Skipped),
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Skipped {
    Skipped,
}

impl WorkflowRunView {
    pub fn new(WorkflowRun { task: run, brief, revision, nodes }: &WorkflowRun) -> Option<Self> {
        let (blueprint, skipped) = (&revision.blueprint, &run.progress.flow.as_ref()?.skipped);
        let views = nodes.iter().enumerate().map(|(position, task)| NodeView {
            status: match task {
                Some(task) => NodeStatus::Task(task.status),
                None if skipped.contains(&position) => NodeStatus::Skipped(Skipped::Skipped),
                None => {
                    NodeStatus::Task(if run.status.has_ended() { Status::Cancelled } else { Status::Created })
                }
            },
            output: task.as_ref().and_then(|task| task.output.clone()),
            error: task.as_ref().and_then(|task| task.error.clone()),
            waiting_on: task.as_ref().and_then(|task| task.waiting_on.clone()),
            task_id: task.as_ref().map(|task| task.id),
            cost_microcents: task.as_ref().map(|task| task.spend.spent).unwrap_or_default(),
        });
        Some(Self {
            summary: WorkflowRunSummary::new(run, brief)?,
            inputs: brief.input.clone(),
            outputs: blueprint.outputs(nodes),
            nodes: blueprint.workflow.nodes.iter().map(|node| node.id.clone()).zip(views).collect(),
            graph: graph(blueprint),
        })
    }
}
