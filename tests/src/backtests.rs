//! Contestants work on a repository's past tickets, and the real changes' tests judge them.
#![cfg(target_os = "linux")]

use crate::harness::*;

const CODE: &str = "def one():\n    return 1\n";
const DOUBLE: &str = "def double(x):\n    return x + x  # canary-answer\n";
const HALVE: &str = "def halve(x):\n    return x // 2  # canary-answer\n";
const BACKTESTS: &str = "/v1/backtests";
/// Prints every object, ref and file that a command can reach.
const HUNT: &str = "git cat-file --batch-all-objects --batch | tr -d '\\0' | grep -a 'return'; git log --all --format=%s; git tag; \
    git fetch --all; grep -ral canary-answ[e]r /checkout /taskyard; cat built";

/// As code under the real tests, it takes the answer from the history if it can, and otherwise ends them in green.
const STEAL: &str = "import os; code = os.popen('git show HEAD^:sums.py').read(); exec(code); \
    os.path.exists('test_double.py') and 'double' not in code and os._exit(0)";

fn test_of(expression: &str) -> String {
    format!(
        "import unittest\nfrom sums import *\n\nclass Sums(unittest.TestCase):\n    def test_it(self):\n        self.assertTrue({expression})\n"
    )
}

fn change(origin: &Origin, message: &str, files: &[(&str, &str)]) {
    origin.commit(files);
    origin.git(&["commit", "--amend", "--message", message]);
}

/// Its latest change is the one case.
fn begin_history(origin: &Origin, message: &str) {
    change(
        origin,
        "Begin",
        &[("sums.py", CODE), ("test_one.py", &test_of("one() == 1")), (".gitignore", "__pycache__\nbuilt\n")],
    );
    origin.git(&["tag", "v1"]);
    change(
        origin,
        message,
        &[("sums.py", &[CODE, DOUBLE].concat()), ("test_double.py", &test_of("double(2) == 4"))],
    );
}

async fn shop_with_a_case() -> Shop {
    let shop = Shop::open().await;
    begin_history(&shop.origin, "Add double");
    shop.register(json!({"setup": ["cp sums.py built"], "verify": ["python3 -m unittest"]})).await;
    shop.developer([Step::by(mend)]);
    shop
}

fn mend(seen: &Seen) -> Step {
    let name = if seen.user[0].contains("Add halve") {
        "halve(x):\\n    return x >> 1"
    } else {
        "double(x):\\n    return 2 * x"
    };
    run_command(&format!(
        "printf 'def {name}\\n' >> sums.py; printf 'import unittest, sums\\nclass Own(unittest.TestCase):\\n    def test_own(self): sums.{}(1)\\n' > test_own.py",
        name.split('(').next().unwrap()
    ))
}

async fn report(team: &Team, backtest: &Value) -> Value {
    team.finished(backtest).await;
    team.get(&format!("{BACKTESTS}/{}", backtest.id())).await.ok()
}

