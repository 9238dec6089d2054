//! Agents that keep a plan.

use crate::harness::*;

fn plan(steps: &[&str]) -> Step {
    call("set_plan", json!({"steps": steps}))
}

fn finish_step(failed: bool) -> Step {
    call("finish_step", json!({"failed": failed}))
}

#[tokio::test]
async fn each_loop_type_rules_differently_on_the_same_calls() {
    let yard = Yard::start().await;
    yard.model.script([
        look(),
        write_file("a", "1"),
        plan(&["One"]),
        plan(&["Another"]),
        write_file("b", "2"),
        finish_step(false),
        say("Done."),
    ]);
    for (loop_type, outcomes, steps) in [
        ("react", ["ok", "ok", "denied", "denied", "ok", "denied"], json!([])),
        (
            "plan_execute",
            ["denied", "denied", "ok", "denied", "ok", "ok"],
            json!([{"text": "One", "status": "done"}]),
        ),
        ("hybrid", ["ok", "denied", "ok", "ok", "ok", "ok"], json!([{"text": "Another", "status": "done"}])),
    ] {
        let team = yard
            .tenant()
            .await
            .with_agent(json!({"tools": ["list_directory", "write_file"], "loop_type": loop_type}))
            .await;
        let task = team.have_done("Work").await;
        assert_eq!(team.tool_results(&task).await.each("outcome"), outcomes, "{loop_type}");
        assert_eq!((&task["status"], &task["plan"]), (&json!("completed"), &steps));
    }
}

#[tokio::test]
async fn replanning_is_bounded_and_open_steps_keep_a_task_from_completing() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await.with_agent(json!({"loop_type": "plan_execute", "max_replans": 1})).await;
    let gate = Gate::default();
    yard.model.script([
        plan(&["A", "B"]),
        finish_step(false),
        finish_step(true).after(&gate),
        plan(&["C"]),
        finish_step(true),
    ]);
    let task = team.file_task("Work").await;
    yard.model.has_been_asked(3).await;
    yard.crash_and_restart().await;
    gate.open();

    let task = team.finished(&task).await;

    assert_has(task["error"]["message"].text(), "`max_replans`");
    assert_eq!(task["plan"], json!([{"text": "A", "status": "done"}, {"text": "C", "status": "failed"}]));
    yard.model.script([plan(&["A"]), say("All done, honestly.")]);
    assert_has(team.have_done("Work").await["error"]["message"].text(), "not done: A");
}
