//! The worker pool: it does everything slow, as jobs that the engine hands out.
//!
//! It never knows the engine or the database, only `Host`, so the same pool runs in the server and in a remote worker.

mod archive;
mod case_check;
mod case_search;
mod checker;
mod clock;
mod consolidation;
mod exam;
mod integrate;
mod janitor;
mod landing;
mod leaks;
mod merge;
mod node;
mod proposing;
mod proving;
mod publish;
pub mod remote;
mod renewal;
mod repo_check;
mod revert;
mod slack_update;
mod spec_check;
mod sync;
mod ticket_update;
mod verify;

use std::collections::HashMap;
use std::sync::Arc;

use agent::{Equipment, Halt, Link};
use domain::base::failure::{Failure, FailureCode};
use domain::base::names::ObjectId;
use domain::model::task::{Task, TaskKind};
use domain::protocol::host::{Attempt, Host, Job, Order};
use domain::protocol::report::Outage;
use domain::protocol::report::{Exit, Intent};
use tokio::sync::mpsc;
use tokio::task::{Id, JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use workspace::Mirror;

use crate::archive::JobArchive;
use crate::janitor::{Door, Janitor};

/// Runs jobs until the orders end. The engine keeps their number within bounds.
pub async fn serve(mut orders: mpsc::Receiver<Order>, host: Arc<dyn Host>, equipment: Equipment) {
    let mut jobs = JoinSet::new();
    let mut chores = JoinSet::new();
    let mut attempts: HashMap<Id, Attempt> = HashMap::new();
    let mut stops: HashMap<Attempt, CancellationToken> = HashMap::new();
    let mut janitor = Janitor::new(Arc::clone(&host), Arc::clone(&equipment.workspaces));
    let mut sweeps = tokio::time::interval(janitor::SWEEP_EVERY);
    loop {
        tokio::select! {
            order = orders.recv() => match order {
                None => return,
                Some(Order::Interrupt(attempt)) => stops.get(&attempt).into_iter().for_each(CancellationToken::cancel),
                Some(Order::Tidy(tenant, run)) => drop(chores.spawn(janitor.tidy(tenant, run))),
                Some(Order::Sweep(_)) => janitor.sweep(),
                Some(Order::Start(job)) => {
                    let (attempt, stop) = (job.attempt, equipment.shutdown.everything.child_token());
                    let span = tracing::info_span!("job", task = %attempt.task, attempt = attempt.number);
                    let door = job.task.stage_of().map(|run| janitor.door_of(run));
                    let work = work(job.into(), door, Arc::clone(&host), equipment.clone(), stop.clone());
                    attempts.insert(jobs.spawn(work.instrument(span)).id(), attempt);
                    stops.insert(attempt, stop);
                }
            },
            Some(ended) = jobs.join_next_with_id() => {
                let (id, exit) = ended.unwrap_or_else(|panic| (panic.id(), Exit::Crashed("the worker crashed".to_owned())));
                if let Some(attempt) = attempts.remove(&id) {
                    let was_stopped = stops.remove(&attempt).is_some_and(|stop| stop.is_cancelled());
                    if equipment.workspaces.has_processes_of(attempt) {
                        chores.spawn(janitor.end_processes(attempt, was_stopped));
                    }
                    let host = Arc::clone(&host);
                    chores.spawn(async move { host.leave(attempt, exit).await });
                }
            }
            _ = sweeps.tick() => janitor.sweep(),
            Some(_) = chores.join_next() => {}
        }
    }
}

async fn work(
    job: Arc<Job>,
    door: Option<Door>,
    host: Arc<dyn Host>,
    mut equipment: Equipment,
    stop: CancellationToken,
) -> Exit {
    let _inside = match &door {
        Some(door) => Some(door.read().await),
        None => None,
    };
    equipment.workspaces = equipment
        .workspaces
        .with(Arc::new(JobArchive { host: Arc::clone(&host), job: Arc::clone(&job) }))
        .into();
    let mut link = Link::new(&*host, &job, &stop, &equipment.workspaces);
    let outcome = tokio::select! {
        biased;
        outcome = run_unless_away(&mut link, &equipment) => outcome,
        never = clock::stop_for_waits(&*host, &job, equipment.workspaces.waits()) => match never {},
    };
    let intent = match outcome {
        Ok(()) | Err(Halt::Dismissed) => return Exit::Left,
        Err(Halt::Host(error)) => {
            // A reply that has been paid for is kept.
            if link.record.charge.is_some() {
                _ = link.report(Intent::Leave).await;
            }
            return Exit::Crashed(error.to_string());
        }
        Err(Halt::Away(outage)) => Intent::Wait(outage),
        Err(Halt::Failed(failure)) if is_the_disks(&failure, &equipment) => Intent::Wait(Outage::of_disk()),
        Err(Halt::Failed(failure)) => Intent::Finish(Err(failure)),
    };
    link.report(intent).await.map_or_else(|error| Exit::Crashed(error.to_string()), |_| Exit::Left)
}

async fn run(link: &mut Link<'_>, equipment: &Equipment) -> Result<(), Halt> {
    let (task, workspaces) = (&link.job.task, &*equipment.workspaces);
    if let Some(run) = task.stage_of() {
        workspaces.lend(task.tenant_id, run, &task.workspace).await?;
    }
    // Boxed, or every waiting agent would carry room for the largest job.
    match task.kind {
        TaskKind::Agent => match &link.job.executor {
            Some(executor) => Box::pin(agent::outside::run(link, equipment, executor)).await,
            None => agent::run(link, equipment).await,
        },
        TaskKind::CaseCheck => Box::pin(case_check::run(link, workspaces)).await,
        TaskKind::CaseSearch => Box::pin(case_search::run(link, equipment)).await,
        TaskKind::Consolidation => Box::pin(consolidation::run(link)).await,
        TaskKind::SpecCheck => Box::pin(spec_check::run(link, workspaces)).await,
        TaskKind::Integrate => Box::pin(integrate::run(link, workspaces)).await,
        TaskKind::Verify => Box::pin(verify::run(link, workspaces)).await,
        TaskKind::Publish => Box::pin(publish::run(link, equipment)).await,
        TaskKind::Sync => Box::pin(sync::run(link, equipment)).await,
        TaskKind::Merge => Box::pin(merge::run(link, equipment)).await,
        TaskKind::Revert => Box::pin(revert::run(link, equipment)).await,
        TaskKind::Renewal => Box::pin(renewal::run(link, workspaces)).await,
        TaskKind::TicketUpdate => Box::pin(ticket_update::run(link, &equipment.forges)).await,
        TaskKind::SlackUpdate => Box::pin(slack_update::run(link, &equipment.forges)).await,
        TaskKind::RepoCheck => Box::pin(repo_check::run(link, equipment)).await,
        TaskKind::Node => Box::pin(node::run(link)).await,
        TaskKind::LoopRun
        | TaskKind::WorkflowRun
        | TaskKind::Session
        | TaskKind::MergeWatch
        | TaskKind::Digest
        | TaskKind::Round
        | TaskKind::Backtest
        | TaskKind::Proposal => Err(internal("this kind of task has no worker")),
    }
}

/// Not every program says why it could not write.
fn is_the_disks(failure: &Failure, equipment: &Equipment) -> bool {
    use FailureCode::{RepositoryError, SandboxError, ToolFailed};
    matches!(failure.code, RepositoryError | SandboxError | ToolFailed) && equipment.workspaces.is_disk_full()
}

/// While a forge is away, one job at a time finds out whether it is back.
async fn run_unless_away(link: &mut Link<'_>, equipment: &Equipment) -> Result<(), Halt> {
    let task = &link.job.task;
    if !matches!(
        task.kind,
        TaskKind::Publish
            | TaskKind::Merge
            | TaskKind::Revert
            | TaskKind::TicketUpdate
            | TaskKind::SlackUpdate
    ) {
        return run(link, equipment).await;
    }
    let source = task.progress.ticket_update.as_ref().and_then(|update| update.source.as_ref());
    let source = source.or(task.progress.slack_update.as_ref().map(|update| &update.thread.source));
    let (outages, service) = (
        &equipment.forges.outages,
        format!("{:?}", (task.tenant_id, &task.workspace.repo, task.kind, source)),
    );
    let away = |away: egress::Away| {
        Outage::of_service(Failure::new(FailureCode::ForgeError, away.cause), Some(away.next_probe_in))
    };
    outages.admit(&service).map_err(away)?;
    let outcome = run(link, equipment).await;
    let fault = match &outcome {
        Err(Halt::Away(Outage { failure, asked_ms: None, .. }))
            if failure.code == FailureCode::ForgeError =>
        {
            Some(&*failure.message)
        }
        _ => None,
    };
    outages.note(&service, fault);
    outcome
}

fn internal(problem: &str) -> Halt {
    Failure::new(FailureCode::Internal, problem).into()
}

/// The base and the snapshot of a workspace that has been checked out.
fn files_of(task: &Task) -> Result<(&ObjectId, &ObjectId), Halt> {
    let files = &task.workspace.files;
    files.base.as_ref().zip(files.snapshot.as_ref()).ok_or_else(|| internal("the run has no checkout"))
}

/// What an approval shows of a diff.
async fn shown_diff(
    link: &Link<'_>,
    mirror: &Mirror,
    base: &ObjectId,
    commit: &ObjectId,
) -> Result<String, Halt> {
    const MAX_BYTES: u64 = 64 << 10;

    let (diff, is_whole) = mirror.diff(base, commit, MAX_BYTES).await?;
    Ok(link
        .redact(&(diff + if is_whole { "" } else { "\n[The diff goes on. The run's /diff has all of it.]" }))
        .await?)
}
