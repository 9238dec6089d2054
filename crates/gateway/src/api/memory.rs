//! Shared memory, agents' notes, squads' wikis, and what runs have learned.

use domain::base::ids::TaskId;
use domain::model::agent::consolidation::Archived;
use domain::model::task::TaskKind;

use axum::extract::State;
use domain::Refusal;
use domain::base::input::check_text;
use domain::base::limits::{MAX_NOTE_KEY_BYTES, MAX_TITLE_BYTES};
use domain::model::agent::memory::{NewNote, Note, NoteName, Shelf};
use domain::protocol::command::UserCommand;
use domain::state::answer::Answer;
use serde::Deserialize;
use store::Order;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::{PageQuery, Path, Query};
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, Submission};
use crate::views::Page;
use crate::views::Undone;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_memory))
        .routes(routes!(put_note, get_note, delete_note))
        .routes(routes!(list_note_versions))
        .routes(routes!(undo_consolidation))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ShelfQuery {
    /// `shared`, `agent:ID`, `squad:NAME`, `repo:OWNER/NAME` or `archive`. By default `shared`, or for a search all of them.
    #[param(value_type = Option<String>)]
    shelf: Option<Shelf>,
}

impl ShelfQuery {
    fn name(self, key: String) -> Result<NoteName> {
        match key.contains('\0') || key.len() > MAX_NOTE_KEY_BYTES {
            true => Err(Problem::invalid(
                "key",
                format!("must be at most {MAX_NOTE_KEY_BYTES} bytes, without NUL"),
            )),
            false => Ok(NoteName { shelf: self.shelf.unwrap_or_default(), key }),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SearchQuery {
    /// Finds the notes that have any of these words, in any of their English forms. The best come first, on one page.
    q: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NoteContent {
    content: String,
}

fn show(note: &Note) -> Rendered {
    Rendered::ok(note).version(note.version)
}

/// List a shelf's notes, or search them.
#[utoipa::path(
    get, path = "/v1/memory", tag = "memory", security(("bearer" = ["viewer"])),
    params(ShelfQuery, SearchQuery, PageQuery), responses((status = OK, body = Page<Note>))
)]
async fn list_memory(
    State(app): State<App>,
    caller: Caller,
    Query(ShelfQuery { shelf }): Query<ShelfQuery>,
    Query(SearchQuery { q }): Query<SearchQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let (reads, paging) = (caller.reads(&app), page.paging::<String, String>()?);
    let found = match q.filter(|q| !q.trim().is_empty()) {
        Some(_) if paging.after.is_some() => {
            return Err(Problem::invalid("cursor", "a search has one page; raise `limit`"));
        }
        Some(words) => {
            check_text("q", &words, MAX_TITLE_BYTES)?;
            store::Page {
                has_more: false,
                ..reads.search_notes(&words, shelf.as_slice(), paging.limit).await?
            }
        }
        None => reads.notes(&shelf.unwrap_or_default(), Order::Oldest, paging).await?,
    };
    Ok(Rendered::ok(Page::of(found, |note| note.name.key.clone(), Note::clone)))
}

/// Save a note as its next version. Any shelf but `shared` takes an admin. Write a slash in the key as `%2F`.
#[utoipa::path(
    put, path = "/v1/memory/{key}", tag = "memory", security(("bearer" = ["member"])), params(ShelfQuery),
    request_body = NoteContent, responses((status = OK, body = Note), (status = CREATED, body = Note))
)]
async fn put_note(
    caller: Caller,
    Path(key): Path<String>,
    Query(shelf): Query<ShelfQuery>,
    request: Submission,
) -> Result<Rendered> {
    let new = NewNote {
        name: shelf.name(key)?,
        content: request.decode::<NoteContent>()?.content,
        if_version: request.if_version,
    };
    let render = |answer: &Answer| {
        if let Answer::Note(note) = answer { Some(show(note).created_if(note.version == 1)) } else { None }
    };
    request.as_user(&caller, UserCommand::SaveNote(new), render).await
}

/// Show a note's latest version.
#[utoipa::path(
    get, path = "/v1/memory/{key}", tag = "memory", security(("bearer" = ["viewer"])),
    params(ShelfQuery), responses((status = OK, body = Note))
)]
async fn get_note(
    State(app): State<App>,
    caller: Caller,
    Path(key): Path<String>,
    Query(shelf): Query<ShelfQuery>,
) -> Result<Rendered> {
    Ok(show(&caller.reads(&app).note(&shelf.name(key)?).await?.ok_or(Refusal::NotFound("note"))?))
}

/// Delete a note with all its versions.
#[utoipa::path(
    delete, path = "/v1/memory/{key}", tag = "memory", security(("bearer" = ["member"])),
    params(ShelfQuery), responses((status = NO_CONTENT))
)]
async fn delete_note(
    caller: Caller,
    Path(key): Path<String>,
    Query(shelf): Query<ShelfQuery>,
    request: Submission,
) -> Result<Rendered> {
    request.expect_no_fields()?;
    let command = UserCommand::DeleteNote { name: shelf.name(key)?, if_version: request.if_version };
    request.as_user(&caller, command, |_| Some(Rendered::nothing())).await
}

/// List the kept versions of a note, newest first. Only shared entries keep more than one.
#[utoipa::path(
    get, path = "/v1/memory/{key}/versions", tag = "memory", security(("bearer" = ["viewer"])),
    params(ShelfQuery, PageQuery), responses((status = OK, body = Page<Note>))
)]
async fn list_note_versions(
    State(app): State<App>,
    caller: Caller,
    Path(key): Path<String>,
    Query(shelf): Query<ShelfQuery>,
    Query(page): Query<PageQuery>,
) -> Result<Rendered> {
    let (reads, name) = (caller.reads(&app), shelf.name(key)?);
    reads.note(&name).await?.ok_or(Refusal::NotFound("note"))?;
    let found = reads.note_versions(&name, page.paging::<u32, _>()?).await?;
    Ok(Rendered::ok(Page::of(found, |note| note.version.to_string(), Note::clone)))
}

/// Undo a task of the type `consolidation`: its notes come back from the archive.
#[utoipa::path(
    post, path = "/v1/consolidations/{id}/undo", tag = "memory", security(("bearer" = ["admin"])),
    responses((status = OK, body = Undone))
)]
async fn undo_consolidation(caller: Caller, Path(id): Path<TaskId>, request: Submission) -> Result<Rendered> {
    request.expect_no_fields()?;
    let reads = caller.reads(&request.app);
    let found = reads.task(id).await?.filter(|(task, _)| task.kind == TaskKind::Consolidation);
    let (task, _) = found.ok_or(Refusal::NotFound("consolidation"))?;
    let (mut undone, mut notes) = (Undone::default(), Vec::new());
    let all: Vec<Archived> =
        task.output.as_ref().and_then(|it| Vec::deserialize(it).ok()).unwrap_or_default();
    for archived in all {
        let is_unchanged =
            reads.note(&archived.note).await?.map_or(0, |it| it.version) == archived.left_version;
        match reads.note(&NoteName { shelf: Shelf::Archive, key: archived.copy.clone() }).await? {
            Some(copy) if is_unchanged => {
                undone.restored.push(archived.note.clone());
                notes.push((archived, copy.content));
            }
            _ => undone.left.push(archived.note),
        }
    }
    request.as_user(&caller, UserCommand::RestoreNotes(notes), move |_| Some(Rendered::ok(&undone))).await
}
