//! Each tenant's redactor, kept while its secrets stay the same.

use std::collections::HashMap;
use std::sync::Arc;

use domain::base::ids::TenantId;
use domain::protocol::definition::Secret;
use parking_lot::Mutex;
use secrets::Redactor;

/// One for each tenant, with the secrets that it was made from.
#[derive(Default)]
pub struct Redactors(Mutex<HashMap<TenantId, (Sources, Arc<Redactor>)>>);

type Sources = Vec<Arc<Secret>>;

impl Redactors {
    pub async fn get_or_make(
        &self,
        tenant: TenantId,
        sources: Sources,
        make: impl Future<Output = Redactor>,
    ) -> Arc<Redactor> {
        if let Some((_, known)) = self.0.lock().get(&tenant).filter(|(of, _)| *of == sources) {
            return Arc::clone(known);
        }
        let redactor = Arc::new(make.await);
        self.0.lock().insert(tenant, (sources, Arc::clone(&redactor)));
        redactor
    }

    pub fn retain(&self, exists: impl Fn(TenantId) -> bool) {
        self.0.lock().retain(|tenant, _| exists(*tenant));
    }
}
