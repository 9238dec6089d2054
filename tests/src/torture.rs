//! Kills at random moments, and at every step in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;

use crate::harness::*;

/// In micro-cents, the worst case of about one call.
const FIRST_CAP: u64 = 400_000;
/// Less than a task costs.
const CAP_PER_TASK: u64 = 150_000;

#[tokio::test]
async fn a_short_torture() {
    torture(4, 1).await;
}

#[tokio::test]
#[ignore = "it takes a minute"]
async fn a_hundred_tasks_under_a_tight_cap_outlive_25_kills_and_postgres_restarts() {
    let seed = std::env::var("TASKYARD_SEED").map_or(2, |seed| seed.parse().unwrap());
    torture(25, seed).await;
}

/// `None` if no answer came, or one that says to try again.
async fn try_to_file(team: &Team, title: &str) -> Option<Value> {
    let request = team.request(Method::POST, "/v1/tasks").header("idempotency-key", title);
    let response =
        request.json(&json!({"title": title})).send().await.ok().filter(|it| it.status() != 503)?;
    assert_eq!(response.status(), 201);
    response.json().await.ok()
}

async fn set_cap(team: &Team, microcents: u64) {
    let cap = json!({"budget": {"total_monthly": microcents as f64 / 1e8}});
    eventually("the cap to be set", async || team.patch("/v1/settings", cap.clone()).await.status == 200)
        .await;
}

/// Each round files four tasks, and is cut off at a moment that the seed picks.
async fn torture(rounds: u64, seed: u64) {
    let (mut chance, mut yard) = (fastrand::Rng::with_seed(seed), Yard::start_alone().await);
    let agent = json!({"tools": ["run_command"], "allowed_command_globs": ["*"], "max_tokens": 200});
    let teams =
        [yard.tenant().await.with_agent(agent.clone()).await, yard.tenant().await.with_agent(agent).await];
    let count = |n: u32| run_command(&format!("echo {n} >> counter; sleep 0.05"));
    yard.model.script([count(0), count(1), count(2), say("Done.")]);
    let (mut acknowledged, mut cap) = (BTreeMap::new(), FIRST_CAP);

    for round in 0..rounds {
        cap += 2 * CAP_PER_TASK;
        join_all(teams.iter().map(|team| set_cap(team, cap))).await;
        let writes: Vec<_> =
            (0..4).map(|n| (&teams[n % 2], format!("{} task {round}.{n}", teams[n % 2].id))).collect();
        let moment = Duration::from_millis(if round % 3 == 0 { chance.u64(..20) } else { chance.u64(..600) });
        let (answers, ()) =
            tokio::join!(join_all(writes.iter().map(|(team, title)| try_to_file(team, title))), async {
                tokio::time::sleep(moment).await;
                if round % 4 == 1 {
                    let leases = yard.log().matches("holds the lease").count();
                    yard.kill_postgres();
                    eventually("Postgres to be back", async || {
                        yard.log().matches("holds the lease").count() > leases
                    })
                    .await;
                    tokio::time::sleep(moment).await;
                }
                yard.crash_and_restart().await;
            });
        yard.readiness_becomes(200).await;
        for ((team, title), first) in writes.into_iter().zip(answers) {
            let again = try_to_file(team, &title).await.unwrap();
            assert!(first.is_none_or(|first| first == again), "{title} was answered in two ways");
            acknowledged.insert(title, again["id"].clone());
        }
        assert!(teams.iter().all(|team| yard.model.bill_for(&team.id) <= cap), "the cap was overshot");
    }

    for team in &teams {
        let tasks = team.all("/v1/tasks?limit=500").await;
        join_all(tasks.items().iter().map(|task| team.at_rest(task))).await;
        assert!(yard.model.bill_for(&team.id) <= cap, "the cap was overshot");
        assert!(
            !team.happenings("budget.paused").await.items().is_empty(),
            "{} is far from {cap}",
            yard.model.bill_for(&team.id)
        );
        set_cap(team, 100 * cap).await;
        for task in tasks.items() {
            assert_eq!(
                acknowledged.remove(task["title"].text()).as_ref(),
                Some(&task["id"]),
                "a task was doubled"
            );
            check_task(team, task).await;
        }
        let month = team.get("/v1/budget").await.ok();
        let (spent, bill) = (month["spent_microcents"].number(), yard.model.bill_for(&team.id));
        assert!(
            (spent..=spent + month["unconfirmed_microcents"].number()).contains(&bill),
            "{bill} against {month}"
        );
    }
    assert!(acknowledged.is_empty(), "these were lost: {acknowledged:?}");
    let cut_off = teams[0]
        .happenings("task.status_changed")
        .await
        .each("to")
        .iter()
        .filter(|to| **to == "interrupted")
        .count();
    println!(
        "seed {seed}: {} requests to the model, {cut_off} attempts of one tenant cut off",
        yard.model.requests().len()
    );
}

