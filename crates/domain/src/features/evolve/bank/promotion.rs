//! A version becomes an agent's harness only by a person's approval, and is undone in one call.

use std::sync::Arc;

use super::update_bank;
use crate::base::failure::FailureCode;
use crate::base::ids::TaskId;
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::kernel::lifecycle::{self, Ending};
use crate::kernel::{configuration, filing};
use crate::model::evolve::bank::{Promotion, Version};
use crate::model::evolve::harness::Harness;
use crate::model::task::approval::{Action, Risk};
use crate::protocol::definition::{Definition, DefinitionName};
use crate::protocol::event::Happening;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

pub fn pending(draft: &Draft, agent: &Name) -> Option<TaskId> {
    draft.glance_at(draft.tenant_state.approvals.len()).ok()?;
    let mut open = draft.tenant_state.open_approvals();
    open.find(|it| matches!(&it.action, Action::Promotion(promotion) if promotion.agent == *agent))
        .map(|it| it.task_id)
}

/// The evidence compares a version with its parent, and says nothing of any other harness.
fn promotable(draft: &Draft, agent: &Name, number: u32) -> Ruled<Version> {
    let (bank, now) = (
        draft.tenant_state.bank_of(agent),
        Harness::of(&*draft.tenant_state.agent("agent", agent).map_err(|_| Refusal::NotFound("agent"))?),
    );
    let version = bank.version(number).ok_or(Refusal::NotFound("version"))?;
    match version.parent.and_then(|parent| bank.version(parent)) {
        Some(parent) if parent.harness == now => Ok(version.clone()),
        _ => Err(Refusal::WrongState(format!(
            "`{agent}` no longer has the harness that version {number} was measured against"
        ))),
    }
}

pub fn propose(draft: &mut Draft, agent: &Name, version: u32) -> Ruled<TaskId> {
    let Version { parent: Some(parent_version), improvement: Some(improvement), .. } =
        promotable(draft, agent, version)?
    else {
        return Err(Refusal::WrongState(
            "a person wrote that version, so there is no evidence for it".to_owned(),
        ));
    };
    if let Some(task) = pending(draft, agent) {
        return Err(Refusal::WrongState(format!("another promotion waits, as task {task}")));
    }
    let (part, cases) = (improvement.edit.part(), improvement.scores.cases);
    let summary = format!(
        "Promote version {version} of {agent}: an edit of its {part} won {} cases and lost {}",
        cases.wins, cases.losses
    );
    filing::propose(
        draft,
        Risk::High,
        summary,
        Action::Promotion(Box::new(Promotion { agent: agent.clone(), version, parent_version, improvement })),
    )
}

pub fn approved(draft: &mut Draft, proposal: TaskId, Promotion { agent, version, .. }: &Promotion) -> Ruled {
    match promotable(draft, agent, *version) {
        Ok(promoted) => make_live(draft, agent, promoted)?,
        Err(refusal) => return lifecycle::fail(draft, proposal, FailureCode::Validation, refusal),
    }
    lifecycle::end(
        draft,
        proposal,
        Ending::Completed(Outcome { result: format!("{agent} now has version {version}."), output: None }),
    )
}

/// To the live version's parent. What a person has written since is a version too, and is what is undone then.
pub fn roll_back(draft: &mut Draft, agent: &Name) -> Ruled {
    let (harness, now) = (
        Harness::of(&*draft.tenant_state.agent("agent", agent).map_err(|_| Refusal::NotFound("agent"))?),
        draft.now,
    );
    let parent = update_bank(draft, agent, |bank| {
        bank.catch_up(harness, now);
        bank.lineage().nth(1).cloned()
    });
    make_live(
        draft,
        agent,
        parent.ok_or_else(|| Refusal::WrongState(format!("`{agent}` has no earlier version")))?,
    )
}

fn make_live(draft: &mut Draft, agent: &Name, Version { number, harness, .. }: Version) -> Ruled {
    let changed = harness.put_on(&*draft.tenant_state.agent("agent", agent)?);
    configuration::save(draft, DefinitionName::Agent(agent.clone()), Definition::Agent(Arc::new(changed)));
    let from = update_bank(draft, agent, |bank| std::mem::replace(&mut bank.live, number));
    draft.emit(None, Happening::HarnessChanged { agent: agent.clone(), from, to: number });
    Ok(())
}
