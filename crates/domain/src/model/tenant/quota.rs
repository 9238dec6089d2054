//! What a subscription lets a tenant ask of a provider in a period, and how much of that is gone.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ledger::{CallState, ModelCall};
use crate::base::Timestamp;
use crate::base::ids::CallId;
use crate::base::refusal::Refusal;
use crate::model::task::schedule::Timetable;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Quota {
    #[schema(value_type = Option<u64>, minimum = 1)]
    pub requests: Option<NonZeroU64>,
    /// In and out together, cached or not.
    #[schema(value_type = Option<u64>, minimum = 1)]
    pub tokens: Option<NonZeroU64>,
    /// When a new period begins, such as `0 0 1 * *` for each month.
    pub cron: String,
    /// By default UTC.
    pub timezone: Option<String>,
}

impl Quota {
    pub(crate) fn timetable(&self) -> Timetable {
        Timetable { cron: self.cron.clone(), timezone: self.timezone.as_deref().unwrap_or("UTC").to_owned() }
    }

    pub(crate) fn check(&self, field: &str) -> Result<(), Refusal> {
        self.requests
            .or(self.tokens)
            .ok_or_else(|| Refusal::invalid(field, "needs `requests`, `tokens` or both"))?;
        self.timetable().check(field)
    }

    pub(crate) fn covers(&self, requests: u64, tokens: u64) -> bool {
        self.requests.is_none_or(|most| requests <= most.get())
            && self.tokens.is_none_or(|most| tokens <= most.get())
    }
}

/// One period of one provider's quota.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    pub until: Timestamp,
    /// Those in flight included, like the tokens.
    pub requests: u64,
    pub tokens: u64,
    /// The most tokens that each call in flight can take.
    holds: BTreeMap<CallId, u64>,
}

impl Meter {
    pub(crate) fn hold(&mut self, call: CallId, tokens: u64) {
        (self.requests, self.tokens) = (self.requests + 1, self.tokens + tokens);
        self.holds.insert(call, tokens);
    }

    /// A call that gave no usage keeps its worst case, as it does in the ledger. One of an earlier period is not known.
    pub(crate) fn settle(&mut self, call: &ModelCall) {
        let Some(held) = self.holds.remove(&call.id) else { return };
        let is_released = call.state == CallState::Released;
        let used = call.usage.map(|it| u64::from(it.input_tokens) + u64::from(it.output_tokens));
        self.tokens = self.tokens - held + used.unwrap_or(if is_released { 0 } else { held });
        self.requests -= u64::from(is_released);
    }
}
