use axum::extract::State;
use domain::Refusal;
use domain::base::ids::TaskId;
use domain::base::money::Usd;
use domain::base::names::RepoName;
use domain::model::run::NewRun;
use domain::model::task::{Brief, Task, TaskKind};
use domain::protocol::command::{Steering, UserCommand};
use serde::Deserialize;
use store::BoardColumn;
use store::TaskFilter;
use utoipa::IntoParams;
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use crate::api::configuration::agents;
use crate::api::tasks::steering::steer;
use crate::api::{Routes, images, tasks};
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query, WaitQuery, each_of};
use crate::http::problem::Result;
use crate::http::submit::{Rendered, Submission};
use crate::views::{Page, RunView};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(submit_ticket))
        .routes(routes!(list_runs))
        .routes(routes!(get_run))
        .routes(routes!(cancel_run))
        .routes(routes!(retry_run))
}

pub fn show_run(task: &Task, brief: &Brief) -> Option<Rendered> {
    RunView::new(task, brief).map(Rendered::ok)
}

/// Hand over a ticket. One that has a live run gets that run, updated if its text has changed.
#[utoipa::path(
    post, path = "/internal/loop-runs", tag = "loop runs", security(("bearer" = ["intake"])),
    params(WaitQuery), request_body = NewRun, responses((status = CREATED, body = RunView), (status = OK, body = RunView))
)]
async fn submit_ticket(
    caller: Caller,
    Query(wait): Query<WaitQuery>,
    request: Submission,
) -> Result<Rendered> {
    let (new, wait): (NewRun, _) = (request.decode()?, wait.duration()?);
    {
        let tenant_state = caller.tenant_state(&request.app)?;
        tenant_state.tenant.settings.value.loop_engineering.permits(&new.repo)?;
        new.handling()?
            .agents()
            .iter()
            .try_for_each(|agent| agents::check_can_start(&request.app, &tenant_state, agent, None))?;
    }
    images::check(&request.app, &caller, &new.images).await?;
    tasks::file(&caller, &request, UserCommand::SubmitTicket(Box::new(new)), wait, show_run, "/v1/loop-runs")
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RunQuery {
    /// Comma-separated.
    status: Option<String>,
    #[param(value_type = Option<String>)]
    repo: Option<RepoName>,
    /// As on the board. `needs_person` finds those that wait for somebody, whatever their status.
    column: Option<BoardColumn>,
}

/// List loop runs, newest first.
#[utoipa::path(
    get, path = "/v1/loop-runs", tag = "loop runs", security(("bearer" = ["viewer"])),
    params(RunQuery, PageQuery), responses((status = OK, body = Page<RunView>))
)]
async fn list_runs(
    State(app): State<App>,
    caller: Caller,
    Query(query): Query<RunQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let run_statuses = each_of("status", query.status.as_deref())?;
    let filter = TaskFilter {
        kind: Some(TaskKind::LoopRun),
        // A backtest lists its own.
        is_top_level: true,
        run_statuses,
        run_repo: query.repo,
        column: query.column,
        ..TaskFilter::default()
    };
    let found = caller.reads(&app).tasks(filter, page.paging::<Uuid, _>()?).await?;
    Ok(Rendered::ok(Page::of(
        found,
        |(task, _)| task.id.to_string(),
        |(task, brief)| RunView::new(task, brief),
    )))
}

/// Show a loop run.
#[utoipa::path(
    get, path = "/v1/loop-runs/{id}", tag = "loop runs", security(("bearer" = ["viewer"])),
    params(WaitQuery), responses((status = OK, body = RunView))
)]
async fn get_run(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(wait): Query<WaitQuery>,
) -> Result<Rendered> {
    tasks::read(&app, &caller, id, wait.duration()?, show_run)
        .await?
        .ok_or(Refusal::NotFound("loop run").into())
}

/// Cancel a loop run. No push starts afterwards.
#[utoipa::path(
    post, path = "/v1/loop-runs/{id}/cancel", tag = "loop runs", security(("bearer" = ["member"])),
    responses((status = OK, body = RunView))
)]
async fn cancel_run(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    request.expect_no_fields()?;
    steer(&caller, &request, id, Steering::CancelRun, show_run).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Revival {
    comment: Option<String>,
    /// Its new budget, what it has spent included.
    budget_usd: Option<Usd>,
}

/// Revive a run that is blocked, or that ended without a change.
#[utoipa::path(
    post, path = "/v1/loop-runs/{id}/retry", tag = "loop runs", security(("bearer" = ["member"])),
    request_body = Option<Revival>, responses((status = OK, body = RunView))
)]
async fn retry_run(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    let Revival { comment, budget_usd: budget } = request.decode()?;
    steer(&caller, &request, id, Steering::RetryRun { comment, budget }, show_run).await
}
