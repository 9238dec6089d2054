//! Answering a remote worker's calls. What it may know follows from the jobs that we gave it, never from its own word.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use domain::base::ids::{TenantId, WorkerId};
use domain::base::input::head;
use domain::base::names::Name;
use domain::model::agent::tool::{Tool, ToolName};
use domain::model::task::TaskKind;
use domain::model::task::verdict::Verdict;
use domain::protocol::credentials::OwnProvider;
use domain::protocol::host::{Attempt, Host, HostError, Job, Order, Stream};
use domain::protocol::remote::{Call, FromServer, Offer, PIECE_BYTES, Read};
use domain::protocol::report::{Intent, Record, Report};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use slots::Slot;

use super::Owner;
use super::host::refused;
use crate::http::app::App;

/// One connection's jobs.
pub struct Desk {
    app: App,
    worker: WorkerId,
    owner: Owner,
    tenant: Option<Name>,
    jobs: Mutex<HashMap<Attempt, Arc<Job>>>,
    /// Those that were given up for lost while the worker was away.
    strays: Mutex<BTreeSet<Attempt>>,
    /// Of providers' `max_concurrent`.
    slots: Mutex<HashMap<Attempt, Slot>>,
}

fn sent<T: Serialize>(answer: Result<T, HostError>) -> Result<Value, HostError> {
    answer.map(|value| json!(value))
}

impl Desk {
    pub fn new(app: &App, worker: WorkerId, owner: Owner, offer: &Offer) -> Self {
        Self {
            app: Arc::clone(app),
            worker,
            owner,
            tenant: offer.tenant.clone(),
            jobs: Mutex::default(),
            strays: Mutex::default(),
            slots: Mutex::default(),
        }
    }

    fn seal_context(&self) -> String {
        format!("job token {}", self.worker)
    }

    pub fn entrust(&self, job: Job) -> FromServer {
        let known = Arc::new(Job { brief: None, ..job.clone() });
        let job_token = Some(self.app.vault.seal(&self.seal_context(), &json!(known).to_string()));
        self.jobs.lock().insert(job.attempt, known);
        FromServer::Order { order: Order::Start(Box::new(job)), job_token }
    }

    pub fn honour(&self, job_token: &str) -> Option<Attempt> {
        let job: Arc<Job> =
            serde_json::from_str(&self.app.vault.open(&self.seal_context(), job_token)?).ok()?;
        self.jobs.lock().insert(job.attempt, Arc::clone(&job));
        Some(job.attempt)
    }

    pub fn disown(&self, strays: BTreeSet<Attempt>) {
        self.jobs.lock().retain(|attempt, _| !strays.contains(attempt));
        *self.strays.lock() = strays;
    }

    /// A tenant that is gone is anyone's to ask about, so that its folders can go too.
    pub fn serves(&self, tenant: TenantId) -> bool {
        let Some(only) = &self.tenant else { return true };
        self.app.engine.state().is_ok_and(|state| {
            state.tenant_state(tenant).is_none_or(|tenant_state| tenant_state.tenant.slug == *only)
        })
    }

    fn was_last_stray(&self, attempt: Attempt) -> bool {
        let mut strays = self.strays.lock();
        strays.remove(&attempt) && strays.is_empty()
    }

    fn job(&self, attempt: Attempt) -> Option<Arc<Job>> {
        self.jobs.lock().get(&attempt).cloned()
    }

    pub fn stream(&self, attempt: Attempt, source: Stream, text: &str) {
        self.job(attempt).into_iter().for_each(|job| self.app.stream(&job, source, head(text, PIECE_BYTES)));
    }

    pub async fn answer(&self, call: Call) -> Result<Value, HostError> {
        let host: &dyn Host = &*self.app;
        match call {
            Call::IsLive(tenant, task) => {
                sent(host.is_live(tenant, task).await.map(|is_live| is_live && self.serves(tenant)))
            }
            Call::Keeping(tenant) => {
                sent(host.keeping(tenant).await.map(|keeping| keeping.filter(|_| self.serves(tenant))))
            }
            Call::For(attempt, read) => {
                self.read(
                    &*self.job(attempt).ok_or_else(|| refused("the job is no longer this worker's"))?,
                    read,
                )
                .await
            }
            Call::Report(report) if self.job(report.attempt).is_some() => sent(host.report(report).await),
            Call::Report(late) => {
                // Money was spent whoever says so. Nothing else of it counts.
                if self.strays.lock().contains(&late.attempt) {
                    let record = Record { charge: late.record.charge.clone(), ..Record::default() };
                    host.report(Arc::new(Report { record, intent: Intent::Leave, ..*late })).await?;
                }
                sent(Ok(Verdict::Stop))
            }
            Call::Leave(attempt, exit) => {
                if self.job(attempt).is_some() {
                    host.leave(attempt, exit).await;
                    self.jobs.lock().remove(&attempt);
                    self.slots.lock().remove(&attempt);
                } else if self.was_last_stray(attempt) {
                    // If the engine has stepped down, the worker joins again anyway.
                    _ = self.app.engine.cleared(self.worker).await;
                }
                Ok(Value::Null)
            }
        }
    }

