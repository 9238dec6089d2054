//! Gets a task's workspace ready for an attempt.

use domain::failure::{Failure, FailureCode};
use domain::input::excerpt;
use workspace::{Workspace, Workspaces};

use crate::{Halt, Link};

const SETUP_OUTPUT_BYTES: usize = 4096;

/// Checks out the repository on first use, and otherwise brings back the last recorded step.
pub async fn workspace<'a>(link: &mut Link<'_>, workspaces: &'a Workspaces) -> Result<Workspace<'a>, Halt> {
    let (job, stop) = (link.job, link.stop);
    let mut workspace = workspaces.open(job.attempt.tenant, &job.task.workspace);
    if let Some(repo) = job.repo.as_ref().filter(|_| workspace.files().base.is_none()) {
        let origin = link.origin(workspaces).await?;
        let branch =
            job.run.as_ref().map_or_else(|| format!("taskyard/{}", job.task.id), |run| run.branch.clone());
        let fetched = stop
            .run_until_cancelled(workspace.start_from_origin(
                &origin,
                repo.default_branch.as_deref(),
                &branch,
            ))
            .await;
        fetched.ok_or_else(|| Failure::new(FailureCode::RepositoryError, "the fetch was cut off"))??;
        link.record.files = Some(workspace.files().clone());
    }
    // What a command did before it was cut off is not undone: the model is told to go and look.
    workspace.restore(job.task.progress.started_call.is_some()).await?;
    if let Some(repo) = job.repo.as_ref().filter(|repo| !repo.setup.is_empty() && !workspace.is_set_up()) {
        set_up(link, &workspace, &repo.setup).await?;
    }
    Ok(workspace)
}

async fn set_up(link: &mut Link<'_>, workspace: &Workspace<'_>, lines: &[String]) -> Result<(), Halt> {
    for line in lines {
        let ran = link.run_line(workspace, line, SETUP_OUTPUT_BYTES).await?;
        if !ran.succeeded() {
            let said = excerpt(&link.redact(&ran.output.text()).await?);
            let problem = format!("the setup command `{line}` failed ({}): {said}", ran.ending);
            return Err(Failure::new(FailureCode::RepositoryError, problem).into());
        }
    }
    Ok(workspace.finish_set_up().await?)
}
