//! Which of the notes that agents wrote are merged, and which are archived.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::memory::{FIRST_NOTE, Note, NoteName, Shelf};
use crate::base::Timestamp;
use crate::base::access::ActorKind;
use crate::base::limits::MAX_NOTE_BYTES;
use crate::model::task::schedule::Timetable;

/// Of the words that either of two notes has.
const ALIKE_PERCENT: usize = 80;
/// A longer note is compared by a sample of this many, so that a full shelf takes seconds.
const COMPARED_WORDS: usize = 128;
/// So that one merge always fits one report.
const MERGED_AT_ONCE: usize = 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryRules {
    /// When the notes that agents wrote are consolidated.
    pub cron: String,
    pub timezone: String,
    /// A note that nobody has saved for so long is archived.
    pub stale_after_days: u16,
}

impl Default for MemoryRules {
    fn default() -> Self {
        Self { cron: "0 3 * * SUN".to_owned(), timezone: "UTC".to_owned(), stale_after_days: 180 }
    }
}

impl MemoryRules {
    pub(crate) fn timetable(&self) -> Timetable {
        Timetable { cron: self.cron.clone(), timezone: self.timezone.clone() }
    }
}

/// The engine takes it whole, unless one of its notes has changed since it was read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tidying {
    /// Each goes into the archive as it is.
    pub notes: Vec<Note>,
    /// The new text of the first, into which the others are merged. Without it, they are stale.
    pub merged: Option<String>,
}

/// An entry of a consolidation's `output`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Archived {
    pub note: NoteName,
    /// Its key on the shelf `archive`.
    pub copy: String,
    /// The version that the merge left under its name, or 0 if it left none.
    pub left_version: u32,
}

/// What a person wrote stays as it is, and so does what is in an agent's prompt or has a bound of its own.
pub fn may_change(note: &Note) -> bool {
    let is_tended = matches!(note.name.shelf, Shelf::Shared | Shelf::Agent(_) | Shelf::Squad(_));
    is_tended
        && note.name.key != FIRST_NOTE
        && matches!(note.author.kind, ActorKind::Agent | ActorKind::System)
}

/// The archive has room for one text, and a shared entry's earlier versions would be lost.
fn may_go(note: &Note) -> bool {
    note.name.shelf.kept_versions().min(note.version) == 1
}

/// For the notes of one shelf that [`may_change`].
pub fn plan(mut notes: Vec<Note>, rules: &MemoryRules, now: Timestamp) -> Vec<Tidying> {
    notes.sort_by_key(|note| std::cmp::Reverse(note.saved_at));
    let (mut stale, mut kept) = (Vec::new(), Vec::<(Vec<u64>, Tidying)>::new());
    for note in notes {
        if may_go(&note) && now - note.saved_at > TimeDelta::days(rules.stale_after_days.into()) {
            stale.push(Tidying { notes: vec![note], merged: None });
            continue;
        }
        let words = words_of(&note.content);
        let takes_it = |(other, twin): &&mut (Vec<u64>, Tidying)| {
            twin.notes.len() < MERGED_AT_ONCE && are_alike(&words, other)
        };
        let twin = kept.iter_mut().filter(|_| may_go(&note)).find(takes_it);
        match twin.and_then(|(_, twin)| Some((with_lines_of(twin, &note)?, twin))) {
            Some((text, twin)) => {
                twin.merged = Some(text);
                twin.notes.push(note);
            }
            None => kept.push((words, Tidying { notes: vec![note], merged: None })),
        }
    }
    kept.into_iter().map(|(_, it)| it).filter(|it| it.merged.is_some()).chain(stale).collect()
}

/// The lowest of its words' hashes, in order.
fn words_of(text: &str) -> Vec<u64> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let hashes =
        words.map(|word| BuildHasherDefault::<DefaultHasher>::default().hash_one(word.to_lowercase()));
    BTreeSet::from_iter(hashes).into_iter().take(COMPARED_WORDS).collect()
}

fn are_alike(mut one: &[u64], mut other: &[u64]) -> bool {
    let (mut either, mut both) = (0, 0);
    while let Some(lowest) =
        one.first().into_iter().chain(other.first()).min().filter(|_| either < COMPARED_WORDS)
    {
        let has = [one, other].map(|words| words.first() == Some(lowest));
        (one, other) = (&one[usize::from(has[0])..], &other[usize::from(has[1])..]);
        (either, both) = (either + 1, both + usize::from(has == [true, true]));
    }
    both > 0 && both * 100 >= either * ALIKE_PERCENT
}

/// No line is lost, since a near-duplicate may differ in just the word that matters. `None` if they do not fit.
fn with_lines_of(newer: &Tidying, older: &Note) -> Option<String> {
    let text = newer.merged.as_ref().unwrap_or(&newer.notes[0].content);
    let known = BTreeSet::from_iter(text.lines().map(str::trim));
    let own = Vec::from_iter(
        older.content.lines().filter(|it| !it.trim().is_empty() && !known.contains(it.trim())),
    );
    let whole = match own.is_empty() {
        true => text.clone(),
        false => {
            format!("{}\n\nFrom the earlier note {}:\n{}\n", text.trim_end(), older.name.key, own.join("\n"))
        }
    };
    (whole.len() <= MAX_NOTE_BYTES).then_some(whole)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::access::Actor;

    #[test]
    fn near_duplicates_keep_every_line_and_what_is_old_goes_unless_it_has_versions() {
        let now = Timestamp::UNIX_EPOCH + TimeDelta::days(1000);
        let note = |key: &str, version, age_days, content: &str| Note {
            name: NoteName { shelf: Shelf::Shared, key: key.to_owned() },
            version,
            content: content.to_owned(),
            author: Actor::system(),
            saved_at: now - TimeDelta::days(age_days),
        };
        let rule = "We deploy from the main branch on every weekday before lunch.";
        let notes = vec![
            note("older", 1, 9, &format!("{rule}\nWait 30 s.")),
            note("newer", 2, 1, &format!("{rule}\nWait 60 s.")),
            note("edited", 2, 400, rule),
            note("other", 1, 180, "We deploy on no weekday."),
            note("stale", 1, 181, "The printer is broken."),
        ];

        let plan = plan(notes, &MemoryRules::default(), now);
        let keys = plan.iter().map(|it| Vec::from_iter(it.notes.iter().map(|note| &*note.name.key)));
        assert_eq!(Vec::from_iter(keys), [vec!["newer", "older"], vec!["stale"]]);
        let merged = format!("{rule}\nWait 60 s.\n\nFrom the earlier note older:\nWait 30 s.\n");
        assert_eq!([&plan[0].merged, &plan[1].merged], [&Some(merged), &None]);
    }
}
