//! A conversation in the terminal.

mod turn;

use std::mem::take;
use std::path::Path;

use anyhow::Result;
use domain::base::ids::TaskId;
use gateway::views::{MessageView, Page, SessionView, Speaker};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use serde_json::json;

use self::turn::Turn;
use super::first_contact::{FirstContact, Use};
use super::{images, run, sessions};
use crate::cli::Chat;
use crate::client::{Client, Refused};
use crate::data_folder::DataFolder;
use crate::exit::{BadInput, Exit, bad_input};
use crate::terminal::{Terminal, is_attended, plain};

const HELP: &str = "\
/export [FILE]  write this chat as a workflow
/image FILE     send an image with your next message
/diff           show what it has changed
/cost           show what it has cost
/quit           leave, as Ctrl-D does; the session stays
End a line with \\ to go on in the next, and start one with // to send a slash. Ctrl-C cancels a turn.";
/// Shown again when a session is resumed.
const RECALLED_MESSAGES: usize = 4;

pub async fn run(data: &DataFolder, chat: Chat, terminal: Terminal) -> Result<Exit> {
    let (budget, client) = (run::budget(chat.budget)?, Client::for_tenant(data)?);
    match chat.resume {
        Some(Some(id)) => return resume(&client, TaskId(id), terminal).await,
        Some(None) => {
            let latest = client.get::<Page<SessionView>>("/v1/sessions?limit=1").await?;
            let id = latest.items.first().ok_or_else(|| bad_input("there is no session to resume"))?.id;
            return resume(&client, id, terminal).await;
        }
        None => {}
    }
    let repo = match &chat.checkout.repo {
        Some(path) if path.exists() => {
            let (checkout, is_confirmed) = (&chat.checkout, chat.yes);
            Some(
                FirstContact { client: &client, data, checkout, purpose: Use::Chat, is_confirmed, terminal }
                    .register(path)
                    .await?,
            )
        }
        registered => registered.as_ref().map(|name| name.display().to_string()),
    };
    let level = chat.autonomy.or(repo.as_ref().map(|_| "supervised".to_owned()));
    let new = json!({
        "agent": chat.agent.unwrap_or_else(domain::model::agent::assistant), "title": chat.title, "repo": repo,
        "git_ref": chat.git_ref, "budget_usd": budget, "autonomy": level.map(|level| json!({"level": level})),
    });
    let session = client.post::<SessionView>("/v1/sessions", new).await?;
    greet(&session, terminal);
    converse(&client, session.id, terminal).await
}

pub async fn resume(client: &Client, id: TaskId, terminal: Terminal) -> Result<Exit> {
    greet(&client.get(&format!("/v1/sessions/{id}")).await?.view, terminal);
    // First, or a reply that came between the two reads would never be shown.
    let live = Turn::live(client, id, terminal).await?;
    let messages = client.list(&format!("/v1/sessions/{id}/messages"), &Vec::new()).await?;
    let recall = |message: &MessageView| match (&message.speaker, message.content.trim()) {
        (_, "") => None,
        (Speaker::User, text) => Some(format!("> {text}")),
        (Speaker::Assistant { .. }, text) => Some(format!("{text}\n")),
        _ => None,
    };
    let said: Vec<String> = messages.items.iter().filter_map(recall).collect();
    said[said.len().saturating_sub(RECALLED_MESSAGES)..].iter().for_each(|text| terminal.say(text));
    if let Some((watcher, turn)) = live
        && matches!(watcher.follow(turn).await?, Exit::WaitingForPerson)
        && !is_attended()
    {
        return Ok(Exit::WaitingForPerson);
    }
    converse(client, id, terminal).await
}

fn greet(session: &SessionView, terminal: Terminal) {
    terminal.say(&format!(
        "Session {} with {}. /help lists the commands.",
        plain(&session.id),
        plain(&session.agent)
    ));
}

/// Without a terminal each line is a turn, and the first that does not complete ends the chat.
async fn converse(client: &Client, id: TaskId, terminal: Terminal) -> Result<Exit> {
    let (mut editor, mut attached) = (DefaultEditor::new()?, Vec::new());
    while let Some(text) = tokio::task::block_in_place(|| read_message(&mut editor))? {
        let outcome = match text.trim() {
            "" => continue,
            "/quit" | "/exit" => break,
            line if line.starts_with("//") => {
                Turn::take(client, id, &line[1..], take(&mut attached), terminal).await
            }
            line if let Some(file) = line.strip_prefix("/image ") => {
                // A terminal quotes a file that is dropped on it.
                let file = file.trim().trim_matches(['\'', '"']).into();
                images::upload(client, &[file]).await.map(|ids| attached.extend(ids)).map(|()| Exit::Done)
            }
            line if line.starts_with('/') => obey(client, id, line, terminal).await.map(|()| Exit::Done),
            _ => Turn::take(client, id, &text, take(&mut attached), terminal).await,
        };
        match outcome {
            Ok(Exit::Done) => {}
            outcome if !is_attended() => return outcome,
            Err(error) if error.is::<Refused>() || error.is::<BadInput>() => {
                terminal.say(&format!("error: {error}"))
            }
            outcome => drop(outcome?),
        }
    }
    terminal.say(&format!("To go on: taskyard chat --resume {id}"));
    Ok(Exit::Done)
}

/// `None` at the end of the input.
fn read_message(editor: &mut DefaultEditor) -> Result<Option<String>> {
    let mut text = String::new();
    loop {
        let prompt = if !is_attended() {
            ""
        } else if text.is_empty() {
            "> "
        } else {
            ". "
        };
        match editor.readline(prompt) {
            Ok(line) if line.ends_with('\\') => text.extend([&line[..line.len() - 1], "\n"]),
            Ok(line) => {
                text += &line;
                editor.add_history_entry(&text)?;
                return Ok(Some(text));
            }
            Err(ReadlineError::Interrupted) => text.clear(),
            Err(ReadlineError::Eof) => return Ok(Some(text).filter(|text| !text.is_empty())),
            Err(error) => return Err(error.into()),
        }
    }
}

async fn obey(client: &Client, id: TaskId, line: &str, terminal: Terminal) -> Result<()> {
    match line.split_once(' ').unwrap_or((line, "")) {
        ("/help", _) => terminal.say(HELP),
        ("/export", file) => {
            let file = Some(file.trim()).filter(|file| !file.is_empty()).map(Path::new);
            sessions::export(client, id, file, terminal).await?
        }
        ("/diff", _) => {
            let diff = client.get_bytes(&format!("/v1/tasks/{id}/diff"), &Vec::new()).await?;
            terminal.say(&if diff.is_empty() {
                "No file has changed.".into()
            } else {
                String::from_utf8_lossy(&diff)
            });
        }
        ("/cost", _) => {
            let session = client.get::<SessionView>(&format!("/v1/sessions/{id}")).await?;
            terminal.say(&format!(
                "{} of {}",
                session.money.cost_microcents,
                session.money.budget_microcents.unwrap_or_default()
            ));
        }
        (other, _) => return Err(bad_input(format!("there is no command {other}\n{HELP}"))),
    }
    Ok(())
}
