//! What follows from an open pull request: its end, new commits, and repairs.

use super::{
    aftermath, handover, is_held, merging, output_of, replies, run_of, stages, subtasks, update_run,
};
use crate::base::Timestamp;
use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::limits::MAX_REPAIR_ROUNDS;
use crate::base::status::Status;
use crate::kernel::lifecycle::{self, Ending};
use crate::kernel::{approvals, comments};
use crate::model::run::RunStatus;
use crate::model::run::handover::Only;
use crate::model::run::pull::{Ci, Pull, PullFacts, PullState, Synced};
use crate::model::run::{Run, Stage};
use crate::model::task::Task;
use crate::model::task::approval::Action;
use crate::model::task::progress::WaitsFor;
use crate::protocol::event::Happening;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

/// After this long, a forge that shows the previous head is taken at its word.
const LONGEST_LAG_SECONDS: u32 = 120;

pub fn watch(draft: &mut Draft, id: TaskId) -> Ruled {
    wait(draft, id, "waiting for CI", Wait::Ci)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    Ci,
    CiAndPerson,
    Merge,
    PersonToMerge,
}

/// Whatever was asked about merging is moot while the run waits for something else.
pub fn wait(draft: &mut Draft, id: TaskId, detail: &str, wait: Wait) -> Ruled {
    let waits_for = WaitsFor::PullRequest {
        detail: detail.to_owned(),
        needs_person: matches!(wait, Wait::CiAndPerson | Wait::PersonToMerge),
        is_ready: matches!(wait, Wait::Merge | Wait::PersonToMerge),
    };
    if draft.task(id)?.progress.waits_for.as_ref() == Some(&waits_for) {
        return Ok(());
    }
    lifecycle::park(draft, id, waits_for)?;
    withdraw_merge(draft, id)
}

pub fn withdraw_merge(draft: &mut Draft, id: TaskId) -> Ruled {
    approvals::withdraw_all(draft, id, |approval| matches!(approval.action, Action::Merge(_)))
}

pub fn is_asking_to_merge(draft: &Draft, id: TaskId) -> bool {
    draft.tenant_state.pending_approvals(id).any(|approval| matches!(approval.action, Action::Merge(_)))
}

pub fn update_pull(draft: &mut Draft, id: TaskId, change: impl FnOnce(&mut Pull)) -> Ruled {
    update_run(draft, id, |run| _ = run.pull.as_mut().map(change))
}

/// Nothing that was known of the old head holds for the new one.
pub fn move_head(run: &mut Run, head: String, now: Timestamp) {
    let previous = run.work.pushed.replace(head);
    if let Some(pull) = run.pull.as_mut().filter(|_| previous != run.work.pushed) {
        (pull.since, pull.previous_head, pull.ci) = (now, previous, Ci::None);
        (pull.checked_base, pull.merge_refused, pull.merged_onto, pull.is_queued, pull.is_head_theirs) =
            Default::default();
    }
}

/// A reading that changes nothing writes nothing. `since` is the pull's as the reading began.
pub fn read(draft: &mut Draft, id: TaskId, since: Timestamp, facts: &Result<PullFacts, String>) -> Ruled {
    let Ok(task) = draft.task(id) else { return Ok(()) };
    let run = run_of(draft, id)?;
    // A person has finished what the run could not.
    if run.status == RunStatus::Blocked && facts.as_ref().is_ok_and(|facts| facts.state == PullState::Merged)
    {
        draft.update(id, |task| task.error = None)?;
        lifecycle::transition(draft, id, Status::Blocked, None)?;
    } else if task.status.has_ended() {
        return Ok(());
    }
    let (Some(pull), Some(forge)) = (&run.pull, &draft.tenant_state.repo(&run.repo)?.forge) else {
        return Ok(());
    };
    let is_watching = matches!(task.progress.waits_for, Some(WaitsFor::PullRequest { .. }))
        || is_asking_to_merge(draft, id) && run.work.answering.is_none();
    let facts = match facts {
        Ok(facts) => facts,
        Err(_) if !is_watching || is_asking_to_merge(draft, id) => return Ok(()),
        Err(refusal) => {
            return wait(
                draft,
                id,
                &format!("the pull request cannot be read: {refusal}"),
                Wait::CiAndPerson,
            );
        }
    };
    match facts.state {
        PullState::Merged => {
            if run.work.pushed.as_ref() != Some(&facts.head) {
                update_run(draft, id, |run| run.course.moves_by_others += 1)?;
            }
            draft.emit(
                Some(id),
                Happening::LoopMerged { pull_request: pull.request.clone(), by_server: pull.is_queued },
            );
            return merged(draft, id, pull);
        }
        _ if super::sources::is_withdrawn(&task) => return lifecycle::end(draft, id, Ending::Cancelled),
        PullState::Closed => {
            return lifecycle::fail(
                draft,
                id,
                FailureCode::Rejected,
                "its pull request was closed without a merge",
            );
        }
        PullState::Open if is_taken_back(&run, facts) => return lifecycle::end(draft, id, Ending::Cancelled),
        PullState::Open if !comments::askers(draft, id).is_empty() => {
            return replies::hear(draft, id, pull, &facts.remarks).map(drop);
        }
        PullState::Open if !is_watching || since != pull.since => return Ok(()),
        PullState::Open => {}
    }
    let waited = u32::try_from((draft.now - pull.since).num_seconds()).unwrap_or(0);
    if run.work.pushed.as_ref() != Some(&facts.head) {
        let is_lagging = pull.previous_head.as_ref() == Some(&facts.head) && waited < LONGEST_LAG_SECONDS;
        return if is_lagging { Ok(()) } else { sync(draft, id) };
    }
    if pull.ci != facts.ci {
        update_pull(draft, id, |pull| pull.ci = facts.ci)?;
    }

    let has_remarks = run.sees_to(Only::Review) && replies::hear(draft, id, pull, &facts.remarks)?;
    if facts.ci == Ci::Red && run.sees_to(Only::Ci) {
        const RED: &str = "CI failed on the pull request.";
        return if repair_red(draft, id, RED)? { stages::rework(draft, id, RED.to_owned()) } else { Ok(()) };
    }
    if has_remarks {
        return replies::answer(draft, id);
    }
    // Gitea also claims a conflict while it is still looking, so only our own merge is believed.
    if run.only().is_none() && facts.conflicts_with.is_some() && facts.conflicts_with != pull.checked_base {
        update_pull(draft, id, |pull| pull.checked_base = facts.conflicts_with.clone())?;
        return sync(draft, id);
    }
    match run.handed_over {
        Some(_) => handover::consider(draft, id, forge, facts, waited),
        None => merging::consider(draft, id, forge, facts, waited),
    }
}

