//! A run survives a kill at any instant, a drain, an outage and a rival server.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::harness::*;

#[tokio::test]
async fn after_a_kill_in_a_model_call_no_recorded_reply_is_bought_again() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.model.script([run_command("echo x >> counter"), say("Done.").after(&Gate::default())]);
    let task = team.file_task("Count").await;
    yard.model.has_been_asked(2).await;

    yard.model.script([run_command("echo x >> counter"), say("Done.")]);
    yard.crash_and_restart().await;

    let task = team.finished(&task).await;
    assert_eq!(
        team.statuses(&task).await,
        ["in_progress", "interrupted", "assigned", "in_progress", "completed"]
    );
    assert_eq!(yard.model.requests().iter().map(|seen| seen.turn).collect::<Vec<_>>(), [0, 1, 1]);
    assert_eq!(team.file_of(&task, "counter").await.unwrap(), "x\n");
    let [cost, unconfirmed] =
        ["cost_microcents", "unconfirmed_microcents"].map(|field| task[field].as_u64().unwrap());
    assert!(cost < yard.model.bill() && yard.model.bill() <= cost + unconfirmed);
}

#[tokio::test]
async fn a_command_that_a_kill_cut_off_is_not_run_again() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.model.script([
        write_file("earlier", ""),
        run_command("echo x >> counter; touch begun; sleep 600"),
        say("I will check."),
    ]);
    let task = team.file_task("Count").await;
    yard.file_appears("begun").await;

    yard.crash_and_restart().await;

    assert_eq!(team.finished(&task).await["status"], "completed");
    assert_eq!(team.tool_results(&task).await.each("outcome"), ["ok", "unknown"]);
    yard.model.assert_last_result_has("Outcome unknown");
    assert_eq!(team.file_of(&task, "counter").await.unwrap(), "x\n");
}

#[tokio::test]
async fn a_lost_workspace_comes_back_from_its_snapshot() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    let steps = |then: Step| [run_command("mkdir d; echo kept > d/f; chmod +x d/f"), then, say("Done.")];
    yard.model.script(steps(Step::Stall));
    let task = team.file_task("Edit").await;
    yard.model.has_been_asked(2).await;

    yard.kill().await;
    std::fs::remove_dir_all(&yard.workspaces()[0]).unwrap();
    yard.model.script(steps(run_command("test -x d/f && cat d/f")));
    yard.boot().await;

    team.finished(&task).await;
    yard.model.assert_last_result_has("kept\n[exit code 0]");
}

#[tokio::test]
async fn sigterm_lets_the_step_finish_and_the_next_start_carries_on() {
    let mut yard = Yard::start().await;
    let (team, gate) = (yard.tenant().await, Gate::default());
    yard.model.script([write_file("proof", "").after(&gate), say("Done.")]);
    let task = team.file_task("Write").await;
    let mut feed = team.socket("").await;
    yard.model.has_been_asked(1).await;

    yard.signal(Signal::SIGTERM);
    yard.readiness_becomes(503).await;
    let refused = team.post("/v1/tasks", json!({"title": "Late"})).await;
    assert!(refused.headers.contains_key("retry-after"));
    refused.refused(503, "draining");
    team.get("/healthz").await.is(200);
    gate.open();

    feed.until(|event| event["data"]["to"] == "suspended").await;
    assert_eq!(feed.close_code().await, 1001);
    assert_eq!(yard.exited().await, Some(0));
    assert!(!yard.data.join("postgres/data/postmaster.pid").exists());

    yard.boot().await;
    let task = team.finished(&task).await;
    assert_eq!((&task["cost_microcents"], yard.model.requests().len()), (&json!(yard.model.bill()), 2));
    assert!(team.file_of(&task, "proof").await.is_some());
}

#[tokio::test]
async fn a_step_that_outlasts_the_grace_period_is_cut_off_and_resumed() {
    let mut yard =
        Yard::start_with(json!({"graceful_shutdown": {"cooperative_timeout": {"grace_seconds": 0}}})).await;
    let team = yard.tenant().await;
    yard.model.script([run_command("echo x >> counter; touch begun; sleep 600"), say("Done.")]);
    let task = team.file_task("Slow").await;
    yard.file_appears("begun").await;

    yard.stop().await;
    yard.boot().await;

    team.finished(&task).await;
    assert_eq!(
        team.statuses(&task).await,
        ["in_progress", "interrupted", "assigned", "in_progress", "completed"]
    );
    assert_eq!(team.file_of(&task, "counter").await.unwrap(), "x\n");
}

