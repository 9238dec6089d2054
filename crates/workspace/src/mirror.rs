//! A tenant's bare copy of a repository. Commits are made, diffed and pushed here.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use domain::Timestamp;
use domain::archive::Holding;
use domain::names::RepoName;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::archived::{self, Exchange, taking_in};
use crate::{Error, Origin, git_environment};

/// The first that merges without a worktree. It can also be told which address a host name stands for.
pub const OLDEST_GIT: (u32, u32) = (2, 38);
/// A first fetch of a large repository.
const GIT_TIMEOUT: Duration = Duration::from_secs(900);
/// What git needs of our environment to find itself and the machine's certificates.
const INHERITED: [&str; 4] = ["PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"];
const MAX_ERROR_BYTES: u64 = 16 << 10;
/// A new pack leaves out what these reach. Older ones add little to that.
const KNOWN_TIPS: usize = 200;

#[derive(Clone)]
pub struct Mirror {
    folder: PathBuf,
    /// Beneath its tenant's folder.
    place: String,
    repo: RepoName,
    archive: archived::Access,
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

pub async fn git_version() -> Result<(u32, u32), Error> {
    let said = Command::new("git").arg("version").output().await.map_err(cannot_run)?.stdout;
    let said = String::from_utf8_lossy(&said);
    let mut numbers = said.split(|c: char| !c.is_ascii_digit()).filter_map(|word| word.parse().ok());
    numbers
        .next()
        .zip(numbers.next())
        .ok_or_else(|| Error::Repository(format!("git says its version is {said:?}")))
}

pub(crate) async fn require_git(purpose: &str) -> Result<(), Error> {
    let (major, minor) = OLDEST_GIT;
    match git_version().await? < OLDEST_GIT {
        true => Err(Error::Repository(format!("{purpose} needs git {major}.{minor} or later on the server"))),
        false => Ok(()),
    }
}

fn cannot_run(error: std::io::Error) -> Error {
    Error::Repository(format!("cannot run git on the server: {error}"))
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
    pub async fn fetch(&self, origin: &Origin, branch: Option<&str>, name: &str) -> Result<String, Error> {
        let source = branch.map_or_else(|| "HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        self.fetch_ref(origin, &source, name).await
    }

    /// Likewise for a branch, a tag or a commit, as git would find it by that name.
    pub async fn fetch_ref(&self, origin: &Origin, source: &str, name: &str) -> Result<String, Error> {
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
        self.keep(self.line(&["rev-parse", "--verify", &format!("{kept}^{{commit}}")]).await?).await
    }

    /// Takes in what other machines have put in the archive.
    pub async fn gather(&self) -> Result<(), Error> {
        self.catch_up().await.map(drop)
    }

    async fn catch_up(&self) -> Result<Exchange<'_>, Error> {
        let mut exchange = self.archive.open(Holding::Mirror(self.repo.clone()), &self.folder).await?;
        self.create().await?;
        for pack in exchange.missing().await? {
            let mut take = self.git(&[]);
            take.args(taking_in(pack.bytes)).stdin(exchange.download(&pack).await?);
            line(take).await?;
            if !pack.shallow.is_empty() {
                let ends = format!("{}{}", self.shallow().await, pack.shallow);
                tokio::fs::write(
                    self.folder.join("shallow"),
                    String::from_iter(BTreeSet::from_iter(ends.split_inclusive('\n'))),
                )
                .await?;
            }
            self.name(&pack.tip).await?;
            exchange.note(pack.tip).await?;
        }
        Ok(exchange)
    }

    /// Returns the commit once the archive has it.
    async fn keep(&self, commit: String) -> Result<String, Error> {
        let mut exchange = self.catch_up().await?;
        if !exchange.tips().contains(&commit) {
            let (mut revisions, pack, mut packing) = (exchange.spool()?, exchange.spool()?, self.git(&[]));
            let known = exchange.tips().iter().rev().take(KNOWN_TIPS).map(|tip| format!("^{tip}\n"));
            write!(revisions, "{commit}\n{}", String::from_iter(known))?;
            revisions.rewind()?;
            packing
                .args(["pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout"])
                .stdin(revisions)
                .stdout(pack.try_clone()?);
            line(packing).await?;
            self.name(&commit).await?;
            exchange.upload(pack, &commit, self.shallow().await).await?;
        }
        Ok(commit)
    }

    /// So that a fetch does not ask for it again. Only the holder of the turn writes these refs, so a lock is one that a crash left.
    async fn name(&self, commit: &str) -> Result<(), Error> {
        let name = format!("refs/commits/{commit}");
        _ = tokio::fs::remove_file(self.folder.join(format!("{name}.lock"))).await;
        self.line(&["update-ref", &name, commit]).await.map(drop)
    }

    async fn shallow(&self) -> String {
        tokio::fs::read_to_string(self.folder.join("shallow")).await.unwrap_or_default()
    }

    /// It gets its name only when it is whole, so neither a crash nor a race leaves half a mirror.
    async fn create(&self) -> Result<(), Error> {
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

    pub async fn tree_of(&self, commit: &str) -> Result<String, Error> {
        self.line(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await
    }

    pub async fn commit(
        &self,
        tree: &str,
        parents: &[impl AsRef<str>],
        details: CommitDetails<'_>,
    ) -> Result<String, Error> {
        let mut commit = self.git(&[("user.name", "Taskyard"), ("user.email", "taskyard@localhost")]);
        let time = format!("{} +0000", details.time.timestamp());
        commit.env("GIT_AUTHOR_DATE", &time).env("GIT_COMMITTER_DATE", &time);
        commit.args(["commit-tree", tree, "-m", details.message]);
        commit.args(parents.iter().flat_map(|parent| ["-p", parent.as_ref()]));
        self.keep(line(commit).await?).await
    }

    /// A summary of the files and then the patch, up to `max_bytes`; and whether that is all of it.
    pub async fn diff(&self, base: &str, commit: &str, max_bytes: u64) -> Result<(String, bool), Error> {
        let mut diff = self.git(&[]);
        diff.args(["diff-tree", "-r", "--find-renames", "--stat=120", "--patch", base, commit]);
        let bytes = output(diff, max_bytes).await?;
        Ok((String::from_utf8_lossy(&bytes).into_owned(), (bytes.len() as u64) < max_bytes))
    }

    pub(crate) async fn entry(
        &self,
        commit: &str,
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
        commit: &str,
        branch: &str,
        expected: Option<&str>,
    ) -> Result<(), Error> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", expected.unwrap_or_default());
        self.send(origin, commit, branch, &lease).await
    }

    /// Asks the origin as for a push, and sends nothing.
    pub async fn try_push(&self, origin: &Origin, commit: &str, branch: &str) -> Result<(), Error> {
        self.send(origin, commit, branch, "--dry-run").await
    }

    async fn send(&self, origin: &Origin, commit: &str, branch: &str, flag: &str) -> Result<(), Error> {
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

    pub(crate) async fn line(&self, arguments: &[&str]) -> Result<String, Error> {
        let mut git = self.git(&[]);
        git.args(arguments);
        line(git).await
    }
}

async fn line(git: Command) -> Result<String, Error> {
    Ok(String::from_utf8_lossy(&output(git, MAX_ERROR_BYTES).await?).trim().to_owned())
}

/// Git is stopped once it has written `max_bytes`.
pub(crate) async fn output(git: Command, max_bytes: u64) -> Result<Vec<u8>, Error> {
    output_unless(git, max_bytes, |code| code != 0).await
}

pub(crate) async fn output_unless(
    mut git: Command,
    max_bytes: u64,
    is_failure: fn(i32) -> bool,
) -> Result<Vec<u8>, Error> {
    let mut child = git.spawn().map_err(cannot_run)?;
    // It holds our end of any pipe that git reads from.
    drop(git);
    let work = async {
        let (said, complaint) = tokio::try_join!(
            first(child.stdout.take(), max_bytes),
            first(child.stderr.take(), MAX_ERROR_BYTES)
        )?;
        if said.len() as u64 == max_bytes || !child.wait().await?.code().is_none_or(is_failure) {
            return Ok(said);
        }
        Err(Error::Repository(String::from_utf8_lossy(&complaint).trim().to_owned()))
    };
    let timed_out = |_| Error::Repository(format!("git took longer than {} s", GIT_TIMEOUT.as_secs()));
    tokio::time::timeout(GIT_TIMEOUT, work).await.map_err(timed_out)?
}

async fn first(stream: Option<impl AsyncReadExt + Unpin>, max_bytes: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream.take(max_bytes).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}
