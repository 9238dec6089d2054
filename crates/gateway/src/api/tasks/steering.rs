//! Changing a task once it is filed.

use domain::base::ids::TaskId;
use domain::base::names::ImageId;
use domain::base::names::Name;
use domain::model::task::Comment;
use domain::protocol::command::{Steering, UserCommand};
use domain::protocol::requests::{Handover, TaskEdit};
use domain::state::answer::Answer;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Show, show_task};
use crate::api::configuration::agents;
use crate::api::{Routes, tasks};
use crate::http::auth::Caller;
use crate::http::extract::Path;
use crate::http::problem::Result;
use crate::http::submit::{Rendered, Submission};
use crate::views::TaskView;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(edit_task))
        .routes(routes!(cancel_task))
        .routes(routes!(pause_task))
        .routes(routes!(resume_task))
        .routes(routes!(reopen_task))
        .routes(routes!(add_comment))
}

pub async fn steer(
    caller: &Caller,
    request: &Submission,
    task: TaskId,
    steering: Steering,
    show: Show,
) -> Result<Rendered> {
    let render = move |answer: &Answer| match answer {
        Answer::Task { task, brief, .. } => show(task, brief),
        Answer::Comment(comment) => Some(Rendered::ok(comment).created()),
        _ => None,
    };
    request.as_user(caller, UserCommand::Steer { task, steering }, render).await
}

async fn check_assignee(
    caller: &Caller,
    request: &Submission,
    task: TaskId,
    agent: Option<&Name>,
) -> Result<()> {
    let Some(agent) = agent else { return Ok(()) };
    let (_, brief) = tasks::find(&request.app, caller, task).await?;
    agents::check_can_start(
        &request.app,
        &*caller.tenant_state(&request.app)?,
        agent,
        Some(&brief.input.unwrap_or_default()),
    )
}

/// Edit a live task, assign it, or change its budget.
#[utoipa::path(
    patch, path = "/v1/tasks/{id}", tag = "tasks", security(("bearer" = ["member"])),
    request_body = TaskEdit, responses((status = OK, body = TaskView))
)]
async fn edit_task(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    let edit: Box<TaskEdit> = request.decode()?;
    check_assignee(&caller, &request, id, edit.assigned_to.as_ref().and_then(Option::as_ref)).await?;
    steer(&caller, &request, id, Steering::Edit { edit, if_version: request.if_version }, show_task).await
}

/// Cancel a task and its descendants. Nothing starts afterwards.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/cancel", tag = "tasks", security(("bearer" = ["member"])),
    responses((status = OK, body = TaskView))
)]
async fn cancel_task(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    request.expect_no_fields()?;
    steer(&caller, &request, id, Steering::Cancel, show_task).await
}

/// Pause a task and its descendants, each at its next step.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/pause", tag = "tasks", security(("bearer" = ["member"])),
    responses((status = OK, body = TaskView))
)]
async fn pause_task(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    request.expect_no_fields()?;
    steer(&caller, &request, id, Steering::Pause, show_task).await
}

/// Lift a pause.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/resume", tag = "tasks", security(("bearer" = ["member"])),
    request_body = Option<Handover>, responses((status = OK, body = TaskView))
)]
async fn resume_task(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    let handover: Handover = request.decode()?;
    check_assignee(&caller, &request, id, handover.assigned_to.as_ref()).await?;
    steer(&caller, &request, id, Steering::Resume(handover), show_task).await
}

/// Put an ended task back on the queue, with its transcript and its files.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/reopen", tag = "tasks", security(("bearer" = ["member"])),
    request_body = Option<Handover>, responses((status = OK, body = TaskView))
)]
async fn reopen_task(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    let handover: Handover = request.decode()?;
    check_assignee(&caller, &request, id, handover.assigned_to.as_ref()).await?;
    steer(&caller, &request, id, Steering::Reopen(handover), show_task).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewComment {
    body: String,
    /// That the agent is shown with it.
    #[serde(default, deserialize_with = "domain::base::input::or_default")]
    images: Vec<ImageId>,
}

/// Comment on a task. The agent reads it at its next model call, and does not finish with it unread.
#[utoipa::path(
    post, path = "/v1/tasks/{id}/comments", tag = "tasks", security(("bearer" = ["member"])),
    request_body = NewComment, responses((status = CREATED, body = Comment))
)]
async fn add_comment(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    let NewComment { body, images } = request.decode()?;
    crate::api::images::check(&request.app, &caller, &images).await?;
    steer(&caller, &request, id, Steering::Comment { body, images }, show_task).await
}
