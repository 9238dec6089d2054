//! Which secrets are taken out of a tenant's text.

use std::sync::Arc;

use domain::TenantState;
use domain::protocol::definition::Secret;
use secrets::Redactor;

use super::secret_context;
use crate::http::app::Gateway;

impl Gateway {
    /// Of the tenant's secrets and the operator's.
    pub(crate) async fn redact_for(&self, tenant_state: &TenantState, text: &str) -> String {
        if tenant_state.secrets().all(|(_, secret)| secret.is_plain) {
            return self.redactor.redact(text);
        }
        // A tenant may have a thousand secrets, and must hold up nobody with them.
        self.threads.run(tenant_state.tenant.id, async { self.redactor_of(tenant_state).redact(text) }).await
    }

    fn redactor_of(&self, tenant_state: &TenantState) -> Arc<Redactor> {
        let tenant = tenant_state.tenant.id;
        let secrets = || tenant_state.secrets().filter(|(_, secret)| !secret.is_plain);
        let sources: Vec<_> = secrets().map(|(_, secret)| Arc::clone(secret)).collect();
        let open = |(name, secret): (_, &Arc<Secret>)| {
            self.vault.open(&secret_context(tenant, name), &secret.sealed)
        };
        self.redactors.get_or_make(tenant, sources, || {
            let values: Vec<String> = secrets().filter_map(open).collect();
            self.redactor.and(values.iter().map(String::as_str))
        })
    }
}
