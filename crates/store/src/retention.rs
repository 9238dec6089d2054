//! Removes rows that nothing can name any more. The engine never holds or writes them.

use domain::ids::TenantId;
use sqlx::AssertSqlSafe;
use uuid::Uuid;

use crate::{Error, Store};

const TENANT_TABLES: [&str; 11] = [
    "definitions",
    "keys",
    "receipts",
    "briefs",
    "messages",
    "comments",
    "approvals",
    "model_calls",
    "monthly_spend",
    "events",
    "tasks",
];

impl Store {
    pub async fn forget_old_receipts(&self) -> Result<(), Error> {
        sqlx::query("DELETE FROM receipts WHERE created_at < now() - interval '7 days'")
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn deleted_tenants(&self) -> Result<Vec<TenantId>, Error> {
        let ids: Vec<Uuid> = sqlx::query_scalar("SELECT id FROM tenants WHERE deleted_at IS NOT NULL")
            .fetch_all(&self.pool)
            .await?;
        Ok(ids.into_iter().map(TenantId).collect())
    }

    /// The tombstone stays for an hour, so that a later sweep also removes files that a cancelled
    /// worker wrote on its way out.
    pub async fn purge(&self, tenant: TenantId) -> Result<(), Error> {
        for table in TENANT_TABLES {
            let sql = format!("DELETE FROM {table} WHERE tenant_id = $1");
            sqlx::query(AssertSqlSafe(sql)).bind(tenant.0).execute(&self.pool).await?;
        }
        let sql = "DELETE FROM tenants WHERE id = $1 AND deleted_at < now() - interval '1 hour'";
        sqlx::query(sql).bind(tenant.0).execute(&self.pool).await?;
        Ok(())
    }
}
