//! What real providers and ticket systems have sent, read by the real server.

use std::fs;
use std::path::PathBuf;

use crate::harness::*;

fn samples(folder: &str, suffix: &str) -> Vec<PathBuf> {
    let root = PathBuf::from(std::env::var_os("TASKYARD_SAMPLES").unwrap()).join(folder);
    let found: Vec<_> = root
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.to_str().unwrap().ends_with(suffix))
        .collect();
    assert!(!found.is_empty(), "{} holds no samples", root.display());
    found
}

/// Runs a task whose first request gets `step`, up to the point where that has been recorded.
async fn first_events(yard: &Yard, provider: &str, step: Step) -> (Team, Value, Value) {
    let team = yard.tenant().await.with(json!({"default_model": {"provider": provider, "model": "m"}})).await;
    yard.model.first([step]);
    let task = team.file_task("Replay").await;
    let mut feed = team.socket("after=0&types=task.status_changed").await;
    let change = feed.until(|event| event["data"]["from"] == "in_progress").await;
    team.steer(&task, "cancel").await;
    (team, task, change["data"].clone())
}

#[tokio::test]
#[ignore = "needs recorded replies in TASKYARD_SAMPLES"]
async fn every_recorded_stream_reads_as_expected() {
    let yard = Yard::start().await;
    for expectation in samples("streams", ".expect.json") {
        let expected: Value = serde_json::from_slice(&fs::read(&expectation).unwrap()).unwrap();
        let name = expectation.to_str().unwrap().trim_end_matches(".expect.json");
        let (kind, body) = match fs::read(format!("{name}.sse")) {
            Ok(body) => ("text/event-stream", body),
            Err(_) => ("application/json", fs::read(format!("{name}.json")).unwrap()),
        };
        let provider = expected["protocol"].text().trim_start_matches("openai-");
        let step = Step::Raw { status: 200, headers: vec![("content-type", kind.into())], body };

        let (team, task, change) = first_events(&yard, provider, step).await;

        let usage = team.all("/v1/events?types=cost.updated").await[0]["data"]["usage"].clone();
        let messages = team.messages(&task).await;
        let has_failed =
            change["waiting_on"]["reason"] == "provider" || task_failed_at_once(&change, &messages);
        let reply = if has_failed {
            json!({"content": "", "tool_calls": [], "stop": "error"})
        } else {
            messages[2].clone()
        };
        let calls: Value = reply["tool_calls"]
            .items()
            .iter()
            .map(|call| json!({"name": call["tool"], "arguments": call["arguments"]}))
            .collect();
        let mut read = json!({"protocol": expected["protocol"], "text": reply["content"], "tool_calls": calls, "stop": reply["stop"]});
        for count in ["input_tokens", "cached_input_tokens", "output_tokens"] {
            read[count] = usage[count].clone();
        }
        assert_eq!(read, expected, "{name}");
        // The scripted model refuses a history that does not pair, so this shows that the reply can be sent back.
        assert!(has_failed || reply["stop"] == "refusal" || change["to"] == "completed", "{name}: {change}");
    }
}

fn task_failed_at_once(change: &Value, messages: &Value) -> bool {
    change["to"] == "failed" && messages.items().len() == 2
}

#[tokio::test]
#[ignore = "needs recorded errors in TASKYARD_SAMPLES"]
async fn every_recorded_error_gets_its_remedy() {
    for path in samples("errors", ".json") {
        // A server for each, since a 429 holds back every later caller of its provider.
        let yard = Yard::start().await;
        let name = path.file_stem().unwrap().to_str().unwrap();
        let step = Step::Raw {
            status: name.rsplit('.').next().unwrap().parse().unwrap(),
            headers: Vec::new(),
            body: fs::read(&path).unwrap(),
        };

        let (.., change) = first_events(&yard, "chat", step).await;

        assert!(!yard.model.requests().is_empty(), "{name} was never replayed");
        match name.contains("context") {
            true => assert_eq!(change["error"]["code"], "context_overflow", "{name}"),
            false => assert_eq!(change["waiting_on"]["reason"], "provider", "{name}"),
        }
    }
}

