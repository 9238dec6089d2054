//! Making a repository's workspace what `git clone --recurse-submodules` would give, from a layer if one fits.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use cap_std::fs::Dir;
use domain::base::names::ObjectId;
use serde::{Deserialize, Serialize};

use crate::clones::Clone;
use crate::confined_git::Mode;
use crate::fetching::{ORIGIN, Refs};
use crate::layers::GIT;
use crate::lfs::Holder;
use crate::mounts::Mounted;
use crate::staging::INDEX;
use crate::submodules::Submodule;
use crate::{Environment, Error, Origin, Step, Workspace, boot_id};

/// In the server's git folder, once the checkout is whole.
const STAMP: &str = "checked-out";

/// Writes the files of the tree `$1`. The agent's index starts as a copy of ours, so that git need not read them again.
const FILL: &str = r#"
    GIT_INDEX_FILE="$GIT_DIR/snapshot-index" git read-tree --reset -u "$1"
    cp "$GIT_DIR/snapshot-index" .git/index
    GIT_DIR=.git git read-tree --reset HEAD"#;
/// Writes only the files that differ between the trees `$1` and `$2`. `$3` is set if the others are fresh copies.
const ADVANCE: &str = r#"
    (
        export GIT_INDEX_FILE="$GIT_DIR/snapshot-index"
        [ -z "$3" ] || git update-index -q --refresh || true
        git read-tree -m -u "$1" "$2"
    )
    rm -f .git/index
    cp "$GIT_DIR/snapshot-index" .git/index
    GIT_DIR=.git git read-tree --reset HEAD"#;
/// Each argument is a submodule's folder.
const FILL_SUBMODULES: &str = r#"
    for folder; do
        (cd "./$folder" && GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD" git read-tree --reset -u HEAD)
    done"#;

/// What a workspace is to be a checkout of, besides its files.
pub struct Checkout<'a> {
    pub origin: Origin<'a>,
    pub environment: Arc<Environment>,
    pub need: Need,
    pub branch: &'a str,
    /// The commit that the work is based on, if the workspace's own base may hold what an agent wrote.
    pub trusted: Option<&'a ObjectId>,
    /// Whether that commit is the default branch's, which then stays there however the origin moves on.
    pub is_on_default_branch: bool,
    /// Others' commits that the files hold. When they change, so may submodules and dependencies, and the checkout is made anew.
    pub merged: Vec<&'a ObjectId>,
    /// What the task's outside agent may read.
    pub read_only: &'a [PathBuf],
}

/// What the work in a checkout needs of `setup`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Need {
    /// Nothing, and neither will any work that follows it.
    FilesOnly,
    /// Nothing yet, so it is run in the background.
    Files,
    Setup,
    /// That it is run now, even if there is a layer.
    NewSetup,
    /// To run it by itself.
    OwnSetup,
}

impl Need {
    pub fn runs_commands(self) -> bool {
        !matches!(self, Self::FilesOnly | Self::Files)
    }
}

#[derive(Serialize, Deserialize)]
struct Stamp {
    /// What it was made for.
    purpose: String,
    layer: Option<String>,
    /// What its commands were to run under, if it is fit for any.
    conditions: Option<String>,
}

