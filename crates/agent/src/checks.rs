//! Runs a repository's own `setup` and `verify` commands, each as a step like any other.

use crate::checkouts::{self, Restored};
use domain::model::task::TaskKind;
use proof::Outcomes;
use runners::{Reader, Tests};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use domain::base::failure::{Failure, FailureCode};
use domain::base::input::abridge;
use domain::model::run::verification::Check;
use domain::protocol::host::{HostError, Stream};
use domain::protocol::report::Outage;
use egress::Denial;
use parking_lot::Mutex;
use sandbox::{Bounds, Ending};
use serde::{Deserialize, Serialize};
use workspace::{Build, Built, CHECK_TIME, FailedService, Need, Network, Ran, Workspace};

use crate::shortening::{MAX_CAPTURED_BYTES, as_on_screen, shorten};
use crate::{Halt, Link};

/// Enough of a failing test's output for the developer to see why.
const RED_OUTPUT_BYTES: usize = 8 << 10;
/// Of a check that passed, only the summary at its end matters.
const GREEN_OUTPUT_BYTES: usize = 512;
const STREAM_EVERY: Duration = Duration::from_millis(250);
/// At a time. Nobody reads faster, so the rest is skipped.
const MAX_STREAMED_BYTES: usize = 16 << 10;
/// A shell's exit code for a program that it cannot find.
const NOT_FOUND: i32 = 127;
const PREPARED: &str =
    "Not run again: it passed on the default branch, and nothing that it depended on has changed.";

/// Who wrote the files that are checked out.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Origin,
    /// The origin, in a check of the repository. With `finds_hosts`, an admin has let this one install past the `allowed_domains`.
    Untried {
        finds_hosts: bool,
    },
    Agent,
    /// The server, from parts of an agent's change. Each command gets that long, and the feed is told what it is `for`.
    Server {
        purpose: &'static str,
        time: Duration,
    },
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    pub checks: Vec<Check>,
    /// The lock files that they made or changed.
    pub rewritten_locks: Vec<String>,
    /// For each `verify` command that got to run.
    pub tests: BTreeMap<String, Tests>,
    /// The tests and checks that failed in one run on these files, and passed in another.
    pub flaky: BTreeSet<String>,
    /// Whether a failure has been seen to repeat.
    pub is_settled: bool,
}

impl Results {
    pub fn outcomes(&self) -> Outcomes<'_> {
        let ran = self.checks.iter().filter_map(|Check { command, passed, output, .. }| {
            Some(proof::Ran { command, passed: *passed, output, tests: self.tests.get(command)? })
        });
        ran.collect()
    }
}

/// Stops at the first command that fails.
pub async fn set_up(
    link: &mut Link<'_>,
    workspace: &Workspace<'_>,
    finds_hosts: bool,
) -> Result<Vec<Check>, Halt> {
    let (setup, mut checks) = (&workspace.environment()?.repo.setup, Vec::new());
    if !setup.is_empty() {
        workspace.load_downloads(link.stop).await?;
    }
    let network = may_download(link, workspace).await?.then_some(Network { is_setup: true, finds_hosts });
    for command in setup {
        if all_passed(&checks) {
            checks.push(run(link, workspace, command, network, None).await?.0);
        }
    }
    Ok(checks)
}

/// Not once a sealed run's agent has changed what is downloaded: it could name a later release of the project.
async fn may_download(link: &Link<'_>, workspace: &Workspace<'_>) -> Result<bool, Halt> {
    let task = &link.job.task;
    let sealed_at = task.workspace.sealed_at.as_ref().filter(|_| task.kind != TaskKind::CaseCheck);
    let Some((sealed_at, base)) = sealed_at.zip(workspace.files().base.as_ref()) else { return Ok(true) };
    let mut changed = workspace.mirror()?.changed_paths(sealed_at, base).await?;
    changed.extend(workspace.changed_files().await?.into_iter().map(|file| file.path));
    let setup = &workspace.environment()?.repo.setup;
    Ok(!changed.iter().any(|path| proof::steers_setup(path, setup)))
}

/// What came of `setup`, as it was run for a layer.
pub async fn of_build(link: &Link<'_>, workspace: &Workspace<'_>, built: &Built) -> Result<Vec<Check>, Halt> {
    let mut checks = Vec::new();
    for (command, ran) in workspace.environment()?.repo.setup.iter().zip(&built.ran) {
        checks.push(judge(link, workspace, command, ran, false).await?);
    }
    Ok(checks)
}

