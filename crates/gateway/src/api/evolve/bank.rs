//! An agent's harness bank: its versions, rounds, promotion and rollback.

use axum::extract::State;
use domain::base::failure::FailureCode;
use domain::base::ids::TaskId;
use domain::base::input::excerpt;
use domain::base::names::Name;
use domain::base::status::Status;
use domain::model::evolve::bank::NewRound;
use domain::model::task::Task;
use domain::protocol::command::UserCommand;
use domain::state::answer::Answer;
use domain::{Refusal, TenantState};
use store::{Paging, TaskFilter};
use utoipa_axum::routes;

use crate::api::configuration::agents;
use crate::api::{Routes, tasks};
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{Path, Query, WaitQuery};
use crate::http::problem::Result;
use crate::http::submit::{Rendered, Submission};
use crate::views::{BankView, TaskView};

/// Of the agent's failed tasks, and again of its failed runs.
const RECENT_FAILURES: u32 = 50;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_bank))
        .routes(routes!(start_round))
        .routes(routes!(propose_version))
        .routes(routes!(roll_back))
}

fn show(tenant_state: &TenantState, id: &Name) -> Option<Rendered> {
    Some(Rendered::ok(BankView::new(tenant_state, id, &*tenant_state.agent("agent", id).ok()?)))
}

/// Show the versions of an agent's harness, with their lineage and scores.
#[utoipa::path(get, path = "/v1/agents/{id}/bank", tag = "bank", security(("bearer" = ["viewer"])), responses((status = OK, body = BankView)))]
async fn get_bank(State(app): State<App>, caller: Caller, Path(id): Path<Name>) -> Result<Rendered> {
    Ok(show(&*caller.tenant_state(&app)?, &id).ok_or(Refusal::NotFound("agent"))?)
}

/// Start a round. It is a task, whose `output` lists the candidates. A winner's promotion becomes an approval.
#[utoipa::path(
    post, path = "/v1/agents/{id}/bank/rounds", tag = "bank", security(("bearer" = ["admin"])),
    params(WaitQuery), request_body = Option<NewRound>, responses((status = CREATED, body = TaskView))
)]
async fn start_round(
    caller: Caller,
    Path(agent): Path<Name>,
    Query(wait): Query<WaitQuery>,
    request: Submission,
) -> Result<Rendered> {
    let (new, app): (NewRound, _) = (request.decode()?, &request.app);
    agents::check_can_start(app, &*caller.tenant_state(app)?, &agent, None)?;
    let failures = recent_failures(app, &caller, &agent).await?;
    tasks::file(
        &caller,
        &request,
        UserCommand::StartRound { agent, new, failures },
        wait.duration()?,
        tasks::show_task,
        "/v1/tasks",
    )
    .await
}

async fn recent_failures(app: &App, caller: &Caller, agent: &Name) -> Result<Vec<(FailureCode, String)>> {
    let failed = || TaskFilter { statuses: vec![Status::Failed], ..TaskFilter::default() };
    let hidden: Vec<TaskId> = caller
        .tenant_state(app)?
        .cases()
        .filter(|(_, case)| case.held_out)
        .filter_map(|(_, case)| case.from_task)
        .collect();
    let may_be_shown = |task: &Task| {
        task.progress.part.is_none()
            && task.workspace.sealed_at.is_none()
            && ![Some(task.id), task.run_id].iter().flatten().any(|id| hidden.contains(id))
    };
    let mut failures = Vec::new();
    for filter in [
        TaskFilter { assigned_to: Some(agent.clone()), is_top_level: true, ..failed() },
        TaskFilter { developer: Some(agent.clone()), ..failed() },
    ] {
        let found =
            caller.reads(app).tasks(filter, Paging { after: None, limit: RECENT_FAILURES }).await?.items;
        failures.extend(found.iter().filter(|(task, _)| may_be_shown(task)).filter_map(|(task, _)| {
            let error = task.error.as_ref().filter(|error| error.code.is_avoidable())?;
            Some((error.code, format!("Task: {}\n{}", task.title, excerpt(&error.message))))
        }));
    }
    Ok(failures)
}

/// Ask for the promotion of a version that has won, such as one whose first approval was rejected.
#[utoipa::path(
    post, path = "/v1/agents/{id}/bank/{version}/promote", tag = "bank", security(("bearer" = ["admin"])),
    responses((status = CREATED, body = TaskView))
)]
async fn propose_version(
    caller: Caller,
    Path((agent, version)): Path<(Name, u32)>,
    request: Submission,
) -> Result<Rendered> {
    request.expect_no_fields()?;
    tasks::file(
        &caller,
        &request,
        UserCommand::ProposeVersion { agent, version },
        std::time::Duration::ZERO,
        tasks::show_task,
        "/v1/tasks",
    )
    .await
}

/// Give the agent the harness that it had before its present one.
#[utoipa::path(post, path = "/v1/agents/{id}/bank/rollback", tag = "bank", security(("bearer" = ["admin"])), responses((status = OK, body = BankView)))]
async fn roll_back(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    request.expect_no_fields()?;
    let command = UserCommand::RollBack(id.clone());
    request
        .as_user(&caller, command, move |answer: &Answer| {
            if let Answer::TenantState(tenant_state) = answer { show(tenant_state, &id) } else { None }
        })
        .await
}
