//! A tenant that takes all that it may, beside one that wants little.

use futures_util::future::join_all;

use crate::harness::*;

/// It ends when its workspace has the file `go`.
const HOLD: &str = "touch started; until [ -e go ]; do sleep 0.05; done";

fn started(yard: &Yard) -> Vec<std::path::PathBuf> {
    yard.workspaces().into_iter().filter(|folder| folder.join("started").exists()).collect()
}

async fn with_commands(max_commands: u32) -> (Yard, Team, Team) {
    let yard = Yard::start_with(json!({"workers": {"max_commands": max_commands}})).await;
    yard.model.script_for("Hold", [run_command(HOLD), say("Done.")]);
    yard.model.script_for("Echo", [run_command("echo hello"), say("Done.")]);
    let (busy, quiet) = (yard.tenant().await, yard.tenant().await);
    (yard, busy, quiet)
}

/// No route shows this, since such a task is still `in_progress`.
async fn waiting_for_slots(yard: &Yard, count: usize) {
    let sql =
        "SELECT count(*) FROM tasks WHERE status = 'in_progress' AND progress -> 'working_since' IS NULL";
    eventually("the waits for slots", async || yard.sql(sql) == count.to_string()).await;
}

#[tokio::test]
async fn a_freed_command_slot_goes_to_the_tenant_without_one() {
    let (yard, busy, quiet) = with_commands(1).await;
    join_all((0..3).map(|_| busy.file_task("Hold"))).await;
    waiting_for_slots(&yard, 2).await;
    let echo = quiet.file_task("Echo").await;
    waiting_for_slots(&yard, 3).await;

    yard.file_appears("started").await;
    std::fs::write(started(&yard)[0].join("go"), "").unwrap();

    assert_eq!(quiet.finished(&echo).await["status"], "completed");
    waiting_for_slots(&yard, 1).await;
}

/// A command dies with the thread that started it, and tokio would end one that has been idle for 10 s.
#[tokio::test]
async fn no_thread_ends_before_the_server() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.model.script([run_command("touch it"), say("Done.")]);
    team.have_done("Touch it").await;
    let threads = std::fs::read_dir(format!("/proc/{}/task", yard.pid())).unwrap();
    let threads = Vec::from_iter(threads.map(|thread| thread.unwrap().path()));

    tokio::time::sleep(std::time::Duration::from_secs(12)).await;

    assert_eq!(threads.iter().find(|thread| !thread.exists()), None);
}

#[tokio::test]
async fn a_busy_tenant_leaves_a_command_slot_for_a_quiet_one() {
    let (yard, busy, quiet) = with_commands(8).await;
    quiet.have_done("Echo").await;
    join_all((0..8).map(|_| busy.file_task("Hold"))).await;
    waiting_for_slots(&yard, 1).await;

    assert_eq!(quiet.have_done("Echo").await["status"], "completed");
    eventually("the other commands", async || started(&yard).len() == 7).await;
}

#[tokio::test]
async fn a_busy_tenant_leaves_a_worker_for_a_quiet_one() {
    let yard = Yard::start_with(json!({"workers": {"max_concurrent": 8}})).await;
    let (busy, quiet) = (yard.tenant().await, yard.tenant().await);
    yard.model.script_for("Stall", [Step::Stall]);
    quiet.have_done("First").await;
    join_all((0..9).map(|_| busy.file_task("Stall"))).await;
    yard.model.has_been_asked(8).await;

    assert_eq!(quiet.have_done("Second").await["status"], "completed");
    assert_eq!(busy.all("/v1/tasks?status=assigned").await.items().len(), 2);
}

