//! What the engine reads: everything live at recovery, and the rows that a batch names.

use std::collections::BTreeMap;
use std::sync::Arc;

use domain::base::ids::{TaskId, TenantId};
use domain::model::run::source::{LabelMark, TicketKey};
use domain::model::task::{Brief, TaskKind};
use domain::model::workflow::Revision;
use domain::protocol::definition::{Definition, StoredDefinition};
use domain::state::unreadable::Unreadable;
use domain::{BYTES_PER_VISIT, Rows, RowsToLoad};
use engine::Receipt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use crate::Error;
use crate::later_keys::LaterKeys;
use crate::rows::{self, Keys};

/// And the live turns.
const LIVE_ROOTS: &str = "
    SELECT task.id FROM tenants tenant
    JOIN tasks task ON task.tenant_id = tenant.id
    WHERE tenant.deleted_at IS NULL AND (task.parent_id IS NULL OR task.session_id IS NOT NULL) AND task.status IN (
        'created', 'assigned', 'in_progress', 'blocked', 'awaiting_approval', 'needs_input', 'in_review',
        'suspended', 'interrupted'
    )";

/// The given tasks and their dependencies, and the whole tree of each. A session's turns stay out unless they are named.
const FAMILIES: &str = "
    WITH RECURSIVE named AS (
        SELECT unnest($1::uuid[]) AS id
        UNION SELECT json_array_elements_text(dependencies)::uuid FROM tasks WHERE id = ANY($1)
    ), upwards AS (
        SELECT id, parent_id, session_id FROM tasks WHERE id = ANY(ARRAY(SELECT id FROM named))
        UNION SELECT parent.id, parent.parent_id, parent.session_id
        FROM upwards JOIN tasks parent ON parent.id = upwards.parent_id
    ), downwards AS (
        SELECT id, session_id FROM upwards
        UNION SELECT child.id, child.session_id FROM downwards parent JOIN tasks child ON child.parent_id = parent.id
        WHERE parent.session_id IS DISTINCT FROM parent.id
    )
    SELECT row_to_json(tasks)::text FROM tasks WHERE id = ANY(ARRAY(SELECT id FROM downwards LIMIT $2 + 1))";

const TURNS: &str = "
    SELECT json_build_array(session, (SELECT count(*) FROM tasks WHERE parent_id = session))::text
    FROM unnest($1::uuid[]) session";

const BRIEFS: &str = "
    SELECT row_to_json(brief)::text
    FROM tasks task JOIN briefs brief ON (brief.tenant_id, brief.task_id) = (task.tenant_id, task.id)
    WHERE task.id = ANY($1)";

const TENANTS: &str = "
    SELECT row_to_json(tenant)::text FROM (
        SELECT *, (SELECT coalesce(max(seq), 0) FROM events WHERE tenant_id = tenants.id) AS seq
        FROM tenants WHERE deleted_at IS NULL
    ) tenant";

const NOTES: &str = "
    SELECT json_build_object('tenant_id', tenant_id, 'shelf', shelf, 'key', key, 'version', max(version))::text
    FROM notes GROUP BY tenant_id, shelf, key";

const REVISIONS: &str =
    "SELECT row_to_json(workflow_versions)::text FROM workflow_versions WHERE id = ANY($1)";

#[derive(Deserialize, Serialize)]
struct Body<T> {
    body: T,
}

#[derive(Deserialize)]
struct LatestEvent {
    seq: u64,
}

#[derive(Deserialize)]
struct Owner {
    tenant_id: TenantId,
    task_id: TaskId,
}

pub struct Loader<'a> {
    connection: &'a mut PgConnection,
    later_keys: &'a mut LaterKeys,
    unreadable: Vec<Unreadable>,
}

impl<'a> Loader<'a> {
    pub fn new(connection: &'a mut PgConnection, later_keys: &'a mut LaterKeys) -> Self {
        Self { connection, later_keys, unreadable: Vec::new() }
    }

