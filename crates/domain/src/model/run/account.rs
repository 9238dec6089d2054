//! What the developer says of its work. Nothing vouches for it.

use crate::base::limits::MAX_IMAGES;
use crate::base::names::ImageId;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::input::{abridge, head};

/// It fits a pull request's description beside the proof.
const MAX_TEXT_BYTES: usize = 12 << 10;
const MAX_SUBJECT_BYTES: usize = 200;
const SUBJECT: &str = "Subject:";
/// How a line begins that names a screenshot.
pub const SCREENSHOT: &str = "Screenshot:";
/// How a line begins that is meant for later runs.
pub const LESSON: &str = "Lesson:";

/// Part of every developer's brief, so that it reaches outside agents and tenants' own prompts too.
pub const HOW_TO_ACCOUNT: &str = "People will read your final message as the description of the whole change, earlier \
    rounds included. Say what changed and why, what you or the plan assumed, and what you could not do or test. Begin it with \
    `Subject:` and one line for the commit, which says what it changes in the style of the repository's log.";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    /// For the next commit.
    pub subject: Option<String>,
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub screenshots: Vec<Screenshot>,
}

/// One that the developer has chosen to show.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Screenshot {
    pub image: ImageId,
    pub caption: String,
}

impl Screenshot {
    fn of(line: &str) -> Option<Self> {
        let (image, caption) = after_mark(line, SCREENSHOT)?.trim_start_matches('`').split_at_checked(32)?;
        let caption = caption.trim_start_matches(['`', ' ', '-', '–', '—', ':']);
        Some(Self { image: image.parse().ok()?, caption: head(caption, MAX_SUBJECT_BYTES).to_owned() })
    }
}

impl Account {
    /// From a developer's final message.
    pub fn of(message: &str) -> Self {
        let (mut subject, mut lines) = (None, Vec::new());
        for line in message.lines() {
            match after_mark(line, SUBJECT) {
                Some(given) if subject.is_none() => subject = Some(given),
                _ if after_mark(line, LESSON).is_some() || Screenshot::of(line).is_some() => {}
                _ => lines.push(line),
            }
        }
        let subject = subject.map(unquoted).filter(|it| !it.is_empty());
        Self {
            subject: subject.map(|it| head(it, MAX_SUBJECT_BYTES).to_owned()),
            text: abridge(lines.join("\n").trim(), MAX_TEXT_BYTES),
            screenshots: message.lines().filter_map(Screenshot::of).take(MAX_IMAGES).collect(),
        }
    }

    /// A subtask's subject names only its part, so the whole gets none.
    pub fn add_part(&mut self, message: &str) {
        let Self { text, screenshots, .. } = Self::of(message);
        self.text = abridge(format!("{}\n\n{text}", self.text).trim(), MAX_TEXT_BYTES);
        self.screenshots.extend(screenshots);
        self.screenshots.truncate(MAX_IMAGES);
    }
}

/// Models put such a mark in a list, in a heading or in bold.
pub fn after_mark<'a>(line: &'a str, mark: &str) -> Option<&'a str> {
    let rest = line.trim_start_matches(['-', '*', '#', ' ']).strip_prefix(mark.trim_end_matches(':'))?;
    Some(rest.trim_start_matches('*').strip_prefix(':')?.trim_start_matches('*').trim())
}

fn unquoted(text: &str) -> &str {
    let inside = |mark: char| text.strip_prefix(mark)?.strip_suffix(mark).filter(|it| !it.contains(mark));
    inside('`').or(inside('"')).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subject_is_found_however_it_is_set_off() {
        for line in [
            "Subject: fix: round `tax`",
            "**Subject:** fix: round `tax`",
            "## **Subject**: \"fix: round `tax`\"",
        ] {
            let account =
                Account::of(&format!("{line}\r\n\r\nIt rounds.\n- Lesson: use make\nSubject: matter"));
            assert_eq!(account.subject.as_deref(), Some("fix: round `tax`"), "{line}");
            assert_eq!(account.text, "It rounds.\nSubject: matter");
        }
        assert_eq!(Account::of("Subjects are trimmed.").subject, None);
    }
}
