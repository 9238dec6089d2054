//! Comments, edits, cancel, pause, resume and reopen.

use crate::harness::*;

#[tokio::test]
async fn an_agent_does_not_finish_with_a_comment_unread() {
    let yard = Yard::start().await;
    let (team, gate) = (yard.tenant().await, Gate::default());
    yard.model.script([say("In English.").after(&gate), say("En français.")]);
    let task = team.file_task("Greet").await;
    yard.model.has_been_asked(1).await;

    team.comment(&task, "In French, please").await;
    gate.open();

    assert_eq!(team.finished(&task).await["result"], "En français.");
    assert_has(&yard.model.last().user[1], "In French, please");
    assert_eq!(team.all(&format!("/v1/tasks/{}/comments", task.id())).await[0]["author"]["name"], "admin");
}

#[tokio::test]
async fn a_pause_takes_hold_at_the_next_step_and_only_resume_lifts_it() {
    let mut yard = Yard::start().await;
    let (team, gate) = (yard.tenant().await, Gate::default());
    yard.model.script([write_file("proof", "").after(&gate), say("Done.")]);
    let task = team.file_task("Write").await;
    yard.model.has_been_asked(1).await;

    team.steer(&task, "pause").await.ok();
    gate.open();
    assert_eq!(team.at_rest(&task).await["waiting_on"]["reason"], "paused");
    team.comment(&task, "Go on").await;
    yard.crash_and_restart().await;
    assert_eq!(
        (team.task(&task).await["status"].text(), team.file_of(&task, "proof").await),
        ("suspended", None)
    );

    team.steer(&task, "resume").await.ok();
    assert_eq!(team.finished(&task).await["status"], "completed");
    assert_eq!((team.file_of(&task, "proof").await.unwrap().as_str(), yard.model.requests().len()), ("", 2));
    team.steer(&task, "resume").await.refused(409, "completed");
}

#[tokio::test]
async fn cancel_stops_a_running_command_and_records_what_it_did() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let command = |line: &str| ("run_command", json!({"command": line}));
    yard.model.script([
        calls([command("echo begun; touch first; sleep 600"), command("touch second")]),
        say("Done."),
    ]);
    let task = team.file_task("Work").await;
    let mut feed = team.socket("after=0&types=agent.tool_result").await;
    yard.file_appears("first").await;

    assert_eq!(team.steer(&task, "cancel").await.ok()["status"], "cancelled");

    let result = feed.next().await;
    assert_eq!(result["data"]["outcome"], "unknown");
    assert_has(result["data"]["content"].text(), "begun");
    assert!(team.file_of(&task, "first").await.is_some());

    team.steer(&task, "reopen").await.ok();
    assert_eq!(team.finished(&task).await["status"], "completed");
    assert_eq!(team.tool_results(&task).await.each("outcome"), ["unknown", "denied"]);
    assert_eq!(team.file_of(&task, "second").await, None);
}

#[tokio::test]
async fn cancel_reaches_children_in_every_kind_of_wait() {
    let mut yard = Yard::start_with(json!({"workers": {"max_concurrent": 1}})).await;
    let team = yard.tenant().await.supervised().await;
    let wait = come_back(503, 3600);
    yard.model.first([run_command("touch proof"), wait, Step::Stall]);
    let parent = team.file(json!({"title": "Parent", "assigned_to": null})).await;
    for _ in 0..4 {
        team.file(json!({"title": "Child", "parent_id": parent.id()})).await;
    }
    yard.model.has_been_asked(3).await;
    let children = format!("/v1/tasks?parent_id={}", parent.id());
    assert_eq!(
        team.all(&children).await.each("status"),
        ["assigned", "in_progress", "blocked", "awaiting_approval"]
    );

    team.steer(&parent, "cancel").await.ok();
    yard.crash_and_restart().await;

    assert_eq!(team.all(&children).await.each("status"), ["cancelled"; 4]);
    let approvals = team.all("/v1/approvals").await;
    team.decide(&approvals[0], "approve", None).await.refused(409, "cancelled");
    team.have_done("Afterwards").await;
    assert_eq!(yard.model.requests().len(), 4);
    team.steer(&parent, "cancel").await.refused(409, "already cancelled");
}

#[tokio::test]
async fn a_task_keeps_its_prompt_until_it_is_handed_to_another_agent() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    team.put("/v1/agents/first", json!({"system_prompt": "Old prompt", "tools": ["write_file"]}))
        .await
        .is(201);
    team.put(
        "/v1/agents/second",
        json!({"system_prompt": "Other prompt", "provider": "anthropic", "model": "m"}),
    )
    .await
    .is(201);
    yard.model.script([write_file("kept", "yes"), say("One."), say("Two."), say("Three.")]);
    let task = team.finished(&team.file(json!({"title": "Work", "assigned_to": "first"})).await).await;
    let reopen = async |body: Value| {
        team.finished(&team.post(&format!("/v1/tasks/{}/reopen", task.id()), body).await.ok()).await
    };

    team.put(
        "/v1/agents/first",
        json!({"system_prompt": "New prompt", "provider": "responses", "model": "m"}),
    )
    .await
    .is(200);
    assert_eq!(reopen(json!({"comment": "Once more"})).await["result"], "Two.");
    assert_eq!(
        (yard.model.last().system.as_str(), yard.model.last().body.get("input")),
        ("Old prompt", None)
    );
    assert_has(&yard.model.last().user[1], "Once more");

    assert_eq!(reopen(json!({"assigned_to": "second"})).await["result"], "Three.");
    assert_eq!(yard.model.last().system, "Other prompt");
    assert_lacks(yard.model.last().body.to_string(), SIGNATURE);
    assert_eq!(team.file_of(&task, "kept").await.unwrap(), "yes");
}

#[tokio::test]
async fn an_edit_is_guarded_by_its_etag_and_assigning_starts_the_task() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let task = team.file(json!({"title": "Draft", "assigned_to": null, "metadata": {"a": 1, "b": 2}})).await;
    let path = format!("/v1/tasks/{}", task.id());
    let etag = team.get(&path).await.headers["etag"].clone();
    let edit = async |yaml: &'static str| {
        team.send(
            team.request(Method::PATCH, &path)
                .header("if-match", &etag)
                .header("content-type", "application/yaml")
                .body(yaml),
        )
        .await
    };

    let edited = edit("title: Final\nmetadata: {a: null, c: 3}\n").await.ok();
    assert_eq!((edited["status"].text(), &edited["metadata"]), ("created", &json!({"b": 2, "c": 3})));
    edit("title: Lost").await.refused(412, "outdated");

    team.patch(&path, json!({"assigned_to": "assistant"})).await.ok();
    assert_eq!(team.finished(&task).await["status"], "completed");
    assert_eq!(yard.model.last().user[0], "# Final");
    team.patch(&path, json!({"title": "Late"})).await.refused(409, "completed");
}