#[tokio::test]
async fn a_result_that_meets_an_outage_is_kept_until_postgres_is_back() {
    let owner = Yard::start().await;
    owner.sql("CREATE DATABASE outside");
    let mut yard = Yard::prepare().await;
    yard.env.push(("DATABASE_URL", owner.database_url().replace("/postgres?", "/outside?")));
    yard.boot().await;
    let (team, gate) = (yard.tenant().await, Gate::default());
    yard.model.script([say("Done.").after(&gate)]);
    let task = team.file_task("Work").await;
    yard.model.has_been_asked(1).await;

    owner.sql("ALTER DATABASE outside ALLOW_CONNECTIONS false");
    owner.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'outside'");
    gate.open();
    yard.readiness_becomes(503).await;
    team.post("/v1/tasks", json!({"title": "Lost"})).await.refused(503, "unavailable");
    team.get("/v1/tasks").await.refused(503, "unavailable");
    owner.sql("ALTER DATABASE outside ALLOW_CONNECTIONS true");
    yard.readiness_becomes(200).await;

    assert_eq!(team.finished(&task).await["cost_microcents"], yard.model.bill());
    assert_eq!(team.statuses(&task).await, ["in_progress", "completed"]);
    assert_eq!((yard.model.requests().len(), team.all("/v1/tasks").await.items().len()), (1, 1));
    assert!(!yard.data.join("postgres").exists());
}

#[tokio::test]
async fn the_private_postgres_is_started_again_when_it_dies() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let before = team.have_done("Before").await;

    let pid = std::fs::read_to_string(yard.data.join("postgres/data/postmaster.pid")).unwrap();
    kill(Pid::from_raw(pid.lines().next().unwrap().parse().unwrap()), Signal::SIGKILL).unwrap();

    eventually("the engine to recover", async || yard.log().matches("holds the lease").count() == 2).await;
    assert_eq!(team.task(&before).await, before);
    assert_eq!(team.have_done("After").await["status"], "completed");
}

#[tokio::test]
async fn a_second_server_waits_and_a_frozen_one_is_fenced_off() {
    let owner = Yard::start().await;
    owner.sql("CREATE DATABASE shared");
    let (mut first, mut second) = (Yard::prepare().await, Yard::prepare().await);
    for yard in [&mut first, &mut second] {
        yard.env.push(("DATABASE_URL", owner.database_url().replace("/postgres?", "/shared?")));
        yard.env.push(("TASKYARD_MASTER_KEY", "a-master-key-that-both-servers-have".into()));
        yard.boot().await;
    }
    let (team, gate) = (first.tenant().await, Gate::default());
    second.api("").get("/readyz").await.refused(503, "lease");
    first.model.script([run_command("touch stale").after(&gate)]);
    let task = team.file_task("Work").await;
    first.model.has_been_asked(1).await;

    first.signal(Signal::SIGSTOP);
    second.readiness_becomes(200).await;
    let successor = second.adopt(&team.id, &team.key);
    let done = successor.finished(&task).await;
    gate.open();
    first.signal(Signal::SIGCONT);

    team.post("/v1/tasks", json!({"title": "Stale"})).await.is(503);
    assert_eq!((successor.all("/v1/tasks").await, done["result"].text()), (json!([done]), "Done."));

    // The old attempt's report now gets through: its usage counts, and its command does not run.
    second.stop().await;
    first.readiness_becomes(200).await;
    eventually("the late usage", async || team.task(&task).await["unconfirmed_microcents"] == 0).await;
    assert_eq!(team.task(&task).await["cost_microcents"], first.model.bill() + second.model.bill());
    assert_eq!((team.messages(&task).await.items().len(), first.workspaces()), (3, vec![]));
}

#[tokio::test]
async fn a_write_that_postgres_rejects_fails_alone() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.sql("ALTER TABLE tasks ADD CHECK (title <> 'poison')");
    let title = |n: usize| if n % 5 == 2 { "poison" } else { "fine" };

    let answers =
        futures_util::future::join_all((0..30).map(|n| team.post("/v1/tasks", json!({"title": title(n)}))))
            .await;

    for (n, answer) in answers.into_iter().enumerate() {
        match title(n) {
            "poison" => answer.refused(500, "internal"),
            _ => assert_eq!(team.finished(&answer.is(201)).await["status"], "completed"),
        }
    }
    assert_eq!((team.all("/v1/tasks").await.items().len(), yard.model.requests().len()), (24, 24));
}
