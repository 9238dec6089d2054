//! The reads on which a dashboard is built.

use crate::harness::*;

#[tokio::test]
async fn every_task_is_in_one_column_and_the_live_ones_are_counted() {
    let yard = Yard::start_with(json!({"workers": {"max_concurrent": 1}})).await;
    let team = yard.tenant().await;
    yard.model.script([say("Done.")]);
    team.have_done("Ended").await;
    yard.model.script([Step::Stall]);
    let working = team.file_task("Working").await;
    team.reaches(&working, "in_progress").await;
    team.file(json!({"title": "Waiting", "dependencies": [working.id()]})).await;
    let parent = team.file_task("Parent").await;
    team.file(json!({"title": "Child", "parent_id": parent.id()})).await;
    team.file(json!({"title": "Unassigned", "assigned_to": null, "priority": "high"})).await;

    for (column, titles) in [
        ("needs_person", &["Unassigned"][..]),
        ("queued", &["Child"]),
        ("working", &["Parent", "Working"]),
        ("waiting", &["Waiting"]),
        ("ended", &["Ended"]),
    ] {
        assert_eq!(team.all(&format!("/v1/tasks?column={column}")).await.each("title"), titles);
    }
    let counts = async |query: &str| team.get(&format!("/v1/board?{query}")).await.ok();
    assert_eq!(counts("").await, json!({"needs_person": 1, "queued": 1, "working": 2, "waiting": 1}));
    assert_eq!(counts("top_level=true").await["queued"], 0);
    assert_eq!(
        counts("priority=high").await,
        json!({"needs_person": 1, "queued": 0, "working": 0, "waiting": 0})
    );
    assert_eq!(yard.tenant().await.get("/v1/board").await.ok()["working"], 0);
}

#[tokio::test]
async fn a_search_takes_each_word_as_text_in_either_case() {
    let (_yard, _origin, team) = Yard::with_repo().await;
    let file = async |title: &str| team.file(json!({"title": title, "assigned_to": null})).await;
    let first = file("Größe ÄNDERN").await;
    file(r"100% of [a-z]\d_'s").await;
    team.post_ticket(json!({"ticket": {"id": "WEB-7", "title": "A ticket"}, "spec_level": "mini"}))
        .await
        .ok();

    let (id, upper) = (first.id(), first.id().to_uppercase());
    let cases = [
        ("ändern+größe", 1),
        ("GRÖ", 1),
        ("ä", 1),
        ("rn", 1),
        ("ändern+ticket", 0),
        ("100%25+of", 1),
        ("%5Ba-z%5D%5Cd_%27", 1),
        (".*", 0),
        ("(", 0),
        ("%23web-7", 1),
        (id, 1),
        (&upper[24..], 1),
        (&format!("{}+ändern", &id[..8]), 1),
        (&id[14..23], 0),
        ("+", 3),
    ];
    // Ended tasks are found by an index, and live ones without.
    for are_live in [true, false] {
        for (words, found) in cases {
            assert_eq!(
                team.all(&format!("/v1/tasks?q={words}")).await.items().len(),
                found,
                "{words}, {are_live}"
            );
        }
        let newest = team.get("/v1/tasks?q=%23&limit=1").await.ok();
        let next =
            team.get(&format!("/v1/tasks?q=%23&limit=1&cursor={}", newest["next_cursor"].text())).await.ok();
        assert_eq!(
            [newest, next].map(|page| page["items"][0]["id"].clone()),
            team.all("/v1/tasks").await.each("id")[..2]
        );
        for task in team.all("/v1/tasks").await.items().iter().filter(|_| are_live) {
            team.steer(task, "cancel").await.ok();
        }
    }
    team.get("/v1/tasks?q=%00").await.is(422);
    team.get(&format!("/v1/tasks?q={}", "a".repeat(2000))).await.refused(422, "`q`");
}