impl Workspace<'_> {
    /// Makes the checkout unless this machine has it, and returns whether it did.
    pub(crate) async fn check_out_anew(&mut self, checkout: &Checkout<'_>) -> Result<bool, Error> {
        let (environment, runs_commands) = (&checkout.environment, checkout.need.runs_commands());
        let Some(trusted) = checkout.trusted.or(self.files.base.as_ref()).cloned() else { return Ok(false) };
        self.environment = Some(Arc::clone(environment));
        let image = match environment.repo.image.as_ref().filter(|_| runs_commands) {
            Some(name) => Some(self.image_layer(environment, name).await?),
            None => None,
        };
        let mounted = Mounted { image, read_only: checkout.read_only.to_vec(), ..Mounted::default() };
        if let Some(layer) = self.present_layer(checkout) {
            if self.namespaces.get().is_none() {
                self.mount(Mounted { layer, ..mounted }).await?;
            }
            return Ok(false);
        }
        self.unmount();
        self.remove_worktree().await?;
        self.forget_staging().await?;

        let layer = self.choose_layer(checkout, &trusted).await?;
        match layer.clone() {
            Some(layer) => {
                self.start_on(Mounted { layer: Some(layer), ..mounted }, Some(checkout), Some(&trusted))
                    .await?
            }
            None => {
                self.check_out_whole(checkout, &trusted, Some(checkout.branch)).await?;
                self.mount(mounted).await?;
            }
        }
        let is_fit = runs_commands || self.started_set_up();
        let conditions = is_fit.then(|| crate::digest(&environment.conditions()));
        let stamp =
            Stamp { purpose: self.purpose(checkout), layer: layer.map(|it| it.id.clone()), conditions };
        std::fs::write(
            self.git_folder.join(STAMP),
            serde_json::to_vec(&stamp).map_err(std::io::Error::from)?,
        )?;
        Ok(true)
    }

    pub(crate) fn is_checked_out(&self, checkout: &Checkout<'_>) -> bool {
        self.present_layer(checkout).is_some()
    }

    /// `None` unless the checkout on this machine will do. Else its layer, if it has one.
    fn present_layer(&self, checkout: &Checkout<'_>) -> Option<Option<Arc<crate::layers::Layer>>> {
        let stamp: Stamp = serde_json::from_slice(&std::fs::read(self.git_folder.join(STAMP)).ok()?).ok()?;
        let is_fit = match checkout.need {
            Need::FilesOnly | Need::Files => true,
            Need::Setup => stamp.conditions == Some(crate::digest(&checkout.environment.conditions())),
            Need::NewSetup | Need::OwnSetup => false,
        };
        if !is_fit || stamp.purpose != self.purpose(checkout) || !self.folder.exists() {
            return None;
        }
        stamp.layer.map_or(Some(None), |id| {
            self.all.layers.those(self.tenant, |layer| layer.id == id).pop().map(Some)
        })
    }

    fn purpose(&self, Checkout { origin, merged, .. }: &Checkout<'_>) -> String {
        let (repo, is_mounted) = (origin.repo, self.sandbox().config().overlay);
        let places = [&self.folder, &self.seen_at].map(|place| place.to_string_lossy());
        crate::digest(&serde_json::json!([
            places,
            self.files.base,
            self.sealed_at,
            merged,
            repo.url,
            repo.skip_fetching,
            is_mounted,
            boot_id()
        ]))
    }

    /// Returns whether there are submodules or files of Git LFS. Without a `branch`, `HEAD` is the default one.
    pub(crate) async fn check_out_whole(
        &mut self,
        checkout: &Checkout<'_>,
        trusted: &ObjectId,
        branch: Option<&str>,
    ) -> Result<bool, Error> {
        let (snapshot, mirror) = (self.snapshot_or_nothing(), self.mirror()?);
        let base = self.files.base.clone().unwrap_or_else(|| trusted.clone());
        let refs = self.refs_for(Some(&checkout.origin), trusted, checkout.is_on_default_branch).await?;
        mirror.install_lfs_filter()?;
        let submodules = self.fetch_contents(checkout, (&base, &snapshot), trusted).await?;
        let has_contents = !submodules.is_empty() || mirror.uses_lfs(&base).await?;

        tokio::fs::create_dir_all(&self.folder).await?;
        let root = self.open(&self.folder)?;
        self.write_clone(self.seal(refs, &base).await?, &base, branch, held_by(&submodules, ""))?;
        self.git(Mode::Write, FILL, &[&snapshot], 1024).await?;
        self.check_out_submodules(&root, &submodules).await?;
        // A file that was committed against its attributes looks changed, and that is not the agent's doing.
        self.save(Step::Setup, None).await?;
        Ok(has_contents)
    }

    /// Mounts the layer, and brings its files to the snapshot. Without a `checkout`, nothing needs to be fetched.
    pub(crate) async fn start_on(
        &mut self,
        mounted: Mounted,
        checkout: Option<&Checkout<'_>>,
        trusted: Option<&ObjectId>,
    ) -> Result<(), Error> {
        let layer = mounted.layer.clone();
        let Some((layer, files)) = layer.as_ref().and_then(|layer| Some((layer, layer.files()?))) else {
            return Ok(());
        };
        let (snapshot, base) =
            (self.snapshot_or_nothing(), self.files.base.clone().unwrap_or_else(|| files.commit.clone()));
        let trusted = trusted.unwrap_or(&base);
        let refs = self
            .refs_for(
                checkout.map(|it| &it.origin),
                trusted,
                checkout.is_none_or(|it| it.is_on_default_branch),
            )
            .await?;
        if let Some(checkout) = checkout.filter(|_| files.has_contents) {
            self.fetch_contents(checkout, (&base, &snapshot), trusted).await?;
        }
        self.mount(mounted).await?;
        self.take_staging_of(&layer.folder.join(GIT))?;
        self.write_clone(self.seal(refs, &base).await?, &base, checkout.map(|it| it.branch), Vec::new())?;
        let is_copy = if self.mounted.is_overlay { "" } else { "copy" };
        if snapshot == files.tree
            && base == files.commit
            && is_copy.is_empty()
            && self.set_aside().await.is_empty()
        {
            // An index that is as old as its files makes git read them all.
            self.open(&self.folder)?.write(".git/index", std::fs::read(self.git_folder.join(INDEX))?)?;
        } else {
            self.git(Mode::Write, ADVANCE, &[&files.tree, &snapshot, is_copy], 1024).await?;
        }
        Ok(self.note_look(Some(&snapshot))?)
    }

    /// The origin's branches and tags. With `stays`, the default branch is at `trusted`.
    pub(crate) async fn refs_for(
        &self,
        origin: Option<&Origin<'_>>,
        trusted: &ObjectId,
        stays: bool,
    ) -> Result<Refs, Error> {
        let mirror = self.mirror()?;
        if let Some(origin) = origin.filter(|_| !mirror.has_refs_for(ORIGIN, trusted)) {
            mirror.fetch_refs(origin, (&origin.location()?, ORIGIN), trusted).await?;
        }
        let mut refs = mirror.refs(ORIGIN).await?;
        refs.head = self.environment()?.repo.default_branch.clone().or(refs.head);
        if let Some(name) = refs.head.as_ref().filter(|_| stays).map(|head| format!("heads/{head}")) {
            refs.all.retain(|(other, _)| *other != name);
            refs.all.push((name, trusted.to_string()));
        }
        // A clone on this machine may be on no branch.
        let has = |name: &&str| refs.all.iter().any(|(other, _)| other.strip_prefix("heads/") == Some(name));
        refs.head = refs.head.take().or(["main", "master"].into_iter().find(has).map(str::to_owned));
        Ok(refs)
    }

    fn write_clone(
        &self,
        refs: Refs,
        commit: &ObjectId,
        branch: Option<&str>,
        submodules: Vec<&Submodule>,
    ) -> Result<(), Error> {
        let (url, head) = (&self.environment()?.repo.url, refs.head.clone());
        let clone = Clone {
            folder: &self.seen_at,
            url,
            refs,
            commit,
            branch: branch.or(head.as_deref()),
            submodules,
        };
        Ok(clone.write(&self.open(&self.folder)?, self.mirror()?)?)
    }

    /// The submodules and the Git LFS files of the snapshot.
    pub(crate) async fn fetch_contents(
        &self,
        Checkout { origin, merged, .. }: &Checkout<'_>,
        (base, tree): (&ObjectId, &ObjectId),
        trusted: &ObjectId,
    ) -> Result<Vec<Submodule>, Error> {
        let mirror = self.mirror()?;
        if mirror.tree_of(tree).await.is_err() {
            if !mirror.has_submodules(base).await && !mirror.uses_lfs(base).await? {
                return Ok(Vec::new());
            }
            self.send_to_mirror(tree).await?;
        }
        let root =
            Holder { tree, trusted, location: origin.location().map_err(|it| it.to_string()), folder: "" };
        let submodules = mirror.fetch_submodules(origin, &root, merged).await?;
        mirror.fetch_lfs(origin, root).await?;
        Ok(submodules)
    }

    async fn check_out_submodules(&self, root: &Dir, submodules: &[Submodule]) -> Result<(), Error> {
        let mirror = self.mirror()?;
        // A folder is there only once the repository that holds it is checked out.
        for siblings in submodules.chunk_by(|one, other| one.holder == other.holder) {
            for Submodule { path, url, commit, refs, .. } in siblings {
                let refs = if self.sealed_at.is_some() { Refs::default() } else { mirror.refs(refs).await? };
                let submodules = held_by(submodules, &format!("{path}/"));
                Clone { folder: &self.seen_at.join(path), url, refs, commit, branch: None, submodules }
                    .write(&root.open_dir(path)?, mirror)?;
            }
            let paths: Vec<&str> = siblings.iter().map(|it| it.path.as_str()).collect();
            self.git(Mode::Write, FILL_SUBMODULES, &paths, 1024).await?;
        }
        Ok(())
    }

    pub(crate) async fn remove_stamp(&self) {
        _ = tokio::fs::remove_file(self.git_folder.join(STAMP)).await;
    }

    /// For work that would leave the checkout damaged if it were cut off.
    pub(crate) async fn without_stamp<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let (stamp, aside) =
            (self.git_folder.join(STAMP), self.git_folder.join(STAMP).with_extension("aside"));
        let was_there = std::fs::rename(&stamp, &aside).is_ok();
        let done = work.await?;
        if was_there {
            std::fs::rename(aside, stamp)?;
        }
        Ok(done)
    }

    /// Those of the files that something has written since the checkout was made.
    pub fn written_among(&self, paths: &[String]) -> Result<Vec<String>, Error> {
        let since = self.git_folder.join(STAMP).metadata()?.modified()?;
        let root = self.open(&self.folder)?;
        let time = |path: &str| Some(root.symlink_metadata(path).ok()?.modified().ok()?.into_std());
        Ok(paths.iter().filter(|path| time(path).is_some_and(|at: SystemTime| at > since)).cloned().collect())
    }
}

fn held_by<'a>(submodules: &'a [Submodule], holder: &str) -> Vec<&'a Submodule> {
    submodules.iter().filter(|submodule| submodule.holder == holder).collect()
}
