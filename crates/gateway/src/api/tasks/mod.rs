//! Filing and reading tasks.

pub mod approvals;
pub mod board;
pub mod files;
pub mod steering;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::extract::State;
use domain::Refusal;
use domain::base::ids::TaskId;
use domain::model::task::{Brief, Comment, Task};
use domain::model::team::assignment::Strategy;
use domain::protocol::command::UserCommand;
use domain::protocol::requests::NewTask;
use domain::state::answer::Answer;
use serde::Deserialize;
use tokio::time::{Instant, sleep_until};
use utoipa_axum::routes;

use super::Routes;
use super::configuration::agents;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query, WaitQuery};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::http::threads;
use crate::views::{MessageView, Page, TaskView};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_task))
        .routes(routes!(get_task))
        .routes(routes!(list_messages))
        .routes(routes!(list_comments))
}

/// How a task is shown: as itself, or as a loop run. `None` if it is not of that kind.
pub type Show = fn(&Task, &Brief) -> Option<Rendered>;

pub fn show_task(task: &Task, brief: &Brief) -> Option<Rendered> {
    Some(Rendered::ok(TaskView::new(task, brief)).version(task.version))
}

pub async fn find(app: &App, caller: &Caller, id: TaskId) -> Result<(Task, Brief)> {
    Ok(caller.reads(app).task(id).await?.ok_or(Refusal::NotFound("task"))?)
}

/// Waits until the task has ended or needs a person, the time is up, or the server is closing.
/// Returns the task if it was seen coming to rest.
pub async fn wait_for(
    app: &App,
    caller: &Caller,
    id: TaskId,
    patience: Duration,
) -> Result<Option<Arc<Task>>> {
    let deadline = Instant::now() + patience;
    loop {
        let news = app.engine.feed().at_rest(id);
        // Memory holds every live task, so waiting costs no query.
        let is_busy = caller.tenant_state(app)?.task(id).is_ok_and(|task| !task.is_at_rest());
        if !is_busy {
            return Ok(None);
        }
        tokio::select! {
            seen = news => if let Some(task) = seen.filter(|task| task.is_at_rest()) {
                return Ok(Some(task));
            },
            _ = app.closing.run_until_cancelled(app.engine.following()) => return Ok(None),
            () = sleep_until(deadline) => return Ok(None),
        }
    }
}

/// Sends a command that files a task, and holds the answer if asked to.
pub async fn file(
    caller: &Caller,
    request: &Submission,
    command: UserCommand,
    wait: Duration,
    show: Show,
    collection: &str,
) -> Result<Rendered> {
    let base = format!("{}{collection}", request.app.public_url);
    let as_filed = Arc::new(OnceLock::new());
    let note = Arc::clone(&as_filed);
    let render = move |answer: &Answer| {
        let Answer::Task { task, brief, is_new } = answer else { return None };
        note.get_or_init(|| Arc::clone(brief));
        Some(show(task, brief)?.created_if(*is_new).at(format!("{base}/{}", task.id)))
    };
    let filed = request.as_user(caller, command, render).await?;
    let read_again = |id, seen: Option<Arc<Task>>| async move {
        let shown = match seen.filter(|task| !task.progress.is_brief_edited).zip(as_filed.get()) {
            Some((task, brief)) => show(&task, brief),
            // Boxed, or every request that waits would carry room for a query.
            None => {
                Box::pin(find(&request.app, caller, id)).await.map(|(task, brief)| show(&task, &brief))?
            }
        };
        Ok(shown.ok_or(Refusal::NotFound("task"))?)
    };
    hold(&request.app, caller, filed, wait, read_again).await
}

/// Holds the answer about new work until that has come to rest, and then brings it up to date.
pub async fn hold<F: Future<Output = Result<Rendered>>>(
    app: &App,
    caller: &Caller,
    filed: Rendered,
    wait: Duration,
    read_again: impl FnOnce(TaskId, Option<Arc<Task>>) -> F,
) -> Result<Rendered> {
    #[derive(Deserialize)]
    struct Filed {
        id: TaskId,
    }

    if wait.is_zero() {
        return Ok(filed);
    }
    let Filed { id } = serde_json::from_str(&filed.body).map_err(Problem::internal)?;
    // The write is acknowledged even if what came of it cannot be read.
    let seen = wait_for(app, caller, id, wait).await.unwrap_or_default();
    Ok(read_again(id, seen).await.into_iter().fold(filed, Rendered::updated_to))
}

