//! Triage, specs and dangerous areas: what must be settled before agents work, or before their work leaves.

use crate::harness::*;

const MINI: &str =
    "## Goal\nSay 42.\n## Acceptance Criteria\n- It says 42\n## Verification\nsh test.sh\n## Risk\nLow";

fn ticket(more: Value) -> Value {
    json!({"ticket": json!({"id": "412", "title": "The answer is wrong"}).and(more)})
}

/// Its runs stay at the gate `before-dev`.
async fn gated() -> (Yard, Origin, Team) {
    let (yard, origin, team) = Yard::with_repo().await;
    (yard, origin, team.with(json!({"loop_engineering": {"human_gates": ["before-dev"]}})).await)
}

#[tokio::test]
async fn the_request_beats_labels_and_labels_beat_the_sources_defaults() {
    let (_yard, team, forge) = on_forge("github").await;
    team.put("/v1/agents/specialist", json!({"system_prompt": "p"})).await.ok();
    let defaults = json!({"risk": "medium", "spec_level": "mini", "agent_profile": "specialist", "human_gates": ["before-pr"]});
    team.add_source("github", json!({"defaults": defaults})).await;
    let handling =
        |run: Value| json!(["risk", "spec_level", "agent_profile", "human_gates"].map(|field| &run[field]));
    let labels = ["Risk: High", "spec/none", "agent:developer", "gate::before-merge"];

    assert_eq!(
        handling(team.start_by(&forge.file_ticket()).await),
        json!(["medium", "mini", "specialist", ["before-pr"]])
    );

    let number = forge.open_issue("maintainer", "Labelled", "");
    labels.iter().for_each(|label| _ = forge.label(number, "triager", label));
    let run = team.start_by(&forge.label(number, "triager", "agent")).await;
    assert_eq!(handling(run), json!(["high", "none", "developer", ["spec", "before-merge"]]));

    let posted = ticket(json!({"labels": labels})).and(json!({"risk": "low", "spec_level": "mini"}));
    assert_eq!(
        handling(team.post_ticket(posted).await.is(201)),
        json!(["low", "mini", "developer", ["before-merge"]])
    );
    team.post_ticket(ticket(json!({"id": "413", "labels": ["risk:hihg"]}))).await.refused(422, "risk:hihg");
}

#[tokio::test]
async fn an_incomplete_spec_says_what_it_lacks_and_moves_on_when_it_is_filled_in() {
    let (yard, team, forge) = on_forge("github").await;
    team.add_source("github", json!({"defaults": {"spec_level": "mini"}})).await;
    let number =
        forge.open_issue("stranger", "Wrong", "### Goal\r\n\r\nSay 42.\r\n\r\n### Risk\r\n\r\n_No response_");
    let run = team.start_by(&forge.label(number, "triager", "agent")).await;

    assert_eq!((run["status"].text(), &run["waiting_on"]["needs_person"]), ("needs_spec", &json!(true)));
    forge.status_comment(number, "lacks Acceptance Criteria, Verification, Risk").await;
    team.deliver(&forge.comment(number, "stranger", MINI), "ignored").await;
    team.deliver(&forge.comment(number, "triager", "**Verification:** the tests\n**Risk:** low"), "updated")
        .await;
    forge.status_comment(number, "lacks Acceptance Criteria;").await;

    // Its author has no rights, so a person reads what they add.
    team.deliver(&forge.edit(number, "stranger", MINI), "updated").await;
    let run = team.run(&run).await;
    assert_eq!((run["status"].text(), &run["acceptance_criteria"]), ("spec_review", &json!(["It says 42"])));
    assert!(yard.model.requests().is_empty());
    team.approve_next(&run).await;
    yard.model.has_been_asked(1).await;
}

#[tokio::test]
async fn a_full_spec_is_read_from_the_repository_and_given_to_the_agents() {
    let (yard, origin, team) = gated().await;
    let post = async |body: &str| {
        team.post_ticket(ticket(json!({"body": body})).and(json!({"spec_level": "full"}))).await.ok()
    };
    let commit = |names: &[&str]| {
        names.iter().for_each(|name| {
            origin
                .commit(&[(&format!("specs/0412-answer/{name}.md"), &format!("\u{FEFF}- about {name}\r\n"))])
        });
    };

    let run = post("").await;
    assert_eq!(team.run_waits(&run, "specs/0412-slug/").await["status"], "needs_spec");
    commit(&["brief", "requirements", "tasks", "acceptance"]);
    post("Begun").await;
    team.run_waits(&run, "lacks design.md, decisions.md").await;
    commit(&["design", "decisions"]);
    post("Complete").await;

    assert_has(team.approve_next(&run).await["action"]["spec"].text(), "about decisions");
    assert_eq!(team.run(&run).await["acceptance_criteria"], json!(["about acceptance"]));
    yard.model.has_been_asked(2).await;
    assert_has(&yard.model.rounds()[0], "about design");
}

