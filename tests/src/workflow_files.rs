//! Storing workflow files, and a run's inputs.

use crate::harness::*;

const FILE: &str = "\
schema_version: 1.0
workflow:
  id: w
  metadata: {owner: web, none: null}
  nodes:
    - &first
      id: a
      type: transform
      transform: |
        const lines = `one
        two`;
        lines
    - {<<: *first, id: b}
    - {id: end, type: output}
  edges: [{from: a, to: end}, {from: b, to: end}]
";

const BAD_FILE: &str = r#"schema_version: "1.0"
workflow:
  id: other
  max_paralel: 3
  inputs:
    - {name: token, type: secret}
    - {name: size, type: number, default: big}
  context:
    - {key: near, value: "{{ inputs.token }}"}
    - {key: far, value: "{{ ctx.near | default('') }}"}
  nodes:
    - {id: a, type: agent, agent_ref: asistant, prompt_template: "{{ ctx.far }}"}
    - {id: b, type: agent, agent_ref: planner, prompt_template: x, tools: [write_file], model: made-up}
    - {id: c, type: transfrom}
    - {id: d, type: transform, transform: "1 +", timeout: 1}
    - {id: e, type: condition, expression: "1", branches: [{when: 1, target_node: gone}]}
    - {id: f, type: human_gate, message_template: "{{ inputs | json }} {{ run.outputs.g }}"}
    - {id: g, type: output}
  edges:
    - {from: e, to: d}
    - {from: f, to: g}
"#;

#[tokio::test]
async fn a_bad_file_gets_every_fault_at_once_with_its_place() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    // Each with the text at its place, and whether only a server can know it.
    let expected = [
        ("other", "differs from `w`", true),
        ("max_paralel", "did you mean `max_parallel`", false),
        ("big", "not of type \"number\"", false),
        ("asistant", "did you mean `assistant`", true),
        ("\"{{ ctx.far", "`ctx.far`, which reads `ctx.near`, which reads the secret input `token`", false),
        ("write_file", "can only narrow", true),
        ("made-up", "made-up", true),
        ("transfrom", "did you mean `transform`", false),
        ("\"1 +", "SyntaxError", false),
        ("timeout", "unknown key `timeout`", false),
        ("gone", "no node is named `gone`", false),
        ("{id: f", "`gate_type` is missing", false),
        ("{id: f", "f → g → f", false),
        ("\"{{ inputs |", "reads the secret input `token`", false),
        ("{from: e", "only by its `branches`", false),
    ];
    let check = |faults: &Value, is_offline: bool| {
        let expected: Vec<_> =
            expected.iter().filter(|(.., needs_server)| !(is_offline && *needs_server)).collect();
        assert_eq!(faults.items().len(), expected.len(), "{faults:#}");
        for (fault, (there, said, _)) in faults.items().iter().zip(expected) {
            let line = BAD_FILE.lines().nth(fault["line"].number() as usize - 1).unwrap();
            assert!(line[fault["column"].number() as usize - 1..].starts_with(there), "{fault}");
            assert_has(fault["message"].text(), said);
        }
    };

    let saved_on_windows = format!("\u{FEFF}{}", BAD_FILE.replace('\n', "\r\n"));
    check(&team.put_yaml("w", saved_on_windows).await.is(422)["faults"], false);
    team.get("/v1/workflows/w").await.is(404);

    let offline = Yard::prepare().await;
    std::fs::write(offline.folder().join("bad.yaml"), BAD_FILE).unwrap();
    check(
        &cli(&offline, &["workflows", "validate", "bad.yaml", "--json"]).await.json(2)["items"][0]["faults"],
        true,
    );
    assert_has(
        cli(&offline, &["workflows", "validate", "bad.yaml"]).await.exits(2),
        "bad.yaml:4:3: unknown key",
    );
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved_and_one_past_a_limit_is_refused() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    for saved in [FILE.to_owned(), format!("\u{FEFF}{}", FILE.replace('\n', "\r\n"))] {
        let stored = team.put_yaml("w", saved.clone()).await.ok();
        assert_eq!(
            (&stored["source"], &stored["metadata"]),
            (&json!(saved), &json!({"owner": "web", "none": null}))
        );
        let run = team.flow_at_rest(&team.launch("w", json!({})).await.ok()).await;
        assert_eq!(run["outputs"]["end"], json!({"a": "one\ntwo", "b": "one\ntwo"}));
    }

    let with_metadata = |metadata: String| FILE.replace("{owner: web, none: null}", &metadata);
    let wide = with_metadata(format!("[&a {}, {}]", "x".repeat(100_000), "*a,".repeat(30)));
    let deep = with_metadata(format!("{}{}", "[".repeat(10_000), "]".repeat(10_000)));
    team.put_yaml("w", with_metadata(format!("{}{}", "[".repeat(60), "]".repeat(60)))).await.ok();
    for (file, said) in [
        (wide, "too large"),
        (deep, "line 4"),
        (FILE.replace("web", "\"\\0\""), "NUL"),
        (String::new(), "a mapping"),
    ] {
        team.put_yaml("w", file).await.refused(422, said);
    }
    team.put_yaml("w", FILE.encode_utf16().flat_map(u16::to_le_bytes).chain([0xFF]).collect::<Vec<_>>())
        .await
        .refused(422, "UTF-8");
    let nodes: Value = (0..501).map(|n| json!({"id": format!("n{n}"), "type": "input"})).collect();
    team.put_workflow(json!({"nodes": nodes})).await.refused(422, "may have 500");
    team.put_workflow(json!({"nodes": [transform("a", "1")], "max_parallel": 65}))
        .await
        .refused(422, "from 1 to 64");
}

