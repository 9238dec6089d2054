//! What became of each week's tickets.

use chrono::{NaiveDate, NaiveTime};
use domain::base::money::Microcents;
use domain::base::names::RepoName;
use serde::{Deserialize, Serialize};
use sqlx::types::Uuid;
use utoipa::ToSchema;

use super::Scope;
use crate::Error;

/// The tickets that came in one week for one repository, as they stand now.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Week {
    /// Its Monday, in UTC.
    pub week: NaiveDate,
    pub repo: RepoName,
    pub tickets: u64,
    pub merged: u64,
    /// Those to whose branch nobody else pushed.
    pub merged_unedited: u64,
    /// Those for which the server opened a revert, since they turned the default branch red.
    pub reverted: u64,
    /// From the ticket to the first push.
    pub median_seconds_to_pull_request: Option<u64>,
    /// Of each ticket's waits for people, together.
    pub median_seconds_waiting: Option<u64>,
    /// Of all the tickets, merged or not.
    pub cost_microcents: Microcents,
}

// The server asks the forge for rebases, and those move the branch too.
const WEEKS: &str = "
    SELECT json_build_object(
        'week', week, 'repo', repo, 'tickets', count(*),
        'merged', count(*) FILTER (WHERE is_merged),
        'merged_unedited', count(*) FILTER (
            WHERE is_merged AND proposed_at IS NOT NULL
              AND moves_by_others <= (item.run -> 'pull' ->> 'rebases')::int
        ),
        'reverted', count(*) FILTER (WHERE item.id IN (
            SELECT run_id FROM tasks WHERE tenant_id = $1 AND type = 'revert' AND status = 'completed'
        )),
        'median_seconds_to_pull_request', percentile_cont(0.5) WITHIN GROUP (
            ORDER BY abs(extract(epoch FROM proposed_at - item.created_at))
        )::bigint,
        'median_seconds_waiting', percentile_cont(0.5) WITHIN GROUP (
            ORDER BY waited_ms / 1000
                + greatest(0, extract(epoch FROM now() - waiting_since))
        )::bigint,
        'cost_microcents', least(sum(item.spent + item.unconfirmed), 9e18::bigint)
    )::text FROM tasks item, LATERAL (
        SELECT date_trunc('week', item.created_at AT TIME ZONE 'UTC')::date AS week, item.run ->> 'repo' AS repo,
            item.status = 'completed' AND item.run ->> 'pull' IS NOT NULL AS is_merged
    ) facts, json_to_record(item.run -> 'course') AS course(
        proposed_at timestamptz, waited_ms float8, waiting_since timestamptz, moves_by_others int
    )";

impl Scope<'_> {
    /// The latest first, without backtests' runs and people's own pull requests.
    pub async fn weeks_since(self, monday: NaiveDate) -> Result<Vec<Week>, Error> {
        // An id starts with its time, so the index passes over what is older.
        let start_ms = monday.and_time(NaiveTime::MIN).and_utc().timestamp_millis();
        let first = Uuid::from_u128(u128::from(start_ms.unsigned_abs()) << 80);
        let mut listing = self.list(WEEKS).and("item.id >=", Some(first)).and("week >=", Some(monday));
        listing.sql.push(
            " AND item.type = 'loop_run' AND item.parent_id IS NULL AND NOT jsonb_exists(item.run::jsonb, 'handed_over')
              GROUP BY week, repo",
        );
        Ok(listing.page("week DESC, repo", u32::MAX).await?.items)
    }
}