async fn check_task(team: &Team, task: &Value) {
    // A task that was cut off five times in a row is taken for the cause.
    if let Some(error) = team.finished(task).await["error"]["message"].as_str() {
        assert_has(error, "crashed 5 times");
        team.steer(task, "reopen").await.ok();
    }
    assert_eq!(team.finished(task).await["status"], "completed");
    let counter = team.file_of(task, "counter").await.unwrap_or_default();
    assert!(counter.lines().is_sorted_by(|a, b| a < b), "a command ran twice: {counter}");
    let results = team.tool_results(task).await;
    assert_eq!(results.items().len(), 3);
    for (n, outcome) in results.each("outcome").into_iter().enumerate() {
        assert!(outcome != "ok" || counter.contains(&n.to_string()), "a command's work was lost");
    }
}

/// Postgres lets so many commits through and then hangs. By then the next step has had its effects.
const HANG_AFTER_SOME_COMMITS: &str = "
    CREATE SEQUENCE commits_left MINVALUE -1000000 MAXVALUE 1000000 INCREMENT -1;
    CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF current_setting('commit.is_counted', true) = 'yes' THEN RETURN NULL; END IF;
            PERFORM set_config('commit.is_counted', 'yes', true);
            IF nextval('commits_left') = -1 THEN PERFORM pg_sleep(600); END IF;
            RETURN NULL;
        END $$;
    CREATE TRIGGER hang AFTER INSERT OR UPDATE OF progress ON tasks EXECUTE FUNCTION hang()";

#[tokio::test]
async fn a_loop_run_that_is_killed_after_each_of_its_steps_always_ends_the_same() {
    let mut yard = Yard::start().await;
    let origin = yard.origin();
    let team = yard.tenant().await.working_on(&origin).await;
    yard.model.script_a_good_run();
    yard.model.script_for(
        Model::DEVELOPER,
        [run_command("echo x >> counter"), write_file("answer", "42\n"), say("Done.")],
    );
    yard.sql(HANG_AFTER_SOME_COMMITS);
    let mut endings = BTreeSet::new();

    for step in 0.. {
        let ticket =
            json!({"ticket": {"id": step.to_string(), "title": "Wrong"}, "human_gates": ["before-dev"]});
        let see_through = async || {
            let runs = team.all("/v1/loop-runs").await;
            let run = match runs.items().iter().find(|run| run["ticket"]["id"] == ticket["ticket"]["id"]) {
                Some(run) => run.clone(),
                None => team.post_ticket(ticket.clone()).await.ok(),
            };
            while team.at_rest(&run).await["waiting_on"]["reason"] == "approval" {
                team.approve_next(&run).await;
            }
            team.run_at_rest(&run).await
        };
        let hangs =
            async || yard.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "1";
        yard.sql(&format!("SELECT setval('commits_left', {step})"));
        let unharmed = tokio::select! {
            run = see_through() => Some(run),
            () = eventually("the commit to hang", hangs) => None,
        };
        let run = match &unharmed {
            Some(run) => run.clone(),
            None => {
                yard.sql("SELECT setval('commits_left', 1000000)");
                yard.crash_and_restart().await;
                see_through().await
            }
        };

        let (id, branch) = (run.id(), run["branch"].text());
        assert_eq!(
            (origin.git(&["rev-parse", branch]).as_str(), origin.branches().len()),
            (run["commit"].text(), step + 1)
        );
        let stages = team.all(&format!("/v1/tasks?parent_id={id}")).await;
        let events = team.all(&format!("/v1/events?run_id={id}&types=loop.*,approval.*,agent.tool_*")).await;
        let patch = origin.git(&["log", "--patch", "--format=", &format!("main..{branch}")]);
        endings.insert(
            json!([run["status"], stages.each("type"), stages.each("status"), events.each("type"), patch])
                .to_string(),
        );
        assert_eq!(endings.len(), 1, "after step {step}: {endings:#?}");
        if unharmed.is_some() {
            assert!(step > 15 && run["status"] == "done", "{step}: {run}");
            yard.sql("DROP TRIGGER hang ON tasks");
            return;
        }
    }
}
