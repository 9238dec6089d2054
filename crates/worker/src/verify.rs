//! The server checks the work: it commits the developer's files, checks that commit out afresh,
//! and runs the repository's own commands on it.

use agent::checks::{self, Author, all_passed};
use agent::{Halt, Link};
use domain::ids::WorkspaceId;
use domain::names::ObjectId;
use domain::proof::{Check, Verification};
use domain::workspace::Files;
use workspace::{CommitDetails, Workspaces};

use crate::{files_of, shown_diff};

/// Red checks are a result too: the run decides what follows.
pub async fn run(link: &mut Link<'_>, workspaces: &Workspaces) -> Result<(), Halt> {
    let (task, (_, run)) = (&link.job.task, link.run()?);
    let (work, (base, tree)) = (workspaces.open(task.tenant_id, &task.workspace), files_of(task)?);
    let mirror = work.mirror()?;
    mirror.gather().await?;
    if *tree == mirror.tree_of(base).await? {
        return link.finish(String::new(), Verification::of_no_change(base.clone())).await;
    }

    work.send_to_mirror(tree).await?;
    let parents = if run.work.parents.is_empty() { std::slice::from_ref(base) } else { &run.work.parents };
    let commit = match parents {
        // All that there is to check is on the branch already.
        [head] if *tree == mirror.tree_of(head).await? => head.clone(),
        _ => {
            let message = link.redact(&forge::commit_message(&link.ticket().await?)).await?;
            mirror.commit(tree, parents, CommitDetails { message: &message, time: task.created_at }).await?
        }
    };
    let mut checks = match mirror.unresolved(base, &commit).await?.join("\n") {
        none if none.is_empty() => check_out(link, workspaces, &commit, Author::Agent).await?,
        output => vec![Check { command: "no conflict markers".to_owned(), output, ..Check::default() }],
    };
    let passed = all_passed(&checks);
    if passed && link.repo()?.forge.is_some() {
        add_base_results(link, workspaces, base, &mut checks).await?;
    }
    let (diff, changes) =
        (shown_diff(link, mirror, base, &commit).await?, mirror.diffstat(base, &commit).await?);
    link.finish(diff, Verification { commit: Some(commit), base: base.to_owned(), passed, checks, changes })
        .await
}

async fn add_base_results(
    link: &mut Link<'_>,
    workspaces: &Workspaces,
    base: &ObjectId,
    checks: &mut [Check],
) -> Result<(), Halt> {
    let are_the_same =
        |others: &[Check]| others.iter().map(|it| &it.command).eq(checks.iter().map(|it| &it.command));
    let earlier = link.run()?.1.work.verification.as_ref();
    let results: Vec<Option<bool>> =
        match earlier.filter(|it| it.passed && it.base == *base && are_the_same(&it.checks)) {
            Some(earlier) => earlier.checks.iter().map(|check| check.passed_on_base).collect(),
            None => check_out(link, workspaces, base, Author::Origin)
                .await?
                .iter()
                .map(|check| Some(check.passed))
                .collect(),
        };
    checks.iter_mut().zip(results).for_each(|(check, result)| check.passed_on_base = result);
    Ok(())
}

async fn check_out(
    link: &mut Link<'_>,
    workspaces: &Workspaces,
    commit: &ObjectId,
    author: Author,
) -> Result<Vec<Check>, Halt> {
    let (task, (parent, run)) = (&link.job.task, link.run()?);
    let place = domain::workspace::Workspace {
        id: WorkspaceId(task.id.0),
        files: Files::default(),
        ..task.workspace.clone()
    };
    workspaces.lend(task.tenant_id, parent.id, place.id).await?;
    let mut clean = workspaces.open(task.tenant_id, &place);
    clean.start_from(commit.to_owned(), &run.branch).await?;
    let checks = checks::run_all(link, &clean, &link.repo()?.verify, author).await;
    if let Err(error) = clean.remove().await {
        tracing::warn!(%error, "cannot remove a clean checkout");
    }
    checks
}
