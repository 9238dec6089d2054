//! The words that everything else is written in: ids, names, money, limits and refusals.

pub mod access;
pub mod content;
pub mod differences;
pub mod failure;
pub mod ids;
pub mod input;
pub mod limits;
pub mod lock_files;
pub mod money;
pub mod names;
pub mod paths;
pub(crate) mod refusal;
pub mod schema;
pub mod status;
pub mod stored;

pub type Timestamp = chrono::DateTime<chrono::Utc>;
