//! A row for every request, and the sums of the rows.

use crate::harness::*;

#[tokio::test]
async fn each_request_has_a_row_and_cached_tokens_their_own_price() {
    let mut yard = Yard::prepare().await;
    yard.config["providers"]["chat"]["models"]["m"]["cached_input_usd_per_mtok"] = json!(0.1);
    yard.boot().await;
    let team = yard.tenant().await;
    yard.model.first([fail_with(504, "no answer"), fail_with(500, "oops")]);
    yard.model.script([say("Done.").changed(|reply| reply.cached_tokens = 200)]);

    let task = team.have_done("Work").await;

    let rows = team.all(&format!("/v1/ledger?task_id={}&limit=2", task.id())).await;
    assert_eq!(rows.each("state"), ["settled", "released", "unconfirmed"]);
    assert!(
        rows.items().is_sorted_by(|later, earlier| later["attempt"].number() > earlier["attempt"].number())
    );
    assert_eq!((rows[0]["model"].text(), rows[0]["reported_model"].text()), ("m", "m-dated"));
    assert_eq!(rows[0]["cost_microcents"], yard.model.bill() - 200 * 90);
    assert_eq!(task["unconfirmed_microcents"], rows[2]["worst_case_microcents"]);
}

#[tokio::test]
async fn settling_what_was_unconfirmed_is_audited_and_frees_the_budget() {
    let yard = Yard::start().await;
    let team = yard.default_tenant().with_agent(json!({"max_tokens": 1000})).await;
    let team = team.with(json!({"budget": {"total_monthly": 0.015}})).await;
    yard.model.first([say("Done.").changed(|reply| reply.lacks_usage = true)]);
    let first = team.have_done("No usage").await;
    let second = team.at_rest(&team.file_task("Next").await).await;
    assert_eq!(second["waiting_on"]["reason"], "budget");
    let call = team.all("/v1/ledger?state=unconfirmed").await[0].clone();
    assert_has(cli(&yard, &["settle"]).await.exits(0), call.id());

    cli(&yard, &["settle", call.id(), "--cost", "0.0002", "-m", "from the invoice"]).await.exits(0);

    assert_eq!(team.finished(&second).await["status"], "completed");
    let first = team.task(&first).await;
    assert_eq!((first["cost_microcents"].number(), first["unconfirmed_microcents"].number()), (20_000, 0));
    let entry = &team.all("/v1/audit?types=cost.settled").await[0];
    assert_eq!((entry["actor"]["kind"].text(), entry["data"]["comment"].text()), ("key", "from the invoice"));
    team.post(&format!("/v1/ledger/{}/settle", call.id()), json!({"cost_usd": 0}))
        .await
        .refused(409, "settled");
}

#[tokio::test]
async fn spend_is_summed_by_day_agent_model_and_task_and_its_cells_stay_text() {
    let yard = Yard::start().await;
    let team = yard.default_tenant();
    team.put("/v1/agents/other", json!({"system_prompt": "p", "provider": "anthropic", "model": "m"}))
        .await
        .ok();
    let mut costs = Vec::new();
    for (title, agent) in [("=1+1", "assistant"), ("Say \"hé\", twice;@x", "assistant"), (" -2", "other")] {
        let task = team.finished(&team.file(json!({"title": title, "assigned_to": agent})).await).await;
        costs.push(task["cost_microcents"].number());
    }
    yard.sql("UPDATE model_calls SET created_at = '2026-01-31 23:59:59+00' WHERE agent = 'other'");
    let spent = async |query: &str| {
        let rows = team.all(&format!("/v1/spend?limit=1&{query}")).await;
        rows.items().iter().map(|row| row["spent_microcents"].number()).collect::<Vec<_>>()
    };

    let (own, other) = (costs[0] + costs[1], costs[2]);
    assert_eq!(own + other, yard.model.bill());
    assert_eq!(spent("").await, [other, own]);
    assert_eq!(spent("group_by=agent").await, [own, other]);
    assert_eq!(spent("group_by=model").await, [other, own]);
    assert_eq!(spent("group_by=task").await, costs);
    assert_eq!(spent("group_by=day,task").await, [other, costs[0], costs[1]]);
    assert_eq!(spent("group_by=agent,model,task,day").await, costs);
    assert_eq!(spent("group_by=task,day&from=2026-02-01").await, costs[..2]);
    assert_eq!(spent("group_by=task&agent=other").await, [other]);
    assert_eq!(spent("group_by=task&agent=nobody").await, [0; 0]);
    assert_eq!(spent("group_by=agent,day&to=2026-01-31").await, [other]);
    assert_eq!(spent("from=2026-02-01").await, [own]);

    let file = team
        .send(team.request(Method::GET, "/v1/spend?group_by=task").header("accept", "text/csv"))
        .await
        .ok();
    let lines: Vec<&str> = file.text().lines().collect();
    assert_has(lines[0], "task_id,title,calls,input_tokens");
    for (line, cell) in lines[1..].iter().zip([",'=1+1,1,", ",\"Say \"\"hé\"\", twice;'@x\",1,", "-2,1,"]) {
        assert_has(line, cell);
    }
    assert_has(lines[3].replace(' ', ""), ",'-2,");
    assert!(lines[3].ends_with(&format!(",{other},0,0.{other:08},0.00000000")), "{}", lines[3]);
    assert_eq!(cli(&yard, &["spend", "--by", "task", "--csv"]).await.stdout, file);
    assert_has(cli(&yard, &["spend", "--by", "day,model"]).await.exits(0), "2026-01-31  anthropic  m");
    yard.sql("UPDATE model_calls SET cost = 9e18");
    assert_eq!(spent("").await, [9_000_000_000_000_000_000; 2]);
}

#[tokio::test]
async fn a_run_far_above_its_repositorys_usual_is_an_event_and_is_in_the_digest() {
    let mut shop = Shop::open().await;
    shop.yard
        .model
        .script_for(Model::PLANNER, [call("end_without_change", json!({"reason": "It is fixed."}))]);
    for _ in 0..5 {
        shop.run().await;
    }
    shop.yard.model.first([look().changed(|reply| reply.lacks_usage = true)]);
    let (run, team) = (shop.run().await, shop.team.clone());
    assert_eq!(team.happenings("cost.unusual").await, json!([]));

    let call = team.all("/v1/ledger?state=unconfirmed").await[0].take();
    team.post(&format!("/v1/ledger/{}/settle", call.id()), json!({"cost_usd": 3})).await.ok();
    assert_eq!(team.happenings("cost.unusual").await.each("repo"), ["acme/api"]);
    let digest = team.finished(&shop.yard.miss_a_slot(&team, "digest.daily").await).await;
    assert_has(digest["result"].text(), &format!("({}) of acme/api had cost $3.0", run.id()));
}
