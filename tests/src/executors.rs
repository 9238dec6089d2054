//! Outside agents, and the proxy that meters them.

use crate::harness::*;

/// `plain` and `asking` are one small agent, and `shell` runs the last line of its brief.
async fn yard() -> Yard {
    let folder = project_root().join("tests/agents");
    let agent = |kind: &str, flag: &str| json!({"kind": kind, "command": ["python3", folder.join("outside.py"), flag], "read_only_paths": [folder]});
    let shell = json!({"kind": "external-command", "command": ["sh", "-c", "tail -n 1 | sh"], "env": {"NOTE": "{taskyard_model} at {taskyard_url}"}});
    let missing = json!({"command": ["no-such-program"]});
    let executors = json!({"plain": agent("external-command", "--plain"), "asking": agent("acp", "--acp"), "shell": shell, "codex-sdk": missing});
    Yard::start_with(json!({"executors": executors})).await
}

async fn file(team: &Team, executor: &str, more: Value) -> Value {
    team.file(json!({"title": "Work", "executor": executor}).and(more)).await
}

async fn shell(team: &Team, line: &str) -> Value {
    team.finished(&file(team, "shell", json!({"description": line})).await).await
}

fn post(route: &str, body: &Value) -> String {
    format!(
        r#"curl -s -w ' %{{http_code}}' -H "x-api-key: $ANTHROPIC_API_KEY" "$OPENAI_BASE_URL/{route}" -d '{body}'"#
    )
}

fn chat() -> Value {
    json!({"model": "m", "stream": true, "messages": [{"role": "system", "content": "s"}, {"role": "user", "content": "u"}]})
}

const RESTARTED: &str = "Your work so far";

#[tokio::test]
async fn an_outside_agents_work_on_a_ticket_is_recorded_metered_verified_and_published() {
    let yard = yard().await;
    let origin = yard.origin();
    let team = yard.tenant().await.working_on(&origin).await;
    yard.model.script_a_good_run();
    yard.model.script_for(Model::DEVELOPER, [run_command("echo 40 > answer"), say("It is done, trust me.")]);
    yard.model.script_for("answer is 40", [run_command("echo 42 > answer; echo written"), say("Fixed.")]);

    let run = team.post_ticket(json!({"executor": "plain"})).await.is(201);
    team.approve_next(&run).await;
    let run = team.run_reaches(&run, "done").await;

    assert_eq!(origin.git(&["show", &format!("{}:answer", run["branch"].text())]), "42");
    assert_eq!(json!([run["executor"], run["cost_microcents"]]), json!(["plain", yard.model.bill()]));
    let stages = team.all(&format!("/v1/tasks?parent_id={}&assigned_to=developer", run.id())).await;
    assert_eq!(stages.each("executor"), ["plain", "plain"]);
    let messages = team.messages(&stages[0]).await;
    assert_eq!(messages.each("role"), ["user", "assistant", "tool", "assistant"]);
    assert_eq!(messages.each("content")[2..], ["written", "Fixed."]);
    assert_has(team.happenings("agent.tool_call").await.to_string(), "echo 42");
    assert_eq!(team.happenings("loop.executor").await.each("executor"), ["plain"]);
}

#[tokio::test]
async fn only_the_operators_executors_run_and_only_as_an_agent_that_may_run_anything() {
    let yard = yard().await;
    let team = yard.tenant().await.working_on(&yard.origin()).await;
    assert_eq!(team.all("/v1/executors").await.each("id"), ["asking", "codex-sdk", "plain", "shell"]);
    assert_has(cli(&yard, &["executors"]).await.exits(0), "each call");
    let task = |more: Value| team.post("/v1/tasks", json!({"title": "t"}).and(more));
    task(json!({"executor": "plane"})).await.refused(422, "plain");
    team.put("/v1/agents/reader", json!({"system_prompt": "Read.", "tools": ["read_file"]})).await.ok();
    task(json!({"executor": "plain", "assigned_to": "reader"})).await.refused(422, "the glob `*`");
    assert_eq!(
        team.post_ticket(json!({"executor": "claude-agent-sdk"})).await.is(422)["code"],
        "unsupported_executor"
    );
    team.patch("/v1/settings", json!({"loop_engineering": {"executor": "acp"}})).await.refused(422, "acp");

    let failed = team.finished(&file(&team, "codex-sdk", json!({})).await).await;
    assert_has(failed["error"]["message"].text(), "speaks \"openai-responses\"");
    let team = team.with(json!({"default_model": {"provider": "responses", "model": "m"}})).await;
    let failed = team.finished(&file(&team, "codex-sdk", json!({})).await).await;
    assert_eq!(failed["error"]["code"], "tool_failed");
    assert_has(failed["error"]["message"].text(), "read_only_paths");
}

