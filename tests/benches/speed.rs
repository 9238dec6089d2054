//! Throughput and latency.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::Figures;
use crate::load::{median, ms, percentile, repeat};
use crate::rig::Rig;
use crate::stub::{NOTED, ORDINARY, STALLS};

pub async fn runs() -> Figures {
    let rig = Rig::start(64).await;
    repeat(64, 2, async || rig.run().await).await;
    let before = rig.cpu_ms();
    let busy = repeat(64, 8, async || rig.run().await).await;
    let (after, count) = (rig.cpu_ms(), busy.ms.len() as f64);
    let alone = repeat(1, 2, async || rig.run().await).await;
    rig.finish().await;
    vec![
        ("runs a second, 64 at once", busy.per_second),
        ("one run alone, median ms", median(alone.ms)),
        ("CPU ms a run, server", (after[0] - before[0]) / count),
        ("CPU ms a run, Postgres", (after[1] - before[1]) / count),
        ("CPU ms a run, driver and model", (after[2] - before[2]) / count),
    ]
}

/// The workers are all taken, so the tasks join the queue.
pub async fn intake() -> Figures {
    let rig = Rig::start(64).await;
    join_all((0..64).map(|_| rig.file(json!({"title": STALLS})))).await;
    rig.stub.arrival(64).await;
    let body = json!({"title": "Summarise", "description": format!("{ORDINARY} ").repeat(4)});
    let script =
        format!("wrk.method = 'POST'\nwrk.body = '{body}'\nwrk.headers.Authorization = 'Bearer {}'", rig.key);
    std::fs::write(rig.path("post.lua"), script).unwrap();
    let mut wrk = tokio::process::Command::new("wrk");
    wrk.args(["-t1", "-c64", "-d3s", "-s"]).arg(rig.path("post.lua")).arg(format!("{}/v1/tasks", rig.url));

    let said = String::from_utf8(wrk.output().await.unwrap().stdout).unwrap();

    assert!(!said.contains("Non-2xx") && !said.contains("Socket errors"), "{said}");
    rig.finish().await;
    let rate = said.lines().find_map(|line| line.strip_prefix("Requests/sec:")).unwrap();
    vec![("tasks filed a second, 64 connections", rate.trim().parse().unwrap())]
}

pub async fn start() -> Figures {
    let (rig, mut waits) = (Rig::start(64).await, Vec::new());
    for count in 1..=400 {
        let began = Instant::now();
        rig.complete(NOTED).await;
        waits.push(ms(rig.stub.arrival(count).await - began));
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    rig.finish().await;
    vec![("POST to the first model request, median ms", median(waits.split_off(100)))]
}

/// An event's time is taken before its commit, so the commit itself is counted too.
pub async fn sockets() -> Figures {
    const EVENTS: usize = 100;
    let rig = Rig::start(64).await;
    let task = rig.file(json!({"title": "Thread", "assigned_to": null})).await;
    let connect = async |_| {
        let mut request =
            format!("{}/v1/events/ws", rig.url.replace("http", "ws")).into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {}", rig.key).parse().unwrap());
        let config = WebSocketConfig::default().read_buffer_size(4096);
        let (socket, _) =
            tokio_tungstenite::connect_async_with_config(request, Some(config), true).await.unwrap();
        let frames = socket
            .map(|frame| (frame.unwrap(), Utc::now()))
            .filter(|(frame, _)| std::future::ready(frame.is_text()));
        frames.take(EVENTS)
    };
    let readers: Vec<_> = stream::iter(0..1000)
        .map(connect)
        .buffered(32)
        .map(|frames| tokio::spawn(frames.collect::<Vec<_>>()))
        .collect()
        .await;

    let (path, mut beat) = (
        format!("/v1/tasks/{}/comments", task["id"].as_str().unwrap()),
        tokio::time::interval(Duration::from_millis(50)),
    );
    for _ in 0..EVENTS {
        beat.tick().await;
        rig.send(reqwest::Method::POST, &path, json!({"body": ORDINARY})).await;
    }

    let mut delays = Vec::new();
    for frames in tokio::time::timeout(Duration::from_secs(10), join_all(readers)).await.unwrap() {
        for (number, (frame, arrived)) in (1..).zip(frames.unwrap()) {
            let event: Value = serde_json::from_str(frame.to_text().unwrap()).unwrap();
            assert_eq!(event["data"]["number"], number, "an event was lost");
            let at: DateTime<Utc> = event["at"].as_str().unwrap().parse().unwrap();
            delays.push(ms((arrived - at).to_std().unwrap()));
        }
    }
    assert_eq!(delays.len(), 1000 * EVENTS);
    rig.finish().await;
    vec![("event to frame, 1,000 sockets, p99 ms", percentile(delays, 99))]
}

pub async fn kill() -> Figures {
    let mut rig = Rig::start(64).await;
    let moving = restart_with_64_runs(&mut rig).await;
    rig.finish().await;
    vec![("restart until all 64 runs ask the model, ms", moving)]
}

/// Leaves all workers taken.
pub async fn restart_with_64_runs(rig: &mut Rig) -> f64 {
    if rig.stub.arrivals.borrow().is_empty() {
        join_all((0..64).map(|_| rig.file(json!({"title": STALLS})))).await;
        rig.stub.arrival(64).await;
    }
    rig.kill();
    let (began, before) = (Instant::now(), rig.stub.arrivals.borrow().len());
    rig.boot().await;
    ms(rig.stub.arrival(before + 64).await - began)
}
