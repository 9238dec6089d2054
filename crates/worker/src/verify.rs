//! The server checks the work: it commits the developer's files, checks that commit out afresh,
//! and runs the repository's own commands on it.

use std::time::Instant;

use agent::{Halt, Link};
use domain::failure::{Failure, FailureCode};
use domain::host::{Intent, Outcome};
use domain::ids::WorkspaceId;
use domain::input::without_nul;
use domain::run::{Check, Ticket, Verification};
use domain::task::Files;
use sandbox::Ending;
use workspace::{CommitDetails, Workspace, Workspaces};

/// Enough of a failing test's output for the developer to see why.
const CHECK_OUTPUT_BYTES: usize = 8 << 10;
/// Of a check that passed, only the summary at its end matters.
const GREEN_OUTPUT_BYTES: usize = 512;
/// What an approval shows of the diff.
const DIFF_BYTES: u64 = 64 << 10;

/// A shell's exit code for a program that it cannot find.
const NOT_FOUND: i32 = 127;

pub async fn run(link: &mut Link<'_>, workspaces: &Workspaces) -> Result<(), Halt> {
    let (job, tenant) = (link.job, link.job.attempt.tenant);
    let work = workspaces.open(tenant, &job.task.workspace);
    let Files { base: Some(base), snapshot: Some(tree) } = work.files() else {
        return Err(Failure::new(FailureCode::Internal, "the run has no checkout").into());
    };
    let mirror = work.mirror()?;
    if *tree == mirror.tree_of(base).await? {
        return finish(link, String::new(), Verification { commit: None, passed: false, checks: Vec::new() })
            .await;
    }

    work.send_to_mirror(tree).await?;
    let ticket = link.dossier().await?.run_brief.and_then(|brief| brief.ticket);
    let message = ticket.as_ref().map_or_else(|| job.task.title.clone(), commit_message);
    let commit =
        mirror.commit(tree, base, CommitDetails { message: &message, time: job.task.created_at }).await?;
    let (diff, is_whole) = mirror.diff(base, &commit, DIFF_BYTES).await?;
    let mut diff = link.redact(&diff).await?;
    if !is_whole {
        diff += "\n[The diff goes on. The run's /diff has all of it.]";
    }

    let place = domain::task::Workspace {
        id: WorkspaceId(job.task.id.0),
        files: Files::default(),
        ..job.task.workspace.clone()
    };
    let mut clean = workspaces.open(tenant, &place);
    let checks = run_checks(link, &mut clean, &commit).await;
    if let Err(error) = clean.remove().await {
        tracing::warn!(%error, "cannot remove a clean checkout");
    }
    let checks = checks?;
    finish(
        link,
        diff,
        Verification { commit: Some(commit), passed: checks.iter().all(|check| check.passed), checks },
    )
    .await
}

fn commit_message(ticket: &Ticket) -> String {
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{}\n\nTicket: {}", one_line(&ticket.title), one_line(ticket.url.as_ref().unwrap_or(&ticket.id)))
}

/// Stops at the first that fails.
async fn run_checks(
    link: &mut Link<'_>,
    clean: &mut Workspace<'_>,
    commit: &str,
) -> Result<Vec<Check>, Halt> {
    let repo = link.repo()?;
    clean.start_from(commit.to_owned(), &crate::run_of(link.job)?.branch).await?;
    clean.restore(false).await?;
    let mut checks = Vec::new();
    for command in repo.setup.iter().chain(&repo.verify) {
        let started = Instant::now();
        let ran = link.run_line(clean, command, CHECK_OUTPUT_BYTES).await?;
        let (passed, said) = (ran.succeeded(), link.redact(&ran.output.text()).await?);
        let (exit_code, output) = match ran.ending {
            Ending::Stopped => {
                return Err(Failure::new(FailureCode::Internal, "the checks were cut off").into());
            }
            Ending::Exited(NOT_FOUND) if lacks_program(command, &said) => {
                let problem = format!(
                    "`{command}` cannot run: its program is not on the server's PATH. Install it, or change the repository's commands"
                );
                return Err(Failure::new(FailureCode::SandboxError, problem).into());
            }
            Ending::Exited(0) => (Some(0), domain::input::abridge(&said, GREEN_OUTPUT_BYTES)),
            Ending::Exited(code) => (Some(code), without_nul(&said)),
            limit => (None, without_nul(&format!("{said}\n[{limit}]"))),
        };
        checks.push(Check {
            command: command.clone(),
            passed,
            exit_code,
            duration_ms: started.elapsed().as_millis() as u64,
            output,
        });
        if !passed {
            break;
        }
    }
    Ok(checks)
}

/// No change to the repository can mend that, so no round of paid work is spent on trying.
fn lacks_program(command: &str, output: &str) -> bool {
    command
        .split_whitespace()
        .next()
        .is_some_and(|program| output.contains(&format!(": {program}: command not found")))
}

/// Red checks are a result too: the run decides what follows.
async fn finish(link: &mut Link<'_>, diff: String, verification: Verification) -> Result<(), Halt> {
    link.report(Intent::Finish(Ok(Outcome {
        result: diff,
        output: serde_json::to_value(verification).ok(),
    })))
    .await?;
    Ok(())
}
