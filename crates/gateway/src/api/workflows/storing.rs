//! Storing workflows, and their versions.

use std::sync::Arc;

use axum::extract::{Request, State};
use domain::base::names::{Name, SecretName};
use domain::model::agent::Agent;
use domain::model::workflow::{Blueprint, Revision};
use domain::protocol::command::UserCommand;
use domain::protocol::definition::DefinitionName;
use domain::state::answer::Answer;
use domain::{Refusal, TenantState};
use formats::workflow::Tenant;
use utoipa_axum::routes;

use crate::api::Routes;
use crate::api::configuration::{agents, definitions};
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::{Page, VersionView, WorkflowSummary, WorkflowView};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_workflows))
        .routes(routes!(put_workflow, get_workflow, delete_workflow))
        .routes(routes!(list_workflow_versions))
        .routes(routes!(get_workflow_version))
        .routes(routes!(get_workflow_schema))
}

fn read_file(app: &App, tenant_state: &TenantState, id: &Name, file: &[u8]) -> Result<Blueprint> {
    let check_models =
        |agent: &Agent| agents::check_models(app, tenant_state, agent).map_err(|problem| problem.detail);
    let check_signing_key =
        |name: &SecretName| app.signing_key(tenant_state, name).map(drop).map_err(|it| it.to_string());
    let tenant =
        Tenant { tenant_state, id, check_models: &check_models, check_signing_key: &check_signing_key };
    formats::workflow::read(file, Some(&tenant)).map_err(Problem::faulty_file)
}

/// Store a workflow file as its next version. A bad file gets every fault at once, in `faults`.
///
/// The same text again changes nothing. Runs keep the version that they began with.
#[utoipa::path(
    put, path = "/v1/workflows/{id}", tag = "workflows", security(("bearer" = ["admin"])),
    request_body(content = Object, description = "The file, as `/workflow.schema.json` describes it."),
    responses((status = OK, body = WorkflowView), (status = CREATED, body = WorkflowView))
)]
async fn put_workflow(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Name>,
    request: Request,
) -> Result<Rendered> {
    let (request, file) = Submission::unparsed(request, &app).await?;
    let (tenant_state, place) = (caller.tenant_state(&app)?, definitions::place(&app, &caller)?);
    let blueprint = Arc::new(read_file(&app, &tenant_state, &id, &file)?);
    let render = move |answer: &Answer| {
        let Answer::Workflow { revision, next_run_at, is_new } = answer else { return None };
        Some(
            Rendered::ok(WorkflowView::new(revision, *next_run_at, &place))
                .version(revision.version)
                .created_if(*is_new),
        )
    };
    request
        .as_user(&caller, UserCommand::StoreWorkflow { blueprint, if_version: request.if_version }, render)
        .await
}

/// Show a workflow's latest version.
#[utoipa::path(
    get, path = "/v1/workflows/{id}", tag = "workflows", security(("bearer" = ["viewer"])),
    responses((status = OK, body = WorkflowView))
)]
async fn get_workflow(State(app): State<App>, caller: Caller, Path(id): Path<Name>) -> Result<Rendered> {
    let (tenant_state, place) = (caller.tenant_state(&app)?, definitions::place(&app, &caller)?);
    let revision = tenant_state.workflow(&id)?;
    Ok(Rendered::ok(WorkflowView::new(&revision, tenant_state.next_run_of(&id), &place))
        .version(revision.version))
}

/// List the workflows.
#[utoipa::path(
    get, path = "/v1/workflows", tag = "workflows", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<WorkflowSummary>))
)]
async fn list_workflows(
    State(app): State<App>,
    caller: Caller,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let (tenant_state, place) = (caller.tenant_state(&app)?, definitions::place(&app, &caller)?);
    let view = |revision: &Arc<Revision>| {
        let id = &revision.blueprint.workflow.id;
        (id.to_string(), WorkflowSummary::new(revision, tenant_state.next_run_of(id), &place))
    };
    Ok(Rendered::ok(Page::slice(
        tenant_state.workflows().map(view),
        page.paging::<String, _>()?,
        tenant_state.seq,
    )))
}

/// Delete a workflow and its trigger. Its live runs go on.
#[utoipa::path(
    delete, path = "/v1/workflows/{id}", tag = "workflows", security(("bearer" = ["admin"])),
    responses((status = NO_CONTENT))
)]
async fn delete_workflow(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    definitions::delete(&caller, &request, DefinitionName::Workflow(id)).await
}

/// List a workflow's versions, newest first.
#[utoipa::path(
    get, path = "/v1/workflows/{id}/versions", tag = "workflows", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<VersionView>))
)]
async fn list_workflow_versions(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Name>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let latest = caller.tenant_state(&app)?.workflow(&id)?;
    let found = caller.reads(&app).versions(&latest, page.paging::<u32, _>()?).await?;
    Ok(Rendered::ok(Page::of(found, |stored| stored.version.to_string(), VersionView::new)))
}

/// Show one version of a workflow. To go back to it, store its `source` again.
#[utoipa::path(
    get, path = "/v1/workflows/{id}/versions/{version}", tag = "workflows", security(("bearer" = ["viewer"])),
    responses((status = OK, body = WorkflowView))
)]
async fn get_workflow_version(
    State(app): State<App>,
    caller: Caller,
    Path((id, version)): Path<(Name, u32)>,
) -> Result<Rendered> {
    let latest = caller.tenant_state(&app)?.workflow(&id)?;
    let revision = caller.reads(&app).version(&latest, version).await?.ok_or(Refusal::NotFound("version"))?;
    Ok(Rendered::ok(WorkflowView::new(&revision, None, &definitions::place(&app, &caller)?)))
}

/// The JSON Schema of a workflow file, for editors.
#[utoipa::path(get, path = "/workflow.schema.json", tag = "workflows", security(()), responses((status = OK, body = Object)))]
async fn get_workflow_schema() -> Rendered {
    Rendered::ok(formats::workflow::editor_schema())
}
