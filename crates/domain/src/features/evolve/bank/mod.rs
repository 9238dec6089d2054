//! The harness bank: rounds that gather evidence, and promotion and rollback.

pub mod promotion;
mod proposing;
pub mod rounds;

use std::sync::Arc;

use crate::base::limits::MAX_CASES;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::kernel::{configuration, removal};
use crate::model::evolve::bank::{Bank, Case};
use crate::model::task::Task;
use crate::protocol::definition::{Definition, DefinitionName};
use crate::state::draft::{Draft, Ruled};

fn update_bank<T>(draft: &mut Draft, agent: &Name, change: impl FnOnce(&mut Bank) -> T) -> T {
    let mut bank = draft.tenant_state.bank_of(agent);
    let value = change(Arc::make_mut(&mut bank));
    configuration::store(draft, DefinitionName::Bank(agent.clone()), Definition::Bank(bank), 1);
    value
}

fn live_round<'a>(draft: &'a Draft, agent: &Name) -> Option<&'a Arc<Task>> {
    draft.live_tasks().find(|task| task.progress.round.as_ref().is_some_and(|round| round.agent == *agent))
}

pub fn check_case(draft: &Draft, id: &Name, case: &Case) -> Ruled {
    draft.tenant_state.agent("agent", &case.agent)?;
    draft.tenant_state.repo(&case.repo)?;
    if let Some(round) =
        removal::round_using(draft, id).filter(|_| draft.tenant_state.case(id).is_ok_and(|old| *old != *case))
    {
        return Err(Refusal::WrongState(format!("the case is in use by {round}")));
    }
    match draft.tenant_state.cases().filter(|(other, it)| *other != id && it.agent == case.agent).count() {
        ..MAX_CASES => Ok(()),
        _ => Err(Refusal::WrongState(format!("an agent may have {MAX_CASES} cases; delete one first"))),
    }
}
