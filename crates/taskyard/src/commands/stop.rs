use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use crate::cli::Stop;
use crate::client::Client;
use crate::terminal::{Terminal, plain};

pub async fn run(client: &Client, options: Stop, terminal: Terminal) -> Result<()> {
    if options.release {
        client.delete("/v1/stop").await?;
    } else {
        client.write(Method::PUT, "/v1/stop", json!({"reason": options.reason})).await?;
    }
    let state = client.get("/v1/stop").await?;
    terminal.result(&state, || {
        let switches = [("server", "stop --all --release"), ("tenant", "stop --release")];
        match switches.into_iter().find(|(scope, _)| state[scope].is_object()) {
            Some((scope, release)) => {
                let by = plain(&state[scope]["by"]["name"]);
                format!("The {scope}'s work is stopped, by {by}. It goes on after `taskyard {release}`.")
            }
            None => "Work goes on.".to_owned(),
        }
    });
    Ok(())
}
