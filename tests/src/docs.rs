//! The docs say what is so.

use std::process::Command;

use crate::harness::*;

/// A page's code blocks in that language.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(project_root().join("docs").join(page)).unwrap();
    page.split(&format!("```{language}\n"))
        .skip(1)
        .map(|block| block.split("```").next().unwrap().to_owned())
        .collect()
}

/// Runs a page's shell blocks as one script, and returns how many lines of output they promised.
pub async fn run_examples(yard: &Yard, page: &str, mut bash: Command) -> usize {
    let script = blocks(page, "sh").concat();
    bash.args(["-euo", "pipefail", "-c", &script]).env("TASKYARD_URL", yard.operator().url());
    let said = run(bash).await.exits(0);
    let promised: Vec<&str> = script.lines().filter_map(|line| line.strip_prefix("# → ")).collect();
    promised.iter().for_each(|line| assert_has(&said, &format!("{line}\n")));
    promised.len()
}

#[tokio::test]
async fn the_curl_examples_work() {
    let yard = Yard::start().await;
    let origin = yard.origin();
    yard.model.script([run_command("echo Hello > greeting.txt"), say("Written.")]);
    yard.model.script_for("You rate", [say(r#"{"severity": "high"}"#)]);
    yard.model.script_a_good_run();
    let mut bash = Command::new("bash");
    bash.env("REPO_PATH", origin.path()).env("TASKYARD_OPERATOR_KEY", OPERATOR_KEY);
    assert!(run_examples(&yard, "api.md", bash).await > 5);
    assert_eq!(origin.branches().len(), 1);
}

#[test]
fn every_test_that_the_guarantees_name_exists() {
    let page = std::fs::read_to_string(project_root().join("docs/guarantees.md")).unwrap();
    let named: Vec<_> = page.split('`').filter_map(|code| code.split_once("::")).collect();
    assert!(named.len() > 7);
    for (module, test) in named {
        let source = std::fs::read_to_string(project_root().join(format!("tests/src/{module}.rs"))).unwrap();
        assert!(source.contains(&format!("fn {test}(")), "{module}::{test}");
    }
}
