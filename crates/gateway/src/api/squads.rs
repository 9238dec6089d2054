//! Squads, their catalogue, and dispatching from it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use domain::base::names::Name;
use domain::protocol::command::UserCommand;
use domain::protocol::definition::DefinitionName;
use domain::protocol::requests::NewDispatch;
use domain::state::answer::Answer;
use domain::{Refusal, TenantState};
use sha2::{Digest, Sha256};
use utoipa_axum::routes;

use super::configuration::{agents, definitions};
use super::{Routes, tasks};
use crate::api::sessions;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query, WaitQuery};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::SessionView;
use crate::views::{CatalogueEntry, Page, SquadView, TaskView};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(install_squad, list_squads))
        .routes(routes!(get_squad, remove_squad))
        .routes(routes!(onboard))
        .routes(routes!(list_catalogue))
        .routes(routes!(dispatch))
}

/// With the number of times that it has been installed.
fn show(tenant_state: &TenantState, name: &Name) -> Option<(Rendered, u32)> {
    let version = tenant_state.definitions.get(&DefinitionName::Squad(name.clone()))?.version;
    Some((
        Rendered::ok(SquadView::new(tenant_state, tenant_state.squad(name).ok()?)).version(version),
        version,
    ))
}

/// Install a squad, or upgrade the one of that name. A bad bundle gets every fault at once, and changes nothing.
#[utoipa::path(
    post, path = "/v1/squads", tag = "squads", security(("bearer" = ["admin"])),
    request_body(content = Vec<u8>, content_type = "application/gzip", description = "The bundle, as a gzipped tar."),
    responses((status = CREATED, body = SquadView), (status = OK, body = SquadView))
)]
async fn install_squad(State(app): State<App>, caller: Caller, request: Request) -> Result<Rendered> {
    let (mut request, archive) = Submission::unparsed(request, &app).await?;
    // By which an `Idempotency-Key` tells one archive from another.
    request.body = hex::encode(Sha256::digest(&archive)).into();
    let files = formats::squad::unpack(&archive).map_err(Problem::faulty_file)?;
    request.size = files.values().map(Vec::len).sum();
    let bundle = formats::squad::read(&files);
    let bundle = Arc::new(bundle.map_err(Problem::faulty_file)?);
    let (name, base) = (bundle.squad.name.clone(), app.public_url.clone());
    let render = move |answer: &Answer| {
        let Answer::TenantState(tenant_state) = answer else { return None };
        show(tenant_state, &name)
            .map(|(shown, version)| shown.created_if(version == 1).at(format!("{base}/v1/squads/{name}")))
    };
    request
        .as_user(&caller, UserCommand::InstallSquad { bundle, if_version: request.if_version }, render)
        .await
}

/// List the squads.
#[utoipa::path(
    get, path = "/v1/squads", tag = "squads", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<SquadView>))
)]
async fn list_squads(
    State(app): State<App>,
    caller: Caller,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let tenant_state = caller.tenant_state(&app)?;
    let views =
        tenant_state.squads().map(|squad| (squad.name.to_string(), SquadView::new(&tenant_state, squad)));
    Ok(Rendered::ok(Page::slice(views, page.paging::<String, _>()?, tenant_state.seq)))
}

/// Show a squad.
#[utoipa::path(get, path = "/v1/squads/{name}", tag = "squads", security(("bearer" = ["viewer"])), responses((status = OK, body = SquadView)))]
async fn get_squad(State(app): State<App>, caller: Caller, Path(name): Path<Name>) -> Result<Rendered> {
    Ok(show(&*caller.tenant_state(&app)?, &name).ok_or(Refusal::NotFound("squad"))?.0)
}

/// Remove a squad with its agents and schedules, once they have no live task. Their notes stay.
#[utoipa::path(delete, path = "/v1/squads/{name}", tag = "squads", security(("bearer" = ["admin"])), responses((status = NO_CONTENT)))]
async fn remove_squad(caller: Caller, Path(name): Path<Name>, request: Submission) -> Result<Rendered> {
    definitions::delete(&caller, &request, DefinitionName::Squad(name)).await
}

/// Start a chat in which the squad's first agent takes you through its set-up. That agent speaks first.
#[utoipa::path(
    post, path = "/v1/squads/{name}/onboarding", tag = "squads", security(("bearer" = ["admin"])),
    responses((status = CREATED, body = SessionView))
)]
async fn onboard(caller: Caller, Path(name): Path<Name>, request: Submission) -> Result<Rendered> {
    request.expect_no_fields()?;
    let tenant_state = caller.tenant_state(&request.app)?;
    for agent in tenant_state.squad(&name)?.members.keys().take(1) {
        agents::check_can_start(&request.app, &tenant_state, agent, None)?;
    }
    tasks::file(&caller, &request, UserCommand::Onboard(name), Duration::ZERO, sessions::show, "/v1/sessions")
        .await
}

/// List the workflows that the squads publish.
#[utoipa::path(
    get, path = "/v1/catalogue", tag = "squads", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<CatalogueEntry>))
)]
async fn list_catalogue(
    State(app): State<App>,
    caller: Caller,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let tenant_state = caller.tenant_state(&app)?;
    let entries: BTreeMap<_, _> = CatalogueEntry::all(&tenant_state)
        .map(|it| (format!("{}/{}", it.squad, it.workflow.id), it))
        .collect();
    Ok(Rendered::ok(Page::slice(entries.into_iter(), page.paging::<String, _>()?, tenant_state.seq)))
}

/// Check the inputs of a squad's workflow, and file a task for its agent.
#[utoipa::path(
    post, path = "/v1/squads/{name}/workflows/{id}/dispatch", tag = "squads", security(("bearer" = ["member"])),
    params(WaitQuery), request_body = NewDispatch, responses((status = CREATED, body = TaskView))
)]
async fn dispatch(
    caller: Caller,
    Path((name, id)): Path<(Name, String)>,
    Query(wait): Query<WaitQuery>,
    request: Submission,
) -> Result<Rendered> {
    let (order, wait, tenant_state) =
        (Box::new(request.decode::<NewDispatch>()?), wait.duration()?, caller.tenant_state(&request.app)?);
    if let Ok(workflow) = tenant_state.squad(&name).and_then(|squad| squad.workflow(&id)) {
        agents::check_can_start(&request.app, &tenant_state, &workflow.agent, None)?;
    }
    tasks::file(
        &caller,
        &request,
        UserCommand::Dispatch { squad: name, workflow: id, order },
        wait,
        tasks::show_task,
        "/v1/tasks",
    )
    .await
}
