//! What a mirror can say of commits, and merging them. No worktree is involved.

use std::collections::BTreeSet;
use tokio::sync::OwnedMutexGuard;

use domain::base::names::ObjectId;
use domain::model::run::verification::{Change, ChangedFile, Diffstat};

use crate::git::{object_id, output, output_unless, require_git};
use crate::mirror::Entry;
use crate::{Error, Mirror, changes};

/// About a thousand paths. They stay in the engine's memory while their run lives.
const MAX_LIST_BYTES: u64 = 48 << 10;
/// As [`Mirror::merge`] writes it, so that nothing which people write matches.
const CONFLICT_MARKER: &str = "^<{7} [0-9a-f]{40}";
/// For tests that lie in the same file as their code.
const ASSERTION: &str = r"^[[:space:]]*(#\[(tokio::)?test|assert|self\.assert|expect\()";

/// With conflict markers where the two sides could not be joined.
pub struct Merged {
    pub tree: ObjectId,
    pub conflicts: Vec<String>,
}

impl Mirror {
    pub async fn merge(&self, ours: &ObjectId, theirs: &ObjectId) -> Result<Merged, Error> {
        require_git("merging").await?;
        let mut merge = self.git(&[]);
        merge.args(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs]);
        // It exits with 1 when there are conflicts.
        let said = output_unless(merge, MAX_LIST_BYTES, |code| code > 1).await?;
        let mut fields = fields(&said).into_iter();
        let tree =
            fields.next().ok_or_else(|| Error::Repository(format!("cannot merge {ours} and {theirs}")))?;
        Ok(Merged { tree: object_id(&tree)?, conflicts: fields.collect() })
    }

    /// Whether `commit` is `later`, or in its history.
    pub async fn leads_to(&self, commit: &str, later: &str) -> bool {
        commit == later || self.line(&["merge-base", "--is-ancestor", commit, later]).await.is_ok()
    }

    /// The files of `tip`, less what `merge` changed in those of `before`, or else of its first parent.
    pub async fn undo(
        &self,
        merge: &ObjectId,
        before: Option<&ObjectId>,
        tip: &ObjectId,
    ) -> Result<Merged, Error> {
        let before = before.map_or_else(|| format!("{merge}^"), ToString::to_string);
        // Both sides are set on the merge, which makes it their base.
        let side = async |files: &str| self.draft_commit(&format!("{files}^{{tree}}"), &[merge]).await;
        self.merge(&side(tip).await?, &side(&before).await?).await
    }

    /// Held from the last look at the default branch until the merge, so that this machine's merges see one another.
    pub async fn turn_to_merge(&self) -> OwnedMutexGuard<()> {
        self.archive.turn(&self.folder().join("merging")).await
    }

    pub async fn merge_base(&self, one: &ObjectId, other: &ObjectId) -> Result<ObjectId, Error> {
        self.id(&["merge-base", one, other]).await
    }

    /// The files in which `commit` has conflict markers that `base` lacks.
    pub async fn unresolved(&self, base: &ObjectId, commit: &ObjectId) -> Result<Vec<String>, Error> {
        Ok(fields(&self.compare(&["-z", "--name-only", "-G", CONFLICT_MARKER], base, commit).await?))
    }

    pub async fn diffstat(&self, base: &ObjectId, commit: &ObjectId) -> Result<Diffstat, Error> {
        let listed = self.compare(&["-z", "--name-status"], base, commit).await?;
        let asserting = fields(&self.compare(&["-z", "--name-only", "-G", ASSERTION], base, commit).await?);
        let counted = self.compare(&["-z", "--numstat"], base, commit).await?;
        let counts = fields(&counted);
        let files = changed_files(&listed);
        let was_test = |file: &&ChangedFile| {
            file.change != Change::Added && (proof::is_test(&file.path) || asserting.contains(&file.path))
        };
        Ok(Diffstat {
            lines: counts.iter().flat_map(|row| row.split('\t').take(2)).flat_map(str::parse::<u64>).sum(),
            binaries: counts.iter().filter_map(|row| row.strip_prefix("-\t-\t")).map(str::to_owned).collect(),
            is_abridged: listed.len().max(counted.len()) as u64 == MAX_LIST_BYTES,
            tests: files.iter().filter(was_test).cloned().collect(),
            files,
        })
    }

    async fn compare(&self, flags: &[&str], base: &ObjectId, commit: &ObjectId) -> Result<Vec<u8>, Error> {
        let mut diff = self.git(&[]);
        diff.args(["diff-tree", "-r", "--no-renames"]).args(flags).args([base.as_str(), commit]);
        output(diff, MAX_LIST_BYTES).await
    }

    /// A file that has moved counts under both its names.
    pub async fn changed_paths(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<String>, Error> {
        Ok(self.changes(old, new).await?.iter().map(|change| change.name().into_owned()).collect())
    }

    /// The files of `tree` that none of the `commits` has.
    pub async fn added(&self, commits: &[&ObjectId], tree: &ObjectId) -> Result<Vec<String>, Error> {
        let mut added: Option<BTreeSet<String>> = None;
        for commit in commits {
            let new = self.changes(commit, tree).await?.into_iter().filter(|change| change.old.is_absent());
            let new: BTreeSet<String> = new.map(|change| change.name().into_owned()).collect();
            added = Some(added.map_or(new.clone(), |so_far| &so_far & &new));
        }
        Ok(added.into_iter().flatten().collect())
    }

    /// `tree` without those of the `files` that `base` lacks.
    pub async fn without(
        &self,
        base: &ObjectId,
        tree: &ObjectId,
        files: &[String],
    ) -> Result<ObjectId, Error> {
        let files: BTreeSet<&str> = files.iter().map(String::as_str).collect();
        let all = self.changes(base, tree).await?;
        self.edit_tree(tree, &changes::undoing(all.iter().filter(|change| files.contains(&*change.name()))))
            .await
    }

    /// The paths of all its files and submodules.
    pub async fn paths(&self, commit: &ObjectId) -> Result<Vec<String>, Error> {
        Ok(fields(&self.read(&["ls-tree", "-r", "-z", "--name-only", commit]).await?))
    }

    /// The names of the folders in `folder`.
    pub async fn folders(&self, commit: &ObjectId, folder: &str) -> Result<Vec<String>, Error> {
        let (mut list, inside) = (self.git(&[]), format!("{folder}/"));
        list.args(["ls-tree", "-d", "-z", "--name-only", commit, "--", &inside]);
        let paths = fields(&output(list, 32 * MAX_LIST_BYTES).await?);
        Ok(paths.iter().filter_map(|path| Some(path.strip_prefix(&inside)?.to_owned())).collect())
    }

    /// The start of a regular file.
    pub async fn text(&self, commit: &ObjectId, path: &str, max_bytes: u64) -> Result<Option<String>, Error> {
        Ok(match self.entry(commit, path, max_bytes).await? {
            Some(Entry::File(text)) => Some(text),
            _ => None,
        })
    }
}

/// Those that end in a NUL, and so are whole.
fn fields(listed: &[u8]) -> Vec<String> {
    let whole = listed.split_inclusive(|byte| *byte == 0).filter_map(|field| field.strip_suffix(&[0]));
    whole.map(|field| String::from_utf8_lossy(field).into_owned()).collect()
}

/// Reads the output of `--name-status -z`.
pub(crate) fn changed_files(listed: &[u8]) -> Vec<ChangedFile> {
    let file = |[status, path]: &[String; 2]| {
        let change = match status.as_str() {
            "A" => Change::Added,
            "D" => Change::Deleted,
            _ => Change::Modified,
        };
        ChangedFile { path: path.clone(), change }
    };
    fields(listed).as_chunks().0.iter().map(file).collect()
}
