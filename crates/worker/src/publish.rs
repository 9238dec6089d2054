//! Pushes the verified commit. Doing it twice is the same as doing it once, so a crash needs no care.

use agent::{Halt, Link};
use domain::failure::{Failure, FailureCode};
use domain::host::{Intent, Outcome, Verdict};
use workspace::Workspaces;

pub async fn run(link: &mut Link<'_>, workspaces: &Workspaces) -> Result<(), Halt> {
    let run = crate::run_of(link.job)?;
    let commit =
        run.verification.as_ref().filter(|verification| verification.passed).and_then(|v| v.commit.as_ref());
    let commit =
        commit.ok_or_else(|| Failure::new(FailureCode::Internal, "the run has no verified commit"))?;
    if run.clearance.as_ref().is_none_or(|cleared| link.repo().is_ok_and(|repo| repo.url != cleared.url)) {
        let problem = "the repository's `url` changed after the push was cleared; retry the run";
        return Err(Failure::new(FailureCode::ToolDenied, problem).into());
    }
    let origin = link.origin(workspaces).await?;
    if link.report(Intent::Push).await? != Verdict::Push {
        return Ok(());
    }
    // Not cut off by a cancel: a push that has begun may land, and then that must be known.
    workspaces.mirror(link.job.attempt.tenant, &run.repo).push(&origin, commit, &run.branch).await?;
    let result = format!("Pushed {commit} to {}.", run.branch);
    link.report(Intent::Finish(Ok(Outcome { result, output: None }))).await?;
    Ok(())
}
