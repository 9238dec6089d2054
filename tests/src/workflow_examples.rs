//! Every workflow in `config/` and in the docs is run, and checked against the editors' schema.

use std::fs;

use crate::docs::{blocks, run_examples};
use crate::harness::*;

/// The simplest value that fits.
fn fitting(schema: &Value) -> Value {
    let field = |name: &Value| (name.text().to_owned(), fitting(&schema["properties"][name.text()]));
    match schema["type"].as_str() {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        Some("object") => schema["required"].as_array().into_iter().flatten().map(field).collect(),
        Some("array") => json!([]),
        Some("boolean") => json!(true),
        Some("number" | "integer") => json!(1),
        _ => json!("Done."),
    }
}

fn obliging() -> Step {
    Step::by(|seen| match seen.user[0].split_once("fits this schema, and nothing else:") {
        Some((_, schema)) => say(&fitting(&serde_json::from_str(schema).unwrap()).to_string()),
        None => say("Done."),
    })
}

async fn store(team: &Team, yaml: &str) -> String {
    let (schema, file) =
        (team.get("/workflow.schema.json").await.ok(), serde_saphyr::from_str::<Value>(yaml).unwrap());
    jsonschema::validate(&schema, &file).unwrap();
    team.put_yaml(file["workflow"].id(), yaml).await.ok().id().to_owned()
}

async fn shipped(team: &Team, name: &str) {
    store(team, &fs::read_to_string(project_root().join(format!("config/workflows/{name}.yaml"))).unwrap())
        .await;
}

async fn answer_gate(team: &Team, run: &Value, body: Value) -> Value {
    let approval = team.next_approval(run).await;
    team.post(&format!("/v1/approvals/{}/approve", approval.id()), body).await.ok()
}

#[tokio::test]
async fn the_examples_in_the_docs_run() {
    let yard = Yard::start().await;
    let (team, folder) = (yard.tenant().await, yard.folder().join("examples"));
    yard.model.script([obliging()]);
    team.put("/v1/secrets/deploy-hook", json!({"value": SIGNING_KEY})).await.ok();
    fs::create_dir(&folder).unwrap();
    let examples = [blocks("workflows.md", "yaml"), blocks("sessions.md", "yaml")].concat();
    assert!(!examples.is_empty());

    for yaml in examples {
        let id = store(&team, &yaml).await;
        let run = team.launch(&id, json!({})).await.ok();
        while team.at_rest(&run).await["waiting_on"]["needs_person"] == true {
            answer_gate(&team, &run, json!({"payload": "yes"})).await;
        }
        assert_eq!(team.flow(&run).await["status"], "completed", "{id}: {}", team.flow(&run).await);
        team.delete(&format!("/v1/workflows/{id}")).await.is(204);
        fs::write(folder.join(format!("{id}.yaml")), yaml).unwrap();
    }
    for page in ["workflows.md", "sessions.md"] {
        let (mut bash, programs) =
            (std::process::Command::new("bash"), binary().parent().unwrap().to_owned());
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        bash.current_dir(&folder)
            .env("PATH", path)
            .env("TASKYARD_KEY", &team.key)
            .stdin(std::process::Stdio::null());
        assert!(run_examples(&yard, page, bash).await > 0);
    }
}

#[tokio::test]
async fn the_published_schema_is_current_and_refuses_a_slip() {
    let yard = Yard::prepare().await;
    let schema = cli(&yard, &["workflows", "schema"]).await.json(0);
    let published = fs::read_to_string(project_root().join("config/workflow.schema.json")).unwrap();
    assert_eq!(
        schema,
        serde_json::from_str::<Value>(&published).unwrap(),
        "write it again with `taskyard workflows schema`"
    );

    let fits = |node: Value| {
        jsonschema::is_valid(
            &schema,
            &json!({"schema_version": 1.0, "workflow": {"id": "w", "nodes": [node]}}),
        )
    };
    assert!(
        fits(gate("g"))
            && !fits(gate("g").and(json!({"mesage": ""})))
            && !fits(json!({"id": "t", "type": "transform"}))
    );
    // The tests below are for these.
    assert_eq!(fs::read_dir(project_root().join("config/workflows")).unwrap().count(), 5);
}

#[tokio::test]
async fn the_code_review_asks_a_person_only_about_a_blocker() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    shipped(&team, "code-review").await;
    let review = async || team.launch("code-review", json!({"diff": "+let key = 1;"})).await.ok();
    let finds = |severity: &str| {
        say(&json!({"findings": [{"severity": severity, "place": "a.rs:1", "problem": "A key.", "remedy": "Move it."}]}).to_string())
    };
    yard.model.script([finds("nit")]);
    assert_eq!(team.flow_at_rest(&review().await).await["outputs"]["review"]["verdict"], "approved");

    yard.model.script_for("Your angle is security", [finds("blocker")]);
    let run = review().await;
    let approval = team.next_approval(&run).await;
    assert_has(approval["action"]["message"].text(), "- a.rs:1: A key.");
    team.decide(&approval, "request-changes", Some("Agreed.")).await.ok();
    let report = team.flow_at_rest(&run).await["outputs"]["review"].take();
    assert_eq!([&report["verdict"], &report["comment"]], ["changes_requested", "Agreed."]);
    assert_eq!(report["findings"].each("angle"), ["security", "correctness", "upkeep"]);
}

