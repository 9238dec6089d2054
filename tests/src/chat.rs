//! Sessions and workflows from the command line.

use crate::harness::*;

#[tokio::test]
async fn a_chat_is_exported_and_run() {
    let yard = Yard::start().await;
    let team = yard.default_tenant();
    yard.model.script([say("First answer."), say("Second answer.")]);
    assert_has(piped(&yard, &["chat"], "Hello \\\nthere\n").await.exits(0), "First answer.\n");
    let resumed = piped(&yard, &["chat", "--resume"], "//again\n/export kept.yaml\n").await.exits(0);
    assert!(
        resumed.contains("> Hello \nthere") && resumed.matches("Second answer.").count() == 1,
        "{resumed}"
    );
    assert_eq!(yard.model.last().user, ["Hello \nthere", "/again"]);

    let session = cli(&yard, &["sessions", "--json"]).await.json(0)["items"][0].take();
    let kept = std::fs::read_to_string(yard.folder().join("kept.yaml")).unwrap();
    assert_eq!(cli(&yard, &["sessions", "export", session.id()]).await.stdout, kept);
    assert_has(cli(&yard, &["sessions", "export", session.id(), "-o", "kept.yaml"]).await.exits(2), "exists");
    assert_has(cli(&yard, &["workflows", "run", "kept.yaml"]).await.exits(0), "output:\n    First answer.");

    // A member may run a file that is stored as it is.
    let mut as_member = yard.command(&["workflows", "run", "kept.yaml", "--json"]);
    as_member.env("TASKYARD_KEY", &team.colleague("member").await.key);
    let ran = run(as_member).await;
    let events: Value = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!((ran.code, events.each("type").pop()), (0, Some("run.completed")));
    assert_eq!(events, team.all(&format!("/v1/events?run_id={}", events[0]["run_id"].text())).await);
}

#[tokio::test]
async fn on_a_terminal_a_line_is_edited_and_a_patch_is_approved_inline() {
    let yard = Yard::start().await;
    let origin = yard.origin();
    yard.set_terms(&yard.default_tenant(), json!({"local_paths": [origin.path()]})).await;
    yard.default_tenant().working_on(&origin).await;
    yard.model.script([write_file("answer", "42\n"), say("Mended.")]);

    // Ctrl-A goes to the start of the line.
    let dialogue =
        &[("> ", "it\x01Mend "), ("Approve?", "y"), ("\x1b[?2004h", "/diff"), ("\x1b[?2004h", "/quit")];
    let said = converse(yard.command(&["chat", "--repo", "acme/api"]), dialogue).await.exits(0);
    assert_eq!(yard.model.last().user, ["Mend it"]);
    assert!(said.matches("+42").count() == 2 && said.contains("Mended."), "{said}");
}

#[tokio::test]
async fn a_run_takes_typed_inputs_and_asks_at_its_gates() {
    let yard = Yard::start().await;
    let input = |name: &str, kind: &str| json!({"name": name, "type": kind});
    let file = json!({"schema_version": "1.0", "workflow": {
        "id": "w",
        "inputs": [input("n", "number"), input("zip", "string"), input("text", "string")],
        "nodes": [gate("ask").and(json!({"gate_type": "input"})), transform("t", "[inputs.n, inputs.zip, inputs.text, run.outputs.ask.payload].map((it) => JSON.stringify(it)).join()"), output("end")],
        "edges": edges("ask>t>end"),
    }});
    std::fs::write(yard.folder().join("w.yaml"), file.to_string()).unwrap();
    std::fs::write(yard.folder().join("text"), "a=b").unwrap();
    let arguments =
        ["workflows", "run", "w.yaml", "--input", "n=2.5", "--input", "zip=123", "--input-file", "text=text"];

    assert_has(cli(&yard, &["workflows", "run", "w.yaml", "--input", "n=two"]).await.exits(2), "`inputs.n`");
    let said =
        converse(yard.command(&arguments), &[("Approve?", "y"), ("Your input", "blue")]).await.exits(0);
    assert_has(said, r#"2.5,"123","a=b","blue""#);

    assert_has(cli(&yard, &["workflows", "run", "w"]).await.exits(3), "taskyard approve");
    let approval = cli(&yard, &["approvals", "--json"]).await.json(0)["items"][0].take();
    cli(&yard, &["approve", approval.id(), "--payload", "[1]"]).await.exits(0);
    assert_has(cli(&yard, &["tasks", "watch", approval["run_id"].text()]).await.exits(0), ",,,[1]");
}
