//! From an accepted review to a push: who must agree, and what must still hold when it starts.

use super::stages::{file_stage, run_of, show, update_run};
use super::{Ruled, approvals, lifecycle};
use crate::Refusal;
use crate::approval::{Action, Push, Risk};
use crate::decision::Draft;
use crate::event::Happening;
use crate::failure::FailureCode;
use crate::host::Verdict;
use crate::ids::TaskId;
use crate::input::head;
use crate::run::{Clearance, Gate, Run, RunStatus, Stage};
use crate::settings::Permission;
use crate::task::{Need, Task};

const PUSH_DENIED: &str = "`external_actions` denies pushing; change the setting and retry the run";

/// Asks to push the verified commit, unless neither the setting nor a gate calls for that.
pub fn seek_clearance(draft: &mut Draft, id: TaskId) -> Ruled {
    let (run, settings) = (run_of(draft, id)?, draft.settings());
    let url = match draft.board.repo(&run.repo) {
        Ok(repo) => repo.url.clone(),
        Err(missing) => return lifecycle::fail(draft, id, FailureCode::Validation, missing),
    };
    let gate = gate_before_push(draft, &run)?;
    match (settings.external_actions.for_push(), gate) {
        (Permission::Deny, _) => return lifecycle::fail(draft, id, FailureCode::ToolDenied, PUSH_DENIED),
        (Permission::Allow, None) => return publish(draft, id, url, false),
        _ => {}
    }
    let commit = run.verification.as_ref().and_then(|verification| verification.commit.clone());
    let (Some(verification), Some(commit), Some(review), Some(stage)) =
        (run.verification, commit, run.review, run.verified_by)
    else {
        return Err(Refusal::WrongState("the run has no verified and reviewed commit".to_owned()));
    };
    let diff = draft.task(stage)?.result.clone().unwrap_or_default();
    let summary = format!("Push {} to the branch {} of {}", head(&commit, 10), run.branch, run.repo);
    let push = Push { gate, repo: run.repo, url, branch: run.branch, commit, diff, verification, review };
    let approval = approvals::raise(draft, id, Risk::High, &summary, Action::Push(Box::new(push)))?;
    show(draft, id, RunStatus::HumanReview)?;
    lifecycle::park(draft, id, Need::Approval(approval))
}

pub fn publish(draft: &mut Draft, id: TaskId, url: String, approved: bool) -> Ruled {
    update_run(draft, id, |run| run.clearance = Some(Clearance { url, approved }))?;
    show(draft, id, RunStatus::InProgress)?;
    file_stage(draft, id, Stage::Publish, String::new())
}

/// The last word before a push: what cleared it must still hold.
pub fn clear_push(draft: &mut Draft, stage: &Task) -> Ruled<Verdict> {
    let (id, settings) = (stage.run_id.unwrap_or(stage.id), draft.settings());
    let run = run_of(draft, id)?;
    let permission = settings.external_actions.for_push();
    let was_approved = run.clearance.as_ref().is_some_and(|cleared| cleared.approved);
    let needs_person = permission == Permission::Approval || gate_before_push(draft, &run)?.is_some();

    if let Err(refusal) = settings.loop_engineering.permits(&run.repo) {
        lifecycle::fail(draft, stage.id, FailureCode::ToolDenied, refusal)?;
    } else if run.ticket_changed || permission == Permission::Deny || (needs_person && !was_approved) {
        // Without its clearance, the run takes this stage's end as a reason to look again.
        update_run(draft, id, |run| run.clearance = None)?;
        lifecycle::end(draft, stage.id, lifecycle::Ending::Cancelled)?;
    } else {
        return Ok(Verdict::Push);
    }
    Ok(Verdict::Stop)
}

fn gate_before_push(draft: &Draft, run: &Run) -> Ruled<Option<Gate>> {
    let tenants = Gate::parse_all(&draft.settings().loop_engineering.human_gates)?;
    Ok(run.gates.union(&tenants).copied().find(|gate| *gate == Gate::BeforePr))
}

/// A push that has happened is recorded, even if the run was cancelled while it was under way.
pub fn note_push(draft: &mut Draft, stage: &Task) -> Ruled {
    let id = stage.run_id.unwrap_or(stage.id);
    let run = run_of(draft, id)?;
    let commit = run.verification.and_then(|verification| verification.commit).unwrap_or_default();
    draft.emit(Some(id), Happening::LoopPublished { branch: run.branch, commit });
    Ok(())
}
