//! A squad at work: dispatch, skills, questions, schedules, heartbeats and who hears of them.

use crate::harness::*;

async fn with_crew(bundle: Bundle) -> (Yard, Team) {
    let yard = Yard::start().await;
    let team = yard.tenant_with_loopback().await;
    team.install(&bundle).await.is(201);
    (yard, team)
}

#[tokio::test]
async fn a_dispatch_checks_its_inputs_loads_a_skill_on_demand_and_checks_its_outcome() {
    let schema = json!({"type": "object", "required": ["trees"]});
    let (yard, team) = with_crew(
        Bundle::crew().changed("manifest.json", |it| it["workflows"][0]["outcome_schema"] = schema),
    )
    .await;
    let entry = team.all("/v1/catalogue").await[0].take();
    assert_eq!(
        json!([entry["squad"], entry["outcome"], entry["inputs"]["since"]["required"]]),
        json!(["crew", "A count of trees.", false])
    );
    for (inputs, said) in [
        (json!({}), "`inputs.place`: is required"),
        (json!({"plase": "x"}), "`place`?"),
        (json!({"place": "x", "depth": 3}), "one of [1,2]"),
    ] {
        team.survey(json!({"inputs": inputs})).await.refused(422, said);
    }
    assert_eq!(team.all("/v1/tasks").await, json!([]));
    let complete = |result: Value| call("complete_task", json!({"result": result}));
    yard.model.script([
        call("load_skill", json!({"name": "count"})),
        complete("Many".into()),
        complete(json!({"trees": 3})),
    ]);

    let task = team.finished(&team.survey(json!({})).await.is(201)).await;

    assert_eq!(
        json!([task["output"], task["input"], task["dispatch"]["workflow"]]),
        json!([{"trees": 3}, {"place": "Oslo", "depth": 1}, "crew.survey"])
    );
    let asked = yard.model.requests();
    assert_has(&asked[0].system, "- count: How to count: slowly");
    assert_lacks(asked[0].body.to_string(), "fingers");
    assert_has(&asked[1].results[0], "Use your fingers.");
    yard.model.script([complete("Many".into())]);
    assert_eq!(team.finished(&team.survey(json!({})).await.is(201)).await["error"]["code"], "validation");
}

#[tokio::test]
async fn a_question_parks_the_task_across_a_restart_and_reaches_only_its_channel() {
    let (mut yard, team) = with_crew(Bundle::crew()).await;
    let (chosen, other) = (
        team.channel("chosen", json!({})).await,
        team.channel("other", json!({"types": ["task.attention"]})).await,
    );
    team.survey(json!({"notify_channel": "chosn"})).await.refused(422, "`chosen`?");
    yard.model.script([ask("Which forest?"), say("Counted.")]);

    let task = team.at_rest(&team.survey(json!({"notify_channel": "chosen"})).await.is(201)).await;

    assert_eq!(
        json!([task["status"], task["waiting_on"]["detail"]]),
        json!(["needs_input", "Which forest?"])
    );
    assert_eq!(chosen.visited(1).await[0].json()["data"]["detail"], "Which forest?");
    yard.crash_and_restart().await;
    team.steer(&task, "resume").await.is(409);
    assert_eq!(yard.model.requests().len(), 1);
    team.comment(&task, "The north one").await;
    assert_eq!(team.finished(&task).await["result"], "Counted.");
    assert_has(yard.model.last().user.join("\n"), "The north one");
    eventually("the result", async || {
        chosen.visits().iter().any(|it| it.json()["data"]["detail"] == "Counted.")
    })
    .await;
    assert!(other.visits().is_empty() && team.all("/v1/webhooks/other/deliveries").await == json!([]));
}

