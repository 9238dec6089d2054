//! Removes the worktrees of runs that have ended.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use agent::patiently;
use domain::host::Host;
use domain::ids::{TaskId, TenantId};
use tokio::sync::RwLock;
use workspace::Workspaces;

/// To a run's worktrees. Its stages go in together, and the janitor alone.
pub type Door = Arc<RwLock<()>>;

pub struct Janitor {
    host: Arc<dyn Host>,
    workspaces: Arc<Workspaces>,
    doors: HashMap<TaskId, Weak<RwLock<()>>>,
}

impl Janitor {
    pub fn new(host: Arc<dyn Host>, workspaces: Arc<Workspaces>) -> Self {
        Self { host, workspaces, doors: HashMap::new() }
    }

    pub fn door_of(&mut self, run: TaskId) -> Door {
        self.doors.get(&run).and_then(Weak::upgrade).unwrap_or_else(|| {
            let door = Door::default();
            self.doors.retain(|_, door| door.strong_count() > 0);
            self.doors.insert(run, Arc::downgrade(&door));
            door
        })
    }

    /// It asks once more whether the run has ended, since a retry may have come first.
    pub fn tidy(&mut self, tenant: TenantId, run: TaskId) -> impl Future<Output = ()> + use<> {
        let (door, host, workspaces) =
            (self.door_of(run), Arc::clone(&self.host), Arc::clone(&self.workspaces));
        async move {
            // The first answer keeps a live run's stages from queueing behind the janitor.
            let has_ended = || async { patiently(|| host.is_live(tenant, run)).await == Ok(false) };
            if has_ended().await {
                let _alone = door.write().await;
                if has_ended().await
                    && let Err(error) = workspaces.take_back(tenant, run).await
                {
                    tracing::warn!(%error, %run, "cannot remove an ended run's worktrees");
                }
            }
        }
    }

    /// For what a crash has left.
    pub fn tidy_all(&mut self) -> impl Future<Output = ()> + use<> {
        let chores: Vec<_> =
            self.workspaces.borrowers().into_iter().map(|(tenant, run)| self.tidy(tenant, run)).collect();
        async move {
            for chore in chores {
                chore.await;
            }
        }
    }
}
