use domain::protocol::event::{Subject, TypePattern};
use serde::Deserialize;

use super::{Listing, Order, Page, Paging, Scope};
use crate::Error;

/// The same filter is applied in SQL to stored events and by [`EventFilter::matches`] to live ones.
#[derive(Debug, Clone, Default)]
pub struct EventFilter {
    /// None is all.
    pub types: Vec<TypePattern>,
    /// Each that is given must match.
    pub about: Subject,
}

impl EventFilter {
    pub fn matches(&self, kind: &str, subject: Subject) -> bool {
        (self.types.is_empty() || self.types.iter().any(|pattern| pattern.matches(kind)))
            && self.is_about(subject)
    }

    pub fn is_about(&self, subject: Subject) -> bool {
        let ids = |subject: Subject| [subject.task_id, subject.run_id, subject.session_id];
        ids(self.about).into_iter().zip(ids(subject)).all(|(wanted, id)| wanted.is_none() || wanted == id)
    }
}

#[derive(Debug)]
pub struct StoredEvent {
    pub seq: u64,
    pub json: String,
}

impl Listing<'_> {
    /// Steps through the index from one stored type to the next, and takes a page's worth of each that matches.
    fn of_types(mut self, table: &str, patterns: Vec<String>, order: Order, paging: Paging<i64>) -> Self {
        const TYPE: &str = r#"type COLLATE "C""#;
        let (past, within, direction, start) = match order {
            Order::Oldest => (">", "<=", "ASC", 0),
            Order::Newest => ("<", ">=", "DESC", i64::MAX),
        };
        let (after, most) = (paging.after.unwrap_or(start), u64::from(paging.limit) + 1);
        let ours = format!("FROM {table} WHERE tenant_id = $1");
        self.sql.push(format_args!(
            " AND item.seq = ANY(ARRAY(
                WITH RECURSIVE kinds (kind) AS (
                    (SELECT {TYPE} {ours} ORDER BY 1 LIMIT 1)
                    UNION ALL
                    SELECT (SELECT {TYPE} {ours} AND {TYPE} > kind ORDER BY 1 LIMIT 1) FROM kinds WHERE kind IS NOT NULL
                )
                SELECT seq FROM kinds, LATERAL (
                    SELECT seq {ours} AND ({TYPE}, seq) {past} (kind, {after}::bigint) AND {TYPE} {within} kind
                    ORDER BY {TYPE} {direction}, seq {direction} LIMIT {most}
                ) first WHERE kind LIKE ANY("
        ));
        self.sql.push_bind(patterns).push(format_args!(") ORDER BY seq {direction} LIMIT {most}))"));
        self
    }
}

impl Scope<'_> {
    pub async fn events(self, filter: &EventFilter, paging: Paging<u64>) -> Result<Page<StoredEvent>, Error> {
        self.events_of("events", filter, Order::Oldest, paging).await
    }

    pub async fn audit(
        self,
        filter: &EventFilter,
        order: Order,
        paging: Paging<u64>,
    ) -> Result<Page<StoredEvent>, Error> {
        self.events_of("audit", filter, order, paging).await
    }

    /// Retention has removed the events up to this one. Asked after a read, it shows whether that read was whole.
    pub async fn expired_through(self) -> Result<u64, Error> {
        let sql = "SELECT coalesce(min(seq), 1) - 1 FROM events WHERE tenant_id = $1";
        Ok(sqlx::query_scalar::<_, i64>(sql)
            .bind(self.tenant.0)
            .fetch_one(&mut *self.for_lookup().await?)
            .await?
            .cast_unsigned())
    }

    async fn events_of(
        self,
        table: &'static str,
        filter: &EventFilter,
        order: Order,
        paging: Paging<u64>,
    ) -> Result<Page<StoredEvent>, Error> {
        #[derive(Deserialize)]
        struct Numbered {
            seq: u64,
        }

        let (past, sort) = order.by("item.seq");
        let like = |pattern: &TypePattern| pattern.0.replace('_', "\\_").replace('*', "%");
        let patterns = filter.types.iter().map(like).collect();
        let after = paging.after.map(|seq| i64::try_from(seq).unwrap_or(i64::MAX));
        let listing = self.list(&format!("SELECT item.body FROM {table} item")).and(&past, after);
        let listing = match filter.about {
            Subject { task_id: None, run_id: None, session_id: None } if !filter.types.is_empty() => {
                listing.of_types(table, patterns, order, Paging { after, limit: paging.limit })
            }
            Subject { task_id, run_id, session_id } => listing
                .and_any("item.type LIKE", patterns)
                .and("item.task_id =", task_id.map(|id| id.0))
                .and("item.run_id =", run_id.map(|id| id.0))
                .and("item.session_id =", session_id.map(|id| id.0)),
        };
        let Page { items, has_more, as_of_seq } = listing.texts(&sort, paging.limit).await?;
        let numbered =
            |json: String| Ok(StoredEvent { seq: serde_json::from_str::<Numbered>(&json)?.seq, json });
        Ok(Page {
            items: items.into_iter().map(numbered).collect::<Result<_, Error>>()?,
            has_more,
            as_of_seq,
        })
    }
}
