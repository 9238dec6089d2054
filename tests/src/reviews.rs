//! Tasks that name reviewers.

use crate::harness::*;

#[tokio::test]
async fn work_passes_through_review_until_every_reviewer_approves() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    team.hire("critic", json!({"tools": ["read_file"]})).await;
    yard.model.script([
        write_file("poem", "rough"),
        say("First."),
        write_file("poem", "smooth"),
        say("Second."),
    ]);
    yard.model.script_for(Model::REVIEWER, [review(true, "Fine.")]);
    let verdict = Step::by(|seen| review(seen.results[0].contains("smooth"), "Too rough."));
    yard.model.script_for("You are critic", [call("read_file", json!({"path": "poem"})), verdict]);

    let task =
        team.finished(&team.file(json!({"title": "Write", "reviewers": ["critic", "reviewer"]})).await).await;

    assert_eq!(task["result"], "Second.");
    assert_eq!(
        team.statuses(&task).await,
        ["in_progress", "in_review", "assigned", "in_progress", "in_review", "completed"]
    );
    assert_has(yard.model.requests_of("You are an assistant")[2].user.join("\n"), "Too rough.");

    yard.model.script_for("You are critic", [review(false, "Never.")]);
    let task = team.finished(&team.file(json!({"title": "Write", "reviewers": ["critic"]})).await).await;
    assert_eq!(json!([task["error"]["code"], task["result"]]), json!(["verification_failed", null]));
    assert_eq!(team.children(&task).await.items().len(), 4);
}

#[tokio::test]
async fn nobody_reviews_their_own_work() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    team.hire("author", json!({})).await;
    team.post("/v1/tasks", json!({"title": "x", "reviewers": ["assistant"]}))
        .await
        .refused(422, "its own work");
    yard.model.script_for("You are author", [delegate("reviewer", "Do it for me"), ask("Now what?")]);

    let task = team
        .at_rest(&team.file(json!({"title": "x", "assigned_to": "author", "reviewers": ["reviewer"]})).await)
        .await;

    yard.model.assert_last_result_has("is to review this work");
    team.patch(&format!("/v1/tasks/{}", task.id()), json!({"assigned_to": "reviewer"}))
        .await
        .refused(422, "its own work");
    team.post("/v1/tasks", json!({"title": "x", "parent_id": task["id"], "assigned_to": "reviewer"}))
        .await
        .refused(422, "its own work");
}
