//! Has the server check a repository, shows how it goes, and says what is in the way.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use domain::base::failure::Failure;
use domain::base::names::HostPattern;
use domain::model::run::repo::Repo;
use domain::model::run::verification::{Check, Proposal, RepoReport};
use gateway::views::{Content, TaskView};
use serde::Serialize;
use serde_json::json;

use super::story::{self, Progress};
use crate::client::{Client, OTHER_VERSION, Reply};
use crate::terminal::Terminal;

#[derive(Serialize)]
pub struct Report {
    pub repo: String,
    pub passed: bool,
    pub checks: Vec<Check>,
    pub proposals: Vec<Proposal>,
    pub error: Option<Failure>,
}

pub async fn run(client: &Client, name: &str, find_hosts: bool, terminal: Terminal) -> Result<Report> {
    terminal.say(&format!("Checking {name}"));
    let filter =
        vec![("types", "task.status_changed,task.waiting".to_owned()), ("output", "true".to_owned())];
    let (mut feed, mut progress) = (client.feed(filter, client.latest_seq().await?), Progress::default());
    // Before the check starts, since output is not stored.
    feed.connect().await?;
    let mut task: TaskView =
        client.post(&format!("/v1/repos/{name}/check"), json!({"find_hosts": find_hosts})).await?.view;
    while !task.status.has_ended() {
        if let Some(waiting) = task.waiting_on.as_ref().filter(|waiting| waiting.needs_person) {
            bail!("the check cannot run: {}", waiting.detail);
        }
        let frame = feed.next().await?;
        if frame.task_id != Some(task.id) {
            continue;
        }
        match frame.content().context(OTHER_VERSION)? {
            Content::Output(output) => {
                progress.lines(&output.text).into_iter().for_each(|it| terminal.say(&it))
            }
            _ => task = client.get(&format!("/v1/tasks/{}", task.id)).await?.view,
        }
    }
    let RepoReport { passed, checks, proposals } =
        task.output.map(Reply::of).transpose()?.map(|it| it.view).unwrap_or_default();
    terminal.say(
        &task
            .error
            .as_ref()
            .map_or_else(|| story::checks(&checks), |error| format!("    FAILED: {}", error.message)),
    );
    Ok(Report { repo: name.to_owned(), passed, checks, proposals, error: task.error })
}

impl Report {
    /// That were asked for, and that `allowed_domains` lacks.
    pub fn unlisted_hosts(&self) -> Vec<HostPattern> {
        let hosts: BTreeSet<&String> = self.checks.iter().flat_map(|check| &check.refused_hosts).collect();
        hosts.into_iter().filter_map(|host| host.parse().ok()).collect()
    }

    /// Or has failed in a command, which another might not.
    pub fn has_cloned(&self) -> bool {
        self.checks.iter().all(|check| check.passed || !["clone", "push", "forge"].contains(&&*check.command))
    }

    pub fn is_set_up(&self, repo: &Repo) -> bool {
        let needs_host = |check: &Check| !check.passed && !check.refused_hosts.is_empty();
        self.obstacle_before_verify(repo).is_none() && !self.checks.iter().any(needs_host)
    }

    /// The cause, with its remedy.
    pub fn obstacle_before_verify(&self, repo: &Repo) -> Option<String> {
        if let Some(error) = &self.error {
            return Some(format!("the repository is not ready: {}", error.message));
        }
        let red = self
            .checks
            .iter()
            .find(|check| !check.passed && !repo.verify_commands().contains(&check.command))?;
        let says = |words: &str| red.output.to_lowercase().contains(words);
        let remedy = match () {
            () if says("`skip_fetching`") => "--skip-fetching takes a path to do without",
            () if says("`private_ranges`") => {
                "a host has a private address, which only the operator can open, as said above"
            }
            () if says("certificate") => {
                "a host's certificate is not trusted; add its authority to the system's, or start the server with SSL_CERT_FILE naming it"
            }
            () if !self.has_cloned() => "the cause is above",
            () => "--setup takes other commands",
        };
        Some(format!("the repository is not ready, since `{}` failed; {remedy}", red.command))
    }
}