#[tokio::test]
async fn it_gets_a_token_for_one_attempt_and_never_the_providers_key() {
    let yard = yard().await;
    let team = yard.tenant().await;
    let seen = shell(&team, "env").await;
    assert_lacks(seen["result"].text(), "canary");
    assert_lacks(seen["result"].text(), "[redacted]");
    assert_has(seen["result"].text(), "NOTE=m at http://127.0.0.1:");

    let token = seen["result"].text().lines().find_map(|line| line.strip_prefix("OPENAI_API_KEY=")).unwrap();
    let with_the_old_one =
        shell(&team, &format!("ANTHROPIC_API_KEY={token}; {}", post("chat/completions", &chat()))).await;
    assert!(with_the_old_one["result"].text().ends_with("401"), "{with_the_old_one}");
    assert_eq!(team.with_key(token).get("/v1/tasks").await.status, 401);
    assert!(yard.model.requests().is_empty());
}

#[tokio::test]
async fn each_protocols_stream_passes_unchanged_and_is_billed() {
    let yard = yard().await;
    let team = yard.tenant().await;
    let mut agent = team.get("/v1/agents/assistant").await.ok();
    agent["fallback_chain"] =
        json!([{"provider": "responses", "model": "m"}, {"provider": "anthropic", "model": "m"}]);
    team.put("/v1/agents/assistant", agent).await.ok();
    team.put("/v1/secrets/kept", json!({"value": "a-secret-of-the-tenant"})).await.ok();
    let text = json!([{"type": "text", "text": "u"}]);
    for (route, limit, body) in [
        ("chat/completions", "max_tokens", chat()),
        (
            "responses",
            "max_output_tokens",
            json!({"model": "m", "instructions": "s", "input": [{"role": "user", "content": "u"}]}),
        ),
        (
            "messages",
            "max_tokens",
            json!({"model": "m", "system": text, "messages": [{"role": "user", "content": text}]}),
        ),
    ] {
        let before = yard.model.bill();
        // The secret is put together inside, as if it had been read from a file.
        let line = post(route, &body.and(json!({"user": "a-secret-of-''the-tenant"})));
        let task = shell(&team, &format!("{line} > got")).await;
        let sent = yard.model.last();
        assert_eq!(
            team.file_of(&task, "got").await.unwrap(),
            yard.model.stream_for(route, &sent, "Done.") + " 200"
        );
        assert_eq!(
            json!([sent.body[limit], task["cost_microcents"]]),
            json!([16384, yard.model.bill() - before]),
            "{route}"
        );
        assert_lacks(sent.body.to_string(), "a-secret");
        assert_has(format!("{:?}", sent.headers), "canary-model-key");
    }
}

#[tokio::test]
async fn a_request_whose_price_has_no_bound_never_reaches_the_provider() {
    let yard = yard().await;
    let team = yard.tenant().await;
    for (more, naming) in [
        (json!({"n": 3}), "`n`"),
        (json!({"tools": [{"type": "web_search"}]}), "run by the provider"),
        (json!({"model": "unheard-of"}), "price"),
    ] {
        let task = shell(&team, &post("chat/completions", &chat().and(more))).await;
        assert_has(task["result"].text(), naming);
        assert!(task["result"].text().ends_with("400"), "{task}");
    }
    assert!(yard.model.requests().is_empty());
}

#[tokio::test]
async fn the_cap_holds_for_an_agent_that_would_never_stop_and_on_exceed_is_followed() {
    let yard = yard().await;
    let team = yard.tenant().await;
    let mut agent = team.get("/v1/agents/assistant").await.ok();
    agent["max_tokens"] = 100.into();
    team.put("/v1/agents/assistant", agent).await.ok();
    yard.model.script([run_command("echo x >> tally")]);

    let task = file(&team, "plain", json!({"budget_usd": 0.015})).await;
    let approval = team.next_approval(&task).await;
    let paid = yard.model.requests().len();
    assert_eq!(
        json!([approval["kind"], team.task(&task).await["cost_microcents"]]),
        json!(["budget", yard.model.bill()])
    );
    assert!(paid > 2 && yard.model.bill() <= 1_500_000, "{paid} calls for {}", yard.model.bill());
    yard.model.script_for(RESTARTED, [say("Enough.")]);
    team.decide(&approval, "approve", None).await.ok();
    assert_eq!(team.finished(&task).await["result"], "Enough.");
    assert_eq!(team.file_of(&task, "tally").await.unwrap().lines().count(), paid);

    let team = team.with(json!({"budget": {"on_exceed": "fail"}})).await;
    let (before, for_ever) =
        (yard.model.bill(), format!("while true; do {}; done", post("chat/completions", &chat())));
    let task = team
        .finished(&file(&team, "shell", json!({"description": for_ever, "budget_usd": 0.004})).await)
        .await;
    assert_eq!(task["error"]["code"], "budget_exceeded");
    assert!((1..=400_000).contains(&(yard.model.bill() - before)));
}

