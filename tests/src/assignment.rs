//! Choosing a task's agent.

use crate::harness::*;

#[tokio::test]
async fn each_strategy_chooses_another_agent() {
    let mut yard = Yard::prepare().await;
    for (model, usd) in [("cheap", 0.5), ("fair", 0.6)] {
        yard.config["providers"]["chat"]["models"][model] =
            json!({"input_usd_per_mtok": usd, "output_usd_per_mtok": usd});
    }
    yard.boot().await;
    let team = yard.tenant().await;
    let wide = json!({"role": "dev", "skills": ["rust", "sql"], "manager": "head"});
    team.hire("head", wide.and(json!({"manager": null}))).await;
    team.hire("fitting", wide.and(json!({"skills": ["Rust"]}))).await;
    team.hire("idle", wide.clone()).await;
    team.hire("cheap", wide.and(json!({"model": "cheap"}))).await;
    team.hire("bargain", wide.and(json!({"model": "fair"}))).await;
    team.hire("a-writer", json!({"role": "writer", "skills": ["rust"], "model": "cheap"})).await;
    team.put("/v1/agents/head", json!({"system_prompt": "p", "manager": "idle"}))
        .await
        .refused(422, "above itself");
    yard.model.script([call("fail_task", json!({"failure_reason": "No"}))]);
    team.finished(&team.give("cheap", "Fails").await).await;
    yard.model.script([say("Busy.").after(&Gate::default())]);
    for agent in ["head", "fitting", "cheap", "bargain"] {
        team.give(agent, "Keeps it busy").await;
    }

    let requires = json!({"role": "dev", "skills": ["rust"]});
    for (strategy, chosen) in [
        ("role_based", "fitting"),
        ("load_balanced", "idle"),
        ("cost_optimized", "cheap"),
        ("hierarchical", "head"),
        ("auction", "bargain"),
    ] {
        let task = team.file(json!({"title": "Any", "requires": requires, "assignment": strategy})).await;
        assert_eq!(task["assigned_to"], chosen, "{strategy}");
        team.steer(&task, "cancel").await.ok();
    }
    assert_eq!(team.file_task("Manual").await["assigned_to"], "assistant");
    let file = async |fields: Value| team.post("/v1/tasks", json!({"title": "x"}).and(fields)).await;
    file(json!({"requires": requires})).await.refused(422, "other than `manual`");
    file(json!({"requires": {"level": "lead"}, "assignment": "auction"}))
        .await
        .refused(422, "no eligible agent");
    file(json!({"requires": requires, "assigned_to": "idle"})).await.refused(422, "no effect");
}

#[tokio::test]
async fn a_delegation_goes_down_the_hierarchy_and_a_retry_to_another_agent() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.with(json!({"assignment": {"strategy": "hierarchical"}})).await;
    team.hire("boss", json!({})).await;
    team.hire("a-stranger", json!({"role": "dev"})).await;
    team.hire("report", json!({"role": "dev", "manager": "boss"})).await;
    team.hire("junior", json!({"role": "dev", "manager": "report"})).await;
    yard.model.script_for(
        "You are boss",
        [call("create_task", json!({"title": "Build", "role": "dev"})), say("Done.")],
    );
    yard.model.script_for("You are report", [call("fail_task", json!({"failure_reason": "Beyond me"}))]);

    let child = team.children(&team.finished(&team.give("boss", "Lead").await).await).await[0].take();

    assert_eq!(team.happenings("task.assigned").await.each("assigned_to"), ["report", "junior"]);
    assert_eq!(json!([child["status"], child["retries"]]), json!(["completed", 1]));
    assert_has(yard.model.requests_of("You are junior")[0].user.join("\n"), "Beyond me");
    assert_eq!(team.get("/v1/agents/report/record").await.ok()["ever"], json!({"completed": 0, "failed": 1}));
}