#[tokio::test]
async fn a_wait_for_a_slot_is_not_time_at_work_on_any_worker() {
    let on = async |is_on_server: bool| {
        let mut yard = Yard::prepare().await;
        yard.config["providers"]["chat"]["max_concurrent"] = json!(1);
        yard.config["workers"] = json!({"on_server": is_on_server});
        yard.boot().await;
        let _worker = if is_on_server { None } else { Some(yard.worker("w", &[]).await) };
        let team = yard.tenant().await;
        yard.model.script_for("Stall", [Step::Stall]);
        let holder = team.file(json!({"title": "Stall", "timeout_seconds": 16})).await;
        yard.model.has_been_asked(1).await;

        let waiter = team.file(json!({"title": "Wait", "timeout_seconds": 10})).await;
        let run = team.start_flow(json!({"nodes": [agent_node("wait", "Wait")], "timeout_ms": 10_000})).await;
        let stalled = team.file(json!({"title": "Stall too", "timeout_seconds": 1})).await;

        for (task, status) in
            [(holder, "failed"), (waiter, "completed"), (run, "completed"), (stalled, "failed")]
        {
            let task = team.finished(&task).await;
            assert_eq!(task["status"], status, "{task}");
        }
    };
    tokio::join!(on(true), on(false));
}

#[tokio::test]
async fn slow_reads_are_cut_off_and_hold_only_their_tenants_share_of_the_connections() {
    let yard = Yard::start().await;
    let (busy, quiet) = (yard.tenant().await, yard.tenant().await);
    yard.sql(
        "ALTER TABLE spend_sums RENAME TO sums; ALTER TABLE model_calls DISABLE TRIGGER USER;
         CREATE VIEW spend_sums AS SELECT * FROM sums WHERE (SELECT pg_sleep(600)) IS NOT NULL",
    );
    let asleep = || {
        yard.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()")
    };
    let flood = || join_all((0..20).map(|_| busy.get("/v1/spend")));
    // Hanging up does not give the connections back.
    tokio::select! {
        _ = flood() => panic!("the reads were not slow"),
        () = eventually("the slow reads", async || asleep() == "3") => {}
    }

    let (answers, ()) = tokio::join!(flood(), async {
        let task = quiet.have_done("Meanwhile").await;
        assert_eq!(quiet.all("/v1/tasks").await.each("id"), [task.id()]);
        assert!(asleep().parse::<u32>().unwrap() <= 3);
    });

    let details =
        Vec::from_iter(answers.into_iter().map(|answer| answer.is(503)["detail"].to_string())).concat();
    assert_has(&details, "took too long");
    assert_has(&details, "send fewer at once");
}

#[tokio::test]
async fn a_tenants_definitions_have_a_limit_together() {
    let yard = Yard::start().await;
    let (team, other) = (yard.tenant().await, yard.tenant().await);
    let put = async |team: &Team, n: usize, bytes: usize| {
        team.put(&format!("/v1/agents/a{n}"), json!({"system_prompt": "x".repeat(bytes)})).await
    };
    let fitting = (32 << 20) / 250_000;
    for n in 0..fitting {
        put(&team, n, 249_000).await.ok();
    }

    put(&team, fitting, 249_000).await.refused(409, "32 MiB");
    put(&other, 0, 249_000).await.ok();
    put(&team, 0, 1).await.ok();
    put(&team, fitting, 249_000).await.ok();
    put(&team, 0, 249_000).await.refused(409, "32 MiB");
    team.delete("/v1/agents/a1").await.is(204);
    put(&team, 0, 249_000).await.ok();
}

#[tokio::test]
async fn a_workflow_counts_as_what_its_aliases_stand_for() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let put = async |n: usize| {
        let copies = String::from_iter(
            (1..100).map(|copy| format!(", {{name: in{copy}, type: string, default: *text}}")),
        );
        let file = format!(
            "schema_version: '1.0'\nworkflow:\n  id: w{n}\n  nodes: [{{id: one, type: transform, transform: '1'}}]\n  \
             inputs: [{{name: in0, type: string, default: &text {}}}{copies}]",
            "x".repeat(20_000)
        );
        team.send(team.request(reqwest::Method::PUT, &format!("/v1/workflows/w{n}")).body(file)).await
    };
    for n in 0..16 {
        put(n).await.is(201);
    }

    put(16).await.refused(409, "workflows may take 32 MiB");
}

