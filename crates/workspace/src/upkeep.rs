//! Freeing the disk of what the archive can bring back.

use std::time::Duration;

use domain::ids::TenantId;

use crate::loans::ids;
use crate::{Error, Workspaces};

impl Workspaces {
    /// Those that have a folder on this machine.
    pub fn tenants(&self) -> Vec<TenantId> {
        ids(&self.root)
    }

    /// Removes the workspaces that nothing has changed for so long.
    pub async fn remove_idle(&self, tenant: TenantId, idle: Duration) -> Result<(), Error> {
        for id in ids(&self.folder_of(tenant).join("snapshots")) {
            let workspace = self.open(tenant, &domain::task::Workspace::empty(id));
            let age = workspace
                .git_folder
                .metadata()
                .and_then(|found| found.modified())
                .ok()
                .and_then(|at| at.elapsed().ok());
            if age.is_some_and(|age| age > idle) {
                workspace.remove().await?;
            }
        }
        Ok(())
    }
}
