//! Storing and removing the things that a tenant defines by name.

use crate::base::limits::{
    MAX_DEFINED_BYTES, MAX_DEFINITIONS, MAX_POLICIES, MAX_SCHEDULES, MAX_STORED_SQUAD_BYTES,
    MAX_STORED_WORKFLOW_BYTES, MAX_WEBHOOKS,
};
use crate::base::refusal::Refusal;
use crate::model::tenant::check_version;
use crate::protocol::definition::{Definition, DefinitionName, StoredDefinition};
use crate::protocol::event::Happening;
use crate::state::draft::{Draft, Ruled};
use crate::state::sizes::Sizes;

/// For a kind of definition that has no rules of its own.
pub fn define(
    draft: &mut Draft,
    name: &DefinitionName,
    body: &Definition,
    if_version: Option<u32>,
) -> Ruled<StoredDefinition> {
    check(draft, name, body, if_version)?;
    Ok(save(draft, name.clone(), body.clone()))
}

/// What holds for every kind.
pub fn check(draft: &Draft, name: &DefinitionName, body: &Definition, if_version: Option<u32>) -> Ruled {
    let current = draft.tenant_state.definitions.get(name).map(|defined| defined.version);
    check_version(if_version, current)?;
    if current.is_none() {
        check_room(name.kind(), draft.tenant_state.sizes.of_kind(name.kind()).count)?;
    }
    body.secrets()
        .into_iter()
        .try_for_each(|(field, secret)| draft.tenant_state.secret(field, secret).map(drop))
}

/// Refuses what a person stores if, with all that comes of it, it goes past a limit. What is past one may stay, but not grow.
pub fn within_limits<T>(draft: &mut Draft, store: impl FnOnce(&mut Draft) -> Ruled<T>) -> Ruled<T> {
    let before = draft.tenant_state.sizes.clone();
    let stored = store(draft)?;
    check_growth(&before, &draft.tenant_state.sizes).map(|()| stored)
}

fn check_growth(before: &Sizes, now: &Sizes) -> Ruled {
    let of_kind = |kind| [before, now].map(|sizes| sizes.of_kind(kind).bytes);
    let limits = [
        (
            "agents, repositories and other definitions",
            MAX_DEFINED_BYTES,
            [before, now].map(Sizes::shared_bytes),
        ),
        ("workflows", MAX_STORED_WORKFLOW_BYTES, of_kind("workflow")),
        ("squads", MAX_STORED_SQUAD_BYTES, of_kind("squad")),
    ];
    if let Some((what, most, _)) = limits.into_iter().find(|(_, most, [before, now])| now > before.max(most))
    {
        return Err(Refusal::WrongState(format!(
            "a tenant's {what} may take {} MiB together; delete or shorten one first",
            most >> 20
        )));
    }
    if now.of_kind("schedule").count > before.of_kind("schedule").count.max(MAX_SCHEDULES) {
        return Err(Refusal::WrongState(format!(
            "a tenant may have {MAX_SCHEDULES} schedules; remove a squad or a workflow that has some first"
        )));
    }
    Ok(())
}

/// Stores the next version, and says so.
pub fn save(draft: &mut Draft, name: DefinitionName, body: Definition) -> StoredDefinition {
    let current = draft.tenant_state.definitions.get(&name);
    let (version, changes) =
        current.map_or((1, Vec::new()), |it| (it.version + 1, it.body.changes_to(&body)));
    let kind = name.kind().to_owned();
    draft.emit(None, Happening::DefinitionSaved { kind, name: name.as_str().to_owned(), version, changes });
    store(draft, name, body, version)
}

pub fn store(draft: &mut Draft, name: DefinitionName, body: Definition, version: u32) -> StoredDefinition {
    let defined =
        StoredDefinition { tenant_id: draft.tenant_state.tenant.id, name: name.clone(), version, body };
    draft.changes.definitions.insert((defined.tenant_id, name.clone()), Some(defined.clone()));
    draft.tenant_state.put_definition(name, Some(defined.clone()));
    draft.count_write(draft.tenant_state.sizes.of(&defined.name));
    defined
}

pub fn remove(draft: &mut Draft, name: &DefinitionName) {
    if draft.tenant_state.definitions.contains_key(name) {
        draft.changes.definitions.insert((draft.tenant_state.tenant.id, name.clone()), None);
        draft.tenant_state.put_definition(name.clone(), None);
        draft.count_write(0);
    }
}

pub fn check_room(kind: &str, count: usize) -> Ruled {
    let most = match kind {
        "webhook" => MAX_WEBHOOKS,
        "policy" => MAX_POLICIES,
        _ => MAX_DEFINITIONS,
    };
    if count >= most {
        return Err(Refusal::WrongState(format!(
            "a tenant may have {most} {}; delete one first",
            if kind == "policy" { "policies".to_owned() } else { format!("{kind}s") }
        )));
    }
    Ok(())
}
