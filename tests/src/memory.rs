//! Notes, wikis, shared memory, policies and lessons.

use crate::harness::*;

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"path": path}))
}

fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write_file", json!({"path": path, "content": content}))
}

#[tokio::test]
async fn notes_outlive_a_task_and_are_private_but_for_a_squad() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await.supervised().await;
    team.install(&Bundle::crew()).await.ok();
    team.hire("loner", json!({"notes": true, "tools": ["read_file", "write_file", "search_memory"]})).await;
    let edit = ("edit_file", json!({"path": "./MEMORY.md", "old": "First", "new": "Second"}));
    yard.model.script_for(
        "You are scout",
        [
            calls([write("memory/day.md", "Saw a heron"), write("wiki/birds.md", "Herons fish"), edit]),
            say("Done."),
        ],
    );
    team.finished(&team.give("scout", "Watch").await).await;
    yard.crash_and_restart().await;

    let search = ("search_memory", json!({"query": "heron"}));
    let prying = calls([
        read("agents/scout/memory/day.md"),
        read("wiki/birds.md"),
        search,
        write("agents/scout/MEMORY.md", "Mine"),
        ("list_directory", json!({})),
    ]);
    yard.model.script_for("Pry", [prying, say("Done.")]);
    let sibling = team.tool_results(&team.finished(&team.give("scribe", "Pry").await).await).await;
    assert_eq!(sibling.each("outcome"), ["ok", "ok", "ok", "denied", "ok"]);
    assert_eq!(
        [0, 1, 4].map(|at| sibling[at]["content"].text()),
        ["Saw a heron", "Herons fish", "MEMORY.md\nagents/\nwiki/"]
    );
    assert_has(sibling[2]["content"].text(), "wiki/birds.md");
    let stranger = team.give("loner", "Pry").await;
    team.approve_next(&stranger).await;
    assert_lacks(
        team.tool_results(&team.finished(&stranger).await).await.to_string().to_lowercase(),
        "heron",
    );

    team.finished(&team.give("scout", "Again").await).await;
    assert_has(&yard.model.last().user[0], "Second note");
}

#[tokio::test]
async fn shared_entries_are_versioned_searched_and_written_only_by_people_and_senior_agents() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let (member, entry) = (team.colleague("member").await, "/v1/memory/deploys%2Frollback");
    let tools = json!({"system_prompt": "p", "tools": ["save_memory", "search_memory"]});
    team.put("/v1/agents/assistant", tools.clone()).await.refused(422, "senior");
    team.put("/v1/agents/assistant", tools.and(json!({"level": "senior"}))).await.ok();
    member.put(entry, json!({"content": "Restart the old containers"})).await.is(201);
    member.put("/v1/memory/lunch", json!({"content": "Noon"})).await.is(201);
    member.put("/v1/memory/a?shelf=agent:assistant", json!({"content": "x"})).await.refused(403, "admin");
    yard.model.script([
        call("save_memory", json!({"key": "deploys/rollback", "content": "Revert the migrations first"})),
        call("search_memory", json!({"query": "how is a migration reverted?"})),
        say("Done."),
    ]);

    team.have_done("Learn").await;

    yard.model.assert_last_result_has("Revert the migrations first");
    assert_eq!(team.all("/v1/memory?q=reverting").await.each("key"), ["deploys/rollback"]);
    for nothing in ["containers", "igration", "%27%20%26%20!%5C"] {
        assert_eq!(team.all(&format!("/v1/memory?q={nothing}")).await, json!([]));
    }
    member
        .put("/v1/memory/lunch", json!({"content": "Ask IT at https://wiki.example/postgres/lunch"}))
        .await
        .ok();
    for word in ["it", "postgres"] {
        assert_eq!(team.all(&format!("/v1/memory?q={word}")).await.each("key"), ["lunch"]);
    }
    let versions = team.all(&format!("{entry}/versions")).await;
    assert_eq!(
        json!([versions[0]["author"]["kind"], versions[1]["author"]["kind"]]),
        json!(["agent", "key"])
    );
    assert_eq!(yard.tenant().await.all("/v1/memory?q=reverting").await, json!([]));
    for _ in 0..20 {
        team.put(entry, json!({"content": "x"})).await.is(200);
    }
    assert_eq!(team.all(&format!("{entry}/versions")).await.items().len(), 20);
    team.send(team.request(Method::DELETE, entry).header("if-match", "\"1\"")).await.is(412);
    member.delete(entry).await.is(204);
    assert_eq!(team.all("/v1/memory").await.each("key"), ["lunch"]);
}

