//! Two bounded queues, so that a flood of clients leaves room for workers' reports. Among clients, tenants take turns.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use domain::Command;
use domain::base::ids::{TenantId, WorkerId};
use domain::model::tenant::stop::Flip;
use domain::protocol::host::Attempt;
use domain::protocol::report::{Exit, Report};
use tokio::sync::{mpsc, oneshot};

use crate::{Error, Idempotency, Joining, Reply};

/// For one tenant, about a fifth of a second of work. Past that, a quick 503 serves a client better than a wait.
const CLIENT_MAIL: usize = 4096;
/// Each worker has one report out at most, and waits for room.
const WORKER_MAIL: usize = 1024;
/// These keep one commit short, and so the wait of everything behind it.
const BATCH_COMMANDS: usize = 256;
/// Below this, splitting a batch costs more in commits than it gains.
const WHOLE_BATCH: usize = 16;
pub const BATCH_BYTES: usize = 8 << 20;

pub enum Request {
    Command {
        command: Command,
        idempotency: Option<Idempotency>,
    },
    StopServer(Flip),
    Report(Arc<Report>),
    Leave(Attempt, Exit),
    Join(Joining),
    /// A remote pool has let go of its strays.
    Cleared(WorkerId),
    Drain(WorkerId),
}

pub struct Mail {
    pub request: Request,
    /// About how many bytes it will write.
    pub weight: usize,
    pub reply: oneshot::Sender<Result<Reply, Error>>,
}

impl Request {
    /// Whether the rules decide it, without a key that storage must be asked about.
    pub fn is_plain(&self) -> bool {
        matches!(self, Self::Command { idempotency: None, .. } | Self::Report(_) | Self::Leave(..))
    }
}

impl Mail {
    /// The engine's own, whose answer nobody reads.
    pub fn unanswered(request: Request) -> Self {
        Self { request, weight: 0, reply: oneshot::channel().0 }
    }
}

#[derive(Clone)]
pub struct Senders {
    pub clients: mpsc::Sender<Mail>,
    pub workers: mpsc::Sender<Mail>,
}

/// Clients' mail by tenant. `None` is the operator.
#[derive(Default)]
struct Lines {
    waiting: BTreeMap<Option<TenantId>, VecDeque<Mail>>,
    last_served: Option<TenantId>,
}

impl Lines {
    fn add(&mut self, mail: Mail) {
        let tenant = match &mail.request {
            Request::Command {
                command: Command::User { tenant, .. } | Command::System { tenant, .. },
                ..
            } => Some(*tenant),
            _ => None,
        };
        match self.waiting.entry(tenant).or_default() {
            line if line.len() < CLIENT_MAIL => line.push_back(mail),
            _ => drop(mail.reply.send(Err(Error::Busy))),
        }
    }

    fn next(&mut self) -> Option<Mail> {
        let later = self.waiting.range((Excluded(self.last_served), Unbounded));
        self.last_served = *later.chain(&self.waiting).next()?.0;
        let mut line = self.waiting.remove(&self.last_served)?;
        let mail = line.pop_front();
        self.waiting.extend((!line.is_empty()).then_some((self.last_served, line)));
        mail
    }

    fn len(&self) -> usize {
        self.waiting.values().map(VecDeque::len).sum()
    }
}

pub struct Mailbox {
    /// Taken for a batch that then had no room for it. It goes first.
    left_over: Vec<Mail>,
    /// Their senders will soon be back.
    pub in_last_batch: usize,
    clients: mpsc::Receiver<Mail>,
    /// What has been taken from `clients`.
    lines: Lines,
    workers: mpsc::Receiver<Mail>,
}

pub fn open() -> (Senders, Mailbox) {
    let (clients, from_clients) = mpsc::channel(CLIENT_MAIL);
    let (workers, from_workers) = mpsc::channel(WORKER_MAIL);
    let (left_over, in_last_batch, lines) = Default::default();
    (
        Senders { clients, workers },
        Mailbox { left_over, in_last_batch, clients: from_clients, lines, workers: from_workers },
    )
}

