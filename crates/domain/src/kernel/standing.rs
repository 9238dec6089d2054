//! Where a task stands when no worker has it, and what it waits for.

use crate::base::ids::TaskId;
use crate::base::status::Status;
use crate::model::run::Stage;
use crate::model::task::Lane;
use crate::model::task::progress::WaitsFor;
use crate::model::task::{Task, TaskKind, WaitReason, Waiting};
use crate::model::tenant::ledger::BudgetScope;
use crate::protocol::definition::DefinitionName;
use crate::protocol::remote::Offer;
use crate::state::draft::Draft;
use std::collections::BTreeSet;

pub const UNTIL_RESTART: &str = "the server stopped; the work resumes when it is back";

pub fn is_paused(draft: &Draft, id: TaskId) -> bool {
    draft.tenant_state.lineage(id).any(|task| task.progress.paused)
}

/// The gate at which a stage's run is waiting.
pub fn gate_above(draft: &Draft, stage: &Task) -> Option<WaitsFor> {
    draft.task(stage.stage_of()?).ok()?.progress.waits_for.clone()
}

pub fn waiting(
    draft: &Draft,
    reason: WaitReason,
    detail: impl Into<String>,
    needs_person: bool,
) -> Option<Waiting> {
    Some(Waiting {
        reason,
        detail: detail.into(),
        since: draft.now,
        needs_person,
        approval_id: None,
        asked_by: None,
    })
}

