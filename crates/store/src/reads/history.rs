//! What became of a repository's earlier tickets.

use domain::base::money::Microcents;
use domain::base::names::RepoName;
use serde::Deserialize;

use super::Scope;
use crate::Error;

#[derive(Debug, Deserialize)]
pub struct PastRun {
    pub spent: Microcents,
    pub was_merged: bool,
}

impl Scope<'_> {
    /// The latest that have been done or have cost money, without backtests' runs and people's own pull requests.
    pub async fn past_runs(self, repo: &RepoName, most: u32) -> Result<Vec<PastRun>, Error> {
        let select = "
            SELECT json_build_object(
                'spent', item.spent, 'was_merged', item.status = 'completed' AND item.run ->> 'pull' IS NOT NULL
            )::text FROM tasks item";
        let mut listing = self.list(select).and("item.run ->> 'repo' =", Some(repo.to_string()));
        listing.sql.push(
            " AND item.type = 'loop_run' AND item.parent_id IS NULL AND (item.spent > 0 OR item.status = 'completed')
              AND item.status IN ('completed', 'failed', 'cancelled') AND NOT jsonb_exists(item.run::jsonb, 'handed_over')",
        );
        Ok(listing.page("item.id DESC", most).await?.items)
    }
}
