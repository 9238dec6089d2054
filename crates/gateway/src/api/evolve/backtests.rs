//! Measuring contestants on a repository's history, or on SWE-bench.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use domain::Refusal;
use domain::base::ids::TaskId;
use domain::base::input::suggestion;
use domain::base::names::Name;
use domain::model::evolve::backtest::{NewBacktest, Quote};
use domain::model::evolve::bank::Case;
use domain::model::evolve::standings::{Field, TrialOutcome};
use domain::model::run::triage::Handling;
use domain::model::task::Task;
use domain::protocol::command::UserCommand;
use domain::protocol::definition::{Definition, DefinitionName};
use serde::Deserialize;
use serde_json::json;
use store::{Paging, TaskFilter};
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::api::configuration::{agents, definitions};
use crate::api::tasks::files;
use crate::api::{Routes, tasks};
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{Path, Query, WaitQuery};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::{BacktestView, CaseView, Prediction, TaskView};

/// Of the cases that are kept, since a round needs some that its proposer has not seen.
const HELD_OUT_EVERY: usize = 4;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(start_backtest))
        .routes(routes!(quote_backtest))
        .routes(routes!(get_backtest))
        .routes(routes!(get_predictions))
        .routes(routes!(keep_cases))
}

/// Refuses all that can be known to fail before anything is spent.
fn checked(caller: &Caller, request: &Submission) -> Result<NewBacktest> {
    let (new, app): (NewBacktest, _) = (request.decode()?, &request.app);
    new.check()?;
    let tenant_state = caller.tenant_state(app)?;
    for contestant in new.contestants() {
        match contestant.model {
            Some(model) => {
                _ = app
                    .model(&tenant_state, Some(model))
                    .map_err(|unusable| Problem::invalid("models", unusable))?
            }
            None => Handling::default()
                .agents()
                .iter()
                .try_for_each(|agent| agents::check_can_start(app, &tenant_state, agent, None))?,
        }
    }
    Ok(new)
}

/// Say what a backtest can cost at most, and start nothing.
#[utoipa::path(
    post, path = "/v1/backtests/quote", tag = "backtests", security(("bearer" = ["member"])),
    request_body = NewBacktest, responses((status = OK, body = Quote))
)]
async fn quote_backtest(caller: Caller, request: Submission) -> Result<Rendered> {
    let per_run = caller.tenant_state(&request.app)?.tenant.settings.value.budget.per_task_limit;
    Ok(Rendered::ok(checked(&caller, &request)?.quote(per_run.microcents())))
}

/// Start a backtest. It is a task of the type `backtest`, and is listed and cancelled as one.
#[utoipa::path(
    post, path = "/v1/backtests", tag = "backtests", security(("bearer" = ["member"])),
    request_body = NewBacktest, responses((status = CREATED, body = TaskView))
)]
async fn start_backtest(caller: Caller, request: Submission) -> Result<Rendered> {
    let command = UserCommand::StartBacktest(Box::new(checked(&caller, &request)?));
    tasks::file(&caller, &request, command, std::time::Duration::ZERO, tasks::show_task, "/v1/backtests")
        .await
}

/// With its children.
async fn find(app: &App, caller: &Caller, id: TaskId) -> Result<(BacktestView, Vec<Task>)> {
    let reads = caller.reads(app);
    let (task, _) = reads.task(id).await?.ok_or(Refusal::NotFound("backtest"))?;
    let children = reads
        .tasks(TaskFilter { parent_id: Some(id), ..TaskFilter::default() }, Paging::everything())
        .await?;
    let children = Vec::from_iter(children.items.into_iter().map(|(child, _)| child));
    Ok((BacktestView::new(&task, &children).ok_or(Refusal::NotFound("backtest"))?, children))
}

/// Show a backtest's report, as far as it has come.
#[utoipa::path(
    get, path = "/v1/backtests/{id}", tag = "backtests", security(("bearer" = ["viewer"])),
    params(WaitQuery), responses((status = OK, body = BacktestView))
)]
async fn get_backtest(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(wait): Query<WaitQuery>,
) -> Result<Rendered> {
    tasks::wait_for(&app, &caller, id, wait.duration()?).await?;
    Ok(Rendered::ok(find(&app, &caller, id).await?.0))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PredictionQuery {
    /// Its name. It is needed if there are several.
    contestant: Option<String>,
}

/// Download a contestant's changes, as the JSON Lines that SWE-bench's harness reads. A run that gave no change has an empty patch.
#[utoipa::path(
    get, path = "/v1/backtests/{id}/predictions", tag = "backtests", security(("bearer" = ["viewer"])),
    params(PredictionQuery), responses((status = OK, body = String, content_type = "text/plain"))
)]
async fn get_predictions(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(query): Query<PredictionQuery>,
) -> Result<Response> {
    let (BacktestView { standings, .. }, children) = find(&app, &caller, id).await?;
    let names = || standings.contestants.iter().map(|it| it.name.as_str());
    let wanted =
        query.contestant.as_deref().or(names().next().filter(|_| names().count() == 1)).unwrap_or_default();
    let place = names()
        .position(|name| name == wanted)
        .ok_or_else(|| Problem::invalid("contestant", suggestion(wanted, names())))?;
    let (model_name_or_path, mut lines) = (&format!("taskyard-{wanted}"), String::new());
    for case in standings.cases.iter().filter(|case| {
        !matches!(case.results[place].outcome, TrialOutcome::NotStarted | TrialOutcome::Running)
    }) {
        let run = children
            .iter()
            .find(|child| Some(child.id) == case.results[place].run_id && child.result.is_some());
        let patch = match run {
            Some(run) => {
                files::read(&app, &caller, run.id, async |workspace| workspace.diff_to_apply().await).await?
            }
            None => String::new(),
        };
        lines += &format!(
            "{}\n",
            json!(Prediction { instance_id: &case.id, model_name_or_path, model_patch: &patch })
        );
    }
    Ok(files::inert("text/plain; charset=utf-8", lines.into_bytes()))
}

/// Keep a backtest's cases for the bank, as the developer's. Every fourth is held out, and one that is there stays as it is.
#[utoipa::path(
    post, path = "/v1/backtests/{id}/cases", tag = "backtests", security(("bearer" = ["admin"])),
    responses((status = OK, body = Vec<CaseView>))
)]
async fn keep_cases(State(app): State<App>, caller: Caller, Path(id): Path<TaskId>) -> Result<Rendered> {
    let (children, mut kept) = (find(&app, &caller, id).await?.1, Vec::new());
    let request = Submission::empty(&app);
    for (place, (_, ticket, _)) in
        Field::of(&children).kept().filter(|(_, it, _)| it.case.real_change.is_some()).enumerate()
    {
        let name: Name = format!("change-{}", ticket.id).parse().map_err(Problem::internal)?;
        let known = caller.tenant_state(&app)?.case(&name).ok();
        let case = known.clone().unwrap_or_else(|| {
            Arc::new(Case { held_out: place % HELD_OUT_EVERY == 0, ..ticket.case.clone() })
        });
        if known.is_none() {
            definitions::put(
                &caller,
                &request,
                DefinitionName::Case(name.clone()),
                Definition::Case(Arc::clone(&case)),
            )
            .await?;
        }
        kept.push(CaseView { id: name.to_string(), case });
    }
    Ok(Rendered::ok(kept))
}
