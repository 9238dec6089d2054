//! From a signed delivery to news for the engine: which repository it is about, and what its forge says of it.

use std::sync::Arc;

use axum::http::StatusCode;
use domain::TenantState;
use domain::base::ids::TenantId;
use domain::base::names::{Name, RepoName};
use domain::model::run::repo::Repo;
use domain::model::run::source::TicketChange::{
    Closed, Commented, Edited, Labelled, PerhapsLabelled, Unlabelled,
};
use domain::model::run::source::{Arrival, Content, Reception, ReceptionOutcome, Source, TicketNews};
use forge::payloads::{Delivery, Payload, TicketEvent};
use forge::{Card, CardMove};
use forge::{Forge, Tracker};
use secrets::hash_key;

use super::handover::{self, Call};
use super::{Watcher, runs_of, slack};
use crate::http::app::App;
use crate::http::problem::{Problem, Result};
use domain::Timestamp;

struct Receiver<'a> {
    app: &'a App,
    tenant_state: Arc<TenantState>,
    name: &'a Name,
    source: &'a Source,
}

/// `digest` is of the body. If a look-up fails the answer is 503, so that the delivery shows as one to send again.
pub async fn receive(
    app: App,
    tenant: TenantId,
    name: Name,
    source: Arc<Source>,
    delivery: Delivery,
    digest: String,
) -> Result<Reception> {
    let Delivery { id, event, repository, payload } = delivery;
    let _turn = match payload {
        Payload::Ticket(_) | Payload::Call { .. } | Payload::Card(_) => {
            Some(app.intake.turn(tenant, &name).await)
        }
        _ => None,
    };
    let tenant_state = app.served_tenant(tenant).ok_or(engine::Error::Unavailable)?;
    if let Payload::Slack(heard) = payload {
        let arrival = Arrival {
            source: name,
            delivery_id: id,
            event: Some(event),
            content: Content::Settled(Reception::ignored("")),
        };
        return slack::receive(&app, &tenant_state, &source, arrival, *heard).await;
    }
    let receiver = Receiver { app: &app, tenant_state, name: &name, source: &source };
    let content = receiver.understand(repository.as_deref(), payload).await;

    let is_news = matches!(content, Ok(Content::News(_)));
    let key = id.as_ref().filter(|_| is_news).map(|id| hash_key(&format!("{tenant} {name} {digest} {id}")));
    let setback = content.as_ref().err().map(|error| format!("a look-up failed, so send it again: {error}"));
    let content =
        content.unwrap_or_else(|_| Content::Settled(Reception::ignored(setback.clone().unwrap_or_default())));
    let reception = app
        .report_arrival(
            tenant,
            Arrival { source: name.clone(), delivery_id: id, event: Some(event), content },
            key,
        )
        .await?;
    setback.map_or(Ok(reception), |setback| {
        app.intake.note_missed(tenant, &name);
        Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "forge_unavailable", setback))
    })
}

