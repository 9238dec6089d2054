//! All of Taskyard's SQL, and the private Postgres cluster that it runs when given no database.
//!
//! It knows how rows are stored and never why: no rule lives here, and only the engine's
//! [`PgJournal`], retention, images and the archive of git objects write.

pub mod cluster;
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
use sqlx::postgres::PgPoolOptions;
use sqlx::{ConnectOptions, PgConnection, Row};
use sqlx::{Connection, Executor, PgPool};

pub use journal::PgJournal;
pub use packs::Addition;
pub use reads::{
    ApprovalFilter, BoardColumn, CallFilter, Dimension, EventFilter, Order, Page, Paging, PastRun, RunCosts,
    Scope, SpendRow, StoredEvent, StoredMessage, StoredVersion, TaskFilter,
};
pub use retention::ExpiredWorkspace;
pub use sqlx::postgres::PgConnectOptions as Address;

/// Reads are short, and a small machine's Postgres gains nothing from more at once.
const READ_CONNECTIONS: u32 = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that has just answered needs no round trip to show that it is alive.
const TRUSTED_FOR: Duration = Duration::from_millis(50);
/// A plan that was cached while a table was small must not scan it once a burst has filled it.
const BY_INDEX: &str = "SET enable_seqscan = off; SET jit = off";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Database(#[from] sqlx::Error),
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
            Self::Database(_) => true,
            _ => false,
        }
    }
}

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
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
        let options = PgPoolOptions::new()
            .max_connections(READ_CONNECTIONS)
            .acquire_timeout(CONNECT_TIMEOUT)
            .after_connect(|connection, _| Box::pin(async { connection.execute(BY_INDEX).await.map(drop) }))
            .test_before_acquire(false)
            .before_acquire(|connection, facts| {
                Box::pin(async move {
                    if facts.idle_for > TRUSTED_FOR {
                        connection.ping().await.map(|()| true)
                    } else {
                        Ok(true)
                    }
                })
            });
        Ok(Self { pool: options.connect_lazy_with(address.clone()) })
    }

    pub async fn migrate(&self) -> Result<(), Error> {
        Ok(migrations::migrator()?.run(&self.pool).await?)
    }

    /// Brings the schema up to date, and ties the database to the master key that first opened it.
    pub async fn prepare(&self, master_key_fingerprint: &str) -> Result<(), Error> {
        self.migrate().await?;
        sqlx::query("UPDATE lease SET master_key_fingerprint = $1 WHERE master_key_fingerprint IS NULL")
            .bind(master_key_fingerprint)
            .execute(&self.pool)
            .await?;
        if self.master_key_fingerprint().await? == master_key_fingerprint {
            Ok(())
        } else {
            Err(Error::WrongMasterKey)
        }
    }

    pub async fn master_key_fingerprint(&self) -> Result<String, Error> {
        Ok(sqlx::query_scalar("SELECT master_key_fingerprint FROM lease").fetch_one(&self.pool).await?)
    }

    pub async fn health(&self) -> Result<Health, Error> {
        let sql = "SELECT current_setting('server_version') AS version,
                          current_setting('server_version_num')::integer / 10000 AS major,
                          current_setting('fsync')::boolean AS syncs_to_disk";
        let (version, major, syncs_to_disk) = sqlx::query_as(sql).fetch_one(&self.pool).await?;
        Ok(Health { version, major, syncs_to_disk })
    }

    /// Reads that can see one tenant's rows and no other's.
    pub fn scope(&self, tenant: TenantId) -> Scope<'_> {
        Scope::new(&self.pool, tenant)
    }

    pub async fn close(&self) {
        self.pool.close().await;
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
