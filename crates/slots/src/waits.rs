//! Whether a job is waiting for a slot, which is time that does not count against it.

use std::convert::Infallible;

use tokio::sync::watch;

/// Of one job. It counts the waits that are going on.
#[derive(Clone, Default)]
pub struct Waits(watch::Sender<usize>);

struct Wait<'a>(&'a Waits);

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|count| *count -= 1);
    }
}

impl Waits {
    pub async fn during<T>(&self, wait: impl Future<Output = T>) -> T {
        self.0.send_modify(|count| *count += 1);
        let _wait = Wait(self);
        wait.await
    }

    pub async fn begun(&self) {
        _ = self.0.subscribe().wait_for(|count| *count > 0).await;
    }

    pub async fn over(&self) {
        _ = self.0.subscribe().wait_for(|count| *count == 0).await;
    }

    /// For one who waits for other work, and so for whatever that waits for.
    pub async fn follow(&self, other: &Self) -> Infallible {
        loop {
            other.begun().await;
            self.during(other.over()).await;
        }
    }
}
