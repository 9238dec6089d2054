//! Runs a repository's own `setup` and `verify` commands, each as a step like any other.

use std::collections::BTreeMap;
use std::time::Instant;

use domain::failure::{Failure, FailureCode};
use domain::input::{abridge, without_nul};
use domain::proof::Check;
use egress::Denial;
use sandbox::{Bounds, Ending};
use workspace::{CHECK_TIME, Workspace};

use crate::{Halt, Link};

/// Enough of a failing test's output for the developer to see why.
const BOUNDS: Bounds = Bounds { time: CHECK_TIME, output_bytes: 8 << 10 };
/// Of a check that passed, only the summary at its end matters.
const GREEN_OUTPUT_BYTES: usize = 512;
/// A shell's exit code for a program that it cannot find.
const NOT_FOUND: i32 = 127;

/// Who wrote the files that are checked out.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Origin,
    Agent,
}

/// Stops at the first command that fails.
pub async fn set_up(
    link: &mut Link<'_>,
    workspace: &Workspace<'_>,
    author: Author,
) -> Result<Vec<Check>, Halt> {
    let (repo, mut checks) = (link.repo()?, Vec::new());
    let downloads = !repo.allowed_domains.is_empty();
    if downloads {
        workspace.load_cache(link.stop).await?;
    }
    for command in &repo.setup {
        checks.push(run(link, workspace, command, true).await?);
        if !all_passed(&checks) {
            return Ok(checks);
        }
    }
    if downloads && author == Author::Origin {
        workspace.save_cache(link.stop).await?;
    }
    Ok(checks)
}

/// `setup` and then `verify`, on a fresh checkout. On an agent's files it stops at the first that fails.
pub async fn run_all(
    link: &mut Link<'_>,
    workspace: &Workspace<'_>,
    verify: &[String],
    author: Author,
) -> Result<Vec<Check>, Halt> {
    workspace.restore(false).await?;
    let mut checks = set_up(link, workspace, author).await?;
    let is_set_up = all_passed(&checks);
    for command in verify {
        if all_passed(&checks) || is_set_up && author == Author::Origin {
            checks.push(run(link, workspace, command, false).await?);
        }
    }
    Ok(checks)
}

pub fn all_passed(checks: &[Check]) -> bool {
    checks.iter().all(|check| check.passed)
}

async fn run(
    link: &mut Link<'_>,
    workspace: &Workspace<'_>,
    command: &str,
    is_setup: bool,
) -> Result<Check, Halt> {
    let _slot = link.slot(workspace.command_slots()).await?;
    link.proceed().await?;
    let (started, reach) = (Instant::now(), (link.repo()?, &*link.job.tenant.terms.value));
    let (ran, denials) = match is_setup {
        true => workspace.run_online(command, reach, BOUNDS, link.stop).await?,
        false => (workspace.run(command, BOUNDS, link.stop).await?, BTreeMap::new()),
    };
    let refusals: String =
        denials.iter().map(|(host, denial)| format!("\n[{host} was refused: {denial}]")).collect();
    let said = link.redact(&(ran.output.text() + &refusals)).await?;
    let (exit_code, output) = match ran.ending {
        Ending::Stopped => return Err(Failure::new(FailureCode::Internal, "the checks were cut off").into()),
        Ending::Exited(NOT_FOUND) if lacks_program(command, &said) => {
            let problem = format!(
                "`{command}` cannot run: its program is not on the PATH of the machine that does the work. Install it, or change the repository's commands"
            );
            return Err(Failure::new(FailureCode::SandboxError, problem).into());
        }
        Ending::Exited(0) => (Some(0), abridge(&said, GREEN_OUTPUT_BYTES)),
        Ending::Exited(code) => (Some(code), without_nul(&said)),
        limit => (None, without_nul(&format!("{said}\n[{limit}]"))),
    };
    Ok(Check {
        command: command.to_owned(),
        passed: ran.succeeded(),
        passed_on_base: None,
        exit_code,
        duration_ms: started.elapsed().as_millis() as u64,
        output,
        refused_hosts: denials
            .into_iter()
            .filter(|(_, denial)| *denial == Denial::Unlisted)
            .map(|(host, _)| host)
            .collect(),
    })
}

/// No change to the repository can mend that, so no round of paid work is spent on trying.
fn lacks_program(command: &str, output: &str) -> bool {
    command
        .split_whitespace()
        .next()
        .is_some_and(|program| output.contains(&format!(": {program}: command not found")))
}
