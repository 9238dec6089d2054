//! A card on a GitHub Project starts a run.

use crate::harness::*;

#[tokio::test]
async fn moving_a_card_to_the_start_column_is_as_good_as_the_label() {
    let (_yard, team, forge) = on_forge("github").await;
    let source = team.get("/v1/sources/github").await.ok();
    let with_column = async |column: &str| {
        let project = json!({"owner": "acme", "number": 3, "start_column": column});
        team.put("/v1/sources/github", source.and(json!({"project": project, "poll_seconds": 1}))).await
    };
    with_column("Blocked").await.refused(422, "each would start the next");
    with_column("for the agent").await.ok();
    let issue = forge.open_issue("maintainer", "The answer is wrong", "It should be 42.");

    team.deliver(&forge.move_card("triager", "Backlog"), "ignored").await;
    assert_has(
        team.deliver(&forge.move_card("stranger", "For the agent"), "ignored").await,
        "lacks triage rights",
    );
    let moved = forge.move_card("triager", "For the agent");
    let run = team.start_by(&moved).await;
    team.run_reaches(&run, "pr_open").await;

    // Polls find no label, and must not take that for its removal.
    let polls = forge.times_asked("GET", "/issues");
    eventually("two polls", async || forge.times_asked("GET", "/issues") > polls + 1).await;
    assert!(team.run(&run).await["waiting_on"].is_object());
    forge.close(issue);
    team.run_reaches(&run, "wont_do").await;
    forge.records().issues[0].is_closed = false;
    team.deliver(&moved.with_new_id(), "duplicate").await;
}
