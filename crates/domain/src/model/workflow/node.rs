//! The kinds of node, and their fields.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::base::input::or_default;
use crate::base::names::HostName;
use crate::base::schema::Schema;
use crate::model::agent::Agent;
use crate::model::agent::tool::ToolName;
use crate::model::tenant::settings::{Alias, ModelRef};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub id: String,
    #[serde(flatten)]
    pub kind: NodeKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, strum::EnumDiscriminants)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum_discriminants(
    name(NodeType),
    derive(Serialize, Deserialize, ToSchema),
    serde(rename_all = "snake_case")
)]
pub enum NodeKind {
    Input,
    Agent(Box<AgentNode>),
    HumanGate(GateNode),
    Condition(ConditionNode),
    Transform(TransformNode),
    Parallel(ParallelNode),
    Merge(MergeNode),
    Output,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentNode {
    /// One of the file's `agents`, or else of the tenant's.
    pub agent_ref: String,
    pub prompt_template: String,
    /// A template, added to the agent's prompt.
    pub system_prompt_append: Option<String>,
    /// A subset of the agent's.
    pub tools: Option<Vec<ToolName>>,
    pub model: Option<ModelChoice>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub max_tokens: Option<NonZeroU32>,
    pub output_schema: Option<Schema>,
    /// Of work, not counting waits.
    pub timeout_ms: Option<u64>,
    pub retry: Option<Retry>,
    #[serde(default, deserialize_with = "or_default")]
    pub credentials: Vec<NodeCredential>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a model's name, an alias, or `{provider, model}`")]
pub enum ModelChoice {
    /// A model of the agent's provider, or an alias.
    Named(String),
    Exact(ModelRef),
}

impl AgentNode {
    /// `agent` with this node's model and its limit on a reply.
    pub fn cast(&self, agent: &Agent) -> Agent {
        let (provider, model) = match self.model.clone() {
            None => (agent.provider.clone(), agent.model.clone()),
            Some(ModelChoice::Named(alias)) if alias.parse::<Alias>().is_ok() => (None, Some(alias)),
            Some(ModelChoice::Named(model)) => (agent.provider.clone(), Some(model)),
            Some(ModelChoice::Exact(exact)) => (Some(exact.provider), Some(exact.model)),
        };
        Agent { provider, model, max_tokens: self.max_tokens.or(agent.max_tokens), ..agent.clone() }
    }
}

/// After a failure that may not happen again. The node carries on from its last step.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    pub max: u32,
    #[serde(default)]
    pub backoff: Backoff,
}

/// How the wait grows from its first second.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Backoff {
    Fixed,
    Linear,
    #[default]
    Exponential,
}

impl Backoff {
    /// `retry` counts from 1.
    pub(crate) fn wait_ms(self, retry: u32) -> u64 {
        1000 * match self {
            Self::Fixed => 1,
            Self::Linear => retry.into(),
            Self::Exponential => 1 << (retry - 1),
        }
    }
}

/// A header that the server adds to `http_request`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeCredential {
    /// One of the agent's `allowed_domains`, and of the secret's `hosts`.
    pub host: HostName,
    pub header: String,
    /// An input of the type `secret`.
    pub input: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GateNode {
    pub gate_type: GateType,
    pub message_template: Option<String>,
    /// For the type `input`: the answers that it takes, with commas or line ends between them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options_template: Option<String>,
    /// The name or id of the key or user who decides. Admins also may.
    pub assignee: Option<String>,
    /// In place of the tenant's `approval_timeout`.
    pub timeout_ms: Option<u64>,
    pub timeout_action: Option<TimeoutAction>,
    #[serde(default)]
    pub on_reject: OnReject,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateType {
    Approval,
    /// Approving takes a `payload`.
    Input,
    /// Changes may be requested, which counts as a rejection.
    Review,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TimeoutAction {
    Reject,
    Approve,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnReject {
    #[default]
    Fail,
    Continue,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ConditionNode {
    /// JavaScript.
    pub expression: String,
    pub branches: Vec<Branch>,
    /// The node to go to when no branch matches.
    pub default: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Branch {
    /// Text, a number, a boolean or null.
    pub when: Value,
    pub target_node: String,
}

impl ConditionNode {
    /// By JavaScript's `===`, to which 1 and 1.0 are the same.
    pub fn target(&self, value: &Value) -> Option<&str> {
        let is_equal = |when: &Value| when == value || when.is_number() && when.as_f64() == value.as_f64();
        let taken = self.branches.iter().find(|branch| is_equal(&branch.when));
        taken.map(|branch| branch.target_node.as_str()).or(self.default.as_deref())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TransformNode {
    /// JavaScript.
    pub transform: String,
    pub output_schema: Option<Schema>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ParallelNode {
    pub parallel_of: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeNode {
    pub merge_strategy: MergeStrategy,
    /// For `custom`: JavaScript that reads the list `branches`.
    pub merge_fn: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MergeStrategy {
    /// A list of the outputs.
    Concat,
    /// One object, in which a later branch's field wins.
    ObjectMerge,
    First,
    Custom,
}
