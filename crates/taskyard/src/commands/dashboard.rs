//! The way into the dashboard.

use anyhow::Result;
use serde_json::{Value, json};

use crate::client::Client;
use crate::terminal::{Terminal, plain};

pub async fn run(client: &Client, terminal: Terminal) -> Result<()> {
    let link = link(client).await?;
    terminal.result(&link, || invitation(&link));
    Ok(())
}

pub async fn link(client: &Client) -> Result<Value> {
    client.post("/v1/sign-in/links", json!({})).await
}

pub fn invitation(link: &Value) -> String {
    let minutes = link["expires_in_seconds"].as_u64().unwrap_or(0) / 60;
    format!(
        "This link signs you in to the dashboard, once and within {minutes} minutes:\n    {}",
        plain(&link["url"])
    )
}
