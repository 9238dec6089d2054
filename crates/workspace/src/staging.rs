//! The server's index of a workspace's folder, and the trees that are made from it. All of it runs in the sandbox.

use crate::looking::{LOOKED, Look, WHOLLY_IGNORED};
use crate::worktree::SET_UP;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use domain::base::names::ObjectId;

use crate::changes::{self, Change};
use crate::confined_git::Mode;
use crate::git::object_id;
use crate::{Error, Workspace};

/// In the git folder: ignore patterns for what `setup` and the checks have made.
pub(crate) const LEFT_OUT: &str = "left-out";
/// Likewise: their changes to tracked files.
const SET_ASIDE: &str = "set-aside";
/// Likewise: the index's tree, unless the folder has been changed by the server since.
const STAGED: &str = "staged";
pub(crate) const INDEX: &str = "snapshot-index";
/// In the git folder: a pack of what [`STAGE_ONE`] has added.
const ONE_PACK: &str = "one-pack";
/// Stages the file `$2` alone, and compares with the tree `$1`. It fails for a file that is ignored or in a submodule.
/// Most steps are of this kind, so it also makes the pack, and saves a start of the sandbox.
const STAGE_ONE: &str = r#"
    export GIT_INDEX_FILE="$GIT_DIR/snapshot-index" GIT_LITERAL_PATHSPECS=1
    git -c index.skipHash=true add -- "$2" >&2
    tree=$(git -c index.skipHash=true write-tree)
    git diff-tree -r --raw -z --no-renames "$1" "$tree" >"$GIT_DIR/changes" &
    objects=$(git ls-tree -r -t --format='%(objectname) %(path)' "$tree" -- "$2")
    printf '%s\n' "-$1" "$tree" "$objects" | git pack-objects --quiet --stdout >"$GIT_DIR/one-pack"
    wait $!
    echo "$tree""#;
const STAGE: &str = include_str!("stage.sh");
/// Applies the file `edits` to the tree `$1`.
const EDIT: &str = r#"
    export GIT_INDEX_FILE="$GIT_DIR/draft-index"
    rm -f "$GIT_INDEX_FILE.lock"
    git read-tree "$1"
    git update-index -z --index-info < "$GIT_DIR/edits"
    git write-tree"#;
const SWITCH: &str = r#"GIT_INDEX_FILE="$GIT_DIR/snapshot-index" git read-tree --reset -u "$1""#;
/// For a folder that git refuses to stage.
const DISCARD: &str = r#"
    export GIT_INDEX_FILE="$GIT_DIR/snapshot-index"
    rm -f "$GIT_INDEX_FILE.lock"
    rm -rf "$GIT_DIR"/objects/tmp_* "$GIT_DIR"/objects/pack/tmp_*
    git ls-files -z --others --exclude-standard | xargs -0 -r rm -rf --
    git checkout-index --all --force --index"#;
/// More files than this in one ignored folder are named as that folder.
const NAMED_FILES: usize = 3;

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Writer {
    Tool,
    Command,
    Checks,
    /// Nobody is told what this one wrote.
    Server,
}

/// What a step has asked of the agent's own git for a path, and the server's git then does too.
#[derive(Debug, Clone, Copy, PartialEq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Request {
    /// A file tool's.
    Write,
    /// `git add -f`
    Force,
    /// `git rm --cached`
    Forget,
    /// `git add --renormalize`
    Renormalize,
}

pub(crate) struct Staged {
    /// All in the folder that is not ignored.
    pub tree: ObjectId,
    pub changes: Vec<Change>,
    /// What was written since the last look and is not in the tree: files, or folders with a slash.
    pub ignored: BTreeSet<String>,
    pub in_submodules: BTreeSet<String>,
    pub unreadable: BTreeSet<String>,
    /// New files and folders that count as made by `setup` or the checks from now on.
    pub made: BTreeSet<String>,
    /// A tool's file that is in the tree, though it or its folder was made so.
    pub overridden: BTreeSet<String>,
    /// The files that were asked for by force.
    pub forced: BTreeSet<String>,
    pub unheeded: Vec<(Request, String)>,
    /// Of all that `tree` has beyond the tree that it was compared with.
    pub pack: Option<std::fs::File>,
}

impl Staged {
    fn of(tree: ObjectId, changes: Vec<Change>) -> Self {
        let (ignored, in_submodules, unreadable, made, overridden, forced, unheeded) = Default::default();
        Self {
            tree,
            changes,
            ignored,
            in_submodules,
            unreadable,
            made,
            overridden,
            forced,
            unheeded,
            pack: None,
        }
    }
}

/// By path: a change that is in the folder and is not the agent's. While a file has its new side, snapshots get the old.
pub(crate) type SetAside = BTreeMap<Vec<u8>, Change>;

