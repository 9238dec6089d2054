//! A plan's parts are worked on side by side, and merged one at a time.

use crate::harness::*;

/// Each part has an id, its one path, the parts before it, and the command that its developer runs.
async fn split(isolation: Value, parts: &[(&str, &str, &[&str], Step)]) -> (Yard, Origin, Team, Value) {
    let (yard, origin, team) = Yard::with_repo().await;
    let team = team.with(json!({"loop_engineering": {"workspace_isolation": isolation}})).await;
    let mut list = Vec::new();
    for (id, path, before, step) in parts {
        list.push(json!({"id": id, "title": id, "description": format!("the-part-{id}"), "paths": [path], "depends_on": before}));
        yard.model.script_for(&format!("\nthe-part-{id}\n"), [step.clone(), say("Done.")]);
    }
    yard.model.script_for(Model::PLANNER, [say(&format!("The plan.\n```subtasks\n{}\n```", json!(list)))]);
    let run = team.post_ticket(json!({})).await.is(201);
    (yard, origin, team, run)
}

/// Oldest first.
async fn titles(team: &Team, run: &Value, filter: &str) -> Vec<String> {
    let tasks = team.all(&format!("/v1/tasks?parent_id={}&{filter}", run.id())).await;
    tasks.each("title").into_iter().rev().map(str::to_owned).collect()
}

#[tokio::test]
async fn independent_parts_run_together_and_a_dependent_one_builds_on_them() {
    let gate = Gate::default();
    let parts: [(_, _, &[&str], _); 3] = [
        ("tens", "tens", &[], run_command("printf 4 > tens; ls").after(&gate)),
        ("ones", "ones", &[], run_command("echo 2 > ones; ls").after(&gate)),
        ("sum", "answer", &["tens", "ones"], run_command("cat tens ones > answer")),
    ];
    let (mut yard, origin, team, run) = split(json!({}), &parts).await;

    yard.model.has_been_asked(3).await;
    assert_eq!(titles(&team, &run, "status=in_progress").await, ["Subtask: tens", "Subtask: ones"]);
    yard.crash_and_restart().await;
    gate.open();

    let push = team.approve_next(&run).await;
    assert_eq!(push["action"]["verification"]["changes"]["files"].each("path"), ["answer", "ones", "tens"]);
    assert_lacks(&yard.model.requests_of("\nthe-part-tens").last().unwrap().results[0], "ones");
    let run = team.run_at_rest(&run).await;
    assert_eq!(origin.git(&["show", &format!("{}:answer", run["branch"].text())]), "42");
    eventually("the worktrees to go", async || yard.workspaces().is_empty()).await;
}

#[tokio::test]
async fn each_strategy_starts_only_the_parts_whose_claims_are_free() {
    let parts = [("a", "src/"), ("b", "src/b.rs"), ("c", "docs/*.md")]
        .map(|(id, path)| (id, path, &[][..], Step::Stall));
    for (isolation, expected) in [
        (json!({"strategy": "planner_worktrees"}), "abc"),
        (json!({"max_concurrent_worktrees": 2}), "ab"),
        (json!({"strategy": "file_locking"}), "ac"),
        (json!({"strategy": "sequential"}), "a"),
    ] {
        let (yard, _origin, team, run) = split(isolation, &parts).await;
        yard.model.has_been_asked(1 + expected.len()).await;

        assert_eq!(
            titles(&team, &run, "assigned_to=developer").await.concat().replace("Subtask: ", ""),
            expected
        );
        team.steer(&run, "cancel").await.ok();
        eventually("the worktrees to go", async || yard.workspaces().is_empty()).await;
        let nine = json!({"loop_engineering": {"workspace_isolation": {"max_concurrent_worktrees": 9}}});
        team.patch("/v1/settings", nine).await.refused(422, "max_concurrent_worktrees");
    }
}

