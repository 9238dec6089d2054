//! Listing repositories, checking them, and letting their setup reach a host.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use reqwest::Method;
use serde_json::{Value, json};

use super::{items, story};
use crate::cli::RepoAction;
use crate::client::Client;
use crate::exit::{Exit, bad_input};
use crate::terminal::{Terminal, is_yes, plain, table};

pub async fn run(client: &Client, action: Option<RepoAction>, terminal: Terminal) -> Result<Exit> {
    match action.unwrap_or(RepoAction::List) {
        RepoAction::List => {
            let list = client.list("/v1/repos", &Vec::new()).await?;
            let row = |repo: &Value| [&repo["name"], &repo["forge"]["kind"], &repo["url"]].map(plain);
            terminal.result(&list, || table(["NAME", "FORGE", "URL"], items(&list), row));
        }
        RepoAction::Allow { name, hosts } => {
            let repo = allow(client, name.as_str(), hosts.iter().map(ToString::to_string)).await?;
            let all: Vec<String> = items(&repo["allowed_domains"]).iter().map(plain).collect();
            terminal.result(&repo, || format!("The setup of {name} may reach {}.", all.join(", ")));
        }
        RepoAction::Check { name } => {
            let names = match name {
                Some(name) => vec![name.to_string()],
                None => items(&client.list("/v1/repos", &Vec::new()).await?)
                    .iter()
                    .map(|it| plain(&it["name"]))
                    .collect(),
            };
            if names.is_empty() {
                bail!("no repository is registered; add one with `taskyard apply`");
            }
            let mut reports = Vec::new();
            for name in names {
                reports.push(check(client, &name, terminal).await?);
            }
            let failed = reports.iter().filter(|report| report["passed"] != true).count();
            let verdict = if failed == 0 {
                "Ready.".to_owned()
            } else {
                format!("Not ready: {failed} of {}.", reports.len())
            };
            terminal.result(&json!({"items": reports}), || verdict);
            return Ok(if failed == 0 { Exit::Done } else { Exit::Failed });
        }
    }
    Ok(Exit::Done)
}

/// Prints and returns `{repo, passed, checks, error}`.
async fn check(client: &Client, name: &str, terminal: Terminal) -> Result<Value> {
    terminal.say(&format!("Checking {name}"));
    let mut task = client.post(&format!("/v1/repos/{name}/check?wait=60"), json!({})).await?;
    while !["completed", "failed", "cancelled"].contains(&&*plain(&task["status"])) {
        if task["waiting_on"]["needs_person"] == true {
            bail!("the check cannot run: {}", plain(&task["waiting_on"]["detail"]));
        }
        task = client.get(&format!("/v1/tasks/{}?wait=60", plain(&task["id"]))).await?;
    }
    let output = &task["output"];
    let report = json!({"repo": name, "passed": output["passed"] == true, "checks": items(&output["checks"]), "error": task["error"]});
    terminal.say(
        &task["error"]["message"]
            .as_str()
            .map_or_else(|| story::checks(&report), |error| format!("    FAILED: {error}")),
    );
    let refused = refused_hosts(&report).join(" ");
    if !refused.is_empty() {
        terminal.say(&format!(
            "Setup was refused these hosts. To allow them:\n    taskyard repos allow {name} {refused}"
        ));
    }
    Ok(report)
}

fn refused_hosts(report: &Value) -> Vec<String> {
    let hosts = items(&report["checks"]).iter().flat_map(|check| items(&check["refused_hosts"]));
    hosts.map(plain).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Checks until the setup passes, asking about each host that it was refused. A red baseline may be the ticket.
pub async fn see_through_setup(client: &Client, name: &str, terminal: Terminal) -> Result<()> {
    loop {
        let (report, repo) =
            (check(client, name, terminal).await?, client.get(&format!("/v1/repos/{name}")).await?);
        let is_red =
            |check: &Value| check["passed"] != true && !items(&repo["verify"]).contains(&check["command"]);
        if report["error"].is_null() && !items(&report["checks"]).iter().any(is_red) {
            return Ok(());
        }
        let hosts = refused_hosts(&report);
        if hosts.is_empty() {
            bail!("the repository is not ready; --setup takes other commands");
        }
        match terminal.ask(&format!("Allow {}? [y/N]", hosts.join(", "))).await {
            Some(answer) if is_yes(&answer) => allow(client, name, hosts.into_iter()).await?,
            Some(_) => bail!("the setup needs a host that is not allowed"),
            None => {
                return Err(bad_input(format!(
                    "the setup needs a host; pass --allow-domain {}",
                    hosts.join(" --allow-domain ")
                )));
            }
        };
    }
}

async fn allow(client: &Client, name: &str, hosts: impl Iterator<Item = String>) -> Result<Value> {
    let path = format!("/v1/repos/{name}");
    let mut repo = client.get(&path).await?;
    add_domains(&mut repo, hosts);
    client.write(Method::PUT, &path, repo).await
}

pub fn add_domains(repo: &mut Value, hosts: impl Iterator<Item = String>) {
    let mut all = items(&repo["allowed_domains"]).to_vec();
    for host in hosts.map(Value::from) {
        if !all.contains(&host) {
            all.push(host);
        }
    }
    repo["allowed_domains"] = all.into();
}
