//! This build on a release's data.

use std::fs;
use std::panic::{AssertUnwindSafe, resume_unwind};

use futures_util::FutureExt;
use store::Store;
use store::cluster::Cluster;

use super::*;

#[tokio::test]
async fn a_releases_database_and_data_folder_open_whole_and_their_work_is_finished() {
    for release in all() {
        let yard = yard().await;
        tar(
            yard.folder(),
            &["--extract", "--no-same-owner", "--file", release.join("files.tar.gz").to_str().unwrap()],
        );
        fs::write(yard.data.join("postgres.key"), MASTER_KEY).unwrap();
        let script = yard.folder().join("database.sql");
        let mut packed =
            flate2::read::GzDecoder::new(fs::File::open(release.join("database.sql.gz")).unwrap());
        std::io::copy(&mut packed, &mut fs::File::create(&script).unwrap()).unwrap();
        with_database(&yard, async |_| {
            yard.postgres(
                "psql",
                &["-Xq1", "--set=ON_ERROR_STOP=1", "--file", script.to_str().unwrap(), &yard.database_url()],
            )
        })
        .await;

        carry_on(yard, &release).await;
    }
}

#[tokio::test]
async fn a_releases_backup_is_restored_whole_and_its_work_is_finished() {
    for release in all() {
        let yard = yard().await;
        tar(
            yard.folder(),
            &[
                "--extract",
                "--no-same-owner",
                "--file",
                release.join("files.tar.gz").to_str().unwrap(),
                "origins",
            ],
        );
        cli(&yard, &["restore", release.join("backup.tar.gz").to_str().unwrap()]).await.exits(0);

        carry_on(yard, &release).await;
    }
}

