//! Opens a run's pull request, or brings its description up to date.

use agent::{Halt, Link, patiently};
use domain::base::names::ObjectId;
use domain::model::run::account::Screenshot;
use domain::model::run::pull::PullRequest;
use forge::{Description, Figure, Forge, Proposal};
use workspace::Mirror;

use crate::files_of;
use crate::publish::ask_permission;

/// Also returns the branch that it is for.
pub async fn propose(
    link: &mut Link<'_>,
    forge: &Forge<'_>,
    mirror: &Mirror,
    commit: &ObjectId,
) -> Result<(PullRequest, String), Halt> {
    let ((task, run), repo) = (link.run()?, link.repo()?);
    mirror.gather().await?;
    let (ticket, template) = (link.ticket().await?, mirror.pull_request_template(files_of(task)?.0).await?);
    let (account, subject) =
        (link.redact(&run.work.account.text).await?, mirror.subjects(commit, 1).await?.concat());
    let base = match run.pull.as_ref().map(|pull| &pull.base).or(repo.default_branch.as_ref()) {
        Some(base) => base.clone(),
        None => forge.default_branch().await?,
    };
    let is_draft = repo.forge.as_ref().is_some_and(|settings| settings.draft);
    let mut known = run.pull.as_ref().map(|pull| pull.request.clone());
    // Screenshots are attached to a pull request, so a new one that has any is described twice.
    loop {
        let figures = &match &known {
            Some(pull) => attach(link, forge, pull, &run.work.account.screenshots).await?,
            None => Vec::new(),
        };
        let description = Description {
            task,
            run,
            ticket: &ticket,
            account: &account,
            figures,
            template: template.as_deref(),
            forge: forge.kind(),
        };
        let mut parts = description.parts();
        for part in &mut parts {
            *part = link.redact(part).await?;
        }
        // A squash takes its subject from the title.
        let proposal = Proposal {
            branch: &run.branch,
            base: &base,
            title: description.title(&subject),
            parts: &parts,
            is_draft,
        };
        ask_permission(link).await?;
        let pull = forge.propose(&proposal, known.as_ref()).await?;
        if known.replace(pull.clone()).is_some() || run.work.account.screenshots.is_empty() {
            return Ok((pull, base));
        }
    }
}

async fn attach(
    link: &mut Link<'_>,
    forge: &Forge<'_>,
    pull: &PullRequest,
    screenshots: &[Screenshot],
) -> Result<Vec<Figure>, Halt> {
    let mut figures = Vec::new();
    for Screenshot { image, caption } in screenshots {
        let Some(image) = patiently(|| link.host.image(link.job, image)).await? else { continue };
        ask_permission(link).await?;
        let address = match forge.attach(pull, &image).await {
            Err(forge::Error::Refused { .. }) => None,
            attached => attached?,
        };
        figures.push(Figure { caption: link.redact(caption).await?, address });
    }
    Ok(figures)
}
