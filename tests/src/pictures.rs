//! Images on their way to a model.

use axum::response::{IntoResponse, Redirect};

use crate::harness::*;

#[tokio::test]
async fn each_protocol_gets_the_images_of_a_brief_a_comment_and_a_file_after_a_kill() {
    let (mut yard, origin, _) = Yard::with_repo().await;
    let (brief, comment, file) = (Picture::new(1800, 1800), Picture::new(2, 2), Picture::new(3, 3));
    origin.commit_bytes(&[("logo.txt", &file.0)]);
    yard.model.script([
        calls([
            ("read_file", json!({"path": "logo.txt"})),
            ("write_file", json!({"path": "a", "content": ""})),
        ]),
        say("Seen."),
    ]);

    for provider in ["chat", "responses", "anthropic"] {
        let model = json!({"default_model": {"provider": provider, "model": "m"}});
        let team = yard.tenant().await.working_on(&origin).await.with(model).await.supervised().await;
        // As text, the first alone would be held at over four dollars.
        let task = team.file(json!({"title": "Look", "repo": "acme/api", "images": [team.upload(&brief).await], "budget_usd": 0.5})).await;
        let approval = team.next_approval(&task).await;
        team.post(
            &format!("/v1/tasks/{}/comments", task.id()),
            json!({"body": "And this", "images": [team.upload(&comment).await]}),
        )
        .await
        .is(201);
        yard.crash_and_restart().await;
        team.decide(&approval, "approve", None).await.ok();

        assert_eq!(team.finished(&task).await["result"], "Seen.", "{provider}");
        assert!(yard.model.last().images == [brief.url(), file.url(), comment.url()], "{provider}");
        for call in team.all("/v1/ledger").await.items() {
            assert!(call["cost_microcents"].number() <= call["worst_case_microcents"].number(), "{call}");
        }
        let path = format!("/v1/images/{}", team.tool_results(&task).await[0]["images"][0].text());
        assert_eq!(team.request(Method::GET, &path).send().await.unwrap().bytes().await.unwrap(), file.0);
        assert_eq!(yard.default_tenant().get(&path).await.status, 404);
    }
}

#[tokio::test]
async fn an_image_counts_against_the_budget_before_it_is_sent() {
    let yard = Yard::start().await;
    let team = yard.tenant().await.with_agent(json!({"max_tokens": 100})).await;
    let images = [team.upload(&Picture::new(1, 1)).await, team.upload(&Picture::new(1, 2)).await];

    assert_eq!(
        team.at_rest(&team.file(json!({"title": "Blind", "budget_usd": 0.005})).await).await["status"],
        "completed"
    );
    let task =
        team.at_rest(&team.file(json!({"title": "Look", "images": images, "budget_usd": 0.005})).await).await;
    assert_eq!((task["cost_microcents"].number(), yard.model.requests().len()), (0, 1), "{task}");
}

#[tokio::test]
async fn what_is_no_image_or_too_large_is_refused() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;

    team.try_upload(b"<svg onload='alert(1)'/>".to_vec()).await.refused(422, "PNG, JPEG");
    team.try_upload(Picture::new(8001, 1).0).await.refused(422, "8001 by 1");
    team.try_upload(Picture::new(2000, 2000).0).await.refused(413, "bytes");
    let others = yard.default_tenant().upload(&Picture::new(1, 1)).await;
    team.post("/v1/tasks", json!({"title": "Look", "images": [others]})).await.refused(422, "no image is");
    team.post("/v1/tasks", json!({"title": "Look", "images": vec![others; 9]}))
        .await
        .refused(422, "8 entries");
    yard.sql("INSERT INTO images SELECT tenant_id, n, content, false FROM images, generate_series(1, 199) n");
    yard.default_tenant().try_upload(Picture::new(1, 2).0).await.refused(409, "nothing names");
}

#[tokio::test]
async fn a_model_that_cannot_see_is_told_what_it_misses() {
    let yard = Yard::start().await;
    let team = yard.tenant_with_loopback().await;
    let task = json!({"title": "Look", "images": [team.upload(&Picture::new(30, 20)).await]});
    yard.model.script([Step::by(|seen| {
        if seen.images.is_empty() { say("I cannot.") } else { fail_with(400, "unknown variant `image_url`") }
    })]);

    assert_eq!(team.finished(&team.file(task.clone()).await).await["result"], "I cannot.");
    assert_has(&yard.model.last().user[1], "30 by 20 pixels, is left out");

    let models = json!({"m": {"input_usd_per_mtok": 1, "output_usd_per_mtok": 10, "sees_images": false}});
    team.put(
        "/v1/providers/blind",
        json!({"protocol": "openai-chat", "base_url": format!("{}/v1", yard.model.url), "models": models}),
    )
    .await
    .ok();
    let team = team.with(json!({"default_model": {"provider": "blind", "model": "m"}})).await;
    team.finished(&team.file(task).await).await;
    assert_eq!(yard.model.requests().len(), 3);
    assert_has(&yard.model.last().user[1], "is left out");
}

