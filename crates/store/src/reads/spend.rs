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
    'unconfirmed', least(coalesce(sum(item.ask) FILTER (WHERE item.state = 'unconfirmed'), 0), 9e18::bigint)";
const THAT_COUNT: &str = " AND item.state IN ('settled', 'unconfirmed')";

const OF_SUMS: &str = "
    'calls', sum(item.calls),
    'input_tokens', sum(item.input_tokens),
    'cached_input_tokens', sum(item.cached_input_tokens),
    'output_tokens', sum(item.output_tokens),
    'spent', least(sum(item.spent), 9e18::bigint),
    'unconfirmed', least(sum(item.unconfirmed), 9e18::bigint)";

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

/// Of a row of the ledger, or of the sums.
fn expression(field: &str, is_of_calls: bool) -> String {
    match field {
        "day" if is_of_calls => DAY.to_owned(),
        "agent" => "nullif(item.agent, '')".to_owned(),
        "title" => "(SELECT title FROM tasks WHERE id = item.task_id)".to_owned(),
        column => format!("item.{column}"),
    }
}

/// The fields by which rows are told apart and sorted.
fn keys(by: &[Dimension]) -> impl Iterator<Item = &'static str> {
    by.iter().flat_map(|dimension| dimension.fields()).copied().filter(|field| *field != "title")
}

fn groups(by: &[Dimension], is_of_calls: bool) -> String {
    Vec::from_iter(keys(by).map(|field| expression(field, is_of_calls))).join(", ")
}

fn row(by: &[Dimension], is_of_calls: bool) -> String {
    let fields = by.iter().flat_map(|dimension| dimension.fields());
    let named: String =
        fields.map(|field| format!("'{field}', {}, ", expression(field, is_of_calls))).collect();
    format!("json_build_object({named}{})::text", if is_of_calls { OF_CALLS } else { OF_SUMS })
}

impl Listing<'_> {
    fn of_sums(self, filter: &CallFilter) -> Self {
        self.and("item.day >=", filter.from)
            .and("item.day <=", filter.to)
            .and("item.agent =", filter.agent.as_ref().map(Name::to_string))
            .and("item.calls >", Some(0))
    }
}

impl<'a> Scope<'a> {
    /// In the order of the dimensions, of which there is at least one. The cursor counts rows.
    pub async fn spend(
        self,
        by: &[Dimension],
        filter: CallFilter,
        paging: Paging<u32>,
    ) -> Result<Page<SpendRow>, Error> {
        let skipped = paging.after.unwrap_or(0);
        let (listing, order) = match by.iter().position(|dimension| *dimension == Dimension::Task) {
            Some(place) if filter.task_id.is_none() => {
                self.task_by_task(by, place, filter, u64::from(skipped) + u64::from(paging.limit) + 1)
            }
            _ => {
                let is_of_calls = filter.task_id.is_some() || !filter.states.is_empty();
                let table = if is_of_calls { "model_calls" } else { "spend_sums" };
                let listing = self.list(&format!("SELECT {} FROM {table} item", row(by, is_of_calls)));
                let mut listing =
                    if is_of_calls { listing.of_calls(filter) } else { listing.of_sums(&filter) };
                let (counted, groups) = (if is_of_calls { THAT_COUNT } else { "" }, groups(by, is_of_calls));
                listing.sql.push(format_args!("{counted} GROUP BY {groups}"));
                (listing, groups)
            }
        };
        listing.page(&format!("{order} OFFSET {skipped}"), paging.limit).await
    }

    /// The sums give the groups of the dimensions before `place`, and between which tasks each lies. Its calls are then
    /// read in the order of their tasks, and only until there are `most` rows. Returns the sort too.
    fn task_by_task(
        self,
        by: &[Dimension],
        place: usize,
        filter: CallFilter,
        most: u64,
    ) -> (Listing<'a>, String) {
        let (outer, inner) = by.split_at(place);
        let selected = |by, is_of_calls| -> String {
            keys(by).map(|field| format!("{} AS {field}, ", expression(field, is_of_calls))).collect()
        };
        let select = format!(
            "SELECT found.row FROM (
                SELECT {}min(first_task)::uuid AS first_task, max(last_task)::uuid AS last_task FROM spend_sums item",
            selected(outer, false)
        );
        let mut listing = self.list(&select).of_sums(&filter);
        if !outer.is_empty() {
            listing.sql.push(format_args!(" GROUP BY {0} ORDER BY {0}", groups(outer, false)));
        }
        listing.sql.push(format_args!(
            ") part, LATERAL (
                SELECT {}{} AS row FROM model_calls item
                WHERE item.tenant_id = $1 AND item.task_id BETWEEN part.first_task AND part.last_task{THAT_COUNT}",
            selected(inner, true),
            row(by, true)
        ));
        for field in keys(outer) {
            listing
                .sql
                .push(format_args!(" AND {} IS NOT DISTINCT FROM part.{field}", expression(field, true)));
        }
        listing = listing.of_calls(filter);
        let groups = groups(&[inner, outer].concat(), true);
        listing.sql.push(format_args!(" GROUP BY {groups} ORDER BY {groups} LIMIT {most}) found"));
        let sort = keys(outer)
            .map(|field| format!("part.{field}"))
            .chain(keys(inner).map(|field| format!("found.{field}")));
        (listing, Vec::from_iter(sort).join(", "))
    }
}
