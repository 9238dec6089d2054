//! Saving and deleting notes. The engine knows their keys and versions, and Postgres their text.

pub mod consolidation;

use std::sync::Arc;

use crate::base::access::{Principal, Role};
use crate::base::limits::MAX_NOTES;
use crate::base::refusal::Refusal;
use crate::model::agent::consolidation::may_change;
use crate::model::agent::memory::{NewNote, Note, NoteName, Shelf};
use crate::model::tenant::check_version;
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};
use crate::state::visits::BYTES_PER_VISIT;

pub fn save_by_hand(draft: &mut Draft, by: &Principal, new: &NewNote) -> Ruled<Arc<Note>> {
    check_standing(by, &new.name.shelf)?;
    match &new.name.shelf {
        Shelf::Shared => {}
        Shelf::Archive => return Err(Refusal::invalid("shelf", "only consolidation puts notes there")),
        Shelf::Agent(id) if draft.tenant_state.agent("shelf", id)?.notes => {}
        Shelf::Agent(id) => {
            return Err(Refusal::invalid("shelf", format!("`{id}` would never read it; set its `notes`")));
        }
        Shelf::Squad(name) => {
            draft.tenant_state.squad(name).map(drop).map_err(|refusal| Refusal::invalid("shelf", refusal))?
        }
        Shelf::Repo(name) => drop(draft.tenant_state.repo(name)?),
    }
    save(draft, new)
}

/// What is not shared goes into prompts unasked.
pub fn check_standing(by: &Principal, shelf: &Shelf) -> Ruled {
    if *shelf == Shelf::Shared || by.role == Role::Admin {
        return Ok(());
    }
    Err(Refusal::Forbidden(format!("`shelf`: only an admin may change `{shelf}`")))
}

pub fn save(draft: &mut Draft, new: &NewNote) -> Ruled<Arc<Note>> {
    new.check()?;
    draft.count_as_visited(1 + new.content.len() / BYTES_PER_VISIT)?;
    let (name, tenant) = (&new.name, draft.tenant_state.tenant.id);
    let current = draft.tenant_state.notes.get(name).copied();
    check_version(new.if_version, current)?;
    if current.is_none() && draft.tenant_state.notes_on(&name.shelf).count() >= MAX_NOTES {
        return Err(Refusal::WrongState(format!(
            "`{}` has {MAX_NOTES} notes, which is the most; rewrite or delete one",
            name.shelf
        )));
    }
    let version = current.unwrap_or(0) + 1;
    let (content, author) = (new.content.clone(), draft.actor.clone());
    let note = Arc::new(Note { name: name.clone(), version, content, author, saved_at: draft.now });
    draft.tenant_state.notes.insert(name.clone(), version);
    draft.changes.notes.insert((tenant, name.clone(), version), Some(Arc::clone(&note)));
    if version > name.shelf.kept_versions() {
        draft.changes.notes.insert((tenant, name.clone(), version - name.shelf.kept_versions()), None);
    }
    if may_change(&note) {
        consolidation::ensure_schedule(draft);
    }
    draft.emit(None, Happening::MemorySaved { shelf: name.shelf.clone(), key: name.key.clone(), version });
    Ok(note)
}

pub fn delete(draft: &mut Draft, name: &NoteName, if_version: Option<u32>) -> Ruled {
    let latest = *draft.tenant_state.notes.get(name).ok_or(Refusal::NotFound("note"))?;
    check_version(if_version, Some(latest))?;
    draft.tenant_state.notes.remove(name);
    for version in (1..=latest).rev().take(name.shelf.kept_versions() as usize) {
        draft.changes.notes.insert((draft.tenant_state.tenant.id, name.clone(), version), None);
    }
    draft.emit(None, Happening::MemoryDeleted { shelf: name.shelf.clone(), key: name.key.clone() });
    Ok(())
}
