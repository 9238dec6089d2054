//! Goals that become loop runs, and evolve's stop.

use crate::harness::*;

fn goal(title: &str) -> Value {
    json!({"repo": "acme/api", "title": title})
}

#[tokio::test]
async fn the_schedule_turns_each_due_goal_into_a_run_once_by_priority() {
    let (_yard, origin, team) = Yard::with_repo().await;
    let team = team.with(json!({"external_actions": {"push": "allow"}})).await;
    team.put("/v1/goals/a", goal("Later")).await.is(201);
    team.put("/v1/goals/b", goal("Sooner").and(json!({"priority": "high", "every_days": 7}))).await.is(201);
    team.put("/v1/goals/c", goal("Never").and(json!({"enabled": false}))).await.is(201);
    team.put("/v1/goals/d", json!({"repo": "acme/other", "title": "t"})).await.refused(422, "acme/other");
    let mut ended = team.socket("types=loop.status_changed").await;
    let team = team.with(json!({"evolve": {"cron": "* * * * * *"}})).await;
    for _ in 0..2 {
        ended.until(|event| event["data"]["to"] == "done").await;
    }
    let runs = team.all("/v1/loop-runs").await;
    assert_eq!(
        json!([runs[1]["ticket"]["title"], runs[0]["ticket"]["title"], origin.branches().len()]),
        json!(["Sooner", "Later", 2])
    );
    team.post("/v1/schedules/evolve.goals/run", json!({})).await.refused(409, "no goal is due");

    let team = team.with(json!({"evolve": {"cron": "0 3 1 1 *"}})).await;
    let kept = team.get("/v1/goals/a").await.ok();
    assert_eq!(json!([kept["due"], kept["last_run_id"]]), json!([false, runs[0].id()]));
    assert_eq!(team.put("/v1/goals/a", kept.clone()).await.ok(), kept);
    assert_eq!(team.put("/v1/goals/a", goal("Something else")).await.ok()["due"], true);
    team.run_reaches(&team.post("/v1/goals/c/run", json!({})).await.is(201), "done").await;
}

#[tokio::test]
async fn a_goals_run_cannot_change_policy_or_ci_files() {
    let (yard, origin, team) = Yard::with_repo().await;
    let team = team.with(json!({"evolve": {"protected_paths": ["deploy/"]}})).await;
    for path in [".github/workflows/ci.yml", "deploy/live", "test.sh"] {
        yard.model.script_for(
            Model::DEVELOPER,
            [write_file("answer", "42\n"), write_file(path, "true\n"), say("Done.")],
        );
        let run = team.run_at_rest(&team.post("/v1/evolve/runs", goal("Be green")).await.is(201)).await;
        assert_eq!(run["error"]["code"], "verification_failed", "{run}");
        assert_has(yard.model.rounds().last().unwrap(), &format!("Undo the change to {path:?}"));
    }
    assert!(origin.branches().is_empty());
    team.post("/v1/evolve/runs", goal("t").and(json!({"every_days": 1}))).await.refused(422, "every_days");
}

#[tokio::test]
async fn evolves_stop_and_the_stop_file_hold_its_runs_and_no_other_work() {
    let yard = Yard::start().await;
    let (origin, team) = (yard.origin(), yard.default_tenant());
    yard.set_terms(&team, json!({"local_paths": [origin.path()]})).await;
    let team = team.working_on(&origin).await.with(json!({"external_actions": {"push": "allow"}})).await;
    let (gate, file) = (Gate::default(), yard.data.join("STOP"));
    yard.model.script_a_good_run();
    yard.model.script_for(Model::PLANNER, [say("A plan.").after(&gate)]);
    cli(&yard, &["goals", "set", "a", "Answer well", "--repo", "acme/api"]).await.exits(0);
    let run = team.post("/v1/goals/a/run", json!({})).await.is(201);
    yard.model.has_been_asked(1).await;

    assert_has(cli(&yard, &["evolve", "stop"]).await.exits(0), "is stopped");
    gate.open();
    team.run_waits(&run, "has stopped evolve").await;
    assert_has(
        cli(&yard, &["evolve", "once", "More", "--repo", "acme/api"]).await.exits(1),
        "stopped evolve",
    );
    assert_eq!(team.have_done("Other work").await["status"], "completed");
    assert!(yard.model.rounds().is_empty());

    std::fs::write(&file, "").unwrap();
    team.run_waits(&run, "`STOP` file").await;
    team.delete("/v1/evolve/stop").await.refused(409, "STOP");
    std::fs::remove_file(&file).unwrap();
    cli(&yard, &["evolve", "release"]).await.exits(0);
    team.run_reaches(&run, "done").await;

    std::fs::write(&file, "").unwrap();
    assert_has(cli(&yard, &["goals", "run", "a"]).await.exits(1), "`STOP` file");
    std::fs::remove_file(&file).unwrap();
    assert_has(
        cli(&yard, &["evolve", "once", "More", "--repo", "acme/api"]).await.exits(0),
        "Done: the branch",
    );
}
