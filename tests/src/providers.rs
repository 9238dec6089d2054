//! Which model answers: a tenant's own provider, a fallback or a cheaper one, and when it is left alone.

use std::time::Duration;

use crate::harness::*;

fn priced() -> Value {
    json!({"input_usd_per_mtok": 1, "output_usd_per_mtok": 10})
}

fn model(provider: &str, model: &str) -> Value {
    json!({"provider": provider, "model": model})
}

#[tokio::test]
async fn a_tenant_brings_its_own_provider_and_key() {
    let yard = Yard::start().await;
    let (team, neighbour) = (yard.tenant_with_loopback().await, yard.tenant().await);
    let base_url = format!("{}/v1", yard.model.url);
    let own = json!({"protocol": "openai-chat", "base_url": base_url, "api_key_secret": "KEY", "models": {"big": priced()}});

    neighbour.put("/v1/providers/own", own.clone()).await.refused(422, "private_ranges");
    team.put("/v1/providers/own", own.clone()).await.refused(422, "api_key_secret");
    team.put("/v1/secrets/KEY", json!({"value": "canary-own", "hosts": ["api.example.com"]})).await.ok();
    team.put("/v1/providers/own", own.clone()).await.refused(422, "`hosts`");
    team.put("/v1/secrets/KEY", json!({"value": "canary-own"})).await.ok();
    team.put("/v1/providers/chat", own.clone()).await.refused(422, "another name");
    team.put("/v1/providers/own", own.and(json!({"api_key_env": "MODEL_KEY"})))
        .await
        .refused(422, "api_key_env");
    team.put("/v1/providers/own", own.and(json!({"models": {"big": {}}}))).await.refused(422, "models.big");
    team.put("/v1/providers/own", own).await.is(201);
    let team = team.with(json!({"default_model": model("own", "big")})).await;
    neighbour
        .patch("/v1/settings", json!({"default_model": model("own", "big")}))
        .await
        .refused(422, "no provider");

    assert_eq!(team.have_done("Work").await["cost_microcents"], yard.model.bill());
    assert_eq!(yard.model.last().headers["authorization"], "Bearer canary-own");
    team.put("/v1/secrets/KEY", json!({"value": "canary-next"})).await.ok();
    yard.model.first([fail_with(401, "canary-next is no key of ours")]);
    assert_has(team.have_done("Work").await["error"]["message"].text(), "[redacted] is no key");
    assert_eq!(yard.model.last().headers["authorization"], "Bearer canary-next");
    assert_lacks(yard.log() + &team.all("/v1/events").await.to_string(), "canary");

    team.delete("/v1/providers/own").await.refused(409, "the settings");
    team.delete("/v1/secrets/KEY").await.refused(409, "api_key_secret");
    yard.set_terms(&team, json!({"private_ranges": []})).await;
    team.post("/v1/tasks", json!({"title": "Walled"})).await.refused(422, "private_ranges");
}

#[tokio::test]
async fn the_fallback_chain_answers_when_the_provider_is_at_fault_and_only_then() {
    let yard = Yard::start().await;
    let chain = json!([model("responses", "m"), model("anthropic", "m")]);
    let team =
        yard.tenant().await.with_agent(json!({"tools": ["list_directory"], "fallback_chain": chain})).await;
    yard.model.first([look(), fail_with(503, "down"), fail_with(401, "bad key")]);

    let task = team.have_done("Work").await;

    let messages = team.messages(&task).await;
    let replies: Value = messages.items().iter().filter(|it| it["role"] == "assistant").cloned().collect();
    assert_eq!(replies.each("provider"), ["chat", "anthropic"]);
    assert_eq!(team.all("/v1/ledger").await.each("provider"), ["anthropic", "responses", "chat", "chat"]);
    assert_eq!(team.happenings("agent.model_switched").await.each("reason"), ["fallback"; 2]);
    assert_lacks(yard.model.last().body.to_string(), SIGNATURE);

    yard.model.first([fail_with(400, "no such parameter")]);
    assert_eq!(team.have_done("Work").await["status"], "failed");
    assert_eq!(yard.model.requests().len(), 5);
}

#[tokio::test]
async fn from_85_percent_of_the_month_new_tasks_start_on_the_smaller_model() {
    let mut yard = Yard::prepare().await;
    yard.config["providers"]["chat"]["models"]["cheap"] = priced();
    yard.boot().await;
    let aliases = json!({"large": model("chat", "m"), "small": model("chat", "cheap")});
    let budget = json!({"total_monthly": 1, "downgrade_map": {"large": "small"}});
    let team = yard.tenant().await.with(json!({"model_aliases": aliases, "budget": budget})).await;
    let team = team.with_agent(json!({"model": "large", "tools": ["list_directory"]})).await;
    let team = team.with(json!({"autonomy": {"level": "locked"}})).await;
    yard.model.first([look().changed(|reply| reply.lacks_usage = true)]);
    let early = team.file_task("Early").await;
    let approval = team.next_approval(&early).await;
    let call = team.all("/v1/ledger").await[0].clone();

    team.post(&format!("/v1/ledger/{}/settle", call.id()), json!({"cost_usd": 0.85})).await.ok();
    team.have_done("Late").await;
    team.decide(&approval, "approve", None).await.ok();
    team.finished(&early).await;

    assert_eq!(yard.model.requests().iter().map(Seen::model).collect::<Vec<_>>(), ["m", "cheap", "m"]);
    assert_eq!(team.happenings("agent.model_switched").await.each("reason"), ["downgrade"]);
    assert_eq!(team.happenings("budget.warning").await[0]["percent"], 75);
}

