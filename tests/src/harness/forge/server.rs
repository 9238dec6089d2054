//! What the forges have in common over HTTP: tokens, pages, faults and git.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::records::{Records, Request};
use super::{Forge, github, gitlab};
use crate::harness::{Value, json, serve_git};

/// So small that every list has to be read to its end.
const PAGE: usize = 2;

pub async fn handle(
    State(forge): State<Forge>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let authorization = headers.get("authorization").map_or("", |value| value.to_str().unwrap());
    let is_signed =
        uri.path().starts_with("/signed/") && uri.query() == Some("a=b&jwt=good") && authorization.is_empty();
    let is_an_upload = method == Method::GET
        && uri.path().contains("%2Fapi/uploads/")
        && authorization.ends_with(super::FORGE_TOKEN);
    if is_signed || is_an_upload {
        return Forge::picture().0.into_response();
    }
    let Some(path) = uri.path().strip_prefix("/api") else {
        let pair = BASE64_STANDARD.decode(authorization.trim_start_matches("Basic ")).unwrap();
        let (response, gate) = {
            let records = forge.records();
            let response =
                match records.tokens.iter().any(|token| pair.ends_with(format!(":{token}").as_bytes())) {
                    _ if records.is_git_down => StatusCode::SERVICE_UNAVAILABLE.into_response(),
                    true => serve_git(
                        records.origin.path().ancestors().nth(2).unwrap(),
                        &method,
                        &uri,
                        &headers,
                        &body,
                    ),
                    false => StatusCode::FORBIDDEN.into_response(),
                };
            (response, records.pushes.clone().filter(|_| uri.path().ends_with("/git-receive-pack")))
        };
        if let Some(gate) = gate {
            gate.opens().await;
        }
        return response;
    };
    let request = Request {
        method: method.to_string(),
        path: path.trim_start_matches(if forge.kind == "github" { "/v3" } else { "/v4" }).to_owned(),
        query: Query::try_from_uri(&uri).unwrap().0,
        token: authorization.trim_start_matches("Bearer ").to_owned(),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    };
    assert!(headers.contains_key("user-agent"));
    let (response, hold) = {
        let records = &mut *forge.records();
        records.requests.push((Instant::now(), request.clone()));
        (
            respond(forge.kind, records, &request),
            records.hold.take_if(|(method, end, _)| request.is(method, end)),
        )
    };
    if let Some((.., gate)) = hold {
        gate.opens().await;
    }
    response
}

impl Request {
    pub fn is(&self, method: &str, end: &str) -> bool {
        self.method == method && self.path.ends_with(end)
    }
}

fn respond(kind: &str, records: &mut Records, request: &Request) -> Response {
    let is_let_in = match request.path.contains("/installation") {
        true => github::is_apps_own(records, &request.token),
        false => records.tokens.contains(&request.token),
    };
    if !is_let_in {
        return (StatusCode::UNAUTHORIZED, format!("Bad credentials: {}", request.token)).into_response();
    }
    if request.path.ends_with("/check-runs") && !records.reads_checks {
        return (StatusCode::FORBIDDEN, "Resource not accessible by personal access token").into_response();
    }
    if records.is_down || records.broken.as_ref().is_some_and(|end| request.path.ends_with(end)) {
        return StatusCode::BAD_GATEWAY.into_response();
    }
    if let Some((.., status)) = records.refuse.take_if(|(method, end, _)| request.is(method, end)) {
        return (StatusCode::from_u16(status).unwrap(), [("retry-after", "1")]).into_response();
    }
    let answer =
        if kind == "github" { github::answer(records, request) } else { gitlab::answer(records, request) };
    if kind == "github" {
        keep_for_checking(request, answer.as_ref());
    }
    match answer {
        None => StatusCode::NOT_FOUND.into_response(),
        Some(Value::Array(all)) => {
            let number: usize = request.query.get("page").map_or(1, |page| page.parse().unwrap());
            let page = Vec::from_iter(all.iter().skip((number - 1) * PAGE).take(PAGE));
            let next = (all.len() > number * PAGE)
                .then_some([("link", "<https://elsewhere.invalid/>; rel=\"next\"")]);
            (next, axum::Json(json!(page))).into_response()
        }
        Some(Value::Null) => StatusCode::NO_CONTENT.into_response(),
        Some(answer) => axum::Json(answer).into_response(),
    }
}

/// For `scripts/check-github`, which reads the latest run of the tests.
fn keep_for_checking(Request { method, path, query, body, .. }: &Request, answer: Option<&Value>) {
    static LOG: std::sync::LazyLock<std::sync::Mutex<File>> = std::sync::LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        fs::create_dir_all(folder).unwrap();
        File::create(folder.join("github-exchanges.jsonl")).unwrap().into()
    });
    let exchange = json!({"method": method, "path": path, "query": query, "body": body, "answer": answer});
    LOG.lock().unwrap().write_all(format!("{exchange}\n").as_bytes()).unwrap();
}