/// Checks the workspace's files out afresh, and runs `verify` after `setup` and beside the services.
/// On an agent's files it stops at the first that fails.
pub async fn run_all(
    link: &mut Link<'_>,
    workspace: &mut Workspace<'_>,
    verify: &[String],
    author: Author,
) -> Result<Results, Halt> {
    let need = match author {
        Author::Untried { finds_hosts: true } => Need::OwnSetup,
        Author::Untried { finds_hosts: false } => Need::NewSetup,
        Author::Origin | Author::Agent | Author::Server { .. } => Need::Setup,
    };
    let (Restored { built, .. }, finds_hosts) =
        (checkouts::restore(link, workspace, need, false).await?, need == Need::OwnSetup);
    let repo = &workspace.environment()?.repo;
    let prepared = |command: &String| Check {
        command: command.clone(),
        passed: true,
        output: PREPARED.to_owned(),
        ..Check::default()
    };
    let mut checks = match built {
        Some(built) => of_build(link, workspace, &built).await?,
        None if workspace.is_set_up() => repo.setup.iter().map(prepared).collect(),
        None => set_up(link, workspace, finds_hosts).await?,
    };
    if all_passed(&checks) {
        checks.extend(start_services(link, workspace).await?);
    }
    let (is_set_up, network) = (all_passed(&checks), Network { is_setup: false, finds_hosts });
    let network = (repo.verify_network && may_download(link, workspace).await?).then_some(network);
    let mut tests = BTreeMap::new();
    for command in verify {
        if all_passed(&checks) || is_set_up && author != Author::Agent {
            let (check, ran) = run(link, workspace, command, network, Some(author)).await?;
            tests.insert(command.clone(), ran);
            checks.push(check);
        }
    }
    Ok(Results {
        checks,
        tests,
        rewritten_locks: workspace.rewritten_lock_files().await?,
        ..Results::default()
    })
}

/// Returns a failed check for one that does not come up.
pub async fn start_services(link: &Link<'_>, workspace: &Workspace<'_>) -> Result<Option<Check>, Halt> {
    let Some(FailedService { name, output }) = Box::pin(workspace.start_services(link.stop)).await? else {
        return Ok(None);
    };
    let output = link.redact_error(&as_on_screen(&output)).await?;
    Ok(Some(Check { command: format!("service {name}"), output, ..Check::default() }))
}

/// Waits for a layer, and sends the output of its `setup` to the feed meanwhile.
pub(crate) async fn watch(link: &mut Link<'_>, build: &Build) -> Result<Option<Arc<Built>>, Halt> {
    link.proceed().await?;
    let (unsent, mut seen) = (Mutex::default(), 0);
    let copying = async {
        loop {
            let output = build.log(seen);
            seen += output.len();
            add_to(&unsent, &output);
            tokio::time::sleep(STREAM_EVERY / 2).await;
        }
    };
    tokio::select! {
        biased;
        built = build.wait(link.stop, link.workspaces.waits()) => Ok(built),
        Err(error) = stream(link, &unsent) => Err(error.into()),
        never = copying => never,
    }
}

pub fn all_passed(checks: &[Check]) -> bool {
    checks.iter().all(|check| check.passed)
}

/// A `verify` command has the `author` of its files, and its tests are read.
async fn run(
    link: &mut Link<'_>,
    workspace: &Workspace<'_>,
    command: &str,
    network: Option<Network>,
    author: Option<Author>,
) -> Result<(Check, Tests), Halt> {
    let _slot = link.slot(workspace.command_slots()).await?;
    let (heading, time) = match author {
        Some(Author::Server { purpose, time }) => (format!("$ {command}  # {purpose}\n"), time),
        _ => (format!("$ {command}\n"), CHECK_TIME),
    };
    loop {
        link.proceed().await?;
        let probed = author.map(|_| workspace.probe(command)).transpose()?;
        let (unsent, reader) = (Mutex::new(heading.clone().into_bytes()), Mutex::new(Reader::default()));
        let watcher = |bytes: &[u8]| {
            add_to(&unsent, bytes);
            probed.iter().for_each(|_| reader.lock().output(bytes));
        };
        let (line, bounds) = (
            probed.as_ref().map_or(command, |it| &it.line),
            Bounds { time, output_bytes: MAX_CAPTURED_BYTES },
        );
        let ran = tokio::select! {
            biased;
            ran = workspace.run(line, network, bounds, link.stop, &watcher) => ran?,
            Err(error) = stream(link, &unsent) => return Err(error.into()),
        };
        if ran.finished.succeeded() || !ran.may_go_better {
            let check =
                judge(link, workspace, command, &ran, network.is_some_and(|it| it.finds_hosts)).await?;
            return Ok(match probed {
                Some(probed) => (check, probed.tests(reader.into_inner()).await?),
                None => (check, Tests::default()),
            });
        }
    }
}

