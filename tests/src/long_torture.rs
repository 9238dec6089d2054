//! Kills, freezes and database restarts over loop runs, workflows and delegation, on two servers and two remote workers.
//!
//! `TASKYARD_FAULTS=2000 scripts/test long_torture -- --ignored --nocapture`. It must run alone, since it kills the tests' Postgres.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::time::sleep;

use crate::harness::*;

/// A second run of it would leave a second line.
const COUNT: &str = "echo x >> counter; sleep 0.2";
/// Longer than the lease, and than a worker's silence and grace.
const LONG_FREEZE_MS: u64 = 8000;
const WORKERS: [&str; 2] = ["left", "right"];

struct Machines {
    servers: [Yard; 2],
    workers: [Option<Worker>; 2],
    chance: fastrand::Rng,
    tally: BTreeMap<&'static str, usize>,
}

impl Machines {
    fn restart_worker(&mut self, n: usize) {
        self.workers[n] = None;
        let [first, second] = &self.servers;
        let command = first.worker_command(WORKERS[n], &["--server", &second.operator().url()]);
        self.workers[n] = Some(first.spawn_worker(WORKERS[n], command));
    }

    async fn strike(&mut self) {
        let (n, is_long) = (self.chance.usize(..2), self.chance.u8(..12) == 0);
        let pause = Duration::from_millis(if is_long { LONG_FREEZE_MS } else { self.chance.u64(..600) });
        let freeze = async |signal: &dyn Fn(Signal)| {
            signal(Signal::SIGSTOP);
            sleep(pause).await;
            signal(Signal::SIGCONT);
        };
        let fault = match self.chance.u8(..10) {
            0..4 => (self.servers[n].crash_and_restart().await, "kills of a server").1,
            4..6 => (self.restart_worker(n), "kills of a worker").1,
            6 => (self.servers[n].database.as_ref().unwrap().kill_postgres().await, "kills of Postgres").1,
            7 | 8 => {
                (
                    freeze(&|it| self.servers[n].signal(it)).await,
                    ["freezes of a server", "long freezes of a server"][usize::from(is_long)],
                )
                    .1
            }
            _ => {
                (
                    freeze(&|it| self.workers[n].as_ref().unwrap().signal(it)).await,
                    ["freezes of a worker", "long freezes of a worker"][usize::from(is_long)],
                )
                    .1
            }
        };
        *self.tally.entry(fault).or_default() += 1;
    }
}

/// Sends it until it is answered, under one key.
async fn send(team: &Team, method: Method, path: &str, body: Value) -> Value {
    let key = fastrand::u128(..).to_string();
    soon(path, async {
        loop {
            let request = team.request(method.clone(), path).header("idempotency-key", &key).json(&body);
            if let Ok(response) = request.send().await
                && response.status() != 503
                && let (status, Ok(answer)) = (response.status(), response.json::<Value>().await)
            {
                assert!(status.is_success(), "{path}: {answer}");
                return answer;
            }
            sleep(Duration::from_millis(50)).await;
        }
    })
    .await
}

async fn get(team: &Team, path: &str) -> Value {
    send(team, Method::GET, path, json!({})).await
}

async fn children(team: &Team, parent: &Value) -> Value {
    get(team, &format!("/v1/tasks?parent_id={}", parent.id())).await["items"].take()
}

/// Approves what waits for that, and returns whether any work is left.
async fn is_at_work(team: &Team) -> bool {
    for approval in get(team, "/v1/approvals?status=pending").await["items"].items() {
        send(team, Method::POST, &format!("/v1/approvals/{}/approve", approval.id()), json!({})).await;
    }
    let tasks = get(team, "/v1/tasks?top_level=true&limit=3").await;
    !tasks["items"].each("status").iter().all(|status| ["completed", "failed", "cancelled"].contains(status))
}

/// A task that was cut off five times in a row is taken for the cause, and may fail its family.
async fn was_given_up(team: &Team, root: &Value) -> bool {
    let family = json!([get(team, &format!("/v1/tasks/{}", root.id())).await, children(team, root).await]);
    let was_given_up = family.to_string().contains("crashed 5 times");
    assert!(was_given_up || family[0]["status"] == "completed", "{family:#}");
    was_given_up
}

async fn check_run(team: &Team, origin: &Origin, run: &Value) {
    let run = get(team, &format!("/v1/loop-runs/{}", run.id())).await;
    let branch = run["branch"].text();
    assert_eq!(origin.git(&["rev-parse", branch]), run["commit"].text());
    assert_eq!(origin.git(&["rev-list", "--count", &format!("main..{branch}")]), "1");
    assert_eq!(origin.git(&["show", &format!("{branch}:answer")]), "42");
    assert!(
        origin.git(&["diff", "main", branch, "--", "counter"]).matches("+x").count() <= 1,
        "a command ran twice"
    );
    assert_eq!(children(team, &run).await.each("type"), ["publish", "agent", "verify", "agent", "agent"]);
}

async fn check_flow(team: &Team, run: &Value) {
    assert_eq!(get(team, &format!("/v1/workflow-runs/{}", run.id())).await["outputs"]["end"], "Counted.");
    let events = get(team, &format!("/v1/events?run_id={}&types=node.completed", run.id())).await;
    let nodes = Vec::from_iter(events["items"].items().iter().map(|event| event["data"]["node_id"].text()));
    assert_eq!(nodes, ["first", "shape", "ask", "second", "end"]);
}

