//! A quiet tenant alone, and beside one with a million ended tasks that takes all that it may.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::{MissedTickBehavior, interval, sleep};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::load::{median, ms, percentile, repeat};
use crate::rig::Rig;
use crate::stub::{COMMAND, NOTED, ORDINARY, STALLS};
use crate::{Figures, past};

const READS: [(&str, &str); 9] = [
    ("search, no match", "/v1/tasks?q=nowhere"),
    ("search, one match", "/v1/tasks?q=c4ca423"),
    ("search, one in a hundred", "/v1/tasks?q=area142"),
    ("search, all match", "/v1/tasks?q=mend"),
    ("spend by day, a month", "/v1/spend?from=2024-01-01&to=2024-01-31"),
    ("spend by agent and model, all time", "/v1/spend?group_by=agent,model"),
    ("spend by task, a day", "/v1/spend?group_by=task&from=2024-01-20&to=2024-01-20"),
    ("spend by day and task, all time", "/v1/spend?group_by=day,task"),
    ("events of a rare type", "/v1/events?types=approval.*"),
];
const PROBES: [&str; 5] = ["read", "write", "feed", "task", "task with a command"];
/// Of each probe. A third is taken at a time, alone and beside in turns, so that the machine's drift hits both.
const SAMPLES: usize = 1200;
/// Each load, how many times longer its neighbour waits between requests, and whether the two tenants share a server.
/// With a server and a Postgres of its own, the quiet one shows what merely sharing the machine costs.
const LOADS: [(&str, u64, bool); 3] =
    [("light", 4, true), ("heavy", 1, true), ("heavy, own server", 1, false)];
const QUEUED: usize = 10_000;
const TURNS: usize = 200;

fn named(name: String, value: f64) -> (&'static str, f64) {
    (name.leak(), value)
}

pub async fn compare() -> Figures {
    let (mut rig, mut figures) = (Rig::start(64).await, Figures::new());
    for (tasks, size) in [(1..=100_000, "100,000"), (100_001..=1_000_000, "1,000,000")] {
        past::add(&mut rig, tasks, 2).await;
        past::settle(&rig).await;
        for (name, path) in READS {
            let times = repeat(1, 1, async || drop(rig.get(path).await)).await.ms;
            figures.push(named(format!("{name}, {size}, ms"), median(times)));
        }
    }

    let (quiet, other) = (rig.add_tenant("quiet").await, Rig::start(64).await);
    let shell = json!({"system_prompt": "p", "tools": ["run_command"], "allowed_command_globs": ["*"]});
    for (rig, key) in [(&rig, &quiet), (&rig, &rig.key), (&other, &other.key)] {
        rig.send_as(key, Method::PUT, "/v1/agents/shell", shell.clone()).await;
        probe(rig, key, 20).await;
    }
    let session = fill_to_the_limits(&rig).await;
    let (mut alone, mut beside) = (Vec::new(), LOADS.map(|_| (Vec::new(), 0.0, 0.0)));
    for _ in 0..3 {
        past::settle(&rig).await;
        alone.extend(probe(&rig, &quiet, SAMPLES / 3).await);
        for ((_, slowness, is_shared), (samples, busy_ms, wall_ms)) in LOADS.into_iter().zip(&mut beside) {
            let (home, key) = if is_shared { (&rig, &quiet) } else { (&other, &other.key) };
            let holders = take_the_slots(&rig).await;
            let (began, before) = (Instant::now(), rig.cpu_ms());
            tokio::select! {
                more = probe(home, key, SAMPLES / 3) => samples.extend(more),
                never = make_noise(&rig, &session, slowness) => match never {},
            }
            *busy_ms += rig.cpu_ms().iter().sum::<f64>() - before.iter().sum::<f64>();
            *wall_ms += ms(began.elapsed());
            for task in holders.iter().rev() {
                _ = rig
                    .request(&rig.key, Method::POST, &format!("/v1/tasks/{}/cancel", id(task)))
                    .send()
                    .await;
            }
        }
    }
    let beside_schemas = tokio::select! {
        samples = probe(&rig, &quiet, SAMPLES / 6) => samples,
        _ = join_all((0..4).map(|_| every(1, async |_| send_a_costly_schema(&rig).await))) => unreachable!(),
    };
    figures.extend(cancel_a_cascade(&rig, &quiet).await);
    rig.finish().await;
    other.finish().await;
    for (n, probe) in PROBES.into_iter().enumerate() {
        for percent in [50, 99] {
            let loaded = LOADS.iter().zip(&beside).map(|((load, ..), (samples, ..))| (samples, *load));
            for (samples, case) in [(&alone, "alone")].into_iter().chain(loaded) {
                let times = samples.iter().map(|sample| sample[n]).collect();
                figures.push(named(format!("{probe}, p{percent} {case}, ms"), percentile(times, percent)));
            }
        }
    }
    let writes = beside_schemas.iter().map(|sample| sample[1]).collect();
    figures.push(("write, p99 beside costly schemas, ms", percentile(writes, 99)));
    for ((load, ..), (_, busy_ms, wall_ms)) in LOADS.into_iter().zip(beside).filter(|(load, _)| load.2) {
        figures.push(named(format!("cores in use, {load}, without commands"), busy_ms / wall_ms));
    }
    figures
}

