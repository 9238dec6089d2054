//! One attempt's line to the server.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use domain::failure::{Failure, FailureCode};
use domain::host::{Host, HostError, Intent, Job, Record, Report, Verdict};
use domain::repo::Repo;
use sandbox::{Bounds, Finished};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use workspace::{CHECK_TIME, Origin, Workspace, Workspaces};

/// Why a job cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error(transparent)]
    Failed(#[from] Failure),
    /// The server refused a report or a read.
    #[error(transparent)]
    Host(#[from] HostError),
    #[error("the engine has taken the task back")]
    Dismissed,
}

impl From<workspace::Error> for Halt {
    fn from(error: workspace::Error) -> Self {
        Self::Failed(error.into())
    }
}

pub struct Link<'a> {
    pub host: &'a dyn Host,
    pub job: &'a Job,
    /// Set when the task is cancelled, or a shutdown has run out of patience.
    pub stop: &'a CancellationToken,
    /// What has happened since the last report.
    pub record: Record,
    step: u32,
}

impl<'a> Link<'a> {
    pub fn new(host: &'a dyn Host, job: &'a Job, stop: &'a CancellationToken) -> Self {
        Self { host, job, stop, record: Record::default(), step: 0 }
    }

    /// Records what has happened, and asks leave for `intent`. It is sent again until it is answered,
    /// so an outage loses no result.
    pub async fn report(&mut self, mut intent: Intent) -> Result<Verdict, HostError> {
        // A failure after a stop is the stop's doing. A success is a result all the same.
        let is_moot = self.stop.is_cancelled() && !matches!(intent, Intent::Finish(Ok(_)));
        let outcome = match &mut intent {
            Intent::Ask { otherwise: Some(instead), .. } => instead,
            intent => intent,
        };
        if let Intent::Finish(Err(failure)) | Intent::Retry { failure, .. } = outcome {
            failure.message = self.redact(&failure.message).await?;
        }
        self.step += 1;
        let report = Arc::new(Report {
            attempt: self.job.attempt,
            step: self.step,
            record: std::mem::take(&mut self.record),
            intent: if is_moot { Intent::Leave } else { intent },
        });
        patiently(|| self.host.report(Arc::clone(&report))).await
    }

    /// Comes before the leave for what needs the slot, so that nothing starts on a leave that has gone stale.
    pub async fn slot(&mut self, slots: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Halt> {
        if let Ok(slot) = Arc::clone(slots).try_acquire_owned() {
            return Ok(slot);
        }
        // The last step is recorded before what may be a long wait.
        self.proceed().await?;
        let slot = self.stop.run_until_cancelled(Arc::clone(slots).acquire_owned()).await;
        slot.and_then(Result::ok).ok_or(Halt::Dismissed)
    }

    async fn proceed(&mut self) -> Result<(), Halt> {
        if self.report(Intent::Proceed).await? == Verdict::Proceed { Ok(()) } else { Err(Halt::Dismissed) }
    }

    /// Runs one of the repository's `setup` or `verify` lines, which is a step like any other.
    pub async fn run_line(
        &mut self,
        workspace: &Workspace<'_>,
        line: &str,
        output_bytes: usize,
    ) -> Result<Finished, Halt> {
        let _slot = self.slot(workspace.command_slots()).await?;
        self.proceed().await?;
        Ok(workspace.run(line, Bounds { time: CHECK_TIME, output_bytes }, self.stop).await?)
    }

    /// For all text that came from a file, a command, a person or the network.
    pub async fn redact(&self, text: &str) -> Result<String, HostError> {
        patiently(|| self.host.redact(self.job, text)).await
    }

    pub fn repo(&self) -> Result<&'a Repo, Failure> {
        self.job
            .repo
            .as_deref()
            .ok_or_else(|| Failure::new(FailureCode::Internal, "the job has no repository"))
    }

    /// Checked, and with its token read, at the time of use: a run may have waited for days.
    pub async fn origin(&self, workspaces: &Workspaces) -> Result<Origin, Halt> {
        let token = match patiently(|| self.host.repo_token(self.job)).await {
            Err(HostError::Refused(reason)) => {
                return Err(Failure::new(FailureCode::RepositoryError, reason).into());
            }
            token => token?,
        };
        Ok(workspaces.origin(&self.repo()?.url, &self.job.tenant.terms.value, token).await?)
    }

    pub async fn dossier(&self) -> Result<domain::host::Dossier, HostError> {
        patiently(|| self.host.dossier(self.job)).await
    }
}

pub(crate) async fn patiently<T, F: Future<Output = Result<T, HostError>>>(
    call: impl FnMut() -> F,
) -> Result<T, HostError> {
    let waits = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(20))
        .with_max_delay(Duration::from_millis(500));
    call.retry(waits.with_jitter().without_max_times()).when(|error| *error == HostError::Unavailable).await
}
