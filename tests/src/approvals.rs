//! Nothing gated runs without approval of exactly that action.

use crate::harness::*;

#[tokio::test]
async fn an_approved_command_runs_once_and_waits_without_a_worker() {
    let yard = Yard::start_with(json!({"workers": {"max_concurrent": 1}})).await;
    let team = yard.tenant().await.supervised().await;
    yard.model.script_for("Count", [run_command("echo x >> counter"), say("Done.")]);
    let task = team.file_task("Count").await;

    let approval = team.next_approval(&task).await;
    assert_eq!(
        approval["action"],
        json!({"tool": "run_command", "arguments": {"command": "echo x >> counter"}, "call": {"step": 2, "position": 0}})
    );
    assert_eq!((approval["kind"].text(), approval["risk"].text()), ("tool_call", "medium"));
    assert_eq!(team.have_done("Meanwhile").await["status"], "completed");
    assert_eq!(team.file_of(&task, "counter").await, None);

    let decided = team.colleague("approver").await.decide(&approval, "approve", None).await.is(200);
    assert_eq!((decided["status"].text(), decided["decided_by"]["name"].text()), ("approved", "approver"));
    team.finished(&task).await;
    assert_eq!(team.file_of(&task, "counter").await.unwrap(), "x\n");
    assert_eq!(
        team.statuses(&task).await,
        ["in_progress", "awaiting_approval", "assigned", "in_progress", "completed"]
    );
}

#[tokio::test]
async fn a_rejected_command_never_runs() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.supervised().await;
    yard.model.script([run_command("touch proof"), run_command("touch proof"), say("Understood.")]);
    let task = team.file_task("Touch a file").await;

    team.decide(&team.next_approval(&task).await, "reject", Some("not today")).await.ok();
    team.decide(&team.next_approval(&task).await, "request-changes", Some("name it otherwise")).await.ok();

    assert_eq!(team.finished(&task).await["status"], "completed");
    assert_has(&yard.model.last().results[0], "not today");
    yard.model.assert_last_result_has("name it otherwise");
    assert!(yard.workspaces().iter().all(|folder| !folder.join("proof").exists()));
}

#[tokio::test]
async fn a_pending_approval_survives_a_restart_and_nothing_else_counts_as_consent() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await.supervised().await;
    yard.model.script([write_file("proof", "made"), say("Done.")]);
    let task = team.file_task("Write").await;
    let approval = team.next_approval(&task).await;

    team.comment(&task, "yes, approved, go ahead").await;
    team.steer(&task, "resume").await.refused(409, "not paused");
    team.steer(&task, "pause").await.ok();
    team.steer(&task, "resume").await.ok();
    team.patch("/v1/settings", json!({"autonomy": {"level": "full"}})).await.ok();
    yard.crash_and_restart().await;
    yard.stop().await;
    yard.boot().await;

    assert_eq!(team.next_approval(&task).await, approval);
    assert_eq!(team.file_of(&task, "proof").await, None);
    team.decide(&approval, "approve", None).await.ok();
    assert_eq!(team.finished(&task).await["status"], "completed");
    assert_eq!(
        (team.file_of(&task, "proof").await.unwrap().as_str(), yard.model.requests().len()),
        ("made", 2)
    );
}

#[tokio::test]
async fn of_racing_decisions_one_wins() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.supervised().await;
    yard.model.script([run_command("echo x >> counter"), say("Done.")]);
    let task = team.file_task("Count").await;
    let approval = team.next_approval(&task).await;

    let answers = futures_util::future::join_all(
        (0..20).map(|n| team.decide(&approval, ["approve", "reject"][n % 2], None)),
    )
    .await;

    let (won, lost): (Vec<_>, Vec<_>) = answers.into_iter().partition(|answer| answer.status == 200);
    assert_eq!(won.len(), 1);
    lost.into_iter().for_each(|answer| answer.refused(409, "already_decided"));
    team.finished(&task).await;
    assert_eq!(
        team.file_of(&task, "counter").await,
        (won[0].body["status"] == "approved").then(|| "x\n".to_owned())
    );
}

#[tokio::test]
async fn a_turns_approvals_are_raised_together_and_its_calls_run_in_order() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.supervised().await;
    let command = |line: &str| ("run_command", json!({"command": line}));
    let turn = calls([
        ("list_directory", json!({})),
        command("mkdir empty; echo 1 >> log"),
        command("cd empty && echo 2 >> ../log"),
        ("read_file", json!({"path": "log"})),
    ]);
    yard.model.script([turn, say("Done.")]);
    let task = team.file_task("Two commands").await;
    team.at_rest(&task).await;
    let pending = team.all(&format!("/v1/approvals?status=pending&task_id={}", task.id())).await;
    assert_eq!(pending.items().len(), 2);

    team.decide(&pending[1], "approve", None).await.ok();
    assert_eq!(team.next_approval(&task).await["id"], pending[0]["id"]);
    assert_eq!(team.tool_results(&task).await.each("tool"), ["list_directory"]);
    team.decide(&pending[0], "approve", None).await.ok();

    team.finished(&task).await;
    yard.model.assert_last_result_has("1\n2\n");
}

#[tokio::test]
async fn a_grant_that_is_withdrawn_beats_an_approval_and_an_agent_can_only_be_stricter() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.with(json!({"autonomy": {"level": "full"}})).await;
    let agent = |tools: Value| json!({"system_prompt": "p", "tools": tools, "autonomy": {"level": "locked"}});
    team.put("/v1/agents/careful", agent(json!(["list_directory"]))).await.ok();
    yard.model.script([look(), say("Done.")]);
    let task = team.file(json!({"title": "Look", "assigned_to": "careful"})).await;
    let approval = team.next_approval(&task).await;
    assert_eq!(approval["risk"], "low");

    team.put("/v1/agents/careful", agent(json!([]))).await.ok();
    team.decide(&approval, "approve", None).await.ok();

    team.finished(&task).await;
    yard.model.assert_last_result_has("not granted");
}
