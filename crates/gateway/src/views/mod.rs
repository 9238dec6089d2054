//! What the API shows of each resource. These types are the public contract; the domain's may change.

mod approvals;
mod configuration;
mod evolve;
mod feed;
mod memory;
mod messages;
mod money;
mod receipts;
mod runs;
mod server;
mod sessions;
mod sources;
mod squads;
mod tasks;
mod workflows;

use serde::{Deserialize, Serialize};
use store::Paging;
use utoipa::ToSchema;

pub use approvals::*;
pub use configuration::*;
pub use evolve::*;
pub use feed::*;
pub use memory::*;
pub use messages::*;
pub use money::*;
pub use receipts::{ProofKeyView, Receipt, ReceiptView};
pub use runs::*;
pub use server::*;
pub use sessions::*;
pub use sources::*;
pub use squads::*;
pub use tasks::*;
pub use workflows::*;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    #[schema(required)]
    pub next_cursor: Option<String>,
    /// The feed position that the page reflects. Subscribe with it as `after`.
    pub as_of_seq: u64,
}

impl<T> Page<T> {
    pub fn of<S>(page: store::Page<S>, cursor: impl Fn(&S) -> String, view: impl Fn(&S) -> T) -> Self {
        let next_cursor = page.items.last().filter(|_| page.has_more).map(cursor);
        Self { items: page.items.iter().map(view).collect(), next_cursor, as_of_seq: page.as_of_seq }
    }

    /// A page of things in memory, which come in the order of their keys.
    pub fn slice(keyed: impl Iterator<Item = (String, T)>, paging: Paging<String>, as_of_seq: u64) -> Self {
        let mut rest = keyed.filter(|(key, _)| paging.after.as_ref().is_none_or(|after| key > after));
        let (mut keys, items): (Vec<String>, Vec<T>) = rest.by_ref().take(paging.limit as usize).unzip();
        Self { items, next_cursor: rest.next().and_then(|_| keys.pop()), as_of_seq }
    }
}
