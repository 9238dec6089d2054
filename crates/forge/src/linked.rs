//! The issue that a past change resolved.

use std::sync::LazyLock;

use domain::base::input::pattern;
use domain::model::run::Ticket;
use regex::Regex;

use crate::json::Fields;
use crate::{Error, Forge, Issue, if_there};

/// Of each kind. A release's message may name hundreds.
const MAX_TRIED: usize = 3;

fn numbers<'a>(regex: &'a Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    regex
        .captures_iter(text)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
        .take(MAX_TRIED)
}

impl Forge<'_> {
    /// The first that its messages close, or else the description of the pull request that they name.
    pub async fn linked_issue(&self, messages: &str) -> Result<Option<Ticket>, Error> {
        static PULL: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?m)^Merge pull request .*?#(\d+)|\(#(\d+)\)$|^See merge request \S*!(\d+)")
        });
        static CLOSES: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing))[\s:]+(?:issue\s+)?#(\d+)",
            )
        });

        let mut texts = messages.to_owned();
        for number in numbers(&PULL, messages).flat_map(str::parse) {
            let description =
                if_there(self.get_pull(number).await)?.and_then(|pull| pull.text(&["/body", "/description"]));
            texts.extend(["\n", &description.unwrap_or_default()]);
        }
        for number in numbers(&CLOSES, &texts) {
            let found = if_there(self.api.get(self.url(&["issues", number])).await)?;
            if let Some(issue) = found.filter(|issue| issue["pull_request"].is_null()) {
                return Ok(Some(Issue::of(self.kind, &issue)?.ticket));
            }
        }
        Ok(None)
    }
}
