//! The ticket systems that start runs.

use anyhow::{Context, Result};
use domain::source::Source;
use reqwest::Method;
use serde_json::{Value, json};

use super::items;
use crate::cli::{NewSource, SourceAction};
use crate::client::Client;
use crate::exit::bad_input;
use crate::terminal::{Terminal, plain, table};

pub async fn run(client: &Client, action: Option<SourceAction>, terminal: Terminal) -> Result<()> {
    match action.unwrap_or(SourceAction::List) {
        SourceAction::List => {
            let list = client.list("/v1/sources", &Vec::new()).await?;
            let row = |source: &Value| ["id", "kind", "label", "repo"].map(|field| plain(&source[field]));
            terminal.result(&list, || table(["ID", "KIND", "LABEL", "REPO"], items(&list), row));
        }
        SourceAction::Create(new) => {
            let source = create(client, new).await?;
            terminal.result(&source, || instructions(&source));
        }
        SourceAction::Show { id } => {
            let source = client.get(&format!("/v1/sources/{id}")).await?;
            terminal.result(&source, || instructions(&source));
        }
        SourceAction::Deliveries { id } => {
            let page = client.get(&format!("/v1/sources/{id}/deliveries")).await?;
            let line = |entry: &Value| {
                let [at, event, outcome, reason] =
                    ["received_at", "event", "outcome", "reason"].map(|field| plain(&entry[field]));
                let ticket = entry["ticket_id"].as_str().map(|id| format!(" #{id}")).unwrap_or_default();
                format!("{at:.19}  {outcome:9}  {event}{ticket}: {reason}\n")
            };
            terminal.result(&page, || {
                if items(&page).is_empty() {
                    "None.".to_owned()
                } else {
                    items(&page).iter().map(line).collect()
                }
            });
        }
        SourceAction::Delete { id } => {
            client.delete(&format!("/v1/sources/{id}")).await?;
            terminal.result(&json!({"deleted": id}), || format!("Deleted {id}."));
        }
    }
    Ok(())
}

/// A secret that it makes is in the answer, as `secret_value`.
async fn create(client: &Client, new: NewSource) -> Result<Value> {
    let NewSource { id, kind, label, repo, secret, poll, token_secret, api_url } = new;
    let (path, own_secret) = (format!("/v1/sources/{id}"), format!("source-{id}"));
    let makes_secret = secret.is_none() && poll.is_none();
    if makes_secret && kind == "linear" {
        let address = format!("PUBLIC_URL/internal/loop-runs/TENANT/{id}");
        return Err(bad_input(format!(
            "Linear makes the secret: add a webhook to {address} there, store its secret with `taskyard secrets set`, and pass --secret"
        )));
    }
    let secret = secret.map(|name| name.to_string()).or(makes_secret.then(|| own_secret.clone()));
    let body = json!({
        "kind": kind, "label": label, "repo": repo, "secret": secret, "poll_seconds": poll,
        "token_secret": token_secret, "api_url": api_url,
    });
    formats::decode::<Source>(body.clone()).map_err(bad_input)?.check().map_err(bad_input)?;
    if client.get_if_there(&path).await?.is_some() {
        return Err(bad_input(format!(
            "the source {id} exists; change it with `taskyard apply`, or delete it first"
        )));
    }
    let value = makes_secret.then(secrets::new_key);
    if let Some(value) = &value {
        client.write(Method::PUT, &format!("/v1/secrets/{own_secret}"), json!({"value": value})).await?;
    }
    let mut source = client.write(Method::PUT, &path, body).await.context("the source was not made")?;
    source["secret_value"] = json!(value);
    Ok(source)
}

/// What a person has to do in the ticket system.
pub fn instructions(source: &Value) -> String {
    let joined = |field: &str| items(&source[field]).iter().map(plain).collect::<Vec<_>>().join(", ");
    let mut lines = Vec::new();
    if let Some(name) = source["secret"].as_str() {
        let secret = match source["secret_value"].as_str() {
            Some(value) => format!("{value} (shown only now)"),
            None => format!("the value of the stored secret {name}"),
        };
        lines.push(format!("Add a webhook in {}:", plain(&source["kind"])));
        lines.push(format!(
            "  Address  {}\n  Secret   {secret}\n  Events   {}",
            plain(&source["webhook_url"]),
            joined("events")
        ));
    }
    lines.extend(
        source["poll_seconds"].as_u64().map(|seconds| format!("The forge is polled every {seconds} s.")),
    );
    lines.push(format!("The token needs: {}", joined("token_scopes")));
    lines.push(format!("Then add the label `{}` to a ticket.", plain(&source["label"])));
    lines.join("\n")
}
