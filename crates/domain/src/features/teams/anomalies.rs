//! Spend that is far above an agent's or a repository's usual. It is said as it happens, and stops nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::digest;
use crate::base::ids::TaskId;
use crate::base::money::Microcents;
use crate::kernel::configuration;
use crate::model::task::{Task, TaskKind};
use crate::model::tenant::ledger::{BudgetScope, DailySpend};
use crate::model::tenant::usual::{Costs, Usual, is_worth_a_look};
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::event::Happening;
use crate::state::draft::Draft;
use crate::state::tenant::TenantState;

/// Whose usual a task counts for. A part of other work counts only with the whole.
fn spender(task: &Task) -> Option<&str> {
    match (&task.run, &task.assigned_to) {
        _ if task.parent_id.is_some() => None,
        (Some(run), _) => Some(run.repo.as_str()),
        (None, agent) => agent.as_ref().filter(|_| task.kind == TaskKind::Agent).map(|it| it.as_str()),
    }
}

fn usual_of(draft: &Draft, spender: &str) -> Arc<Usual> {
    match draft.tenant_state.definitions.get(&DefinitionName::Usual(spender.to_owned())).map(|it| &it.body) {
        Some(Definition::Usual(usual)) => Arc::clone(usual),
        _ => Arc::default(),
    }
}

fn note(draft: &mut Draft, spender: &str, cost: Microcents, part: fn(&mut Usual) -> &mut Costs) {
    let mut usual = usual_of(draft, spender);
    part(Arc::make_mut(&mut usual)).note(cost, draft.now);
    configuration::store(draft, DefinitionName::Usual(spender.to_owned()), Definition::Usual(usual), 1);
}

pub fn count_ending(draft: &mut Draft, task: &Task) {
    let is_wanted = |spender: &&str| {
        task.spend.used() > Microcents::ZERO && usual_of(draft, spender).tasks.is_due(draft.now)
    };
    if let Some(spender) = spender(task).filter(is_wanted) {
        note(draft, spender, task.spend.used(), |usual| &mut usual.tasks);
    }
}

/// At the end of a decision. `before` is the tenant at its start, so each is said once: when it crosses the line.
pub fn follow_changes(draft: &mut Draft, before: &TenantState) {
    let roots = draft.changes.calls.values().filter_map(|call| before.lineage(call.task_id).last());
    for root in BTreeSet::from_iter(roots.map(|root| root.id)) {
        look_at_task(draft, before, root);
    }
    for today in Vec::from_iter(draft.changes.days.values().cloned()) {
        look_at_day(draft, before, &today);
    }
}

fn crossed(costs: &Costs, from: Microcents, to: Microcents) -> Option<Microcents> {
    costs.outgrown_by(to).filter(|_| costs.outgrown_by(from).is_none())
}

fn look_at_task(draft: &mut Draft, before: &TenantState, id: TaskId) -> Option<()> {
    let task = draft.task(id).ok().filter(|task| is_worth_a_look(task.spend.used()))?;
    let (spender, spent) = (spender(&task)?, task.spend.used());
    // As it was before, since a task that has just ended is among them by now.
    let Definition::Usual(known) = &before.definitions.get(&DefinitionName::Usual(spender.to_owned()))?.body
    else {
        return None;
    };
    let usual = crossed(&known.tasks, before.task(id).ok()?.spend.used(), spent)?;
    let (repo, agent) = (task.run.as_ref().map(|run| run.repo.clone()), task.assigned_to.clone());
    digest::add_unusual(draft, &format!("“{}” ({id}) of {spender}", task.title), spent, usual);
    let scope = BudgetScope::Task;
    draft.emit(
        Some(id),
        Happening::CostUnusual { scope, agent, repo, spent_microcents: spent, usual_microcents: usual },
    );
    Some(())
}

fn look_at_day(draft: &mut Draft, before: &TenantState, today: &DailySpend) -> Option<()> {
    let (agent, spent) = (&today.agent, today.tally.spend.used());
    let earlier = before.days.get(agent).filter(|_| before.agent_named(agent).is_some())?;
    if earlier.day < today.day {
        note(draft, agent.as_str(), earlier.tally.spend.used(), |usual| &mut usual.days);
        return None;
    }
    let usual = crossed(&usual_of(draft, agent.as_str()).days, earlier.tally.spend.used(), spent)?;
    digest::add_unusual(draft, &format!("The day {} of {agent}", today.day), spent, usual);
    let (scope, agent) = (BudgetScope::AgentDay, Some(agent.clone()));
    draft.emit(
        None,
        Happening::CostUnusual { scope, agent, repo: None, spent_microcents: spent, usual_microcents: usual },
    );
    Some(())
}
