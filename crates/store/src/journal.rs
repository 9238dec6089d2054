//! The engine's own connection: the lease, the fence and the commit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use domain::{Rows, RowsToLoad};
use engine::{Commit, Journal, JournalError, Receipt};
use parking_lot::Mutex;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection};
use uuid::Uuid;

use crate::later_keys::LaterKeys;
use crate::load::{self, Loader};
use crate::{Address, BY_INDEX, Error, write};

/// Far longer than any batch takes. It is for a network that has gone silent.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(10);
/// A renewal that takes longer has come too late.
const LEASE_TIME: Duration = Duration::from_secs(5);
/// A firewall may drop a connection that is silent for longer, and the engine would step down for that.
const IDLE_TIME: Duration = Duration::from_secs(30);
/// Recovery reads all live work, and a large decision may write all of a tenant's.
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(60);
/// After an outage of the database, for the leader to take its lease again and so keep its running work.
const HEAD_START: Duration = Duration::from_secs(1);
/// Raised by `assert_epoch`.
const FENCED: &str = "TY001";

const SESSION: &str = "
    SET idle_in_transaction_session_timeout = '5s'; -- A frozen engine must not block its successor.
    SET plan_cache_mode = force_generic_plan; -- Or each batch is planned anew, for the length of its arrays.
    -- The usual method takes several times as long, on the one connection that every tenant's writes wait for.
    SELECT set_config(name, 'lz4', false) FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals);
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// The lease is free once its holder's connection is gone, or after 5 s unrenewed. `$3` is time to recover in.
const TAKE_LEASE: &str = "
    UPDATE lease SET epoch = epoch + 1, holder = $1, address = $2, backend_pid = pg_backend_pid(), renewed_at = now() + $3
    WHERE holder = $1
       OR renewed_at < now() - interval '5 seconds'
       OR NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = lease.backend_pid AND pid <> pg_backend_pid())
    RETURNING epoch";

pub struct PgJournal {
    address: Address,
    holder: Uuid,
    /// Where the other servers reach this one.
    url: String,
    is_following: bool,
    epoch: i64,
    /// Of the last recovery, until a renewal shows that it was in time. Slow servers would depose each other for ever.
    slow_load: Duration,
    /// Dropped at any fault that may have left it in an unknown state.
    connection: Option<PgConnection>,
    last_used: Instant,
    statement_timeout: Duration,
    /// Shared with the second connection. Each takes a copy of the pointer, so neither waits for the other.
    later_keys: Arc<Mutex<Arc<LaterKeys>>>,
}

impl PgJournal {
    pub fn new(address: &Address, url: String) -> Self {
        // There is a statement for each set of tables that a batch can write.
        let address = address.clone().statement_cache_capacity(512).disable_statement_logging();
        Self {
            address,
            holder: Uuid::now_v7(),
            url,
            is_following: false,
            epoch: 0,
            slow_load: Duration::ZERO,
            connection: None,
            last_used: Instant::now(),
            statement_timeout: STATEMENT_TIMEOUT,
            later_keys: Arc::default(),
        }
    }

    fn follow(&self, written: LaterKeys) {
        if !written.is_empty() {
            Arc::make_mut(&mut self.later_keys.lock()).follow(written);
        }
    }

    async fn run<T>(
        &mut self,
        timeout: Duration,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T, Error>,
    ) -> Result<T, JournalError> {
        if self.last_used.elapsed() > IDLE_TIME {
            self.connection = None;
        }
        let attempt = async {
            let connection = match &mut self.connection {
                Some(connection) => connection,
                closed => {
                    let connection = closed.insert(self.address.connect().await?);
                    sqlx::Executor::execute(&mut *connection, BY_INDEX).await?;
                    sqlx::Executor::execute(&mut *connection, SESSION).await?;
                    connection
                }
            };
            work(connection).await
        };
        let outcome = tokio::time::timeout(timeout, attempt).await;
        self.last_used = Instant::now();
        let fault = match outcome {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => classify(&error),
            Err(_) => JournalError::Unavailable(format!("no answer within {timeout:?}")),
        };
        if matches!(fault, JournalError::Unavailable(_)) {
            self.connection = None;
        }
        Err(fault)
    }
}

fn classify(error: &Error) -> JournalError {
    let code = match error {
        Error::Database(sqlx::Error::Database(error)) => error.code().unwrap_or_default(),
        Error::Corrupt(_) | Error::Unreadable { .. } => return JournalError::Rejected(error.to_string()),
        _ => return JournalError::Unavailable(error.to_string()),
    };
    match code.get(..2) {
        _ if code == FENCED => JournalError::NotLeader,
        // Bad data, a broken constraint, and a size past one of Postgres's limits.
        Some("22" | "23" | "54") => JournalError::Rejected(error.to_string()),
        _ => JournalError::Unavailable(error.to_string()),
    }
}

