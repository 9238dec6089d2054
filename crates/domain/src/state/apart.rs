//! A tenant whose next decision is large is set apart. That decision is made on a copy, while the others go on.

use super::State;
use super::changes::Changes;
use super::tenant::TenantState;
use crate::base::Timestamp;
use crate::base::ids::TenantId;
use crate::protocol::command::Command;

impl State {
    /// `None` if the operator names one that does not exist.
    pub fn tenant_of(&self, command: &Command) -> Option<TenantId> {
        match command {
            Command::User { tenant, .. } | Command::System { tenant, .. } => Some(*tenant),
            Command::Operator { tenant, .. } => self.slugs.get(tenant).copied(),
        }
    }

    pub fn set_apart(&mut self, tenant: TenantId, now: Timestamp) {
        self.apart.push((tenant, now));
    }

    pub fn is_apart(&self, tenant: TenantId) -> bool {
        self.apart.iter().any(|(other, _)| *other == tenant)
    }

    pub fn first_apart(&self) -> Option<(TenantId, Timestamp)> {
        self.apart.first().copied()
    }

    /// Takes the tenant back as it is in `copy`, where it has had these `changes`.
    pub fn rejoin(&mut self, tenant: TenantId, copy: &State, changes: &Changes) {
        self.apart.retain(|(other, _)| *other != tenant);
        self.faults.extend(copy.faults.iter().cloned());
        self.replace(tenant, copy.tenant_state(tenant), changes);
        if self.offers != copy.offers {
            self.with_tenant(tenant, TenantState::call_for_review);
        }
    }
}
