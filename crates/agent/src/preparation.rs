//! Gets a task's workspace ready for an attempt.

use domain::base::failure::{Failure, FailureCode};
use domain::base::input::untrusted;
use domain::model::agent::tool::ToolName;
use domain::model::run::Stage;
use domain::model::run::verification::Check;
use domain::protocol::host::Job;
use workspace::{Built, Need, Workspace, Workspaces};

use crate::checkouts::{self, Restored};
use crate::{Halt, Link, checks};

const MADE_ANEW: &str = "Your workspace has been made anew from your saved files. Your git commits and stashes, \
    your home folder and the files that git ignores are gone, but for what `setup` makes.";

/// Checks out the repository on first use, and otherwise brings back the last recorded step.
/// Also returns what the agent must be told of that.
pub async fn workspace<'a>(
    link: &mut Link<'_>,
    workspaces: &'a Workspaces,
) -> Result<(Workspace<'a>, Vec<String>), Halt> {
    let (job, progress) = (link.job, &link.job.task.progress);
    let mut workspace = workspaces.open(job.attempt.tenant, &job.task.workspace);
    let is_first = start(link, workspaces, &mut workspace).await?;
    // What a command did before it was cut off is not undone, if this machine has it: the model is told to go and look.
    let keep_changes = workspace.claim(job.attempt).await? && progress.started_call.is_some();
    if job.repo.is_some() && workspace.files().base.is_some() {
        workspace.pin(checkouts::environment(link, &workspace).await?.pinned.clone());
    }
    if is_first || workspace.files().environment != job.task.workspace.files.environment {
        link.record.files = Some(workspace.files().clone());
    }
    let need = need_of(job);
    let Restored { is_new, built } = checkouts::restore(link, &mut workspace, need, keep_changes).await?;
    // A stage that has just moved to its copy has lost nothing.
    let has_lost =
        is_new && job.repo.is_some() && progress.messages > 0 && !(is_first && progress.stage.is_some());
    let mut notices = Vec::from_iter(has_lost.then(|| MADE_ANEW.to_owned()));
    if need.runs_commands() && job.repo.is_some() {
        notices.extend(set_up(link, &mut workspace, built.as_deref()).await?);
    }
    Ok((workspace, notices))
}

fn need_of(job: &Job) -> Need {
    let awaits_its_copy = matches!(job.task.progress.stage, Some(Stage::Plan | Stage::Review))
        && job.run.as_ref().is_some_and(|run| run.workspace.id == job.task.workspace.id);
    let runs_programs = |name: &ToolName| matches!(name, ToolName::Own(tool) if tool.runs_programs());
    let runs_commands = job.grants.as_ref().is_some_and(|grants| {
        !awaits_its_copy && grants.agent.tools.iter().any(runs_programs)
            || grants.servers.values().any(|it| it.endpoint.command.is_some())
    });
    match job.task.progress.stage {
        Some(Stage::Triage) => Need::FilesOnly,
        _ if runs_commands || job.executor.is_some() => Need::Setup,
        Some(Stage::Plan | Stage::Develop | Stage::Subtask) => Need::Files,
        _ => Need::FilesOnly,
    }
}

