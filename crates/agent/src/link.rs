//! One attempt's line to the server.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use domain::base::failure::{Failure, FailureCode};
use domain::base::ids::CallId;
use domain::base::names::ObjectId;
use domain::model::agent::grants::Grants;
use domain::model::agent::transcript::Reply;
use domain::model::run::repo::Repo;
use domain::model::run::{Run, Stage, Ticket};
use domain::model::task::Task;
use domain::model::task::verdict::Verdict;
use domain::protocol::credentials::Connection;
use domain::protocol::host::{Host, HostError, Job, Stream};
use domain::protocol::report::Outage;
use domain::protocol::report::{Intent, Outcome, Record, Report};
use llm::{CallError, Model, Request};
use serde::Serialize;
use slots::{Slot, Slots};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use workspace::{Environment, Network, Origin, Workspaces};

use crate::Shutdown;

/// Why a job cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error(transparent)]
    Failed(#[from] Failure),
    /// The server refused a report or a read.
    #[error(transparent)]
    Host(HostError),
    #[error(transparent)]
    Away(#[from] Outage),
    #[error("the engine has taken the task back")]
    Dismissed,
}

impl From<HostError> for Halt {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Away(cause) => forge::Error::Unavailable(cause).into(),
            other => Self::Host(other),
        }
    }
}

impl From<forge::Error> for Halt {
    fn from(error: forge::Error) -> Self {
        let failure = Failure::new(FailureCode::ForgeError, &error);
        match error {
            forge::Error::RateLimited(wait) => Outage::of_service(failure, Some(wait)).into(),
            forge::Error::Unavailable(_) => Outage::of_service(failure, None).into(),
            forge::Error::Refused { .. } => Failure { retryable: false, ..failure }.into(),
        }
    }
}

impl From<workspace::Error> for Halt {
    fn from(error: workspace::Error) -> Self {
        match error {
            workspace::Error::Archive(refusal @ HostError::Refused(_)) => Self::Host(refusal),
            workspace::Error::Away { next_probe_in, .. } => {
                Outage::of_service(error.into(), next_probe_in).into()
            }
            _ if error.is_disk_full() => Outage::of_disk().into(),
            other => Self::Failed(other.into()),
        }
    }
}

pub struct Link<'a> {
    pub host: &'a dyn Host,
    pub job: &'a Job,
    /// Set when the task is cancelled, or a shutdown has run out of patience.
    pub stop: &'a CancellationToken,
    /// What has happened since the last report.
    pub record: Record,
    pub(crate) workspaces: &'a Workspaces,
    /// Of its repository, once that has been found out.
    pub(crate) environment: Option<Arc<Environment>>,
    /// In place of the run's own.
    new_base: Option<ObjectId>,
    step: u32,
}

impl<'a> Link<'a> {
    pub fn new(
        host: &'a dyn Host,
        job: &'a Job,
        stop: &'a CancellationToken,
        workspaces: &'a Workspaces,
    ) -> Self {
        Self {
            host,
            job,
            stop,
            record: Record::default(),
            workspaces,
            environment: None,
            new_base: None,
            step: 0,
        }
    }

    /// Records what has happened, and asks permission for `intent`. It is sent again until it is answered,
    /// so an outage loses no result.
    pub async fn report(&mut self, mut intent: Intent) -> Result<Verdict, HostError> {
        // A failure after a stop is the stop's doing. A success is a result all the same.
        let is_moot = self.stop.is_cancelled() && !matches!(intent, Intent::Finish(Ok(_)));
        let outcome = match &mut intent {
            Intent::Ask { otherwise: Some(instead), .. } => instead,
            intent => intent,
        };
        if let Intent::Finish(Err(failure)) | Intent::Retry(failure) | Intent::Wait(Outage { failure, .. }) =
            outcome
        {
            failure.message = self.redact_error(&failure.message).await?;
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

    /// Comes before the permission for what needs the slot, so that nothing starts on one that has gone stale.
    pub async fn slot(&mut self, slots: &Slots) -> Result<Slot, Halt> {
        let tenant = self.job.attempt.tenant;
        if let Some(slot) = slots.try_take(tenant) {
            return Ok(slot);
        }
        // The last step is recorded before what may be a long wait.
        self.proceed().await?;
        let slot = slots.take_for(tenant, self.workspaces.waits());
        self.stop.run_until_cancelled(slot).await.ok_or(Halt::Dismissed)
    }

    /// Likewise for a call to a model. The server's slot goes back when [`Self::ask`] is done, or the job ends.
    pub(crate) async fn slot_for(&mut self, model: &Model) -> Result<Slot, Halt> {
        let slot = self.slot(model.slots()).await?;
        if model.is_rationed() {
            self.proceed().await?;
            let Self { host, job, stop, .. } = *self;
            let taken =
                self.workspaces.waits().during(patiently(|| host.take_slot(job, &model.name.provider)));
            stop.run_until_cancelled(taken).await.ok_or(Halt::Dismissed)??;
        }
        Ok(slot)
    }

    /// Reports the wish to send a request, and cuts it down to what is held. Any other verdict is the error.
    pub(crate) async fn hold(
        &mut self,
        model: &Model,
        request: Request,
        otherwise: Option<Intent>,
    ) -> Result<Result<(CallId, Request), Verdict>, Halt> {
        let (name, otherwise) = (model.name.clone(), otherwise.map(Box::new));
        Ok(
            match self
                .report(Intent::Ask {
                    model: name,
                    ask: request.ask,
                    least: request.least,
                    tokens: request.most_tokens(),
                    otherwise,
                })
                .await?
            {
                Verdict::Ask(call) => Ok((call, request)),
                Verdict::AskWithin(call, held) => Ok((
                    call,
                    model
                        .shorten(request, held)
                        .map_err(|fault| Failure::new(FailureCode::Internal, fault))?,
                )),
                other => {
                    if model.is_rationed() {
                        self.host.free_slot(self.job).await;
                    }
                    Err(other)
                }
            },
        )
    }

    pub(crate) async fn proceed(&mut self) -> Result<(), Halt> {
        if self.report(Intent::Proceed).await? == Verdict::Proceed { Ok(()) } else { Err(Halt::Dismissed) }
    }

    /// Sends a request whose price is held, and notes its charge. With `streams`, its text goes to the feed as it comes.
    pub(crate) async fn ask(
        &mut self,
        model: &Model,
        (hold, request): (CallId, Request),
        shutdown: &Shutdown,
        streams: bool,
    ) -> Result<Reply, CallError> {
        let Self { host, job, stop, .. } = *self;
        let cut_off = async {
            stop.run_until_cancelled(shutdown.model_calls.cancelled()).await;
            stop.cancel();
        };
        let span = tracing::debug_span!("chat", gen_ai.request.model = %model.name, call_id = %hold);
        let on_text = |text: &str| {
            if streams {
                host.stream(job, Stream::Reply(hold), text);
            }
        };
        let exchange = model.send(request, cut_off, on_text).instrument(span).await;
        if model.is_rationed() {
            host.free_slot(job).await;
        }
        self.record.charge = Some((hold, exchange.charge));
        exchange.outcome
    }

    /// For all text that came from a file, a command, a person or the network.
    pub async fn redact(&self, text: &str) -> Result<String, HostError> {
        patiently(|| self.host.redact(self.job, text)).await
    }

    /// An error may also name this machine's folders.
    pub async fn redact_error(&self, text: &str) -> Result<String, HostError> {
        self.redact(&self.workspaces.without_paths(text)).await
    }

    pub fn grants(&self) -> Result<&'a Grants, Failure> {
        self.job.grants.as_ref().ok_or_else(|| Failure::new(FailureCode::Validation, "the task has no agent"))
    }

    pub fn repo(&self) -> Result<&'a Repo, Failure> {
        self.job
            .repo
            .as_deref()
            .ok_or_else(|| Failure::new(FailureCode::Internal, "the job has no repository"))
    }

