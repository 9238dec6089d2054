//! A mirror's dealings with origins: fetching commits and refs, and pushing.

use std::time::Duration;

use domain::base::names::ObjectId;
use reqwest::Method;
use reqwest::header::AUTHORIZATION;
use url::Url;

use crate::git::output;
use crate::mirror::MAX_LISTING_BYTES;
use crate::origin::{is_same_host, unreachable};
use crate::{Error, Location, Mirror, Origin};

pub(crate) const MAX_REDIRECTS: usize = 5;
const PROBE_TIMEOUT: Duration = Duration::from_secs(30);
const FETCH: [&str; 7] = [
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-auto-gc",
    "--update-shallow",
    "--no-recurse-submodules",
];
/// What git, curl and ssh say of a host that is down, overloaded or out of reach.
const OUTAGE_SIGNS: [&str; 17] = [
    "returned error: 5",
    "returned error: 429",
    "returned error: 408",
    "RPC failed; HTTP 5",
    "RPC failed; curl",
    "Failed to connect",
    "Couldn't connect",
    "Could not resolve",
    "Empty reply from server",
    "Recv failure",
    "Send failure",
    "CONNECT tunnel failed, response 5",
    "Connection refused",
    "Connection reset",
    "timed out",
    "kex_exchange_identification",
    "early EOF",
];
/// Git passes no settings on to the other side of a push, and that side's own could run any program.
const RECEIVE_PACK: &str = "--receive-pack=git -c core.hooksPath=/dev/null -c core.fsmonitor=false \
    -c receive.denyCurrentBranch=refuse -c receive.autogc=false receive-pack";
/// Beneath `refs/`: the branches and tags of the repository itself. Each submodule has a name of its own.
pub(crate) const ORIGIN: &str = "origin";

/// An origin's branches and tags, as last fetched.
#[derive(Default)]
pub(crate) struct Refs {
    /// The branch that its `HEAD` names.
    pub head: Option<String>,
    /// Each with its name beneath `refs/`.
    pub all: Vec<(String, String)>,
}

