//! What a ticket must say before work starts, and finding that in what people write.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::approval::Risk;
use crate::input::pattern;
use crate::run::Ticket;

/// From the least demanding to the most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpecLevel {
    #[default]
    None,
    /// Goal, Acceptance Criteria, Verification and Risk, in the ticket or a comment.
    Mini,
    /// A folder `specs/NNNN-slug/` on the default branch.
    Full,
}

pub const CRITERIA_FILE: &str = "acceptance.md";
pub const FULL_SPEC_FILES: [&str; 6] =
    ["brief.md", "requirements.md", "design.md", "tasks.md", CRITERIA_FILE, "decisions.md"];

/// How a spec stands.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    /// What it lacks, as people are told.
    pub missing: Option<String>,
    pub criteria: Vec<String>,
    pub risk: Risk,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "title_case")]
enum Section {
    Goal,
    AcceptanceCriteria,
    Verification,
    Risk,
}

const SECTIONS: [Section; 4] =
    [Section::Goal, Section::AcceptanceCriteria, Section::Verification, Section::Risk];

/// A section's name after any decoration, in a group for each of [`SECTIONS`], and the rest of the line.
static TITLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) ^ (?: <[a-z][a-z0-9]*> | h[1-6]\. | :[a-z_]+: | \P{L} )*
        (?: (goals?|objectives?)
          | ((?:acceptance|success)[\s_-]*criteri(?:a|on)s?|definition\s+of\s+done)
          | (verification(?:\s+(?:steps|plan))?|how\s+to\s+(?:verify|test)|test\s+plan)
          | (risks?(?:\s+(?:level|assessment))?) )
        (\P{L}.*)? $",
    )
});
/// What may follow a name on a line that is not marked as a heading: decoration, or a separator and text.
static AFTER_TITLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:\s*\([^)]*\))?(?:</\w+>|[*_\s])*(?:(?:[:：—–]|-\s)(?:</\w+>|[*_]+(?:\s|$))?(.*)|[^\p{L}\p{N}]*)$",
    )
});
static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:(#{1,6})[^#0-9]|<?h([1-6])[.>])"));
/// Jira's heading or bold text, beneath which `#` numbers a list.
static WIKI_TITLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:h[1-6]\.|\*\p{L})"));
static BOLD_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\*\*[^*]+\*\*|__[^_]+__):?$"));
static HTML_COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<!--.*?-->"));
/// The tags with which an editor sets blocks apart. The first group opens a heading, and the second an item.
static HTML_BLOCK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(<h[1-6]>)|(<li>)\s*(?:<p>)?|</?(?:p|ul|ol|li|div|br|h[1-6])\s*/?>"));
/// A line that gives a level. The first group is high, and the second medium.
static LEVEL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) ^ (?: \[x\] | :[a-z_]+: | \P{L} | (?:the|this|overall|risk|level|rating|is|a|very|quite)\b )*
        (?: high-level | (high|critical|severe) | (medium|moderate) ) (?:\P{L}|$)",
    )
});
static TABLE_HEAD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*\|.*\n\s*\|[\s:|-]*-[\s:|-]*?$"));
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[-*+•#]+|[0-9]+[.)])(?:\s+|$)(?:\[[ xX]\]\s*)?"));
/// What a template or an issue form leaves in a section that nobody filled in.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^[^\p{L}\p{N}]*(?:no response|tbd|todo)?[^\p{L}\p{N}]*$"));

impl Spec {
    /// A section that a later text fills replaces the earlier one.
    pub fn of_texts<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let found: BTreeMap<Section, String> = texts.flat_map(sections).collect();
        let lacking: Vec<String> =
            SECTIONS.iter().filter(|section| !found.contains_key(section)).map(ToString::to_string).collect();
        let text = |section| found.get(&section).map_or("", String::as_str);
        Self {
            missing: (!lacking.is_empty()).then(|| {
                format!(
                    "the spec lacks {}; write each under its heading, in the ticket or a comment",
                    lacking.join(", ")
                )
            }),
            criteria: criteria(text(Section::AcceptanceCriteria)),
            risk: risk(text(Section::Risk)),
        }
    }
}

/// The highest level that a line gives, boxes without a tick aside.
fn risk(text: &str) -> Risk {
    let levels = text.lines().filter(|line| !line.contains("[ ]")).filter_map(|line| LEVEL.captures(line));
    let risks = levels.filter_map(|it| it.get(1).map(|_| Risk::High).or(it.get(2).map(|_| Risk::Medium)));
    risks.max().unwrap_or_default()
}

/// Without comments, and with HTML's blocks on lines of their own.
fn by_lines(text: &str) -> String {
    let start = |tag: &Captures| match (tag.get(1), tag.get(2)) {
        (Some(heading), _) => format!("\n{}", heading.as_str()),
        (_, Some(_)) => "\n- ".to_owned(),
        _ => "\n".to_owned(),
    };
    HTML_BLOCK.replace_all(&HTML_COMMENT.replace_all(text, ""), start).into_owned()
}

/// What the items of one list have in common: their indent, and whether they are numbered.
fn list_of(line: &str) -> Option<(usize, bool)> {
    let item = line.trim_start();
    ITEM.is_match(item).then(|| (line.len() - item.len(), item.starts_with(|c: char| c.is_ascii_digit())))
}

