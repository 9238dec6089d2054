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

use crate::ahead::{Round, command_for};
use crate::batch::{self, Batch};
use crate::handle::Shared;
use crate::mailbox::{Mail, Mailbox, Request};
use crate::pool::Pool;
use crate::roster::Roster;
use crate::{Error, Idempotency, Journal, JournalError, Options, Reply, Standing};

/// Several renewals fit into the 5 s after which the lease lapses.
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// How soon a standby, or an engine whose database went away, tries again.
const RECOVER_EVERY: Duration = Duration::from_millis(200);

pub struct Actor<J> {
    journal: J,
    /// As of the last commit.
    state: State,
    options: Options,
    /// Decided on top of `state`, while that was being committed.
    ahead: Option<Round>,
    /// Of the latest batch.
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
        let (state, ahead, departed) = Default::default();
        Self { journal, state, ahead, options, now, roster, departed, is_stop_file_elsewhere: false, shared }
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
            self.ahead = None;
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
        let mut batch = self.begin(&stored);
        batch.catch_up(&self.roster, stored.has_stop_file);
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
        self.look_after(&mut batch);
        self.commit(batch, None).await?;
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
                () = std::future::ready(()), if self.ahead.is_some() => {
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

    /// Mail that is dropped unanswered reads as [`Error::Unavailable`].
    async fn process(&mut self, mail: Vec<Mail>, mailbox: &mut Mailbox) -> Result<(), JournalError> {
        let mut round = self.ahead.take().unwrap_or_else(|| Round::new(self.begin(&self.state)));
        round.mail.extend(mail);
        mailbox.in_last_batch = round.mail.len();
        histogram!("taskyard_engine_batch_commands").record(round.mail.len() as f64);
        let mut outcome = self.decide(&mut round).await;
        let Round { mut batch, mut mail, replies } = round;
        if outcome.is_ok() {
            mailbox.put_back(mail.split_off(replies.len()));
            self.look_after(&mut batch);
            outcome = self.commit(batch, Some(mailbox)).await;
        }
        match outcome {
            Ok(()) => mail.into_iter().zip(replies).for_each(|(mail, reply)| drop(mail.reply.send(reply))),
            Err(JournalError::Rejected(_)) => Box::pin(self.process_singly(mail)).await?,
            Err(fault) => return Err(fault),
        }
        Ok(())
    }

    /// One bad command must not take the others with it.
    async fn process_singly(&mut self, mail: Vec<Mail>) -> Result<(), JournalError> {
        for mail in mail {
            let mut round = Round { mail: vec![mail], ..Round::new(self.begin(&self.state)) };
            let outcome = match self.decide(&mut round).await {
                Ok(()) => self.commit(round.batch, None).await,
                Err(fault) => Err(fault),
            };
            let Some(mail) = round.mail.pop() else { continue };
            let reply = match outcome {
                Ok(()) => round.replies.pop().unwrap_or(Err(Error::Internal)),
                // The worker is gone whatever the database says, and only recovery will look at its task again.
                Err(JournalError::Rejected(cause)) if !matches!(mail.request, Request::Leave(..)) => {
                    tracing::error!(cause, "the database rejected a command");
                    Err(Error::Internal)
                }
                Err(fault) => return Err(fault),
            };
            _ = mail.reply.send(reply);
        }
        let mut batch = self.begin(&self.state);
        batch.catch_up(&self.roster, self.has_stop_file());
        self.look_after(&mut batch);
        self.commit(batch, None).await
    }

    /// Loads what the undecided mail needs, and decides as much of it as the batch has room for.
    async fn decide(&mut self, Round { batch, mail, replies }: &mut Round) -> Result<(), JournalError> {
        self.heed_drain();
        let undecided = &mail[replies.len()..];
        let steps: Vec<_> = undecided.iter().map(|mail| self.step_for(&mail.request)).collect();
        for mail in mail.iter() {
            if let Request::Leave(attempt, _) = mail.request {
                self.dismiss(attempt);
            }
        }
        let (mut rows_to_load, mut keys) = (RowsToLoad::default(), Vec::new());
        for step in &steps {
            if let Step::Decide(command, idempotency) = step {
                batch.state.rows_to_load(command, &mut rows_to_load);
                keys.extend(idempotency.map(|idempotency| idempotency.key.as_str()));
            }
        }
        let rows = if rows_to_load.is_empty() { None } else { Some(self.journal.load(&rows_to_load).await?) };
        batch.admit(rows, if keys.is_empty() { Vec::new() } else { self.journal.receipts(&keys).await? });

        batch.catch_up(&self.roster, self.has_stop_file());
        replies.extend(steps.iter().map_while(|step| {
            batch.has_room().then(|| match step {
                Step::Decide(command, idempotency) => batch.answer(command, *idempotency),
                Step::StopServer(flip) => Ok(batch.stop_server(flip)),
                Step::Answered(strays) => {
                    Ok(strays.clone().map_or(Reply::Fresh(Answer::Done), Reply::Strays))
                }
            })
        }));
        Ok(())
    }

    fn step_for<'a>(&mut self, request: &'a Request) -> Step<'a> {
        match request {
            Request::Command { command, idempotency } => {
                Step::Decide(Cow::Borrowed(command), idempotency.as_ref())
            }
            Request::Report(_) | Request::Leave(..) => command_for(request, &self.roster, &self.state)
                .map_or(Step::Answered(None), |it| Step::Decide(it, None)),
            Request::StopServer(flip) => Step::StopServer(flip),
            Request::Join(joining) => {
                // An interruption may have been ordered while it was away.
                let outlived = joining.attempts.iter().filter(|attempt| !self.state.is_current(**attempt));
                let strays = self.roster.join(joining);
                outlived
                    .chain(&strays)
                    .for_each(|attempt| drop(joining.orders.try_send(Order::Interrupt(*attempt))));
                Step::Answered(Some(strays))
            }
            Request::Cleared(id) => self.change_pool(*id, |pool| pool.has_strays = false),
            Request::Drain(id) => self.change_pool(*id, |pool| pool.is_draining = true),
        }
    }

    /// Fires the timers that are due, and hands out the work that there is room for.
    fn look_after(&mut self, batch: &mut Batch) {
        batch.fire_timers();
        self.heed_drain();
        batch.dispatch(&mut self.roster);
    }

    /// Nothing that a batch decided is seen outside before this has committed it. Given the mailbox, it decides ahead meanwhile.
    async fn commit(&mut self, mut batch: Batch, mailbox: Option<&mut Mailbox>) -> Result<(), JournalError> {
        self.now = batch.now;
        batch.state.evict();
        // A drain must wait for the jobs that this batch starts, though they are not yet committed.
        if batch::started(&batch.notices).next().is_some() {
            self.shared.pools.send_replace(self.roster.statuses());
        }
        if !batch.is_empty() {
            let began = Instant::now();
            let outcome = match mailbox {
                Some(mailbox) => self.write_and_decide_ahead(&batch, mailbox).await,
                None => self.journal.commit(&batch.commit).await,
            };
            if let Err(fault) = outcome {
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

    async fn write_and_decide_ahead(
        &mut self,
        batch: &Batch,
        mailbox: &mut Mailbox,
    ) -> Result<(), JournalError> {
        let mut next = Round::new(self.begin(&batch.state));
        let (is_elsewhere, is_here) = (self.is_stop_file_elsewhere, &self.options.has_stop_file);
        let is_draining = || *self.shared.is_draining.borrow();
        let outcome = tokio::select! {
            biased;
            outcome = self.journal.commit(&batch.commit) => outcome,
            never = next.decide_ahead(mailbox, &self.roster, || is_elsewhere || is_here(), is_draining) => match never {},
        };
        match outcome {
            Ok(()) => self.ahead = Some(next).filter(|next| !next.mail.is_empty()),
            Err(_) => mailbox.put_back(next.mail),
        }
        outcome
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

    fn begin(&self, state: &State) -> Batch {
        Batch::new(state.clone(), Arc::clone(&self.options.clock), self.now)
    }

    fn dismiss(&mut self, attempt: Attempt) {
        self.roster.remove(attempt);
        self.departed.insert(attempt);
    }

    fn is_draining(&self) -> bool {
        *self.shared.is_draining.borrow()
    }
}
