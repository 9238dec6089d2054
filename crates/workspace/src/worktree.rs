//! One workspace: its folders, how it comes to be on disk, and running a command in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use domain::host::Attempt;
use domain::ids::{TenantId, WorkspaceId};
use domain::names::{GitRef, ObjectId};
use domain::workspace::Files;
use sandbox::{Access, Bounds, Finished, Sandbox, Spec};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::snapshots::Mode;
use crate::{Error, Mirror, Origin, Workspaces, remove_folder};

/// For each of a repository's `setup` and `verify` commands.
pub const CHECK_TIME: Duration = Duration::from_secs(30 * 60);
/// Lies in the scratch folder once `setup` has run.
const SET_UP: &str = ".taskyard-set-up";
/// In the git folder: the last attempt that worked here.
pub(crate) const CLAIM: &str = "claim";
/// Puts `HEAD` at the commit `$1` on the branch `$2`, and says so if it was elsewhere.
const MOVE: &str = r#"
    [ "$(git rev-parse --quiet --verify "refs/heads/$2")" != "$1" ] || exit 0
    git symbolic-ref HEAD "refs/heads/$2"
    git read-tree "$1"
    git update-ref HEAD "$1"
    echo moved"#;

pub struct Workspace<'a> {
    pub(crate) all: &'a Workspaces,
    pub(crate) id: WorkspaceId,
    /// The agent's files.
    pub(crate) folder: PathBuf,
    /// Git's metadata and the snapshots. Agents see it read-only.
    pub(crate) git_folder: PathBuf,
    /// The commands' `HOME`. It is in no snapshot.
    pub(crate) scratch: PathBuf,
    /// Of its repository's dependencies.
    pub(crate) cache: Option<PathBuf>,
    pub(crate) mirror: Option<Mirror>,
    pub(crate) files: Files,
    /// The attempt that has it.
    pub(crate) claimant: String,
}

impl<'a> Workspace<'a> {
    pub(crate) fn new(
        all: &'a Workspaces,
        tenant: TenantId,
        recorded: &domain::workspace::Workspace,
    ) -> Self {
        let (id, root) = (recorded.id, all.folder_of(tenant));
        Self {
            all,
            id,
            folder: root.join(format!("workspaces/{id}")),
            git_folder: root.join(format!("snapshots/{id}.git")),
            scratch: root.join(format!("scratch/{id}")),
            cache: recorded.repo.as_ref().map(|repo| root.join(format!("caches/{repo}"))),
            mirror: recorded.repo.as_ref().map(|repo| all.mirror(tenant, repo)),
            files: recorded.files.clone(),
            claimant: String::new(),
        }
    }

    /// What is durable, and may be reported.
    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn mirror(&self) -> Result<&Mirror, Error> {
        self.mirror.as_ref().ok_or_else(|| Error::Repository("the task has no repository".to_owned()))
    }

    /// Fetches the tip of the origin's `from`, and starts the workspace there on its own `branch`.
    pub async fn start_from_origin(
        &mut self,
        origin: &Origin,
        from: Option<&str>,
        branch: &str,
    ) -> Result<(), Error> {
        let base = self.mirror()?.fetch(origin, from, &self.id.to_string()).await?;
        self.start_from(base, branch).await
    }

    /// Like [`Self::start_from_origin`], at any ref.
    pub async fn start_from_ref(
        &mut self,
        origin: &Origin,
        from: &GitRef,
        branch: &str,
    ) -> Result<(), Error> {
        let base = self.mirror()?.fetch_ref(origin, from.as_str(), &self.id.to_string()).await?;
        self.start_from(base, branch).await
    }

    /// Starts the workspace, empty until [`Self::restore`], with another's files.
    pub async fn start_as_copy_of(&mut self, other: &Workspace<'_>, branch: &str) -> Result<(), Error> {
        other.gather().await?;
        self.remove().await?;
        self.create_git_folder(other.files.base.as_deref().map(|base| (base, branch))).await?;
        let Some(tree) = &other.files.snapshot else { return Ok(()) };
        self.take_objects_of(other, tree).await?;
        self.files = other.files.clone();
        self.keep(tree).await
    }

