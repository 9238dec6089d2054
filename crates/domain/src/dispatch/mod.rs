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
use crate::state::draft::{Draft, IdSource, Ruled};
use crate::state::hooks::Hooks;
use crate::state::tenant::TenantState;
use crate::state::visits::Visits;

pub(crate) static HOOKS: Hooks = Hooks {
    stop_reason: |draft, task| goals::holds(draft, task).or_else(|| runs::sources::holds(draft, task)),
    announce_end: endings::announce_end,
    check_assignee: reviews::check_assignee,
    successor: staffing::successor,
    hand_on: staffing::hand_on,
};

/// What `command` does to `state`. A refusal leaves no trace.
pub fn decide(state: &State, command: &Command, moment: Moment) -> Result<Decision, Refusal> {
    let mut draft = open(state, command, moment)?;
    rule(&mut draft, state, command).map(|answer| draft.into_decision(answer))
}

/// The same, but it soon gives up with `None` if that takes more than so many [visits](Decision::visits).
pub fn decide_within(
    visits: usize,
    state: &State,
    command: &Command,
    moment: Moment,
) -> Result<Option<Decision>, Refusal> {
    let mut draft = open(state, command, moment)?;
    draft.visits = Visits::up_to(visits);
    let answer = rule(&mut draft, state, command);
    if draft.visits.are_too_many() { Ok(None) } else { Ok(Some(draft.into_decision(answer?))) }
}

fn open(state: &State, command: &Command, moment: Moment) -> Ruled<Draft> {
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
    Ok(Draft::new(tenant_state, state, actor, moment.now, ids, &HOOKS))
}

fn rule(draft: &mut Draft, state: &State, command: &Command) -> Ruled<Answer> {
    let outcome = match command {
        Command::Operator { command, .. } => Outcome::Answer(tenants::operate(draft, command)?),
        Command::User { by, command, .. } => commands::for_user(draft, by, command)?,
        Command::System { command, .. } => Outcome::Answer(commands::for_system(draft, command)?),
    };
    draft.actor = Actor::system();
    endings::follow(draft)?;
    budget::wake_for_money(draft)?;
    quotas::wake(draft)?;
    if let Some(before) = state.tenant_state(draft.tenant_state.tenant.id) {
        anomalies::follow_changes(draft, before);
    }
    runs::columns::follow_changes(draft)?;
    crate::features::slack::follow_changes(draft)?;
    workflows::clock::follow_changes(draft)?;

    Ok(match outcome {
        Outcome::Answer(answer) => answer,
        Outcome::TenantState => Answer::TenantState(Arc::new(draft.tenant_state.clone())),
        Outcome::WorkflowRun(id) => Answer::WorkflowRun(workflows::show(draft, id)?),
        Outcome::Task { id, is_new } => {
            Answer::Task { task: draft.task(id)?, brief: draft.brief(id)?, is_new }
        }
    })
}
