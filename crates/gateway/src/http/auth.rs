//! The one guard before every route. What a route requires is read from its own OpenAPI entry, so
//! the document cannot say one thing while the server does another.

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{FromRequestParts, MatchedPath, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use chrono::Utc;
use domain::base::access::{Actor, ActorKind, Principal, Role};
use domain::base::ids::{KeyId, TenantId};
use domain::model::tenant::sign_outs::Session;
use domain::{Refusal, TenantState};
use secrets::hash_key;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use store::Scope;

use super::access::{Access, Rules};
use super::app::App;
use super::problem::{Problem, Result};
use super::submit::is_yaml;
use super::threads;

/// With these an admin ends a flood, so the flood must not keep them out.
const UNLIMITED_ROUTES: [&str; 3] = ["/v1/stop", "/v1/keys", "/v1/tokens/revoke"];
const LIGHT_BODY_BYTES: u64 = 16 << 10;

/// A tenant's authenticated user. Only this module makes one, and routes reach a tenant's data only through it.
#[derive(Clone)]
pub struct Caller {
    tenant: TenantId,
    pub holder: Holder,
    pub role: Role,
    /// Of a token, in Unix seconds.
    pub expires: Option<i64>,
    /// Of a token.
    pub session: Option<Session>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Holder {
    /// Someone whom the OIDC issuer has vouched for.
    User {
        sub: String,
        name: String,
    },
    Key {
        sub: KeyId,
    },
}

/// What a token says. One that names a key holds only while the key does.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Claims {
    #[serde(flatten)]
    pub holder: Holder,
    pub tenant: TenantId,
    pub role: Role,
    pub exp: i64,
    #[serde(flatten)]
    pub session: Session,
}

pub(crate) fn new_session() -> Session {
    Session { id: uuid::Uuid::now_v7().simple().to_string(), issued_at: Utc::now().timestamp() }
}

impl Caller {
    pub fn tenant(&self) -> TenantId {
        self.tenant
    }

    pub fn reads<'a>(&self, app: &'a App) -> Scope<'a> {
        app.store.scope(self.tenant)
    }

    /// The tenant's configuration and live work, if the credential still holds.
    pub fn tenant_state(&self, app: &App) -> Result<Arc<TenantState>> {
        let state = app.engine.state()?;
        let has_expired = self.expires.is_some_and(|expires| expires <= Utc::now().timestamp());
        let is_revoked = |tenant_state: &TenantState| matches!(&self.holder, Holder::Key { sub } if !tenant_state.keys.contains_key(sub));
        let tenant_state = state
            .tenant_state(self.tenant)
            .filter(|tenant_state| {
                !has_expired && !is_revoked(tenant_state) && !self.is_signed_out(tenant_state)
            })
            .ok_or_else(unknown)?;
        check_not_suspended(tenant_state)?;
        Ok(Arc::clone(tenant_state))
    }

    fn is_signed_out(&self, tenant_state: &TenantState) -> bool {
        let covers = |holder: &str| {
            self.session.as_ref().is_some_and(|it| tenant_state.tenant.sign_outs.covers(holder, it))
        };
        match &self.holder {
            Holder::User { sub, name } => covers(sub) || covers(name),
            Holder::Key { sub } => self.session.is_some() && covers(&sub.to_string()),
        }
    }

    /// For a token that acts as the caller, and does not outlive its credential.
    pub(crate) fn claims(&self, role: Role, until: i64) -> Claims {
        let exp = self.expires.map_or(until, |own| own.min(until));
        Claims {
            holder: self.holder.clone(),
            tenant: self.tenant,
            role,
            exp,
            session: self.session.clone().unwrap_or_else(new_session),
        }
    }

    pub fn principal(&self, app: &App) -> Result<Principal> {
        let tenant_state = self.tenant_state(app)?;
        let actor = match &self.holder {
            Holder::Key { sub } => tenant_state.keys.get(sub).ok_or_else(unknown)?.actor(),
            Holder::User { sub, name } => {
                Actor { kind: ActorKind::User, id: sub.clone(), name: name.clone() }
            }
        };
        Ok(Principal { actor, role: self.role })
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        match Identity::from_request_parts(parts, app).await? {
            Identity::Tenant(caller) => Ok(caller),
            Identity::Operator => Err(unknown()),
        }
    }
}

impl FromRequestParts<App> for Identity {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        parts.extensions.get().cloned().ok_or_else(unknown)
    }
}

pub fn check_not_suspended(tenant_state: &TenantState) -> Result<()> {
    if tenant_state.tenant.terms.value.suspended {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "tenant_suspended",
            "the operator has suspended this tenant",
        ));
    }
    Ok(())
}

fn unknown() -> Problem {
    Problem::new(
        StatusCode::UNAUTHORIZED,
        "unauthorized",
        "the key, token or ticket is unknown, revoked or expired",
    )
}

