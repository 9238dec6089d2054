//! Memory, storage, and how they and throughput hold over time.

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::json;
use tokio::time::sleep;

use crate::Figures;
use crate::load::repeat;
use crate::rig::Rig;
use crate::stub::{LONG, ORDINARY, STALLS};

const IDLE: Duration = Duration::from_secs(5);
/// The lease's renewals stay on one connection, and are its only statement.
const BUSY_CONNECTIONS: &str = "
    SELECT count(*)::float8 FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
      AND query_start > now() - interval '4 seconds' AND query NOT LIKE 'UPDATE lease%'";
const NEXT_TRANSACTION: &str = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text::float8";

pub async fn memory() -> Figures {
    let rig = Rig::start(1000).await;
    rig.run().await;
    let empty = rig.mebibytes("VmRSS");
    let careful = json!({"system_prompt": "p", "tools": ["list_directory"], "autonomy": {"level": "locked"}});
    rig.send(Method::PUT, "/v1/agents/careful", careful).await;
    let park = async |_| {
        let task = rig
            .send(Method::POST, "/v1/tasks?wait=60", json!({"title": ORDINARY, "assigned_to": "careful"}))
            .await;
        assert_eq!(task["status"], "awaiting_approval");
    };
    stream::iter(0..10_000).for_each_concurrent(64, park).await;

    let first = rig.sql(NEXT_TRANSACTION).await;
    sleep(IDLE).await;
    let (writes, others) = (rig.sql(NEXT_TRANSACTION).await - first, rig.sql(BUSY_CONNECTIONS).await);
    let parked = rig.mebibytes("VmRSS");

    stream::iter(0..1000)
        .for_each_concurrent(64, async |_| drop(rig.file(json!({"title": STALLS})).await))
        .await;
    rig.stub.arrival(1000).await;
    let busy = rig.mebibytes("VmHWM");
    rig.finish().await;
    vec![
        ("idle, RSS MiB", empty),
        ("idle with 10,000 tasks parked, RSS MiB", parked),
        ("and 1,000 runs in flight, peak RSS MiB", busy),
        ("idle, write transactions a second", writes / IDLE.as_secs_f64()),
        ("idle, connections with a query besides the lease's", others),
    ]
}

pub async fn turns() -> Figures {
    let rig = Rig::start(64).await;
    let tables = ["tasks", "briefs", "messages", "events", "model_calls"];
    let sizes =
        tables.map(|table| format!("(SELECT coalesce(sum(pg_column_size(it.*)), 0) FROM {table} it)"));
    let totals = async || {
        [
            rig.sql(format!("SELECT ({})::float8", sizes.join(" + "))).await,
            rig.metric("taskyard_engine_batch_seconds_sum").await * 1000.0,
        ]
    };
    let per_turn = async |turns: usize| {
        let before = totals().await;
        rig.stub.turns_left.store(turns - 1, Ordering::Relaxed);
        assert_eq!(rig.complete(LONG).await, turns as u64);
        let after = totals().await;
        [0, 1].map(|n| (after[n] - before[n]) / turns as f64)
    };
    per_turn(100).await;
    let (short, long) = (per_turn(100).await, per_turn(1000).await);
    rig.finish().await;
    vec![
        ("stored bytes a turn, 100 turns", short[0]),
        ("stored bytes a turn, 1,000 turns", long[0]),
        ("engine ms a turn, 100 turns", short[1]),
        ("engine ms a turn, 1,000 turns", long[1]),
    ]
}

pub async fn soak() -> Figures {
    let (rig, mut rates, mut sizes) = (Rig::start(64).await, Vec::new(), Vec::new());
    for minute in 1..=10 {
        rates.push(repeat(64, 60, async || rig.run().await).await.per_second);
        sizes.push(rig.mebibytes("VmRSS"));
        eprintln!("minute {minute}: {:.0} runs a second, {:.1} MiB", rates[minute - 1], sizes[minute - 1]);
    }
    let log = std::fs::read_to_string(rig.path("postgres/postgres.log")).unwrap();
    let vacuums = rig.sql("SELECT sum(autovacuum_count)::float8 FROM pg_stat_user_tables").await;
    rig.finish().await;
    vec![
        ("runs a second, first minute", rates[0]),
        ("runs a second, slowest minute", rates.iter().copied().fold(f64::MAX, f64::min)),
        ("runs a second, last minute", rates[9]),
        ("RSS MiB after the first minute", sizes[0]),
        ("RSS MiB after the last", sizes[9]),
        ("checkpoints", log.matches("checkpoint complete").count() as f64),
        ("automatic vacuums", vacuums),
    ]
}
