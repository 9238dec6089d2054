//! The engine's loop: recover, then serve batches until storage fails, then recover again.

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use domain::command::{Pressure, SystemCommand};
use domain::host::{Attempt, Exit, Order};
use domain::status::Status;
use domain::{Command, Needs, Notice, State};
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::batch::{self, Batch};
use crate::handle::Shared;
use crate::mailbox::{Mail, Mailbox, Request};
use crate::roster::Roster;
use crate::{Capacity, Error, Idempotency, Journal, JournalError, Reply};

/// Several renewals fit into the 5 s after which the lease lapses.
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// How soon a standby, or an engine whose database went away, tries again.
const RECOVER_EVERY: Duration = Duration::from_millis(200);

pub struct Actor<J> {
    journal: J,
    /// As of the last commit.
    state: State,
    roster: Roster,
    orders: mpsc::Sender<Order>,
    shared: Arc<Shared>,
}

impl<J: Journal> Actor<J> {
    pub fn new(journal: J, capacity: Capacity, orders: mpsc::Sender<Order>, shared: Arc<Shared>) -> Self {
        Self { journal, state: State::default(), roster: Roster::new(capacity), orders, shared }
    }

    pub async fn run(mut self, mut mailbox: Mailbox) {
        loop {
            tokio::select! {
                biased;
                () = self.recover_patiently() => {}
                never = mailbox.turn_away() => match never {},
            }
            self.shared.is_leading.send_replace(true);
            tracing::info!("the engine holds the lease");
            let Err(fault) = self.serve(&mut mailbox).await;
            self.shared.is_leading.send_replace(false);
            tracing::warn!(%fault, "the engine stepped down");
        }
    }

    async fn recover_patiently(&mut self) {
        let mut last_logged = None;
        while let Err(fault) = self.recover().await {
            if last_logged.replace(std::mem::discriminant(&fault)) != Some(std::mem::discriminant(&fault)) {
                tracing::warn!(%fault, "the engine is waiting");
            }
            sleep(RECOVER_EVERY).await;
        }
    }

    /// The one path for a start, a takeover and a commit of unknown outcome.
    async fn recover(&mut self) -> Result<(), JournalError> {
        let mut stored = State::default();
        stored.admit(self.journal.take_over().await?);
        let mut batch = Batch::new(stored.clone(), Vec::new());
        let draining = self.is_draining();
        for board in stored.boards() {
            let tenant = board.tenant.id;
            for attempt in board.open_attempts().filter(|attempt| !self.roster.has(*attempt)) {
                batch.upkeep(tenant, SystemCommand::WorkerLeft { attempt, exit: Exit::Left, draining });
            }
            if !draining {
                batch.upkeep(tenant, SystemCommand::Restart);
            }
        }
        // A cancel may have been committed without its order being sent.
        let outlived = self.roster.attempts().filter(|attempt| !is_current(&stored, *attempt));
        batch.notices.extend(outlived.map(|attempt| Notice::Order(Order::Interrupt(attempt))));
        self.commit(batch, true).await?;
        self.shared.feed.reset();
        Ok(())
    }

    async fn serve(&mut self, mailbox: &mut Mailbox) -> Result<Infallible, JournalError> {
        let mut renewals = interval(RENEW_EVERY);
        renewals.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let next_timer = self.state.boards_with_backlog().filter_map(|board| board.timers().next()).min();
            let until_timer = next_timer.map(|(at, _)| (at - Utc::now()).to_std().unwrap_or_default());
            let mail = tokio::select! {
                biased;
                _ = renewals.tick() => {
                    self.journal.renew().await?;
                    continue;
                }
                mail = mailbox.next_batch() => mail,
                () = sleep(until_timer.unwrap_or_default()), if until_timer.is_some() => Vec::new(),
            };
            mailbox.put_back(self.process(mail).await?);
        }
    }

    /// Returns the mail that the batch had no room for. Mail that is dropped unanswered reads as [`Error::Unavailable`].
    async fn process(&mut self, mut mail: Vec<Mail>) -> Result<Vec<Mail>, JournalError> {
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
        let commands: Vec<_> = mail.iter().map(|mail| self.command_in(&mail.request)).collect();
        let mut needs = Needs::default();
        commands.iter().for_each(|(command, _)| self.state.needs(command, &mut needs));
        let keys: Vec<&str> =
            commands.iter().filter_map(|(_, idempotency)| Some((*idempotency)?.key.as_str())).collect();

        let mut state = self.state.clone();
        if !needs.is_empty() {
            state.admit(self.journal.load(&needs).await?);
        }
        let receipts = if keys.is_empty() { Vec::new() } else { self.journal.receipts(&keys).await? };

        let mut batch = Batch::new(state, receipts);
        let answers = commands.iter().map_while(|(command, idempotency)| {
            batch.has_room().then(|| batch.answer(command, *idempotency))
        });
        let replies = answers.collect();
        self.commit(batch, with_upkeep).await?;
        Ok(replies)
    }

    fn command_in<'a>(&mut self, request: &'a Request) -> (Cow<'a, Command>, Option<&'a Idempotency>) {
        let draining = self.is_draining();
        let (tenant, command) = match request {
            Request::Command { command, idempotency } => {
                return (Cow::Borrowed(command), idempotency.as_ref());
            }
            Request::Report(report) => {
                let tenant = report.attempt.tenant;
                let pressure = match draining {
                    true => Some(Pressure::Draining),
                    false => {
                        self.roster.should_yield(&self.state, tenant).then_some(Pressure::AnotherTenantWaits)
                    }
                };
                (tenant, SystemCommand::Report { report: Arc::clone(report), pressure })
            }
            Request::Leave(attempt, exit) => {
                self.roster.remove(*attempt);
                (
                    attempt.tenant,
                    SystemCommand::WorkerLeft { attempt: *attempt, exit: exit.clone(), draining },
                )
            }
        };
        (Cow::Owned(Command::System { tenant, command }), None)
    }

    /// Nothing that a batch decided is seen outside before this has committed it.
    async fn commit(&mut self, mut batch: Batch, with_upkeep: bool) -> Result<(), JournalError> {
        if with_upkeep {
            batch.fire_timers();
            if !self.is_draining() {
                batch.dispatch(&mut self.roster);
            }
        }
        // A drain must wait for the jobs that this batch starts, though they are not yet committed.
        self.shared.running.send_modify(|running| *running = self.roster.len().max(*running));
        if !batch.is_empty()
            && let Err(fault) = self.journal.commit(&batch.commit).await
        {
            batch::started(&batch.notices).for_each(|attempt| self.roster.remove(attempt));
            return Err(fault);
        }

        self.state = batch.state;
        self.state.evict();
        self.shared.state.send_replace(Some(self.state.clone()));
        self.shared.running.send_replace(self.roster.len());
        self.shared.feed.publish(batch.commit.events);
        for notice in batch.notices {
            match notice {
                Notice::Order(order) => drop(self.orders.send(order).await),
                Notice::AtRest(task) => self.shared.feed.came_to_rest(task),
            }
        }
        Ok(())
    }

    fn is_draining(&self) -> bool {
        *self.shared.is_draining.borrow()
    }
}

fn is_current(state: &State, attempt: Attempt) -> bool {
    let task = state.board(attempt.tenant).and_then(|board| board.task(attempt.task).ok());
    task.is_some_and(|task| task.status == Status::InProgress && task.progress.attempt == attempt.number)
}
