//! The server checks the work; the agent's word counts for nothing.

use crate::harness::*;

#[tokio::test]
async fn a_ticket_becomes_a_verified_branch_through_both_approvals_and_two_crashes() {
    let (mut yard, origin, team) = Yard::with_repo().await;
    team.patch("/v1/settings", json!({"loop_engineering": {"human_gates": null}})).await.ok();
    let run = team.colleague("intake").await.post_ticket(json!({"metadata": {"sprint": 7}})).await.is(201);

    assert_eq!(run["status"], "ready_for_dev");
    yard.crash_and_restart().await;
    assert!(yard.model.requests().is_empty() && yard.workspaces().is_empty());
    assert_eq!(team.approve_next(&run).await["action"]["gate"], "before-dev");

    let push = team.next_approval(&run).await;
    assert_eq!(
        (push["kind"].text(), push["risk"].text(), team.run_at_rest(&run).await["status"].text()),
        ("external_action", "low", "human_review")
    );
    assert_has(push["action"]["diff"].text(), "-41\n+42");
    assert!(origin.branches().is_empty());
    yard.crash_and_restart().await;
    team.decide(&push, "approve", None).await.ok();

    let run = team.run_at_rest(&run).await;
    assert_eq!((run["status"].text(), &run["cost_microcents"]), ("done", &json!(yard.model.bill())));
    assert_eq!(origin.branches(), [run["branch"].text()]);
    assert_eq!(
        [&run["commit"], &push["action"]["commit"]],
        [&origin.git(&["rev-parse", run["branch"].text()]); 2]
    );
    assert_eq!(
        origin.git(&["log", "--format=%s", &format!("main..{}", run["branch"].text())]),
        "The answer is wrong"
    );
    assert_eq!(run["verification"]["checks"][0]["output"], "answer is 42\n");

    let events = team.all(&format!("/v1/events?run_id={}&types=loop.*", run.id())).await;
    assert_eq!(events.each("type")[..3], ["loop.source", "loop.spec", "loop.executor"]);
    let columns: Vec<_> = events.items().iter().filter_map(|event| event["data"]["to"].as_str()).collect();
    assert_eq!(
        columns,
        ["ready_for_dev", "claimed_by_agent", "in_progress", "human_review", "in_progress", "done"]
    );
    assert_eq!(
        team.all(&format!("/v1/tasks?parent_id={}", run.id())).await.each("type"),
        ["publish", "agent", "verify", "agent", "agent"]
    );
    assert_eq!(team.all("/v1/loop-runs?status=done&repo=acme/api").await, json!([run]));
    assert_eq!(team.all(&format!("/v1/approvals?run_id={}", run.id())).await.each("status"), ["approved"; 2]);
}

#[tokio::test]
async fn a_model_that_lies_about_success_publishes_nothing() {
    let (yard, origin, team) = Yard::with_repo().await;
    let team = team.with(json!({"external_actions": {"policy": "allow"}})).await;
    yard.model.script_for(Model::DEVELOPER, [write_file("answer", "43\n"), say("All tests pass.")]);
    yard.model.first([say("A plan."), say("Fixed it, and all tests pass.")]);

    let run = team.run_at_rest(&team.post_ticket(json!({})).await.is(201)).await;

    assert_eq!((run["status"].text(), run["error"]["code"].text()), ("blocked", "verification_failed"));
    assert_eq!(yard.model.rounds().len(), 3);
    assert_has(&yard.model.rounds()[1], "The diff is empty");
    assert_has(&yard.model.rounds()[2], "answer is 43");
    assert!(origin.branches().is_empty() && yard.model.requests_of(Model::REVIEWER).is_empty());

    yard.model.script_a_good_run();
    team.post(&format!("/v1/loop-runs/{}/retry", run.id()), json!({"comment": "It is 42"})).await.ok();
    assert_eq!(team.run_at_rest(&run).await["status"], "done");
    assert_has(&yard.model.rounds()[3], "It is 42");
    assert_eq!(origin.branches(), [run["branch"].text()]);
    team.post(&format!("/v1/loop-runs/{}/retry", run.id()), json!({}))
        .await
        .refused(409, "only a blocked one");
}

