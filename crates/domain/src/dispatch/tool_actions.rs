//! Carrying out what an agent's tools ask of the engine.

use crate::features::teams::{checklist, delegation, own_schedules, questions};
use crate::features::{memory, runs, squads};
use crate::model::task::Task;
use crate::protocol::tool_action::ToolAction;
use crate::state::draft::{Draft, Ruled};

/// Returns what the model is told. Each tool action makes all its checks before it changes anything, since the
/// commit goes ahead after a refusal.
pub fn carry_out(draft: &mut Draft, task: &Task, tool_action: &ToolAction) -> Ruled<String> {
    match tool_action {
        ToolAction::Delegate(new) => delegation::create(draft, task, new),
        ToolAction::Dispatch { squad, workflow, inputs } => {
            squads::delegate(draft, task, (squad, workflow), inputs)
        }
        ToolAction::Close { task: id, closing } => delegation::close(draft, task, *id, closing),
        ToolAction::Comment { task: id, body } => questions::comment(draft, task, *id, body),
        ToolAction::Ask(question) => questions::ask(draft, task, question, None),
        ToolAction::Question(question) => match task.stage_of() {
            Some(run) => runs::questions::ask(draft, run, task, question),
            None => questions::ask_for_a_while(draft, task, question),
        },
        ToolAction::EndWithoutChange(reason) => runs::stages::end_without_change(draft, task, reason),
        ToolAction::RequestSecret { name, reason } => questions::request_secret(draft, task, name, reason),
        ToolAction::SaveNote(new) => memory::save(draft, new).map(|note| format!("Saved {}.", note.name.key)),
        ToolAction::StartRun { repo, ticket, criteria } => {
            squads::start_run(draft, task, repo, ticket, criteria)
        }
        ToolAction::SetPlan(steps) => checklist::set(draft, task, steps),
        ToolAction::FinishStep { has_failed } => checklist::finish_step(draft, task, *has_failed),
        ToolAction::AddSchedule { id, timetable, text } => {
            own_schedules::add(draft, task, id, timetable, text)
        }
        ToolAction::PauseSchedule(id) => own_schedules::pause(draft, task, id),
        ToolAction::RemoveSchedule(id) => own_schedules::remove(draft, task, id),
    }
}
