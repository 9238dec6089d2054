use anyhow::Result;
use domain::memory::Shelf;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Value, json};

use super::items;
use crate::cli::MemoryAction;
use crate::client::{Client, given};
use crate::exit::bad_input;
use crate::terminal::{Terminal, indented, plain, table};

pub async fn run(
    client: &Client,
    action: MemoryAction,
    shelf: Option<Shelf>,
    terminal: Terminal,
) -> Result<()> {
    let path = |key: &str, rest: &str| {
        format!(
            "/v1/memory/{}{rest}?shelf={}",
            utf8_percent_encode(key, NON_ALPHANUMERIC),
            shelf.clone().unwrap_or_default()
        )
    };
    let list = async |words: Option<String>| {
        let list = client
            .list("/v1/memory", &given([("shelf", shelf.as_ref().map(Shelf::to_string)), ("q", words)]))
            .await?;
        let row = |note: &Value| {
            [&note["shelf"], &note["key"], &note["version"], &note["author"]["name"], &note["content"]]
                .map(plain)
        };
        terminal.result(&list, || table(["SHELF", "KEY", "VERSION", "AUTHOR", "CONTENT"], items(&list), row));
        anyhow::Ok(())
    };
    match action {
        MemoryAction::List => list(None).await?,
        MemoryAction::Search { words } => list(Some(words.join(" "))).await?,
        MemoryAction::Show { key } => {
            let note = client.get(&path(&key, "")).await?;
            terminal.document(&note, plain(&note["content"]).as_bytes());
        }
        MemoryAction::Set { key, content } => {
            let content = content.map_or_else(|| std::io::read_to_string(std::io::stdin()), Ok);
            let content = content.map_err(|fault| bad_input(format!("cannot read the note: {fault}")))?;
            let note = client
                .write(
                    Method::PUT,
                    &path(&key, ""),
                    json!({"content": content.trim_start_matches('\u{FEFF}')}),
                )
                .await?;
            terminal.result(&note, || format!("Saved {key} as version {}.", note["version"]));
        }
        MemoryAction::History { key } => {
            let versions = client.get(&path(&key, "/versions")).await?;
            let shown = |it: &Value| {
                format!(
                    "Version {}, by {} at {:.19}Z\n{}\n",
                    it["version"],
                    plain(&it["author"]["name"]),
                    plain(&it["saved_at"]),
                    indented(&plain(&it["content"]))
                )
            };
            terminal.result(&versions, || items(&versions).iter().map(shown).collect());
        }
        MemoryAction::Delete { key } => {
            client.delete(&path(&key, "")).await?;
            terminal.result(&json!({"deleted": key}), || format!("Deleted {key}."));
        }
    }
    Ok(())
}