#[tokio::test]
async fn the_research_brief_cites_only_what_its_researchers_did() {
    let (yard, engine) = (
        Yard::start().await,
        Site::start(|_| axum::Json(json!({"results": [{"url": "https://a.example"}]}))).await,
    );
    let settings =
        json!({"autonomy": {"level": "full"}, "web_search": {"kind": "searxng", "url": engine.url}});
    let team = yard.tenant_with_loopback().await.with(settings).await;
    shipped(&team, "research-brief").await;
    let (found, invented) = (
        json!({"claim": "Yes.", "url": "https://a.example"}),
        json!({"claim": "Always.", "url": "https://b.example"}),
    );
    yard.model.script_for(
        "You research",
        [
            call("web_search", json!({"query": "q"})),
            say(&json!({"findings": [found], "gaps": []}).to_string()),
        ],
    );
    yard.model.script_for(
        "You write a brief",
        [say(&json!({"summary": "Yes.", "findings": [found, invented], "open_questions": ["Why?"]})
            .to_string())],
    );

    let run =
        team.flow_at_rest(&team.launch("research-brief", json!({"question": "Is it so?"})).await.ok()).await;
    let brief = json!({"summary": "Yes.", "findings": [found], "sources": ["https://a.example"], "open_questions": ["Why?", "Unsourced: Always."]});
    assert_eq!((&run["outputs"]["brief"], engine.visits().len()), (&brief, 2));
}

#[tokio::test]
async fn the_decision_keeps_its_dissent_whoever_decides() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    shipped(&team, "decision").await;
    let chooses = |option: &str| {
        say(&json!({"option": option, "reason": "Because.", "would_reconsider_if": "Not."}).to_string())
    };
    yard.model.script([chooses("Postgres")]);
    yard.model.script_for("those who will use", [chooses("Redis")]);

    for (decider, decision, dissent) in
        [("lead", "Postgres", vec!["users"]), ("person", "Redis", vec!["operations", "cost"])]
    {
        let run = team
            .launch(
                "decision",
                json!({"question": "Which queue?", "options": "Postgres, Redis", "decider": decider}),
            )
            .await
            .ok();
        if decider == "person" {
            let approve = format!("/v1/approvals/{}/approve", team.next_approval(&run).await.id());
            for wrong in [json!(" "), json!("Kafka"), json!(3.1)] {
                team.post(&approve, json!({"payload": wrong})).await.refused(422, "payload");
            }
            answer_gate(&team, &run, json!({"payload": " redis"})).await;
        }
        let record = team.flow_at_rest(&run).await["outputs"]["decision"].take();
        assert_eq!((record["decision"].text(), record["dissent"].each("adviser")), (decision, dissent));
    }
}

fn secretary(yard: &Yard) {
    yard.model
        .script_for("File each follow-up", [delegate("assistant", "Tell the users"), say("It is filed.")]);
}

#[tokio::test]
async fn the_meeting_has_bounded_rounds_keeps_its_dissent_and_files_what_follows() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    shipped(&team, "meeting").await;
    let chooses = |option: &str| {
        say(&json!({"option": option, "reason": format!("{option} is best."), "follow_up": "Tell the users"})
            .to_string())
    };
    let hold = async |decider: &str| {
        let run = team
            .launch(
                "meeting",
                json!({"question": "Which version?", "options": "3.1, 3.10", "decider": decider}),
            )
            .await
            .ok();
        if decider == "person" {
            answer_gate(&team, &run, json!({"payload": "3.10"})).await;
        }
        let run = team.flow_at_rest(&run).await;
        assert_eq!(run["outputs"]["follow-ups"], "It is filed.", "{run:#}");
        let minutes = &run["outputs"]["minutes"];
        json!([
            minutes["decision"],
            minutes["decided_by"],
            minutes["rounds"],
            minutes["dissent"].each("member")
        ])
    };
    yard.model.script([chooses("3.1")]);
    secretary(&yard);
    assert_eq!(hold("chair").await, json!(["3.1", "chair", 2, []]));
    assert_eq!(team.all("/v1/tasks?assigned_to=assistant").await.each("title"), ["Tell the users"]);

    yard.model.script_for("You are `users`", [chooses("3.10")]);
    assert_eq!(hold("vote").await, json!(["3.1", "vote", 3, ["users"]]));
    assert_has(&yard.model.requests_of("You are `cost`").pop().unwrap().user[0], "3.10 is best.");
    assert_eq!(hold("person").await, json!(["3.10", "admin", 3, ["operations", "cost"]]));
}

#[tokio::test]
async fn the_dispute_is_settled_by_a_jury_a_person_or_a_concession() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    shipped(&team, "dispute").await;
    let argues = |concedes: bool| say(&json!({"argument": "It is so.", "concedes": concedes}).to_string());
    let judges = |side: &str| say(&json!({"side": side, "reason": "Because."}).to_string());
    let settle = async |decider: &str| {
        let run = team
            .launch("dispute", json!({"first": "Use tabs", "second": "Use spaces", "decider": decider}))
            .await
            .ok();
        if decider == "person" {
            answer_gate(&team, &run, json!({"payload": "First"})).await;
        }
        let run = team.flow_at_rest(&run).await;
        assert_eq!(run["status"], "completed", "{run:#}");
        let settled = &run["outputs"]["settlement"];
        json!([settled["decision"], settled["decided_by"], settled["dissent"].each("by")])
    };
    yard.model.script_for("You argue", [argues(false)]);
    yard.model.script_for("You settle", [judges("second")]);
    yard.model.script_for("by the evidence", [judges("first")]);
    assert_eq!(settle("jury").await, json!(["Use spaces", "jury", ["first", "a juror"]]));
    assert_eq!(settle("person").await, json!(["Use tabs", "admin", ["second"]]));

    yard.model.script_for("You speak for `first`", [argues(true)]);
    assert_eq!(settle("arbiter").await, json!(["Use spaces", "concession", []]));
}
