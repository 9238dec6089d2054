//! What bounds a run: money, time, and nodes at once.

use crate::harness::*;

#[tokio::test]
async fn parallel_nodes_stay_within_the_runs_budget() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.with_agent(json!({"tools": ["list_directory"], "max_tokens": 20})).await;
    yard.model.script([keep_looking()]);
    let nodes: Value = (0..6).map(|n| agent_node(&format!("n{n}"), "Look")).collect();
    let budget = |on_exceed: &str| json!({"max_cost_microcents": 1_000_000, "on_exceed": on_exceed});

    let failed = team.run_flow(json!({"nodes": nodes, "budget": budget("fail")})).await;
    assert_eq!(failed["error"]["code"], "budget_exceeded");
    assert!((1..=1_000_000).contains(&yard.model.bill()));

    let before = yard.model.bill();
    let paused = team.start_flow(json!({"nodes": nodes, "budget": budget("pause_for_approval")})).await;
    let approval = team.next_approval(&paused).await;
    assert_eq!((&approval["kind"], &approval["task_id"]), (&json!("budget"), &paused["id"]));
    assert!(yard.model.bill() - before <= 1_000_000);
    yard.model.script([say("Done.")]);
    team.decide(&approval, "approve", None).await.ok();
    team.reaches(&paused, "completed").await;

    team.post(&format!("/v1/workflow-runs/{}/retry", failed.id()), json!({"budget_usd": 1})).await.ok();
    assert_eq!(team.finished(&failed).await["status"], "completed");
}

#[tokio::test]
async fn no_more_nodes_work_at_once_than_max_parallel() {
    let yard = Yard::start().await;
    let (team, release) = (yard.tenant().await, Gate::default());
    yard.model.script([say("Done.").after(&release)]);
    let nodes: Value = (0..7).map(|n| agent_node(&format!("n{n}"), "Go")).collect();
    let run = team.start_flow(json!({"nodes": nodes, "max_parallel": 3})).await;
    yard.model.has_been_asked(3).await;
    release.open();

    assert_eq!(team.finished(&run).await["status"], "completed");
    let events = team.all("/v1/events?types=node.started,node.completed").await;
    let at_work = events.each("type").into_iter().scan(0, |count, kind| {
        *count += if kind == "node.started" { 1 } else { -1 };
        Some(*count)
    });
    assert_eq!((at_work.max(), yard.model.requests().len()), (Some(3), 7));
}

#[tokio::test]
async fn a_run_and_a_node_each_have_a_timeout() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.model.script([Step::Stall]);
    let limit = json!({"timeout_ms": 300});
    for fields in [
        json!({"nodes": [agent_node("n", "Go")]}).and(limit.clone()),
        json!({"nodes": [agent_node("n", "Go").and(limit)]}),
    ] {
        let run = team.run_flow(fields).await;
        assert_eq!(run["error"]["code"], "run_timeout");
        assert_has(run["error"]["message"].text(), "300 ms");
        let events = team.all(&format!("/v1/events?types=run.*&run_id={}", run.id())).await;
        assert_eq!(events.each("type"), ["run.started", "run.timeout", "run.failed"]);
    }
}
