//! A repository that a tenant has registered.

use crate::base::limits::MAX_SERVICES;
use crate::base::names::HostName;
use crate::model::run::commits::Commits;
use crate::model::run::environment::{Registry, Service, Variables};
use crate::model::run::verify::VerifyEntry;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use url::Url;
use utoipa::ToSchema;

use crate::base::input::{check_entries, check_text};
use crate::base::limits::{MAX_COMMENT_BYTES, MAX_TITLE_BYTES};
use crate::base::names::{HostPattern, Name, SecretName};
use crate::base::paths::Patterns;
use crate::base::refusal::Refusal;
use crate::model::run::ssh::{Ssh, SshAddress};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Repo {
    /// An HTTPS URL, an SSH address, or a path beneath one of the tenant's `local_paths`.
    pub url: String,
    /// The branch that work starts from. By default, the origin's `HEAD`.
    pub default_branch: Option<String>,
    /// Shell lines that prepare a fresh checkout.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub setup: Vec<String>,
    /// The hosts that `setup` and the developer's commands may reach. `*.example.com` is every host beneath that domain.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub allowed_domains: Vec<HostPattern>,
    /// Shell lines that the server runs on a clean checkout; all must exit with 0.
    pub verify: Vec<VerifyEntry>,
    /// Whether `verify` may reach the `allowed_domains` too.
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub verify_network: bool,
    /// An OCI image, such as `node:22`, that is the root of every command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// Whether the base commit's `devcontainer.json` counts when there is no `image`. By default it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub devcontainer: Option<bool>,
    /// For every command.
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "Variables::is_empty"
    )]
    pub env: Variables,
    /// They run for the agents' commands and, started afresh, for `verify`.
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "BTreeMap::is_empty"
    )]
    pub services: BTreeMap<Name, Service>,
    /// Whatever may reach the `allowed_domains` may download from these, and never sees the credential.
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub registries: Vec<Registry>,
    /// The submodules and Git LFS files to do without, as patterns like those of `.gitignore`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    pub skip_fetching: Option<Patterns>,
    /// For a `url` that is an SSH address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ssh: Option<Ssh>,
    /// The stored secret that holds the token for git and for the forge.
    pub token_secret: Option<SecretName>,
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "Commits::is_default"
    )]
    pub commits: Commits,
    /// Where pull requests are opened. Without one, publishing is pushing the branch.
    pub forge: Option<Forge>,
    /// Its work goes only to a worker that has all of these.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub worker_labels: Vec<Name>,
}

/// How a repository is to be checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RepoCheck {
    /// Lets this one install reach any host that the egress guard admits, so that it names all that it needs. For admins.
    pub find_hosts: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Forge {
    pub kind: ForgeKind,
    /// By default, where that kind of forge has it on the host of the repository's `url`.
    #[schema(value_type = Option<String>)]
    pub api_url: Option<Url>,
    /// In place of `token_secret`.
    pub app: Option<GithubApp>,
    /// How often its open pull requests are read.
    #[serde(default = "seconds::<60>")]
    #[schema(minimum = 1, maximum = 86_400)]
    pub poll_seconds: u32,
    /// How long checks have to appear after a push. Nothing is merged unasked before that.
    #[serde(default = "seconds::<60>")]
    #[schema(maximum = 86_400)]
    pub ci_grace_seconds: u32,
    /// How long they have to finish before a person is called.
    #[serde(default = "seconds::<7200>")]
    #[schema(maximum = 86_400)]
    pub ci_timeout_seconds: u32,
    /// Whether a run's pull request is opened as a draft.
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub draft: bool,
    /// For each pull request, when it is opened.
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub labels: Vec<String>,
    /// Whose review is asked for then: user names, or on GitHub and Gitea `organisation/team`.
    #[serde(
        default,
        deserialize_with = "crate::base::input::or_default",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub reviewers: Vec<String>,
}

fn seconds<const N: u32>() -> u32 {
    N
}