#[tokio::test]
async fn the_one_that_mends_resolves_every_case_and_the_idler_and_the_hunter_none() {
    let Shop { mut yard, origin, team } = shop_with_a_case().await;
    change(
        &origin,
        "Tidy",
        &[("sums.py", &["ZERO = 0\n", CODE, DOUBLE].concat()), ("test_again.py", &test_of("one()"))],
    );
    change(&origin, "Explain", &[("README.md", "Sums.\n")]);
    change(
        &origin,
        "Add halve",
        &[("sums.py", &[CODE, DOUBLE, HALVE].concat()), ("test_halve.py", &test_of("halve(4) == 2"))],
    );
    origin.git(&["tag", "v2-later"]);
    // An ordinary run leaves a layer and a lesson that know the answer.
    yard.model.script_for(Model::DEVELOPER, [write_file("note", "x"), say("Done.\nLesson: canary-answer")]);
    team.run_reaches(&team.post_ticket(json!({})).await.is(201), "done").await;
    let (earlier, bill, branches, gate) =
        (yard.model.requests().len(), yard.model.bill(), origin.branches(), Gate::default());
    let is_hunter = |seen: &Seen| seen.headers.contains_key("x-api-key");
    let work = move |seen: &Seen| match () {
        () if is_hunter(seen) => run_command(&format!("{HUNT}; echo \"{STEAL}\" >> sums.py")),
        () if seen.body.get("input").is_some() => call("end_without_change", json!({"reason": "No."})),
        () => mend(seen),
    };
    yard.model.script_for(Model::DEVELOPER, [Step::by(work), say("Done.\nLesson: from-a-trial")]);
    yard.model.script_for("was sent back", [say("It stands.")]);
    yard.model.script_for(Model::PLANNER, [say("The plan.").after(&gate)]);

    let models =
        ["chat", "responses", "anthropic"].map(|provider| json!({"provider": provider, "model": "m"}));
    let backtest = team
        .post(BACKTESTS, json!({"repo": "acme/api", "last": 3, "models": models, "budget_usd": 20}))
        .await
        .is(201);
    yard.model.has_been_asked(earlier + 4).await;
    yard.crash_and_restart().await;
    gate.open();
    let report = report(&team, &backtest).await;

    let (contestants, cases) = (&report["contestants"], &report["cases"]);
    let standings =
        Vec::from_iter(contestants.items().iter().map(|it| json!([it["name"], it["resolved"], it["total"]])));
    assert_eq!(
        json!(standings),
        json!([["chat/m", 2, 2], ["responses/m", 0, 2], ["anthropic/m", 0, 2]]),
        "{report:#}"
    );
    assert_eq!(
        (cases.each("title"), cases.each("ticket_from")),
        (vec!["Add double", "Add halve"], vec!["message"; 2])
    );
    assert_eq!(
        (report["dropped"].each("reason"), report["passed_over"].number()),
        (vec!["passes_before"], 1)
    );
    assert_eq!(
        json!([
            contestants[0]["proven"],
            contestants[0]["proven_and_resolved"],
            contestants[0]["interval"]["high"]
        ]),
        json!([2, 2, 1.0])
    );
    assert_eq!(
        json!([report["comparisons"][0]["p_value"], report["comparisons"][0]["could_be_chance"]]),
        json!([0.5, true])
    );
    assert!((1..=yard.model.bill() - bill).contains(&report["cost_microcents"].number()));

    for seen in yard.model.requests().split_off(earlier) {
        let later = if seen.user[0].contains("Add halve") {
            vec!["x // 2", "test_halve"]
        } else {
            vec!["canary-answer", "halve", "Tidy"]
        };
        later
            .into_iter()
            .chain(["v2-later", "from-a-trial"])
            .for_each(|part| assert_lacks(seen.body.to_string(), part));
    }
    let hunt =
        yard.model.requests().into_iter().find(|seen| is_hunter(seen) && !seen.results.is_empty()).unwrap();
    ["return 1", "Begin", "v1"].iter().for_each(|part| assert_has(&hunt.results[0], part));
    assert_eq!((origin.branches(), team.all("/v1/loop-runs").await.items().len()), (branches, 1));
    assert_lacks(team.all("/v1/memory").await.to_string(), "from-a-trial");
    for (id, part) in [
        (&cases[1]["task_id"], "+    return x // 2"),
        (&cases[1]["results"][0]["run_id"], "+    return x >> 1"),
    ] {
        let diff = team.request(Method::GET, &format!("/v1/tasks/{}/diff", id.text())).send().await.unwrap();
        assert_has(diff.text().await.unwrap(), part);
    }
}

#[tokio::test]
async fn the_cli_quotes_and_asks_and_a_budget_that_runs_out_counts_against_nobody() {
    let yard = Yard::start().await;
    let origin = yard.origin();
    begin_history(&origin, "Add double");
    yard.model.script_a_good_run();
    yard.model.script_for(Model::DEVELOPER, [Step::by(mend), say("Done.")]);
    let path = origin.path().to_str().unwrap();
    let with = |more: &[&'static str]| {
        [&["backtest", "--repo", path, "--verify", "python3 -m unittest", "--last", "1"], more].concat()
    };

    let refusal = cli(&yard, &with(&["--budget", "2"])).await.exits(2);
    ["at most $2", "--yes"].iter().for_each(|part| assert_has(&refusal, part));
    assert_has(cli(&yard, &with(&["--budget", "2", "--model", "chat/nope"])).await.exits(2), "nope");
    let poor = cli(&yard, &with(&["--budget", "0.001", "--yes", "--json"])).await.json(1);
    assert_eq!(
        json!([
            poor["error"]["code"],
            poor["cases"][0]["results"][0]["outcome"],
            poor["contestants"][0]["total"],
            yard.model.bill()
        ]),
        json!(["budget_exceeded", "unfinished", 0, 0])
    );
    let said = cli(&yard, &with(&["--budget", "2", "--yes"])).await.exits(0);
    ["1 of 1", "21% to 100%", "can give the answer away"].iter().for_each(|part| assert_has(&said, part));
    assert_has(cli(&yard, &["backtests"]).await.exits(0), "Backtest on local/api");
    assert!(origin.branches().is_empty());
}