/// The sections of one text that are filled in.
fn sections(text: &str) -> BTreeMap<Section, String> {
    let mut found = BTreeMap::<Section, String>::new();
    // The section being read, and the depth of its heading if it has one.
    let (mut open, mut is_code) = (None::<(Section, Option<usize>)>, false);
    let (mut is_wiki, mut list_of_title) = (false, None);
    for whole in by_lines(text).lines() {
        let line = whole.trim();
        is_code ^= is_fence(line);
        let depth = HEADING
            .captures(line)
            .filter(|_| !(is_wiki && line.starts_with('#')))
            .map(|it| it.get(1).map_or_else(|| it[2].parse().unwrap_or(1), |marks| marks.len()));
        // A criterion may well start with a section's name.
        let list = list_of(whole).filter(|_| depth.is_none());
        let is_criterion =
            matches!(open, Some((Section::AcceptanceCriteria, _))) && list.is_some() && list != list_of_title;
        let content = match title(line, depth.is_some()) {
            _ if is_code || is_criterion || line.starts_with('>') => whole,
            Some((section, inline)) => {
                (open, is_wiki, list_of_title) = (Some((section, depth)), WIKI_TITLE.is_match(line), list);
                inline
            }
            None => {
                open.take_if(|(_, own)| match (*own, depth) {
                    (Some(own), Some(depth)) => depth <= own,
                    (own, _) => own.is_none() && (depth.is_some() || BOLD_LINE.is_match(line)),
                });
                whole
            }
        };
        if let Some((section, _)) = open {
            found.entry(section).or_default().extend([content, "\n"]);
        }
    }
    found.retain(|_, text| !is_blank(text));
    found
}

fn is_fence(line: &str) -> bool {
    let opens = ["```", "~~~", "{code", "{noformat"].iter().any(|fence| line.starts_with(fence));
    opens && !line.trim_start_matches('`').contains("```")
}

/// The section that a line opens, and what it says after the name.
fn title(line: &str, is_heading: bool) -> Option<(Section, &str)> {
    let parts = TITLE.captures(line)?;
    let section = SECTIONS[(0..SECTIONS.len()).find(|n| parts.get(n + 1).is_some())?];
    match AFTER_TITLE.captures(parts.get(SECTIONS.len() + 1).map_or("", |rest| rest.as_str())) {
        Some(after) => Some((section, after.get(1).map_or("", |inline| inline.as_str().trim_start()))),
        None => is_heading.then_some((section, "")),
    }
}

pub fn is_blank(text: &str) -> bool {
    HTML_COMMENT
        .replace_all(text, "")
        .lines()
        .all(|line| PLACEHOLDER.is_match(&ITEM.replace(line.trim(), "")))
}

/// The items of the outermost list, each with its wrapped and nested lines. Without a list, each line.
pub fn criteria(text: &str) -> Vec<String> {
    let text = TABLE_HEAD.replace_all(&by_lines(text), "").into_owned();
    let indent = |line: &str| line.len() - line.trim_start().len();
    // `#` numbers a list in Jira and is a heading elsewhere, so it counts only where no other list is.
    let has_list = text.lines().any(|line| ITEM.is_match(line.trim()) && !line.trim().starts_with('#'));
    let lines = text.lines().filter(|line| {
        !(is_blank(line) || is_fence(line.trim()) || has_list && HEADING.is_match(line.trim()))
    });
    let outermost = lines.clone().filter(|line| ITEM.is_match(line.trim())).map(indent).min();
    let mut items: Vec<String> = Vec::new();
    for line in lines {
        match (outermost, items.last_mut()) {
            (Some(outer), Some(item)) if indent(line) > outer => item.extend([" ", line.trim()]),
            (Some(_), _) if !ITEM.is_match(line.trim()) => {}
            _ => items.push(ITEM.replace(line.trim(), "").into_owned()),
        }
    }
    items
}

/// Among the folders of `specs/`, the one that the ticket names last, or else the one with its number.
pub fn folder_of<'a>(ticket: &Ticket, folders: &'a [String]) -> Result<&'a str, String> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(r"specs/([0-9]+-[\w-]+)"));
    if let Some(named) = ticket.texts().flat_map(|text| NAMED.captures_iter(text)).last() {
        let found = folders.iter().find(|folder| **folder == named[1]);
        return found
            .map(String::as_str)
            .ok_or_else(|| format!("the default branch has no folder {}/", &named[0]));
    }
    let number = |digits: &str| digits.parse::<u64>().ok();
    let own = ticket.id.rsplit('-').next().and_then(number);
    let is_own =
        |folder: &&String| own.is_some() && folder.split_once('-').and_then(|(n, _)| number(n)) == own;
    match folders.iter().filter(is_own).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [_, _, ..] => {
            Err("several folders in specs/ have the ticket's number; name one in the ticket".to_owned())
        }
        [] => Err(format!(
            "the spec needs a folder specs/{}-slug/ on the default branch, with {}; add it, and then edit the ticket or comment on it",
            own.map_or_else(|| "NNNN".to_owned(), |number| format!("{number:04}")),
            FULL_SPEC_FILES.join(", "),
        )),
    }
}

#[cfg(test)]
mod tests;
