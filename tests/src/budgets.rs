//! A hard cap is never exceeded.

use crate::harness::*;

/// A call of this agent may cost about $0.012 and does cost about $0.0003.
async fn spender(yard: &Yard, budget: Value) -> Team {
    let team = yard.tenant().await.with(json!({"budget": budget})).await;
    let agent = json!({"system_prompt": "p", "tools": ["list_directory"], "max_tokens": 1000, "max_tool_rounds": 10_000});
    team.put("/v1/agents/assistant", agent).await.ok();
    team
}

#[tokio::test]
async fn endless_tasks_stay_inside_the_month_and_resume_when_it_is_raised() {
    let yard = Yard::start().await;
    let team = spender(&yard, json!({"total_monthly": 0.04})).await;
    yard.model.script([keep_looking()]);
    let tasks = futures_util::future::join_all((0..20).map(|_| team.file_task("Endless"))).await;

    for task in &tasks {
        let task = team.at_rest(task).await;
        assert_eq!((task["status"].text(), task["waiting_on"]["reason"].text()), ("blocked", "budget"));
    }
    let month = team.get("/v1/budget").await.ok();
    assert!((2_000_000..=4_000_000).contains(&yard.model.bill()), "{}", yard.model.bill());
    assert_eq!(
        (&month["spent_microcents"], &month["held_microcents"]),
        (&json!(yard.model.bill()), &json!(0))
    );
    assert!(team.all("/v1/approvals").await.items().is_empty());

    yard.model.script([say("Done.")]);
    team.patch("/v1/settings", json!({"budget": {"total_monthly": 1}})).await.ok();
    for task in &tasks {
        assert_eq!(team.finished(task).await["status"], "completed");
    }
}

#[tokio::test]
async fn calls_whose_holds_do_not_fit_together_take_turns() {
    let yard = Yard::start().await;
    let (team, gate) = (spender(&yard, json!({"total_monthly": 0.03})).await, Gate::default());
    yard.model.script([say("Done.").after(&gate)]);
    let mut tasks = Vec::new();
    for _ in 0..20 {
        tasks.push(team.file_task("Cheap").await);
    }

    team.reaches(&tasks[19], "blocked").await;
    yard.model.has_been_asked(2).await;
    assert_eq!(yard.model.requests().len(), 2);
    gate.open();

    for task in &tasks {
        assert_eq!(team.finished(task).await["status"], "completed");
    }
}

#[tokio::test]
async fn a_task_at_its_limit_asks_for_a_stated_allowance() {
    let yard = Yard::start().await;
    let team = spender(&yard, json!({"per_task_limit": 0.015})).await;
    yard.model.script([keep_looking()]);
    let task = team.file_task("Endless").await;

    let first = team.next_approval(&task).await;
    assert_eq!((first["kind"].text(), first["risk"].text()), ("budget", "high"));
    assert_eq!(
        first["action"],
        json!({"limit_microcents": 1_500_000, "spent_microcents": yard.model.bill(), "allowance_microcents": 1_500_000})
    );
    team.decide(&first, "approve", None).await.ok();

    let second = team.next_approval(&task).await;
    assert_eq!(second["action"]["limit_microcents"], 3_000_000);
    team.patch(&format!("/v1/tasks/{}", task.id()), json!({"budget_usd": 0.035})).await.ok();
    team.decide(&second, "approve", None).await.refused(409, "cancelled");

    team.decide(&team.next_approval(&task).await, "reject", None).await.ok();
    assert_eq!(team.finished(&task).await["error"]["code"], "budget_exceeded");
    assert!(yard.model.bill() <= 3_500_000);
}

#[tokio::test]
async fn a_child_is_held_inside_its_ancestors_budget() {
    let yard = Yard::start().await;
    let team = spender(&yard, json!({"on_exceed": "fail"})).await;
    yard.model.script([keep_looking()]);
    let root = team.file(json!({"title": "Root", "assigned_to": null, "budget_usd": 0.015})).await;
    let middle = team.file(json!({"title": "Middle", "assigned_to": null, "parent_id": root.id()})).await;

    let child = team.finished(&team.file(json!({"title": "Child", "parent_id": middle.id()})).await).await;

    assert_eq!(child["error"]["code"], "budget_exceeded");
    assert!((1..=1_500_000).contains(&yard.model.bill()));
    assert_eq!(team.task(&root).await["cost_microcents"], yard.model.bill());
}

