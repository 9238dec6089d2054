//! How the rest of the server talks to the engine.

use std::sync::Arc;

use domain::assignment::Tariff;
use domain::command::Answer;
use domain::executor::Executors;
use domain::host::{Attempt, Exit, Order, Report, Verdict};
use domain::stop::Flip;
use domain::{Command, Refusal, State};
use tokio::sync::{mpsc, oneshot, watch};

use crate::actor::Actor;
use crate::mailbox::{self, Mail, Request, Senders};
use crate::{Capacity, Clock, Feed, Journal};

/// The pool takes orders as fast as they come; this only smooths a burst.
const ORDERS: usize = 1024;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("this `Idempotency-Key` was used with another request")]
    KeyReused,
    #[error("the server has more commands than it can queue")]
    Busy,
    #[error("the server is shutting down")]
    Draining,
    /// The command may or may not have been committed.
    #[error("the server cannot write to its database right now")]
    Unavailable,
    #[error("the server could not carry out the command; its log says why")]
    Internal,
}

pub struct Options {
    pub capacity: Capacity,
    /// Whether work that a shutdown or a crash stopped waits for a person to resume it.
    pub resumes_by_hand: bool,
    pub clock: Arc<dyn Clock>,
    pub tariff: Tariff,
    pub executors: Executors,
    /// Whether the file that stops evolve is there. It is asked before each batch.
    pub has_stop_file: Box<dyn Fn() -> bool + Send + Sync>,
}

pub struct Idempotency {
    pub key: String,
    pub fingerprint: String,
    /// Turns the answer into what a repeat will be given, to be committed with the command's rows.
    pub remember: Box<dyn Fn(&Answer) -> String + Send + Sync>,
}

#[derive(Debug)]
pub enum Reply {
    Fresh(Answer),
    /// What `remember` made of the first answer.
    Repeat(String),
}

pub(crate) struct Shared {
    /// As of the last commit. `None` until the engine has first held the lease.
    pub state: watch::Sender<Option<State>>,
    pub is_leading: watch::Sender<bool>,
    pub is_draining: watch::Sender<bool>,
    /// How many attempts have a worker.
    pub running: watch::Sender<usize>,
    pub definitions: watch::Sender<()>,
    pub feed: Feed,
}

#[derive(Clone)]
pub struct Engine {
    mail: Senders,
    shared: Arc<Shared>,
}

impl Engine {
    /// Returns the handle, the orders for the worker pool, and the actor, which runs until it is dropped.
    pub fn new(
        journal: impl Journal,
        options: Options,
    ) -> (Self, mpsc::Receiver<Order>, impl Future<Output = ()> + Send) {
        let (mail, mailbox) = mailbox::open();
        let (orders, to_pool) = mpsc::channel(ORDERS);
        let (state, is_leading, is_draining, running, definitions, feed) = Default::default();
        let shared = Arc::new(Shared { state, is_leading, is_draining, running, definitions, feed });
        let actor = Actor::new(journal, options, orders, Arc::clone(&shared));
        (Self { mail, shared }, to_pool, actor.run(mailbox))
    }

    /// Answers once the command is durable. `weight` is about how many bytes it carries.
    pub async fn submit(
        &self,
        command: Command,
        weight: usize,
        idempotency: Option<Idempotency>,
    ) -> Result<Reply, Error> {
        self.for_client(Request::Command { command, idempotency }, weight).await
    }

    /// Flips the operator's stop switch.
    pub async fn stop_server(&self, flip: Flip) -> Result<(), Error> {
        self.for_client(Request::StopServer(flip), 0).await.map(drop)
    }

    async fn for_client(&self, request: Request, weight: usize) -> Result<Reply, Error> {
        if self.is_draining() {
            return Err(Error::Draining);
        }
        let (reply, answer) = oneshot::channel();
        self.mail.clients.try_send(Mail { request, weight, reply }).map_err(|_| Error::Busy)?;
        answer.await.map_err(|_| Error::Unavailable)?
    }

    pub async fn report(&self, report: Arc<Report>) -> Result<Verdict, Error> {
        let weight = report.record.messages.iter().map(|message| message.weight()).sum();
        match self.for_worker(Request::Report(report), weight).await? {
            Reply::Fresh(Answer::Verdict(verdict)) => Ok(verdict),
            _ => Err(Error::Internal),
        }
    }

    /// Frees an attempt's place, as soon as the engine can hear of it.
    pub async fn leave(&self, attempt: Attempt, exit: Exit) {
        while matches!(
            self.for_worker(Request::Leave(attempt, exit.clone()), 0).await,
            Err(Error::Unavailable)
        ) {
            self.leading().await;
        }
    }

    async fn for_worker(&self, request: Request, weight: usize) -> Result<Reply, Error> {
        let (reply, answer) = oneshot::channel();
        self.mail.workers.send(Mail { request, weight, reply }).await.map_err(|_| Error::Draining)?;
        answer.await.map_err(|_| Error::Unavailable)?
    }

    /// What has been committed. It holds configuration and live work, never history.
    pub fn state(&self) -> Result<State, Error> {
        self.shared.state.borrow().clone().ok_or(Error::Unavailable)
    }

    /// Changes whenever some tenant's definitions may have.
    pub fn definitions(&self) -> watch::Receiver<()> {
        self.shared.definitions.subscribe()
    }

    /// How many attempts have a worker.
    pub fn running(&self) -> usize {
        *self.shared.running.borrow()
    }

    pub fn feed(&self) -> &Feed {
        &self.shared.feed
    }

    /// Whether writes can commit.
    pub fn is_ready(&self) -> bool {
        *self.shared.is_leading.borrow() && !self.is_draining()
    }

    pub fn is_draining(&self) -> bool {
        *self.shared.is_draining.borrow()
    }

    /// Waits until the engine holds the lease and has recovered.
    pub async fn leading(&self) {
        _ = self.shared.is_leading.subscribe().wait_for(|is_leading| *is_leading).await;
    }

    /// Refuses clients from now on, starts nothing, and stops each attempt at its next step.
    pub fn drain(&self) {
        self.shared.is_draining.send_replace(true);
    }

    /// Waits until every worker has left.
    pub async fn idle(&self) {
        _ = self.shared.running.subscribe().wait_for(|running| *running == 0).await;
    }
}
