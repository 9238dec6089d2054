//! Starting and following the runs of workflows.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use domain::base::access::{Actor, Principal, Role};
use domain::base::ids::TaskId;
use domain::base::input::or_default;
use domain::base::money::Usd;
use domain::base::names::Name;
use domain::model::task::TaskKind;
use domain::model::workflow::{Trigger, WorkflowRun};
use domain::protocol::command::{NewWorkflowRun, Steering, UserCommand};
use domain::state::answer::Answer;
use domain::{Command, Refusal, TenantState};
use script::Scope;
use serde::Deserialize;
use serde_json::{Map, Value};
use store::TaskFilter;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::api::configuration::agents;
use crate::api::{Routes, tasks};
use crate::http::app::App;
use crate::http::auth::{Caller, check_not_suspended};
use crate::http::extract::{PageQuery, Path, Query, WaitQuery, each_of};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Render, Rendered, Submission};
use crate::http::threads;
use crate::views::{Page, WorkflowRunSummary, WorkflowRunView};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(run_workflow))
        .routes(routes!(trigger_workflow))
        .routes(routes!(list_workflow_runs))
        .routes(routes!(get_workflow_run))
        .routes(routes!(cancel_workflow_run))
        .routes(routes!(retry_workflow_run))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RunRequest {
    #[serde(default, deserialize_with = "or_default")]
    #[schema(value_type = Object)]
    inputs: Map<String, Value>,
    #[serde(default, deserialize_with = "or_default")]
    #[schema(value_type = Object)]
    metadata: Map<String, Value>,
}

fn show(run: &WorkflowRun) -> Option<Rendered> {
    WorkflowRunView::new(run).map(Rendered::ok)
}

fn show_answer(answer: &Answer) -> Option<Rendered> {
    if let Answer::WorkflowRun(run) = answer { show(run) } else { None }
}

fn show_new(app: &App) -> impl Render {
    let base = format!("{}/v1/workflow-runs", app.public_url);
    move |answer: &Answer| {
        let Answer::WorkflowRun(run) = answer else { return None };
        Some(show(run)?.created().at(format!("{base}/{}", run.task.id)))
    }
}

/// Refuses all that can be known to fail before a run exists.
fn command(tenant_state: &TenantState, id: &Name, request: &Submission) -> Result<UserCommand> {
    let (revision, RunRequest { inputs, metadata }) = (tenant_state.workflow(id)?, request.decode()?);
    let workflow = &revision.blueprint.workflow;
    let launch = workflow.launch(&inputs)?;
    Scope::new(launch.inputs.clone(), workflow.context_entries())
        .map_err(|it| Problem::invalid("inputs", it))?;
    for node in workflow.agent_nodes() {
        agents::check_model(
            &request.app,
            tenant_state,
            &node.cast(&*tenant_state.agent_in(workflow, node)?),
        )?;
    }
    let new = NewWorkflowRun { workflow: id.clone(), revision: revision.id, launch, metadata };
    Ok(UserCommand::RunWorkflow(Box::new(new)))
}

async fn read(app: &App, caller: &Caller, id: TaskId) -> Result<Rendered> {
    let run = caller.reads(app).workflow_run(id).await?;
    Ok(run.as_ref().and_then(show).ok_or(Refusal::NotFound("workflow run"))?)
}

/// Run a workflow's latest version. Bad inputs get 422, and create no run.
#[utoipa::path(
    post, path = "/v1/workflows/{id}/runs", tag = "workflows", security(("bearer" = ["member"])),
    params(WaitQuery), request_body = Option<RunRequest>, responses((status = CREATED, body = WorkflowRunView))
)]
async fn run_workflow(
    caller: Caller,
    Path(id): Path<Name>,
    Query(wait): Query<WaitQuery>,
    request: Submission,
) -> Result<Rendered> {
    let (app, wait) = (&request.app, wait.duration()?);
    let start = || async {
        request.as_user(&caller, command(&*caller.tenant_state(app)?, &id, &request)?, show_new(app)).await
    };
    let started = request.until_current(start).await?;
    tasks::hold(app, &caller, started, wait, |run, _| read(app, &caller, run)).await
}

