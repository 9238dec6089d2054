//! Makes a repository ready for loop runs or a chat: it settles the commands with a person, and sees them run.

use domain::model::run::verify::VerifyEntry;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use domain::base::names::HostPattern;
use domain::model::run::repo::Repo;
use domain::model::run::verification::Proposal;
use domain::model::tenant::settings::Settings;
use gateway::views::{RepoView, TenantView};
use reqwest::Method;
use serde_json::json;

use super::repo_check::{self, Report};
use super::{local_repo, repos};
use crate::cli::Checkout;
use crate::client::{Client, Reply};
use crate::data_folder::{DataFolder, variable};
use crate::exit::bad_input;
use crate::terminal::{Terminal, indented, is_yes, joined, plain};

/// A repository must have a check. One that is registered for a chat, and names none, gets one that no run passes.
const NO_CHECK: &str = "echo 'This repository has no `verify` commands yet.' && false";
/// Each costs an install and a run of the tests.
const MOST_PROPOSALS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Runs,
    /// It needs the checks, and no leave to publish.
    Backtest,
    Chat,
}

pub struct FirstContact<'a> {
    pub client: &'a Client,
    pub data: &'a DataFolder,
    pub checkout: &'a Checkout,
    pub purpose: Use,
    pub is_confirmed: bool,
    pub terminal: Terminal,
}

/// A repository's entry, and the file that its commands were proposed from.
type Candidate = (Entry, Option<String>);
type Entry = Reply<RepoView>;

/// How a candidate's commands did on the repository as it is.
enum Outcome {
    Green,
    /// That may be what the work is about.
    Red,
    CannotRun(String),
}

