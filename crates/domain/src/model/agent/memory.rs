//! What outlives a task: agents' notes, a squad's wiki, shared entries, and what runs have learned.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::base::access::Actor;
use crate::base::ids::TenantId;
use crate::base::input::{check_text, head};
use crate::base::limits::{MAX_NOTE_BYTES, MAX_NOTE_KEY_BYTES, MAX_NOTE_VERSIONS, MAX_POLICY_BYTES};
use crate::base::names::{Name, RepoName};
use crate::base::refusal::Refusal;
use crate::base::{Timestamp, paths};
use crate::model::agent::grants::Grants;

/// The note that an agent is shown at the start of each task.
pub const FIRST_NOTE: &str = "MEMORY.md";
pub const WIKI: &str = "wiki";
/// Where a squad's agents find one another's notes.
pub const SIBLINGS: &str = "agents";

/// `shared`, `agent:ID`, `squad:NAME`, `repo:OWNER/NAME` or `archive`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Shelf {
    #[default]
    Shared,
    Agent(Name),
    Squad(Name),
    Repo(RepoName),
    /// What consolidation has taken from the others. No agent reads it.
    Archive,
}

impl Shelf {
    pub(crate) fn kept_versions(&self) -> u32 {
        if *self == Self::Shared { MAX_NOTE_VERSIONS } else { 1 }
    }
}

impl PartialSchema for Shelf {
    fn schema() -> RefOr<Schema> {
        String::schema()
    }
}

impl ToSchema for Shelf {}

impl FromStr for Shelf {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shelf = match text.split_once(':') {
            None if text == "shared" => Some(Self::Shared),
            None if text == "archive" => Some(Self::Archive),
            Some(("agent", id)) => id.parse().ok().map(Self::Agent),
            Some(("squad", name)) => name.parse().ok().map(Self::Squad),
            Some(("repo", name)) => name.parse().ok().map(Self::Repo),
            _ => None,
        };
        shelf.ok_or_else(|| {
            format!(
                "{:?} is not `shared`, `agent:ID`, `squad:NAME`, `repo:OWNER/NAME` or `archive`",
                head(text, 100)
            )
        })
    }
}

impl TryFrom<String> for Shelf {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Shelf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shared => f.write_str("shared"),
            Self::Archive => f.write_str("archive"),
            Self::Agent(id) => write!(f, "agent:{id}"),
            Self::Squad(name) => write!(f, "squad:{name}"),
            Self::Repo(name) => write!(f, "repo:{name}"),
        }
    }
}

impl From<Shelf> for String {
    fn from(shelf: Shelf) -> Self {
        shelf.to_string()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct NoteName {
    pub shelf: Shelf,
    pub key: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Note {
    #[serde(flatten)]
    pub name: NoteName,
    pub version: u32,
    pub content: String,
    pub author: Actor,
    #[schema(value_type = String, format = DateTime)]
    pub saved_at: Timestamp,
}

/// All that the engine keeps of a note.
#[derive(Debug, Clone, Deserialize)]
pub struct NoteHead {
    pub tenant_id: TenantId,
    #[serde(flatten)]
    pub name: NoteName,
    pub version: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NewNote {
    pub name: NoteName,
    pub content: String,
    pub if_version: Option<u32>,
}

impl NewNote {
    pub(crate) fn check(&self) -> Result<(), Refusal> {
        let key = &self.name.key;
        check_text("key", key, MAX_NOTE_KEY_BYTES)?;
        if key.contains(char::is_control) || key.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(Refusal::invalid(
                "key",
                "must be a name or a relative path, such as `deploys/rollback`",
            ));
        }
        if matches!(self.name.shelf, Shelf::Squad(_)) && !key.starts_with(&format!("{WIKI}/")) {
            return Err(Refusal::invalid("key", format!("a squad's notes lie beneath `{WIKI}/`")));
        }
        match self.content.len() {
            ..=MAX_NOTE_BYTES => Ok(()),
            length => Err(Refusal::invalid(
                "content",
                format!("is {length} bytes long; the most is {MAX_NOTE_BYTES}"),
            )),
        }
    }
}

/// It is in every agent's prompt. No tool writes one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CorePolicy {
    pub text: String,
}

impl CorePolicy {
    pub fn check(&self) -> Result<(), Refusal> {
        check_text("text", &self.text, MAX_POLICY_BYTES)
    }
}

/// The part of an agent's folder that outlives its tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Home {
    pub owner: Name,
    /// Whether that is all of it, as for a squad's agent that has neither a repository nor commands.
    pub is_whole: bool,
}

impl Grants {
    /// The note, or the folder of notes, that a file tool's path stands for.
    pub fn note_at(&self, path: &str) -> Option<NoteName> {
        let (home, path) = (self.home.as_ref()?, paths::plain(path)?);
        let path = path.to_str()?;
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let (sibling, beneath) = rest.split_once('/').unwrap_or((rest, ""));
        let sibling =
            self.squad.iter().flat_map(|squad| squad.members.keys()).find(|id| id.as_str() == sibling);
        let (shelf, key) = match (first, &self.squad, sibling) {
            (WIKI, Some(squad), _) => (Shelf::Squad(squad.name.clone()), path),
            (SIBLINGS, _, Some(sibling)) => (Shelf::Agent(sibling.clone()), beneath),
            _ if home.is_whole || first == "memory" || path == FIRST_NOTE => {
                (Shelf::Agent(home.owner.clone()), path)
            }
            _ => return None,
        };
        Some(NoteName { shelf, key: key.to_owned() })
    }

    pub fn may_write(&self, shelf: &Shelf) -> bool {
        !matches!(shelf, Shelf::Agent(owner) if self.home.as_ref().is_none_or(|home| home.owner != *owner))
    }

    /// Those that it may read, besides what runs have learned.
    pub fn shelves(&self) -> Vec<Shelf> {
        let own = self.home.iter().map(|home| Shelf::Agent(home.owner.clone()));
        let of_squad = self.squad.iter().flat_map(|squad| {
            squad.members.keys().cloned().map(Shelf::Agent).chain([Shelf::Squad(squad.name.clone())])
        });
        own.chain(of_squad).chain([Shelf::Shared]).collect()
    }
}
