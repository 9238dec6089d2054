//! A commit holds on the default branch as that is when it lands, and a merge that breaks it is owned up to.

use crate::harness::*;

const STRICTER: (&str, &str) = ("test.sh", "[ \"$(cat answer)\" = 42 ] && cat reason\n");

async fn merging(kind: &'static str) -> (Yard, Team, Forge) {
    let (yard, team, forge) = on_forge(kind).await;
    (yard, team.with(json!({"external_actions": {"merge": "allow"}})).await, forge)
}

async fn task_of(team: &Team, run: &Value, kind: &str) -> Value {
    let find = async || {
        team.all(&format!("/v1/tasks?type={kind}"))
            .await
            .items()
            .iter()
            .find(|it| it["run_id"] == run["id"])
            .cloned()
    };
    eventually(kind, async || find().await.is_some()).await;
    find().await.unwrap()
}

#[tokio::test]
async fn a_push_waits_for_the_checks_on_a_default_branch_that_has_moved() {
    let shop = Shop::open().await;
    shop.team.patch("/v1/settings", json!({"external_actions": {"push": "approval"}})).await.ok();
    shop.developer_when_sent_back([run_command("cat test.sh > reason")]);
    let run = shop.run().await;
    shop.origin.commit(&[STRICTER]);
    let tip = shop.origin.git(&["rev-parse", "main"]);
    shop.team.approve_next(&run).await;

    let second = shop.team.next_approval(&run).await;
    assert_eq!(second["action"]["verification"]["base"], tip);
    assert!(shop.origin.branches().is_empty());
    ["`sh test.sh` fails on the two merged", "reason: No such file"]
        .iter()
        .for_each(|it| assert_has(&shop.yard.model.rounds()[1], it));

    shop.origin.commit(&[("harmless", "")]);
    shop.team.approve_next(&run).await;
    let branch = shop.team.run_reaches(&run, "done").await["branch"].text().to_owned();
    assert_eq!(shop.origin.git(&["log", "-1", "--format=%P", &branch]), tip);
    assert_eq!(shop.origin.file_on(&branch, "reason"), STRICTER.1.as_bytes());
}

#[tokio::test]
async fn a_merge_waits_for_them_too() {
    let (yard, team, forge) = merging("github").await;
    yard.model.script_for("was sent back", [write_file("reason", "why"), say("Added.")]);
    let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
    let first = forge.head();
    let tip = forge.commit_to("main", &[STRICTER]);
    forge.records().usual_check = Some("success");

    assert_eq!(team.run_reaches(&run, "done").await["repairs"], 1);
    assert_eq!(
        forge.records().origin.git(&["log", "-1", "--format=%P", run["branch"].text()]),
        format!("{first} {tip}")
    );
    assert_eq!(
        team.finished(&task_of(&team, &run, "merge_watch").await).await["result"],
        "CI on main has passed."
    );
}

#[tokio::test]
async fn a_merge_that_turns_the_default_branch_red_is_reverted_and_holds_the_next() {
    for kind in ["github", "gitlab"] {
        let (mut yard, team, forge) = merging(kind).await;
        let before = forge.records().tip("main");
        let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
        let team = team.with(json!({"external_actions": {"push": "approval"}})).await;
        forge.records().checks.insert(before, "success");
        forge.records().check_of_main = "pending";
        forge.report_ci("success");
        team.run_reaches(&run, "done").await;
        yard.crash_and_restart().await;
        let merge = forge.records().tip("main");
        forge.commit_to("main", &[("later", "kept")]);
        forge.records().checks.insert(merge.clone(), "failure");

        let revert = task_of(&team, &run, "revert").await;
        assert_eq!(team.next_approval(&revert).await["action"]["reverts"]["merge_commit"], merge);
        team.approve_next(&revert).await;
        assert_eq!(team.finished(&revert).await["status"], "completed");
        let pull = forge.pull();
        assert_eq!(pull.title, "Revert \"The answer is wrong\"");
        assert_eq!(forge.records().origin.changed_on(&pull.branch), ["answer"]);
        assert_eq!(forge.records().origin.file_on(&pull.branch, "answer"), b"41\n");
        assert_eq!(team.get("/v1/overview").await.ok()["items"][0]["reverted"], 1);

        let team = team.with(json!({"external_actions": {"push": "allow"}})).await;
        forge.records().usual_check = Some("success");
        yard.model.script_for(Model::DEVELOPER, [write_file("NOTE", "a"), say("Noted.")]);
        let next = team.start_by(&forge.file_ticket()).await;
        team.run_waits(&next, "turned main red").await;
        let watch = task_of(&team, &run, "merge_watch").await;
        team.steer(&watch, "cancel").await.refused(409, "ends by itself");
        team.decide(&team.next_approval(&watch).await, "reject", None).await.refused(409, "stays held");
        team.approve_next(&watch).await;
        team.run_reaches(&next, "done").await;
    }
}

