//! The ticket systems that start runs.

use anyhow::{Context, Result};
use domain::model::run::source::{Source, SourceDelivery, SourceKind};
use gateway::views::{Page, SourceView};
use reqwest::Method;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::cli::{NewSource, SourceAction};
use crate::client::{Client, Reply};
use crate::exit::bad_input;
use crate::terminal::{Terminal, joined, plain, table};

pub async fn run(client: &Client, action: Option<SourceAction>, terminal: Terminal) -> Result<()> {
    match action.unwrap_or(SourceAction::List) {
        SourceAction::List => {
            let list = client.list("/v1/sources", &Vec::new()).await?;
            let row = |SourceView { id, source, .. }: &SourceView| {
                [id.clone(), plain(&source.kind), source.label.clone(), plain(&source.repo)]
            };
            terminal.result(&list, || table(["ID", "KIND", "LABEL", "REPO"], &list.items, row));
        }
        SourceAction::Create(new) => {
            let created = create(client, new).await?;
            terminal.result(&created, || instructions(&created.source, created.secret_value.as_deref()));
        }
        SourceAction::Show { id } => {
            let source = client.get(&format!("/v1/sources/{id}")).await?;
            terminal.result(&source, || instructions(&source.view, None));
        }
        SourceAction::Manifest { id } => {
            let manifest = client.get::<Value>(&format!("/v1/sources/{id}/manifest")).await?;
            terminal.result(&manifest, || format!("{:#}", manifest.json));
        }
        SourceAction::Deliveries { id } => {
            let page = client.get::<Page<SourceDelivery>>(&format!("/v1/sources/{id}/deliveries")).await?;
            let line = |SourceDelivery { received_at, event, reception, .. }: &SourceDelivery| {
                let (at, outcome, reason) =
                    (plain(received_at), plain(&reception.outcome), &reception.reason);
                let ticket = reception.ticket_id.as_ref().map(|id| format!(" #{id}")).unwrap_or_default();
                format!("{at:.19}  {outcome:9}  {event}{ticket}: {reason}\n")
            };
            terminal.result(&page, || {
                if page.items.is_empty() { "None.".to_owned() } else { page.items.iter().map(line).collect() }
            });
        }
        SourceAction::Delete { id } => {
            client.delete(&format!("/v1/sources/{id}")).await?;
            terminal.result(&json!({"deleted": id}), || format!("Deleted {id}."));
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct Created {
    #[serde(flatten)]
    source: Reply<SourceView>,
    /// Of a secret that was made for it.
    secret_value: Option<String>,
}

async fn create(client: &Client, new: NewSource) -> Result<Created> {
    let NewSource { id, kind, label, person, repo, secret, poll, token_secret, api_url } = new;
    let (path, own_secret) = (format!("/v1/sources/{id}"), format!("source-{id}"));
    let makes_secret = secret.is_none() && poll.is_none();
    if makes_secret && kind == "linear" {
        let address = format!("PUBLIC_URL/internal/loop-runs/TENANT/{id}");
        return Err(bad_input(format!(
            "Linear makes the secret: add a webhook to {address} there, store its secret with `taskyard secrets set`, and pass --secret"
        )));
    }
    if kind == "slack" && makes_secret {
        return Err(bad_input(format!(
            "Slack makes the secrets: make the app from `taskyard sources manifest {id}`, store its signing secret and its \
             bot token with `taskyard secrets set`, and pass --secret and --token-secret"
        )));
    }
    let label = label.or((kind != "slack").then(|| "taskyard".to_owned()));
    let people: Map<String, Value> = person.iter().map(|it| person_of(it)).collect::<Result<_>>()?;
    let secret = secret.map(|name| name.to_string()).or(makes_secret.then(|| own_secret.clone()));
    let body = json!({
        "kind": kind, "label": label, "repo": repo, "secret": secret, "poll_seconds": poll,
        "token_secret": token_secret, "api_url": api_url, "people": people,
    });
    formats::decode::<Source>(body.clone()).map_err(bad_input)?.check().map_err(bad_input)?;
    if client.get_if_there::<SourceView>(&path).await?.is_some() {
        return Err(bad_input(format!(
            "the source {id} exists; change it with `taskyard apply`, or delete it first"
        )));
    }
    let value = makes_secret.then(secrets::new_key);
    if let Some(value) = &value {
        client.tell(Method::PUT, &format!("/v1/secrets/{own_secret}"), json!({"value": value})).await?;
    }
    let source = client.write(Method::PUT, &path, body).await.context("the source was not made")?;
    Ok(Created { source, secret_value: value })
}

fn person_of(typed: &str) -> Result<(String, Value)> {
    let parts = typed.split_once('=').and_then(|(member, rest)| Some((member, rest.rsplit_once(':')?)));
    let (member, (name, role)) =
        parts.ok_or_else(|| bad_input(format!("--person {typed}: write it like U012AB3CD=kim:approver")))?;
    Ok((member.to_owned(), json!({"name": name, "role": role})))
}

/// What a person has to do in the ticket system.
pub fn instructions(view: &SourceView, secret_value: Option<&str>) -> String {
    let source = &view.source;
    if source.kind == SourceKind::Slack {
        return format!(
            "In the Slack app's Event Subscriptions, verify this address:\n  {}\nThen invite the app to a channel, and mention it.",
            view.webhook_url
        );
    }
    let mut lines = Vec::new();
    if let Some(name) = &source.secret {
        let secret = match secret_value {
            Some(value) => format!("{value} (shown only now)"),
            None => format!("the value of the stored secret {name}"),
        };
        lines.push(format!("Add a webhook in {}:", plain(&source.kind)));
        lines.push(format!(
            "  Address  {}\n  Secret   {secret}\n  Events   {}",
            view.webhook_url,
            joined(&view.events)
        ));
    }
    lines.extend(source.poll_seconds.map(|seconds| format!("The forge is polled every {seconds} s.")));
    lines.push(format!("The token needs: {}", joined(&view.token_scopes)));
    lines.push(format!("Then add the label `{}` to a ticket.", source.label));
    lines.join("\n")
}