#[tokio::test]
async fn under_supervision_the_start_of_one_that_cannot_ask_is_the_approval() {
    let yard = yard().await;
    let team = yard.tenant().await.supervised().await;
    yard.model.script([run_command("touch proof"), say("Touched.")]);
    let refused = file(&team, "plain", json!({})).await;
    let approval = team.next_approval(&refused).await;
    assert_eq!(approval["action"]["executor"], "plain");
    assert_has(approval["action"]["command"].to_string(), "outside.py");
    team.decide(&approval, "reject", None).await.ok();
    assert_eq!(team.finished(&refused).await["error"]["code"], "rejected");
    assert!(yard.model.requests().is_empty());

    let task = file(&team, "plain", json!({})).await;
    team.approve_next(&task).await;
    assert_eq!(team.finished(&task).await["result"], "Touched.");
}

#[tokio::test]
async fn an_acp_agents_requests_become_approvals_of_exactly_that_call() {
    let yard = yard().await;
    let team = yard.tenant().await;
    yard.model.script([run_command("touch first"), say("Touched.")]);
    let unasked = team.finished(&file(&team, "asking", json!({})).await).await;
    assert_eq!(team.tool_results(&unasked).await.each("tool"), ["read", "run_command"]);
    assert_eq!(json!([unasked["result"], team.file_of(&unasked, "first").await]), json!(["Touched.", ""]));

    let team = team.supervised().await;
    yard.model.script_for("A person approved it", [run_command("touch first"), run_command("touch second")]);
    yard.model.script_for("They said: Not that.", [run_command("touch second"), say("I did without.")]);
    let task = file(&team, "asking", json!({})).await;
    let approval = team.next_approval(&task).await;
    assert_eq!(approval["action"]["arguments"]["input"], json!({"command": "touch first"}));
    assert_eq!(team.file_of(&task, "first").await, None);
    team.decide(&approval, "approve", None).await.ok();
    let approval = team.next_approval(&task).await;
    assert_eq!(approval["summary"], "execute: touch second");
    team.decide(&approval, "reject", Some("Not that.")).await.ok();

    assert_eq!(team.finished(&task).await["result"], "I did without.");
    yard.model.assert_last_result_has("Refused.");
    assert_eq!(team.all(&format!("/v1/tasks/{}/files", task.id())).await.each("path"), ["first"]);
}

#[tokio::test]
async fn after_a_crash_it_starts_again_in_the_restored_workspace_and_is_told_what_was_done() {
    let mut yard = yard().await;
    let team = yard.tenant().await;
    yard.model.script([run_command("echo kept > one; echo made-one"), run_command("touch half; sleep 600")]);
    yard.model.script_for(RESTARTED, [run_command("ls"), say("Carried on.")]);
    let task = file(&team, "plain", json!({})).await;
    yard.file_appears("half").await;
    team.socket("after=0&types=agent.tool_call")
        .await
        .until(|event| event.to_string().contains("half"))
        .await;
    yard.crash_and_restart().await;

    assert_eq!(team.finished(&task).await["result"], "Carried on.");
    assert_eq!(yard.model.last().results, ["one"]);
    ["made-one", "Outcome unknown"].into_iter().for_each(|part| assert_has(&yard.model.last().user[0], part));
    assert_eq!(team.task(&task).await["cost_microcents"], yard.model.bill());
}