#[tokio::test]
async fn one_429_makes_every_caller_of_that_key_wait_and_all_finish() {
    let yard = Yard::start().await;
    let teams = [yard.tenant().await, yard.tenant().await];
    yard.model.first([come_back(429, 3)]);
    let first = teams[0].file_task("First").await;
    teams[0].reaches(&first, "blocked").await;

    let rest = futures_util::future::join_all((1..30).map(|n| teams[n % 2].have_done("Later"))).await;

    assert!(rest.iter().all(|task| task["status"] == "completed" && task["retries"] == 0));
    assert_eq!(teams[0].finished(&first).await["status"], "completed");
    let requests = yard.model.requests();
    assert_eq!(requests.len(), 31);
    assert!(requests[1..].iter().all(|seen| seen.at >= requests[0].at + Duration::from_secs(3)));
}

#[tokio::test]
async fn a_fallback_that_the_budget_cannot_cover_leaves_the_task_to_its_own_model() {
    let mut yard = Yard::prepare().await;
    yard.config["providers"]["anthropic"]["models"]["m"]["output_usd_per_mtok"] = json!(100_000);
    yard.boot().await;
    let team = yard.tenant().await.with_agent(json!({"fallback_chain": [model("anthropic", "m")]})).await;
    yard.model.first([fail_with(503, "down")]);

    assert_eq!(team.have_done("Work").await["status"], "completed");
    assert_eq!(team.all("/v1/ledger").await.each("provider"), ["chat"; 2]);
}

#[tokio::test]
async fn an_alias_starts_on_its_cheapest_or_fastest_candidate_and_falls_back_on_the_others() {
    let mut yard = Yard::prepare().await;
    yard.config["providers"]["chat"]["models"]["cheap"] =
        json!({"input_usd_per_mtok": 0, "output_usd_per_mtok": 1});
    yard.boot().await;
    let team = yard.tenant().await.with_agent(json!({"model": "small"})).await;
    let set =
        async |small: Value| team.patch("/v1/settings", json!({"model_aliases": {"small": small}})).await;
    set(json!({"provider": "chat"})).await.refused(422, "model_aliases.small.model");
    set(json!({"candidates": [model("nowhere", "m")]})).await.refused(422, "nowhere");
    set(model("chat", "m")).await.ok();

    set(json!({"candidates": [model("chat", "m"), model("chat", "cheap")]})).await.ok();
    team.have_done("Work").await;
    set(json!({"choose": "fastest"})).await.ok();
    // A failure counts as a minute, which no test's reply takes.
    yard.model.first([fail_with(401, "no")]);
    team.have_done("Work").await;
    set(json!({"candidates": [model("chat", "m"), model("chat", "cheap"), model("responses", "m")]}))
        .await
        .ok();
    team.have_done("Work").await;

    assert_eq!(Vec::from_iter(yard.model.requests().iter().map(Seen::model)), ["cheap", "m", "cheap", "m"]);
    assert_eq!(team.all("/v1/ledger").await[0]["provider"], "responses");
}

#[tokio::test]
async fn a_quota_is_waited_for_across_a_restart() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    let set = async |quotas: Value| team.patch("/v1/settings", json!({"budget": {"quotas": quotas}})).await;
    set(json!({"nowhere": {"requests": 1, "cron": "0 0 29 2 *"}})).await.refused(422, "no such provider");
    set(json!({"chat": {"cron": "0 0 29 2 *"}})).await.refused(422, "`requests`");
    set(json!({"chat": {"requests": 1, "cron": "0 0 29 2 *"}})).await.ok();
    let first = team.have_done("First").await;
    yard.crash_and_restart().await;

    let second = team.file_task("Second").await;
    assert_has(team.waits_for(&second, "budget").await["detail"].text(), "budget.quotas.chat");
    let used = team.get("/v1/budget").await.ok()["quotas"][0].take();
    let tokens = first["input_tokens"].number() + first["output_tokens"].number();
    assert_eq!([used["used_requests"].number(), used["used_tokens"].number()], [1, tokens]);
    set(json!({"chat": {"requests": 2}})).await.ok();
    assert_eq!(team.finished(&second).await["status"], "completed");

    set(json!({"chat": {"tokens": 100}})).await.ok();
    assert_has(team.have_done("Third").await["error"]["message"].text(), "more than a whole period");
    assert_eq!(yard.model.requests().len(), 2);
}
