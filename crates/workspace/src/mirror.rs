//! A tenant's bare copy of a repository. Commits are made, diffed and pushed here.

use crate::Workspaces;
use domain::base::ids::TenantId;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use domain::Timestamp;
use domain::base::names::{ObjectId, RepoName};
use tempfile::TempDir;
use tokio::process::Command;

use crate::changes::{self, Change};
use crate::git::{git_environment, line, object_id, output};
use crate::{Error, Origin, Text, archived};

/// What git needs of our environment to find itself, and certificates that were named for it alone.
const INHERITED: [&str; 2] = ["PATH", "GIT_SSL_CAINFO"];
/// Of a list of refs or files: a few million.
pub(crate) const MAX_LISTING_BYTES: u64 = 256 << 20;
/// In 2001. Some build tools cannot pack a file that is older than 1980.
const DRAFT_NANOS: i64 = 1_000_000_000_000_000_000;
pub(crate) const AUTHOR: (&str, &str) = ("Taskyard", "taskyard@localhost");

#[derive(Clone)]
pub struct Mirror {
    pub(crate) tenant: TenantId,
    folder: PathBuf,
    /// Beneath its tenant's folder.
    place: String,
    /// Where commands see its objects and its Git LFS files.
    pub(crate) seen_at: PathBuf,
    pub(crate) repo: RepoName,
    pub(crate) archive: archived::Access,
}

/// A regular file or a link, in a commit.
pub(crate) enum Entry {
    File(String),
    Link(String),
}

#[derive(Clone, Copy)]
pub struct CommitDetails<'a> {
    pub message: &'a str,
    /// Given, so that making the same commit again gives the same id.
    pub time: Timestamp,
}

impl Mirror {
    pub(crate) fn new(all: &Workspaces, tenant: TenantId, repo: &RepoName) -> Self {
        let place = format!("mirrors/{repo}.git");
        let folder = all.folder_of(tenant).join(&place);
        Self {
            tenant,
            seen_at: all.sandbox.seen_at(&folder, "mirror"),
            folder,
            place,
            repo: repo.clone(),
            archive: all.archive.clone(),
        }
    }

