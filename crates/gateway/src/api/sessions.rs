//! Chat sessions, their turns, and their export.

use crate::api::configuration::repos;
use domain::base::names::ImageId;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use domain::Refusal;
use domain::base::ids::TaskId;
use domain::base::money::Usd;
use domain::base::status::Status;
use domain::model::task::session::NewSession;
use domain::model::task::{Brief, Task, TaskKind};
use domain::protocol::command::{Steering, UserCommand};
use domain::protocol::requests::TaskEdit;
use formats::workflow::Turn;
use serde::Deserialize;
use store::{Paging, TaskFilter};
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::configuration::agents;
use super::tasks::steering::steer;
use super::{Routes, tasks};
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query, WaitQuery};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::{MessageView, Page, SessionView, TaskView};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_session, list_sessions))
        .routes(routes!(get_session, edit_session))
        .routes(routes!(add_turn))
        .routes(routes!(cancel_turn))
        .routes(routes!(list_session_messages))
        .routes(routes!(export_session))
}

pub fn show(task: &Task, brief: &Brief) -> Option<Rendered> {
    Some(Rendered::ok(SessionView::new(task, brief)?).version(task.version))
}

async fn find(app: &App, caller: &Caller, id: TaskId) -> Result<(Task, Brief)> {
    let found = caller.reads(app).task(id).await?.filter(|(task, _)| task.kind == TaskKind::Session);
    Ok(found.ok_or(Refusal::NotFound("session"))?)
}

/// Start a chat with one agent.
#[utoipa::path(
    post, path = "/v1/sessions", tag = "sessions", security(("bearer" = ["member"])),
    request_body = NewSession, responses((status = CREATED, body = SessionView))
)]
async fn create_session(caller: Caller, request: Submission) -> Result<Rendered> {
    let new: Box<NewSession> = request.decode()?;
    agents::check_can_start(&request.app, &*caller.tenant_state(&request.app)?, &new.agent, None)?;
    if let Some((repo, git_ref)) = new.repo.as_ref().zip(new.git_ref.as_ref()) {
        repos::check_ref(&request.app, &*caller.tenant_state(&request.app)?, repo, git_ref).await?;
    }
    tasks::file(&caller, &request, UserCommand::OpenSession(new), Duration::ZERO, show, "/v1/sessions").await
}

/// List sessions, newest first.
#[utoipa::path(
    get, path = "/v1/sessions", tag = "sessions", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<SessionView>))
)]
async fn list_sessions(
    State(app): State<App>,
    caller: Caller,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let filter = TaskFilter { kind: Some(TaskKind::Session), ..TaskFilter::default() };
    let found = caller.reads(&app).tasks(filter, page.paging::<Uuid, _>()?).await?;
    Ok(Rendered::ok(Page::of(
        found,
        |(task, _)| task.id.to_string(),
        |(task, brief)| SessionView::new(task, brief),
    )))
}

/// Show a session.
#[utoipa::path(
    get, path = "/v1/sessions/{id}", tag = "sessions", security(("bearer" = ["viewer"])),
    params(WaitQuery), responses((status = OK, body = SessionView))
)]
async fn get_session(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(wait): Query<WaitQuery>,
) -> Result<Rendered> {
    tasks::read(&app, &caller, id, wait.duration()?, show).await?.ok_or(Refusal::NotFound("session").into())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SessionEdit {
    title: Option<String>,
    budget_usd: Option<Usd>,
}

/// Rename a session, or change its budget.
#[utoipa::path(
    patch, path = "/v1/sessions/{id}", tag = "sessions", security(("bearer" = ["member"])),
    request_body = SessionEdit, responses((status = OK, body = SessionView))
)]
async fn edit_session(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    find(&request.app, &caller, id).await?;
    let SessionEdit { title, budget_usd } = request.decode()?;
    let edit = Box::new(TaskEdit { title, budget_usd, ..TaskEdit::default() });
    steer(&caller, &request, id, Steering::Edit { edit, if_version: request.if_version }, show).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewTurn {
    text: String,
    /// That the agent is shown with it.
    #[serde(default, deserialize_with = "domain::base::input::or_default")]
    images: Vec<ImageId>,
}

/// Say something. The answer is the turn's task; while another turn is live, it is 409.
#[utoipa::path(
    post, path = "/v1/sessions/{id}/turns", tag = "sessions", security(("bearer" = ["member"])),
    params(WaitQuery), request_body = NewTurn, responses((status = CREATED, body = TaskView))
)]
async fn add_turn(
    caller: Caller,
    Path(session): Path<TaskId>,
    Query(wait): Query<WaitQuery>,
    request: Submission,
) -> Result<Rendered> {
    let NewTurn { text, images } = request.decode()?;
    super::images::check(&request.app, &caller, &images).await?;
    let command = UserCommand::AddTurn { session, text, images };
    tasks::file(&caller, &request, command, wait.duration()?, tasks::show_task, "/v1/tasks").await
}

/// Cancel the live turn. The session can take another.
#[utoipa::path(
    post, path = "/v1/sessions/{id}/cancel", tag = "sessions", security(("bearer" = ["member"])),
    responses((status = OK, body = SessionView))
)]
async fn cancel_turn(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    request.expect_no_fields()?;
    steer(&caller, &request, id, Steering::CancelTurn, show).await
}

/// List a session's transcript, oldest first. Each reply has its model, its tokens and its cost.
#[utoipa::path(
    get, path = "/v1/sessions/{id}/messages", tag = "sessions", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<MessageView>))
)]
async fn list_session_messages(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    tasks::transcript(&app, &caller, &find(&app, &caller, id).await?.0, &page).await
}

/// Write the session's completed turns as a workflow, which can be stored and run unchanged.
#[utoipa::path(
    post, path = "/v1/sessions/{id}/export", tag = "sessions", security(("bearer" = ["member"])),
    responses((status = OK, body = Object, content_type = "application/yaml"))
)]
async fn export_session(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Response> {
    request.expect_no_fields()?;
    let (session, brief) = find(&request.app, &caller, id).await?;
    let turns = completed_turns(&request.app, &caller, &session).await?;
    let agent = brief.agent.ok_or_else(|| Problem::internal("the session has no agent"))?;
    let yaml = formats::workflow::export(&session, &agent, &turns)?;
    request.as_user(&caller, UserCommand::NoteExport(id), |_| Some(Rendered::nothing())).await?;
    Ok(([(CONTENT_TYPE, "application/yaml")], yaml).into_response())
}

async fn completed_turns(app: &App, caller: &Caller, session: &Task) -> Result<Vec<Turn>> {
    tasks::check_transcript(session)?;
    let filter = TaskFilter {
        parent_id: Some(session.id),
        statuses: vec![Status::Completed],
        ..TaskFilter::default()
    };
    let turns = caller.reads(app).tasks(filter, Paging::everything()).await?.items;
    // Read second, so that it has all that those turns said. The session's own row may be older than they are.
    let Some((latest, _)) = turns.first() else { return Ok(Vec::new()) };
    let mut messages = caller.reads(app).messages(latest, Paging::everything()).await?.items;
    let turn = |(task, brief): (Task, Brief)| Turn {
        text: brief.description,
        messages: messages.extract_if(.., |message| message.task_id == task.id).map(|it| it.body).collect(),
    };
    Ok(turns.into_iter().rev().map(turn).collect())
}
