//! Filing tasks, and the order in which they run.

use crate::harness::*;

#[tokio::test]
async fn a_task_works_with_tools_and_shows_what_it_made() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.model.script([
        write_file("notes/a.txt", "one\n"),
        run_command("cat notes/a.txt > b.txt; echo copied"),
        say("Made two files."),
    ]);

    let body = json!({"title": "Make files", "description": "Two of them", "input": {"n": 2}, "metadata": {"team": "web"}});
    let task = team.post("/v1/tasks?wait=60", body).await.is(201);

    assert_eq!((task["status"].text(), task["result"].text()), ("completed", "Made two files."));
    assert_eq!((&task["turns"], &task["output_tokens"]), (&json!(3), &json!(60)));
    assert_eq!(task["cost_microcents"], yard.model.bill());
    for part in ["Make files", "Two of them", r#"{"n":2}"#] {
        assert_has(&yard.model.last().user[0], part);
    }
    yard.model.assert_last_result_has("copied");

    let messages = team.messages(&task).await;
    assert_eq!(
        messages.each("role"),
        ["system", "user", "assistant", "tool", "assistant", "tool", "assistant"]
    );
    assert_eq!(messages[6]["model"], "m");
    assert_eq!(
        team.all(&format!("/v1/tasks/{}/files?limit=1", task.id())).await.each("path"),
        ["b.txt", "notes/a.txt"]
    );
    assert_eq!(team.file_of(&task, "notes/a.txt").await.unwrap(), "one\n");
    assert_eq!(team.file_of(&task, "notes").await, None);
    assert_has(
        team.get(&format!("/v1/tasks/{}/diff", task.id())).await.ok().text(),
        "+++ b/b.txt\n@@ -0,0 +1 @@\n+one",
    );
}

#[tokio::test]
async fn lists_filter_and_page_newest_first() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    for n in 0..5 {
        team.file(
            json!({"title": format!("t{n}"), "assigned_to": null, "metadata": {"n": n, "odd": n % 2 == 1}}),
        )
        .await;
    }
    team.have_done("done").await;

    assert_eq!(team.all("/v1/tasks?limit=2").await.each("title"), ["done", "t4", "t3", "t2", "t1", "t0"]);
    assert_eq!(team.all("/v1/tasks?status=created&metadata.odd=true").await.each("title"), ["t3", "t1"]);
    assert_eq!(
        team.all("/v1/tasks?status=failed,completed&type=agent&assigned_to=assistant").await.each("title"),
        ["done"]
    );
    assert_eq!(team.get("/v1/tasks").await.ok()["as_of_seq"], team.all("/v1/events").await.items().len());
}

#[tokio::test]
async fn a_repeated_key_gets_the_first_answer_even_after_a_crash() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    let post = async |api: &Api, path: &str, body: Value| {
        api.send(api.request(Method::POST, path).header("idempotency-key", "k").json(&body)).await
    };
    let (task, key) =
        (json!({"title": "Once", "assigned_to": null}), json!({"name": "ci", "role": "member"}));

    let racing =
        futures_util::future::join_all((0..10).map(|_| post(&team, "/v1/tasks", task.clone()))).await;
    let first = racing[0].body.clone();
    assert!(racing.into_iter().all(|answer| answer.is(201) == first));
    let made = post(&team, "/v1/keys", key.clone()).await.is(201);
    let token = post(&team, "/v1/tokens", json!({"role": "viewer", "ttl_seconds": 60})).await.is(201);
    yard.crash_and_restart().await;

    assert_eq!(post(&team, "/v1/tasks", task.clone()).await.is(201), first);
    assert_eq!(post(&team, "/v1/keys", key).await.is(201), made);
    assert_eq!(post(&team, "/v1/tokens", json!({"ttl_seconds": 60, "role": "viewer"})).await.is(201), token);
    post(&team, "/v1/tasks", json!({"title": "Other"})).await.refused(409, "idempotency_key_reused");
    assert_eq!(team.all("/v1/tasks").await.items().len(), 1);
    assert_lacks(yard.sql("SELECT answer FROM receipts"), made["key"].text());
    assert_ne!(post(&team.with_key(made["key"].text()), "/v1/tasks", task).await.is(201).id(), first.id());
}