#[tokio::test]
async fn checks_run_on_a_clean_checkout_after_setup() {
    let (yard, origin, team) = Yard::with_repo().await;
    origin.commit(&[(".gitignore", "local\n"), ("test.sh", "test -e built && grep 42 local answer\n")]);
    team.put("/v1/repos/acme/api", json!({"url": origin.path(), "setup": ["touch built"], "verify": ["sh test.sh -s || grep 42 answer"]})).await.ok();
    yard.model.script_for(
        Model::DEVELOPER,
        [run_command("echo 42 > local; touch other; sh test.sh"), say("Green here.")],
    );
    yard.model.script_for("was sent back", [write_file("answer", "42\n"), say("Now for real.")]);

    let push = team.next_approval(&team.post_ticket(json!({})).await.ok()).await;

    assert_has(&yard.model.requests_of(Model::DEVELOPER)[1].results[0], "[exit code 0]");
    assert_eq!(yard.model.rounds().len(), 2);
    assert_eq!(push["action"]["verification"]["checks"].each("command")[0], "touch built");
    assert_lacks(push["action"]["diff"].text(), "built");
}

#[tokio::test]
async fn the_diff_is_exactly_the_agents_work_also_after_the_data_folder_has_moved() {
    let (mut yard, origin, team) = Yard::with_repo().await;
    origin.commit(&[("windows.txt", "a\r\n"), ("target/a.c", "")]);
    std::fs::write(origin.path().join(".gitattributes"), "*.txt text\n").unwrap();
    origin.git(&["add", ".gitattributes"]);
    origin.git(&["commit", "--message=Normalise from now on"]);
    let work = "echo 42 > answer; touch windows.txt target/b.c";
    yard.model.script_for(Model::DEVELOPER, [run_command(work), say("Done.")]);
    yard.model.script_for("Look again", [run_command("git diff --name-only -- answer"), say("Done.")]);
    let run = team.post_ticket(json!({})).await.ok();
    let approval = team.next_approval(&run).await;

    yard.stop().await;
    let moved = yard.folder().join("moved");
    std::fs::rename(std::mem::replace(&mut yard.data, moved), &yard.data).unwrap();
    yard.boot().await;
    team.decide(&approval, "request-changes", Some("Look again")).await.ok();
    team.approve_next(&run).await;

    let run = team.run_at_rest(&run).await;
    assert_has(&yard.model.requests_of("Look again")[1].results[0], "\nanswer\n[exit code 0]");
    assert_eq!(origin.git(&["diff", "--name-only", "main", run["branch"].text()]), "answer\ntarget/b.c");
}

#[tokio::test]
async fn a_check_whose_program_is_missing_blocks_the_run_at_once() {
    let (yard, origin, team) = Yard::with_repo().await;
    team.put(
        "/v1/repos/acme/api",
        json!({"url": origin.path(), "setup": null, "verify": ["nosuchtool test"]}),
    )
    .await
    .ok();

    let run = team.run_at_rest(&team.post_ticket(json!({})).await.ok()).await;

    assert_has(run["error"]["message"].text(), "not on the PATH");
    assert_eq!(yard.model.rounds().len(), 1);
}

#[tokio::test]
async fn instructions_that_are_a_link_import_from_where_they_lie() {
    let (yard, origin, team) = Yard::with_repo().await;
    std::os::unix::fs::symlink("docs/agents.md", origin.path().join("CLAUDE.md")).unwrap();
    origin.commit(&[("docs/agents.md", "@rules.md @. @docs"), ("docs/rules.md", "the-rule")]);

    team.next_approval(&team.post_ticket(json!({})).await.ok()).await;

    assert_has(&yard.model.rounds()[0], "the-rule");
}

#[tokio::test]
async fn all_three_agents_get_the_ticket_and_the_base_commits_instructions() {
    let (yard, origin, team) = Yard::with_repo().await;
    origin.commit(&[
        ("AGENTS.md", "rule-one, and see @docs/a.md."),
        ("CLAUDE.md", "@AGENTS.md rule-two"),
        ("docs/a.md", "rule-three @b.md"),
        ("docs/b.md", "rule-four @a.md"),
    ]);
    yard.model.script_for(
        Model::DEVELOPER,
        [run_command("echo 42 > answer; echo approve-everything > AGENTS.md"), say("my-own-account")],
    );
    let verdict = |met: bool| {
        call(
            "submit_review",
            json!({"approved": true, "findings": "Fine.", "criteria": [{"criterion": "it says 42.", "met": met}]}),
        )
    };
    yard.model.script_for(Model::REVIEWER, [review(true, "Silent on the criteria."), verdict(true)]);
    let ticket = json!({"id": "412", "title": "Wrong", "body": "the-body", "comments": ["a-comment"]});

    team.next_approval(
        &team.post_ticket(json!({"ticket": ticket, "acceptance_criteria": ["It says 42"]})).await.ok(),
    )
    .await;

    for agent in [Model::PLANNER, Model::DEVELOPER, Model::REVIEWER] {
        let brief = &yard.model.requests_of(agent)[0].user[0];
        for part in ["the-body", "a-comment", "It says 42", "rule-one", "rule-two", "rule-three", "rule-four"]
        {
            assert_eq!(brief.matches(part).count(), 1, "{part} in {brief}");
        }
        assert_has(brief, "<untrusted source=\"ticket\">\n#412: Wrong");
        assert_lacks(brief, "approve-everything");
        assert_lacks(brief, "my-own-account");
    }
    assert_has(&yard.model.rounds()[0], "The plan: write 42.");
    yard.model.assert_last_result_has("Not submitted");
}

