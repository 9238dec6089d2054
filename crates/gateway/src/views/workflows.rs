use std::collections::BTreeMap;

use domain::Timestamp as DateTime;
use domain::base::access::Actor;
use domain::base::failure::Failure;
use domain::base::ids::TaskId;
use domain::base::money::Microcents;
use domain::base::names::Name;
use domain::base::status::Status;
use domain::model::task::{Brief, Task, WaitReason, Waiting};
use domain::model::workflow::{Blueprint, Input, NodeType, Revision, Trigger, WorkflowRun};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use store::StoredVersion;
use utoipa::ToSchema;

use super::{Money, Place};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkflowSummary {
    pub id: Name,
    #[serde(flatten)]
    pub version: VersionView,
    pub name: Option<String>,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub inputs: Vec<Input>,
    pub trigger: Trigger,
    /// Of a schedule.
    pub next_run_at: Option<DateTime>,
    /// Of a webhook trigger.
    pub webhook_path: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct VersionView {
    /// Counts from 1, and rises when the file's text changes. It is the `ETag`.
    pub version: u32,
    pub saved_by: Actor,
    pub saved_at: DateTime,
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

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkflowView {
    #[serde(flatten)]
    pub summary: WorkflowSummary,
    pub metadata: Option<Value>,
    pub graph: Vec<GraphNode>,
    /// The file, byte for byte.
    pub source: String,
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

#[derive(Serialize, Deserialize, ToSchema)]
pub struct GraphNode {
    pub id: String,
    pub r#type: NodeType,
    /// The nodes from which a control edge leads to it.
    pub after: Vec<String>,
    /// The nodes that it waits for because its templates read them.
    pub reads: Vec<String>,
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
#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkflowRunSummary {
    pub id: TaskId,
    pub workflow: Name,
    /// Of the workflow, as the run began with it.
    pub version: u32,
    pub title: String,
    pub status: Status,
    pub waiting_on: Option<Waiting>,
    pub error: Option<Failure>,
    #[schema(value_type = Object)]
    pub metadata: Map<String, Value>,
    #[serde(flatten)]
    pub money: Money,
    pub created_by: Actor,
    pub created_at: DateTime,
    pub updated_at: DateTime,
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

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkflowRunView {
    #[serde(flatten)]
    pub summary: WorkflowRunSummary,
    /// With their defaults, and the secret ones masked.
    #[schema(value_type = Object)]
    pub inputs: Option<Value>,
    /// By `output` node.
    #[schema(value_type = Object)]
    pub outputs: Map<String, Value>,
    /// By id.
    pub nodes: BTreeMap<String, NodeView>,
    pub graph: Vec<GraphNode>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NodeView {
    /// One that has not begun is `created`, or `cancelled` once its run has ended.
    pub status: NodeStatus,
    pub output: Option<Value>,
    pub error: Option<Failure>,
    pub waiting_on: Option<Waiting>,
    /// From when it begins.
    pub task_id: Option<TaskId>,
    pub cost_microcents: Microcents,
    pub unconfirmed_microcents: Microcents,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum NodeStatus {
    Task(Status),
    Skipped(#[schema(inline)] Skipped),
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Skipped {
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
            unconfirmed_microcents: task.as_ref().map(|task| task.spend.unconfirmed).unwrap_or_default(),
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
