use std::sync::Arc;

use crate::api::configuration::definitions::Entry;
use axum::extract::State;
use domain::base::ids::TaskId;
use domain::base::names::Name;
use domain::model::evolve::bank::Case;
use domain::protocol::definition::{Definition, DefinitionName};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::api::Routes;
use crate::api::configuration::definitions;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::{CaseView, Page};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_cases)).routes(routes!(put_case, get_case, delete_case))
}

/// A whole case, or `from_task` with any of a case's fields.
#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it describes the body, which is read as a `Case` once it is whole")]
enum NewCase {
    Whole(Box<Case>),
    Saved { from_task: TaskId, check: Option<Vec<String>>, held_out: Option<bool> },
}

/// Create or replace an evaluation case.
#[utoipa::path(
    put, path = "/v1/cases/{id}", tag = "bank", security(("bearer" = ["admin"])),
    request_body = NewCase, responses((status = OK, body = CaseView), (status = CREATED, body = CaseView))
)]
async fn put_case(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    let body = prepare(Entry::of(&caller, &request)?, &id).await?;
    definitions::put(&caller, &request, DefinitionName::Case(id), body).await
}

pub async fn prepare(mut entry: Entry<'_>, id: &Name) -> Result<Definition> {
    if let Ok(task) = TaskId::deserialize(&entry.body["from_task"]) {
        let mut whole = drawn_from(entry.app, entry.caller, task).await?;
        entry.body.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        json_patch::merge(&mut whole, &entry.body);
        entry.body = whole;
    }
    let case: Case = entry.decode("id", id.as_str())?;
    case.check()?;
    Ok(Definition::Case(Arc::new(case)))
}

async fn drawn_from(app: &App, caller: &Caller, id: TaskId) -> Result<Value> {
    let (task, brief) = caller
        .reads(app)
        .task(id)
        .await?
        .ok_or_else(|| Problem::invalid("from_task", format!("no task is {id}")))?;
    if let Some(run) = task.stage_of() {
        return Err(Problem::invalid("from_task", format!("that task is a stage; give its run, {run}")));
    }
    let (repo, commit) = task
        .workspace
        .repo
        .as_ref()
        .zip(task.workspace.files.base.as_ref())
        .ok_or_else(|| Problem::invalid("from_task", "that task has not checked out a repository"))?;
    let body = brief.ticket.and_then(|ticket| ticket.body).unwrap_or(brief.description);
    let criteria: String =
        brief.acceptance_criteria.iter().map(|criterion| format!("\n- {criterion}")).collect();
    Ok(json!({
        "agent": task.run.as_ref().map(|run| &run.developer).or(task.assigned_to.as_ref()),
        "brief": format!("{}\n\n{body}{criteria}", task.title).trim_end(),
        "repo": repo,
        "commit": commit,
        "check": caller.tenant_state(app)?.repo(repo)?.verify_commands(),
    }))
}

/// Show a case.
#[utoipa::path(get, path = "/v1/cases/{id}", tag = "bank", security(("bearer" = ["viewer"])), responses((status = OK, body = CaseView)))]
async fn get_case(State(app): State<App>, caller: Caller, Path(id): Path<Name>) -> Result<Rendered> {
    definitions::get(&app, &caller, &DefinitionName::Case(id))
}

/// List the cases.
#[utoipa::path(
    get, path = "/v1/cases", tag = "bank", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<CaseView>))
)]
async fn list_cases(
    State(app): State<App>,
    caller: Caller,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    definitions::list(&app, &caller, "case", &page)
}

/// Delete a case.
#[utoipa::path(delete, path = "/v1/cases/{id}", tag = "bank", security(("bearer" = ["admin"])), responses((status = NO_CONTENT)))]
async fn delete_case(caller: Caller, Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    definitions::delete(&caller, &request, DefinitionName::Case(id)).await
}
