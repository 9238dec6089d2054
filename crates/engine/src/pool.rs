//! One pool of workers, as the engine knows it: the server's own, or one that has dialled in.

use std::collections::BTreeSet;
use std::time::Duration;

use domain::base::ids::{TenantId, WorkerId};
use domain::model::task::Lane;
use domain::protocol::host::{Attempt, Order};
use domain::protocol::remote::{Capacity, Offer};
use slots::Reserve;
use tokio::sync::mpsc;
use tokio::time::Instant;

pub struct Joining {
    pub id: WorkerId,
    pub offer: Offer,
    /// That it still holds.
    pub attempts: BTreeSet<Attempt>,
    pub is_draining: bool,
    /// Either end hangs up by dropping its own.
    pub orders: mpsc::Sender<Order>,
}

#[derive(Debug, Clone)]
pub struct PoolStatus {
    pub offer: Offer,
    pub busy: Capacity,
    pub is_remote: bool,
    pub is_connected: bool,
    pub is_draining: bool,
}

#[derive(Default)]
pub struct Pool {
    pub offer: Offer,
    busy: Capacity,
    reserve: Reserve,
    orders: Option<mpsc::Sender<Order>>,
    absent_since: Option<Instant>,
    pub is_draining: bool,
    /// It still holds attempts that were given up for lost. New work could meet them in a workspace.
    pub has_strays: bool,
}

impl Pool {
    pub fn own(offer: Offer, orders: mpsc::Sender<Order>) -> Self {
        Self { offer, orders: Some(orders), ..Self::default() }
    }

    pub fn awaited() -> Self {
        Self { absent_since: Some(Instant::now()), ..Self::default() }
    }

    pub fn connect(&mut self, Joining { offer, is_draining, orders, .. }: &Joining, has_strays: bool) {
        *self = Self {
            busy: self.busy,
            reserve: self.reserve,
            is_draining: *is_draining,
            has_strays,
            ..Self::own(offer.clone(), orders.clone())
        };
    }

    pub fn hang_up(&mut self) {
        self.orders = None;
    }

    pub fn line(&self) -> Option<&mpsc::Sender<Order>> {
        self.orders.as_ref().filter(|orders| !orders.is_closed())
    }

    /// Counted from when that was first noticed.
    pub fn absence(&mut self) -> Option<Duration> {
        self.line().is_none().then(|| self.absent_since.get_or_insert_with(Instant::now).elapsed())
    }

    pub fn busy_in(&mut self, lane: Lane) -> &mut usize {
        if lane == Lane::Agents { &mut self.busy.agents } else { &mut self.busy.jobs }
    }

    pub fn is_idle(&self) -> bool {
        self.busy == Capacity::default()
    }

    pub fn seat(&mut self, tenant: TenantId, lane: Lane) {
        self.reserve.meet(tenant);
        *self.busy_in(lane) += 1;
    }

    /// For a tenant that has so many workers in that lane.
    pub fn has_room(&self, lane: Lane, held: usize) -> bool {
        self.reserve.admits(self.offer.capacity.of(lane), self.busy.of(lane), held)
    }

    pub fn takes_work(&self) -> bool {
        self.line().is_some() && !self.is_draining && !self.has_strays
    }

    /// In thousandths.
    pub fn load(&self, lane: Lane) -> usize {
        1000 * self.busy.of(lane) / self.offer.capacity.of(lane).max(1)
    }

    /// `None` for one that takes no work, or has yet to say what it is.
    pub fn status(&self, is_remote: bool) -> Option<PoolStatus> {
        let Self { busy, is_draining, .. } = *self;
        (self.offer.capacity != Capacity::default()).then(|| PoolStatus {
            offer: self.offer.clone(),
            busy,
            is_remote,
            is_connected: self.line().is_some(),
            is_draining,
        })
    }
}
