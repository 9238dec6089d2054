//! The ledger, summed. Only a question about tasks reads its rows; the others read the sums that Postgres keeps.

use chrono::NaiveDate;
use domain::base::ids::TaskId;
use domain::base::money::Microcents;
use domain::base::names::Name;
use serde::Deserialize;

use super::ledger::{CallFilter, DAY};
use super::{Listing, Page, Paging, Scope};
use crate::Error;

/// Money saturates, as it does in the engine: a tenant's own provider reports the counts.
const OF_CALLS: &str = "
    'calls', count(*),
    'input_tokens', coalesce(sum((item.usage ->> 'input_tokens')::bigint), 0),
    'cached_input_tokens', coalesce(sum((item.usage ->> 'cached_input_tokens')::bigint), 0),
    'output_tokens', coalesce(sum((item.usage ->> 'output_tokens')::bigint), 0),
    'spent', least(sum(item.cost), 9e18::bigint),
    'unconfirmed', least(coalesce(sum(item.ask) FILTER (WHERE item.state = 'unconfirmed'), 0), 9e18::bigint)
    )::text FROM model_calls item";

const OF_SUMS: &str = "
    'calls', sum(item.calls),
    'input_tokens', sum(item.input_tokens),
    'cached_input_tokens', sum(item.cached_input_tokens),
    'output_tokens', sum(item.output_tokens),
    'spent', least(sum(item.spent), 9e18::bigint),
    'unconfirmed', least(sum(item.unconfirmed), 9e18::bigint)
    )::text FROM spend_sums item";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dimension {
    Day,
    Agent,
    Model,
    Task,
}

impl Dimension {
    /// The fields of [`SpendRow`] that it sets.
    pub fn fields(self) -> &'static [&'static str] {
        match self {
            Self::Day => &["day"],
            Self::Agent => &["agent"],
            Self::Model => &["provider", "model"],
            Self::Task => &["task_id", "title"],
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct SpendRow {
    pub day: Option<NaiveDate>,
    pub agent: Option<Name>,
    pub provider: Option<Name>,
    pub model: Option<String>,
    pub task_id: Option<TaskId>,
    pub title: Option<String>,
    pub calls: u64,
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub output_tokens: u64,
    pub spent: Microcents,
    pub unconfirmed: Microcents,
}

fn expression(field: &str, is_of_calls: bool) -> String {
    match field {
        "day" if is_of_calls => DAY.to_owned(),
        "agent" => "nullif(item.agent, '')".to_owned(),
        "title" => "(SELECT title FROM tasks WHERE id = item.task_id)".to_owned(),
        column => format!("item.{column}"),
    }
}

impl Listing<'_> {
    fn of_sums(self, filter: &CallFilter) -> Self {
        self.and("item.day >=", filter.from)
            .and("item.day <=", filter.to)
            .and("item.agent =", filter.agent.as_ref().map(Name::to_string))
    }

    /// So that the calls are read task by task, from the first that spent anything on those days.
    fn of_tasks_in_sums(mut self, filter: &CallFilter) -> Self {
        for bound in [">= (SELECT min(first_task)", "<= (SELECT max(last_task)"] {
            self.sql.push(format_args!(
                " AND item.task_id {bound}::uuid FROM spend_sums item WHERE tenant_id = $1"
            ));
            self = self.of_sums(filter);
            self.sql.push(")");
        }
        self
    }
}

impl Scope<'_> {
    /// In the order of the dimensions, of which there is at least one. The cursor counts rows.
    pub async fn spend(
        self,
        by: &[Dimension],
        filter: CallFilter,
        paging: Paging<u32>,
    ) -> Result<Page<SpendRow>, Error> {
        let is_of_calls =
            by.contains(&Dimension::Task) || filter.task_id.is_some() || !filter.states.is_empty();
        let fields =
            || by.iter().flat_map(|it| it.fields()).map(|field| (*field, expression(field, is_of_calls)));
        let named: String = fields().map(|(name, expression)| format!("'{name}', {expression}, ")).collect();
        let groups =
            Vec::from_iter(fields().filter(|(name, _)| *name != "title").map(|(_, it)| it)).join(", ");
        let select = |sums| self.list(&format!("SELECT json_build_object({named}{sums}"));
        let (mut listing, that_count) = match is_of_calls {
            true => (
                select(OF_CALLS).of_tasks_in_sums(&filter).of_calls(filter),
                "item.state IN ('settled', 'unconfirmed')",
            ),
            false => (select(OF_SUMS).of_sums(&filter), "item.calls > 0"),
        };
        listing.sql.push(format_args!(" AND {that_count} GROUP BY {groups}"));
        listing.page(&format!("{groups} OFFSET {}", paging.after.unwrap_or(0)), paging.limit).await
    }
}
