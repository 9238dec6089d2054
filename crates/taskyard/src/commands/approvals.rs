use anyhow::Result;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{bank, items, story};
use crate::client::{Client, is_status};
use crate::terminal::{Terminal, indented, is_yes, plain, table};

pub async fn list(client: &Client, all: bool, terminal: Terminal) -> Result<()> {
    let filter = (!all).then(|| ("status", "pending".to_owned()));
    let list = client.list("/v1/approvals", &filter.into_iter().collect()).await?;
    let row = |approval: &Value| ["id", "status", "risk", "summary"].map(|field| plain(&approval[field]));
    terminal.result(&list, || table(["ID", "STATUS", "RISK", "SUMMARY"], items(&list), row));
    Ok(())
}

pub async fn show(client: &Client, id: Uuid, terminal: Terminal) -> Result<()> {
    let approval = client.get(&format!("/v1/approvals/{id}")).await?;
    terminal
        .result(&approval, || format!("{}\n\nIt is {}.", describe(&approval), plain(&approval["status"])));
    Ok(())
}

pub async fn decide(client: &Client, id: Uuid, action: &str, body: Value, terminal: Terminal) -> Result<()> {
    let approval = client.post(&format!("/v1/approvals/{id}/{action}"), body).await?;
    terminal.result(&approval, || format!("{}: {}", plain(&approval["status"]), plain(&approval["summary"])));
    Ok(())
}

pub fn payload(typed: String) -> Value {
    serde_json::from_str(&typed).unwrap_or(typed.into())
}

/// Puts an approval to the person at the terminal. Returns whether it has now been decided, here or elsewhere.
/// With `passes_gates`, a run's start and its push are approved unasked.
pub async fn ask(client: &Client, id: &str, passes_gates: bool, terminal: Terminal) -> Result<bool> {
    let approval = client.get(&format!("/v1/approvals/{id}")).await?;
    if approval["status"] != "pending" {
        return Ok(true);
    }
    terminal.say(&format!("\n{}\n", describe(&approval)));
    let action = &approval["action"];
    let is_plain_push = action["branch"].is_string() && items(&action["dangerous_paths"]).is_empty();
    let is_gate = action["gate"] == "before-dev" || is_plain_push;
    let (verb, body) = loop {
        let answer = match passes_gates && is_gate {
            true => Some("yes".to_owned()),
            false => terminal.ask("Approve? [y]es, [n]o, or [l]ater:").await,
        };
        match answer.map(|answer| answer.to_lowercase()).as_deref() {
            Some(answer) if is_yes(answer) && action["gate_type"] == "input" => {
                let Some(typed) = terminal.ask("Your input, as text or JSON:").await else {
                    return Ok(false);
                };
                break ("approve", json!({"payload": payload(typed)}));
            }
            Some(answer) if is_yes(answer) => break ("approve", json!({})),
            Some("n" | "no") => {
                break ("reject", json!({"comment": terminal.ask("Why not? (optional)").await}));
            }
            None | Some("l" | "later") => return Ok(false),
            Some(_) => {}
        }
    };
    match client.post(&format!("/v1/approvals/{id}/{verb}"), body).await {
        // Someone else was first, or this key may not decide.
        Err(error) if is_status(&error, 409) || is_status(&error, 403) => {
            terminal.say(&error.to_string());
            Ok(is_status(&error, 409))
        }
        outcome => outcome.map(|_| true),
    }
}

/// Exactly what approving would let happen.
pub fn describe(approval: &Value) -> String {
    let action = &approval["action"];
    let gate = action["message"].is_string().then(|| format!("the gate `{}`", plain(&action["gate"])));
    let subject = gate.unwrap_or_else(|| plain(&approval["summary"]));
    let mut parts = vec![format!("Approval needed ({} risk): {subject}", plain(&approval["risk"]))];
    parts.extend(action["message"].as_str().map(indented));
    parts.extend(bank::evidence(action));
    parts.extend(
        action.get("command").map(|command| format!("  command:\n{}", indented(&command.to_string()))),
    );
    // A diff that is whole says all that a write's arguments do.
    let has_whole_diff = action["diff"].as_str().is_some_and(|diff| !diff.contains(" bytes left out]\n"));
    let arguments = action["arguments"]
        .as_object()
        .or(action["request"].as_object())
        .filter(|_| !has_whole_diff)
        .into_iter()
        .flatten();
    parts.extend(arguments.map(|(name, value)| format!("  {name}:\n{}", indented(&plain(value)))));
    parts.extend(action["ticket"]["body"].as_str().map(indented));
    parts.extend(
        items(&action["ticket"]["comments"])
            .iter()
            .chain(action.get("spec"))
            .filter_map(Value::as_str)
            .map(indented),
    );
    parts.extend(
        action["note"].as_object().into_iter().flatten().filter_map(|(_, part)| part.as_str()).map(indented),
    );
    parts.extend(
        items(&action["dangerous_areas"]).iter().map(|area| format!("  Dangerous area: {}", plain(area))),
    );
    let stray =
        |stray: &Value| format!("  Dangerous area {}: {}", plain(&stray["area"]), plain(&stray["path"]));
    parts.extend(items(&action["dangerous_paths"]).iter().map(stray));
    let test = |file: &Value| format!("  Test {}: {}", plain(&file["change"]), plain(&file["path"]));
    parts.extend(items(&action["verification"]["changes"]["tests"]).iter().map(test));
    parts.extend(
        items(&action["acceptance_criteria"]).iter().map(|criterion| format!("    - {}", plain(criterion))),
    );
    if action["commit"].is_string() {
        parts.push(format!("  To:\n{}", indented(&plain(&action["url"]))));
        parts.push(format!("  Checks that the server ran:\n{}", story::checks(&action["verification"])));
        parts.push(format!("  Review:\n{}", indented(&plain(&action["review"]["findings"]))));
    }
    parts.extend(action["diff"].as_str().map(|diff| format!("  Diff:\n{}", indented(diff))));
    parts.join("\n")
}
