//! A person's own pull request, which they have handed over.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::names::GitRef;
use crate::model::run::pull::PullRequest;

const TICKET_PREFIX: &str = "pull-";

/// The one thing that is wanted for it. The proof comes with each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Only {
    Ci,
    Review,
    Proof,
}

impl Only {
    /// From the words of a mention. One that names both CI and the review, or none of the three, asks for all.
    /// In doubt it is the proof, which changes nothing.
    pub fn asked_in(text: &str) -> Option<Self> {
        let has = |wanted| has_word(text, wanted);
        let wants_work = has(&["fix", "mend", "repair", "address"]) && !has(&["only", "just", "not", "don"]);
        match (has(&["ci"]), has(&["review", "reviews"])) {
            _ if has(&["proof", "prove"]) && !wants_work => Some(Self::Proof),
            (true, false) => Some(Self::Ci),
            (false, true) => Some(Self::Review),
            _ => None,
        }
    }

    pub fn is_named_in(text: &str) -> bool {
        has_word(text, &["ci", "review", "reviews", "proof", "prove"])
    }
}

fn has_word(text: &str, wanted: &[&str]) -> bool {
    text.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| wanted.contains(&word))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HandedOver {
    /// Null for CI, the review and conflicts together.
    pub only: Option<Only>,
    /// That it was handed over by. To remove it takes the pull request back.
    pub label: Option<String>,
    /// The ref that has its head in the repository.
    pub head: String,
    /// Why nothing can be pushed to its branch, so that it gets only the proof.
    pub read_only: Option<String>,
}

/// What its forge said of it.
#[derive(Debug, Clone, PartialEq)]
pub struct OwnPull {
    pub request: PullRequest,
    pub base: String,
    /// Set unless that is the default branch.
    pub other_base: Option<GitRef>,
    /// Unless it is read-only.
    pub branch: Option<String>,
    pub terms: HandedOver,
    /// The ids of the comments that call for no reply.
    pub settled: BTreeSet<String>,
}

/// A pull request's name where a ticket's is wanted. On GitLab, an issue may have the same number.
pub fn ticket_of(pull: u64) -> String {
    format!("{TICKET_PREFIX}{pull}")
}

pub fn pull_of(ticket: &str) -> Option<u64> {
    ticket.strip_prefix(TICKET_PREFIX)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::run::source::Source;

    #[test]
    fn a_mention_asks_for_no_more_than_it_says() {
        let source: Source = serde_json::from_value(json!({"kind": "github"})).unwrap();
        for (text, asked) in [
            ("@Taskyard", Some(None)),
            ("Could you fix CI, @taskyard?", Some(Some(Only::Ci))),
            ("@taskyard fix CI and address the review", Some(None)),
            ("@taskyard fix CI and give me the proof", Some(Some(Only::Ci))),
            ("@taskyard the proof, don't fix CI", Some(Some(Only::Proof))),
            ("Thanks @taskyard", None),
            ("@taskyard-bot fix CI", None),
            ("`@taskyard` can fix CI", None),
        ] {
            assert_eq!(source.is_mentioned_in(text).then(|| Only::asked_in(text)), asked, "{text}");
        }
    }
}
