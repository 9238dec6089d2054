//! Clients may talk to any server. One that does not hold the lease passes their requests on to the one that does.

mod tunnel;

use futures_util::FutureExt;
use std::sync::atomic::Ordering;
use std::time::Duration;
use tokio::time::timeout;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use engine::Standing;
use futures_util::StreamExt;
use tokio::time::{Instant, sleep};

use super::app::App;
use super::problem::{Problem, Result};
use super::submit::read_body;

/// On a request, it comes from another server. On an answer, the request was not looked at.
const FORWARDED: HeaderName = HeaderName::from_static("x-taskyard-forwarded");
/// These are about the server that is asked.
const OWN_ROUTES: [&str; 3] = ["/healthz", "/metrics", "/openapi.json"];
const READINESS: &str = "/readyz";
const DIAGNOSTICS: &str = "/v1/diagnostics";
/// A request that no leader has seen waits out a takeover.
const PATIENCE: Duration = Duration::from_secs(10);
const PROBE_PATIENCE: Duration = Duration::from_secs(2);
/// For the last answers of a leader that steps down, and for news of the next.
const HANDOVER: Duration = Duration::from_millis(500);
const RETRY_EVERY: Duration = Duration::from_millis(50);

enum Miss {
    Unseen,
    /// It does not lead, and has said so.
    Declined,
    /// The leader may have carried it out.
    Unanswered,
}

pub async fn to_the_leader(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let (path, is_forwarded) = (request.uri().path(), request.headers().contains_key(FORWARDED));
    // While it leads, a draining server goes on serving the others, so that their clients notice nothing.
    if app.engine.is_draining() && !is_forwarded && (!request.method().is_safe() || path == READINESS) {
        return Err(engine::Error::Draining.into());
    }
    // The engine outlasts every request that is let in. One that is not can be sent again.
    let _inside = app.sockets.token();
    if is_forwarded {
        app.has_followers.store(true, Ordering::Relaxed);
        if !app.engine.is_leading() || app.closing.is_cancelled() {
            return Ok(([(FORWARDED, "unseen")], no_leader()).into_response());
        }
    }
    if app.closing.is_cancelled() && !OWN_ROUTES.contains(&path) {
        return Err(engine::Error::Draining.into());
    }
    let standing = app.engine.standing().borrow().clone();
    match standing {
        Standing::Following(_) if !OWN_ROUTES.contains(&path) => {}
        // Another server may lead by now, and may have revoked the keys that this one knows.
        Standing::Recovering if !OWN_ROUTES.contains(&path) && ![READINESS, DIAGNOSTICS].contains(&path) => {
            return Err(engine::Error::Unavailable.into());
        }
        _ => return Ok(next.run(request).await),
    }
    let patience = if path == READINESS { PROBE_PATIENCE } else { PATIENCE };
    let (mut head, body) = request.into_parts();
    let (body, deadline) =
        (read_body(Request::from_parts(head.clone(), body), &app).await?, Instant::now() + patience);
    while Instant::now() < deadline {
        let standing = app.engine.standing().borrow().clone();
        let Standing::Following(leader) = standing else {
            return Ok(next.run(Request::from_parts(head, body.into())).await);
        };
        let answer = tokio::select! {
            answer = ask(&app, &leader, &head, body.clone()) => answer,
            () = replaced(&app, &leader).then(|()| sleep(HANDOVER)) => Err(Miss::Unanswered),
            () = sleep(patience), if patience == PROBE_PATIENCE => Err(Miss::Unanswered),
        };
        match answer {
            Ok(answer) => return Ok(pass_back(app, leader, &mut head, answer)),
            Err(Miss::Unanswered) if !head.method.is_safe() => break,
            // One that has stepped down is about to exit, and would cut off the next try.
            Err(Miss::Declined) => _ = timeout(HANDOVER, replaced(&app, &leader)).await,
            Err(_) => sleep(RETRY_EVERY).await,
        }
    }
    Err(no_leader())
}

fn no_leader() -> Problem {
    let detail = "the server that holds the engine's lease did not answer; if this lasts, check its --advertise address";
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", detail)
}

/// Waits until that server no longer leads. A frozen one would never say so itself.
async fn replaced(app: &App, leader: &str) {
    _ = app
        .engine
        .standing()
        .wait_for(|standing| !matches!(standing, Standing::Following(known) if known == leader))
        .await;
}

async fn ask(app: &App, leader: &str, head: &Parts, body: Bytes) -> Result<reqwest::Response, Miss> {
    let mut headers = head.headers.clone();
    [HOST, CONTENT_LENGTH, TRANSFER_ENCODING].into_iter().for_each(|name| drop(headers.remove(name)));
    headers.insert(FORWARDED, HeaderValue::from_static("1"));
    let url = format!("{leader}{}", head.uri.path_and_query().map_or("/", |rest| rest.as_str()));
    match app.peers.request(head.method.clone(), url).headers(headers).body(body).send().await {
        Ok(answer) if answer.headers().contains_key(FORWARDED) => Err(Miss::Declined),
        Ok(answer) => Ok(answer),
        Err(fault) if fault.is_connect() => Err(Miss::Unseen),
        Err(_) => Err(Miss::Unanswered),
    }
}

fn pass_back(app: App, leader: String, head: &mut Parts, answer: reqwest::Response) -> Response {
    let (status, mut headers) = (answer.status(), answer.headers().clone());
    headers.remove(TRANSFER_ENCODING);
    let (sockets, is_endless) = (app.sockets.clone(), answer.content_length().is_none());
    // A client then comes back with its cursor, to whichever server there is.
    let parting = async move {
        tokio::select! {
            () = replaced(&app, &leader) => {}
            () = app.closing.cancelled(), if is_endless || status == StatusCode::SWITCHING_PROTOCOLS => {}
        }
    };
    match head.extensions.remove().filter(|_| status == StatusCode::SWITCHING_PROTOCOLS) {
        Some(client) => {
            sockets.spawn(tunnel::join(client, answer, parting));
            (status, headers).into_response()
        }
        None => {
            (status, headers, Body::from_stream(answer.bytes_stream().take_until(parting))).into_response()
        }
    }
}