#[async_trait]
impl Journal for PgJournal {
    async fn take_over(&mut self) -> Result<Rows, JournalError> {
        if self.is_following && self.connection.is_none() {
            self.run(STATEMENT_TIMEOUT, async |_| Ok(())).await?;
            tokio::time::sleep(HEAD_START).await;
        }
        let take = sqlx::query_scalar(TAKE_LEASE).bind(self.holder).bind(self.url.clone());
        let take = take.bind(Duration::from_secs(2 * self.slow_load.as_secs()));
        let take_or_locate = async |connection: &mut PgConnection| match take
            .fetch_optional(&mut *connection)
            .await?
        {
            Some(epoch) => Ok(Ok(epoch)),
            None => Ok(Err(sqlx::query_scalar("SELECT address FROM lease").fetch_one(connection).await?)),
        };
        let lease = self.run(STATEMENT_TIMEOUT, take_or_locate).await?;
        self.is_following = lease.is_err();
        self.epoch = lease.map_err(JournalError::HeldAt)?;
        let began = Instant::now();
        let mut later_keys = LaterKeys::default();
        let rows = self
            .run(RECOVERY_TIMEOUT, async |connection| Loader::new(connection, &mut later_keys).live().await)
            .await?;
        self.later_keys = Arc::new(Mutex::new(Arc::new(later_keys)));
        self.slow_load = began.elapsed();
        Ok(rows)
    }

    async fn renew(&mut self) -> Result<(), JournalError> {
        let renew = sqlx::query("UPDATE lease SET renewed_at = now() WHERE epoch = $1").bind(self.epoch);
        let renewed = self.run(LEASE_TIME, async |connection| Ok(renew.execute(connection).await?)).await?;
        if renewed.rows_affected() == 0 {
            return Err(JournalError::NotLeader);
        }
        self.slow_load = Duration::ZERO;
        Ok(())
    }

    async fn announce_stop_file(&mut self) -> Result<(), JournalError> {
        let announce = sqlx::query(
            "INSERT INTO server (stop_file_seen_at) VALUES (now())
             ON CONFLICT (singleton) DO UPDATE SET stop_file_seen_at = now()",
        );
        self.run(LEASE_TIME, async |connection| Ok(announce.execute(connection).await.map(drop)?)).await
    }

    async fn is_stop_file_announced(&mut self) -> Result<bool, JournalError> {
        let look =
            sqlx::query_scalar("SELECT EXISTS (SELECT FROM server WHERE stop_file_seen_at > now() - $1)")
                .bind(LEASE_TIME);
        self.run(LEASE_TIME, async |connection| Ok(look.fetch_one(connection).await?)).await
    }

    fn another(&self) -> Self {
        Self {
            address: self.address.clone(),
            url: self.url.clone(),
            connection: None,
            statement_timeout: RECOVERY_TIMEOUT,
            later_keys: Arc::clone(&self.later_keys),
            ..*self
        }
    }

    async fn connect(&mut self) -> Result<(), JournalError> {
        self.run(STATEMENT_TIMEOUT, async |connection| Ok(connection.ping().await?)).await
    }

    async fn load(&mut self, rows_to_load: &RowsToLoad, most: usize) -> Result<Option<Rows>, JournalError> {
        let mut found = LaterKeys::default();
        let rows = self
            .run(self.statement_timeout, async |connection| {
                Loader::new(connection, &mut found).needed(rows_to_load, most).await
            })
            .await?;
        self.follow(found);
        Ok(rows)
    }

    async fn receipts(&mut self, keys: &[&str]) -> Result<Vec<Receipt>, JournalError> {
        self.run(STATEMENT_TIMEOUT, async |connection| load::receipts(connection, keys).await).await
    }

    async fn commit(&mut self, commit: &Commit) -> Result<(), JournalError> {
        let later_keys = Arc::clone(&self.later_keys.lock());
        let (sql, arguments, written) = write::statement(commit, &later_keys)
            .fenced(self.epoch)
            .map_err(|fault| JournalError::Rejected(fault.to_string()))?;
        // The text is made of this crate's own table and column names; every value is a parameter.
        let write = sqlx::query_with(AssertSqlSafe(sql), arguments);
        drop(later_keys);
        self.run(self.statement_timeout, async |connection| Ok(write.execute(connection).await?)).await?;
        self.follow(written);
        Ok(())
    }
}