/// Run a workflow whose trigger is `webhook`. The request is signed by the Standard Webhooks specification.
///
/// A `webhook-id` that comes again gets the first answer.
#[utoipa::path(
    post, path = "/internal/workflow-runs/{tenant}/{workflow}", tag = "workflows", security(()),
    params(("webhook-id" = String, Header), ("webhook-timestamp" = String, Header), ("webhook-signature" = String, Header)),
    request_body = Option<RunRequest>, responses((status = CREATED, body = WorkflowRunView))
)]
async fn trigger_workflow(
    State(app): State<App>,
    Path((tenant, id)): Path<(Name, Name)>,
    request: Request,
) -> Result<Rendered> {
    let headers = request.headers().clone();
    let (request, body) = Submission::unparsed(request, &app).await?;
    let start = || async {
        let tenant_state =
            app.engine.state()?.tenant_named(&tenant).map(Arc::clone).ok_or(Refusal::NotFound("workflow"))?;
        let Trigger::Webhook(trigger) = tenant_state.workflow(&id)?.blueprint.workflow.trigger.clone() else {
            return Err(Refusal::NotFound("workflow").into());
        };
        let delivery = app.signing_key(&tenant_state, &trigger.secret)?.verify(&headers, &body);
        let delivery =
            delivery.map_err(|fault| Problem::new(StatusCode::UNAUTHORIZED, "bad_signature", fault))?;
        check_not_suspended(&tenant_state)?;
        app.quotas.admit_request(&tenant_state.tenant)?;

        let (tenant, id) = (tenant_state.tenant.id, id.clone());
        let request = request.of_delivery(&format!("{tenant} {id} {delivery}"), &body)?;
        let send = async move {
            let (by, command) = (
                Principal { actor: Actor::webhook(), role: Role::Member },
                command(&tenant_state, &id, &request)?,
            );
            request.send(Command::User { tenant, by, command }, show_new(&request.app)).await
        };
        threads::run(Some(tenant), send).await
    };
    request.until_current(start).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RunQuery {
    /// Comma-separated.
    status: Option<String>,
    #[param(value_type = Option<String>)]
    workflow: Option<Name>,
}

/// List workflow runs, newest first.
#[utoipa::path(
    get, path = "/v1/workflow-runs", tag = "workflows", security(("bearer" = ["viewer"])),
    params(RunQuery, PageQuery), responses((status = OK, body = Page<WorkflowRunSummary>))
)]
async fn list_workflow_runs(
    State(app): State<App>,
    caller: Caller,
    Query(RunQuery { status, workflow }): Query<RunQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let statuses = each_of("status", status.as_deref())?;
    let filter =
        TaskFilter { kind: Some(TaskKind::WorkflowRun), statuses, workflow, ..TaskFilter::default() };
    let found = caller.reads(&app).tasks(filter, page.paging::<Uuid, _>()?).await?;
    Ok(Rendered::ok(Page::of(
        found,
        |(task, _)| task.id.to_string(),
        |(task, brief)| WorkflowRunSummary::new(task, brief),
    )))
}

/// Show a workflow run, with each of its nodes.
#[utoipa::path(
    get, path = "/v1/workflow-runs/{id}", tag = "workflows", security(("bearer" = ["viewer"])),
    params(WaitQuery), responses((status = OK, body = WorkflowRunView))
)]
async fn get_workflow_run(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TaskId>,
    Query(wait): Query<WaitQuery>,
) -> Result<Rendered> {
    tasks::wait_for(&app, &caller, id, wait.duration()?).await?;
    read(&app, &caller, id).await
}

/// Cancel a workflow run and its nodes.
#[utoipa::path(
    post, path = "/v1/workflow-runs/{id}/cancel", tag = "workflows", security(("bearer" = ["member"])),
    responses((status = OK, body = WorkflowRunView))
)]
async fn cancel_workflow_run(
    caller: Caller,
    Path(task): Path<TaskId>,
    request: Submission,
) -> Result<Rendered> {
    request.expect_no_fields()?;
    request
        .as_user(&caller, UserCommand::Steer { task, steering: Steering::CancelWorkflowRun }, show_answer)
        .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RetryRequest {
    /// A new limit for the whole run, what it has spent included.
    budget_usd: Option<Usd>,
}

/// Take up a failed run at the node that failed. The nodes that had completed do not run again.
#[utoipa::path(
    post, path = "/v1/workflow-runs/{id}/retry", tag = "workflows", security(("bearer" = ["member"])),
    request_body = Option<RetryRequest>, responses((status = OK, body = WorkflowRunView))
)]
async fn retry_workflow_run(
    caller: Caller,
    Path(task): Path<TaskId>,
    request: Submission,
) -> Result<Rendered> {
    let steering = Steering::RetryWorkflowRun { budget: request.decode::<RetryRequest>()?.budget_usd };
    request.as_user(&caller, UserCommand::Steer { task, steering }, show_answer).await
}
