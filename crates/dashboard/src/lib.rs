//! The web app's files, embedded at build time. Its source is in `web/`.
//!
//! The app is a client of the public API and the feed. This crate knows nothing of the server around it.

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use include_dir::{Dir, include_dir};

static SITE: Dir = include_dir!("$OUT_DIR/site");

/// Why this build has no app, if it has none.
pub const LACK: Option<&str> = option_env!("DASHBOARD_LACK");

/// Nothing comes from another host, nothing is inline, and no text can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const GUARDS: [(HeaderName, &str); 3] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
];

pub fn router() -> Router {
    Router::new().route("/", get(page)).route("/assets/{name}", get(asset))
}

async fn page() -> Response {
    let Some(lack) = LACK else { return file("index.html", "no-cache") };
    let remedy = "Mend that and build Taskyard again. The API and the command line work without it.";
    (StatusCode::NOT_IMPLEMENTED, format!("This server was built without its dashboard: {lack}.\n{remedy}\n"))
        .into_response()
}

/// Its name holds a hash of its content.
async fn asset(Path(name): Path<String>) -> Response {
    file(&format!("assets/{name}"), "max-age=31536000, immutable")
}

fn file(path: &str, caching: &'static str) -> Response {
    let Some(file) = SITE.get_file(path) else { return StatusCode::NOT_FOUND.into_response() };
    let kind = mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream");
    (GUARDS, [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, caching)], file.contents())
        .into_response()
}
