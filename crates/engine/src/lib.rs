//! The TaskEngine: the one writer. It takes commands from a mailbox, decides them in batches,
//! commits each batch once, and only then releases replies, events and jobs.
//!
//! It knows no SQL, no HTTP and no rule. Storage is behind [`Journal`], and the rules are `domain`'s.

mod actor;
mod ahead;
mod apart;
mod batch;
mod clock;
mod feed;
mod handle;
mod journal;
mod mailbox;
mod pool;
mod roster;

pub use apart::{MOST_VISITS, thread_apart};
pub use clock::{Clock, SystemClock};
pub use feed::{Feed, Published, Subscription, Token};
pub use handle::{Engine, Error, Idempotency, Options, Reply, Standing};
pub use journal::{Commit, Journal, JournalError, Receipt};
pub use pool::{Joining, PoolStatus};
