//! Answers an agent's tools, within what that agent may see.

use std::sync::Arc;

use domain::base::ids::TaskId;
use domain::base::input::{check_entries, check_text};
use domain::base::limits::{MAX_NAME_BYTES, MAX_TITLE_BYTES};
use domain::base::names::{RepoName, SecretName};
use domain::model::agent::grants::Grants;
use domain::model::agent::memory::{FIRST_NOTE, Note, NoteName, Shelf};
use domain::model::run::Stage;
use domain::model::task::TaskKind;
use domain::model::task::schedule::Owner;
use domain::model::task::{Brief, Task};
use domain::protocol::host::{HostError, Job};
use domain::protocol::lookup::{IssueCall, Lookup};
use domain::{Refusal, TenantState};
use serde_json::{Value, json};
use store::{Order, Paging, Scope};

use super::host::{refused, unread};
use crate::http::app::Gateway;
use crate::views::{CatalogueEntry, ScheduleView};

const MAX_LISTED_TASKS: usize = 100;
const MAX_FOUND_NOTES: u32 = 8;
const NOTES_AT_ONCE: u32 = 25;
/// Of what runs have learned, in a planner's or a developer's first message.
const SHOWN_LESSONS: u32 = 5;

impl Gateway {
    pub(crate) async fn answer(
        &self,
        tenant_state: &TenantState,
        job: &Job,
        lookup: &Lookup,
    ) -> Result<Value, HostError> {
        let (reads, task) = (self.store.scope_for_work(tenant_state.tenant.id), &job.task);
        if let (Lookup::NotesAfter(name), TaskKind::Consolidation) = (lookup, task.kind) {
            return Ok(json!(reads.notes_after(name.as_ref(), NOTES_AT_ONCE).await.map_err(unread)?));
        }
        let grants = tenant_state.grants(task).map_err(refused)?;
        let check_shelf = |name: &NoteName| {
            grants
                .shelves()
                .contains(&name.shelf)
                .then_some(())
                .ok_or_else(|| refused(Refusal::NotFound("note")))
        };
        Ok(match lookup {
            Lookup::Tasks => {
                let own = tenant_state
                    .live_tasks()
                    .filter(|other| other.assigned_to == task.assigned_to && other.session_id.is_none());
                let related = tenant_state.descent(task.id).filter_map(|id| tenant_state.task(id).ok());
                let listed = related.chain(own.filter(|other| other.id != task.id).cloned());
                listed.take(MAX_LISTED_TASKS).map(|it| headline(&it)).collect()
            }
            Lookup::Task(id) => {
                let (found, brief) = visible_task(tenant_state, reads, task, *id).await?;
                let mut shown = headline(&found);
                json_patch::merge(
                    &mut shown,
                    &json!({"description": brief.description, "input": brief.input, "result": found.result, "error": found.error}),
                );
                shown
            }
            Lookup::Thread(id) => {
                visible_task(tenant_state, reads, task, *id).await?;
                let comments = reads.comments(*id, Paging::everything()).await.map_err(unread)?.items;
                comments
                    .iter()
                    .map(|it| json!({"author": it.author.name, "at": it.created_at, "body": it.body}))
                    .collect()
            }
            Lookup::Catalogue => catalogue(tenant_state, task),
            Lookup::Schedules => {
                let own = tenant_state
                    .schedules()
                    .filter(|(_, it)| it.owner == task.assigned_to.clone().map(Owner::Agent));
                json!(
                    own.map(|(name, schedule)| ScheduleView::new(tenant_state, name, schedule))
                        .collect::<Vec<_>>()
                )
            }
            Lookup::Note(name) => json!(check_shelf(name).map(|()| reads.note(name))?.await.map_err(unread)?),
            Lookup::Notes(folder) => {
                let prefix = if folder.key.is_empty() { String::new() } else { format!("{}/", folder.key) };
                check_shelf(folder)?;
                tenant_state
                    .notes_on(&folder.shelf)
                    .filter_map(|name| name.key.strip_prefix(&prefix))
                    .collect()
            }
            Lookup::NotesAfter(_) => return Err(refused(Refusal::NotFound("note"))),
            Lookup::Memory(words) => search(reads, &grants, task, words).await?,
            Lookup::Vault(name) => self.plain_entry(tenant_state, task, name).map_err(refused)?.into(),
            Lookup::Issues { repo, call } => {
                self.call_forge(tenant_state, task.id, repo, call).await.map_err(refused)?
            }
        })
    }

    /// What the task's agent is shown without asking.
    pub(crate) async fn first_notes(&self, job: &Job) -> Result<Vec<Note>, store::Error> {
        let (reads, mut notes) = (self.store.scope_for_work(job.attempt.tenant), Vec::new());
        if let Some(home) = job.grants.as_ref().and_then(|grants| grants.home.as_ref()) {
            notes.extend(
                reads
                    .note(&NoteName { shelf: Shelf::Agent(home.owner.clone()), key: FIRST_NOTE.to_owned() })
                    .await?,
            );
        }
        let does_the_work =
            matches!(job.task.progress.stage, Some(Stage::Plan | Stage::Develop | Stage::Subtask));
        if let Some(repo) = job
            .task
            .workspace
            .repo
            .clone()
            .filter(|_| does_the_work && job.task.workspace.sealed_at.is_none())
        {
            notes.extend(
                reads
                    .notes(&Shelf::Repo(repo), Order::Newest, Paging { after: None, limit: SHOWN_LESSONS })
                    .await?
                    .items,
            );
        }
        Ok(notes)
    }

