//! Agents that file tasks for one another.

use crate::harness::*;

const WAIT: &str = "Waiting.";

async fn with_agents(yard: &Yard, ids: &[&str]) -> Team {
    let team = yard.tenant().await;
    for id in ids {
        team.hire(id, json!({})).await;
    }
    team
}

#[tokio::test]
async fn an_agent_waits_for_its_children_without_a_worker_and_pays_for_them() {
    let mut yard = Yard::start_with(json!({"workers": {"max_concurrent": 1}})).await;
    let (team, gate) = (with_agents(&yard, &["boss", "hand"]).await, Gate::default());
    let part = |title: &str| {
        (
            "create_task",
            json!({"assigned_to": "hand", "title": title, "context": "The brief", "priority": "urgent"}),
        )
    };
    yard.model
        .script_for("You are boss", [calls([part("Left"), part("Right")]), say(WAIT), say(r#"{"sum": 3}"#)]);
    yard.model.script_for("# Left", [say("One.").after(&gate)]);
    yard.model
        .script_for("# Right", [call("update_task_status", json!({"status": "done", "blocked_on": "Two."}))]);

    let task = team.file(json!({"title": "Add up", "assigned_to": "boss", "output_schema": {"required": ["sum"], "type": "object"}})).await;
    yard.model.has_been_asked(3).await;
    assert_eq!(team.task(&task).await["waiting_on"]["reason"], "children");
    gate.open();
    let task = team.finished(&task).await;

    let (children, told) = (team.children(&task).await, yard.model.last().user.join("\n"));
    assert_eq!((&task["output"], children.each("result")), (&json!({"sum": 3}), vec!["One.", "Two."]));
    assert_eq!(
        json!([children[0]["delegated"], children[0]["priority"], children[0]["created_by"]["id"]]),
        json!([true, "critical", "boss"])
    );
    assert!(told.contains("One.") && told.contains("Two."), "{told}");
    assert_eq!(task["cost_microcents"], yard.model.bill());

    // The child and the call's result share a commit.
    yard.model.script_for("You are boss", [delegate("hand", "Once"), say(WAIT).after(&Gate::default())]);
    let (asked, task) = (yard.model.requests().len(), team.give("boss", "Again").await);
    yard.model.has_been_asked(asked + 2).await;
    yard.model.script_for("You are boss", [say("Done.")]);
    yard.crash_and_restart().await;
    assert_eq!(team.children(&team.finished(&task).await).await.each("title"), ["Once"]);
}

#[tokio::test]
async fn two_agents_that_keep_delegating_to_each_other_are_stopped_within_their_budget() {
    let yard = Yard::start().await;
    let team =
        with_agents(&yard, &["ping", "pong"]).await.with(json!({"budget": {"on_exceed": "fail"}})).await;
    for (from, to) in [("ping", "pong"), ("pong", "ping")] {
        yard.model.script_for(
            &format!("You are {from}"),
            [Step::by(move |seen| delegate(to, &format!("Your turn, {}", seen.turn)))],
        );
    }

    let task = team
        .finished(&team.file(json!({"title": "Play", "assigned_to": "ping", "budget_usd": 0.2})).await)
        .await;

    assert_eq!(task["error"]["code"], "budget_exceeded");
    assert!(yard.model.bill() <= 20_000_000, "{}", yard.model.bill());
    let refusal =
        yard.model.requests_of("You are pong").into_iter().find_map(|seen| seen.results.first().cloned());
    assert_has(refusal.unwrap(), "work never goes back up");
    assert_eq!(team.all("/v1/tasks?assigned_to=ping").await.items().len(), 1);
}

#[tokio::test]
async fn each_guard_tells_the_agent_why() {
    let yard = Yard::start().await;
    let chain = ["l1", "l2", "l3", "l4", "l5", "l6"];
    let team = with_agents(&yard, &[&chain[..], &["boss", "hand"]].concat()).await;
    for pair in chain.windows(2) {
        yard.model.script_for(&format!("You are {}", pair[0]), [delegate(pair[1], "Deeper"), say("Done.")]);
    }
    assert_eq!(team.finished(&team.give("l1", "Dig").await).await["status"], "completed");
    assert_has(&yard.model.requests_of("You are l5")[1].results[0], "at most 5 deep");

    let team = team.with(json!({"delegation": {"max_children": 3, "max_per_minute": 2}})).await;
    let file = |to: &str, title: &str| ("create_task", json!({"assigned_to": to, "title": title}));
    let attempts = [
        (file("hnd", "A"), "`hand`?"),
        (file("boss", "A"), "never goes back up"),
        (file("hand", "A b"), "Filed task"),
        (file("hand", " a  B"), "filed this already"),
        (file("hand", "C"), "Filed task"),
        (file("hand", "D"), "`delegation.max_per_minute`"),
        (file("l6", "E"), "Filed task"),
        (file("l6", "F"), "`delegation.max_children`"),
        (("create_task", json!({"title": "G"})), "`assigned_to`: is needed"),
    ];
    yard.model.script_for("You are boss", [calls(attempts.clone().map(|(call, _)| call)), say("Done.")]);
    let task = team.finished(&team.give("boss", "Try").await).await;
    for (result, (_, said)) in team.tool_results(&task).await.each("content").into_iter().zip(attempts) {
        assert_has(result, said);
    }
}

#[tokio::test]
async fn a_child_never_has_more_rights_than_its_delegator() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let rights = json!({
        "delegated_tools": ["run_command", "write_file"], "allowed_command_globs": ["echo *"],
        "paths": {"deny": ["*.key"]}, "autonomy": {"level": "supervised"},
    });
    team.hire("boss", rights).await;
    yard.model.script_for(
        "You are boss",
        [
            calls([
                ("run_command", json!({"command": "echo a"})),
                ("create_task", json!({"assigned_to": "assistant", "title": "Do"})),
            ]),
            say("Done."),
        ],
    );
    let write = |path: &str| ("write_file", json!({"path": path, "content": "x"}));
    let run = |line: &str| ("run_command", json!({"command": line}));
    yard.model.script_for(
        "# Do",
        [
            calls([("read_file", json!({"path": "a"})), run("ls"), write("a.key"), run("echo allowed")]),
            say("Done."),
        ],
    );

    let task = team.give("boss", "Hand on").await;
    assert_eq!(team.approve_next(&task).await["summary"], "run_command: echo allowed");

    let child = team.children(&team.finished(&task).await).await[0].take();
    assert_eq!(team.tool_results(&child).await.each("outcome"), ["denied", "denied", "denied", "ok"]);
    let own = team.tool_results(&task).await;
    assert_eq!(own[0]["outcome"], "denied");
    assert_has(own[1]["content"].text(), "It works without read_file");
}

#[tokio::test]
async fn a_childs_question_wakes_its_delegator_who_answers_or_passes_it_to_a_person() {
    let yard = Yard::start().await;
    let team = with_agents(&yard, &["boss", "hand"]).await;
    yard.model.script_for("You are hand", [ask("Which colour?"), ask("May I spend more?"), say("Painted.")]);
    let boss = |seen: &Seen| {
        let is_asked = seen.user.iter().any(|it| it.contains("Which colour?"));
        match &seen.results[..] {
            [] => delegate("hand", "Paint"),
            [filed] if is_asked => call("add_task_comment", json!({"id": id_in(filed), "body": "Blue"})),
            _ => say(WAIT),
        }
    };
    yard.model.script_for("You are boss", [Step::by(boss)]);

    let task = team.at_rest(&team.give("boss", "Decorate").await).await;

    let child = team.children(&task).await[0].take();
    assert_eq!(
        json!([task["waiting_on"]["detail"], task["waiting_on"]["asked_by"]]),
        json!(["May I spend more?", child["id"]])
    );
    assert_eq!(team.happenings("task.attention").await.each("detail"), ["May I spend more?"]);
    team.comment(&task, "Yes").await;
    assert_eq!(team.finished(&task).await["status"], "completed");
    let heard = yard.model.requests_of("You are hand").pop().unwrap().user.join("\n");
    assert!(heard.contains("<untrusted source=\"agent\">\nBlue") && heard.contains("Yes"), "{heard}");
}

#[tokio::test]
async fn the_board_tools_reach_only_the_callers_own_work() {
    let yard = Yard::start().await;
    let team = with_agents(&yard, &["nosy"]).await;
    let other = team.file(json!({"title": "Private", "assigned_to": null})).await;
    let on = |tool, more: Value| (tool, json!({"id": other["id"]}).and(more));
    yard.model.script([
        calls([
            on("get_task", json!({})),
            on("list_events", json!({})),
            on("add_task_comment", json!({"body": "x"})),
            on("complete_task", json!({"result": "x"})),
            on("update_task_status", json!({"status": "cancelled"})),
            ("complete_task", json!({"result": " "})),
            ("list_tasks", json!({})),
            ("get_task", json!({})),
        ]),
        say("Done."),
    ]);

    let task = team.finished(&team.give("nosy", "Look about").await).await;

    let results = team.tool_results(&task).await;
    assert_eq!(
        results.each("outcome"),
        ["failed", "failed", "denied", "denied", "denied", "failed", "ok", "ok"]
    );
    assert_lacks(results.to_string(), "Private");
    assert_has(results[6]["content"].text(), "Look about");
    assert_eq!(team.task(&other).await, other);
}

#[tokio::test]
async fn childrens_changes_come_back_and_a_conflict_is_named() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    team.hire("boss", json!({"tools": ["create_task", "write_file"]})).await;
    let part = |title: &str| ("create_task", json!({"assigned_to": "assistant", "title": title}));
    yard.model.script_for(
        "You are boss",
        [write_file("shared", "start\n"), calls([part("left"), part("right")]), say(WAIT)],
    );
    for side in ["left", "right"] {
        yard.model.script_for(
            &format!("# {side}"),
            [write_file(side, side), write_file("shared", side), say("Done.")],
        );
    }

    let task = team.finished(&team.give("boss", "Build").await).await;

    assert_eq!(
        [team.file_of(&task, "left").await.unwrap(), team.file_of(&task, "right").await.unwrap()],
        ["left", "right"]
    );
    assert_has(team.file_of(&task, "shared").await.unwrap(), "<<<<<<<");
    assert_has(
        yard.model.last().user.concat(),
        "conflict markers to resolve:\n<untrusted source=\"tool\">\nshared",
    );
}
