//! Consolidating memory on a schedule, and undoing that. A worker reads the notes and says what to do.

use serde::Deserialize;
use serde_json::json;

use crate::base::failure::{Failure, FailureCode};
use crate::base::ids::TaskId;
use crate::base::input::head;
use crate::base::limits::{MAX_NOTE_KEY_BYTES, MAX_NOTES};
use crate::base::names::ScheduleName;
use crate::base::refusal::Refusal;
use crate::kernel::lifecycle::Ending;
use crate::kernel::{filing, schedules};
use crate::model::agent::consolidation::{Archived, Tidying};
use crate::model::agent::memory::{NewNote, NoteName, Shelf};
use crate::model::task::schedule::{Cadence, Schedule, ScheduledWork};
use crate::model::task::{Brief, TaskKind};
use crate::model::team::Purpose;
use crate::protocol::definition::DefinitionName;
use crate::protocol::report::Outcome;
use crate::state::draft::{Draft, Ruled};

fn name() -> DefinitionName {
    DefinitionName::Schedule(ScheduleName::of_consolidation())
}

fn set_schedule(draft: &mut Draft) {
    let cadence = Cadence::Cron(draft.settings().memory.timetable());
    schedules::set(draft, name(), Schedule::new(cadence, ScheduledWork::Consolidation, None));
}

/// It exists from the first note that it could change.
pub(super) fn ensure_schedule(draft: &mut Draft) {
    if draft.tenant_state.schedule(&name()).is_none() {
        set_schedule(draft);
    }
}

pub fn follow_settings(draft: &mut Draft) {
    if draft.tenant_state.schedule(&name()).is_some() {
        set_schedule(draft);
    }
}

pub fn file(draft: &mut Draft) -> Ruled<TaskId> {
    let mut task = filing::blank(draft, TaskKind::Consolidation, "Consolidate memory".to_owned());
    task.team_mut().purpose = Purpose::Routine;
    filing::file(draft, task, Brief::default())
}

/// Carries out what the worker found. Every text that is changed or removed is archived in the same commit.
pub fn apply(draft: &mut Draft, id: TaskId, found: &Outcome) -> Ruled<Ending> {
    let plan = found.output.iter().flat_map(Vec::<Tidying>::deserialize).flatten();
    let is_current = |it: &Tidying| {
        it.notes.iter().all(|note| draft.tenant_state.notes.get(&note.name) == Some(&note.version))
    };
    let plan = Vec::from_iter(plan.filter(is_current));
    let wanted: usize = plan.iter().map(|it| it.notes.len()).sum();
    if draft.tenant_state.notes_on(&Shelf::Archive).count() + wanted > MAX_NOTES {
        let problem =
            format!("the shelf `archive` has no room for {wanted} more notes; delete some of those in it");
        return Ok(Ending::Failed(Failure::new(FailureCode::Validation, problem)));
    }
    let mut archived = Vec::new();
    for Tidying { notes, mut merged } in plan.iter().cloned() {
        for note in notes {
            let copy = format!("{id}/{}/{}", archived.len() + 1, note.name.key);
            let copy = head(&copy, MAX_NOTE_KEY_BYTES).trim_end_matches(['/', '.']).to_owned();
            let name = NoteName { shelf: Shelf::Archive, key: copy.clone() };
            super::save(draft, &NewNote { name, content: note.content, if_version: None })?;
            let left_version = match merged.take() {
                Some(content) => {
                    super::save(draft, &NewNote { name: note.name.clone(), content, if_version: None })?
                        .version
                }
                None => super::delete(draft, &note.name, None).map(|()| 0)?,
            };
            archived.push(Archived { note: note.name, copy, left_version });
        }
    }
    let stale = plan.iter().filter(|it| it.merged.is_none()).count();
    let result = format!("Near-duplicates merged: {}. Stale notes archived: {stale}.", wanted - plan.len());
    Ok(Ending::Completed(Outcome { result, output: (wanted > 0).then(|| json!(archived)) }))
}

/// Each comes back as the work of whoever restores it, and so is left alone from then on.
pub fn restore(draft: &mut Draft, notes: &[(Archived, String)]) -> Ruled {
    if notes.is_empty() {
        return Err(Refusal::WrongState(
            "its notes have all been restored, changed or deleted since".to_owned(),
        ));
    }
    notes.iter().try_for_each(|(Archived { note, copy, left_version }, content)| {
        super::save(
            draft,
            &NewNote { name: note.clone(), content: content.clone(), if_version: Some(*left_version) },
        )?;
        super::delete(draft, &NoteName { shelf: Shelf::Archive, key: copy.clone() }, None)
    })
}