    pub async fn live(mut self) -> Result<Rows, Error> {
        // Not knowing whether the operator has stopped everything is no reason to go on.
        let stop = texts(self.connection, "SELECT stop::text FROM server WHERE stop IS NOT NULL").await?;
        let mut rows = Rows { server_stop: rows::read_all(&stop)?.pop(), ..Rows::default() };

        let tenants = texts(self.connection, TENANTS).await?;
        rows.tenants = self.readable("tenants", &tenants, |later_keys, row| {
            Ok((rewritable(later_keys, "tenants", row)?, rows::read::<LatestEvent>(row)?.seq))
        });
        let definitions =
            texts(self.connection, "SELECT row_to_json(definitions)::text FROM definitions").await?;
        rows.definitions = self.readable("definitions", &definitions, |later_keys, row| {
            let defined: StoredDefinition = rows::read(row)?;
            later_keys.note(
                || ("definitions", Keys::of(row).key()),
                row,
                &Body::<&Definition> { body: &defined.body },
            )?;
            Ok(defined)
        });
        let pending = "SELECT row_to_json(approvals)::text FROM approvals WHERE status = 'pending'";
        let approvals = texts(self.connection, pending).await?;
        rows.approvals = self
            .readable("approvals", &approvals, |later_keys, row| rewritable(later_keys, "approvals", row));
        rows.keys =
            self.all("keys", "SELECT row_to_json(keys)::text FROM keys WHERE revoked_at IS NULL").await?;
        rows.months =
            self.all("monthly_spend", "SELECT row_to_json(monthly_spend)::text FROM monthly_spend").await?;
        rows.days = self.all("daily_spend", "SELECT row_to_json(daily_spend)::text FROM daily_spend").await?;
        rows.notes = self.all("notes", NOTES).await?;
        rows.calls = self
            .all("model_calls", "SELECT row_to_json(model_calls)::text FROM model_calls WHERE state = 'held'")
            .await?;

        let mut tasks: Vec<Uuid> = sqlx::query_scalar(LIVE_ROOTS).fetch_all(&mut *self.connection).await?;
        tasks.extend(rows.calls.iter().map(|call| call.task_id.0));
        self.with_families(rows, tasks, usize::MAX).await?.ok_or(Error::Crowded)
    }

    /// Any row but a task's that cannot be read fails the command that needs it.
    pub async fn needed(self, rows_to_load: &RowsToLoad, most: usize) -> Result<Option<Rows>, Error> {
        let [tasks, briefs] =
            [&rows_to_load.tasks, &rows_to_load.briefs].map(|ids| ids.iter().map(|id| id.0).collect());
        let Some(briefs) = at_most(self.connection, BRIEFS, briefs, most).await? else { return Ok(None) };

        let mut rows = Rows { marks: marks(self.connection, &rows_to_load.marks).await?, ..Rows::default() };
        for row in briefs {
            rows.bytes += row.len();
            let (Owner { tenant_id, task_id }, brief): (_, Brief) =
                (rows::read(&row)?, rewritable(self.later_keys, "briefs", &row)?);
            rows.briefs.push((tenant_id, task_id, brief));
        }
        let approvals = "SELECT row_to_json(approvals)::text FROM approvals WHERE id = ANY($1)";
        rows.approvals = rows::read_all(
            &among(self.connection, approvals, rows_to_load.approvals.iter().map(|id| id.0)).await?,
        )?;
        let calls = "SELECT row_to_json(model_calls)::text FROM model_calls WHERE id = ANY($1)";
        rows.calls =
            rows::read_all(&among(self.connection, calls, rows_to_load.calls.iter().map(|id| id.0)).await?)?;
        self.with_families(rows, tasks, most).await
    }

