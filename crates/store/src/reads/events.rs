use domain::ids::TaskId;
use serde::Deserialize;

use super::{Page, Paging, Scope};
use crate::Error;

/// The same filter is applied in SQL to stored events and by [`EventFilter::matches`] to live ones.
#[derive(Debug, Clone, Default)]
pub struct EventFilter {
    /// None is all.
    pub types: Vec<TypePattern>,
    pub task_id: Option<TaskId>,
    pub run_id: Option<TaskId>,
}

/// An event type, or its start followed by `*`.
#[derive(Debug, Clone)]
pub struct TypePattern(pub String);

impl TypePattern {
    pub fn matches(&self, kind: &str) -> bool {
        self.0.strip_suffix('*').map_or(kind == self.0, |start| kind.starts_with(start))
    }
}

impl EventFilter {
    pub fn matches(&self, kind: &str, task_id: Option<TaskId>, run_id: Option<TaskId>) -> bool {
        (self.types.is_empty() || self.types.iter().any(|pattern| pattern.matches(kind)))
            && self.is_about(task_id, run_id)
    }

    pub fn is_about(&self, task_id: Option<TaskId>, run_id: Option<TaskId>) -> bool {
        self.task_id.is_none_or(|id| task_id == Some(id)) && self.run_id.is_none_or(|id| run_id == Some(id))
    }
}

#[derive(Debug)]
pub struct StoredEvent {
    pub seq: u64,
    pub json: String,
}

impl Scope<'_> {
    pub async fn events(self, filter: &EventFilter, paging: Paging<u64>) -> Result<Page<StoredEvent>, Error> {
        #[derive(Deserialize)]
        struct Numbered {
            seq: u64,
        }

        let like = |pattern: &TypePattern| pattern.0.replace('_', "\\_").replace('*', "%");
        let Page { items, has_more, as_of_seq } = self
            .list("SELECT item.body FROM events item")
            .and("item.seq >", paging.after.map(u64::cast_signed))
            .and_any("item.type LIKE", filter.types.iter().map(like).collect())
            .and("item.task_id =", filter.task_id.map(|id| id.0))
            .and("item.run_id =", filter.run_id.map(|id| id.0))
            .texts("item.seq", paging.limit)
            .await?;
        let numbered =
            |json: String| Ok(StoredEvent { seq: serde_json::from_str::<Numbered>(&json)?.seq, json });
        Ok(Page {
            items: items.into_iter().map(numbered).collect::<Result<_, Error>>()?,
            has_more,
            as_of_seq,
        })
    }
}
