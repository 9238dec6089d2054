//! The folders that agents work in, their snapshots, and each tenant's mirrors of repositories.
//!
//! An agent can rewrite anything in its folder, its `.git` included. So the server has a git folder of its
//! own elsewhere, every git command that reads a workspace runs in the sandbox, and only a mirror, which no
//! agent can write, talks to an origin. All of it is a cache: what a report names is first put in the archive.
//! This crate knows nothing of models, tools or the engine.

mod archived;
mod background;
mod changes;
mod checkout;
mod clones;
mod commands;
mod comparing;
mod confined_git;
mod conventions;
mod disk;
mod environment;
mod fetching;
mod files;
mod git;
mod history;
mod hooks;
mod instructions;
mod layers;
mod lfs;
mod looking;
mod memos;
mod mirror;
mod mirror_packs;
mod mounts;
mod network;
mod origin;
mod past;
mod probes;
mod returns;
mod sealing;
mod search;
mod services;
mod snapshots;
mod ssh;
mod staging;
mod submodules;
mod text;
mod tidying;
mod transfers;
mod variants;
mod worktree;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use domain::base::failure::{Failure, FailureCode};
use domain::base::ids::TenantId;
use domain::base::input::pattern;
use domain::base::names::RepoName;
use domain::protocol::archive::Archive;
use domain::protocol::host::HostError;
use egress::Outages;
use egress::{Authorities, Guard};
use regex::Regex;
use sandbox::Sandbox;
use slots::{Slot, Slots, Waits};
use std::sync::LazyLock;
use std::time::Duration;
use tokio::sync::OnceCell;

pub use checkout::{Checkout, Need};
pub use commands::{CHECK_TIME, Ran, shell_in};
pub use comparing::{FilePatch, MAX_DOWNLOAD_BYTES};
pub use disk::says_disk_full;
pub use environment::Environment;
pub use git::{OLDEST_GIT, git_version};
pub use history::Merged;
pub use instructions::Instruction;
pub use layers::{Build, Built};
pub use mirror::{CommitDetails, Mirror};
pub use network::Network;
pub use origin::{Location, Origin};
pub use past::PastChange;
pub use probes::Probed;
pub use services::FailedService;
pub use snapshots::{Saved, Step};
pub use ssh::become_helper_if_asked;
pub use staging::Request;
pub use text::Text;
pub use variants::Variants;
pub use worktree::Workspace;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error("git failed in the workspace: {0}")]
    Git(String),
    /// Fetching from or pushing to an origin.
    #[error("{0}")]
    Repository(String),
    /// Likewise, but the origin is away and will likely be back.
    #[error("{cause}")]
    Away { cause: String, next_probe_in: Option<Duration> },
    #[error("it is larger than {0} bytes")]
    TooLarge(usize),
    #[error(transparent)]
    Archive(#[from] HostError),
    #[error("{0}")]
    Io(#[from] io::Error),
}

impl Error {
    fn away(cause: impl ToString) -> Self {
        Self::Away { cause: cause.to_string(), next_probe_in: None }
    }

    /// Says what was being done. An outage stays one.
    fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Away { cause, next_probe_in } => Self::Away { cause: reword(cause), next_probe_in },
            other => Self::Repository(reword(other.to_string())),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Repository(_) | Error::Away { .. } => Failure::new(FailureCode::RepositoryError, error),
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
    commands: Slots,
    /// As many again. An outside agent keeps its slot for its whole run, and must not hold up commands.
    executors: Slots,
    /// For fetching from origins and pulling images. One tenant has only a share, since a slow origin can keep a slot for long.
    fetches: Slots,
    /// Of the job that this copy is for.
    waits: Waits,
    layers: Arc<layers::Store>,
    /// Whether overlay mounts work beneath the root. Found out on first use.
    has_overlays: Arc<OnceCell<bool>>,
    lingering: Arc<background::Lingering>,
    archive: archived::Access,
    guard: Arc<Guard>,
    /// Of origins, for each mirror apart.
    outages: Arc<Outages>,
    /// Written on first use.
    authorities: Arc<OnceCell<Authorities>>,
}

impl Workspaces {
    /// Until it is given an archive, it can only remove folders.
    pub fn new(root: PathBuf, sandbox: Sandbox, guard: Arc<Guard>, max_commands: usize) -> Self {
        let (waits, has_overlays, lingering, archive, outages, authorities) = Default::default();
        let [commands, executors] = [max_commands; 2].map(Slots::new);
        let fetches = Slots::with_share(4 * max_commands, max_commands);
        let (layers, root, sandbox) = (Arc::new(layers::Store::read(&root)), root.into(), sandbox.into());
        let workspaces = Self {
            root,
            sandbox,
            commands,
            executors,
            fetches,
            waits,
            layers,
            has_overlays,
            lingering,
            archive,
            guard,
            outages,
            authorities,
        };
        // A crash may have left a deploy key there.
        _ = std::fs::remove_dir_all(workspaces.runtime_folder());
        workspaces
    }

    pub fn with(&self, archive: Arc<dyn Archive>) -> Self {
        Self { archive: self.archive.to(archive), waits: Waits::default(), ..self.clone() }
    }

    pub fn waits(&self) -> &Waits {
        &self.waits
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// For a command that belongs to no workspace.
    pub async fn command_slot(&self, tenant: TenantId) -> Slot {
        self.commands.take_for(tenant, &self.waits).await
    }

    async fn fetch_slot(&self, tenant: TenantId) -> Slot {
        self.fetches.take_for(tenant, &self.waits).await
    }

    /// Touches no disk: a workspace is made on first use.
    pub fn open(
        &self,
        tenant: TenantId,
        recorded: &domain::model::task::workspace::Workspace,
    ) -> Workspace<'_> {
        Workspace::new(self, tenant, recorded)
    }

    pub fn mirror(&self, tenant: TenantId, repo: &RepoName) -> Mirror {
        Mirror::new(self, tenant, repo)
    }

    pub async fn remove_tenant(&self, tenant: TenantId) -> io::Result<()> {
        self.drop_layers(|layer| layer.tenant == tenant).await;
        remove_folder(&self.folder_of(tenant)).await
    }

    /// For a tenant's eyes: a path in a workspace is given from its root, and any other from the data folder.
    pub fn without_paths(&self, text: &str) -> String {
        static WORKSPACE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\[data\]/[^/]+/[0-9a-f-]{36}/workspaces/[0-9a-f-]{36}"));
        let data = self.root.parent().filter(|folder| folder.parent().is_some());
        let text = data
            .map_or_else(|| text.to_owned(), |data| text.replace(&format!("{}/", data.display()), "[data]/"));
        WORKSPACE.replace_all(&text, ".").into_owned()
    }

    /// For files that last no longer than this process.
    fn runtime_folder(&self) -> PathBuf {
        self.root.with_file_name("runtime")
    }

    async fn authorities(&self) -> io::Result<&Authorities> {
        let folder = self.runtime_folder();
        let write = async || tokio::task::spawn_blocking(move || Authorities::write(&folder)).await?;
        self.authorities.get_or_try_init(write).await
    }

    fn folder_of(&self, tenant: TenantId) -> PathBuf {
        self.root.join(tenant.to_string())
    }
}

/// What is written without a sync can be trusted only while this stays the same.
fn boot_id() -> Option<&'static str> {
    static ID: LazyLock<Option<String>> =
        LazyLock::new(|| std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok());
    ID.as_deref()
}

fn digest(of: &serde_json::Value) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(of.to_string()))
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
