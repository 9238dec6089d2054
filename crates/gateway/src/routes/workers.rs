use std::collections::BTreeSet;

use axum::extract::State;
use domain::command::OperatorCommand;
use domain::names::Name;
use domain::remote::Capacity;
use engine::PoolStatus;
use secrets::{hash_key, new_key};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::App;
use crate::extract::{PageQuery, Path, Query};
use crate::problem::Result;
use crate::submit::{Rendered, Submission};
use crate::views::Page;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_workers)).routes(routes!(issue_worker_key))
}

#[derive(Serialize, ToSchema)]
struct WorkerView {
    name: String,
    /// False for the leading server's own pool.
    remote: bool,
    #[schema(inline)]
    status: WorkerStatus,
    labels: BTreeSet<Name>,
    /// That it is reserved for.
    tenant: Option<Name>,
    capacity: Capacity,
    busy: Capacity,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum WorkerStatus {
    Ready,
    Draining,
    /// Its jobs wait for it until `workers.grace_seconds` are over.
    OutOfTouch,
}

/// List the workers.
#[utoipa::path(
    get, path = "/v1/workers", tag = "server", security(("bearer" = ["operator"])),
    params(PageQuery), responses((status = OK, body = Page<WorkerView>))
)]
async fn list_workers(State(app): State<App>, Query(page): Query<PageQuery>) -> Result<Rendered> {
    let view =
        |(place, PoolStatus { offer, busy, is_remote, is_connected, is_draining }): (usize, PoolStatus)| {
            let status = match (is_connected, is_draining) {
                (false, _) => WorkerStatus::OutOfTouch,
                (_, true) => WorkerStatus::Draining,
                _ => WorkerStatus::Ready,
            };
            let view = WorkerView {
                name: offer.name,
                remote: is_remote,
                status,
                labels: offer.labels,
                tenant: offer.tenant,
                capacity: offer.capacity,
                busy,
            };
            (format!("{place:06}"), view)
        };
    Ok(Rendered::ok(Page::slice(
        app.engine.pools().into_iter().enumerate().map(view),
        page.paging::<String, _>()?,
        0,
    )))
}

#[derive(Serialize, ToSchema)]
struct WorkerKeyView<'a> {
    /// Shown only now.
    key: &'a str,
}

/// Make the key for workers that take only this tenant's work. It replaces the last, whose workers are sent away.
#[utoipa::path(
    post, path = "/v1/tenants/{id}/worker-key", tag = "tenants", security(("bearer" = ["operator"])),
    responses((status = CREATED, body = WorkerKeyView))
)]
async fn issue_worker_key(Path(id): Path<Name>, request: Submission) -> Result<Rendered> {
    request.expect_no_fields()?;
    let key = new_key();
    let command = OperatorCommand::IssueWorkerKey { hash: hash_key(&key) };
    request.as_operator(id, command, move |_| Some(Rendered::ok(WorkerKeyView { key: &key }).created())).await
}
