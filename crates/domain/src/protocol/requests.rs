//! The bodies of the requests that file and change tasks.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::base::ids::TaskId;
use crate::base::money::Usd;
use crate::base::names::{ImageId, Name, RepoName};
use crate::base::schema::Schema;
use crate::model::task::Priority;
use crate::model::team::Purpose;
use crate::model::team::assignment::{Requirement, Strategy};

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTask {
    pub title: String,
    pub description: Option<String>,
    /// That its agent is shown with the description.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub images: Vec<ImageId>,
    /// By default the one that `assignment` chooses, or else `assistant`. Null leaves the task `created`.
    #[serde(default, deserialize_with = "given")]
    pub assigned_to: Option<Option<Name>>,
    /// What an agent needs to be chosen for it.
    pub requires: Option<Requirement>,
    /// By default the tenant's.
    pub assignment: Option<Strategy>,
    /// An outside agent that the operator has defined, to do the work in place of our own loop.
    pub executor: Option<String>,
    /// Agents that must all approve its result.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub reviewers: Vec<Name>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub kind: Purpose,
    /// A webhook that is told when it ends or needs a person.
    pub notify_channel: Option<Name>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub priority: Priority,
    /// By default the tenant's `per_task_limit`.
    pub budget_usd: Option<Usd>,
    /// Of work, not counting waits. By default the tenant's `task_defaults`, like the next.
    #[schema(minimum = 1, maximum = 604_800)]
    pub timeout_seconds: Option<u32>,
    #[schema(maximum = 10)]
    pub max_retries: Option<u32>,
    /// It starts when these have completed, and is given their results.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub dependencies: Vec<TaskId>,
    /// A task that is not running. It waits for this one, pays for it, and cancels it with itself.
    pub parent_id: Option<TaskId>,
    /// Its workspace is a checkout of this repository.
    pub repo: Option<RepoName>,
    /// Checked against the agent's `input_schema`.
    pub input: Option<Value>,
    /// By default the agent's.
    pub output_schema: Option<Schema>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    #[schema(value_type = Object)]
    pub metadata: Map<String, Value>,
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewDispatch {
    #[serde(deserialize_with = "crate::base::input::or_default")]
    #[schema(value_type = Object)]
    pub inputs: Map<String, Value>,
    #[serde(deserialize_with = "crate::base::input::or_default")]
    pub priority: Priority,
    /// By default the tenant's `per_task_limit`.
    pub budget_usd: Option<Usd>,
    /// A webhook that is told when it ends or needs a person.
    pub notify_channel: Option<Name>,
    /// Agents that must all find that the outcome was reached.
    #[serde(deserialize_with = "crate::base::input::or_default")]
    pub reviewers: Vec<Name>,
    #[serde(deserialize_with = "crate::base::input::or_default")]
    #[schema(value_type = Object)]
    pub metadata: Map<String, Value>,
}

/// The fields to change.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskEdit {
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub title: Option<String>,
    /// An agent that has already begun is told of the change.
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub description: Option<String>,
    /// Null takes the task off the queue.
    #[serde(deserialize_with = "given")]
    pub assigned_to: Option<Option<Name>>,
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub priority: Option<Priority>,
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub budget_usd: Option<Usd>,
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false, minimum = 1, maximum = 604_800)]
    pub timeout_seconds: Option<u32>,
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false, maximum = 10)]
    pub max_retries: Option<u32>,
    /// Replaces the list, until the task has started.
    #[serde(deserialize_with = "given")]
    #[schema(nullable = false)]
    pub dependencies: Option<Vec<TaskId>>,
    /// A JSON merge patch.
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Object, required = false)]
    pub metadata: Option<Map<String, Value>>,
}

/// Tells a field that is absent from one that is null.
fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Handover {
    /// Another agent to carry on, with its own prompt and model.
    pub assigned_to: Option<Name>,
    pub comment: Option<String>,
    /// Its new budget, what it has spent included.
    pub budget_usd: Option<Usd>,
}
