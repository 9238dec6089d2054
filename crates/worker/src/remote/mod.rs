//! `Host` from another process: each call is a message to whichever server leads.

mod socket;

use domain::base::names::ImageId;
use domain::model::agent::image::Image;
use domain::protocol::credentials::SlackGrant;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use agent::patiently;
use async_trait::async_trait;
use domain::base::ids::{TaskId, TenantId};
use domain::base::names::Name;
use domain::model::agent::transcript::Message;
use domain::model::task::Comment;
use domain::model::task::verdict::Verdict;
use domain::protocol::archive::{self, Holding};
use domain::protocol::credentials::{Connection, GitCredentials, HttpGrant, OwnProvider};
use domain::protocol::host::{Attempt, Host, HostError, Job, Keeping, Stream, TaskTexts};
use domain::protocol::lookup::Lookup;
use domain::protocol::remote::{Call, FromWorker, Read};
use domain::protocol::report::{Exit, Report};
use llm::Providers;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};
use url::Url;

pub use self::socket::{Dialling, Refused};

pub struct RemoteHost {
    line: Mutex<Line>,
    /// Of the jobs that the server has yet to hear the end of.
    job_tokens: watch::Sender<BTreeMap<Attempt, String>>,
    is_draining: watch::Sender<bool>,
    providers: Arc<Providers>,
}

/// The present connection. Replacing it fails the calls that wait on it, and they are made again.
#[derive(Default)]
struct Line {
    outbox: Option<mpsc::Sender<FromWorker>>,
    waiting: HashMap<u64, oneshot::Sender<Result<Value, HostError>>>,
    calls: u64,
}

impl RemoteHost {
    pub fn new(providers: Arc<Providers>) -> Arc<Self> {
        let (line, job_tokens, is_draining) = Default::default();
        Arc::new(Self { line, job_tokens, is_draining, providers })
    }

    /// Asks for no more jobs, and for each to be taken back at its next step.
    pub fn drain(&self) {
        self.is_draining.send_replace(true);
    }

    pub async fn idle(&self) {
        _ = self.job_tokens.subscribe().wait_for(BTreeMap::is_empty).await;
    }

    async fn call<T: DeserializeOwned>(&self, call: Call) -> Result<T, HostError> {
        let (answer, answered) = oneshot::channel();
        let (id, outbox) = {
            let mut line = self.line.lock();
            let (id, outbox) = (line.calls, line.outbox.clone().ok_or(HostError::Unavailable)?);
            line.calls += 1;
            line.waiting.insert(id, answer);
            (id, outbox)
        };
        outbox
            .send(FromWorker::Call { id, call: Box::new(call) })
            .await
            .map_err(|_| HostError::Unavailable)?;
        let answer = answered.await.map_err(|_| HostError::Unavailable)??;
        serde_json::from_value(answer)
            .map_err(|fault| HostError::Refused(format!("the server's answer cannot be read: {fault}")))
    }

    async fn read<T: DeserializeOwned>(&self, job: &Job, read: Read) -> Result<T, HostError> {
        self.call(Call::For(job.attempt, read)).await
    }
}

#[async_trait]
impl Host for RemoteHost {
    async fn report(&self, report: Arc<Report>) -> Result<Verdict, HostError> {
        self.call(Call::Report(report)).await
    }

    async fn leave(&self, attempt: Attempt, exit: Exit) {
        _ = patiently(|| self.call::<()>(Call::Leave(attempt, exit.clone()))).await;
        self.job_tokens.send_modify(|job_tokens| {
            job_tokens.remove(&attempt);
            // A key is kept only while a job may need it.
            self.providers.retain(|owner, _| {
                job_tokens.keys().any(|held| owner.is_none_or(|tenant| tenant == held.tenant))
            });
        });
    }

    fn stream(&self, job: &Job, source: Stream, text: &str) {
        if let Some(outbox) = &self.line.lock().outbox {
            _ = outbox.try_send(FromWorker::Text { attempt: job.attempt, source, text: text.to_owned() });
        }
    }

    async fn texts(&self, job: &Job) -> Result<TaskTexts, HostError> {
        self.read(job, Read::TaskTexts).await
    }

    async fn transcript(&self, job: &Job) -> Result<Vec<Arc<Message>>, HostError> {
        self.read(job, Read::Transcript).await
    }

    async fn comments(&self, job: &Job, after: u32) -> Result<Vec<Comment>, HostError> {
        self.read(job, Read::Comments { after }).await
    }

    async fn image(&self, job: &Job, id: &ImageId) -> Result<Option<Image>, HostError> {
        self.read(job, Read::Image(id.clone())).await
    }

    async fn keep_image(&self, job: &Job, image: &Image) -> Result<(), HostError> {
        self.read(job, Read::KeepImage(image.clone())).await
    }

    async fn attachment(&self, job: &Job, link: &str) -> Result<ImageId, HostError> {
        self.read(job, Read::Attachment(link.to_owned())).await
    }

    async fn slack_grant(&self, job: &Job) -> Result<SlackGrant, HostError> {
        self.read(job, Read::SlackGrant).await
    }

    async fn git_credentials(&self, job: &Job) -> Result<GitCredentials, HostError> {
        self.read(job, Read::GitCredentials).await
    }

    async fn connection(&self, job: &Job) -> Result<Connection, HostError> {
        self.read(job, Read::Connection).await
    }

    async fn is_live(&self, tenant: TenantId, task: TaskId) -> Result<bool, HostError> {
        self.call(Call::IsLive(tenant, task)).await
    }

    async fn keeping(&self, tenant: TenantId) -> Result<Option<Keeping>, HostError> {
        self.call(Call::Keeping(tenant)).await
    }

    async fn take_slot(&self, job: &Job, provider: &Name) -> Result<(), HostError> {
        self.read(job, Read::TakeSlot(provider.clone())).await
    }

    /// A line that is lost has freed it.
    async fn free_slot(&self, job: &Job) {
        _ = self.read::<()>(job, Read::FreeSlot).await;
    }

    async fn set_waiting(&self, job: &Job, is_waiting: bool) -> Result<(), HostError> {
        self.read(job, Read::Waiting(is_waiting)).await
    }

    async fn archive(
        &self,
        job: &Job,
        holding: &Holding,
        request: &archive::Request,
    ) -> Result<archive::Response, HostError> {
        self.read(job, Read::Archive(holding.clone(), request.clone())).await
    }

    async fn own_provider(&self, job: &Job, name: &Name) -> Result<Option<OwnProvider>, HostError> {
        self.read(job, Read::Provider(name.clone())).await
    }

    async fn http_grant(&self, job: &Job, url: &Url) -> Result<HttpGrant, HostError> {
        self.read(job, Read::HttpGrant(url.clone())).await
    }

    async fn mcp_grant(&self, job: &Job, server: &Name) -> Result<HttpGrant, HostError> {
        self.read(job, Read::McpGrant(server.clone())).await
    }

    async fn search_grant(&self, job: &Job) -> Result<HttpGrant, HostError> {
        self.read(job, Read::SearchGrant).await
    }

    async fn look_up(&self, job: &Job, lookup: &Lookup) -> Result<Value, HostError> {
        self.read(job, Read::LookUp(lookup.clone())).await
    }

    async fn redact(&self, job: &Job, text: &str) -> Result<String, HostError> {
        self.read(job, Read::Redact(text.to_owned())).await
    }
}
