//! What became of the tickets, by week and repository.

use crate::harness::*;

#[tokio::test]
async fn merges_are_counted_apart_from_those_that_a_person_edited() {
    let (_yard, team, forge) = on_forge("github").await;
    for is_edited in [false, true] {
        let run = team.start_by(&forge.file_ticket()).await;
        team.run_reaches(&run, "pr_open").await;
        if is_edited {
            forge.commit_to(&forge.pull().branch, &[("by-hand", "a\n")]);
        }
        forge.merge_by_hand();
        team.run_reaches(&run, "done").await;
        forge.commit_to("main", &[("answer", "41\n")]);
    }
    let waiting = team.post_ticket(json!({"human_gates": ["before-dev"]})).await.ok();
    assert_eq!(team.all("/v1/loop-runs?column=needs_person").await.each("id"), [waiting.id()]);

    let weeks = team.get("/v1/overview").await.ok();
    let sum = |field: &str| weeks.items().iter().map(|week| week[field].number()).sum::<u64>();
    assert_eq!(["tickets", "merged", "merged_unedited", "reverted"].map(sum), [3, 2, 1, 0]);
    assert_eq!(sum("cost_microcents"), team.get("/v1/budget").await.ok()["spent_microcents"].number());
    assert!(weeks.items().last().unwrap()["median_seconds_to_pull_request"].is_u64());
    team.get("/v1/overview?weeks=0").await.refused(422, "weeks");
}
