//! A decision that touches many rows holds up only its own tenant, and is still one commit.

use futures_util::future::join_all;
use nix::sys::signal::Signal;

use crate::harness::*;

const MANY: usize = 110;

/// Until it is opened, every commit with one of the tenant's events that meets the condition stands still.
struct Dam<'a>(&'a Yard);

impl<'a> Dam<'a> {
    fn before(yard: &'a Yard, team: &Team, condition: &str) -> Self {
        let tenant = yard.sql(&format!("SELECT id FROM tenants WHERE slug = '{}'", team.id));
        yard.sql(&format!(
            "CREATE TABLE IF NOT EXISTS dam (); INSERT INTO dam DEFAULT VALUES;
             CREATE OR REPLACE FUNCTION stand_still() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 WHILE EXISTS (SELECT FROM dam) LOOP PERFORM pg_sleep(0.2); END LOOP; RETURN NEW; END $$;
             CREATE OR REPLACE TRIGGER dam AFTER INSERT ON events FOR EACH ROW
                 WHEN (NEW.tenant_id = '{tenant}' AND NEW.{condition}) EXECUTE FUNCTION stand_still()"
        ));
        Self(yard)
    }

    async fn is_reached(&self) {
        let sql = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
        eventually("the large commit", async || self.0.sql(sql) == "1").await;
    }

    fn open(&self) {
        self.0.sql("DELETE FROM dam");
    }

    /// Another tenant has a task done while `action` stands still.
    async fn holds_only<T>(&self, action: impl Future<Output = T>) -> T {
        let epoch = self.0.sql("SELECT epoch FROM lease");
        let meanwhile = async {
            self.is_reached().await;
            assert_eq!(self.0.tenant().await.have_done("Meanwhile").await["status"], "completed");
            self.is_reached().await;
            self.open();
        };
        let (outcome, ()) = tokio::join!(action, meanwhile);
        assert_eq!(self.0.sql("SELECT epoch FROM lease"), epoch);
        outcome
    }
}

async fn file_many(team: &Team, fields: Value) -> Vec<Value> {
    let task = json!({"title": "One of many", "assigned_to": null}).and(fields);
    join_all((0..MANY).map(|_| team.file(task.clone()))).await
}

async fn with_dependents(team: &Team, fields: Value) -> Value {
    let task = team.file(json!({"title": "Needed", "assigned_to": null}).and(fields)).await;
    file_many(team, json!({"dependencies": [task.id()]})).await;
    task
}

async fn count(team: &Team, status: &str) -> usize {
    team.all(&format!("/v1/tasks?status={status}")).await.items().len()
}

#[tokio::test]
async fn a_long_cascade_holds_up_neither_others_nor_the_lease_and_its_tenant_waits() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let needed = with_dependents(&team, json!({})).await;
    let dam = Dam::before(&yard, &team, "type = 'task.status_changed'");
    let renewal = || yard.sql("SELECT renewed_at FROM lease");

    let (cancelled, late) = tokio::join!(team.steer(&needed, "cancel"), async {
        dam.is_reached().await;
        let renewed = renewal();
        eventually("a renewal", async || renewal() != renewed).await;
        assert_eq!(count(&team, "blocked").await, MANY);
        dam.holds_only(team.file(json!({"title": "Late", "dependencies": [needed.id()]}))).await
    });

    assert_eq!(cancelled.ok()["status"], "cancelled");
    assert_eq!(late["error"]["code"], "dependency_failed");
    assert_eq!(count(&team, "failed").await, MANY + 1);
}

#[tokio::test]
async fn so_does_one_that_a_worker_or_a_timer_sets_off() {
    let on = async |script: Step, timeout_seconds: u32, status: &str| {
        let yard = Yard::start().await;
        let team = yard.tenant().await;
        yard.model.script_for("Needed", [script]);
        let needed = with_dependents(&team, json!({"timeout_seconds": timeout_seconds})).await;
        let dam = Dam::before(&yard, &team, &format!("task_id <> '{}'", needed.id()));

        team.patch(&format!("/v1/tasks/{}", needed.id()), json!({"assigned_to": "assistant"})).await.ok();

        dam.holds_only(team.finished(&needed)).await;
        assert!(count(&team, status).await >= MANY);
    };
    tokio::join!(on(say("Done."), 600, "created"), on(Step::Stall, 1, "failed"));
}

/// It has an executor named `doomed`, and no worker.
async fn yard_without_workers() -> Yard {
    let executors = json!({"doomed": {"kind": "external-command", "command": ["true"]}});
    Yard::start_with(json!({"executors": executors, "workers": {"on_server": false}})).await
}

async fn restart_with_workers_and_no_executor(yard: &mut Yard) {
    yard.stop().await;
    (yard.config["executors"], yard.config["workers"]) = (json!({}), json!({}));
    yard.boot().await;
}