#[tokio::test]
async fn comments_cancels_paths_and_output_schemas_hold_for_it_too() {
    let yard = yard().await;
    let team = yard.tenant().await;
    let mut agent = team.get("/v1/agents/assistant").await.ok();
    agent["paths"] = json!({"deny": ["locked"]});
    team.put("/v1/agents/assistant", agent).await.ok();
    let gate = Gate::default();
    yard.model.script([run_command("true").after(&gate), say("Too late.")]);
    yard.model.script_for("Use metres.", [run_command("touch locked")]);
    yard.model.script_for("were undone", [say("Not JSON.")]);
    yard.model.script_for("only the JSON", [say("{}")]);
    let task = file(&team, "plain", json!({"output_schema": {"type": "object"}})).await;
    yard.model.has_been_asked(1).await;
    team.comment(&task, "Use metres.").await;
    gate.open();
    assert_eq!(team.finished(&task).await["output"], json!({}));
    assert_eq!(team.file_of(&task, "locked").await, None);

    let task = file(&team, "shell", json!({"description": "touch begun; sleep 600"})).await;
    yard.file_appears("begun").await;
    team.steer(&task, "cancel").await.ok();
    eventually("its last step", async || team.file_of(&task, "begun").await.is_some()).await;
}

#[tokio::test]
async fn a_request_on_the_side_is_charged_and_leaves_the_open_call_its_result() {
    let yard = yard().await;
    let team = yard.tenant().await;
    let aside = format!("{} > /dev/null; echo real-result", post("chat/completions", &chat()));
    yard.model.script([say("A title.")]);
    yard.model.script_for("An outside agent", [run_command(&aside), say("Done.")]);
    let task = team.finished(&file(&team, "plain", json!({})).await).await;
    assert_eq!(team.tool_results(&task).await.each("content"), ["real-result"]);
    assert_eq!(
        json!([task["turns"], task["cost_microcents"], yard.model.requests().len()]),
        json!([2, yard.model.bill(), 3])
    );
}

#[tokio::test]
async fn an_outside_developer_reaches_the_listed_hosts_and_is_told_what_our_own_would_be() {
    let (shop, registry) = (Shop::at(yard().await).await, Site::start(|_| "42\n").await);
    shop.origin.commit(&[(".gitignore", "*.log\n")]);
    shop.register(json!({"allowed_domains": ["localhost"]})).await;
    shop.team.patch("/v1/settings", json!({"loop_engineering": {"executor": "plain"}})).await.ok();
    let developer = shop.team.get("/v1/agents/developer").await.ok().and(json!({"max_tool_rounds": 3}));
    shop.team.put("/v1/agents/developer", developer).await.ok();
    let download = format!("curl -fsS {} > answer", registry.url.replace("127.0.0.1", "localhost"));
    shop.developer(["touch notes.log", &download, "true"].map(run_command));

    assert_eq!(shop.origin.changed_on(&shop.branch().await), ["answer"]);

    let told = shop.yard.model.requests_of(Model::DEVELOPER).pop().unwrap().user;
    assert_has(&told[1], "a check made it: notes.log");
    assert_has(&told[2], "You have 1 of 3 rounds of tool calls left");
    assert_eq!(told.len(), 3);
}

#[tokio::test]
async fn its_hold_counts_bytes_only_for_what_the_provider_has_not_counted() {
    let yard = yard().await;
    let (team, gate) = (yard.tenant().await, Gate::default());
    let mut body = chat().and(json!({"max_tokens": 1}));
    body["messages"][1]["content"] = "word ".repeat(4000).into();
    let first = post("chat/completions", &body);
    body["messages"].as_array_mut().unwrap().extend([
        json!({"role": "assistant", "content": "Done."}),
        json!({"role": "user", "content": "More"}),
    ]);
    yard.model.first([say("Done."), say("Done.").after(&gate)]);
    let task =
        file(&team, "shell", json!({"description": format!("{first}; {}", post("chat/completions", &body))}))
            .await;
    yard.model.has_been_asked(2).await;

    let held_tokens = team.get("/v1/budget").await.ok()["held_microcents"].as_u64().unwrap() / 100;

    let counted = yard.model.last().input_tokens();
    assert!((counted..counted + 1500).contains(&held_tokens), "{held_tokens} for {counted}");
    gate.open();
    team.finished(&task).await;
}

#[tokio::test]
async fn one_that_gives_up_during_an_outage_is_started_again_after_it() {
    let yard = yard().await;
    let team = yard.tenant().await;
    yard.model.first([
        fail_with(529, "Overloaded"),
        fail_with(503, "Overloaded"),
        fail_with(503, "Overloaded"),
    ]);

    let task = team.finished(&file(&team, "plain", json!({})).await).await;

    assert_eq!(json!([task["status"], task["retries"]]), json!(["completed", 0]), "{task}");
}
