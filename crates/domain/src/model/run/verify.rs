//! A repository's checks, and which of them a change calls for.

use std::path::Path;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::base::paths::Patterns;

/// An entry of `verify`.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum VerifyEntry {
    /// A shell line that always runs.
    Always(String),
    Covering(Covering),
}

/// It is skipped for a change that lies wholly in other entries' `paths`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Covering {
    pub command: String,
    /// Patterns as in `.gitignore`.
    #[schema(value_type = Vec<String>)]
    pub paths: Patterns,
}

impl VerifyEntry {
    pub fn command(&self) -> &String {
        let (Self::Always(command) | Self::Covering(Covering { command, .. })) = self;
        command
    }

    pub fn paths(&self) -> Option<&Patterns> {
        if let Self::Covering(entry) = self { Some(&entry.paths) } else { None }
    }

    fn covers(&self, path: &str) -> bool {
        self.paths().is_some_and(|paths| paths.matches(Path::new(path), false))
    }
}

/// The commands that a change to these files calls for, and those that it does not.
pub fn choose(entries: &[VerifyEntry], changed: &[String]) -> (Vec<String>, Vec<String>) {
    let is_covered = |path: &String| entries.iter().any(|entry| entry.covers(path));
    let needs_all = changed.is_empty() || !changed.iter().all(is_covered);
    let is_due = |entry: &&VerifyEntry| {
        needs_all || entry.paths().is_none() || changed.iter().any(|path| entry.covers(path))
    };
    let due = Vec::from_iter(entries.iter().filter(is_due).map(VerifyEntry::command).cloned());
    let skipped =
        entries.iter().map(VerifyEntry::command).filter(|command| !due.contains(command)).cloned().collect();
    (due, skipped)
}

/// By hand, since an untagged enum would not say what is wrong with an entry.
impl<'de> Deserialize<'de> for VerifyEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = VerifyEntry;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a shell line, or `command` and `paths`")
    }

    fn visit_str<E>(self, line: &str) -> Result<VerifyEntry, E> {
        Ok(VerifyEntry::Always(line.to_owned()))
    }

    /// To YAML, the commands `true` and `false` are no text.
    fn visit_bool<E>(self, line: bool) -> Result<VerifyEntry, E> {
        Ok(VerifyEntry::Always(line.to_string()))
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<VerifyEntry, A::Error> {
        Covering::deserialize(MapAccessDeserializer::new(fields)).map(VerifyEntry::Covering)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_change_that_is_wholly_covered_skips_anything() {
        let entries = json!(["lint", {"command": "web", "paths": ["/web/"]}, {"command": "api", "paths": ["/api/", "*.sql"]}]);
        let entries: Vec<VerifyEntry> = serde_json::from_value(entries).unwrap();
        for (changed, due) in [
            ("web/a.ts web/b/c.ts", "lint web"),
            ("api/web/a.rs", "lint api"),
            ("web/a.sql", "lint web api"),
            ("web/a.ts Makefile", "lint web api"),
            ("", "lint web api"),
        ] {
            let changed = Vec::from_iter(changed.split_whitespace().map(str::to_owned));
            assert_eq!(choose(&entries, &changed).0.join(" "), due, "{changed:?}");
        }
    }
}
