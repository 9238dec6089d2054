//! The way from a command to its rule. Every match that chooses a feature is here, and names each case.

mod attempts;
mod commands;
mod decisions;
mod definitions;
mod endings;
mod new_tasks;
mod reports;
mod slack;
mod steering;
mod timers;
mod tool_actions;

use std::sync::Arc;

use self::commands::Outcome;
use crate::base::access::Actor;
use crate::base::ids::TenantId;
use crate::base::refusal::Refusal;
use crate::features::evolve::goals;
use crate::features::teams::anomalies;
use crate::features::teams::{reviews, staffing};
use crate::features::{runs, workflows};
use crate::kernel::quotas;
use crate::kernel::{budget, tenants};
use crate::protocol::command::{Command, OperatorCommand};
use crate::state::State;
use crate::state::answer::Answer;
use crate::state::decision::{Decision, Moment};
use crate::state::draft::{Draft, IdSource};
use crate::state::hooks::Hooks;
use crate::state::tenant::TenantState;

pub(crate) static HOOKS: Hooks = Hooks {
    stop_reason: |draft, task| goals::holds(draft, task).or_else(|| runs::sources::holds(draft, task)),
    announce_end: endings::announce_end,
    check_assignee: reviews::check_assignee,
    successor: staffing::successor,
    hand_on: staffing::hand_on,
};

/// What `command` does to `state`. A refusal leaves no trace.
pub fn decide(state: &State, command: &Command, moment: Moment) -> Result<Decision, Refusal> {
    let mut ids = IdSource::new(moment);
    let state_of =
        |tenant: TenantId| state.tenant_state(tenant).map(|tenant_state| TenantState::clone(tenant_state));
    let (tenant_state, actor) = match command {
        Command::Operator { tenant, command: OperatorCommand::CreateTenant { .. } } => {
            (Some(tenants::new_state(state, tenant, ids.next(), moment.now)?), Actor::operator())
        }
        Command::Operator { tenant, .. } => (
            state.tenant_named(tenant).and_then(|tenant_state| state_of(tenant_state.tenant.id)),
            Actor::operator(),
        ),
        Command::User { tenant, by, .. } => (state_of(*tenant), by.actor.clone()),
        Command::System { tenant, .. } => (state_of(*tenant), Actor::system()),
    };
    let tenant_state = tenant_state.ok_or(Refusal::NotFound("tenant"))?;
    let mut draft = Draft::new(tenant_state, state, actor, moment.now, ids, &HOOKS);

    let outcome = match command {
        Command::Operator { command, .. } => Outcome::Answer(tenants::operate(&mut draft, command)?),
        Command::User { by, command, .. } => commands::for_user(&mut draft, by, command)?,
        Command::System { command, .. } => Outcome::Answer(commands::for_system(&mut draft, command)?),
    };
    draft.actor = Actor::system();
    endings::follow(&mut draft)?;
    budget::wake_for_money(&mut draft)?;
    quotas::wake(&mut draft)?;
    if let Some(before) = state.tenant_state(draft.tenant_state.tenant.id) {
        anomalies::follow_changes(&mut draft, before);
    }
    runs::columns::follow_changes(&mut draft)?;
    crate::features::slack::follow_changes(&mut draft)?;
    workflows::clock::follow_changes(&mut draft)?;

    let answer = match outcome {
        Outcome::Answer(answer) => answer,
        Outcome::TenantState => Answer::TenantState(Arc::new(draft.tenant_state.clone())),
        Outcome::WorkflowRun(id) => Answer::WorkflowRun(workflows::show(&draft, id)?),
        Outcome::Task { id, is_new } => {
            Answer::Task { task: draft.task(id)?, brief: draft.brief(id)?, is_new }
        }
    };
    Ok(draft.into_decision(answer))
}
