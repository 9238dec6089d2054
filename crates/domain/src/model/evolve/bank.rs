//! An agent's evaluation cases, the versions of its harness, and a round that tries new ones.

use crate::model::evolve::backtest::PastTicket;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::ToSchema;

use crate::base::Timestamp;
use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::input::{check_entries, check_text};
use crate::base::limits::{MAX_COMMENT_BYTES, MAX_EXCERPT_BYTES, MAX_LINEAGE};
use crate::base::money::Usd;
use crate::base::names::{GitRef, Name, ObjectId, RepoName};
use crate::base::paths::{Patterns, runs_script};
use crate::base::refusal::Refusal;
use crate::model::evolve::evidence::Scores;
use crate::model::evolve::harness::{Edit, Harness};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub agent: Name,
    pub brief: String,
    pub repo: RepoName,
    /// Its whole id, so that the case stays the same.
    pub commit: GitRef,
    /// Shell lines that the server runs on a copy of the agent's files, after the repository's `setup`. All must pass.
    pub check: Vec<String>,
    /// A later commit that really resolved it. Its tests then replace the agent's before `check` runs, and the agent
    /// can reach nothing that is later than `commit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub real_change: Option<ObjectId>,
    /// A trial that changes one of these fails, as does one that changes a script which `check` runs.
    #[schema(value_type = Option<Vec<String>>)]
    pub protected_paths: Option<Patterns>,
    /// The proposer sees nothing of it, and no candidate may lose on it.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub held_out: bool,
    /// The task or loop run that it was saved from. What is left out here is taken from that.
    pub from_task: Option<TaskId>,
}

impl Case {
    pub fn check(&self) -> Result<(), Refusal> {
        check_text("brief", &self.brief, MAX_COMMENT_BYTES)?;
        if self.base().is_none() {
            return Err(Refusal::invalid(
                "commit",
                "must be a commit's whole id; `git rev-parse HEAD` prints one",
            ));
        }
        if self.check.is_empty() {
            return Err(Refusal::invalid("check", "needs a command that must pass"));
        }
        check_entries("check", &self.check)?;
        self.check.iter().try_for_each(|line| check_text("check", line, MAX_EXCERPT_BYTES))
    }

    /// `None` only for a case that has not passed [`Self::check`].
    pub fn base(&self) -> Option<ObjectId> {
        self.commit.as_str().parse().ok()
    }

    /// Whether changing that file would be changing the exam.
    pub fn protects(&self, path: &str) -> bool {
        // A real change's scripts replace the agent's.
        self.real_change.is_none() && self.check.iter().any(|line| runs_script(line, path))
            || self.protected_paths.as_ref().is_some_and(|it| it.matches(path.as_ref(), false))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Version {
    pub number: u32,
    pub parent: Option<u32>,
    /// Null for one that a person wrote.
    pub improvement: Option<Improvement>,
    pub harness: Harness,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
}

/// An edit that has won, and the evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Improvement {
    #[serde(deserialize_with = "crate::base::stored::leniently")]
    pub edit: Edit,
    pub cause: FailureCode,
    pub scores: Scores,
    pub round_id: TaskId,
}

impl Improvement {
    fn cell(&self) -> (&'static str, FailureCode) {
        (self.edit.part(), self.cause)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Bank {
    /// The best for each pair of edited part and failure cause, and the live one's lineage.
    pub versions: Vec<Version>,
    pub live: u32,
    pub latest: u32,
}

impl Bank {
    pub fn version(&self, number: u32) -> Option<&Version> {
        self.versions.iter().find(|version| version.number == number)
    }

    /// From the live one back.
    pub fn lineage(&self) -> impl Iterator<Item = &Version> {
        std::iter::successors(self.version(self.live), |version| self.version(version.parent?))
    }

    /// The later wins a tie, since it was measured against a later parent.
    pub fn is_best(&self, version: &Version) -> bool {
        let Some(own) = &version.improvement else { return false };
        let mut rivals = self
            .versions
            .iter()
            .filter_map(|it| Some((it.improvement.as_ref()?, it.number)))
            .filter(|(it, _)| it.cell() == own.cell());
        rivals.all(|(rival, number)| {
            (rival.scores.pass_rate(), number) <= (own.scores.pass_rate(), version.number)
        })
    }

    pub(crate) fn add(
        &mut self,
        parent: Option<u32>,
        improvement: Option<Improvement>,
        harness: Harness,
        created_at: Timestamp,
    ) -> u32 {
        self.latest += 1;
        self.versions.push(Version { number: self.latest, parent, improvement, harness, created_at });
        self.latest
    }

    /// Makes a version of what a person has written since the live one.
    pub(crate) fn catch_up(&mut self, harness: Harness, now: Timestamp) {
        if self.version(self.live).is_none_or(|live| live.harness != harness) {
            self.live = self.add(self.version(self.live).map(|live| live.number), None, harness, now);
        }
    }

    /// Call it only when no round or proposal names a version.
    pub(crate) fn prune(&mut self) {
        let kept: Vec<u32> = self
            .lineage()
            .take(MAX_LINEAGE)
            .chain(self.versions.iter().filter(|it| self.is_best(it)))
            .map(|it| it.number)
            .collect();
        self.versions.retain(|version| kept.contains(&version.number));
    }
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewRound {
    /// For all its trials together. By default the tenant's `per_task_limit`.
    pub budget_usd: Option<Usd>,
    /// From 1 to 3, and 2 by default. The more there are, the more each must win by.
    #[schema(minimum = 1, maximum = 3)]
    pub max_candidates: Option<usize>,
}

/// The part of a round's header that other tasks lack.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub agent: Name,
    pub parent: u32,
    pub cases: Vec<Name>,
    pub max_candidates: usize,
    /// Until the proposer has been given them.
    pub failures: Vec<(FailureCode, String)>,
    /// `None` until the proposer has answered.
    pub candidates: Option<Vec<Candidate>>,
}

/// One entry of a round's `output`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub cause: FailureCode,
    /// Null for what could not be read as an edit.
    pub edit: Option<Edit>,
    pub scores: Option<Scores>,
    /// Why it did not win.
    pub refused: Option<String>,
    /// In the bank, if it won.
    pub version: Option<u32>,
}

/// A child's part in its round or its backtest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Part {
    Proposer,
    /// The agent's go at a case, and then the server's check of it. No candidate is the parent.
    Trial {
        case: Name,
        candidate: Option<usize>,
        took_effect: bool,
    },
    /// Looks for that many changes to try as cases.
    Search {
        last: usize,
    },
    /// Finds out whether a change makes a case.
    Case {
        place: usize,
        ticket: Arc<PastTicket>,
    },
    /// A contestant's run on the case at that place, and then the server's check of it.
    Entry {
        case: usize,
        contestant: usize,
        /// Whether the backtest's budget ran out under it.
        is_cut_short: bool,
    },
}

/// An agent's harness is replaced by a version of the bank.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Promotion {
    pub agent: Name,
    pub version: u32,
    pub parent_version: u32,
    #[serde(flatten)]
    pub improvement: Improvement,
}

/// The `output` of a round.
#[derive(Serialize, Deserialize)]
pub struct RoundOutput {
    pub candidates: Vec<Candidate>,
    /// The task whose approval promotes the best of them.
    pub proposal_id: Option<TaskId>,
}
