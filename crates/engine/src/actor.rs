//! The engine's loop: recover, then serve batches until storage fails, then recover again.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use domain::base::ids::WorkerId;
use domain::model::tenant::stop::Flip;
use domain::protocol::command::SystemCommand;
use domain::protocol::host::{Attempt, Order};
use domain::protocol::report::Exit;
use domain::state::answer::Answer;
use domain::{Command, Notice, RowsToLoad, State, Timestamp};
use metrics::{counter, histogram};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::batch::{self, Batch};
use crate::handle::Shared;
use crate::mailbox::{Mail, Mailbox, Request};
use crate::pool::Pool;
use crate::roster::Roster;
use crate::{Error, Idempotency, Journal, JournalError, Options, Receipt, Reply, Standing};

/// Several renewals fit into the 5 s after which the lease lapses.
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// How soon a standby, or an engine whose database went away, tries again.
const RECOVER_EVERY: Duration = Duration::from_millis(200);

pub struct Actor<J> {
    journal: J,
    /// As of the last commit.
    state: State,
    options: Options,
    /// Of the latest batch. Time never runs backwards for the rules, whatever is done to the clock.
    now: Timestamp,
    roster: Roster,
    /// Attempts that have left the roster since the last commit. Recovery must not take them for crashes.
    departed: BTreeSet<Attempt>,
    /// Whether a server that follows has the file that stops evolve.
    is_stop_file_elsewhere: bool,
    shared: Arc<Shared>,
}

enum Step<'a> {
    Decide(Cow<'a, Command>, Option<&'a Idempotency>),
    StopServer(&'a Flip),
    /// It concerns only the roster, and is done.
    Answered(Option<BTreeSet<Attempt>>),
}