impl Workspace<'_> {
    pub(crate) async fn stage(
        &self,
        before: &ObjectId,
        writer: Writer,
        requests: &[(Request, String)],
    ) -> Result<Staged, Error> {
        self.ensure_git_folder().await?;
        let is_told = matches!(writer, Writer::Command | Writer::Checks);
        let look = self.look(before, is_told).await?;
        self.note_look(None)?;
        let mut staged = match self.stage_little(before, &look, requests).await? {
            Some(staged) => staged,
            None => self.stage_all(before, writer, requests).await?,
        };
        if is_told {
            let submodules = self.listed("submodules");
            let ignored = &self.listed("ignored") - &submodules;
            let among = |places: &BTreeSet<String>| {
                let is_in = |path: &&String| places.contains(*path) || outermost(path, places).is_some();
                let has_content = |path: &&String| !path.ends_with('/') || !self.is_empty_folder(path);
                summarise(&look.changed.iter().filter(is_in).filter(has_content).cloned().collect(), places)
            };
            staged.ignored.extend(among(&ignored));
            staged.in_submodules.extend(among(&submodules));
        }
        Ok(staged)
    }

    fn is_empty_folder(&self, path: &str) -> bool {
        self.open(&self.folder)
            .and_then(|root| root.read_dir(path))
            .is_ok_and(|mut entries| entries.next().is_none())
    }

    /// Many tasks without a repository never write a file, and so need no git at all.
    fn is_still_empty(&self, before: &ObjectId) -> bool {
        self.mirror.is_none()
            && *before == ObjectId::empty_tree()
            && !self.git_folder.join(INDEX).exists()
            && self.is_empty_folder(".")
    }

    /// `None` unless nothing that counts has changed, or just the file that a tool wrote.
    async fn stage_little(
        &self,
        before: &ObjectId,
        look: &Look,
        requests: &[(Request, String)],
    ) -> Result<Option<Staged>, Error> {
        match requests {
            [] if self.is_still_empty(before) => Ok(Some(Staged::of(before.clone(), Vec::new()))),
            [] if look.is_quiet() => {
                let set_aside = Vec::from_iter(self.set_aside().await.into_values());
                let tree =
                    std::fs::read_to_string(self.git_folder.join(STAGED)).ok().and_then(|it| it.parse().ok());
                Ok(match set_aside.is_empty() {
                    true => Some(Staged::of(before.clone(), Vec::new())),
                    false => tree.map(|tree| Staged::of(tree, set_aside)),
                })
            }
            // A file such as `.gitignore` has a say in what becomes of the others.
            [(Request::Write, file)]
                if look.is_only(file) && !file.split('/').any(|part| part.starts_with(".git")) =>
            {
                let Ok(said) = self.git(Mode::Write, STAGE_ONE, &[before, file], 1024).await else {
                    return Ok(None);
                };
                let mut staged = self.staged(&said.text())?;
                if staged.changes.len() == 1 {
                    staged.pack = Some(std::fs::File::open(self.git_folder.join(ONE_PACK))?);
                }
                Ok(staged.changes.iter().any(|change| change.name() == *file).then_some(staged))
            }
            _ => Ok(None),
        }
    }

    fn staged(&self, said: &str) -> Result<Staged, Error> {
        let tree = object_id(said)?;
        std::fs::write(self.git_folder.join(STAGED), tree.as_str())?;
        Ok(Staged::of(tree, changes::read(&std::fs::read(self.git_folder.join("changes"))?)))
    }

    async fn stage_all(
        &self,
        before: &ObjectId,
        writer: Writer,
        requests: &[(Request, String)],
    ) -> Result<Staged, Error> {
        let is_agents = !matches!(writer, Writer::Server);
        let base = self.files.base.as_ref().filter(|_| is_agents && self.mirror.is_some());
        let requests = Vec::from_iter(
            requests.iter().map(|(request, path)| format!("{}:{path}", <&str>::from(request))),
        );
        let arguments: Vec<&str> = [before.as_str(), base.map_or("", |it| it.as_str()), writer.into()]
            .into_iter()
            .chain(requests.iter().map(String::as_str))
            .collect();
        let staged = self.staged(&self.git(Mode::Write, STAGE, &arguments, 1024).await?.text())?;
        let request = |line: &String| {
            line.split_once(':').and_then(|(request, path)| Some((request.parse().ok()?, path.to_owned())))
        };
        let submodules = self.listed("submodules");
        let (in_submodules, mut ignored): (_, BTreeSet<String>) =
            self.listed("unsaved").into_iter().partition(|path| outermost(path, &submodules).is_some());
        ignored.extend(self.listed("dropped"));
        Ok(Staged {
            ignored,
            in_submodules,
            unreadable: self.listed("unreadable"),
            made: self.listed("made"),
            overridden: self.listed("overridden"),
            forced: self.listed("forced"),
            unheeded: self.listed("unheeded").iter().filter_map(request).collect(),
            ..staged
        })
    }

    /// `tree` with the old side of each change.
    pub(crate) async fn undoing(&self, tree: &ObjectId, undone: &[Change]) -> Result<ObjectId, Error> {
        if undone.is_empty() {
            return Ok(tree.clone());
        }
        tokio::fs::write(self.git_folder.join("edits"), changes::undoing(undone)).await?;
        object_id(&self.git(Mode::Metadata, EDIT, &[tree], 1024).await?.text())
    }

    /// Undoes those changes in the folder, which has just been staged as `tree`.
    pub(crate) async fn undo_in_folder(&self, tree: &ObjectId, undone: &[Change]) -> Result<(), Error> {
        if !undone.is_empty() {
            _ = std::fs::remove_file(self.git_folder.join(STAGED));
            self.git(Mode::Write, SWITCH, &[&self.undoing(tree, undone).await?], 1024).await?;
        }
        Ok(())
    }

    /// Brings the folder back to what was last staged.
    pub(crate) async fn discard_unstaged(&self) -> Result<(), Error> {
        self.git(Mode::Write, DISCARD, &[], 1024).await.map(drop)
    }

    pub(crate) async fn set_aside(&self) -> SetAside {
        let raw = tokio::fs::read(self.git_folder.join(SET_ASIDE)).await.unwrap_or_default();
        changes::read(&raw).into_iter().map(|change| (change.path.clone(), change)).collect()
    }

    pub(crate) async fn write_set_aside(&self, all: &SetAside) -> Result<(), Error> {
        let draft = self.git_folder.join(SET_ASIDE).with_extension("new");
        tokio::fs::write(&draft, changes::write(all.values())).await?;
        Ok(tokio::fs::rename(draft, self.git_folder.join(SET_ASIDE)).await?)
    }

    /// For a folder that starts from the layer whose git folder that is.
    pub(crate) fn take_staging_of(&self, layers: &Path) -> io::Result<()> {
        let objects = walkdir::WalkDir::new(layers.join("objects"))
            .min_depth(2)
            .into_iter()
            .flatten()
            .map(|it| it.into_path());
        let lists = [INDEX, LEFT_OUT, SET_ASIDE, WHOLLY_IGNORED, "ignored", "submodules"]
            .map(|name| layers.join(name));
        for file in objects
            .filter(|file| !file.ends_with("info/alternates"))
            .chain(lists)
            .filter(|file| file.exists())
        {
            let copy = self.git_folder.join(file.strip_prefix(layers).unwrap_or(&file));
            copy.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            _ = std::fs::remove_file(&copy);
            std::fs::copy(file, copy)?;
        }
        if layers.join(SET_UP).exists() {
            std::fs::create_dir_all(self.git_folder.join(SET_UP))
        } else {
            Ok(())
        }
    }

    /// For a folder that is about to be made anew.
    pub(crate) async fn forget_staging(&self) -> Result<(), Error> {
        _ = std::fs::remove_dir(self.git_folder.join(SET_UP));
        for name in [INDEX, "snapshot-index.lock", LOOKED, SET_ASIDE, STAGED, WHOLLY_IGNORED] {
            _ = tokio::fs::remove_file(self.git_folder.join(name)).await;
        }
        Ok(tokio::fs::write(self.git_folder.join(LEFT_OUT), "").await?)
    }
}

/// Each of the `folders` ends in a slash.
pub(crate) fn outermost<'a>(path: &'a str, folders: &BTreeSet<String>) -> Option<&'a str> {
    path.match_indices('/').map(|(at, _)| &path[..=at]).find(|folder| folders.contains(*folder))
}

/// Folders that only hold the other paths go unnamed, and many files are named by the deepest folder that has them all.
fn summarise(paths: &BTreeSet<String>, folders: &BTreeSet<String>) -> BTreeSet<String> {
    let mut by_place: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (path, next) in paths.iter().zip(paths.iter().skip(1).map(String::as_str).chain([""])) {
        if !(path.ends_with('/') && next.starts_with(path)) {
            by_place.entry(outermost(path, folders).unwrap_or(path)).or_default().push(path);
        }
    }
    let named = by_place.into_iter().flat_map(|(place, paths)| match paths[..] {
        [first, .., last] if paths.len() > NAMED_FILES => {
            let mut above = first.rmatch_indices('/').map(|(at, _)| &first[..=at]);
            vec![above.find(|folder| last.starts_with(folder)).unwrap_or(place)]
        }
        _ => paths,
    });
    named.map(str::to_owned).collect()
}
