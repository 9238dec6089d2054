//! What follows from the server's checks of a commit.

use super::{handover, output_of, questions, run_of, stages, update_run};
use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::input::untrusted;
use crate::base::names::ObjectId;
use crate::kernel::lifecycle;
use crate::model::run::Stage;
use crate::model::run::proof::Proof;
use crate::model::run::verification::{Check, Verification};
use crate::model::task::Task;
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};

const REFUSED_BEFORE: &str =
    "The last review refused it with these findings. See that they are mended, and then judge the whole.";
const WEAKENED: &str = "The server ran the base's own tests on your code, and compared which tests ran. Put back what was \
    weakened, and make the code pass it. Only if the ticket asks for that very change in behaviour, leave it and say \
    why in your final message: a person will then decide.";

const CREDENTIALS: &str = "Your change holds what look like credentials, and a push cannot be taken back. Take them out, \
and have the code read them from its environment. Only if one is a made-up value that a test needs, leave it and say so \
in your final message: a person will then decide.";
const EMPTY: &str = "The diff is empty: no file was changed. If the ticket needs no change and you have \
    `end_without_change`, say so with that.";

pub fn verified(draft: &mut Draft, id: TaskId, stage: &Task) -> Ruled {
    let mut verification: Verification = output_of(stage)?;
    let run = run_of(draft, id)?;
    if run.is_evolving
        && let Some(output) =
            draft.settings().evolve.objection(&verification.changes, &*draft.tenant_state.repo(&run.repo)?)
    {
        verification.passed = false;
        verification.checks.insert(
            0,
            Check { command: "no protected file is changed".to_owned(), output, ..Check::default() },
        );
    }
    update_run(draft, id, |run| {
        let work = &mut run.work;
        (work.verified_by, work.verification, work.described) =
            (Some(stage.id), Some(verification.clone()), None);
        work.doubts_base &= verification.checks.iter().all(|check| check.passed_on_base.is_none());
        // A check that has passed since is no lost cause.
        work.red_on_base.retain(|red| !verification.checks.iter().any(|it| it.passed && it.command == *red));
    })?;
    draft.emit(Some(id), Happening::LoopVerified { verification: verification.clone() });
    if handover::is_theirs(&run, &verification) {
        return handover::checked(draft, id);
    }
    let left_out = left_out(&verification);
    let ends_on_a_question = run.work.account.text.trim_end_matches(['*', '_']).ends_with('?');
    match verification.checks.iter().find(|check| !check.passed) {
        Some(red) => failed(draft, id, red, &verification.base),
        None if !verification.passed && run.handed_over.is_some() && run.work.development.is_none() => {
            lifecycle::fail(draft, id, FailureCode::VerificationFailed, "The pull request changes no file.")
        }
        None if !verification.passed && ends_on_a_question && questions::can_be_answered(draft, &run) => {
            stages::send_back(
                draft,
                id,
                "You changed nothing and asked a question. The comments have what came of it.",
                None,
            )?;
            questions::ask_for_developer(draft, id, &run)
        }
        None if !verification.passed => stages::send_back(draft, id, &format!("{EMPTY}{left_out}"), None),
        None if !verification.credentials.is_empty() && !run.work.was_shown_credentials => {
            update_run(draft, id, |run| run.work.was_shown_credentials = true)?;
            let places = untrusted("git", &verification.credentials.join("\n"));
            stages::develop(draft, id, &format!("{CREDENTIALS}\n{places}"), None)
        }
        // A commit that is on the branch already is a person's, and not the developer's to answer for.
        None if verification.is_weakened()
            && !run.work.was_warned
            && run.work.pushed.as_deref() != verification.commit.as_deref() =>
        {
            update_run(draft, id, |run| run.work.was_warned = true)?;
            stages::develop(draft, id, &format!("{WEAKENED}\n{}", proof(&verification)), None)
        }
        None => {
            let checks: Vec<&str> = verification.checks.iter().map(|check| check.command.as_str()).collect();
            let earlier = run
                .work
                .refused_for
                .iter()
                .map(|findings| format!("\n\n{REFUSED_BEFORE}\n{}", untrusted("agent", findings)));
            let earlier = String::from_iter(earlier);
            let brief = format!(
                "Review the change in the workspace against the ticket, and end with `submit_review`. \
                 The server has run these checks on it, and they passed: {checks:?}{left_out}\n\n\
                 It has also compared them on the old code and on the new. A change to docs or looks may rightly be unproven. {}{earlier}{}",
                proof(&verification),
                handover::scope_of_review(&run)
            );
            stages::file(draft, id, Stage::Review, &brief)
        }
    }
}

fn proof(verification: &Verification) -> String {
    let told = |proof: &Proof| match proof.details() {
        details if details.is_empty() => proof.headline(),
        details => format!("{}\n{}", proof.headline(), untrusted("command", &details)),
    };
    verification.proof.as_deref().map(told).unwrap_or_default()
}

fn left_out(verification: &Verification) -> String {
    if verification.left_out.is_empty() {
        return String::new();
    }
    format!(
        "\nThe checks make these files by themselves, so they are not in the commit. One that belongs there needs `git add -f`.\n{}",
        untrusted("git", &verification.left_out.join("\n"))
    )
}

/// A check that fails on the base too gets one more try, since the ticket may be about that very failure.
fn failed(draft: &mut Draft, id: TaskId, red: &Check, base: &ObjectId) -> Ruled {
    let command = &red.command;
    let on_base = match red.passed_on_base {
        None => String::new(),
        Some(true) => " It passes on the base, so the change broke it.".to_owned(),
        Some(false) if update_run(draft, id, |run| run.work.red_on_base.insert(command.clone()))? => format!(
            " It fails on the base commit {base} too, so your change may not be the cause. You have one more try: \
             if the ticket is about this failure, mend it; if not, change nothing for its sake and say what you found."
        ),
        Some(false) => {
            let message = format!(
                "The check `{command}` fails on the base commit {base} too, and the developer could not mend it. \
                 Mend the base or change the repository's commands, and then retry the run.\n{}",
                red.output
            );
            return lifecycle::fail(draft, id, FailureCode::VerificationFailed, message);
        }
    };
    let reason = format!("The check `{command}` failed on a clean checkout.{on_base}");
    stages::send_back(draft, id, &reason, Some(("command", &red.output)))
}
