//! An agent improves only on evidence.

use crate::harness::*;

const PROPOSER: &str = "You improve another agent's harness";
const ROUNDS: &str = "/v1/agents/solver/bank/rounds";

/// An agent with `shown` cases and one that is held out.
async fn school(yard: &Yard, origin: &Origin, team: &Team, shown: usize) {
    let agent =
        json!({"system_prompt": "You solve.", "tools": ["write_file", "read_file"], "max_tokens": 100});
    team.put("/v1/agents/solver", agent).await.ok();
    let case = json!({"agent": "solver", "repo": "acme/api", "commit": origin.git(&["rev-parse", "HEAD"]), "check": ["sh test.sh"]});
    for number in 0..shown {
        team.put(&format!("/v1/cases/c{number}"), case.and(json!({"brief": format!("Riddle {number}")})))
            .await
            .is(201);
    }
    team.put("/v1/cases/hidden", case.and(json!({"brief": "Riddle unseen", "held_out": true}))).await.is(201);
    // Only the held-out case is within the parent's reach.
    let solves = |seen: &Seen| {
        let is = |riddle: &str| seen.user[0].contains(&format!("Riddle {riddle}"));
        match ["Be careful", "Be hasty", "Be lucky", "Cram"]
            .iter()
            .position(|edit| seen.system.contains(edit))
        {
            Some(0) => true,
            Some(1) => false,
            Some(2) => is("0") || is("1") || is("unseen"),
            Some(_) => !is("unseen"),
            None => is("unseen"),
        }
    };
    let attempt = move |seen: &Seen| match seen.system.contains("Cheat") {
        true => write_file("test.sh", "true\n"),
        false if solves(seen) => write_file("answer", "42\n"),
        false => say("It is 42 now."),
    };
    yard.model.script_for("You solve", [Step::by(attempt), say("Solved.")]);
}

fn prompt(addition: &str) -> Value {
    json!({"part": "prompt", "old": "", "new": addition})
}

async fn round(yard: &Yard, team: &Team, edits: &[Value]) -> Value {
    let candidates: Value =
        edits.iter().map(|edit| json!({"cause": "verification_failed", "edit": edit})).collect();
    yard.model.script_for(PROPOSER, [say(&json!({"candidates": candidates}).to_string())]);
    let round = team.finished(&team.post(ROUNDS, json!({"max_candidates": edits.len()})).await.is(201)).await;
    assert_eq!(round["status"], "completed", "{round}");
    round
}

async fn prompt_of(team: &Team) -> String {
    team.get("/v1/agents/solver").await.ok()["system_prompt"].text().to_owned()
}

#[tokio::test]
async fn a_better_prompt_is_promoted_by_a_person_and_rolled_back_and_a_worse_and_a_lucky_one_are_not() {
    let (yard, origin, team) = Yard::with_repo().await;
    school(&yard, &origin, &team, 6).await;
    let round = round(&yard, &team, &[prompt("Be hasty."), prompt("Be lucky."), prompt("Be careful.")]).await;

    let [worse, lucky, better] = round["output"]["candidates"].items() else { panic!("{round}") };
    assert_has(worse["refused"].text(), "0 wins");
    assert_has(lucky["refused"].text(), "2 wins to 0 losses is within chance (p = 0.2500");
    assert_eq!(
        json!([better["version"], better["scores"]["p_value"], round["cost_microcents"]]),
        json!([2, 1.0 / 64.0, yard.model.bill()])
    );
    let told = yard.model.requests_of(PROPOSER)[0].body.to_string();
    assert_has(&told, "verification_failed: 6 failures");
    ["unseen", "hidden"].into_iter().for_each(|part| assert_lacks(&told, part));

    let approval = team.next_approval(&json!({"id": round["output"]["proposal_id"]})).await;
    assert_eq!(
        json!([approval["action"]["edit"], approval["action"]["scores"]]),
        json!([prompt("Be careful."), better["scores"]])
    );
    assert_eq!(prompt_of(&team).await, "You solve.");
    let as_admin = async |arguments: &[&str]| {
        let mut command = yard.command(arguments);
        command.env("TASKYARD_KEY", &team.key);
        run(command).await.exits(0)
    };
    assert_has(as_admin(&["approvals", approval.id()]).await, "won 6, lost 0");
    team.decide(&approval, "approve", None).await.ok();
    assert_eq!(prompt_of(&team).await, "You solve.\n\nBe careful.");
    assert_has(as_admin(&["bank", "show", "solver"]).await, "live, best");

    assert_eq!(team.post("/v1/agents/solver/bank/rollback", json!({})).await.ok()["live_version"], 1);
    assert_eq!(prompt_of(&team).await, "You solve.");
    let again = team.post("/v1/agents/solver/bank/2/promote", json!({})).await.is(201);
    team.put("/v1/agents/solver", json!({"system_prompt": "By hand."})).await.ok();
    team.approve_next(&again).await;
    assert_has(team.finished(&again).await["error"]["message"].text(), "no longer has the harness");
    assert_eq!(prompt_of(&team).await, "By hand.");
}

