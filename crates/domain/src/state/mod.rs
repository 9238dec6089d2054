//! The engine's memory.

mod aliases;
pub mod answer;
mod apart;
pub mod assignment;
mod casting;
pub mod changes;
pub(crate) mod decision;
mod definitions;
pub(crate) mod draft;
mod grants;
pub(crate) mod hooks;
pub(crate) mod index;
mod loading;
mod queue;
pub(crate) mod sizes;
pub(crate) mod tenant;
pub mod unreadable;
pub(crate) mod visits;

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use self::index::Timer;
pub use self::loading::{Rows, RowsToLoad};
use crate::base::Timestamp;
use crate::base::access::{Actor, Key};
use crate::base::ids::{KeyId, TenantId};
use crate::base::names::Name;
use crate::base::status::Status;
use crate::model::agent::executor::Executors;
use crate::model::tenant::Tenant;
use crate::model::tenant::stop::{Flip, StopSwitch};
use crate::protocol::host::Attempt;
use crate::protocol::remote::Offer;
use crate::state::assignment::Tariff;
use crate::state::changes::Changes;
use crate::state::decision::Decision;
use crate::state::tenant::TenantState;

/// Cheap to copy. No rule looks at more than one tenant.
#[derive(Debug, Clone, Default)]
pub struct State {
    pub tariff: Tariff,
    pub executors: Executors,
    /// Of the pools that are connected. `None` where nobody keeps a roster.
    offers: Option<Arc<[Offer]>>,
    /// Whether some server's data folder has the file that stops every tenant's evolve.
    pub has_stop_file: bool,
    /// The operator's switch. It is the one thing that all tenants share.
    server_stop: Option<StopSwitch>,
    tenant_states: OrdMap<TenantId, Arc<TenantState>>,
    slugs: OrdMap<Name, TenantId>,
    key_hashes: OrdMap<String, (TenantId, KeyId)>,
    /// The tenants that [`State::evict`] has to look at.
    with_guests: OrdSet<TenantId>,
    /// The tenants with a queue or a timer, so that idle ones cost the engine nothing.
    with_backlog: OrdSet<TenantId>,
    /// The tenants that wait for a large decision, each with since when, the next first.
    /// Nothing else is decided for them meanwhile.
    apart: Vec<(TenantId, Timestamp)>,
    /// What is wrong with each row that could not be read since the lease was taken.
    pub faults: OrdSet<Arc<str>>,
}

impl State {
    pub fn server_stop(&self) -> Option<&StopSwitch> {
        self.server_stop.as_ref()
    }

    /// Returns whether that changed anything. If so, every tenant is owed a `ServerStopFlipped`.
    pub fn flip_server_stop(&mut self, flip: &Flip, now: Timestamp) -> bool {
        let switch = flip.by(&Actor::operator(), now);
        std::mem::replace(&mut self.server_stop, switch).is_some() || self.server_stop.is_some()
    }

    /// If they are news, every queue is due for review.
    pub fn set_offers<'a>(&mut self, offers: impl Iterator<Item = &'a Offer> + Clone) {
        if self.offers.as_ref().is_none_or(|known| !known.iter().eq(offers.clone())) {
            self.offers = Some(offers.cloned().collect());
            for tenant in self.with_backlog.clone() {
                self.with_tenant(tenant, TenantState::call_for_review);
            }
        }
    }

    /// Whether its task is being worked on, and by no later attempt.
    pub fn is_current(&self, attempt: Attempt) -> bool {
        let task =
            self.tenant_state(attempt.tenant).and_then(|tenant_state| tenant_state.task(attempt.task).ok());
        task.is_some_and(|task| task.status == Status::InProgress && task.progress.attempt == attempt.number)
    }

    /// Whether the tenant's queued tasks may be given workers.
    pub fn may_work(&self, tenant_state: &TenantState) -> bool {
        self.server_stop.is_none()
            && tenant_state.tenant.stop.is_none()
            && !tenant_state.tenant.terms.value.suspended
            && tenant_state.lacking.is_empty()
    }

    pub fn tenant_state(&self, tenant: TenantId) -> Option<&Arc<TenantState>> {
        self.tenant_states.get(&tenant)
    }

    pub fn tenant_named(&self, slug: &Name) -> Option<&Arc<TenantState>> {
        self.tenant_state(*self.slugs.get(slug)?)
    }

    /// By name.
    pub fn tenant_states(&self) -> impl Iterator<Item = &Arc<TenantState>> {
        self.slugs.values().filter_map(|id| self.tenant_state(*id))
    }

    /// Less those that are apart.
    pub fn tenants_with_backlog(&self) -> impl Iterator<Item = &Arc<TenantState>> {
        self.with_backlog.iter().filter(|id| !self.is_apart(**id)).filter_map(|id| self.tenant_state(*id))
    }

    pub fn key_with_hash(&self, hash: &str) -> Option<(&Arc<TenantState>, &Key)> {
        let (tenant, key) = self.key_hashes.get(hash)?;
        let tenant_state = self.tenant_state(*tenant)?;
        Some((tenant_state, tenant_state.keys.get(key)?))
    }

    pub fn apply(&mut self, Decision { tenant_state, changes, .. }: &Decision) {
        let Tenant { id, deleted_at, .. } = *tenant_state.tenant;
        self.replace(id, deleted_at.is_none().then_some(tenant_state), changes);
    }

    /// `None` is a tenant that the `changes` have deleted.
    fn replace(&mut self, tenant: TenantId, tenant_state: Option<&Arc<TenantState>>, changes: &Changes) {
        for key in changes.keys.values() {
            match key.revoked_at {
                None => self.key_hashes.insert(key.hash.clone(), (tenant, key.id)),
                Some(_) => self.key_hashes.remove(&key.hash),
            };
        }
        let Some(tenant_state) = tenant_state else {
            self.tenant_states.remove(&tenant).iter().for_each(|old| _ = self.slugs.remove(&old.tenant.slug));
            self.with_backlog.remove(&tenant);
            return;
        };
        if self.tenant_states.insert(tenant, Arc::clone(tenant_state)).is_none() {
            self.slugs.insert(tenant_state.tenant.slug.clone(), tenant);
        }
        self.note(tenant);
    }

    /// For a timer whose firing has left it due. It would otherwise keep the engine busy, and hold up those behind it.
    pub fn put_off(&mut self, tenant: TenantId, timer: Timer, until: Timestamp) {
        self.with_tenant(tenant, |tenant_state| tenant_state.put_off(timer, until));
    }

    /// Forgets briefs and ended work. Call it when everything in memory has been committed.
    pub fn evict(&mut self) {
        for tenant in std::mem::take(&mut self.with_guests) {
            self.tenant_states.get_mut(&tenant).map(Arc::make_mut).into_iter().for_each(TenantState::evict);
        }
    }

    fn with_tenant(&mut self, tenant: TenantId, change: impl FnOnce(&mut TenantState)) {
        if let Some(tenant_state) = self.tenant_states.get_mut(&tenant) {
            change(Arc::make_mut(tenant_state));
            self.note(tenant);
        }
    }

    fn note(&mut self, tenant: TenantId) {
        let Some(tenant_state) = self.tenant_states.get(&tenant) else { return };
        for (set, belongs) in [
            (&mut self.with_guests, tenant_state.has_guests()),
            (&mut self.with_backlog, tenant_state.has_backlog()),
        ] {
            if belongs != set.contains(&tenant) {
                _ = if belongs { set.insert(tenant) } else { set.remove(&tenant) };
            }
        }
    }
}