impl Mirror {
    /// Fetches the tip of `branch`, or of `HEAD`, and keeps it under a `name` that no other job uses.
    pub async fn fetch(
        &self,
        origin: &Origin<'_>,
        branch: Option<&str>,
        name: &str,
    ) -> Result<ObjectId, Error> {
        let source = branch.map_or_else(|| "HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        self.fetch_ref(origin, &source, name).await
    }

    /// Likewise for a branch, a tag or a commit, as git would find it by that name.
    pub async fn fetch_ref(&self, origin: &Origin<'_>, source: &str, name: &str) -> Result<ObjectId, Error> {
        // What the archive has need not come from the origin.
        self.gather().await?;
        let kept = format!("refs/bases/{name}");
        // A fetch that was killed leaves this, and only one attempt at a time has the name.
        _ = tokio::fs::remove_file(self.folder().join(format!("{kept}.lock"))).await;
        let (purpose, refspec) = (format!("fetch {source} of"), format!("+{source}:{kept}"));
        self.talk(origin, &origin.location()?, &purpose, &FETCH, &[&refspec]).await?;
        self.keep(self.id(&["rev-parse", "--verify", &format!("{kept}^{{commit}}")]).await?).await
    }

    pub async fn fetch_unless_there(
        &self,
        origin: &Origin<'_>,
        commit: &ObjectId,
        name: &str,
    ) -> Result<(), Error> {
        self.gather().await?;
        // What another fetch brought may be on this machine alone.
        match self.tree_of(commit).await {
            Ok(_) => self.keep(commit.clone()).await.map(drop),
            Err(_) => self.fetch_ref(origin, commit, name).await.map(drop),
        }
    }

    /// Fetches every branch and tag. They are not archived, since any machine can fetch them again.
    ///
    /// Afterwards [`Self::has_refs_for`] holds for `commit`, which is fetched too if none of them leads to it.
    pub(crate) async fn fetch_refs(
        &self,
        origin: &Origin<'_>,
        (location, name): (&Location, &str),
        commit: &ObjectId,
    ) -> Result<(), Error> {
        let place = self.folder().join("refs").join(name);
        let _turn = origin.all.waits.during(self.archive.turn(&place)).await;
        // Only the holder of the turn writes these refs, so a lock is one that a crash left.
        let files = walkdir::WalkDir::new(&place).into_iter().flatten().map(walkdir::DirEntry::into_path);
        files
            .filter(|file| file.extension().is_some_and(|it| it == "lock"))
            .for_each(|it| _ = std::fs::remove_file(it));

        let patterns = ["HEAD", "refs/heads/*", "refs/tags/*"];
        let listed = self.talk(origin, location, "fetch", &["ls-remote", "--symref"], &patterns).await?;
        let listing = self.folder().join(format!("{name}.refs"));
        // Another host is told of no commit but its own.
        let own_commits = format!("--negotiation-tip=refs/{name}/*");
        let fetch: Vec<&str> = FETCH.into_iter().chain((name != ORIGIN).then_some(&*own_commits)).collect();
        if tokio::fs::read(&listing).await.ok().as_ref() != Some(&listed) {
            let refspecs = ["heads", "tags"].map(|kind| format!("+refs/{kind}/*:refs/{name}/{kind}/*"));
            let pruning = [&fetch[..], &["--prune"]].concat();
            self.talk(origin, location, "fetch", &pruning, &refspecs.each_ref().map(String::as_str)).await?;
            self.write_whole(&listing, &listed)?;
        }
        let mark = format!("refs/{name}/seen/{commit}");
        if self.line(&["update-ref", &mark, commit]).await.is_err() {
            let purpose = format!("fetch {commit} of");
            self.talk(origin, location, &purpose, &fetch, &[&format!("+{commit}:{mark}")]).await?;
        }
        Ok(())
    }

    pub(crate) fn has_refs_for(&self, name: &str, commit: &ObjectId) -> bool {
        self.folder().join(format!("refs/{name}/seen/{commit}")).exists()
    }

    pub(crate) async fn refs(&self, name: &str) -> Result<Refs, Error> {
        let places = ["heads", "tags"].map(|kind| format!("refs/{name}/{kind}"));
        let listed = self
            .read(&["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", &places[0], &places[1]])
            .await?;
        let pair = |line: &str| line.split_once(' ').map(|(name, id)| (name.to_owned(), id.to_owned()));
        let listing = tokio::fs::read(self.folder().join(format!("{name}.refs"))).await?;
        let head =
            |line: &str| Some(line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD")?.to_owned());
        Ok(Refs {
            head: String::from_utf8_lossy(&listing).lines().find_map(head),
            all: String::from_utf8_lossy(&listed).lines().filter_map(pair).collect(),
        })
    }

    /// Moves `branch` to `commit` from `expected`, or makes it. A repeat finds it there; a branch that is elsewhere is left alone.
    pub async fn push(
        &self,
        origin: &Origin<'_>,
        commit: &ObjectId,
        branch: &str,
        expected: Option<&str>,
    ) -> Result<(), Error> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", expected.unwrap_or_default());
        if let Location::Path(folder) = origin.location()? {
            self.ask_hooks(origin, &folder, branch, expected, commit).await?;
        }
        self.send(origin, commit, branch, &lease).await
    }

    /// Asks the origin as for a push, and sends nothing.
    pub async fn try_push(&self, origin: &Origin<'_>, commit: &ObjectId, branch: &str) -> Result<(), Error> {
        self.send(origin, commit, branch, "--dry-run").await
    }

    async fn send(
        &self,
        origin: &Origin<'_>,
        commit: &ObjectId,
        branch: &str,
        flag: &str,
    ) -> Result<(), Error> {
        let (purpose, refspec) = (format!("push {branch} to"), format!("{commit}:refs/heads/{branch}"));
        let (location, mut push) = (origin.location()?, vec!["push", "--quiet", flag]);
        push.extend(matches!(location, Location::Path(_)).then_some(RECEIVE_PACK));
        self.talk(origin, &location, &purpose, &push, &[&refspec]).await.map(drop)
    }

    /// Whether the origin has such a branch, tag or other ref. It fetches nothing.
    pub async fn is_listed(&self, origin: &Origin<'_>, name: &str) -> Result<bool, Error> {
        self.create().await?;
        Ok(!self.talk(origin, &origin.location()?, "list", &["ls-remote"], &[name]).await?.is_empty())
    }

    /// Runs `git COMMAND -- ADDRESS REFS`.
    async fn talk(
        &self,
        origin: &Origin<'_>,
        location: &Location,
        purpose: &str,
        command: &[&str],
        refs: &[&str],
    ) -> Result<Vec<u8>, Error> {
        let run = async |location: Location| {
            // A push has been given leave, which would go stale in a wait.
            let _slot =
                if command[0] == "push" { None } else { Some(origin.all.fetch_slot(self.tenant).await) };
            let route = origin.route(&location).await?;
            let mut git = self.git(&route.settings());
            git.envs(route.env.iter().cloned()).args(command).arg("--").arg(location.to_string()).args(refs);
            output(git, MAX_LISTING_BYTES).await
        };
        let (outages, service) = (&origin.all.outages, format!("{} {location}", self.folder().display()));
        outages
            .admit(&service)
            .map_err(|away| Error::Away { cause: away.cause, next_probe_in: Some(away.next_probe_in) })?;
        let mut outcome = run(location.clone()).await;
        // Git would follow a redirect anywhere, past the guard and with the token.
        if let (Err(Error::Repository(said)), Location::Url(url)) = (&outcome, location)
            && said.contains("returned error: 30")
        {
            outcome = match moved_to(origin, url).await {
                Ok(moved) => run(Location::Url(moved)).await,
                Err(error) => Err(error),
            };
        }
        let outcome = outcome.map_err(|fault| {
            let is_outage = |said: &str| {
                let mut own_lines = said.lines().filter(|line| !line.starts_with("remote:"));
                own_lines.any(|line| OUTAGE_SIGNS.iter().any(|sign| line.contains(sign)))
            };
            let fault = match fault {
                Error::Repository(said) if is_outage(&said) => Error::away(said),
                other => other,
            };
            fault.reworded(|said| {
                origin.redact(format!("cannot {purpose} {location}: {said}{}", remedy(&said)))
            })
        });
        outages
            .note(&service, if let Err(Error::Away { cause, .. }) = &outcome { Some(cause) } else { None });
        outcome
    }
}

fn remedy(said: &str) -> &'static str {
    match said {
        _ if said.contains("Host key verification failed") => {
            "\nThe host's key is not the repository's `ssh.host_key`."
        }
        _ if said.contains("couldn't find remote ref") => {
            "\nThe repository has no branch or tag of that name."
        }
        _ if said.contains("certificate") => {
            "\nIf the host has a private certificate authority, add that to the system's, or name it in the server's SSL_CERT_FILE."
        }
        _ => "",
    }
}

