//! A comment on the pull request gets a reply in its own thread.

use crate::harness::*;

async fn stages(team: &Team, run: &Value, kind: &str) -> usize {
    let all = team.all(&format!("/v1/tasks?parent_id={}", run.id())).await;
    all.each("type").into_iter().filter(|it| *it == kind).count()
}

#[tokio::test]
async fn a_question_is_answered_once_and_costs_no_repair_checks_or_approval() {
    let (mut yard, team, forge) = on_forge("github").await;
    let team = team.with(json!({"external_actions": {"merge": "approval"}})).await;
    forge.records().usual_check = Some("success");
    let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "ready_to_merge").await;
    team.next_approval(&run).await;
    let (approvals, description) = (team.all("/v1/approvals").await, forge.pull().body);
    yard.model.script_for(
        "owed a reply",
        [run_command("cat answer"), say("Reply 1: Since the ticket says so, @maintainer.")],
    );

    let held = Gate::default();
    forge.records().hold = Some(("POST", "/replies", held.clone()));
    let question = forge.remark("maintainer", "Just a question: why 42?", None);
    let reply = forge.our_comment("Since the ticket says so").await;
    yard.crash_and_restart().await;
    held.open();
    eventually("the reply's task to end", async || {
        team.all("/v1/tasks?type=ticket_update").await.each("status").iter().all(|it| *it == "completed")
    })
    .await;
    forge.is_read_by(&team).await;

    forge.our_comment("Since the ticket says so").await;
    assert_eq!(reply.follows, Some(question));
    assert_has(&reply.body, "No file was changed.");
    assert_lacks(&reply.body, "@maintainer");
    let now = team.run(&run).await;
    assert_eq!(
        (&now["status"], &now["commit"], &now["account"], now["repairs"].number()),
        (&run["status"], &run["commit"], &run["account"], 0)
    );
    assert_eq!(
        (stages(&team, &run, "verify").await, yard.model.rounds().len(), forge.pull().body),
        (1, 2, description)
    );
    assert_eq!(team.all("/v1/approvals").await.items(), approvals.items());
}

#[tokio::test]
async fn a_reviews_comments_are_one_round_and_each_thread_is_told_what_was_done() {
    for kind in ["github", "gitlab"] {
        let (yard, team, forge) = on_forge(kind).await;
        let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
        let answer = "The answer, with a note.\nReply 1: I added the note.\nReply 3: It is read by test.sh.";
        yard.model.script_for("owed a reply", [write_file("note", "why\n"), say(answer)]);

        forge.records().is_down = true;
        let wish = forge.remark("maintainer", "Add a note.", None);
        forge.remark("triager", "Yes, please.", Some(wish));
        let question = forge.remark("maintainer", "Who reads this?", None);
        forge.records().is_down = false;

        let (done, told) =
            (forge.our_comment("I added the note.").await, forge.our_comment("It is read by").await);
        assert_eq!((done.follows, told.follows), (Some(wish), Some(question)));
        assert_has(&done.body, &forge.head()[..10]);
        forge.is_read_by(&team).await;
        let now = team.run(&run).await;
        assert_eq!(
            (now["repairs"].number(), now["account"].text(), yard.model.rounds().len()),
            (1, "The answer, with a note.", 2)
        );
    }
}

#[tokio::test]
async fn repairs_that_people_ask_for_do_not_count_towards_the_limit() {
    let (yard, team, forge) = on_forge("github").await;
    let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
    yard.model.script_for("owed a reply", [run_command("echo more >> notes"), say("Added.")]);

    for repairs in 1..=4 {
        forge.comment(forge.pull().number, "maintainer", &format!("Wish {repairs}"));
        assert_has(forge.our_comment(&format!("Wish {repairs}")).await.body, "Added.");
        team.run_until(&run, |run| run["repairs"] == repairs && run["status"] == "pr_open").await;
    }
}
