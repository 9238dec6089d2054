//! Which secrets are taken out of a tenant's text.

use std::sync::Arc;

use domain::TenantState;
use domain::protocol::definition::Secret;
use secrets::Redactor;

use super::secret_context;
use crate::http::app::Gateway;
use crate::http::threads;

impl Gateway {
    /// Of the tenant's secrets and the operator's.
    pub(crate) async fn redact_for(&self, tenant_state: &TenantState, text: &str) -> String {
        let Some(redactor) = self.redactor_of(tenant_state).await else { return self.redactor.redact(text) };
        // A tenant may have a thousand secrets, and must hold up nobody with them.
        let text = text.to_owned();
        threads::run(Some(tenant_state.tenant.id), async move { redactor.redact(&text) }).await
    }

    async fn redactor_of(&self, tenant_state: &TenantState) -> Option<Arc<Redactor>> {
        let tenant = tenant_state.tenant.id;
        let secrets = || tenant_state.secrets().filter(|(_, secret)| !secret.is_plain);
        let sources: Vec<_> = secrets().map(|(_, secret)| Arc::clone(secret)).collect();
        if sources.is_empty() {
            return None;
        }
        let make = async {
            let open = |(name, secret): (_, &Arc<Secret>)| {
                self.vault.open(&secret_context(tenant, name), &secret.sealed)
            };
            let (values, operators) =
                (Vec::from_iter(secrets().filter_map(open)), Arc::clone(&self.redactor));
            threads::run(Some(tenant), async move { operators.and(values.iter().map(String::as_str)) }).await
        };
        Some(self.redactors.get_or_make(tenant, sources, make).await)
    }
}
