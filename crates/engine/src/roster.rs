//! Who has a worker, and whose turn is next.

use std::collections::{BTreeMap, HashMap};

use domain::host::{Attempt, Job};
use domain::ids::{TaskId, TenantId};
use domain::{Board, Lane, State};

/// The most attempts that may run at once in each lane.
#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    pub agents: usize,
    pub jobs: usize,
}

pub struct Roster {
    capacity: Capacity,
    running: BTreeMap<TaskId, (Attempt, Lane)>,
    /// Of the turns among them, by turn.
    sessions: HashMap<TaskId, TaskId>,
    by_lane: HashMap<Lane, usize>,
    by_tenant: HashMap<(TenantId, Lane), Share>,
    turns: u64,
}

/// The lesser share is served first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Share {
    running: usize,
    last_turn: u64,
}

impl Roster {
    pub fn new(capacity: Capacity) -> Self {
        Self {
            capacity,
            running: BTreeMap::new(),
            sessions: HashMap::new(),
            by_lane: HashMap::new(),
            by_tenant: HashMap::new(),
            turns: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.running.len()
    }

    pub fn attempts(&self) -> impl Iterator<Item = Attempt> {
        self.running.values().map(|(attempt, _)| *attempt)
    }

    pub fn has(&self, attempt: Attempt) -> bool {
        self.running.get(&attempt.task).is_some_and(|(running, _)| *running == attempt)
    }

    pub fn add(&mut self, job: &Job, lane: Lane) {
        let attempt = job.attempt;
        self.sessions.extend(job.task.session_id.map(|session| (attempt.task, session)));
        self.turns += 1;
        self.running.insert(attempt.task, (attempt, lane));
        *self.by_lane.entry(lane).or_default() += 1;
        let share = self.by_tenant.entry((attempt.tenant, lane)).or_default();
        *share = Share { running: share.running + 1, last_turn: self.turns };
    }

    pub fn remove(&mut self, attempt: Attempt) {
        if self.has(attempt)
            && let Some((_, lane)) = self.running.remove(&attempt.task)
        {
            self.sessions.remove(&attempt.task);
            self.by_lane.entry(lane).and_modify(|running| *running -= 1);
            self.by_tenant.entry((attempt.tenant, lane)).and_modify(|share| share.running -= 1);
        }
    }

    pub fn has_room(&self, lane: Lane) -> bool {
        let capacity = if lane == Lane::Agents { self.capacity.agents } else { self.capacity.jobs };
        self.by_lane.get(&lane).copied().unwrap_or(0) < capacity
    }

    /// The first task of the tenant that runs least in this lane, or has waited longest among equals.
    pub fn next(&self, state: &State, lane: Lane, passed_over: &[TaskId]) -> Option<(TenantId, TaskId)> {
        let candidates = state
            .boards_with_backlog()
            .filter(|board| state.may_work(board) && self.is_below_ceiling(board))
            .filter_map(|board| {
                let is_free = |task: &TaskId| !self.is_occupied(board, *task) && !passed_over.contains(task);
                Some((board.tenant.id, board.queued(lane).find(is_free)?))
            });
        candidates.min_by_key(|(tenant, _)| self.share(*tenant, lane))
    }

    /// Whether `tenant` should give up an agent's worker to one that has fewer.
    pub fn should_yield(&self, state: &State, tenant: TenantId) -> bool {
        let running = |tenant| self.share(tenant, Lane::Agents).running;
        !self.has_room(Lane::Agents)
            && self.next(state, Lane::Agents, &[]).is_some_and(|(other, _)| running(other) < running(tenant))
    }

    /// A task's last worker, or that of the turn before it, may still be winding down in its workspace.
    fn is_occupied(&self, board: &Board, task: TaskId) -> bool {
        let is_in_use = |session| self.sessions.values().any(|other| *other == session);
        self.running.contains_key(&task)
            || board.task(task).is_ok_and(|task| task.session_id.is_some_and(is_in_use))
    }

    fn is_below_ceiling(&self, board: &Board) -> bool {
        let (tenant, terms) = (board.tenant.id, &board.tenant.terms.value);
        let running = self.share(tenant, Lane::Agents).running + self.share(tenant, Lane::Jobs).running;
        terms.max_workers.is_none_or(|most| running < most.get() as usize)
    }

    fn share(&self, tenant: TenantId, lane: Lane) -> Share {
        self.by_tenant.get(&(tenant, lane)).copied().unwrap_or_default()
    }
}
