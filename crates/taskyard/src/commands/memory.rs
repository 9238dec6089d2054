use anyhow::Result;
use domain::model::agent::memory::NoteName;
use domain::model::agent::memory::{Note, Shelf};
use gateway::views::Page;
use gateway::views::Undone;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::json;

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
        let row = |note: &Note| {
            [
                plain(&note.name.shelf),
                note.name.key.clone(),
                plain(&note.version),
                note.author.name.clone(),
                note.content.clone(),
            ]
        };
        terminal.result(&list, || table(["SHELF", "KEY", "VERSION", "AUTHOR", "CONTENT"], &list.items, row));
        anyhow::Ok(())
    };
    match action {
        MemoryAction::List => list(None).await?,
        MemoryAction::Search { words } => list(Some(words.join(" "))).await?,
        MemoryAction::Show { key } => {
            let note = client.get::<Note>(&path(&key, "")).await?;
            terminal.document(&note, note.content.as_bytes());
        }
        MemoryAction::Set { key, content } => {
            let content = content.map_or_else(|| std::io::read_to_string(std::io::stdin()), Ok);
            let content = content.map_err(|fault| bad_input(format!("cannot read the note: {fault}")))?;
            let note = client
                .write::<Note>(
                    Method::PUT,
                    &path(&key, ""),
                    json!({"content": content.trim_start_matches('\u{FEFF}')}),
                )
                .await?;
            terminal.result(&note, || format!("Saved {key} as version {}.", note.version));
        }
        MemoryAction::History { key } => {
            let versions = client.get::<Page<Note>>(&path(&key, "/versions")).await?;
            let shown = |it: &Note| {
                format!(
                    "Version {}, by {} at {:.19}Z\n{}\n",
                    it.version,
                    it.author.name,
                    plain(&it.saved_at),
                    indented(&it.content)
                )
            };
            terminal.result(&versions, || versions.items.iter().map(shown).collect());
        }
        MemoryAction::Undo { task } => {
            let undone = client.post::<Undone>(&format!("/v1/consolidations/{task}/undo"), json!({})).await?;
            let line = |what: &str, note: &NoteName| {
                format!("{what}: {} {}\n", plain(&note.shelf), plain(&note.key))
            };
            terminal.result(&undone, || {
                let left = undone.left.iter().map(|note| line("Left, since it has changed", note));
                undone.restored.iter().map(|note| line("Restored", note)).chain(left).collect()
            });
        }
        MemoryAction::Delete { key } => {
            client.delete(&path(&key, "")).await?;
            terminal.result(&json!({"deleted": key}), || format!("Deleted {key}."));
        }
    }
    Ok(())
}
