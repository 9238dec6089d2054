//! A sealed workspace: its commands borrow one commit's history in place of the mirror, which has all that came later.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use domain::base::names::ObjectId;
use domain::model::run::repo::Repo;

use crate::fetching::{ORIGIN, Refs};
use crate::git::line;
use crate::{Error, Mirror, Workspace, Workspaces, remove_folder};

/// Each is about as large as the mirror. A workspace has links to its own, so none goes from under it.
const KEPT_HISTORIES: usize = 3;
/// Nothing else can put other objects where git looks for the mirror's.
const NEEDS_BUBBLEWRAP: &str = "to hide later commits takes the bubblewrap sandbox, which this machine lacks; `taskyard doctor` has the remedy";

impl Workspaces {
    pub fn check_can_seal(&self) -> Result<(), Error> {
        if self.sandbox.can_move_folders() {
            Ok(())
        } else {
            Err(Error::Repository(NEEDS_BUBBLEWRAP.to_owned()))
        }
    }
}

impl Workspace<'_> {
    /// What stands in for the mirror's folder.
    pub(crate) fn sealed_folder(&self) -> Option<PathBuf> {
        self.sealed_at.as_ref().map(|_| self.mounts.join("sealed"))
    }

    /// Fills that folder for a checkout of `base`, and returns what is left of the `refs`.
    pub(crate) async fn seal(&self, refs: Refs, base: &ObjectId) -> Result<Refs, Error> {
        let Some((commit, folder)) = self.sealed_at.as_ref().zip(self.sealed_folder()) else {
            return Ok(refs);
        };
        self.all.check_can_seal()?;
        let (mirror, packs, lfs) = (self.mirror()?, folder.join("objects/pack"), folder.join("lfs"));
        remove_folder(&folder).await?;
        [&packs, &lfs].into_iter().try_for_each(std::fs::create_dir_all)?;
        mirror.install_lfs_filter()?;
        for name in ["config", "filter.sh"] {
            std::fs::copy(mirror.lfs_folder().join(name), lfs.join(name))?;
        }
        mirror.link_history(commit, &packs).await?;

        let (head, mut all) =
            (refs.head.unwrap_or_else(|| "main".to_owned()), mirror.tags_up_to(commit).await?);
        let own = all.iter().map(|(_, tag)| tag.clone()).chain([base.to_string(), format!("^{commit}")]);
        mirror.pack_into(&packs, own.collect()).await?;
        all.push((format!("heads/{head}"), commit.to_string()));
        Ok(Refs { head: Some(head), all })
    }
}

/// Whether the repository's later commits could be had from there.
pub(crate) fn is_of_origin(repo: &Repo, host: &str) -> bool {
    let urls = repo.web_url().into_iter().chain(repo.forge_address().map(|forge| forge.api_url));
    let mut own = Vec::from_iter(urls.filter_map(|url| url.host_str().map(str::to_owned)));
    // A local clone does not say where it was cloned from.
    own.extend(
        ["github.com", "githubusercontent.com", "gitlab.com", "bitbucket.org", "codeberg.org"]
            .map(str::to_owned),
    );
    own.iter().any(|own| host == own || host.ends_with(&format!(".{own}")))
}

impl Mirror {
    /// Builds read their version from these.
    async fn tags_up_to(&self, commit: &ObjectId) -> Result<Vec<(String, String)>, Error> {
        let (merged, tags) = (format!("--merged={commit}"), format!("refs/{ORIGIN}/tags"));
        let listed = self
            .read(&["for-each-ref", &merged, "--format=%(refname:lstrip=2) %(objectname)", &tags])
            .await?;
        let pair = |line: &str| line.split_once(' ').map(|(name, id)| (name.to_owned(), id.to_owned()));
        Ok(String::from_utf8_lossy(&listed).lines().filter_map(pair).collect())
    }

    async fn link_history(&self, commit: &ObjectId, packs: &Path) -> Result<(), Error> {
        let all = self.folder().join("histories");
        let (own, _turn) = (all.join(commit.as_str()), self.archive.turn(&all).await);
        if !own.exists() {
            std::fs::create_dir_all(&all)?;
            let mut others = Vec::from_iter(
                all.read_dir()?
                    .flatten()
                    .map(|it| (it.metadata().and_then(|it| it.modified()).ok(), it.path())),
            );
            others.sort_unstable_by(|one, other| other.cmp(one));
            for (_, unused) in others.iter().skip(KEPT_HISTORIES - 1) {
                remove_folder(unused).await?;
            }
            let draft = tempfile::tempdir_in(&all)?;
            self.pack_into(draft.path(), self.with_submodules(commit).await?).await?;
            std::fs::rename(draft.keep(), &own)?;
        }
        for file in own.read_dir()?.flatten() {
            std::fs::hard_link(file.path(), packs.join(file.file_name()))?;
        }
        Ok(())
    }

    /// The commit, and those of its submodules that have been fetched.
    async fn with_submodules(&self, commit: &ObjectId) -> Result<Vec<String>, Error> {
        let (mut all, mut unread) = (Vec::new(), vec![commit.to_string()]);
        while let Some(next) = unread.pop() {
            if !all.contains(&next) && self.line(&["cat-file", "-e", &next]).await.is_ok() {
                let listed = self.read(&["ls-tree", "-r", "-d", &next]).await?;
                let listed = String::from_utf8_lossy(&listed);
                unread.extend(listed.lines().filter_map(|entry| {
                    Some(entry.strip_prefix("160000 commit ")?.split_once('\t')?.0.to_owned())
                }));
                all.push(next);
            }
        }
        Ok(all)
    }

    async fn pack_into(&self, folder: &Path, revisions: Vec<String>) -> Result<(), Error> {
        let (mut packing, mut listed) = (self.git(&[]), tempfile::tempfile_in(self.folder())?);
        writeln!(listed, "{}", revisions.join("\n"))?;
        listed.rewind()?;
        packing
            .args(["pack-objects", "--quiet", "--revs", "--non-empty", "--delta-base-offset"])
            .arg(folder.join("pack"))
            .stdin(listed);
        line(packing).await.map(drop)
    }
}
