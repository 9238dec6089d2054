//! Large decisions are made apart: one at a time, on another thread and another connection. Their tenants wait, and
//! the others go on. Each is still one commit.

use std::collections::BTreeMap;
use std::future::pending;

use domain::base::ids::TenantId;
use domain::state::answer::Answer;
use domain::{Command, State, Timestamp};
use tokio::runtime::{Builder, Handle};
use tokio::task::JoinSet;

use crate::ahead::command_for;
use crate::batch::Batch;
use crate::mailbox::{Mail, Request};
use crate::roster::Roster;
use crate::{Error, Journal, JournalError, Reply};

/// About 50 tasks that change, or 2 ms with their commit.
pub const MOST_VISITS: usize = 200;
/// As much as the engine's own thread has.
const STACK_BYTES: usize = 8 << 20;

/// On the server's own threads, a large decision would delay every socket.
pub fn thread_apart() -> std::io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || runtime.block_on(pending::<()>()))?;
    Ok(handle)
}

/// Dropping it leaves the outcome of the running decision unknown.
pub struct Apart<J> {
    /// The running decision has it.
    journal: Option<J>,
    /// What each tenant was set apart for. One that has none here has a large timer.
    mail: BTreeMap<TenantId, Mail>,
    running: JoinSet<(J, Made)>,
}

pub struct Made {
    pub tenant: TenantId,
    pub mail: Option<Mail>,
    /// What has been committed, and the reply to the mail.
    pub outcome: Result<(Batch, Result<Reply, Error>), JournalError>,
}

impl<J: Journal> Apart<J> {
    /// Without a journal it starts nothing.
    pub fn new(journal: Option<J>) -> Self {
        Self { journal, mail: BTreeMap::new(), running: JoinSet::new() }
    }

    pub fn add(&mut self, tenant: TenantId, mail: Mail) {
        self.mail.insert(tenant, mail);
    }

    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// If a tenant waits and none is being served. `begin` gives an empty batch that has no limits.
    pub fn start_next(&mut self, state: &State, roster: &Roster, thread: &Handle, begin: impl Fn() -> Batch) {
        let Some(first @ (tenant, _)) = state.first_apart() else { return };
        let Some(mut journal) = self.journal.take() else { return };
        let (mail, batches) = (self.mail.remove(&tenant), [begin(), begin()]);
        let command =
            mail.as_ref().and_then(|mail| Some(command_for(&mail.request, roster, state)?.into_owned()));
        let work = async move {
            let asked = command.as_ref().zip(mail.as_ref().map(|mail| &mail.request));
            let outcome = make(&mut journal, batches, first, asked).await;
            (journal, Made { tenant, mail, outcome })
        };
        self.running.spawn_on(work, thread);
    }

    pub async fn next_made(&mut self) -> Result<Made, JournalError> {
        let Some(joined) = self.running.join_next().await else { return pending().await };
        let (journal, made) = joined.map_err(|fault| JournalError::Unavailable(fault.to_string()))?;
        self.journal = Some(journal);
        Ok(made)
    }
}

/// The timers that were due when the tenant was set apart fire too, so large commands cannot keep them waiting for ever.
/// Later ones must not overtake the mail that is being held.
async fn make(
    journal: &mut impl Journal,
    [mut batch, mut untouched]: [Batch; 2],
    (tenant, since): (TenantId, Timestamp),
    asked: Option<(&Command, &Request)>,
) -> Result<(Batch, Result<Reply, Error>), JournalError> {
    let keyed = asked.map(|(command, request)| (command, request.idempotency()));
    let prepare = async {
        journal.connect().await?;
        batch.load(journal, keyed.as_slice()).await
    };
    let fault = match prepare.await {
        Ok(_) => {
            let reply = keyed.map_or(Ok(Reply::Fresh(Answer::Done)), |keyed| batch.answer_in_full(keyed));
            batch.fire_timers_of(tenant, since);
            batch.state.evict();
            match if batch.is_empty() { Ok(()) } else { journal.commit(&batch.commit).await } {
                Ok(()) => return Ok((batch, reply)),
                Err(rejection @ JournalError::Rejected(_)) => rejection,
                Err(unknown) => return Err(unknown),
            }
        }
        Err(fault) => fault,
    };
    tracing::error!(%fault, "a large decision was not stored");
    match asked {
        // The worker is gone whatever the database says, and only recovery will look at its task again.
        Some((_, Request::Leave(..))) => return Err(fault),
        Some(_) => {}
        None => untouched.put_off_timer(tenant),
    }
    let is_rejected = matches!(fault, JournalError::Rejected(_));
    Ok((untouched, Err(if is_rejected { Error::Internal } else { Error::Unavailable })))
}
