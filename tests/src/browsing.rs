//! The planner and the reviewer try things in a copy, and agents look at the app that they have started.

use crate::harness::*;

const PAGE: &str = r#"<!doctype html><title>Greeter</title><input id="name" aria-label="Name"><button>Greet</button><p id="said"></p>
<script>document.querySelector("button").onclick = () => {
  said.textContent = "Hello, " + document.getElementById("name").value; console.error("a-complaint");
};
said.ondblclick = () => said.textContent += " twice";
</script>"#;

#[tokio::test]
async fn the_planner_and_the_reviewer_run_commands_in_a_copy_that_is_thrown_away() {
    let mut shop = Shop::open().await;
    shop.origin.commit(&[(".gitignore", "installed\nscratch\n")]);
    shop.register(json!({"setup": ["echo yes > installed"]})).await;
    let (meddle, gate) =
        (run_command("cat installed answer; echo 7 > answer; touch stray scratch"), Gate::default());
    shop.yard.model.script_for(
        Model::PLANNER,
        [meddle.clone(), run_command("cat answer").after(&gate), say("The plan.")],
    );
    shop.yard.model.script_for(Model::REVIEWER, [meddle, review(true, "Tried it.")]);
    shop.developer([run_command("cat answer; ls"), write_file("answer", "42\n")]);

    let run = shop.team.post_ticket(json!({})).await.is(201);
    shop.yard.model.has_been_asked(2).await;
    shop.yard.crash_and_restart().await;
    gate.open();
    let branch = shop.team.run_reaches(&run, "done").await["branch"].text().to_owned();

    let (planner, developer) = (shop.results_of(Model::PLANNER), shop.results_of(Model::DEVELOPER).remove(0));
    assert!(planner[0].contains("yes\n41") && planner[1].contains("\n7\n"), "{planner:?}");
    assert!(
        developer.contains("\n41\n") && !developer.contains("stray") && !developer.contains("scratch"),
        "{developer}"
    );
    assert_has(&shop.results_of(Model::REVIEWER)[0], "yes\n42");
    assert_eq!(
        (shop.origin.changed_on(&branch), shop.origin.file_on(&branch, "answer")),
        (vec!["answer".to_owned()], b"42\n".to_vec())
    );
    eventually("the copies to go", async || shop.yard.workspaces().is_empty()).await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_developer_and_the_reviewer_use_the_app_and_a_chosen_screenshot_goes_with_the_account() {
    let (yard, team, forge) = on_forge("gitlab").await;
    let outside = Site::start(|_| "outside").await;
    let browse = |arguments| call("browser", arguments);
    let serve = call("run_command", json!({"command": "python3 -m http.server 8123", "background": true}));
    let wait = run_command("until curl -s localhost:8123 >/dev/null; do sleep 0.1; done");
    let open =
        browse(json!({"action": "open", "url": "http://localhost:8123/", "width": 400, "height": 300}));
    let account = Step::by(|seen| {
        let line =
            seen.results.last().unwrap().rsplit_once("final message: ").unwrap().1.lines().next().unwrap();
        say(&format!("It greets.\n{}", line.replace("A caption", "After a click")))
    });
    yard.model.script_for(
        Model::DEVELOPER,
        [
            calls([
                ("write_file", json!({"path": "index.html", "content": PAGE})),
                ("write_file", json!({"path": "answer", "content": "42\n"})),
            ]),
            serve.clone(),
            wait.clone(),
            browse(json!({"action": "open", "url": outside.url})),
            open.clone(),
            browse(json!({"action": "type", "target": "#name", "text": "Ada"})),
            browse(json!({"action": "click", "target": "button"})),
            browse(json!({"action": "double_click", "target": "#said"})),
            browse(json!({"action": "screenshot", "height": 500})),
            say("It greets.\nScreenshot: 0123 Mistyped"),
            account,
        ],
    );
    yard.model.script_for(Model::REVIEWER, [serve, wait, open, review(true, "I saw it.")]);

    let run = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;

    let developer = yard.model.requests_of(Model::DEVELOPER).pop().unwrap();
    ["Hello, Ada", "a-complaint"].iter().for_each(|part| assert_has(&developer.results[7], part));
    ["Ada twice", "Window: 400 by 500", "zoomed out"]
        .iter()
        .for_each(|part| assert_has(&developer.results[9], part));
    assert!(outside.visits().is_empty() && developer.images.len() == 1);
    assert_has(&yard.model.requests_of(Model::REVIEWER).pop().unwrap().results[2], "Greet");
    assert_eq!(
        (run["account"].text(), run["screenshots"].each("caption")),
        ("It greets.", vec!["After a click"])
    );
    let stored = team
        .request(Method::GET, &format!("/v1/images/{}", run["screenshots"][0]["image"].text()))
        .send()
        .await
        .unwrap();
    assert!(Picture(stored.bytes().await.unwrap().into()).url() == developer.images[0]);
    assert_has(forge.pull().body, "![A screenshot](</uploads/");
    assert_eq!(run["verification"]["changes"]["files"].each("path"), ["answer", "index.html"]);
}
