//! What a command comes to: rows, effects and an answer.

use std::sync::Arc;

use uuid::Uuid;

use crate::base::Timestamp;
use crate::base::ids::TaskId;
use crate::protocol::host::Order;
use crate::state::answer::Answer;
use crate::state::changes::Changes;
use crate::state::tenant::TenantState;

/// All that a decision may know of time and chance.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub now: Timestamp,
    /// A fresh UUIDv7. The ids that the decision makes count up in its last 16 bits.
    pub seed: Uuid,
}

/// Nothing in it has happened until it is committed.
#[derive(Debug)]
pub struct Decision {
    /// The tenant's state afterwards.
    pub tenant_state: Arc<TenantState>,
    pub changes: Changes,
    pub notices: Vec<Notice>,
    /// To tasks, approvals and definitions. The time to decide and store it goes with this number.
    pub visits: usize,
    pub answer: Answer,
}

/// An effect, to be released after the commit.
#[derive(Debug, Clone, PartialEq)]
pub enum Notice {
    Order(Order),
    /// The task has ended or needs a person.
    AtRest(TaskId),
}
