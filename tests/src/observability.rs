//! Metrics and traces.

use crate::harness::*;

#[tokio::test]
async fn metrics_show_queues_money_and_requests_and_no_content() {
    let yard = Yard::start_with(json!({"workers": {"max_concurrent": 1}})).await;
    let team = yard.tenant().await;
    let done = team.have_done("private").await;
    yard.model.script([Step::Stall]);
    for _ in 0..3 {
        team.file_task("private").await;
    }
    yard.model.has_been_asked(2).await;
    let _socket = team.socket("").await;

    let text = yard.operator().get("/metrics").await.ok().text().to_owned();

    for line in [
        "taskyard_ready 1",
        "taskyard_workers_busy{lane=\"agents\"} 1",
        "taskyard_queue_depth{lane=\"agents\"} 2",
        "taskyard_tasks{tenant=\"team-0\",status=\"assigned\"} 2",
        "taskyard_sockets{tenant=\"team-0\"} 1",
        "taskyard_tasks_ended_total{status=\"completed\"} 1",
        "taskyard_http_request_seconds_count{method=\"POST\",route=\"/v1/tasks\",status=\"201\"} 4",
        &format!(
            "taskyard_budget_spent_usd{{tenant=\"team-0\"}} {}",
            done["cost_microcents"].number() as f64 / 1e8
        ),
    ] {
        assert_has(&text, &format!("\n{line}\n"));
    }
    assert_lacks(&text, "private");
    assert_lacks(&text, done.id());
}

#[tokio::test]
async fn traces_go_where_the_standard_variables_say() {
    const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
    let (mut yard, collector) = (Yard::prepare().await, Site::start(|_| "{}").await);
    yard.env.extend([
        ("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url.clone()),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=ops".into()),
        ("OTEL_SERVICE_NAME", "our-yard".into()),
        ("OTEL_BSP_SCHEDULE_DELAY", "600000".into()),
        ("TASKYARD_LOG", "error".into()),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc".into()),
    ]);
    assert_has(run(yard.serve_command()).await.exits(2), "OTEL_EXPORTER_OTLP_PROTOCOL");
    yard.env.push(("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json".into()));
    yard.boot().await;
    let team = yard.tenant().await;
    yard.model.script([look(), say("private")]);
    let request = team
        .request(Method::POST, "/v1/tasks")
        .header("traceparent", format!("00-{TRACE}-b7ad6b7169203331-01"));
    team.finished(&team.send(request.json(&json!({"title": "private"}))).await.ok()).await;

    yard.stop().await;

    let visit = collector.visited(1).await.remove(0);
    assert_eq!((visit.path.as_str(), visit.header("x-team")), ("/v1/traces", "ops"));
    assert_has(&visit.body, "our-yard");
    assert_lacks(&visit.body, "private");
    let spans = visit.json()["resourceSpans"][0]["scopeSpans"][0]["spans"].take();
    let job = spans.items().iter().find(|span| span["name"] == "job").unwrap();
    let steps: Value =
        spans.items().iter().filter(|span| span["parentSpanId"] == job["spanId"]).cloned().collect();
    assert_eq!(steps.each("name"), ["chat", "execute_tool", "chat"]);
    assert!(spans.items().iter().any(|span| span["traceId"] == TRACE && span["name"] == "request"));
}
