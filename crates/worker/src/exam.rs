//! A real change's tests, as the judge of a case: whether they tell the change from its parent, and whether a result passes them.

use agent::checks::{Author, Results, all_passed};
use agent::{Halt, Link};
use domain::base::names::ObjectId;
use domain::model::evolve::backtest::Dropped;
use domain::model::evolve::bank::Case;
use domain::model::run::verification::Check;
use proof::Edit;
use workspace::Workspaces;

use crate::checker::Checker;
use crate::{internal, proving};

const MAX_NAMED_TESTS: usize = 20;

pub struct Exam<'a, 'job> {
    checker: Checker<'a, 'job>,
    case: &'job Case,
    base: ObjectId,
    real: &'job ObjectId,
}

impl<'a, 'job> Exam<'a, 'job> {
    pub async fn of(
        link: &'a mut Link<'job>,
        workspaces: &'a Workspaces,
        case: &'job Case,
        real: &'job ObjectId,
    ) -> Result<Self, Halt> {
        let (task, base) = (&link.job.task, case.base().ok_or_else(|| internal("the case has no commit"))?);
        let mirror = workspaces.mirror(task.tenant_id, &case.repo);
        mirror.fetch_unless_there(&link.origin(workspaces)?, real, &task.id.to_string()).await?;
        link.move_base(base.clone());
        Ok(Self {
            checker: Checker::of_commands(link, workspaces, case.check.clone()).await?,
            case,
            base,
            real,
        })
    }

    /// Why it is no case, if it is none.
    pub async fn objection(&mut self) -> Result<Option<(Dropped, String)>, Halt> {
        let (repo, changed) =
            (self.checker.link.repo()?, self.checker.mirror.changed_paths(&self.base, self.real).await?);
        let downloads = repo.has_network() && (!repo.setup.is_empty() || repo.verify_network);
        if let Some(path) = changed.iter().find(|path| downloads && proof::steers_setup(path, &repo.setup)) {
            let why = format!("It changes {path:?}, and a contestant that does so can download nothing.");
            return Ok(Some((Dropped::CannotRun, self.checker.link.redact(&why).await?)));
        }
        let on_base = self.checker.check_or_recall(&self.base, false).await?;
        if on_base.tests.is_empty() {
            return Ok(Some((Dropped::CannotRun, first_failure(&on_base.checks))));
        }
        let on_real = self.checker.check_or_recall(self.real, false).await?;
        if !all_passed(&on_real.checks) {
            let reason = if on_real.tests.is_empty() { Dropped::CannotRun } else { Dropped::FailsAfter };
            return Ok(Some((reason, first_failure(&on_real.checks))));
        }
        let mirror = self.checker.mirror.clone();
        let variants = mirror.variants(&self.base, self.real).await?;
        let old_code = variants.commit(&proof::split(&variants.files, &self.case.check).to_old_code).await?;
        let before = self.run(old_code, "the real tests, on the old code", &on_real).await?;
        let passes = !before.outcomes().notices(&on_real.outcomes());
        Ok(passes.then(|| (Dropped::PassesBefore, "Its tests pass without its code.".to_owned())))
    }

    /// All pass if the `result` resolves the case. Its own tests and their configuration count for nothing.
    pub async fn judge(&mut self, result: &ObjectId) -> Result<Vec<Check>, Halt> {
        let (on_real, mirror) =
            (self.checker.check_or_recall(self.real, false).await?, self.checker.mirror.clone());
        let (variants, own) =
            (mirror.variants(self.real, result).await?, mirror.changed_paths(&self.base, result).await?);
        let mut edits = proof::split(&variants.files, &self.case.check).to_old_tests;
        // The real tests need the real change's packages.
        let is_edited =
            |place: usize| edits.iter().any(|(Edit::Undo(file) | Edit::Write(file, _))| *file == place);
        let lists = variants.files.iter().enumerate().filter(|(place, it)| {
            proof::lists_packages(&it.path) && !own.contains(&it.path) && !is_edited(*place)
        });
        edits.extend(Vec::from_iter(lists.map(|(place, _)| Edit::Undo(place))));
        let tree = mirror.tree_of(&variants.commit(&edits).await?).await?;
        let results = match tree == mirror.tree_of(self.real).await? {
            true => on_real.clone(),
            // On the base, so that the result's code finds no real change in the history.
            false => {
                self.run(
                    mirror.draft_commit(&tree, &[&self.base]).await?,
                    "the real tests, on the result",
                    &on_real,
                )
                .await?
            }
        };
        // An exit code says nothing of tests that were skipped, or never reached.
        let mut lost = on_real.outcomes().lost_in(&results.outcomes());
        lost.retain(|test| !on_real.flaky.contains(test) && !results.flaky.contains(test));
        lost.truncate(MAX_NAMED_TESTS);
        let output = self.checker.link.redact(&lost.join("\n")).await?;
        let by_name = Check {
            command: "the real change's tests".to_owned(),
            passed: lost.is_empty(),
            output,
            ..Check::default()
        };
        Ok([by_name].into_iter().chain(results.checks).collect())
    }

    async fn run(
        &mut self,
        commit: ObjectId,
        purpose: &'static str,
        on_real: &Results,
    ) -> Result<Results, Halt> {
        Ok(self
            .checker
            .check(commit, Author::Server { purpose, time: proving::patience(&[on_real]) }, &[])
            .await?
            .results)
    }
}

pub fn first_failure(checks: &[Check]) -> String {
    let red = checks.iter().find(|check| !check.passed);
    red.map(|red| format!("`{}` failed.\n{}", red.command, red.output)).unwrap_or_default()
}