/// File a task.
#[utoipa::path(
    post, path = "/v1/tasks", tag = "tasks", security(("bearer" = ["member"])),
    params(WaitQuery), request_body = NewTask, responses((status = CREATED, body = TaskView))
)]
async fn create_task(caller: Caller, Query(wait): Query<WaitQuery>, request: Submission) -> Result<Rendered> {
    let (new, wait): (NewTask, _) = (request.decode()?, wait.duration()?);
    if let Some(schema) = new.output_schema.clone() {
        threads::run(Some(caller.tenant()), async move { schema.check("output_schema") }).await?;
    }
    super::images::check(&request.app, &caller, &new.images).await?;
    let tenant_state = caller.tenant_state(&request.app)?;
    let is_chosen =
        new.assignment.unwrap_or(tenant_state.tenant.settings.value.assignment.strategy) != Strategy::Manual;
    new.reviewers
        .iter()
        .try_for_each(|reviewer| agents::check_can_start(&request.app, &tenant_state, reviewer, None))?;
    if let Some(agent) =
        &new.assigned_to.clone().unwrap_or((!is_chosen).then(domain::model::agent::assistant))
    {
        match tenant_state.agent("assigned_to", agent).is_ok_and(|agent| agent.input_schema.is_some()) {
            true => {
                let (app, agent, input) =
                    (request.app.clone(), agent.clone(), new.input.clone().unwrap_or_default());
                let check = async move { agents::check_can_start(&app, &tenant_state, &agent, Some(&input)) };
                threads::run(Some(caller.tenant()), check).await?
            }
            false => agents::check_can_start(&request.app, &tenant_state, agent, None)?,
        }
    }
    file(&caller, &request, UserCommand::FileTask(Box::new(new)), wait, show_task, "/v1/tasks").await
}

/// Show a task.
#[utoipa::path(
    get, path = "/v1/tasks/{id}", tag = "tasks", security(("bearer" = ["viewer"])),
    params(WaitQuery), responses((status = OK, body = TaskView))
)]
async fn get_task(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(wait): Query<WaitQuery>,
) -> Result<Rendered> {
    read(&app, &caller, id, wait.duration()?, show_task).await?.ok_or(Refusal::NotFound("task").into())
}

pub async fn read(
    app: &App,
    caller: &Caller,
    id: TaskId,
    wait: Duration,
    show: Show,
) -> Result<Option<Rendered>> {
    if !wait.is_zero() {
        wait_for(app, caller, id, wait).await?;
    }
    Ok(caller.reads(app).task(id).await?.and_then(|(task, brief)| show(&task, &brief)))
}

/// List a task's transcript, oldest first.
#[utoipa::path(
    get, path = "/v1/tasks/{id}/messages", tag = "tasks", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<MessageView>))
)]
async fn list_messages(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    transcript(&app, &caller, &find(&app, &caller, id).await?.0, &page).await
}

pub fn check_transcript(task: &Task) -> Result<()> {
    if task.transcript_expired { Err(Refusal::Expired("the task's transcript").into()) } else { Ok(()) }
}

pub async fn transcript(app: &App, caller: &Caller, task: &Task, page: &PageQuery) -> Result<Rendered> {
    check_transcript(task)?;
    let found = caller.reads(app).own_messages(task, page.paging::<u32, _>()?).await?;
    Ok(Rendered::ok(Page::of(found, |message| message.position.to_string(), MessageView::new)))
}

/// List a task's comments, oldest first.
#[utoipa::path(
    get, path = "/v1/tasks/{id}/comments", tag = "tasks", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<Comment>))
)]
async fn list_comments(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    find(&app, &caller, id).await?;
    let found = caller.reads(&app).comments(id, page.paging::<u32, _>()?).await?;
    Ok(Rendered::ok(Page::of(found, |comment| comment.number.to_string(), Comment::clone)))
}
