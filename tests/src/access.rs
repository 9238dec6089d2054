//! Every operation of `openapi.yaml`, called by those who may not.

use crate::harness::*;

const ROLES: [&str; 5] = ["intake", "viewer", "member", "approver", "admin"];
/// A signature opens these, and no key does.
const WEBHOOKS: [&str; 2] =
    ["/internal/loop-runs/{tenant}/{source}", "/internal/workflow-runs/{tenant}/{workflow}"];
/// A code opens these.
const SIGN_IN: [&str; 2] = ["/v1/sign-in", "/v1/sign-in/oidc"];

/// Who may call what, written apart from the routes so that a slip in one of them shows.
fn least_role(method: &str, path: &str) -> &'static str {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| path.starts_with(prefix));
    match method {
        _ if ["/healthz", "/readyz", "/openapi.json", "/workflow.schema.json"].contains(&path) => "anyone",
        _ if WEBHOOKS.contains(&path) || SIGN_IN.contains(&path) => "anyone",
        _ if starts(&["/v1/tenants", "/v1/diagnostics", "/v1/workers", "/metrics"]) => "operator",
        _ if starts(&[
            "/v1/tokens/revoke",
            "/v1/apply",
            "/v1/keys",
            "/v1/secrets",
            "/v1/webhooks",
            "/v1/mcp-servers",
        ]) =>
        {
            "admin"
        }
        "get" => "viewer",
        _ if starts(&["/v1/tokens", "/v1/events/tickets", "/v1/sign-in/links", "/v1/sign-out", "/mcp"]) => {
            "viewer"
        }
        _ if starts(&["/internal/loop-runs", "/v1/images"]) => "intake",
        _ if starts(&["/v1/tasks", "/v1/loop-runs", "/v1/workflow-runs", "/v1/sessions"]) => "member",
        _ if path.ends_with("{id}/cases") => "admin",
        _ if starts(&["/v1/memory", "/v1/handovers", "/v1/backtests"]) => "member",
        _ if ["/check", "/runs", "/dispatch", "/run", "/pause"].iter().any(|end| path.ends_with(end)) => {
            "member"
        }
        _ if starts(&["/v1/approvals"]) => "member",
        _ if starts(&[
            "/v1/settings",
            "/v1/agents",
            "/v1/repos",
            "/v1/sources",
            "/v1/providers",
            "/v1/ledger",
            "/v1/stop",
            "/v1/squads",
            "/v1/schedules",
            "/v1/policies",
            "/v1/consolidations",
            "/v1/goals",
            "/v1/cases",
            "/v1/evolve",
            "/v1/workflows",
        ]) =>
        {
            "admin"
        }
        _ => panic!("say here who may {method} {path}"),
    }
}

fn may(role: &str, least: &str) -> bool {
    let rank = |role| ROLES.iter().position(|known| *known == role);
    role == least
        || (rank(least).is_some() && rank(role) > rank(least) && (role, least) != ("viewer", "intake"))
}

