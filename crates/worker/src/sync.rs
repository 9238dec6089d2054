//! Brings a run's workspace up to its pull request's branch, keeping both people's commits and its own unpublished work.

use agent::{Equipment, Halt, Link};
use domain::model::run::pull::{Ci, Synced};
use domain::model::task::workspace::Files;
use workspace::CommitDetails;

use crate::landing;

pub async fn run(link: &mut Link<'_>, equipment: &Equipment) -> Result<(), Halt> {
    let (task, (_, run)) = (&link.job.task, link.run()?);
    let work = equipment.workspaces.open(task.tenant_id, &task.workspace);
    let (mirror, origin) = (work.mirror()?, link.origin(&equipment.workspaces)?);
    let source = run
        .handed_over
        .as_ref()
        .map_or_else(|| format!("refs/heads/{}", run.branch), |terms| terms.head.clone());
    let head = mirror.fetch_ref(&origin, &source, &format!("{}-head", task.id)).await?;
    let tip = landing::tip(link, &equipment.workspaces).await?;
    let (theirs, details) =
        (mirror.tree_of(&head).await?, CommitDetails { message: "Sync", time: task.created_at });
    // A pull request that has just been handed over has no work of ours.
    let (old_head, merged_in) = run.work.parents.split_first().unwrap_or((&head, &[]));
    let ours = &match &task.workspace.files.snapshot {
        Some(snapshot) => work.hand_in(snapshot, task.created_at).await?,
        None => theirs.clone(),
    };

    // Both sides are set on the old head, so that what a forced push dropped stays dropped.
    let sides =
        (mirror.commit(ours, [old_head], details).await?, mirror.commit(&theirs, [old_head], details).await?);
    let mut joined = mirror.merge(&sides.0, &sides.1).await?;
    let mut parents = [std::slice::from_ref(&head), merged_in].concat();

    // The default branch is merged in only if it conflicts.
    let so_far = mirror.commit(&joined.tree, &parents, details).await?;
    let with_tip = mirror.merge(&so_far, &tip).await?;
    let base = if with_tip.conflicts.is_empty() || run.only().is_some() {
        mirror.merge_base(&so_far, &tip).await?
    } else {
        joined.tree = with_tip.tree;
        joined.conflicts.extend(with_tip.conflicts);
        parents = vec![head.clone(), tip.clone()];
        tip
    };
    let is_ahead = joined.tree != theirs || parents.len() > 1;
    // A commit is how the tree gets into the archive.
    mirror.commit(&joined.tree, &parents, details).await?;

    let mut result = format!("The branch is at {head}.");
    if let Some(pull) = run.pull.as_ref().filter(|pull| pull.ci == Ci::Red) {
        let failures = equipment.forges.forge(link.connection().await?)?.failures(pull, &head).await?;
        result = format!("{result}\n\n{}", link.redact(&failures).await?);
    }
    // The files count only together with their parents, so they share a report.
    link.record.files =
        Some(Files { base: Some(base), snapshot: Some(joined.tree), ..task.workspace.files.clone() });
    link.finish(result, Synced { parents, is_ahead, conflicts: joined.conflicts }).await
}
