//! Runs that a schedule or a signed webhook starts.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};

use crate::harness::*;

fn every_second() -> Value {
    json!({"type": "schedule", "cron": "* * * * * *", "timezone": "Asia/Kathmandu", "inputs": {"n": 7}})
}

#[tokio::test]
async fn a_schedule_fires_once_for_each_slot_across_a_restart_and_neither_overlaps_nor_piles_up() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    let inputs = json!([{"name": "n", "type": "number", "required": true}]);
    let fields = json!({"inputs": inputs, "nodes": [gate("ask")], "trigger": every_second()});
    team.put_workflow(fields.and(json!({"trigger": every_second().and(json!({"inputs": {}}))})))
        .await
        .refused(422, "is required");
    assert!(team.put_workflow(fields.clone()).await.ok()["next_run_at"].is_string());
    let slots = async |count: usize| {
        let mut feed = team.socket("after=0&types=schedule.*").await;
        let mut seen = Vec::new();
        while seen.len() < count {
            seen.push(feed.next().await);
        }
        Value::from(seen)
    };

    let first = slots(2).await;
    assert_eq!(first.each("type"), ["schedule.fired", "schedule.skipped"]);
    let run = team.flow(&json!({"id": first[0]["run_id"]})).await;
    assert_eq!((&run["inputs"]["n"], &run["created_by"]["name"]), (&json!(7), &json!("schedule")));
    yard.kill().await;
    // For slots to be missed.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    yard.boot().await;
    team.approve_next(&run).await;
    team.socket("after=0&types=schedule.fired").await.until(|event| event["run_id"] != run["id"]).await;

    team.put_workflow(fields.and(json!({"trigger": "manual"}))).await.ok();
    assert_eq!(team.all("/v1/workflow-runs").await.items().len(), 2);
    let (happened, stored) =
        (team.all("/v1/events?types=schedule.*").await, team.get("/v1/workflows/w").await.ok());
    let slots: BTreeSet<&str> = happened.items().iter().map(|event| event["data"]["slot"].text()).collect();
    let times: BTreeSet<&str> = happened.each("at").into_iter().map(|at| &at[..19]).collect();
    assert_eq!([slots.len(), times.len()], [happened.items().len(); 2], "{happened:#}");
    assert!(stored["next_run_at"].is_null());
}

#[tokio::test]
async fn a_schedule_keeps_its_zones_time() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let store = async |cron: &str, timezone: &str| {
        team.put_workflow(json!({"nodes": [transform("t", "1")], "trigger": {"type": "schedule", "cron": cron, "timezone": timezone}})).await
    };
    assert_has(store("0 9 * * MON", "Asia/Kathmandu").await.ok()["next_run_at"].text(), "T03:15:00Z");
    store("0 9 30 2 *", "UTC").await.refused(422, "no date");
    store("0 9 * *", "UTC").await.refused(422, "not a cron line");
    store("0 9 * * *", "Europe/Berlim").await.refused(422, "`Europe/Berlin`");
}

#[tokio::test]
async fn a_signed_delivery_starts_one_run_however_often_it_comes() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    let fields = json!({
        "inputs": [{"name": "n", "type": "number"}], "nodes": [transform("t", "inputs.n")], "trigger": {"type": "webhook", "secret": "hook"},
    });
    team.put_workflow(fields.clone()).await.refused(422, "no secret is named `hook`");
    team.put("/v1/secrets/hook", json!({"value": SIGNING_KEY})).await.ok();
    let path = team.put_workflow(fields.clone()).await.ok()["webhook_path"].text().to_owned();
    let (sender, now) = (yard.api(""), chrono::Utc::now().timestamp());
    let deliver = async |id: &str, at: i64, signed: &str, sent: &str| {
        let key = BASE64_STANDARD.decode(&SIGNING_KEY[6..]).unwrap();
        let mac =
            Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap().chain_update(format!("{id}.{at}.{signed}"));
        let signature = format!("v1,b2xk v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()));
        let request =
            sender.request(Method::POST, &path).header("webhook-id", id).header("webhook-timestamp", at);
        sender.send(request.header("webhook-signature", signature).body(sent.to_owned())).await
    };
    let (body, bad) = (r#"{"inputs": {"n": 3}}"#, r#"{"inputs": {"n": "3"}}"#);

    deliver("a", now, body, bad).await.refused(401, "does not match");
    deliver("a", now - 3600, body, body).await.refused(401, "webhook-timestamp");
    deliver("a", now, bad, bad).await.refused(422, "`inputs.n`");
    let answers = futures_util::future::join_all((0..10).map(|_| deliver("a", now, body, body))).await;
    yard.crash_and_restart().await;
    let run = deliver("a", now + 1, body, body).await.is(201);
    assert!(answers.into_iter().all(|answer| answer.is(201) == run));
    assert_eq!(team.flow_at_rest(&run).await["nodes"]["t"]["output"], 3);
    assert_eq!(team.all("/v1/workflow-runs").await.items().len(), 1);

    team.delete("/v1/secrets/hook").await.refused(409, "the workflow `w`");
    team.put_workflow(fields.and(json!({"trigger": null}))).await.ok();
    deliver("b", now, body, body).await.is(404);
}