#[derive(Clone)]
pub enum Identity {
    Operator,
    Tenant(Caller),
}

impl Identity {
    /// What sets one caller's idempotency keys apart from another's.
    pub fn scope(&self) -> Value {
        match self {
            Self::Operator => Value::Null,
            Self::Tenant(Caller { holder: Holder::Key { sub }, role, .. }) => json!([sub, role]),
            Self::Tenant(Caller { holder: Holder::User { sub, .. }, role, tenant, .. }) => {
                json!([tenant, sub, role])
            }
        }
    }
}

pub async fn guard(
    State((app, rules)): State<(App, &'static Rules)>,
    path: MatchedPath,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let Some(rule) = rules.find(request.method(), path.as_str()) else {
        return Err(Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            "this route does not take that method",
        ));
    };
    let Access::Closed { role, operator } = rule.access else {
        return Ok(answer_for_nobody(request, next).await);
    };
    let query: Vec<(String, String)> = formats::query(request.uri().query().unwrap_or_default())?;
    let ticket =
        query.iter().find(|(name, _)| name == "ticket" && rule.takes(name)).map(|(_, ticket)| ticket);
    let identity = match ticket {
        Some(ticket) => Identity::Tenant(app.tickets.redeem(ticket).ok_or_else(unknown)?),
        None => identify(&app, request.headers()).await?,
    };
    let is_limited = !UNLIMITED_ROUTES.iter().any(|route| path.as_str().starts_with(route));
    let forbidden = |detail: String| Err(Refusal::Forbidden(detail).into());
    match &identity {
        Identity::Operator if operator => {}
        Identity::Operator => {
            return forbidden(
                "the operator key sees no tenant's content; use a key of the tenant".to_owned(),
            );
        }
        Identity::Tenant(caller) => {
            let tenant_state = caller.tenant_state(&app)?;
            let Some(needed) = role else { return forbidden("this needs the operator key".to_owned()) };
            if !caller.role.covers(needed) {
                return forbidden(format!("this needs the role `{needed}`, and yours is `{}`", caller.role));
            }
            if is_limited {
                app.quotas.admit_request(&tenant_state.tenant)?;
            }
        }
    }
    let tenant = if let Identity::Tenant(caller) = &identity { Some(caller.tenant) } else { None };
    request.extensions_mut().insert(identity);
    if let Some((name, _)) = query.iter().find(|(name, _)| !rule.takes(name)) {
        return Err(Refusal::unknown(
            name,
            "query parameter",
            name,
            rule.parameters.iter().map(String::as_str),
        )
        .into());
    }
    // The commonest writes take less than a change of threads would.
    let is_common =
        request.method() == Method::POST && matches!(path.as_str(), "/v1/tasks" | "/v1/tasks/{id}/comments");
    Ok(match tenant.filter(|_| is_limited) {
        Some(_) if is_common && is_light(&request) => next.run(request).await,
        Some(tenant) => threads::run(Some(tenant), next.run(request)).await,
        None => answer_for_nobody(request, next).await,
    })
}

/// For a request that counts against no tenant.
async fn answer_for_nobody(request: Request, next: Next) -> Response {
    if is_light(&request) { next.run(request).await } else { threads::run(None, next.run(request)).await }
}

/// YAML's aliases can make much of a short body.
fn is_light(request: &Request) -> bool {
    request.body().size_hint().upper().is_some_and(|bytes| bytes <= LIGHT_BODY_BYTES)
        && !is_yaml(request.headers())
}

async fn identify(app: &App, headers: &HeaderMap) -> Result<Identity> {
    let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let Some((_, credential)) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "send `Authorization: Bearer` with an API key or a token",
        ));
    };
    let credential = credential.trim();
    // Hashes are compared, so the time that it takes says nothing about a key.
    let hash = hash_key(credential);
    if hash == app.operator_key_hash {
        return Ok(Identity::Operator);
    }
    if let Some((_, key)) = app.engine.state()?.key_with_hash(&hash) {
        let holder = Holder::Key { sub: key.id };
        return Ok(Identity::Tenant(Caller {
            tenant: key.tenant_id,
            holder,
            role: key.role,
            expires: None,
            session: None,
        }));
    }
    let Claims { holder, tenant, role, exp, mut session } = match (app.vault.verify(credential), &app.issuer)
    {
        (Some(ours), _) => ours,
        (None, Some(issuer)) => issuer.verify(credential, &app.engine).await?.ok_or_else(unknown)?,
        (None, None) => return Err(unknown()),
    };
    if session.id.is_empty() {
        session.id = hash;
    }
    Ok(Identity::Tenant(Caller { tenant, holder, role, expires: Some(exp), session: Some(session) }))
}
