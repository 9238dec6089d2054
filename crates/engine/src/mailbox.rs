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
/// To decide and store so much takes as long as a large decision does.
const LARGE_BYTES: usize = 128 << 10;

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

    pub fn idempotency(&self) -> Option<&Idempotency> {
        if let Self::Command { idempotency, .. } = self { idempotency.as_ref() } else { None }
    }

    fn line(&self) -> Line {
        match self {
            Self::Command {
                command: Command::User { tenant, .. } | Command::System { tenant, .. }, ..
            } => Some(*tenant),
            Self::Report(report) => Some(report.attempt.tenant),
            Self::Leave(attempt, _) => Some(attempt.tenant),
            _ => None,
        }
    }
}

impl Mail {
    /// The engine's own, whose answer nobody reads.
    pub fn unanswered(request: Request) -> Self {
        Self { request, weight: 0, reply: oneshot::channel().0 }
    }

    /// Long reports are everyday work, which must not queue behind other tenants' large decisions.
    pub fn is_large(&self) -> bool {
        self.weight >= LARGE_BYTES && matches!(self.request, Request::Command { .. })
    }
}

#[derive(Clone)]
pub struct Senders {
    pub clients: mpsc::Sender<Mail>,
    pub workers: mpsc::Sender<Mail>,
}

/// A tenant's, or with `None` the operator's.
type Line = Option<TenantId>;

#[derive(Default)]
struct Lines {
    waiting: BTreeMap<Line, VecDeque<Mail>>,
    /// What must wait for a large decision. The rest of its line stays behind it.
    held: BTreeMap<Line, Vec<Mail>>,
    last_served: Line,
}

impl Lines {
    fn add(&mut self, mail: Mail) {
        match self.waiting.entry(mail.request.line()).or_default() {
            line if line.len() < CLIENT_MAIL => line.push_back(mail),
            _ => drop(mail.reply.send(Err(Error::Busy))),
        }
    }

    fn next(&mut self) -> Option<Mail> {
        let later = self.waiting.range((Excluded(self.last_served), Unbounded));
        self.last_served = *later.chain(&self.waiting).find(|(line, _)| !self.held.contains_key(line))?.0;
        let mut line = self.waiting.remove(&self.last_served)?;
        let mail = line.pop_front();
        self.waiting.extend((!line.is_empty()).then_some((self.last_served, line)));
        mail
    }

    fn len(&self) -> usize {
        self.waiting
            .iter()
            .filter(|(line, _)| !self.held.contains_key(line))
            .map(|(_, mail)| mail.len())
            .sum()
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

    pub fn hold(&mut self, mail: Mail) {
        self.lines.held.entry(mail.request.line()).or_default().push(mail);
    }

    /// What was held of the operator's and the tenant's goes first.
    pub fn release(&mut self, tenant: TenantId) {
        let held = [None, Some(tenant)].map(|line| self.lines.held.remove(&line).unwrap_or_default());
        self.put_back(held.into_iter().flatten().collect());
    }

    /// Answers all mail with [`Error::Unavailable`], for as long as it is polled. What was held goes at once, since
    /// a recovery may end before the first poll, and nothing would then release its line.
    pub fn turn_away(&mut self) -> impl Future<Output = std::convert::Infallible> {
        self.left_over.clear();
        self.lines.held.clear();
        async {
            loop {
                _ = self.next().await.reply.send(Err(Error::Unavailable));
            }
        }
    }

    async fn next(&mut self) -> Mail {
        loop {
            if let Some(mail) = self.lines.next() {
                return mail;
            }
            // A batch takes from both queues, so the order starves neither.
            tokio::select! {
                biased;
                Some(mail) = self.workers.recv() => return mail,
                Some(mail) = self.clients.recv() => self.lines.add(mail),
                else => std::future::pending().await,
            }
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

    #[test]
    fn no_line_stays_held_after_a_recovery_that_never_waited() {
        let (senders, mut mailbox) = open();
        let (held, mut answer) = mail(TenantId::MIN, 0);
        mailbox.hold(held);

        drop(mailbox.turn_away());

        assert!(matches!(answer.try_recv(), Err(oneshot::error::TryRecvError::Closed)));
        senders.clients.try_send(mail(TenantId::MIN, 0).0).unwrap();
        assert_eq!(mailbox.ready(&[]).len(), 1);
    }
}
