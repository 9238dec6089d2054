//! `init`, the coordinator, and the CLI's commands for teams.

use crate::harness::*;

#[tokio::test]
async fn each_template_is_a_short_file_that_apply_takes() {
    let yard = Yard::start().await;
    let name = "Ada: \"the\" #1 shop";
    for (template, agents) in [
        ("solo", 6),
        ("startup", 8),
        ("dev-shop", 9),
        ("agency", 8),
        ("research-lab", 9),
        ("data-team", 8),
        ("company", 12),
    ] {
        let (team, file) = (yard.tenant().await, format!("{}/{template}.yaml", yard.folder().display()));
        let init = ["init", "--template", template, "--name", name, "--budget", "12.5", "-o", &file];
        cli(&yard, &init).await.exits(0);
        assert_has(cli(&yard, &init).await.exits(2), "exists");
        assert!(std::fs::read_to_string(&file).unwrap().lines().count() < 80);
        let mut apply = yard.command(&["apply", "-f", &file]);
        apply.env("TASKYARD_KEY", &team.key);
        run(apply).await.exits(0);

        assert_eq!(team.all("/v1/agents").await.items().len(), agents, "{template}");
        assert_eq!(team.get("/v1/budget").await.ok()["limit_microcents"], 1_250_000_000);
        team.finished(&team.give("coordinator", "Hello").await).await;
        assert_has(yard.model.last().system, &format!("- You work for {name}."));
    }
}

#[tokio::test]
async fn the_coordinator_dispatches_from_the_catalogue_in_a_chat() {
    let yard = Yard::start().await;
    let (team, folder) = (yard.default_tenant(), yard.folder().join("crew"));
    Bundle::crew().with_rounds().write_to(&folder);
    assert_has(
        cli(&yard, &["squads", "install", folder.to_str().unwrap()]).await.exits(0),
        "Installed crew 1.0.0",
    );
    cli(&yard, &["apply", "-f", project_root().join("config/coordinator.yaml").to_str().unwrap()])
        .await
        .exits(0);
    let dispatch = call(
        "dispatch_workflow",
        json!({"squad": "crew", "workflow": "crew.survey", "inputs": {"place": "Oslo"}}),
    );
    let report = Step::by(|seen| {
        say(if seen.user.concat().contains("Nine trees") { "There are nine." } else { "I have asked." })
    });
    yard.model.script_for("the one voice", [call("list_catalogue", json!({})), dispatch, report]);
    yard.model.script_for("You are scout", [ask("Which forest?"), say("Nine trees.")]);

    let dialogue = &[("> ", "Count Oslo's trees"), ("Your answer", "North"), ("There are nine.", "/quit")];
    converse(yard.command(&["chat", "--agent", "coordinator"]), dialogue).await.exits(0);

    let told = &yard.model.requests_of("the one voice")[2].results;
    assert_has(&told[0], "A count of trees.");
    assert_lacks(&told[1], "works without");
    let session = team.all("/v1/sessions").await[0].take();
    assert_has(cli(&yard, &["tasks", "tree", session.id()]).await.exits(0), "\n        crew.survey");
}

#[tokio::test]
async fn the_cli_shows_the_catalogue_schedules_and_memory() {
    let yard = Yard::start().await;
    let archive = yard.folder().join("crew.tar.gz");
    std::fs::write(&archive, Bundle::crew().with_rounds().archive("crew/", |_| {})).unwrap();
    yard.model.script_for("Bergen", [ask("Which forest?")]);
    for (arguments, code, said) in [
        (&["squads", "install", archive.to_str().unwrap(), "--plain", "a=b"][..], 2, "no entry `a`"),
        (&["squads", "install", archive.to_str().unwrap()], 0, "squad.crew.rounds"),
        (&["catalogue"], 0, "Input depth (enum; 1, 2; optional)"),
        (&["dispatch", "crew.survy"], 2, "did you mean `crew.survey`"),
        (&["dispatch", "crew.survey", "-i", "place=7", "-i", "depth=2"], 0, "Done."),
        (&["dispatch", "crew/crew.survey", "-i", "place=Bergen"], 3, "To answer: taskyard tasks comment"),
        (&["schedules"], 0, "-01-01T00:00:00Z"),
        (&["schedules", "run", "squad.crew.rounds"], 0, "Done."),
        (&["schedules", "pause", "squad.crew.rounds"], 0, "paused"),
        (&["memory", "set", "how to/deploy?", "Slowly"], 0, "version 1"),
        (&["memory", "search", "deploying"], 0, "Slowly"),
        (&["memory", "history", "how to/deploy?"], 0, "Version 1, by admin"),
        (&["memory", "show", "MEMORY.md", "--shelf", "agent:scout"], 0, "First note"),
    ] {
        assert_has(cli(&yard, arguments).await.exits(code), said);
    }
    assert_has(&yard.model.requests()[0].user[0], r#"{"depth":2,"place":"7"}"#);
}
