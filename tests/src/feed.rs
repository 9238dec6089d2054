//! Each tenant's feed is ordered, gap-free and resumable.

use futures_util::StreamExt;
use sse_stream::SseByteStream;

use crate::harness::*;

#[tokio::test]
async fn reconnecting_under_load_and_across_a_restart_yields_exactly_the_stored_log() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.model.script([look(), say("Done.")]);
    let mut seen: Vec<Value> = Vec::new();
    let mut tasks = Vec::new();

    for round in 0..50 {
        let after = format!("after={}", seen.len());
        let (mut socket, task) = tokio::join!(team.socket(&after), team.file_task("Load"));
        tasks.push(task);
        for _ in 0..=round % 7 {
            seen.push(socket.next().await);
        }
        if round == 25 {
            yard.crash_and_restart().await;
        }
    }
    for task in &tasks {
        team.finished(task).await;
    }

    let stored = team.all("/v1/events?limit=500").await;
    let mut socket = team.socket(&format!("after={}", seen.len())).await;
    while seen.len() < stored.items().len() {
        seen.push(socket.next().await);
    }
    assert_eq!(seen, stored.items());
}

#[tokio::test]
async fn a_reader_that_falls_behind_the_broadcast_loses_nothing() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let mut previous = team.file(json!({"title": "Head", "assigned_to": null})).await;
    let head = previous.clone();
    for _ in 0..1100 {
        previous = team.file(json!({"title": "Link", "dependencies": [previous.id()]})).await;
    }
    let mut socket = team.socket("").await;

    // One commit with more events than the broadcast holds.
    team.steer(&head, "cancel").await.ok();

    let first = socket.next().await["seq"].as_u64().unwrap();
    for seq in first + 1..=first + 1100 {
        let event = socket.next().await;
        assert_eq!((&event["seq"], &event["data"]["to"]), (&json!(seq), &json!("failed")));
    }
}

#[tokio::test]
async fn filters_give_the_same_events_stored_and_live() {
    let yard = Yard::start().await;
    let (team, stranger) = (yard.tenant().await, yard.tenant().await);
    yard.model.script([look(), say("Done.")]);
    let task = team.file(json!({"title": "Watched", "assigned_to": null})).await;
    let filter = format!("types=agent.*,task.status_changed&task_id={}", task.id());
    let (mut live, mut strangers) = (team.socket(&filter).await, stranger.socket("tokens=true").await);

    team.have_done("Another").await;
    team.patch(&format!("/v1/tasks/{}", task.id()), json!({"assigned_to": "assistant"})).await.ok();
    team.finished(&task).await;

    let stored = team.all(&format!("/v1/events?{filter}&limit=2")).await;
    let change = "task.status_changed";
    assert_eq!(
        stored.each("type"),
        [change, change, "agent.tool_call", "agent.tool_result", "agent.message", change]
    );
    assert_eq!(stored[2]["actor"], json!({"kind": "agent", "id": "assistant", "name": "assistant"}));
    for event in stored.items() {
        assert_eq!(live.next().await, *event);
    }
    stranger.file(json!({"title": "Own", "assigned_to": null})).await;
    assert_eq!(strangers.next().await["data"]["title"], "Own");
}

#[tokio::test]
async fn server_sent_events_resume_from_the_last_id() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    team.have_done("Past").await;
    let stream = team
        .request(Method::GET, "/v1/events/stream?after=0")
        .header("last-event-id", "2")
        .send()
        .await
        .unwrap();
    let mut frames = SseByteStream::new(stream.bytes_stream()).boxed();
    team.have_done("Present").await;

    for event in team.all("/v1/events?after=2").await.items() {
        let frame = soon("a frame", frames.next()).await.unwrap().unwrap();
        assert_eq!(frame.id, Some(event["seq"].to_string()));
        assert_eq!(serde_json::from_str::<Value>(&frame.data.unwrap()).unwrap(), *event);
    }
}

#[tokio::test]
async fn tokens_are_live_only_and_only_on_request() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.model.script([say("One two three")]);
    let (mut with, mut without) =
        (team.socket("tokens=true&types=agent.message").await, team.socket("types=agent.*").await);

    team.have_done("Count").await;

    for word in ["One ", "two ", "three"] {
        let frame = with.next().await;
        spec::check_value(&json!({"$ref": "#/components/schemas/TokenFrame"}), &frame);
        assert_eq!(
            (frame["type"].text(), frame["data"]["text"].text(), frame.get("seq")),
            ("agent.token", word, None)
        );
    }
    assert_eq!(with.next().await, without.next().await);
    assert!(team.all("/v1/events?types=agent.token").await.items().is_empty());
}

#[tokio::test]
async fn a_ticket_opens_the_feed_once_and_a_revoked_key_closes_it() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let key = team.post("/v1/keys", json!({"name": "tab", "role": "viewer"})).await.ok();
    let ticket = team.with_key(key["key"].text()).post("/v1/events/tickets", json!({})).await.is(201);
    let (browser, query) = (yard.api(""), format!("after=0&ticket={}", ticket["ticket"].text()));

    browser.get(&format!("/v1/events?{query}")).await.is(401);
    let mut socket = browser.socket(&query).await;
    assert_eq!(socket.next().await["seq"], 1);
    assert_eq!(browser.try_socket(&query).await.err(), Some(401));
    assert_lacks(yard.log(), ticket["ticket"].text());

    team.delete(&format!("/v1/keys/{}", key.id())).await.is(204);
    assert_eq!(socket.close_code().await, 1008);
}
