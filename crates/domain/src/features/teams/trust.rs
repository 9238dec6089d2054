//! Track records. Failures lower an agent's autonomy by themselves, and only a person raises it.

use std::sync::Arc;

use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::names::Name;
use crate::base::status::Status;
use crate::kernel::lifecycle::{self, Ending};
use crate::kernel::{configuration, filing};
use crate::model::agent::Agent;
use crate::model::task::approval::{Action, Risk};
use crate::model::task::{Task, TaskKind};
use crate::model::team::trust::{Rise, Score, TrackRecord, TrustMode};
use crate::model::tenant::settings::{Autonomy, AutonomyLevel};
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::event::Happening;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

pub fn update_record(draft: &mut Draft, agent: &Name, change: impl FnOnce(&mut TrackRecord)) {
    let mut record = draft.tenant_state.record_of(agent);
    change(Arc::make_mut(&mut record));
    configuration::store(draft, DefinitionName::Record(agent.clone()), Definition::Record(record), 1);
}

/// A loop run counts for its developer, as a whole. Parts of runs, reviews and a chat's turns count for nobody.
pub fn count_ending(draft: &mut Draft, task: &Task) -> Ruled {
    let is_a_part = task.run_id.or(task.session_id).is_some()
        || task.progress.team.reviews_round.is_some()
        || task.progress.part.is_some();
    let agent = match (&task.run, task.kind) {
        (Some(run), _) => Some(&run.developer).filter(|_| run.trial.is_none()),
        (None, TaskKind::Agent) if !is_a_part && task.progress.attempt > 0 => task.assigned_to.as_ref(),
        _ => None,
    };
    match (agent, &task.error) {
        (Some(agent), None) if task.status == Status::Completed => count(draft, agent, true),
        (Some(agent), Some(error)) if error.code.is_the_agents() => count(draft, agent, false),
        _ => Ok(()),
    }
}

/// Someone has found that a completed task was not done after all.
pub fn count_reopening(draft: &mut Draft, task: &Task) -> Ruled {
    let Some(agent) = task.assigned_to.as_ref().filter(|_| task.status == Status::Completed) else {
        return Ok(());
    };
    if is_kept(draft, agent) {
        update_record(draft, agent, |record| {
            [&mut record.ever, &mut record.lately]
                .into_iter()
                .for_each(|it| it.completed = it.completed.saturating_sub(1));
        });
    }
    count(draft, agent, false)
}

/// A definition that is silent on autonomy, as a file that is applied again is, undoes no demotion.
pub fn keep_demotion(draft: &Draft, name: &Name, agent: &Arc<Agent>) -> Arc<Agent> {
    match draft
        .tenant_state
        .agent_named(name)
        .filter(|_| agent.autonomy.is_none() && is_on(draft) && draft.tenant_state.record_of(name).is_demoted)
    {
        Some(demoted) => Arc::new(Agent { autonomy: demoted.autonomy, ..Agent::clone(agent) }),
        None => Arc::clone(agent),
    }
}

fn is_on(draft: &Draft) -> bool {
    draft.tenant_state.tenant.settings.value.trust.mode != TrustMode::Disabled
}

/// Where nothing reads it, no task pays for writing it.
fn is_kept(draft: &Draft, agent: &Name) -> bool {
    draft.tenant_state.agent_named(agent).is_some_and(|agent| agent.role.is_some() || is_on(draft))
}

pub fn count(draft: &mut Draft, agent: &Name, is_success: bool) -> Ruled {
    if !is_kept(draft, agent) {
        return Ok(());
    }
    let is_on = is_on(draft);
    update_record(draft, agent, |record| {
        record.ever.count(is_success);
        if is_on {
            record.lately.count(is_success);
            record.failures_in_a_row = if is_success { 0 } else { record.failures_in_a_row + 1 };
        }
    });
    if is_on { judge(draft, agent) } else { Ok(()) }
}

fn level_of(draft: &Draft, agent: &Name) -> AutonomyLevel {
    let own = draft.tenant_state.agent_named(agent).and_then(|agent| agent.autonomy);
    own.into_iter().map(|own| own.level).fold(draft.settings().autonomy.level, Ord::max)
}

fn judge(draft: &mut Draft, agent: &Name) -> Ruled {
    let (settings, record, from) =
        (draft.settings(), draft.tenant_state.record_of(agent), level_of(draft, agent));
    let proposal = record.proposal.filter(|id| draft.task(*id).is_ok_and(|task| !task.status.has_ended()));
    if record.failures_in_a_row >= settings.trust.demote_after {
        proposal.into_iter().try_for_each(|id| lifecycle::end(draft, id, Ending::Cancelled))?;
        return set_level(draft, agent, from, from.stricter());
    }
    // No agent gets looser than its tenant.
    if proposal.is_none() && from > settings.autonomy.level && settings.trust.is_earned_by(record.lately) {
        let rise = Rise { agent: agent.clone(), from, to: from.looser(), record: record.lately };
        let summary = format!(
            "Raise {agent} from {from} to {}: it completed {} of its last {} tasks",
            rise.to,
            rise.record.completed,
            rise.record.total()
        );
        let id = filing::propose(draft, Risk::High, summary, Action::Rise(rise))?;
        update_record(draft, agent, |record| (record.proposal, record.lately) = (Some(id), Score::default()));
    }
    Ok(())
}

pub fn approved(draft: &mut Draft, proposal: TaskId, Rise { agent, from, to, .. }: &Rise) -> Ruled {
    if draft.tenant_state.agent_named(agent).is_none() || level_of(draft, agent) != *from {
        let problem = format!("`{agent}` is no longer at {from}, so this is not the rise that was approved");
        return lifecycle::fail(draft, proposal, FailureCode::Validation, problem);
    }
    set_level(draft, agent, *from, *to)?;
    lifecycle::end(
        draft,
        proposal,
        Ending::Completed(Outcome { result: format!("{agent} is now at {to}."), output: None }),
    )
}

fn set_level(draft: &mut Draft, name: &Name, from: AutonomyLevel, to: AutonomyLevel) -> Ruled {
    update_record(draft, name, |record| {
        (record.lately, record.failures_in_a_row, record.is_demoted) = (Score::default(), 0, to >= from)
    });
    if from != to {
        let agent = Agent {
            autonomy: Some(Autonomy { level: to }),
            ..Agent::clone(&*draft.tenant_state.agent("agent", name)?)
        };
        configuration::save(draft, DefinitionName::Agent(name.clone()), Definition::Agent(Arc::new(agent)));
        draft.emit(None, Happening::TrustChanged { agent: name.clone(), from, to });
    }
    Ok(())
}
