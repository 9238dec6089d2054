//! A run on a person's own pull request.

use axum::http::StatusCode;
use domain::base::money::Usd;
use domain::base::names::RepoName;
use domain::model::run::NewRun;
use domain::model::run::handover::Only;
use domain::protocol::command::UserCommand;
use forge::{Asked, Handing};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::loop_runs::show_run;
use crate::api::configuration::agents;
use crate::api::{Routes, tasks};
use crate::http::auth::Caller;
use crate::http::extract::{Query, WaitQuery};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::RunView;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(hand_over))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewHandover {
    repo: RepoName,
    /// Of the pull request, whose author must have triage rights.
    number: u32,
    /// By default, its CI, its review and its conflicts are all seen to.
    only: Option<Only>,
    budget_usd: Option<Usd>,
}

/// Hand over a pull request: to mend its CI, to address its review, or only to get its proof.
#[utoipa::path(
    post, path = "/v1/handovers", tag = "loop runs", security(("bearer" = ["member"])),
    params(WaitQuery), request_body = NewHandover, responses((status = CREATED, body = RunView), (status = OK, body = RunView))
)]
async fn hand_over(caller: Caller, Query(wait): Query<WaitQuery>, request: Submission) -> Result<Rendered> {
    let (NewHandover { repo: name, number, only, budget_usd }, wait) = (request.decode()?, wait.duration()?);
    let (app, tenant_state) = (&request.app, caller.tenant_state(&request.app)?);
    tenant_state.tenant.settings.value.loop_engineering.permits(&name)?;
    let repo = tenant_state.repo(&name)?;
    if repo.forge.is_none() {
        return Err(Problem::invalid("repo", "has no `forge`, and so no pull requests"));
    }
    let asked = Asked { only, default_branch: repo.default_branch.clone(), ..Asked::default() };
    let look_up = async {
        app.forges
            .forge(app.forge_connection(&tenant_state, &repo).await?)?
            .handing(number.into(), asked)
            .await
    };
    let Handing { ticket, own, .. } = match look_up.await {
        Ok(Ok(handing)) => handing,
        Ok(Err(said)) | Err(forge::Error::Refused { said, .. }) => {
            return Err(Problem::invalid("number", said));
        }
        Err(away) => return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "forge_unavailable", away)),
    };
    let needs_agents = own.terms.only != Some(Only::Proof);
    let new =
        NewRun { budget_usd, pull: Some(Box::new(own)), ..NewRun::of(name, ticket, Default::default()) };
    if needs_agents {
        new.handling()?
            .agents()
            .iter()
            .try_for_each(|agent| agents::check_can_start(app, &tenant_state, agent, None))?;
    }
    tasks::file(&caller, &request, UserCommand::SubmitTicket(Box::new(new)), wait, show_run, "/v1/loop-runs")
        .await
}
