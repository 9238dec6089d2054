use std::sync::Arc;

use domain::Refusal;
use domain::base::ids::TaskId;
use domain::model::agent::transcript::Message;
use domain::model::evolve::fork::{ForkedFrom, Inheritance, NewFork};
use domain::model::task::TaskKind;
use domain::protocol::command::UserCommand;
use store::Paging;
use utoipa_axum::routes;

use crate::api::{Routes, tasks};
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{Path, Query, WaitQuery};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::TaskView;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(fork_task))
}

/// File a task that starts from this one's transcript and files, as they were after one of its steps.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/fork", tag = "tasks", security(("bearer" = ["member"])),
    params(WaitQuery), request_body = NewFork, responses((status = CREATED, body = TaskView))
)]
async fn fork_task(
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(wait): Query<WaitQuery>,
    request: Submission,
) -> Result<Rendered> {
    let (new, wait, app): (NewFork, _, _) = (request.decode()?, wait.duration()?, &request.app);
    let mut inheritance = inheritance(app, &caller, id, new.step).await?;
    inheritance.from.task_id = id;
    if new.model.is_some() {
        app.model(&*caller.tenant_state(app)?, new.model.clone())
            .map_err(|unusable| Problem::invalid("model", unusable))?;
    }
    let command = UserCommand::Fork { new, inheritance: Arc::new(inheritance) };
    tasks::file(&caller, &request, command, wait, tasks::show_task, "/v1/tasks").await
}

async fn inheritance(app: &App, caller: &Caller, id: TaskId, step: u32) -> Result<Inheritance> {
    let (task, _) = tasks::find(app, caller, id).await?;
    if task.kind != TaskKind::Agent {
        return Err(Refusal::WrongState(format!("only an agent's task has steps; fork one of this one's children, which /v1/tasks?parent_id={id} lists")).into());
    }
    tasks::check_transcript(&task)?;
    if task.workspace_expired {
        return Err(Refusal::Expired("the task's workspace").into());
    }
    let mut messages = caller.reads(app).messages(&task, Paging::everything()).await?.items;
    // What was recorded after the task was read goes with later files. In a session it may be another turn's.
    messages.truncate(task.progress.messages as usize);
    let replies: Vec<_> =
        messages.iter().filter(|it| it.task_id == id && matches!(it.body, Message::Assistant(_))).collect();
    // The files of a step that it inherited lie with its original, which counts no earlier turn of a session.
    let inherited = replies.iter().take_while(|reply| reply.created_at == task.created_at).count() as u32;
    if let Some(from) = task.progress.forked_from.as_deref().filter(|_| step < inherited) {
        let there = (step + from.step).checked_sub(inherited).ok_or_else(|| {
            Problem::invalid("step", "is of an earlier turn of the session; fork that turn")
        })?;
        return Box::pin(inheritance(app, caller, from.task_id, there)).await;
    }
    let (kept, files) = match replies.get(step as usize) {
        Some(next) => (next.position as usize, next.files.clone().unwrap_or_default()),
        None if replies.is_empty() => {
            return Err(Refusal::WrongState("the task has taken no step yet".to_owned()).into());
        }
        None if replies.len() == step as usize => (messages.len(), task.workspace.files.clone()),
        None => return Err(Problem::invalid("step", format!("the task has taken {} steps", replies.len()))),
    };
    messages.truncate(kept);
    let earlier = task.progress.forked_from.as_deref().map(|from| from.inherited_cost_microcents);
    let inherited_cost_microcents = messages
        .iter()
        .filter(|it| it.task_id == id)
        .filter_map(|it| it.cost)
        .chain(earlier)
        .fold(Default::default(), std::ops::Add::add);
    Ok(Inheritance {
        from: ForkedFrom { task_id: id, step, inherited_cost_microcents },
        messages: messages.into_iter().map(|it| Arc::new(it.body)).collect(),
        workspace: domain::model::task::workspace::Workspace { files, ..task.workspace },
    })
}
