//! A snapshot is a git tree under a hidden ref. Everything here runs in the sandbox.

use std::ffi::OsString;
use std::io::{Write, pipe};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use domain::host::HostError;
use domain::input::excerpt;
use domain::names::ObjectId;
use domain::paths::{OutOfBounds, PathPolicy};
use domain::proof::ChangedFile;
use sandbox::{Access, Bounds, Captured, Finished, Spec};
use tokio_util::sync::CancellationToken;

use crate::git::{git_environment, object_id};
use crate::history::changed_files;
use crate::worktree::CLAIM;
use crate::{Error, Workspace};

/// The most of a file, a diff or a list of files that is read from a snapshot.
pub const MAX_DOWNLOAD_BYTES: usize = 32 << 20;
const GIT_TIME: Duration = Duration::from_secs(600);

/// Makes the git folder, at the commit `$1` on the branch `$2` if they are given.
///
/// Files are kept byte for byte, so line endings never count as a change. What tools leave behind is
/// ignored, unless the repository itself keeps such a folder.
const CREATE: &str = r#"
    git init --quiet --template=
    git config --unset core.worktree
    echo '* -text !eol -ident !filter !working-tree-encoding' > "$GIT_DIR/info/attributes"
    if [ $# = 2 ]; then
        git symbolic-ref HEAD "refs/heads/$2"
        git update-ref HEAD "$1"
        git read-tree "$1"
    fi
    for folder in '**/__pycache__' '**/.pytest_cache' '**/node_modules' target; do
        [ -n "$(git ls-files ":(glob)$folder/**")" ] || echo "/$folder/"
    done > "$GIT_DIR/info/exclude.new"
    mv "$GIT_DIR/info/exclude.new" "$GIT_DIR/info/exclude""#;

/// Snapshots have an index of their own, so that the agent's `git status` still shows its changes.
/// Only one attempt at a time has a workspace, so a lock is one that a crash left.
///
/// Git would take a folder in which the agent ran `git init` for a submodule, and leave its files
/// out, unless the index has an entry beneath it. So each gets one, which `add` then removes.
/// `add` exits with 1 when it has skipped a file that it cannot read.
const STAGE_ALL: &str = r#"
    export GIT_INDEX_FILE="$GIT_DIR/snapshot-index"
    rm -f "$GIT_INDEX_FILE.lock" "$GIT_DIR"/refs/snapshots/*.lock
    for _ in 1 2 3 4 5; do
        nested=$(git ls-files -z --others --exclude-standard | tr '\0' '\n' | grep -a '/$') || break
        printf '%s\n' "$nested" | while IFS= read -r folder; do
            git update-index --add --cacheinfo "100644,$(git hash-object -w --stdin < /dev/null),$folder.taskyard"
        done
    done
    git add --all --ignore-errors >&2 || [ $? = 1 ]"#;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Sees the snapshots and not the folder, whose `.gitattributes` could hide a change from a diff.
    Read,
    /// May also change the snapshots.
    Metadata,
    Write,
}

impl Workspace<'_> {
    /// Makes the folder's present state durable.
    pub async fn snapshot(&mut self) -> Result<(), Error> {
        self.snapshot_within(None).await?.map_or(Ok(()), |excess| Err(HostError::NoRoom(excess).into()))
    }

    /// Takes a snapshot, unless the changes since the last one break `policy` or have no room in the
    /// archive. They are then undone, and it says why.
    pub async fn snapshot_within(&mut self, policy: Option<&PathPolicy>) -> Result<Option<String>, Error> {
        self.ensure_git_folder().await?;
        let script = format!(
            "{STAGE_ALL}\n tree=$(git write-tree)\n git update-ref \"refs/snapshots/$tree\" \"$tree\"\n echo \"$tree\""
        );
        let tree = object_id(&self.git(Mode::Write, &script, &[], 1024).await?.text())?;
        let before = self.files.snapshot.replace(tree.clone()).unwrap_or_else(ObjectId::empty_tree);
        if tree == before {
            return Ok(None);
        }
        let objection = match self.breach_since(&before, policy).await? {
            Some(breach) => breach.to_string(),
            None => match self.keep(&tree).await {
                Err(Error::Archive(HostError::NoRoom(excess))) => excess,
                kept => return kept.map(|()| None),
            },
        };
        self.check_out(&before).await?;
        self.files.snapshot = Some(before);
        Ok(Some(objection))
    }

    async fn breach_since(
        &self,
        tree: &ObjectId,
        policy: Option<&PathPolicy>,
    ) -> Result<Option<OutOfBounds>, Error> {
        let Some(policy) = policy else { return Ok(None) };
        Ok(self.changes_since(tree).await?.into_iter().find_map(|ChangedFile { path, .. }| {
            let bytes = self.folder.join(&path).symlink_metadata().map_or(0, |found| found.len());
            policy.check(Path::new(&path), bytes).err()
        }))
    }

    /// All that the workspace has changed, as a patch. Its middle is left out beyond `max_bytes`.
    pub async fn diff(&self, without: &[ChangedFile], max_bytes: usize) -> Result<Captured, Error> {
        let excluded = without.iter().map(|file| format!(":(exclude,literal){}", file.path));
        self.compare("--find-renames --patch", &self.base(), excluded.collect(), max_bytes).await
    }

    pub async fn changed_files(&self) -> Result<Vec<ChangedFile>, Error> {
        self.changes_since(&self.base()).await
    }

    fn base(&self) -> ObjectId {
        self.files.base.clone().unwrap_or_else(ObjectId::empty_tree)
    }

    async fn changes_since(&self, tree: &ObjectId) -> Result<Vec<ChangedFile>, Error> {
        let listed = whole(self.compare("-z --name-status", tree, Vec::new(), MAX_DOWNLOAD_BYTES).await?)?;
        Ok(changed_files(&listed))
    }

    /// A file as the snapshot has it.
    pub async fn download(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let Some(snapshot) = self.files.snapshot.as_ref().filter(|_| !path.contains('\0')) else {
            return Ok(None);
        };
        let name = format!("{snapshot}:{path}");
        if self.git(Mode::Read, "git cat-file -t \"$1\" || true", &[&name], 64).await?.text().trim() != "blob"
        {
            return Ok(None);
        }
        whole(self.git(Mode::Read, "git cat-file blob \"$1\"", &[&name], MAX_DOWNLOAD_BYTES).await?).map(Some)
    }

    /// The paths in the snapshot, which are the files that git does not ignore.
    pub(crate) async fn tracked_files(&self) -> Result<Vec<String>, Error> {
        let Some(snapshot) = &self.files.snapshot else { return Ok(Vec::new()) };
        let listed = whole(
            self.git(Mode::Read, "git ls-tree -r -z --name-only \"$1\"", &[snapshot], MAX_DOWNLOAD_BYTES)
                .await?,
        )?;
        Ok(String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect())
    }

    pub(crate) async fn check_out(&self, snapshot: &ObjectId) -> Result<(), Error> {
        self.ensure_git_folder().await?;
        // Staging first makes git remove the files that the snapshot lacks, and no empty or ignored folder.
        let script = format!("{STAGE_ALL}\n git read-tree --reset -u \"$1\"");
        self.git(Mode::Write, &script, &[snapshot], 1024).await.map(drop)
    }

    pub(crate) async fn ignore_untracked(&self) -> Result<(), Error> {
        let script = r#"
            GIT_INDEX_FILE="$GIT_DIR/snapshot-index" git ls-files --others --directory --exclude-standard |
                sed 's/[][*?\\]/\\&/g; s,^,/,' >> "$GIT_DIR/info/exclude""#;
        self.git(Mode::Write, script, &[], 1024).await.map(drop)
    }

    pub(crate) fn has_git_folder(&self) -> bool {
        // This file is made last.
        self.git_folder.join("info/exclude").exists()
    }

    /// A workspace without a repository is backed by git from its first write.
    pub(crate) async fn ensure_git_folder(&self) -> Result<(), Error> {
        if !self.has_git_folder() {
            self.create_git_folder(None).await?;
        }
        // This lets the agent's own git find the metadata. Ours is always told where it is.
        let link = self.folder.join(".git");
        if link.symlink_metadata().is_err() {
            tokio::fs::create_dir_all(&self.folder).await?;
            let mut file = tokio::fs::File::create_new(link).await?.into_std().await;
            // Relative, like the path to the mirror's objects, so that the data folder can be moved.
            writeln!(
                file,
                "gitdir: ../../snapshots/{}",
                self.git_folder.file_name().unwrap_or_default().display()
            )?;
        }
        Ok(())
    }

    pub(crate) async fn create_git_folder(&self, start: Option<(&str, &str)>) -> Result<(), Error> {
        let was_there = self.folder.exists();
        crate::remove_folder(&self.git_folder).await?;
        for folder in [&self.folder, &self.git_folder.join("objects/info"), &self.git_folder.join("info")] {
            tokio::fs::create_dir_all(folder).await?;
        }
        if let Some(mirror) = &self.mirror {
            let objects = format!("../../../{}/objects\n", mirror.place());
            tokio::fs::write(self.git_folder.join("objects/info/alternates"), objects).await?;
            _ = tokio::fs::copy(mirror.folder().join("shallow"), self.git_folder.join("shallow")).await;
        }
        self.git(Mode::Write, CREATE, &start.map_or(vec![], |(base, branch)| vec![base, branch]), 1024)
            .await?;
        tokio::fs::write(self.git_folder.join(CLAIM), &self.claimant).await?;
        if !was_there {
            // A folder that is missing is one that has to be checked out.
            tokio::fs::remove_dir(&self.folder).await?;
        }
        Ok(())
    }

    async fn compare(
        &self,
        flags: &str,
        since: &str,
        paths: Vec<String>,
        max_bytes: usize,
    ) -> Result<Captured, Error> {
        let Some(snapshot) = &self.files.snapshot else { return Ok(Captured::default()) };
        let arguments: Vec<&str> =
            [since, snapshot, "--"].into_iter().chain(paths.iter().map(String::as_str)).collect();
        self.git(Mode::Read, &format!("git diff-tree -r {flags} \"$@\""), &arguments, max_bytes).await
    }

    /// Runs one of the scripts above. Whatever varies is an argument, never part of the script.
    pub(crate) async fn git(
        &self,
        mode: Mode,
        script: &str,
        arguments: &[&str],
        max_bytes: usize,
    ) -> Result<Captured, Error> {
        let (said, stdout) = pipe()?;
        let (finished, output) = tokio::join!(
            self.git_between(Stdio::null(), stdout.into(), mode, script, arguments),
            Captured::read(said, max_bytes)
        );
        finished.and(Ok(output?))
    }

    pub(crate) async fn git_between(
        &self,
        stdin: Stdio,
        stdout: Stdio,
        mode: Mode,
        script: &str,
        arguments: &[&str],
    ) -> Result<(), Error> {
        let (complaints, stderr) = pipe()?;
        finish(
            self.all.sandbox.spawn_with_input(
                &self.spec(mode, script, arguments),
                stdin,
                stdout,
                stderr.into(),
            )?,
            complaints,
        )
        .await
    }

    fn spec(&self, mode: Mode, script: &str, arguments: &[&str]) -> Spec {
        let (folder, writable) = match mode {
            Mode::Read => (&self.git_folder, Vec::new()),
            Mode::Metadata => (&self.git_folder, vec![self.git_folder.clone()]),
            Mode::Write => (&self.folder, vec![self.folder.clone(), self.git_folder.clone()]),
        };
        let readable = self.git_folders().into_iter().filter(|folder| !writable.contains(folder)).collect();
        let access = Access { readable, writable };
        let settings = git_environment(&[("core.fsyncMethod", "batch")]);
        let mut env: Vec<(String, OsString)> =
            settings.into_iter().map(|(name, value)| (name, value.into())).collect();
        env.extend([
            ("GIT_DIR".to_owned(), self.git_folder.clone().into()),
            ("GIT_WORK_TREE".to_owned(), folder.into()),
        ]);
        let argv = ["/bin/sh", "-ec", script, "sh"].iter().chain(arguments).map(Into::into).collect();
        Spec { argv, folder: folder.clone(), access, env, ..Spec::default() }
    }
}

async fn finish(git: sandbox::Process, complaints: std::io::PipeReader) -> Result<(), Error> {
    // Our own git is never cut off: it is short, and a step is not recorded without it.
    let finished: Finished = git
        .finish(complaints, Bounds { time: GIT_TIME, output_bytes: 4096 }, &CancellationToken::new())
        .await?;
    if finished.succeeded() {
        return Ok(());
    }
    Err(Error::Git(format!("{} ({})", excerpt(finished.output.text().trim()), finished.ending)))
}

fn whole(captured: Captured) -> Result<Vec<u8>, Error> {
    if captured.is_whole() { Ok(captured.bytes()) } else { Err(Error::TooLarge(MAX_DOWNLOAD_BYTES)) }
}