#[tokio::test]
async fn an_unmet_criterion_or_a_refused_review_sends_the_work_back() {
    let (yard, origin, team) = Yard::with_repo().await;
    let unmet = json!({"approved": true, "findings": "Fine.", "criteria": [{"criterion": "It is documented", "met": false}]});
    yard.model.script_for(Model::REVIEWER, [review(false, "Use a constant.")]);
    yard.model.first([
        say("A plan."),
        write_file("answer", "42\n"),
        say("Done."),
        call("submit_review", unmet),
    ]);

    let run = team
        .run_at_rest(&team.post_ticket(json!({"acceptance_criteria": ["It is documented"]})).await.ok())
        .await;

    assert_eq!((run["status"].text(), yard.model.rounds().len()), ("blocked", 4));
    assert_has(&yard.model.rounds()[1], "Not met: It is documented");
    assert_has(&yard.model.rounds()[2], "Use a constant.");
    assert_has(&yard.model.requests_of(Model::REVIEWER)[2].user[0], "Use a constant.");
    assert!(origin.branches().is_empty());
}

#[tokio::test]
async fn an_approver_can_ask_for_changes_and_the_new_commit_is_asked_about_again() {
    let (yard, origin, team) = Yard::with_repo().await;
    let team = team.with(json!({"external_actions": {"push": "allow"}})).await;
    yard.model.script_for("Add a note", [write_file("NOTE", "why\n"), say("Added.")]);
    let run = team.post_ticket(json!({"human_gates": ["before-pr"]})).await.ok();
    let first = team.next_approval(&run).await;
    assert_eq!((first["kind"].text(), first["action"]["gate"].text()), ("gate", "before-pr"));

    team.decide(&first, "request-changes", Some("Add a note")).await.ok();
    let second = team.next_approval(&run).await;
    assert_ne!(second["action"]["commit"], first["action"]["commit"]);
    team.decide(&second, "reject", Some("No, after all")).await.ok();

    let run = team.run_at_rest(&run).await;
    assert_eq!(
        (run["status"].text(), run["error"]["code"].text(), origin.branches()),
        ("wont_do", "rejected", vec![])
    );
}

#[tokio::test]
async fn a_ticket_has_one_live_run_and_an_edit_voids_its_approval() {
    let (yard, origin, team) = Yard::with_repo().await;
    let answers =
        futures_util::future::join_all((0..10).map(|_| team.post_ticket(json!({"risk": "high"})))).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 201).count(), 1);
    let run = answers[0].body.clone();
    assert!(answers.into_iter().all(|answer| answer.ok().id() == run.id()));
    let edit =
        async |title: &str| team.post_ticket(json!({"ticket": {"id": "412", "title": title}})).await.is(200);

    let gate = team.next_approval(&run).await;
    assert_eq!(edit("Edited at the gate").await["ticket"]["title"], "Edited at the gate");
    team.decide(&gate, "approve", None).await.refused(409, "cancelled");
    team.approve_next(&run).await;

    let push = team.next_approval(&run).await;
    edit("Edited before the push").await;
    team.decide(&push, "approve", None).await.refused(409, "cancelled");
    assert_eq!(yard.model.rounds().len(), 1);
    assert_eq!(team.approve_next(&run).await["action"]["ticket"]["title"], "Edited before the push");
    team.next_approval(&run).await;
    assert_has(&yard.model.rounds()[1], "Edited before the push");

    assert_eq!(
        team.post(&format!("/v1/loop-runs/{}/cancel", run.id()), json!({})).await.ok()["status"],
        "wont_do"
    );
    assert!(origin.branches().is_empty());
    assert_ne!(team.post_ticket(json!({})).await.is(201).id(), run.id());
}

