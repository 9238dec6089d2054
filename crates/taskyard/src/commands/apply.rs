//! Stores what a team keeps in a YAML file. Applying a file twice is the same as applying it once.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use domain::agent::Agent;
use domain::names::{Name, RepoName};
use domain::repo::Repo;
use domain::settings::Settings;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::Client;
use crate::exit::bad_input;
use crate::terminal::{Terminal, plain};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Manifest {
    /// Only checked: it is sent as written, as a patch.
    settings: Option<Settings>,
    #[serde(deserialize_with = "domain::input::or_default")]
    agents: BTreeMap<Name, Agent>,
    #[serde(deserialize_with = "domain::input::or_default")]
    repos: BTreeMap<RepoName, Repo>,
}

struct Write {
    /// Its place in the file.
    key: String,
    method: Method,
    path: String,
    body: Value,
}

pub async fn run(file: &Path, client: impl Fn() -> Result<Client>, terminal: Terminal) -> Result<()> {
    let writes = read(file).map_err(|fault| bad_input(format!("{}: {fault:#}", file.display())))?;
    let client = client()?;
    let mut outcomes: Vec<Value> = Vec::new();
    for Write { key, method, path, body } in writes {
        let before = client.get_if_there(&path).await?;
        let after = client.write(method, &path, body).await.with_context(|| {
            let done: Vec<String> = outcomes.iter().map(|outcome| plain(&outcome["key"])).collect();
            let so_far = if done.is_empty() { "nothing".to_owned() } else { done.join(", ") };
            format!("{}: `{key}` was refused ({so_far} applied before it)", file.display())
        })?;
        let outcome =
            before.map_or("created", |before| if before == after { "unchanged" } else { "updated" });
        outcomes.push(json!({"key": key, "outcome": outcome}));
    }
    let line = |outcome: &Value| format!("{}: {}\n", plain(&outcome["key"]), plain(&outcome["outcome"]));
    terminal.result(&json!({"items": outcomes}), || outcomes.iter().map(line).collect());
    Ok(())
}

/// Finds every fault that can be found without the server, before anything is written.
fn read(file: &Path) -> Result<Vec<Write>> {
    let mut bytes = Vec::new();
    if file == Path::new("-") {
        std::io::stdin().read_to_end(&mut bytes)?
    } else {
        std::fs::File::open(file)?.read_to_end(&mut bytes)?
    };
    let (manifest, as_written): (Manifest, _) = (formats::typed_yaml(&bytes)?, formats::yaml(&bytes)?);

    // Repositories are the likeliest to be refused, and agents may rely on the settings' models.
    let mut writes = Vec::new();
    for (name, repo) in manifest.repos {
        let key = format!("repos.{name}");
        repo.check().context(format!("`{key}`"))?;
        writes.push(Write { key, method: Method::PUT, path: format!("/v1/repos/{name}"), body: json!(repo) });
    }
    if let Some(settings) = manifest.settings {
        settings.check().context("`settings`")?;
        let (key, path) = ("settings".to_owned(), "/v1/settings".to_owned());
        writes.push(Write { key, method: Method::PATCH, path, body: as_written["settings"].clone() });
    }
    for (name, agent) in manifest.agents {
        let key = format!("agents.{name}");
        agent.check().context(format!("`{key}`"))?;
        writes.push(Write {
            key,
            method: Method::PUT,
            path: format!("/v1/agents/{name}"),
            body: json!(agent),
        });
    }
    anyhow::ensure!(!writes.is_empty(), "it has no `settings`, `agents` or `repos`");
    Ok(writes)
}
