//! A `verify` entry that names its paths.

use crate::harness::*;

#[tokio::test]
async fn a_change_runs_the_checks_of_its_paths_and_an_uncovered_one_runs_them_all() {
    let shop = Shop::open().await;
    shop.origin.commit(&[("web/page", "old\n"), ("api/handler", "old\n")]);
    let (web, api) = (
        json!({"command": "test -d web", "paths": ["/web/"]}),
        json!({"command": "test -d api", "paths": ["/api/"]}),
    );
    shop.register(json!({"verify": ["true", web, api]})).await;

    for (change, ran, skipped) in [
        ("echo new > web/page", "true, test -d web", json!(["test -d api"])),
        ("echo new > web/page; touch Makefile", "true, test -d web, test -d api", json!([])),
        ("touch api/kept; mv api/handler web/", "true, test -d web, test -d api", json!([])),
    ] {
        shop.developer([run_command(change)]);
        let verification = shop.run().await["verification"].take();
        assert_eq!(
            (&*verification["checks"].each("command").join(", "), &verification["proof"]["skipped"]),
            (ran, &skipped)
        );
    }
    assert_has(&shop.yard.model.rounds()[0], r#"test -d api  # for changes to ["/api/"]"#);
    assert_has(
        &shop.yard.model.requests_of(Model::REVIEWER)[0].user[0],
        "1 check of other paths was skipped",
    );

    for (entry, cause) in [
        (json!({"command": "true", "paths": []}), "needs a pattern"),
        (json!({"command": "true", "path": ["a"]}), "path"),
    ] {
        shop.team
            .put("/v1/repos/acme/api", json!({"url": shop.origin.path(), "verify": [entry]}))
            .await
            .refused(422, cause);
    }
}
