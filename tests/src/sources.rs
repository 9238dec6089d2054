//! What starts, steers and cancels a run on a forge, by webhook and by polling.

use futures_util::future::join_all;

use crate::harness::*;

const FORGES: [&str; 2] = ["github", "gitlab"];

/// Its runs stay at the gate `before-dev`.
async fn gated(kind: &'static str) -> (Yard, Team, Forge) {
    let (yard, team, forge) = on_forge(kind).await;
    (yard, team.with(json!({"loop_engineering": {"human_gates": ["before-dev"]}})).await, forge)
}

async fn runs(team: &Team) -> Vec<Value> {
    team.all("/v1/loop-runs").await.items().to_vec()
}

#[tokio::test]
async fn one_labelling_starts_one_run_however_often_it_is_delivered() {
    for kind in FORGES {
        let (mut yard, team, forge) = gated(kind).await;
        let hook = forge.file_ticket();

        let answers = join_all((0..20).map(async |_| team.try_deliver(&hook).await.is(200))).await;
        assert_eq!(answers.iter().filter(|answer| answer["outcome"] == "started").count(), 1);
        yard.crash_and_restart().await;
        team.deliver(&hook, "duplicate").await;
        team.deliver(&hook.with_new_id(), "duplicate").await;

        let [run] = &runs(&team).await[..] else { panic!("there is not exactly one run") };
        assert!(answers.iter().all(|answer| answer["run_id"] == run["id"]));
        assert_eq!((run["ticket"]["id"].text(), run["source"].text()), ("1", kind));

        // Nor does it once the run has ended. Only a new labelling does.
        team.steer(run, "cancel").await.ok();
        team.deliver(&hook.with_new_id(), "duplicate").await;
        team.deliver(&forge.edit(1, "maintainer", "Once more"), "ignored").await;
        team.deliver(&forge.comment(1, "maintainer", "Once more"), "ignored").await;
        team.deliver(&forge.unlabel(1, "agent"), "ignored").await;
        team.deliver(&hook.with_new_id(), "ignored").await;
        assert_ne!(team.start_by(&forge.label(1, "triager", "agent")).await.id(), run.id());
    }
}

#[tokio::test]
async fn only_people_with_triage_rights_start_and_steer_a_run() {
    for kind in FORGES {
        let (yard, team, forge) = gated(kind).await;
        let number = forge.open_issue("stranger", "The answer is wrong", "the-first-text");
        for (by, body) in
            [("stranger", "early-stranger"), ("stranger", "again"), ("maintainer", "early-maintainer")]
        {
            forge.comment(number, by, body);
        }
        team.deliver(&forge.label(number, "triager", "bug"), "ignored").await;
        assert_has(
            team.deliver(&forge.label(number, "stranger", "agent"), "ignored").await,
            "lacks triage rights",
        );
        forge.unlabel(number, "agent");
        let run = team.start_by(&forge.label(number, "triager", "agent")).await;

        assert_has(
            team.deliver(&forge.comment(number, "stranger", "late-stranger"), "ignored").await,
            "lacks triage",
        );
        assert_has(
            team.deliver(&forge.edit(number, "stranger", "the-swapped-text"), "ignored").await,
            "keeps the text",
        );
        team.deliver(&forge.comment(number, "triager", "late-triager"), "updated").await;
        team.approve_next(&run).await;
        team.run_reaches(&run, "pr_open").await;

        let told = &yard.model.rounds()[0];
        ["the-first-text", "early-maintainer", "late-triager"].iter().for_each(|part| assert_has(told, part));
        ["-stranger", "the-swapped-text"].iter().for_each(|part| assert_lacks(told, part));
    }
}

#[tokio::test]
async fn closing_the_ticket_or_removing_the_label_cancels_the_run() {
    for kind in FORGES {
        let (_yard, team, forge) = gated(kind).await;
        let (closed, unlabelled) =
            (team.start_by(&forge.file_ticket()).await, team.start_by(&forge.file_ticket()).await);

        team.deliver(&forge.label(2, "triager", "bug"), "updated").await;
        team.deliver(&forge.unlabel(2, "bug"), "updated").await;
        assert_eq!(team.run(&unlabelled).await["status"], "ready_for_dev");
        assert_has(team.deliver(&forge.close(1), "updated").await, "closed");
        assert_has(team.deliver(&forge.unlabel(2, "agent"), "updated").await, "removed");

        for (number, run) in [(1, closed), (2, unlabelled)] {
            assert_eq!(team.run(&run).await["status"], "wont_do");
            forge.status_comment(number, "wont do").await;
        }
    }
}