#[tokio::test]
async fn the_triage_agent_raises_risk_but_never_lowers_it_and_drafts_a_missing_spec() {
    let (yard, _origin, team) = gated().await;
    team.patch("/v1/settings", json!({"loop_engineering": {"triage_agent": "nobody"}}))
        .await
        .refused(422, "triage_agent");
    let team = team.with(json!({"loop_engineering": {"triage_agent": "planner"}})).await;
    let triage = async |id: &str, asked: Value, answer: Value| {
        yard.model.script_for("Triage the ticket", [say(&answer.to_string())]);
        let run = team.post_ticket(ticket(json!({"id": id})).and(asked)).await.is(201);
        assert_eq!(run["status"], "triage");
        team.run_at_rest(&run).await
    };

    let raised = triage("1", json!({}), json!({"risk": "high"})).await;
    assert_eq!((raised["risk"].text(), raised["status"].text()), ("high", "spec_review"));
    let kept = triage("2", json!({"risk": "medium"}), json!({"risk": "low"})).await;
    assert_eq!((kept["risk"].text(), kept["status"].text()), ("medium", "ready_for_dev"));

    let drafted = triage("3", json!({"spec_level": "mini"}), json!({"risk": "low", "spec": MINI})).await;
    assert_eq!(
        (drafted["status"].text(), &drafted["acceptance_criteria"]),
        ("spec_review", &json!(["It says 42"]))
    );
    assert_eq!(team.next_approval(&drafted).await["action"]["spec"], MINI);
}

#[tokio::test]
async fn a_dangerous_area_holds_the_run_until_a_person_signs_off_its_spec() {
    let (yard, _origin, team) = Yard::with_repo().await;
    let areas = json!({"billing": null, "ledger": {"paths": ["ledger/"], "labels": ["money"]}});
    let settings = json!({"loop_engineering": {"dangerous_areas": areas}, "autonomy": {"level": "full"}});
    std::fs::write(yard.folder().join("team.yaml"), json!({"settings": settings}).to_string()).unwrap();
    let mut apply = yard.command(&["apply", "-f", "team.yaml"]);
    apply.env("TASKYARD_URL", team.url()).env("TASKYARD_KEY", &team.key);
    run(apply).await.exits(0);

    for (id, more, area) in [
        ("1", json!({"labels": ["area: Terraform"]}), "terraform"),
        ("2", json!({"body": "See `src/auth/login.rs`."}), "auth"),
        ("3", json!({"labels": ["money", "billing"]}), "ledger"),
    ] {
        let run = team.post_ticket(ticket(more.and(json!({"id": id})))).await.is(201);
        assert_eq!((run["status"].text(), &run["dangerous_areas"]), ("spec_review", &json!([area])));
        let gate = team.next_approval(&run).await;
        assert_eq!((gate["action"]["gate"].text(), gate["risk"].text()), ("spec", "high"));
    }
    assert!(yard.model.requests().is_empty());
}

#[tokio::test]
async fn a_diff_that_strays_into_a_dangerous_area_needs_a_person_whatever_the_settings() {
    let (yard, origin, team) = Yard::with_repo().await;
    let team = team.with(json!({"external_actions": {"policy": "allow"}})).await;
    origin.commit(&[("db/migrations/1.sql", "CREATE TABLE t ();\n")]);
    yard.model.script_for(
        Model::DEVELOPER,
        [run_command("echo 42 > answer; mv db/migrations/1.sql harmless"), say("Done.")],
    );

    let run = team.post_ticket(json!({})).await.is(201);

    let push = team.next_approval(&run).await;
    assert_eq!(
        push["action"]["dangerous_paths"],
        json!([{"area": "migrations", "path": "db/migrations/1.sql"}])
    );
    assert!(origin.branches().is_empty());
    team.decide(&push, "approve", None).await.ok();
    assert_eq!(team.run_at_rest(&run).await["status"], "done");
}
