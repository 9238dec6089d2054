//! The docs say what is so.

use std::process::Command;

use crate::harness::*;

#[tokio::test]
async fn the_curl_examples_work() {
    let yard = Yard::start().await;
    let origin = yard.origin();
    yard.model.script([run_command("echo Hello > greeting.txt"), say("Written.")]);
    yard.model.script_for("You rate", [say(r#"{"severity": "high"}"#)]);
    yard.model.script_a_good_run();
    let guide = std::fs::read_to_string(project_root().join("docs/api.md")).unwrap();
    let script: String =
        guide.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();

    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", &script]).env("REPO_PATH", origin.path());
    bash.env("TASKYARD_URL", yard.operator().url()).env("TASKYARD_OPERATOR_KEY", OPERATOR_KEY);
    let output =
        soon("the examples", tokio::task::spawn_blocking(move || bash.output())).await.unwrap().unwrap();

    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{said}");
    let promised: Vec<&str> = script.lines().filter_map(|line| line.strip_prefix("# → ")).collect();
    assert!(promised.len() > 5);
    promised.iter().for_each(|line| assert_has(&said, &format!("{line}\n")));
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
