use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use super::watch::Watch;
use super::{items, run};
use crate::cli::{BankAction, CaseAction};
use crate::client::Client;
use crate::exit::Exit;
use crate::terminal::{Terminal, indented, one_line, plain, table};

pub async fn cases(client: &Client, action: CaseAction, terminal: Terminal) -> Result<()> {
    let listed = |cases: &[Value]| {
        table(["CASE", "AGENT", "REPOSITORY", "HELD OUT", "BRIEF"], cases, |case| {
            ["id", "agent", "repo", "held_out", "brief"].map(|field| one_line(&plain(&case[field])))
        })
    };
    match action {
        CaseAction::List => {
            let list = client.list("/v1/cases", &Vec::new()).await?;
            terminal.result(&list, || listed(items(&list)));
        }
        CaseAction::Save { id, from, check, held_out } => {
            let body = json!({"from_task": from, "check": Some(check).filter(|lines| !lines.is_empty()), "held_out": held_out});
            let case = client.write(Method::PUT, &format!("/v1/cases/{id}"), body).await?;
            terminal.result(&case, || listed(std::slice::from_ref(&case)));
        }
        CaseAction::Delete { id } => {
            client.delete(&format!("/v1/cases/{id}")).await?;
            terminal.result(&json!({"deleted": id}), || format!("Deleted {id}."));
        }
    }
    Ok(())
}

pub async fn run(client: &Client, action: BankAction, terminal: Terminal) -> Result<Exit> {
    let watch = Watch { client, terminal, passes_gates: false };
    let bank = match action {
        BankAction::Show { agent } => client.get(&format!("/v1/agents/{agent}/bank")).await?,
        BankAction::Rollback { agent } => {
            client.post(&format!("/v1/agents/{agent}/bank/rollback"), json!({})).await?
        }
        BankAction::Promote { agent, version } => {
            let proposal =
                client.post(&format!("/v1/agents/{agent}/bank/{version}/promote"), json!({})).await?;
            return watch.follow_new(&plain(&proposal["id"])).await;
        }
        BankAction::Round { agent, budget, candidates } => {
            let body = json!({"budget_usd": run::budget(budget)?, "max_candidates": candidates});
            let round = plain(&client.post(&format!("/v1/agents/{agent}/bank/rounds"), body).await?["id"]);
            let exit = watch.follow_new(&round).await?;
            // With --json, the round is the one document printed.
            return match client.get(&format!("/v1/tasks/{round}")).await?["output"]["proposal_id"].as_str() {
                Some(proposal) if !terminal.json => watch.follow_new(proposal).await,
                _ => Ok(exit),
            };
        }
    };
    let row = |version: &Value| {
        let (improvement, is_live) = (&version["improvement"], version["number"] == bank["live_version"]);
        let marks = [is_live.then_some("live"), (version["best"] == true).then_some("best")];
        [
            plain(&version["number"]),
            plain(&version["parent"]),
            marks.into_iter().flatten().collect::<Vec<_>>().join(", "),
            improvement["edit"]["part"].as_str().unwrap_or("by a person").to_owned(),
            plain(&improvement["cause"]),
            improvement.get("scores").map(summary).unwrap_or_default(),
        ]
    };
    terminal.result(&bank, || {
        table(["VERSION", "PARENT", "STANDING", "EDIT", "CAUSE", "EVIDENCE"], items(&bank["versions"]), row)
    });
    Ok(Exit::Done)
}

fn summary(scores: &Value) -> String {
    let (cases, held_out, p) =
        (&scores["cases"], &scores["held_out"], scores["p_value"].as_f64().unwrap_or(1.0));
    format!(
        "won {}, lost {} (p = {p:.4}); held out: won {}, lost {}",
        cases["wins"], cases["losses"], held_out["wins"], held_out["losses"]
    )
}

/// For the action of an approval that promotes a version.
pub fn evidence(action: &Value) -> Option<String> {
    let field = |(name, value): (&String, &Value)| format!("  {name}:\n{}\n", indented(&plain(value)));
    let edit: String = action["edit"].as_object()?.iter().map(field).collect();
    Some(format!(
        "{edit}  Against failures of the cause {}:\n{}",
        plain(&action["cause"]),
        indented(&summary(&action["scores"]))
    ))
}
