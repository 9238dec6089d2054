//! The engine's loop: recover, then serve batches until storage fails, then recover again.

mod committing;
mod deciding;
mod recovery;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use domain::protocol::host::{Attempt, Order};
use domain::{State, Timestamp};
use metrics::{counter, histogram};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::ahead::Round;
use crate::apart::{Apart, Made};
use crate::batch::Batch;
use crate::handle::Shared;
use crate::mailbox::{Mail, Mailbox, Request};
use crate::pool::Pool;
use crate::roster::Roster;
use crate::{Journal, JournalError, Options, Standing};

/// Several renewals fit into the 5 s after which the lease lapses.
const RENEW_EVERY: Duration = Duration::from_secs(1);

pub struct Actor<J> {
    journal: J,
    /// As of the last commit.
    state: State,
    options: Options,
    /// Decided on top of `state`, while that was being committed.
    ahead: Option<Round>,
    apart: Apart<J>,
    /// Of the latest batch.
    now: Timestamp,
    roster: Roster,
    /// Whether the latest batch left some for the next.
    has_more_to_start: bool,
    /// Attempts that have left the roster since the last commit. Recovery must not take them for crashes.
    departed: BTreeSet<Attempt>,
    /// Whether a server that follows has the file that stops evolve.
    is_stop_file_elsewhere: bool,
    shared: Arc<Shared>,
}

impl<J: Journal> Actor<J> {
    pub fn new(journal: J, options: Options, orders: mpsc::Sender<Order>, shared: Arc<Shared>) -> Self {
        let (roster, now) = (Roster::new(Pool::own(options.offer.clone(), orders)), options.clock.now());
        let (state, ahead, departed) = Default::default();
        let apart = Apart::new(None);
        Self {
            journal,
            state,
            ahead,
            apart,
            options,
            now,
            roster,
            has_more_to_start: false,
            departed,
            is_stop_file_elsewhere: false,
            shared,
        }
    }

    pub async fn run(mut self, mut mailbox: Mailbox) {
        loop {
            tokio::select! {
                biased;
                () = self.recover_patiently() => {}
                never = mailbox.turn_away() => match never {},
            }
            self.shared.standing.send_replace(Standing::Leading);
            counter!("taskyard_engine_recoveries_total").increment(1);
            tracing::info!("the engine holds the lease");
            let Err(fault) = self.serve(&mut mailbox).await;
            self.shared.standing.send_replace(Standing::Recovering);
            (self.ahead, self.apart) = (None, Apart::new(None));
            tracing::warn!(%fault, "the engine stepped down");
        }
    }