#[tokio::test]
async fn a_job_is_held_for_its_secret_fires_once_pages_nobody_and_rolls_up_into_the_digest() {
    let wanted = json!([{"key": "crew.site", "label": "Site", "type": "string"}]);
    let (mut yard, team) = with_crew(
        Bundle::crew().with_rounds().changed("manifest.json", |it| it["required_vault_secrets"] = wanted),
    )
    .await;
    let room =
        team.channel("room", json!({"format": "slack", "types": ["task.*", "agent.*", "schedule.*"]})).await;
    let job = "/v1/schedules/squad.crew.rounds";
    let held = team.get(job).await.ok();
    assert_eq!(json!([held["next_run_at"], held["missing_secrets"]]), json!([null, ["crew.site"]]));
    team.post(&format!("{job}/run"), json!({})).await.refused(409, "crew.site");
    team.put("/v1/secrets/crew.site", json!({"value": "example.org", "plain": true})).await.ok();
    yard.model.script([call("vault_get", json!({"key": "crew.site"})), say("Two trees fell.")]);

    let first = team.finished(&yard.miss_a_slot(&team, "squad.crew.rounds").await).await;
    yard.model.assert_last_result_has("example.org");
    yard.crash_and_restart().await;
    assert_eq!(
        (&first["kind"], team.all("/v1/tasks?kind=routine").await.items().len()),
        (&json!("routine"), 1)
    );
    for last_word in [say("NO_REPLY"), call("fail_task", json!({"failure_reason": "The gate is locked"}))] {
        assert_eq!(team.all("/v1/webhooks/room/deliveries").await, json!([]));
        yard.model.script([last_word]);
        team.post(&format!("{job}/run?wait=60"), json!({})).await.is(200);
    }
    assert_has(room.visited(1).await[0].json()["text"].text(), "rounds (failed): The gate is locked");

    team.clone().with(json!({"digest": {"notify_channel": "room", "cron": "0 18 * * *"}})).await;
    assert_has(team.get("/v1/schedules/digest.daily").await.ok()["next_run_at"].text(), "T18:00:00Z");
    let asked = yard.model.requests().len();
    let digest = team.finished(&yard.miss_a_slot(&team, "digest.daily").await).await;
    assert_has(digest["result"].text(), "Routine tasks: 3. Failed: 1. With nothing to report: 1.");
    eventually("the digest", async || room.visits().iter().any(|it| it.body.contains("Two trees fell.")))
        .await;
    assert_eq!((&digest["kind"], yard.model.requests().len()), (&json!("digest"), asked));
    team.get("/v1/schedules/digest.daily").await.is(404);
}

#[tokio::test]
async fn a_heartbeat_costs_nothing_until_there_is_work_and_never_piles_up() {
    let bundle = Bundle::crew().with("agents/scout/HEARTBEAT.md", "Look around.");
    let (yard, team) =
        with_crew(bundle.changed("agents/scout/agent.json", |it| it["heartbeat"] = json!({"every": "1s"})))
            .await;
    let (mut beats, gate) = (team.socket("after=0&types=schedule.*").await, Gate::default());
    assert_has(beats.next().await["data"]["reason"].text(), "nothing to do");
    assert!(yard.model.requests().is_empty() && team.all("/v1/tasks").await == json!([]));

    let later =
        call("create_task", json!({"assigned_to": "scout", "title": "Count again", "priority": "later"}));
    yard.model.script_for("Oslo", [later.clone(), later, say("Done.").after(&gate)]);
    let task = team.survey(json!({})).await.is(201);
    yard.model.has_been_asked(3).await;
    yard.model.assert_last_result_has("you have filed this already");
    let mut beats = team.socket("types=schedule.*").await;
    assert_has(beats.next().await["data"]["reason"].text(), "is busy");
    gate.open();
    team.finished(&task).await;
    let woken = team
        .finished(&json!({"id": beats.until(|it| it["type"] == "schedule.fired").await["task_id"]}))
        .await;
    assert_eq!(
        json!([woken["title"], woken["kind"], woken["priority"]]),
        json!(["Count again", "routine", "low"])
    );
    assert_has(yard.model.last().user.join("\n"), "Look around.");

    team.put("/v1/memory/wiki%2Fnews.md?shelf=squad:crew", json!({"content": "A storm"})).await.is(201);
    let woken = team
        .finished(&json!({"id": beats.until(|it| it["type"] == "schedule.fired").await["task_id"]}))
        .await;
    assert_eq!(woken["description"], "Look around.");
    beats.until(|it| it["data"]["reason"].as_str().is_some_and(|it| it.contains("nothing to do"))).await;
    assert_eq!(team.all("/v1/tasks").await.items().len(), 3);
}

