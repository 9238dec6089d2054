//! The steps that share a commit, and the answer that needs no query.

use crate::harness::*;

#[tokio::test]
async fn a_reply_its_reads_and_the_next_hold_are_one_commit() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.model.script([keep_looking(), keep_looking(), keep_looking(), say("Done.")]);

    let task = team.have_done("Look around").await;

    assert_eq!(team.tool_results(&task).await.each("outcome"), ["ok"; 3]);
    let shared = "SELECT count(*) FROM (SELECT FROM messages WHERE position > 1 GROUP BY xmin::text HAVING count(*) = 2) it";
    assert_eq!(yard.sql(shared), "3");
}

#[tokio::test]
async fn a_read_that_is_no_longer_granted_reaches_nobody() {
    let yard = Yard::start().await;
    let team = yard
        .tenant()
        .await
        .with_agent(json!({"tools": ["run_command", "read_file"], "allowed_command_globs": ["*"]}))
        .await;
    let gate = Gate::default();
    let read = call("read_file", json!({"path": "f"})).after(&gate);
    yard.model.script([run_command("echo $((6 * 111111)) > f"), read, say("Done.")]);
    let task = team.file_task("Read").await;
    yard.model.has_been_asked(2).await;

    let team = team.with_agent(json!({"tools": ["list_directory"]})).await;
    gate.open();

    let done = team.finished(&task).await;
    assert_eq!(team.tool_results(&task).await.each("outcome"), ["ok", "denied"]);
    assert_eq!(json!([done["cost_microcents"], yard.model.requests().len()]), json!([yard.model.bill(), 3]));
    assert_lacks(json!([team.all("/v1/events").await, yard.model.last().body]).to_string(), "666666");
}

#[tokio::test]
async fn a_held_answer_is_the_task_as_it_is_stored_also_after_an_edit() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let unedited =
        team.post("/v1/tasks?wait=60", json!({"title": "Plain", "metadata": {"a": 1}})).await.is(201);
    assert_eq!(unedited, team.task(&unedited).await);

    let gate = Gate::default();
    yard.model.first([say("Done.").after(&gate)]);
    let edit = async {
        yard.model.has_been_asked(2).await;
        let task = team.all("/v1/tasks").await[0].clone();
        team.patch(&format!("/v1/tasks/{}", task.id()), json!({"metadata": {"a": 2}})).await.ok();
        gate.open();
    };
    let (edited, ()) =
        tokio::join!(team.post("/v1/tasks?wait=60", json!({"title": "Edited", "metadata": {"a": 1}})), edit);

    let edited = edited.is(201);
    assert_eq!((&edited["metadata"]["a"], &edited), (&json!(2), &team.task(&edited).await));
}
