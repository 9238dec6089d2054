//! The rules of a loop run, a module for each part of its way.

pub mod admission;
pub mod aftermath;
mod checks;
pub mod columns;
mod handover;
mod landing;
pub mod lessons;
pub mod merging;
pub mod plans;
pub mod publishing;
pub mod pulls;
pub mod questions;
mod replies;
pub mod rounds;
pub mod setup;
pub mod sources;
pub mod stages;
pub mod subtasks;
pub mod tickets;
pub mod updates;

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;

use crate::base::ids::TaskId;
use crate::base::refusal::Refusal;
use crate::model::run::{Gate, Run};
use crate::model::task::Task;
use crate::model::task::progress::WaitsFor;
use crate::state::draft::{Draft, Ruled};

fn run_of(draft: &Draft, id: TaskId) -> Ruled<Run> {
    draft.task(id)?.run.as_deref().cloned().ok_or(Refusal::NotFound("loop run"))
}

fn update_run<T>(draft: &mut Draft, id: TaskId, change: impl FnOnce(&mut Run) -> T) -> Ruled<T> {
    draft.update(id, |task| task.run.as_deref_mut().map(change))?.ok_or(Refusal::NotFound("loop run"))
}

fn output_of<T: DeserializeOwned>(stage: &Task) -> Ruled<T> {
    serde_json::from_value(stage.output.clone().unwrap_or_default())
        .map_err(|fault| Refusal::invalid("output", fault))
}

/// Whether the run waits for a person's answer or for its spec. What would make it wait for
/// something else is left to [`stages::carry_on`].
fn is_held(draft: &Draft, id: TaskId) -> Ruled<bool> {
    Ok(matches!(draft.task(id)?.progress.waits_for, Some(WaitsFor::Approval(_) | WaitsFor::Spec { .. })))
}

/// Among its own, or those that the tenant has added since.
fn has_gate(draft: &Draft, run: &Run, gate: Gate) -> Ruled<bool> {
    let tenants: BTreeSet<Gate> = Gate::parse_all(&draft.settings().loop_engineering.human_gates)?;
    Ok(run.trial.is_none() && (run.admission.gates.contains(&gate) || tenants.contains(&gate)))
}
