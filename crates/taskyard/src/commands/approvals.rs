use anyhow::Result;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{items, watch};
use crate::client::Client;
use crate::terminal::{Terminal, indented, plain, table};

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

pub async fn decide(
    client: &Client,
    id: Uuid,
    action: &str,
    comment: Option<String>,
    terminal: Terminal,
) -> Result<()> {
    let approval = client.post(&format!("/v1/approvals/{id}/{action}"), json!({"comment": comment})).await?;
    terminal.result(&approval, || format!("{}: {}", plain(&approval["status"]), plain(&approval["summary"])));
    Ok(())
}

/// Exactly what approving would let happen.
pub fn describe(approval: &Value) -> String {
    let action = &approval["action"];
    let mut parts =
        vec![format!("Approval needed ({} risk): {}", plain(&approval["risk"]), plain(&approval["summary"]))];
    let arguments = action["arguments"].as_object().into_iter().flatten();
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
        parts.push(format!("  Checks that the server ran:\n{}", watch::checks(&action["verification"])));
        parts.push(format!("  Review:\n{}", indented(&plain(&action["review"]["findings"]))));
    }
    parts.extend(action["diff"].as_str().map(|diff| format!("  Diff:\n{}", indented(diff))));
    parts.join("\n")
}
