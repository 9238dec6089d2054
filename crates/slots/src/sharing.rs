//! A semaphore whose next place goes to the tenant that holds fewest, and not to the longest wait.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use domain::base::ids::TenantId;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{Reserve, Waits};

/// `None` is the server itself.
type Holder = Option<TenantId>;

#[derive(Clone)]
pub struct Slots(Arc<Mutex<Table>>);

/// Dropping it gives it back.
pub struct Slot {
    slots: Slots,
    holder: Holder,
}

#[derive(Default)]
struct Table {
    limit: usize,
    /// For one tenant.
    share: usize,
    taken: usize,
    reserve: Reserve,
    /// Of those who hold or wait.
    lines: BTreeMap<Holder, Line>,
    turns: u64,
}

#[derive(Default)]
struct Line {
    held: usize,
    /// When it came, or last took or gave back a slot. Among equals the earliest is next.
    turn: u64,
    waiting: VecDeque<oneshot::Sender<Slot>>,
}

impl Table {
    fn admits(&self, held: usize) -> bool {
        held < self.share && self.reserve.admits(self.limit, self.taken, held)
    }

    fn send_to_the_back(&mut self, holder: Holder) -> &mut Line {
        self.turns += 1;
        let line = self.lines.entry(holder).or_default();
        line.turn = self.turns;
        line
    }

    /// Whoever waits is not admitted either, so this overtakes nobody.
    fn take(&mut self, holder: Holder) -> bool {
        holder.into_iter().for_each(|tenant| self.reserve.meet(tenant));
        let is_admitted = self.admits(self.lines.get(&holder).map_or(0, |line| line.held));
        if is_admitted {
            self.taken += 1;
            self.send_to_the_back(holder).held += 1;
        }
        is_admitted
    }

    /// Takes a slot for the next in line, if that one may have it.
    fn serve(&mut self) -> Option<(Holder, oneshot::Sender<Slot>)> {
        self.lines.retain(|_, line| {
            while line.waiting.pop_front_if(|waiter| waiter.is_closed()).is_some() {}
            line.held > 0 || !line.waiting.is_empty()
        });
        let waiting = self.lines.iter().filter(|(_, line)| !line.waiting.is_empty());
        let holder = *waiting.min_by_key(|(_, line)| (line.held, line.turn))?.0;
        self.take(holder).then(|| self.lines.get_mut(&holder)?.waiting.pop_front())?.map(|to| (holder, to))
    }
}

impl Slots {
    pub fn new(limit: usize) -> Self {
        Self::with_share(limit, limit)
    }

    /// No tenant holds more than `share` of them.
    pub fn with_share(limit: usize, share: usize) -> Self {
        Self(Arc::new(Mutex::new(Table { limit, share, ..Table::default() })))
    }

    pub fn try_take(&self, holder: impl Into<Holder>) -> Option<Slot> {
        let holder = holder.into();
        let is_taken = self.0.lock().take(holder);
        is_taken.then(|| Slot { slots: self.clone(), holder })
    }

    pub async fn take(&self, holder: impl Into<Holder>) -> Slot {
        let holder = holder.into();
        loop {
            let (waiter, turn) = oneshot::channel();
            {
                let mut table = self.0.lock();
                if table.take(holder) {
                    return Slot { slots: self.clone(), holder };
                }
                match table.lines.get_mut(&holder) {
                    Some(line) => line.waiting.push_back(waiter),
                    None => table.send_to_the_back(holder).waiting.push_back(waiter),
                }
            }
            if let Ok(slot) = turn.await {
                return slot;
            }
        }
    }

    /// For a job, whose clock stands if it has to wait.
    pub async fn take_for(&self, tenant: TenantId, waits: &Waits) -> Slot {
        match self.try_take(tenant) {
            Some(slot) => slot,
            None => waits.during(self.take(tenant)).await,
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut table = self.slots.0.lock();
        table.taken -= 1;
        table.send_to_the_back(self.holder).held -= 1;
        let served = Vec::from_iter(std::iter::from_fn(|| table.serve()));
        // A waiter that has just left drops its slot, which takes the lock.
        drop(table);
        for (holder, waiter) in served {
            _ = waiter.send(Slot { slots: self.slots.clone(), holder });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::Pin;
    use std::task::{Context, Poll, Waker};

    use super::*;

    const BUSY: TenantId = TenantId::MIN;
    const QUIET: TenantId = TenantId::MAX;

    type Waiter<'a> = Pin<Box<dyn Future<Output = Slot> + 'a>>;

    fn poll(waiter: &mut Waiter<'_>) -> Option<Slot> {
        match waiter.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(slot) => Some(slot),
            Poll::Pending => None,
        }
    }

    fn join(slots: &Slots, tenant: TenantId) -> Waiter<'_> {
        let mut waiter: Waiter = Box::pin(slots.take(tenant));
        assert!(poll(&mut waiter).is_none());
        waiter
    }

    fn take_all(slots: &Slots, tenant: TenantId) -> Vec<Slot> {
        std::iter::from_fn(|| slots.try_take(tenant)).collect()
    }

    #[test]
    fn a_freed_slot_goes_to_whoever_holds_fewest_however_late_it_came() {
        for limit in [1, 3] {
            let slots = Slots::new(limit);
            let mut held = take_all(&slots, BUSY);
            let (mut early, mut late) = (join(&slots, BUSY), join(&slots, QUIET));

            held.pop();

            let slot = poll(&mut late).unwrap();
            assert!(poll(&mut early).is_none());
            drop(slot);
            assert!(poll(&mut early).is_some());
        }
    }

    #[test]
    fn an_eighth_is_kept_for_the_quiet_once_there_are_two_tenants() {
        let slots = Slots::new(16);
        drop(slots.try_take(None));
        assert_eq!(take_all(&slots, BUSY).len(), 16);
        drop(slots.try_take(QUIET));

        let held = take_all(&slots, BUSY);

        assert_eq!((held.len(), take_all(&slots, QUIET).len()), (14, 2));
    }

    #[test]
    fn a_tenant_gets_no_more_than_its_share() {
        let slots = Slots::with_share(5, 3);
        let held = take_all(&slots, BUSY);
        assert_eq!((held.len(), take_all(&slots, QUIET).len()), (3, 2));
    }

    #[test]
    fn a_waiter_that_leaves_takes_no_slot_with_it() {
        let slots = Slots::new(1);
        let held = slots.try_take(BUSY);
        let [before, after, mut patient] = [(); 3].map(|()| join(&slots, BUSY));

        drop(before);
        drop(held);
        drop(after);

        drop(poll(&mut patient).unwrap());
        assert!(slots.0.lock().lines.is_empty());
    }
}
