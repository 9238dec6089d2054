//! Approvals that nobody decides, who may decide them, and the record of who did.

use crate::harness::*;

async fn asking(yard: &Yard, timeout: Value) -> Team {
    yard.model.script([write_file("proof", ""), say("Done.")]);
    yard.tenant().await.supervised().await.with(json!({"approval_timeout": timeout})).await
}

async fn decision(team: &Team, task: &Value) -> Value {
    team.socket(&format!("after=0&types=approval.decided&task_id={}", task.id())).await.next().await
}

#[tokio::test]
async fn a_deadline_survives_a_restart_and_denies_once() {
    let mut yard = Yard::start().await;
    let team = asking(&yard, json!({"policy": "deny", "timeout_seconds": 3})).await;
    let task = team.file_task("Write").await;
    let asked = team.socket("after=0&types=approval.requested").await.next().await;

    yard.crash_and_restart().await;

    assert_eq!(decision(&team, &task).await["data"]["status"], "expired");
    assert_eq!(team.finished(&task).await["status"], "completed");
    yard.model.assert_last_result_has("nobody approved");
    let approval = &team.all("/v1/approvals").await[0];
    assert_eq!(
        (&approval["expires_at"], approval["decided_by"]["kind"].text()),
        (&asked["data"]["expires_at"], "timeout")
    );
    team.decide(approval, "approve", None).await.refused(409, "expired");
    assert_eq!(
        (team.file_of(&task, "proof").await, team.happenings("approval.decided").await.items().len()),
        (None, 1)
    );
}

#[tokio::test]
async fn a_timeout_may_approve_by_risk_and_never_a_high_one() {
    let yard = Yard::start().await;
    let tier = |then: &str| json!({"timeout_seconds": 1, "on_timeout": then});
    let team = asking(
        &yard,
        json!({"policy": "tiered", "tiers": {"medium": tier("approve"), "high": tier("deny")}}),
    )
    .await;
    team.patch("/v1/settings", json!({"approval_timeout": {"tiers": {"high": tier("approve")}}}))
        .await
        .refused(422, "only a person");

    let medium = team.file_task("Write").await;
    let high = team.file(json!({"title": "Dear", "budget_usd": 0.0001})).await;

    assert_eq!(decision(&team, &medium).await["data"]["status"], "approved");
    team.finished(&medium).await;
    assert!(team.file_of(&medium, "proof").await.is_some());
    assert_eq!(decision(&team, &high).await["data"]["status"], "expired");
    assert_eq!(team.finished(&high).await["error"]["code"], "budget_exceeded");
    let waits = team.patch("/v1/settings", json!({"approval_timeout": {"policy": "wait"}})).await.ok();
    assert_eq!(waits["approval_timeout"], json!({"policy": "wait"}));
}

#[tokio::test]
async fn an_approval_climbs_its_chain_of_approvers() {
    let yard = Yard::start().await;
    let chain = |seconds: u32| json!({"policy": "escalation", "chain": [{"approvers": ["lead"], "timeout_seconds": seconds}, {"approvers": ["approver"]}]});
    let team = asking(&yard, chain(600)).await;
    let (second, task) = (team.colleague("approver").await, team.file_task("Write").await);
    let approval = team.next_approval(&task).await;
    assert_eq!(approval["approvers"], json!(["lead"]));
    second.decide(&approval, "approve", None).await.refused(403, "only lead");

    team.patch("/v1/settings", json!({"approval_timeout": chain(1)})).await.ok();

    let escalated = team.socket("after=0&types=approval.escalated").await.next().await;
    assert_eq!(
        (&escalated["data"]["approvers"], &escalated["data"]["expires_at"]),
        (&json!(["lead", "approver"]), &Value::Null)
    );
    second.decide(&approval, "approve", None).await.ok();
    assert_eq!(team.finished(&task).await["status"], "completed");
}

#[tokio::test]
async fn the_requester_may_be_kept_from_approving_and_the_audit_says_who_did() {
    let yard = Yard::start().await;
    let team = yard
        .default_tenant()
        .supervised()
        .await
        .with(json!({"approvals": {"requester_may_approve": false}}))
        .await;
    let content = "long ".repeat(2000);
    yard.model.script([write_file("proof", &content), say("Done.")]);
    let task = team.file_task("Write").await;
    let approval = team.next_approval(&task).await;
    let token = team.post("/v1/tokens", json!({"role": "approver", "ttl_seconds": 60})).await.ok();

    for own in [&team.api, &yard.api(token["token"].text())] {
        own.post(&format!("/v1/approvals/{}/approve", approval.id()), json!({}))
            .await
            .refused(403, "you asked for");
    }
    team.colleague("approver").await.decide(&approval, "approve", Some("fine")).await.ok();

    let audit = team.all("/v1/audit?limit=2").await;
    let entry = audit.items().last().unwrap();
    assert_eq!((entry["actor"]["name"].text(), entry["data"]["comment"].text()), ("approver", "fine"));
    assert_eq!(entry["data"]["action"], approval["action"]);
    assert_eq!(approval["action"]["arguments"], json!({"path": "proof", "content": content}));
    assert!(
        audit.each("type").contains(&"settings.updated") && !audit.each("type").contains(&"task.created")
    );
    assert_has(cli(&yard, &["events", "--audit"]).await.exits(0), "approval.decided      approver");
}

#[tokio::test]
async fn whoever_reopens_or_rewrites_a_task_has_asked_for_it_too() {
    let yard = Yard::start().await;
    let team = yard
        .tenant()
        .await
        .supervised()
        .await
        .with(json!({"approvals": {"requester_may_approve": false}}))
        .await;
    let (reopener, editor) = (team.colleague("approver").await, team.colleague("approver").await);
    yard.model.script([say("Done."), write_file("proof", "")]);
    let task = team.have_done("Harmless").await;

    reopener.steer(&task, "reopen").await.ok();
    let approval = team.next_approval(&task).await;
    editor.patch(&format!("/v1/tasks/{}", task.id()), json!({"description": "Do more"})).await.ok();

    for requester in [reopener, editor] {
        requester.decide(&approval, "approve", None).await.refused(403, "you asked for");
    }
}

#[tokio::test]
async fn a_ticket_that_turns_out_riskier_is_asked_about_again_at_that_risk() {
    let yard = Yard::start().await;
    let tiers =
        json!({"policy": "tiered", "tiers": {"low": {"timeout_seconds": 600, "on_timeout": "approve"}}});
    let team = asking(&yard, tiers).await.working_on(&yard.origin()).await;
    let run = team.post_ticket(json!({"human_gates": ["before-dev"]})).await.is(201);
    let low = team.next_approval(&run).await;

    team.post_ticket(json!({"risk": "high"})).await.is(200);

    let high = team.next_approval(&run).await;
    assert_eq!((high["risk"].text(), &high["expires_at"]), ("high", &Value::Null));
    team.decide(&low, "approve", None).await.refused(409, "cancelled");
}
