//! Taskyard's vocabulary and its rules: what a task is, and what each command does to it.
//!
//! This crate never waits, reads a clock, draws a random number or touches the outside world.
//! [`decide`] turns a [`State`] and a [`Command`] into a [`Decision`], which is plain data.
//!
//! Each folder imports only from those before it: `base`, `model`, `protocol`, `state`, `kernel`, `features`, `dispatch`.

pub mod base;
mod dispatch;
mod features;
mod kernel;
pub mod model;
pub mod protocol;
pub mod state;
#[cfg(test)]
mod tests;

pub use base::Timestamp;
pub use base::refusal::Refusal;
pub use dispatch::{decide, decide_within};
pub use kernel::approvals::choices;
pub use protocol::command::Command;
pub use state::decision::{Decision, Moment, Notice};
pub use state::index::Timer;
pub use state::tenant::TenantState;
pub use state::visits::BYTES_PER_VISIT;
pub use state::{Rows, RowsToLoad, State};
