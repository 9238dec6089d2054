//! SWE-bench's file. Only what a contestant may know leaves this machine.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use domain::base::names::RepoName;
use domain::model::evolve::swe_bench::Instance;
use gateway::views::RepoView;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::client::Client;
use crate::exit::bad_input;
use crate::terminal::{Terminal, joined};

const FIELDS: [&str; 5] = ["instance_id", "repo", "base_commit", "problem_statement", "image"];

/// An instance to a line, or one list of them.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an instance, or a list of instances")]
enum Entry {
    One(Map<String, Value>),
    All(Vec<Map<String, Value>>),
}

pub fn read(file: &Path, last: Option<usize>) -> Result<Vec<Instance>> {
    let fault = |problem: &dyn std::fmt::Display| bad_input(format!("{}: {problem}", file.display()));
    let (text, mut instances) = (std::fs::read_to_string(file).map_err(|error| fault(&error))?, Vec::new());
    for entry in serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter() {
        let all = match entry.map_err(|error| fault(&error))? {
            Entry::One(fields) => vec![fields],
            Entry::All(all) => all,
        };
        for mut fields in all {
            fields.retain(|name, _| FIELDS.contains(&name.as_str()));
            let number = instances.len() + 1;
            instances.push(
                formats::decode(fields.into())
                    .map_err(|error| fault(&format!("instance {number}: {error}")))?,
            );
        }
    }
    let wanted = instances.split_off(instances.len().saturating_sub(last.unwrap_or(usize::MAX)));
    if wanted.is_empty() { Err(fault(&"it has no instance to try")) } else { Ok(wanted) }
}

/// It also says that they will be registered.
pub async fn unknown_repos(
    client: &Client,
    instances: &[Instance],
    terminal: Terminal,
) -> Result<Vec<RepoName>> {
    let mut unknown = Vec::new();
    for name in BTreeSet::from_iter(instances.iter().map(|instance| &instance.repo)) {
        if client.get_if_there::<RepoView>(&format!("/v1/repos/{name}")).await?.is_none() {
            unknown.push(name.clone());
        }
    }
    if !unknown.is_empty() {
        terminal.say(&format!("These will be registered, from github.com: {}", joined(&unknown)));
    }
    Ok(unknown)
}

/// Each instance brings its own environment.
pub async fn register(client: &Client, names: &[RepoName]) -> Result<()> {
    for name in names {
        let entry = json!({"url": format!("https://github.com/{name}"), "verify": ["true"]});
        client.tell(Method::PUT, &format!("/v1/repos/{name}"), entry).await?;
    }
    Ok(())
}
