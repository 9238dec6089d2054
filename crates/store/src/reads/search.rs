//! Finding tasks by words. A common word is found among the newest, and a rare one by the index `tasks_by_words`.
//! That has only ended tasks. Going through the live ones takes the engine's memory a small part of Postgres's time.

use std::collections::BTreeSet;
use std::sync::Arc;

use domain::TenantState;
use domain::base::ids::{TaskId, TenantId};
use domain::model::task::{Brief, Task};
use regex::Regex;
use tokio::task::spawn_blocking;
use uuid::Uuid;

use super::{Listing, Page, Paging, Scope, TaskFilter};
use crate::Error;

/// How many of the newest tasks are gone through first, and then if the page would fill among those.
const NEWEST: [u32; 2] = [1000, 10_000];
/// Past this a word is so common that going through the tasks in order is quicker.
const MAX_CANDIDATES: i64 = 20_000;
/// Going through so many live tasks takes a fifth of a millisecond.
const LIVE_AT_ONCE: usize = 1000;
/// More of a word, or more words, would narrow the candidates little.
const MOST_KEYS: usize = 8;
/// Of the keys that `search_keys` makes.
const KEY_CHARACTERS: usize = 3;
const ID_CHARACTERS: usize = 8;

const EACH_ENDING: &str = "SELECT id FROM unnest('{completed,failed,cancelled}'::text[]) ending, LATERAL";
const CANDIDATES: &str = "
    SELECT id FROM tasks WHERE status = ANY ('{completed,failed,cancelled}')
    AND search_keys(tenant_id, id, title, run ->> 'ticket_id') @@";

/// Under the C locale, Postgres would fold only ASCII.
fn cases(character: char) -> impl Iterator<Item = char> {
    [character].into_iter().chain(character.to_lowercase().take(1)).chain(character.to_uppercase().take(1))
}

/// A regular expression for exactly that text.
pub(super) fn in_any_case(text: &str) -> String {
    let class = |it| String::from_iter(cases(it).map(|case| format!("\\U{:08x}", u32::from(case))));
    text.chars().map(|it| format!("[{}]", class(it))).collect()
}

/// In lower case, if it could be the beginning or the end of an id.
fn as_part_of_an_id(word: &str) -> Option<String> {
    let fits = word.len() >= ID_CHARACTERS && word.chars().all(|it| it.is_ascii_hexdigit() || it == '-');
    fits.then(|| word.to_ascii_lowercase())
}

/// A `tsquery` that the keys of every task with these words satisfy.
fn query(tenant: TenantId, words: &[String]) -> String {
    let mark = format!("{:08x}", tenant.0.as_u128() & 0xFFFF_FFFF);
    let key = |text: &str| format!("'{mark}{}'", text.replace('\\', "\\\\").replace('\'', "''"));
    let any_key = |characters: &[char]| {
        let spellings = characters.iter().fold(BTreeSet::from([String::new()]), |so_far, next| {
            let longer =
                |case: char| so_far.iter().map(move |start| format!("{start}{}", case.to_ascii_lowercase()));
            cases(*next).flat_map(longer).collect()
        });
        let ending = if characters.len() < KEY_CHARACTERS { ":*" } else { "" };
        format!("({})", Vec::from_iter(spellings.iter().map(|it| key(it) + ending)).join(" | "))
    };
    let of_word = |word: &String| {
        let characters = Vec::from_iter(word.chars());
        let windows = characters.windows(characters.len().clamp(1, KEY_CHARACTERS));
        let stride = windows.len().div_ceil(MOST_KEYS).max(1);
        let in_text = Vec::from_iter(windows.rev().step_by(stride).map(any_key)).join(" & ");
        let ends = as_part_of_an_id(word).map(|id| {
            let [first, last] =
                [&id[..ID_CHARACTERS], &id[id.len() - ID_CHARACTERS..]].map(|end| key(&format!("I{end}")));
            format!(" | {first} | {last}")
        });
        format!("({in_text}{})", ends.unwrap_or_default())
    };
    // A short word stands for many keys, so it is used only for want of a longer one.
    let is_whole = |word: &&String| word.chars().count() >= KEY_CHARACTERS;
    let has_whole = words.iter().any(|word| is_whole(&word));
    Vec::from_iter(words.iter().filter(|word| is_whole(word) == has_whole).take(MOST_KEYS).map(of_word))
        .join(" & ")
}