fn id(item: &Value) -> &str {
    item["id"].as_str().unwrap()
}

/// Times each of the [`PROBES`] so many times.
async fn probe(rig: &Rig, key: &str, times: usize) -> Vec<[f64; 5]> {
    let post = async |path: &str, body: Value| rig.send_as(key, Method::POST, path, body).await;
    let thread = post("/v1/tasks", json!({"title": "Thread", "assigned_to": null})).await;
    let mut request = format!("{}/v1/events/ws?task_id={}", rig.url.replace("http", "ws"), id(&thread))
        .into_client_request()
        .unwrap();
    request.headers_mut().insert("authorization", format!("Bearer {key}").parse().unwrap());
    let socket = tokio_tungstenite::connect_async_with_config(request, None, true).await.unwrap().0;
    let mut frames = socket.filter(|frame| std::future::ready(frame.as_ref().unwrap().is_text()));
    let complete =
        async |task: Value| assert_eq!(post("/v1/tasks?wait=60", task).await["status"], "completed");
    let mut samples = Vec::new();
    for _ in 0..times {
        let read = timed(rig.send_as(key, Method::GET, "/v1/tasks?limit=10", json!({}))).await;
        let comments = format!("/v1/tasks/{}/comments", id(&thread));
        let (write, feed) =
            tokio::join!(timed(post(&comments, json!({"body": "Hello"}))), timed(frames.next()));
        let task = timed(complete(json!({"title": ORDINARY}))).await;
        let command =
            timed(complete(json!({"title": format!("{COMMAND}echo hello"), "assigned_to": "shell"}))).await;
        samples.push([read, write, feed, task, command]);
        sleep(Duration::from_millis(10)).await;
    }
    samples
}

async fn timed(work: impl Future) -> f64 {
    let began = Instant::now();
    work.await;
    ms(began.elapsed())
}

fn wordy_agent(letter: &str) -> Value {
    json!({"system_prompt": letter.repeat(250_000)})
}

/// Queues tasks that fit no worker, defines all that fits, and holds a long chat. Returns the chat's path.
async fn fill_to_the_limits(rig: &Rig) -> String {
    rig.send(Method::PUT, "/v1/agents/picky", json!({"system_prompt": "p", "worker_labels": ["gpu"]})).await;
    let queue = async |_| drop(rig.file(json!({"title": "Queued", "assigned_to": "picky"})).await);
    stream::iter(0..QUEUED).for_each_concurrent(64, queue).await;
    for (name, agent) in [("wordy", wordy_agent("x")), ("terse", json!({"system_prompt": "p"}))] {
        for n in 0.. {
            let put = rig.request(&rig.key, Method::PUT, &format!("/v1/agents/{name}-{n}")).json(&agent);
            if put.send().await.unwrap().status() == 409 {
                break;
            }
        }
    }
    let session = rig.send(Method::POST, "/v1/sessions", json!({"agent": "assistant"})).await;
    let path = format!("/v1/sessions/{}/turns?wait=60", id(&session));
    for _ in 0..TURNS {
        rig.send(Method::POST, &path, json!({"text": NOTED})).await;
    }
    path
}