impl Mailbox {
    /// Waits for mail to add to a batch that has some `so_far`. There is no timer: under load, the next batch
    /// gathers while this one commits.
    pub async fn more(&mut self, so_far: &[Mail]) -> Vec<Mail> {
        let mut mail = self.ready(so_far);
        if mail.is_empty() {
            if !self.has_room(so_far.iter()) {
                std::future::pending().await
            }
            mail.push(self.next().await);
            self.fill(so_far, &mut mail);
        }
        mail
    }

    /// The same without waiting.
    pub fn ready(&mut self, so_far: &[Mail]) -> Vec<Mail> {
        let mut mail = std::mem::take(&mut self.left_over);
        self.fill(so_far, &mut mail);
        mail
    }

    fn fill(&mut self, so_far: &[Mail], mail: &mut Vec<Mail>) {
        for _ in 0..self.clients.len() {
            self.clients.try_recv().into_iter().for_each(|mail| self.lines.add(mail));
        }
        while self.has_room(so_far.iter().chain(&*mail)) {
            let before = mail.len();
            mail.extend(self.workers.try_recv().into_iter().chain(self.lines.next()));
            if mail.len() == before {
                break;
            }
        }
    }

    /// With half of the senders in a batch, the server works for the others while Postgres commits it.
    fn has_room<'a>(&self, batch: impl Iterator<Item = &'a Mail>) -> bool {
        let (count, weight) = batch.fold((0, 0), |(count, weight), mail| (count + 1, weight + mail.weight));
        let senders = self.in_last_batch + count + self.workers.len() + self.lines.len();
        count < senders.div_ceil(2).clamp(WHOLE_BATCH, BATCH_COMMANDS) && weight < BATCH_BYTES
    }

    pub fn put_back(&mut self, mail: Vec<Mail>) {
        self.left_over.splice(..0, mail);
    }

    /// Answers all mail with [`Error::Unavailable`], for as long as it is polled.
    pub async fn turn_away(&mut self) -> std::convert::Infallible {
        self.left_over.clear();
        loop {
            _ = self.next().await.reply.send(Err(Error::Unavailable));
        }
    }

    async fn next(&mut self) -> Mail {
        if let Some(mail) = self.lines.next() {
            return mail;
        }
        // A batch takes from both queues, so the order starves neither.
        tokio::select! {
            biased;
            Some(mail) = self.workers.recv() => mail,
            Some(mail) = self.clients.recv() => mail,
            else => std::future::pending().await,
        }
    }
}

#[cfg(test)]
mod tests {
    use domain::protocol::command::SystemCommand;

    use super::*;

    fn mail(tenant: TenantId, weight: usize) -> (Mail, oneshot::Receiver<Result<Reply, Error>>) {
        let (command, (reply, answer)) =
            (Command::System { tenant, command: SystemCommand::Tick }, oneshot::channel());
        (Mail { request: Request::Command { command, idempotency: None }, weight, reply }, answer)
    }

    #[tokio::test]
    async fn a_flood_neither_delays_another_tenants_command_nor_gets_it_refused() {
        let (senders, mut mailbox) = open();
        let mut answers = Vec::new();
        for round in 0..2 {
            for _ in 1..CLIENT_MAIL {
                let (mail, answer) = mail(TenantId::MIN, 0);
                senders.clients.try_send(mail).unwrap();
                answers.push(answer);
            }
            senders.clients.try_send(mail(TenantId::MAX, 1).0).unwrap();

            let batch = mailbox.more(&[]).await;

            assert!(batch[..3].iter().any(|mail| mail.weight == 1));
            let last = answers.last_mut().unwrap().try_recv();
            assert_eq!(matches!(last, Ok(Err(Error::Busy))), round == 1);
        }
    }
}
