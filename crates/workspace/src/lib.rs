//! The folders that agents work in, their snapshots, and each tenant's mirrors of repositories.
//!
//! An agent can rewrite anything in its folder. So git's metadata lies elsewhere, every git command
//! that reads a workspace runs in the sandbox, and only a mirror, which no agent can write, talks to
//! an origin. All of it is a cache: what a report names is first put in the archive.
//! This crate knows nothing of models, tools or the engine.

mod archived;
mod dependencies;
mod files;
mod git;
mod history;
mod instructions;
mod mirror;
mod mirror_packs;
mod origin;
mod returns;
mod snapshots;
mod tidying;
mod transfers;
mod worktree;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use domain::archive::Archive;
use domain::failure::{Failure, FailureCode};
use domain::host::HostError;
use domain::ids::TenantId;
use domain::names::RepoName;
use sandbox::Sandbox;
use tokio::sync::{RwLock, Semaphore, SemaphorePermit};

pub use git::{OLDEST_GIT, git_version};
pub use history::Merged;
pub use instructions::Instruction;
pub use mirror::{CommitDetails, Mirror};
pub use origin::{Location, Origin};
pub use snapshots::MAX_DOWNLOAD_BYTES;
pub use worktree::{CHECK_TIME, Workspace, shell_in};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error("git failed in the workspace: {0}")]
    Git(String),
    /// Fetching from or pushing to an origin.
    #[error("{0}")]
    Repository(String),
    #[error("it is larger than {0} bytes")]
    TooLarge(usize),
    #[error(transparent)]
    Archive(#[from] HostError),
    #[error("{0}")]
    Io(#[from] io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Repository(_) => Failure::new(FailureCode::RepositoryError, error),
            Error::Archive(HostError::NoRoom(_)) => {
                Failure { retryable: false, ..Failure::new(FailureCode::SandboxError, error) }
            }
            _ => Failure::new(FailureCode::SandboxError, error),
        }
    }
}

/// All tenants' folders on this machine, beneath one root.
#[derive(Clone)]
pub struct Workspaces {
    root: Arc<Path>,
    sandbox: Arc<Sandbox>,
    /// Builds use up a machine long before agent loops do, so they have a limit of their own.
    commands: Arc<Semaphore>,
    /// As many again. An outside agent keeps its slot for its whole run, and must not hold up commands.
    executors: Arc<Semaphore>,
    /// Written only to swap a cache for a newer one.
    caches: Arc<RwLock<()>>,
    archive: archived::Access,
}

impl Workspaces {
    /// Until it is given an archive, it can only remove folders.
    pub fn new(root: PathBuf, sandbox: Sandbox, max_commands: usize) -> Self {
        let (caches, archive) = Default::default();
        let [commands, executors] = [max_commands; 2].map(|slots| Arc::new(Semaphore::new(slots)));
        Self { root: root.into(), sandbox: sandbox.into(), commands, executors, caches, archive }
    }

    pub fn with(&self, archive: Arc<dyn Archive>) -> Self {
        Self { archive: self.archive.to(archive), ..self.clone() }
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// For a command that belongs to no workspace.
    pub async fn command_slot(&self) -> Option<SemaphorePermit<'_>> {
        self.commands.acquire().await.ok()
    }

    /// Touches no disk: a workspace is made on first use.
    pub fn open(&self, tenant: TenantId, recorded: &domain::workspace::Workspace) -> Workspace<'_> {
        Workspace::new(self, tenant, recorded)
    }

    pub fn mirror(&self, tenant: TenantId, repo: &RepoName) -> Mirror {
        Mirror::new(&self.folder_of(tenant), repo, self.archive.clone())
    }

    pub async fn remove_tenant(&self, tenant: TenantId) -> io::Result<()> {
        remove_folder(&self.folder_of(tenant)).await
    }

    fn folder_of(&self, tenant: TenantId) -> PathBuf {
        self.root.join(tenant.to_string())
    }
}

async fn remove_folder(folder: &Path) -> io::Result<()> {
    match tokio::fs::remove_dir_all(folder).await {
        // Some tools, such as Go, leave folders that their owner may not write.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            tokio::process::Command::new("chmod").args(["-R", "u+rwx"]).arg(folder).output().await?;
            tokio::fs::remove_dir_all(folder).await
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