async fn check_delegation(team: &Team, task: &Value) {
    let messages = get(team, &format!("/v1/tasks/{}/messages", task.id())).await;
    assert_eq!(children(team, task).await.each("result"), ["Counted."; 2], "{messages}");
}

#[tokio::test]
#[ignore = "it takes about a second for each fault"]
async fn long_torture() {
    let number = |name: &str, usual: u64| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (faults, seed) = (number("TASKYARD_FAULTS", 100) as usize, number("TASKYARD_SEED", 1));
    let yard = Yard::prepare().await;
    let mut servers: [Yard; 2] =
        yard.servers(json!({"workers": {"on_server": false, "grace_seconds": 2}})).await;
    servers.iter_mut().for_each(|server| server.listen = server.operator().url().replace("http://", ""));
    let origin = servers[0].origin();
    let team = servers[0].tenant().await.working_on(&origin).await;
    let team =
        team.with(json!({"budget": {"total_monthly": 100_000}, "delegation": {"max_per_minute": 100}})).await;
    let shell =
        json!({"tools": ["create_task", "run_command", "list_directory"], "allowed_command_globs": ["*"]});
    for agent in ["boss", "hand"] {
        team.hire(agent, shell.clone()).await;
    }
    let nodes = json!([
        agent_node("first", "Count"),
        transform("shape", "run.outputs.first.length"),
        gate("ask"),
        agent_node("second", "Once more"),
        output("end")
    ]);
    team.put_workflow(json!({"nodes": nodes, "edges": edges("first>shape>ask>second>end")})).await.ok();
    yard.model.script_a_good_run();
    yard.model.script_for(
        Model::DEVELOPER,
        [look(), run_command(COUNT), write_file("answer", "42\n"), say("Done.")],
    );
    yard.model.script_for("Count", [look(), run_command(COUNT), run_command("cat counter"), say("Counted.")]);
    // It starts from the first node's files.
    let again = [COUNT, "cat counter"].map(|command| run_command(&command.replace("counter", "other")));
    yard.model.script_for("Once more", [again.as_slice(), &[say("Counted.")]].concat());
    yard.model.script_for(
        "You are boss",
        [delegate("hand", "Count left"), delegate("hand", "Count right"), say("Done.")],
    );
    let (workers, tally) = Default::default();
    let mut machines = Machines { servers, workers, chance: fastrand::Rng::with_seed(seed), tally };
    (0..2).for_each(|n| machines.restart_worker(n));

    let (mut rounds, mut given_up) = (0, 0);
    while machines.tally.values().sum::<usize>() < faults {
        rounds += 1;
        let ticket =
            json!({"repo": "acme/api", "ticket": {"id": rounds.to_string(), "title": "The answer is wrong"}});
        let filing = async {
            tokio::join!(
                send(&team, Method::POST, "/internal/loop-runs", ticket),
                send(&team, Method::POST, "/v1/workflows/w/runs", json!({})),
                send(&team, Method::POST, "/v1/tasks", json!({"title": "Share out", "assigned_to": "boss"})),
            )
        };
        let ((run, flow, task), ()) = tokio::join!(filing, machines.strike());
        let mut strikes = 0..200;
        while is_at_work(&team).await {
            assert!(
                strikes.next().is_some(),
                "work is stranded: {:#}",
                get(&team, "/v1/tasks?limit=15").await
            );
            sleep(Duration::from_millis(machines.chance.u64(..800))).await;
            machines.strike().await;
        }

        let lost = [
            was_given_up(&team, &run).await,
            was_given_up(&team, &flow).await,
            was_given_up(&team, &task).await,
        ];
        if !lost[0] {
            check_run(&team, &origin, &run).await;
        }
        if !lost[1] {
            check_flow(&team, &flow).await;
        }
        if !lost[2] {
            check_delegation(&team, &task).await;
        }
        given_up += lost.into_iter().filter(|is_lost| *is_lost).count();
        println!("seed {seed}, round {rounds}: {given_up} given up, {:?}", machines.tally);
    }

    // An idle engine learns of a kill of Postgres only when it next writes, and the harness's last checks do not retry a 503.
    send(&team, Method::PATCH, "/v1/settings", json!({"budget": {"total_monthly": 200_000}})).await;
    let results = BTreeSet::from_iter(yard.model.requests().into_iter().flat_map(|seen| seen.results));
    let most_lines = results.iter().map(|result| result.lines().filter(|line| *line == "x").count()).max();
    assert!(!results.iter().any(|result| result.starts_with("Denied")), "{results:#?}");
    assert_eq!(most_lines, Some(1), "a command ran twice, or none ran: {results:#?}");
    eventually("every hold to be closed", async || get(&team, "/v1/budget").await["held_microcents"] == 0)
        .await;
    let days = get(&team, "/v1/spend").await;
    let sum = |field: &str| days["items"].items().iter().map(|day| day[field].number()).sum::<u64>();
    let (spent, unconfirmed, bill) =
        (sum("spent_microcents"), sum("unconfirmed_microcents"), yard.model.bill());
    assert!((spent..=spent + unconfirmed).contains(&bill), "{bill} against {days}");
    assert_eq!(yard.sql("SELECT sum(cost) FROM model_calls"), spent.to_string());
    assert_eq!(yard.sql("SELECT count(*) FROM tasks WHERE parent_id IS NULL"), (3 * rounds).to_string());
}
