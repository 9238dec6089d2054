use anyhow::Result;
use domain::base::input::head;
use domain::base::money::Usd;
use gateway::views::{RunView, TaskView};
use serde_json::json;

use super::first_contact::{FirstContact, Use};
use super::images;
use super::watch::Watch;
use crate::cli::{HandOver, Run};
use crate::client::Client;
use crate::data_folder::DataFolder;
use crate::exit::{Exit, bad_input};
use crate::terminal::{Terminal, is_attended, one_line};

pub async fn run(data: &DataFolder, run: Run, terminal: Terminal) -> Result<Exit> {
    let brief = run.brief.trim();
    if brief.is_empty() {
        return Err(bad_input("the brief is empty; say what to do"));
    }
    let budget = budget(run.budget)?;
    let client = Client::for_tenant(data)?;
    let ((title, rest), images) = (titled(brief), images::upload(&client, &run.image).await?);

    let id = match &run.checkout.repo {
        None => {
            let agent = run.agent.clone().unwrap_or_else(domain::model::agent::assistant);
            client
                .post::<TaskView>(
"/v1/tasks",
                    json!({"title": title, "description": rest, "images": images, "assigned_to": agent, "executor": run.executor, "budget_usd": budget}),
                ).await?.id
        }
        Some(path) => {
            let (checkout, is_confirmed) = (&run.checkout, run.yes);
            let repo =
                FirstContact { client: &client, data, checkout, purpose: Use::Runs, is_confirmed, terminal }
                    .register(path)
                    .await?;
            let ticket = json!({"source": "cli", "id": ticket_id(brief), "title": title, "body": rest});
            client
                .post::<RunView>(
"/internal/loop-runs",
                    json!({
                        "repo": repo, "ticket": ticket, "agent_profile": run.agent, "executor": run.executor, "budget_usd": budget,
                        "images": images, "human_gates": run.gate, "unattended": run.yes && !is_attended(),
                    }),
                ).await?.id
        }
    };
    Watch { client: &client, terminal, passes_gates: run.yes }.follow_new(id).await
}

pub async fn hand_over(client: &Client, pull: HandOver, terminal: Terminal) -> Result<Exit> {
    let body = json!({"repo": pull.repo, "number": pull.number, "only": pull.only, "budget_usd": budget(pull.budget)?});
    let id = client.post::<RunView>("/v1/handovers", body).await?.id;
    Watch { client, terminal, passes_gates: pull.yes }.follow_new(id).await
}

/// A title for a text, and the text if that is more than its title.
pub fn titled(text: &str) -> (String, Option<&str>) {
    let title = one_line(text.lines().next().unwrap_or(text));
    let rest = (title != text).then_some(text);
    (title, rest)
}

pub fn budget(dollars: Option<f64>) -> Result<Option<Usd>> {
    dollars.map(Usd::try_from).transpose().map_err(|fault| bad_input(format!("--budget: {fault}")))
}

/// The same brief is the same ticket, so running it again joins its live run. The words name the branch.
fn ticket_id(brief: &str) -> String {
    let words = brief.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words: String = words.take(4).map(|word| head(word, 12).to_lowercase() + "-").collect();
    words + head(&secrets::hash_key(brief), 6)
}
