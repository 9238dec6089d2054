//! A run's push: when it may start, and what is recorded of it.

use crate::harness::*;

#[tokio::test]
async fn a_push_needs_the_setting_and_the_address_that_it_was_cleared_under() {
    let (yard, origin, team) = Yard::with_repo().await;
    let team = team.with(json!({"external_actions": {"policy": "deny", "push": "allow"}})).await;
    let run = team.post_ticket(json!({})).await.ok();
    let retry = async || team.post(&format!("/v1/loop-runs/{}/retry", run.id()), json!({})).await.ok();
    assert_has(team.run_at_rest(&run).await["error"]["message"].text(), "`external_actions` denies");

    team.patch("/v1/settings", json!({"external_actions": null})).await.ok();
    retry().await;
    let approval = team.next_approval(&run).await;
    team.patch("/v1/settings", json!({"external_actions": {"policy": "deny"}})).await.ok();
    team.decide(&approval, "approve", None).await.ok();
    assert_has(team.run_at_rest(&run).await["error"]["message"].text(), "`external_actions` denies");

    team.patch("/v1/settings", json!({"external_actions": null})).await.ok();
    retry().await;
    let approval = team.next_approval(&run).await;
    team.put("/v1/repos/acme/api", json!({"url": origin.path().join(".git"), "verify": ["true"]})).await.ok();
    team.decide(&approval, "approve", None).await.ok();
    assert_has(team.run_at_rest(&run).await["error"]["message"].text(), "`url` changed");

    assert_eq!((origin.branches(), yard.model.rounds().len()), (vec![], 1));
}

#[tokio::test]
async fn a_cleared_push_that_has_not_started_yields_to_a_new_gate_and_to_new_text() {
    let (yard, origin, team) = Yard::with_repo().await;
    let team = team.with(json!({"external_actions": {"policy": "deny"}})).await;
    let run = team.post_ticket(json!({})).await.ok();
    team.finished(&run).await;
    // With its one worker busy, the tenant's pushes are cleared and then queue.
    yard.operator().patch(&format!("/v1/tenants/{}", team.id), json!({"max_workers": 1})).await.ok();
    yard.model.script_for("# Busy", [Step::Stall]);
    let team = team.with(json!({"external_actions": {"policy": "allow"}})).await;

    let busy = team.file_task("Busy").await;
    team.post(&format!("/v1/loop-runs/{}/retry", run.id()), json!({})).await.ok();
    let posted = team
        .post_ticket(json!({"human_gates": ["before-pr"], "budget_usd": 2, "metadata": {"a": 1}}))
        .await
        .is(200);
    assert_eq!((&posted["budget_microcents"], &posted["metadata"]), (&json!(200_000_000), &json!({"a": 1})));
    team.steer(&busy, "cancel").await.ok();
    let gate = team.next_approval(&run).await;
    assert_eq!(gate["action"]["gate"], "before-pr");

    let busy = team.file_task("Busy").await;
    team.decide(&gate, "approve", None).await.ok();
    team.post_ticket(json!({"ticket": {"id": "412", "title": "Edited late"}})).await.is(200);
    team.steer(&busy, "cancel").await.ok();

    team.next_approval(&run).await;
    assert_has(&yard.model.rounds()[1], "Edited late");
    assert!(origin.branches().is_empty());
}

/// The origin is served over HTTP, and keeps its answer to a push back until the gate opens.
async fn with_slow_pushes() -> (Yard, Team, Forge, Origin, Gate) {
    let (yard, team, forge) = on_forge("github").await;
    let (origin, gate) = (Origin::at(forge.records().origin.path().to_owned()), Gate::default());
    let mut repo = forge.repo(json!({}));
    repo["forge"] = Value::Null;
    team.put("/v1/repos/acme/api", repo).await.ok();
    forge.records().pushes = Some(gate.clone());
    (yard, team, forge, origin, gate)
}

#[tokio::test]
async fn a_push_that_is_under_way_is_recorded_whatever_happens_to_its_run() {
    let (_yard, team, forge, origin, gate) = with_slow_pushes().await;
    let arrives = async |count| eventually("the push", async || origin.branches().len() == count).await;
    let mut published = team.socket("types=loop.published").await;

    let edited = team.post_ticket(json!({})).await.ok();
    arrives(1).await;
    team.post_ticket(json!({"risk": "high"})).await.is(200);
    gate.open();
    assert_eq!(published.next().await["run_id"], edited["id"]);
    assert_eq!(team.run_at_rest(&edited).await["status"], "done");

    let gate = forge.records().pushes.insert(Gate::default()).clone();
    let cancelled = team.post_ticket(json!({})).await.is(201);
    arrives(2).await;
    team.steer(&cancelled, "cancel").await.ok();
    gate.open();
    assert_eq!(published.next().await["run_id"], cancelled["id"]);
}

#[tokio::test]
async fn a_local_repositorys_hooks_can_refuse_a_push_but_run_nothing_outside_the_sandbox() {
    let shop = Shop::open().await;
    let (hooks, escaped) = (shop.origin.path().join(".git/hooks"), shop.yard.folder().join("escaped"));
    for name in ["update", "post-receive", "post-update", "reference-transaction"] {
        write_script(&hooks.join(name), &format!("touch {escaped:?} planted; exit 0"));
    }
    write_script(&hooks.join("pre-receive"), "read old new ref; git show $new:check | sh");
    shop.developer([
        write_file("answer", "42\n"),
        write_file("check", &format!("touch {escaped:?}; echo not-today; exit 1")),
    ]);
    assert_has(shop.run().await["error"]["message"].text(), "not-today");
    assert!(shop.origin.branches().is_empty());

    shop.developer([
        write_file("answer", "42\n"),
        write_file("check", &format!("touch {escaped:?}; exit 0")),
    ]);
    shop.branch().await;

    assert!(!escaped.exists() && !shop.origin.path().join(".git/planted").exists());
}

#[tokio::test]
async fn a_branch_that_holds_an_unknown_commit_is_named_with_its_likely_cause_and_the_remedy() {
    let (_yard, origin, team) = Yard::with_repo().await;
    let run = team.run_at_rest(&team.post_ticket(json!({})).await.ok()).await;
    origin.git(&["branch", run["branch"].text()]);
    team.approve_next(&run).await;
    assert_has(team.run_reaches(&run, "blocked").await["error"]["message"].text(), "restored from a backup");

    origin.git(&["branch", "-D", run["branch"].text()]);
    team.post(&format!("/v1/loop-runs/{}/retry", run.id()), json!({})).await.ok();
    team.approve_next(&run).await;

    team.run_reaches(&run, "done").await;
}

#[tokio::test]
async fn a_push_that_landed_unrecorded_is_replaced_by_the_runs_next() {
    let (mut yard, team, _forge, origin, gate) = with_slow_pushes().await;
    let run = team.post_ticket(json!({})).await.ok();
    eventually("the push", async || !origin.branches().is_empty()).await;

    yard.model.script_for(Model::DEVELOPER, [write_file("NOTE", "why\n"), say("Added.")]);
    team.post_ticket(json!({"ticket": {"id": run["ticket"]["id"], "title": "Add a note too"}})).await.is(200);
    yard.kill().await;
    gate.open();
    yard.boot().await;

    let run = team.run_reaches(&run, "done").await;
    assert_eq!(origin.git(&["show", &format!("{}:NOTE", run["branch"].text())]), "why");
}
