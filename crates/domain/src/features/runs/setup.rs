//! What runs need of a source and of a repository, and keeping its environment ready.

use crate::base::names::Name;
use crate::base::names::RepoName;
use crate::base::refusal::Refusal;
use crate::base::status::Status;
use crate::kernel::filing;
use crate::model::run::repo::Repo;
use crate::model::run::source::Source;
use crate::model::run::triage::Handling;
use crate::model::task::{Brief, TaskKind};
use crate::state::draft::{Draft, Ruled};

pub fn check_source(draft: &Draft, source: &Source) -> Ruled {
    let developer = &source.defaults.agent_profile;
    developer
        .iter()
        .try_for_each(|agent| draft.tenant_state.agent("defaults.agent_profile", agent).map(drop))?;
    source.repo.iter().try_for_each(|repo| draft.tenant_state.repo(repo).map(drop))?;
    let needs_api = [("poll_seconds", source.poll_seconds.is_some()), ("project", source.project.is_some())];
    match needs_api.into_iter().find(|(_, is_set)| *is_set) {
        Some((field, _)) if draft.tenant_state.forges_of(source).next().is_none() => Err(Refusal::invalid(
            field,
            format!("needs a repository whose `forge` is {}; register that first", source.kind),
        )),
        _ => Ok(()),
    }
}

/// On another forge or repository, a pull request's number would be somebody else's.
pub fn check_pulls_stay(draft: &Draft, name: &RepoName, repo: &Repo) -> Ruled {
    let has_moved =
        draft.tenant_state.repo(name).is_ok_and(|old| old.forge_address() != repo.forge_address());
    match draft.tenant_state.live_runs(name).find(|(_, run)| has_moved && run.pull.is_some()) {
        Some((id, _)) => Err(Refusal::WrongState(format!(
            "`forge`: run {id} has a pull request at the present address; let it end or cancel it"
        ))),
        None => Ok(()),
    }
}

/// One that has not begun will find the new tip by itself.
pub fn renew(draft: &mut Draft, repo: &RepoName) -> Ruled {
    let is_filed =
        draft.tenant_state.upkeep(repo, TaskKind::Renewal).any(|task| task.status != Status::InProgress);
    if is_filed || draft.settings().loop_engineering.permits(repo).is_err() {
        return Ok(());
    }
    draft.tenant_state.repo(repo)?;
    let mut task = filing::blank(draft, TaskKind::Renewal, format!("Renew the environment of {repo}"));
    task.workspace.repo = Some(repo.clone());
    filing::file(draft, task, Brief::default()).map(drop)
}

/// Forges ignore case, so two such entries would be one repository, and its tickets could go to either.
pub fn check_name(draft: &Draft, name: &RepoName) -> Ruled {
    let is_new = draft.tenant_state.repo(name).is_err();
    match draft.tenant_state.repos().find(|(other, _)| other.as_str().eq_ignore_ascii_case(name.as_str())) {
        Some((other, _)) if is_new => Err(Refusal::AlreadyExists(format!("`name`: the repository {other}"))),
        _ => Ok(()),
    }
}

/// Refuses the removal of an agent that every run needs.
pub fn check_is_spare(draft: &Draft, agent: &Name) -> Ruled {
    if draft.settings().loop_engineering.enabled && Handling::default().agents().contains(agent) {
        return Err(Refusal::WrongState(format!(
            "loop runs need the agent `{agent}`; edit it instead, or switch off `loop_engineering.enabled` first"
        )));
    }
    Ok(())
}
