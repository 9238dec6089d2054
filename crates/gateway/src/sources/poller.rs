//! Asks a forge for its labelled issues, for a server that webhooks cannot reach or may have missed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use domain::base::ids::TenantId;
use domain::base::names::{Name, RepoName};
use domain::model::run::repo::Repo;
use domain::model::run::source::{Arrival, Content, Reception, Source, TicketChange, TicketNews};
use domain::{TenantState, Timestamp};
use forge::{Issue, Tracker};

use super::handover::{self, Call};
use super::{Watcher, runs_of};
use crate::http::app::App;
use domain::model::run::handover::pull_of;

/// Forges give times in whole seconds, by a clock of their own.
const SLACK: TimeDelta = TimeDelta::seconds(2);

/// Before a poll for what was missed. A forge that sends its deliveries again comes first.
const CATCH_UP_AFTER: Duration = Duration::from_secs(15);
const LONGEST_CATCH_UP_GAP: Duration = Duration::from_secs(300);
/// A label that has been there for longer was no webhook's that we missed.
const LONGEST_MISSED: TimeDelta = TimeDelta::days(7);

pub struct Poller {
    app: App,
    tenant: TenantId,
    name: Name,
    source: Arc<Source>,
    memories: HashMap<RepoName, Memory>,
    /// An earlier labelling starts no run.
    labelled_from: Timestamp,
}

/// It only saves requests and lines in the log. The engine knows what it has heard before.
#[derive(Default)]
struct Memory {
    /// Under which these were passed on: a refusal may not hold under others.
    settings_version: u32,
    /// Each ticket's `updated_at`.
    passed_on: HashMap<String, Timestamp>,
    complaint: Option<String>,
}

impl Poller {
    pub fn new(app: App, tenant: TenantId, name: Name, source: Arc<Source>) -> Self {
        Self { app, tenant, name, source, memories: HashMap::new(), labelled_from: Timestamp::MIN_UTC }
    }

    pub async fn run(mut self, seconds: u32) {
        while !self.app.engine.is_draining() {
            self.poll_all().await;
            tokio::time::sleep(Duration::from_secs(seconds.into())).await;
        }
    }

    /// For a source that has only webhooks, which forges do not send again. It polls after the engine or the forge was away.
    pub async fn catch_up(mut self) {
        let (mut missed, own) = (self.app.intake.missed(), (self.tenant, self.name.clone()));
        let mut is_behind = self.age().await.is_none_or(|age| age > TimeDelta::seconds(1));
        loop {
            let mut gap = CATCH_UP_AFTER;
            while is_behind {
                tokio::time::sleep(gap).await;
                (missed, gap) = (missed.resubscribe(), LONGEST_CATCH_UP_GAP.min(2 * gap));
                if let Some(age) = self.age().await {
                    self.labelled_from = Utc::now() - age.min(LONGEST_MISSED) - SLACK;
                    is_behind = !self.poll_all().await;
                }
            }
            is_behind = tokio::select! {
                source = missed.recv() => source.ok().is_none_or(|source| source == own),
                () = self.app.engine.not_leading() => true,
            };
        }
    }

    async fn age(&self) -> Option<TimeDelta> {
        Some(
            Utc::now()
                - self.app.store.scope_for_work(self.tenant).source_created_at(&self.name).await.ok()??,
        )
    }

    /// Returns whether every repository answered.
    async fn poll_all(&mut self) -> bool {
        self.app.engine.leading().await;
        let Some(tenant_state) = self.app.served_tenant(self.tenant) else { return false };
        let (source, mut memories) = (Arc::clone(&self.source), std::mem::take(&mut self.memories));
        for (name, repo) in tenant_state.forges_of(&source) {
            let mut memory = memories.remove(name).unwrap_or_default();
            if let Some(complaint) = self.poll_or_complain(&tenant_state, (name, repo), &mut memory).await {
                self.report(Content::Settled(Reception::ignored(complaint))).await;
            }
            self.memories.insert(name.clone(), memory);
        }
        self.memories.values().all(|memory| memory.complaint.is_none())
    }

    /// Returns a complaint that is new.
    async fn poll_or_complain(
        &self,
        tenant_state: &TenantState,
        repo: (&RepoName, &Repo),
        memory: &mut Memory,
    ) -> Option<String> {
        if std::mem::replace(&mut memory.settings_version, tenant_state.tenant.settings.version)
            != tenant_state.tenant.settings.version
        {
            memory.passed_on.clear();
        }
        let complaint = match self.poll(tenant_state, repo, memory).await {
            Ok(()) => None,
            Err(forge::Error::RateLimited(_)) => {
                Some(format!("cannot poll {}: the forge's rate limit is reached", repo.0))
            }
            Err(error) => Some(format!("cannot poll {}: {error}", repo.0)),
        };
        let before = std::mem::replace(&mut memory.complaint, complaint.clone());
        complaint.filter(|complaint| before.as_ref() != Some(complaint))
    }

