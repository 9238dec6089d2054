//! What the tests say of a change, found by running them on the old code and on the new.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Proof {
    pub verdict: ProofVerdict,
    /// Whose results were read. With none, the verdict rests on exit codes.
    pub runners: Vec<String>,
    pub base: TestCounts,
    pub head: TestCounts,
    /// The tests, or else the checks, that fail on the old code and pass on the new.
    pub proving: Listed,
    /// Each with what became of it.
    pub weakened: Listed,
    /// They both failed and passed on one commit, and count for nothing.
    pub flaky: Listed,
    pub hunks: Hunks,
    /// The `verify` commands whose `paths` the change does not touch.
    #[serde(default)]
    pub skipped: Vec<String>,
    /// What could not be told, or not told apart.
    pub limits: Vec<String>,
    pub environment: CheckedIn,
    /// Of all the runs besides the head's own.
    pub duration_ms: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ProofVerdict {
    /// A test fails on the old code and passes on the new, and nothing is weakened.
    Proven,
    /// The checks pass, but no test tells the new code from the old.
    #[default]
    Unproven,
    /// Something that passed on the base no longer runs or passes, or passes only because a test or its configuration changed.
    Weakened,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TestCounts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

/// The start of a list, and the length of the whole.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Listed {
    pub total: usize,
    pub names: Vec<String>,
}

/// The source's hunks, undone one at a time.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Hunks {
    pub total: usize,
    /// Within the time limit.
    pub tried: usize,
    /// As `path:line`. The tests pass without each of them.
    pub unnoticed: Listed,
}

/// Where the checks ran.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct CheckedIn {
    pub sandbox: String,
    /// Each with its digest.
    pub images: BTreeMap<String, String>,
    pub services: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub has_network: bool,
}

impl FromIterator<String> for Listed {
    fn from_iter<All: IntoIterator<Item = String>>(all: All) -> Self {
        /// They stay in the engine's memory while their run lives.
        const MAX_NAMES: usize = 30;

        let mut all = all.into_iter();
        let names = Vec::from_iter(all.by_ref().take(MAX_NAMES));
        Self { total: names.len() + all.count(), names }
    }
}

impl Listed {
    pub fn is_empty(&self) -> bool {
        self.total == 0
    }

    /// Its names, and a last line for those that it leaves out.
    pub fn lines(&self) -> Vec<String> {
        let rest = self.total.saturating_sub(self.names.len());
        self.names.iter().cloned().chain((rest > 0).then(|| format!("and {rest} more"))).collect()
    }
}

impl Proof {
    /// The verdict and the counts, in the server's own words alone.
    pub fn headline(&self) -> String {
        let what = if self.runners.is_empty() { "check" } else { "test" };
        let reason = match (self.verdict, self.proving.total) {
            (ProofVerdict::Proven, 1) => {
                format!("Proven: 1 {what} fails on the old code and passes on the new.")
            }
            (ProofVerdict::Proven, count) => {
                format!("Proven: {count} {what}s fail on the old code and pass on the new.")
            }
            (ProofVerdict::Unproven, _) => {
                "Unproven: the checks pass, but no test tells the new code from the old.".to_owned()
            }
            (ProofVerdict::Weakened, _) => {
                "Weakened: the checks pass, but no longer hold the code to all that the base's did."
                    .to_owned()
            }
        };
        let TestCounts { passed, failed, skipped } = self.head;
        let others = [(failed, "failed"), (skipped, "skipped")].into_iter().filter(|(count, _)| *count > 0);
        let others: String = others.map(|(count, word)| format!(", {count} {word}")).collect();
        let reason = match self.skipped.len() {
            0 => reason,
            1 => format!("{reason} 1 check of other paths was skipped."),
            count => format!("{reason} {count} checks of other paths were skipped."),
        };
        match self.runners.is_empty() {
            true => format!("{reason} No test runner was recognised, so this goes by exit codes."),
            false => {
                format!("{reason} Tests: {passed} passed{others}; on the base, {} passed.", self.base.passed)
            }
        }
    }

    /// Its lists that are not empty, each under a heading. The lines are the repository's text.
    pub fn findings(&self) -> Vec<(String, Vec<String>)> {
        let Hunks { total, tried, unnoticed } = &self.hunks;
        let all = [
            ("Weakened".to_owned(), self.weakened.lines()),
            ("Failing on the old code, passing on the new".to_owned(), self.proving.lines()),
            (
                format!("Hunks that no test noticed being undone ({tried} of {total} tried)"),
                unnoticed.lines(),
            ),
            ("Flaky".to_owned(), self.flaky.lines()),
            ("Skipped, since the change touches none of their paths".to_owned(), self.skipped.clone()),
            ("Limits of this proof".to_owned(), self.limits.clone()),
        ];
        all.into_iter().filter(|(_, lines)| !lines.is_empty()).collect()
    }

    /// As plain text.
    pub fn details(&self) -> String {
        let list = |(heading, lines): (String, Vec<String>)| format!("{heading}:\n- {}", lines.join("\n- "));
        Vec::from_iter(self.findings().into_iter().map(list)).join("\n")
    }
}