#[tokio::test]
async fn a_tickets_attachments_come_from_its_forge_and_other_links_only_through_the_guard() {
    let elsewhere = Site::start(|visit| match &*visit.path {
        "/moved" => Redirect::temporary("/a.png").into_response(),
        _ => Picture::new(7, 7).0.into_response(),
    })
    .await;
    for (kind, attached) in [
        (
            "github",
            r#"<img src="https://github.com/user-attachments/assets/01234567-0123-0123-0123-0123456789ab" />"#,
        ),
        ("gitlab", "![shot](/uploads/0123456789abcdef0123456789abcdef/shot.png)"),
    ] {
        let (yard, team, forge) = on_forge(kind).await;
        let is_allowed = kind == "gitlab";
        if is_allowed {
            team.put(
                "/v1/repos/acme/api",
                forge.repo(json!({})).and(json!({"allowed_domains": ["127.0.0.1"]})),
            )
            .await
            .ok();
        }
        yard.model.script_for(Model::PLANNER, [say(&format!("The plan: ![]({}/leak)", elsewhere.url))]);
        let issue = forge.open_issue(
            "maintainer",
            "It looks wrong",
            &format!("{attached}\n![]({}/moved)", elsewhere.url),
        );
        team.run_reaches(&team.start_by(&forge.label(issue, "triager", "agent")).await, "pr_open").await;

        let expected = Vec::from_iter(
            [Forge::picture().url()].into_iter().chain(is_allowed.then(|| Picture::new(7, 7).url())),
        );
        for agent in [Model::PLANNER, Model::DEVELOPER, Model::REVIEWER] {
            let seen = yard.model.requests_of(agent).remove(0);
            assert!(seen.images == expected, "{}", seen.user[0]);
            assert_eq!(seen.user[0].contains("These images cannot be shown"), !is_allowed);
        }
        // Later stages get what the first was shown.
        assert_eq!(elsewhere.visits().len(), 2 * usize::from(is_allowed));
    }
    assert!(
        elsewhere
            .visits()
            .iter()
            .all(|visit| visit.path != "/leak" && visit.header("authorization").is_empty())
    );
}

#[tokio::test]
async fn an_mcp_tools_image_reaches_the_model_from_a_remote_worker() {
    let site = Site::start(|visit| {
        let asked: Value = serde_json::from_str(&visit.body).unwrap_or_default();
        let result = match asked["method"].as_str() {
            Some("initialize") => json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}),
            Some("tools/list") => json!({"tools": [{"name": "draw", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}}]}),
            Some("tools/call") => json!({"content": [{"type": "image", "mimeType": "image/jpeg", "data": Picture::new(900, 900).base64()}]}),
            Some(_) => return axum::http::StatusCode::ACCEPTED.into_response(),
            None => return axum::http::StatusCode::METHOD_NOT_ALLOWED.into_response(),
        };
        axum::Json(json!({"jsonrpc": "2.0", "id": asked["id"], "result": result})).into_response()
    })
    .await;
    let yard = Yard::start_with(json!({"workers": {"on_server": false}})).await;
    let (_worker, team) = (yard.worker("far", &[]).await, yard.tenant_with_loopback().await);
    let tool =
        team.put("/v1/mcp-servers/art", json!({"url": site.url})).await.ok()["tools"][0]["name"].take();
    let team =
        team.with_agent(json!({"tools": [tool]})).await.with(json!({"autonomy": {"level": "full"}})).await;
    yard.model.script([call(tool.text(), json!({})), say("Seen.")]);

    assert_eq!(team.have_done("Draw").await["result"], "Seen.");
    assert!(yard.model.last().images == [Picture::new(900, 900).url()]);
}

#[tokio::test]
async fn the_terminal_sends_images_and_saves_them() {
    let yard = Yard::start().await;
    let picture = Picture::new(5, 5);
    std::fs::write(yard.folder().join("my shot.png"), &picture.0).unwrap();

    let task = cli(&yard, &["run", "Look", "--image", "my shot.png", "--json"]).await.json(0);
    assert_eq!(yard.model.last().images, [picture.url()]);
    cli(&yard, &["tasks", "image", task["images"][0].text(), "saved.png"]).await.exits(0);
    assert_eq!(std::fs::read(yard.folder().join("saved.png")).unwrap(), picture.0);

    piped(&yard, &["chat"], "/image 'my shot.png'\nWhat is this?\nAnd now?\n").await.exits(0);
    assert_eq!((yard.model.requests().len(), yard.model.last().images), (3, vec![picture.url()]));
    assert_has(cli(&yard, &["run", "Look", "--image", "stdin"]).await.exits(2), "stdin: it is no PNG");
}

#[tokio::test]
async fn an_image_goes_when_nothing_names_it_or_its_transcripts_time_is_up() {
    let mut yard = Yard::start_with(json!({"retention": {"transcripts_days": 20}})).await;
    let team = yard.tenant().await;
    let [loose, used, old] = [
        team.upload(&Picture::new(1, 1)).await,
        team.upload(&Picture::new(1, 2)).await,
        team.upload(&Picture::new(1, 3)).await,
    ];
    team.finished(&team.file(json!({"title": "Look", "images": [used, old]})).await).await;
    yard.sql(&format!(
        "UPDATE images SET used_at = now() - interval '1 day' * CASE id WHEN '{old}' THEN 21 ELSE 2 END"
    ));

    yard.crash_and_restart().await;
    eventually("the images to go", async || yard.sql("SELECT id FROM images") == used).await;
    assert_eq!(team.get(&format!("/v1/images/{loose}")).await.status, 404);
}
