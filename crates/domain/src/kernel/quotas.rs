//! A provider's quota is held and waited for like money.

use std::sync::Arc;

use super::{configuration, lifecycle};
use crate::base::failure::FailureCode;
use crate::base::ids::{CallId, TaskId};
use crate::base::names::Name;
use crate::model::task::progress::WaitsFor;
use crate::model::tenant::ledger::ModelCall;
use crate::model::tenant::quota::Meter;
use crate::protocol::definition::{Definition, DefinitionName};
use crate::state::draft::{Draft, Ruled};

pub fn has_room(draft: &Draft, provider: &Name, tokens: u64) -> bool {
    let quota = draft.tenant_state.quota(provider, draft.now);
    quota.is_none_or(|(quota, meter)| quota.covers(meter.requests + 1, meter.tokens + tokens))
}

/// Whether a call of at most `tokens` fits. If not, the task waits, or fails if no period could take it.
pub fn admit(draft: &mut Draft, id: TaskId, provider: &Name, tokens: u64) -> Ruled<bool> {
    let full = draft.tenant_state.quota(provider, draft.now).filter(|_| !has_room(draft, provider, tokens));
    let Some((quota, meter)) = full else { return Ok(true) };
    if quota.covers(1, tokens) {
        lifecycle::park(
            draft,
            id,
            WaitsFor::Quota { provider: provider.clone(), tokens, until: meter.until },
        )?;
    } else {
        let problem = format!(
            "the next model call may take {tokens} tokens, which is more than a whole period has; \
             raise `budget.quotas.{provider}.tokens`, or lower the agent's `max_tokens`"
        );
        lifecycle::fail(draft, id, FailureCode::BudgetExceeded, problem)?;
    }
    Ok(false)
}

pub fn hold(draft: &mut Draft, provider: &Name, call: CallId, tokens: u64) {
    update(draft, provider, |meter| meter.hold(call, tokens));
}

pub fn settle(draft: &mut Draft, call: &ModelCall) {
    update(draft, &call.provider, |meter| meter.settle(call));
}

fn update(draft: &mut Draft, provider: &Name, change: impl FnOnce(&mut Meter)) {
    let Some((_, mut meter)) = draft.tenant_state.quota(provider, draft.now) else { return };
    change(&mut meter);
    configuration::store(
        draft,
        DefinitionName::Meter(provider.clone()),
        Definition::Meter(Arc::new(meter)),
        1,
    );
}

/// Queues those that now fit, by priority and then age. The end of the period wakes the others.
pub fn wake(draft: &mut Draft) -> Ruled {
    if !draft.money_moved {
        return Ok(());
    }
    let settings = draft.settings();
    let is_awaited = |provider: &&Name| draft.tenant_state.out_of_quota(provider).next().is_some();
    let providers = settings.budget.quotas.keys();
    draft.glance_at(providers.len())?;
    for provider in providers.filter(is_awaited).collect::<Vec<_>>() {
        draft.visit()?;
        let tenant_state = draft.tenant_state.clone();
        let Some((quota, meter)) = tenant_state.quota(provider, draft.now) else { continue };
        let (mut requests, mut tokens) = (meter.requests, meter.tokens);
        for (id, ask) in tenant_state.out_of_quota(provider) {
            (requests, tokens) = (requests + 1, tokens + ask);
            if !quota.covers(requests, tokens) {
                break;
            }
            lifecycle::wake(draft, id)?;
        }
    }
    Ok(())
}

/// After its quota has changed or gone. What has been used of the period still counts.
pub fn reconsider(draft: &mut Draft, provider: &Name) -> Ruled {
    match draft.settings().budget.quotas.contains_key(provider) {
        // The period may now end at another time.
        true => update(draft, provider, |_| {}),
        false => configuration::remove(draft, &DefinitionName::Meter(provider.clone())),
    }
    draft.tenant_state.clone().out_of_quota(provider).try_for_each(|(id, _)| lifecycle::wake(draft, id))
}
