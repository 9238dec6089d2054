//! A task that starts from one of another's steps.

use crate::harness::*;

async fn fork(team: &Team, task: &Value, body: Value) -> Answer {
    team.post(&format!("/v1/tasks/{}/fork?wait=60", task.id()), body).await
}

#[tokio::test]
async fn a_fork_has_the_transcript_and_files_of_its_step_and_is_compared_with_its_original() {
    let yard = Yard::start().await;
    let team = yard.default_tenant();
    yard.model.script([write_file("one", "1"), write_file("two", "2"), say("Both.")]);
    let original = team.have_done("Count").await;
    let (before, steps) = (yard.model.bill(), team.messages(&original).await);

    yard.model.script([
        fail_with(400, "bought twice"),
        run_command("ls; echo 3 > three"),
        say("Another way."),
    ]);
    let body = json!({"step": 1, "hint": "Skip two.", "model": {"provider": "anthropic", "model": "m"}});
    let forked = fork(&team, &original, body).await.is(201);
    assert_eq!(
        json!([forked["result"], forked["cost_microcents"]]),
        json!(["Another way.", yard.model.bill() - before])
    );
    assert_eq!(
        forked["forked_from"],
        json!({"task_id": original.id(), "step": 1, "inherited_cost_microcents": steps[2]["cost_microcents"]})
    );
    assert_has(&yard.model.last().user[1], "Skip two.");
    assert_eq!(team.messages(&forked).await.items().last().unwrap()["provider"], "anthropic");
    let files =
        async |task: &Value| team.all(&format!("/v1/tasks/{}/files", task.id())).await.each("path").join(" ");
    assert_eq!([files(&original).await, files(&forked).await], ["one two", "one three"]);
    assert_eq!(team.messages(&original).await, steps);

    yard.model.script([say("At once.")]);
    for (from, step, expected) in [
        (&original, 0, ""),
        (&original, 3, "one two"),
        (&forked, 0, ""),
        (&forked, 1, "one"),
        (&forked, 2, "one three"),
    ] {
        assert_eq!(files(&fork(&team, from, json!({"step": step})).await.is(201)).await, expected, "{step}");
    }
    fork(&team, &original, json!({"step": 4})).await.refused(422, "3 steps");
    fork(&team, &original, json!({"step": 1, "model": {"provider": "chat", "model": "unheard-of"}}))
        .await
        .refused(422, "model");

    assert_has(cli(&yard, &["tasks", "fork", original.id(), "--step", "2"]).await.exits(0), "At once.");
    let compared = cli(&yard, &["tasks", "compare", forked.id()]).await.exits(0);
    ["b/two", "b/three", "WITH KEPT STEPS"].into_iter().for_each(|part| assert_has(&compared, part));
    assert_eq!(cli(&yard, &["tasks", "compare", original.id(), "--json"]).await.json(0).items().len(), 5);
}

#[tokio::test]
async fn a_stage_of_a_finished_run_is_forked_on_its_repository_and_publishes_nothing() {
    let (yard, origin, team) = Yard::with_repo().await;
    let run = team.post_ticket(json!({})).await.ok();
    team.approve_next(&run).await;
    team.run_reaches(&run, "done").await;
    fork(&team, &run, json!({"step": 0})).await.refused(409, "parent_id");

    let stage = &team.all(&format!("/v1/tasks?parent_id={}&assigned_to=developer", run.id())).await[0];
    yard.model.script_for(
        Model::DEVELOPER,
        [run_command("echo $(($(cat answer) + 2)) > answer"), say("Added two.")],
    );
    let forked = fork(&team, stage, json!({"step": 0})).await.is(201);
    assert_has(team.get(&format!("/v1/tasks/{}/diff", forked.id())).await.ok().text(), "-41\n+43");
    assert_eq!(origin.branches().len(), 1);
}