/// Far more commands than there are slots, and agents for all the tenant's workers but the one that its chat needs.
async fn take_the_slots(rig: &Rig) -> Vec<Value> {
    let mut tasks = Vec::new();
    for n in 0..55 {
        let sleeper = json!({"title": format!("{COMMAND}sleep 8"), "assigned_to": "shell"});
        // So that the commands do not all end and start at one moment, which would take both cores.
        sleep(Duration::from_millis(if n < 8 { 1100 } else { 0 })).await;
        tasks.push(rig.file(if n < 48 { sleeper } else { json!({"title": STALLS}) }).await);
    }
    tasks
}

async fn make_noise(rig: &Rig, session: &str, slowness: u64) -> Infallible {
    let read = async |n: usize| drop(rig.get(READS[n % READS.len()].1).await);
    let define = async |n: usize| {
        let put =
            rig.request(&rig.key, Method::PUT, "/v1/agents/wordy-0").json(&wordy_agent(["y", "z"][n % 2]));
        put.send().await.unwrap().error_for_status().unwrap();
    };
    let relabel = async |_| {
        let agent = json!({"system_prompt": "p", "worker_labels": [format!("gpu-{}", fastrand::u32(..))]});
        rig.send(Method::PUT, "/v1/agents/picky", agent).await;
    };
    let queue = async |_| drop(rig.file(json!({"title": "Queued", "assigned_to": "picky"})).await);
    let chat = async |_| {
        drop(rig.request(&rig.key, Method::POST, session).json(&json!({"text": NOTED})).send().await)
    };
    tokio::join!(
        every(50 * slowness, read),
        every(500 * slowness, define),
        every(10_000 * slowness, relabel),
        every(20 * slowness, queue),
        every(500 * slowness, chat)
    )
    .0
}

/// The quiet tenant writes one comment after another for as long as that takes.
async fn cancel_a_cascade(rig: &Rig, quiet: &str) -> Figures {
    let needed = rig.file(json!({"title": "Needed", "assigned_to": null})).await;
    let depend = async |_| drop(rig.file(json!({"title": "Dependent", "dependencies": [id(&needed)]})).await);
    stream::iter(0..QUEUED).for_each_concurrent(64, depend).await;
    let thread = json!({"title": "Thread", "assigned_to": null});
    let thread = rig.send_as(quiet, Method::POST, "/v1/tasks", thread).await;
    let [cancel, comments] =
        [(&needed, "cancel"), (&thread, "comments")].map(|(task, to)| format!("/v1/tasks/{}/{to}", id(task)));
    let mut writes = Vec::new();
    let write = async {
        loop {
            writes.push(timed(rig.send_as(quiet, Method::POST, &comments, json!({"body": "Hello"}))).await);
        }
    };
    let cascade = tokio::select! {
        time = timed(rig.send(Method::POST, &cancel, json!({}))) => time,
        never = write => never,
    };
    let slowest = writes.iter().copied().fold(0.0, f64::max);
    Figures::from([
        ("a cascade, ms", cascade),
        ("write, median beside it, ms", median(writes)),
        ("write, slowest beside it, ms", slowest),
    ])
}

/// Its patterns take a core for longer than a whole run does.
async fn send_a_costly_schema(rig: &Rig) {
    let patterns = Value::from_iter((1..=20).map(|n| json!({"pattern": format!(r"^\p{{L}}{{{n},40}}$")})));
    rig.file(json!({"title": "Typed", "assigned_to": null, "output_schema": {"anyOf": patterns}})).await;
}

async fn every(ms: u64, act: impl AsyncFn(usize)) -> Infallible {
    let (mut beat, mut count) = (interval(Duration::from_millis(ms)), 0);
    beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        beat.tick().await;
        act(count).await;
        count += 1;
    }
}