/// A tenant with one of everything, and the paths of its things.
struct Owner {
    team: Team,
    ids: Vec<(&'static str, String)>,
}

impl Owner {
    async fn new(yard: &Yard) -> Self {
        let team = yard.tenant_with_loopback().await.working_on(&yard.origin()).await;
        yard.model.script([write_file("private-file", "private"), say("private")]);
        let task = team.have_done("private").await;
        let run =
            team.post_ticket(json!({"risk": "high", "ticket": {"id": "1", "title": "private"}})).await.ok();
        let approval = team.next_approval(&run).await;
        let key = team.post("/v1/keys", json!({"name": "private", "role": "viewer"})).await.ok();
        let agent = json!({"system_prompt": "private", "level": "senior", "tools": ["save_memory"]});
        team.put("/v1/agents/private", agent).await.ok();
        yard.model
            .script([call("save_memory", json!({"key": "learned", "content": "private"})), say("private")]);
        team.finished(&team.give("private", "private").await).await;
        let tidying = team.post("/v1/schedules/memory.consolidate/run", json!({})).await.ok();
        team.finished(&tidying).await;
        team.put("/v1/secrets/private", json!({"value": "whsec_cHJpdmF0ZS1wcml2YXRlLXByaXZhdGUh"}))
            .await
            .ok();
        let url = format!("{}/private", yard.model.url);
        team.put("/v1/providers/private", json!({"protocol": "anthropic", "base_url": url})).await.ok();
        team.put("/v1/webhooks/private", json!({"url": url, "types": ["stop.*"], "secret": "private"}))
            .await
            .ok();
        team.put("/v1/sources/private", json!({"kind": "github", "label": "private", "secret": "private"}))
            .await
            .ok();
        let trigger = json!({"type": "webhook", "secret": "private"});
        team.put_workflow(json!({"id": "private", "trigger": trigger, "nodes": [transform("private", "1")]}))
            .await
            .ok();
        let flow = team.flow_at_rest(&team.post("/v1/workflows/private/runs", json!({})).await.ok()).await;
        let session = team.post("/v1/sessions", json!({"agent": "private"})).await.ok();
        let server = crate::mcp::notes_server().await;
        team.put("/v1/mcp-servers/private", json!({"url": server.url})).await.ok();
        team.install(&Bundle::crew().with_rounds()).await.ok();
        team.put("/v1/memory/private", json!({"content": "private"})).await.ok();
        team.put("/v1/policies/private", json!({"text": "private"})).await.ok();
        team.put("/v1/goals/private", json!({"repo": "acme/api", "title": "private"})).await.ok();
        let case = json!({"agent": "private", "brief": "private", "repo": "acme/api", "commit": "a".repeat(40), "check": ["private"]});
        team.put("/v1/cases/private", case).await.ok();
        let backtest =
            team.post("/v1/backtests", json!({"repo": "acme/api", "last": 1, "budget_usd": 1})).await.ok();
        team.finished(&backtest).await;
        let image = team.upload(&Picture::new(2, 2)).await;
        let (calls, hook) = (team.all("/v1/ledger").await, format!("{}/private", team.id));
        let ids = [
            ("/v1/tasks/{id}", task.id()),
            ("/v1/loop-runs/{id}", run.id()),
            ("/v1/approvals/{id}", approval.id()),
            ("/v1/keys/{id}", key.id()),
            ("/v1/tenants/{id}", &team.id),
            ("/v1/agents/{id}", "private"),
            ("/v1/secrets/{name}", "private"),
            ("/v1/providers/{id}", "private"),
            ("/v1/webhooks/{id}", "private"),
            ("/v1/sources/{id}", "private"),
            (WEBHOOKS[0], &hook),
            (WEBHOOKS[1], &hook),
            ("/v1/workflows/{id}", "private"),
            ("/v1/workflow-runs/{id}", flow.id()),
            ("/v1/sessions/{id}", session.id()),
            ("/v1/mcp-servers/{id}", "private"),
            ("/v1/squads/{name}", "crew"),
            ("/v1/schedules/{id}", "squad.crew.rounds"),
            ("/v1/memory/{key}", "private"),
            ("/v1/policies/{id}", "private"),
            ("/v1/goals/{id}", "private"),
            ("/v1/cases/{id}", "private"),
            ("/v1/backtests/{id}", backtest.id()),
            ("/v1/consolidations/{id}", tidying.id()),
            ("/v1/images/{id}", &image),
            ("/v1/ledger/{id}", calls[0].id()),
            ("/v1/repos/{owner}/{name}", "acme/api"),
        ];
        Self { ids: ids.map(|(template, id)| (template, id.to_owned())).into(), team }
    }