#[tokio::test]
async fn a_dependent_waits_for_its_dependency_and_is_given_its_result() {
    let yard = Yard::start().await;
    let (team, gate) = (yard.tenant().await, Gate::default());
    yard.model.script_for("# First", [say("The number is 7.").after(&gate)]);

    let first = team.file_task("First").await;
    let second = team.file(json!({"title": "Second", "dependencies": [first.id()]})).await;
    assert_eq!((second["status"].text(), second["waiting_on"]["reason"].text()), ("blocked", "dependencies"));
    gate.open();

    assert_eq!(team.finished(&second).await["status"], "completed");
    assert_has(&yard.model.last().user[0], "The number is 7.");
    let late = team.file(json!({"title": "Late", "dependencies": [first.id()]})).await;
    assert_eq!(team.finished(&late).await["status"], "completed");
}

#[tokio::test]
async fn a_cancelled_dependency_fails_the_chain_and_a_cycle_refused() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let first = team.file(json!({"title": "First", "assigned_to": null})).await;
    let second = team.file(json!({"title": "Second", "dependencies": [first.id()]})).await;
    let third = team.file(json!({"title": "Third", "dependencies": [second.id()]})).await;

    team.patch(&format!("/v1/tasks/{}", first.id()), json!({"dependencies": [third.id()]}))
        .await
        .refused(422, "cycle");
    team.post("/v1/tasks", json!({"title": "Child", "parent_id": first.id(), "dependencies": [second.id()]}))
        .await
        .refused(422, "cycle");
    team.steer(&first, "cancel").await.ok();

    assert_eq!(team.task(&third).await["error"]["code"], "dependency_failed");
    assert_eq!(
        team.file(json!({"title": "Late", "dependencies": [first.id()]})).await["error"]["code"],
        "dependency_failed"
    );
    team.steer(&second, "reopen").await.refused(409, "reopen that one first");
    assert!(yard.model.requests().is_empty());

    team.post(&format!("/v1/tasks/{}/reopen", first.id()), json!({"assigned_to": "assistant"})).await.ok();
    team.steer(&second, "reopen").await.ok();
    assert_eq!(team.finished(&second).await["status"], "completed");
}

#[tokio::test]
async fn a_parent_waits_for_its_children_pays_for_them_and_shows_their_need() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.supervised().await;
    yard.model.script_for("# Child", [run_command("true"), say("The child's finding.")]);
    let parent = team.file(json!({"title": "Parent", "assigned_to": null})).await;
    let child = team.file(json!({"title": "Child", "parent_id": parent.id()})).await;
    team.patch(&format!("/v1/tasks/{}", parent.id()), json!({"assigned_to": "assistant"})).await.ok();

    assert_eq!(team.approve_next(&parent).await["task_id"], child["id"]);

    let parent = team.finished(&parent).await;
    assert_has(&yard.model.last().user[0], "The child's finding.");
    assert_eq!((&parent["cost_microcents"], &parent["turns"]), (&json!(yard.model.bill()), &json!(3)));
    assert_eq!(team.all(&format!("/v1/tasks?parent_id={}", parent.id())).await.each("title"), ["Child"]);
}

#[tokio::test]
async fn a_parent_that_has_begun_is_told_of_its_childs_result() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.supervised().await;
    yard.model.script_for("# Parent", [run_command("true"), say("Done.")]);
    yard.model.script_for("# Child", [say("The child's finding.")]);
    let parent = team.file_task("Parent").await;
    team.at_rest(&parent).await;

    team.finished(&team.file(json!({"title": "Child", "parent_id": parent.id()})).await).await;
    team.approve_next(&parent).await;

    team.finished(&parent).await;
    assert_has(&yard.model.last().user[1], "The child's finding.");
}

