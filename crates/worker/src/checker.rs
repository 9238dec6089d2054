//! Runs a repository's checks on commits, each in a clean checkout.

use domain::model::run::verify;
use std::collections::BTreeSet;
use std::sync::Arc;

use agent::checks::{self, Author, Results, all_passed};
use agent::{Halt, Link, baseline, checkouts};
use domain::base::ids::WorkspaceId;
use domain::base::names::ObjectId;
use domain::model::task::workspace::{Files, Workspace};
use workspace::{Environment, Mirror, Workspaces};

/// Of the checks on one commit, while each run fails in other tests than the last.
const MAX_TRIES: usize = 3;

pub struct Checker<'a, 'job> {
    pub link: &'a mut Link<'job>,
    pub mirror: Mirror,
    pub environment: Arc<Environment>,
    pub workspaces: &'a Workspaces,
    /// The `verify` commands that the change calls for.
    due: Vec<String>,
    pub skipped: Vec<String>,
}

/// One commit's checks.
pub struct Trial {
    pub commit: ObjectId,
    pub results: Results,
    /// Of the files that were asked about, those that the commands wrote.
    pub written: Vec<String>,
}

impl<'a, 'job> Checker<'a, 'job> {
    /// For the change from `base` to `tree`.
    pub async fn new(
        link: &'a mut Link<'job>,
        workspaces: &'a Workspaces,
        base: &ObjectId,
        tree: &ObjectId,
    ) -> Result<Self, Halt> {
        let entries = &link.repo()?.verify;
        let mut checker = Self::of_commands(link, workspaces, Vec::new()).await?;
        let has_paths = entries.iter().any(|entry| entry.paths().is_some());
        let changed = if has_paths { checker.mirror.changed_paths(base, tree).await? } else { Vec::new() };
        (checker.due, checker.skipped) = verify::choose(entries, &changed);
        Ok(checker)
    }

    pub async fn of_commands(
        link: &'a mut Link<'job>,
        workspaces: &'a Workspaces,
        due: Vec<String>,
    ) -> Result<Self, Halt> {
        let work = workspaces.open(link.job.task.tenant_id, &link.job.task.workspace);
        let (mirror, environment) = (work.mirror()?.clone(), checkouts::environment(link, &work).await?);
        Ok(Self { link, mirror, environment, workspaces, due, skipped: Vec::new() })
    }

    /// A failure counts only if it repeats.
    pub async fn check(
        &mut self,
        commit: ObjectId,
        author: Author,
        watched: &[String],
    ) -> Result<Trial, Halt> {
        let first = self.check_once(commit, author, watched).await?;
        self.settle(first, author, watched).await
    }

    /// For a commit that other jobs will ask about too. With `doubts`, a failure is not taken from memory.
    pub async fn check_or_recall(&mut self, commit: &ObjectId, doubts: bool) -> Result<Results, Halt> {
        let known = baseline::recall(&self.mirror, self.terms(), commit).await?;
        let first = match known.filter(|known| !doubts || all_passed(&known.checks)) {
            Some(known) if known.is_settled || all_passed(&known.checks) => return Ok(known),
            Some(results) => Trial { commit: commit.clone(), results, written: Vec::new() },
            None => self.check_once(commit.clone(), Author::Origin, &[]).await?,
        };
        let results = self.settle(first, Author::Origin, &[]).await?.results;
        baseline::remember(&self.mirror, self.terms(), commit, &results, self.link.job.task.updated_at)
            .await?;
        Ok(results)
    }

    fn terms(&self) -> baseline::Terms<'_> {
        (&self.environment, &self.due, self.link.job.task.workspace.sealed_at.is_some())
    }

    /// Each try is a checkout of its own, or a check that mends its own files would pass for flaky.
    async fn settle(&mut self, mut trial: Trial, author: Author, watched: &[String]) -> Result<Trial, Halt> {
        let (mut failed, mut passed) = (BTreeSet::new(), BTreeSet::new());
        for tries in 1.. {
            let (checks, outcomes) = (&trial.results.checks, trial.results.outcomes());
            let mut failures = outcomes.failures();
            // A `setup` that compiles the tests fails on the old code, and that must be told from a bad download.
            if failures.is_empty() && matches!(author, Author::Server { .. }) {
                failures
                    .extend(checks.iter().filter(|check| !check.passed).map(|check| check.command.clone()));
            }
            // One that was stopped at a limit would take as long again.
            let is_final = all_passed(checks)
                || failures.is_empty()
                || failures.iter().any(|name| failed.contains(name) && !passed.contains(name))
                || checks.iter().any(|check| !check.passed && check.exit_code.is_none());
            if is_final && tries == 1 {
                break;
            }
            failed.extend(failures);
            passed.extend(outcomes.passes());
            if is_final || tries == MAX_TRIES {
                break;
            }
            trial = self.check_once(trial.commit, author, watched).await?;
        }
        (trial.results.flaky, trial.results.is_settled) = (&failed & &passed, true);
        Ok(trial)
    }

    pub async fn check_once(
        &mut self,
        commit: ObjectId,
        author: Author,
        watched: &[String],
    ) -> Result<Trial, Halt> {
        let task = &self.link.job.task;
        let place =
            Workspace { id: WorkspaceId(task.id.0), files: Files::default(), ..task.workspace.clone() };
        self.workspaces.lend(task.tenant_id, task.stage_of().unwrap_or(task.id), &place).await?;
        let mut clean = self.workspaces.open(task.tenant_id, &place);
        clean.start_from(commit.clone()).await?;
        let results = checks::run_all(self.link, &mut clean, &self.due, author).await;
        let written = clean.written_among(watched);
        if let Err(error) = clean.remove().await {
            tracing::warn!(%error, "cannot remove a clean checkout");
        }
        Ok(Trial { commit, results: results?, written: written? })
    }
}
