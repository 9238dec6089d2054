//! The one guard before every route. What a route requires is read from its own OpenAPI entry, so
//! the document cannot say one thing while the server does another.

use std::sync::Arc;

use axum::extract::{FromRequestParts, MatchedPath, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use chrono::Utc;
use domain::access::{Principal, Role};
use domain::ids::{KeyId, TenantId};
use domain::{Board, Refusal};
use store::Scope;

use crate::openapi::Access;
use crate::problem::{Problem, Result};
use crate::{App, hash_key};

/// A tenant's authenticated user. Only this module makes one, and routes reach a tenant's data only through it.
#[derive(Clone)]
pub struct Caller {
    tenant: TenantId,
    pub key: KeyId,
    pub role: Role,
    /// Of a token, in Unix seconds.
    pub expires: Option<i64>,
}

impl Caller {
    pub fn tenant(&self) -> TenantId {
        self.tenant
    }

    pub fn reads<'a>(&self, app: &'a App) -> Scope<'a> {
        app.store.scope(self.tenant)
    }

    /// The tenant's configuration and live work, if the credential still holds.
    pub fn board(&self, app: &App) -> Result<Arc<Board>> {
        let state = app.engine.state()?;
        let has_expired = self.expires.is_some_and(|expires| expires <= Utc::now().timestamp());
        let board = state
            .board(self.tenant)
            .filter(|board| board.keys.contains_key(&self.key) && !has_expired)
            .ok_or_else(unknown)?;
        if board.tenant.terms.value.suspended {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "tenant_suspended",
                "the operator has suspended this tenant",
            ));
        }
        Ok(Arc::clone(board))
    }

    pub fn principal(&self, app: &App) -> Result<Principal> {
        let actor = self.board(app)?.keys.get(&self.key).ok_or_else(unknown)?.actor();
        Ok(Principal { actor, role: self.role })
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        parts.extensions.get().cloned().ok_or_else(unknown)
    }
}

fn unknown() -> Problem {
    Problem::new(
        StatusCode::UNAUTHORIZED,
        "unauthorized",
        "the key, token or ticket is unknown, revoked or expired",
    )
}

enum Identity {
    Operator,
    Tenant(Caller),
}

pub async fn guard(
    State(app): State<App>,
    path: MatchedPath,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let Some(rule) = app.rules.find(request.method(), path.as_str()) else {
        return Err(Problem::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            "this route does not take that method",
        ));
    };
    if rule.access == Access::Open {
        return Ok(next.run(request).await);
    }
    let query: Vec<(String, String)> = formats::query(request.uri().query().unwrap_or_default())?;
    let ticket =
        query.iter().find(|(name, _)| name == "ticket" && rule.takes(name)).map(|(_, ticket)| ticket);
    let identity = match ticket {
        Some(ticket) => Identity::Tenant(app.tickets.redeem(ticket).ok_or_else(unknown)?),
        None => identify(&app, request.headers())?,
    };
    let forbidden = |detail: String| Err(Refusal::Forbidden(detail).into());
    match (identity, rule.access) {
        (Identity::Operator, Access::Role(_)) => {
            return forbidden(
                "the operator key sees no tenant's content; use a key of the tenant".to_owned(),
            );
        }
        (Identity::Operator, _) => {}
        (Identity::Tenant(caller), access) => {
            caller.board(&app)?;
            match access {
                Access::Role(needed) if caller.role.covers(needed) => {
                    _ = request.extensions_mut().insert(caller)
                }
                Access::Role(needed) => {
                    return forbidden(format!(
                        "this needs the role `{needed}`, and yours is `{}`",
                        caller.role
                    ));
                }
                _ => return forbidden("this needs the operator key".to_owned()),
            }
        }
    }
    if let Some((name, _)) = query.iter().find(|(name, _)| !rule.takes(name)) {
        return Err(Refusal::unknown(
            name,
            "query parameter",
            name,
            rule.parameters.iter().map(String::as_str),
        )
        .into());
    }
    Ok(next.run(request).await)
}

fn identify(app: &App, headers: &HeaderMap) -> Result<Identity> {
    let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let Some((_, credential)) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "send `Authorization: Bearer` with an API key or a token",
        ));
    };
    // Hashes are compared, so the time that it takes says nothing about a key.
    let hash = hash_key(credential.trim());
    if hash == app.operator_key_hash {
        return Ok(Identity::Operator);
    }
    if let Some((_, key)) = app.engine.state()?.key_with_hash(&hash) {
        return Ok(Identity::Tenant(Caller {
            tenant: key.tenant_id,
            key: key.id,
            role: key.role,
            expires: None,
        }));
    }
    let claims = app.vault.verify(credential.trim()).ok_or_else(unknown)?;
    Ok(Identity::Tenant(Caller {
        tenant: claims.tenant,
        key: claims.sub,
        role: claims.role,
        expires: Some(claims.exp),
    }))
}
