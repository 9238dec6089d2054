use domain::Timestamp as DateTime;
use domain::access::Actor;
use domain::ids::TaskId;
use domain::names::{GitRef, Name, RepoName};
use domain::settings::Autonomy;
use domain::task::{Brief, Task, TaskKind, WaitReason, Waiting};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::Money;

/// A session is also a task, with the same id. Its turns are that task's children.
#[derive(Serialize, ToSchema)]
pub struct SessionView {
    id: TaskId,
    title: String,
    agent: Option<Name>,
    repo: Option<RepoName>,
    git_ref: Option<GitRef>,
    autonomy: Option<Autonomy>,
    status: SessionStatus,
    /// Of its live turn, if that needs a person.
    waiting_on: Option<Waiting>,
    #[schema(value_type = Object)]
    metadata: Map<String, Value>,
    input_tokens: u64,
    output_tokens: u64,
    #[serde(flatten)]
    money: Money,
    created_by: Actor,
    created_at: DateTime,
    updated_at: DateTime,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum SessionStatus {
    /// It can take a turn.
    Idle,
    /// A turn has not ended.
    Busy,
}

impl SessionView {
    /// `None` for a task that is not a session.
    pub fn new(task: &Task, brief: &Brief) -> Option<Self> {
        (task.kind == TaskKind::Session).then(|| Self {
            id: task.id,
            title: task.title.clone(),
            agent: task.assigned_to.clone(),
            repo: task.workspace.repo.clone(),
            git_ref: task.workspace.git_ref.clone(),
            autonomy: task.progress.autonomy,
            status: if task.status.has_ended() { SessionStatus::Idle } else { SessionStatus::Busy },
            waiting_on: task.waiting_on.clone().filter(|waiting| waiting.reason != WaitReason::Children),
            metadata: brief.metadata.clone(),
            input_tokens: task.input_tokens,
            output_tokens: task.output_tokens,
            money: Money::of(task),
            created_by: task.created_by.clone(),
            created_at: task.created_at,
            updated_at: task.updated_at,
        })
    }
}
