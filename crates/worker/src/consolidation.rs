//! Reads a tenant's notes, a shelf at a time, and tells the engine which to merge and which to archive.

use agent::{Halt, Link, patiently};
use domain::base::limits::{MAX_BODY_BYTES, MAX_LIST_ENTRIES};
use domain::model::agent::consolidation::{self, Tidying};
use domain::model::agent::memory::Note;
use domain::protocol::lookup::Lookup;

use crate::internal;

pub async fn run(link: &mut Link<'_>) -> Result<(), Halt> {
    let (mut plan, mut shelf, mut after) = (Vec::new(), Vec::<Note>::new(), None);
    while plan.len() < MAX_LIST_ENTRIES {
        let lookup = Lookup::NotesAfter(after);
        let page = patiently(|| link.host.look_up(link.job, &lookup)).await?;
        let page: Vec<Note> =
            serde_json::from_value(page).map_err(|_| internal("the notes cannot be read"))?;
        after = page.last().map(|note| note.name.clone());
        for note in page.into_iter().filter(consolidation::may_change) {
            if shelf.last().is_some_and(|last| last.name.shelf != note.name.shelf) {
                plan.extend(plan_for(link, std::mem::take(&mut shelf)).await?);
            }
            shelf.push(note);
        }
        if after.is_none() {
            plan.extend(plan_for(link, shelf).await?);
            break;
        }
    }
    // It is one commit, so the rest waits for the next time.
    let mut bytes = 0;
    plan.truncate(MAX_LIST_ENTRIES);
    plan.retain(|it| {
        bytes += it.notes.iter().map(|note| 2 * note.content.len()).sum::<usize>();
        bytes <= MAX_BODY_BYTES
    });
    link.finish(String::new(), plan).await
}

async fn plan_for(link: &Link<'_>, notes: Vec<Note>) -> Result<Vec<Tidying>, Halt> {
    let (rules, now) = (link.job.tenant.settings.value.memory.clone(), link.job.task.updated_at);
    let work = tokio::task::spawn_blocking(move || consolidation::plan(notes, &rules, now));
    work.await.map_err(|_| internal("the consolidation's thread crashed"))
}
