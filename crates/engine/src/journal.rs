//! What the engine asks of storage.

use std::sync::Arc;

use async_trait::async_trait;
use domain::base::ids::TenantId;
use domain::state::changes::Changes;
use domain::{Rows, RowsToLoad, State, Timestamp};

use crate::Published;

#[async_trait]
pub trait Journal: Send + Sized + 'static {
    /// Takes the lease and raises the epoch, so that no earlier write can land afterwards.
    /// Returns every live row.
    async fn take_over(&mut self) -> Result<Rows, JournalError>;

    async fn renew(&mut self) -> Result<(), JournalError>;

    /// For a server that follows and has the file that stops evolve. It holds for a few seconds.
    async fn announce_stop_file(&mut self) -> Result<(), JournalError>;

    async fn is_stop_file_announced(&mut self) -> Result<bool, JournalError>;

    /// A second way to load and commit under the present epoch. Its commits hold up neither this one's nor the lease.
    fn another(&self) -> Self;

    /// Of a second one, so that a failure to connect is known to have written nothing.
    async fn connect(&mut self) -> Result<(), JournalError>;

    /// It soon gives up with `None` past `most` rows, where a long row counts as several.
    async fn load(&mut self, rows_to_load: &RowsToLoad, most: usize) -> Result<Option<Rows>, JournalError>;

    async fn receipts(&mut self, keys: &[&str]) -> Result<Vec<Receipt>, JournalError>;

    /// Writes all of it or none, and none unless the epoch is still ours.
    async fn commit(&mut self, commit: &Commit) -> Result<(), JournalError>;
}

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("another server holds the engine's lease")]
    NotLeader,
    /// The same, said to one who asked for the lease. This is where its holder can be reached.
    #[error("the server at {0} holds the engine's lease")]
    HeldAt(String),
    /// Nothing was written, and the same rows would be refused again.
    #[error("the database rejected a write: {0}")]
    Rejected(String),
    /// A write may or may not have been made.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
}

#[derive(Debug, Clone, Default)]
pub struct Commit {
    /// The changed tasks and calls that it lacks are new, and it has the others as they are stored.
    pub before: State,
    /// Its events have been moved to `events`.
    pub changes: Changes,
    pub events: Vec<Arc<Published>>,
    pub receipts: Vec<Receipt>,
}

/// The first answer to a request that had an idempotency key.
#[derive(Debug, Clone, PartialEq)]
pub struct Receipt {
    pub key: String,
    pub tenant_id: TenantId,
    /// A hash of the request.
    pub fingerprint: String,
    /// Opaque to the engine.
    pub answer: String,
    pub created_at: Timestamp,
}