fn add_to(unsent: &Mutex<Vec<u8>>, bytes: &[u8]) {
    let mut unsent = unsent.lock();
    let room = MAX_STREAMED_BYTES.saturating_sub(unsent.len());
    unsent.extend(&bytes[..room.min(bytes.len())]);
}

async fn judge(
    link: &Link<'_>,
    workspace: &Workspace<'_>,
    command: &str,
    ran: &Ran,
    finds_hosts: bool,
) -> Result<Check, Halt> {
    let Ran { finished: ran, denials, time, .. } = ran;
    let is_refusal = |denial: &Denial| *denial != Denial::Unlisted || !finds_hosts;
    let refusals = denials.iter().filter(|(_, denial)| is_refusal(denial));
    let refusals: String =
        refusals.map(|(host, denial)| format!("\n[{host} was refused: {denial}]")).collect();
    let said = link.redact(&(as_on_screen(&ran.output.text()) + &refusals)).await?;
    // A test may print the words for its own reasons, so they alone are believed only once.
    let is_told = workspace::says_disk_full(&said)
        && (link.job.task.progress.waited_ms == 0 || workspace.is_disk_nearly_full());
    if !ran.succeeded() && (is_told || workspace.is_disk_full()) {
        return Err(Outage::of_disk().into());
    }
    let of_failure =
        |said: &str| shorten(said, RED_OUTPUT_BYTES, "Run the command to see all of its output.");
    let (exit_code, output) = match ran.ending {
        Ending::Stopped => return Err(Failure::new(FailureCode::Internal, "the checks were cut off").into()),
        Ending::Exited(NOT_FOUND) if lacks_program(command, &said) => {
            let problem = format!(
                "`{command}` cannot run: its program is not on the PATH of the repository's image, or else of the machine that does the work. Install it, or change the repository's commands"
            );
            return Err(Failure::new(FailureCode::SandboxError, problem).into());
        }
        Ending::Exited(0) => (Some(0), abridge(&said, GREEN_OUTPUT_BYTES)),
        Ending::Exited(code) => (Some(code), of_failure(&said)),
        limit => (None, of_failure(&format!("{said}\n[{limit}]"))),
    };
    Ok(Check {
        command: command.to_owned(),
        passed: ran.succeeded(),
        passed_on_base: None,
        exit_code,
        duration_ms: time.as_millis() as u64,
        output,
        refused_hosts: denials
            .iter()
            .filter(|(_, denial)| **denial == Denial::Unlisted)
            .map(|(host, _)| host.clone())
            .collect(),
    })
}

/// Sends the output to the feed as it comes. Only whole lines go, since half a secret would not be redacted.
async fn stream(link: &Link<'_>, unsent: &Mutex<Vec<u8>>) -> Result<std::convert::Infallible, HostError> {
    let mut starts_mid_line = false;
    loop {
        tokio::time::sleep(STREAM_EVERY).await;
        let lines = {
            let mut unsent = unsent.lock();
            let (is_full, end) =
                (unsent.len() >= MAX_STREAMED_BYTES, memchr::memrchr(b'\n', &unsent).map_or(0, |at| at + 1));
            let start = memchr::memchr(b'\n', &unsent).filter(|_| starts_mid_line).map_or(0, |at| at + 1);
            let lines = String::from_utf8_lossy(&unsent[start..end]).into_owned();
            let taken = if is_full { unsent.len() } else { end };
            unsent.drain(..taken);
            starts_mid_line = is_full || starts_mid_line && end == 0;
            lines
        };
        if !lines.is_empty() {
            link.host.stream(link.job, Stream::Checks, &link.redact(&as_on_screen(&lines)).await?);
        }
    }
}

/// No change to the repository can mend that, so no round of paid work is spent on trying.
fn lacks_program(command: &str, output: &str) -> bool {
    command
        .split_whitespace()
        .next()
        .is_some_and(|program| output.contains(&format!(": {program}: command not found")))
}
