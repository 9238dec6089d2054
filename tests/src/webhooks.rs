//! Outbound webhooks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use axum::response::Redirect;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};

use crate::harness::*;

const KEY: &[u8] = b"thirty-two bytes to sign with...";

async fn hook(team: &Team, id: &str, site: &Site, fields: Value) -> Answer {
    team.put("/v1/secrets/SIGNING", json!({"value": format!("whsec_{}", BASE64_STANDARD.encode(KEY))}))
        .await
        .ok();
    let webhook = json!({"url": site.url, "types": ["task.created"], "secret": "SIGNING"});
    team.put(&format!("/v1/webhooks/{id}"), webhook.and(fields)).await
}

fn is_signed(visit: &Visit) -> bool {
    let signed =
        format!("{}.{}.{}", visit.header("webhook-id"), visit.header("webhook-timestamp"), visit.body);
    let signature =
        BASE64_STANDARD.decode(visit.header("webhook-signature").strip_prefix("v1,").unwrap()).unwrap();
    Hmac::<sha2::Sha256>::new_from_slice(KEY).unwrap().chain_update(signed).verify_slice(&signature).is_ok()
}

async fn deliveries(team: &Team, id: &str, until: impl Fn(&Value) -> bool) -> Value {
    let log = async || team.all(&format!("/v1/webhooks/{id}/deliveries")).await;
    eventually("the delivery log", async || until(&log().await)).await;
    log().await
}

#[tokio::test]
async fn events_arrive_signed_also_after_a_failure_and_a_crash() {
    let mut yard = Yard::start().await;
    let (team, neighbour, is_up) =
        (yard.tenant_with_loopback().await, yard.tenant().await, Arc::new(AtomicBool::new(false)));
    let switch = Arc::clone(&is_up);
    let site =
        Site::start(
            move |_| if switch.load(Ordering::SeqCst) { StatusCode::OK } else { StatusCode::BAD_GATEWAY },
        )
        .await;
    team.have_done("Before").await;
    hook(&team, "all", &site, json!({})).await.is(201);

    neighbour.have_done("Another's").await;
    let task = team.have_done("Ours").await;
    let failing = deliveries(&team, "all", |log| log[0]["attempts"].number() > 0).await;
    assert_eq!(
        (failing[0]["status"].text(), failing[0]["last_attempt"]["response_status"].number()),
        ("pending", 502)
    );
    yard.kill().await;
    is_up.store(true, Ordering::SeqCst);
    yard.boot().await;

    deliveries(&team, "all", |log| log.each("status") == ["delivered"]).await;
    let visits = site.visited(2).await;
    let event = &team.all(&format!("/v1/events?types=task.created&task_id={}", task.id())).await[0];
    for visit in &visits {
        assert!(is_signed(visit) && visit.header("webhook-id") == visits[0].header("webhook-id"));
        assert_eq!(visit.json(), event.and(json!({"timestamp": event["at"], "tenant": team.id})));
    }
}

#[tokio::test]
async fn an_approval_reaches_slack_as_plain_text() {
    let (yard, site) = (Yard::start().await, Site::start(|_| "ok").await);
    let team = yard.tenant_with_loopback().await.supervised().await;
    hook(&team, "slack", &site, json!({"types": ["approval.requested"], "format": "slack"})).await.ok();
    yard.model.script([run_command("echo <!channel> && *bold*")]);

    let approval = team.next_approval(&team.file_task("Ask").await).await;

    let message = site.visited(1).await[0].json();
    assert_has(message["text"].text(), "(medium risk): run_command: echo &lt;!channel&gt; &amp;&amp; *bold*");
    assert_has(message["text"].text(), &format!("taskyard approve {}", approval.id()));
    assert_has(message["text"].text(), &format!("/#/approvals/{}", approval.id()));
    assert_eq!(
        (&message["mrkdwn"], message["blocks"][0]["text"]["type"].text()),
        (&json!(false), "plain_text")
    );
}

#[tokio::test]
async fn a_receiver_can_go_for_good_and_cannot_lead_elsewhere() {
    let yard = Yard::start().await;
    let team = yard.tenant_with_loopback().await;
    let (gone, moved) =
        (Site::start(|_| StatusCode::GONE).await, Site::start(|_| Redirect::temporary("/next")).await);
    let busy = Site::start(|_| (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "7200")])).await;
    for (id, site) in [("gone", &gone), ("moved", &moved), ("busy", &busy)] {
        hook(&team, id, site, json!({})).await.ok();
    }

    team.have_done("First").await;

    deliveries(&team, "gone", |log| log.each("status") == ["failed"]).await;
    assert_eq!(team.get("/v1/webhooks/gone").await.ok()["enabled"], false);
    assert!(moved.visited(2).await.iter().all(|visit| visit.path == "/"));
    let waiting = deliveries(&team, "busy", |log| log[0]["attempts"] == 1).await;
    let due: chrono::DateTime<chrono::Utc> = waiting[0]["next_attempt_at"].text().parse().unwrap();
    assert!((due - chrono::Utc::now()).num_minutes() > 110);

    yard.set_terms(&team, json!({"private_ranges": []})).await;
    team.have_done("Second").await;
    let walled = deliveries(&team, "busy", |log| log[0]["attempts"] != 0).await;
    assert_has(walled[0]["last_attempt"]["error"].text(), "private_ranges");
    assert_eq!((gone.visits().len(), busy.visits().len()), (1, 1));
    team.delete("/v1/webhooks/busy").await.is(204);
    assert_eq!(yard.sql("SELECT count(*) FROM deliveries WHERE webhook = 'busy'"), "0");
}

#[tokio::test]
async fn a_webhook_that_could_not_work_is_refused() {
    let (yard, site) = (Yard::start().await, Site::start(|_| "ok").await);
    hook(&yard.tenant().await, "a", &site, json!({})).await.refused(422, "private_ranges");
    let team = yard.tenant_with_loopback().await;
    team.put("/v1/secrets/WEAK", json!({"value": "hunter2"})).await.ok();
    let literal = format!("whsec_{}", BASE64_STANDARD.encode(KEY));

    for (fields, naming) in [
        (json!({"types": ["approval.requsted"]}), "did you mean `approval.requested`?"),
        (json!({"types": []}), "`types`"),
        (json!({"secret": "SIGNIN"}), "did you mean `SIGNING`?"),
        (json!({"secret": "WEAK"}), "24 to 64 bytes"),
        (json!({"secret": literal}), "not the key itself"),
    ] {
        hook(&team, "a", &site, fields).await.refused(422, naming);
    }
}