#[tokio::test]
async fn a_conflict_goes_to_a_person_or_to_an_agent() {
    for resolver in ["human", "agent"] {
        let gate = Gate::default();
        let parts = [("a", "40\n"), ("b", "44\n")]
            .map(|(id, text)| (id, "answer", &[][..], write_file("answer", text).after(&gate)));
        let (yard, _origin, team, run) = split(json!({"on_conflict": resolver}), &parts).await;
        yard.model.script_for(
            "Resolve the conflicts",
            [run_command("cat answer; echo 42 > answer"), say("Resolved.")],
        );
        gate.open();

        if resolver == "human" {
            let conflict = team.next_approval(&run).await;
            assert_eq!(
                (conflict["action"]["gate"].text(), &conflict["action"]["paths"]),
                ("conflict", &json!(["answer"]))
            );
            assert_has(conflict["action"]["diff"].text(), "<<<<<<<");
            team.decide(&conflict, "approve", Some("Meet in the middle")).await.ok();
        }

        assert_has(team.next_approval(&run).await["action"]["diff"].text(), "-41\n+42");
        let resolving = &yard.model.requests_of("Resolve the conflicts")[1];
        assert_has(&resolving.results[0], "<<<<<<<");
        assert_eq!(resolving.user[0].contains("Meet in the middle"), resolver == "human");
    }
}

#[tokio::test]
async fn parts_that_merge_cleanly_and_break_each_other_go_back_to_the_developer() {
    let parts: [(_, _, &[&str], _); 2] = [
        ("a", "answer", &[], write_file("answer", "42\n")),
        ("b", "test.sh", &[], write_file("test.sh", "grep 41 answer\n")),
    ];
    let (yard, _origin, team, run) = split(json!({}), &parts).await;
    yard.model.script_for("was sent back", [run_command("sed -i s/41/42/ test.sh"), say("Mended.")]);

    let push = team.next_approval(&run).await;

    assert_has(push["action"]["diff"].text(), "+grep 42 answer");
    assert_eq!(titles(&team, &run, "type=verify").await.len(), 2);
}

#[tokio::test]
async fn a_split_that_cannot_be_used_goes_back_to_the_planner_and_one_into_danger_to_a_person() {
    let (yard, _origin, team) = Yard::with_repo().await;
    let plan = |before: &[&str]| {
        say(&format!(
            "```subtasks\n{}\n```",
            json!([{"id": "a", "title": "a", "paths": ["k8s/"], "depends_on": before}])
        ))
    };
    yard.model.script_for(Model::PLANNER, [plan(&["a"]), plan(&[])]);

    let gate = team.next_approval(&team.post_ticket(json!({})).await.is(201)).await;

    assert_has(yard.model.last().user.last().unwrap(), "cycle");
    assert_eq!((gate["action"]["gate"].text(), yard.model.rounds().len()), ("spec", 0));
}

#[tokio::test]
async fn an_edit_before_planning_sends_no_part_back() {
    let (yard, _origin, team) = Yard::with_repo().await;
    let parts = json!([
        {"id": "a", "title": "a", "description": "the-part-a", "paths": ["answer"]},
        {"id": "b", "title": "b", "description": "the-part-b", "paths": ["note"]},
    ]);
    yard.model.script_for("\nthe-part-a\n", [write_file("answer", "42\n"), say("Done.")]);
    yard.model.script_for("\nthe-part-b\n", [write_file("note", "why\n"), say("Done.")]);
    yard.model.script_for(Model::PLANNER, [say(&format!("```subtasks\n{parts}\n```"))]);
    let run = team.post_ticket(json!({"human_gates": ["before-dev"]})).await.is(201);
    team.post_ticket(json!({"ticket": {"id": run["ticket"]["id"], "title": "Edited"}})).await.is(200);

    team.approve_next(&run).await;

    team.run_reaches(&run, "human_review").await;
    assert_eq!(titles(&team, &run, "type=verify").await.len(), 1);
}
