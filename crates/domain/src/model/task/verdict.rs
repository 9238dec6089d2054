//! The engine's answer to a worker. A task keeps its latest, so that a repeated report gets the same.

use serde::{Deserialize, Serialize};

use crate::base::ids::CallId;
use crate::base::money::Microcents;
use crate::model::agent::transcript::ToolResult;
use crate::model::run::tracking::TicketWrites;

/// The engine's answer to an intent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The price is held under this id.
    Ask(CallId),
    /// Only so much is held, and the reply must be limited to fit.
    AskWithin(CallId, Microcents),
    /// For the first few of the calls. The others are ruled on once these have results.
    Call(Vec<Ruling>),
    /// This result is recorded already.
    Acted(Box<ToolResult>),
    /// A ticket update may make these of its writes.
    Tell(TicketWrites),
    Proceed,
    /// Ask again with this warning, which for our own loop is recorded already.
    Warned(String),
    /// Read the comments first.
    Comments,
    /// The task has ended, is parked or is no longer this worker's.
    Stop,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Run,
    /// With what the model is told.
    Deny(String),
    /// An earlier attempt started it.
    OutcomeUnknown,
}
