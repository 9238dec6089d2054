//! Money in two phases: a call's worst-case price is held before it starts, and settled after.

use std::collections::BTreeMap;

use super::{Ruled, approvals, lifecycle};
use crate::approval::{Action, ApprovalKind, Risk};
use crate::decision::Draft;
use crate::event::{BudgetScope, Happening};
use crate::failure::FailureCode;
use crate::host::Verdict;
use crate::ids::{CallId, TaskId};
use crate::ledger::{CallState, Charge, ModelCall, Month, Spend, Usage};
use crate::money::Microcents;
use crate::settings::{ModelRef, OnExceed};
use crate::status::Status;
use crate::task::{Need, Task};

/// A limit, named by the task that owns it. `None` is the tenant's month.
type Owner = Option<TaskId>;

enum Admission {
    Fits,
    /// It will fit if calls in flight cost less than their holds.
    BehindHolds(Owner),
    Exceeds {
        owner: Owner,
        limit: Microcents,
        used: Microcents,
    },
}

/// Every limit above a task: its own, its ancestors', and the month's.
fn limits(draft: &Draft, task: TaskId) -> impl Iterator<Item = (Owner, Microcents, Spend)> {
    let month = (None, draft.board.tenant.monthly_limit(), draft.board.spend_in(Month::of(draft.now)));
    let tasks = draft.board.lineage(task).filter_map(|task| Some((Some(task.id), task.budget?, task.spend)));
    std::iter::once(month).chain(tasks)
}

/// `promised` is what tasks that were just woken are about to hold.
fn admission(
    draft: &Draft,
    task: TaskId,
    ask: Microcents,
    promised: &BTreeMap<Owner, Microcents>,
) -> Admission {
    let only_warns = draft.board.tenant.settings.value.budget.on_exceed == OnExceed::Warn;
    let mut admission = Admission::Fits;
    for (owner, limit, spend) in limits(draft, task).filter(|(owner, ..)| owner.is_none() || !only_warns) {
        if spend.used() + ask > limit {
            return Admission::Exceeds { owner, limit, used: spend.used() };
        }
        let taken = spend.used() + spend.held + promised.get(&owner).copied().unwrap_or_default();
        if taken + ask > limit && matches!(admission, Admission::Fits) {
            admission = Admission::BehindHolds(owner);
        }
    }
    admission
}

/// Holds `ask` inside every limit above the task, or stops the task.
pub fn hold(draft: &mut Draft, task: &Task, model: &ModelRef, ask: Microcents) -> Ruled<Verdict> {
    match admission(draft, task.id, ask, &BTreeMap::new()) {
        Admission::Fits => return open_call(draft, task, model, ask).map(Verdict::Ask),
        Admission::BehindHolds(_) => lifecycle::park(draft, task.id, Need::Holds { ask })?,
        Admission::Exceeds { owner: None, limit, used } => {
            let scope = BudgetScope::Month;
            draft.emit(
                Some(task.id),
                Happening::BudgetPaused { limit_microcents: limit, spent_microcents: used, scope },
            );
            lifecycle::park(draft, task.id, Need::Month { ask, until: Month::of(draft.now).end() })?;
        }
        Admission::Exceeds { owner: Some(owner), limit, used } => {
            let problem =
                format!("the next model call may cost {ask}, and {used} of the budget of {limit} is spent");
            if draft.settings().budget.on_exceed == OnExceed::Fail {
                lifecycle::fail(draft, task.id, FailureCode::BudgetExceeded, problem)?;
            } else {
                // As much again, or what the call lacks if that is more.
                let allowance =
                    limit.min(draft.settings().budget.per_task_limit.microcents()).max(used + ask - limit);
                let action = Action::Budget {
                    limit_microcents: limit,
                    spent_microcents: used,
                    allowance_microcents: allowance,
                };
                let asked = draft
                    .board
                    .pending_approvals(owner)
                    .find(|a| a.kind == ApprovalKind::Budget)
                    .map(|a| a.id);
                let approval = match asked {
                    Some(approval) => approval,
                    None => {
                        let scope = BudgetScope::Task;
                        draft.emit(
                            Some(owner),
                            Happening::BudgetPaused {
                                limit_microcents: limit,
                                spent_microcents: used,
                                scope,
                            },
                        );
                        approvals::raise(
                            draft,
                            owner,
                            Risk::High,
                            &format!("Add {allowance}: {problem}"),
                            action,
                        )?
                    }
                };
                lifecycle::park(draft, task.id, Need::Approval(approval))?;
            }
        }
    }
    Ok(Verdict::Stop)
}