#[tokio::test]
async fn warn_lets_a_task_past_its_limit_and_says_each_mark_once() {
    let yard = Yard::start().await;
    let team = spender(&yard, json!({"per_task_limit": 0.002, "on_exceed": "warn"})).await;
    yard.model.script([vec![keep_looking(); 9], vec![say("Done.")]].concat());

    assert_eq!(team.have_done("Dear").await["status"], "completed");

    let warnings = team.happenings("budget.warning").await;
    assert_eq!(warnings.each("scope"), ["task"; 3]);
    for (warning, percent) in warnings.items().iter().zip([75, 90, 100]) {
        assert_eq!(warning["percent"], percent);
        assert!(warning["spent_microcents"].number() >= 2000 * percent);
    }
}

#[tokio::test]
async fn an_agents_day_holds_up_that_agent_alone_until_it_is_raised() {
    let yard = Yard::start().await;
    let team = spender(&yard, json!({"per_agent_daily_limit": 0.015})).await;
    team.put("/v1/agents/other", json!({"system_prompt": "Other", "max_tokens": 1000})).await.ok();
    yard.model.script([keep_looking()]);
    let tasks = [team.file_task("Endless").await, team.file_task("Endless").await];

    for task in &tasks {
        assert_has(team.at_rest(task).await["waiting_on"]["detail"].text(), "per_agent_daily_limit");
    }
    assert!((1..=1_500_000).contains(&yard.model.bill()));
    let warning = &team.happenings("budget.warning").await[0];
    assert_eq!((warning["scope"].text(), warning["agent"].text()), ("agent_day", "assistant"));
    yard.model.script([say("Done.")]);
    let other = team.file(json!({"title": "Other", "assigned_to": "other"})).await;
    assert_eq!(team.finished(&other).await["status"], "completed");

    team.patch("/v1/settings", json!({"budget": {"per_agent_daily_limit": null}})).await.ok();
    for task in &tasks {
        assert_eq!(team.finished(task).await["status"], "completed");
    }
}

#[tokio::test]
async fn a_cancelled_call_holds_nothing_and_lets_the_next_one_start() {
    let yard = Yard::start().await;
    let team = spender(&yard, json!({"total_monthly": 0.03})).await;
    yard.model.script([Step::Stall]);
    let stalled = team.file_task("Stalled").await;
    yard.model.has_been_asked(1).await;
    yard.model.script([say("Done.")]);

    team.steer(&stalled, "cancel").await.ok();

    assert_eq!(team.have_done("Next").await["status"], "completed");
    eventually("the hold to close", async || team.get("/v1/budget").await.ok()["held_microcents"] == 0).await;
    assert_eq!(team.all("/v1/ledger").await.each("state"), ["settled", "unconfirmed"]);
}

#[tokio::test]
async fn what_is_unknown_is_never_free() {
    let yard = Yard::start().await;
    let team = spender(&yard, json!({})).await;
    team.put("/v1/agents/odd", json!({"system_prompt": "p", "provider": "chat", "model": "homemade"}))
        .await
        .refused(422, "unpriced_model");
    team.patch("/v1/settings", json!({"default_model": {"model": "homemade"}}))
        .await
        .refused(422, "has no price");

    yard.model.script([say("Done.").changed(|reply| reply.lacks_usage = true)]);
    let task = team.have_done("No usage").await;

    assert_eq!(task["cost_microcents"], 0);
    assert!(task["unconfirmed_microcents"].as_u64().unwrap() >= yard.model.bill());
}

#[tokio::test]
async fn only_an_admin_goes_above_the_task_limit_and_nobody_above_the_ceiling() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let dear = json!({"title": "Dear", "assigned_to": null, "budget_usd": 6});

    team.colleague("member").await.post("/v1/tasks", dear.clone()).await.refused(403, "per_task_limit");
    assert_eq!(team.file(dear).await["budget_microcents"], 600_000_000);

    yard.operator().patch(&format!("/v1/tenants/{}", team.id), json!({"max_monthly_usd": 0.001})).await.ok();
    assert_eq!(team.get("/v1/budget").await.ok()["limit_microcents"], 100_000);
    team.patch("/v1/settings", json!({"budget": {"total_monthly": 50}}))
        .await
        .refused(422, "max_monthly_usd");
    assert_eq!(team.at_rest(&team.file_task("Any").await).await["waiting_on"]["reason"], "budget");
    assert!(yard.model.requests().is_empty());
}
