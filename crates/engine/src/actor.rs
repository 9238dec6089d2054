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
use domain::{Command, Notice, State, Timestamp};
use metrics::{counter, histogram};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use crate::ahead::{Round, command_for};
use crate::apart::{Apart, Made};
use crate::batch::{self, Batch, Keyed, Outcome};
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
    apart: Apart<J>,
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

impl Step<'_> {
    /// The command, unless it is already known that this batch will not decide it.
    fn to_load(&self, mail: &Mail, batch: &Batch) -> Option<Keyed<'_>> {
        let Self::Decide(command, idempotency) = self else { return None };
        (!mail.is_large() && !batch.must_wait(command)).then_some((command, *idempotency))
    }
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
        self.apart = Apart::new(Some(self.journal.another()));
        self.is_stop_file_elsewhere = self.journal.is_stop_file_announced().await?;
        stored.has_stop_file = self.has_stop_file();
        let mut batch = self.begin(&stored);
        batch.catch_up(&self.roster);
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

    /// Mail that is dropped unanswered reads as [`Error::Unavailable`].
    async fn process(&mut self, mail: Vec<Mail>, mailbox: &mut Mailbox) -> Result<(), JournalError> {
        let mut round = self.ahead.take().unwrap_or_else(|| Round::new(self.begin(&self.state)));
        round.mail.extend(mail);
        mailbox.in_last_batch = round.mail.len();
        histogram!("taskyard_engine_batch_commands").record(round.mail.len() as f64);
        let mut result = self.decide(&mut round).await;
        let Round { mut batch, mut mail, outcomes } = round;
        if result.is_ok() {
            mailbox.put_back(mail.split_off(outcomes.len()));
            self.look_after(&mut batch);
            result = self.commit(batch, Some(mailbox)).await;
        }
        match result {
            Ok(()) => mail.into_iter().zip(outcomes).for_each(|(mail, it)| self.settle(mail, it, mailbox)),
            Err(JournalError::Rejected(_)) => Box::pin(self.process_singly(mail, mailbox)).await?,
            Err(fault) => return Err(fault),
        }
        Ok(())
    }

    fn settle(&mut self, mail: Mail, outcome: Outcome, mailbox: &mut Mailbox) {
        match outcome {
            Outcome::Reply(reply) => drop(mail.reply.send(reply)),
            Outcome::Apart(tenant) => self.apart.add(tenant, mail),
            Outcome::Waits => mailbox.hold(mail),
        }
    }

    /// One bad command must not take the others with it.
    async fn process_singly(&mut self, mail: Vec<Mail>, mailbox: &mut Mailbox) -> Result<(), JournalError> {
        for mail in mail {
            let mut round = Round { mail: vec![mail], ..Round::new(self.begin(&self.state)) };
            let result = match self.decide(&mut round).await {
                Ok(()) => self.commit(round.batch, None).await,
                Err(fault) => Err(fault),
            };
            let Some(mail) = round.mail.pop() else { continue };
            let outcome = match result {
                Ok(()) => round.outcomes.pop(),
                // The worker is gone whatever the database says, and only recovery will look at its task again.
                Err(JournalError::Rejected(cause)) if !matches!(mail.request, Request::Leave(..)) => {
                    tracing::error!(cause, "the database rejected a command");
                    None
                }
                Err(fault) => {
                    self.dismiss_sender(&mail);
                    return Err(fault);
                }
            };
            self.settle(mail, outcome.unwrap_or(Outcome::Reply(Err(Error::Internal))), mailbox);
        }
        let mut batch = self.begin(&self.state);
        self.catch_up(&mut batch);
        self.look_after(&mut batch);
        self.commit(batch, None).await
    }

    /// Loads what the undecided mail needs, and decides as much of it as the batch has room for.
    async fn decide(&mut self, Round { batch, mail, outcomes }: &mut Round) -> Result<(), JournalError> {
        self.heed_drain();
        let undecided = &mail[outcomes.len()..];
        let steps: Vec<_> = undecided.iter().map(|mail| self.step_for(&mail.request)).collect();
        let commands = steps.iter().zip(undecided).filter_map(|(step, mail)| step.to_load(mail, batch));
        let commands = Vec::from_iter(commands);
        let is_loaded = batch.load(&mut self.journal, &commands).await?;
        self.catch_up(batch);
        for (step, mail) in steps.iter().zip(undecided) {
            if !batch.has_room() {
                break;
            }
            let alone = step.to_load(mail, batch).filter(|_| !is_loaded);
            let is_large = !batch.load(&mut self.journal, alone.as_slice()).await? || mail.is_large();
            outcomes.push(match step {
                Step::Decide(command, idempotency) => batch.take((command, *idempotency), is_large),
                // It writes to every tenant's feed.
                Step::StopServer(_) if self.apart.is_running() => Outcome::Waits,
                Step::StopServer(flip) => Outcome::Reply(Ok(batch.stop_server(flip))),
                Step::Answered(strays) => {
                    Outcome::Reply(Ok(strays.clone().map_or(Reply::Fresh(Answer::Done), Reply::Strays)))
                }
            });
        }
        for (mail, _) in mail.iter().zip(outcomes).filter(|(_, it)| matches!(it, Outcome::Reply(_))) {
            self.dismiss_sender(mail);
        }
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
        self.dispatch(batch);
    }

    fn dispatch(&mut self, batch: &mut Batch) {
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

        self.departed.clear();
        self.state = std::mem::take(&mut batch.state);
        self.publish(&mut batch).await;
        Ok(())
    }

    async fn publish(&mut self, batch: &mut Batch) {
        for status in &batch.endings {
            counter!("taskyard_tasks_ended_total", "status" => <&str>::from(*status)).increment(1);
        }
        self.shared.state.send_replace(Some(self.state.clone()));
        self.shared.pools.send_replace(self.roster.statuses());
        if !batch.commit.changes.definitions.is_empty() || !batch.commit.changes.tenants.is_empty() {
            self.shared.definitions.send_replace(());
        }
        self.shared.feed.publish(&batch.commit.events);
        for notice in std::mem::take(&mut batch.notices) {
            match notice {
                Notice::Order(order) => self.send(order).await,
                Notice::AtRest(id) => self.shared.feed.came_to_rest(id, batch.commit.changes.tasks.get(&id)),
            }
        }
    }

    async fn write_and_decide_ahead(
        &mut self,
        batch: &Batch,
        mailbox: &mut Mailbox,
    ) -> Result<(), JournalError> {
        let mut next = Round::new(self.begin(&batch.state));
        let (is_elsewhere, is_here) = (self.is_stop_file_elsewhere, &self.options.has_stop_file);
        let is_current =
            || !*self.shared.is_draining.borrow() && batch.state.has_stop_file == (is_elsewhere || is_here());
        let outcome = tokio::select! {
            biased;
            outcome = self.journal.commit(&batch.commit) => outcome,
            never = next.decide_ahead(mailbox, &self.roster, is_current) => match never {},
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
