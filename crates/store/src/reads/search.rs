//! Finding tasks by words. A common word is found among the newest, and a rare one by the index `tasks_by_words`.

use std::collections::BTreeSet;

use domain::base::ids::{TaskId, TenantId};
use domain::model::task::{Brief, Task};

use super::{Listing, Page, Paging, Scope, board};
use crate::Error;

/// How many of the newest tasks are gone through first, and then if the page would fill among those.
const NEWEST: [u32; 2] = [1000, 10_000];
/// Past this a word is so common that going through the tasks in order is quicker.
const MAX_CANDIDATES: i64 = 20_000;
/// More of a word, or more words, would narrow the candidates little.
const MOST_KEYS: usize = 8;
/// Of the keys that `search_keys` makes.
const KEY_CHARACTERS: usize = 3;
const ID_CHARACTERS: usize = 8;

const CANDIDATES: &str = "
    SELECT id FROM tasks WHERE status = ANY ('{completed,failed,cancelled}')
    AND search_keys(tenant_id, id, title, run ->> 'ticket_id') @@";

/// Under the C locale, Postgres would fold only ASCII.
fn cases(character: char) -> impl Iterator<Item = char> {
    [character].into_iter().chain(character.to_lowercase().take(1)).chain(character.to_uppercase().take(1))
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
    let in_any_case = |characters: &[char]| {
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
        let in_text = Vec::from_iter(windows.rev().step_by(stride).map(in_any_case)).join(" & ");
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
        let class = |it| {
            format!("[{}]", cases(it).map(|case| format!("\\U{:08x}", u32::from(case))).collect::<String>())
        };
        let pattern: String = word.chars().map(class).collect();
        self.sql.push(" AND (concat(item.title, ' #', item.run ->> 'ticket_id') ~ ").push_bind(pattern);
        if let Some(part) = as_part_of_an_id(word) {
            self.sql
                .push(" OR item.id::text LIKE ANY(")
                .push_bind([format!("{part}%"), format!("%{part}")])
                .push(")");
        }
        self.sql.push(")");
        self
    }
}

impl<'a> Scope<'a> {
    /// `listing` has the whole filter. What is added here only tells Postgres where to look.
    pub(super) async fn search(
        self,
        listing: impl Fn() -> Listing<'a>,
        words: &[String],
        paging: Paging<TaskId>,
    ) -> Result<Page<(Task, Brief)>, Error> {
        for newest in NEWEST {
            let mut among = listing();
            among.sql.push(" AND item.id = ANY(ARRAY(SELECT id FROM tasks WHERE tenant_id = $1");
            among = among.and("id <", paging.after.map(|id| id.0));
            among.sql.push(format_args!(" ORDER BY id DESC LIMIT {newest}))"));
            let page = among.page_of_readable("item.id DESC", paging.limit).await?;
            if page.has_more {
                return Ok(page);
            }
            if page.items.len() * ((NEWEST[1] / newest) as usize) < paging.limit as usize {
                break;
            }
        }
        let (query, mut listing) = (query(self.tenant, words), listing());
        let count = format!("SELECT count(*) FROM ({CANDIDATES} $1::tsquery LIMIT {MAX_CANDIDATES}) found");
        let count = sqlx::query_scalar::<_, i64>(sqlx::AssertSqlSafe(count)).bind(&query).persistent(false);
        if count.fetch_one(&mut *self.for_list().await?).await? < MAX_CANDIDATES {
            listing.sql.push(format_args!(" AND item.id = ANY(ARRAY({CANDIDATES} ")).push_bind(query);
            listing
                .sql
                .push("::tsquery UNION ALL SELECT id FROM tasks WHERE tenant_id = $1 AND status = ANY(");
            listing.sql.push_bind(board::statuses(false)).push(")))");
        }
        listing.page_of_readable("item.id DESC", paging.limit).await
    }
}