fn open_call(draft: &mut Draft, task: &Task, model: &ModelRef, ask: Microcents) -> Ruled<CallId> {
    let overrun: Vec<_> =
        limits(draft, task.id).filter(|(_, limit, spend)| spend.used() + ask > *limit).collect();
    for (owner, limit, spend) in overrun {
        let Some(owner) = owner else { continue };
        if !draft.update(owner, |task| std::mem::replace(&mut task.progress.warned, true))? {
            let scope = BudgetScope::Task;
            draft.emit(
                Some(owner),
                Happening::BudgetWarning { limit_microcents: limit, spent_microcents: spend.used(), scope },
            );
        }
    }
    let call = ModelCall {
        id: draft.new_id(),
        tenant_id: task.tenant_id,
        task_id: task.id,
        attempt: task.progress.attempt,
        agent: task.assigned_to.clone(),
        provider: model.provider.clone(),
        model: model.model.clone(),
        state: CallState::Held,
        ask,
        cost: Microcents::ZERO,
        usage: None,
        created_at: draft.now,
    };
    let id = call.id;
    book(draft, Spend::default(), call)?;
    Ok(id)
}

/// Closes a hold. Usage also settles a call that was given up as unconfirmed.
pub fn settle(draft: &mut Draft, task: TaskId, id: CallId, charge: Charge) -> Ruled {
    let Some(open) = draft.board.calls.get(&(task, id)).cloned() else { return Ok(()) };
    let (state, usage, cost) = match (open.state, charge) {
        (CallState::Settled | CallState::Released, _) | (CallState::Unconfirmed, Charge::Unknown) => {
            return Ok(());
        }
        (_, Charge::Used { usage, cost }) => (CallState::Settled, Some(usage), cost),
        (_, Charge::Nothing) => (CallState::Released, None, Microcents::ZERO),
        (_, Charge::Unknown) => (CallState::Unconfirmed, None, Microcents::ZERO),
    };
    let call = ModelCall { state, usage, cost, ..ModelCall::clone(&open) };
    let call_microcents = call.spend().used();
    book(draft, open.spend(), call)?;
    draft.money_moved = true;
    draft.month_eased |= open.state == CallState::Unconfirmed;
    if state != CallState::Released {
        let (model, cost_microcents) = (open.model.clone(), draft.task(task)?.spend.spent);
        draft.emit(
            Some(task),
            Happening::CostUpdated { call_id: id, model, state, usage, call_microcents, cost_microcents },
        );
    }
    Ok(())
}

/// Writes a call, and moves its amount on every limit above it, in the month in which it was held.
fn book(draft: &mut Draft, before: Spend, call: ModelCall) -> Ruled {
    let (after, month) = (call.spend(), Month::of(call.created_at));
    let Usage { input_tokens, output_tokens, .. } = call.usage.unwrap_or_default();
    for id in draft.board.lineage(call.task_id).map(|task| task.id).collect::<Vec<_>>() {
        draft.update(id, |task| {
            task.spend.replace(before, after);
            task.input_tokens += u64::from(input_tokens);
            task.output_tokens += u64::from(output_tokens);
        })?;
    }
    let mut spend = draft.board.spend_in(month);
    spend.replace(before, after);
    draft.board.months.insert(month, spend);
    draft.changes.months.insert((call.tenant_id, month), spend);
    draft.put_call(call);
    Ok(())
}

/// Queues the tasks whose reason to wait for money has gone, but no more of them than will fit.
///
/// One that is queued either holds its money or ends, parks or is paused, and each of those leads here again.
pub fn wake_for_money(draft: &mut Draft) -> Ruled {
    if draft.month_eased {
        for (id, ask) in draft.board.clone().out_of_month() {
            if !matches!(admission(draft, id, ask, &BTreeMap::new()), Admission::Exceeds { owner: None, .. })
            {
                // It joins the line below, and its status is set once it is known whether it has to wait there.
                draft.update(id, |task| task.progress.need = Some(Need::Holds { ask }))?;
            }
        }
    } else if !draft.money_moved {
        return Ok(());
    }
    let mut promised = BTreeMap::new();
    for (id, ask) in draft.board.clone().behind_holds() {
        match admission(draft, id, ask, &promised) {
            // The month is everybody's, so the line stops here. That keeps each settling cheap however long it is.
            Admission::BehindHolds(None) if !draft.month_eased => break,
            Admission::BehindHolds(_) => lifecycle::refresh(draft, id)?,
            Admission::Exceeds { .. } => lifecycle::wake(draft, id)?,
            Admission::Fits => {
                lifecycle::wake(draft, id)?;
                if draft.task(id)?.status == Status::Assigned {
                    limits(draft, id).for_each(|(owner, ..)| *promised.entry(owner).or_default() += ask);
                }
            }
        }
    }
    Ok(())
}