#[tokio::test]
async fn a_search_of_a_long_history_skips_no_task_whatever_its_ending() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    team.have_done("Model").await;
    // Cancelled tasks are rare, so the newest thousand of them reach further back than the completed ones.
    yard.sql(
        "INSERT INTO tasks SELECT (json_populate_record(model, json_build_object(
            'id', '01900000-0000-7000-8000-' || lpad(to_hex(n), 12, '0'),
            'title', CASE WHEN n % 7 = 0 OR n % 300 = 0 THEN 'Needle ' ELSE 'Hay ' END || n,
            'status', CASE WHEN n % 300 = 0 THEN 'cancelled' ELSE 'completed' END,
            'priority', CASE WHEN n % 2 = 0 THEN 'high' ELSE 'low' END, 'spent', 0
        ))).* FROM tasks model, generate_series(1, 3000) n;
        INSERT INTO briefs (tenant_id, task_id, description, metadata, acceptance_criteria)
        SELECT tenant_id, id, '', json_build_object('last', right(title, 1)), '[]' FROM tasks WHERE title <> 'Model'",
    );
    team.file(
        json!({"title": "Needle 3010", "assigned_to": null, "priority": "high", "metadata": {"last": "0"}}),
    )
    .await;

    for (filter, every) in
        [("limit=20", 1), ("limit=150", 1), ("limit=20&priority=high", 2), ("limit=17&metadata.last=0", 10)]
    {
        let older = (1..=3000).rev().filter(|n| (n % 7 == 0 || n % 300 == 0) && n % every == 0);
        let expected = Vec::from_iter([3010].into_iter().chain(older).map(|n| format!("Needle {n}")));
        assert_eq!(
            team.all(&format!("/v1/tasks?q=needle&{filter}")).await.each("title"),
            expected,
            "{filter}"
        );
    }
}

#[tokio::test]
async fn approvals_name_the_callers_choices_and_list_from_either_end() {
    let (yard, _origin, team) = Yard::with_repo().await;
    let team = team.supervised().await;
    yard.model.script_for("Touch it", [run_command("touch it")]);
    let call = team.next_approval(&team.file_task("Touch it").await).await;
    let run = team.post_ticket(json!({"human_gates": ["before-dev"]})).await.ok();
    let gate = team.next_approval(&run).await;

    assert_eq!(call["choices"], json!(["approve", "request_changes", "reject"]));
    assert_eq!(gate["choices"], json!(["approve", "reject"]));
    assert_eq!(team.colleague("member").await.all("/v1/approvals").await[0]["choices"], json!([]));
    for list in ["/v1/approvals", "/v1/audit"] {
        let first = team.get(&format!("{list}?order=newest&limit=1")).await.ok();
        let rest =
            team.get(&format!("{list}?order=newest&cursor={}", first["next_cursor"].text())).await.ok();
        let mut newest = [first["items"].items(), rest["items"].items()].concat();
        newest.reverse();
        assert_eq!(json!(newest), team.all(list).await);
    }
}

#[tokio::test]
async fn a_reply_names_its_call_and_what_it_cost() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.model.script([run_command("true"), say("Done.")]);

    let messages = team.messages(&team.have_done("Work").await).await;

    let bought = messages.items().iter().rev().filter(|it| !it["call_id"].is_null());
    let bought = bought.map(|it| json!([it["role"], it["call_id"], it["cost_microcents"]]));
    let ledger = team.all("/v1/ledger").await;
    let calls = ledger.items().iter().map(|it| json!(["assistant", it["id"], it["cost_microcents"]]));
    assert_eq!((Value::from_iter(bought), ledger.items().len()), (Value::from_iter(calls), 2));
}

#[tokio::test]
async fn merged_and_stopped_runs_are_summed_apart() {
    let (_yard, team, forge) = on_forge("github").await;
    let open = async || team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
    let (stopped, _live, merged) = (open().await, open().await, open().await);
    team.steer(&stopped, "cancel").await.ok();
    forge.merge_by_hand();
    team.run_reaches(&merged, "done").await;

    assert_eq!(
        team.get("/v1/spend/pull-requests").await.ok(),
        json!({
            "merged": 1, "merged_microcents": merged["cost_microcents"],
            "stopped": 1, "stopped_microcents": stopped["cost_microcents"],
        })
    );
    assert_eq!(team.get("/v1/spend/pull-requests?to=2020-01-01").await.ok()["merged"], 0);
}