/// Without a server. Postgres is stopped after a failure too, or the yard would wait for it for ever.
async fn with_database<T>(yard: &Yard, work: impl AsyncFnOnce(&Cluster) -> T) -> T {
    let password = fs::read_to_string(yard.data.join("postgres.key")).unwrap();
    let cluster = Cluster::start(&yard.data.join("postgres"), password.trim()).await.unwrap();
    let outcome = AssertUnwindSafe(work(&cluster)).catch_unwind().await;
    cluster.stop().await;
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

async fn carry_on(mut yard: Yard, release: &Path) {
    let outside: Value = serde_json::from_slice(&fs::read(release.join("outside.json")).unwrap()).unwrap();
    let (forge, site, mcp) =
        (forge_as_it_was(&yard, &outside).await, Site::start(|_| ()).await, notes_server().await);
    let forge_url = forge.records().url.clone();
    let places = [
        ("folder", yard.folder().to_str().unwrap()),
        ("site", &site.url),
        ("mcp", &mcp.url),
        ("forge", &forge_url),
    ];
    let (absent_while_live, live) = with_database(&yard, async |cluster| {
        let store = Store::connect(cluster.address()).await.unwrap();
        store.migrate().await.unwrap();
        store.close().await;
        documents::assert_every_key_survives(&yard);
        // In two passes, since a new port may be another's old one.
        let marked = places.map(|(place, _)| (outside[place].text().to_owned(), format!("<the {place}>")));
        let moved = places.map(|(place, now)| (format!("<the {place}>"), now.to_owned()));
        let update = |(table, column): &(String, String)| {
            let text = marked.iter().chain(&moved).fold(format!("{column}::text"), |text, (old, new)| format!("replace({text}, '{old}', '{new}')"));
            format!("UPDATE {table} SET {column} = {text}::json;")
        };
        yard.sql(&String::from_iter(documents::json_columns(&yard).iter().map(update)));
        let live = "SELECT string_agg(quote_literal(id), ',') FROM tasks WHERE status NOT IN ('completed', 'failed', 'cancelled')";
        (documents::paths_in_sql_that_lead_nowhere(&yard), yard.sql(live))
    })
    .await;
    yard.model.script_for("Cut off", [look(), run_command("cat draft"), say("Done.")]);
    yard.boot().await;

    let team = |it: &Value| Team { id: it[0].text().to_owned(), api: yard.api(it[1].text()) };
    let teams = Vec::from_iter(outside["tenants"].items().iter().map(team));
    futures_util::future::join_all(teams.iter().map(|team| finish_all(&yard, team))).await;

    let unfinished = yard.sql(&format!(
        "SELECT title, status, error FROM tasks WHERE id IN ({live}) AND status <> 'completed'"
    ));
    assert_eq!(unfinished, "");
    assert_has(&yard.model.requests_of("A long command")[0].results[0], "Outcome unknown");
    assert_has(&yard.model.requests_of("Cut off").last().unwrap().results[1], "Draft");
    assert_lacks(yard.log(), "cannot be read");
    let of_calls = "SELECT count(*), sum(cost), sum(ask) FILTER (WHERE state = 'unconfirmed') FROM model_calls WHERE state IN ('settled', 'unconfirmed')";
    assert_eq!(
        yard.sql("SELECT sum(calls), sum(spent), sum(unconfirmed) FROM spend_sums"),
        yard.sql(of_calls)
    );
    let newcomer = yard.operator().post("/v1/tenants", json!({"id": "newcomer"})).await.is(201);
    for agent in ["/v1/agents/planner", "/v1/agents/developer", "/v1/agents/reviewer"] {
        let built_in = yard.api(newcomer["admin_key"].text()).get(agent).await.ok();
        assert_eq!(teams[0].get(agent).await.ok(), built_in);
    }
    documents::assert_every_key_survives(&yard);
    let never_there = &absent_while_live & &documents::paths_in_sql_that_lead_nowhere(&yard);
    assert!(never_there.is_empty(), "no stored row has these paths of our SQL: {never_there:?}");
}

async fn forge_as_it_was(yard: &Yard, outside: &Value) -> Forge {
    let forge = Forge::start("github", Origin::at(yard.folder().join("origins/acme/api"))).await;
    (0..outside["issues"].number()).for_each(|_| _ = forge.file_ticket());
    outside["pulls"].items().iter().for_each(|branch| forge.add_pull(branch.text()));
    forge.records().usual_check = Some("success");
    forge
}

/// Gives each task what it waits for.
async fn finish_all(yard: &Yard, team: &Team) {
    team.delete("/v1/stop").await;
    team.patch("/v1/settings", json!({"budget": {"total_monthly": 100}})).await.ok();
    team.put("/v1/secrets/wanted", json!({"value": "canary-wanted"})).await.ok();
    let (mut events, mut helped) = (team.socket("").await, Vec::new());
    loop {
        for approval in team.all("/v1/approvals?status=pending").await.items() {
            team.decide(approval, "approve", None).await;
        }
        let tasks = team.all("/v1/tasks?limit=500").await;
        let has_ended = |task: &&Value| ["completed", "failed", "cancelled"].contains(&task["status"].text());
        let live = Vec::from_iter(tasks.items().iter().filter(|task| !has_ended(task)));
        if live.is_empty() {
            return;
        }
        for task in &live {
            let wait = (task["id"].clone(), task["waiting_on"]["reason"].clone());
            if !helped.contains(&wait) {
                help(yard, team, task).await;
                helped.push(wait);
            }
        }
        let moves = events
            .until(|event| event["type"] == "task.status_changed" || event["type"] == "approval.requested");
        assert!(tokio::time::timeout(PATIENCE / 2, moves).await.is_ok(), "these do not end: {live:#?}");
    }
}

async fn help(yard: &Yard, team: &Team, task: &Value) {
    match task["waiting_on"]["reason"].as_str().unwrap_or_default() {
        "paused" | "restart" => _ = team.steer(task, "resume").await,
        "input" => team.comment(task, "The first").await,
        "assignee" => {
            _ = team.patch(&format!("/v1/tasks/{}", task.id()), json!({"assigned_to": "worker"})).await.ok()
        }
        "heartbeat" => {
            yard.model.script_for(
                "Look around",
                [call("complete_task", json!({"id": task["id"], "result": "Done"})), say("Done.")],
            );
            team.post("/v1/schedules/heartbeat.scout/run", json!({})).await.ok();
        }
        "spec" => {
            let verdict = json!({"approved": true, "findings": "Fine.", "criteria": [{"criterion": "Some text", "met": true}]});
            let by_criteria = move |seen: &Seen| match seen.has_cue("Some text") {
                true => call("submit_review", verdict.clone()),
                false => review(true, "Fine."),
            };
            yard.model.script_for(Model::REVIEWER, [Step::by(by_criteria)]);
            let names = ["brief", "requirements", "design", "tasks", "acceptance", "decisions"];
            let paths = names.map(|name| format!("specs/0003-ticket/{name}.md"));
            Origin::at(yard.folder().join("origins/api"))
                .commit(&paths.each_ref().map(|path| (path.as_str(), "- Some text\n")));
            team.post_ticket(
                json!({"ticket": {"id": "3", "title": "Ticket 3", "body": "Written"}, "spec_level": "full"}),
            )
            .await
            .ok();
        }
        _ => {}
    }
}
