//! Planning, and the gate `plan`.

use super::{has_gate, questions, run_of, stages, subtasks, update_run};
use crate::base::ids::TaskId;
use crate::base::refusal::Refusal;
use crate::kernel::{approvals, comments, filing, lifecycle};
use crate::model::run::plan::HOW_TO_SPLIT;
use crate::model::run::{Gate, Stage};
use crate::model::task::Brief;
use crate::model::task::approval::Action;
use crate::model::task::progress::WaitsFor;
use crate::state::draft::{Draft, Ruled};

/// Files the planner, who gets the run's plan if it has one already.
pub fn plan(draft: &mut Draft, id: TaskId) -> Ruled {
    let has_ticket_changed = run_of(draft, id)?.work.ticket_changed;
    let earlier = update_run(draft, id, |run| {
        (run.admission.is_admitted, run.work.ticket_changed, run.work.is_plan_open) = (true, false, false);
        run.work.shares.clear();
        run.work.plan.take()
    })?;
    let mut brief = vec!["Plan the work on the ticket. Your final message is the plan."];
    brief.extend(earlier.map(|_| match has_ticket_changed {
        true => "An earlier plan is below, and the ticket has changed since. Heed the comments, and give the whole plan again.",
        false => "An earlier plan is below. It was not approved. Heed the comments, and give the whole plan again.",
    }));
    brief.push(HOW_TO_SPLIT);
    brief.extend((!questions::can_be_answered(draft, &run_of(draft, id)?)).then_some(questions::NOBODY));
    let mut task = stages::blank(draft, id, Stage::Plan)?;
    task.dependencies.extend(earlier);
    filing::file(draft, task, Brief { description: brief.join("\n\n"), ..Brief::default() }).map(drop)
}

/// For a plan that has just been made. Returns whether it must pass the gate.
pub fn open_gate(draft: &mut Draft, id: TaskId) -> Ruled<bool> {
    let is_open = has_gate(draft, &run_of(draft, id)?, Gate::Plan)?;
    update_run(draft, id, |run| run.work.is_plan_open = is_open).map(|()| is_open)
}

pub fn seek_approval(draft: &mut Draft, id: TaskId) -> Ruled {
    let run = run_of(draft, id)?;
    if run.work.ticket_changed {
        return plan(draft, id);
    }
    let plan =
        draft.task(run.work.plan.ok_or(Refusal::NotFound("plan"))?)?.result.clone().unwrap_or_default();
    let summary = format!("Follow the plan for {} #{}: {}", run.repo, run.ticket_id, draft.task(id)?.title);
    let approval =
        approvals::raise(draft, id, run.admission.risk, &summary, Action::Plan { gate: Gate::Plan, plan })?;
    lifecycle::park(draft, id, WaitsFor::Approval(approval))
}

/// What the approver said is guidance, so the agents get it as a comment.
pub fn approved(draft: &mut Draft, id: TaskId, comment: Option<&str>) -> Ruled {
    let approver = draft.actor.name.clone();
    update_run(draft, id, |run| {
        run.admission.passed.insert(Gate::Plan, approver);
        run.work.is_plan_open = false;
    })?;
    comment.into_iter().try_for_each(|body| comments::add(draft, id, body).map(drop))?;
    draft.update(id, |task| task.progress.waits_for = None)?;
    match run_of(draft, id)?.work.shares.is_empty() {
        true => stages::develop(draft, id, "", None),
        false => subtasks::schedule(draft, id),
    }
}

pub fn sent_back(draft: &mut Draft, id: TaskId, comment: &str) -> Ruled {
    comments::add(draft, id, comment)?;
    plan(draft, id)
}
