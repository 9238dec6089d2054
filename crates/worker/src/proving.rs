//! Runs the old tests on the new code, the new tests on the old code, and the new tests with each hunk undone.

use domain::model::run::verification::Verification;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use agent::Halt;
use agent::checks::{Author, Results, all_passed};
use domain::base::input::excerpt;
use domain::base::names::ObjectId;
use domain::model::run::proof::{CheckedIn, Hunks, Proof};
use proof::{Edit, Hunk, Runs};
use workspace::{CHECK_TIME, Variants};

use crate::checker::Checker;

/// For all of a commit's hunks.
const HUNKS_TIME: Duration = Duration::from_secs(120);

const OLD_TESTS: &str = "the base's tests, on the new code";

/// A commit, and what its checks said.
pub type Checked<'a> = (&'a ObjectId, &'a Results);

/// The checks have passed on the `head`.
pub async fn prove(
    checker: &mut Checker<'_, '_>,
    base: Checked<'_>,
    head: Checked<'_>,
) -> Result<Proof, Halt> {
    if let Some(known) = earlier_proof(checker, base.0, head).await? {
        return Ok(known);
    }
    let mirror = checker.mirror.clone();
    let variants = mirror.variants(base.0, head.0).await?;
    let mut split = proof::split(&variants.files, &checker.environment.repo.verify_commands());
    // Where a test fails on the base, to write what it expects may well be the fix.
    if all_passed(&base.1.checks) {
        let found = variants.find_in_base(&split.rigging.sought()).await?;
        split.rigging.note_found(&found);
    }
    let time = patience(&[base.1, head.1]);
    let mut run = async |edits: &[Edit], purpose| -> Result<Cow<'_, Results>, Halt> {
        let commit = variants.commit(edits).await?;
        Ok(match [base, head].into_iter().find(|(known, _)| **known == commit) {
            Some((_, results)) => Cow::Borrowed(results),
            None => Cow::Owned(checker.check(commit, Author::Server { purpose, time }, &[]).await?.results),
        })
    };
    let names_tests = |results: &Results| results.tests.values().any(|tests| !tests.all.is_empty());
    let mut old_tests = run(&split.to_old_tests, OLD_TESTS).await?;
    if !names_tests(&old_tests)
        && names_tests(base.1)
        && split.to_old_tests_as_built_now != split.to_old_tests
    {
        old_tests = run(&split.to_old_tests_as_built_now, OLD_TESTS).await?;
    }
    let old_code = run(&split.to_old_code, "the new tests, on the old code").await?;

    let all = [base.1, head.1, &old_tests, &old_code];
    let flaky = &BTreeSet::from_iter(all.iter().flat_map(|results| results.flaky.iter().cloned()));
    let [on_base, on_head, old_tests, old_code] = all.map(Results::outcomes);
    let runs = Runs { base: on_base, head: on_head, old_tests, old_code, flaky };
    let mut proof = proof::judge(&runs, &variants.files, &split);
    proof.hunks = match &split.hunks[..] {
        // No test notices all of them being undone.
        all if proof.proving.is_empty() => Hunks { total: all.len(), ..Hunks::default() },
        [only] if split.to_old_code == [only.undoing(&variants.files)] => {
            Hunks { total: 1, tried: 1, ..Hunks::default() }
        }
        all => undo_each(checker, &variants, all, head.1).await?,
    };
    let Hunks { total, tried, .. } = proof.hunks;
    if tried < total && !proof.proving.is_empty() {
        proof.limits.push(format!(
            "Only {tried} of {total} hunks could be undone within {} s.",
            HUNKS_TIME.as_secs()
        ));
    }

    let lists = [&mut proof.proving, &mut proof.weakened, &mut proof.flaky, &mut proof.hunks.unnoticed];
    for line in lists.into_iter().flat_map(|list| &mut list.names).chain(&mut proof.limits) {
        *line = excerpt(&checker.link.redact(line).await?).replace(['\n', '\r'], " ");
    }
    Ok(Proof { environment: checked_in(checker), ..proof })
}

/// A developer who stands by its work hands in the same files again.
async fn earlier_proof(
    checker: &Checker<'_, '_>,
    base: &ObjectId,
    (head, results): Checked<'_>,
) -> Result<Option<Proof>, Halt> {
    let work = &checker.link.run()?.1.work;
    let Some(Verification { commit: Some(commit), base: its_base, checks, proof: Some(proof), .. }) =
        &work.verification
    else {
        return Ok(None);
    };
    let is_the_same = !work.doubts_base
        && its_base == base
        && checks.iter().map(|it| &it.command).eq(results.checks.iter().map(|it| &it.command))
        && proof.environment == checked_in(checker)
        && checker.mirror.tree_of(commit).await? == checker.mirror.tree_of(head).await?;
    Ok(is_the_same.then(|| Proof::clone(proof)))
}

async fn undo_each(
    checker: &mut Checker<'_, '_>,
    variants: &Variants<'_>,
    hunks: &[Hunk],
    head: &Results,
) -> Result<Hunks, Halt> {
    let (began, on_head, mut unnoticed, mut tried) = (Instant::now(), head.outcomes(), Vec::new(), 0);
    let verifies = head.checks.iter().filter(|check| head.tests.contains_key(&check.command));
    let usual = Duration::from_millis(verifies.map(|check| check.duration_ms).sum());
    // To hang is a way of noticing.
    let author =
        Author::Server { purpose: "with one hunk undone", time: longest(head) * 3 + Duration::from_secs(20) };
    for hunk in hunks.iter().take_while(|_| began.elapsed() + usual < HUNKS_TIME) {
        let commit = variants.commit(&[hunk.undoing(&variants.files)]).await?;
        let results = checker.check_once(commit, author, &[]).await?.results;
        unnoticed.extend((!results.outcomes().notices(&on_head)).then(|| hunk.place.clone()));
        tried += 1;
    }
    Ok(Hunks { total: hunks.len(), tried, unnoticed: unnoticed.into_iter().collect() })
}

/// With a command that is `known` to end. A test of a hang's fix never ends on the old code.
pub fn patience(known: &[&Results]) -> Duration {
    (known.iter().map(|results| longest(results)).max().unwrap_or_default() * 10 + Duration::from_secs(120))
        .min(CHECK_TIME)
}

/// Of its `verify` commands.
fn longest(results: &Results) -> Duration {
    let verifies = results.checks.iter().filter(|check| results.tests.contains_key(&check.command));
    Duration::from_millis(verifies.map(|check| check.duration_ms).max().unwrap_or(0))
}

fn checked_in(checker: &Checker<'_, '_>) -> CheckedIn {
    let repo = &checker.environment.repo;
    CheckedIn {
        sandbox: checker.workspaces.sandbox().backend().map(|it| it.to_string()).unwrap_or_default(),
        images: checker.environment.pinned.images.clone(),
        services: repo.services.keys().map(ToString::to_string).collect(),
        variables: repo.env.0.clone(),
        has_network: repo.verify_network,
    }
}
