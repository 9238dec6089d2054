//! Removes what is past its time. The engine holds none of it in memory.

use domain::base::ids::{TaskId, TenantId};
use domain::model::task::workspace::Workspace;
use serde::Deserialize;
use sqlx::AssertSqlSafe;
use uuid::Uuid;

use crate::{Error, Store, rows};

/// Keeps each statement, and so each lock, short.
const ROWS_AT_ONCE: i64 = 10_000;
const FAMILIES_AT_ONCE: i64 = 200;

const TENANT_TABLES: [&str; 22] = [
    "images",
    "packs",
    "pack_parts",
    "notes",
    "definitions",
    "workflow_versions",
    "keys",
    "receipts",
    "briefs",
    "messages",
    "comments",
    "approvals",
    "model_calls",
    "spend_sums",
    "monthly_spend",
    "daily_spend",
    "deliveries",
    "source_deliveries",
    "label_marks",
    "audit",
    "events",
    "tasks",
];

/// Only a run of the oldest events goes, so the feed has no gap, and never the latest, which holds its number.
const FORGET_EVENTS: &str = "
    WITH oldest AS (
        SELECT seq, at FROM events WHERE tenant_id = $1 ORDER BY seq LIMIT $3
    ), kept AS (
        SELECT coalesce(min(seq) FILTER (WHERE at >= now() - make_interval(days => $2)), max(seq)) AS seq FROM oldest
    ), undelivered AS (
        DELETE FROM deliveries WHERE tenant_id = $1 AND seq < (SELECT seq FROM kept)
    ), received AS (
        DELETE FROM source_deliveries WHERE tenant_id = $1 AND seq < (SELECT seq FROM kept)
    )
    DELETE FROM events WHERE tenant_id = $1 AND seq < (SELECT seq FROM kept)";

/// Marks some whole families whose roots ended `$1` days ago, and counts them. Only the root's mark is
/// decided under its row lock, which is enough: no child of an ended root can be reopened.
fn expire(mark: &str, then: &str) -> AssertSqlSafe<String> {
    let is_due = format!(
        "parent_id IS NULL AND NOT {mark} AND status IN ('completed', 'failed', 'cancelled')
         AND created_at < now() - make_interval(days => $1) AND updated_at < now() - make_interval(days => $1)"
    );
    AssertSqlSafe(format!(
        "WITH RECURSIVE roots AS (
            UPDATE tasks SET {mark} = true
            WHERE {is_due} AND id = ANY(ARRAY(SELECT id FROM tasks WHERE {is_due} ORDER BY created_at LIMIT $2))
            RETURNING id
        ), family AS (
            SELECT id FROM roots UNION SELECT child.id FROM family JOIN tasks child ON child.parent_id = family.id
        ), descendants AS (
            UPDATE tasks SET {mark} = true WHERE parent_id IS NOT NULL AND id = ANY(ARRAY(SELECT id FROM family))
        ){then}
        SELECT count(*) FROM roots"
    ))
}

const FORGET_MESSAGES: &str = ", forgotten AS (
    DELETE FROM messages USING tasks
    WHERE tasks.id = ANY(ARRAY(SELECT id FROM family))
      AND (messages.tenant_id, messages.transcript_id) = (tasks.tenant_id, (tasks.progress ->> 'transcript')::uuid)
)";

#[derive(Debug, Deserialize)]
pub struct ExpiredWorkspace {
    pub id: TaskId,
    pub tenant_id: TenantId,
    pub workspace: Workspace,
}

impl Store {
    pub async fn expire_events(&self, tenant: TenantId, days: u16) -> Result<(), Error> {
        let forget = || sqlx::query(FORGET_EVENTS).bind(tenant.0).bind(i32::from(days)).bind(ROWS_AT_ONCE);
        while forget().execute(&self.chores).await?.rows_affected() > 0 {}
        Ok(())
    }

    pub async fn expire_transcripts(&self, days: u16) -> Result<(), Error> {
        self.expire_families("transcript_expired", FORGET_MESSAGES, days).await?;
        self.forget_images(true, days).await
    }

    /// Only marks them. Their folders go next, so that a crash never leaves a task that seems to have files.
    pub async fn expire_workspaces(&self, days: u16) -> Result<(), Error> {
        self.expire_families("workspace_expired", "", days).await
    }

    async fn expire_families(&self, mark: &str, then: &str, days: u16) -> Result<(), Error> {
        let step =
            || sqlx::query_scalar::<_, i64>(expire(mark, then)).bind(i32::from(days)).bind(FAMILIES_AT_ONCE);
        while step().fetch_one(&self.chores).await? > 0 {}
        Ok(())
    }

    /// Some of those after `task` whose folders may still be there.
    pub async fn expired_workspaces(&self, after: TaskId) -> Result<Vec<ExpiredWorkspace>, Error> {
        let sql = "
            SELECT json_build_object('id', id, 'tenant_id', tenant_id, 'workspace', workspace)::text
            FROM tasks WHERE id > $1 AND workspace_expired AND NOT workspace_removed ORDER BY id LIMIT $2";
        rows::read_all(
            &sqlx::query_scalar(sql).bind(after.0).bind(FAMILIES_AT_ONCE).fetch_all(&self.chores).await?,
        )
    }

    pub async fn note_workspaces_removed(&self, tasks: &[TaskId]) -> Result<(), Error> {
        let ids: Vec<Uuid> = tasks.iter().map(|id| id.0).collect();
        let sql = "UPDATE tasks SET workspace_removed = true WHERE id = ANY($1)";
        sqlx::query(sql).bind(ids).execute(&self.chores).await?;
        Ok(())
    }

    pub async fn forget_old_receipts(&self) -> Result<(), Error> {
        sqlx::query("DELETE FROM receipts WHERE created_at < now() - interval '7 days'")
            .execute(&self.chores)
            .await?;
        Ok(())
    }

    pub async fn deleted_tenants(&self) -> Result<Vec<TenantId>, Error> {
        let ids: Vec<Uuid> = sqlx::query_scalar("SELECT id FROM tenants WHERE deleted_at IS NOT NULL")
            .fetch_all(&self.chores)
            .await?;
        Ok(ids.into_iter().map(TenantId).collect())
    }

    /// The tombstone stays for an hour, so that a later sweep also removes files that a cancelled
    /// worker wrote on its way out.
    pub async fn purge(&self, tenant: TenantId) -> Result<(), Error> {
        for table in TENANT_TABLES {
            let sql = format!("DELETE FROM {table} WHERE tenant_id = $1");
            sqlx::query(AssertSqlSafe(sql)).bind(tenant.0).execute(&self.chores).await?;
        }
        let sql = "DELETE FROM tenants WHERE id = $1 AND deleted_at < now() - interval '1 hour'";
        sqlx::query(sql).bind(tenant.0).execute(&self.chores).await?;
        Ok(())
    }
}
