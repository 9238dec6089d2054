//! Finding tasks: the list, its filters, and the counts of a board.

use axum::extract::State;
use domain::base::ids::TaskId;
use domain::base::input::check_text;
use domain::base::limits::MAX_TITLE_BYTES;
use domain::base::names::Name;
use domain::model::task::{Priority, TaskKind};
use domain::model::team::Purpose;
use serde::{Deserialize, Serialize};
use store::{BoardColumn, TaskFilter};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::api::Routes;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Query, each_of};
use crate::http::problem::Result;
use crate::http::submit::Rendered;
use crate::views::{Page, TaskView};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_tasks)).routes(routes!(count_columns))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct TaskQuery {
    /// Words that must each be in the title or the ticket's id, in either case, or be 8 or more of the id's first or last characters.
    q: Option<String>,
    #[param(inline)]
    r#type: Option<TaskKind>,
    #[param(inline)]
    kind: Option<Purpose>,
    #[param(inline)]
    priority: Option<Priority>,
    #[param(value_type = Option<String>)]
    assigned_to: Option<Name>,
    #[param(value_type = Option<Uuid>)]
    parent_id: Option<TaskId>,
    #[param(value_type = Option<Uuid>)]
    forked_from: Option<TaskId>,
    /// If true, only the tasks that have no parent.
    top_level: Option<bool>,
}

impl TaskQuery {
    fn filter(self) -> Result<TaskFilter> {
        let Self { q, r#type: kind, kind: purpose, priority, assigned_to, parent_id, forked_from, top_level } =
            self;
        let q = q.filter(|q| !q.trim().is_empty());
        q.iter().try_for_each(|q| check_text("q", q, MAX_TITLE_BYTES))?;
        let words = q.iter().flat_map(|q| q.split_whitespace()).map(str::to_owned).collect();
        let is_top_level = top_level.unwrap_or(false);
        Ok(TaskFilter {
            words,
            kind,
            purpose,
            priority,
            assigned_to,
            parent_id,
            forked_from,
            is_top_level,
            ..TaskFilter::default()
        })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct StandingQuery {
    /// Comma-separated.
    status: Option<String>,
    column: Option<BoardColumn>,
}

/// List tasks, newest first.
#[utoipa::path(
    get, path = "/v1/tasks", tag = "tasks", security(("bearer" = ["viewer"])),
    params(StandingQuery, TaskQuery, PageQuery, ("metadata.KEY" = Option<String>, Query, description = "Any number of these, such as `metadata.team=web`.")),
    responses((status = OK, body = Page<TaskView>))
)]
async fn list_tasks(
    State(app): State<App>,
    caller: Caller,
    Query(StandingQuery { status, column }): Query<StandingQuery>,
    Query(query): Query<TaskQuery>,
    Query(page): Query<PageQuery>,
    Query(all): Query<Vec<(String, String)>>,
) -> Result<Rendered> {
    let metadata = all
        .into_iter()
        .filter_map(|(name, value)| Some((name.strip_prefix("metadata.")?.to_owned(), value)))
        .collect();
    let filter =
        TaskFilter { statuses: each_of("status", status.as_deref())?, column, metadata, ..query.filter()? };
    let found =
        Box::pin(caller.reads(&app).search(filter, page.paging::<Uuid, _>()?, caller.tenant_state(&app)?))
            .await?;
    Ok(Rendered::ok(Page::of(
        found,
        |(task, _)| task.id.to_string(),
        |(task, brief)| TaskView::new(task, brief),
    )))
}

#[derive(Serialize, ToSchema)]
struct ColumnCounts {
    needs_person: u64,
    queued: u64,
    working: u64,
    waiting: u64,
}

/// Count the live tasks in each `column`.
#[utoipa::path(
    get, path = "/v1/board", tag = "tasks", security(("bearer" = ["viewer"])),
    params(TaskQuery), responses((status = OK, body = ColumnCounts))
)]
async fn count_columns(
    State(app): State<App>,
    caller: Caller,
    Query(query): Query<TaskQuery>,
) -> Result<Rendered> {
    use BoardColumn::*;

    let counts = caller.reads(&app).count_columns(query.filter()?).await?;
    let [needs_person, queued, working, waiting] = [NeedsPerson, Queued, Working, Waiting]
        .map(|wanted| counts.iter().find(|(column, _)| *column == wanted).map_or(0, |(_, count)| *count));
    Ok(Rendered::ok(ColumnCounts { needs_person, queued, working, waiting }))
}
