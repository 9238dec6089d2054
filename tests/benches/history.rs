//! A server with a long past beside a new one, measured in turns so that the machine's drift hits both.

use std::time::Instant;

use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::Figures;
use crate::load::{median, ms, repeat};
use crate::past;
use crate::rig::Rig;
use crate::speed::restart_with_64_runs;

const LISTS: [&str; 5] = [
    "/v1/tasks",
    "/v1/tasks?status=completed",
    "/v1/tasks?status=in_progress,blocked",
    "/v1/tasks?assigned_to=planner",
    "/v1/tasks?metadata.ticket=none",
];
/// Retention looks at this many of the oldest events.
const MOST_ROWS: u64 = 10_000;

pub async fn compare() -> Figures {
    let mut rigs = [Rig::start(64).await, Rig::start(64).await];
    past::add(&mut rigs[1], 1..=1_000_000, 10).await;
    for rig in &rigs {
        repeat(64, 2, async || rig.run().await).await;
        past::settle(rig).await;
    }

    let mut figures = Figures::new();
    let mut note = |[empty, full]: [&'static str; 2], trials: Vec<[f64; 2]>| {
        figures.extend(
            [(empty, 0), (full, 1)]
                .map(|(name, n)| (name, median(trials.iter().map(|pair| pair[n]).collect()))),
        );
    };
    let runs = async |rig: &Rig| repeat(64, 5, async || rig.run().await).await.per_second;
    note(["runs a second, empty", "runs a second, full"], in_turns(&rigs, runs).await);
    note(["five list pages, empty, ms", "five list pages, full, ms"], in_turns(&rigs, lists).await);
    note(
        ["resuming 1,000 events back, empty, ms", "resuming 1,000 events back, full, ms"],
        in_turns(&rigs, resume).await,
    );
    let (plans, scans) = explain(&mut rigs[1]).await;
    let mut restarts = Vec::new();
    for _ in 0..3 {
        restarts.push([restart_with_64_runs(&mut rigs[0]).await, restart_with_64_runs(&mut rigs[1]).await]);
    }
    note(["restart, empty, ms", "restart, full, ms"], restarts);
    for rig in rigs {
        rig.finish().await;
    }
    figures.extend([("plans explained", plans), ("of which read more than 10,000 rows", scans)]);
    figures
}

async fn in_turns(rigs: &[Rig; 2], measure: impl AsyncFn(&Rig) -> f64) -> Vec<[f64; 2]> {
    let mut trials = Vec::new();
    for _ in 0..3 {
        trials.push([measure(&rigs[0]).await, measure(&rigs[1]).await]);
    }
    trials
}

async fn lists(rig: &Rig) -> f64 {
    let all = async || {
        for path in LISTS {
            rig.get(path).await;
        }
    };
    median(repeat(1, 1, all).await.ms)
}

async fn resume(rig: &Rig) -> f64 {
    let latest =
        serde_json::from_str::<Value>(&rig.get("/v1/events?limit=1").await).unwrap()["as_of_seq"].take();
    let url =
        format!("{}/v1/events/ws?after={}", rig.url.replace("http", "ws"), latest.as_u64().unwrap() - 1000);
    let mut times = Vec::new();
    for _ in 0..30 {
        let (began, mut request) = (Instant::now(), url.as_str().into_client_request().unwrap());
        request.headers_mut().insert("authorization", format!("Bearer {}", rig.key).parse().unwrap());
        assert_eq!(tokio_tungstenite::connect_async(request).await.unwrap().0.take(1000).count().await, 1000);
        times.push(ms(began.elapsed()));
    }
    median(times)
}

/// Has Postgres explain every statement of a start and of everyday use. Returns how many there were, and how many scans.
async fn explain(rig: &mut Rig) -> (f64, f64) {
    rig.kill();
    rig.sql("ALTER ROLE taskyard SET session_preload_libraries = auto_explain; ALTER ROLE taskyard SET auto_explain.log_min_duration = 0; ALTER ROLE taskyard SET auto_explain.log_analyze = on; ALTER ROLE taskyard SET auto_explain.log_timing = off").await;
    rig.boot().await;
    repeat(8, 1, async || rig.run().await).await;
    let task = rig.file(json!({"title": "Steered", "assigned_to": null})).await;
    let (id, ancient) = (task["id"].as_str().unwrap(), "01900000-0000-7000-8000-000000000001");
    rig.send(reqwest::Method::POST, &format!("/v1/tasks/{id}/comments"), json!({"body": "Hello"})).await;
    rig.file(json!({"title": "Dependent", "assigned_to": null, "dependencies": [ancient]})).await;
    for path in [
        "tasks/ID",
        "tasks/ID/messages",
        "tasks/ID/comments",
        "events?task_id=ID",
        "ledger?task_id=ID",
        "ledger",
        "approvals",
    ] {
        rig.get(&format!("/v1/{}", path.replace("ID", ancient))).await;
    }
    _ = (lists(rig).await, resume(rig).await);
    rig.sql("ALTER ROLE taskyard RESET ALL").await;

    let log = std::fs::read_to_string(rig.path("postgres/postgres.log")).unwrap();
    let plans: Vec<&str> = log.split("Query Text:").skip(1).collect();
    let rows = |plan: &str, label: &str| {
        let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
        plan.split(label).skip(1).filter_map(number).max().unwrap_or(0)
    };
    let scans = |plan: &&&str| ["actual rows=", "Filter: "].iter().any(|label| rows(plan, label) > MOST_ROWS);
    let scanning: Vec<_> = plans.iter().filter(scans).collect();
    scanning.iter().take(5).for_each(|plan| eprintln!("{plan}"));
    (plans.len() as f64, scanning.len() as f64)
}