pub(crate) fn check_seconds(field: &str, seconds: u32, least: u32) -> Result<(), Refusal> {
    const DAY: u32 = 86_400;
    match (least..=DAY).contains(&seconds) {
        true => Ok(()),
        false => Err(Refusal::invalid(field, format!("must be from {least} to {DAY}"))),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ForgeKind {
    Github,
    Gitlab,
    Gitea,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GithubApp {
    pub id: u64,
    /// The stored secret that holds its private key, in PEM.
    pub private_key_secret: SecretName,
}

/// Where a forge's API has a repository.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ForgeAddress {
    pub kind: ForgeKind,
    pub api_url: Url,
    /// Such as `acme/api`.
    pub path: String,
}

impl Repo {
    pub fn check(&self) -> Result<(), Refusal> {
        check_entries("worker_labels", &self.worker_labels)?;
        check_text("url", &self.url, MAX_TITLE_BYTES)?;
        if self.verify.is_empty() {
            return Err(Refusal::invalid("verify", "needs at least one command, such as `cargo test`"));
        }
        if self.verify.iter().filter_map(VerifyEntry::paths).any(Patterns::is_empty) {
            return Err(Refusal::invalid("verify.paths", "needs a pattern; a line by itself always runs"));
        }
        for (field, lines) in [("setup", &self.setup), ("verify", &self.verify_commands())] {
            check_entries(field, lines)?;
            lines.iter().try_for_each(|line| check_text(field, line, MAX_COMMENT_BYTES))?;
        }
        check_entries("allowed_domains", &self.allowed_domains)?;
        self.check_environment()?;
        self.check_ssh()?;
        self.commits.check()?;
        self.forge.iter().try_for_each(|forge| self.check_forge(forge))?;
        // These would turn the name into another refspec; git itself refuses the other bad names.
        let is_special = |c: char| c.is_whitespace() || c.is_control() || ":*^~?[\\".contains(c);
        match &self.default_branch {
            Some(branch) if branch.is_empty() || branch.contains(is_special) => {
                Err(Refusal::invalid("default_branch", "is not the name of a branch"))
            }
            _ => Ok(()),
        }
    }

    pub fn verify_commands(&self) -> Vec<String> {
        self.verify.iter().map(VerifyEntry::command).cloned().collect()
    }

    /// Of `setup`, and then of `verify`.
    pub fn commands(&self) -> impl Iterator<Item = &String> {
        self.setup.iter().chain(self.verify.iter().map(VerifyEntry::command))
    }

    fn check_environment(&self) -> Result<(), Refusal> {
        self.image.iter().try_for_each(|image| check_text("image", image, MAX_TITLE_BYTES))?;
        if self.image.is_some() && self.devcontainer == Some(true) {
            return Err(Refusal::invalid("devcontainer", "has no effect beside an `image`"));
        }
        self.env.check("env")?;
        if self.services.len() > MAX_SERVICES {
            return Err(Refusal::invalid("services", format!("may have {MAX_SERVICES} entries")));
        }
        self.services.iter().try_for_each(|(name, service)| service.check(&format!("services.{name}")))?;
        check_entries("registries", &self.registries)?;
        self.registries.iter().try_for_each(Registry::check)
    }

    /// Each with the field that names it.
    pub fn images(&self) -> impl Iterator<Item = (String, &str)> {
        let of_services = self.services.iter().filter_map(|(name, service)| {
            Some((format!("services.{name}.image"), service.image.as_deref()?))
        });
        self.image.iter().map(|image| ("image".to_owned(), image.as_str())).chain(of_services)
    }

    /// Whether any of its commands can reach another machine.
    pub fn has_network(&self) -> bool {
        !self.allowed_domains.is_empty() || !self.registries.is_empty()
    }

    fn check_ssh(&self) -> Result<(), Refusal> {
        let (field, problem) = match (SshAddress::parse(&self.url), &self.ssh) {
            (Some(_), None) => ("ssh", "an SSH address needs this, with `key_secret` and `host_key`"),
            (None, Some(_)) => {
                ("ssh", "is only for a `url` like git@host:owner/name.git or ssh://git@host/path")
            }
            (_, Some(ssh)) if ssh.host_keys().is_empty() => (
                "ssh.host_key",
                "must be a public key like `ssh-ed25519 AAAA…`, as `ssh-keyscan HOST` prints it",
            ),
            _ => return Ok(()),
        };
        Err(Refusal::invalid(field, problem))
    }

    /// Its `url` as an HTTP address: where its token may go, and from which its forge follows.
    pub fn web_url(&self) -> Option<Url> {
        SshAddress::parse(&self.url).map_or_else(|| self.url.parse().ok(), |address| address.web_url())
    }

    pub(crate) fn signs_in_at(&self, site: &HostName) -> bool {
        let has_credentials = self.token_secret.is_some() || self.ssh.is_some() || self.forge.is_some();
        has_credentials && self.web_url().is_some_and(|url| site.is_of(&url))
    }

    pub fn allows(&self, host: &str) -> bool {
        self.allowed_domains.iter().any(|pattern| pattern.matches(host))
    }

    fn check_forge(&self, forge: &Forge) -> Result<(), Refusal> {
        check_seconds("forge.poll_seconds", forge.poll_seconds, 1)?;
        check_seconds("forge.ci_grace_seconds", forge.ci_grace_seconds, 0)?;
        check_seconds("forge.ci_timeout_seconds", forge.ci_timeout_seconds, 0)?;
        for (field, names) in [("forge.labels", &forge.labels), ("forge.reviewers", &forge.reviewers)] {
            check_entries(field, names)?;
            names.iter().try_for_each(|name| check_text(field, name, MAX_TITLE_BYTES))?;
        }
        let (field, problem) = match (&forge.app, &self.token_secret) {
            _ if forge.kind == ForgeKind::Gitlab && forge.reviewers.iter().any(|it| it.contains('/')) => {
                ("forge.reviewers", "GitLab takes only user names")
            }
            _ if self.forge_address().is_none() => {
                ("url", "with a `forge`, it must be like https://host/owner/name")
            }
            (Some(_), _) if forge.kind != ForgeKind::Github => ("forge.app", "only GitHub has Apps"),
            (Some(_), Some(_)) => ("token_secret", "give either this or `forge.app`"),
            (None, None) => ("token_secret", "a `forge` needs a token, or on GitHub `forge.app`"),
            _ => return Ok(()),
        };
        Err(Refusal::invalid(field, problem))
    }

    pub fn forge_address(&self) -> Option<ForgeAddress> {
        let (Forge { kind, api_url, .. }, url) = (self.forge.as_ref()?, self.web_url()?);
        let whole = url.path().trim_matches('/').trim_end_matches(".git");
        let parts: Vec<&str> = whole.split('/').collect();
        // GitLab nests groups, so only its API's address tells a group from the folder that it is served in.
        let served_in = match (kind, api_url) {
            (ForgeKind::Gitlab, None) => 0,
            (ForgeKind::Gitlab, Some(api)) => api
                .path_segments()?
                .zip(&parts)
                .take_while(|(one, other)| one == *other && *one != "api")
                .count(),
            _ => parts.len().checked_sub(2)?,
        };
        let (folder, path) = parts.split_at(served_in);
        let usual = match (kind, url.host_str()?) {
            (ForgeKind::Github, "github.com" | "www.github.com") => "https://api.github.com".to_owned(),
            (ForgeKind::Github, _) => "/api/v3".to_owned(),
            (ForgeKind::Gitlab, _) => "/api/v4".to_owned(),
            (ForgeKind::Gitea, _) => [&[""], folder, &["api/v1"]].concat().join("/"),
        };
        let api_url = api_url.clone().or_else(|| url.join(&usual).ok())?;
        (path.len() >= 2).then(|| ForgeAddress { kind: *kind, api_url, path: path.join("/") })
    }

    /// Its `url` and its forge's address: what a clearance to publish holds for.
    pub fn destination(&self) -> (String, Option<String>) {
        (self.url.clone(), self.forge_address().map(|address| address.api_url.into()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_forges_address_follows_from_the_repositorys() {
        for (kind, url, api_url, expected) in [
            ("github", "https://github.com/acme/api.git", None, Some("https://api.github.com/ acme/api")),
            ("github", "https://git.example/acme/api/", None, Some("https://git.example/api/v3 acme/api")),
            ("gitlab", "https://git.example/a/b/c.git", None, Some("https://git.example/api/v4 a/b/c")),
            (
                "gitlab",
                "https://git.example/lab/a/b",
                Some("https://git.example/lab/api/v4"),
                Some("https://git.example/lab/api/v4 a/b"),
            ),
            (
                "gitea",
                "https://git.example:3000/tea/a/b",
                None,
                Some("https://git.example:3000/tea/api/v1 a/b"),
            ),
            ("github", "git@github.com:acme/api.git", None, Some("https://api.github.com/ acme/api")),
            ("gitea", "https://git.example/a", None, None),
            ("gitea", "/srv/git/a/b", None, None),
        ] {
            let repo = json!({"url": url, "verify": ["true"], "forge": {"kind": kind, "api_url": api_url}});
            let address = serde_json::from_value::<Repo>(repo).unwrap().forge_address();
            assert_eq!(address.map(|it| format!("{} {}", it.api_url, it.path)).as_deref(), expected, "{url}");
        }
    }
}
