//! `setup` reaches the repository's listed hosts and nothing else, and `repos check` proves it all before money is spent.

use crate::harness::*;

/// Like a package manager: it downloads only what its cache lacks.
fn install(registry: &Site) -> String {
    let url = registry.url.replace("127.0.0.1", "localhost");
    format!(
        "mkdir -p ~/.cache && {{ test -s ~/.cache/lib || curl -fsS {url}/lib -o ~/.cache/lib; }} && cp ~/.cache/lib lib"
    )
}

async fn with_registry() -> (Yard, Origin, Team, Site, Value) {
    let yard = Yard::start().await;
    let (origin, team, registry) =
        (yard.origin(), yard.default_tenant(), Site::start(|_| "the-package\n").await);
    yard.set_terms(
        &team,
        json!({"private_ranges": ["127.0.0.1/32", "::1/128"], "local_paths": [origin.path()]}),
    )
    .await;
    let team = team.working_on(&origin).await;
    yard.model.script_a_good_run();
    let repo = json!({"url": origin.path(), "setup": [install(&registry)], "verify": ["grep the-package lib", "sh test.sh"]});
    (yard, origin, team, registry, repo)
}

#[tokio::test]
async fn a_check_names_the_refused_host_and_then_proves_the_baseline() {
    let (yard, origin, team, registry, repo) = with_registry().await;
    team.put("/v1/repos/acme/api", repo).await.ok();
    let check = async || cli(&yard, &["repos", "check", "acme/api"]).await;

    assert_has(check().await.exits(1), "taskyard repos allow acme/api localhost");
    assert!(registry.visits().is_empty());
    cli(&yard, &["repos", "allow", "acme/api", "localhost"]).await.exits(0);
    assert_has(check().await.exits(1), "answer is 41");
    origin.commit(&[("answer", "42\n")]);

    let report = cli(&yard, &["repos", "check", "--json"]).await.json(0);
    assert_eq!(report.items()[0]["checks"].each("command")[..2], ["clone", "push"]);
    assert_eq!((registry.visits().len(), yard.model.requests().len(), origin.branches().len()), (1, 0, 0));
    assert!(yard.workspaces().is_empty());
}

#[tokio::test]
async fn a_check_finds_a_token_that_the_forge_refuses() {
    let (_yard, team, forge) = on_forge("github").await;
    forge.commit_to("main", &[("answer", "42\n")]);
    let first_red = async || {
        let task = team.finished(&team.post("/v1/repos/acme/api/check", json!({})).await.ok()).await;
        task["output"]["checks"]
            .items()
            .iter()
            .find(|check| check["passed"] != true)
            .map(|check| check["command"].clone())
    };
    assert_eq!(first_red().await, None);

    forge.records().refuse = Some(("GET", "/check-runs", 404));
    assert_eq!(first_red().await.unwrap(), "forge");
    forge.records().origin.git(&["config", "http.receivepack", "false"]);
    assert_eq!(first_red().await.unwrap(), "push");
    forge.records().tokens.clear();
    assert_eq!(first_red().await.unwrap(), "clone");
}

#[tokio::test]
async fn only_setup_has_a_network_and_nothing_that_an_agent_wrote_is_cached() {
    let (yard, origin, team, registry, repo) = with_registry().await;
    let repo = repo.and(json!({"allowed_domains": ["localhost"]}));
    team.put("/v1/repos/acme/api", repo.clone()).await.ok();
    let work = format!(
        "cat lib; curl -fsS {}/by-the-agent; echo poison > ~/.cache/lib; echo 42 > answer",
        registry.url
    );
    yard.model.script_for(Model::DEVELOPER, [run_command(&work), say("Done.")]);

    for id in ["1", "2"] {
        let run = team.post_ticket(json!({"ticket": {"id": id, "title": "Wrong"}})).await.is(201);
        assert_eq!(
            team.next_approval(&run).await["action"]["verification"]["changes"]["files"].each("path"),
            ["answer"]
        );
        assert_has(&yard.model.requests_of(Model::DEVELOPER).last().unwrap().results[0], "the-package");
    }
    assert_eq!(Vec::from_iter(registry.visits().iter().map(|visit| &*visit.path)), ["/lib"]);

    // Another tenant has its own cache, and its own private ranges.
    let other = yard.tenant().await.working_on(&origin).await;
    other.put("/v1/repos/acme/api", repo).await.ok();
    let run = other.run_at_rest(&other.post_ticket(json!({})).await.is(201)).await;
    assert_has(run["error"]["message"].text(), "private_ranges");
    assert_eq!(registry.visits().len(), 1);
}

#[tokio::test]
async fn run_with_a_repository_asks_about_each_host() {
    let (yard, origin, team, registry, _) = with_registry().await;
    team.delete("/v1/repos/acme/api").await.is(204);
    let (path, setup) = (origin.path().to_str().unwrap(), install(&registry));
    let run = [
        "run",
        "Mend it",
        "--yes",
        "--repo",
        path,
        "--setup",
        &setup,
        "--verify",
        "test -s lib && sh test.sh",
    ];

    assert_has(cli(&yard, &run).await.exits(2), "--allow-domain localhost");
    assert!(yard.model.requests().is_empty());

    cli(&yard, &[&run[..], &["--allow-domain", "localhost"]].concat()).await.exits(0);
    assert_eq!(origin.branches().len(), 1);
}

#[tokio::test]
async fn a_dependency_that_the_developer_adds_is_there_when_the_work_comes_back() {
    let (yard, origin, team, registry, _) = with_registry().await;
    let setup = format!("test ! -e manifest || {{ {}; }}", install(&registry));
    let repo = json!({"url": origin.path(), "setup": [setup], "allowed_domains": ["localhost"], "verify": ["sh test.sh"]});
    team.put("/v1/repos/acme/api", repo).await.ok();
    yard.model.script_for(Model::DEVELOPER, [write_file("manifest", "lib"), say("Added.")]);
    yard.model
        .script_for("was sent back", [run_command("grep the-package lib && echo 42 > answer"), say("Used.")]);

    let push = team.next_approval(&team.post_ticket(json!({})).await.is(201)).await;

    assert_eq!(push["action"]["verification"]["changes"]["files"].each("path"), ["answer", "manifest"]);
}
