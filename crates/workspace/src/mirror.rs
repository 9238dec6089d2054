//! A tenant's bare copy of a repository. Commits are made, diffed and pushed here.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use domain::Timestamp;
use domain::names::{ObjectId, RepoName};
use tokio::process::Command;

use crate::git::{git_environment, line, object_id, output};
use crate::{Error, Origin, archived};

/// What git needs of our environment to find itself and the machine's certificates.
const INHERITED: [&str; 4] = ["PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"];

#[derive(Clone)]
pub struct Mirror {
    folder: PathBuf,
    /// Beneath its tenant's folder.
    place: String,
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
    pub(crate) fn new(tenant_folder: &Path, repo: &RepoName, archive: archived::Access) -> Self {
        let place = format!("mirrors/{repo}.git");
        Self { folder: tenant_folder.join(&place), place, repo: repo.clone(), archive }
    }

    pub(crate) fn place(&self) -> &str {
        &self.place
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Fetches the tip of `branch`, or of `HEAD`, and keeps it under a `name` that no other job uses.
    pub async fn fetch(&self, origin: &Origin, branch: Option<&str>, name: &str) -> Result<ObjectId, Error> {
        let source = branch.map_or_else(|| "HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        self.fetch_ref(origin, &source, name).await
    }

    /// Likewise for a branch, a tag or a commit, as git would find it by that name.
    pub async fn fetch_ref(&self, origin: &Origin, source: &str, name: &str) -> Result<ObjectId, Error> {
        // What the archive has need not come from the origin.
        self.gather().await?;
        let kept = format!("refs/bases/{name}");
        // A fetch that was killed leaves this, and only one attempt at a time has the name.
        _ = tokio::fs::remove_file(self.folder.join(format!("{kept}.lock"))).await;
        let flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--update-shallow"];
        let mut fetch = self.git(&origin.settings());
        fetch.arg("fetch").args(flags).args(["--", &origin.address, &format!("+{source}:{kept}")]);
        let failed = |fault| {
            Error::Repository(origin.redact(format!("cannot fetch {source} of {}: {fault}", origin.address)))
        };
        line(fetch).await.map_err(failed)?;
        self.keep(self.id(&["rev-parse", "--verify", &format!("{kept}^{{commit}}")]).await?).await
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
        let mut commit = self.git(&[("user.name", "Taskyard"), ("user.email", "taskyard@localhost")]);
        let time = format!("{} +0000", details.time.timestamp());
        commit.env("GIT_AUTHOR_DATE", &time).env("GIT_COMMITTER_DATE", &time);
        commit.args(["commit-tree", tree, "-m", details.message]);
        commit.args(parents.into_iter().flat_map(|parent| ["-p", parent]));
        self.keep(object_id(&line(commit).await?)?).await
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
        let text = String::from_utf8_lossy(&output(show, max_bytes).await?).into_owned();
        Ok(Some(if mode == "120000" { Entry::Link(text) } else { Entry::File(text) }))
    }

    /// Moves `branch` to `commit` from `expected`, or makes it. A repeat finds it there; a branch that is elsewhere is left alone.
    pub async fn push(
        &self,
        origin: &Origin,
        commit: &ObjectId,
        branch: &str,
        expected: Option<&str>,
    ) -> Result<(), Error> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", expected.unwrap_or_default());
        self.send(origin, commit, branch, &lease).await
    }

    /// Asks the origin as for a push, and sends nothing.
    pub async fn try_push(&self, origin: &Origin, commit: &ObjectId, branch: &str) -> Result<(), Error> {
        self.send(origin, commit, branch, "--dry-run").await
    }

    async fn send(&self, origin: &Origin, commit: &ObjectId, branch: &str, flag: &str) -> Result<(), Error> {
        let mut push = self.git(&origin.settings());
        push.args(["push", "--quiet", flag, "--", &origin.address, &format!("{commit}:refs/heads/{branch}")]);
        let failed = |fault| {
            Error::Repository(origin.redact(format!("cannot push {branch} to {}: {fault}", origin.address)))
        };
        line(push).await.map(drop).map_err(failed)
    }

    pub(crate) fn git(&self, settings: &[(&str, &str)]) -> Command {
        let mut git = Command::new("git");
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
