//! A run on a person's own pull request. It does what was asked, gives the proof, and ends; the merge stays theirs.

use super::pulls::{self, Wait};
use super::{is_held, run_of, stages, update_run, updates};
use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::input::{abridge, head, untrusted};
use crate::base::limits::MAX_REPLY_BYTES;
use crate::base::refusal::Refusal;
use crate::kernel::lifecycle::{self, Ending};
use crate::model::run::conversation::Reply;
use crate::model::run::handover::{Only, OwnPull};
use crate::model::run::pull::{Ci, Pull, PullFacts};
use crate::model::run::repo::Forge;
use crate::model::run::verification::Verification;
use crate::model::run::{Run, Stage};
use crate::model::task::Task;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

pub const THE_JOB: &str = "The ticket is a person's pull request, and the workspace has its branch. They have handed it \
    to you for what follows and nothing else, so keep to their design.";

/// Makes a new run one of that pull request. It has no spec and no plan.
pub fn take(draft: &Draft, task: &mut Task, own: &OwnPull) -> Ruled {
    let run = task.run.as_deref_mut().ok_or(Refusal::NotFound("loop run"))?;
    let has_it =
        |other: &Run| other.pull.as_ref().is_some_and(|pull| pull.request.number == own.request.number);
    if let Some((other, _)) = draft.tenant_state.live_runs(&run.repo).find(|(_, other)| has_it(other)) {
        return Err(Refusal::WrongState(format!("the pull request has a live run, {other}")));
    }
    run.handed_over = Some(own.terms.clone());
    run.pull = Some(Pull {
        heard: own.settled.clone(),
        ..Pull::opened(own.request.clone(), own.base.clone(), draft.now)
    });
    run.branch = own.branch.clone().unwrap_or(run.branch.clone());
    (run.admission.is_admitted, run.admission.spec_level) = (true, Default::default());
    if run.only() == Some(Only::Proof) {
        // These guard what agents spend, and no agent works on it.
        run.admission.gates.retain(|gate| !gate.guards_the_ticket());
    }
    task.workspace.git_ref = own.other_base.clone();
    Ok(())
}

/// Whether the commit that has been checked is the author's own, which no agent reviews and nobody pushes.
pub fn is_theirs(run: &Run, verification: &Verification) -> bool {
    run.handed_over.is_some()
        && run.work.pushed.is_some()
        && run.work.pushed.as_deref() == verification.commit.as_deref()
}

/// Whatever its checks said, CI's logs and the comments come first.
pub fn checked(draft: &mut Draft, id: TaskId) -> Ruled {
    update_run(draft, id, |Run { work, .. }| {
        (work.is_accepted, work.described) = (true, work.pushed.clone())
    })?;
    if is_held(draft, id)? { Ok(()) } else { stages::carry_on(draft, id) }
}

/// For the reviewer's brief.
pub fn scope_of_review(run: &Run) -> String {
    match run.work.pushed.as_ref().filter(|_| run.handed_over.is_some()) {
        Some(head) => format!(
            "\n\nThe ticket is a person's pull request, and their own work is not yours to judge. Judge only what the \
             developer has added, which `git diff {head}` shows, by whether it mends CI or does what the comments ask."
        ),
        None => String::new(),
    }
}

/// For a pull request in which nothing calls for the developer, `waited` seconds after its head was first seen.
pub fn consider(draft: &mut Draft, id: TaskId, forge: &Forge, facts: &PullFacts, waited: u32) -> Ruled {
    let run = run_of(draft, id)?;
    let (Some(verification), Some(pull), Some(terms)) = (&run.work.verification, &run.pull, &run.handed_over)
    else {
        return stages::file(draft, id, Stage::Verify, "");
    };
    let is_to_come = match facts.ci {
        Ci::Pending => waited < forge.ci_timeout_seconds,
        Ci::None => waited < forge.ci_grace_seconds,
        Ci::Green | Ci::Inconclusive | Ci::Red => false,
    };
    if is_to_come && run.sees_to(Only::Ci) {
        return pulls::wait(draft, id, "waiting for CI", Wait::Ci);
    }
    let commit = head(&facts.head, 10);
    let Some(proof) = &verification.proof else { return failed(draft, id, &run, verification, commit) };
    let mut lead = format!("Taskyard ran the checks on {commit}. {}", proof.headline());
    lead.extend(terms.read_only.iter().map(|cause| format!(" It changed nothing, since {cause}.")));
    if facts.ci != Ci::Green && facts.ci != Ci::None {
        lead += " CI has not passed on it.";
    }
    let (result, facts, text) =
        (lead.clone(), abridge(&proof.details(), MAX_REPLY_BYTES), run.work.account.text.clone());
    if !text.is_empty() {
        lead += " What is quoted last is the agent's own word, which Taskyard has not checked.";
    }
    let status = draft.settings().loop_engineering.merge_policy.status(&pull.request, verification);
    updates::post_on_pull(draft, id, &pull.request, vec![Reply { to: None, lead, facts, text }], status)?;
    lifecycle::end(draft, id, Ending::Completed(Outcome { result, output: None }))
}

/// The server's own checks fail on the head, though the forge's CI does not.
fn failed(draft: &mut Draft, id: TaskId, run: &Run, verification: &Verification, commit: &str) -> Ruled {
    let red = verification.checks.iter().find(|check| !check.passed).cloned().unwrap_or_default();
    let reason = format!("The check `{}` fails on a clean checkout of {commit}.", red.command);
    if !run.sees_to(Only::Ci) || red.passed_on_base == Some(false) {
        update_run(draft, id, |run| run.work.is_accepted = false)?;
        let on_base = if red.passed_on_base == Some(false) { " It fails on the base too." } else { "" };
        return lifecycle::fail(
            draft,
            id,
            FailureCode::VerificationFailed,
            format!("{reason}{on_base}\n{}", red.output),
        );
    }
    match pulls::repair_red(draft, id, &reason)? {
        true => stages::rework(draft, id, format!("{reason}\n{}", untrusted("command", &red.output))),
        false => Ok(()),
    }
}
