//! The agent loop and its tools. A model's reply is only a request: the engine rules on every
//! call and holds every price, and this crate carries out what it is allowed.
//!
//! It reaches the server only through `Host`, and so knows no database and no master key.

pub mod baseline;
mod calling;
pub mod checkouts;
pub mod checks;
mod command_lines;
mod compaction;
mod ending;
mod images;
mod instructions;
mod lineup;
mod link;
mod opening;
mod orientation;
pub mod outside;
mod own_loop;
mod preparation;
mod repetition;
mod saving;
mod session;
mod shortening;
mod surroundings;
pub mod templates;
mod tools;
mod transcript;

use std::sync::Arc;

use egress::Guard;
use forge::Forges;
use llm::Providers;
use tokio_util::sync::CancellationToken;
use workspace::Workspaces;

pub use link::{Halt, Link, patiently};
pub use own_loop::run;

/// What every job on a worker shares.
#[derive(Clone)]
pub struct Equipment {
    pub providers: Arc<Providers>,
    pub workspaces: Arc<Workspaces>,
    pub guard: Arc<Guard>,
    pub forges: Arc<Forges>,
    pub shutdown: Shutdown,
}

/// How a drain reaches the steps that it does not wait for.
#[derive(Clone, Default)]
pub struct Shutdown {
    pub model_calls: CancellationToken,
    pub everything: CancellationToken,
    /// Whether the files of a tool that is cut off are made durable. If not, they stay in the folder as after a crash.
    pub saves_workspaces: bool,
}
