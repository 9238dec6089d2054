//! Which pools there are, who has a worker in them, and whose turn is next.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use domain::base::ids::{TaskId, TenantId, WorkerId, WorkspaceId};
use domain::model::task::{Lane, Task};
use domain::protocol::command::Pressure;
use domain::protocol::host::{Attempt, Order};
use domain::protocol::remote::Offer;
use domain::protocol::report::Exit;
use domain::{State, TenantState};
use tokio::sync::mpsc;

use crate::pool::{Joining, Pool, PoolStatus};

/// Past this they are all forgotten, which costs each workspace a checkout at most.
const MAX_REMEMBERED_WORKSPACES: usize = 50_000;

/// `None` is the server's own.
pub type PoolId = Option<WorkerId>;

pub struct Roster {
    pools: BTreeMap<PoolId, Pool>,
    running: BTreeMap<Attempt, Seat>,
    by_tenant: HashMap<(TenantId, Lane), Share>,
    /// Where each was last worked in, and so is checked out and set up.
    workspaces: HashMap<WorkspaceId, PoolId>,
    turns: u64,
}

struct Seat {
    pool: PoolId,
    lane: Lane,
    session: Option<TaskId>,
    /// Its pool has come back without it, so its order was lost on the way.
    is_unclaimed: bool,
}

/// What gets no worker in this batch.
#[derive(Default)]
pub struct PassedOver {
    pub tasks: Vec<TaskId>,
    pub tenants: Vec<TenantId>,
}

/// The lesser share is served first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Share {
    running: usize,
    last_turn: u64,
}

impl Roster {
    pub fn new(own: Pool) -> Self {
        let (running, by_tenant, workspaces, turns) = Default::default();
        Self { pools: [(None, own)].into(), running, by_tenant, workspaces, turns }
    }

    pub fn statuses(&self) -> Vec<PoolStatus> {
        self.pools.iter().filter_map(|(id, pool)| pool.status(id.is_some())).collect()
    }

    /// Of the pools that are connected.
    pub fn offers(&self) -> impl Iterator<Item = &Offer> + Clone {
        self.pools.values().filter(|pool| pool.line().is_some()).map(|pool| &pool.offer)
    }

    pub fn attempts(&self) -> impl Iterator<Item = Attempt> {
        self.running.keys().copied()
    }

    pub fn has(&self, attempt: Attempt) -> bool {
        self.running.contains_key(&attempt)
    }

    pub fn is_own_and_draining(&self, attempt: Attempt) -> bool {
        self.running.get(&attempt).is_some_and(|seat| seat.pool.is_none())
            && self.pools.get(&None).is_some_and(|own| own.is_draining)
    }

    /// A pool that is not known is one that an earlier engine had, and is waited for.
    pub fn add(&mut self, attempt: Attempt, task: &Task, pool: PoolId) {
        let lane = Lane::of(task);
        self.turns += 1;
        self.running.insert(attempt, Seat { pool, lane, session: task.session_id, is_unclaimed: false });
        self.pools.entry(pool).or_insert_with(Pool::awaited).seat(attempt.tenant, lane);
        let share = self.by_tenant.entry((attempt.tenant, lane)).or_default();
        *share = Share { running: share.running + 1, last_turn: self.turns };
        if self.workspaces.len() >= MAX_REMEMBERED_WORKSPACES {
            self.workspaces.clear();
        }
        self.workspaces.extend((self.pools.len() > 1).then_some((task.workspace.id, pool)));
    }

    pub fn remove(&mut self, attempt: Attempt) {
        if let Some(Seat { pool, lane, .. }) = self.running.remove(&attempt) {
            self.pools.entry(pool).and_modify(|pool| *pool.busy_in(lane) -= 1);
            self.by_tenant.entry((attempt.tenant, lane)).and_modify(|share| share.running -= 1);
        }
    }

    /// Returns the attempts that it holds and that are no longer its own.
    pub fn join(&mut self, joining: &Joining) -> BTreeSet<Attempt> {
        let mut strays = joining.attempts.clone();
        for (attempt, seat) in self.running.iter_mut().filter(|(_, seat)| seat.pool == Some(joining.id)) {
            seat.is_unclaimed = !strays.remove(attempt);
        }
        self.pools.entry(Some(joining.id)).or_insert_with(Pool::awaited).connect(joining, !strays.is_empty());
        strays
    }

    pub fn pool(&mut self, id: PoolId) -> Option<&mut Pool> {
        self.pools.get_mut(&id)
    }

    /// Hangs up on the remote pools. They dial whichever server leads next, and the rows say what they have.
    pub fn forget_remote(&mut self) {
        let remote: Vec<Attempt> = self
            .running
            .iter()
            .filter(|(_, seat)| seat.pool.is_some())
            .map(|(attempt, _)| *attempt)
            .collect();
        remote.into_iter().for_each(|attempt| self.remove(attempt));
        self.pools.retain(|id, _| id.is_none());
    }

