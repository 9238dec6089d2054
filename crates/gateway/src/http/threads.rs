//! Keeps a tenant's parsing, checking and rendering off the runtime's few threads, where all others would wait for it.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use domain::base::ids::TenantId;
use futures_util::pending;
use slots::Slots;
use tokio::task::block_in_place;

tokio::task_local! {
    /// Set within [`Threads::run`]. To take a second slot there could wait for ever.
    static HAS_SLOT: ();
}

pub struct Threads(Slots);

impl Default for Threads {
    /// One tenant gets half the cores. Past a few threads to a core, more only cost memory.
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self(Slots::with_share(4 * cores, cores.div_ceil(2)))
    }
}

impl Threads {
    /// The work has a slot while it computes, and none while it waits.
    pub async fn run<T>(&self, tenant: TenantId, work: impl Future<Output = T>) -> T {
        let work = Box::pin(work);
        if HAS_SLOT.try_with(|()| ()).is_ok() {
            return work.await;
        }
        let mut work = pin!(HAS_SLOT.scope((), work));
        loop {
            let slot = self.0.take(tenant).await;
            let step = poll_fn(|context| Poll::Ready(block_in_place(|| work.as_mut().poll(context)))).await;
            drop(slot);
            match step {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => pending!(),
            }
        }
    }
}
