//! Gets a task's workspace ready for an attempt.

use domain::failure::{Failure, FailureCode};
use domain::input::untrusted;
use domain::run::Stage;
use workspace::{Workspace, Workspaces};

use crate::checks::{self, Author};
use crate::{Halt, Link};

/// Checks out the repository on first use, and otherwise brings back the last recorded step.
pub async fn workspace<'a>(link: &mut Link<'_>, workspaces: &'a Workspaces) -> Result<Workspace<'a>, Halt> {
    let job = link.job;
    let mut workspace = workspaces.open(job.attempt.tenant, &job.task.workspace);
    let mut author = Author::Agent;
    let branch =
        link.run().map_or_else(|_| format!("taskyard/{}", job.task.id), |(_, run)| run.branch.clone());
    if let Some(original) = job.task.workspace.original().filter(|_| workspace.files().snapshot.is_none()) {
        workspace.start_as_copy_of(&workspaces.open(job.attempt.tenant, &original), &branch).await?;
        link.record.files = Some(workspace.files().clone());
    } else if let Some(repo) = job.repo.as_ref().filter(|_| workspace.files().base.is_none()) {
        if let Some(commit) = &job.task.workspace.start_at {
            workspace.start_from(commit.clone(), &branch).await?;
        } else {
            let origin = link.origin(workspaces).await?;
            let fetch = async {
                match &job.task.workspace.git_ref {
                    Some(from) => workspace.start_from_ref(&origin, from, &branch).await,
                    None => {
                        workspace.start_from_origin(&origin, repo.default_branch.as_deref(), &branch).await
                    }
                }
            };
            let fetched = link.stop.run_until_cancelled(fetch).await;
            fetched.ok_or_else(|| Failure::new(FailureCode::RepositoryError, "the fetch was cut off"))??;
            // Whoever may push a branch must not fill the cache that checks are run with.
            author = if job.task.workspace.git_ref.is_some() { Author::Agent } else { Author::Origin };
        }
        link.record.files = Some(workspace.files().clone());
    }
    // What a command did before it was cut off is not undone, if this machine has it: the model is told to go and look.
    let was_here = workspace.claim(job.attempt, &branch).await?;
    workspace.restore(was_here && job.task.progress.started_call.is_some()).await?;
    // The developer has no network, so what it added to the manifest in one round is installed for the next.
    let is_new_round = job.task.progress.stage == Some(Stage::Develop)
        && job.attempt.number == 1
        && link.run()?.1.work.development.is_some();
    let needs_setup = job.repo.as_ref().is_some_and(|repo| {
        !repo.setup.is_empty() && (!workspace.is_set_up() || is_new_round && !repo.allowed_domains.is_empty())
    });
    if needs_setup && job.task.progress.stage != Some(Stage::Triage) {
        let ran = checks::set_up(link, &workspace, author).await?;
        // A developer may be there to mend it: the files that break it can be an agent's own, or hold a conflict.
        let can_be_mended = job.task.progress.stage.is_some_and(|stage| stage != Stage::Plan);
        if let Some(red) = ran.iter().find(|check| !check.passed).filter(|_| !can_be_mended) {
            let problem = format!("the setup command `{}` failed: {}", red.command, red.output);
            return Err(Failure::new(FailureCode::RepositoryError, problem).into());
        }
        workspace.finish_set_up().await?;
    }
    Ok(workspace)
}

/// Merges in what the task's children changed. Returns what its agent must be told of that, if anything.
pub async fn take_in_children(
    link: &mut Link<'_>,
    workspace: &mut Workspace<'_>,
    workspaces: &Workspaces,
) -> Result<Option<String>, Halt> {
    let (job, mut conflicts) = (link.job, Vec::new());
    for child in &job.unmerged {
        let start = child.workspace.copy_of.as_ref().and_then(|(_, files)| files.snapshot.as_ref());
        conflicts
            .extend(workspace.take_in(&workspaces.open(job.attempt.tenant, &child.workspace), start).await?);
        link.record.files = Some(workspace.files().clone());
        link.record.merged.push(child.id);
    }
    Ok(match &conflicts[..] {
        _ if job.unmerged.is_empty() => None,
        [] => Some("Your children's changes to files are now in your workspace.".to_owned()),
        _ => Some(format!(
            "Your children's changes are now in your workspace. These files have conflict markers to resolve:\n{}",
            untrusted("tool", &link.redact(&conflicts.join("\n")).await?)
        )),
    })
}
