//! One tenant's flood is refused quickly, and holds up no other.

use futures_util::{StreamExt, stream};

use crate::harness::*;

#[tokio::test]
async fn past_its_rate_a_tenant_gets_429_and_can_still_stop_the_cause() {
    let yard = Yard::start().await;
    let (team, neighbour) = (yard.tenant().await, yard.tenant().await);
    let runaway = team.post("/v1/keys", json!({"name": "runaway", "role": "viewer"})).await.ok();
    yard.set_terms(&team, json!({"max_requests_per_second": 1})).await;

    let flood = team.with_key(runaway["key"].text());
    let answers = futures_util::future::join_all((0..100).map(|_| flood.get("/v1/settings"))).await;

    let (served, mut refused): (Vec<_>, Vec<_>) =
        answers.into_iter().partition(|answer| answer.status == 200);
    assert!(served.len() >= 10 && refused.iter().all(|answer| answer.headers.contains_key("retry-after")));
    refused.pop().unwrap().refused(429, "max_requests_per_second");
    neighbour.get("/v1/settings").await.ok();
    team.put("/v1/stop", json!({})).await.ok();
    team.delete(&format!("/v1/keys/{}", runaway.id())).await.ok();
    yard.set_terms(&team, json!({"max_requests_per_second": null})).await;
    team.get("/v1/settings").await.ok();
}

#[tokio::test]
async fn sockets_and_live_tasks_have_ceilings_that_free_up_again() {
    let yard = Yard::start().await;
    cli(&yard, &["tenants", "update", "default", "--max-sockets", "2", "--max-queued-tasks", "2"])
        .await
        .exits(0);
    let (team, parked) = (yard.default_tenant(), json!({"title": "Parked", "assigned_to": null}));

    let (socket, _stream) =
        (team.socket("").await, team.request(Method::GET, "/v1/events/stream").send().await.unwrap());
    assert_eq!(team.try_socket("").await.err(), Some(429));
    team.get("/v1/events/stream").await.refused(429, "max_sockets");
    drop(socket);
    eventually("a free place", async || team.try_socket("").await.is_ok()).await;

    let (first, _) = (team.file(parked.clone()).await, team.file(parked.clone()).await);
    team.post("/v1/tasks", parked.clone()).await.refused(429, "max_queued_tasks");
    team.steer(&first, "cancel").await.ok();
    team.file(parked).await;
    team.steer(&first, "reopen").await.refused(429, "max_queued_tasks");
}

#[tokio::test]
async fn a_tenants_secrets_have_a_size_together() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let store = async |n: usize| {
        team.put(&format!("/v1/secrets/s{n}"), json!({"value": format!("{n:x}").repeat(65_000)})).await
    };
    for n in 0..12 {
        store(n).await.is(201);
    }
    store(12).await.refused(409, "together");
    assert_eq!(team.have_done("Work").await["status"], "completed");
}

#[tokio::test]
async fn five_thousand_queued_tasks_delay_another_tenant_by_one_step() {
    let yard = Yard::start_with(json!({"workers": {"max_concurrent": 4}})).await;
    let (busy, other, gate) = (yard.tenant().await, yard.tenant().await, Gate::default());
    // Each worker's first step ends when the gate opens, and its second never does.
    yard.model.script_for("Bulk", [look().after(&gate), Step::Stall]);
    let bulk = json!({"title": "Bulk", "priority": "critical"});
    stream::iter(0..5000).for_each_concurrent(32, async |_| drop(busy.file(bulk.clone()).await)).await;
    yard.model.has_been_asked(4).await;

    let single = other.file(json!({"title": "Single", "priority": "low"})).await;
    gate.open();

    assert_eq!(other.finished(&single).await["status"], "completed");
    assert!(yard.model.requests_of("Bulk").iter().filter(|seen| seen.turn == 0).count() <= 8);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_client_that_never_reads_slows_nobody_and_takes_no_memory() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let task = team.file(json!({"title": "Thread", "assigned_to": null})).await;
    let (_deaf, mut keen, body) = (team.socket("").await, team.socket("").await, "x".repeat(60_000));
    let mut comment = async |times: usize| {
        for _ in 0..times {
            team.comment(&task, &body).await;
            assert_eq!(keen.next().await["type"], "task.commented");
        }
    };

    // Enough to fill the sockets' buffers and the broadcast.
    comment(1200).await;
    let before = yard.peak_memory();
    comment(1000).await;

    assert!(yard.peak_memory() < before + 20, "from {before} to {} MiB", yard.peak_memory());
}

#[tokio::test]
async fn only_listed_origins_may_call_from_a_browser() {
    let yard = Yard::start_with(json!({"cors": {"allowed_origins": ["https://Board.example.com/"]}})).await;
    let team = yard.tenant().await;
    for (origin, is_allowed) in
        [("https://board.example.com", true), ("https://board.example.com.test", false), ("null", false)]
    {
        let preflight = yard.api("").request(Method::OPTIONS, "/v1/tasks").header("origin", origin);
        let preflight = preflight
            .header("access-control-request-method", "POST")
            .header("access-control-request-headers", "authorization");
        let preflight = team.send(preflight).await;
        let refusal = team.send(team.request(Method::GET, "/v1/tasks?x=1").header("origin", origin)).await;
        for answer in [&preflight, &refusal] {
            assert_eq!(
                answer.headers.get("access-control-allow-origin").is_some_and(|it| it == origin),
                is_allowed
            );
        }
        assert_eq!(preflight.headers["access-control-allow-headers"], "authorization");
    }
}
