//! Tells the engine when a job waits for a slot, since that is not time at work.

use std::convert::Infallible;
use std::time::Duration;

use agent::patiently;
use domain::protocol::host::{Host, Job};
use slots::Waits;
use tokio::time::timeout;

/// A shorter wait is not worth two commits.
const NEGLIGIBLE: Duration = Duration::from_millis(20);

pub async fn stop_for_waits(host: &dyn Host, job: &Job, waits: &Waits) -> Infallible {
    loop {
        waits.begun().await;
        // Boxed, since few jobs ever wait.
        Box::pin(stop_for_one(host, job, waits)).await;
    }
}

/// A refusal means that the job is no longer ours, which its next report will learn.
async fn stop_for_one(host: &dyn Host, job: &Job, waits: &Waits) {
    if timeout(NEGLIGIBLE, waits.over()).await.is_err() {
        _ = patiently(|| host.set_waiting(job, true)).await;
        waits.over().await;
        _ = patiently(|| host.set_waiting(job, false)).await;
    }
}
