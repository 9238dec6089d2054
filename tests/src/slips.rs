//! What a person does by mistake is refused or can be mended, and what they do is recorded as it was.

use crate::harness::*;

#[tokio::test]
async fn nothing_is_replaced_or_locked_out_unawares() {
    let (_yard, origin, team) = Yard::with_repo().await;
    let repo = json!({"url": origin.path(), "verify": ["true"]});
    team.put("/v1/repos/Acme/API", repo.clone()).await.refused(409, "acme/api");
    team.send(team.request(Method::PUT, "/v1/repos/acme/api").header("if-none-match", "*").json(&repo))
        .await
        .is(412);
    let chat =
        team.post("/v1/sessions", json!({"agent": "assistant", "repo": "acme/api", "git_ref": "mian"})).await;
    assert_eq!(chat.is(422)["field"], "git_ref");
    let key = team.all("/v1/keys").await[0].take();
    team.delete(&format!("/v1/keys/{}", key.id())).await.refused(409, "last admin key");

    team.delete("/v1/repos/acme/api").await.is(204);
    let changes = team.happenings("settings.updated").await.items().last().unwrap()["changes"].clone();
    assert_eq!(changes, json!([{"field": "loop_engineering.allowed_repos", "from": ["acme/api"], "to": []}]));
}

#[tokio::test]
async fn a_task_that_failed_for_its_budget_is_reopened_with_another() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.with(json!({"budget": {"on_exceed": "fail"}})).await;
    let task = team.finished(&team.file(json!({"title": "Dear", "budget_usd": 0.0001})).await).await;
    let reopen = format!("/v1/tasks/{}/reopen", task.id());

    team.colleague("member").await.post(&reopen, json!({"budget_usd": 50})).await.refused(403, "admin");
    team.post(&reopen, json!({"budget_usd": 50})).await.ok();
    assert_eq!(team.finished(&task).await["status"], "completed");
    let note = team.all(&format!("/v1/tasks/{}/comments", task.id())).await[0].take();
    assert_eq!(note["author"]["kind"], "system");
    assert_has(note["body"].text(), task["error"]["message"].text());
}

#[tokio::test]
async fn a_member_reviews_their_own_chat_whose_agent_hears_comments_and_new_policies() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let (member, other) = (team.colleague("member").await, team.colleague("member").await);
    team.put("/v1/policies/new", json!({"text": "Answer in French.\n\nUnless it is urgent."})).await.ok();
    let chat = member.open_session(json!({"autonomy": {"level": "supervised"}})).await;
    yard.model.first([write_file("a", "a\n"), say("Done."), say("Yes."), write_file("b", "b\n")]);

    let turn = member.post_turn(&chat, "Write").await.ok();
    let patch = member.next_approval(&turn).await;
    other.decide(&patch, "approve", None).await.is(403);
    member.decide(&patch, "approve", Some("Mind the newline")).await.ok();
    member.finished(&turn).await;
    assert_has(yard.model.last().user.concat(), "Mind the newline");

    team.put("/v1/policies/new", json!({"text": "Answer in French."})).await.ok();
    member.chat(&chat, "Again").await;
    assert_has(yard.model.last().user.concat(), "Answer in French.");

    team.supervised().await;
    let patch = member.next_approval(&member.post_turn(&chat, "Once more").await.ok()).await;
    member.decide(&patch, "approve", None).await.is(403);
    assert_eq!(yard.model.last().user.concat().matches("in French").count(), 1);
}