    async fn serve(&mut self, mailbox: &mut Mailbox) -> Result<Infallible, JournalError> {
        let mut renewals = interval(RENEW_EVERY);
        renewals.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            self.start_apart();
            let next_timer = self
                .state
                .tenants_with_backlog()
                .filter_map(|tenant_state| Some(tenant_state.next_timer()?.0))
                .min();
            let until_timer =
                next_timer.map(|at| (at - self.options.clock.now()).to_std().unwrap_or_default());
            let mail = tokio::select! {
                biased;
                _ = renewals.tick() => match self.renew().await? {
                    Some(mail) => mail,
                    None => continue,
                },
                made = self.apart.next_made() => {
                    self.rejoin(made?, mailbox).await?;
                    mailbox.ready(&[])
                }
                () = std::future::ready(()), if self.ahead.is_some() || self.has_more_to_start => {
                    mailbox.ready(self.ahead.as_ref().map_or(&[], |ahead| &ahead.mail))
                }
                mail = mailbox.more(&[]) => mail,
                () = sleep(until_timer.unwrap_or_default()), if until_timer.is_some() => Vec::new(),
            };
            let began = Instant::now();
            self.process(mail, mailbox).await?;
            histogram!("taskyard_engine_batch_seconds").record(began.elapsed());
        }
    }

    fn start_apart(&mut self) {
        let Options { clock, apart, .. } = &self.options;
        let begin =
            || Batch::new(self.state.clone(), Arc::clone(clock), self.now.max(clock.now()), usize::MAX);
        self.apart.start_next(&self.state, &self.roster, apart, begin);
    }

    /// Takes in a large decision. Its tenant's queue has a turn before its mail, which may be large again.
    async fn rejoin(&mut self, made: Made, mailbox: &mut Mailbox) -> Result<(), JournalError> {
        let Made { tenant, mail, outcome } = made;
        mail.iter().for_each(|mail| self.dismiss_sender(mail));
        let (mut batch, reply) = outcome?;
        mailbox.put_back(self.ahead.take().map(|ahead| ahead.mail).unwrap_or_default());
        self.now = self.now.max(batch.now);
        self.state.rejoin(tenant, &batch.state, &batch.commit.changes);
        self.publish(&mut batch).await;
        counter!("taskyard_engine_large_decisions_total").increment(1);
        mail.into_iter().zip([reply]).for_each(|(mail, reply)| drop(mail.reply.send(reply)));
        // It has the last hold on thousands of rows.
        self.options.apart.spawn(async { drop(batch) });
        mailbox.release(tenant);
        let mut batch = self.begin(&self.state);
        self.catch_up(&mut batch);
        self.dispatch(&mut batch);
        self.commit(batch, None).await
    }

    /// Returns a batch to decide, if a worker is lost or the stop file has come or gone.
    async fn renew(&mut self) -> Result<Option<Vec<Mail>>, JournalError> {
        self.journal.renew().await?;
        let abandoned = self.roster.abandoned(self.options.worker_grace);
        // At once, so that a pool that comes back while their tenant is apart is told to let go of them.
        abandoned.iter().for_each(|(attempt, _)| self.dismiss(*attempt));
        self.shared.pools.send_replace(self.roster.statuses());
        self.is_stop_file_elsewhere = self.journal.is_stop_file_announced().await?;
        self.state.set_offers(self.roster.offers());
        let has_news = !abandoned.is_empty() || self.has_stop_file() != self.state.has_stop_file;
        let leave = |(attempt, exit)| Mail::unanswered(Request::Leave(attempt, exit));
        Ok(has_news.then(|| abandoned.into_iter().map(leave).collect()))
    }

    /// Fires the timers that are due, and hands out the work that there is room for.
    fn look_after(&mut self, batch: &mut Batch) {
        batch.fire_timers();
        self.dispatch(batch);
    }

    fn dispatch(&mut self, batch: &mut Batch) {
        self.heed_drain();
        self.has_more_to_start = batch.dispatch(&mut self.roster);
    }

    fn heed_drain(&mut self) {
        let is_draining = self.is_draining();
        self.roster.pool(None).into_iter().for_each(|own| own.is_draining = is_draining);
    }

    /// Every tenant hears of a change, so one is not noticed while a large decision is being made.
    fn has_stop_file(&self) -> bool {
        match self.apart.is_running() {
            true => self.state.has_stop_file,
            false => self.is_stop_file_elsewhere || (self.options.has_stop_file)(),
        }
    }

    fn catch_up(&self, batch: &mut Batch) {
        batch.catch_up(&self.roster);
        batch.heed_stop_file(self.has_stop_file());
    }

    fn begin(&self, state: &State) -> Batch {
        Batch::new(state.clone(), Arc::clone(&self.options.clock), self.now, self.options.most_visits)
    }

    fn dismiss_sender(&mut self, mail: &Mail) {
        if let Request::Leave(attempt, _) = mail.request {
            self.dismiss(attempt);
        }
    }

    fn dismiss(&mut self, attempt: Attempt) {
        self.roster.remove(attempt);
        self.departed.insert(attempt);
    }

    fn is_draining(&self) -> bool {
        *self.shared.is_draining.borrow()
    }
}
