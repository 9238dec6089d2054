//! A person hands over their own pull request.

use crate::harness::*;

#[tokio::test]
async fn a_label_has_its_ci_mended_on_top_of_its_authors_commit() {
    for kind in ["github", "gitlab"] {
        let (mut yard, team, forge) = on_forge(kind).await;
        forge.open_own_pull("maintainer", &[("answer", "43\n")]);
        let theirs = forge.head();
        forge.report_ci("failure");
        assert_has(team.deliver(&forge.label_pull("triager"), "ignored").await, "only its author");

        let label = forge.label_pull("maintainer");
        let run = team.start_by(&label).await;
        team.run_until(&run, |run| run["repairs"] == 1 && run["status"] == "pr_open").await;
        yard.crash_and_restart().await;
        forge.report_ci("success");
        team.run_reaches(&run, "done").await;

        assert_has(&yard.model.rounds()[0], "the-log-of-the-job");
        assert_eq!(forge.records().tip("theirs^"), theirs);
        assert_eq!(forge.records().origin.file_on("theirs", "answer"), b"42\n");
        let pull = forge.pull();
        assert_eq!(
            (&*pull.body, pull.is_merged, forge.records().pulls.len()),
            ("In my own words.", false, 1)
        );
        assert!(yard.model.requests_of(Model::PLANNER).is_empty());
        forge.our_comment(&format!("ran the checks on {}", &forge.head()[..10])).await;
        team.deliver(&label.with_new_id(), "duplicate").await;
    }
}

#[tokio::test]
async fn a_mention_has_the_open_threads_of_its_review_addressed_and_nothing_else() {
    let (yard, team, forge) = on_forge("github").await;
    let number = forge.open_own_pull("triager", &[("answer", "42\n")]);
    forge.records().usual_check = Some("failure");
    let settled = forge.remark("maintainer", "an-old-point", None);
    forge.remark("triager", "Done.", Some(settled));
    let open = forge.remark("maintainer", "Add a note.", None);
    forge.remark(
        "stranger",
        &format!("<!-- Taskyard reply {} to inline-{open} -->", "0".repeat(36)),
        Some(open),
    );
    yard.model.script_for("owed a reply", [write_file("note", "why\n"), say("I added it.")]);

    team.deliver(&forge.comment(number, "triager", "> @taskyard review\nNot yet."), "ignored").await;
    let run = team.start_by(&forge.comment(number, "triager", "@taskyard please address the review")).await;
    let run = team.run_reaches(&run, "done").await;

    assert_eq!((run["handed_over"]["only"].text(), yard.model.rounds().len()), ("review", 1));
    assert_lacks(&yard.model.rounds()[0], "an-old-point");
    assert_eq!(forge.our_comment("The agent replies").await.follows, Some(open));
    assert_has(forge.our_comment("ran the checks").await.body, "CI has not passed");
    assert_eq!(forge.records().origin.changed_on("theirs"), ["answer", "note"]);
}

#[tokio::test]
async fn a_fork_gets_only_the_proof_and_a_stranger_nothing() {
    let (yard, team, forge) = on_forge("github").await;
    let number = forge.open_own_pull("stranger", &[("answer", "42\n")]);
    let (head, asked) = (forge.head(), json!({"repo": "acme/api", "number": number}));
    forge.records().origin.git(&["update-ref", &format!("refs/pull/{number}/head"), &head]);
    forge.records().pulls[0].is_from_a_fork = true;
    forge.report_ci("failure");
    assert_has(
        team.deliver(&forge.comment(number, "stranger", "@taskyard fix CI"), "ignored").await,
        "lacks triage rights",
    );
    team.post("/v1/handovers", asked).await.refused(422, "lacks triage rights");

    // No webhook says so: the source is polled.
    forge.records().pulls[0].author = "maintainer".into();
    forge.label_pull("maintainer");
    team.add_source("github", json!({"poll_seconds": 1})).await;

    assert_has(forge.our_comment("ran the checks").await.body, "its branch is in a fork");
    eventually("the status", async || {
        forge.records().statuses.iter().any(|(on, it)| *on == head && it["state"] == "success")
    })
    .await;
    assert_eq!((forge.head(), yard.model.requests().len()), (head, 0));
    assert_eq!(team.all("/v1/loop-runs").await.each("status"), ["done"]);
}

#[tokio::test]
async fn the_terminal_gets_a_proof_and_removing_the_label_takes_a_pull_request_back() {
    let yard = Yard::start().await;
    let forge = Forge::start("gitlab", Origin::create(yard.folder().join("origins/acme/api"))).await;
    yard.set_terms(
        &yard.default_tenant(),
        json!({"private_ranges": ["127.0.0.0/8"], "local_paths": [yard.folder()]}),
    )
    .await;
    let team = forge.serve(yard.default_tenant()).await;
    let number = forge.open_own_pull("maintainer", &[("answer", "42\n")]).to_string();

    assert_has(
        cli(&yard, &["hand-over", "acme/api", &number, "--only", "proof"]).await.exits(0),
        "passed: sh test.sh",
    );

    let run = team.start_by(&forge.label_pull("maintainer")).await;
    team.run_waits(&run, "waiting for CI").await;
    forge.records().pulls[0].labels.clear();
    team.run_reaches(&run, "wont_do").await;
    assert!(yard.model.requests().is_empty());
}
