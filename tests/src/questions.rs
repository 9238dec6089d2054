//! Agents ask, end a run that needs no change, and show their plan.

use crate::harness::*;

const QUESTION: &str = "Which time zone is @everyone's 3am?";

fn ask_question() -> Step {
    call("ask_question", json!({"question": QUESTION}))
}

#[tokio::test]
async fn a_question_waits_on_the_ticket_across_a_kill_and_later_stages_get_the_answer() {
    let (mut yard, team, forge) = on_forge("github").await;
    yard.model.script_for(Model::PLANNER, [ask_question(), say("The plan: write 42.")]);
    let run = team.start_by(&forge.file_ticket()).await;

    let waiting = team.run_waits(&run, QUESTION).await["waiting_on"].take();
    assert_eq!((waiting["reason"].text(), &waiting["needs_person"]), ("input", &json!(true)));
    let asked = forge.our_comment("has a question").await;
    assert_has(&asked.body, "Which time zone");
    assert_lacks(&asked.body, "@everyone");
    team.deliver(&forge.echo(&asked), "ignored").await;
    team.try_deliver(&forge.comment(1, "stranger", "Mars")).await.ok();
    yard.crash_and_restart().await;
    assert_eq!(team.run(&run).await["waiting_on"], waiting);

    team.deliver(&forge.comment(1, "maintainer", "Berlin"), "updated").await;
    team.run_reaches(&run, "pr_open").await;
    for agent in [Model::PLANNER, Model::DEVELOPER, Model::REVIEWER] {
        let sent = yard.model.requests_of(agent).pop().unwrap().body.to_string();
        [QUESTION, "Berlin"].iter().for_each(|part| assert_has(&sent, part));
        assert_lacks(&sent, "Mars");
    }
    forge.our_comment("has a question").await;
}

#[tokio::test]
async fn with_nobody_to_answer_or_no_answer_in_time_the_agent_goes_on() {
    let shop = Shop::open().await;
    shop.developer([ask_question(), write_file("answer", "42\n")]);

    let run = shop.team.post_ticket(json!({"unattended": true})).await.is(201);
    assert_eq!(shop.team.run_at_rest(&run).await["status"], "done");
    assert_has(&shop.results_of(Model::DEVELOPER)[0], "Nobody can answer");

    let team = shop.team.clone().with(json!({"loop_engineering": {"question_timeout_seconds": 1}})).await;
    team.run_reaches(&team.post_ticket(json!({})).await.is(201), "done").await;
    let last = shop.yard.model.requests_of(Model::DEVELOPER).pop().unwrap();
    assert_has(last.user.concat(), "Nobody answered the question in time");
}

#[tokio::test]
async fn a_developer_who_asks_without_the_tool_is_waited_for_too() {
    let shop = Shop::open().await;
    shop.yard.model.script_for(Model::DEVELOPER, [say(QUESTION)]);
    shop.developer_when_sent_back([write_file("answer", "42\n")]);

    let run = shop.run().await;
    assert_eq!((run["waiting_on"]["detail"].text(), shop.yard.model.rounds().len()), (QUESTION, 1));
    shop.team.comment(&run, "Berlin").await;
    shop.team.run_reaches(&run, "done").await;
    assert_has(&shop.yard.model.rounds()[1], "Berlin");
}

#[tokio::test]
async fn a_run_that_needs_no_change_says_why_on_the_ticket_and_a_retry_revives_it() {
    let (yard, team, forge) = on_forge("gitlab").await;
    yard.model.first([call("end_without_change", json!({"reason": "It was fixed last week."}))]);
    let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "wont_do").await;

    assert_eq!((run["error"]["code"].text(), yard.model.requests().len()), ("no_change", 1));
    forge.status_comment(1, "It was fixed last week.").await;

    team.post(&format!("/v1/loop-runs/{}/retry", run.id()), json!({"comment": "Not for me."})).await.ok();
    team.run_reaches(&run, "pr_open").await;
    ["It was fixed last week.", "Not for me."]
        .iter()
        .for_each(|part| assert_has(&yard.model.rounds()[0], part));
}

#[tokio::test]
async fn a_plan_is_sent_back_approved_or_rejected_before_any_development() {
    let mut shop = Shop::open().await;
    let (team, gated) = (shop.team.clone(), json!({"human_gates": ["plan"]}));
    shop.yard.model.script_for("An earlier plan is below", [say("The better plan.")]);
    let run = team.post_ticket(gated.clone()).await.is(201);

    let first = team.next_approval(&run).await;
    assert_eq!(first["action"], json!({"gate": "plan", "plan": "The plan: write 42."}));
    team.decide(&first, "request-changes", Some("Mind the tests.")).await.ok();
    let second = team.next_approval(&run).await;
    assert_eq!((second["action"]["plan"].text(), shop.yard.model.rounds().len()), ("The better plan.", 0));
    assert_has(shop.yard.model.last().user.concat(), "Mind the tests.");
    shop.yard.crash_and_restart().await;
    team.decide(&second, "approve", None).await.ok();
    team.run_reaches(&run, "done").await;
    assert_has(&shop.yard.model.rounds()[0], "The better plan.");

    let run = team.post_ticket(gated).await.is(201);
    team.decide(&team.next_approval(&run).await, "reject", None).await.ok();
    assert_eq!(
        (team.run_at_rest(&run).await["status"].text(), shop.yard.model.rounds().len()),
        ("wont_do", 1)
    );
}

#[tokio::test]
async fn the_terminal_takes_the_answer_and_shows_the_plan_unless_nobody_is_there() {
    let yard = Yard::start().await;
    yard.origin();
    yard.model.script_a_good_run();
    yard.model.script_for(Model::PLANNER, [ask_question(), say("The plan: write 42.")]);
    yard.model.script_for("An earlier plan is below", [say("The better plan.")]);
    let arguments = ["run", "Fix it", "--repo", "origins/api", "--verify", "sh test.sh", "--yes"];

    cli(&yard, &arguments).await.exits(0);
    assert_has(&yard.model.requests_of(Model::PLANNER)[1].results[0], "Nobody can answer");

    let dialogue =
        &[("Your answer", "Berlin"), ("Approve?", "c"), ("What should change?", "Less."), ("Approve?", "y")];
    let said =
        converse(yard.command(&[&arguments[..], &["--gate", "plan"]].concat()), dialogue).await.exits(0);
    [QUESTION, "The better plan."].iter().for_each(|part| assert_has(&said, part));
    assert_has(&yard.model.rounds()[1], "Berlin");
}
