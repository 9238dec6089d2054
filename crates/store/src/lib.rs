//! All of Taskyard's SQL, and the private Postgres cluster that it runs when given no database.
//!
//! It knows how rows are stored and never why: no rule lives here, and only the engine's
//! [`PgJournal`], retention, images and the archive of git objects write.

pub mod cluster;
mod connections;
pub mod dump;
mod images;
mod journal;
mod later_keys;
mod load;
mod migrations;
mod packs;
mod reads;
mod retention;
mod rows;
mod statement;
mod write;

use std::time::Duration;

use domain::base::ids::TenantId;
use sqlx::migrate::MigrateError;
use sqlx::{ConnectOptions, PgConnection, Row};
use sqlx::{Connection, Executor, PgPool};

use crate::connections::Connections;

pub use journal::PgJournal;
pub use packs::Addition;
pub use reads::{
    ApprovalFilter, BoardColumn, CallFilter, Dimension, EventFilter, Order, Page, Paging, PastRun, RunCosts,
    Scope, SpendRow, StoredEvent, StoredMessage, StoredVersion, TaskFilter, Week,
};
pub use retention::ExpiredWorkspace;
pub use sqlx::postgres::PgConnectOptions as Address;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For a client's read.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// For a worker's, which may be a whole transcript or a pack.
const WORK_TIMEOUT: Duration = Duration::from_secs(60);
/// What Postgres says of a statement that ran out of time.
const CANCELLED: &str = "57014";
/// A plan that was cached while a table was small must not scan it once a burst has filled it. No statement gets
/// more than one core, which would be more than its tenant's share.
/// A statement keeps to one core, so that a share of the connections is a share of Postgres.
const BY_INDEX: &str = "SET enable_seqscan = off; SET jit = off; SET max_parallel_workers_per_gather = 0";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Database(sqlx::Error),
    #[error("the read took too long; narrow it with a filter")]
    TooSlow(#[source] sqlx::Error),
    #[error("too many reads are waiting for the database; send fewer at once")]
    Crowded,
    #[error("cannot migrate the database: {0}")]
    Migration(MigrateError),
    #[error(
        "a later version of Taskyard has used this database (migration {0}); run that version, or restore a backup from before the upgrade"
    )]
    LaterSchema(i64),
    #[error(
        "it leads to a pooler that shares its sessions, and the engine's lease needs one of its own; set PgBouncer's `pool_mode` to `session`, or connect directly"
    )]
    SharedSessions,
    #[error("a stored row cannot be read: {0}")]
    Corrupt(#[from] serde_json::Error),
    #[error("the stored row {key} cannot be read: {cause}")]
    Unreadable { key: String, cause: serde_json::Error },
    #[error(
        "the master key is not the one that this database's secrets are sealed with; set TASKYARD_MASTER_KEY to that one"
    )]
    WrongMasterKey,
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let is_cancelled =
            error.as_database_error().is_some_and(|it| it.code().as_deref() == Some(CANCELLED));
        if is_cancelled { Self::TooSlow(error) } else { Self::Database(error) }
    }
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(version) => Self::LaterSchema(version),
            other => Self::Migration(other),
        }
    }
}

impl Error {
    /// Whether the database could not be reached, as opposed to having refused.
    pub fn is_outage(&self) -> bool {
        match self {
            // These classes blame the statement or its data. The others blame the server or the way to it.
            Self::Database(sqlx::Error::Database(error)) => {
                !matches!(error.code().unwrap_or_default().get(..2), Some("22" | "23" | "42" | "54" | "XX"))
            }
            Self::Database(sqlx::Error::ColumnDecode { .. }) => false,
            Self::Database(_) | Self::TooSlow(_) | Self::Crowded => true,
            _ => false,
        }
    }
}

#[derive(Clone)]
pub struct Store {
    /// Clients' lists, searches and sums.
    lists: Connections,
    /// Clients' reads of one row, which must not wait behind those.
    lookups: Connections,
    /// Workers' and pollers' reads, packs and images.
    work: Connections,
    /// Migrations and retention, which take the time that they need.
    chores: PgPool,
}

/// What `doctor` wants to know of a database.
#[derive(Debug)]
pub struct Health {
    pub version: String,
    pub major: i32,
    pub syncs_to_disk: bool,
}

impl Store {
    pub async fn connect(address: &Address) -> Result<Self, Error> {
        // A pool retries until its time is up and then says only that; one connection says why.
        let first = tokio::time::timeout(CONNECT_TIMEOUT, check_sessions(address)).await;
        first.unwrap_or(Err(sqlx::Error::PoolTimedOut.into()))?;
        // Sixteen in all. A small machine's Postgres gains nothing from more at once.
        Ok(Self {
            lists: Connections::new(address, 8, 3, READ_TIMEOUT),
            lookups: Connections::new(address, 3, 2, READ_TIMEOUT),
            work: Connections::new(address, 4, 3, WORK_TIMEOUT),
            chores: connections::pool(address, 1, Duration::ZERO),
        })
    }

    pub async fn migrate(&self) -> Result<(), Error> {
        Ok(migrations::migrator()?.run(&self.chores).await?)
    }

    /// Brings the schema up to date, and ties the database to the master key that first opened it.
    pub async fn prepare(&self, master_key_fingerprint: &str) -> Result<(), Error> {
        self.migrate().await?;
        sqlx::query("UPDATE lease SET master_key_fingerprint = $1 WHERE master_key_fingerprint IS NULL")
            .bind(master_key_fingerprint)
            .execute(&self.chores)
            .await?;
        if self.master_key_fingerprint().await? == master_key_fingerprint {
            Ok(())
        } else {
            Err(Error::WrongMasterKey)
        }
    }

    pub async fn master_key_fingerprint(&self) -> Result<String, Error> {
        Ok(sqlx::query_scalar("SELECT master_key_fingerprint FROM lease").fetch_one(&self.chores).await?)
    }

    pub async fn health(&self) -> Result<Health, Error> {
        let sql = "SELECT current_setting('server_version') AS version,
                          current_setting('server_version_num')::integer / 10000 AS major,
                          current_setting('fsync')::boolean AS syncs_to_disk";
        let (version, major, syncs_to_disk) = sqlx::query_as(sql).fetch_one(&self.lookups.pool).await?;
        Ok(Health { version, major, syncs_to_disk })
    }

    /// Reads that can see one tenant's rows and no other's.
    pub fn scope(&self, tenant: TenantId) -> Scope<'_> {
        Scope::new(&self.lists, &self.lookups, tenant)
    }

    /// The same for the server's own work, which no client's reads hold up.
    pub fn scope_for_work(&self, tenant: TenantId) -> Scope<'_> {
        Scope::new(&self.work, &self.work, tenant)
    }

    pub async fn close(&self) {
        tokio::join!(
            self.lists.pool.close(),
            self.lookups.pool.close(),
            self.work.pool.close(),
            self.chores.close()
        );
    }
}

/// Behind a pooler of transactions, two connections meet in one process, or one moves between two.
async fn check_sessions(address: &Address) -> Result<(), Error> {
    let process = async |connection: &mut PgConnection| {
        connection.fetch_one("SELECT pg_backend_pid()").await.and_then(|row| row.try_get::<i32, _>(0))
    };
    let (mut one, mut other) = (address.connect().await?, address.connect().await?);
    let [first, others, again] =
        [process(&mut one).await?, process(&mut other).await?, process(&mut one).await?];
    one.close().await.and(other.close().await)?;
    if first == others || first != again { Err(Error::SharedSessions) } else { Ok(()) }
}
