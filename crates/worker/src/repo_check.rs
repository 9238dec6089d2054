//! Proves, without a model, all that a run needs of a repository.

use agent::checks::{self, Author, all_passed};
use agent::{Equipment, Halt, Link};
use domain::proof::{Check, RepoReport};
use workspace::Workspace;

pub async fn run(link: &mut Link<'_>, equipment: &Equipment) -> Result<(), Halt> {
    let mut workspace = equipment.workspaces.open(link.job.attempt.tenant, &link.job.task.workspace);
    let checks = check(link, equipment, &mut workspace).await;
    workspace.remove().await?;
    let checks = checks?;
    let result = match checks.iter().find(|check| !check.passed) {
        Some(red) => format!("`{}` failed.", red.command),
        None => "The repository is ready.".to_owned(),
    };
    link.finish(result, RepoReport { passed: all_passed(&checks), checks }).await
}

async fn check(
    link: &mut Link<'_>,
    equipment: &Equipment,
    workspace: &mut Workspace<'_>,
) -> Result<Vec<Check>, Halt> {
    let (repo, branch) = (link.repo()?, format!("taskyard/{}", link.job.task.id));
    let origin = link.origin(&equipment.workspaces).await?;
    let cloned = workspace.start_from_origin(&origin, repo.default_branch.as_deref(), &branch).await;
    let mut checks = vec![step(link, "clone", cloned).await?];
    let Some(base) = &workspace.files().base else { return Ok(checks) };
    checks.push(step(link, "push", workspace.mirror()?.try_push(&origin, base, &branch).await).await?);
    if repo.forge.is_some() {
        let forge = equipment.forges.forge(link.connection().await?)?;
        checks.push(step(link, "forge", forge.probe(base).await).await?);
    }
    checks.extend(checks::run_all(link, workspace, &repo.verify, Author::Origin).await?);
    Ok(checks)
}

async fn step(link: &Link<'_>, name: &str, outcome: Result<(), impl ToString>) -> Result<Check, Halt> {
    let said = outcome.as_ref().err().map(ToString::to_string).unwrap_or_default();
    Ok(Check {
        command: name.to_owned(),
        passed: outcome.is_ok(),
        output: link.redact(&said).await?,
        ..Check::default()
    })
}
