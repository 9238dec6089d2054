//! Keeps parsing, checking and rendering off the server's few threads, where every tenant would wait for it.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use domain::base::ids::TenantId;
use futures_util::pending;
use slots::Slots;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

/// As much as the main thread has. Reading YAML that nests as deep as it may takes over 2 MiB in a debug build.
const STACK_BYTES: usize = 8 << 20;
/// So that some are free while a few tenants compute.
const THREADS_PER_CORE: usize = 4;

/// A runtime with no sockets or timers of its own, since long work would delay those. One tenant gets half the cores.
#[expect(clippy::expect_used, reason = "a server that can start no thread can do nothing else either")]
static THREADS: LazyLock<(Runtime, Slots)> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let count = THREADS_PER_CORE * cores;
    let runtime = Builder::new_multi_thread().worker_threads(count).thread_stack_size(STACK_BYTES).build();
    (runtime.expect("cannot start threads"), Slots::with_share(count, cores.div_ceil(2)))
});

/// The work has one of its tenant's slots while it computes, and none while it waits. `None` is the server itself.
pub async fn run<T: Send + 'static>(
    tenant: Option<TenantId>,
    work: impl Future<Output = T> + Send + 'static,
) -> T {
    let (runtime, slots) = &*THREADS;
    let mut work = AtHome { work: Some(Box::pin(work.in_current_span())), server: Handle::current() };
    let in_slots = async move {
        loop {
            let slot = slots.take(tenant).await;
            match poll_fn(|context| Poll::Ready(work.poll(context))).await {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => drop(slot),
            }
            pending!();
        }
    };
    let outcome = AbortOnDropHandle::new(runtime.spawn(in_slots)).await;
    outcome.unwrap_or_else(|fault| std::panic::resume_unwind(fault.into_panic()))
}

/// Work whose sockets, timers and tasks belong to the server's runtime, also those that it makes as it is dropped.
struct AtHome<F> {
    work: Option<Pin<Box<F>>>,
    server: Handle,
}

impl<F: Future> AtHome<F> {
    fn poll(&mut self, context: &mut Context) -> Poll<F::Output> {
        let _entered = self.server.enter();
        self.work.as_mut().map_or(Poll::Pending, |work| work.as_mut().poll(context))
    }
}

impl<F> Drop for AtHome<F> {
    fn drop(&mut self) {
        let _entered = self.server.enter();
        self.work = None;
    }
}
