//! The worker pool: it does everything slow, as jobs that the engine hands out.
//!
//! It never knows the engine or the database, only `Host`, so the same pool could run in another process.

mod publish;
mod verify;

use std::collections::HashMap;
use std::sync::Arc;

use agent::{Equipment, Halt, Link};
use domain::failure::{Failure, FailureCode};
use domain::host::{Attempt, Exit, Host, Intent, Job, Order};
use domain::run::Run;
use domain::task::TaskKind;
use tokio::sync::mpsc;
use tokio::task::{Id, JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

/// Runs jobs until the orders end. The engine keeps their number within bounds.
pub async fn serve(mut orders: mpsc::Receiver<Order>, host: Arc<dyn Host>, equipment: Equipment) {
    let mut jobs = JoinSet::new();
    let mut farewells = JoinSet::new();
    let mut attempts: HashMap<Id, Attempt> = HashMap::new();
    let mut stops: HashMap<Attempt, CancellationToken> = HashMap::new();
    loop {
        tokio::select! {
            order = orders.recv() => match order {
                None => return,
                Some(Order::Interrupt(attempt)) => stops.get(&attempt).into_iter().for_each(CancellationToken::cancel),
                Some(Order::Start(job)) => {
                    let (attempt, stop) = (job.attempt, equipment.shutdown.everything.child_token());
                    let span = tracing::info_span!("job", task = %attempt.task, attempt = attempt.number);
                    let work = work(job, Arc::clone(&host), equipment.clone(), stop.clone());
                    attempts.insert(jobs.spawn(work.instrument(span)).id(), attempt);
                    stops.insert(attempt, stop);
                }
            },
            Some(ended) = jobs.join_next_with_id() => {
                let (id, exit) = ended.unwrap_or_else(|panic| (panic.id(), Exit::Crashed("the worker crashed".to_owned())));
                if let Some(attempt) = attempts.remove(&id) {
                    stops.remove(&attempt);
                    let host = Arc::clone(&host);
                    farewells.spawn(async move { host.leave(attempt, exit).await });
                }
            }
            Some(_) = farewells.join_next() => {}
        }
    }
}

async fn work(job: Box<Job>, host: Arc<dyn Host>, equipment: Equipment, stop: CancellationToken) -> Exit {
    let mut link = Link::new(&*host, &job, &stop);
    let worked = match job.task.kind {
        TaskKind::Agent => agent::run(&mut link, &equipment).await,
        TaskKind::Verify => Box::pin(verify::run(&mut link, &equipment.workspaces)).await,
        TaskKind::Publish => Box::pin(publish::run(&mut link, &equipment.workspaces)).await,
        TaskKind::LoopRun => Err(Failure::new(FailureCode::Internal, "a loop run has no worker").into()),
    };
    let reported = match worked {
        Ok(()) | Err(Halt::Dismissed) => Ok(()),
        Err(Halt::Failed(failure)) => link.report(Intent::Finish(Err(failure))).await.map(drop),
        Err(Halt::Host(error)) => Err(error),
    };
    reported.map_or_else(|error| Exit::Crashed(error.to_string()), |()| Exit::Left)
}

fn run_of(job: &Job) -> Result<&Run, Failure> {
    job.run.as_deref().ok_or_else(|| Failure::new(FailureCode::Internal, "the job is not a stage of a run"))
}
