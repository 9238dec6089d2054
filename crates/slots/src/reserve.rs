//! The places that a busy tenant must leave free, so that a quiet one need not wait at all.

use domain::base::ids::TenantId;

/// One place in so many.
const SHARE: usize = 8;

/// It is empty until a second tenant has come, so a server with one tenant uses all that it has.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reserve {
    first: Option<TenantId>,
    is_shared: bool,
}

impl Reserve {
    pub fn meet(&mut self, tenant: TenantId) {
        self.is_shared |= *self.first.get_or_insert(tenant) != tenant;
    }

    /// Whether a tenant that holds `held` places may have another, while `taken` of `limit` are in use.
    pub fn admits(self, limit: usize, taken: usize, held: usize) -> bool {
        let (free, kept) = (limit.saturating_sub(taken), if self.is_shared { limit / SHARE } else { 0 });
        free > kept || free > 0 && held < kept
    }
}
