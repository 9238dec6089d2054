use axum::extract::State;
use domain::Refusal;
use domain::model::tenant::Tenant;
use domain::model::tenant::settings::{ModelRef, Settings};
use domain::model::tenant::timeouts::ApprovalTimeout;
use domain::protocol::command::UserCommand;
use domain::state::answer::Answer;
use serde_json::json;
use utoipa_axum::routes;

use super::definitions::Entry;
use crate::api::Routes;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::AllowanceView;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_settings, patch_settings)).routes(routes!(get_budget))
}

/// The server's preset is shown but not stored, so a tenant follows the operator's next choice too.
fn show(tenant: &Tenant, preset: Option<&ModelRef>) -> Rendered {
    let mut settings = Settings::clone(&tenant.settings.value);
    settings.default_model = settings.default_model.or_else(|| preset.cloned());
    Rendered::ok(settings).version(tenant.settings.version)
}

/// Show the tenant's settings.
#[utoipa::path(get, path = "/v1/settings", tag = "settings", security(("bearer" = ["viewer"])), responses((status = OK, body = Settings)))]
async fn get_settings(State(app): State<App>, caller: Caller) -> Result<Rendered> {
    Ok(show(&caller.tenant_state(&app)?.tenant, app.providers.preset()))
}

/// Change the settings with a JSON merge patch. Null restores a default.
#[utoipa::path(
    patch, path = "/v1/settings", tag = "settings", security(("bearer" = ["admin"])),
    request_body = Settings, responses((status = OK, body = Settings))
)]
async fn patch_settings(caller: Caller, request: Submission) -> Result<Rendered> {
    let patch = || async {
        let entry = Entry::of(&caller, &request)?;
        if request.if_version.is_some_and(|version| version != entry.tenant_state.tenant.settings.version) {
            return Err(Refusal::Outdated.into());
        }
        let preset = request.app.providers.preset().cloned();
        let render = move |answer: &Answer| {
            let Answer::Tenant(tenant) = answer else { return None };
            Some(show(tenant, preset.as_ref()))
        };
        request.as_user(&caller, prepare(entry).await?, render).await
    };
    request.until_current(patch).await
}

/// The entry is a merge patch.
pub async fn prepare(entry: Entry<'_>) -> Result<UserCommand> {
    let Entry { app, tenant_state, body: patch, .. } = &entry;
    let mut current = Settings::clone(&tenant_state.tenant.settings.value);
    // Each policy has fields of its own, which the next would refuse.
    if patch["approval_timeout"]
        .get("policy")
        .is_some_and(|named| *named != current.approval_timeout.policy.to_string())
    {
        current.approval_timeout = ApprovalTimeout::default();
    }
    // One engine's key must not go to the address of the one before.
    if let Some(kind) = patch["web_search"].get("kind") {
        current.web_search.take_if(|old| json!(old.kind) != *kind);
    }
    // A patch may name only the model, and keep the provider that it was shown.
    if patch["default_model"].is_object() && current.default_model.is_none() {
        current.default_model = app.providers.preset().cloned();
    }
    current.model_aliases.retain(|alias, old| {
        let other_form: &[&str] =
            if old.candidates.is_empty() { &["candidates"] } else { &["provider", "model"] };
        other_form.iter().all(|field| patch["model_aliases"][alias.to_string()][field].is_null())
    });
    let mut document = json!(current);
    json_patch::merge(&mut document, patch);
    let settings: Settings = formats::decode(document)?;
    let is_named = |field: &str| !field.split('.').fold(patch, |within, name| &within[name]).is_null();

    let aliased = settings.model_aliases.iter().flat_map(|(alias, target)| {
        target.models().map(move |model| (format!("model_aliases.{alias}"), model))
    });
    for (field, model) in settings
        .default_model
        .clone()
        .map(|model| ("default_model".to_owned(), model))
        .into_iter()
        .chain(aliased)
    {
        if is_named(&field) {
            app.model(tenant_state, Some(model)).map_err(|unusable| Problem::invalid(&field, unusable))?;
        }
    }
    for provider in settings.budget.quotas.keys() {
        let field = format!("budget.quotas.{provider}");
        if is_named(&field) && !app.providers.offers(provider) && tenant_state.provider(provider).is_none() {
            return Err(Problem::invalid(&field, "there is no such provider"));
        }
    }
    if let Some(search) = settings.web_search.as_ref().filter(|_| !patch["web_search"].is_null()) {
        app.search_grant(tenant_state, search)?;
        entry.check_url("web_search.url", &search.address()?).await?;
    }
    Ok(UserCommand::SetSettings {
        settings: Box::new(settings),
        version: tenant_state.tenant.settings.version,
    })
}

/// Show this month's limit and each provider's quota, and what stands against them.
#[utoipa::path(get, path = "/v1/budget", tag = "settings", security(("bearer" = ["viewer"])), responses((status = OK, body = AllowanceView)))]
async fn get_budget(State(app): State<App>, caller: Caller) -> Result<Rendered> {
    Ok(Rendered::ok(AllowanceView::new(&*caller.tenant_state(&app)?)))
}
