use crate::api::server::default_agents::default_agents;
use std::sync::Arc;

use crate::api::configuration::definitions::Entry;
use axum::extract::State;
use axum::http::StatusCode;
use domain::base::names::Name;
use domain::model::agent::Agent;
use domain::model::team::trust::{Score, TrackRecord};
use domain::protocol::definition::{Definition, DefinitionName};
use domain::{Refusal, TenantState};
use llm::Unusable;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::definitions;
use crate::api::Routes;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::{AgentView, Page};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_agents))
        .routes(routes!(put_agent, get_agent, delete_agent))
        .routes(routes!(restore_agent))
        .routes(routes!(get_track_record))
}

/// Refuses work for an agent that could not start on it. An unknown agent is the engine's to refuse.
pub fn check_can_start(
    app: &App,
    tenant_state: &TenantState,
    name: &Name,
    input: Option<&Value>,
) -> Result<()> {
    let Ok(agent) = tenant_state.agent("assigned_to", name) else { return Ok(()) };
    check_model(app, tenant_state, &agent)?;
    match input.zip(agent.input_schema.as_ref()).map(|(input, schema)| schema.validate(input)) {
        Some(Err(fault)) => {
            Err(Problem::invalid("input", format!("does not fit the `input_schema` of `{name}`: {fault}")))
        }
        _ => Ok(()),
    }
}

pub fn check_model(app: &App, tenant_state: &TenantState, agent: &Agent) -> Result<()> {
    let choice = agent.choose_model(&tenant_state.tenant.settings.value, app.providers.preset());
    app.model(tenant_state, choice).map(drop).map_err(|unusable| {
        let code = match unusable {
            Unusable::NoProvider | Unusable::UnknownProvider(..) | Unusable::Unreachable(..) => "no_provider",
            Unusable::NoChoice => "no_model",
            Unusable::Unpriced(..) => "unpriced_model",
        };
        Problem::new(StatusCode::UNPROCESSABLE_ENTITY, code, unusable)
    })
}

/// Those that it names. One that names none can be stored before there is a provider.
pub fn check_models(app: &App, tenant_state: &TenantState, agent: &Agent) -> Result<()> {
    if agent.model.is_some() {
        check_model(app, tenant_state, agent)?;
    }
    let mut fallbacks = agent.fallback_chain.iter().map(|model| app.model(tenant_state, Some(model.clone())));
    fallbacks.try_for_each(|found| {
        found.map(drop).map_err(|unusable| Problem::invalid("fallback_chain", unusable))
    })
}

/// Create or replace an agent. Running tasks keep their prompt and model, and get its new grants.
#[utoipa::path(
    put, path = "/v1/agents/{id}", tag = "agents", security(("bearer" = ["admin"])),
    request_body = Agent, responses((status = OK, body = AgentView), (status = CREATED, body = AgentView))
)]
async fn put_agent(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    let body = prepare(Entry::of(&caller, &request)?, &id)?;
    definitions::put(&caller, &request, DefinitionName::Agent(id), body).await
}

pub fn prepare(entry: Entry<'_>, id: &Name) -> Result<Definition> {
    let agent: Agent = entry.decode("id", id.as_str())?;
    agent.check()?;
    check_models(entry.app, &entry.tenant_state, &agent)?;
    Ok(Definition::Agent(Arc::new(agent)))
}

/// Show an agent.
#[utoipa::path(get, path = "/v1/agents/{id}", tag = "agents", security(("bearer" = ["viewer"])), responses((status = OK, body = AgentView)))]
async fn get_agent(State(app): State<App>, caller: Caller, Path(id): Path<Name>) -> Result<Rendered> {
    definitions::get(&app, &caller, &DefinitionName::Agent(id))
}

/// List the agents.
#[utoipa::path(
    get, path = "/v1/agents", tag = "agents", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<AgentView>))
)]
async fn list_agents(
    State(app): State<App>,
    caller: Caller,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    definitions::list(&app, &caller, "agent", &page)
}

/// Delete an agent that no live task is assigned to.
#[utoipa::path(delete, path = "/v1/agents/{id}", tag = "agents", security(("bearer" = ["admin"])), responses((status = NO_CONTENT)))]
async fn delete_agent(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    definitions::delete(&caller, &request, DefinitionName::Agent(id)).await
}

/// Make a built-in agent what it is in a new tenant, whether it was edited or deleted.
#[utoipa::path(
    post, path = "/v1/agents/{id}/restore", tag = "agents", security(("bearer" = ["admin"])),
    responses((status = OK, body = AgentView), (status = CREATED, body = AgentView))
)]
async fn restore_agent(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    request.expect_no_fields()?;
    let found = default_agents().iter().find(|(name, _)| *name == id).map(|(_, agent)| Arc::clone(agent));
    let agent = found.ok_or(Refusal::NotFound("built-in agent"))?;
    definitions::put(&caller, &request, DefinitionName::Agent(id), Definition::Agent(agent)).await
}

/// Kept for agents that have a role, and for all while trust is on.
#[derive(Serialize, ToSchema)]
struct TrackRecordView {
    ever: Score,
    /// While trust has been on, since its level last changed or a rise was proposed.
    lately: Score,
    failures_in_a_row: u32,
    /// Its live tasks that wait neither for a person nor for a heartbeat.
    load: u32,
}

/// Show an agent's track record.
#[utoipa::path(get, path = "/v1/agents/{id}/record", tag = "agents", security(("bearer" = ["viewer"])), responses((status = OK, body = TrackRecordView)))]
async fn get_track_record(State(app): State<App>, caller: Caller, Path(id): Path<Name>) -> Result<Rendered> {
    let tenant_state = caller.tenant_state(&app)?;
    tenant_state.agent("id", &id).map_err(|_| Refusal::NotFound("agent"))?;
    let TrackRecord { ever, lately, failures_in_a_row, .. } = *tenant_state.record_of(&id);
    Ok(Rendered::ok(TrackRecordView { ever, lately, failures_in_a_row, load: tenant_state.load_of(&id) }))
}
