//! Setting a squad up, and the squad that updates dependencies.

use crate::harness::*;

#[tokio::test]
async fn a_first_install_goes_on_as_a_chat_and_schedules_wait_for_identities() {
    let yard = Yard::start().await;
    let (team, folder) = (yard.default_tenant(), yard.folder().join("crew"));
    let wanted = json!([{"site": "https://Code.example/", "reason": "To push."}]);
    let bundle =
        Bundle::crew().with_rounds().changed("manifest.json", |it| it["required_identities"] = wanted);
    bundle.with("ONBOARD.md", "Ask which forest.").write_to(&folder);
    yard.model.script([say("Which forest is it?"), say("Noted.")]);

    let dialogue = &[("[Y/n]", ""), ("Which forest is it?", "North"), ("Noted.", "/quit")];
    converse(yard.command(&["squads", "install", folder.to_str().unwrap()]), dialogue).await.exits(0);
    let told = yard.model.last().user.concat();
    ["Ask which forest.", "An identity at code.example", "North"]
        .into_iter()
        .for_each(|part| assert_has(&told, part));

    let is_held = async || team.get("/v1/schedules/squad.crew.rounds").await.ok()["next_run_at"].is_null();
    assert!(is_held().await);
    team.post("/v1/schedules/squad.crew.rounds/run", json!({})).await.refused(409, "code.example");
    team.put("/v1/secrets/push", json!({"value": "a-token", "hosts": ["code.example"]})).await.ok();
    assert!(!is_held().await);
    team.delete("/v1/secrets/push").await.is(204);
    assert!(is_held().await);
}

#[tokio::test]
async fn the_dependency_squad_starts_runs_that_pass_the_usual_gates() {
    let (mut yard, origin, team) = Yard::with_repo().await;
    let mut install = yard.command(&[
        "squads",
        "install",
        "dependency-updates",
        "--plain",
        "dependency_updates.repo=acme/api",
    ]);
    install.env("TASKYARD_KEY", &team.key);
    assert_lacks(run(install).await.exits(0), "Warning");
    let start = |repo: &str, key: &str| {
        ("start_run", json!({"repo": repo, "key": key, "title": "Update", "body": "To 42."}))
    };
    yard.model.script_a_good_run();
    let starts =
        calls([start("acme/other", "update"), start("acme/api", "update"), start("acme/api", "update")]);
    yard.model.script_for(
        "dependencies current",
        [call("load_skill", json!({"name": "update"})), starts, say("Started.")],
    );

    let task = team.finished(&yard.miss_a_slot(&team, "squad.dependency-updates.weekly-update").await).await;
    assert_eq!(team.tool_results(&task).await.each("outcome"), ["ok", "denied", "ok", "denied"]);
    let run = team.all("/v1/loop-runs").await[0].take();
    team.approve_next(&run).await;
    assert_eq!(origin.changed_on(team.run_at_rest(&run).await["branch"].text()), ["answer"]);

    let team = team.with(json!({"loop_engineering": {"human_gates": ["before-dev"]}, "approvals": {"requester_may_approve": false}})).await;
    yard.model.script_for(
        "dependencies current",
        [calls(["a", "b", "c", "d"].map(|key| start("acme/api", key))), say("Started.")],
    );
    team.hire("lead", json!({"tools": ["dispatch_workflow"], "delegated_tools": ["start_run"]})).await;
    let order = call("dispatch_workflow", json!({"squad": "dependency-updates", "workflow": "deps.update"}));
    yard.model.script_for("Hand it on", [order, say("Waiting."), say("Done.")]);
    let lead = team.finished(&team.give("lead", "Hand it on").await).await;
    let task = team.all(&format!("/v1/tasks?parent_id={}", lead.id())).await[0].take();
    assert_eq!(
        team.tool_results(&team.finished(&task).await).await.each("outcome"),
        ["ok", "ok", "ok", "denied"]
    );
    let gate = team.next_approval(&team.all("/v1/loop-runs").await[0]).await;
    team.decide(&gate, "approve", None).await.is(403);
}
