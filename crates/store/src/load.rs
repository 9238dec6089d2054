//! What the engine reads: everything live at recovery, and the rows that a batch names.

use domain::source::{LabelMark, TicketKey};
use domain::{Needs, Rows};
use engine::Receipt;
use serde::de::DeserializeOwned;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::{Error, parse_rows};

const LIVE_ROOTS: &str = "
    SELECT task.id FROM tenants tenant
    JOIN tasks task ON task.tenant_id = tenant.id
    WHERE tenant.deleted_at IS NULL AND task.parent_id IS NULL AND task.status IN (
        'created', 'assigned', 'in_progress', 'blocked', 'awaiting_approval', 'needs_input', 'in_review',
        'suspended', 'interrupted'
    )";

/// The given tasks and their dependencies, and the whole tree of each.
const FAMILIES: &str = "
    WITH RECURSIVE named AS (
        SELECT unnest($1::uuid[]) AS id
        UNION SELECT json_array_elements_text(dependencies)::uuid FROM tasks WHERE id = ANY($1)
    ), upwards AS (
        SELECT id, parent_id FROM tasks WHERE id = ANY(ARRAY(SELECT id FROM named))
        UNION SELECT parent.id, parent.parent_id FROM upwards JOIN tasks parent ON parent.id = upwards.parent_id
    ), downwards AS (
        SELECT id FROM upwards WHERE parent_id IS NULL
        UNION SELECT child.id FROM downwards JOIN tasks child ON child.parent_id = downwards.id
    )
    SELECT row_to_json(tasks)::text FROM tasks WHERE id = ANY(ARRAY(SELECT id FROM downwards))";

const BRIEFS: &str = "
    SELECT json_build_array(brief.tenant_id, brief.task_id, brief)::text
    FROM tasks task JOIN briefs brief ON (brief.tenant_id, brief.task_id) = (task.tenant_id, task.id)
    WHERE task.id = ANY($1)";

const TENANTS: &str = "
    SELECT json_build_array(tenants, (SELECT coalesce(max(seq), 0) FROM events WHERE tenant_id = tenants.id))::text
    FROM tenants WHERE deleted_at IS NULL";

const NOTES: &str = "
    SELECT json_build_object('tenant_id', tenant_id, 'shelf', shelf, 'key', key, 'version', max(version))::text
    FROM notes GROUP BY tenant_id, shelf, key";

pub async fn live(connection: &mut PgConnection) -> Result<Rows, Error> {
    let mut rows = Rows {
        server_stop: all(connection, "SELECT stop::text FROM server WHERE stop IS NOT NULL").await?.pop(),
        tenants: all(connection, TENANTS).await?,
        keys: all(connection, "SELECT row_to_json(keys)::text FROM keys WHERE revoked_at IS NULL").await?,
        definitions: all(connection, "SELECT row_to_json(definitions)::text FROM definitions").await?,
        months: all(connection, "SELECT row_to_json(monthly_spend)::text FROM monthly_spend").await?,
        days: all(connection, "SELECT row_to_json(daily_spend)::text FROM daily_spend").await?,
        notes: all(connection, NOTES).await?,
        approvals: all(
            connection,
            "SELECT row_to_json(approvals)::text FROM approvals WHERE status = 'pending'",
        )
        .await?,
        calls: all(connection, "SELECT row_to_json(model_calls)::text FROM model_calls WHERE state = 'held'")
            .await?,
        ..Rows::default()
    };
    let roots: Vec<Uuid> = sqlx::query_scalar(LIVE_ROOTS).fetch_all(&mut *connection).await?;
    let holders = rows.calls.iter().map(|call| call.task_id.0);
    rows.tasks = among(connection, FAMILIES, roots.into_iter().chain(holders)).await?;
    with_revisions(connection, rows).await
}

pub async fn needed(connection: &mut PgConnection, needs: &Needs) -> Result<Rows, Error> {
    let approvals = "SELECT row_to_json(approvals)::text FROM approvals WHERE id = ANY($1)";
    let calls = "SELECT row_to_json(model_calls)::text FROM model_calls WHERE id = ANY($1)";
    let rows = Rows {
        tasks: among(connection, FAMILIES, needs.tasks.iter().map(|id| id.0)).await?,
        briefs: among(connection, BRIEFS, needs.briefs.iter().map(|id| id.0)).await?,
        approvals: among(connection, approvals, needs.approvals.iter().map(|id| id.0)).await?,
        calls: among(connection, calls, needs.calls.iter().map(|id| id.0)).await?,
        marks: marks(connection, &needs.marks).await?,
        ..Rows::default()
    };
    with_revisions(connection, rows).await
}

async fn with_revisions(connection: &mut PgConnection, rows: Rows) -> Result<Rows, Error> {
    let ids: Vec<Uuid> =
        rows.tasks.iter().filter_map(|task| Some(task.progress.flow.as_ref()?.revision.0)).collect();
    let sql = "SELECT body::text FROM workflow_versions WHERE id = ANY($1)";
    Ok(Rows { revisions: among(connection, sql, ids.into_iter()).await?, ..rows })
}

async fn marks(
    connection: &mut PgConnection,
    keys: &[TicketKey],
) -> Result<Vec<(TicketKey, LabelMark)>, Error> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let sql = "
        SELECT json_build_array(mark, mark)::text
        FROM json_populate_recordset(NULL::label_marks, $1::json) key, LATERAL (
            SELECT * FROM label_marks
            WHERE (tenant_id, source, repo, ticket_id) = (key.tenant_id, key.source, key.repo, key.ticket_id) LIMIT 1
        ) mark";
    parse_rows(&sqlx::query_scalar(sql).bind(serde_json::to_string(keys)?).fetch_all(connection).await?)
}

pub async fn receipts(connection: &mut PgConnection, keys: &[&str]) -> Result<Vec<Receipt>, Error> {
    let sql = "SELECT key, tenant_id, fingerprint, answer, created_at FROM receipts WHERE key = ANY($1)";
    let rows: Vec<(_, Uuid, _, _, _)> = sqlx::query_as(sql).bind(keys).fetch_all(connection).await?;
    let receipts = rows.into_iter().map(|(key, tenant, fingerprint, answer, created_at)| Receipt {
        key,
        tenant_id: tenant.into(),
        fingerprint,
        answer,
        created_at,
    });
    Ok(receipts.collect())
}

async fn all<T: DeserializeOwned>(connection: &mut PgConnection, sql: &'static str) -> Result<Vec<T>, Error> {
    parse_rows(&sqlx::query_scalar(sql).fetch_all(connection).await?)
}

async fn among<T: DeserializeOwned>(
    connection: &mut PgConnection,
    sql: &'static str,
    ids: impl Iterator<Item = Uuid>,
) -> Result<Vec<T>, Error> {
    let ids: Vec<Uuid> = ids.collect();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    parse_rows(&sqlx::query_scalar(sql).bind(ids).fetch_all(connection).await?)
}