#[tokio::test]
async fn the_vault_shows_only_plain_entries_and_a_request_waits_for_its_entry() {
    let wanted = json!([{"key": "crew.token", "label": "Token", "type": "string"}]);
    let (yard, team) =
        with_crew(Bundle::crew().changed("manifest.json", |it| it["required_vault_secrets"] = wanted)).await;
    team.put("/v1/secrets/other.setting", json!({"value": "not-the-crews", "plain": true})).await.ok();
    let get = |key: &str| ("vault_get", json!({"key": key}));
    yard.model.script([
        call("vault_request", json!({"key": "crew.token"})),
        calls([get("crew.token"), get("other.setting")]),
        say("Done."),
    ]);

    let task = team.at_rest(&team.survey(json!({})).await.is(201)).await;
    team.comment(&task, "Will do").await;
    assert_has(team.task(&task).await["waiting_on"]["detail"].text(), "set the secret `crew.token`");
    team.put("/v1/secrets/crew.token", json!({"value": "canary-token"})).await.ok();

    assert_eq!(team.finished(&task).await["status"], "completed");
    assert_has(&yard.model.last().results[1], "only plain entries can be read");
    yard.model.assert_last_result_has("does not name `other.setting`");
}

#[tokio::test]
async fn an_agent_keeps_a_few_schedules_and_a_workflow_gets_only_its_tools() {
    let bundle = Bundle::crew().changed("manifest.json", |it| {
        (it["required_tool_permissions"], it["workflows"][0]["tools"]) =
            (json!(["cron", "web_fetch"]), json!(["cron"]));
    });
    let (yard, team) = with_crew(bundle).await;
    let add =
        |id: &str, expr: &str| ("cron", json!({"action": "add", "id": id, "expr": expr, "text": "Look"}));
    let [a, b, c, d, e, f] = ["a", "b", "c", "d", "e", "f"].map(|id| add(id, "0 9 * * MON"));
    let (pause, fetch) =
        (("cron", json!({"action": "pause", "id": "a"})), ("web_fetch", json!({"url": yard.model.url})));
    yard.model.script([calls([add("often", "*/5 * * * *"), a, b, c, d, e, f, pause, fetch]), say("Done.")]);

    team.finished(&team.survey(json!({})).await.is(201)).await;

    let results = yard.model.last().results;
    assert_has(&results[0], "15 minutes apart");
    assert_has(&results[6], "you may have 5 schedules");
    assert_has(&results[8], "not granted");
    let own = team.all("/v1/schedules").await;
    assert_eq!(
        (own.items().len(), &own[0]["id"], &own[0]["paused"]),
        (5, &json!("agent.scout.a"), &json!(true))
    );
    team.delete("/v1/schedules/agent.scout.a").await.is(204);
}

#[tokio::test]
async fn web_fetch_reaches_a_private_address_only_if_the_agent_is_allowed_it() {
    let yard = Yard::start().await;
    let (team, site) = (
        yard.tenant_with_loopback().await.with(json!({"autonomy": {"level": "full"}})).await,
        Site::start(|_| "A page").await,
    );
    yard.model.script([call("web_fetch", json!({"url": site.url})), say("Done.")]);
    for (domains, said, visits) in [(json!([]), "Denied", 0), (json!(["127.0.0.1"]), "A page", 1)] {
        team.clone()
            .with_agent(json!({"tools": ["web_fetch"], "allowed_domains": domains}))
            .await
            .have_done("Fetch")
            .await;
        yard.model.assert_last_result_has(said);
        assert_eq!(site.visits().len(), visits);
    }
}