/// Runs `setup` if it is due, and starts the services. Returns what the agent must be told of a failure.
async fn set_up(
    link: &mut Link<'_>,
    workspace: &mut Workspace<'_>,
    built: Option<&Built>,
) -> Result<Option<String>, Halt> {
    let (job, stage) = (link.job, link.job.task.progress.stage);
    // What the developer added to a manifest and did not install is installed for its next round.
    let is_new_round =
        stage == Some(Stage::Develop) && job.attempt.number == 1 && link.run()?.1.work.development.is_some();
    let is_due = !workspace.is_set_up()
        || is_new_round && link.repo()?.has_network() && !workspace.is_layer_current().await?;
    let ran = match built {
        Some(built) => checks::of_build(link, workspace, built).await?,
        None if is_due && !workspace.environment()?.repo.setup.is_empty() => {
            workspace.begin_set_up().await?;
            checks::set_up(link, workspace, false).await?
        }
        None => Vec::new(),
    };
    let failed = ran.iter().find(|check| !check.passed).cloned();
    let notice = match &failed {
        Some(Check { command, output, .. }) => {
            Some(blame(link, workspace, &format!("setup command `{command}`"), output).await?)
        }
        None => None,
    };
    if built.is_none() && !ran.is_empty() {
        workspace.finish_set_up().await?;
    }
    match checks::start_services(link, workspace).await? {
        Some(Check { command, output, .. }) if notice.is_none() => {
            blame(link, workspace, &command, &output).await.map(Some)
        }
        _ => Ok(notice),
    }
}

/// A failure on the origin's own files ends the task. On any others a developer may be there to mend it, and is told.
async fn blame(link: &Link<'_>, workspace: &Workspace<'_>, what: &str, output: &str) -> Result<String, Halt> {
    let is_on_base = link.runs_base().is_none_or(|base| workspace.files().base.as_ref() == Some(base));
    if link.job.task.progress.stage.is_none() || is_on_base && workspace.changed_files().await?.is_empty() {
        return Err(Failure::new(FailureCode::RepositoryError, format!("the {what} failed: {output}")).into());
    }
    Ok(format!("The {what} failed in your workspace.\n{}", untrusted("command", output)))
}

/// Gives a workspace that has no files yet its first, and returns whether it did.
async fn start(
    link: &mut Link<'_>,
    workspaces: &Workspaces,
    workspace: &mut Workspace<'_>,
) -> Result<bool, Halt> {
    let (job, recorded) = (link.job, &link.job.task.workspace);
    if let Some(original) = recorded.original().filter(|_| recorded.files.snapshot.is_none()) {
        workspace.start_as_copy_of(&workspaces.open(job.attempt.tenant, &original)).await?;
    } else if job.repo.is_none() || recorded.files.base.is_some() {
        return Ok(false);
    } else if let Some(commit) = &recorded.start_at {
        workspace.start_from(commit.clone()).await?;
    } else {
        let origin = link.origin(workspaces)?;
        let fetch = Box::pin(workspace.start_from_origin(&origin, recorded.git_ref.as_ref()));
        let fetched = link.stop.run_until_cancelled(fetch).await;
        fetched.ok_or_else(|| Failure::new(FailureCode::RepositoryError, "the fetch was cut off"))??;
    }
    Ok(true)
}

/// Merges in what the task's children changed. Returns what its agent must be told of that, if anything.
pub async fn take_in_children(
    link: &mut Link<'_>,
    workspace: &mut Workspace<'_>,
    workspaces: &Workspaces,
) -> Result<Option<String>, Halt> {
    let (job, mut conflicts) = (link.job, Vec::new());
    for child in &job.unmerged {
        let copied = child.workspace.copy_of.as_ref().and_then(|(_, files)| files.snapshot.as_ref());
        // A workflow's first nodes start from a commit.
        let start = copied.or(child.workspace.files.base.as_ref());
        conflicts
            .extend(workspace.take_in(&workspaces.open(job.attempt.tenant, &child.workspace), start).await?);
        link.record.files = Some(workspace.files().clone());
        link.record.merged.push(child.id);
    }
    let whose = match job.unmerged.iter().all(|other| other.parent_id == Some(job.task.id)) {
        true => "Your children's",
        false => "The earlier nodes'",
    };
    Ok(match &conflicts[..] {
        _ if job.unmerged.is_empty() => None,
        [] => Some(format!("{whose} changes to files are now in your workspace.")),
        _ => Some(format!(
            "{whose} changes are now in your workspace. These files have conflict markers to resolve:\n{}",
            untrusted("tool", &link.redact(&conflicts.join("\n")).await?)
        )),
    })
}