    async fn poll(
        &self,
        tenant_state: &TenantState,
        (name, repo): (&RepoName, &Repo),
        memory: &mut Memory,
    ) -> Result<(), forge::Error> {
        let tracker = self.app.forges.tracker(self.app.forge_connection(tenant_state, repo).await?);
        let Tracker::Forge(forge) = &tracker else { return Ok(()) };
        let began = Utc::now();
        let mut issues = forge.labelled_issues(&self.source).await?;
        issues.retain(|issue| issue.updated_at >= self.labelled_from);
        // Missing from the list proves nothing, since pages shift while they are read.
        let mut first_fault = Ok(());
        for (_, id, _) in runs_of(tenant_state, &self.name, name) {
            if !issues.iter().any(|issue| issue.ticket.id == id) {
                first_fault = first_fault.and(forge.issue(&id).await.map(|issue| issues.push(issue)));
            }
        }
        let mut before = std::mem::take(&mut memory.passed_on);
        for issue in issues {
            let (id, updated_at) = (issue.ticket.id.clone(), issue.updated_at);
            let is_done = match before.remove(&id) == Some(updated_at) {
                true => Ok(true),
                false => self.pass_on(&tracker, name, issue).await,
            };
            memory
                .passed_on
                .extend((is_done == Ok(true) && updated_at + SLACK < began).then_some((id, updated_at)));
            first_fault = first_fault.and(is_done.map(drop));
        }
        first_fault
    }

    /// Returns whether the engine has it.
    async fn pass_on(
        &self,
        tracker: &Tracker<'_>,
        repo: &RepoName,
        listed: Issue,
    ) -> Result<bool, forge::Error> {
        let _turn = self.app.intake.turn(self.tenant, &self.name).await;
        let (Tracker::Forge(forge), Some(tenant_state)) = (tracker, self.app.served_tenant(self.tenant))
        else {
            return Ok(false);
        };
        if let Some(number) = pull_of(&listed.ticket.id) {
            if handover::has_a_run(&tenant_state, repo, number) {
                return Ok(true);
            }
            let (settings, call) = (tenant_state.repo(repo)?, Call::Label { since: self.labelled_from });
            return Ok(self
                .report(handover::news(forge, &self.source, (repo, &settings), number, call).await?)
                .await);
        }
        // A webhook may have overtaken the list.
        let issue = forge.issue(&listed.ticket.id).await?;
        let id = issue.ticket.id.clone();
        let own = runs_of(&tenant_state, &self.name, repo).into_iter().find(|(_, known, _)| *known == id);
        let run = own.as_ref().and_then(|(run, ..)| tenant_state.task(*run).ok());
        let is_by_card =
            run.is_some_and(|task| task.run.iter().flat_map(|run| &run.tracked).any(|it| it.is_by_card));
        let is_labelled = is_by_card || issue.is_labelled(&self.source);
        let mut news = TicketNews {
            repo: repo.clone(),
            ticket: issue.ticket,
            handle: id.clone(),
            at: issue.updated_at,
            labelled_at: None,
            // Nothing says who edited it, and only its author can have done so without rights.
            is_trusted: forge.may_steer(&issue.author).await?,
            sender: issue.author,
            is_unvetted: false,
            is_pull_unread: false,
            is_by_card: false,
            change: TicketChange::Edited,
            comments: Vec::new(),
            pull: None,
        };
        match own {
            Some((run, ..)) if !issue.is_open || !is_labelled => {
                Watcher::new(Arc::clone(&self.app), self.tenant, repo.clone()).read(run).await?;
                news.change = if is_labelled { TicketChange::Closed } else { TicketChange::Unlabelled };
                return Ok(self.report(Content::News(Box::new(news))).await);
            }
            Some(_) => news.labelled_at = forge.labelling(&id, &self.source).await?.map(|it| it.at),
            None if !issue.is_open || !is_labelled => return Ok(false),
            None => {
                let Some(labelling) =
                    forge.labelling(&id, &self.source).await?.filter(|it| it.at >= self.labelled_from)
                else {
                    return Ok(false);
                };
                news.is_unvetted = !news.is_trusted && labelling.at + SLACK < news.at;
                news.is_trusted = forge.may_steer(&labelling.by).await?;
                (news.change, news.sender) = (TicketChange::Labelled, labelling.by);
                news.labelled_at = Some(labelling.at);
            }
        }
        news.comments = tracker.steering_comments(&id).await?;
        Ok(self.report(Content::News(Box::new(news))).await)
    }

    async fn report(&self, content: Content) -> bool {
        let arrival = Arrival { source: self.name.clone(), delivery_id: None, event: None, content };
        self.app.report_arrival(self.tenant, arrival, None).await.is_ok()
    }
}
