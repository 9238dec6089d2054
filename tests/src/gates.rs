//! A workflow's `human_gate`.

use crate::harness::*;

async fn approval_of(team: &Team, run: &Value, node: &str) -> Value {
    let lists_it = |event: &Value| {
        event["type"] == "run.paused" && event["data"]["gates"].each("node_id").contains(&node)
    };
    team.flow_says(run, lists_it).await;
    let approvals = team.all(&format!("/v1/approvals?run_id={}", run.id())).await;
    approvals.items().iter().rfind(|approval| approval["action"]["gate"] == node).unwrap().clone()
}

#[tokio::test]
async fn several_gates_wait_at_once_across_a_restart_and_each_decision_is_an_output() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    let (approver, other) = (
        team.colleague("approver").await,
        team.post("/v1/keys", json!({"name": "other", "role": "approver"})).await.ok(),
    );
    let nodes = json!([
        transform("draft", "'<b>text</b>'"),
        gate("ok")
            .and(json!({"message_template": "Publish {{ run.outputs.draft }}?", "assignee": "approver"})),
        gate("ask").and(json!({"gate_type": "input"})),
        gate("look").and(json!({"gate_type": "review", "on_reject": "continue"})),
        output("end"),
    ]);
    let run = team
        .start_flow(json!({"max_parallel": 1, "nodes": nodes, "edges": edges("ok>end ask>end look>end")}))
        .await;
    team.flow_says(&run, |event| event["type"] == "run.paused" && event["data"]["gates"].items().len() == 3)
        .await;
    yard.crash_and_restart().await;

    let [ok, ask, look] = [
        approval_of(&team, &run, "ok").await,
        approval_of(&team, &run, "ask").await,
        approval_of(&team, &run, "look").await,
    ];
    assert_eq!((&ok["kind"], &ok["action"]["message"]), (&json!("gate"), &json!("Publish <b>text</b>?")));
    team.comment(&run, "yes").await;
    yard.api(other["key"].text())
        .post(&format!("/v1/approvals/{}/approve", ok.id()), json!({}))
        .await
        .refused(403, "`assignee`");
    approver.decide(&ok, "request-changes", Some("no")).await.is(409);
    approver.decide(&ok, "approve", Some("fine")).await.ok();
    team.decide(&ask, "approve", None).await.refused(422, "`payload`");
    team.post(&format!("/v1/approvals/{}/approve", ask.id()), json!({"payload": {"n": 1}})).await.ok();
    assert_eq!(team.flow(&run).await["waiting_on"]["approval_id"], look["id"]);
    team.decide(&look, "request-changes", Some("shorter")).await.ok();

    let end = team.flow_at_rest(&run).await["outputs"]["end"].take();
    assert_eq!(end["ok"]["decided_by"]["name"], "approver");
    let told =
        ["ok", "ask", "look"].map(|id| json!([end[id]["decision"], end[id]["comment"], end[id]["payload"]]));
    assert_eq!(
        json!(told),
        json!([["approved", "fine", null], ["approved", null, {"n": 1}], ["changes_requested", "shorter", null]])
    );
}

#[tokio::test]
async fn a_rejection_ends_the_run_and_a_retry_asks_again() {
    let yard = Yard::start().await;
    // Only a gate's own timeout may open it.
    let tiers = json!({"low": {"timeout_seconds": 1, "on_timeout": "approve"}, "medium": {"timeout_seconds": 1, "on_timeout": "approve"}});
    let team =
        yard.tenant().await.with(json!({"approval_timeout": {"policy": "tiered", "tiers": tiers}})).await;
    let run = team
        .start_flow(json!({"nodes": [gate("ask"), agent_node("act", "Act")], "edges": edges("ask>act")}))
        .await;
    let approval = team.next_approval(&run).await;
    assert!(approval["expires_at"].is_null());

    team.decide(&approval, "reject", Some("not today")).await.ok();
    let error = team.finished(&run).await["error"].take();
    assert_eq!(error["code"], "rejected");
    assert_has(error["message"].text(), "not today");

    team.post(&format!("/v1/workflow-runs/{}/retry", run.id()), json!({})).await.ok();
    let again = team.next_approval(&run).await;
    assert!(again["id"] != approval["id"] && yard.model.requests().is_empty());
    let cancelled = team.post(&format!("/v1/workflow-runs/{}/cancel", run.id()), json!({})).await.ok();
    assert_eq!([&cancelled["status"], &cancelled["nodes"]["ask"]["status"]], ["cancelled"; 2]);
}

#[tokio::test]
async fn a_gates_timer_survives_a_kill_and_waiting_uses_none_of_the_runs_time() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    let timed = |id: &str, more: Value| gate(id).and(json!({"timeout_ms": 4000})).and(more);
    let nodes = json!([
        timed("opens", json!({"timeout_action": "approve"})),
        timed("shuts", json!({"on_reject": "continue"}))
    ]);
    let run = team.start_flow(json!({"nodes": nodes, "timeout_ms": 3000})).await;
    approval_of(&team, &run, "shuts").await;
    let approval = approval_of(&team, &run, "opens").await;
    yard.crash_and_restart().await;
    team.patch("/v1/settings", json!({"approval_timeout": {"policy": "deny"}})).await.ok();
    assert_eq!(
        team.get(&format!("/v1/approvals/{}", approval.id())).await.ok()["expires_at"],
        approval["expires_at"]
    );

    let closing =
        team.flow_says(&run, |event| ["run.completed", "run.failed"].contains(&event["type"].text())).await;
    assert_eq!(closing["type"], "run.completed", "{closing}");
    let nodes = team.flow(&run).await["nodes"].take();
    let told = ["opens", "shuts"]
        .map(|id| [&nodes[id]["output"]["decision"], &nodes[id]["output"]["decided_by"]["kind"]]);
    assert_eq!(told, [["approved", "timeout"], ["rejected", "timeout"]]);
}