fn most_in_one_commit(yard: &Yard, status: &str) -> usize {
    let most = yard.sql(&format!(
        "SELECT count(*) FROM events WHERE type = 'task.status_changed' AND body::jsonb #>> '{{data,to}}' = '{status}'
         GROUP BY xmin::text ORDER BY 1 DESC LIMIT 1"
    ));
    most.parse().unwrap()
}

#[tokio::test]
async fn so_does_one_of_a_task_that_cannot_start() {
    let mut yard = yard_without_workers().await;
    let team = yard.tenant().await;
    let needed = with_dependents(&team, json!({"assigned_to": "assistant", "executor": "doomed"})).await;
    Dam::before(&yard, &team, &format!("task_id <> '{}'", needed.id()));

    restart_with_workers_and_no_executor(&mut yard).await;

    assert_has(Dam(&yard).holds_only(team.finished(&needed)).await["error"]["message"].text(), "doomed");
    assert_eq!(count(&team, "failed").await, MANY + 1);
}

#[tokio::test]
async fn many_that_cannot_start_fail_a_few_at_a_time() {
    let mut yard = yard_without_workers().await;
    let team = yard.tenant().await;
    file_many(&team, json!({"assigned_to": "assistant", "executor": "doomed"})).await;
    let last = team.file_task("Behind them").await;

    restart_with_workers_and_no_executor(&mut yard).await;

    assert_eq!(team.finished(&last).await["status"], "completed");
    eventually("their failures", async || count(&team, "failed").await == MANY).await;
    assert!(most_in_one_commit(&yard, "failed") <= 32);
}

#[tokio::test]
async fn many_that_have_workers_start_a_few_at_a_time() {
    let mut yard = yard_without_workers().await;
    let team = yard.tenant().await;
    yard.model.script([Step::Stall]);
    file_many(&team, json!({"assigned_to": "assistant"})).await;

    yard.stop().await;
    yard.config["workers"] = json!({"max_concurrent": MANY});
    yard.boot().await;

    eventually("their starts", async || count(&team, "in_progress").await == MANY).await;
    assert_eq!(most_in_one_commit(&yard, "in_progress"), 50);
}

#[tokio::test]
async fn so_does_steering_a_large_tree_live_or_ended() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let root = team.file(json!({"title": "Root", "assigned_to": null})).await;
    for _ in 0..2 {
        file_many(&team, json!({"parent_id": root.id()})).await;
    }

    Dam::before(&yard, &team, "type = 'task.updated'").holds_only(team.steer(&root, "pause")).await.ok();
    assert_eq!(count(&team, "suspended").await, 2 * MANY + 1);

    team.steer(&root, "cancel").await.ok();
    let dam = Dam::before(&yard, &team, "type = 'task.status_changed'");
    assert_eq!(dam.holds_only(team.steer(&root, "reopen")).await.ok()["status"], "created");
}

#[tokio::test]
async fn so_does_releasing_a_stop_that_many_wait_for() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.with_agent(json!({"worker_labels": ["gpu"]})).await;
    team.put("/v1/stop", json!({})).await.ok();
    file_many(&team, json!({"assigned_to": "assistant"})).await;

    Dam::before(&yard, &team, "type = 'stop.released'").holds_only(team.delete("/v1/stop")).await.ok();

    assert_eq!(count(&team, "assigned").await, MANY);
}

#[tokio::test]
async fn so_do_many_definitions_and_a_long_one() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let dam = || Dam::before(&yard, &team, "type = 'definition.saved'");
    let agents = Value::from_iter((0..2 * MANY).map(|n| (format!("a{n}"), json!({"system_prompt": "p"}))));

    dam().holds_only(team.post("/v1/apply", json!({"agents": agents}))).await.ok();
    dam().holds_only(team.put("/v1/agents/a0", json!({"system_prompt": "p".repeat(200_000)}))).await.ok();

    assert_eq!(team.get("/v1/agents/a0").await.ok()["system_prompt"].text().len(), 200_000);
}

#[tokio::test]
async fn so_does_a_short_command_that_needs_a_long_row() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let metadata = json!({"text": "x".repeat(1_000_000)});
    let task = team.file(json!({"title": "Long", "assigned_to": null, "metadata": metadata})).await;

    Dam::before(&yard, &team, "type = 'task.updated'").holds_only(team.steer(&task, "pause")).await.ok();
}

#[tokio::test]
async fn the_operators_stop_and_deletion_wait_for_it() {
    let yard = Yard::start().await;
    let (team, doomed) = (yard.tenant().await, yard.tenant().await);
    let needed = with_dependents(&team, json!({})).await;
    file_many(&doomed, json!({})).await;
    let (dam, operator) = (Dam::before(&yard, &team, "type = 'task.status_changed'"), yard.operator());

    let (cancelled, ()) = tokio::join!(team.steer(&needed, "cancel"), async {
        dam.is_reached().await;
        let path = format!("/v1/tenants/{}", doomed.id);
        let (stopped, deleted, ()) =
            tokio::join!(operator.put("/v1/stop", json!({})), operator.delete(&path), async {
                let renewal = || yard.sql("SELECT renewed_at FROM lease");
                let renewed = renewal();
                eventually("a renewal", async || renewal() != renewed).await;
                dam.open();
            });
        stopped.is(201);
        deleted.is(204);
    });

    cancelled.ok();
    let events = team.all("/v1/events").await;
    assert_eq!(events.items().last().unwrap()["type"], "stop.engaged");
    doomed.get("/v1/tasks").await.is(401);
}

