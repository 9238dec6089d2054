//! From mail to a decided batch, and from a committed one to its replies.

use std::borrow::Cow;
use std::collections::BTreeSet;

use domain::Command;
use domain::base::ids::WorkerId;
use domain::model::tenant::stop::Flip;
use domain::protocol::host::{Attempt, Order};
use domain::state::answer::Answer;
use metrics::histogram;

use super::Actor;
use crate::ahead::{Round, command_for};
use crate::batch::{Batch, Keyed, Outcome};
use crate::mailbox::{Mail, Mailbox, Request};
use crate::pool::Pool;
use crate::{Error, Idempotency, Journal, JournalError, Reply};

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
    /// Mail that is dropped unanswered reads as [`Error::Unavailable`].
    pub(super) async fn process(
        &mut self,
        mail: Vec<Mail>,
        mailbox: &mut Mailbox,
    ) -> Result<(), JournalError> {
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

    fn change_pool(&mut self, id: WorkerId, change: impl Fn(&mut Pool)) -> Step<'static> {
        self.roster.pool(Some(id)).into_iter().for_each(change);
        Step::Answered(None)
    }
}
