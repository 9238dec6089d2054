//! The server's checks of a case: whether a past change makes one, and whether a trial has passed it.

use agent::checks::{self, Author, all_passed};
use agent::{Halt, Link};
use domain::model::evolve::bank::{Case, Part};
use domain::model::run::verification::{Check, RepoReport};
use domain::model::task::workspace::Files;
use workspace::{Workspace, Workspaces};

use crate::exam::{Exam, first_failure};
use crate::internal;

pub async fn run(link: &mut Link<'_>, workspaces: &Workspaces) -> Result<(), Halt> {
    let (task, case) =
        (&link.job.task, link.job.case.as_deref().ok_or_else(|| internal("the check has no case"))?);
    let checks = match (task.progress.part.as_deref(), &case.real_change, &task.workspace.start_at) {
        (Some(Part::Case { .. }), ..) => return try_as_a_case(link, workspaces, case).await,
        (Some(Part::Entry { .. }), Some(real), Some(result)) => {
            Exam::of(link, workspaces, case, real).await?.judge(result).await?
        }
        _ => check_trial(link, workspaces, case).await?,
    };
    let passed = all_passed(&checks);
    let result = if passed { "It passed.".to_owned() } else { first_failure(&checks) };
    link.finish(result, RepoReport { passed, checks, proposals: Vec::new() }).await
}

/// The task's files become the real change, so that its diff shows that.
async fn try_as_a_case<'job>(
    link: &mut Link<'job>,
    workspaces: &Workspaces,
    case: &'job Case,
) -> Result<(), Halt> {
    let (task, base) = (&link.job.task, case.base().ok_or_else(|| internal("the case has no commit"))?);
    let mirror = workspaces.mirror(task.tenant_id, &case.repo);
    let Some(real) = &case.real_change else {
        mirror.fetch_unless_there(&link.origin(workspaces)?, &base, &task.id.to_string()).await?;
        return link.finish("Its commit is there.".to_owned(), ()).await;
    };
    let objection = Exam::of(link, workspaces, case, real).await?.objection().await?;
    link.record.files =
        Some(Files { base: Some(base), snapshot: Some(mirror.tree_of(real).await?), ..Files::default() });
    let (dropped, result) = objection.unzip();
    link.finish(result.unwrap_or_else(|| "Its tests fail before it, and pass after.".to_owned()), dropped)
        .await
}

/// On a fresh copy of the agent's files.
async fn check_trial<'job>(
    link: &mut Link<'job>,
    workspaces: &Workspaces,
    case: &'job Case,
) -> Result<Vec<Check>, Halt> {
    let (tenant, recorded) = (link.job.attempt.tenant, &link.job.task.workspace);
    let trial =
        workspaces.open(tenant, &recorded.original().ok_or_else(|| internal("the check has no trial"))?);
    let mut copy = workspaces.open(tenant, recorded);
    copy.start_as_copy_of(&trial).await?;
    let checks = check_copy(link, workspaces, case, &mut copy).await;
    // A round makes many, and their snapshots are all that is wanted of them.
    copy.remove().await.and(trial.remove_worktree().await)?;
    checks
}

async fn check_copy<'job>(
    link: &mut Link<'job>,
    workspaces: &Workspaces,
    case: &'job Case,
    copy: &mut Workspace<'_>,
) -> Result<Vec<Check>, Halt> {
    if let Some(file) = copy.changed_files().await?.into_iter().find(|file| case.protects(&file.path)) {
        let output = link.redact(&format!("It changed {:?}.", file.path)).await?;
        return Ok(vec![Check {
            command: "no protected file is changed".to_owned(),
            output,
            ..Check::default()
        }]);
    }
    let (Some(real), Files { base: Some(base), snapshot: Some(snapshot), .. }) =
        (&case.real_change, copy.files())
    else {
        return Ok(checks::run_all(link, copy, &case.check, Author::Agent).await?.checks);
    };
    let tree = copy.hand_in(snapshot, link.job.task.created_at).await?;
    let result = copy.mirror()?.draft_commit(&tree, &[base]).await?;
    Exam::of(link, workspaces, case, real).await?.judge(&result).await
}
