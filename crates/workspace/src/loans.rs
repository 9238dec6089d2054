//! Which worktrees belong to which run. It is kept on disk, so that a crash forgets none.

use std::io;
use std::path::{Path, PathBuf};

use domain::ids::{TaskId, TenantId, WorkspaceId};
use uuid::Uuid;

use crate::{Error, Workspaces, remove_folder};

impl Workspaces {
    /// Call it before the worktree is made.
    pub async fn lend(&self, tenant: TenantId, run: TaskId, workspace: WorkspaceId) -> Result<(), Error> {
        Ok(tokio::fs::create_dir_all(self.loans_of(tenant).join(format!("{run}/{workspace}"))).await?)
    }

    /// The runs that may have worktrees.
    pub fn borrowers(&self) -> Vec<(TenantId, TaskId)> {
        let runs_of = |tenant| ids(&self.loans_of(tenant)).into_iter().map(move |run| (tenant, run));
        ids(&self.root).into_iter().flat_map(runs_of).collect()
    }

    /// Removes a run's worktrees. Its snapshots stay, for its diff and for a retry.
    pub async fn take_back(&self, tenant: TenantId, run: TaskId) -> Result<(), Error> {
        let loans = self.loans_of(tenant).join(run.to_string());
        for id in ids(&loans) {
            self.open(tenant, &domain::task::Workspace::empty(id)).remove_worktree().await?;
        }
        Ok(remove_folder(&loans).await?)
    }

    fn loans_of(&self, tenant: TenantId) -> PathBuf {
        self.folder_of(tenant).join("runs")
    }
}

pub(crate) fn ids<T: From<Uuid>>(folder: &Path) -> Vec<T> {
    let id = |entry: io::Result<std::fs::DirEntry>| {
        entry.ok()?.file_name().to_str()?.trim_end_matches(".git").parse::<Uuid>().ok()
    };
    folder.read_dir().into_iter().flatten().filter_map(id).map(T::from).collect()
}
