//! Checking, installing, upgrading and removing squads.

use crate::harness::*;

#[tokio::test]
async fn a_squad_is_installed_upgraded_and_removed() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let first = Bundle::crew().with_rounds().changed("manifest.json", |it| {
        *it = it.and(json!({"required_tool_permissions": ["browser", "web_fetch"], "min_version": 1}));
    });
    let squad = team.install_archive(first.archive("./crew-1.0/", |_| {})).await.is(201);
    assert_eq!((&squad["agents"], &squad["page"]), (&json!(["scout", "scribe"]), &json!("The page")));
    assert_has(squad["warnings"].to_string(), "`min_version` has no effect");
    assert_has(squad["warnings"].to_string(), "`browser`; register an MCP server");
    assert_has(squad["schedules"][0]["next_run_at"].text(), "-01-01T00:00:00Z");
    team.delete("/v1/agents/scout").await.refused(409, "the squad `crew`");
    let scout = team.get("/v1/agents/scout").await.ok();
    team.put("/v1/agents/scout", scout.and(json!({"autonomy": {"level": "locked"}}))).await.ok();
    team.put("/v1/memory/MEMORY.md?shelf=agent:scout", json!({"content": "Learned since"})).await.ok();
    team.post("/v1/schedules/squad.crew.rounds/pause", json!({})).await.ok();

    let second = first.with("agents/scout/SOUL.md", "Be bold.").changed("manifest.json", |it| {
        *it = it.and(json!({"version": "2.0.0", "agents": ["scout"], "required_tool_permissions": ["cron"]}));
    });
    assert_eq!(team.install(&second).await.is(200)["schedules"][0]["paused"], true);
    let scout = team.get("/v1/agents/scout").await.ok();
    assert_eq!(
        json!([scout["system_prompt"], scout["autonomy"]["level"]]),
        json!(["You are scout.\n\nBe bold.", "locked"])
    );
    assert_eq!(
        ["cron", "web_fetch"].map(|tool| scout["tools"].items().contains(&json!(tool))),
        [true, false]
    );
    team.get("/v1/agents/scribe").await.is(404);

    yard.model.script([ask("Where?")]);
    let live = team.at_rest(&team.survey(json!({})).await.is(201)).await;
    team.delete("/v1/squads/crew").await.refused(409, live.id());
    team.steer(&live, "cancel").await.ok();
    team.delete("/v1/squads/crew").await.is(204);
    team.get("/v1/agents/scout").await.is(404);
    assert_eq!(team.all("/v1/schedules").await, json!([]));
    assert_eq!(team.get("/v1/memory/MEMORY.md?shelf=agent:scout").await.ok()["content"], "Learned since");
}

#[tokio::test]
async fn a_bad_archive_is_refused_and_a_failed_install_leaves_nothing() {
    let yard = Yard::start().await;
    let (team, crew) = (yard.tenant().await, Bundle::crew().with_rounds());
    team.hire("scribe", json!({})).await;
    let before = team.all("/v1/events").await;
    let link = |kind| {
        crew.archive("", |archive| {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(kind);
            header.set_size(0);
            archive.append_link(&mut header, "TOOLS.md", "ONBOARD.md").unwrap();
        })
    };
    for (archive, said) in [
        (crew.clone().with("../outside.md", "x").archive("", |_| {}), "../outside.md: it leads outside"),
        (crew.archive("/", |_| {}), "it leads outside"),
        (link(tar::EntryType::Symlink), "TOOLS.md: it is a link"),
        (link(tar::EntryType::Link), "it is a link"),
        (crew.clone().with("zeros", "0".repeat(9 << 20)).archive("", |_| {}), "more than 8388608 bytes"),
        (b"PK\x03\x04 a zip".to_vec(), "not a gzipped tar"),
    ] {
        team.install_archive(archive).await.refused(422, said);
    }
    team.install(&crew).await.refused(409, "the agent `scribe` already exists");

    assert_eq!(team.all("/v1/events").await, before);
    team.get("/v1/agents/scout").await.is(404);
    assert_eq!([team.all("/v1/squads").await, team.all("/v1/schedules").await], [json!([]), json!([])]);
}

#[tokio::test]
async fn every_fault_of_a_bundle_is_reported_at_once_without_a_server() {
    let yard = Yard::prepare().await;
    let mut bundle = Bundle::crew()
        .with_job(json!({"workflow": "crew.survey", "schedule": {"kind": "cron", "expr": "0 25 * * *", "tz": "Europe/Olso"}}))
        .with("agents/scribe/agent.json", "{\n  \"id\": \"scribe\",\n}")
        .changed("agents/scout/agent.json", |it| *it = it.and(json!({"id": "other", "heartbeat": {"every": "2h"}, "skills": ["../x.md"]})))
        .changed("manifest.json", |it| {
            (it["version"], it["description"]) = ("1.0".into(), "e".repeat(201).into());
            it["workflows"][0]["output"] = 1.into();
        });
    bundle.0.remove("ONBOARD.md");
    let folder = yard.folder().join("crew");
    bundle.write_to(&folder);
    let said = cli(&yard, &["squads", "validate", folder.to_str().unwrap()]).await.exits(2);
    for part in [
        "ONBOARD.md: the file is missing",
        "agents/scout/HEARTBEAT.md: the file is missing",
        "`id` must be `scout`",
        "`../x.md` lies outside",
        "agents/scribe/agent.json:3:1: not a JSON object: trailing comma",
        "not a cron line",
        "did you mean `Europe/Oslo`",
        "`inputs.place`: is required",
        "has 201 characters",
        "`version` must be three numbers",
        "unknown key `output`",
    ] {
        assert_has(&said, part);
    }

    std::os::unix::fs::symlink("SQUAD.md", folder.join("ONBOARD.md")).unwrap();
    assert_has(
        cli(&yard, &["squads", "validate", folder.to_str().unwrap()]).await.exits(2),
        "ONBOARD.md: it is a link",
    );
}

#[tokio::test]
async fn a_bundle_saved_on_windows_and_packed_on_macos_is_the_same_bundle() {
    let yard = Yard::start().await;
    let saved = |(path, bytes): (String, Vec<u8>)| {
        let text = String::from_utf8(bytes).unwrap().replace('\n', "\r\n").replace("  ", "\t");
        (path, format!("\u{FEFF}{text}").into())
    };
    let travelled = Bundle(Bundle::crew().0.into_iter().map(saved).collect())
        .with("._SQUAD.md", "\0")
        .with("skills/.DS_Store", "\0");
    let mut shown = Vec::new();
    for bundle in [Bundle::crew(), travelled] {
        let team = yard.tenant().await;
        shown.push([team.install(&bundle).await.is(201), team.get("/v1/agents/scout").await.ok()]);
    }
    assert_eq!(shown[0], shown[1]);
}
