//! Memory, by key and by Postgres's full-text search.

use super::search;
use domain::model::agent::memory::{Note, NoteName, Shelf};

use super::{Listing, Order, Page, Paging, Scope};
use crate::Error;

const NOTES: &str = "
    SELECT json_build_object(
        'shelf', shelf, 'key', key, 'version', version, 'content', content, 'author', author, 'saved_at', saved_at
    )::text FROM notes item";

const IS_LATEST: &str = " AND NOT EXISTS (
    SELECT FROM notes later
    WHERE (later.tenant_id, later.shelf, later.key) = (item.tenant_id, item.shelf, item.key) AND later.version > item.version
)";

impl<'a> Scope<'a> {
    /// Newest first.
    pub async fn note_versions(self, name: &NoteName, paging: Paging<u32>) -> Result<Page<Note>, Error> {
        self.list(NOTES)
            .and("item.shelf =", Some(name.shelf.to_string()))
            .and("item.key =", Some(name.key.clone()))
            .and("item.version <", paging.after.map(i64::from))
            .page("item.version DESC", paging.limit)
            .await
    }

    pub async fn note(self, name: &NoteName) -> Result<Option<Note>, Error> {
        Ok(self.note_versions(name, Paging { after: None, limit: 1 }).await?.items.pop())
    }

    /// In the order of their keys.
    pub async fn notes(
        self,
        shelf: &Shelf,
        order: Order,
        paging: Paging<String>,
    ) -> Result<Page<Note>, Error> {
        let (past, sort) = order.by("item.key");
        let listing = self.latest_notes().and("item.shelf =", Some(shelf.to_string()));
        listing.and(&past, paging.after).page(&sort, paging.limit).await
    }

    /// By shelf and key, without the archive.
    pub async fn notes_after(self, name: Option<&NoteName>, limit: u32) -> Result<Vec<Note>, Error> {
        let mut listing = self.latest_notes().and("item.shelf <>", Some(Shelf::Archive.to_string()));
        if let Some(NoteName { shelf, key }) = name {
            listing.sql.push(" AND (item.shelf, item.key) > (").push_bind(shelf.to_string());
            listing.sql.push(", ").push_bind(key.clone()).push(")");
        }
        Ok(listing.page("item.shelf, item.key", limit).await?.items)
    }

    /// Those that have any of the words, the best match first. No shelves is all of them.
    pub async fn search_notes(self, words: &str, shelves: &[Shelf], limit: u32) -> Result<Page<Note>, Error> {
        // People and models search with whole questions, and no note has every word of one.
        const QUERY: &str = "replace(plainto_tsquery('english', $2)::text, ' & ', ' | ')::tsquery";

        let mut listing = self.latest_notes();
        listing.sql.push(" AND ").push_bind(words.to_owned()).push(" <> '' AND (item.words @@ ").push(QUERY);
        // The index lacks the words that English takes for filler, such as `IT`, and those inside an address.
        let edge = |is_word: bool| if is_word { "[^[:alnum:]]" } else { "" };
        let (words, is_letter) = (words.trim(), char::is_alphanumeric);
        let [before, after] = [words.starts_with(is_letter), words.ends_with(is_letter)].map(edge);
        listing.sql.push(" OR concat(' ', item.key, ' ', item.content, ' ') ~ ");
        listing.sql.push_bind(format!("{before}{}{after}", search::in_any_case(words))).push(")");
        let listing = listing.and_any("item.shelf =", shelves.iter().map(Shelf::to_string).collect());
        listing.page(&format!("ts_rank(item.words, {QUERY}, 1) DESC, item.shelf, item.key"), limit).await
    }

    fn latest_notes(self) -> Listing<'a> {
        let mut listing = self.list(NOTES);
        listing.sql.push(IS_LATEST);
        listing
    }
}