    /// A squad's agent, and whoever works for it, reads only the entries that its bundle names.
    fn plain_entry(
        &self,
        tenant_state: &TenantState,
        task: &Task,
        name: &SecretName,
    ) -> Result<String, Refusal> {
        let mut squads = tenant_state
            .lineage(task.id)
            .filter_map(|task| tenant_state.squad_of(task.assigned_to.as_ref()?));
        let is_named = squads.all(|squad| squad.secrets().any(|key| key == name));
        match tenant_state.secret("key", name) {
            _ if !is_named => Err(Refusal::Forbidden(format!("your squad's bundle does not name `{name}`"))),
            Ok(secret) if secret.is_plain => self.open_secret(tenant_state, "key", name),
            Ok(_) => {
                Err(Refusal::Forbidden(format!("`{name}` is a secret, and only plain entries can be read")))
            }
            Err(_) => {
                Err(Refusal::Forbidden(format!("`{name}` is not set; `vault_request` asks a person for it")))
            }
        }
    }

    async fn call_forge(
        &self,
        tenant_state: &TenantState,
        task: TaskId,
        repo: &RepoName,
        call: &IssueCall,
    ) -> Result<Value, forge::Error> {
        if let IssueCall::Label { add, remove, .. } = call {
            check_labels(tenant_state, &[add.as_slice(), remove].concat())?;
        }
        let connection = self.forge_connection(tenant_state, &*tenant_state.repo(repo)?).await?;
        self.forges.forge(connection)?.call(task, call).await
    }
}

fn headline(task: &Task) -> Value {
    let waiting_on = task.waiting_on.as_ref().map(|on| &on.detail);
    json!({"id": task.id, "title": task.title, "status": task.status, "assigned_to": task.assigned_to, "priority": task.priority, "waiting_on": waiting_on})
}

/// One of its agent's that is no part of someone's chat, or one above or beneath its own.
async fn visible_task(
    tenant_state: &TenantState,
    reads: Scope<'_>,
    caller: &Task,
    id: TaskId,
) -> Result<(Task, Brief), HostError> {
    let is_related = tenant_state.lineage(caller.id).any(|task| task.id == id)
        || tenant_state.lineage(id).any(|task| task.id == caller.id);
    let found = reads.task(id).await.map_err(unread)?;
    let is_visible = |(task, _): &(Task, Brief)| {
        is_related || task.assigned_to == caller.assigned_to && task.session_id.is_none()
    };
    found.filter(is_visible).ok_or_else(|| refused(Refusal::NotFound("task of yours")))
}

fn catalogue(tenant_state: &TenantState, caller: &Task) -> Value {
    let others = tenant_state.agents().filter(|(id, it)| {
        Some(*id) != caller.assigned_to.as_ref() && (it.role.is_some() || it.description.is_some())
    });
    let agents: Value = others
        .map(|(id, it)| json!({"id": id, "description": it.description, "role": it.role, "skills": it.skills, "level": it.level}))
        .collect();
    json!({"workflows": CatalogueEntry::all(tenant_state).collect::<Vec<_>>(), "agents": agents})
}

async fn search(
    reads: Scope<'_>,
    grants: &Grants,
    task: &Arc<Task>,
    words: &str,
) -> Result<Value, HostError> {
    check_text("query", words, MAX_TITLE_BYTES).map_err(refused)?;
    let shelves: Vec<Shelf> =
        grants.shelves().into_iter().chain(task.workspace.repo.clone().map(Shelf::Repo)).collect();
    let found = reads.search_notes(words, &shelves, MAX_FOUND_NOTES).await.map_err(unread)?.items;
    let shown = |it: &Note| json!({"shelf": it.name.shelf, "key": it.name.key, "author": it.author.name, "content": it.content});
    Ok(found.iter().map(shown).collect())
}

/// A source's label starts a run in the name of whoever added it, and an agent is nobody.
fn check_labels(tenant_state: &TenantState, labels: &[String]) -> Result<(), Refusal> {
    check_entries("labels", labels)?;
    labels.iter().try_for_each(|label| {
        check_text("labels", label, MAX_NAME_BYTES)?;
        match tenant_state.sources().find(|(_, source)| source.is_trigger(label)) {
            Some((name, _)) => Err(Refusal::Forbidden(format!(
                "`{label}` starts runs of the source `{name}`, and only people may change it"
            ))),
            // GitLab takes a comma for the end of a label, and a URL takes dots for a step up.
            None if label.contains(',') || label.trim_matches('.').is_empty() => {
                Err(Refusal::invalid("labels", format!("{label:?} cannot be a label")))
            }
            None => Ok(()),
        }
    })
}
