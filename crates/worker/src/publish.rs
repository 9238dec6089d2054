//! Pushes the verified commit and opens its pull request. Each looks before it acts, so a crash needs no care.

use agent::{Equipment, Halt, Link};
use domain::base::failure::{Failure, FailureCode};
use domain::base::names::ObjectId;
use domain::model::task::verdict::Verdict;
use domain::protocol::report::{Intent, Publication};

use crate::{files_of, internal, landing, proposing};

pub const NO_STATUS: &str = "The verdict could not be posted as a commit status";

/// Neither write is cut off by a cancel: one that has begun may land, and then that must be known.
pub async fn run(link: &mut Link<'_>, equipment: &Equipment) -> Result<(), Halt> {
    let ((task, run), repo) = (link.run()?, link.repo()?);
    let commit = run.verified_id().ok_or_else(|| internal("the run has no verified commit"))?;
    check_destination(link)?;
    let (mirror, expected) =
        (equipment.workspaces.mirror(task.tenant_id, &run.repo), run.work.pushed.as_deref());
    if expected != Some(commit.as_str()) {
        // One who asked for a single thing has not asked for the default branch to be merged in.
        if run.only().is_none() {
            let tip = landing::tip(link, &equipment.workspaces).await?;
            if !landing::holds(link, &equipment.workspaces, commit, &tip).await? {
                return Ok(());
            }
        }
        if run.handed_over.is_some() {
            let head: Option<ObjectId> = expected.and_then(|head| head.parse().ok());
            if !mirror
                .leads_to(&head.ok_or_else(|| internal("the branch's head is not known"))?, commit)
                .await
            {
                return Err(internal(
                    "the commit does not follow the branch's head, and nothing is force-pushed",
                ));
            }
        }
        let origin = link.origin(&equipment.workspaces)?;
        ask_permission(link).await?;
        mirror.push_lfs(&origin, files_of(task)?.0, commit, &run.branch).await?;
        if let Err(refusal) = mirror.push(&origin, commit, &run.branch, expected).await {
            let head = mirror.fetch(&origin, Some(&run.branch), &link.job.task.id.to_string()).await;
            match head.ok().filter(|head| Some(&**head) != expected) {
                Some(_) if run.pull.is_some() => {
                    return link.finish("Not pushed: someone has added to the branch.".to_owned(), ()).await;
                }
                Some(ours) if run.work.perhaps_pushed.contains(ours.as_str()) => {
                    mirror.push(&origin, commit, &run.branch, Some(&ours)).await?;
                }
                Some(other) if other != *commit => return Err(moved(&run.branch, &other, expected).into()),
                _ => return Err(refusal.into()),
            }
        }
        link.record.published = Some(Publication::Commit(commit.to_owned()));
    }
    let mut result = format!("Pushed {commit} to {}.", run.branch);

    if let Some(settings) = &repo.forge {
        let forge = equipment.forges.forge(link.connection().await?)?;
        let (pull_request, base) = match run.pull.as_ref().filter(|_| run.handed_over.is_some()) {
            // Its description is its author's.
            Some(pull) => {
                ask_permission(link).await?;
                (pull.request.clone(), pull.base.clone())
            }
            None => proposing::propose(link, &forge, &mirror, commit).await?,
        };
        result = format!("{result} Its pull request is {}.", pull_request.url);
        if run.pull.is_none() {
            result += &unless_refused(
                "Its labels could not be set",
                forge.label_pull(&pull_request, &settings.labels).await,
            )?;
            result += &unless_refused(
                "Its reviewers could not be asked",
                forge.ask_reviewers(&pull_request, &settings.reviewers).await,
            )?;
        }
        let policy = &link.job.tenant.settings.value.loop_engineering.merge_policy;
        if let Some(status) = run.work.verification.as_ref().and_then(|it| policy.status(&pull_request, it)) {
            result += &unless_refused(NO_STATUS, forge.post_verdict(&status).await)?;
        }
        link.record.published = Some(Publication::PullRequest { pull_request, base });
    }
    link.finish(result, ()).await
}

/// The pull request stands without these, so a refusal is only told.
pub fn unless_refused(lack: &str, outcome: Result<(), forge::Error>) -> Result<String, Halt> {
    match outcome {
        Ok(()) => Ok(String::new()),
        Err(forge::Error::Refused { said, .. }) => Ok(format!("\n{lack}: {said}")),
        Err(passing) => Err(passing.into()),
    }
}

fn moved(branch: &str, head: &ObjectId, expected: Option<&str>) -> Failure {
    let remedy = match expected {
        Some(commit) => format!("set it back to {commit}"),
        None => "delete it".to_owned(),
    };
    let problem = format!(
        "the origin's branch {branch} is at {head}, which this run has no record of pushing. Someone else pushed there, or the \
         server was restored from a backup that is older than its own push. If that commit is the work that you want, cancel \
         the run; otherwise {remedy} and retry the run"
    );
    Failure { retryable: false, ..Failure::new(FailureCode::RepositoryError, problem) }
}

pub async fn ask_permission(link: &mut Link<'_>) -> Result<(), Halt> {
    if link.report(Intent::Write).await? == Verdict::Proceed { Ok(()) } else { Err(Halt::Dismissed) }
}

pub fn check_destination(link: &Link<'_>) -> Result<(), Halt> {
    let cleared = link.run()?.1.work.clearance.clone().map(|cleared| (cleared.url, cleared.api_url));
    if cleared == Some(link.repo()?.destination()) {
        return Ok(());
    }
    let problem = "the repository's `forge` or `url` changed after this was cleared; retry the run";
    Err(Failure::new(FailureCode::ToolDenied, problem).into())
}
