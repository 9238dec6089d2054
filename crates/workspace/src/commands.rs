//! Running a shell line in a workspace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use egress::Denial;
use sandbox::{Access, Bounds, DiskLimit, Ending, Finished, Root, Spec, Watcher};
use tokio_util::sync::CancellationToken;

use crate::{Error, Network, Workspace};

/// For each of a repository's `setup` and `verify` commands.
pub const CHECK_TIME: Duration = Duration::from_secs(30 * 60);

pub struct Ran {
    pub finished: Finished,
    /// The hosts that are not listed or could not be reached.
    pub denials: BTreeMap<String, Denial>,
    pub time: Duration,
    /// It failed to rename a folder that lay in a layer, which it now could.
    pub may_go_better: bool,
}

impl Workspace<'_> {
    /// The caller holds one of the [`Self::command_slots`].
    pub async fn run(
        &self,
        line: &str,
        network: Option<Network>,
        bounds: Bounds,
        stop: &CancellationToken,
        watcher: Watcher<'_>,
    ) -> Result<Ran, Error> {
        self.run_spec(self.shell(line).await?, network, bounds, stop, watcher).await
    }

    pub(crate) async fn run_spec(
        &self,
        mut spec: Spec,
        network: Option<Network>,
        bounds: Bounds,
        stop: &CancellationToken,
        watcher: Watcher<'_>,
    ) -> Result<Ran, Error> {
        let (proxy, began) = (self.connect(&mut spec, network).await?, Instant::now());
        let finished = self.sandbox().run_watched(&spec, bounds, stop, watcher).await?;
        let (time, denials) = (began.elapsed(), proxy.map(|proxy| proxy.denials()).unwrap_or_default());
        if let Ending::TooMuchDisk { .. } = finished.ending {
            self.make_room(stop).await?;
        }
        let met_a_layer =
            self.mounted.is_overlay && finished.output.text().to_lowercase().contains("cross-device link");
        let may_go_better = met_a_layer && self.make_movable(None).await?;
        Ok(Ran { finished, denials, time, may_go_better })
    }

    /// How a shell line is confined to this workspace.
    pub async fn shell(&self, line: &str) -> Result<Spec, Error> {
        self.ensure_git_folder().await?;
        tokio::fs::create_dir_all(&self.scratch).await?;
        let (image, sandbox) = (self.mounted.image(), self.sandbox());
        let mut beneath =
            image.map_or_else(|| [("PATH".to_owned(), sandbox.search_path())].into(), |it| it.env.clone());
        let home =
            if sandbox.can_move_folders() { sandbox::HOME.into() } else { self.scratch.to_string_lossy() };
        beneath.insert("HOME".to_owned(), home.into_owned());
        let readable = match image {
            Some(_) => {
                self.lent_paths().filter(|path| !crate::mounts::goes_into_image(path)).cloned().collect()
            }
            None => self.mounted.read_only.clone(),
        };
        let mut spec = Spec {
            access: Access {
                readable,
                writable: vec![self.folder.clone()],
                shown: self.folders_for_commands(),
            },
            seen_at: Some(self.seen_at.clone()),
            scratch: Some(self.scratch.clone()),
            // Unconfined, git could find a repository that the data folder lies in.
            env: Vec::from_iter(
                self.seen_at.parent().map(|above| ("GIT_CEILING_DIRECTORIES".to_owned(), above.into())),
            ),
            tenants_env: self.environment.as_ref().map(|it| it.variables(&beneath)).unwrap_or_default(),
            namespaces: self.namespaces().await?.cloned(),
            root: image.map(|image| Root { folder: self.root_folder(), env: image.env.clone() }),
            user: image.map(|image| image.user),
            disk: Some(Arc::clone(self.disk_limit())),
            ..shell_in(&self.folder, line)
        };
        image.into_iter().for_each(|image| spec.argv[0] = shell(image.has_bash).into());
        Ok(spec)
    }

    fn folders_for_commands(&self) -> Vec<(PathBuf, PathBuf)> {
        match self.sealed_folder().zip(self.mirror.as_ref()) {
            Some((sealed, mirror)) => {
                ["objects", "lfs"].map(|name| (sealed.join(name), mirror.seen_at.join(name))).into()
            }
            None => self.borrowed_folders(),
        }
    }

    /// What a checkout reads of its mirror, each with where that is seen.
    pub(crate) fn borrowed_folders(&self) -> Vec<(PathBuf, PathBuf)> {
        let of = |mirror: &crate::Mirror| {
            [
                (mirror.folder().join("objects"), mirror.seen_at.join("objects")),
                (mirror.lfs_folder(), mirror.seen_at.join("lfs")),
            ]
        };
        self.mirror.iter().flat_map(of).collect()
    }

    fn disk_limit(&self) -> &Arc<DiskLimit> {
        self.disk.get_or_init(|| {
            let folders = vec![self.folder.clone(), self.scratch.clone(), self.mounts.clone()];
            Arc::new(DiskLimit::new(folders, self.sandbox().config().max_disk_mb))
        })
    }

    /// Empties the services, removes the largest files until a tenth of the limit is free, and then undoes the step.
    async fn make_room(&self, stop: &CancellationToken) -> Result<(), Error> {
        let had_services = self.remove_services().await?;
        let limit = Arc::clone(self.disk_limit());
        let places = [self.folder.clone(), self.scratch.clone(), self.root_folder()];
        let places =
            Vec::from_iter(places.into_iter().filter_map(|place| Some((self.open(&place).ok()?, place))));
        let removing = move || {
            let mut files = Vec::from_iter(limit.files().map(|(bytes, entry)| (bytes, entry.into_path())));
            let mut total: u64 = files.iter().map(|(bytes, _)| bytes).sum();
            files.sort();
            while let Some((bytes, path)) = files.pop().filter(|_| limit.excess(total + total / 9) > 0) {
                let remove = |(open, place): &(cap_std::fs::Dir, PathBuf)| {
                    open.remove_file(path.strip_prefix(place).ok()?).ok()
                };
                total -= places.iter().find_map(remove).map_or(0, |()| bytes);
            }
        };
        tokio::task::spawn_blocking(removing).await.map_err(std::io::Error::from)?;
        self.check_out(&self.snapshot_or_nothing()).await?;
        if had_services {
            // One that fails says so in its log.
            Box::pin(self.start_services(stop)).await?;
        }
        Ok(())
    }
}

/// Models write for bash.
pub(crate) fn shell(has_bash: bool) -> &'static str {
    if has_bash { "/bin/bash" } else { "/bin/sh" }
}

/// A shell line that can write only `folder`, which is also its home.
pub fn shell_in(folder: &Path, line: &str) -> Spec {
    let argv = [shell(Path::new("/bin/bash").exists()), "-c", "--", line].map(Into::into).into();
    Spec { argv, folder: folder.to_owned(), scratch: Some(folder.to_owned()), ..Spec::default() }
}