#[tokio::test]
async fn versions_are_kept_and_a_run_keeps_the_one_that_it_began_with() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    let version = |value: &str| json!({"nodes": [gate("ask"), transform("t", value), output("end")], "edges": edges("ask>t>end")});
    let first = team.put_workflow(version("1")).await.is(201);
    let run = team.launch("w", json!({})).await.ok();
    assert_eq!(team.put_workflow(version("1")).await.is(200), first);
    assert_eq!(team.put_workflow(version("2")).await.is(200)["version"], 2);

    let stale = team.request(Method::PUT, "/v1/workflows/w").header("if-match", "\"1\"").body(FILE);
    team.send(stale).await.refused(412, "outdated");
    assert_eq!(team.get("/v1/workflows/w/versions/1").await.ok(), first);
    assert_eq!(team.all("/v1/workflows/w/versions?limit=1").await.items().len(), 2);

    team.delete("/v1/workflows/w").await.is(204);
    assert_eq!(team.put_workflow(version("3")).await.is(201)["version"], 1);
    assert_eq!(team.all("/v1/workflows/w/versions").await.items().len(), 1);
    yard.crash_and_restart().await;
    team.approve_next(&run).await;
    assert_eq!(team.flow_at_rest(&run).await["outputs"]["end"], 1);
    assert_eq!(team.all("/v1/workflow-runs?workflow=w&status=completed").await.each("id"), [run.id()]);
}

#[tokio::test]
async fn bad_inputs_are_named_and_create_no_run() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let input = |name: &str, kind: &str, validation: Value| json!({"name": name, "type": kind, "validation": validation});
    let inputs = json!([
        {"name": "needed", "type": "boolean", "required": true},
        input("size", "number", json!({"min": 1, "max": 9})).and(json!({"default": 5})),
        input("code", "string", json!({"pattern": "^[a-zé]+$", "min_length": 2, "max_length": 3})),
        input("mail", "string", json!({"format": "email"})),
        input("tone", "string", json!({"enum": ["dry", "warm"]})),
    ]);
    team.put_workflow(json!({"inputs": inputs, "nodes": [{"id": "in", "type": "input"}]})).await.ok();

    for (name, value) in [
        ("needed", json!(null)),
        ("needed", json!("true")),
        ("size", json!(0)),
        ("size", json!(9.5)),
        ("size", json!("5")),
        ("code", json!("A1")),
        ("code", json!("a")),
        ("code", json!("abcd")),
        ("mail", json!("nobody")),
        ("tone", json!("loud")),
        ("sise", json!(1)),
    ] {
        team.launch("w", json!({"needed": true}).and(json!({name: value})))
            .await
            .refused(422, &format!("`inputs.{name}`"));
    }
    team.launch("w", json!({"size": 0})).await.refused(422, "is required; `inputs.size`");
    assert!(team.all("/v1/tasks").await.items().is_empty());

    let good = json!({"needed": false, "code": "ééé", "mail": "a@example.com"});
    let request = || {
        team.request(Method::POST, "/v1/workflows/w/runs?wait=60")
            .header("idempotency-key", "k")
            .json(&json!({"inputs": good}))
    };
    let run = team.send(request()).await.is(201);
    assert_eq!(run["nodes"]["in"]["output"], good.and(json!({"size": 5})));
    assert_eq!(team.send(request()).await.is(201), run);
}