#[tokio::test]
async fn policies_are_in_every_prompt_and_a_run_leaves_what_it_learned() {
    let (yard, _origin, team) = Yard::with_repo().await;
    let team = team.with(json!({"external_actions": {"push": "allow"}})).await;
    for number in 0..10 {
        team.put(&format!("/v1/policies/p{number}"), json!({"text": format!("Rule {number}.")}))
            .await
            .is(201);
    }
    team.put("/v1/policies/more", json!({"text": "x"})).await.refused(409, "10 policies");
    yard.model.script_a_good_run();
    yard.model.script_for(
        Model::DEVELOPER,
        [write_file("answer", "42\n"), say("Fixed.\n- Lesson: the answer needs a newline.")],
    );

    for ticket in ["1", "2"] {
        let run = team.post_ticket(json!({"ticket": {"id": ticket, "title": "Wrong"}})).await.ok();
        assert_eq!(team.run_at_rest(&run).await["status"], "done");
    }

    assert!(yard.model.requests().iter().all(|seen| seen.system.contains("- Rule 9.")));
    let knew = |cue| {
        yard.model
            .requests_of(cue)
            .iter()
            .map(|seen| seen.user[0].contains("Lesson: the answer needs a newline."))
            .collect::<Vec<_>>()
    };
    assert_eq!([knew(Model::PLANNER), knew(Model::REVIEWER)], [[false, true], [false, false]]);
    assert_has(team.all("/v1/memory?shelf=repo:acme/api").await[0]["content"].text(), "It changed answer.");
}

#[tokio::test]
async fn consolidation_merges_and_archives_what_agents_wrote_and_is_undone() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    team.hire("keeper", json!({"level": "senior", "tools": ["save_memory", "search_memory"]})).await;
    let rule = "We deploy from the main branch on every weekday before lunch.";
    let save = |key: &str, content: String| ("save_memory", json!({"key": key, "content": content}));
    yard.model.script([
        calls([
            save("a", format!("{rule}\nBy tag.")),
            save("b", rule.into()),
            save("printer", "It is broken.".into()),
        ]),
        say("Done."),
    ]);
    team.finished(&team.give("keeper", "Learn").await).await;
    team.put("/v1/memory/ours", json!({"content": rule})).await.ok();
    yard.sql("UPDATE notes SET saved_at = now() - interval '1 year' WHERE key IN ('printer', 'ours')");
    let texts =
        async || Vec::from_iter(team.all("/v1/memory").await.each("content").into_iter().map(str::to_owned));
    let before = texts().await;

    let task = team.finished(&yard.miss_a_slot(&team, "memory.consolidate").await).await;
    assert_eq!(task["result"], "Near-duplicates merged: 1. Stale notes archived: 1.");
    assert_eq!(texts().await, [format!("{rule}\n\nFrom the earlier note a:\nBy tag.\n"), rule.to_owned()]);
    yard.model.script([call("search_memory", json!({"query": "broken printer"})), say("Done.")]);
    team.finished(&team.give("keeper", "Look").await).await;
    assert_lacks(yard.model.last().results.concat(), "broken");

    team.steer(&task, "reopen").await.refused(409, "the server filed");
    let mut undo = yard.command(&["memory", "undo", task.id()]);
    undo.env("TASKYARD_KEY", &team.key);
    assert_has(run(undo).await.exits(0), "Restored: shared printer");
    assert_eq!((texts().await, team.all("/v1/memory?shelf=archive").await), (before, json!([])));
    team.post(&format!("/v1/consolidations/{}/undo", task.id()), json!({})).await.refused(409, "restored");
    let again = team.post("/v1/schedules/memory.consolidate/run", json!({})).await.ok();
    assert_eq!(team.finished(&again).await["output"], Value::Null);
}