impl Receiver<'_> {
    async fn understand(&self, repository: Option<&str>, payload: Payload) -> Result<Content, forge::Error> {
        let (name, repo) = match (&payload, self.repo(repository)) {
            (Payload::Other(reason), _) => return Ok(Content::Settled(Reception::ignored(reason))),
            (Payload::Card(moved), _) => return self.understand_card(moved).await,
            (_, Err(reason)) => return Ok(Content::Settled(Reception::ignored(reason))),
            (_, Ok(found)) => found,
        };
        let event = match payload {
            Payload::Ticket(event) => event,
            Payload::Call { number, mention }
                if repo.forge.is_some() && !handover::has_a_run(&self.tenant_state, name, number) =>
            {
                let forge =
                    self.app.forges.forge(self.app.forge_connection(&self.tenant_state, repo).await?)?;
                let call = mention.map_or(Call::Label { since: Timestamp::MIN_UTC }, Call::Mention);
                return handover::news(&forge, self.source, (name, repo), number, call).await;
            }
            hint => return Ok(Content::Settled(self.take_hint(name, &hint))),
        };
        let TicketEvent { mut ticket, handle, at, sender, is_outsider, change, comment } = *event;
        // A ticket that moves keeps its handle, and a comment may name nothing else.
        let own =
            runs_of(&self.tenant_state, self.name, name).into_iter().find(|(.., known)| *known == handle);
        ticket.id = own.as_ref().map_or(ticket.id, |(_, id, _)| id.clone());
        let (is_trusted, comments) = (!is_outsider, Vec::from_iter(comment));
        let mut news = TicketNews {
            repo: name.clone(),
            ticket,
            handle,
            at,
            labelled_at: None,
            sender,
            is_trusted,
            is_unvetted: false,
            is_pull_unread: false,
            is_by_card: false,
            change,
            comments,
            pull: None,
        };

        // Merging closes the ticket, and that must end its run as done.
        if let Some((run, ..)) = own.as_ref().filter(|_| matches!(change, Closed | Unlabelled)) {
            let mut watcher = Watcher::new(Arc::clone(self.app), self.tenant_state.tenant.id, name.clone());
            news.is_pull_unread = watcher.read(*run).await.is_err();
        }
        let may_start = matches!(change, Labelled | PerhapsLabelled);
        if (may_start || own.is_some())
            && let Some(connection) =
                match self.app.ticket_connection(&self.tenant_state, Some(self.source), repo).await {
                    // An App's token comes from the forge, and a cancel is never held up by that.
                    Err(_) if matches!(change, Closed | Unlabelled) => None,
                    connection => connection?,
                }
        {
            let tracker = self.app.forges.tracker(connection);
            if let Tracker::Forge(forge) = &tracker
                && let Some(reason) = self.confirm(forge, &mut news).await?
            {
                return Ok(Content::Settled(Reception {
                    ticket_id: Some(news.ticket.id),
                    ..Reception::ignored(reason)
                }));
            }
            if may_start && own.is_none() && news.is_trusted {
                news.comments = tracker.steering_comments(&news.handle).await?;
            }
        }
        news.comments.retain(|_| news.is_trusted);
        Ok(Content::News(Box::new(news)))
    }

    /// A card's move to the `start_column` counts as a labelling by whoever moved it.
    async fn understand_card(&self, moved: &CardMove) -> Result<Content, forge::Error> {
        let ignored = |reason: &str| Ok(Content::Settled(Reception::ignored(reason)));
        let Some(project) = &self.source.project else { return ignored("the source has no `project`") };
        // An App's token is for one owner, so a repository of the project's own comes first.
        let is_foreign = |repo: &Repo| {
            repo.forge_address().is_none_or(|it| {
                !it.path.to_lowercase().starts_with(&format!("{}/", project.owner.to_lowercase()))
            })
        };
        let Some((_, any)) =
            self.tenant_state.forges_of(self.source).min_by_key(|(_, repo)| is_foreign(repo))
        else {
            return ignored("no repository of this source is on GitHub");
        };
        let forge = self.app.forges.forge(self.app.forge_connection(&self.tenant_state, any).await?)?;
        let Some(Card { repository, issue, moved_at }) = forge.started_card(project, moved).await? else {
            return ignored("it did not put an issue's card in the `start_column`");
        };
        let (name, repo) = match self.repo(Some(&repository)) {
            Ok(found) => found,
            Err(reason) => return ignored(&reason),
        };
        let forge = self.app.forges.forge(self.app.forge_connection(&self.tenant_state, repo).await?)?;
        let (found, is_trusted) = (forge.issue(&issue).await?, forge.may_steer(&moved.sender).await?);
        if !found.is_open {
            return ignored("the card's issue is closed");
        }
        Ok(Content::News(Box::new(TicketNews {
            repo: name.clone(),
            ticket: found.ticket,
            at: found.updated_at,
            labelled_at: Some(moved_at),
            sender: moved.sender.clone(),
            is_trusted,
            is_unvetted: false,
            is_pull_unread: false,
            change: Labelled,
            is_by_card: true,
            comments: Tracker::Forge(forge).steering_comments(&issue).await?,
            handle: issue,
            pull: None,
        })))
    }

    /// The error is why the delivery is about none.
    fn repo(&self, path: Option<&str>) -> Result<(&RepoName, &Repo), String> {
        let is_chosen = |name: &RepoName| self.source.repo.as_ref() == Some(name);
        let is_named = |name: &str| path.is_some_and(|path| path.eq_ignore_ascii_case(name));
        let on_forge = || {
            self.tenant_state
                .forges_of(self.source)
                .find(|(_, repo)| repo.forge_address().is_some_and(|it| is_named(&it.path)))
        };
        // With a forge of another kind or path, neither the sender's rights nor the ticket's number would mean anything.
        let other = || {
            self.tenant_state.repos().find(|(name, repo)| match (self.source.kind.forge(), &repo.forge) {
                (None, _) => is_chosen(name),
                (Some(_), None) => is_chosen(name) || self.source.repo.is_none() && is_named(name.as_str()),
                (Some(_), Some(_)) => false,
            })
        };
        let found = on_forge().or_else(other).map(|(name, repo)| (name, &**repo));
        found.ok_or_else(|| {
            format!("no repository of this source is {} on {}", path.unwrap_or("named"), self.source.kind)
        })
    }

    fn take_hint(&self, repo: &RepoName, payload: &Payload) -> Reception {
        let about = self.tenant_state.live_runs(repo).find(|(_, run)| match (payload, &run.pull) {
            (Payload::Hint { number, commit, branch }, Some(pull)) => {
                *number == Some(pull.request.number)
                    || commit.is_some() && *commit == run.work.pushed
                    || branch.as_ref() == Some(&run.branch)
            }
            (Payload::Call { number, .. }, Some(pull)) => *number == pull.request.number,
            _ => false,
        });
        let Some((id, run)) = about else {
            return Reception::ignored("it is about no live run's pull request");
        };
        self.app.intake.hint(id);
        let (reason, ticket_id) =
            ("the run's pull request is read again".to_owned(), Some(run.ticket_id.clone()));
        Reception { outcome: ReceptionOutcome::Updated, reason, ticket_id, run_id: Some(id) }
    }

    /// Looks up the sender's rights, and whether a change of the label still stands. Returns the reason if it does not.
    async fn confirm(
        &self,
        forge: &Forge<'_>,
        news: &mut TicketNews,
    ) -> Result<Option<&'static str>, forge::Error> {
        let is_wanted = async || {
            forge.issue(&news.handle).await.map(|issue| issue.is_open && issue.is_labelled(self.source))
        };
        match news.change {
            // A cancel is never held up by a forge that does not answer.
            Unlabelled | Closed if is_wanted().await == Ok(true) => {
                return Ok(Some("the ticket is open and labelled again"));
            }
            Labelled | PerhapsLabelled if !is_wanted().await? => {
                return Ok(Some("the ticket has since been closed or unlabelled"));
            }
            Labelled | PerhapsLabelled => {
                match (forge.labelling(&news.handle, self.source).await?, news.change) {
                    (Some(labelling), Labelled) => news.labelled_at = Some(news.at.max(labelling.at)),
                    (Some(labelling), _) => {
                        (news.change, news.sender, news.labelled_at) =
                            (Labelled, labelling.by, Some(labelling.at))
                    }
                    (None, _) => {}
                }
            }
            Edited | Commented => {}
            _ => return Ok(None),
        }
        news.is_trusted = forge.may_steer(&news.sender).await?;
        Ok(None)
    }
}
