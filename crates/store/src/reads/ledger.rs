//! The ledger's rows, and what runs have cost.

use chrono::NaiveDate;
use domain::base::ids::{CallId, TaskId};
use domain::base::money::Microcents;
use domain::base::names::Name;
use domain::model::tenant::ledger::{CallState, ModelCall};
use serde::Deserialize;

use super::{Listing, Page, Paging, Scope};
use crate::Error;

const CALLS: &str = "SELECT row_to_json(item)::text FROM model_calls item";
pub(super) const DAY: &str = "(item.created_at AT TIME ZONE 'UTC')::date";

#[derive(Debug, Default)]
pub struct CallFilter {
    /// UTC days, both included.
    pub from: Option<NaiveDate>,
    pub to: Option<NaiveDate>,
    pub states: Vec<CallState>,
    pub task_id: Option<TaskId>,
    pub agent: Option<Name>,
}

/// Of the loop runs that ended in one way.
#[derive(Debug, Deserialize)]
pub struct RunCosts {
    /// Or else they were blocked or cancelled.
    pub were_merged: bool,
    pub runs: u64,
    pub spent: Microcents,
}

impl Listing<'_> {
    pub(super) fn of_calls(self, filter: CallFilter) -> Self {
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
}
