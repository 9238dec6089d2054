//! Sees that a verified commit holds on the default branch as that is now.

use agent::{Halt, Link};
use domain::base::names::ObjectId;
use domain::model::run::landing::Clash;
use domain::model::task::workspace::Files;
use workspace::{CommitDetails, Workspaces};

use crate::checker::Checker;

pub async fn tip(link: &Link<'_>, workspaces: &Workspaces) -> Result<ObjectId, Halt> {
    let ((task, run), repo) = (link.run()?, link.repo()?);
    let branch = run.pull.as_ref().map(|pull| &pull.base).or(repo.default_branch.as_ref());
    let (mirror, name) = (workspaces.mirror(task.tenant_id, &run.repo), format!("{}-tip", link.job.task.id));
    Ok(mirror.fetch(&link.origin(workspaces)?, branch.map(String::as_str), &name).await?)
}

/// If it does not, the job has been finished with the clash.
pub async fn holds(
    link: &mut Link<'_>,
    workspaces: &Workspaces,
    commit: &ObjectId,
    tip: &ObjectId,
) -> Result<bool, Halt> {
    let (task, run) = link.run()?;
    let mirror = workspaces.mirror(task.tenant_id, &run.repo);
    if mirror.leads_to(tip, commit).await {
        return Ok(true);
    }
    let (merged, mut failed) = (mirror.merge(commit, tip).await?, None);
    if merged.conflicts.is_empty() {
        link.move_base(tip.clone());
        // Its id is the same before the push and before the merge, so the checks run once for both.
        let both = mirror.draft_commit(&merged.tree, &[tip, commit]).await?;
        let results = Checker::new(link, workspaces, tip, &merged.tree)
            .await?
            .check_or_recall(&both, run.work.doubts_base)
            .await?;
        failed = results.checks.into_iter().find(|check| !check.passed);
        if failed.is_none() {
            return Ok(true);
        }
    }
    // A commit is how the tree gets into the archive.
    mirror
        .commit(&merged.tree, [commit, tip], CommitDetails { message: "Snapshot", time: task.created_at })
        .await?;
    link.record.files =
        Some(Files { base: Some(tip.clone()), snapshot: Some(merged.tree), ..task.workspace.files.clone() });
    let result = format!(
        "Nothing was written: the commit does not hold on the default branch, which has moved to {tip}."
    );
    link.finish(result, Clash { tip: tip.clone(), conflicts: merged.conflicts, failed }).await.map(|()| false)
}
