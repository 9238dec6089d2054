//! One workspace: its folders, and how it comes to be on disk.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use domain::base::ids::{TenantId, WorkspaceId};
use domain::base::names::{GitRef, ObjectId};
use domain::model::run::environment::Pinned;
use domain::model::task::workspace::Files;
use domain::protocol::host::Attempt;
use sandbox::{DiskLimit, Namespaces, Sandbox};
use slots::Slots;
use tokio::sync::OnceCell;

use crate::background::Processes;
use crate::fetching::ORIGIN;
use crate::mounts::Mounted;
use crate::{Checkout, Environment, Error, Mirror, Origin, Workspaces, remove_folder};

const CHECKOUTS: &str = "/checkout";
/// In the git folder, once `setup` has run here or for the layer.
pub(crate) const SET_UP: &str = "set-up";
/// In the git folder: the last attempt that worked here.
pub(crate) const CLAIM: &str = "claim";

pub struct Workspace<'a> {
    pub(crate) all: &'a Workspaces,
    pub(crate) tenant: TenantId,
    pub(crate) id: WorkspaceId,
    /// The agent's files.
    pub(crate) folder: PathBuf,
    /// Where commands see them.
    pub(crate) seen_at: PathBuf,
    /// The server's own, with the snapshots. Agents do not see it.
    pub(crate) git_folder: PathBuf,
    /// The commands' `HOME`. It is in no snapshot.
    pub(crate) scratch: PathBuf,
    /// What its mounts need, and what its commands have written elsewhere.
    pub(crate) mounts: PathBuf,
    pub(crate) mounted: Mounted,
    pub(crate) namespaces: OnceCell<Option<Arc<Namespaces>>>,
    pub(crate) processes: Arc<Processes>,
    pub(crate) disk: OnceLock<Arc<DiskLimit>>,
    /// Of its repository, once it is checked out.
    pub(crate) environment: Option<Arc<Environment>>,
    pub(crate) mirror: Option<Mirror>,
    /// Its commands see only that commit's history.
    pub(crate) sealed_at: Option<ObjectId>,
    /// Whether it makes a layer, and so holds nothing that an agent wrote.
    pub(crate) is_maker: bool,
    pub(crate) files: Files,
    /// The attempt that has it.
    pub(crate) claimant: Option<Attempt>,
}

impl<'a> Workspace<'a> {
    pub(crate) fn new(
        all: &'a Workspaces,
        tenant: TenantId,
        recorded: &domain::model::task::workspace::Workspace,
    ) -> Self {
        let (id, root) = (recorded.id, all.folder_of(tenant));
        let folder = root.join(format!("workspaces/{id}"));
        // Some projects' tests fail beneath a folder whose name starts with a dot, as the data folder's may.
        let name = recorded.repo.as_ref().and_then(|repo| repo.as_str().rsplit('/').next());
        let fixed =
            name.filter(|_| all.sandbox.can_move_folders()).map(|name| Path::new(CHECKOUTS).join(name));
        Self {
            all,
            tenant,
            id,
            seen_at: fixed.unwrap_or_else(|| folder.clone()),
            folder,
            git_folder: root.join(format!("snapshots/{id}.git")),
            scratch: root.join(format!("scratch/{id}")),
            mounts: root.join(format!("mounts/{id}")),
            mounted: Mounted::default(),
            namespaces: OnceCell::new(),
            processes: Arc::default(),
            disk: OnceLock::new(),
            environment: None,
            mirror: recorded.repo.as_ref().map(|repo| all.mirror(tenant, repo)),
            sealed_at: recorded.sealed_at.clone(),
            is_maker: false,
            files: recorded.files.clone(),
            claimant: None,
        }
    }

    /// What is durable, and may be reported.
    pub fn files(&self) -> &Files {
        &self.files
    }

    pub(crate) fn snapshot_or_nothing(&self) -> ObjectId {
        self.files.snapshot.clone().unwrap_or_else(ObjectId::empty_tree)
    }

    /// So that it is reported with the files.
    pub fn pin(&mut self, environment: Pinned) {
        self.files.environment = environment;
    }

    pub fn environment(&self) -> Result<&Arc<Environment>, Error> {
        self.environment.as_ref().ok_or_else(|| Error::Repository("the task has no checkout".to_owned()))
    }

    pub fn mirror(&self) -> Result<&Mirror, Error> {
        self.mirror.as_ref().ok_or_else(|| Error::Repository("the task has no repository".to_owned()))
    }

