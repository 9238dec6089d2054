//! Puts the routes behind the guard, and hands the guard its table of who may call what.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderName, StatusCode, header};
use axum::{Extension, Router, middleware};
use domain::base::limits::MAX_BODY_BYTES;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use crate::api::mcp_server::Relay;
use crate::api::server::health::Document;
use crate::http::access::Rules;
use crate::http::app::{App, Gateway};
use crate::http::problem::Problem;
use crate::http::{auth, forward, observe};
use crate::{api, openapi, workers};

const PREFLIGHT_LIFETIME: Duration = Duration::from_secs(600);

impl Gateway {
    /// `pages` are served beside the API, to anyone.
    pub fn router(self: &Arc<Self>, pages: Router) -> Router {
        let relay = Relay(guarded(self).with_state(Arc::clone(self)));
        // Each call of `layer` adds a box, which every request clones with all those beneath it.
        let router = guarded(self)
            .layer((Extension(relay), Extension(Document(openapi::document))))
            .route(domain::protocol::remote::PATH, axum::routing::get(workers::connect))
            .route_layer(middleware::from_fn_with_state(Arc::clone(self), forward::to_the_leader))
            .merge(pages.with_state(()))
            .fallback(async || {
                Problem::new(StatusCode::NOT_FOUND, "not_found", "no such route; /openapi.json lists them")
            })
            .method_not_allowed_fallback(async || {
                Problem::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "method_not_allowed",
                    "this route does not take that method",
                )
            });
        let router = if self.cors_origins.is_empty() { router } else { router.layer(self.cors()) };
        router
            .layer((middleware::from_fn(observe::request), DefaultBodyLimit::max(MAX_BODY_BYTES)))
            .with_state(Arc::clone(self))
    }

    /// No cookie is ever read, so an origin on the list gains only the right to send its own credential.
    fn cors(&self) -> CorsLayer {
        let request_id = HeaderName::from_static(observe::REQUEST_ID);
        CorsLayer::new()
            .allow_origin(AllowOrigin::list(self.cors_origins.clone()))
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([header::ETAG, header::LOCATION, header::RETRY_AFTER, request_id])
            .max_age(PREFLIGHT_LIFETIME)
    }
}

/// Every route, behind the guard.
fn guarded(app: &App) -> Router<App> {
    static API: LazyLock<(Router<App>, Rules)> = LazyLock::new(|| {
        let (router, described) = api::routes().split_for_parts();
        (router, Rules::new(&described))
    });
    let (router, rules) = &*API;
    router.clone().route_layer(middleware::from_fn_with_state((Arc::clone(app), rules), auth::guard))
}
