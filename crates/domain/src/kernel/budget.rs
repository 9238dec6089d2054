//! Whether a model call may start: its worst-case price must fit inside every limit above it.

use std::collections::{BTreeMap, BTreeSet};

use super::accounts::{self, Account, Balance};
use super::quotas;
use super::{approvals, ledger, lifecycle};
use crate::base::Timestamp;
use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::money::Microcents;
use crate::base::status::Status;
use crate::model::task::Task;
use crate::model::task::approval::{Action, ApprovalKind, Risk};
use crate::model::task::progress::WaitsFor;
use crate::model::task::verdict::Verdict;
use crate::model::tenant::ledger::{Month, end_of_day};
use crate::model::tenant::settings::{ModelRef, OnExceed};
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};
use crate::state::index::BehindHolds;

/// Of the month. From there on, tasks start on the models of the tenant's `downgrade_map`.
const THRIFTY_PERCENT: u8 = 85;

enum Admission {
    Fits,
    /// It will fit if calls in flight cost less than their holds.
    BehindHolds(Account),
    Exceeds(Balance),
}

/// What tasks that were just woken are about to hold.
type Promised = BTreeMap<Account, Microcents>;

fn on_exceed(draft: &Draft, owner: TaskId) -> OnExceed {
    let own = draft.tenant_state.tasks.get(&owner).and_then(|owner| owner.progress.on_exceed);
    own.unwrap_or(draft.tenant_state.tenant.settings.value.budget.on_exceed)
}

pub fn hard_limits(draft: &Draft, task: &Task) -> impl Iterator<Item = Balance> {
    accounts::above(draft, task.id, task.assigned_to.as_ref())
        .into_iter()
        .filter(
            |account| !matches!(account, Account::Task(owner) if on_exceed(draft, *owner) == OnExceed::Warn),
        )
        .filter_map(|account| accounts::balance(draft, account))
}

fn admission(draft: &Draft, task: &Task, ask: Microcents, promised: &Promised) -> Admission {
    let mut behind = None;
    for balance in hard_limits(draft, task) {
        let needed = balance.spend.used() + ask;
        if needed > balance.limit {
            return Admission::Exceeds(balance);
        }
        let in_flight = balance.spend.held + promised.get(&balance.account).copied().unwrap_or_default();
        if needed + in_flight > balance.limit {
            behind.get_or_insert(balance.account);
        }
    }
    behind.map_or(Admission::Fits, Admission::BehindHolds)
}

pub fn is_past_a_limit(draft: &Draft, task: &Task, ask: Microcents) -> bool {
    matches!(admission(draft, task, ask, &Promised::new()), Admission::Exceeds(_))
}

/// Holds as much of `wanted` as is left of every limit above the task. It stops the task if that is less than `least`.
/// Other calls' holds delay a call and never shorten it, since most of a hold comes back.
pub fn hold(
    draft: &mut Draft,
    task: &Task,
    model: &ModelRef,
    least: Microcents,
    wanted: Microcents,
    tokens: u64,
) -> Ruled<Verdict> {
    let left =
        hard_limits(draft, task).map(|balance| balance.limit - balance.spend.used().min(balance.limit));
    let ask = left.fold(wanted, Microcents::min).max(least);
    match admission(draft, task, ask, &Promised::new()) {
        Admission::Fits if !quotas::admit(draft, task.id, &model.provider, tokens)? => {}
        Admission::Fits => {
            let call = ledger::open(draft, task, model, ask)?;
            quotas::hold(draft, &model.provider, call, tokens);
            return Ok(if ask >= wanted { Verdict::Ask(call) } else { Verdict::AskWithin(call, ask) });
        }
        Admission::BehindHolds(_) => lifecycle::park(draft, task.id, WaitsFor::Holds { ask })?,
        Admission::Exceeds(balance) => {
            accounts::warn(draft, &balance, 100)?;
            match balance.account {
                Account::Month => wait_out(draft, task.id, &balance, ask, Month::of(draft.now).end())?,
                Account::Day(_) => wait_out(draft, task.id, &balance, ask, end_of_day(draft.now))?,
                Account::Task(owner) => run_out(draft, task.id, owner, &balance, ask)?,
            }
        }
    }
    Ok(Verdict::Stop)
}

fn paused(Balance { account, limit, spend }: &Balance) -> Happening {
    Happening::BudgetPaused {
        limit_microcents: *limit,
        spent_microcents: spend.used(),
        scope: account.scope(),
    }
}

