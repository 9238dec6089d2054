//! How large a decision is, counted in visits to tasks, approvals and definitions.
//!
//! A loop whose length a user chooses counts its turns here. Past the limit the rules are hurried to an end, and
//! whatever they come to is thrown away.

use std::cell::Cell;
use std::sync::Arc;

use super::draft::{Draft, Ruled};
use crate::base::ids::TaskId;
use crate::base::refusal::Refusal;
use crate::model::task::Task;

/// To look at so many takes about as long as to change and store one.
const GLANCES_PER_VISIT: usize = 64;
/// To load or store so much does too.
pub const BYTES_PER_VISIT: usize = 2 << 10;

pub(crate) struct Visits {
    made: Cell<usize>,
    most: usize,
}

impl Visits {
    pub fn up_to(most: usize) -> Self {
        Self { made: Cell::new(0), most }
    }

    pub fn made(&self) -> usize {
        self.made.get()
    }

    pub fn are_too_many(&self) -> bool {
        self.made() > self.most
    }
}

impl Draft {
    pub fn visit(&self) -> Ruled {
        self.count_as_visited(1)
    }

    pub fn glance_at(&self, count: usize) -> Ruled {
        self.count_as_visited(count / GLANCES_PER_VISIT)
    }

    /// For a write that cannot be refused. The next visit is.
    pub fn count_write(&self, bytes: usize) {
        _ = self.count_as_visited(1 + bytes / BYTES_PER_VISIT);
    }

    pub fn count_as_visited(&self, count: usize) -> Ruled {
        self.visits.made.set(self.visits.made() + count);
        match self.visits.are_too_many() {
            true => Err(Refusal::WrongState("the decision is large".to_owned())),
            false => Ok(()),
        }
    }

    pub fn live_tasks(&self) -> impl Iterator<Item = &Arc<Task>> {
        let may_look = self.glance_at(self.tenant_state.tasks.len()).is_ok();
        may_look.then(|| self.tenant_state.live_tasks()).into_iter().flatten()
    }

    pub fn live_ids(&self, is_wanted: impl Fn(&Task) -> bool) -> Vec<TaskId> {
        self.live_tasks().filter(|task| is_wanted(task)).map(|task| task.id).collect()
    }

    /// The task, then its descendants.
    pub fn subtree(&self, id: TaskId) -> Ruled<Vec<TaskId>> {
        self.tenant_state.descent(id).map(|id| self.visit().map(|()| id)).collect()
    }
}
