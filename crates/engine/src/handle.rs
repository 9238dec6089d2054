//! How the rest of the server talks to the engine.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use domain::base::ids::WorkerId;
use domain::model::agent::executor::Executors;
use domain::model::task::verdict::Verdict;
use domain::model::tenant::stop::Flip;
use domain::protocol::command::SystemCommand;
use domain::protocol::host::{Attempt, Order};
use domain::protocol::remote::{Capacity, Offer};
use domain::protocol::report::{Exit, Report};
use domain::state::answer::Answer;
use domain::state::assignment::Tariff;
use domain::{Command, Refusal, State};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot, watch};

use crate::actor::Actor;
use crate::mailbox::{self, Mail, Request, Senders};
use crate::{Clock, Feed, Joining, Journal, PoolStatus};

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
    /// Of the server's own pool.
    pub offer: Offer,
    /// For a remote worker to dial in again, before its jobs go to others.
    pub worker_grace: Duration,
    /// Whether work that a shutdown or a crash stopped waits for a person to resume it.
    pub resumes_by_hand: bool,
    pub clock: Arc<dyn Clock>,
    pub tariff: Tariff,
    pub executors: Executors,
    /// Whether the file that stops evolve is there. It is asked before each batch.
    pub has_stop_file: Box<dyn Fn() -> bool + Send + Sync>,
    /// A decision that takes more is large.
    pub most_visits: usize,
    /// Where large decisions are made.
    pub apart: Handle,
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
    /// To a pool that joins: those of its attempts that are no longer its own.
    Strays(BTreeSet<Attempt>),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Standing {
    /// It has just started or stepped down, and knows of no other leader.
    #[default]
    Recovering,
    Leading,
    /// The server at this address holds the lease.
    Following(String),
}

pub(crate) struct Shared {
    /// As of the last commit. `None` until the engine has first held the lease.
    pub state: watch::Sender<Option<State>>,
    pub standing: watch::Sender<Standing>,
    pub is_draining: watch::Sender<bool>,
    pub pools: watch::Sender<Vec<PoolStatus>>,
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
        let (state, standing, is_draining, pools, definitions, feed) = Default::default();
        let shared = Arc::new(Shared { state, standing, is_draining, pools, definitions, feed });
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

    pub async fn set_waiting(&self, attempt: Attempt, is_waiting: bool) -> Result<(), Error> {
        let command =
            Command::System { tenant: attempt.tenant, command: SystemCommand::Waiting(attempt, is_waiting) };
        self.for_worker(Request::Command { command, idempotency: None }, 0).await.map(drop)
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

    /// Returns the attempts that the pool holds and that are no longer its own. It gets no work until it is [`Self::cleared`].
    pub async fn join(&self, joining: Joining) -> Result<BTreeSet<Attempt>, Error> {
        match self.for_worker(Request::Join(joining), 0).await? {
            Reply::Strays(strays) => Ok(strays),
            _ => Err(Error::Internal),
        }
    }

    pub async fn cleared(&self, pool: WorkerId) -> Result<(), Error> {
        self.for_worker(Request::Cleared(pool), 0).await.map(drop)
    }

    pub async fn drain_pool(&self, pool: WorkerId) -> Result<(), Error> {
        self.for_worker(Request::Drain(pool), 0).await.map(drop)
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

    pub fn pools(&self) -> Vec<PoolStatus> {
        self.shared.pools.borrow().clone()
    }

    pub fn standing(&self) -> watch::Receiver<Standing> {
        self.shared.standing.subscribe()
    }

    pub fn feed(&self) -> &Feed {
        &self.shared.feed
    }

    pub fn is_leading(&self) -> bool {
        *self.shared.standing.borrow() == Standing::Leading
    }

    pub fn is_following(&self) -> bool {
        matches!(*self.shared.standing.borrow(), Standing::Following(_))
    }

    pub fn is_draining(&self) -> bool {
        *self.shared.is_draining.borrow()
    }

    /// Waits until the engine holds the lease and has recovered.
    pub async fn leading(&self) {
        _ = self.standing().wait_for(|standing| *standing == Standing::Leading).await;
    }

    pub async fn not_leading(&self) {
        _ = self.standing().wait_for(|standing| *standing != Standing::Leading).await;
    }

    /// Waits until another server is known to lead.
    pub async fn following(&self) {
        _ = self.standing().wait_for(|standing| matches!(standing, Standing::Following(_))).await;
    }

    /// Starts nothing in the server's own pool from now on, and stops each of its attempts at its next step.
    /// Nor does it take the lease from another server.
    pub fn drain(&self) {
        self.shared.is_draining.send_replace(true);
    }

    /// Waits until every worker of the server's own has left, or can report nothing any more.
    pub async fn idle(&self) {
        let mut pools = self.shared.pools.subscribe();
        tokio::select! {
            biased;
            _ = pools.wait_for(|pools| pools.iter().all(|pool| pool.is_remote || pool.busy == Capacity::default())) => {}
            () = self.following() => {}
        }
    }
}