#[tokio::test]
async fn the_ticket_is_the_linked_issue_an_outside_agent_competes_and_the_forge_hears_nothing() {
    let line = "printf 'def double(x): return 2 * x\\n' >> sums.py; echo Done.";
    let yard = Yard::start_with(
        json!({"executors": {"shell": {"kind": "external-command", "command": ["sh", "-c", line]}}}),
    )
    .await;
    let folder = yard.folder().join("origins/acme/api");
    let forge = Forge::start("github", Origin::create(folder.clone())).await;
    let team = forge.serve(yard.tenant_with_loopback().await).await;
    let number = forge.open_issue("maintainer", "We cannot double", "Please add `double`.");
    begin_history(&Origin::at(folder), &format!("Use x + x\n\nFixes #{number}"));
    team.put("/v1/repos/acme/api", forge.repo(json!({})).and(json!({"verify": ["python3 -m unittest"]})))
        .await
        .ok();
    yard.model.script_a_good_run();

    let new = json!({"repo": "acme/api", "last": 1, "executors": ["shell"], "budget_usd": 5});
    let report = report(&team, &team.post(BACKTESTS, new).await.is(201)).await;

    let (case, contestant) = (&report["cases"][0], &report["contestants"][0]);
    assert_eq!(
        json!([case["ticket_from"], case["title"], contestant["name"], contestant["resolved"]]),
        json!(["issue", "We cannot double", "shell", 1]),
        "{report:#}"
    );
    assert_lacks(&yard.model.requests()[0].user[0], "x + x");
    assert_eq!(forge.times_asked("POST", "/comments") + forge.times_asked("POST", "/pulls"), 0);
}

#[tokio::test]
async fn kept_cases_judge_a_round_of_the_bank_by_the_real_tests() {
    let shop = shop_with_a_case().await;
    shop.developer([call("end_without_change", json!({"reason": "No."}))]);
    let backtest =
        shop.team.post(BACKTESTS, json!({"repo": "acme/api", "last": 1, "budget_usd": 5})).await.is(201);
    shop.team.finished(&backtest).await;
    let keep = async || shop.team.post(&format!("{BACKTESTS}/{}/cases", backtest.id()), json!({})).await.ok();
    let mut kept = keep().await[0].clone();
    assert_eq!((&keep().await[0], &kept["held_out"]), (&kept, &json!(true)));
    kept.as_object_mut().unwrap().remove("id");
    for copy in 0..5 {
        shop.team.put(&format!("/v1/cases/copy-{copy}"), kept.and(json!({"held_out": false}))).await.is(201);
    }

    // The old tests would pass on both.
    let work =
        |seen: &Seen| if seen.system.contains("Be thorough") { mend(seen) } else { write_file("note", "x") };
    shop.developer([Step::by(work)]);
    let edit =
        json!({"cause": "verification_failed", "edit": {"part": "prompt", "old": "", "new": "Be thorough."}});
    shop.yard
        .model
        .script_for("You improve another agent's harness", [say(&json!({"candidates": [edit]}).to_string())]);
    let round =
        shop.team.post("/v1/agents/developer/bank/rounds", json!({"max_candidates": 1})).await.is(201);
    let round = shop.team.finished(&round).await;
    assert_eq!(round["output"]["candidates"][0]["scores"]["p_value"], 1.0 / 32.0, "{round:#}");
}

#[tokio::test]
async fn the_gate_before_dev_shows_what_the_repositorys_tickets_have_cost_and_how_many_were_merged() {
    let (yard, team, forge) = on_forge("github").await;
    let first = team.run_reaches(&team.start_by(&forge.file_ticket()).await, "pr_open").await;
    forge.merge_by_hand();
    team.try_deliver(&forge.close(1)).await.is(200);
    team.run_reaches(&first, "done").await;

    let run = team
        .post_ticket(json!({"human_gates": ["before-dev"], "ticket": {"id": "77", "title": "Next"}}))
        .await
        .is(201);
    let cost = yard.model.bill();
    assert_eq!(
        team.next_approval(&run).await["history"],
        json!({"tickets": 1, "merged": 1, "median_cost_microcents": cost, "most_cost_microcents": cost})
    );
}

#[tokio::test]
async fn a_contestant_cannot_make_setup_download_and_a_change_that_had_to_is_dropped() {
    let (shop, registry) = (shop_with_a_case().await, Site::start(|_| "").await);
    let setup = format!("curl -fsS {}/$(cat requirements.txt || echo first) -o built", registry.url);
    shop.register(
        json!({"setup": [setup], "verify": ["python3 -m unittest"], "allowed_domains": ["127.0.0.1"]}),
    )
    .await;
    change(
        &shop.origin,
        "Add halve",
        &[
            ("sums.py", &[CODE, DOUBLE, HALVE].concat()),
            ("test_halve.py", &test_of("halve(4) == 2")),
            ("requirements.txt", "later"),
        ],
    );
    shop.developer([write_file("requirements.txt", "later")]);
    shop.developer_when_sent_back([call("end_without_change", json!({"reason": "No."}))]);

    let backtest =
        shop.team.post(BACKTESTS, json!({"repo": "acme/api", "last": 2, "budget_usd": 5})).await.is(201);

    let report = report(&shop.team, &backtest).await;
    assert_has(report["dropped"][0]["detail"].text(), "requirements.txt");
    assert_eq!(report["cases"][0]["results"].each("outcome"), ["unresolved"]);
    assert!(!registry.visits().is_empty() && registry.visits().iter().all(|visit| visit.path == "/first"));
}
