//! The connections besides the engine's, in pools that tenants share fairly.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use domain::base::ids::TenantId;
use slots::{Slot, Slots};
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgPoolOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, PgPool, Postgres};
use tokio::time::timeout;

use crate::{Address, BY_INDEX, CONNECT_TIMEOUT, Error};

/// A connection that has just answered needs no round trip to show that it is alive.
const TRUSTED_FOR: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Connections {
    pub pool: PgPool,
    slots: Slots,
    /// For a connection, and again for each statement.
    patience: Duration,
}

/// A connection on a tenant's account.
pub struct Lent {
    connection: PoolConnection<Postgres>,
    slot: Option<Slot>,
}

/// A `statement_timeout` of zero is none.
pub fn pool(address: &Address, size: u32, statement_timeout: Duration) -> PgPool {
    let session = format!("{BY_INDEX}; SET statement_timeout = {}", statement_timeout.as_millis());
    let options = PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(CONNECT_TIMEOUT)
        .after_connect(move |connection, _| {
            let session = AssertSqlSafe(session.clone());
            Box::pin(async { connection.execute(session).await.map(drop) })
        })
        .test_before_acquire(false)
        .before_acquire(|connection, facts| {
            Box::pin(async move {
                if facts.idle_for > TRUSTED_FOR { connection.ping().await.map(|()| true) } else { Ok(true) }
            })
        });
    options.connect_lazy_with(address.clone())
}

impl Connections {
    /// One tenant may have `share` of them.
    pub fn new(address: &Address, size: u32, share: usize, patience: Duration) -> Self {
        Self { pool: pool(address, size, patience), slots: Slots::with_share(size as usize, share), patience }
    }

    pub async fn lend(&self, tenant: TenantId) -> Result<Lent, Error> {
        let slot = timeout(self.patience, self.slots.take(tenant)).await.map_err(|_| Error::Crowded)?;
        // Boxed, or every caller would carry room for making a connection.
        Ok(Lent { connection: Box::pin(self.pool.acquire()).await?, slot: Some(slot) })
    }
}

impl Deref for Lent {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        &self.connection
    }
}

impl DerefMut for Lent {
    fn deref_mut(&mut self) -> &mut PgConnection {
        &mut self.connection
    }
}

impl Drop for Lent {
    /// A statement goes on when its client hangs up, and stays on the tenant's account until it ends.
    fn drop(&mut self) {
        let (returning, slot) = (self.connection.return_to_pool(), self.slot.take());
        tokio::spawn(async move {
            returning.await;
            drop(slot);
        });
    }
}
