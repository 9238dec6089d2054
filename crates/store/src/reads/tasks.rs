use domain::base::ids::TaskId;
use domain::base::input::check_storable;
use domain::base::names::{Name, RepoName};
use domain::base::status::Status;
use domain::model::run::RunStatus;
use domain::model::task::{Brief, Priority, Task, TaskKind};
use domain::model::team::Purpose;
use domain::protocol::host::PriorResult;
use serde_json::{Value, json};

use super::board::{self, BoardColumn, LIVE_COLUMN};
use super::{Listing, Page, Paging, Scope};
use crate::{Error, rows};

const TASKS: &str = "
    SELECT json_build_array(item, brief)::text
    FROM tasks item JOIN briefs brief ON (brief.tenant_id, brief.task_id) = (item.tenant_id, item.id)";

#[derive(Debug, Clone, Default)]
pub struct TaskFilter {
    pub statuses: Vec<Status>,
    pub column: Option<BoardColumn>,
    /// Each must be in the title or the ticket's id, or be one end of the id.
    pub words: Vec<String>,
    pub kind: Option<TaskKind>,
    pub priority: Option<Priority>,
    pub purpose: Option<Purpose>,
    pub is_top_level: bool,
    pub assigned_to: Option<Name>,
    pub parent_id: Option<TaskId>,
    pub forked_from: Option<TaskId>,
    /// Of a loop run.
    pub developer: Option<Name>,
    /// Top-level keys, and their values as text.
    pub metadata: Vec<(String, String)>,
    pub run_statuses: Vec<RunStatus>,
    pub run_repo: Option<RepoName>,
    pub workflow: Option<Name>,
}

impl TaskFilter {
    /// Whether it keeps to live tasks, or to one task's children.
    pub(super) fn has_few_candidates(&self) -> bool {
        self.parent_id.is_some()
            || self.column.is_some_and(|column| column != BoardColumn::Ended)
            || !self.statuses.is_empty() && !self.statuses.iter().any(|status| status.has_ended())
    }
}

impl Listing<'_> {
    pub(super) fn of_tasks(self, filter: TaskFilter) -> Self {
        let mut listing = self
            .and_any("item.status =", filter.statuses.into_iter().map(<&str>::from).collect())
            .and_any(
                "item.status =",
                filter.column.map_or(Vec::new(), |it| board::statuses(it == BoardColumn::Ended)),
            )
            .and(
                &format!("{LIVE_COLUMN} ="),
                filter.column.filter(|it| *it != BoardColumn::Ended).map(<&str>::from),
            )
            .and("item.priority =", filter.priority.map(<&str>::from))
            .and("item.type =", filter.kind.map(<&str>::from))
            .and(
                "coalesce(item.progress -> 'team' ->> 'purpose', 'task') =",
                filter.purpose.map(<&str>::from),
            )
            .and("item.assigned_to =", filter.assigned_to.map(|agent| agent.to_string()))
            .and("item.parent_id =", filter.parent_id.map(|id| id.0))
            // A fork is younger than its original, which bounds the search.
            .and("item.id >", filter.forked_from.map(|id| id.0))
            .and(
                "item.progress -> 'forked_from' ->> 'task_id' =",
                filter.forked_from.map(|id| id.to_string()),
            )
            .and("item.run ->> 'developer' =", filter.developer.map(|agent| agent.to_string()))
            .and_any("item.run ->> 'status' =", filter.run_statuses.into_iter().map(<&str>::from).collect())
            .and("item.progress -> 'flow' ->> 'workflow' =", filter.workflow.map(|id| id.to_string()))
            .and("item.run ->> 'repo' =", filter.run_repo.map(|repo| repo.to_string()));
        if filter.is_top_level {
            listing.sql.push(" AND item.parent_id IS NULL");
        }
        listing = filter.words.iter().fold(listing, |listing, word| listing.with_word(word));
        for (key, text) in filter.metadata {
            // The index holds values as JSON, where the text may have been a string or not.
            let parsed = serde_json::from_str(&text).ok().filter(|it| check_storable(it).is_ok());
            let parsed = parsed.unwrap_or(Value::from(text.as_str()));
            let [string, other] = [json!({&key: text}), json!({&key: parsed})].map(|it| it.to_string());
            let sql = listing.sql.push(" AND brief.metadata::text <> '{}' AND (brief.metadata::jsonb @> ");
            sql.push_bind(string)
                .push("::jsonb OR brief.metadata::jsonb @> ")
                .push_bind(other)
                .push("::jsonb)");
            sql.push(" AND brief.metadata ->> ").push_bind(key).push(" = ").push_bind(text);
        }
        listing
    }
}

impl<'a> Scope<'a> {
    pub(super) fn tasks_after(self, filter: TaskFilter, after: Option<TaskId>) -> Listing<'a> {
        self.list(TASKS).and("item.id <", after.map(|id| id.0)).of_tasks(filter)
    }

    pub async fn task(self, id: TaskId) -> Result<Option<(Task, Brief)>, Error> {
        self.list(TASKS).and("item.id =", Some(id.0)).one().await
    }

    /// Newest first.
    pub async fn tasks(
        self,
        filter: TaskFilter,
        paging: Paging<TaskId>,
    ) -> Result<Page<(Task, Brief)>, Error> {
        self.tasks_after(filter, paging.after).page_of_readable("item.id DESC", paging.limit).await
    }

    /// The latest few, of the last month.
    pub async fn lately_blocked_runs(self, repo: &RepoName) -> Result<Vec<Task>, Error> {
        let (statuses, run_statuses) = (vec![Status::Failed], vec![RunStatus::Blocked]);
        let filter = TaskFilter {
            statuses,
            kind: Some(TaskKind::LoopRun),
            run_statuses,
            run_repo: Some(repo.clone()),
            ..TaskFilter::default()
        };
        let mut listing = self.list("SELECT row_to_json(item)::text FROM tasks item").of_tasks(filter);
        listing.sql.push(" AND item.updated_at > now() - interval '30 days'");
        Ok(listing.page_of_readable("item.id DESC", 50).await?.items)
    }

    /// What these tasks came to, oldest first.
    pub async fn results(self, tasks: &[TaskId]) -> Result<Vec<PriorResult>, Error> {
        let sql = "
            SELECT json_build_object('title', title, 'result', coalesce(result, error ->> 'message', status))::text
            FROM tasks WHERE tenant_id = $1 AND id = ANY($2) ORDER BY id";
        let ids: Vec<_> = tasks.iter().map(|id| id.0).collect();
        rows::read_all(
            &sqlx::query_scalar(sql)
                .bind(self.tenant.0)
                .bind(ids)
                .fetch_all(&mut *self.for_lookup().await?)
                .await?,
        )
    }
}