    /// The attempts that nobody is working on. A pool may be out of touch for `grace`.
    pub fn abandoned(&mut self, grace: Duration) -> Vec<(Attempt, Exit)> {
        self.pools.retain(|id, pool| id.is_none() || pool.absence().is_none() || !pool.is_idle());
        let mut is_lost = |id: PoolId| {
            id.is_some() && self.pools.get_mut(&id).and_then(Pool::absence).is_some_and(|time| time >= grace)
        };
        let exit = |seat: &Seat| if seat.is_unclaimed { Exit::Left } else { Exit::Vanished };
        self.running
            .iter()
            .filter(|(_, seat)| seat.is_unclaimed || is_lost(seat.pool))
            .map(|(attempt, seat)| (*attempt, exit(seat)))
            .collect()
    }

    /// The ways to the pools that an order is for.
    pub fn lines_for(&self, order: &Order) -> Vec<(PoolId, mpsc::Sender<Order>)> {
        let pool_of = |attempt: &Attempt| self.running.get(attempt).map(|seat| seat.pool);
        let is_for = |id: PoolId| match order {
            Order::Start(job) => pool_of(&job.attempt) == Some(id),
            Order::Interrupt(attempt) => pool_of(attempt) == Some(id),
            Order::Tidy(..) | Order::Sweep(_) => true,
        };
        self.pools
            .iter()
            .filter(|(id, _)| is_for(**id))
            .filter_map(|(id, pool)| Some((*id, pool.line()?.clone())))
            .collect()
    }

    /// The next task for which a pool has room, and that pool. It is of the tenant that runs least in this lane,
    /// or has waited longest among equals.
    pub fn next(
        &self,
        state: &State,
        lane: Lane,
        passed_over: &PassedOver,
    ) -> Option<(TenantId, TaskId, PoolId)> {
        let is_free = |task: &Task| !self.is_occupied(task) && !passed_over.tasks.contains(&task.id);
        let served = self.served(state).filter(|it| !passed_over.tenants.contains(&it.tenant.id));
        let candidates = served.filter_map(|tenant_state| {
            let (tenant, held) = (&tenant_state.tenant, self.share(tenant_state.tenant.id, lane).running);
            let open =
                || self.pools.iter().filter(|(_, pool)| pool.takes_work() && pool.has_room(lane, held));
            let firsts = open().filter_map(|(_, pool)| tenant_state.first_queued(lane, &pool.offer, is_free));
            let task = firsts.min_by_key(|task| (task.priority, task.id))?;
            let (labels, last) = (tenant_state.worker_labels(task), self.workspaces.get(&task.workspace.id));
            let fitting = open().filter(|(_, pool)| pool.offer.fits(tenant, &labels));
            let (pool, _) = fitting.min_by_key(|(id, pool)| (Some(*id) != last, pool.load(lane)))?;
            Some((tenant.id, task.id, *pool))
        });
        candidates.min_by_key(|(tenant, ..)| self.share(*tenant, lane))
    }

    /// Why an attempt should give its worker back, if it should.
    pub fn pressure_on(&self, attempt: Attempt, state: &State) -> Option<Pressure> {
        let (id, pool) = self.pools.get_key_value(&self.running.get(&attempt)?.pool)?;
        if pool.is_draining {
            return Some(if id.is_some() { Pressure::WorkerDraining } else { Pressure::Draining });
        }
        let running = |tenant| self.share(tenant, Lane::Agents).running;
        let has_a_better_claim = |other: &TenantState| {
            let held = running(other.tenant.id);
            held < running(attempt.tenant)
                && !pool.has_room(Lane::Agents, held)
                && other.first_queued(Lane::Agents, &pool.offer, |task| !self.is_occupied(task)).is_some()
        };
        self.served(state).any(has_a_better_claim).then_some(Pressure::AnotherTenantWaits)
    }

    /// The tenants that may have something queued, and may be given a worker.
    fn served<'a>(&'a self, state: &'a State) -> impl Iterator<Item = &'a TenantState> {
        let all = state.tenants_with_backlog().map(|tenant_state| &**tenant_state);
        all.filter(|tenant_state| state.may_work(tenant_state) && self.is_below_ceiling(tenant_state))
    }

    /// A task's last worker, or that of the turn before it, may still be winding down in its workspace.
    fn is_occupied(&self, task: &Task) -> bool {
        let attempt = |number| Attempt { tenant: task.tenant_id, task: task.id, number };
        self.running.range(attempt(0)..=attempt(u32::MAX)).next().is_some()
            || task.session_id.is_some() && self.running.values().any(|seat| seat.session == task.session_id)
    }

    fn is_below_ceiling(&self, tenant_state: &TenantState) -> bool {
        let (tenant, terms) = (tenant_state.tenant.id, &tenant_state.tenant.terms.value);
        let running = self.share(tenant, Lane::Agents).running + self.share(tenant, Lane::Jobs).running;
        terms.max_workers.is_none_or(|most| running < most.get() as usize)
    }

    fn share(&self, tenant: TenantId, lane: Lane) -> Share {
        self.by_tenant.get(&(tenant, lane)).copied().unwrap_or_default()
    }
}
