//! The server's side of `Host`, which remote workers reach through `workers`.

use domain::base::names::ImageId;
use domain::model::agent::image::Image;
use domain::protocol::credentials::SlackGrant;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use domain::base::ids::{TaskId, TenantId};
use domain::base::names::Name;
use domain::model::agent::transcript::Message;
use domain::model::run::repo::Repo;
use domain::model::task::verdict::Verdict;
use domain::model::task::{Brief, Comment, TaskKind};
use domain::protocol::archive::Archive;
use domain::protocol::archive::{self, Holding};
use domain::protocol::credentials::{Connection, GitCredentials, HttpGrant, OwnProvider};
use domain::protocol::event::Subject;
use domain::protocol::host::Keeping;
use domain::protocol::host::{Attempt, Host, HostError, Job, Stream, TaskTexts};
use domain::protocol::lookup::Lookup;
use domain::protocol::report::{Exit, Report};
use domain::{Refusal, TenantState};
use engine::Token;
use serde_json::Value;
use store::{Paging, Scope};
use url::Url;

use crate::http::app::Gateway;
use crate::views::TokenFrame;

pub fn refused(reason: impl ToString) -> HostError {
    HostError::Refused(reason.to_string())
}

pub fn unread(error: store::Error) -> HostError {
    if error.is_outage() { HostError::Unavailable } else { refused(error) }
}

/// An App's token is made by its forge.
fn unanswered(error: forge::Error) -> HostError {
    match error {
        forge::Error::Refused { said, .. } => HostError::Refused(said),
        forge::Error::RateLimited(_) | forge::Error::Unavailable(_) => HostError::Away(error.to_string()),
    }
}

/// A connection to a database that has failed over can stay silent for ever. The worker then asks again.
async fn in_time<T>(read: impl Future<Output = Result<T, HostError>>) -> Result<T, HostError> {
    tokio::time::timeout(Duration::from_secs(60), read).await.unwrap_or(Err(HostError::Unavailable))
}

async fn stored<T>(read: impl Future<Output = Result<T, store::Error>>) -> Result<T, HostError> {
    in_time(async { read.await.map_err(unread) }).await
}

async fn brief(reads: Scope<'_>, task: TaskId) -> Result<Brief, HostError> {
    let found = stored(reads.task(task)).await?;
    found.map(|(_, brief)| brief).ok_or_else(|| HostError::Refused("the task is gone".to_owned()))
}

#[async_trait]
impl Host for Gateway {
    async fn report(&self, report: Arc<Report>) -> Result<Verdict, HostError> {
        match self.engine.report(report).await {
            Ok(verdict) => Ok(verdict),
            Err(engine::Error::Refused(Refusal::NotFound("tenant"))) => Ok(Verdict::Stop),
            // The new leader has given the task to another.
            Err(engine::Error::Unavailable) if self.engine.is_following() => Ok(Verdict::Stop),
            Err(engine::Error::Unavailable | engine::Error::Busy) => Err(HostError::Unavailable),
            Err(error) => Err(refused(error)),
        }
    }

    async fn leave(&self, attempt: Attempt, exit: Exit) {
        // What a run's job has done may show on its pull request, or leave the run waiting for that.
        let stage = self
            .engine
            .state()
            .ok()
            .and_then(|state| state.tenant_state(attempt.tenant)?.task(attempt.task).ok());
        if let Some(run) =
            stage.filter(|stage| stage.kind != TaskKind::Agent).and_then(|stage| stage.stage_of())
        {
            self.intake.hint(run);
        }
        self.engine.leave(attempt, exit).await;
    }

    fn stream(&self, job: &Job, source: Stream, text: &str) {
        let about =
            Subject { task_id: Some(job.task.id), run_id: job.task.run_id, session_id: job.task.session_id };
        self.engine.feed().stream(job.attempt.tenant, || Token {
            is_output: source == Stream::Checks,
            about,
            json: TokenFrame::json(job, source, text),
        });
    }

    async fn texts(&self, job: &Job) -> Result<TaskTexts, HostError> {
        let reads = self.store.scope_for_work(job.attempt.tenant);
        let brief_of_task = match &job.brief {
            Some(at_hand) => Arc::clone(at_hand),
            None => Arc::new(brief(reads, job.task.id).await?),
        };
        let mut texts = TaskTexts { brief: brief_of_task, ..TaskTexts::default() };
        let is_a_part = job.task.run_id.or(job.task.session_id) == job.task.parent_id;
        if let Some(run) = job.task.parent_id.filter(|_| is_a_part) {
            texts.run_brief = Some(brief(reads, run).await?);
            texts.run_comments = stored(reads.comments(run, Paging::everything())).await?.items;
        }
        texts.notes = stored(self.first_notes(job)).await?;
        if !job.prior.is_empty() {
            texts.results = stored(reads.results(&job.prior)).await?;
        }
        Ok(texts)
    }