    async fn read(&self, job: &Job, read: Read) -> Result<Value, HostError> {
        let host: &dyn Host = &*self.app;
        self.check_need(job, &read)?;
        match read {
            Read::TaskTexts => sent(host.texts(job).await),
            Read::Transcript => sent(host.transcript(job).await),
            Read::Comments { after } => sent(host.comments(job, after).await),
            Read::Image(id) => sent(host.image(job, &id).await),
            Read::KeepImage(image) => sent(host.keep_image(job, &image).await),
            Read::Attachment(link) => sent(host.attachment(job, &link).await),
            Read::SlackGrant => sent(host.slack_grant(job).await),
            Read::GitCredentials => sent(host.git_credentials(job).await),
            Read::Connection => sent(host.connection(job).await),
            Read::Provider(name) => sent(self.provider(job, &name).await),
            Read::TakeSlot(name) => sent(self.take_slot(job, &name).await),
            Read::FreeSlot => sent(Ok(self.slots.lock().remove(&job.attempt).map(drop))),
            Read::Waiting(is_waiting) => sent(host.set_waiting(job, is_waiting).await),
            Read::HttpGrant(url) => sent(host.http_grant(job, &url).await),
            Read::McpGrant(server) => sent(host.mcp_grant(job, &server).await),
            Read::SearchGrant => sent(host.search_grant(job).await),
            Read::LookUp(lookup) => sent(host.look_up(job, &lookup).await),
            Read::Redact(text) => sent(host.redact(job, &text).await),
            Read::Archive(holding, request) => sent(host.archive(job, &holding, &request).await),
        }
    }

    /// A credential is only for work that is still going on, and that has a use for it.
    fn check_need(&self, job: &Job, read: &Read) -> Result<(), HostError> {
        use TaskKind::{Merge, Publish, RepoCheck, Revert, Sync, TicketUpdate};

        let has_use = match read {
            Read::Connection => {
                matches!(
                    job.task.kind,
                    Publish | Sync | Merge | Revert | TicketUpdate | RepoCheck | TaskKind::CaseSearch
                )
            }
            Read::SlackGrant => job.task.kind == TaskKind::SlackUpdate,
            Read::SearchGrant => {
                job.grants.as_ref().is_some_and(|it| it.agent.has_tool(&ToolName::Own(Tool::WebSearch)))
            }
            Read::GitCredentials | Read::Provider(_) | Read::HttpGrant(_) | Read::McpGrant(_) => true,
            Read::TaskTexts
            | Read::TakeSlot(_)
            | Read::FreeSlot
            | Read::Waiting(_)
            | Read::Transcript
            | Read::Comments { .. }
            | Read::Image(_)
            | Read::KeepImage(_)
            | Read::Attachment(_)
            | Read::LookUp(_)
            | Read::Redact(_)
            | Read::Archive(..) => return Ok(()),
        };
        let state = self.app.engine.state().map_err(|_| HostError::Unavailable)?;
        match (has_use, state.is_current(job.attempt)) {
            (true, true) => Ok(()),
            (false, _) => Err(refused("the job has no use for that credential")),
            (_, false) => Err(refused("the job has been stopped")),
        }
    }

    /// A job has one at most.
    async fn take_slot(&self, job: &Job, name: &Name) -> Result<(), HostError> {
        self.slots.lock().remove(&job.attempt);
        let own = Some(self.provider(job, name).await?).filter(|provider| provider.tenant.is_some());
        let slot = self.app.providers.slots(name, own).map_err(refused)?.take(job.attempt.tenant).await;
        // It may have left while it waited.
        let jobs = self.jobs.lock();
        self.slots.lock().extend(jobs.contains_key(&job.attempt).then_some((job.attempt, slot)));
        Ok(())
    }

    async fn provider(&self, job: &Job, name: &Name) -> Result<OwnProvider, HostError> {
        let host: &dyn Host = &*self.app;
        let granted = &job.grants.as_ref().ok_or_else(|| refused("the job asks no model"))?.agent;
        // Only a session's turn can have other models than its agent has today.
        if !job.may_ask(granted, name) && !job.may_ask(&host.texts(job).await?.agent(granted), name) {
            return Err(refused(format!("the job asks no model of `{name}`")));
        }
        if let Some(own) = host.own_provider(job, name).await? {
            return Ok(own);
        }
        let offered = self.app.providers.lend(name).map_err(refused)?;
        if matches!(self.owner, Owner::Tenant(_))
            && (offered.key.is_some() || offered.cloud.is_some())
            && !self.app.lent_providers.contains(name)
        {
            return Err(refused(format!(
                "the key of the operator's provider `{name}` is not given to a tenant's own worker; use a provider of the \
                 tenant's, or have the operator list this one in `workers.lent_providers`"
            )));
        }
        Ok(offered)
    }
}