    /// It is checked, and its credentials are read, at the time of use: a run may have waited for days.
    pub fn origin<'b>(&self, workspaces: &'b Workspaces) -> Result<Origin<'b>, Failure>
    where
        'a: 'b,
    {
        let Self { host, job, .. } = *self;
        let credentials = async move { patiently(|| host.git_credentials(job)).await };
        Ok(workspaces.origin(self.repo()?, &job.tenant.terms.value, credentials))
    }

    /// Of all agents, only a run's developers have one.
    pub(crate) fn agents_network(&self) -> Option<Network> {
        let develops = matches!(self.job.task.progress.stage, Some(Stage::Develop | Stage::Subtask));
        // A registry may have a later release, which would be a sealed workspace's answer.
        (develops && self.job.task.workspace.sealed_at.is_none() && self.repo().is_ok_and(Repo::has_network))
            .then(Network::default)
    }

    /// The commit that the job's run is based on. A subtask's own base, and a clean checkout's, hold what agents wrote.
    pub(crate) fn runs_base(&self) -> Option<&ObjectId> {
        self.new_base.as_ref().or_else(|| self.job.run.as_ref()?.workspace.files.base.as_ref())
    }

    /// From here on, checkouts get their environment and their layer from that commit of the default branch.
    pub fn move_base(&mut self, tip: ObjectId) {
        (self.new_base, self.environment) = (Some(tip), None);
    }

    /// The loop run that the job is a stage of.
    pub fn run(&self) -> Result<(&'a Task, &'a Run), Failure> {
        let run = self.job.run.as_deref().and_then(|task| Some((task, task.run.as_deref()?)));
        run.ok_or_else(|| Failure::new(FailureCode::Internal, "the job is not a stage of a run"))
    }

    /// Made at the time of use, like the [`Self::origin`].
    pub async fn connection(&self) -> Result<Connection, Halt> {
        match patiently(|| self.host.connection(self.job)).await {
            Err(HostError::Refused(reason)) => Err(Failure::new(FailureCode::ForgeError, reason).into()),
            connection => Ok(connection?),
        }
    }

    /// Ends the task with a result for people, and an output for the rules.
    pub async fn finish(&mut self, result: String, output: impl Serialize) -> Result<(), Halt> {
        let output = serde_json::to_value(output).ok().filter(|output| !output.is_null());
        self.report(Intent::Finish(Ok(Outcome { result, output }))).await?;
        Ok(())
    }

    /// The ticket of the job's run, with its title fit to be published.
    pub async fn ticket(&self) -> Result<Ticket, HostError> {
        let ticket = self.texts().await?.run_brief.and_then(|brief| brief.ticket).unwrap_or_default();
        Ok(Ticket { title: self.redact(&ticket.title).await?, ..ticket })
    }

    pub async fn texts(&self) -> Result<domain::protocol::host::TaskTexts, HostError> {
        patiently(|| self.host.texts(self.job)).await
    }
}

/// Asks again for as long as the server cannot answer.
pub async fn patiently<T, F: Future<Output = Result<T, HostError>>>(
    call: impl FnMut() -> F,
) -> Result<T, HostError> {
    let waits = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(20))
        .with_max_delay(Duration::from_millis(500));
    call.retry(waits.with_jitter().without_max_times()).when(|error| *error == HostError::Unavailable).await
}
