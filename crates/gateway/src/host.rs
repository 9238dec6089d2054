//! The server's side of `Host`, for workers in this process.

use std::sync::Arc;

use async_trait::async_trait;
use domain::Refusal;
use domain::host::{Attempt, Dossier, Exit, Host, HostError, Job, Report, Verdict};
use domain::ids::{CallId, TaskId};
use domain::task::{Brief, Comment};
use domain::transcript::Message;
use engine::Token;
use store::{Paging, Scope};

use crate::Gateway;
use crate::vault::secret_context;
use crate::views::TokenFrame;

fn unread(error: store::Error) -> HostError {
    if error.is_outage() { HostError::Unavailable } else { HostError::Refused(error.to_string()) }
}

fn all_after(after: Option<u32>) -> Paging<u32> {
    Paging { after, limit: u32::MAX }
}

async fn brief(reads: Scope<'_>, task: TaskId) -> Result<Brief, HostError> {
    let found = reads.task(task).await.map_err(unread)?;
    found.map(|(_, brief)| brief).ok_or_else(|| HostError::Refused("the task is gone".to_owned()))
}

#[async_trait]
impl Host for Gateway {
    async fn report(&self, report: Arc<Report>) -> Result<Verdict, HostError> {
        match self.engine.report(report).await {
            Ok(verdict) => Ok(verdict),
            Err(engine::Error::Refused(Refusal::NotFound("tenant"))) => Ok(Verdict::Stop),
            Err(engine::Error::Unavailable | engine::Error::Busy) => Err(HostError::Unavailable),
            Err(error) => Err(HostError::Refused(error.to_string())),
        }
    }

    async fn leave(&self, attempt: Attempt, exit: Exit) {
        self.engine.leave(attempt, exit).await;
    }

    fn token(&self, job: &Job, call: CallId, text: &str) {
        let (task_id, run_id) = (job.task.id, job.task.run_id);
        self.engine.feed().stream(job.attempt.tenant, || Token {
            task_id,
            run_id,
            json: TokenFrame::json(job, call, text),
        });
    }

    async fn dossier(&self, job: &Job) -> Result<Dossier, HostError> {
        let reads = self.store.scope(job.attempt.tenant);
        let brief_of_task = match &job.brief {
            Some(at_hand) => Arc::clone(at_hand),
            None => Arc::new(brief(reads, job.task.id).await?),
        };
        let mut dossier = Dossier { brief: brief_of_task, ..Dossier::default() };
        if let Some(run) = job.task.run_id {
            dossier.run_brief = Some(brief(reads, run).await?);
            dossier.run_comments = reads.comments(run, all_after(None)).await.map_err(unread)?.items;
        }
        if !job.prior.is_empty() {
            dossier.results = reads.results(&job.prior).await.map_err(unread)?;
        }
        Ok(dossier)
    }

    async fn transcript(&self, job: &Job) -> Result<Vec<Arc<Message>>, HostError> {
        let stored = self
            .store
            .scope(job.attempt.tenant)
            .messages(&job.task, all_after(None))
            .await
            .map_err(unread)?;
        Ok(stored.items.into_iter().map(|message| Arc::new(message.body)).collect())
    }

    async fn comments(&self, job: &Job, after: u32) -> Result<Vec<Comment>, HostError> {
        Ok(self
            .store
            .scope(job.attempt.tenant)
            .comments(job.task.id, all_after(Some(after)))
            .await
            .map_err(unread)?
            .items)
    }

    async fn repo_token(&self, job: &Job) -> Result<Option<String>, HostError> {
        let Some((repo, name)) = job.repo.as_ref().and_then(|repo| Some((repo, repo.token_secret.as_ref()?)))
        else {
            return Ok(None);
        };
        let state = self.engine.state().map_err(|_| HostError::Unavailable)?;
        let board = state.board(job.attempt.tenant).ok_or(Refusal::NotFound("tenant"));
        let secret = board
            .and_then(|board| board.secret("token_secret", name))
            .map_err(|refusal| HostError::Refused(refusal.to_string()))?;
        if !secret.may_go_to(&repo.url) {
            return Err(HostError::Refused(format!(
                "the `hosts` of the secret `{name}` do not include the repository's"
            )));
        }
        let token = self.vault.open(&secret_context(job.attempt.tenant, name), &secret.sealed);
        token.map(Some).ok_or_else(|| {
            HostError::Refused(format!("the secret `{name}` cannot be opened; store it again"))
        })
    }
}
