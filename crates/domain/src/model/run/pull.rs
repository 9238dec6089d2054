//! A run's pull request: what we remember of it, what its forge says, and when it may be merged.

use crate::model::run::conversation::Thread;
use std::collections::BTreeSet;
use std::path::Path;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::Timestamp;
use crate::base::names::ObjectId;
use crate::base::paths::Patterns;
use crate::model::run::proof::ProofVerdict;
use crate::model::run::source::Remark;
use crate::model::run::verification::{Diffstat, Verification};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub request: PullRequest,
    /// The branch against which it was opened, and its diff judged.
    pub base: String,
    /// When its present head was published. It also tells a reading of that head from an earlier one.
    pub since: Timestamp,
    /// A forge may go on showing this for a moment after a push.
    pub previous_head: Option<String>,
    pub ci: Ci,
    pub repairs: u32,
    /// The repairs that the run's own commits made necessary.
    #[serde(default)]
    pub faults: u32,
    /// Whether the head is a person's, and has had no repair.
    #[serde(default)]
    pub is_head_theirs: bool,
    /// Those that are owed a reply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub threads: Vec<Thread>,
    /// The ids of the remarks that have been passed on.
    pub heard: BTreeSet<String>,
    /// The base with which the forge last claimed a conflict, which a `sync` stage has since looked into.
    pub checked_base: Option<String>,
    /// Why the forge would not merge the present head.
    pub merge_refused: Option<String>,
    /// The day among whose merges it has been counted.
    pub counted_on: Option<NaiveDate>,
    /// The default branch's tip when the server last asked for the present head to be merged or queued.
    pub merged_onto: Option<ObjectId>,
    /// Whether the forge's merge queue has taken it.
    #[serde(default)]
    pub is_queued: bool,
    /// That the forge has been asked for.
    #[serde(default)]
    pub rebases: u32,
}

impl Pull {
    pub(crate) fn opened(request: PullRequest, base: String, since: Timestamp) -> Self {
        let (previous_head, ci, repairs, heard, checked_base, merge_refused, counted_on) = Default::default();
        Self {
            request,
            base,
            since,
            previous_head,
            ci,
            repairs,
            heard,
            checked_base,
            merge_refused,
            counted_on,
            merged_onto: None,
            is_queued: false,
            rebases: 0,
            faults: 0,
            is_head_theirs: false,
            threads: Vec::new(),
        }
    }
}

/// The verdict, as a commit status.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VerdictStatus {
    pub pull_request: PullRequest,
    pub commit: ObjectId,
    pub headline: String,
    pub is_success: bool,
}

/// What a forge said of a pull request at one moment.
#[derive(Debug, Clone, PartialEq)]
pub struct PullFacts {
    pub state: PullState,
    pub head: String,
    /// The branch that a merge would change.
    pub base: String,
    /// Of `head`, by the checks that the branch's rules require, or by all if they name none.
    pub ci: Ci,
    pub labels: Vec<String>,
    /// The checks that count as inconclusive, since they fail on the base too.
    pub red_on_base: Vec<String>,
    /// Whether a merge queue that had taken it no longer has it.
    pub has_left_queue: bool,
    /// The base's commit, if the forge finds that the two conflict.
    pub conflicts_with: Option<String>,
    /// New ones, by people who may steer the run.
    pub remarks: Vec<Remark>,
    /// Whether such a person's latest review asks for changes.
    pub changes_requested: bool,
    pub mergeability: Mergeability,
}

/// By the forge's own rules, which an admin's token could merge past.
#[derive(Debug, Clone, PartialEq)]
pub enum Mergeability {
    Ready,
    /// It is still finding out.
    Unknown,
    /// Only a rebase is lacking, which it can make.
    Behind,
    /// With its own word for why.
    Blocked(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PullState {
    Open,
    Merged,
    Closed,
}

/// Of several checks, the latest of these counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ci {
    /// No check has reported.
    #[default]
    None,
    Green,
    /// A check was cancelled, waits for a person, or fails on the base too.
    Inconclusive,
    Pending,
    Red,
}

/// The `output` of a `sync` task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Synced {
    /// The branch's head, and the base's if that had to be merged in.
    pub parents: Vec<ObjectId>,
    /// Whether the workspace holds work that the branch lacks.
    pub is_ahead: bool,
    pub conflicts: Vec<String>,
}

