//! What is past its time goes, and says so. Nothing else does.

use crate::harness::*;

#[tokio::test]
async fn old_events_transcripts_and_workspaces_are_removed_and_answer_410() {
    let retention = json!({"events_days": 10, "transcripts_days": 20, "workspaces_days": 5});
    let mut yard = Yard::start_with(json!({"retention": retention})).await;
    let team = yard.tenant().await;
    yard.model.script([write_file("proof", ""), say("Done.")]);
    let (ancient, old) = (team.have_done("Ancient").await, team.have_done("Old").await);
    let team = team.supervised().await;
    let live = team.file_task("Live").await;
    let approval = team.next_approval(&live).await;
    let audit = team.all("/v1/audit").await;
    let last_old = team.get("/v1/events").await.ok()["as_of_seq"].number();
    yard.sql("UPDATE tasks SET created_at = now() - interval '30 days'");
    yard.sql("UPDATE events SET at = at - interval '11 days'");
    yard.sql(
        "UPDATE tasks SET updated_at = now() - interval '1 day' * CASE title WHEN 'Old' THEN 6 ELSE 21 END",
    );
    team.comment(&ancient, "Recent").await;
    yard.sql("UPDATE tasks SET updated_at = now() - interval '21 days' WHERE title = 'Ancient'");

    yard.crash_and_restart().await;

    eventually("all folders but the live task's to go", async || yard.workspaces().len() == 1).await;
    let status =
        async |task: &Value, part: &str| team.get(&format!("/v1/tasks/{}/{part}", task.id())).await.status;
    for (task, messages, files) in [(&ancient, 410, 410), (&old, 200, 410), (&live, 200, 200)] {
        assert_eq!([status(task, "messages").await, status(task, "diff").await], [messages, files]);
    }
    assert_eq!(yard.sql(&format!("SELECT count(*) FROM messages WHERE task_id = '{}'", ancient.id())), "0");
    assert_eq!(team.task(&ancient).await["result"], "Done.");
    team.steer(&old, "reopen").await.refused(410, "retention");

    let too_old = format!("after={}", last_old - 1);
    for route in ["/v1/events", "/v1/events/stream"] {
        team.get(&format!("{route}?{too_old}")).await.refused(410, "retention");
    }
    assert_eq!(team.try_socket(&too_old).await.err(), Some(410));
    assert_eq!(team.socket(&format!("after={last_old}")).await.next().await, team.all("/v1/events").await[0]);
    assert_eq!(team.all("/v1/audit").await, audit);
    team.decide(&approval, "approve", None).await.ok();
    assert_eq!(team.finished(&live).await["status"], "completed");
}

#[tokio::test]
async fn null_keeps_for_ever_and_the_feed_goes_on_from_its_last_number() {
    let retention = json!({"events_days": 0, "transcripts_days": null, "workspaces_days": 0});
    let mut yard = Yard::start_with(json!({"retention": retention})).await;
    let team = yard.tenant().await;
    yard.model.script([write_file("proof", ""), say("Done.")]);
    let task = team.have_done("Work").await;
    let latest = team.get("/v1/events").await.ok()["as_of_seq"].number();
    yard.sql("UPDATE tasks SET created_at = '2001-01-01', updated_at = '2001-01-02'");

    yard.crash_and_restart().await;
    eventually("the folder to go", async || yard.workspaces().is_empty()).await;
    yard.crash_and_restart().await;

    assert_eq!(team.messages(&task).await.items().len(), 5);
    let mut feed = team.socket("").await;
    team.file_task("Next").await;
    assert_eq!(feed.next().await["seq"], latest + 1);
}

#[tokio::test]
async fn a_removed_repositorys_history_goes_and_one_of_its_name_starts_afresh() {
    let (mut yard, origin, team) = Yard::with_repo().await;
    let mirrored =
        |yard: &Yard| yard.sql("SELECT count(*) FROM pack_parts WHERE holding = 'mirror acme/api'");
    let work = json!({"title": "Look", "repo": "acme/api"});
    yard.model.script([run_command("cat answer"), say("Done.")]);
    team.finished(&team.file(work.clone()).await).await;
    let other = yard.tenant().await.working_on(&origin).await;
    other.finished(&other.file(work.clone()).await).await;
    assert_eq!(mirrored(&yard), "2");

    team.patch("/v1/settings", json!({"loop_engineering": {"allowed_repos": []}})).await.ok();
    team.delete("/v1/repos/acme/api").await.ok();
    yard.crash_and_restart().await;
    eventually("its history to go", async || mirrored(&yard) == "1").await;

    let team = team.working_on(&origin).await;
    team.finished(&team.file(work).await).await;
    yard.model.assert_last_result_has("41");
    assert_eq!(mirrored(&yard), "2");
}
