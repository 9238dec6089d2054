//! Reads a repository's open pull requests: at intervals, since deliveries get lost, and at once on a hint.

use std::collections::BTreeSet;
use std::time::Duration;

use domain::Command;
use domain::command::SystemCommand;
use domain::ids::{TaskId, TenantId};
use domain::names::RepoName;
use tokio::time::{Instant, timeout_at};

use crate::App;

pub struct Watcher {
    pub app: App,
    pub tenant: TenantId,
    pub repo: RepoName,
}

impl Watcher {
    pub async fn run(self, seconds: u32) {
        let (mut hints, mut next_round) = (self.app.intake.hints.subscribe(), Instant::now());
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
            let board = self.app.board_now(self.tenant);
            let live = board
                .iter()
                .flat_map(|board| board.live_runs(&self.repo))
                .filter(|(_, run)| run.pull.is_some());
            let due: Vec<TaskId> = live
                .map(|(id, _)| id)
                .filter(|id| hinted.as_ref().is_none_or(|runs| runs.contains(id)))
                .collect();
            drop(board);
            for run in due {
                self.read(run).await;
            }
            if hinted.is_none() {
                next_round = Instant::now() + Duration::from_secs(seconds.into());
            }
        }
    }

    /// What fails for a while is left to the next round.
    pub async fn read(&self, run: TaskId) -> Option<()> {
        let board = self.app.board_now(self.tenant)?;
        let (pull, repo) = (board.task(run).ok()?.run.as_ref()?.pull.clone()?, board.repo(&self.repo).ok()?);
        let reading = async {
            self.app.forges.forge(self.app.forge_connection(&board, &repo).await?)?.read_pull(&pull).await
        };
        let facts = match reading.await {
            Ok(facts) => Ok(facts),
            Err(forge::Error::Refused { said, .. }) => Err(said),
            Err(error) => {
                tracing::debug!(%error, %run, "cannot read a pull request");
                return None;
            }
        };
        let command = SystemCommand::PullRead { run, since: pull.since, facts };
        self.app.engine.submit(Command::System { tenant: self.tenant, command }, 0, None).await.ok().map(drop)
    }
}