    /// Starts the workspace, empty until [`Self::restore`], at a commit of its mirror.
    pub async fn start_from(&mut self, base: ObjectId, branch: &str) -> Result<(), Error> {
        self.mirror()?.gather().await?;
        self.remove().await?;
        self.create_git_folder(Some((&base, branch))).await?;
        self.files = Files { snapshot: Some(self.mirror()?.tree_of(&base).await?), base: Some(base) };
        Ok(())
    }

    /// Takes the workspace over for an attempt, from whichever machine had it. Returns whether the attempt before was here.
    pub async fn claim(&mut self, attempt: Attempt, branch: &str) -> Result<bool, Error> {
        let name = |number: u32| format!("{} {number}", attempt.task);
        self.claimant = name(attempt.number);
        self.gather().await?;
        if !self.has_git_folder() {
            return Ok(false);
        }
        if let Some(base) = &self.files.base
            && !self.git(Mode::Metadata, MOVE, &[base, branch], 64).await?.text().is_empty()
        {
            // The dependencies may have changed too.
            self.remove_worktree().await?;
        }
        let last = tokio::fs::read_to_string(self.git_folder.join(CLAIM)).await;
        tokio::fs::write(self.git_folder.join(CLAIM), &self.claimant).await?;
        Ok(last.is_ok_and(|last| last == name(attempt.number - 1)))
    }

    /// Brings the folder to the recorded snapshot. With `keep_changes`, a folder that is there stays as it is.
    pub async fn restore(&self, keep_changes: bool) -> Result<(), Error> {
        let Some(snapshot) = &self.files.snapshot else { return Ok(()) };
        if !self.folder.exists() {
            remove_folder(&self.scratch).await?;
        } else if keep_changes {
            return Ok(());
        }
        self.check_out(snapshot).await
    }

    /// Whether the repository's `setup` commands have run since the folder was made.
    pub fn is_set_up(&self) -> bool {
        self.scratch.join(SET_UP).symlink_metadata().is_ok()
    }

    pub async fn finish_set_up(&self) -> Result<(), Error> {
        // What setup made is not the agent's work, and must not end up in the diff.
        self.ignore_untracked().await?;
        Ok(tokio::fs::create_dir_all(self.scratch.join(SET_UP)).await?)
    }

    /// Shared by all workspaces.
    pub fn command_slots(&self) -> &Arc<Semaphore> {
        &self.all.commands
    }

    pub fn executor_slots(&self) -> &Arc<Semaphore> {
        &self.all.executors
    }

    /// Runs a shell line in the sandbox. The caller holds one of the [`Self::command_slots`].
    pub async fn run(&self, line: &str, bounds: Bounds, stop: &CancellationToken) -> Result<Finished, Error> {
        Ok(self.all.sandbox.run(&self.shell(line).await?, bounds, stop).await?)
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.all.sandbox
    }

    /// How a shell line is confined to this workspace.
    pub async fn shell(&self, line: &str) -> Result<Spec, Error> {
        self.ensure_git_folder().await?;
        tokio::fs::create_dir_all(&self.scratch).await?;
        Ok(Spec {
            access: Access { readable: self.git_folders(), writable: vec![self.folder.clone()] },
            scratch: Some(self.scratch.clone()),
            env: vec![("GIT_OPTIONAL_LOCKS".to_owned(), "0".into())],
            ..shell_in(&self.folder, line)
        })
    }

    pub(crate) fn git_folders(&self) -> Vec<PathBuf> {
        self.mirror
            .iter()
            .map(|mirror| mirror.folder().join("objects"))
            .chain([self.git_folder.clone()])
            .collect()
    }

    /// Removes the workspace and its snapshots.
    pub async fn remove(&self) -> Result<(), Error> {
        self.remove_worktree().await?;
        Ok(remove_folder(&self.git_folder).await?)
    }

    /// Removes what [`Self::restore`] and `setup` can make again.
    pub async fn remove_worktree(&self) -> Result<(), Error> {
        // Without its mark, a folder that a crash leaves half removed is set up again.
        remove_folder(&self.scratch).await?;
        remove_folder(&self.folder).await?;
        self.drop_cache_draft().await
    }
}

/// A shell line that can write only `folder`, which is also its home.
pub fn shell_in(folder: &Path, line: &str) -> Spec {
    // Models write for bash.
    let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    let argv = [shell, "-c", "--", line].map(Into::into).into();
    Spec { argv, folder: folder.to_owned(), scratch: Some(folder.to_owned()), ..Spec::default() }
}
