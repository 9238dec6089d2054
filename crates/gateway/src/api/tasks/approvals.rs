use crate::views::History;
use axum::extract::State;
use domain::Refusal;
use domain::base::ids::{ApprovalId, TaskId};
use domain::base::names::RepoName;
use domain::model::run::Gate;
use domain::model::task::approval::Action;
use domain::model::task::approval::{Approval, Choice};
use domain::protocol::command::UserCommand;
use domain::state::answer::Answer;
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use store::ApprovalFilter;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use uuid::Uuid;

use crate::api::Routes;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{OrderQuery, PageQuery, Path, Query, each_of};
use crate::http::problem::Result;
use crate::http::submit::{Rendered, Submission};
use crate::views::{ApprovalView, Page};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_approvals))
        .routes(routes!(get_approval))
        .routes(routes!(approve))
        .routes(routes!(reject))
        .routes(routes!(request_changes))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ApprovalQuery {
    /// Comma-separated.
    status: Option<String>,
    #[param(value_type = Option<Uuid>)]
    task_id: Option<TaskId>,
    #[param(value_type = Option<Uuid>)]
    run_id: Option<TaskId>,
}

async fn viewer(
    app: &App,
    caller: &Caller,
    shown: &[Approval],
) -> Result<impl Fn(&Approval) -> ApprovalView + use<>> {
    let (tenant_state, by, mut histories) =
        (caller.tenant_state(app)?, caller.principal(app)?, BTreeMap::new());
    for repo in BTreeSet::from_iter(shown.iter().filter_map(repo_to_start_on)) {
        histories.insert(
            repo.clone(),
            History::of(
                caller.reads(app).past_runs(repo, History::RUNS).await?,
                tenant_state.repo(repo).is_ok_and(|it| it.forge.is_some()),
            ),
        );
    }
    Ok(move |approval: &Approval| ApprovalView {
        history: repo_to_start_on(approval).and_then(|repo| histories.get(repo)?.clone()),
        ..ApprovalView::new(approval, domain::choices(&tenant_state, &by, approval))
    })
}

fn repo_to_start_on(approval: &Approval) -> Option<&RepoName> {
    match &approval.action {
        Action::Start(start) if start.gate == Gate::BeforeDev && approval.decided_at.is_none() => {
            Some(&start.repo)
        }
        _ => None,
    }
}

/// List approvals.
#[utoipa::path(
    get, path = "/v1/approvals", tag = "approvals", security(("bearer" = ["viewer"])),
    params(ApprovalQuery, OrderQuery, PageQuery), responses((status = OK, body = Page<ApprovalView>))
)]
async fn list_approvals(
    State(app): State<App>,
    caller: Caller,
    Query(ApprovalQuery { status, task_id, run_id }): Query<ApprovalQuery>,
    Query(OrderQuery { order }): Query<OrderQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let filter = ApprovalFilter { statuses: each_of("status", status.as_deref())?, task_id, run_id };
    let found =
        caller.reads(&app).approvals(filter, order.unwrap_or_default(), page.paging::<Uuid, _>()?).await?;
    let view = viewer(&app, &caller, &found.items).await?;
    Ok(Rendered::ok(Page::of(found, |approval| approval.id.to_string(), view)))
}

/// Show an approval, with the exact action that it is about.
#[utoipa::path(
    get, path = "/v1/approvals/{id}", tag = "approvals", security(("bearer" = ["viewer"])),
    responses((status = OK, body = ApprovalView))
)]
async fn get_approval(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<ApprovalId>,
) -> Result<Rendered> {
    let approval = caller.reads(&app).approval(id).await?.ok_or(Refusal::NotFound("approval"))?;
    Ok(Rendered::ok(viewer(&app, &caller, std::slice::from_ref(&approval)).await?(&approval)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Remark {
    comment: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Consent {
    comment: Option<String>,
    /// Only for a workflow's gate, whose output then has it. A gate of the type `input` needs one.
    payload: Option<Value>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ChangeRequest {
    /// What the agent is to change.
    comment: String,
}

async fn decide(
    caller: &Caller,
    request: &Submission,
    approval: ApprovalId,
    choice: Choice,
    Consent { comment, payload }: Consent,
) -> Result<Rendered> {
    let render = |answer: &Answer| {
        let Answer::Approval(approval) = answer else { return None };
        Some(Rendered::ok(ApprovalView::new(approval, Vec::new())))
    };
    request.as_user(caller, UserCommand::Decide { approval, choice, comment, payload }, render).await
}

/// Let exactly this action happen, once. The first decision wins, and a later one gets 409.
///
/// Deciding takes an approver. A member decides only what their own session asks because of its own `autonomy`.
#[utoipa::path(
    post, path = "/v1/approvals/{id}/approve", tag = "approvals", security(("bearer" = ["member"])),
    request_body = Option<Consent>, responses((status = OK, body = ApprovalView))
)]
async fn approve(caller: Caller, Path(id): Path<ApprovalId>, request: Submission) -> Result<Rendered> {
    decide(&caller, &request, id, Choice::Approve, request.decode()?).await
}

/// Refuse the action. An agent is told so, with the comment; a run ends; a task that is out of budget fails.
#[utoipa::path(
    post, path = "/v1/approvals/{id}/reject", tag = "approvals", security(("bearer" = ["member"])),
    request_body = Option<Remark>, responses((status = OK, body = ApprovalView))
)]
async fn reject(caller: Caller, Path(id): Path<ApprovalId>, request: Submission) -> Result<Rendered> {
    let Remark { comment } = request.decode()?;
    decide(&caller, &request, id, Choice::Reject, Consent { comment, payload: None }).await
}

/// Send a tool call or a push back to the agent, with what to change.
#[utoipa::path(
    post, path = "/v1/approvals/{id}/request-changes", tag = "approvals", security(("bearer" = ["member"])),
    request_body = ChangeRequest, responses((status = OK, body = ApprovalView))
)]
async fn request_changes(
    caller: Caller,
    Path(id): Path<ApprovalId>,
    request: Submission,
) -> Result<Rendered> {
    let ChangeRequest { comment } = request.decode()?;
    decide(&caller, &request, id, Choice::RequestChanges, Consent { comment: Some(comment), payload: None })
        .await
}