/// Where a repository's address leads, on the same host.
async fn moved_to(origin: &Origin<'_>, url: &Url) -> Result<Url, Error> {
    const ENTRANCE: &str = "/info/refs";

    let mut probe = url.clone();
    probe.set_path(&format!("{}{ENTRANCE}", url.path().trim_end_matches('/')));
    probe.set_query(Some("service=git-upload-pack"));
    for _ in 0..=MAX_REDIRECTS {
        let mut request = origin.request(Method::GET, &probe)?.timeout(PROBE_TIMEOUT);
        if let Some(value) = origin.authorization_for(&probe).await? {
            request = request.header(AUTHORIZATION, value);
        }
        let Some(next) = egress::redirect(&request.send().await.map_err(unreachable)?) else {
            let path = probe.path().strip_suffix(ENTRANCE).map(str::to_owned);
            probe.set_path(&path.ok_or_else(|| {
                Error::Repository(
                    "it redirects to a page that is no repository, as for signing in".to_owned(),
                )
            })?);
            probe.set_query(None);
            return Ok(probe);
        };
        if !is_same_host(&probe, &next) {
            let host = next.origin().ascii_serialization();
            return Err(Error::Repository(format!(
                "it redirects to another host, {host}; if the repository has moved, give its new address"
            )));
        }
        probe = next;
    }
    Err(Error::Repository(format!("it redirects more than {MAX_REDIRECTS} times")))
}
