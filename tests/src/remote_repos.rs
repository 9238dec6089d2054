//! Repositories over HTTP, served by the real `git http-backend`.

use std::path::PathBuf;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};

use crate::harness::*;

const TOKEN: &str = "canary-token";
/// `x-access-token:canary-token`.
const CREDENTIALS: &str = "eC1hY2Nlc3MtdG9rZW46Y2FuYXJ5LXRva2Vu";

async fn serve(origin: &Origin) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://localhost:{}/api", listener.local_addr().unwrap().port());
    let routes = axum::Router::new().fallback(backend).with_state(origin.path().parent().unwrap().to_owned());
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

async fn backend(
    State(root): State<PathBuf>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if headers.get("authorization").is_none_or(|given| *given != format!("Basic {CREDENTIALS}")) {
        return StatusCode::FORBIDDEN.into_response();
    }
    serve_git(&root, &method, &uri, &headers, &body)
}

#[tokio::test]
async fn a_private_repository_is_reached_with_a_token_that_nothing_else_sees() {
    let yard = Yard::start().await;
    let origin = yard.origin();
    let team = yard.tenant().await.working_on(&origin).await;
    let repo = json!({"url": serve(&origin).await, "verify": ["sh test.sh"], "token_secret": "GIT_TOKEN"});
    let ranges = async |ranges: Value| {
        yard.operator()
            .patch(&format!("/v1/tenants/{}", team.id), json!({"private_ranges": ranges}))
            .await
            .ok()
    };
    yard.model.script_a_good_run();
    yard.model.script_for(
        Model::DEVELOPER,
        [run_command("echo 42 > answer; env; git config --list"), say("Done.")],
    );

    team.put("/v1/repos/acme/api", repo.clone()).await.refused(422, "private_ranges");
    ranges(json!(["127.0.0.0/8", "::1/128"])).await;
    team.put("/v1/repos/acme/api", repo.clone()).await.refused(422, "token_secret");
    team.put("/v1/secrets/GIT_TOKEN", json!({"value": TOKEN, "hosts": ["git.example.com"]})).await.is(201);
    team.put("/v1/repos/acme/api", repo).await.ok();
    team.delete("/v1/secrets/GIT_TOKEN").await.refused(409, "acme/api");

    let run = team.post_ticket(json!({})).await.ok();
    let retry = async || team.post(&format!("/v1/loop-runs/{}/retry", run.id()), json!({})).await.ok();
    assert_has(team.run_at_rest(&run).await["error"]["message"].text(), "`hosts`");
    team.put("/v1/secrets/GIT_TOKEN", json!({"value": TOKEN, "hosts": ["localhost"]})).await.is(200);
    retry().await;

    // The address is checked again at the push.
    let approval = team.next_approval(&run).await;
    ranges(json!([])).await;
    team.decide(&approval, "approve", None).await.ok();
    assert_has(team.run_at_rest(&run).await["error"]["message"].text(), "private_ranges");
    ranges(json!(["127.0.0.0/8", "::1/128"])).await;
    retry().await;
    team.approve_next(&run).await;

    let run = team.run_at_rest(&run).await;
    assert_eq!(origin.branches(), [run["branch"].text()]);
    let prompts: String = yard.model.requests().iter().map(|seen| seen.body.to_string()).collect();
    let shown =
        [team.all("/v1/events").await, team.all("/v1/secrets").await].map(|list| list.to_string()).concat();
    for place in [prompts, shown, yard.log(), yard.sql("SELECT body FROM definitions")] {
        assert_lacks(&place, TOKEN);
        assert_lacks(&place, CREDENTIALS);
    }
}

#[tokio::test]
async fn a_path_must_lie_beneath_the_tenants_local_paths() {
    let yard = Yard::start().await;
    let (origin, team) = (yard.origin(), yard.tenant().await);
    std::os::unix::fs::symlink(&yard.data, origin.path().join("link")).unwrap();
    let put =
        async |url: PathBuf| team.put("/v1/repos/acme/api", json!({"url": url, "verify": ["true"]})).await;

    for outside in [yard.data.clone(), origin.path().join("../../data"), origin.path().join("link")] {
        put(outside).await.refused(422, "local_paths");
    }
    put("relative/path".into()).await.refused(422, "absolute path");
    put("ext::sh -c true".into()).await.refused(422, "https");
    put(format!("file://{}", origin.path().display()).into()).await.is(201);
    team.delete("/v1/repos/acme/api").await.is(204);
    assert!(team.all("/v1/repos").await.items().is_empty());
}
