//! Red CI, review comments and conflicts send a pull request back to the developer.

use crate::harness::*;

/// With an open pull request, and a developer who adds a line to `repairs` each time that it comes back.
async fn published(kind: &'static str) -> (Yard, Team, Forge, Value) {
    let (yard, team, forge) = on_forge(kind).await;
    let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
    yard.model.script_for(Model::DEVELOPER, [run_command("echo once >> repairs"), say("Repaired.")]);
    (yard, team, forge, run)
}

async fn repaired(team: &Team, run: &Value, times: u32) -> Value {
    team.run_until(run, |run| run["repairs"] == times && run["status"] == "pr_open").await
}

#[tokio::test]
async fn only_a_current_red_starts_a_repair_and_the_rounds_are_capped() {
    let (yard, team, forge, run) = published("github").await;

    // No webhook says so: the pull request is polled.
    forge.report_ci("failure");
    let first = repaired(&team, &run, 1).await;
    assert_has(&yard.model.rounds()[1], "the-log-of-the-job");
    assert_eq!((first["commit"].text(), &first["branch"]), (&*forge.head(), &run["branch"]));
    assert_has(forge.pull().body, first["commit"].text());

    // The old commit is still red, and a cancelled check is not.
    forge.is_read_by(&team).await;
    forge.report_ci("cancelled");
    assert_eq!(team.run_waits(&run, "cancelled").await["waiting_on"]["needs_person"], true);
    forge.report_ci("success");
    team.run_reaches(&run, "ready_to_merge").await;
    assert_eq!(yard.model.rounds().len(), 2);

    forge.records().usual_check = Some("failure");
    forge.report_ci("failure");
    let blocked = team.run_reaches(&run, "blocked").await;
    assert_has(blocked["error"]["message"].text(), "repaired 3 times");
    assert_eq!((yard.model.rounds().len(), forge.records().pulls.len()), (4, 1));

    forge.records().usual_check = Some("success");
    team.post(&format!("/v1/loop-runs/{}/retry", run.id()), json!({})).await.ok();
    team.run_reaches(&run, "ready_to_merge").await;
    assert_eq!(
        forge.records().origin.git(&["show", &format!("{}:repairs", run["branch"].text())]).lines().count(),
        4
    );
}

#[tokio::test]
async fn a_run_does_not_wait_for_ever_for_checks_that_never_come_or_never_end() {
    let (_yard, team, forge, run) = published("gitlab").await;

    team.put("/v1/repos/acme/api", forge.repo(json!({"ci_timeout_seconds": 0}))).await.ok();
    assert_eq!(team.run_waits(&run, "ci_timeout_seconds").await["waiting_on"]["needs_person"], true);

    forge.records().usual_check = None;
    let run = team.run_reaches(&run, "ready_to_merge").await;
    assert_eq!((run["ci"].text(), &run["waiting_on"]["needs_person"]), ("none", &json!(true)));
}

#[tokio::test]
async fn review_comments_are_acted_on_once_and_peoples_commits_are_kept() {
    for kind in ["github", "gitlab"] {
        let (yard, team, forge, run) = published(kind).await;
        let (on, branch) = (forge.pull().number, run["branch"].text());
        for _ in 0..3 {
            forge.comment(on, "stranger", "a-strangers-wish");
        }
        forge.is_read_by(&team).await;
        assert_eq!(team.run(&run).await["repairs"], 0);

        // One commit comes before the repair, and one while the developer is at work.
        let (gate, asked) = (Gate::default(), yard.model.requests().len());
        yard.model.script_for(
            Model::DEVELOPER,
            [run_command("cat early > repairs").after(&gate), say("Repaired.")],
        );
        let early = forge.commit_to(branch, &[("early", "by hand\n")]);
        team.run_until(&run, |run| run["commit"] == early && run["status"] == "pr_open").await;
        forge.say(Comment {
            on,
            author: "maintainer".into(),
            body: "Explain it".into(),
            path: Some("answer"),
            ..Comment::default()
        });
        yard.model.has_been_asked(asked + 2).await;
        let late = forge.commit_to(branch, &[("late", "by hand\n")]);
        gate.open();

        let run = repaired(&team, &run, 1).await;
        forge.is_read_by(&team).await;
        assert_eq!((run["commit"].text(), yard.model.rounds().len()), (&*forge.head(), 2));
        assert_has(&yard.model.rounds()[1], "On answer, line 1:\nExplain it");
        assert_lacks(&yard.model.rounds()[1], "a-strangers-wish");
        let records = forge.records();
        assert_eq!(records.origin.git(&["rev-parse", &format!("{branch}^")]), late);
        assert_eq!(
            records.origin.git(&["diff", "--name-only", "main", branch]),
            "answer\nearly\nlate\nrepairs"
        );
        assert_eq!(records.origin.git(&["show", &format!("{branch}:repairs")]), "by hand");
    }
}

#[tokio::test]
async fn a_conflict_with_the_default_branch_is_resolved_on_the_same_branch() {
    for kind in ["github", "gitlab"] {
        let (yard, team, forge, run) = published(kind).await;
        yard.model.script_for("Resolve the conflicts", [run_command("cat answer"), say("Left as it is.")]);
        yard.model
            .script_for("no conflict markers` failed", [write_file("answer", "42\n"), say("Resolved.")]);

        let tip = forge.commit_to("main", &[("answer", "40\n"), ("unrelated", "")]);

        let now = repaired(&team, &run, 1).await;
        assert_has(&yard.model.requests_of("Resolve the conflicts")[1].results[0], "<<<<<<<");
        assert_eq!(now["verification"]["base"], tip);
        assert_eq!(now["verification"]["changes"]["files"].each("path"), ["answer"]);
        let parents = forge.records().origin.git(&["log", "-1", "--format=%P", run["branch"].text()]);
        assert_eq!(parents, format!("{} {tip}", run["commit"].text()));
    }
}