    fn path(&self, template: &str, id: impl Fn(&str) -> String) -> String {
        let filled = self.ids.iter().fold(template.to_owned(), |path, (start, real)| {
            path.replace(start, &format!("{}{}", &start[..start.find('{').unwrap()], id(real)))
        });
        let path = filled
            .replace("{path}", "private-file")
            .replace("{version}", "1")
            .replace("{id}/dispatch", "crew.survey/dispatch");
        assert_lacks(&path, "{");
        path
    }
}

/// With a body that would be accepted wherever the path names something.
async fn attempt(api: &Api, method: &str, path: &str) -> Answer {
    let body = match path.rsplit('/').next().unwrap() {
        "comments" => json!({"body": "x"}),
        "request-changes" => json!({"comment": "x"}),
        "fork" => json!({"step": 0}),
        "turns" => json!({"text": "x"}),
        "settle" => json!({"cost_usd": 0}),
        _ => json!({}),
    };
    api.send(api.request(method.to_uppercase().parse().unwrap(), path).json(&body)).await
}

#[tokio::test]
async fn every_operation_refuses_strangers_and_roles_that_are_too_low() {
    let yard = Yard::start().await;
    let owner = Owner::new(&yard).await;
    let mut callers = vec![("operator", yard.operator())];
    for role in ROLES {
        callers.push((role, owner.team.colleague(role).await.api));
        let token = owner.team.post("/v1/tokens", json!({"role": role, "ttl_seconds": 600})).await.ok();
        callers.push((role, yard.api(token["token"].text())));
    }
    let before = owner.team.all("/v1/events").await;

    assert!(spec::operations().count() > 50);
    for (method, template, operation) in spec::operations() {
        let (least, path) = (least_role(method, template), owner.path(template, str::to_owned));
        assert_eq!(
            operation["security"][0]["bearer"][0].as_str().unwrap_or("anyone"),
            least,
            "{method} {template}"
        );
        if WEBHOOKS.contains(&template) {
            attempt(&owner.team, method, &path).await.refused(401, "bad_signature");
            continue;
        } else if method == "post" && SIGN_IN.contains(&template) {
            attempt(&owner.team, method, &path).await.refused(422, "code");
            continue;
        } else if least == "anyone" {
            attempt(&yard.api(""), method, &path).await.is(200);
            continue;
        }
        for stranger in ["", "ty_made_up", "a.b.c"] {
            attempt(&yard.api(stranger), method, &path).await.refused(401, "unauthorized");
        }
        for (role, api) in &callers {
            match may(role, least) || (*role, template) == ("operator", "/v1/stop") {
                false => attempt(api, method, &path).await.refused(403, "forbidden"),
                // The guard has let it in, and then stops it before it does anything.
                true => attempt(api, method, &format!("{path}?nonsense=1")).await.refused(422, "nonsense"),
            }
        }
    }
    assert_eq!(owner.team.all("/v1/events").await, before);
}

#[tokio::test]
async fn to_another_tenant_everything_is_as_absent_as_a_made_up_id() {
    let yard = Yard::start().await;
    let (owner, stranger) = (Owner::new(&yard).await, yard.tenant().await);
    let before = owner.team.all("/v1/events").await;
    let made_up = |real: &str| {
        if real.len() == 36 {
            "01900000-0000-7000-8000-000000000000".to_owned()
        } else if real.len() == 32 {
            "0".repeat(32)
        } else {
            format!("{real}-not")
        }
    };

    for (method, template, _) in spec::operations().filter(|(_, template, _)| {
        !["/v1/events/stream", "/openapi.json", "/v1/sources/{id}/manifest", WEBHOOKS[0], WEBHOOKS[1]]
            .contains(template)
    }) {
        let path = owner.path(template, str::to_owned);
        let answer = attempt(&stranger, method, &path).await;
        assert_lacks(answer.body.to_string(), "private");
        if template.contains('{') {
            assert_eq!(
                answer.body,
                attempt(&stranger, method, &owner.path(template, made_up)).await.body,
                "{method} {template}"
            );
            let expected = if least_role(method, template) == "operator" {
                403
            } else if method == "put" {
                422
            } else {
                404
            };
            assert_eq!(answer.status, expected, "{method} {template}");
        }
        if method == "get" && template.contains('{') && answer.status == 404 {
            // The owner's run has no commit yet.
            attempt(&owner.team, method, &path).await.is(if template.ends_with("/receipt") {
                409
            } else {
                200
            });
        }
    }
    let (task, run) = (&owner.ids[0].1, &owner.ids[1].1);
    for field in [
        json!({"title": "x", "dependencies": [task]}),
        json!({"title": "x", "parent_id": run}),
        json!({"title": "x", "repo": "acme/api"}),
    ] {
        stranger.post("/v1/tasks", field).await.is(422);
    }
    for list in [
        format!("/v1/events?task_id={task}"),
        format!("/v1/ledger?task_id={task}"),
        format!("/v1/spend?task_id={task}"),
        format!("/v1/approvals?run_id={run}"),
        format!("/v1/tasks?parent_id={run}"),
    ] {
        assert!(stranger.all(&list).await.items().is_empty());
    }
    assert_eq!(owner.team.all("/v1/events").await, before);
}

#[tokio::test]
async fn a_token_has_at_most_its_makers_role_and_life() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let key = team.post("/v1/keys", json!({"name": "ci", "role": "member"})).await.ok();
    let member = yard.api(key["key"].text());
    let token = async |api: &Api, role: &str, seconds: u32| {
        api.post("/v1/tokens", json!({"role": role, "ttl_seconds": seconds})).await
    };
    token(&member, "approver", 60).await.refused(403, "`role`");

    let lasting = token(&member, "member", 600).await.is(201);
    let holder = yard.api(lasting["token"].text());
    holder.post("/v1/tasks", json!({"title": "By token", "assigned_to": null})).await.is(201);
    assert_eq!(
        team.all("/v1/events?types=task.created").await[0]["actor"],
        json!({"kind": "key", "id": key["id"], "name": "ci"})
    );
    assert_eq!(token(&holder, "viewer", 6000).await.ok()["expires_at"], lasting["expires_at"]);

    let brief = yard.api(token(&member, "viewer", 1).await.ok()["token"].text());
    eventually("the token to expire", async || brief.get("/v1/tasks").await.status == 401).await;

    assert_lacks(yard.sql("SELECT keys::text FROM keys"), key["key"].text());
    team.delete(&format!("/v1/keys/{}", key.id())).await.is(204);
    for dead in [member, holder] {
        dead.get("/v1/tasks").await.is(401);
    }
}