impl FirstContact<'_> {
    /// Returns the name under which the server knows the repository.
    pub async fn register(&self, path: &Path) -> Result<String> {
        let repos = self.client.list::<Entry>("/v1/repos", &Vec::new()).await?.view.items;
        let named = |name: &Path| repos.iter().find(|it| Path::new(&it.name) == name).cloned();
        let (registered, root) = match named(path).filter(|_| !path.exists()) {
            Some(entry) => (Some(entry), None),
            None => {
                let root = local_repo::root_of(path)?;
                (repos.iter().find(|it| Path::new(&it.repo.url) == root).cloned(), Some(root))
            }
        };
        if root.as_deref().is_some_and(local_repo::has_changes) {
            self.terminal.say(
                "Work starts from the last commit: your uncommitted changes are left alone, and left out.",
            );
        }
        let candidates = match (&registered, &root) {
            (Some(entry), _) => self.candidates(entry, Vec::new())?,
            (None, root) => {
                let root = root.as_deref().unwrap_or(path);
                let name = local_repo::free_name(root, |name| named(Path::new(name)).is_some());
                self.candidates(
                    &Reply::of(json!({"name": name, "url": root, "verify": []}))?,
                    local_repo::proposals(root),
                )?
            }
        };
        let first = &candidates[0].0;
        if self.purpose != Use::Chat && first.repo.verify_commands() == [NO_CHECK] {
            return Err(bad_input(
                "the repository's files do not say how it is tested; pass --verify with a command that must pass",
            ));
        }

        let (name, loops) =
            (first.name.clone(), self.client.get::<Settings>("/v1/settings").await?.view.loop_engineering);
        let is_allowed = loops.enabled && loops.allowed_repos.iter().any(|it| it.as_str() == name);
        if (self.purpose != Use::Runs || is_allowed)
            && registered.as_ref().is_some_and(|it| it.repo == first.repo)
        {
            return Ok(name);
        }
        self.terminal.say(&match (self.purpose, &first.repo.url) {
            (Use::Chat | Use::Backtest, url) => format!("This lets the server read {url}, as `{name}`."),
            (Use::Runs, url) => format!("This lets the server read {url} and add branches to it, as `{name}`, and switches loop runs on."),
        });
        self.confirm(&candidates[0]).await?;
        // With another tenant's key, the operator has to have opened the path already.
        if let Some(root) = root.filter(|_| variable("TASKYARD_KEY").is_none()) {
            self.open_path(&root).await?;
        }
        if let Err(error) = self.settle(&name, candidates).await {
            // So that the next try starts from the same place, and meets the same failure.
            _ = match registered {
                Some(before) => self.put(&before).await,
                None => self.client.delete(&format!("/v1/repos/{name}")).await,
            };
            return Err(error);
        }
        if self.purpose == Use::Runs {
            self.allow_runs(&name).await?;
        }
        Ok(name)
    }

    /// At least one, the likeliest first. The flags outrank the proposals.
    fn candidates(&self, entry: &Entry, mut proposals: Vec<Proposal>) -> Result<Vec<Candidate>> {
        let Checkout { setup, verify, allow_domain, verify_network, skip_fetching, .. } = self.checkout;
        // Someone who says how it is tested may have its dependencies at hand.
        if !verify.is_empty() {
            if let Some(Proposal { setup: usual, .. }) =
                proposals.first().filter(|it| setup.is_empty() && !it.setup.is_empty())
            {
                self.terminal.say(&format!(
                    "Nothing will install the repository's dependencies. Unless the sandbox has them, pass --setup {}.",
                    shlex::try_quote(&usual.join(" && ")).unwrap_or_default()
                ));
            }
            proposals.clear();
        }
        let proposed =
            proposals.into_iter().take(MOST_PROPOSALS).map(|Proposal { source, setup, verify }| {
                let mut entry = entry.clone();
                entry.repo = Arc::new(Repo { setup, verify: always(&verify), ..Repo::clone(&entry.repo) });
                (entry, Some(source))
            });
        let mut candidates: Vec<Candidate> = proposed.collect();
        if candidates.is_empty() {
            candidates.push((entry.clone(), None));
        }
        for (entry, _) in &mut candidates {
            let repo = Arc::make_mut(&mut entry.repo);
            if !setup.is_empty() {
                repo.setup.clone_from(setup);
            }
            if !verify.is_empty() {
                repo.verify = always(verify);
            }
            if !skip_fetching.is_empty() {
                let patterns = skip_fetching
                    .clone()
                    .try_into()
                    .map_err(|fault| bad_input(format!("--skip-fetching: {fault}")));
                repo.skip_fetching = Some(patterns?);
            }
            repo.verify_network |= verify_network;
            repos::add_domains(repo, allow_domain);
            if repo.verify.is_empty() {
                repo.verify.push(VerifyEntry::Always(NO_CHECK.to_owned()));
            }
        }
        Ok(candidates)
    }

    /// Someone who has listed hosts is taken to mean those alone.
    fn finds_hosts(&self, repo: &Repo) -> bool {
        let downloads = !repo.setup.is_empty() || repo.verify_network;
        downloads && repo.allowed_domains.is_empty()
    }

    async fn confirm(&self, (entry, source): &Candidate) -> Result<()> {
        let (repo, lines) = (&entry.repo, |commands: &[String]| indented(&commands.join("\n")));
        if self.purpose != Use::Chat {
            let source =
                source.as_ref().map(|source| format!(", proposed from {source}")).unwrap_or_default();
            let network = if repo.verify_network { "" } else { " without network" };
            self.terminal.say(&format!(
                "It checks the work in a sandbox{network}, with these commands{source}:\n{}",
                lines(&repo.verify_commands())
            ));
        }
        if !repo.setup.is_empty() {
            self.terminal.say(&format!("Before any work it runs these:\n{}", lines(&repo.setup)));
        }
        if self.finds_hosts(repo) {
            self.terminal.say("The first time, on your last commit, they may reach any public host. Afterwards, only those that you allow.");
        }
        match if self.is_confirmed { Some("yes".to_owned()) } else { self.terminal.ask("Go on? [y/N]").await }
        {
            Some(answer) if is_yes(&answer) => Ok(()),
            Some(_) => bail!("nothing was changed"),
            None => Err(bad_input("there is no terminal to confirm on; pass --yes")),
        }
    }

    /// Leaves the first candidate that is green registered, or else the first that can run.
    async fn settle(&self, name: &str, candidates: Vec<Candidate>) -> Result<()> {
        let (mut red, mut obstacle, mut agreed) = (None, None, Vec::new());
        for (number, mut candidate) in candidates.into_iter().enumerate() {
            if number > 0 {
                self.terminal.say("\nThere is another way to check it.");
                if self.confirm(&candidate).await.is_err() {
                    break;
                }
            }
            let (entry, source) = &mut candidate;
            self.put(entry).await?;
            if self.purpose == Use::Chat && entry.repo.setup.is_empty() {
                return Ok(());
            }
            let report = self.check(name, entry, &mut agreed).await?;
            match self.judge(Arc::make_mut(&mut entry.repo), &report, source.is_some()) {
                Outcome::Green => return self.put(entry).await,
                Outcome::Red => _ = red.get_or_insert_with(|| entry.clone()),
                Outcome::CannotRun(cause) if report.has_cloned() => _ = obstacle.get_or_insert(cause),
                Outcome::CannotRun(cause) => bail!(cause),
            }
        }
        let entry = red.ok_or_else(|| anyhow!(obstacle.unwrap_or_default()))?;
        self.terminal.say(
            "The checks fail before any change. Unless the work mends that, its run will be blocked; --verify takes other commands.",
        );
        self.put(&entry).await
    }

    /// Checks until no host is in the way. `agreed` are those that the person has allowed so far.
    async fn check(&self, name: &str, entry: &mut Entry, agreed: &mut Vec<HostPattern>) -> Result<Report> {
        let finds_hosts = self.finds_hosts(&entry.repo);
        loop {
            let report = repo_check::run(self.client, name, finds_hosts, self.terminal).await?;
            let hosts = report.unlisted_hosts();
            if hosts.is_empty() || !finds_hosts && report.is_set_up(&entry.repo) {
                return Ok(report);
            }
            if !hosts.iter().all(|host| agreed.contains(host)) {
                match self.terminal.ask(&format!("Allow {}? [y/N]", joined(&hosts))).await {
                    Some(answer) if is_yes(&answer) => agreed.extend(hosts.clone()),
                    Some(_) => bail!("the setup needs a host that is not allowed"),
                    None => {
                        return Err(bad_input(format!(
                            "the setup needs hosts; pass --allow-domain {}",
                            Vec::from_iter(hosts.iter().map(plain)).join(" --allow-domain ")
                        )));
                    }
                }
            }
            repos::add_domains(Arc::make_mut(&mut entry.repo), &hosts);
            self.put(entry).await?;
            if finds_hosts {
                return Ok(report);
            }
        }
    }

    /// A proposed check that is red beside green tests is dropped, since it would block every run.
    fn judge(&self, repo: &mut Repo, report: &Report, is_proposed: bool) -> Outcome {
        if let Some(cause) = report.obstacle_before_verify(repo) {
            return Outcome::CannotRun(cause);
        }
        let verify = repo.verify_commands();
        let own = report.checks.iter().filter(|check| verify.contains(&check.command));
        let (green, red): (Vec<_>, Vec<_>) = own.partition(|check| check.passed);
        if red.is_empty() || self.purpose == Use::Chat {
            return Outcome::Green;
        }
        let first_is_green = green.first().is_some_and(|check| verify.first() == Some(&check.command));
        if is_proposed && first_is_green && green.iter().any(|check| recipe::runs_tests(&check.command)) {
            red.iter().for_each(|check| {
                self.terminal.say(&format!("`{}` fails before any change, and is left out.", check.command))
            });
            repo.verify.retain(|entry| green.iter().any(|check| check.command == *entry.command()));
            return Outcome::Green;
        }
        match red.iter().find_map(|check| Some((check, recipe::why_it_cannot_run(check)?))) {
            Some((check, reason)) if !self.checkout.start_anyway => Outcome::CannotRun(format!(
                "`{}` cannot run: {reason}. No model was called. --setup and --verify take other commands, \
                 and --start-anyway is for work that is to mend this",
                check.command
            )),
            _ => Outcome::Red,
        }
    }

    async fn put(&self, entry: &Entry) -> Result<()> {
        self.client.tell(Method::PUT, &format!("/v1/repos/{}", entry.name), entry.edited()).await
    }

    async fn open_path(&self, root: &Path) -> Result<()> {
        let add = |tenant: Reply<TenantView>| {
            let opened = &tenant.terms.local_paths[..];
            let is_open = opened.iter().any(|opened| root.starts_with(opened));
            (!is_open).then(|| json!({"local_paths": ([opened, &[root.to_owned()]].concat())}))
        };
        let tenant = format!("/v1/tenants/{}", domain::model::tenant::default_slug());
        Client::for_operator(self.data)?.update(Method::PATCH, &tenant, add).await.map(drop)
    }

    async fn allow_runs(&self, name: &str) -> Result<()> {
        let add = |settings: Reply<Settings>| {
            let mut allowed = Vec::from_iter(settings.loop_engineering.allowed_repos.iter().map(plain));
            allowed.extend(Some(name.to_owned()).filter(|name| !allowed.contains(name)));
            Some(json!({"loop_engineering": {"enabled": true, "allowed_repos": allowed}}))
        };
        self.client.update(Method::PATCH, "/v1/settings", add).await.map(drop)
    }
}

fn always(lines: &[String]) -> Vec<VerifyEntry> {
    lines.iter().cloned().map(VerifyEntry::Always).collect()
}