/// Each payload that is about a ticket, the label to look for, and its outcome without and with a live run of that
/// ticket. Every other payload is ignored either way.
const PAYLOADS: [(&str, &str, &str, &str); 21] = [
    ("gitea.issue_comment.created", "bug", "ignored", "updated"),
    ("gitea.issues.label_updated", "bug", "started", "duplicate"),
    ("gitea.issues.opened", "bug", "ignored", "duplicate"),
    ("github.issue_comment.created", "bug", "ignored", "updated"),
    ("github.issue_comment.created-empty-issue-body", "bug", "ignored", "updated"),
    ("github.issues.edited", "bug", "ignored", "duplicate"),
    ("github.issues.labeled", "bug", "started", "duplicate"),
    ("github.issues.opened", "bug", "started", "duplicate"),
    ("github.issues.opened-null-body", "bug", "started", "duplicate"),
    ("github.issues.unlabeled", "bug", "ignored", "updated"),
    ("gitlab.issue.open", "critical", "ignored", "duplicate"),
    ("gitlab.issue.update-edited", "critical", "ignored", "updated"),
    ("gitlab.issue.update-labeled", "critical", "started", "duplicate"),
    ("gitlab.note.issue", "critical", "ignored", "updated"),
    ("jira.comment_created", "test-label", "ignored", "updated"),
    ("jira.issue_created", "test-label", "started", "duplicate"),
    ("jira.issue_created-empty-description", "test-label", "started", "duplicate"),
    ("jira.issue_updated-labels", "sad", "started", "duplicate"),
    ("linear.issue.create-no-description", "bug", "ignored", "ignored"),
    ("linear.issue.create-with-labels", "bug", "started", "duplicate"),
    ("linear.issue.update-title", "bug", "ignored", "updated"),
];

#[tokio::test]
#[ignore = "needs recorded webhooks in TASKYARD_SAMPLES"]
async fn every_recorded_webhook_has_its_outcome() {
    let yard = Yard::start().await;
    let (origin, paths) = (yard.origin(), samples("webhooks", ".json"));
    let name_of = |path: &PathBuf| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let hook = |name: &str| {
        let (path, parts) =
            (paths.iter().find(|path| name_of(path) == name).unwrap(), Vec::from_iter(name.split('.')));
        Hook::new(parts[0], parts[1], fs::read_to_string(path).unwrap())
    };
    let mut wrong = Vec::new();
    for name in paths.iter().map(name_of) {
        let known = PAYLOADS.into_iter().find(|(known, ..)| *known == name);
        let (_, label, alone, with_run) = known.unwrap_or(("", "bug", "ignored", "ignored"));
        let kind = hook(&name).kind;
        let starter = PAYLOADS
            .iter()
            .find(|it| it.0.starts_with(&kind) && (it.1, it.2) == (label, "started"))
            .unwrap()
            .0;
        let team = yard.tenant().await.working_on(&origin).await;
        let team = team.with(json!({"loop_engineering": {"human_gates": ["before-dev"]}})).await;
        team.add_source(&kind, json!({"label": label, "repo": "acme/api"})).await;

        let first = team.try_deliver(&hook(&name)).await.is(200);
        if first["outcome"] != "started" {
            team.start_by(&hook(starter)).await;
        }
        let second = team.try_deliver(&hook(&name)).await.is(200);

        assert_lacks(first["reason"].text(), "cannot be read");
        if (first["outcome"].text(), second["outcome"].text()) != (alone, with_run) {
            wrong.push(format!("{name}: {first} {second}"));
        }
        assert_eq!(team.all("/v1/loop-runs").await.items().len(), 1, "{name}");
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
#[ignore = "needs the public bundles of TASKYARD_SAMPLES"]
async fn public_squads_install_unchanged_and_a_second_run_reads_the_firsts_notes() {
    let mut yard = Yard::start().await;
    let team = yard.default_tenant();
    for bundle in samples("squads", "") {
        assert_has(
            cli(&yard, &["squads", "install", bundle.to_str().unwrap()]).await.exits(0),
            "held for team.",
        );
    }
    for key in ["team.target_domain", "team.target_keywords"] {
        team.put(&format!("/v1/secrets/{key}"), json!({"value": "example.org", "plain": true})).await.ok();
    }
    team.put("/v1/secrets/github", json!({"value": "a-token", "hosts": ["github.com"]})).await.ok();
    let notes = "memory/2026-01-31.md";
    let skill = call("load_skill", json!({"name": "geo-llmseo-playbook"}));
    yard.model.script([
        skill,
        call("read_file", json!({"path": notes})),
        write_file(notes, "Cited twice."),
        say("NO_REPLY"),
    ]);

    for (outcome, read) in [("failed", "no such note"), ("ok", "Cited twice.")] {
        let run =
            team.finished(&yard.miss_a_slot(&team, "squad.ai-seo-squad.daily-citation-audit").await).await;
        let results = team.tool_results(&run).await;
        assert_eq!(results.each("outcome"), ["ok", outcome, "ok"]);
        assert_has(results[1]["content"].text(), read);
    }
}
