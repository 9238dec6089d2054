//! Putting an alias's candidates in order, by price or by measured latency.

use std::sync::Arc;

use imbl::OrdMap;

use super::assignment::Tariff;
use super::tenant::TenantState;
use crate::base::Timestamp;
use crate::model::tenant::Tenant;
use crate::model::tenant::aliases::{AliasTarget, Preference};
use crate::model::tenant::ledger::ModelCall;
use crate::model::tenant::settings::ModelRef;

/// A candidate that has sat out this many calls is tried again, since it may have become the fastest.
const STALE_AFTER_CALLS: u64 = 200;
/// A reply's time grows with its length. Below this, it is mostly the wait for the first token.
const SHORT_REPLY_TOKENS: u32 = 100;
/// What a call counts as that gave no usage.
const FAILURE_MS: u64 = 60_000;

#[derive(Debug, Clone, Default)]
pub(crate) struct Latencies {
    calls: u64,
    /// The moving average of the time for a short reply, and the number of the latest call that went into it.
    by_model: OrdMap<String, (u64, u64)>,
}

impl Latencies {
    fn ms(&self, model: &ModelRef) -> Option<u64> {
        let (ms, call) = self.by_model.get(&model.to_string())?;
        (self.calls - call < STALE_AFTER_CALLS).then_some(*ms)
    }
}

impl TenantState {
    fn alias_targets(&self) -> impl Iterator<Item = &AliasTarget> {
        self.tenant.settings.value.model_aliases.values()
    }

    /// For a call that has just ended.
    pub(crate) fn note_latency(&mut self, call: &ModelCall, now: Timestamp) {
        let racing = self.alias_targets().filter(|it| it.choose == Some(Preference::Fastest));
        let is_it = |it: &&ModelRef| it.provider == call.provider && it.model == call.model;
        let Some(model) = racing.flat_map(|it| &it.candidates).find(is_it).cloned() else { return };
        let took = (now - call.created_at).num_milliseconds().unsigned_abs();
        let sample = call.usage.map_or(FAILURE_MS, |usage| {
            took * u64::from(SHORT_REPLY_TOKENS) / u64::from(usage.output_tokens.max(SHORT_REPLY_TOKENS))
        });
        let average = self.latencies.ms(&model).map_or(sample, |earlier| (3 * earlier + sample) / 4);
        self.latencies.calls += 1;
        self.latencies.by_model.insert(model.to_string(), (average, self.latencies.calls));
    }

    /// The tenant as a job is to see it: with the best of each alias's candidates first.
    pub(crate) fn with_ranked_aliases(&self, tariff: &Tariff) -> Arc<Tenant> {
        let mut tenant = Arc::clone(&self.tenant);
        if self.alias_targets().all(|it| it.candidates.is_empty()) {
            return tenant;
        }
        for target in Arc::make_mut(&mut Arc::make_mut(&mut tenant).settings.value).model_aliases.values_mut()
        {
            match target.choose {
                // One that has not been measured comes first.
                Some(Preference::Fastest) => target.candidates.sort_by_cached_key(|it| self.latencies.ms(it)),
                Some(Preference::Cheapest) | None => target
                    .candidates
                    .sort_by_cached_key(|it| tariff.price(self, it).map_or(i64::MAX, |it| it.0)),
            }
        }
        tenant
    }
}
