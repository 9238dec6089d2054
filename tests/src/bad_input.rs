//! Bad input gets a problem that names the cause, and changes nothing.

use crate::harness::*;

#[tokio::test]
async fn bad_bodies_name_their_field_and_change_nothing() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let deep = (0..70).fold(json!(1), |inner, _| json!([inner]));
    let task = |field: &str, value: Value| (Method::POST, "/v1/tasks", json!({"title": "t", field: value}));
    let agent = |field: &str, value: Value| {
        (Method::PUT, "/v1/agents/a", json!({"system_prompt": "p", field: value}))
    };
    let settings = |patch: Value| (Method::PATCH, "/v1/settings", patch);
    let repo = |field: &str, value: Value| {
        (Method::PUT, "/v1/repos/a/b", json!({"url": yard.folder(), "verify": ["true"], field: value}))
    };

    for ((method, path, body), naming) in [
        ((Method::POST, "/v1/tasks", json!({})), "missing field `title`"),
        ((Method::POST, "/v1/tasks", json!(["t"])), "must be an object"),
        (task("title", json!(" ")), "`title`: must not be empty"),
        (task("title", json!("x".repeat(1025))), "the most is 1024"),
        (task("descripton", json!("")), "did you mean `description`?"),
        (task("assigned_to", json!("asistant")), "did you mean `assistant`?"),
        (task("priority", json!("hihg")), "did you mean `high`?"),
        (task("budget_usd", json!(-1)), "`budget_usd`"),
        (task("budget_usd", json!("5")), "`budget_usd`"),
        (task("metadata", json!({"a": ["\0"]})), "`metadata.a[0]`: holds a NUL"),
        (task("input", deep), "nests deeper"),
        (task("dependencies", json!(["nope"])), "`dependencies[0]`"),
        (task("output_schema", json!({"type": "nope"})), "`output_schema`"),
        (task("output_schema", json!({"$ref": "file:///no/such/schema.json"})), "`output_schema`"),
        (agent("tools", json!(["read_fiel"])), "did you mean `read_file`?"),
        (agent("allowed_domains", json!(["*.example.com"])), "`allowed_domains[0]`"),
        (agent("fallback_chain", json!([{"provider": "chat", "model": "homemade"}])), "`fallback_chain`"),
        (
            agent("credentials", json!([{"host": "a.example", "header": "x", "secret": "s"}])),
            "allowed_domains",
        ),
        (agent("compaction", json!({"max_context_chars": 9, "max_summary_chars": 9})), "max_summary_chars"),
        (task("timeout_seconds", json!(0)), "`timeout_seconds`"),
        (task("max_retries", json!(11)), "`max_retries`"),
        (agent("max_tokens", json!(0)), "`max_tokens`"),
        (agent("provider", json!("chat")), "`model`"),
        ((Method::PUT, "/v1/agents/Not_Kebab", json!({"system_prompt": "p"})), "kebab-case"),
        (settings(json!({"budget": {"downgrade_map": {"small": "large"}}})), "downgrade_map"),
        (settings(json!({"approval_timeout": {"policy": "tiered"}})), "approval_timeout.tiers"),
        (settings(json!({"default_model": {"provider": "chta"}})), "did you mean `chat`?"),
        (repo("verify", json!([])), "`verify`"),
        (repo("forge", json!({"kind": "github"})), "forge"),
        (
            (Method::PUT, "/v1/secrets/s", json!({"value": "v", "hosts": ["https://a.example/"]})),
            "`hosts[0]`",
        ),
        ((Method::POST, "/v1/tokens", json!({"role": "viewer", "ttl_seconds": 0})), "`ttl_seconds`"),
    ] {
        team.send(team.request(method, path).json(&body)).await.refused(422, naming);
    }

    let raw = async |kind: &str, body: Vec<u8>| {
        team.send(team.request(Method::PUT, "/v1/agents/a").header("content-type", kind).body(body)).await
    };
    raw("application/json", b"{\"system_prompt\": ".into()).await.refused(400, "line 1");
    raw("application/json", b"{\"system_prompt\": \"\xff\"}".into()).await.refused(400, "not JSON");
    raw("application/yaml", b"system_prompt: a\n  tools: [".into()).await.refused(400, "line 2");
    raw("application/json", vec![b' '; (2 << 20) + 1]).await.refused(413, "too_large");
    assert_eq!(team.all("/v1/events").await.items().len(), 1);
}

#[tokio::test]
async fn bad_paths_and_queries_are_problems_too() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    for (path, status, naming) in [
        ("/v1/task", 404, "no such route"),
        ("/v1/tasks/not-an-id", 404, "not_found"),
        ("/v1/tokens", 405, "method_not_allowed"),
        ("/v1/tasks?statuss=failed", 422, "did you mean `status`?"),
        ("/v1/tasks?status=complete", 422, "did you mean `completed`?"),
        ("/v1/tasks?limit=501", 422, "`limit`"),
        ("/v1/tasks?cursor=x", 422, "`cursor`"),
        ("/v1/tasks?metadata.a=%00", 422, "NUL"),
        ("/v1/tasks/01900000-0000-7000-8000-000000000000?wait=61", 422, "`wait`"),
        ("/v1/events?types=task.creatd", 422, "did you mean `task.created`?"),
        ("/v1/events?after=18446744073709551615", 422, "beyond"),
        ("/v1/events?session_id=1", 422, "session_id"),
        ("/v1/spend?group_by=agnet", 422, "did you mean `agent`?"),
        ("/v1/spend?group_by=day,day", 422, "twice"),
        ("/v1/spend?format=csv&limit=5", 422, "every row"),
        ("/v1/ledger?from=-9999-01-01", 422, "`from`"),
        ("/v1/ledger?from=2026-02-02&to=2026-02-01", 422, "is after"),
        ("/v1/events/ws", 400, "WebSocket"),
    ] {
        team.get(path).await.refused(status, naming);
    }
}
