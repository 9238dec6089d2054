//! An agent's path policy.

use crate::harness::*;

#[tokio::test]
async fn file_tools_keep_to_the_policy_and_a_commands_changes_beyond_it_are_undone() {
    let yard = Yard::start().await;
    let origin = yard.origin();
    origin.commit(&[("src/main.c", "needle"), ("src/private.pem", "needle canary")]);
    let tools = ["read_file", "write_file", "search_files", "list_directory", "run_command"];
    let paths = json!({"allow": ["src/"], "deny": ["*.pem"], "max_file_bytes": 20});
    let agent = json!({"tools": tools, "allowed_command_globs": ["*"], "paths": paths});
    let team = yard.tenant().await.working_on(&origin).await.with_agent(agent).await;
    let read = |path: &str| call("read_file", json!({"path": path}));
    let story = [
        (read("src/private.pem"), "denied"),
        (read("src/../answer"), "denied"),
        (write_file("answer", "42"), "denied"),
        (write_file("src/big", &"x".repeat(21)), "denied"),
        (write_file("src/small", &"x".repeat(20)), "ok"),
        (call("search_files", json!({"pattern": "needle"})), "ok"),
        (call("list_directory", json!({"path": "src"})), "ok"),
        (run_command("ln -s private.pem src/link"), "ok"),
        (read("src/link"), "denied"),
        (run_command("echo 42 > answer; touch src/along"), "failed"),
        (run_command("seq 100 > src/long"), "failed"),
    ];
    yard.model.script(story.iter().map(|(step, _)| step.clone()).chain([say("Done.")]).collect::<Vec<_>>());

    let task = team.finished(&team.file(json!({"title": "Work", "repo": "acme/api"})).await).await;

    let results = team.tool_results(&task).await;
    assert_eq!(results.each("outcome"), story.map(|(_, outcome)| outcome));
    assert_has(results[5]["content"].text(), "src/main.c");
    assert_lacks(results[6]["content"].text(), "private.pem");
    assert_lacks(results.to_string(), "canary");
    assert_eq!(
        team.all(&format!("/v1/tasks/{}/files", task.id())).await.each("path"),
        ["src/link", "src/small"]
    );
    assert_eq!(std::fs::read_to_string(yard.workspaces()[0].join("answer")).unwrap(), "41\n");
}
