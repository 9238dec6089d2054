use forge::payloads::Payload;
use std::sync::Arc;

use crate::api::configuration::definitions::Entry;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use domain::Refusal;
use domain::base::names::Name;
use domain::model::run::source::{Reception, Source, SourceDelivery};
use domain::protocol::definition::{Definition, DefinitionName};
use secrets::hash_key;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::api::Routes;
use crate::api::configuration::definitions;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query, each_of};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission, read_body};
use crate::sources;
use crate::views::{Page, Place, SourceView, WebhookAnswer};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_sources))
        .routes(routes!(put_source, get_source, delete_source))
        .routes(routes!(list_source_deliveries))
        .routes(routes!(get_manifest))
        .routes(routes!(receive_webhook))
}

/// Let a ticket system or Slack start loop runs. The answer says how to set up its webhook and its token.
#[utoipa::path(
    put, path = "/v1/sources/{id}", tag = "sources", security(("bearer" = ["admin"])),
    request_body = Source, responses((status = OK, body = SourceView), (status = CREATED, body = SourceView))
)]
async fn put_source(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    let body = prepare(Entry::of(&caller, &request)?, &id).await?;
    definitions::put(&caller, &request, DefinitionName::Source(id), body).await
}

pub async fn prepare(entry: Entry<'_>, id: &Name) -> Result<Definition> {
    let entry = entry.without(&SourceView::DERIVED);
    let source: Arc<Source> = entry.decode("id", id.as_str())?;
    source.check()?;
    if let Some(url) = &source.api_url {
        entry.check_url("api_url", url).await?;
    }
    Ok(Definition::Source(source))
}

/// Show a source.
#[utoipa::path(
    get, path = "/v1/sources/{id}", tag = "sources", security(("bearer" = ["viewer"])),
    responses((status = OK, body = SourceView))
)]
async fn get_source(State(app): State<App>, caller: Caller, Path(id): Path<Name>) -> Result<Rendered> {
    definitions::get(&app, &caller, &DefinitionName::Source(id))
}

/// Show the manifest from which Slack makes the app for a source of this id. The source need not exist, since it takes the app's secrets.
#[utoipa::path(
    get, path = "/v1/sources/{id}/manifest", tag = "sources", security(("bearer" = ["viewer"])),
    responses((status = OK, body = Object))
)]
async fn get_manifest(State(app): State<App>, caller: Caller, Path(id): Path<Name>) -> Result<Rendered> {
    let place =
        Place { public_url: app.public_url.clone(), tenant: caller.tenant_state(&app)?.tenant.slug.clone() };
    Ok(Rendered::ok(forge::slack::manifest(&format!(
        "{}{}",
        place.public_url,
        place.webhook_path(id.as_str())
    ))))
}

/// List the sources.
#[utoipa::path(
    get, path = "/v1/sources", tag = "sources", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<SourceView>))
)]
async fn list_sources(
    State(app): State<App>,
    caller: Caller,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    definitions::list(&app, &caller, "source", &page)
}

/// Delete a source. Its live runs go on, and their tickets are told nothing more.
#[utoipa::path(
    delete, path = "/v1/sources/{id}", tag = "sources", security(("bearer" = ["admin"])),
    responses((status = NO_CONTENT))
)]
async fn delete_source(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    definitions::delete(&caller, &request, DefinitionName::Source(id)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LogQuery {
    /// Comma-separated: `started`, `duplicate`, `updated`, `ignored`.
    outcome: Option<String>,
}

/// List what a source has sent, newest first, and why each was acted on or ignored.
#[utoipa::path(
    get, path = "/v1/sources/{id}/deliveries", tag = "sources", security(("bearer" = ["viewer"])),
    params(LogQuery, PageQuery), responses((status = OK, body = Page<SourceDelivery>))
)]
async fn list_source_deliveries(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<Name>,
    Query(query): Query<LogQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    caller.tenant_state(&app)?.source(&id).ok_or(Refusal::NotFound("source"))?;
    let outcomes = each_of("outcome", query.outcome.as_deref())?;
    let found = caller.reads(&app).source_deliveries(&id, outcomes, page.paging::<i64, _>()?).await?;
    Ok(Rendered::ok(Page::of(found, |delivery| delivery.seq.to_string(), SourceDelivery::clone)))
}

/// Take a ticket system's own payload, with its own signature in place of a key.
#[utoipa::path(
    post, path = "/internal/loop-runs/{tenant}/{source}", tag = "sources", security(()),
    request_body = Object, responses((status = OK, body = WebhookAnswer))
)]
async fn receive_webhook(
    State(app): State<App>,
    Path((tenant, name)): Path<(Name, Name)>,
    request: Request,
) -> Result<Rendered> {
    let tenant_state = app.engine.state()?.tenant_named(&tenant).cloned();
    let found =
        tenant_state.and_then(|tenant_state| Some((Arc::clone(tenant_state.source(&name)?), tenant_state)));
    let (source, tenant_state) = found.ok_or(Refusal::NotFound("source"))?;
    let unsigned =
        |detail: &dyn std::fmt::Display| Problem::new(StatusCode::UNAUTHORIZED, "bad_signature", detail);
    let secret =
        source.secret.as_ref().ok_or_else(|| unsigned(&"this source is only polled; give it a `secret`"))?;
    let secret = app.open_secret(&tenant_state, "secret", secret)?;
    let (headers, body) = (request.headers().clone(), read_body(request, &app).await?);
    let delivery =
        forge::payloads::read(&source, &secret, &headers, &body).map_err(|fault| unsigned(&fault))?;

    match &delivery.payload {
        Payload::Challenge(challenge) => {
            return Ok(Rendered::ok(WebhookAnswer::Challenge { challenge: challenge.clone() }));
        }
        Payload::Slack(heard) if sources::slack::is_for_us(&tenant_state, &name, heard) => {}
        Payload::Slack(_) | Payload::Chatter => {
            return Ok(Rendered::ok(WebhookAnswer::Reception(Reception::ignored("it is not for us"))));
        }
        Payload::Ticket(_)
        | Payload::Hint { .. }
        | Payload::Call { .. }
        | Payload::Card(_)
        | Payload::Other(_) => {}
    }
    crate::http::auth::check_not_suspended(&tenant_state)?;
    app.quotas.admit_request(&tenant_state.tenant)?;
    let digest = hash_key(&String::from_utf8_lossy(&body));
    // It is seen through even if the sender, whose patience may be five seconds, has hung up.
    let received = tokio::spawn(sources::receive(
        Arc::clone(&app),
        tenant_state.tenant.id,
        name,
        source,
        delivery,
        digest,
    ));
    Ok(Rendered::ok(received.await.map_err(Problem::internal)??))
}
