//! A tenant's queued tasks, in one line for each set of labels. A pool never looks at a line that it cannot take.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use chrono::TimeDelta;
use imbl::{OrdMap, OrdSet};

use super::index::unstartable;
use super::tenant::TenantState;
use crate::base::Timestamp;
use crate::base::ids::TaskId;
use crate::base::names::Name;
use crate::base::status::Status;
use crate::model::task::{Lane, Priority, Task};
use crate::protocol::remote::Offer;

/// A long queue is reviewed in short goes, so that no commit grows with it and others' commands come between.
const REVIEWED_AT_ONCE: usize = 20;
const REVIEW_EVERY: TimeDelta = TimeDelta::milliseconds(20);

/// In order, and each once.
type Labels = Arc<[Name]>;

#[derive(Debug, Clone, Default)]
pub(super) struct Queue {
    places: OrdSet<(Lane, Labels, Priority, TaskId)>,
    /// Of the tasks that have any, as they were when each took its place.
    labels: OrdMap<TaskId, Labels>,
}

/// A pass through the queue that is under way.
#[derive(Debug, Clone, Copy)]
pub(super) struct Review {
    /// When it goes on.
    pub at: Timestamp,
    from: TaskId,
    /// Whether something has changed for the tasks that it has passed. To start again at once could leave the last unreached.
    is_due_again: bool,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn insert(&mut self, task: &Task, labels: Vec<Name>) {
        let labels = match labels.is_empty() {
            true => Labels::default(),
            false => BTreeSet::from_iter(labels).into_iter().collect(),
        };
        self.labels.extend((!labels.is_empty()).then(|| (task.id, Arc::clone(&labels))));
        self.places.insert((Lane::of(task), labels, task.priority, task.id));
    }

    pub fn remove(&mut self, task: &Task) {
        let labels = self.labels.remove(&task.id).unwrap_or_default();
        self.places.remove(&(Lane::of(task), labels, task.priority, task.id));
    }

    pub fn all(&self, lane: Lane) -> impl Iterator<Item = TaskId> {
        self.starting_at(lane, Labels::default()).map(|(_, place)| place.1)
    }

    /// By priority and then age, of those that need no label but the `offered`. It looks only so `deep` into a line.
    pub fn first(
        &self,
        lane: Lane,
        offered: &BTreeSet<Name>,
        deep: usize,
        is_free: impl Fn(TaskId) -> bool,
    ) -> Option<TaskId> {
        // A set of labels is extended only while some line's begin with it.
        let (mut beginnings, mut heads) = (vec![Labels::default()], Vec::new());
        while let Some(labels) = beginnings.pop() {
            let mut rest = self.starting_at(lane, Arc::clone(&labels)).peekable();
            if rest.peek().is_some_and(|(next, _)| next.starts_with(&labels)) {
                let mut line = rest.take_while(|(of, _)| **of == labels).take(deep).map(|(_, place)| place);
                heads.extend(line.find(|(_, id)| is_free(*id)));
                let later = offered.range::<Name, _>((labels.last().map_or(Unbounded, Excluded), Unbounded));
                beginnings.extend(later.map(|label| labels.iter().chain([label]).cloned().collect()));
            }
        }
        heads.into_iter().min().map(|(_, id)| id)
    }

    fn starting_at(&self, lane: Lane, labels: Labels) -> impl Iterator<Item = (&Labels, (Priority, TaskId))> {
        let rest = self.places.range((lane, labels, Priority::Critical, TaskId::MIN)..);
        rest.map_while(move |(of, labels, priority, id)| (*of == lane).then_some((labels, (*priority, *id))))
    }
}

impl TenantState {
    pub(crate) fn queue_length(&self) -> usize {
        self.queue.places.len()
    }

    pub fn queued(&self, lane: Lane) -> impl Iterator<Item = TaskId> {
        self.queue.all(lane)
    }