    /// Fetches `from`, or else the tip of the default branch, and starts the workspace there.
    pub async fn start_from_origin(
        &mut self,
        origin: &Origin<'_>,
        from: Option<&GitRef>,
    ) -> Result<(), Error> {
        let (mirror, name) = (self.mirror()?, self.id.to_string());
        let base = match from {
            Some(from) => mirror.fetch_ref(origin, from.as_str(), &name).await?,
            None => mirror.fetch(origin, origin.repo.default_branch.as_deref(), &name).await?,
        };
        mirror.fetch_refs(origin, (&origin.location()?, ORIGIN), &base).await?;
        self.start_from(base).await
    }

    /// Starts the workspace, empty until [`Self::restore`], with another's files.
    pub async fn start_as_copy_of(&mut self, other: &Workspace<'_>) -> Result<(), Error> {
        other.gather().await?;
        self.remove().await?;
        self.create_git_folder().await?;
        let Some(tree) = &other.files.snapshot else { return Ok(()) };
        self.take_objects_of(other, tree).await?;
        self.files = other.files.clone();
        self.keep(tree, None).await
    }

    /// Starts the workspace, empty until [`Self::restore`], at a commit of its mirror.
    pub async fn start_from(&mut self, base: ObjectId) -> Result<(), Error> {
        self.mirror()?.gather().await?;
        self.remove().await?;
        self.create_git_folder().await?;
        let snapshot = Some(self.mirror()?.tree_of(&base).await?);
        self.files = Files { snapshot, base: Some(base), ..Files::default() };
        Ok(())
    }

    /// Takes the workspace over for an attempt, from whichever machine had it. Returns whether the attempt before was here.
    pub async fn claim(&mut self, attempt: Attempt) -> Result<bool, Error> {
        self.claimant = Some(attempt);
        self.gather().await?;
        let (claim, before) =
            (self.git_folder.join(CLAIM), Attempt { number: attempt.number - 1, ..attempt });
        let was_here = self.has_git_folder()
            && std::fs::read_to_string(&claim).is_ok_and(|last| last == name_of(before));
        if self.has_git_folder() {
            std::fs::write(claim, name_of(attempt))?;
        }
        self.take_over_processes(before);
        Ok(was_here)
    }

    /// Brings the folder to the recorded snapshot, and returns whether it had to be made anew.
    /// With `keep_changes`, a folder that is there stays as it is.
    pub async fn restore(
        &mut self,
        checkout: Option<&Checkout<'_>>,
        keep_changes: bool,
    ) -> Result<bool, Error> {
        let Some(snapshot) = self.files.snapshot.clone() else { return Ok(false) };
        if let Some(checkout) = checkout
            && self.check_out_anew(checkout).await?
        {
            return Ok(true);
        }
        let is_new = !self.folder.exists();
        if is_new {
            remove_folder(&self.scratch).await?;
            self.forget_staging().await?;
        }
        _ = self.open(&self.folder).and_then(|root| root.remove_file(crate::files::DRAFT));
        if is_new || !keep_changes {
            self.check_out(&snapshot).await?;
        }
        Ok(is_new)
    }

    /// Whether the repository's `setup` commands have run since the folder was made, or for its layer.
    pub fn is_set_up(&self) -> bool {
        self.git_folder.join(SET_UP).exists()
    }

    /// So that a `setup` which a crash cuts off is run again.
    pub async fn begin_set_up(&self) -> Result<(), Error> {
        Ok(remove_folder(&self.git_folder.join(SET_UP)).await?)
    }

    pub async fn finish_set_up(&mut self) -> Result<(), Error> {
        self.pass_over_what_setup_made().await?;
        Ok(tokio::fs::create_dir_all(self.git_folder.join(SET_UP)).await?)
    }

    /// Shared by all workspaces.
    pub fn command_slots(&self) -> &Slots {
        &self.all.commands
    }

    pub fn executor_slots(&self) -> &Slots {
        &self.all.executors
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.all.sandbox
    }

    /// Removes the workspace and its snapshots.
    pub async fn remove(&self) -> Result<(), Error> {
        self.remove_worktree().await?;
        Ok(remove_folder(&self.git_folder).await?)
    }

    /// Removes what [`Self::restore`] and `setup` can make again.
    pub async fn remove_worktree(&self) -> Result<(), Error> {
        // Without its marks, a folder that a crash leaves half removed is made again.
        self.remove_stamp().await;
        self.all.lingering.end(&self.folder);
        remove_folder(&self.scratch).await?;
        remove_folder(&self.folder).await?;
        Ok(remove_folder(&self.mounts).await?)
    }
}

pub(crate) fn name_of(attempt: Attempt) -> String {
    format!("{} {}", attempt.task, attempt.number)
}