    async fn transcript(&self, job: &Job) -> Result<Vec<Arc<Message>>, HostError> {
        let page =
            stored(self.store.scope_for_work(job.attempt.tenant).messages(&job.task, Paging::everything()))
                .await?;
        Ok(page.items.into_iter().map(|message| Arc::new(message.body)).collect())
    }

    async fn comments(&self, job: &Job, after: u32) -> Result<Vec<Comment>, HostError> {
        Ok(stored(
            self.store
                .scope_for_work(job.attempt.tenant)
                .comments(job.task.id, Paging { after: Some(after), ..Paging::everything() }),
        )
        .await?
        .items)
    }

    async fn image(&self, job: &Job, id: &ImageId) -> Result<Option<Image>, HostError> {
        let images = self.store.images(job.attempt.tenant);
        stored(images.put_to_use(id)).await?;
        stored(images.read(id)).await
    }

    async fn keep_image(&self, job: &Job, image: &Image) -> Result<(), HostError> {
        let images = self.store.images(job.attempt.tenant);
        stored(images.add(image)).await?;
        stored(images.put_to_use(&image.id)).await.map(drop)
    }

    async fn attachment(&self, job: &Job, link: &str) -> Result<ImageId, HostError> {
        let (images, root) =
            (self.store.images(job.attempt.tenant), job.run.as_ref().map_or(job.task.id, |run| run.id));
        if let Some(known) = stored(images.pinned(root, link)).await? {
            return Ok(known);
        }
        let (texts, comments) = (self.texts(job).await?, self.comments(job, 0).await?);
        let mut links =
            texts.links(job).into_iter().chain(comments.iter().flat_map(|comment| job.links_in(comment)));
        if !links.any(|known| known == link) {
            return Err(refused("no person has put it in this work"));
        }
        let ticket = texts.run_brief.and_then(|run| run.ticket);
        let is_listed = ticket.is_some_and(|ticket| ticket.attachments.iter().any(|known| known == link));
        // A host that is away holds up no work: the agent is told what it lacks.
        let image = self.download(&*self.tenant_of(job)?, job, link, is_listed).await.map_err(refused)?;
        self.keep_image(job, &image).await?;
        stored(images.pin(root, link, &image.id)).await.map(|()| image.id)
    }

    async fn slack_grant(&self, job: &Job) -> Result<SlackGrant, HostError> {
        let (tenant_state, update) = (self.tenant_of(job)?, job.task.progress.slack_update.as_ref());
        let source = update.and_then(|update| tenant_state.source(&update.thread.source));
        self.slack_grant(&tenant_state, source.ok_or_else(|| refused(Refusal::NotFound("source")))?)
            .map_err(refused)
    }

    async fn git_credentials(&self, job: &Job) -> Result<GitCredentials, HostError> {
        let (tenant_state, repo) = self.repo_of(job)?;
        let commits = matches!(job.task.kind, TaskKind::Verify | TaskKind::Revert);
        let key = repo.commits.signing_key_secret.as_ref().filter(|_| commits);
        let key = key.map(|name| self.open_secret(&tenant_state, "commits.signing_key_secret", name));
        let others = self.credentials_for_git(&tenant_state, &repo).await.map_err(unanswered)?;
        Ok(GitCredentials { signing_key: key.transpose().map_err(refused)?, ..others })
    }

    async fn connection(&self, job: &Job) -> Result<Connection, HostError> {
        let (tenant_state, repo) = self.repo_of(job)?;
        let source = job.task.progress.ticket_update.as_ref().and_then(|update| update.source.as_ref());
        let source = source
            .map(|name| tenant_state.source(name).ok_or_else(|| refused(Refusal::NotFound("source"))))
            .transpose()?;
        let connection =
            self.ticket_connection(&tenant_state, source.map(|it| &**it), &repo).await.map_err(unanswered)?;
        connection
            .ok_or_else(|| refused("the repository has no such `forge`, or the source no `token_secret`"))
    }