/// The first obstacle names the status. With none, the task is queued.
pub fn of(draft: &Draft, task: &Task) -> (Status, Option<Waiting>) {
    use WaitReason::*;
    let blocked = |reason, detail: &str| (Status::Blocked, waiting(draft, reason, detail, false));

    if task.progress.paused || task.parent_id.is_some_and(|parent| is_paused(draft, parent)) {
        return (Status::Suspended, waiting(draft, Paused, "paused until someone resumes it", true));
    }
    match gate_above(draft, task).as_ref().or(task.progress.waits_for.as_ref()) {
        Some(WaitsFor::Approval(id)) => {
            let summary = draft.tenant_state.approvals.get(id).map_or("", |approval| &approval.summary);
            let on =
                waiting(draft, Approval, summary, true).map(|on| Waiting { approval_id: Some(*id), ..on });
            return (Status::AwaitingApproval, on);
        }
        Some(WaitsFor::Period { scope, ask, .. }) => {
            let (budget, setting, period) = match scope {
                BudgetScope::AgentDay => ("the agent's budget for today", "per_agent_daily_limit", "day"),
                _ => ("this month's budget", "total_monthly", "month"),
            };
            let detail = format!(
                "the next model call may cost {ask}, which {budget} cannot cover; \
                 raise `budget.{setting}` or wait for the {period} to turn"
            );
            return (Status::Blocked, waiting(draft, Budget, detail, true));
        }
        Some(WaitsFor::Quota { provider, until, .. }) => {
            let renewal = until.format("%F %R UTC");
            return blocked(
                Budget,
                &format!("too little is left of `budget.quotas.{provider}`, which is renewed at {renewal}"),
            );
        }
        Some(WaitsFor::Restart { by_hand }) => {
            let status = if task.status == Status::Interrupted { task.status } else { Status::Suspended };
            let detail =
                if *by_hand { "the server stopped; resume the task to go on" } else { UNTIL_RESTART };
            return (status, waiting(draft, Restart, detail, *by_hand));
        }
        Some(WaitsFor::Spec { missing }) if task.kind == TaskKind::LoopRun => {
            return (Status::NeedsInput, waiting(draft, Spec, missing, true));
        }
        Some(WaitsFor::Spec { missing }) => return blocked(Spec, missing),
        Some(WaitsFor::PullRequest { detail, needs_person, .. }) => {
            return (Status::InReview, waiting(draft, PullRequest, detail, *needs_person));
        }
        Some(WaitsFor::Input { question, needs_person, .. }) => {
            let on = waiting(draft, Input, question, *needs_person)
                .map(|on| Waiting { asked_by: Some(task.id), ..on });
            return (Status::NeedsInput, on);
        }
        Some(WaitsFor::Secret { name, reason }) => {
            return (
                Status::NeedsInput,
                waiting(draft, Secret, format!("set the secret `{name}`: {reason}"), true),
            );
        }
        Some(WaitsFor::Heartbeat) if has_a_heartbeat(draft, task) => {
            return blocked(Heartbeat, "its agent has left it for a later wake");
        }
        Some(WaitsFor::Heartbeat) => {
            return (
                Status::Blocked,
                waiting(draft, Heartbeat, "its agent's heartbeat is off; resume or cancel the task", true),
            );
        }
        Some(WaitsFor::Holds { .. }) => {
            return blocked(Budget, "other model calls hold the rest of the budget");
        }
        Some(WaitsFor::Outage { detail, is_disk, .. }) => {
            return blocked(if *is_disk { Disk } else { Provider }, detail);
        }
        None => {}
    }
    if let Some(dependency) = task.progress.blocked_by.first() {
        let name = draft.task(*dependency).map_or(dependency.to_string(), |task| format!("“{}”", task.title));
        return blocked(Dependencies, &format!("{name} has not completed"));
    }
    if let Some(child) =
        draft.tenant_state.live_children(task.id).next().filter(|_| !task.progress.team.works_beside_children)
    {
        let is_review =
            child.progress.stage == Some(Stage::Review) || child.progress.team.reviews_round.is_some();
        let status = if is_review { Status::InReview } else { Status::Blocked };
        let waits =
            || draft.tenant_state.live_children(task.id).filter_map(|child| child.waiting_on.as_ref());
        let obstacle =
            waits().find(|on| on.needs_person).or_else(|| waits().find(|on| on.reason.is_an_outage()));
        return (status, obstacle.cloned().or_else(|| waiting(draft, Children, &child.title, false)));
    }
    match (task.kind, &task.assigned_to) {
        (TaskKind::LoopRun, _) => blocked(Children, "between stages"),
        (TaskKind::WorkflowRun, _) => blocked(Children, "between nodes"),
        (TaskKind::Backtest, _) => blocked(Children, "between cases"),
        (TaskKind::Session, _) => (Status::Completed, None),
        (TaskKind::Digest | TaskKind::Proposal | TaskKind::Round | TaskKind::MergeWatch, _) => {
            blocked(Children, "being drawn up")
        }
        (TaskKind::Agent, None) => (Status::Created, waiting(draft, Assignee, "no agent is assigned", true)),
        _ => {
            let switch =
                draft.stop_switch().map(|switch| format!("{} has turned the stop switch on", switch.by.name));
            let stopped = |detail| (Status::Suspended, waiting(draft, Stopped, detail, true));
            switch
                .or_else(|| (draft.hooks.stop_reason)(draft, task))
                .map_or_else(|| (Status::Assigned, lack_of_worker(draft, task)), stopped)
        }
    }
}

pub fn lack_of_worker(draft: &Draft, task: &Task) -> Option<Waiting> {
    let (offers, labels) = (draft.offers.as_ref()?, draft.tenant_state.worker_labels(task));
    let fits = |offer: &Offer| {
        offer.capacity.of(Lane::of(task)) > 0 && offer.fits(&draft.tenant_state.tenant, &labels)
    };
    if offers.iter().any(fits) {
        return None;
    }
    let labels: BTreeSet<String> = labels.iter().map(|label| format!("`{label}`")).collect();
    let detail = match labels.is_empty() {
        true => "no connected worker takes it; start a `taskyard worker`".to_owned(),
        false => format!(
            "no connected worker has the labels {}; start a `taskyard worker` that does",
            Vec::from_iter(labels).join(", ")
        ),
    };
    waiting(draft, WaitReason::Worker, detail, false)
}

fn has_a_heartbeat(draft: &Draft, task: &Task) -> bool {
    let name = task.assigned_to.as_ref().and_then(DefinitionName::heartbeat_of);
    name.and_then(|name| draft.tenant_state.schedule(&name)).is_some_and(|schedule| !schedule.is_paused)
}
