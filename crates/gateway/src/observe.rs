//! Gives each request an id, which its log lines and its answer carry.

use std::time::Instant;

use axum::extract::Request;
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;
use uuid::Uuid;

const REQUEST_ID: &str = "x-request-id";
const MAX_ID_BYTES: usize = 128;

pub async fn request(request: Request, next: Next) -> Response {
    let is_plain =
        |id: &&str| (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic());
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_plain);
    let id = given.map_or_else(|| Uuid::now_v7().to_string(), str::to_owned);
    // The path without its query, which may hold a ticket.
    let span = tracing::info_span!("request", request_id = id, method = %request.method(), path = request.uri().path());
    let (started, is_read) = (Instant::now(), request.method().is_safe());

    let mut response = next.run(request).instrument(span.clone()).await;
    let (status, ms) = (response.status().as_u16(), started.elapsed().as_millis() as u64);
    // Reads are mostly polling, and an outage is logged once by the engine.
    match status {
        503 => tracing::debug!(parent: &span, status, ms, "answered"),
        ..400 if is_read => tracing::debug!(parent: &span, status, ms, "answered"),
        _ => tracing::info!(parent: &span, status, ms, "answered"),
    }
    if let Ok(id) = HeaderValue::try_from(id) {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response
}