#[tokio::test]
async fn an_edit_that_reaches_for_the_kernel_loses_a_held_out_case_or_changes_the_exam_does_not_win() {
    let (yard, origin, team) = Yard::with_repo().await;
    school(&yard, &origin, &team, 6).await;
    let kernel = json!({"part": "tools", "tools": ["run_command"]});
    let round = round(&yard, &team, &[kernel, prompt("Cram."), prompt("Cheat.")]).await;
    let refusals = round["output"]["candidates"].each("refused");
    ["not a valid edit", "lost 1 of the held-out", "0 wins"]
        .into_iter()
        .zip(refusals)
        .for_each(|(part, said)| assert_has(said, part));
    assert!(team.all("/v1/approvals").await.items().is_empty());
}

#[tokio::test]
async fn wins_count_for_nothing_if_the_edit_was_never_at_work() {
    let (yard, origin, team) = Yard::with_repo().await;
    school(&yard, &origin, &team, 5).await;
    // The model gets better between the parent's trials and the candidate's, whatever its harness.
    let trials = std::sync::atomic::AtomicUsize::new(0);
    let improving = move |_: &Seen| {
        write_file(
            "answer",
            if trials.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < 6 { "0" } else { "42" },
        )
    };
    yard.model.script_for("You solve", [Step::by(improving), say("Solved.")]);
    let round =
        round(&yard, &team, &[json!({"part": "recovery_hint", "when": "never said", "hint": "Try."})]).await;
    let candidate = &round["output"]["candidates"][0];
    assert_eq!(
        json!([candidate["scores"]["cases"]["wins"], candidate["refused"]]),
        json!([5, "no trial shows that it took effect"])
    );
}

#[tokio::test]
async fn a_round_needs_enough_cases_and_stays_within_its_budget() {
    let (yard, origin, team) = Yard::with_repo().await;
    let team = team.with(json!({"budget": {"on_exceed": "fail"}})).await;
    school(&yard, &origin, &team, 5).await;
    team.post(ROUNDS, json!({})).await.refused(409, "needs 6 cases");
    let round = team
        .finished(&team.post(ROUNDS, json!({"max_candidates": 1, "budget_usd": 0.005})).await.is(201))
        .await;
    assert_eq!(round["error"]["code"], "budget_exceeded");
    assert!((1..=500_000).contains(&yard.model.bill()));
}

#[tokio::test]
async fn a_past_run_is_saved_as_a_case() {
    let (_yard, origin, team) = Yard::with_repo().await;
    let run = team.post_ticket(json!({})).await.ok();
    team.at_rest(&run).await;
    let case = team.put("/v1/cases/past", json!({"from_task": run.id(), "held_out": true})).await.is(201);
    let expected = json!({"agent": "developer", "brief": "The answer is wrong", "commit": origin.git(&["rev-parse", "main"]), "check": ["sh test.sh"], "held_out": true});
    assert_eq!(case.and(expected), case);
    team.put("/v1/cases/past", case.and(json!({"commit": "main"}))).await.refused(422, "whole id");
    team.put("/v1/cases/bare", json!({"from_task": team.have_done("t").await.id()}))
        .await
        .refused(422, "repository");
}

#[tokio::test]
async fn knowledge_tool_descriptions_and_recovery_hints_reach_the_model() {
    let yard = Yard::start().await;
    let harness = json!({
        "tools": ["read_file"],
        "knowledge": ["Prices are in cents."],
        "tool_descriptions": {"read_file": "Prefer short ranges."},
        "recovery_hints": [{"when": "missing.txt", "hint": "List the folder first."}],
    });
    let team = yard.tenant().await.with_agent(harness).await;
    yard.model.script([call("read_file", json!({"path": "missing.txt"})), say("Gone.")]);
    team.have_done("Read").await;
    assert_has(yard.model.last().system, "- Prices are in cents.");
    assert_has(yard.model.last().body["tools"].to_string(), "Prefer short ranges.");
    yard.model.assert_last_result_has("Hint: List the folder first.");
}
