use domain::host::PriorResult;
use domain::ids::TaskId;
use domain::input::check_storable;
use domain::names::{Name, RepoName};
use domain::run::RunStatus;
use domain::status::Status;
use domain::task::{Brief, Task, TaskKind};
use serde_json::{Value, json};

use super::{Page, Paging, Scope};
use crate::{Error, parse_rows};

const TASKS: &str = "
    SELECT json_build_array(item, brief)::text
    FROM tasks item JOIN briefs brief ON (brief.tenant_id, brief.task_id) = (item.tenant_id, item.id)";

#[derive(Debug, Default)]
pub struct TaskFilter {
    pub statuses: Vec<Status>,
    pub kind: Option<TaskKind>,
    pub assigned_to: Option<Name>,
    pub parent_id: Option<TaskId>,
    /// Top-level keys, and their values as text.
    pub metadata: Vec<(String, String)>,
    pub run_statuses: Vec<RunStatus>,
    pub run_repo: Option<RepoName>,
}

impl Scope<'_> {
    pub async fn task(self, id: TaskId) -> Result<Option<(Task, Brief)>, Error> {
        self.list(TASKS).and("item.id =", Some(id.0)).one().await
    }

    /// Newest first.
    pub async fn tasks(
        self,
        filter: TaskFilter,
        paging: Paging<TaskId>,
    ) -> Result<Page<(Task, Brief)>, Error> {
        let mut listing = self
            .list(TASKS)
            .and("item.id <", paging.after.map(|id| id.0))
            .and_any("item.status =", filter.statuses.into_iter().map(<&str>::from).collect())
            .and("item.type =", filter.kind.map(<&str>::from))
            .and("item.assigned_to =", filter.assigned_to.map(|agent| agent.to_string()))
            .and("item.parent_id =", filter.parent_id.map(|id| id.0))
            .and_any("item.run ->> 'status' =", filter.run_statuses.into_iter().map(<&str>::from).collect())
            .and("item.run ->> 'repo' =", filter.run_repo.map(|repo| repo.to_string()));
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
        listing.page("item.id DESC", paging.limit).await
    }

    /// What these tasks came to, oldest first.
    pub async fn results(self, tasks: &[TaskId]) -> Result<Vec<PriorResult>, Error> {
        let sql = "
            SELECT json_build_object('title', title, 'result', coalesce(result, error ->> 'message', status))::text
            FROM tasks WHERE tenant_id = $1 AND id = ANY($2) ORDER BY id";
        let ids: Vec<_> = tasks.iter().map(|id| id.0).collect();
        parse_rows(&sqlx::query_scalar(sql).bind(self.tenant.0).bind(ids).fetch_all(self.pool).await?)
    }
}
