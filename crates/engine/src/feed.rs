//! The live side of each tenant's feed. The table is the truth; this only saves readers a query.

use std::collections::HashMap;
use std::sync::Arc;

use domain::Timestamp;
use domain::base::ids::{TaskId, TenantId};
use domain::model::task::Task;
use domain::protocol::event::{Event, Subject};
use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};

/// A reader that falls further behind than this returns to the table, and slows nobody.
const LIVE_BACKLOG: usize = 1024;

/// An event, serialised once for the table and for every socket.
#[derive(Debug)]
pub struct Published {
    pub tenant_id: TenantId,
    pub seq: u64,
    pub kind: &'static str,
    pub is_audited: bool,
    pub at: Timestamp,
    pub about: Subject,
    pub json: String,
}

impl Published {
    pub(crate) fn of(event: &Event) -> serde_json::Result<Self> {
        let Event { tenant_id, seq, at, task_id, run_id, session_id, .. } = *event;
        Ok(Self {
            tenant_id,
            seq,
            kind: event.what.name(),
            is_audited: event.what.is_audited(),
            at,
            about: Subject { task_id, run_id, session_id },
            json: serde_json::to_string(event)?,
        })
    }
}

/// A piece of a reply that is still being written.
#[derive(Debug)]
pub struct Token {
    /// Of a repository's commands, and not of a model.
    pub is_output: bool,
    pub about: Subject,
    pub json: String,
}

/// Both close when the engine recovers, since events may then have been committed unannounced.
pub struct Subscription {
    pub events: broadcast::Receiver<Arc<Published>>,
    pub tokens: Option<broadcast::Receiver<Arc<Token>>>,
}

#[derive(Default)]
pub struct Feed {
    channels: Mutex<HashMap<TenantId, Channels>>,
    waiters: Mutex<HashMap<TaskId, watch::Sender<Option<Arc<Task>>>>>,
}

struct Channels {
    events: broadcast::Sender<Arc<Published>>,
    tokens: broadcast::Sender<Arc<Token>>,
}

impl Feed {
    pub fn subscribe(&self, tenant: TenantId, with_tokens: bool) -> Subscription {
        let mut channels = self.channels.lock();
        let channels = channels.entry(tenant).or_insert_with(|| Channels {
            events: broadcast::Sender::new(LIVE_BACKLOG),
            tokens: broadcast::Sender::new(LIVE_BACKLOG),
        });
        Subscription {
            events: channels.events.subscribe(),
            tokens: with_tokens.then(|| channels.tokens.subscribe()),
        }
    }

    /// `token` is made only if someone listens.
    pub fn stream(&self, tenant: TenantId, token: impl FnOnce() -> Token) {
        if let Some(channels) =
            self.channels.lock().get(&tenant).filter(|channels| channels.tokens.receiver_count() > 0)
        {
            _ = channels.tokens.send(Arc::new(token()));
        }
    }

    /// Listens from now on. The future ends when the task may have ended or come to need a person,
    /// with the task as it was then committed unless the engine has recovered.
    pub fn at_rest(&self, task: TaskId) -> impl Future<Output = Option<Arc<Task>>> {
        let receiver = self.waiters.lock().entry(task).or_default().subscribe();
        let mut waiter = Waiter { feed: self, task, receiver };
        async move { waiter.wait().await }
    }

    pub(crate) fn publish(&self, events: &[Arc<Published>]) {
        let mut channels = self.channels.lock();
        for event in events {
            let tenant = event.tenant_id;
            if channels.get(&tenant).is_some_and(|channels| channels.events.send(Arc::clone(event)).is_err())
            {
                channels.remove(&tenant);
            }
        }
    }

    pub(crate) fn came_to_rest(&self, id: TaskId, task: Option<&Arc<Task>>) {
        self.waiters.lock().remove(&id).into_iter().for_each(|waiters| drop(waiters.send(task.cloned())));
    }

    /// Sends every reader back to the table.
    pub(crate) fn reset(&self) {
        self.channels.lock().clear();
        self.waiters.lock().clear();
    }
}

struct Waiter<'a> {
    feed: &'a Feed,
    task: TaskId,
    receiver: watch::Receiver<Option<Arc<Task>>>,
}

impl Waiter<'_> {
    async fn wait(&mut self) -> Option<Arc<Task>> {
        self.receiver.changed().await.ok()?;
        self.receiver.borrow().clone()
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut waiters = self.feed.waiters.lock();
        let is_the_last = |sender: &watch::Sender<_>| {
            sender.receiver_count() == 1 && sender.subscribe().same_channel(&self.receiver)
        };
        if waiters.get(&self.task).is_some_and(is_the_last) {
            waiters.remove(&self.task);
        }
    }
}