    async fn with_families(
        mut self,
        mut rows: Rows,
        tasks: Vec<Uuid>,
        most: usize,
    ) -> Result<Option<Rows>, Error> {
        let Some(tasks) = at_most(self.connection, FAMILIES, tasks, most).await? else { return Ok(None) };
        rows.tasks = self.readable("tasks", &tasks, |later_keys, row| rewritable(later_keys, "tasks", row));
        let sessions = rows.tasks.iter().filter(|task| task.kind == TaskKind::Session).map(|task| task.id.0);
        let turns = among(self.connection, TURNS, Vec::from_iter(sessions)).await?;
        let turns = BTreeMap::<TaskId, usize>::from_iter(rows::read_all(&turns)?);
        for task in &mut rows.tasks {
            task.progress.turns_filed = turns.get(&task.id).copied().unwrap_or(0);
        }
        let ids = Vec::from_iter(
            rows.tasks.iter().filter_map(|task| Some(task.progress.flow.as_ref()?.revision.0)),
        );
        let Some(revisions) = at_most(self.connection, REVISIONS, ids, most).await? else { return Ok(None) };
        rows.bytes += tasks.iter().chain(&revisions).map(String::len).sum::<usize>();
        rows.revisions = self.readable("workflow_versions", &revisions, |_, row| {
            Ok(rows::read::<Body<Arc<Revision>>>(row)?.body)
        });
        Ok(Some(Rows { unreadable: self.unreadable, ..rows }))
    }

    async fn all<T: DeserializeOwned>(&mut self, table: &str, sql: &'static str) -> Result<Vec<T>, Error> {
        let rows = texts(self.connection, sql).await?;
        Ok(self.readable(table, &rows, |_, row| rows::read(row)))
    }

    fn readable<T>(
        &mut self,
        table: &str,
        rows: &[String],
        read: impl Fn(&mut LaterKeys, &str) -> Result<T, Error>,
    ) -> Vec<T> {
        let read = |row: &String| {
            read(self.later_keys, row)
                .map_err(|error| self.unreadable.push(rows::unreadable(table, row, &error)))
                .ok()
        };
        rows.iter().filter_map(read).collect()
    }
}

/// A row that the engine may write again.
fn rewritable<T: DeserializeOwned + Serialize>(
    later_keys: &mut LaterKeys,
    table: &'static str,
    row: &str,
) -> Result<T, Error> {
    let reading = rows::read(row)?;
    later_keys.note(|| (table, Keys::of(row).key()), row, &reading)?;
    Ok(reading)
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
    rows::read_all(&sqlx::query_scalar(sql).bind(serde_json::to_string(keys)?).fetch_all(connection).await?)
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

async fn texts(connection: &mut PgConnection, sql: &'static str) -> Result<Vec<String>, Error> {
    Ok(sqlx::query_scalar(sql).fetch_all(connection).await?)
}

async fn among(
    connection: &mut PgConnection,
    sql: &'static str,
    ids: impl IntoIterator<Item = Uuid>,
) -> Result<Vec<String>, Error> {
    let ids = Vec::from_iter(ids);
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    Ok(sqlx::query_scalar(sql).bind(ids).fetch_all(connection).await?)
}

/// `None` if the rows are more than `most`, which is the query's `$2`. Postgres then reads no further.
async fn at_most(
    connection: &mut PgConnection,
    query: &'static str,
    ids: Vec<Uuid>,
    most: usize,
) -> Result<Option<Vec<String>>, Error> {
    if ids.is_empty() {
        return Ok(Some(Vec::new()));
    }
    let sql = format!(
        "WITH found (text) AS MATERIALIZED ({query}), excess AS MATERIALIZED (
            SELECT FROM (
                SELECT sum(1 + octet_length(text) / {BYTES_PER_VISIT}) OVER (ROWS UNBOUNDED PRECEDING) AS size FROM found
            ) so_far WHERE size > $2 LIMIT 1
        )
        SELECT text FROM found WHERE NOT EXISTS (SELECT FROM excess) UNION ALL SELECT NULL FROM excess"
    );
    let rows = sqlx::query_scalar::<_, Option<String>>(AssertSqlSafe(sql)).bind(ids);
    let rows = rows.bind(i64::from(u32::try_from(most).unwrap_or(u32::MAX))).fetch_all(connection).await?;
    Ok(rows.into_iter().collect())
}
