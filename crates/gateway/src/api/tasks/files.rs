//! What a task made, as of its last recorded step.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use domain::Refusal;
use domain::base::ids::TaskId;
use domain::model::run::verification::ChangedFile;
use utoipa_axum::routes;
use workspace::Workspace;

use crate::api::{Routes, tasks};
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query};
use crate::http::problem::Result;
use crate::http::submit::Rendered;
use crate::views::Page;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_diff)).routes(routes!(list_files)).routes(routes!(get_file))
}

/// Reads from the task's workspace, which may have been worked in on another machine.
pub async fn read<T>(
    app: &App,
    caller: &Caller,
    id: TaskId,
    read: impl AsyncFnOnce(&Workspace<'_>) -> Result<T, workspace::Error>,
) -> Result<T> {
    let (task, _) = tasks::find(app, caller, id).await?;
    if task.workspace_expired {
        return Err(Refusal::Expired("the task's workspace").into());
    }
    let workspaces = app.workspaces.with(Arc::new(app.archive_of(caller.tenant())));
    let workspace = workspaces.open(caller.tenant(), &task.workspace);
    workspace.gather().await?;
    Ok(read(&workspace).await?)
}

/// An agent wrote it, so no browser may take it for a page.
pub fn inert(content_type: &str, bytes: Vec<u8>) -> Response {
    (
        [
            (CONTENT_TYPE, content_type),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (CONTENT_SECURITY_POLICY, "sandbox"),
        ],
        bytes,
    )
        .into_response()
}

/// Show all that a task has changed, as a patch.
#[utoipa::path(
    get, path = "/v1/tasks/{id}/diff", tag = "tasks", security(("bearer" = ["viewer"])),
    responses((status = OK, body = String, content_type = "text/plain"))
)]
async fn get_diff(State(app): State<App>, caller: Caller, Path(id): Path<TaskId>) -> Result<Response> {
    let diff = read(&app, &caller, id, async |workspace| workspace.diff().await).await?;
    Ok(inert("text/plain; charset=utf-8", diff))
}

/// List the files that a task has added, modified or deleted.
#[utoipa::path(
    get, path = "/v1/tasks/{id}/files", tag = "tasks", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<ChangedFile>))
)]
async fn list_files(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let (paging, as_of_seq) = (page.paging::<String, _>()?, caller.tenant_state(&app)?.seq);
    let mut files = read(&app, &caller, id, async |workspace| workspace.changed_files().await).await?;
    files.sort_by(|a, b| a.path.cmp(&b.path));
    let views = files.into_iter().map(|file| (file.path.clone(), file));
    Ok(Rendered::ok(Page::slice(views, paging, as_of_seq)))
}

/// Download a file of a task's workspace. The path may have slashes.
#[utoipa::path(
    get, path = "/v1/tasks/{id}/files/{*path}", tag = "tasks", security(("bearer" = ["viewer"])),
    responses((status = OK, content_type = "application/octet-stream"))
)]
async fn get_file(
    State(app): State<App>,
    caller: Caller,
    Path((id, path)): Path<(TaskId, String)>,
) -> Result<Response> {
    let bytes = read(&app, &caller, id, async move |workspace| workspace.download(&path).await).await?;
    Ok(inert("application/octet-stream", bytes.ok_or(Refusal::NotFound("file"))?))
}
