//! Changing a task's fields.

use crate::base::differences;
use serde_json::{Map, Value, json};

use super::{budget, comments, filing, lifecycle, steering};
use crate::base::access::Principal;
use crate::base::ids::TaskId;
use crate::base::input::check_text;
use crate::base::limits::{MAX_BODY_BYTES, MAX_TITLE_BYTES};
use crate::base::money::{Microcents, Usd};
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::model::task::{Brief, Task, TaskKind};
use crate::protocol::event::Happening;
use crate::protocol::requests::TaskEdit;
use crate::state::draft::{Draft, Ruled};

pub fn edit(draft: &mut Draft, by: &Principal, task: &Task, edit: &TaskEdit) -> Ruled {
    let TaskEdit {
        title,
        description,
        assigned_to,
        priority,
        budget_usd,
        timeout_seconds,
        max_retries,
        dependencies,
        metadata,
    } = edit;
    let id = task.id;
    let given = [
        ("title", title.is_some()),
        ("description", description.is_some()),
        ("assigned_to", assigned_to.is_some()),
        ("priority", priority.is_some()),
        ("budget_usd", budget_usd.is_some()),
        ("timeout_seconds", timeout_seconds.is_some()),
        ("max_retries", max_retries.is_some()),
        ("dependencies", dependencies.is_some()),
        ("metadata", metadata.is_some()),
    ];
    let fields: Vec<&str> =
        given.into_iter().filter_map(|(field, is_given)| is_given.then_some(field)).collect();
    let (fixed, reason) = fixed_fields(task);
    if let Some(field) = fields.iter().find(|field| fixed.contains(field)) {
        return Err(Refusal::invalid(field, reason));
    }

    let mut edited = Task { version: task.version + 1, updated_at: draft.now, ..task.clone() };
    let mut brief = Brief::clone(&*draft.brief(id)?);
    let told = (task.title.clone(), brief.description.clone());
    if let Some(title) = title {
        check_text("title", title, MAX_TITLE_BYTES)?;
        edited.title = title.clone();
    }
    brief.description = description.clone().unwrap_or(brief.description);
    edited.priority = priority.unwrap_or(task.priority);
    edited.limits = task.limits.with(*timeout_seconds, *max_retries)?;
    if task.progress.timeout_ms.is_some() || task.kind == TaskKind::WorkflowRun {
        edited.progress.timeout_ms =
            timeout_seconds.map(|it| u64::from(it) * 1000).or(task.progress.timeout_ms);
    }
    if let Some(dependencies) = dependencies {
        if task.progress.attempt > 0 {
            return Err(Refusal::WrongState("`dependencies`: the task has already started".to_owned()));
        }
        filing::depend(draft, &mut edited, dependencies)?;
    }
    if let Some(patch) = metadata {
        brief.metadata = merged(&brief.metadata, patch)?;
    }
    let news =
        (task.progress.attempt > 0 && (&edited.title, &brief.description) != (&told.0, &told.1)).then(|| {
            format!("The task was edited and now reads:\n\n# {}\n\n{}", edited.title, brief.description)
        });

    let changes = differences::between(
        terms(task, &told.1, task.assigned_to.as_ref(), task.budget),
        terms(
            &edited,
            &brief.description,
            assigned_to.as_ref().unwrap_or(&task.assigned_to).as_ref(),
            budget_usd.map(Usd::microcents).or(task.budget),
        ),
    );
    draft.put_task(edited);
    if title.is_some() || description.is_some() {
        steering::note_requester(draft, id)?;
    }
    if description.is_some() || metadata.is_some() {
        draft.edit_brief(id, brief)?;
    }
    let fields = fields.into_iter().map(str::to_owned).collect();
    draft.emit(Some(id), Happening::TaskUpdated { fields, changes });
    draft.money_moved = true;
    assigned_to.iter().try_for_each(|agent| steering::assign(draft, task, agent.as_ref()))?;
    if let Some(news) = news {
        comments::add_as_server(draft, id, &news)?;
        comments::answered(draft, id)?;
    }
    if budget_usd.is_some() {
        set_budget(draft, id, filing::budget_for(draft, by, *budget_usd)?)?;
    }
    lifecycle::refresh(draft, id)?;
    filing::fail_if_doomed(draft, id)
}

/// What the audit trail compares. It outlives the description, and so keeps only that one's length.
fn terms(task: &Task, description: &str, agent: Option<&Name>, budget: Option<Microcents>) -> Value {
    json!({
        "title": task.title,
        "description_bytes": description.len(),
        "assigned_to": agent,
        "priority": task.priority,
        "budget_microcents": budget,
        "timeout_seconds": task.timeout_ms().div_ceil(1000),
        "max_retries": task.limits.max_retries,
        "dependencies": task.dependencies,
    })
}

/// The fields that cannot be edited, and why.
fn fixed_fields(task: &Task) -> (&'static [&'static str], &'static str) {
    const BRIEF: &[&str] = &["title", "description", "dependencies"];
    match task.kind {
        TaskKind::Session => (&BRIEF[1..], "a session has none"),
        _ if task.session_id.is_some() => (BRIEF, "is what was said in the turn; say more in the next"),
        _ if task.progress.flow.is_some() || task.progress.node.is_some() => {
            (BRIEF, "comes from the workflow")
        }
        _ if task.run_id.is_some() => {
            (BRIEF, "comes from the loop run's ticket; post the ticket again to change it")
        }
        _ => (&[], ""),
    }
}

/// For work that is being revived.
pub fn give_budget(draft: &mut Draft, by: &Principal, id: TaskId, asked: Option<Usd>) -> Ruled {
    if asked.is_none() {
        return Ok(());
    }
    let (from, to) = (draft.task(id)?.budget, filing::budget_for(draft, by, asked)?);
    let changes = differences::between(json!({"budget_microcents": from}), json!({"budget_microcents": to}));
    draft.emit(Some(id), Happening::TaskUpdated { fields: vec!["budget_usd".to_owned()], changes });
    set_budget(draft, id, to)
}

pub fn set_budget(draft: &mut Draft, id: TaskId, limit: Microcents) -> Ruled {
    draft.update(id, |task| task.budget = Some(limit))?;
    budget::reconsider(draft, id)
}

/// Metadata after a JSON merge patch. Many patches may add up to no more than one request could hold.
pub fn merged(metadata: &Map<String, Value>, patch: &Map<String, Value>) -> Ruled<Map<String, Value>> {
    let mut merged = Value::Object(metadata.clone());
    json_patch::merge(&mut merged, &Value::Object(patch.clone()));
    if merged.to_string().len() > MAX_BODY_BYTES {
        return Err(Refusal::invalid("metadata", format!("would be longer than {MAX_BODY_BYTES} bytes")));
    }
    serde_json::from_value(merged).map_err(|fault| Refusal::invalid("metadata", fault))
}
