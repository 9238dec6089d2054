//! The agent loop and its tools. A model's reply is only a request: the engine rules on every
//! call and holds every price, and this crate carries out what it is allowed.
//!
//! It reaches the server only through `Host`, and so knows no database and no master key.

mod ending;
mod link;
mod opening;
mod session;
mod tools;
mod transcript;

use std::sync::Arc;

use llm::Providers;
use workspace::Workspaces;

pub use link::{Halt, Link};
pub use session::run;

/// What every job on a worker shares.
#[derive(Clone)]
pub struct Equipment {
    pub providers: Arc<Providers>,
    pub workspaces: Arc<Workspaces>,
}
