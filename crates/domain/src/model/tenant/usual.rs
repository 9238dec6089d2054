//! What an agent or a repository usually spends.

use std::collections::VecDeque;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::base::Timestamp;
use crate::base::money::{Microcents, Usd};

const KEPT: usize = 20;
/// Fewer say nothing about what is usual.
const LEAST_KNOWN: usize = 5;
const TIMES_THE_MEDIAN: i64 = 5;
/// So a busy agent seldom writes its row, and a burst of dear tasks does not become the usual.
const SAMPLE_EVERY: TimeDelta = TimeDelta::minutes(10);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usual {
    /// An agent's tasks, or a repository's runs.
    pub tasks: Costs,
    /// On which an agent made a call.
    pub days: Costs,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    latest: VecDeque<Microcents>,
    noted_at: Timestamp,
}

/// Less is never worth anyone's attention.
pub(crate) fn is_worth_a_look(spent: Microcents) -> bool {
    spent >= Usd::whole(1).microcents()
}

impl Costs {
    pub(crate) fn is_due(&self, now: Timestamp) -> bool {
        self.latest.len() < KEPT || now - self.noted_at >= SAMPLE_EVERY
    }

    pub(crate) fn note(&mut self, cost: Microcents, now: Timestamp) {
        self.latest.push_front(cost);
        self.latest.truncate(KEPT);
        self.noted_at = now;
    }

    /// The median, if `spent` is far above it and above all of these.
    pub(crate) fn outgrown_by(&self, spent: Microcents) -> Option<Microcents> {
        let mut sorted = Vec::from(self.latest.clone());
        sorted.sort_unstable();
        let (median, most) = (*sorted.get(sorted.len() / 2)?, *sorted.last()?);
        let is_far_above = spent > most && spent.0 > median.0.saturating_mul(TIMES_THE_MEDIAN);
        (sorted.len() >= LEAST_KNOWN && is_far_above && is_worth_a_look(spent)).then_some(median)
    }
}