impl Listing<'_> {
    pub(super) fn with_word(mut self, word: &str) -> Self {
        self.sql
            .push(" AND (concat(item.title, ' #', item.run ->> 'ticket_id') ~ ")
            .push_bind(in_any_case(word));
        if let Some(part) = as_part_of_an_id(word) {
            self.sql
                .push(" OR item.id::text LIKE ANY(")
                .push_bind([format!("{part}%"), format!("%{part}")])
                .push(")");
        }
        self.sql.push(")");
        self
    }

    /// Keeps to the stretch in which neither the `live` tasks nor those of any ending number more than `newest`.
    /// Each ending's tasks are gone through only until they would fill the page.
    fn among_newest(
        mut self,
        newest: u32,
        filter: &TaskFilter,
        paging: Paging<TaskId>,
        live: &[Uuid],
    ) -> Self {
        let (older, live) = live.split_at(live.len().saturating_sub(newest as usize));
        let after = paging.after.unwrap_or(TaskId::MAX).0;
        // Asked for `status = ending`, Postgres may go through all tasks by their ids.
        let newest_first = |listing: &mut Self| {
            listing
                .sql
                .push(" FROM tasks WHERE tenant_id = $1 AND status >= ending AND (status, id) < (ending, ");
            listing.sql.push_bind(after).push(") ORDER BY status DESC, id DESC");
        };
        self.sql.push(" AND item.id = ANY(ARRAY(SELECT id FROM (SELECT unnest(").push_bind(live.to_vec());
        self.sql.push(format_args!(") AS id UNION ALL {EACH_ENDING} (SELECT id FROM (SELECT *"));
        newest_first(&mut self);
        self.sql.push(format_args!(" LIMIT {newest}) item WHERE true"));
        self = self.of_tasks(TaskFilter { metadata: Vec::new(), ..filter.clone() });
        let enough = filter.metadata.is_empty().then_some(i64::from(paging.limit) + 1);
        self.sql.push(" LIMIT ").push_bind(enough).push(") found) candidate WHERE id > greatest(");
        self.sql.push_bind(older.last().copied().unwrap_or_default());
        self.sql.push(format_args!(", ({EACH_ENDING} (SELECT id"));
        newest_first(&mut self);
        self.sql.push(format_args!(" OFFSET {newest} LIMIT 1) unreached ORDER BY id DESC LIMIT 1))))"));
        self
    }
}

/// At least those that have the word, the oldest first.
fn live_with(word: &str, tenant_state: &TenantState) -> Vec<Uuid> {
    let (pattern, part) = (Regex::new(&in_any_case(word)).ok(), as_part_of_an_id(word));
    let is_in = |text: &str| pattern.as_ref().is_none_or(|pattern| pattern.is_match(text));
    let is_in_id = |part: &String, id: Uuid| {
        id.hyphenated().encode_lower(&mut Uuid::encode_buffer()).contains(part.as_str())
    };
    let has_it = |task: &&Arc<Task>| {
        word == "#"
            || is_in(&task.title)
            || task.run.as_ref().is_some_and(|run| is_in(&format!("#{}", run.ticket_id)))
            || part.as_ref().is_some_and(|part| is_in_id(part, task.id.0))
    };
    // The kernel may leave a short request waiting behind this thread, even beside an idle core.
    let give_way = |(place, task)| {
        if place % LIVE_AT_ONCE == LIVE_AT_ONCE - 1 {
            std::thread::yield_now();
        }
        task
    };
    tenant_state.live_tasks().enumerate().map(give_way).filter(has_it).map(|task| task.id.0).collect()
}

impl Scope<'_> {
    /// Gives what [`Self::tasks`] does. All that is added here only tells Postgres where to look.
    pub async fn search(
        self,
        filter: TaskFilter,
        paging: Paging<TaskId>,
        tenant_state: Arc<TenantState>,
    ) -> Result<Page<(Task, Brief)>, Error> {
        let longest = filter.words.iter().max_by_key(|word| word.len()).cloned();
        let Some(longest) = longest.filter(|_| !filter.has_few_candidates()) else {
            return self.tasks(filter, paging).await;
        };
        let listing = || self.tasks_after(filter.clone(), paging.after);
        let seq = tenant_state.seq;
        let as_of_then = |page: Page<_>| Page { as_of_seq: page.as_of_seq.min(seq), ..page };
        let mut live = {
            // So that a tenant's share of the connections bounds this work too.
            let _share = self.for_list().await?;
            spawn_blocking(move || live_with(&longest, &tenant_state)).await.map_err(|_| Error::Crowded)?
        };
        live.retain(|id| paging.after.is_none_or(|after| *id < after.0));
        for newest in NEWEST {
            let among = listing().among_newest(newest, &filter, paging, &live);
            let page = among.page_of_readable("item.id DESC", paging.limit).await?;
            if page.has_more {
                return Ok(as_of_then(page));
            }
            if page.items.len() * ((NEWEST[1] / newest) as usize) < paging.limit as usize {
                break;
            }
        }
        let (query, mut listing) = (query(self.tenant, &filter.words), listing());
        let count = format!("SELECT count(*) FROM ({CANDIDATES} $1::tsquery LIMIT {MAX_CANDIDATES}) found");
        let count = sqlx::query_scalar::<_, i64>(sqlx::AssertSqlSafe(count)).bind(&query).persistent(false);
        if count.fetch_one(&mut *self.for_list().await?).await? < MAX_CANDIDATES {
            listing.sql.push(format_args!(" AND item.id = ANY(ARRAY({CANDIDATES} ")).push_bind(query);
            listing.sql.push("::tsquery) || ").push_bind(live).push(")");
        }
        listing.page_of_readable("item.id DESC", paging.limit).await.map(as_of_then)
    }
}