/// The squad of that number, with a hundred jobs.
fn busy_squad(n: usize) -> Bundle {
    let job = |job: usize| {
        json!({
            "id": format!("job-{job}"), "schedule": {"kind": "cron", "expr": "0 0 1 1 *", "tz": "UTC"},
            "sessionTarget": format!("scout-{n}"), "payload": {"kind": "systemEvent", "text": "Go"},
        })
    };
    let manifest = json!({"name": format!("crew-{n}"), "version": "1.0.0", "description": "d", "author": "a", "agents": [format!("scout-{n}")]});
    let folder = format!("agents/scout-{n}");
    Bundle::crew()
        .with("manifest.json", manifest)
        .with(&format!("{folder}/agent.json"), json!({"id": format!("scout-{n}"), "description": "d"}))
        .with(&format!("{folder}/IDENTITY.md"), "You scout.")
        .with(&format!("{folder}/SOUL.md"), "Be brief.")
        .with("crons/jobs.json", json!({"version": 1, "jobs": Vec::from_iter((0..100).map(job))}))
}

#[tokio::test]
async fn squads_jobs_count_towards_a_limit_on_schedules() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    for n in 0..50 {
        team.install(&busy_squad(n)).await.is(201);
    }

    team.install(&busy_squad(50)).await.refused(409, "5000 schedules");
    team.install(&busy_squad(0)).await.is(200);
}

#[tokio::test]
async fn more_timers_than_a_batch_takes_all_fire() {
    let mut yard = Yard::start_with(json!({"workers": {"max_concurrent": 1}})).await;
    let team = yard.tenant().await;
    team.install(&busy_squad(0)).await.is(201);
    yard.sql(
        "UPDATE definitions SET body = jsonb_set(body::jsonb, '{schedule,next_at}', to_jsonb(now()))::json
         WHERE kind = 'schedule'",
    );

    yard.crash_and_restart().await;

    eventually("each job to fire", async || team.happenings("schedule.fired").await.items().len() == 100)
        .await;
}

#[tokio::test]
async fn a_long_queue_follows_its_agents_labels() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.with_agent(json!({"worker_labels": ["gpu"]})).await;
    let tasks = join_all((0..45).map(|_| team.file_task("Queued"))).await;

    let team = team.with_agent(json!({"worker_labels": ["gpu", "arm"]})).await;
    eventually("all to say what they lack", async || {
        let tasks = team.all("/v1/tasks").await;
        tasks.items().iter().all(|task| task["waiting_on"]["detail"].text().contains("`arm`, `gpu`"))
    })
    .await;
    let team = team.with_agent(json!({})).await;

    for task in tasks {
        assert_eq!(team.finished(&task).await["status"], "completed");
    }
}

#[tokio::test]
async fn a_turn_loads_no_earlier_turn_and_is_numbered_all_the_same() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    let session = team.open_session(json!({})).await;
    let first = team.chat(&session, "One").await;
    let set_priority = |to: &str| format!("UPDATE tasks SET priority = '{to}' WHERE id = '{}'", first.id());
    yard.sql(&set_priority("unreadable"));

    team.chat(&session, "Two").await;
    yard.model.first([Step::Stall]);
    let third = team.post_turn(&session, "Three").await.is(201);
    yard.model.has_been_asked(3).await;
    yard.crash_and_restart().await;

    assert_eq!(team.finished(&third).await["status"], "completed");
    let turns = team.happenings("session.turn_*").await;
    assert_eq!(Vec::from_iter(turns.items().iter().map(|it| it["turn"].number())), [1, 1, 2, 2, 3, 3]);
    yard.sql(&set_priority("medium"));
}

#[tokio::test]
async fn a_page_of_long_items_ends_early_and_the_next_goes_on() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let mut ids = Vec::new();
    for _ in 0..11 {
        let task = json!({"title": "Long", "assigned_to": null, "description": "x".repeat(2_000_000)});
        ids.insert(0, team.file(task).await["id"].take());
    }

    let page = team.get("/v1/tasks").await.ok();
    let rest = team.get(&format!("/v1/tasks?cursor={}", page["next_cursor"].text())).await.ok();

    assert_eq!(Vec::from_iter(page.items().iter().map(|it| it["id"].clone())), ids[..9]);
    assert_eq!(Vec::from_iter(rest.items().iter().map(|it| it["id"].clone())), ids[9..]);
    assert_eq!(rest["next_cursor"], Value::Null);
}