    pub(crate) fn place(&self) -> &str {
        &self.place
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// It gets its name only when it is whole, so neither a crash nor a race leaves half a mirror.
    pub(crate) async fn create(&self) -> Result<(), Error> {
        let Some(parent) = self.folder.parent().filter(|_| !self.folder.exists()) else { return Ok(()) };
        tokio::fs::create_dir_all(parent).await?;
        let draft = tempfile::tempdir_in(parent)?;
        let unnamed = Self { folder: draft.path().to_owned(), ..self.clone() };
        unnamed.line(&["init", "--quiet", "--bare", "--template="]).await?;
        match tokio::fs::rename(draft.path(), &self.folder).await {
            Err(error) if !self.folder.exists() => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Takes in a workspace's objects, checking each: the agent may have had a hand in them.
    pub(crate) async fn unpack(&self, pack: Stdio) -> Result<(), Error> {
        let mut unpack = self.git(&[]);
        unpack.args(["unpack-objects", "-q", "--strict"]).stdin(pack);
        line(unpack).await.map(drop)
    }

    pub async fn tree_of(&self, commit: &ObjectId) -> Result<ObjectId, Error> {
        self.id(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await
    }

    pub async fn commit(
        &self,
        tree: &ObjectId,
        parents: impl IntoIterator<Item = &ObjectId>,
        details: CommitDetails<'_>,
    ) -> Result<ObjectId, Error> {
        self.commit_as(AUTHOR.1, tree, parents, details).await
    }

    pub(crate) async fn commit_as(
        &self,
        email: &str,
        tree: &ObjectId,
        parents: impl IntoIterator<Item = &ObjectId>,
        details: CommitDetails<'_>,
    ) -> Result<ObjectId, Error> {
        let commit = self.git(&[("user.name", AUTHOR.0), ("user.email", email)]);
        self.keep(write_commit(commit, None, tree, parents, details).await?).await
    }

    /// One that is to be pushed: by the repository's own author and committer, and signed if it has a key.
    pub async fn commit_for(
        &self,
        origin: &Origin<'_>,
        tree: &ObjectId,
        parents: impl IntoIterator<Item = &ObjectId>,
        details: CommitDetails<'_>,
    ) -> Result<ObjectId, Error> {
        let (commits, key) = (&origin.repo.commits, origin.signing_key().await?);
        let (author, committer) = (commits.author().unwrap_or(AUTHOR), commits.committer().unwrap_or(AUTHOR));
        let key_file = key.as_ref().map(|key| key.path().to_string_lossy());
        let mut settings = vec![
            ("author.name", author.0),
            ("author.email", author.1),
            ("committer.name", committer.0),
            ("committer.email", committer.1),
        ];
        settings
            .extend(key_file.iter().flat_map(|file| [("gpg.format", "ssh"), ("user.signingKey", &**file)]));
        let mut commit = self.git(&settings);
        // A key with a passphrase is to fail, and not to ask at the server's terminal.
        commit.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
        let written = write_commit(commit, key.as_ref().map(|_| "-S"), tree, parents, details).await;
        let unsigned = |cause| {
            format!(
                "cannot sign with `commits.signing_key_secret`, which must be a private SSH key without a passphrase: {cause}"
            )
        };
        self.keep(written.map_err(|error| if key.is_some() { error.reworded(unsigned) } else { error })?)
            .await
    }

    /// One that no report will name, and that the archive therefore need not have. Making it again gives the same id.
    pub async fn draft_commit(&self, tree: &str, parents: &[&ObjectId]) -> Result<ObjectId, Error> {
        let commit = self.git(&[("user.name", AUTHOR.0), ("user.email", AUTHOR.1)]);
        let details = CommitDetails { message: "Trial", time: Timestamp::from_timestamp_nanos(DRAFT_NANOS) };
        write_commit(commit, None, tree, parents.iter().copied(), details).await
    }

    /// A summary of the files and then the patch, up to `max_bytes`; and whether that is all of it.
    pub async fn diff(
        &self,
        base: &ObjectId,
        commit: &ObjectId,
        max_bytes: u64,
    ) -> Result<(String, bool), Error> {
        let mut diff = self.git(&[]);
        diff.args(["diff-tree", "-r", "--find-renames", "--stat=120", "--patch", base, commit]);
        let bytes = output(diff, max_bytes).await?;
        Ok((String::from_utf8_lossy(&bytes).into_owned(), (bytes.len() as u64) < max_bytes))
    }

    pub(crate) async fn entry(
        &self,
        commit: &ObjectId,
        path: &str,
        max_bytes: u64,
    ) -> Result<Option<Entry>, Error> {
        let listed = self.line(&["--literal-pathspecs", "ls-tree", commit, "--", path]).await?;
        let [mode, "blob", id] = listed.split_whitespace().take(3).collect::<Vec<_>>()[..] else {
            return Ok(None);
        };
        let mut show = self.git(&[]);
        show.args(["cat-file", "blob", id]);
        let bytes = output(show, max_bytes).await?;
        // What is too long or not text stays recognisable as that.
        let text = Text::read(&bytes).filter(|_| (bytes.len() as u64) < max_bytes);
        let text = text.map_or_else(|| String::from_utf8_lossy(&bytes).into_owned(), |text| text.shown());
        Ok(Some(if mode == "120000" { Entry::Link(text) } else { Entry::File(text) }))
    }

    pub(crate) async fn changes(&self, old: &str, new: &str) -> Result<Vec<Change>, Error> {
        Ok(changes::read(&self.read(&["diff-tree", "-r", "-z", "--no-renames", old, new]).await?))
    }

    /// The settings in a file such as `.gitmodules`. A file that is missing or broken has none.
    pub(crate) async fn settings_in(&self, tree: &str, file: &str) -> Vec<(String, String)> {
        let listed = self
            .read(&["config", "-z", "--no-includes", "--list", "--blob", &format!("{tree}:{file}")])
            .await;
        let listed = String::from_utf8_lossy(&listed.unwrap_or_default()).into_owned();
        let pairs = listed.split('\0').filter_map(|setting| setting.split_once('\n'));
        pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    /// An index that holds `tree`, for as long as the folder lives.
    pub(crate) async fn index_of(&self, tree: &str) -> Result<TempDir, Error> {
        let index = TempDir::new_in(&self.folder)?;
        self.feed(Some(&index), &["read-tree", tree], &[]).await?;
        Ok(index)
    }

    /// `entries` are as [`changes::index_info`] writes them.
    pub(crate) async fn edit_tree(&self, tree: &str, entries: &[u8]) -> Result<ObjectId, Error> {
        let index = self.index_of(tree).await?;
        self.feed(Some(&index), &["update-index", "-z", "--index-info"], entries).await?;
        object_id(&String::from_utf8_lossy(&self.feed(Some(&index), &["write-tree"], &[]).await?))
    }

    pub(crate) async fn read(&self, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        let mut git = self.git(&[]);
        git.args(arguments);
        whole(git).await
    }

    pub(crate) async fn feed(
        &self,
        index: Option<&TempDir>,
        arguments: &[&str],
        input: &[u8],
    ) -> Result<Vec<u8>, Error> {
        let (mut git, mut file) = (self.git(&[]), tempfile::tempfile_in(&self.folder)?);
        file.write_all(input)?;
        file.rewind()?;
        git.envs(index.map(|folder| ("GIT_INDEX_FILE", folder.path().join("index"))))
            .args(arguments)
            .stdin(file);
        whole(git).await
    }

    /// So that no job reads half of a file in the mirror.
    pub(crate) fn write_whole(&self, path: &Path, content: &[u8]) -> Result<(), Error> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(content)?;
        Ok(draft.persist(path).map(drop).map_err(std::io::Error::from)?)
    }

    pub(crate) fn git(&self, settings: &[(&str, &str)]) -> Command {
        let mut git = Command::new(crate::git::git_program());
        git.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        git.envs(git_environment(&[&[("protocol.allow", "never")], settings].concat()));
        git.arg("--git-dir").arg(&self.folder).current_dir(&self.folder);
        git.stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .process_group(0);
        git
    }

    pub(crate) async fn id(&self, arguments: &[&str]) -> Result<ObjectId, Error> {
        object_id(&self.line(arguments).await?)
    }

    pub(crate) async fn line(&self, arguments: &[&str]) -> Result<String, Error> {
        let mut git = self.git(&[]);
        git.args(arguments);
        line(git).await
    }
}

async fn write_commit(
    mut git: Command,
    flag: Option<&str>,
    tree: &str,
    parents: impl IntoIterator<Item = &ObjectId>,
    details: CommitDetails<'_>,
) -> Result<ObjectId, Error> {
    let time = format!("{} +0000", details.time.timestamp());
    git.env("GIT_AUTHOR_DATE", &time).env("GIT_COMMITTER_DATE", &time);
    git.arg("commit-tree").args(flag).args([tree, "-m", details.message]);
    git.args(parents.into_iter().flat_map(|parent| ["-p", parent]));
    object_id(&line(git).await?)
}

async fn whole(git: Command) -> Result<Vec<u8>, Error> {
    let said = output(git, MAX_LISTING_BYTES).await?;
    if (said.len() as u64) < MAX_LISTING_BYTES { Ok(said) } else { Err(Error::TooLarge(said.len())) }
}
