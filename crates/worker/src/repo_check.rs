//! Proves, without a model, all that a run needs of a repository.

use agent::checkouts;
use domain::model::run::environment::Pinned;
use std::collections::BTreeMap;
use workspace::Need;

use agent::checks::{self, Author, all_passed};
use agent::{Equipment, Halt, Link, baseline};
use domain::base::names::ObjectId;
use domain::model::run::repo::RepoCheck;
use domain::model::run::verification::{Check, Proposal, RepoReport};
use workspace::{Mirror, Workspace};

pub async fn run(link: &mut Link<'_>, equipment: &Equipment) -> Result<(), Halt> {
    let mut workspace = equipment.workspaces.open(link.job.attempt.tenant, &link.job.task.workspace);
    let checks = check(link, equipment, &mut workspace).await;
    workspace.remove().await?;
    let checks = checks?;
    let result = match checks.iter().find(|check| !check.passed) {
        Some(red) => format!("`{}` failed.", red.command),
        None => "The repository is ready.".to_owned(),
    };
    let proposals = match &workspace.files().base {
        Some(base) => proposals(workspace.mirror()?, base).await?,
        None => Vec::new(),
    };
    link.finish(result, RepoReport { passed: all_passed(&checks), checks, proposals }).await
}

async fn check(
    link: &mut Link<'_>,
    equipment: &Equipment,
    workspace: &mut Workspace<'_>,
) -> Result<Vec<Check>, Halt> {
    let (repo, workspaces, branch) =
        (link.repo()?, &*equipment.workspaces, format!("taskyard/{}", link.job.task.id));
    let origin = link.origin(workspaces)?;
    let fetched = workspace.start_from_origin(&origin, None).await.map_err(Halt::from);
    let environment = match &fetched {
        Ok(()) => Some(checkouts::environment(link, workspace).await),
        Err(_) => None,
    };
    let cloned = match &environment {
        Some(Ok(_)) => checkouts::restore(link, workspace, Need::FilesOnly, false).await.map(drop),
        _ => fetched,
    };
    let mut checks = vec![step(link, "clone", cloned).await?];
    match environment {
        Some(Ok(environment)) if !environment.pinned.is_empty() => {
            checks.push(described(link, &environment.pinned).await?)
        }
        Some(Err(error)) => checks.push(step(link, "environment", Err(error)).await?),
        _ => {}
    }
    let Some(base) = workspace.files().base.clone().filter(|_| all_passed(&checks)) else {
        return Ok(checks);
    };
    checks.push(step(link, "push", workspace.mirror()?.try_push(&origin, &base, &branch).await).await?);
    if repo.forge.is_some() {
        let forge = equipment.forges.forge(link.connection().await?)?;
        checks.push(step(link, "forge", forge.probe(&base).await).await?);
    }

    let asked = link.texts().await?.brief.input.clone().unwrap_or_default();
    let RepoCheck { find_hosts: finds_hosts } = serde_json::from_value(asked).unwrap_or_default();
    let results =
        checks::run_all(link, workspace, &repo.verify_commands(), Author::Untried { finds_hosts }).await?;
    baseline::remember(
        workspace.mirror()?,
        (workspace.environment()?, &repo.verify_commands(), false),
        &base,
        &results,
        link.job.task.updated_at,
    )
    .await?;
    checks.extend(results.checks);
    Ok(checks)
}

async fn described(link: &Link<'_>, Pinned { images, not_honoured }: &Pinned) -> Result<Check, Halt> {
    let images = images.iter().map(|(name, digest)| format!("{name} is {digest}\n"));
    let lacking = not_honoured.iter().map(|part| format!("Not honoured in devcontainer.json: {part}\n"));
    let output = link.redact(&String::from_iter(images.chain(lacking))).await?;
    Ok(Check { command: "environment".to_owned(), passed: true, output, ..Check::default() })
}

async fn proposals(mirror: &Mirror, commit: &ObjectId) -> Result<Vec<Proposal>, Halt> {
    let (paths, mut texts) = (mirror.paths(commit).await?, BTreeMap::new());
    for path in recipe::wanted(&paths) {
        texts.extend(mirror.text(commit, &path, recipe::MAX_FILE_BYTES).await?.map(|text| (path, text)));
    }
    Ok(recipe::propose(&recipe::Project::new(paths, texts, recipe::is_installed)))
}

async fn step(link: &Link<'_>, name: &str, outcome: Result<(), impl ToString>) -> Result<Check, Halt> {
    let said = outcome.as_ref().err().map(ToString::to_string).unwrap_or_default();
    Ok(Check {
        command: name.to_owned(),
        passed: outcome.is_ok(),
        output: link.redact_error(&said).await?,
        ..Check::default()
    })
}
