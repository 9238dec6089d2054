//! Listing repositories, checking them, and letting their setup reach a host.

use std::sync::Arc;

use anyhow::{Result, bail};
use domain::base::names::HostPattern;
use domain::model::run::repo::Repo;
use domain::model::run::verification::Proposal;
use gateway::views::RepoView;
use reqwest::Method;
use serde_json::json;

use super::repo_check::{self, Report};
use crate::cli::RepoAction;
use crate::client::{Client, Reply};
use crate::exit::Exit;
use crate::terminal::{Terminal, indented, is_yes, joined, plain, table};

pub async fn run(client: &Client, action: Option<RepoAction>, terminal: Terminal) -> Result<Exit> {
    match action.unwrap_or(RepoAction::List) {
        RepoAction::List => {
            let list = client.list("/v1/repos", &Vec::new()).await?;
            let row = |RepoView { name, repo }: &RepoView| {
                [name.clone(), plain(&repo.forge.as_ref().map(|forge| forge.kind)), repo.url.clone()]
            };
            terminal.result(&list, || table(["NAME", "FORGE", "URL"], &list.items, row));
        }
        RepoAction::Allow { name, hosts } => {
            let repo = allow(client, name.as_str(), &hosts).await?;
            terminal.result(&repo, || {
                format!(
                    "The setup and the developer of {name} may reach {}.",
                    joined(&repo.repo.allowed_domains)
                )
            });
        }
        RepoAction::Check { name, find_hosts } => {
            let names = match name {
                Some(name) => vec![name.to_string()],
                None => client
                    .list::<RepoView>("/v1/repos", &Vec::new())
                    .await?
                    .items
                    .iter()
                    .map(|it| it.name.clone())
                    .collect(),
            };
            if names.is_empty() {
                bail!("no repository is registered; add one with `taskyard apply`");
            }
            let mut reports = Vec::new();
            for name in names {
                reports.push(check(client, &name, find_hosts, terminal).await?);
            }
            let failed = reports.iter().filter(|report| !report.passed).count();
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

async fn check(client: &Client, name: &str, mut finds_hosts: bool, terminal: Terminal) -> Result<Report> {
    let agrees = async |question: &str| terminal.ask(question).await.is_some_and(|answer| is_yes(&answer));
    let mut report = repo_check::run(client, name, finds_hosts, terminal).await?;
    let was_refused = !finds_hosts && !report.passed && !report.unlisted_hosts().is_empty();
    if was_refused
        && agrees("It was refused a host. Let one install reach any public host, to find them all? [y/N]")
            .await
    {
        (report, finds_hosts) = (repo_check::run(client, name, true, terminal).await?, true);
    }
    let (hosts, repo) =
        (report.unlisted_hosts(), client.get::<RepoView>(&format!("/v1/repos/{name}")).await?.view.repo);
    if hosts.is_empty() {
        report
            .obstacle_before_verify(&repo)
            .filter(|cause| !cause.contains("; --"))
            .into_iter()
            .for_each(|it| terminal.say(&it));
    } else if finds_hosts && agrees(&format!("Allow {}? [y/N]", joined(&hosts))).await {
        allow(client, name, &hosts).await?;
    } else {
        terminal.say(&format!(
            "It needs hosts that are not allowed. To allow them:\n    taskyard repos allow {name} {}",
            Vec::from_iter(hosts.iter().map(plain)).join(" ")
        ));
        match finds_hosts {
            true => report.passed = false,
            false => terminal.say(&format!(
                "There may be more. To find them all:\n    taskyard repos check {name} --find-hosts"
            )),
        }
    }
    let is_in_use =
        |proposal: &Proposal| repo.setup == proposal.setup && repo.verify_commands() == proposal.verify;
    if let Some(Proposal { source, setup, verify }) =
        report.proposals.first().filter(|_| !report.proposals.iter().any(is_in_use))
    {
        let lines = indented(&format!("setup: {}\nverify: {}", json!(setup), json!(verify)));
        terminal.say(&format!("From {source}, these would be its commands:\n{lines}"));
    }
    Ok(report)
}

async fn allow(client: &Client, name: &str, hosts: &[HostPattern]) -> Result<Reply<RepoView>> {
    let add = |mut entry: Reply<RepoView>| {
        add_domains(Arc::make_mut(&mut entry.repo), hosts);
        Some(entry.edited())
    };
    client.update(Method::PUT, &format!("/v1/repos/{name}"), add).await
}

pub fn add_domains(repo: &mut Repo, hosts: &[HostPattern]) {
    for host in hosts {
        if !repo.allowed_domains.contains(host) {
            repo.allowed_domains.push(host.clone());
        }
    }
}