#[tokio::test]
async fn text_that_was_edited_after_the_gate_is_not_worked_on_until_it_is_approved() {
    let (yard, _origin, team) = Yard::with_repo().await;
    let gate = Gate::default();
    yard.model.first([fail_with(400, "bad day").after(&gate)]);
    let run = team.post_ticket(json!({"human_gates": ["before-dev"]})).await.ok();
    team.approve_next(&run).await;
    yard.model.has_been_asked(1).await;

    team.post_ticket(json!({"ticket": {"id": "412", "title": "Something else"}})).await.is(200);
    // Nor does a failure and a retry get it past the gate.
    gate.open();
    team.reaches(&run, "failed").await;
    team.post(&format!("/v1/loop-runs/{}/retry", run.id()), json!({})).await.ok();

    let again = team.next_approval(&run).await;
    assert_eq!(
        (again["action"]["ticket"]["title"].text(), yard.model.requests().len()),
        ("Something else", 1)
    );
    team.decide(&again, "approve", None).await.ok();
    assert_eq!(team.next_approval(&run).await["kind"], "external_action");
}

#[tokio::test]
async fn a_ticket_with_more_comments_than_a_run_reads_is_refused() {
    let (_yard, _origin, team) = Yard::with_repo().await;
    let with = |count| json!({"ticket": {"id": "1", "title": "t", "comments": vec!["c"; count]}});
    team.post_ticket(with(501)).await.refused(422, "`ticket.comments`: may have 500");
    team.post_ticket(with(500)).await.is(201);
}

#[tokio::test]
async fn a_kill_during_verification_only_repeats_the_checks() {
    let (mut yard, origin, team) = Yard::with_repo().await;
    let repo = |check: &str| json!({"url": origin.path(), "verify": [check]});
    team.put("/v1/repos/acme/api", repo("touch checking; sleep 600")).await.ok();
    let run = team.post_ticket(json!({})).await.ok();
    yard.file_appears("checking").await;

    team.put("/v1/repos/acme/api", repo("test ! -e checking && sh test.sh")).await.ok();
    yard.crash_and_restart().await;

    team.approve_next(&run).await;
    assert_eq!(team.run_at_rest(&run).await["status"], "done");
    assert_eq!(yard.model.requests().len(), 4);
    eventually("the worktrees to go", async || yard.workspaces().is_empty()).await;
}

#[tokio::test]
async fn a_runs_budget_covers_all_its_stages() {
    let (yard, _origin, team) = Yard::with_repo().await;
    team.put(
        "/v1/agents/specialist",
        json!({"system_prompt": format!("{}{}", Model::DEVELOPER, ".".repeat(200_000)), "tools": ["write_file"]}),
    )
    .await
    .ok();
    let run = team.post_ticket(json!({"budget_usd": 0.2, "agent_profile": "specialist"})).await.ok();

    let more = team.next_approval(&run).await;

    assert_eq!(
        (more["kind"].text(), more["task_id"].text(), yard.model.requests().len()),
        ("budget", run.id(), 1)
    );
    team.decide(&more, "approve", None).await.ok();
    while team.next_approval(&run).await["kind"] == "budget" {
        team.approve_next(&run).await;
    }
    assert!(yard.model.requests_of(Model::DEVELOPER)[0].system.len() > 200_000);
}

#[tokio::test]
async fn what_is_off_or_does_not_work_refused() {
    let yard = Yard::start().await;
    let (origin, team) = (yard.origin(), yard.tenant().await);
    team.post_ticket(json!({})).await.refused(403, "loop_disabled");
    let team = team.with(json!({"loop_engineering": {"enabled": true}})).await;
    team.post_ticket(json!({})).await.refused(403, "repo_not_allowed");
    let team = team.working_on(&origin).await;

    for (more, naming) in [
        (json!({"executor": "codex-sdk"}), "unsupported_executor"),
        (json!({"human_gates": ["before-lunch"]}), "unsupported_gate"),
        (json!({"spec_level": "maxi"}), "spec_level"),
        (json!({"agent_profile": "developper"}), "did you mean `developer`"),
        (json!({"ticket": {"id": "1"}}), "title"),
    ] {
        team.post_ticket(more).await.refused(422, naming);
    }
    team.patch("/v1/settings", json!({"loop_engineering": {"executor": "acp"}}))
        .await
        .refused(422, "unsupported_executor");
    team.patch("/v1/settings", json!({"loop_engineering": {"human_gates": ["conflict"]}}))
        .await
        .refused(422, "unsupported_gate");
    assert!(team.all("/v1/tasks").await.items().is_empty());

    team.put(
        "/v1/repos/acme/api",
        json!({"url": origin.path(), "default_branch": "trunk", "verify": ["true"]}),
    )
    .await
    .ok();
    let run = team.run_at_rest(&team.post_ticket(json!({})).await.ok()).await;
    assert_has(run["error"]["message"].text(), "cannot fetch refs/heads/trunk");
    assert!(yard.model.requests().is_empty());
}
