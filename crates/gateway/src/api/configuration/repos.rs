use domain::TenantState;
use domain::base::names::{GitRef, ObjectId};
use domain::protocol::host::HostError;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::timeout;

use crate::api::configuration::definitions::Entry;
use axum::extract::State;
use domain::Refusal;
use domain::base::names::{BadName, RepoName};
use domain::model::run::repo::{Repo, RepoCheck};
use domain::protocol::command::UserCommand;
use domain::protocol::definition::{Definition, DefinitionName};
use utoipa_axum::routes;
use workspace::Location;

use super::definitions;
use crate::api::{Routes, tasks};
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query, WaitQuery};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::{Page, RepoView, TaskView};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_repos))
        .routes(routes!(put_repo, get_repo, delete_repo))
        .routes(routes!(check_repo))
}

type RepoPath = Path<(String, String)>;

fn name_in(Path((owner, name)): RepoPath) -> Result<RepoName, BadName> {
    format!("{owner}/{name}").try_into()
}

fn existing(path: RepoPath) -> Result<DefinitionName> {
    Ok(DefinitionName::Repo(name_in(path).map_err(|_| Refusal::NotFound("repo"))?))
}

/// Register a repository, or replace its entry.
#[utoipa::path(
    put, path = "/v1/repos/{owner}/{name}", tag = "repositories", security(("bearer" = ["admin"])),
    request_body = Repo, responses((status = OK, body = RepoView), (status = CREATED, body = RepoView))
)]
async fn put_repo(caller: Caller, path: RepoPath, request: Submission) -> Result<Rendered> {
    let id = name_in(path).map_err(|fault| Problem::invalid("path", fault))?;
    let body = prepare(Entry::of(&caller, &request)?, &id).await?;
    definitions::put(&caller, &request, DefinitionName::Repo(id), body).await
}

pub async fn prepare(entry: Entry<'_>, id: &RepoName) -> Result<Definition> {
    let (repo, workspaces): (Repo, _) = (entry.decode("name", id.as_str())?, &entry.app.workspaces);
    repo.check()?;
    let location = workspaces.locate(&repo.url, &entry.tenant_state.tenant.terms.value);
    match location.map_err(|problem| Problem::invalid("url", problem))? {
        Location::Path(_) if repo.token_secret.is_some() => {
            return Err(Problem::invalid("token_secret", "is of no use to a local path"));
        }
        Location::Path(_) => {}
        Location::Ssh(_) => {
            let url = repo.web_url().ok_or_else(|| Problem::invalid("url", "is not an address"))?;
            entry.check_url("url", &url).await?
        }
        Location::Url(url) => entry.check_url("url", &url).await?,
    }
    if let Some(address) = repo.forge_address() {
        entry.check_url("forge.api_url", &address.api_url).await?;
    }
    for registry in &repo.registries {
        entry.check_url("registries.url", &registry.url).await?;
    }
    workspaces.check_environment(&repo)?;
    Ok(Definition::Repo(Arc::new(repo)))
}

/// Refuses a name that the origin says it lacks. A commit, or an origin that does not answer in time, is left to the worker.
pub async fn check_ref(
    app: &App,
    tenant_state: &TenantState,
    name: &RepoName,
    git_ref: &GitRef,
) -> Result<()> {
    const PATIENCE: Duration = Duration::from_secs(5);

    let (tenant, git_ref) = (&tenant_state.tenant, git_ref.as_str());
    let (Ok(repo), Err(_)) = (tenant_state.repo(name), git_ref.parse::<ObjectId>()) else { return Ok(()) };
    let credentials = async {
        let opened = app.credentials_for_git(tenant_state, &repo).await;
        opened.map_err(|error| HostError::Refused(error.to_string()))
    };
    let (mirror, origin) = (
        app.workspaces.mirror(tenant.id, name),
        app.workspaces.origin(&repo, &tenant.terms.value, credentials),
    );
    match timeout(PATIENCE, Box::pin(mirror.is_listed(&origin, git_ref))).await {
        Ok(Ok(false)) => Err(Problem::invalid("git_ref", format!("{name} has no branch or tag `{git_ref}`"))),
        _ => Ok(()),
    }
}

/// Show a repository.
#[utoipa::path(
    get, path = "/v1/repos/{owner}/{name}", tag = "repositories", security(("bearer" = ["viewer"])),
    responses((status = OK, body = RepoView))
)]
async fn get_repo(State(app): State<App>, caller: Caller, path: RepoPath) -> Result<Rendered> {
    definitions::get(&app, &caller, &existing(path)?)
}

/// List the repositories.
#[utoipa::path(
    get, path = "/v1/repos", tag = "repositories", security(("bearer" = ["viewer"])),
    params(PageQuery), responses((status = OK, body = Page<RepoView>))
)]
async fn list_repos(
    State(app): State<App>,
    caller: Caller,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    definitions::list(&app, &caller, "repo", &page)
}

/// Forget a repository that no live task works on.
#[utoipa::path(
    delete, path = "/v1/repos/{owner}/{name}", tag = "repositories", security(("bearer" = ["admin"])),
    responses((status = NO_CONTENT))
)]
async fn delete_repo(caller: Caller, path: RepoPath, request: Submission) -> Result<Rendered> {
    definitions::delete(&caller, &request, existing(path)?).await
}

/// File a task that proves clone, push rights, the forge's API, `setup` and a green baseline. It calls no model.
///
/// Its `output` is `{passed, checks, proposals}`. Each check names the hosts that `allowed_domains` lacks, and each
/// proposal has the `setup` and `verify` lines that one `source` among the repository's files suggests.
#[utoipa::path(
    post, path = "/v1/repos/{owner}/{name}/check", tag = "repositories", security(("bearer" = ["member"])),
    params(WaitQuery), request_body = Option<RepoCheck>, responses((status = CREATED, body = TaskView))
)]
async fn check_repo(
    caller: Caller,
    path: RepoPath,
    Query(wait): Query<WaitQuery>,
    request: Submission,
) -> Result<Rendered> {
    let command =
        UserCommand::CheckRepo(name_in(path).map_err(|_| Refusal::NotFound("repo"))?, request.decode()?);
    tasks::file(&caller, &request, command, wait.duration()?, tasks::show_task, "/v1/tasks").await
}
