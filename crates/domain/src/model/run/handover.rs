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
    pub fn asked_in(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let has =
            |wanted: &[&str]| text.split(|c: char| !c.is_alphanumeric()).any(|word| wanted.contains(&word));
        match (has(&["ci"]), has(&["review", "reviews"])) {
            (true, true) => None,
            (true, false) => Some(Self::Ci),
            (false, true) => Some(Self::Review),
            (false, false) => has(&["proof", "prove"]).then_some(Self::Proof),
        }
    }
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