#[tokio::test]
async fn the_echoes_of_our_own_writes_start_and_steer_nothing() {
    for kind in FORGES {
        let (yard, team, forge) = on_forge(kind).await;
        let run = team.start_by(&forge.file_ticket()).await;
        team.run_reaches(&run, "pr_open").await;
        let ours = forge.status_comment(1, "pr open").await;

        for author in [BOT, "maintainer"] {
            let echo = forge.echo(&Comment { author: author.to_owned(), ..ours.clone() });
            assert_has(team.deliver(&echo, "ignored").await, "echo");
        }
        forge.is_read_by(&team).await;

        assert_eq!((runs(&team).await.len(), yard.model.rounds().len()), (1, 1));
        assert_eq!(team.run(&run).await["status"], "pr_open");
    }
}

#[tokio::test]
async fn a_forge_that_cannot_reach_us_is_polled() {
    for kind in FORGES {
        let (mut yard, team, forge) = gated(kind).await;
        (0..3).for_each(|_| _ = forge.file_ticket());
        forge.label(forge.open_issue("stranger", "Mine", ""), "stranger", "agent");
        forge.open_issue("maintainer", "Not labelled", "");
        let mut log = team.socket("types=source.delivery").await;

        team.add_source(kind, json!({"secret": null, "poll_seconds": 1})).await;

        assert_has(
            log.until(|event| event["data"]["ticket_id"] == "4").await["data"]["reason"].text(),
            "lacks triage",
        );
        assert_eq!(runs(&team).await.len(), 3);
        team.try_deliver(&forge.close(1)).await.refused(401, "only polled");
        yard.crash_and_restart().await;
        forge.unlabel(2, "agent");
        forge.edit(3, "maintainer", "The new text");

        let [edited, unlabelled, closed] = &runs(&team).await[..] else { panic!("a restart started a run") };
        team.run_reaches(closed, "wont_do").await;
        team.run_reaches(unlabelled, "wont_do").await;
        team.run_until(edited, |run| run["ticket"]["body"] == "The new text").await;
        assert_eq!(runs(&team).await.len(), 3);
    }
}

#[tokio::test]
async fn the_log_says_what_came_of_each_signed_delivery() {
    let (_yard, team, forge) = gated("github").await;
    let hook = forge.file_ticket();

    team.try_deliver(&Hook { secret: "another", ..hook.clone() }).await.refused(401, "X-Hub-Signature-256");
    team.try_deliver(&Hook { kind: "gitea".into(), ..hook.clone() }).await.is(404);
    team.deliver(&Hook::new("github", "sponsorship", json!({"action": "created"})), "ignored").await;
    team.deliver(&Hook::new("github", "issues", "{not json"), "ignored").await;
    team.deliver(&Hook::new("github", "issues", hook.body.replace("acme/api", "acme/web")), "ignored").await;
    forge.records().refuse = Some(("GET", "/issues/1", 502));
    team.try_deliver(&hook).await.refused(503, "send it again");
    let team = team.with(json!({"loop_engineering": {"enabled": false}})).await;
    team.deliver(&hook, "ignored").await;
    let team = team.with(json!({"loop_engineering": {"enabled": true}})).await;
    team.deliver(&hook.as_form(), "started").await;

    let log = team.all("/v1/sources/github/deliveries").await;
    let reasons = [
        "added the label",
        "loop_engineering.enabled",
        "502",
        "acme/web",
        "not a JSON object",
        "calls for nothing",
    ];
    assert_eq!(log.items().len(), reasons.len());
    log.each("reason").into_iter().zip(reasons).for_each(|(reason, part)| assert_has(reason, part));
    assert_eq!((log[0]["event"].text(), log[0]["delivery_id"].text()), ("issues.labeled", &*hook.id));
    assert_eq!(team.all("/v1/sources/github/deliveries?outcome=started").await, json!([log[0]]));
}

