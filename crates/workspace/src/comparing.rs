//! Reading a snapshot: its files, and how they differ from the base.

use domain::base::names::ObjectId;
use domain::model::run::verification::ChangedFile;
use sandbox::Captured;

use crate::confined_git::Mode;
use crate::history::changed_files;
use crate::{Error, Workspace};

/// The most of a file, a diff or a list of files that is read from a snapshot.
pub const MAX_DOWNLOAD_BYTES: usize = 32 << 20;
const PATCH: &str = "--find-renames --patch";

/// One file's part of a diff.
pub struct FilePatch {
    /// Before and after. They differ for a file that was renamed.
    pub paths: (String, String),
    /// Lines added and removed. `None` if git takes the file for binary.
    pub lines: Option<(u64, u64)>,
    /// `None` if the diff is too long to read whole.
    pub patch: Option<String>,
}

impl Workspace<'_> {
    /// All that the workspace has changed, as a patch.
    pub async fn diff(&self) -> Result<Vec<u8>, Error> {
        whole(self.compare(PATCH, &[], MAX_DOWNLOAD_BYTES).await?)
    }

    /// As [`Self::diff`], with the content of binary files. If any line is not UTF-8, all files are given as binary.
    pub async fn diff_to_apply(&self) -> Result<String, Error> {
        let flags = format!("{PATCH} --binary");
        if let Ok(text) = String::from_utf8(whole(self.compare(&flags, &[], MAX_DOWNLOAD_BYTES).await?)?) {
            return Ok(text);
        }
        let in_ascii = format!("git -c diff.default.binary=true -c core.quotePath=true diff-tree -r {flags}");
        let patch = whole(self.compare_by(&in_ascii, &[], MAX_DOWNLOAD_BYTES).await?)?;
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }

    /// What has changed in or beneath `path`, but for the files `without`.
    pub async fn patches(
        &self,
        path: Option<&str>,
        without: &[ChangedFile],
    ) -> Result<Vec<FilePatch>, Error> {
        let excluded = without.iter().map(|file| format!(":(exclude,literal){}", file.path));
        let paths: Vec<String> =
            path.map(|path| format!(":(literal){path}")).into_iter().chain(excluded).collect();
        let counts = whole(self.compare("--find-renames --numstat -z", &paths, MAX_DOWNLOAD_BYTES).await?)?;
        let patch = self.compare(PATCH, &paths, MAX_DOWNLOAD_BYTES).await?;
        let mut patches = patch.is_whole().then(|| by_file(&patch.text())).into_iter().flatten();

        let counts = String::from_utf8_lossy(&counts);
        let (mut fields, mut files) = (counts.split_terminator('\0'), Vec::new());
        while let Some([added, removed, path]) =
            fields.next().and_then(|row| <[&str; 3]>::try_from(Vec::from_iter(row.splitn(3, '\t'))).ok())
        {
            // A rename has its two paths in fields of their own.
            let mut name =
                || if path.is_empty() { fields.next().unwrap_or_default() } else { path }.to_owned();
            let lines = added.parse().ok().zip(removed.parse().ok());
            files.push(FilePatch { paths: (name(), name()), lines, patch: patches.next() });
        }
        Ok(files)
    }

    pub async fn changed_files(&self) -> Result<Vec<ChangedFile>, Error> {
        Ok(changed_files(&whole(self.compare("-z --name-status", &[], MAX_DOWNLOAD_BYTES).await?)?))
    }

    /// A file as the snapshot has it.
    pub async fn download(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        self.file_in(self.files.snapshot.as_ref(), path).await
    }

    pub async fn file_in_base(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        self.file_in(self.files.base.as_ref(), path).await
    }

    async fn file_in(&self, tree: Option<&ObjectId>, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let Some(tree) = tree.filter(|_| !path.contains('\0')) else { return Ok(None) };
        let name = format!("{tree}:{path}");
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

    async fn compare(&self, flags: &str, paths: &[String], max_bytes: usize) -> Result<Captured, Error> {
        self.compare_by(&format!("git diff-tree -r {flags}"), paths, max_bytes).await
    }

    async fn compare_by(&self, command: &str, paths: &[String], max_bytes: usize) -> Result<Captured, Error> {
        let Some(snapshot) = &self.files.snapshot else { return Ok(Captured::default()) };
        let base = self.files.base.clone().unwrap_or_else(ObjectId::empty_tree);
        let arguments: Vec<&str> =
            [&base, snapshot.as_str(), "--"].into_iter().chain(paths.iter().map(String::as_str)).collect();
        self.git(Mode::Read, &format!("{command} \"$@\""), &arguments, max_bytes).await
    }
}

fn by_file(patch: &str) -> Vec<String> {
    let (mut files, mut heading) = (Vec::<String>::new(), "");
    for line in patch.split_inclusive('\n') {
        // A file that becomes a link has the same heading twice.
        if line.starts_with("diff --git ") && std::mem::replace(&mut heading, line) != line {
            files.push(String::new());
        }
        files.last_mut().into_iter().for_each(|file| file.push_str(line));
    }
    files
}

fn whole(captured: Captured) -> Result<Vec<u8>, Error> {
    if captured.is_whole() { Ok(captured.bytes()) } else { Err(Error::TooLarge(MAX_DOWNLOAD_BYTES)) }
}
