//! Gets a task's workspace ready for an attempt.

use domain::failure::{Failure, FailureCode};
use workspace::{Workspace, Workspaces};

use crate::{Halt, Link};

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
    if let Some(repo) = &job.repo {
        workspace.set_up(&repo.setup, stop).await?;
    }
    Ok(workspace)
}
