//! The HTTP API: authentication, routes, wire types, the feed and the OpenAPI document. It also
//! implements `Host`, the workers' way to the server.
//!
//! It changes nothing itself. A write becomes a command to the engine, and a read goes to Postgres
//! or to the engine's committed state. It knows nothing of how a job is done.

mod auth;
mod default_agents;
pub mod diagnostics;
mod extract;
mod follow;
mod host;
mod observe;
mod openapi;
mod problem;
mod routes;
mod submit;
mod tickets;
mod vault;
mod views;

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::{Router, middleware};
use domain::limits::MAX_BODY_BYTES;
use engine::Engine;
use llm::Providers;
use store::Store;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use workspace::Workspaces;

pub use default_agents::default_agents;
pub use openapi::document as openapi_document;
use problem::Problem;
pub use vault::{Vault, hash_key, new_key};

pub struct Parts {
    pub engine: Engine,
    pub store: Store,
    pub providers: Arc<Providers>,
    pub workspaces: Arc<Workspaces>,
    pub vault: Vault,
    pub operator_key_hash: String,
    /// The base of the addresses that we hand out, without a final slash.
    pub public_url: String,
}

pub struct Gateway {
    parts: Parts,
    rules: openapi::Rules,
    tickets: tickets::Tickets,
    /// Ends the feed's readers and the answers that are being held.
    closing: CancellationToken,
    sockets: TaskTracker,
    tenant_deleted: tokio::sync::Notify,
}

type App = Arc<Gateway>;

impl std::ops::Deref for Gateway {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl Gateway {
    pub fn new(parts: Parts) -> Arc<Self> {
        let (tickets, closing, sockets, tenant_deleted) = Default::default();
        Arc::new(Self { parts, rules: openapi::Rules::new(), tickets, closing, sockets, tenant_deleted })
    }

    pub fn router(self: &Arc<Self>) -> Router {
        Router::from(routes::all())
            .route_layer(middleware::from_fn_with_state(Arc::clone(self), auth::guard))
            .fallback(async || {
                Problem::new(StatusCode::NOT_FOUND, "not_found", "no such route; /openapi.json lists them")
            })
            .method_not_allowed_fallback(async || {
                Problem::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "method_not_allowed",
                    "this route does not take that method",
                )
            })
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .layer(middleware::from_fn(observe::request))
            .with_state(Arc::clone(self))
    }

    /// Sends the feed's readers their last events, and then away.
    pub async fn close_feeds(&self) {
        self.closing.cancel();
        self.sockets.close();
        self.sockets.wait().await;
    }

    /// Waits until a tenant has been deleted, and so has rows and files to purge.
    pub async fn tenant_deleted(&self) {
        self.tenant_deleted.notified().await;
    }
}