#[tokio::test]
async fn a_takeover_waits_for_it_and_finds_all_of_it() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await;
    let needed = with_dependents(&team, json!({})).await;
    let dam = Dam::before(&yard, &team, "type = 'task.status_changed'");
    let path = format!("/v1/tasks/{}/cancel", needed.id());
    tokio::select! {
        _ = team.post(&path, json!({})) => panic!("it did not stand still"),
        () = dam.is_reached() => {}
    }

    yard.sql("SELECT pg_terminate_backend(backend_pid) FROM lease");
    let waiting = "SELECT count(*) FROM pg_stat_activity
                   WHERE wait_event_type = 'Lock' AND query LIKE '%epoch + 1%' AND datname = current_database()";
    eventually("the takeover to wait", async || yard.sql(waiting) == "1").await;
    dam.open();
    eventually("the takeover", async || yard.sql("SELECT epoch FROM lease") != "1").await;
    yard.readiness_becomes(200).await;

    team.steer(&needed, "cancel").await;
    assert_eq!(count(&team, "failed").await, MANY);
    yard.stop().await;
}

#[tokio::test]
async fn one_that_the_database_rejects_leaves_no_trace() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let needed = with_dependents(&team, json!({})).await;
    yard.sql("ALTER TABLE tasks ADD CONSTRAINT never_fails CHECK (status <> 'failed')");

    team.steer(&needed, "cancel").await.is(500);
    assert_eq!(count(&team, "blocked").await, MANY);

    yard.sql("ALTER TABLE tasks DROP CONSTRAINT never_fails");
    team.steer(&needed, "cancel").await.ok();
    assert_eq!(count(&team, "failed").await, MANY);
    assert_eq!(yard.sql("SELECT epoch FROM lease"), "1");
}

#[tokio::test]
async fn an_answer_that_waits_for_it_comes_before_a_deadline_that_passes_meanwhile() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.supervised().await;
    let team = team.with(json!({"approval_timeout": {"policy": "deny", "timeout_seconds": 8}})).await;
    let needed = with_dependents(&team, json!({})).await;
    let dam = Dam::before(&yard, &team, &format!("task_id = '{}'", needed.id()));
    yard.model.script([run_command("touch it"), say("Done.")]);
    let approval = team.next_approval(&team.file_task("Touch it").await).await;

    let (_, approved) = tokio::join!(team.steer(&needed, "cancel"), async {
        dam.is_reached().await;
        let deadline = async {
            eventually("the deadline", async || yard.sql("SELECT expires_at < now() FROM approvals") == "t")
                .await;
            dam.open();
        };
        tokio::join!(team.decide(&approval, "approve", None), deadline).0
    });

    assert_eq!(approved.ok()["status"], "approved");
}

#[tokio::test]
async fn a_worker_that_is_lost_meanwhile_comes_back_without_its_job() {
    let yard = Yard::start_with(json!({"workers": {"on_server": false, "grace_seconds": 0}})).await;
    let (team, worker) = (yard.tenant().await, yard.worker("lost", &[]).await);
    let needed = with_dependents(&team, json!({})).await;
    let dam = Dam::before(&yard, &team, &format!("task_id = '{}'", needed.id()));
    yard.model.first([Step::Stall]);
    let task = team.file_task("Work").await;
    yard.model.has_been_asked(1).await;
    let listed = async || yard.operator().all("/v1/workers").await;

    let (cancelled, ()) = tokio::join!(team.steer(&needed, "cancel"), async {
        dam.is_reached().await;
        worker.signal(Signal::SIGSTOP);
        eventually("its loss", async || listed().await.items().is_empty()).await;
        worker.signal(Signal::SIGCONT);
        eventually("its return", async || !listed().await.items().is_empty()).await;
        assert_eq!(listed().await[0]["busy"]["agents"], 0);
        dam.open();
    });

    assert_eq!(cancelled.ok()["status"], "cancelled");
    assert_eq!(team.finished(&task).await["status"], "completed");
}

#[tokio::test]
async fn without_a_second_connection_it_is_refused_and_the_engine_stays() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let needed = with_dependents(&team, json!({})).await;

    let database = yard.database.as_ref().unwrap();
    database.allow_connections(false).await;
    team.steer(&needed, "cancel").await.is(503);
    database.allow_connections(true).await;

    team.steer(&needed, "cancel").await.ok();
    assert_eq!(yard.sql("SELECT epoch FROM lease"), "1");
}
