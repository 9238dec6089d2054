//! What came of one run of the checks.

use std::collections::BTreeMap;

use domain::model::run::proof::TestCounts;
use runners::{Outcome, Tests};

/// One of the `verify` commands.
#[derive(Debug, Clone, Copy)]
pub struct Ran<'a> {
    pub command: &'a str,
    pub passed: bool,
    pub output: &'a str,
    pub tests: &'a Tests,
}

/// A test's suite and its own name.
pub type Id<'a> = (&'a str, &'a str);

#[derive(Debug, Default)]
pub struct Outcomes<'a> {
    /// Those that got to run.
    pub(crate) checks: Vec<Ran<'a>>,
    /// Several tests may have one name.
    pub(crate) tests: BTreeMap<Id<'a>, TestCounts>,
}

impl<'a> FromIterator<Ran<'a>> for Outcomes<'a> {
    fn from_iter<All: IntoIterator<Item = Ran<'a>>>(all: All) -> Self {
        let mut outcomes = Self { checks: all.into_iter().collect(), ..Self::default() };
        for test in outcomes.checks.iter().filter(|it| it.has_tests()).flat_map(|check| &check.tests.all) {
            let counts = outcomes.tests.entry((&test.suite, &test.name)).or_default();
            *match test.outcome {
                Outcome::Passed => &mut counts.passed,
                Outcome::Failed => &mut counts.failed,
                Outcome::Skipped => &mut counts.skipped,
            } += 1;
        }
        outcomes
    }
}

impl Ran<'_> {
    /// Half a list would make tests seem gone.
    pub(crate) fn has_tests(&self) -> bool {
        !self.tests.all.is_empty() && !self.tests.is_abridged
    }
}

impl<'a> Outcomes<'a> {
    pub(crate) fn of(&self, test: Id<'a>) -> TestCounts {
        self.tests.get(&test).copied().unwrap_or_default()
    }

    pub(crate) fn has(&self, test: Id<'a>) -> bool {
        self.tests.contains_key(&test)
    }

    pub(crate) fn check(&self, command: &str) -> Option<&Ran<'a>> {
        self.checks.iter().find(|check| check.command == command)
    }

    pub(crate) fn counts(&self) -> TestCounts {
        let sum = |of: fn(&TestCounts) -> usize| self.tests.values().map(of).sum();
        TestCounts { passed: sum(|it| it.passed), failed: sum(|it| it.failed), skipped: sum(|it| it.skipped) }
    }

    /// The tests that failed, or for a check that names none, its command.
    pub fn failures(&self) -> Vec<String> {
        let names_none =
            |check: &&Ran<'_>| !check.tests.all.iter().any(|test| test.outcome == Outcome::Failed);
        let checks = self.checks.iter().filter(|check| !check.passed).filter(names_none);
        let tests = self.tests.iter().filter(|(_, counts)| counts.failed > 0).map(|(test, _)| label(*test));
        tests.chain(checks.map(|check| check.command.to_owned())).collect()
    }

    /// The tests and the checks that passed.
    pub fn passes(&self) -> impl Iterator<Item = String> {
        let tests = self.tests.iter().filter(|(_, counts)| counts.passed > 0 && counts.failed == 0);
        let checks = self.checks.iter().filter(|check| check.passed).map(|check| check.command.to_owned());
        tests.map(|(test, _)| label(*test)).chain(checks)
    }

    /// The tests that pass here, and not in the `other`. Doc tests are named for their lines, and belong to the code.
    pub fn lost_in(&self, other: &Outcomes<'_>) -> Vec<String> {
        let passes = |counts: TestCounts| counts.passed > 0 && counts.failed == 0;
        let own =
            self.tests.iter().filter(|((suite, _), counts)| passes(**counts) && !suite.ends_with(" doc"));
        own.filter(|(test, _)| !passes(other.of(**test))).map(|(test, _)| label(*test)).collect()
    }

    /// Whether a test objects, where all passed on the `head`. A linter's objection is not a test's.
    pub fn notices(&self, head: &Outcomes<'_>) -> bool {
        let tests_anything = |check: &&Ran<'_>| check.has_tests() || head.tests.is_empty();
        let has_failed = |check: &Ran<'_>| self.check(check.command).is_none_or(|it| !it.passed);
        head.checks.iter().filter(tests_anything).any(has_failed)
            || self.counts().failed > head.counts().failed
    }
}

pub fn label((suite, name): Id<'_>) -> String {
    if suite.is_empty() { name.to_owned() } else { format!("{suite} › {name}") }
}
