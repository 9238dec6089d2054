//! The ledger's rows, and their sums.

use chrono::NaiveDate;
use domain::base::ids::{CallId, TaskId};
use domain::base::money::Microcents;
use domain::base::names::Name;
use domain::model::tenant::ledger::{CallState, ModelCall};
use serde::Deserialize;

use super::{Listing, Page, Paging, Scope};
use crate::Error;

const CALLS: &str = "SELECT row_to_json(item)::text FROM model_calls item";
const DAY: &str = "(item.created_at AT TIME ZONE 'UTC')::date";

#[derive(Debug, Default)]
pub struct CallFilter {
    /// UTC days, both included.
    pub from: Option<NaiveDate>,
    pub to: Option<NaiveDate>,
    pub states: Vec<CallState>,
    pub task_id: Option<TaskId>,
    pub agent: Option<Name>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dimension {
    Day,
    Agent,
    Model,
    Task,
}

impl Dimension {
    /// The fields of [`SpendRow`] that it sets, each with its expression.
    pub fn fields(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Day => &[("day", DAY)],
            Self::Agent => &[("agent", "item.agent")],
            Self::Model => &[("provider", "item.provider"), ("model", "item.model")],
            Self::Task => &[("task_id", "item.task_id"), ("title", "task.title")],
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

/// Of the loop runs that ended in one way.
#[derive(Debug, Deserialize)]
pub struct RunCosts {
    /// Or else they were blocked or cancelled.
    pub were_merged: bool,
    pub runs: u64,
    pub spent: Microcents,
}

/// Money saturates, as it does in the engine: a tenant's own provider reports the counts.
const SUMS: &str = "
    'calls', count(*),
    'input_tokens', coalesce(sum((item.usage ->> 'input_tokens')::bigint), 0),
    'cached_input_tokens', coalesce(sum((item.usage ->> 'cached_input_tokens')::bigint), 0),
    'output_tokens', coalesce(sum((item.usage ->> 'output_tokens')::bigint), 0),
    'spent', least(sum(item.cost), 9e18::bigint),
    'unconfirmed', least(coalesce(sum(item.ask) FILTER (WHERE item.state = 'unconfirmed'), 0), 9e18::bigint)";

impl Listing<'_> {
    fn of_calls(self, filter: CallFilter) -> Self {
        self.and(&format!("{DAY} >="), filter.from)
            .and(&format!("{DAY} <="), filter.to)
            .and_any("item.state =", filter.states.into_iter().map(<&str>::from).collect())
            .and("item.task_id =", filter.task_id.map(|id| id.0))
            .and("item.agent =", filter.agent.map(|agent| agent.to_string()))
    }
}

impl Scope<'_> {
    pub async fn call(self, id: CallId) -> Result<Option<ModelCall>, Error> {
        self.list(CALLS).and("item.id =", Some(id.0)).one().await
    }

    /// Newest first.
    pub async fn calls(self, filter: CallFilter, paging: Paging<CallId>) -> Result<Page<ModelCall>, Error> {
        let listing = self.list(CALLS).and("item.id <", paging.after.map(|id| id.0));
        listing.of_calls(filter).page("item.id DESC", paging.limit).await
    }

    /// For the runs that ended on these UTC days. One that is done without a pull request is left out.
    pub async fn run_costs(
        self,
        from: Option<NaiveDate>,
        to: Option<NaiveDate>,
    ) -> Result<Vec<RunCosts>, Error> {
        const ENDED_ON: &str = "(item.updated_at AT TIME ZONE 'UTC')::date";
        let select = "
            SELECT json_build_object(
                'were_merged', item.status = 'completed', 'runs', count(*), 'spent', least(sum(item.spent), 9e18::bigint)
            )::text FROM tasks item";
        let mut listing =
            self.list(select).and(&format!("{ENDED_ON} >="), from).and(&format!("{ENDED_ON} <="), to);
        listing.sql.push(
            " AND item.type = 'loop_run' AND item.parent_id IS NULL
              AND (item.status IN ('failed', 'cancelled') OR item.status = 'completed' AND item.run ->> 'pull' IS NOT NULL)
              GROUP BY item.status = 'completed'",
        );
        Ok(listing.page("1", u32::MAX).await?.items)
    }

    /// In the order of the dimensions, of which there is at least one. The cursor counts rows.
    pub async fn spend(
        self,
        by: &[Dimension],
        filter: CallFilter,
        paging: Paging<u32>,
    ) -> Result<Page<SpendRow>, Error> {
        let fields = || by.iter().flat_map(|dimension| dimension.fields());
        let named: String = fields().map(|(name, expression)| format!("'{name}', {expression}, ")).collect();
        let groups = fields().map(|(_, expression)| *expression).collect::<Vec<_>>().join(", ");
        // Postgres drops the join unless a title is wanted.
        let select = format!(
            "SELECT json_build_object({named}{SUMS})::text
             FROM model_calls item LEFT JOIN tasks task ON task.id = item.task_id"
        );
        let mut listing = self.list(&select).of_calls(filter);
        listing.sql.push(" AND item.state IN ('settled', 'unconfirmed') GROUP BY ").push(&groups);
        listing.page(&format!("{groups} OFFSET {}", paging.after.unwrap_or(0)), paging.limit).await
    }
}