#[tokio::test]
async fn a_default_branch_that_was_red_before_is_not_the_merges_fault() {
    let (_yard, team, forge) = merging("github").await;
    forge.records().check_of_main = "failure";
    forge.records().usual_check = Some("failure");
    let run = team.start_by(&forge.file_ticket()).await;
    assert_eq!(team.run_waits(&run, "fails on main too, so no repair is started: build").await["repairs"], 0);

    forge.report_ci("success");
    team.run_reaches(&run, "done").await;
    assert_has(
        team.finished(&task_of(&team, &run, "merge_watch").await).await["result"].text(),
        "as it did before",
    );
}

#[tokio::test]
async fn only_required_checks_count_where_the_branch_names_some() {
    let (_yard, team, forge) = merging("github").await;
    forge.records().lint = Some("failure");
    forge.records().required_checks = vec!["build", "taskyard/proof", "audit"];
    forge.records().merge_state = Some("blocked");
    forge.records().usual_check = Some("success");
    let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
    forge.is_read_by(&team).await;
    assert_eq!(team.run(&run).await["ci"], "pending");

    forge.records().required_checks.pop();
    forge.records().merge_state = Some("unstable");
    assert_eq!(team.run_reaches(&run, "done").await["repairs"], 0);
}

#[tokio::test]
async fn a_merge_goes_through_the_forges_queue() {
    for kind in ["github", "gitlab"] {
        let (_yard, team, forge) = merging(kind).await;
        forge.records().has_merge_queue = true;
        forge.records().usual_check = Some("success");
        let dropped = team.start_by(&forge.file_ticket()).await;
        team.run_waits(&dropped, "in the forge's merge queue").await;
        forge.records().pulls[0].is_queued = false;
        team.run_waits(&dropped, "has dropped it").await;

        let run = team.start_by(&forge.file_ticket()).await;
        team.run_waits(&run, "in the forge's merge queue").await;
        assert_eq!(forge.times_asked("PUT", "/merge"), 0);
        forge.merge_by_hand();
        team.run_reaches(&run, "done").await;
        assert_eq!(team.happenings("loop.merged").await[0]["by_server"], true);
    }
}

#[tokio::test]
async fn a_head_that_the_forge_has_rebased_is_checked_before_it_is_merged() {
    let (_yard, team, forge) = merging("gitlab").await;
    let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
    let tip = forge.commit_to("main", &[("harmless", "")]);
    forge.records().merge_state = Some("need_rebase");
    forge.records().usual_check = Some("success");
    team.run_waits(&run, "wants it rebased").await;

    let team = team.with(json!({"loop_engineering": {"merge_policy": {"method": "rebase"}}})).await;
    let run = team.run_reaches(&run, "done").await;
    assert_eq!((&run["commit"], &run["verification"]["base"]), (&json!(forge.head()), &json!(tip)));
}

#[tokio::test]
async fn the_environment_is_renewed_when_the_default_branch_moves() {
    let (_yard, team, forge) = on_forge("github").await;
    forge.commit_to("main", &[("deps", "1"), (".gitignore", "installed\n")]);
    team.put("/v1/repos/acme/api", forge.repo(json!({})).and(json!({"setup": ["cp deps installed"]})))
        .await
        .ok();
    team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
    forge.commit_to("main", &[("deps", "2")]);

    eventually("a renewal", async || !team.all("/v1/tasks?type=renewal").await.items().is_empty()).await;
    assert_eq!(team.finished(&team.all("/v1/tasks?type=renewal").await[0]).await["result"], "It is renewed.");
}