#[tokio::test]
async fn the_status_is_mirrored_to_a_project_and_each_write_obeys_its_setting() {
    let (_yard, team, forge) = gated("github").await;
    let team = team.with(json!({"external_actions": {"comment": "deny", "label": "approval"}})).await;
    team.add_source(
        "github",
        json!({"project": {"owner": "acme", "number": 1, "options": {"done": "Shipped"}}}),
    )
    .await;
    let mut approvals = team.socket("types=approval.requested").await;
    let run = team.start_by(&forge.file_ticket()).await;

    let writer = approvals.until(|event| event["task_id"] != run["id"]).await;
    let asked = team.next_approval(&json!({"id": writer["task_id"]})).await;
    assert_eq!(asked["action"]["writes"], json!({"comment": false, "project": true}));
    assert!(forge.records().columns.is_empty());
    team.decide(&asked, "approve", None).await.ok();
    eventually("the first column", async || !forge.records().columns.is_empty()).await;

    let team = team.with(json!({"external_actions": {"label": "allow"}})).await;
    team.approve_next(&run).await;
    team.run_reaches(&run, "pr_open").await;
    forge.merge_by_hand();

    eventually("the last column", async || forge.records().columns.last().unwrap() == "id of Shipped").await;
    assert_eq!(forge.records().columns[0], "id of Ready for dev");
    assert!(forge.records().comments.is_empty());
}

#[tokio::test]
async fn making_a_source_prints_how_to_connect_it() {
    let yard = Yard::start().await;
    let team = yard.default_tenant();

    let said = cli(&yard, &["sources", "create", "gitea", "--kind", "gitea"]).await.exits(0);

    for part in [&format!("{}/internal/loop-runs/default/gitea", team.url()), "Issue Labeled", "write:issue"]
    {
        assert_has(&said, part);
    }
    let secret = said.split_whitespace().skip_while(|word| *word != "Secret").nth(1).unwrap().to_owned();
    assert_lacks(cli(&yard, &["sources", "show", "gitea"]).await.exits(0), &secret);
    team.deliver(&Hook { secret: secret.leak(), ..Hook::new("gitea", "fork", json!({})) }, "ignored").await;
    assert_has(cli(&yard, &["sources", "deliveries", "gitea"]).await.exits(0), "fork: this kind of event");
    team.delete("/v1/secrets/source-gitea").await.refused(409, "gitea");

    for (more, field) in [
        (json!({"kind": "linear"}), "repo"),
        (json!({"kind": "jira", "poll_seconds": 5}), "poll_seconds"),
        (json!({"secret": "unknown"}), "secret"),
        (json!({"repo": "acme/unknown"}), "repo"),
        (json!({"defaults": {"agent_profile": "nobody"}}), "agent_profile"),
        (json!({"defaults": {"human_gates": ["lunch"]}}), "unsupported_gate"),
        (json!({"project": {"owner": "acme", "number": 1}}), "project"),
    ] {
        let source = json!({"kind": "gitea", "label": "agent", "secret": "source-gitea"}).and(more);
        team.put("/v1/sources/other", source).await.refused(422, field);
    }
}

#[tokio::test]
async fn a_refused_edit_does_not_ride_in_on_a_maintainers() {
    let (_yard, team, forge) = gated("github").await;
    let run = team.start_by(&forge.file_ticket()).await;

    team.deliver(&forge.edit(1, "stranger", "Swapped, with a tpyo"), "ignored").await;
    team.deliver(&forge.edit(1, "maintainer", "Swapped, with a typo"), "updated").await;

    assert_eq!(team.run(&run).await["status"], "spec_review");
}

#[tokio::test]
async fn a_label_that_went_and_came_back_between_polls_starts_no_run_later() {
    let (_yard, team, forge) = gated("github").await;
    let run = team.start_by(&forge.file_ticket()).await;
    forge.unlabel(1, "agent");
    forge.label(1, "triager", "agent");
    forge.edit(1, "maintainer", "The new text");
    team.add_source("github", json!({"secret": null, "poll_seconds": 1})).await;
    team.run_until(&run, |run| run["ticket"]["body"] == "The new text").await;

    team.post(&format!("/v1/loop-runs/{}/cancel", run.id()), json!({})).await.ok();
    forge.edit(1, "maintainer", "A later text");

    let polls = forge.times_asked("GET", "/issues");
    eventually("a whole poll", async || forge.times_asked("GET", "/issues") >= polls + 4).await;
    assert_eq!(runs(&team).await.len(), 1);
}
