//! The rules by which agents share work through the board.

pub mod agenda;
pub mod attention;
pub mod delegation;
pub mod digest;
pub mod heartbeat;
pub mod lessons;
pub mod questions;
pub mod reviews;
pub mod staffing;
pub mod trust;

use super::lifecycle::{self, Ending};
use super::workflows::nodes;
use super::{Ruled, memory, schedules};
use crate::decision::Draft;
use crate::deed::Deed;
use crate::report::{Outcome, Verdict};
use crate::task::{Task, TaskKind};

/// Returns what the model is told. Each deed makes all its checks before it changes anything, since the
/// commit goes ahead after a refusal.
pub fn act(draft: &mut Draft, task: &Task, deed: &Deed) -> Ruled<String> {
    match deed {
        Deed::Delegate(new) => delegation::create(draft, task, new),
        Deed::Dispatch { squad, workflow, inputs } => {
            delegation::dispatch(draft, task, (squad, workflow), inputs)
        }
        Deed::Close { task: id, closing } => delegation::close(draft, task, *id, closing),
        Deed::Comment { task: id, body } => questions::comment(draft, task, *id, body),
        Deed::Ask(question) => questions::ask(draft, task, question),
        Deed::RequestSecret { name, reason } => questions::request_secret(draft, task, name, reason),
        Deed::SaveNote(new) => memory::save(draft, new).map(|note| format!("Saved {}.", note.name.key)),
        Deed::SetPlan(steps) => agenda::set(draft, task, steps),
        Deed::FinishStep { has_failed } => agenda::finish_step(draft, task, *has_failed),
        Deed::AddSchedule { id, timetable, text } => schedules::add_own(draft, task, id, timetable, text),
        Deed::PauseSchedule(id) => schedules::pause_own(draft, task, id),
        Deed::RemoveSchedule(id) => schedules::remove_own(draft, task, id),
    }
}

/// A job has given its result. That ends the task unless its plan, its children or its reviewers are in the way.
pub fn finish(draft: &mut Draft, task: &Task, outcome: Outcome) -> Ruled<Verdict> {
    if let Some(verdict) = agenda::hold_back(draft, task)? {
        return Ok(verdict);
    }
    if draft.board.live_children(task.id).next().is_some() {
        delegation::wait_for_children(draft, task.id)?;
    } else if !task.progress.team.reviewers.is_empty() {
        reviews::begin(draft, task, outcome)?;
    } else if task.progress.node.is_some() {
        lifecycle::end(draft, task.id, nodes::ending(outcome))?;
    } else {
        lifecycle::end(draft, task.id, Ending::Completed(outcome))?;
    }
    Ok(Verdict::Stop)
}

/// What is kept of a task that has ended.
pub fn remember(draft: &mut Draft, task: &Task) -> Ruled {
    if draft.board.tenant.deleted_at.is_some() {
        return Ok(());
    }
    digest::add(draft, task);
    if task.kind == TaskKind::LoopRun {
        lessons::leave(draft, task)?;
    }
    trust::count_ending(draft, task)
}