    async fn is_live(&self, tenant: TenantId, task: TaskId) -> Result<bool, HostError> {
        Ok(self
            .present_state()?
            .tenant_state(tenant)
            .is_some_and(|tenant_state| tenant_state.task(task).is_ok_and(|task| !task.status.has_ended())))
    }

    async fn keeping(&self, tenant: TenantId) -> Result<Option<Keeping>, HostError> {
        Ok(self.present_state()?.tenant_state(tenant).map(|tenant_state| Keeping {
            idle_limit: self.idle_limit,
            repos: tenant_state.repos().map(|(name, _)| name.clone()).collect(),
        }))
    }

    /// The server's own workers count on the server's slots already.
    async fn take_slot(&self, _: &Job, _: &Name) -> Result<(), HostError> {
        Ok(())
    }

    async fn free_slot(&self, _: &Job) {}

    async fn set_waiting(&self, job: &Job, is_waiting: bool) -> Result<(), HostError> {
        match self.engine.set_waiting(job.attempt, is_waiting).await {
            Err(engine::Error::Unavailable) if !self.engine.is_following() => Err(HostError::Unavailable),
            outcome => outcome.map_err(refused),
        }
    }

    async fn archive(
        &self,
        job: &Job,
        holding: &Holding,
        request: &archive::Request,
    ) -> Result<archive::Response, HostError> {
        let is_read = matches!(request, archive::Request::List { .. } | archive::Request::Read { .. });
        if !(job.may_write(holding) || is_read && job.may_read(holding)) {
            return Err(refused(format!("the {holding} is not this job's")));
        }
        in_time(self.archive_of(job.attempt.tenant).ask(holding, request)).await
    }

    async fn own_provider(&self, job: &Job, name: &Name) -> Result<Option<OwnProvider>, HostError> {
        let tenant_state = self.tenant_of(job)?;
        tenant_state
            .provider(name)
            .map(|definition| self.own_provider(&tenant_state, definition))
            .transpose()
            .map_err(refused)
    }

    async fn http_grant(&self, job: &Job, url: &Url) -> Result<HttpGrant, HostError> {
        self.http_grant(&*self.tenant_of(job)?, &job.task, url).map_err(refused)
    }

    async fn mcp_grant(&self, job: &Job, server: &Name) -> Result<HttpGrant, HostError> {
        let endpoint = job.grants.as_ref().and_then(|grants| Some(&grants.servers.get(server)?.endpoint));
        let (endpoint, url) = endpoint
            .and_then(|it| Some((it, it.url.as_ref()?)))
            .ok_or_else(|| refused(Refusal::NotFound("MCP server")))?;
        self.mcp_grant(&*self.tenant_of(job)?, endpoint, url).map_err(refused)
    }

    async fn search_grant(&self, job: &Job) -> Result<HttpGrant, HostError> {
        let search = job.tenant.settings.value.web_search.as_ref();
        let search = search.ok_or_else(|| refused(Refusal::NotFound("search engine")))?;
        self.search_grant(&*self.tenant_of(job)?, search).map_err(refused)
    }

    async fn look_up(&self, job: &Job, lookup: &Lookup) -> Result<Value, HostError> {
        self.answer(&*self.tenant_of(job)?, job, lookup).await
    }

    async fn redact(&self, job: &Job, text: &str) -> Result<String, HostError> {
        let state = self.engine.state().map_err(|_| HostError::Unavailable)?;
        // Nothing of a deleted tenant's is stored or sent on.
        let Some(tenant_state) = state.tenant_state(job.attempt.tenant) else {
            return Ok(self.redactor.redact(text));
        };
        Ok(self.redact_for(tenant_state, text).await)
    }
}

impl Gateway {
    /// For an answer on which folders are removed.
    fn present_state(&self) -> Result<domain::State, HostError> {
        self.engine.state().ok().filter(|_| self.engine.is_leading()).ok_or(HostError::Unavailable)
    }

    /// The repository as it was when the job started, so that a token goes where the job means to go.
    fn repo_of(&self, job: &Job) -> Result<(Arc<TenantState>, Arc<Repo>), HostError> {
        Ok((self.tenant_of(job)?, job.repo.clone().ok_or_else(|| refused(Refusal::NotFound("repo")))?))
    }

    fn tenant_of(&self, job: &Job) -> Result<Arc<TenantState>, HostError> {
        let state = self.engine.state().map_err(|_| HostError::Unavailable)?;
        state.tenant_state(job.attempt.tenant).cloned().ok_or_else(|| refused(Refusal::NotFound("tenant")))
    }
}
