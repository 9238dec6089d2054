//! A commit and its pull request read as the repository's own people would write them.

use std::process::Command;

use crate::harness::*;

const TEMPLATE: &str =
    "## Summary\n\n## Testing\n\n## Checklist\n- [ ] Docs are updated\n- [ ] I signed the CLA\n";
const ACCOUNT: &str = "Subject: Make the answer 42.\n\n## Summary\nI took 'our time' as UTC, @ann.\n## Checklist\n- [x] Docs are updated\nLesson: use sh";

#[tokio::test]
async fn the_template_is_filled_in_and_edits_by_hand_survive_a_repair() {
    for kind in ["github", "gitlab"] {
        let (yard, team, forge) = on_forge(kind).await;
        forge.commit_to("main", &[(".github/PULL_REQUEST_TEMPLATE.md", TEMPLATE)]);
        yard.model.script_for(Model::DEVELOPER, [write_file("answer", "42\n"), say(ACCOUNT)]);
        yard.model.script_for("owed a reply", [write_file("NOTE", "a"), say("## Summary\nWith a note.")]);
        let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;

        assert_has(&yard.model.rounds()[0], "I signed the CLA");
        assert_has(run["account"].text(), "as UTC");
        let first = forge.pull();
        assert_eq!(first.title, "Make the answer 42.");
        let in_order = [
            "**Proven:**",
            "Closes #1",
            "own word",
            "> I took 'our time' as UTC, @\u{2060}ann",
            "Taskyard ran",
            "[x] Docs",
            "[ ] I signed",
            "What Taskyard saw",
        ];
        assert!(in_order.map(|part| first.body.find(part).expect(part)).is_sorted(), "{}", first.body);
        assert_lacks(&first.body, "Lesson");
        assert_eq!(forge.records().statuses[0].1["state"], "success");

        forge.records().pulls[0].body =
            format!("{}\r\nMy own words.", first.body.replace("[ ] I signed", "[x] I signed"));
        forge.comment(first.number, "maintainer", "Add a note");
        team.run_until(&run, |now| now["repairs"] == 1 && now["status"] == "pr_open").await;
        [&forge.head(), "[x] I signed", "My own words."]
            .iter()
            .for_each(|part| assert_has(forge.pull().body, part));
        assert_lacks(forge.pull().body, run["commit"].text());
    }
}

#[tokio::test]
async fn a_pull_request_is_opened_as_a_draft_with_its_labels_and_reviewers() {
    let asked = json!({"draft": true, "labels": ["agent"], "reviewers": ["@maintainer", "acme/core"]});
    let (_yard, team, forge) = on_forge("github").await;
    team.put("/v1/repos/acme/api", forge.repo(asked.clone())).await.ok();
    team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
    assert_eq!(forge.body_sent("POST", "/pulls")["draft"], true);
    assert_eq!(forge.body_sent("POST", "/100/labels"), json!({"labels": ["agent"]}));
    assert_eq!(
        forge.body_sent("POST", "/requested_reviewers"),
        json!({"reviewers": ["maintainer"], "team_reviewers": ["core"]})
    );

    let (_yard, team, forge) = on_forge("gitlab").await;
    let team = team.with(json!({"external_actions": {"merge": "allow"}})).await;
    forge.records().usual_check = Some("success");
    team.put("/v1/repos/acme/api", forge.repo(asked.clone())).await.refused(422, "only user names");
    team.put("/v1/repos/acme/api", forge.repo(asked.and(json!({"reviewers": ["maintainer"]})))).await.ok();
    team.run_waits(&team.start_by(&forge.file_ticket()).await, "`draft`").await;
    assert_eq!(forge.body_sent("PUT", "/merge_requests/100"), json!({"reviewer_ids": [40]}));
}

#[tokio::test]
async fn a_commit_has_the_logs_style_its_people_and_a_signature() {
    let shop = Shop::open().await;
    for subject in ["fix: one", "feat(api): two", "chore: three"] {
        shop.origin.git(&["commit", "--allow-empty", "--message", subject]);
    }
    let key = shop.yard.folder().join("signing");
    assert!(
        Command::new("ssh-keygen")
            .args(["-q", "-t", "ed25519", "-N", "", "-f"])
            .arg(&key)
            .status()
            .unwrap()
            .success()
    );
    let [private, public] =
        ["", "pub"].map(|ending| std::fs::read_to_string(key.with_extension(ending)).unwrap());
    shop.team.put("/v1/secrets/signing", json!({"value": private.trim().replace('\n', "\r\n")})).await.ok();
    let commits = json!({"author": "Ann Author <ann@example.com>", "committer": "Bot <bot@example.com>", "signing_key_secret": "signing"});
    let search = format!("! grep -rqs 'PRIVATE KE[Y]' \"$HOME\" . {}", shop.yard.folder().display());
    shop.register(json!({"commits": commits, "verify": ["sh test.sh", search]})).await;
    shop.yard.model.script_for(Model::DEVELOPER, [write_file("answer", "42\n"), say(ACCOUNT)]);
    let branch = shop.branch().await;

    assert_has(&shop.yard.model.rounds()[0], "feat(api): two");
    std::fs::write(key.with_extension("allowed"), format!("bot@example.com {public}")).unwrap();
    let signers = format!("gpg.ssh.allowedSignersFile={}", key.with_extension("allowed").display());
    assert_eq!(
        shop.origin.git(&["-c", &signers, "log", "-1", "--format=%G? %an <%ae> %ce%n%B", &branch]),
        "G Ann Author <ann@example.com> bot@example.com\nfix: make the answer 42\n\nTicket: 412\nRequested-by: admin"
    );

    shop.team.put("/v1/secrets/signing", json!({"value": public})).await.ok();
    assert_has(shop.run().await["error"]["message"].text(), "cannot sign with `commits.signing_key_secret`");
    let entry = json!({"url": shop.origin.path(), "verify": ["true"], "commits": {"author": "Ann"}});
    shop.team.put("/v1/repos/acme/api", entry).await.refused(422, "Name <email>");
}
