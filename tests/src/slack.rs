//! Slack, both ways.

use crate::harness::*;

#[tokio::test]
async fn a_mention_starts_one_run_whose_thread_takes_answers_and_approvals() {
    let mut shop = Shop::open().await;
    let team = shop
        .team
        .clone()
        .with(
            json!({"external_actions": {"push": "approval"}, "approvals": {"requester_may_approve": false}}),
        )
        .await;
    let slack = Slack::serve(&team, json!({"repo": "acme/api"})).await;
    shop.developer([
        call("ask_question", json!({"question": "Which answer, <!channel>?"})),
        write_file("answer", "42\n"),
    ]);
    let first = slack.write("UMAX", "the-symptom", None);
    slack.write("USTRANGER", "a-strangers-wish", Some(&first));

    let held = Gate::default();
    slack.records().hold = Some(("chat.postMessage", held.clone()));
    let (mention, started) = slack.say("UKIM", "@taskyard fix the answer [picture]", Some(&first)).await;
    let run = json!({"id": started["run_id"]});
    slack.post_with("Run on acme/api").await;
    shop.yard.crash_and_restart().await;
    held.open();
    assert_eq!(slack.deliver(&mention).await["outcome"], "duplicate");

    let question = slack.post_with("Reply in this thread to answer").await;
    assert_eq!(question["thread_ts"], first["ts"]);
    assert_lacks(question["text"].text(), "<!channel>");
    let planned = shop.yard.model.requests_of(Model::PLANNER).remove(0);
    assert_has(&planned.user[0], "max: the-symptom");
    assert_lacks(&planned.user[0], "a-strangers-wish");
    assert_eq!(planned.images, [Slack::picture().url()]);

    for (user, reason) in [("USTRANGER", "not among"), ("UVAL", "takes the role")] {
        assert_eq!(slack.say(user, "Seven", Some(&first)).await.1["outcome"], "ignored");
        slack.whisper_to(user, reason).await;
    }
    slack.say("UMAX", "Forty-two", Some(&first)).await;
    let asking = slack.post_with("Approval needed").await;
    let developed = shop.yard.model.requests_of(Model::DEVELOPER).pop().unwrap().user.concat();
    assert_has(&developed, "Forty-two");
    assert_lacks(&developed, "Seven");

    for user in ["USTRANGER", "UMAX", "UKIM"] {
        assert_eq!(slack.click(user, &asking, "Approve").await["outcome"], "ignored", "{user}");
    }
    assert!(shop.origin.branches().is_empty());
    slack.click("ULEE", &asking, "Approve").await;
    team.run_reaches(&run, "done").await;
    let decided = slack.post_with("approved by lee").await;
    assert_eq!((&decided["ts"], decided["blocks"].items().len()), (&asking["ts"], 1));
    slack.post_with("Run on acme/api: done").await;
    assert_eq!((slack.posts_with("Run on").len(), team.all("/v1/loop-runs").await.items().len()), (1, 1));
}

#[tokio::test]
async fn a_mention_without_a_repository_is_a_task_whose_result_goes_to_the_thread() {
    let yard = Yard::start().await;
    let team = yard.tenant_with_loopback().await;
    let slack = Slack::serve(&team, json!({})).await;
    yard.model.script([say("It is 42.")]);

    let (first, _) = slack.say("UMAX", "@taskyard what is the answer?", None).await;
    assert_eq!(slack.post_with("It is 42.").await["thread_ts"], first["ts"]);
    assert_eq!(
        slack.deliver(&slack.post_with("It is 42.").await.and(json!({"type": "message"}))).await["outcome"],
        "ignored"
    );

    slack.say("UMAX", "@taskyard and why?", Some(&first)).await;
    yard.model.has_been_asked(2).await;
    assert_has(&yard.model.last().user[0], "Taskyard: It is 42.");

    slack.say("UMAX", "Lunch, anyone?", None).await;
    slack.say("USTRANGER", "@taskyard spend it all", None).await;
    slack.whisper_to("USTRANGER", "not among").await;
    assert_eq!(team.all("/v1/tasks?type=agent").await.items().len(), 2);
    assert_eq!(team.all("/v1/sources/slack/deliveries").await.items().len(), 6);
}

#[tokio::test]
async fn only_a_fresh_signed_delivery_is_taken_and_slow_context_holds_none_up() {
    let yard = Yard::start().await;
    let team = yard.tenant_with_loopback().await;
    let slack = Slack::serve(&team, json!({})).await;
    let challenge = json!({"type": "url_verification", "challenge": "abc"});

    assert_eq!(slack.send_signed(challenge.clone(), 0).await.ok(), json!({"challenge": "abc"}));
    for age in [400, -400] {
        slack.send_signed(challenge.clone(), age).await.refused(401, "Timestamp");
    }
    slack.send(challenge.to_string(), "a-guess", 0).await.refused(401, "X-Slack-Signature");

    slack.records().hold = Some(("conversations.replies", Gate::default()));
    let first = slack.write("UMAX", "Earlier", None);
    assert_eq!(slack.say("UMAX", "@taskyard look", Some(&first)).await.1["outcome"], "started");
    yard.model.has_been_asked(1).await;
    assert_has(&yard.model.last().user[0], "could not be read");
}

#[tokio::test]
async fn the_terminal_prints_the_manifest_and_makes_the_source() {
    let yard = Yard::start().await;
    let manifest = cli(&yard, &["sources", "manifest", "chat", "--json"]).await.json(0);
    assert!(
        manifest["settings"]["interactivity"]["request_url"]
            .text()
            .ends_with("/internal/loop-runs/default/chat")
    );

    let create = ["sources", "create", "chat", "--kind", "slack", "--person", "U01=kim:approver"];
    assert_has(cli(&yard, &create).await.exits(2), "sources manifest");
    yard.default_tenant().put("/v1/secrets/one", json!({"value": "a-long-enough-value"})).await.ok();
    let source = cli(&yard, &[&create[..], &["--secret", "one", "--token-secret", "one", "--json"]].concat())
        .await
        .json(0);
    assert_eq!(
        (&source["people"]["U01"], &source["token_scopes"]),
        (&json!({"name": "kim", "role": "approver"}), &manifest["oauth_config"]["scopes"]["bot"])
    );
}
