//! What is known of a commit: what the server saw of it, and what the reviewer said.

use crate::model::run::proof::{Proof, ProofVerdict};
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::names::ObjectId;

/// What the server itself saw on a clean checkout of a commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    /// Null when the work changed nothing.
    pub commit: Option<ObjectId>,
    /// The commit of the default branch that it is compared with.
    pub base: ObjectId,
    pub passed: bool,
    /// In order, up to the first that failed.
    pub checks: Vec<Check>,
    pub changes: Diffstat,
    /// The developer's new files that `setup` or the checks make by themselves, and that the commit therefore lacks.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// Where its new lines hold a stored secret, or what has the shape of a credential.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<String>,
    /// Null unless the checks passed.
    pub proof: Option<Box<Proof>>,
}

impl Verification {
    pub fn of_no_change(base: ObjectId) -> Self {
        let (checks, changes, left_out, credentials) = Default::default();
        Self { commit: None, base, passed: false, checks, changes, left_out, credentials, proof: None }
    }

    pub fn verdict(&self) -> Option<ProofVerdict> {
        self.proof.as_ref().map(|proof| proof.verdict)
    }

    /// Whatever the settings or `--yes` say.
    pub fn needs_a_person(&self) -> bool {
        self.is_weakened() || !self.credentials.is_empty()
    }

    pub fn is_weakened(&self) -> bool {
        self.verdict() == Some(ProofVerdict::Weakened)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Check {
    pub command: String,
    pub passed: bool,
    /// Null if it did not get to run on the base.
    pub passed_on_base: Option<bool>,
    /// Null when the command was stopped at a limit.
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// If it is long: its start, its end, and the lines between them that speak of a failure.
    pub output: String,
    /// That it tried to reach, and that the repository's `allowed_domains` lacks.
    pub refused_hosts: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diffstat {
    /// A renamed file is there under both its names.
    pub files: Vec<ChangedFile>,
    /// Whether there are more files than are listed.
    pub is_abridged: bool,
    /// Added and removed.
    pub lines: u64,
    /// The files that git takes for binary, whose changes are neither counted nor shown.
    pub binaries: Vec<String>,
    /// The tests that the base has and the commit modifies or deletes.
    pub tests: Vec<ChangedFile>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangedFile {
    pub path: String,
    pub change: Change,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Change {
    Added,
    Modified,
    Deleted,
}

/// The `output` of a `repo_check` task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RepoReport {
    pub passed: bool,
    /// `clone`, `push` and `forge`, and then the repository's own commands.
    pub checks: Vec<Check>,
    /// What the repository's CI and build files suggest, best first.
    #[serde(default)]
    pub proposals: Vec<Proposal>,
}

/// Commands for a person to confirm.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = ProposedCommands)]
pub struct Proposal {
    /// The file or files that they come from.
    pub source: String,
    pub setup: Vec<String>,
    pub verify: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Review {
    pub approved: bool,
    pub findings: String,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub criteria: Vec<CriterionVerdict>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CriterionVerdict {
    pub criterion: String,
    pub met: bool,
}

impl Review {
    /// The criteria among `required` on which this review is silent.
    pub fn unjudged<'a>(&self, required: &'a [String]) -> Vec<&'a str> {
        // Models retype a criterion with other spacing, case or a final stop.
        let plain = |text: &str| {
            text.to_lowercase().split_whitespace().collect::<String>().trim_end_matches('.').to_owned()
        };
        let judged: BTreeSet<String> =
            self.criteria.iter().map(|verdict| plain(&verdict.criterion)).collect();
        required.iter().map(String::as_str).filter(|criterion| !judged.contains(&plain(criterion))).collect()
    }

    /// Why the work may not go on, if it may not. An unmet criterion beats `approved`.
    pub fn objection(&self, required: &[String]) -> Option<String> {
        let mut unmet = self.unjudged(required);
        unmet.extend(
            self.criteria.iter().filter(|verdict| !verdict.met).map(|verdict| verdict.criterion.as_str()),
        );
        if self.approved && unmet.is_empty() {
            return None;
        }
        let unmet: String = unmet.iter().map(|criterion| format!("\nNot met: {criterion}")).collect();
        Some(format!("{}{unmet}", self.findings))
    }
}
