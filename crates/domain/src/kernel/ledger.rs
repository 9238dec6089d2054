//! Money in two phases: a call's worst-case price is held before it starts, and settled after.

use std::sync::Arc;

use super::quotas;
use super::{accounts, budget};
use crate::base::ids::{CallId, TaskId};
use crate::base::input::check_text;
use crate::base::limits::MAX_COMMENT_BYTES;
use crate::base::money::Microcents;
use crate::base::refusal::Refusal;
use crate::model::task::Task;
use crate::model::tenant::ledger::{CallState, Charge, ModelCall, Spend};
use crate::model::tenant::settings::ModelRef;
use crate::protocol::event::Happening;
use crate::state::answer::Answer;
use crate::state::draft::{Draft, Ruled};

pub fn open(draft: &mut Draft, task: &Task, model: &ModelRef, ask: Microcents) -> Ruled<CallId> {
    let call = ModelCall {
        id: draft.new_id(),
        tenant_id: task.tenant_id,
        task_id: task.id,
        attempt: task.progress.attempt,
        agent: task.assigned_to.clone(),
        provider: model.provider.clone(),
        model: model.model.clone(),
        reported_model: None,
        state: CallState::Held,
        ask,
        cost: Microcents::ZERO,
        usage: None,
        created_at: draft.now,
    };
    Ok(book(draft, Spend::default(), call)?.id)
}

/// Closes a hold. Usage also settles a call that was given up as unconfirmed.
pub fn settle(draft: &mut Draft, task: TaskId, id: CallId, charge: &Charge) -> Ruled {
    let Some(open) = draft.tenant_state.calls.get(&(task, id)).cloned() else { return Ok(()) };
    let call = ModelCall::clone(&open);
    let closed = match (open.state, charge.clone()) {
        (CallState::Settled | CallState::Released, _) | (CallState::Unconfirmed, Charge::Unknown) => {
            return Ok(());
        }
        (_, Charge::Used { usage, cost, reported_model }) => {
            ModelCall { state: CallState::Settled, usage: Some(usage), cost, reported_model, ..call }
        }
        (_, Charge::Nothing) => ModelCall { state: CallState::Released, ..call },
        (_, Charge::Unknown) => ModelCall { state: CallState::Unconfirmed, ..call },
    };
    close(draft, &open, closed).map(drop)
}

/// An admin has looked the call up in the provider's own bill.
pub fn settle_by_hand(
    draft: &mut Draft,
    (task, id): (TaskId, CallId),
    cost: Microcents,
    comment: Option<&String>,
) -> Ruled<Answer> {
    let open = draft.tenant_state.calls.get(&(task, id)).cloned().ok_or(Refusal::NotFound("model call"))?;
    comment.into_iter().try_for_each(|comment| check_text("comment", comment, MAX_COMMENT_BYTES))?;
    if open.state != CallState::Unconfirmed {
        let state = <&str>::from(open.state);
        return Err(Refusal::WrongState(format!(
            "the call is {state}; only an unconfirmed one can be settled"
        )));
    }
    let (unconfirmed_microcents, comment) = (open.ask, comment.cloned());
    draft.emit(
        Some(task),
        Happening::CostSettled { call_id: id, unconfirmed_microcents, call_microcents: cost, comment },
    );
    close(draft, &open, ModelCall { state: CallState::Settled, cost, ..ModelCall::clone(&open) })
        .map(Answer::Call)
}

fn close(draft: &mut Draft, open: &ModelCall, closed: ModelCall) -> Ruled<Arc<ModelCall>> {
    let (task, call) = (open.task_id, book(draft, open.spend(), closed)?);
    let lineage: Vec<TaskId> = draft.tenant_state.lineage(task).map(|task| task.id).collect();
    draft.money_moved = true;
    if open.state == CallState::Held {
        quotas::settle(draft, &call);
        draft.tenant_state.note_latency(&call, draft.now);
    }
    if let Some(usage) = call.usage {
        for id in &lineage {
            draft.update(*id, |task| {
                task.input_tokens += u64::from(usage.input_tokens);
                task.output_tokens += u64::from(usage.output_tokens);
            })?;
        }
    }
    if call.state != CallState::Released {
        let updated = Happening::CostUpdated {
            call_id: call.id,
            model: call.model.clone(),
            state: call.state,
            usage: call.usage,
            call_microcents: call.spend().used(),
            cost_microcents: draft.task(task)?.spend.spent,
        };
        draft.emit(Some(task), updated);
    }
    if open.state == CallState::Unconfirmed {
        draft.period_eased = true;
        lineage.into_iter().try_for_each(|id| budget::reconsider(draft, id))?;
    }
    for account in accounts::above(draft, task, call.agent.as_ref()) {
        let balance = accounts::balance(draft, account);
        balance.iter().try_for_each(|balance| accounts::warn_as_it_fills(draft, balance))?;
    }
    Ok(call)
}

/// Writes a call, and moves its amount on every account above it, in the period in which it was held.
fn book(draft: &mut Draft, before: Spend, call: ModelCall) -> Ruled<Arc<ModelCall>> {
    for account in accounts::above(draft, call.task_id, call.agent.as_ref()) {
        accounts::update(draft, &account, call.created_at, |spend, _| spend.replace(before, call.spend()))?;
    }
    Ok(draft.put_call(call))
}