fn wait_out(draft: &mut Draft, id: TaskId, balance: &Balance, ask: Microcents, until: Timestamp) -> Ruled {
    draft.emit(Some(id), paused(balance));
    lifecycle::park(draft, id, WaitsFor::Period { scope: balance.account.scope(), ask, until })
}

/// The budget of `owner`, which is the task or an ancestor, is too small.
fn run_out(draft: &mut Draft, id: TaskId, owner: TaskId, balance: &Balance, ask: Microcents) -> Ruled {
    let (rules, limit, used) = (&draft.settings().budget, balance.limit, balance.spend.used());
    let problem = format!(
        "the next model call may cost {}, and {} of the budget of {} is spent",
        ask.rounded(),
        used.rounded(),
        limit.rounded()
    );
    if on_exceed(draft, owner) == OnExceed::Fail {
        return lifecycle::fail(draft, id, FailureCode::BudgetExceeded, problem);
    }
    let asked =
        draft.tenant_state.pending_approvals(owner).find(|approval| approval.kind == ApprovalKind::Budget);
    let approval = match asked {
        Some(approval) => approval.id,
        None => {
            // As much again, or what the call lacks if that is more.
            let allowance = limit.min(rules.per_task_limit.microcents()).max(used + ask - limit);
            let action = Action::Budget {
                limit_microcents: limit,
                spent_microcents: used,
                allowance_microcents: allowance,
            };
            draft.emit(Some(owner), paused(balance));
            approvals::raise(
                draft,
                owner,
                Risk::High,
                &format!("Add {}: {problem}", allowance.rounded()),
                action,
            )?
        }
    };
    lifecycle::park(draft, id, WaitsFor::Approval(approval))
}

/// A pending question about the budget is withdrawn, and is asked anew if there is still too little.
pub fn reconsider(draft: &mut Draft, id: TaskId) -> Ruled {
    draft.money_moved = true;
    approvals::withdraw_all(draft, id, |approval| approval.kind == ApprovalKind::Budget)
}

pub fn is_thrifty(draft: &Draft) -> bool {
    let used = draft.tenant_state.spend_in(Month::of(draft.now)).used();
    used.reaches(THRIFTY_PERCENT, draft.tenant_state.tenant.monthly_limit())
}

/// Queues the tasks whose reason to wait for money has gone, but no more of them than will fit.
///
/// One that is queued either holds its money or ends, parks or is paused, and each of those leads here again.
pub fn wake_for_money(draft: &mut Draft) -> Ruled {
    if draft.period_eased {
        draft.tenant_state.clone().out_of_period().try_for_each(|id| rejoin_if_it_fits(draft, id))?;
    } else if !draft.money_moved {
        return Ok(());
    }
    let mut promised = Promised::new();
    let lines = draft.tenant_state.clone();
    let mut firsts = BTreeSet::from_iter(lines.first_behind_holds());
    while let Some(first @ BehindHolds { id, ask, .. }) = firsts.pop_first() {
        draft.visit()?;
        let task = draft.task(id)?;
        match admission(draft, &task, ask, &promised) {
            // Those behind it want the same account. To stop here keeps each settling cheap however many they are.
            Admission::BehindHolds(Account::Month) => break,
            Admission::BehindHolds(Account::Day(_)) => continue,
            Admission::BehindHolds(Account::Task(_)) => {}
            Admission::Exceeds(_) => lifecycle::wake(draft, id)?,
            Admission::Fits => {
                lifecycle::wake(draft, id)?;
                if draft.task(id)?.status == Status::Assigned {
                    hard_limits(draft, &task).for_each(|it| *promised.entry(it.account).or_default() += ask);
                }
            }
        }
        firsts.extend(lines.next_behind_holds(first));
    }
    Ok(())
}

/// Moves a task that waited for its period into the line behind the holds.
fn rejoin_if_it_fits(draft: &mut Draft, id: TaskId) -> Ruled {
    draft.visit()?;
    let task = draft.task(id)?;
    let Some(WaitsFor::Period { scope, ask, .. }) = task.progress.waits_for else { return Ok(()) };
    match admission(draft, &task, ask, &Promised::new()) {
        Admission::Exceeds(balance) if balance.account.scope() == scope => Ok(()),
        _ => lifecycle::park(draft, id, WaitsFor::Holds { ask }),
    }
}
