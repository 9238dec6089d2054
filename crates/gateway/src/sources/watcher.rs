//! Reads a repository's open pull requests and its default branch: at intervals, since deliveries get lost, and at once on a hint.

use domain::model::task::TaskKind;
use domain::model::task::progress::WaitsFor;
use std::collections::BTreeSet;
use std::time::Duration;

use domain::Command;
use domain::base::ids::{TaskId, TenantId};
use domain::base::names::RepoName;
use domain::model::run::pull::{Pull, PullFacts};
use domain::protocol::command::SystemCommand;
use std::collections::HashMap;
use tokio::time::{Instant, timeout_at};

use crate::http::app::App;

/// Of so many rounds, one also looks at the pull requests of blocked runs.
const BLOCKED_EVERY: u64 = 10;

pub struct Watcher {
    app: App,
    tenant: TenantId,
    repo: RepoName,
    /// By run, for the pull requests whose latest reading failed.
    failing_since: HashMap<TaskId, Instant>,
    /// The default branch, and its tip as last read.
    default_branch: Option<(String, String)>,
}

impl Watcher {
    pub fn new(app: App, tenant: TenantId, repo: RepoName) -> Self {
        Self { app, tenant, repo, failing_since: HashMap::new(), default_branch: None }
    }

    pub async fn run(mut self, seconds: u32) {
        let (mut hints, mut next_round) = (self.app.intake.hints(), Instant::now());
        let mut rounds = 0_u64;
        while !self.app.engine.is_draining() {
            // `None` is all of them.
            let mut hinted = match timeout_at(next_round, hints.recv()).await {
                Ok(Ok(run)) if Instant::now() < next_round => Some(BTreeSet::from([run])),
                _ => None,
            };
            while !hints.is_empty() {
                hinted = hinted
                    .zip(hints.try_recv().ok())
                    .map(|(runs, run)| runs.into_iter().chain([run]).collect());
            }
            self.app.engine.leading().await;
            let tenant_state = self.app.served_tenant(self.tenant);
            let live = tenant_state
                .iter()
                .flat_map(|tenant_state| tenant_state.live_runs(&self.repo))
                .filter(|(_, run)| run.pull.is_some());
            let due: Vec<TaskId> = live
                .map(|(id, _)| id)
                .filter(|id| hinted.as_ref().is_none_or(|runs| runs.contains(id)))
                .collect();
            self.failing_since.retain(|run, _| hinted.is_some() || due.contains(run));
            drop(tenant_state);
            for run in due {
                if let Err(error) = self.read(run).await {
                    tracing::debug!(%error, %run, "cannot read a pull request");
                }
            }
            if hinted.is_none() {
                self.read_merges().await;
                self.look_for_a_move().await;
                if rounds.is_multiple_of(BLOCKED_EVERY) {
                    self.look_for_merges().await;
                }
                rounds += 1;
                next_round = Instant::now() + Duration::from_secs(seconds.into());
            }
        }
    }

    /// The CI on the merges that the server has made.
    async fn read_merges(&self) -> Option<()> {
        let tenant_state = self.app.served_tenant(self.tenant)?;
        let repo = tenant_state.repo(&self.repo).ok()?;
        let watches = Vec::from_iter(tenant_state.upkeep(&self.repo, TaskKind::MergeWatch).cloned());
        for task in watches {
            let (Some(watch), Some(WaitsFor::PullRequest { .. })) =
                (&task.progress.merge_watch, &task.progress.waits_for)
            else {
                continue;
            };
            let reading = async {
                self.app
                    .forges
                    .forge(self.app.forge_connection(&tenant_state, &repo).await?)?
                    .read_merge(watch)
                    .await
            };
            let facts = reading.await.map_err(|error| error.to_string());
            self.tell(SystemCommand::MergeRead { watch: task.id, facts }).await;
        }
        Some(())
    }

    /// Only `setup` makes an environment that is worth renewing ahead of the next ticket.
    async fn look_for_a_move(&mut self) -> Option<()> {
        let tenant_state = self.app.served_tenant(self.tenant)?;
        let repo = tenant_state.repo(&self.repo).ok().filter(|repo| !repo.setup.is_empty())?;
        let forge =
            self.app.forges.forge(self.app.forge_connection(&tenant_state, &repo).await.ok()?).ok()?;
        let branch = match repo.default_branch.as_ref().or(self.default_branch.as_ref().map(|(name, _)| name))
        {
            Some(known) => known.clone(),
            None => forge.default_branch().await.ok()?,
        };
        let tip = forge.tip(&branch).await.ok()?;
        if self.default_branch.replace((branch, tip.clone())).is_some_and(|(_, before)| before != tip) {
            self.tell(SystemCommand::BranchMoved(self.repo.clone())).await;
        }
        Some(())
    }

    /// A person may finish and merge what a run could not.
    async fn look_for_merges(&self) -> Option<()> {
        let tenant_state = self.app.served_tenant(self.tenant)?;
        let repo = tenant_state.repo(&self.repo).ok()?;
        for task in self.app.store.scope_for_work(self.tenant).lately_blocked_runs(&self.repo).await.ok()? {
            let Some(pull) = task.run.as_ref().and_then(|run| run.pull.as_ref()) else { continue };
            let forge =
                self.app.forges.forge(self.app.forge_connection(&tenant_state, &repo).await.ok()?).ok()?;
            if forge.is_merged(pull).await == Ok(true) {
                self.report(task.id, pull, Ok(forge.read_pull(pull).await.ok()?)).await;
            }
        }
        Some(())
    }

    async fn report(&self, run: TaskId, pull: &Pull, facts: Result<PullFacts, String>) {
        self.tell(SystemCommand::PullRead { run, since: pull.since, facts }).await;
    }

    /// Without an engine nothing else can happen either, and a later round reads it again.
    async fn tell(&self, command: SystemCommand) {
        _ = self.app.engine.submit(Command::System { tenant: self.tenant, command }, 0, None).await;
    }

    /// The error is one that may pass, so the engine is not told of it until it has lasted.
    pub async fn read(&mut self, run: TaskId) -> Result<(), forge::Error> {
        let Some(tenant_state) = self.app.served_tenant(self.tenant) else { return Ok(()) };
        let pull = tenant_state.task(run).ok().and_then(|task| task.run.as_ref()?.pull.clone());
        let (Some(pull), Ok(repo)) = (pull, tenant_state.repo(&self.repo)) else { return Ok(()) };
        let patience = repo.forge.as_ref().map_or(0, |forge| forge.ci_timeout_seconds.into());
        let reading = async {
            self.app
                .forges
                .forge(self.app.forge_connection(&tenant_state, &repo).await?)?
                .read_pull(&pull)
                .await
        };
        let facts = match reading.await {
            Ok(facts) => Ok(facts),
            Err(forge::Error::Refused { said, .. }) => Err(said),
            Err(forge::Error::Unavailable(said))
                if self.failing_since.entry(run).or_insert_with(Instant::now).elapsed().as_secs()
                    >= patience =>
            {
                Err(said)
            }
            Err(error) => return Err(error),
        };
        self.failing_since.retain(|failing, _| *failing != run || facts.is_err());
        self.report(run, &pull, facts).await;
        Ok(())
    }
}
