//! Names that users choose. Each is checked when it is made, so it is safe in a path, URL or log.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::limits::MAX_NAME_BYTES;

#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not {expected}, of at most {MAX_NAME_BYTES} characters")]
pub struct BadName {
    text: String,
    expected: &'static str,
}

pub(crate) trait Least {
    /// It sorts before every name and is none itself, so it only serves to start a range.
    fn least() -> Self;
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(try_from = "String")]
        #[schema(value_type = String)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Least for $name {
            fn least() -> Self {
                Self(Arc::default())
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadName;

            fn try_from(text: String) -> Result<Self, BadName> {
                if text.len() <= MAX_NAME_BYTES && $is_valid(&text) {
                    return Ok(Self(text.into()));
                }
                Err(BadName { text: text.chars().take(MAX_NAME_BYTES).collect(), expected: $expected })
            }
        }

        impl std::str::FromStr for $name {
            type Err = BadName;

            fn from_str(text: &str) -> Result<Self, BadName> {
                text.to_owned().try_into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(
    /// A kebab-case id.
    Name, is_kebab_case, "a kebab-case id (lower-case letters, digits and inner hyphens)"
);
name!(
    /// Letters, digits, `-`, `_` and `.`.
    SecretName, is_word, "a secret's name (letters, digits, `-`, `_` and `.`)"
);
name!(
    /// `owner/name`.
    RepoName, is_repo_name, "a repository's `owner/name` (letters, digits, `-`, `_` and `.`)"
);

name!(
    /// A branch, a tag or a commit's id.
    GitRef, is_git_ref, "a branch, a tag or a commit's id (letters, digits, `-`, `_`, `.` and `/`)"
);
name!(
    /// A workflow's id, `squad.NAME.JOB`, `heartbeat.AGENT`, `agent.AGENT.ID`, `digest.daily`, `memory.consolidate` or `evolve.goals`.
    ScheduleName, is_word, "a schedule's id (letters, digits, `-`, `_` and `.`)"
);

name!(
    /// The whole id of a git commit or tree.
    ObjectId, is_object_id, "a git object's whole id (`git rev-parse HEAD` prints one)"
);

name!(
    /// What `POST /v1/images` answered with.
    ImageId, is_image_id, "an image's id (32 hexadecimal digits, as `POST /v1/images` gives it)"
);

fn is_image_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

impl ObjectId {
    pub fn empty_tree() -> Self {
        Self("4b825dc642cb6eb9a060e54bf8d69288fbee4904".into())
    }
}

impl std::ops::Deref for ObjectId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A host name or an IP address, in the one spelling that a parsed URL gives it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct HostName(String);

impl HostName {
    pub fn is_of(&self, url: &url::Url) -> bool {
        url.host_str() == Some(&self.0)
    }
}

impl TryFrom<String> for HostName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match url::Host::parse(&text) {
            Ok(host) if !text.contains('*') && !text.starts_with('.') => Ok(Self(host.to_string())),
            _ => Err(format!("{text:?} is not a host name; leave out the scheme, port, path and wildcards")),
        }
    }
}

impl std::str::FromStr for HostName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

impl std::fmt::Display for HostName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

/// A host, or with a leading `*.` every host beneath a domain.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct HostPattern(String);

impl HostPattern {
    /// `host` is spelled as a parsed URL gives it.
    pub fn matches(&self, host: &str) -> bool {
        self.0.strip_prefix('*').map_or(host == self.0, |ending| host.ends_with(ending))
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let pattern = match text.strip_prefix("*.") {
            None => text.parse::<HostName>().ok().map(|host| host.0),
            Some(domain) => {
                domain.parse::<HostName>().ok().map(|domain| format!("*.{domain}")).filter(|_| {
                    domain.trim_end_matches('.').contains('.')
                        && matches!(url::Host::parse(domain), Ok(url::Host::Domain(_)))
                })
            }
        };
        pattern.map(Self).ok_or_else(|| {
            format!(
                "{text:?} is neither a host name nor like *.example.com; leave out the scheme, port and path"
            )
        })
    }
}

impl std::str::FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

impl std::fmt::Display for HostPattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

impl Name {
    /// For the names that this crate itself spells out.
    pub(crate) fn known(text: &str) -> Self {
        debug_assert!(is_kebab_case(text));
        Self(text.into())
    }
}

impl ScheduleName {
    pub fn of_job(squad: &Name, job: &str) -> Result<Self, BadName> {
        format!("squad.{squad}.{job}").try_into()
    }

    pub fn of_heartbeat(agent: &Name) -> Result<Self, BadName> {
        format!("heartbeat.{agent}").try_into()
    }

    pub(crate) fn of_agents_own(agent: &Name, id: &Name) -> Result<Self, BadName> {
        format!("agent.{agent}.{id}").try_into()
    }

    pub(crate) fn of_goals() -> Self {
        Self("evolve.goals".into())
    }

    pub(crate) fn of_consolidation() -> Self {
        Self("memory.consolidate".into())
    }

    pub(crate) fn of_digest() -> Self {
        Self("digest.daily".into())
    }
}

impl From<&Name> for ScheduleName {
    fn from(owner: &Name) -> Self {
        Self(owner.0.clone())
    }
}

fn is_kebab_case(text: &str) -> bool {
    let is_part = |part: &str| part.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
    text.split('-').all(|part| !part.is_empty() && is_part(part))
}

fn is_word(text: &str) -> bool {
    text.bytes().any(|b| b != b'.') && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
}

fn is_git_ref(text: &str) -> bool {
    !text.starts_with('-') && !text.contains("..") && text.split('/').all(is_word)
}

/// Workers report these and other machines pass them to git, which must never take one for an option.
fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn is_repo_name(text: &str) -> bool {
    text.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_the_hosts_beneath_a_domain() {
        let pattern: HostPattern = "*.Example.com".parse().unwrap();
        assert!(pattern.matches("a.example.com") && pattern.matches("a.b.example.com"));
        assert!(!pattern.matches("example.com") && !pattern.matches("badexample.com"));
        for too_wide in ["*", "*.com", "*.com.", "a.*.com", "*example.com", "*.10.0.0.1"] {
            assert!(too_wide.parse::<HostPattern>().is_err(), "{too_wide}");
        }
    }

    #[test]
    fn names_keep_to_their_alphabets() {
        for (text, is_id, is_secret, is_repo) in [
            ("code-reviewer2", true, true, false),
            ("GITHUB_TOKEN", false, true, false),
            ("a--b", false, true, false),
            ("Acme/api.rs", false, false, true),
            ("acme/..", false, false, false),
            ("a/b/c", false, false, false),
            ("", false, false, false),
            (&"a".repeat(MAX_NAME_BYTES + 1), false, false, false),
        ] {
            assert_eq!(text.parse::<Name>().is_ok(), is_id, "{text}");
            assert_eq!(text.parse::<SecretName>().is_ok(), is_secret, "{text}");
            assert_eq!(text.parse::<RepoName>().is_ok(), is_repo, "{text}");
        }
    }
}
