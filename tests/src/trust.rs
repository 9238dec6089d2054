//! Track records, and the autonomy that they move.

use crate::harness::*;

async fn level(team: &Team) -> Value {
    team.get("/v1/agents/assistant").await.ok()["autonomy"]["level"].take()
}

#[tokio::test]
async fn a_track_record_proposes_a_rise_that_only_a_person_makes_and_failures_lower_it() {
    let yard = Yard::start().await;
    let team = yard
        .tenant()
        .await
        .with(
            json!({"trust": {"promote_after": 2, "demote_after": 2}, "approval_timeout": {"policy": "wait"}}),
        )
        .await;
    let team = team.with_agent(json!({"tools": ["fail_task"], "autonomy": {"level": "supervised"}})).await;
    yard.model.script_for("Hard", [call("fail_task", json!({"failure_reason": "No"}))]);
    yard.model.script_for("Outage", [fail_with(401, "bad key")]);
    let work = async |titles: &[&str]| {
        for title in titles {
            team.have_done(title).await;
        }
        team.all("/v1/approvals?status=pending").await
    };
    assert_eq!(work(&["Easy", "Easy", "Hard", "Hard"]).await, json!([]));
    assert_eq!(level(&team).await, "supervised");

    team.clone().with(json!({"trust": {"mode": "track_record"}})).await;
    let proposal = work(&["Easy", "Outage", "Outage", "Easy", "Easy", "Easy"]).await;
    let action = json!({"agent": "assistant", "from": "supervised", "to": "semi", "record": {"completed": 2, "failed": 0}});
    assert_eq!(
        (proposal.items().len(), &proposal[0]["action"], &proposal[0]["risk"]),
        (1, &action, &json!("high"))
    );
    assert_eq!(level(&team).await, "supervised");
    team.decide(&proposal[0], "approve", None).await.ok();
    assert_eq!(level(&team).await, "semi");
    assert_eq!(work(&["Easy", "Easy", "Hard"]).await, json!([]), "no agent gets looser than its tenant");

    work(&["Hard"]).await;
    assert_eq!(team.happenings("trust.changed").await.each("to"), ["semi", "supervised"]);
    team.clone().with_agent(json!({})).await;
    assert_eq!(level(&team).await, "supervised", "a definition that names no level keeps the demotion");
    let stale = work(&["Easy", "Easy"]).await[0].take();
    team.clone().with_agent(json!({"autonomy": {"level": "locked"}})).await;
    team.decide(&stale, "approve", None).await.ok();
    assert_eq!(level(&team).await, "locked");
}
