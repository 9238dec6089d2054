//! Downloads an image that a person has put in a ticket, a comment or Slack.

use domain::model::agent::image::Image;
use domain::model::run::handover::ticket_of;
use domain::protocol::host::Job;
use domain::{Refusal, TenantState};
use forge::Download;
use url::Url;

use crate::http::app::Gateway;

impl Gateway {
    /// Anyone can write a link, so one that is not to the ticket's own system reaches only what the repository's commands can.
    pub(super) async fn download(
        &self,
        tenant_state: &TenantState,
        job: &Job,
        link: &str,
        is_listed: bool,
    ) -> Result<Image, forge::Error> {
        let private_ranges = &tenant_state.tenant.terms.value.private_ranges;
        if let Some(download) = self.locate(tenant_state, job, link, is_listed).await? {
            return self.forges.download(download, private_ranges).await;
        }
        let url: Url = link.parse().map_err(|_| Refusal::Forbidden("it is no whole address".to_owned()))?;
        let mut allowed = job.repo.iter().flat_map(|repo| &repo.allowed_domains);
        let is_allowed = allowed.any(|pattern| url.host_str().is_some_and(|host| pattern.matches(host)));
        self.forges
            .download(Download { url, authorization: None }, if is_allowed { private_ranges } else { &[] })
            .await
    }

    async fn locate(
        &self,
        tenant_state: &TenantState,
        job: &Job,
        link: &str,
        is_listed: bool,
    ) -> Result<Option<Download>, forge::Error> {
        let root = job.run.as_deref().unwrap_or(&job.task);
        let (run, thread) = (root.run.as_deref(), root.progress.slack.as_ref().map(|from| &from.thread));
        let tracked = run.and_then(|run| run.tracked.as_ref());
        let source =
            thread.map(|thread| &thread.source).or(tracked.and_then(|tracked| tracked.source.as_ref()));
        let source =
            source.and_then(|name| tenant_state.source(name)).filter(|source| source.kind.forge().is_none());

        let found = match (source, &job.repo) {
            (Some(source), _) if thread.is_some() => {
                self.forges.slack(self.slack_grant(tenant_state, source)?).locate(link)
            }
            (Some(source), Some(repo)) => {
                match self.ticket_connection(tenant_state, Some(source), repo).await? {
                    Some(connection) => self.forges.tracker(connection).locate(link, is_listed, &[]).await?,
                    None => None,
                }
            }
            _ => None,
        };
        if let Some((download, secret)) = found.zip(source.and_then(|source| source.token_secret.as_ref())) {
            // Files may be on another host than the API, which the secret's `hosts` must then allow too.
            self.secret_for(tenant_state, "token_secret", secret, &download.url)?;
            return Ok(Some(download));
        }
        let Some(repo) = job.repo.as_ref().filter(|repo| repo.forge.is_some()) else { return Ok(None) };
        let own_issue = tracked.filter(|_| source.is_none()).map(|tracked| tracked.handle.clone());
        let pull = run.and_then(|run| Some(ticket_of(run.pull.as_ref()?.request.number)));
        let tickets = Vec::from_iter(own_issue.into_iter().chain(pull));
        self.forges
            .tracker(self.forge_connection(tenant_state, repo).await?)
            .locate(link, is_listed, &tickets)
            .await
    }
}
