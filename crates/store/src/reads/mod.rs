//! Reads for the API and for workers, each confined to one tenant.

mod approvals;
mod board;
mod deliveries;
mod events;
mod history;
mod ledger;
mod notes;
mod search;
mod spend;
mod tasks;
mod threads;
mod weeks;
mod workflows;

use domain::Timestamp;
use domain::base::ids::TenantId;
use domain::base::limits::{MAX_PAGE_BYTES, MAX_PAGE_ITEMS};
use domain::base::names::Name;
use serde::de::DeserializeOwned;
use sqlx::postgres::PgHasArrayType;
use sqlx::{Encode, Postgres, QueryBuilder, Type};

use crate::connections::{Connections, Lent};
use crate::{Error, rows};

pub use approvals::ApprovalFilter;
pub use board::BoardColumn;
pub use events::{EventFilter, StoredEvent};
pub use history::PastRun;
pub use ledger::{CallFilter, RunCosts};
pub use spend::{Dimension, SpendRow};
pub use tasks::TaskFilter;
pub use threads::StoredMessage;
pub use weeks::Week;
pub use workflows::StoredVersion;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    lists: &'a Connections,
    lookups: &'a Connections,
    tenant: TenantId,
}

#[derive(Debug, Clone, Copy)]
pub struct Paging<C> {
    /// The last item of the page before.
    pub after: Option<C>,
    pub limit: u32,
}

impl<C> Paging<C> {
    pub fn everything() -> Self {
        Self { after: None, limit: u32::MAX }
    }
}

/// Which come first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    Oldest,
    Newest,
}

impl Order {
    /// The condition for the rows past a cursor, and the sort.
    fn by(self, column: &str) -> (String, String) {
        let (past, direction) = if self == Self::Oldest { (">", "ASC") } else { ("<", "DESC") };
        (format!("{column} {past}"), format!("{column} {direction}"))
    }
}

#[derive(Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub has_more: bool,
    /// The feed position that the items reflect: both come from one statement.
    pub as_of_seq: u64,
}

/// A query for one page, which already has its tenant's condition. Its text is made of this crate's
/// own constants, and every value from outside is a parameter.
struct Listing<'a> {
    scope: Scope<'a>,
    sql: QueryBuilder<Postgres>,
    is_lookup: bool,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(lists: &'a Connections, lookups: &'a Connections, tenant: TenantId) -> Self {
        Self { lists, lookups, tenant }
    }

    async fn for_lookup(self) -> Result<Lent, Error> {
        self.lookups.lend(self.tenant).await
    }

    async fn for_list(self) -> Result<Lent, Error> {
        self.lists.lend(self.tenant).await
    }

    pub async fn source_created_at(self, name: &Name) -> Result<Option<Timestamp>, Error> {
        let sql = "SELECT created_at FROM definitions WHERE (tenant_id, kind, name) = ($1, 'source', $2)";
        Ok(sqlx::query_scalar(sql)
            .bind(self.tenant.0)
            .bind(name.as_str())
            .fetch_optional(&mut *self.for_lookup().await?)
            .await?)
    }

    /// `select` yields one JSON text per item, from a table that it calls `item`.
    fn list(self, select: &str) -> Listing<'a> {
        let mut sql =
            QueryBuilder::new("SELECT (SELECT coalesce(max(seq), 0) FROM events WHERE tenant_id = ");
        sql.push_bind(self.tenant.0).push("), ARRAY(WITH page (text) AS (");
        sql.push(select).push(" WHERE item.tenant_id = $1");
        Listing { scope: self, sql, is_lookup: false }
    }
}

impl Listing<'_> {
    /// Adds `condition`, which ends in an operator, if there is a value for it.
    fn and<T>(mut self, condition: &str, value: Option<T>) -> Self
    where
        T: for<'q> Encode<'q, Postgres> + Type<Postgres>,
    {
        if let Some(value) = value {
            self.sql.push(" AND ").push(condition).push(" ").push_bind(value);
        }
        self
    }

    /// Like [`Self::and`], for any of several values. No values is no condition.
    fn and_any<T>(mut self, condition: &'static str, values: Vec<T>) -> Self
    where
        T: for<'q> Encode<'q, Postgres> + Type<Postgres> + PgHasArrayType,
    {
        // With one value, an index can also give the order.
        if values.len() <= 1 {
            return self.and(condition, values.into_iter().next());
        }
        self.sql.push(" AND ").push(condition).push(" ANY(").push_bind(values).push(")");
        self
    }

    async fn texts(mut self, order: &str, limit: u32) -> Result<Page<String>, Error> {
        self.sql.push(" ORDER BY ").push(order).push(" LIMIT ").push_bind(i64::from(limit) + 1);
        // Whoever asks for more than a page needs all of it.
        let most = if limit <= MAX_PAGE_ITEMS { MAX_PAGE_BYTES as i64 } else { i64::MAX };
        self.sql.push(") SELECT CASE WHEN sum(octet_length(text)) OVER before > ").push_bind(most);
        self.sql.push(" THEN NULL ELSE text END FROM page");
        self.sql.push(" WINDOW before AS (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING))");
        // The best index for a filter depends on how rare its values are, so only a lookup keeps its plan.
        let query = self.sql.build_query_as().persistent(self.is_lookup);
        let mut connection =
            if self.is_lookup { self.scope.for_lookup().await? } else { self.scope.for_list().await? };
        let (as_of_seq, found): (i64, Vec<Option<String>>) = query.fetch_one(&mut *connection).await?;
        let count = found.len();
        let items = Vec::from_iter(found.into_iter().flatten().take(limit as usize));
        let has_more = items.len() < count;
        Ok(Page { items, has_more, as_of_seq: as_of_seq.cast_unsigned() })
    }

    async fn page<T: DeserializeOwned>(self, order: &str, limit: u32) -> Result<Page<T>, Error> {
        let Page { items, has_more, as_of_seq } = self.texts(order, limit).await?;
        Ok(Page { items: rows::read_all(&items)?, has_more, as_of_seq })
    }

    /// One row that cannot be read must not hide the others. A page of only such rows has no cursor, and fails.
    async fn page_of_readable<T: DeserializeOwned>(self, order: &str, limit: u32) -> Result<Page<T>, Error> {
        let Page { items, has_more, as_of_seq } = self.texts(order, limit).await?;
        let (read, faults): (Vec<_>, Vec<_>) =
            items.iter().map(|row| rows::read(row)).partition(Result::is_ok);
        faults
            .iter()
            .filter_map(|it| it.as_ref().err())
            .for_each(|error| tracing::warn!(%error, "a list leaves a row out"));
        let items = if read.is_empty() && has_more { faults } else { read };
        Ok(Page { items: items.into_iter().collect::<Result<_, _>>()?, has_more, as_of_seq })
    }

    async fn one<T: DeserializeOwned>(self) -> Result<Option<T>, Error> {
        Ok(Self { is_lookup: true, ..self }.page("item.id", 1).await?.items.pop())
    }
}