    /// The next that such a pool may take.
    pub fn first_queued(
        &self,
        lane: Lane,
        offer: &Offer,
        is_free: impl Fn(&Task) -> bool,
    ) -> Option<&Arc<Task>> {
        // Until a review has reached it, a task may stand in the wrong line, and so may thousands behind it.
        let deep = if self.review.is_some() { REVIEWED_AT_ONCE } else { usize::MAX };
        let fits = |task: &Task| self.review.is_none() || offer.fits(&self.tenant, &self.worker_labels(task));
        let is_free = |id| self.tasks.get(&id).is_some_and(|task| is_free(task) && fits(task));
        self.tasks.get(
            &offer.serves(&self.tenant).then(|| self.queue.first(lane, &offer.labels, deep, is_free))??,
        )
    }

    /// Takes it out of its line, and sets the timer that fails it. Any change to the task undoes both.
    pub(crate) fn set_unstartable(&mut self, task: &Task) {
        self.queue.remove(task);
        self.index.insert(unstartable(task.id));
    }

    /// For when the labels that are needed or offered have changed.
    pub(super) fn call_for_review(&mut self) {
        let first = Review { at: Timestamp::UNIX_EPOCH, from: TaskId::MIN, is_due_again: false };
        let Review { at, from, .. } = self.review.unwrap_or(first);
        if !self.queue.is_empty() {
            self.set_review(Some(Review { at, from, is_due_again: from != TaskId::MIN }));
        }
    }

    /// Moves the review on, and puts those that it passes into the right lines.
    pub(crate) fn next_to_review(&mut self, now: Timestamp) -> Vec<Arc<Task>> {
        let Some(Review { from, is_due_again, .. }) = self.review else { return Vec::new() };
        let queued =
            self.tasks.range(from..).map(|(_, task)| task).filter(|task| task.status == Status::Assigned);
        let (mut few, at) = (Vec::from_iter(queued.take(REVIEWED_AT_ONCE + 1).cloned()), now + REVIEW_EVERY);
        let next = match few.drain(REVIEWED_AT_ONCE.min(few.len())..).next() {
            Some(next) => Some(Review { at, from: next.id, is_due_again }),
            None => is_due_again.then_some(Review { at, from: TaskId::MIN, is_due_again: false }),
        };
        self.set_review(next);
        few.iter().for_each(|task| self.put_task(Arc::clone(task)));
        few
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use uuid::Uuid;

    use super::*;

    fn names(bits: u128) -> impl Iterator<Item = Name> {
        ["a", "b", "c", "d"]
            .into_iter()
            .enumerate()
            .filter(move |(n, _)| bits >> n & 1 == 1)
            .map(|(_, it)| Name::known(it))
    }

    #[test]
    fn a_pool_finds_its_oldest_task_and_looks_at_none_that_it_cannot_take() {
        // A task's id is its set of labels, so that the oldest has most.
        let id = |bits: u128| TaskId(Uuid::from_u128(16 - bits));
        for queued in [0xFFFF_u16, 0x8000, 0x1248, 0x0421, 0xAAAA] {
            let sets = || (0..16).filter(|bits| queued >> bits & 1 == 1);
            let places =
                sets().map(|bits| (Lane::Jobs, names(bits).collect::<Labels>(), Priority::Low, id(bits)));
            let queue = Queue { places: places.collect(), ..Queue::default() };
            for offered in 0..16 {
                let (labels, looks) = (names(offered).collect(), Cell::new(0));
                let first =
                    queue.first(Lane::Jobs, &labels, usize::MAX, |_| looks.replace(looks.get() + 1) < 16);

                let fitting = || sets().filter(|bits| bits & !offered == 0);
                assert_eq!((first, looks.get()), (fitting().max().map(id), fitting().count()));
                assert_eq!(queue.first(Lane::Agents, &labels, usize::MAX, |_| true), None);
            }
        }
    }
}