fn is_taken_back(run: &Run, facts: &PullFacts) -> bool {
    let label = run.handed_over.as_ref().and_then(|terms| terms.label.as_ref());
    label.is_some_and(|label| {
        !facts.labels.iter().any(|it| it.trim().to_lowercase() == label.trim().to_lowercase())
    })
}

pub fn merged(draft: &mut Draft, id: TaskId, pull: &Pull) -> Ruled {
    aftermath::watch(draft, &*draft.task(id)?, pull)?;
    let result = format!("{} is merged.", pull.request.url);
    lifecycle::end(draft, id, Ending::Completed(Outcome { result, output: None }))
}

/// For a head that is red. Returns whether a repair was left; if none was, the run is blocked.
pub fn repair_red(draft: &mut Draft, id: TaskId, reason: &str) -> Ruled<bool> {
    let faults = run_of(draft, id)?.pull.map_or(0, |pull| pull.faults + u32::from(!pull.is_head_theirs));
    if faults > MAX_REPAIR_ROUNDS {
        let message = format!("The pull request was repaired {MAX_REPAIR_ROUNDS} times. {reason}");
        // A retry takes up what is left undone.
        update_run(draft, id, |run| run.work.is_accepted = false)?;
        return lifecycle::fail(draft, id, FailureCode::VerificationFailed, message).map(|()| false);
    }
    update_pull(draft, id, |pull| (pull.faults, pull.is_head_theirs) = (faults, false))?;
    repair(draft, id, reason).map(|()| true)
}

/// Only the budget bounds those that others have made necessary.
pub fn repair(draft: &mut Draft, id: TaskId, reason: &str) -> Ruled {
    let round = run_of(draft, id)?.pull.map_or(0, |pull| pull.repairs) + 1;
    update_pull(draft, id, |pull| pull.repairs = round)?;
    update_run(draft, id, |run| run.work.rework_rounds = 0)?;
    draft.emit(Some(id), Happening::LoopRepair { round, reason: reason.to_owned() });
    Ok(())
}

pub fn sync(draft: &mut Draft, id: TaskId) -> Ruled {
    withdraw_merge(draft, id)?;
    draft.update(id, |task| {
        _ = task.progress.waits_for.take_if(|waits_for| matches!(waits_for, WaitsFor::PullRequest { .. }))
    })?;
    stages::file(draft, id, Stage::Sync, "")
}

pub fn synced(draft: &mut Draft, id: TaskId, stage: &Task) -> Ruled {
    const CONFLICT: &str = "The work conflicts with commits that others have made.";

    let (Synced { parents, is_ahead, conflicts }, now) = (output_of(stage)?, draft.now);
    let feedback = update_run(draft, id, |run| {
        if let Some(head) = parents.first().filter(|head| run.work.pushed.as_deref() != Some(head)) {
            move_head(run, head.to_string(), now);
            run.pull.iter_mut().for_each(|pull| pull.is_head_theirs = true);
            run.course.moves_by_others += 1;
        }
        run.work.is_accepted &= !is_ahead && run.verified_commit() == run.work.pushed.as_deref();
        run.work.parents = parents;
        run.work.feedback.clone()
    })?;
    if !conflicts.is_empty() {
        if feedback.is_none() {
            repair(draft, id, CONFLICT)?;
        }
        let brief =
            format!("{}\n{CONFLICT} {}", feedback.unwrap_or_default(), subtasks::how_to_resolve(&conflicts));
        return stages::develop(draft, id, brief.trim_start(), Some(stage.id));
    }
    match feedback {
        Some(feedback) => stages::develop(draft, id, &feedback, Some(stage.id)),
        None if is_held(draft, id)? => Ok(()),
        None => stages::carry_on(draft, id),
    }
}
