//! What the operator does, and what an admin sets.

use crate::harness::*;

#[tokio::test]
async fn a_suspended_tenant_is_refused_and_its_work_waits() {
    let yard = Yard::start().await;
    let (team, gate) = (yard.tenant().await, Gate::default());
    let path = format!("/v1/tenants/{}", team.id);
    yard.model.script([write_file("proof", "").after(&gate), say("Done.")]);
    let task = team.file_task("Write").await;
    yard.model.has_been_asked(1).await;

    yard.operator().patch(&path, json!({"suspended": true})).await.ok();
    gate.open();

    team.get("/v1/tasks").await.refused(403, "tenant_suspended");
    eventually("the reply's cost", async || {
        yard.operator().get(&path).await.ok()["budget"]["spent_microcents"] == yard.model.bill()
    })
    .await;
    assert_eq!((yard.sql("SELECT status FROM tasks").as_str(), yard.workspaces()), ("assigned", vec![]));
    yard.operator().patch(&path, json!({"suspended": false})).await.ok();
    assert_eq!(team.finished(&task).await["status"], "completed");
}

#[tokio::test]
async fn max_workers_is_a_ceiling_on_one_tenant() {
    let yard = Yard::start().await;
    let (team, gate) = (yard.tenant().await, Gate::default());
    yard.operator().patch(&format!("/v1/tenants/{}", team.id), json!({"max_workers": 1})).await.ok();
    yard.model.script_for("Slow", [say("Done.").after(&gate)]);
    team.file_task("Slow").await;
    let second = team.file_task("Second").await;

    yard.tenant().await.have_done("Elsewhere").await;

    assert_eq!(team.task(&second).await["status"], "assigned");
    gate.open();
    assert_eq!(team.finished(&second).await["status"], "completed");
}

#[tokio::test]
async fn a_deleted_tenant_leaves_nothing_and_its_id_starts_afresh() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    yard.model.script([write_file("plans", ""), Step::Stall]);
    team.file_task("Running").await;
    yard.model.has_been_asked(2).await;
    yard.operator().post("/v1/tenants", json!({"id": team.id})).await.refused(409, "already exists");

    yard.operator().delete(&format!("/v1/tenants/{}", team.id)).await.is(204);

    team.get("/v1/tasks").await.is(401);
    let rows = "SELECT (SELECT count(*) FROM tasks) + (SELECT count(*) FROM messages) + (SELECT count(*) FROM model_calls)";
    eventually("the purge", async || yard.workspaces().is_empty() && yard.sql(rows) == "0").await;
    let again = yard.operator().post("/v1/tenants", json!({"id": team.id})).await.is(201);
    let again = yard.adopt(&team.id, again["admin_key"].text());
    assert_eq!(again.all("/v1/events").await.each("type"), ["key.created"]);
    assert_eq!(yard.operator().all("/v1/tenants?limit=1").await.each("id"), ["default", &team.id]);
}

#[tokio::test]
async fn a_lost_admin_key_is_replaced_in_sight_of_the_tenant() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;

    let key = yard.operator().post(&format!("/v1/tenants/{}/keys", team.id), json!({})).await.is(201);

    let last = yard.api(key["key"].text()).all("/v1/events").await[1].clone();
    assert_eq!((last["type"].text(), last["actor"]["name"].text()), ("key.created", "operator"));
}

#[tokio::test]
async fn settings_start_at_their_defaults_and_patches_merge() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let mut defaults = json!({
        "default_model": {"provider": "chat", "model": "m"},
        "model_aliases": {},
        "web_search": null,
        "outages": {"max_wait_seconds": 3600},
        "assignment": {"strategy": "manual"},
        "delegation": {"max_children": 10, "max_per_minute": 10},
        "evolve": {"cron": "0 3 * * *", "timezone": "UTC", "protected_paths": null},
    "digest": {"cron": "0 8 * * *", "timezone": "UTC", "notify_channel": null},
        "trust": {"mode": "disabled", "promote_after": 20, "min_success_percent": 90, "demote_after": 3},
        "memory": {"cron": "0 3 * * SUN", "timezone": "UTC", "stale_after_days": 180},
        "autonomy": {"level": "semi"},
        "budget": {"total_monthly": 100, "per_task_limit": 5, "per_agent_daily_limit": null, "on_exceed": "pause_for_approval", "downgrade_map": {}},
        "task_defaults": {"timeout_seconds": 3600, "max_retries": 1},
        "approvals": {"requester_may_approve": true, "logins": {}},
        "approval_timeout": {"policy": "wait"},
        "external_actions": {"policy": "approval", "comment": "allow", "label": "allow"},
        "loop_engineering": {"enabled": false, "allowed_repos": [], "executor": "internal", "human_gates": ["before-dev"]},
    });
    let shown = team.get("/v1/settings").await.ok();
    let areas = &shown["loop_engineering"]["dangerous_areas"];
    assert_eq!(areas.as_object().unwrap().len(), 10);
    defaults["loop_engineering"] = defaults["loop_engineering"].and(json!({
        "triage_agent": null,
        "question_timeout_seconds": 86400,
        "dangerous_areas": areas,
        "workspace_isolation": {"strategy": "planner_worktrees", "max_concurrent_worktrees": 8, "on_conflict": "human"},
        "merge_policy": {"method": "merge", "require_ci": true, "require_proof": false, "max_files": 20, "max_lines": 500, "allowed_paths": null, "max_per_day": 10},
    }));
    assert_eq!(shown, defaults);
    assert_eq!(team.patch("/v1/settings", defaults.clone()).await.ok(), defaults);

    let patches = [
        json!({"budget": {"total_monthly": 0.29}}),
        json!({"budget": {"per_task_limit": 1}}),
        json!({"autonomy": {"level": "full"}}),
    ];
    futures_util::future::join_all(patches.map(async |patch| team.patch("/v1/settings", patch).await.ok()))
        .await;

    let merged = team.get("/v1/settings").await.ok();
    assert_eq!(
        [
            &merged["budget"]["total_monthly"],
            &merged["budget"]["per_task_limit"],
            &merged["autonomy"]["level"]
        ],
        [&json!(0.29), &json!(1), &json!("full")]
    );
    team.send(team.request(Method::PATCH, "/v1/settings").header("if-match", "\"1\"").json(&json!({})))
        .await
        .is(412);
}

#[tokio::test]
async fn agents_are_stored_replaced_and_kept_while_in_use() {
    let mut yard = Yard::start().await;
    let team = yard.tenant().await.supervised().await;
    let agents = team.all("/v1/agents?limit=3").await;
    assert_eq!(agents.each("id"), ["assistant", "developer", "planner", "reviewer"]);
    assert!(agents.items()[2..].iter().all(|reader| {
        ["write_file", "edit_file"].iter().all(|tool| !reader["tools"].to_string().contains(tool))
    }));
    assert_eq!(team.put("/v1/agents/developer", agents[1].clone()).await.is(200), agents[1]);

    yard.model.script([run_command("true")]);
    let task = team.file_task("In use").await;
    team.delete("/v1/agents/assistant").await.refused(409, task.id());
    team.delete("/v1/agents/planner").await.is(204);
    yard.crash_and_restart().await;

    assert_eq!(team.all("/v1/agents").await.each("id"), ["assistant", "developer", "reviewer"]);

    assert_eq!(team.post("/v1/agents/planner/restore", json!({})).await.is(201), agents[2]);
    let team = team.with(json!({"loop_engineering": {"enabled": true}})).await;
    team.delete("/v1/agents/planner").await.refused(409, "loop runs need");
}