impl<J: Journal> Actor<J> {
    pub fn new(journal: J, options: Options, orders: mpsc::Sender<Order>, shared: Arc<Shared>) -> Self {
        let (roster, now) = (Roster::new(Pool::own(options.offer.clone(), orders)), options.clock.now());
        let (state, departed) = Default::default();
        Self { journal, state, options, now, roster, departed, is_stop_file_elsewhere: false, shared }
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
            tracing::warn!(%fault, "the engine stepped down");
        }
    }

    async fn recover_patiently(&mut self) {
        let mut last_logged = None;
        while let Err(fault) = self.recover().await {
            if let JournalError::HeldAt(address) = &fault {
                self.follow(address).await;
                if (self.options.has_stop_file)() {
                    _ = self.journal.announce_stop_file().await;
                }
            } else if last_logged != Some(std::mem::discriminant(&fault)) {
                tracing::warn!(%fault, "the engine is waiting");
            }
            last_logged = Some(std::mem::discriminant(&fault));
            sleep(RECOVER_EVERY).await;
        }
    }

    async fn follow(&mut self, address: &str) {
        let standing = Standing::Following(address.to_owned());
        if *self.shared.standing.borrow() != standing {
            tracing::info!(address, "another server holds the lease");
            self.shared.standing.send_replace(standing);
            // The leader has given their tasks to others.
            for attempt in Vec::from_iter(self.roster.attempts()) {
                self.send(Order::Interrupt(attempt)).await;
            }
        }
        if self.is_draining() {
            std::future::pending().await
        }
    }

    /// The one path for a start, a takeover and a commit of unknown outcome.
    async fn recover(&mut self) -> Result<(), JournalError> {
        self.roster.forget_remote();
        let mut stored = State::default();
        (stored.tariff, stored.executors) = (self.options.tariff.clone(), self.options.executors.clone());
        stored.admit(self.journal.take_over().await?);
        self.is_stop_file_elsewhere = self.journal.is_stop_file_announced().await?;
        stored.has_stop_file = self.has_stop_file();
        let mut batch = self.begin(stored.clone(), Vec::new());
        let draining = self.is_draining();
        for tenant_state in stored.tenant_states() {
            let tenant = tenant_state.tenant.id;
            for attempt in tenant_state.open_attempts() {
                let has_left = self.departed.contains(&attempt);
                match tenant_state.task(attempt.task) {
                    _ if self.roster.has(attempt) => {}
                    Ok(task) if task.progress.attempt == attempt.number && task.progress.worker.is_some() => {
                        self.roster.add(attempt, &task, task.progress.worker);
                    }
                    _ => {
                        let exit = if has_left { Exit::Left } else { Exit::Lost };
                        batch.upkeep(tenant, SystemCommand::WorkerLeft { attempt, exit, draining });
                    }
                }
            }
            if !draining {
                batch.upkeep(tenant, SystemCommand::Restart { by_hand: self.options.resumes_by_hand });
            }
        }
        // A cancel may have been committed without its order being sent.
        let outlived = self.roster.attempts().filter(|attempt| !stored.is_current(*attempt));
        batch.notices.extend(outlived.map(|attempt| Notice::Order(Order::Interrupt(attempt))));
        self.commit(batch, true).await?;
        self.shared.feed.reset();
        self.shared.definitions.send_replace(());
        Ok(())
    }

    async fn serve(&mut self, mailbox: &mut Mailbox) -> Result<Infallible, JournalError> {
        let mut renewals = interval(RENEW_EVERY);
        renewals.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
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
                mail = mailbox.next_batch() => mail,
                () = sleep(until_timer.unwrap_or_default()), if until_timer.is_some() => Vec::new(),
            };
            let began = Instant::now();
            mailbox.put_back(self.process(mail).await?);
            histogram!("taskyard_engine_batch_seconds").record(began.elapsed());
        }
    }

    /// Returns a batch to decide, if a worker is lost or the stop file has come or gone.
    async fn renew(&mut self) -> Result<Option<Vec<Mail>>, JournalError> {
        self.journal.renew().await?;
        let abandoned = self.roster.abandoned(self.options.worker_grace);
        self.shared.pools.send_replace(self.roster.statuses());
        self.is_stop_file_elsewhere = self.journal.is_stop_file_announced().await?;
        self.state.set_offers(self.roster.offers());
        let has_news = !abandoned.is_empty() || self.has_stop_file() != self.state.has_stop_file;
        let leave = |(attempt, exit)| Mail::unanswered(Request::Leave(attempt, exit));
        Ok(has_news.then(|| abandoned.into_iter().map(leave).collect()))
    }

    /// Returns the mail that the batch had no room for. Mail that is dropped unanswered reads as [`Error::Unavailable`].
    async fn process(&mut self, mut mail: Vec<Mail>) -> Result<Vec<Mail>, JournalError> {
        histogram!("taskyard_engine_batch_commands").record(mail.len() as f64);
        match self.decide_and_commit(&mail, true).await {
            Ok(replies) => {
                mail.drain(..replies.len())
                    .zip(replies)
                    .for_each(|(mail, reply)| drop(mail.reply.send(reply)));
                return Ok(mail);
            }
            Err(JournalError::Rejected(_)) => {}
            Err(fault) => return Err(fault),
        }
        // One bad command must not take the others with it.
        for mail in mail {
            let reply = match self.decide_and_commit(std::slice::from_ref(&mail), false).await {
                Ok(mut replies) => replies.pop().unwrap_or(Err(Error::Internal)),
                // The worker is gone whatever the database says, and only recovery will look at its task again.
                Err(JournalError::Rejected(cause)) if !matches!(mail.request, Request::Leave(..)) => {
                    tracing::error!(cause, "the database rejected a command");
                    Err(Error::Internal)
                }
                Err(fault) => return Err(fault),
            };
            _ = mail.reply.send(reply);
        }
        self.decide_and_commit(&[], true).await.map(|_| Vec::new())
    }

    async fn decide_and_commit(
        &mut self,
        mail: &[Mail],
        with_upkeep: bool,
    ) -> Result<Vec<Result<Reply, Error>>, JournalError> {
        self.heed_drain();
        let steps: Vec<_> = mail.iter().map(|mail| self.step_for(&mail.request)).collect();
        let (mut rows_to_load, mut keys) = (RowsToLoad::default(), Vec::new());
        for step in &steps {
            if let Step::Decide(command, idempotency) = step {
                self.state.rows_to_load(command, &mut rows_to_load);
                keys.extend(idempotency.map(|idempotency| idempotency.key.as_str()));
            }
        }

        let mut state = self.state.clone();
        if !rows_to_load.is_empty() {
            state.admit(self.journal.load(&rows_to_load).await?);
        }
        let receipts = if keys.is_empty() { Vec::new() } else { self.journal.receipts(&keys).await? };

        let mut batch = self.begin(state, receipts);
        let answers = steps.iter().map_while(|step| {
            batch.has_room().then(|| match step {
                Step::Decide(command, idempotency) => batch.answer(command, *idempotency),
                Step::StopServer(flip) => Ok(batch.stop_server(flip)),
                Step::Answered(strays) => {
                    Ok(strays.clone().map_or(Reply::Fresh(Answer::Done), Reply::Strays))
                }
            })
        });
        let replies = answers.collect();
        self.commit(batch, with_upkeep).await?;
        Ok(replies)
    }

    fn step_for<'a>(&mut self, request: &'a Request) -> Step<'a> {
        let (tenant, command) = match request {
            Request::Command { command, idempotency } => {
                return Step::Decide(Cow::Borrowed(command), idempotency.as_ref());
            }
            Request::StopServer(flip) => return Step::StopServer(flip),
            Request::Report(report) => {
                let pressure = self.roster.pressure_on(report.attempt, &self.state);
                (report.attempt.tenant, SystemCommand::Report { report: Arc::clone(report), pressure })
            }
            Request::Leave(attempt, exit) => {
                let draining = self.is_draining() && self.roster.is_own(*attempt);
                self.dismiss(*attempt);
                (
                    attempt.tenant,
                    SystemCommand::WorkerLeft { attempt: *attempt, exit: exit.clone(), draining },
                )
            }
            Request::Join(joining) => {
                // An interruption may have been ordered while it was away.
                let outlived = joining.attempts.iter().filter(|attempt| !self.state.is_current(**attempt));
                let strays = self.roster.join(joining);
                outlived
                    .chain(&strays)
                    .for_each(|attempt| drop(joining.orders.try_send(Order::Interrupt(*attempt))));
                return Step::Answered(Some(strays));
            }
            Request::Cleared(id) => return self.change_pool(*id, |pool| pool.has_strays = false),
            Request::Drain(id) => return self.change_pool(*id, |pool| pool.is_draining = true),
        };
        Step::Decide(Cow::Owned(Command::System { tenant, command }), None)
    }

    /// Nothing that a batch decided is seen outside before this has committed it.
    async fn commit(&mut self, mut batch: Batch, with_upkeep: bool) -> Result<(), JournalError> {
        if with_upkeep {
            batch.fire_timers();
            self.heed_drain();
            batch.dispatch(&mut self.roster);
        }
        // A drain must wait for the jobs that this batch starts, though they are not yet committed.
        if batch::started(&batch.notices).next().is_some() {
            self.shared.pools.send_replace(self.roster.statuses());
        }
        if !batch.is_empty() {
            let began = Instant::now();
            if let Err(fault) = self.journal.commit(&batch.commit).await {
                batch::started(&batch.notices).for_each(|job| self.dismiss(job.attempt));
                return Err(fault);
            }
            histogram!("taskyard_engine_commit_seconds").record(began.elapsed());
        }

        for status in batch.endings {
            counter!("taskyard_tasks_ended_total", "status" => <&str>::from(status)).increment(1);
        }
        self.departed.clear();
        self.state = batch.state;
        self.state.evict();
        self.shared.state.send_replace(Some(self.state.clone()));
        self.shared.pools.send_replace(self.roster.statuses());
        if !batch.commit.changes.definitions.is_empty() || !batch.commit.changes.tenants.is_empty() {
            self.shared.definitions.send_replace(());
        }
        self.shared.feed.publish(batch.commit.events);
        for notice in batch.notices {
            match notice {
                Notice::Order(order) => self.send(order).await,
                Notice::AtRest(id) => self.shared.feed.came_to_rest(id, batch.commit.changes.tasks.get(&id)),
            }
        }
        Ok(())
    }

    async fn send(&mut self, order: Order) {
        for (pool, line) in self.roster.lines_for(&order) {
            if pool.is_none() {
                _ = line.send(order.clone()).await;
            } else if line.try_send(order.clone()).is_err() {
                // A slow worker must hold up nobody. Joining again makes up for what it has missed.
                self.roster.pool(pool).into_iter().for_each(Pool::hang_up);
            }
        }
    }

    fn change_pool(&mut self, id: WorkerId, change: impl Fn(&mut Pool)) -> Step<'static> {
        self.roster.pool(Some(id)).into_iter().for_each(change);
        Step::Answered(None)
    }

    fn heed_drain(&mut self) {
        let is_draining = self.is_draining();
        self.roster.pool(None).into_iter().for_each(|own| own.is_draining = is_draining);
    }

    fn has_stop_file(&self) -> bool {
        self.is_stop_file_elsewhere || (self.options.has_stop_file)()
    }

    fn begin(&mut self, mut state: State, receipts: Vec<Receipt>) -> Batch {
        state.set_offers(self.roster.offers());
        self.now = self.now.max(self.options.clock.now());
        let mut batch = Batch::new(state, receipts, Arc::clone(&self.options.clock), self.now);
        batch.follow_stop_file(self.has_stop_file());
        batch
    }

    fn dismiss(&mut self, attempt: Attempt) {
        self.roster.remove(attempt);
        self.departed.insert(attempt);
    }

    fn is_draining(&self) -> bool {
        *self.shared.is_draining.borrow()
    }
}