#[tokio::test]
async fn short_commands_with_long_answers_are_spread_over_several_commits() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let task =
        team.file(json!({"title": "Long", "description": "x".repeat(1_900_000), "assigned_to": null})).await;
    let pause = |n: usize| {
        team.send(
            team.request(Method::POST, &format!("/v1/tasks/{}/pause", task.id()))
                .header("idempotency-key", n),
        )
    };

    let answers = futures_util::future::join_all((0..9).map(pause)).await;

    assert!(answers.into_iter().all(|answer| answer.ok()["paused"] == true));
    assert_eq!(
        yard.sql(
            "SELECT sum(n), max(n) <= 4 FROM (SELECT count(*) n FROM receipts GROUP BY xmin::text) commits"
        ),
        "9|t"
    );
}

#[tokio::test]
async fn the_queue_is_served_by_priority_and_then_age() {
    let yard = Yard::start_with(json!({"workers": {"max_concurrent": 1}})).await;
    let (team, gate) = (yard.tenant().await, Gate::default());
    yard.model.first([say("Done.").after(&gate)]);
    team.file_task("busy").await;
    let low = team.file(json!({"title": "low", "priority": "low"})).await;
    for (title, priority) in [("older", "medium"), ("newer", "medium"), ("critical", "critical")] {
        assert_eq!(team.file(json!({"title": title, "priority": priority})).await["status"], "assigned");
    }
    gate.open();

    team.finished(&low).await;
    let order: Vec<_> = yard.model.requests().into_iter().map(|seen| seen.user[0].clone()).collect();
    assert_eq!(order, ["# busy", "# critical", "# older", "# newer", "# low"]);
}

#[tokio::test]
async fn a_busy_tenant_yields_its_worker_at_the_next_step() {
    let yard = Yard::start_with(json!({"workers": {"max_concurrent": 1}})).await;
    let (busy, other, gate) = (yard.tenant().await, yard.tenant().await, Gate::default());
    yard.model.script_for("long", [look().after(&gate), look(), say("Done.")]);
    let long = busy.file_task("long").await;
    busy.file_task("queued").await;
    yard.model.has_been_asked(1).await;

    let single = other.file_task("single").await;
    gate.open();

    other.finished(&single).await;
    assert_eq!(yard.model.requests()[1].user[0], "# single");
    assert_eq!(busy.finished(&long).await["turns"], 3);
}

#[tokio::test]
async fn input_and_output_are_checked_against_their_schemas() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let schema = |field: &str| json!({"type": "object", "properties": {field: {"type": "integer"}}, "required": [field]});
    team.put(
        "/v1/agents/doubler",
        json!({"system_prompt": "Double it.", "input_schema": schema("n"), "output_schema": schema("twice")}),
    )
    .await
    .is(201);
    let with = |title: &str, input: Value| json!({"title": title, "assigned_to": "doubler", "input": input});

    team.post("/v1/tasks", with("Bad", json!({"n": "two"}))).await.refused(422, "at /n");

    yard.model.script([say("It is four."), say(r#"{"twice": "4"}"#), say("```json\n{\"twice\": 4}\n```")]);
    let task = team.finished(&team.file(with("Mended", json!({"n": 2}))).await).await;
    assert_eq!(task["output"], json!({"twice": 4}));
    assert_has(&yard.model.last().user[2], "at /twice");

    yard.model.script([say("Four, I said.")]);
    let task = team.finished(&team.file(with("Stubborn", json!({"n": 2}))).await).await;
    assert_eq!(
        (task["error"]["code"].text(), &task["turns"], &task["result"]),
        ("validation", &json!(3), &Value::Null)
    );
}

#[tokio::test]
async fn a_task_on_a_repository_shows_its_diff_and_leaves_the_origin_alone() {
    let yard = Yard::start().await;
    let origin = yard.origin();
    let team = yard.tenant().await.working_on(&origin).await;
    yard.model.script([
        run_command("echo 42 > answer; rm test.sh; git status --short; git log --oneline"),
        say("Done."),
    ]);

    let task = team.finished(&team.file(json!({"title": "Edit", "repo": "acme/api"})).await).await;

    yard.model.assert_last_result_has(" M answer\n D test.sh\n");
    let files = team.all(&format!("/v1/tasks/{}/files", task.id())).await;
    assert_eq!(
        files,
        json!([{"path": "answer", "change": "modified"}, {"path": "test.sh", "change": "deleted"}])
    );
    assert_eq!((origin.branches(), origin.git(&["status", "--porcelain"])), (vec![], String::new()));
}
