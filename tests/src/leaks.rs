//! A credential in a change goes back to the developer, and is never pushed unasked.

use crate::harness::*;

fn token() -> String {
    format!("ghp_{}", "a1".repeat(18))
}

#[tokio::test]
async fn a_credential_that_is_taken_out_leaves_no_trace_on_the_origin() {
    let shop = Shop::open().await;
    shop.origin.commit(&[("known", &token().replace("a1", "b2"))]);
    shop.developer([
        write_file("answer", "42\n"),
        write_file("ci/env", &format!("A=1\nTOKEN={}\n", token())),
    ]);
    shop.yard.model.script_for("look like credentials", [write_file("ci/env", "A=1\n"), say("It is out.")]);

    let branch = shop.branch().await;
    assert_has(&shop.yard.model.rounds()[1], "ci/env:2: a GitHub token");
    assert_lacks(shop.origin.git(&["log", "--patch", &branch]), &token());
}

#[tokio::test]
async fn one_that_the_developer_keeps_needs_a_person_whatever_the_settings() {
    let shop = Shop::open().await;
    shop.developer([write_file("answer", "42\n"), write_file("sample", &token())]);

    let push = shop.team.next_approval(&shop.run().await).await;
    assert_has(push["summary"].text(), "seems to hold credentials");
    assert_eq!((push["risk"].text(), shop.origin.branches().len()), ("high", 0));
}
