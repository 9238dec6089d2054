//! The JavaScript of workflows.

use crate::harness::*;

#[tokio::test]
async fn an_expression_that_runs_away_fails_alone() {
    let yard = Yard::start().await;
    let (team, neighbour) = (yard.tenant().await, yard.tenant().await);
    let mut runs = Vec::new();
    for (source, said) in [
        ("while (true) {}", "more than 1 s"),
        // These spin inside the interpreter's own code, where no script is running to be interrupted.
        ("Array.prototype.reverse.call({length: 2 ** 53 - 1})", "more than 1 s"),
        ("/(a+)+$/.test('a'.repeat(64) + 'b')", "more than 1 s"),
        ("'x'.repeat(20 << 20).length", "out of memory"),
        ("const all = []; for (;;) all.push(new Array(1e4).fill(0));", "out of memory"),
        ("(function deeper() { return deeper() + 1 })()", "stack"),
        ("JSON.parse('['.repeat(1e6))", "stack"),
        ("let value = 0; for (let n = 0; n < 100; n++) value = [value]; value", "nests deeper"),
    ] {
        runs.push((team.start_flow(json!({"nodes": [transform("t", source)]})).await, said));
    }

    assert_eq!(
        neighbour.run_flow(json!({"nodes": [transform("t", "6 * 7")]})).await["nodes"]["t"]["output"],
        42
    );
    for (run, said) in runs {
        let error = team.finished(&run).await["error"].take();
        assert_eq!(error["code"], "sandbox_error", "{error}");
        assert_has(error["message"].text(), said);
    }
    assert_eq!(team.have_done("Still there?").await["status"], "completed");
}

#[tokio::test]
async fn an_expression_has_a_frozen_scope_and_no_clock_chance_or_io() {
    let yard = Yard::start().await;
    let team = yard.tenant().await;
    let outcome = async |source: &str| {
        let nodes =
            json!([transform("a", "({list: [1]})"), transform("stranger", "1"), transform("t", source)]);
        let run = team.run_flow(json!({"nodes": nodes, "edges": edges("a>t")})).await;
        run["error"]["message"].as_str().map_or(run["nodes"]["t"]["output"].to_string(), str::to_owned)
    };

    let absent = "[globalThis.Date, Math.random, globalThis.performance, globalThis.require, globalThis.std, globalThis.os, \
        globalThis.fetch, globalThis.branches].every((it) => it === undefined)";
    assert_eq!(outcome(absent).await, "true");
    assert_eq!(outcome("(function down(n) { return n && 1 + down(n - 1) })(50) // deep enough").await, "50");
    for (source, said) in [
        ("inputs.x = 1", "TypeError"),
        ("run.outputs.a.list.push(2)", "TypeError"),
        ("run = 1", "TypeError"),
        ("run.outputs.a.none", "undefined"),
        ("({a: run.outputs.stranger})", "add an edge"),
        ("({a: inputs.typo})", "no such input"),
        ("[ctx.typo]", "no such key"),
        ("({ratio: 1 / 0})", "Infinity"),
        ("'\\0'", "NUL"),
        ("throw new RangeError('mine')", "RangeError: mine"),
    ] {
        assert_has(outcome(source).await, said);
    }
}
