use anyhow::Result;
use serde_json::{Value, json};

use crate::client::Client;
use crate::terminal::{Terminal, indented, is_attended, plain};

/// Puts an agent's question to the person at the terminal, and returns whether they answered.
pub async fn ask(client: &Client, waiting: &Value, terminal: Terminal) -> Result<bool> {
    let Some(task) = waiting["asked_by"].as_str().filter(|_| is_attended()) else { return Ok(false) };
    terminal.say(&format!("The agent asks:\n{}", indented(&plain(&waiting["detail"]))));
    let Some(answer) =
        terminal.ask("Your answer, or nothing to answer later:").await.filter(|it| !it.is_empty())
    else {
        return Ok(false);
    };
    client.post(&format!("/v1/tasks/{task}/comments"), json!({"body": answer})).await.map(|_| true)
}

/// For a wait that needs a person and is no approval.
pub fn remedy(waiting: &Value) -> String {
    let answer =
        waiting["asked_by"].as_str().map(|task| format!("\nTo answer: taskyard tasks comment {task} TEXT"));
    format!("Waiting for a person: {}{}", plain(&waiting["detail"]), answer.unwrap_or_default())
}
