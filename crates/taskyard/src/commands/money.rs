//! Spend, the ledger, and settling what is unconfirmed.

use anyhow::Result;
use serde_json::{Value, json};
use uuid::Uuid;

use super::items;
use crate::cli::Spend;
use crate::client::{Client, Parameters, given};
use crate::exit::bad_input;
use crate::terminal::{Terminal, dollars, plain, table};

pub async fn spend(client: &Client, options: Spend, terminal: Terminal) -> Result<()> {
    let filter = given([("group_by", Some(options.by)), ("from", options.from), ("to", options.to)]);
    if options.csv {
        let parameters: Parameters = filter.into_iter().chain([("format", "csv".to_owned())]).collect();
        let file = client.get_bytes("/v1/spend", &parameters).await?;
        terminal.document(&json!({"csv": String::from_utf8_lossy(&file)}), &file);
        return Ok(());
    }
    let list = client.list("/v1/spend", &filter).await?;
    let row = |row: &Value| {
        let group = ["day", "agent", "provider", "model", "task_id", "title"].map(|field| plain(&row[field]));
        let group = group.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("  ");
        [
            dollars(&row["spent_microcents"]),
            dollars(&row["unconfirmed_microcents"]),
            plain(&row["calls"]),
            group,
        ]
    };
    terminal.result(&list, || table(["SPENT", "UNCONFIRMED", "CALLS", "FOR"], items(&list), row));
    Ok(())
}

pub async fn unconfirmed(client: &Client, terminal: Terminal) -> Result<()> {
    let list = client.list("/v1/ledger", &vec![("state", "unconfirmed".to_owned())]).await?;
    let row = |call: &Value| {
        let [id, at, model] = ["id", "created_at", "model"].map(|field| plain(&call[field]));
        [id, at, model, dollars(&call["worst_case_microcents"])]
    };
    terminal.result(&list, || table(["CALL", "AT", "MODEL", "COUNTED AS"], items(&list), row));
    Ok(())
}

pub async fn settle(
    client: &Client,
    call: Uuid,
    cost: f64,
    comment: Option<String>,
    terminal: Terminal,
) -> Result<()> {
    let cost = domain::money::Usd::try_from(cost).map_err(|fault| bad_input(format!("--cost: {fault}")))?;
    let call = client
        .post(&format!("/v1/ledger/{call}/settle"), json!({"cost_usd": cost, "comment": comment}))
        .await?;
    terminal.result(&call, || format!("Settled at {}.", dollars(&call["cost_microcents"])));
    Ok(())
}
