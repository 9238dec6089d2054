//! A run's status is never set. It is read off the run at the end of each decision that touched it.

use std::collections::BTreeSet;

use super::{update_run, updates};
use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::status::Status;
use crate::model::run::{Gate, Run, RunStatus, Stage};
use crate::model::task::Task;
use crate::model::task::approval::Action;
use crate::model::task::progress::WaitsFor;
use crate::protocol::event::Happening;
use crate::protocol::host::Order;
use crate::state::decision::Notice;
use crate::state::draft::{Draft, Ruled};

pub fn follow_changes(draft: &mut Draft) -> Ruled {
    let touched: BTreeSet<TaskId> = draft.changes.tasks.values().filter_map(|task| task.run_id).collect();
    for task in touched.into_iter().filter_map(|id| draft.task(id).ok()).collect::<Vec<_>>() {
        let Some(run) = task.run.as_deref() else { continue };
        let (from, to) = (run.status, column(draft, &task, run));
        if from != to {
            update_run(draft, task.id, |run| run.status = to)?;
            draft.emit(Some(task.id), Happening::LoopStatusChanged { from, to });
            draft.notices.extend(
                task.status.has_ended().then_some(Notice::Order(Order::Tidy(task.tenant_id, task.id))),
            );
        }
        let needs_person = task.waiting_on.as_ref().is_some_and(|on| on.needs_person);
        if needs_person != run.course.waiting_since.is_some() {
            let now = draft.now;
            update_run(draft, task.id, |run| run.course.note_wait(needs_person, now))?;
        }
        updates::tell_ticket(draft, task.id)?;
    }
    Ok(())
}

fn column(draft: &Draft, task: &Task, run: &Run) -> RunStatus {
    use RunStatus::*;

    let is_unwanted = task
        .error
        .as_ref()
        .is_some_and(|error| matches!(error.code, FailureCode::Rejected | FailureCode::NoChange));
    let stage = draft.tenant_state.live_children(task.id).next();
    let is_only_answering =
        run.work.answering.as_ref().is_some_and(|it| it.snapshot == task.workspace.files.snapshot);
    match (task.status, &task.progress.waits_for) {
        (Status::Completed, _) => Done,
        (Status::Failed, _) if !is_unwanted => Blocked,
        (Status::Failed | Status::Cancelled, _) => WontDo,
        (_, Some(WaitsFor::Spec { .. })) => NeedsSpec,
        (_, Some(WaitsFor::PullRequest { is_ready: true, .. })) => ReadyToMerge,
        (_, Some(WaitsFor::PullRequest { .. })) => PrOpen,
        (_, Some(WaitsFor::Approval(id))) => {
            match draft.tenant_state.approvals.get(id).map(|approval| &approval.action) {
                Some(Action::Start(start)) if start.gate == Gate::Spec => SpecReview,
                Some(Action::Start(_)) => ReadyForDev,
                Some(Action::Merge(_)) => ReadyToMerge,
                _ => HumanReview,
            }
        }
        _ => match stage.and_then(|stage| stage.progress.stage) {
            Some(Stage::Triage | Stage::Spec) => Triage,
            Some(Stage::Plan) if stage.is_some_and(|plan| plan.progress.attempt == 0) => ReadyForDev,
            Some(Stage::Plan) => ClaimedByAgent,
            Some(Stage::Merge) => ReadyToMerge,
            _ if is_only_answering => {
                if run.status == ReadyToMerge {
                    ReadyToMerge
                } else {
                    PrOpen
                }
            }
            // Its first publishing has yet to end.
            _ if run.status == InProgress => InProgress,
            _ if run.pull.is_some() => CiReviewRepair,
            _ => InProgress,
        },
    }
}