/// It binds every merge that the server makes, approved or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MergePolicy {
    pub method: MergeMethod,
    /// When false, a commit on which no check reports may be merged.
    pub require_ci: bool,
    /// When true, a commit whose verdict is not `proven` is never merged unasked.
    pub require_proof: bool,
    pub max_files: usize,
    /// Added and removed.
    pub max_lines: u64,
    /// Patterns as in `.gitignore`. By default, every file.
    #[schema(value_type = Option<Vec<String>>)]
    pub allowed_paths: Option<Patterns>,
    /// For the tenant, in a UTC day.
    pub max_per_day: u32,
}

impl Default for MergePolicy {
    fn default() -> Self {
        Self {
            method: MergeMethod::Merge,
            require_ci: true,
            require_proof: false,
            max_files: 20,
            max_lines: 500,
            allowed_paths: None,
            max_per_day: 10,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MergeMethod {
    Merge,
    Squash,
    Rebase,
}

impl MergePolicy {
    /// Whether that commit needs a person's word, whatever else the settings say.
    pub fn doubts(&self, verification: &Verification) -> bool {
        verification.is_weakened()
            || self.require_proof && verification.verdict() != Some(ProofVerdict::Proven)
    }

    /// `None` for a commit that has no proof.
    pub fn status(&self, pull_request: &PullRequest, verification: &Verification) -> Option<VerdictStatus> {
        Some(VerdictStatus {
            pull_request: pull_request.clone(),
            commit: verification.commit.clone()?,
            headline: verification.proof.as_ref()?.headline(),
            is_success: !self.doubts(verification),
        })
    }

    pub(crate) fn is_small(&self, changes: &Diffstat) -> bool {
        changes.files.len() <= self.max_files
            && changes.lines <= self.max_lines
            && changes.binaries.is_empty()
    }

    /// Why the server may not merge, if it may not.
    pub(crate) fn objection(&self, ci: Ci, changes: &Diffstat, merged_today: u32) -> Option<String> {
        let is_allowed =
            |path: &str| self.allowed_paths.as_ref().is_none_or(|it| it.matches(Path::new(path), false));
        let (problem, setting) = if ci != Ci::Green && (ci != Ci::None || self.require_ci) {
            ("CI has not passed on the commit".to_owned(), "require_ci")
        } else if changes.is_abridged || changes.files.len() > self.max_files {
            (format!("it changes more than {} files", self.max_files.min(changes.files.len())), "max_files")
        } else if changes.lines > self.max_lines {
            (format!("it changes {} lines", changes.lines), "max_lines")
        } else if let Some(path) = changes.binaries.first() {
            (format!("it changes {path}, whose lines cannot be counted"), "max_lines")
        } else if let Some(file) = changes.files.iter().find(|file| !is_allowed(&file.path)) {
            (format!("it changes {}", file.path), "allowed_paths")
        } else if merged_today >= self.max_per_day {
            (format!("today has had {merged_today} merges"), "max_per_day")
        } else {
            return None;
        };
        Some(format!("{problem} (`merge_policy.{setting}`)"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::run::verification::{Change, ChangedFile};

    #[test]
    fn a_merge_may_reach_each_limit_and_pass_none() {
        let file = |path: &str| ChangedFile { path: path.into(), change: Change::Deleted };
        let changes =
            Diffstat { files: vec![file("src/a"), file("docs/b")], lines: 10, ..Diffstat::default() };
        for (policy, ci, refused_by) in [
            (
                json!({"max_files": 2, "max_lines": 10, "max_per_day": 4, "allowed_paths": ["src/", "docs/"]}),
                Ci::Green,
                None,
            ),
            (json!({"require_ci": false}), Ci::None, None),
            (json!({"require_ci": false}), Ci::Pending, Some("require_ci")),
            (json!({}), Ci::None, Some("require_ci")),
            (json!({"max_files": 1}), Ci::Green, Some("max_files")),
            (json!({"max_lines": 9}), Ci::Green, Some("max_lines")),
            (json!({"allowed_paths": ["src/"]}), Ci::Green, Some("allowed_paths")),
            (json!({"max_per_day": 3}), Ci::Green, Some("max_per_day")),
        ] {
            let objection =
                serde_json::from_value::<MergePolicy>(policy.clone()).unwrap().objection(ci, &changes, 3);
            let setting = objection.as_deref().and_then(|it| it.rsplit_once('.')?.1.strip_suffix("`)"));
            assert_eq!(setting, refused_by, "{policy}");
        }
        assert!(
            MergePolicy::default()
                .objection(Ci::Green, &Diffstat { is_abridged: true, ..changes }, 0)
                .is_some()
        );
    }
}
