//! A tenant, and the operator's ceilings on it.

pub mod aliases;
pub mod ledger;
pub mod mcp;
pub mod provider;
pub mod quota;
pub mod search;
pub mod settings;
pub mod sign_outs;
pub mod stop;
pub mod timeouts;
pub mod usual;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use chrono::NaiveDate;
use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::Timestamp;
use crate::base::ids::TenantId;
use crate::base::input::{check_entries, check_text, positive};
use crate::base::limits::MAX_TITLE_BYTES;
use crate::base::money::{Microcents, Usd};
use crate::base::names::Name;
use crate::base::refusal::Refusal;
use crate::model::tenant::settings::Settings;
use crate::model::tenant::stop::StopSwitch;

#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
pub struct Tenant {
    pub id: TenantId,
    /// What the API calls its `id`.
    pub slug: Name,
    pub terms: Versioned<Terms>,
    pub settings: Versioned<Settings>,
    pub stop: Option<StopSwitch>,
    pub evolve_stop: Option<StopSwitch>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub sign_outs: Arc<sign_outs::SignOuts>,
    /// Of the key whose workers take only its work.
    pub worker_key_hash: Option<String>,
    /// The latest UTC day on which the server began a merge for it, and how many it began.
    pub merges: Option<(NaiveDate, u32)>,
    pub created_at: Timestamp,
    pub deleted_at: Option<Timestamp>,
}

/// The tenant that the first start makes, and that the CLI uses.
pub fn default_slug() -> Name {
    Name::known("default")
}

impl Tenant {
    pub(crate) fn merges_on(&self, day: NaiveDate) -> u32 {
        self.merges.filter(|(latest, _)| *latest == day).map_or(0, |(_, count)| count)
    }

    /// The tenant's own monthly total, under the operator's ceiling.
    pub fn monthly_limit(&self) -> Microcents {
        let own = self.settings.value.budget.total_monthly;
        self.terms.value.max_monthly_usd.map_or(own, |ceiling| ceiling.min(own)).microcents()
    }
}

/// What the operator allows a tenant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    pub name: Option<String>,
    /// A ceiling on the tenant's own `budget.total_monthly`.
    pub max_monthly_usd: Option<Usd>,
    /// The most jobs that may run for it at once.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub max_workers: Option<NonZeroU32>,
    /// Its tasks that have not ended.
    #[schema(value_type = u32, minimum = 1)]
    pub max_queued_tasks: NonZeroU32,
    /// Ten seconds' worth may come at once.
    #[schema(value_type = u32, minimum = 1)]
    pub max_requests_per_second: NonZeroU32,
    /// Open WebSockets and event streams.
    #[schema(value_type = u32, minimum = 1)]
    pub max_sockets: NonZeroU32,
    /// Folders beneath which its repositories may be paths.
    #[schema(value_type = Vec<String>)]
    pub local_paths: Vec<PathBuf>,
    /// CIDR ranges that the URLs in its configuration may reach, plain HTTP included.
    #[schema(value_type = Vec<String>)]
    pub private_ranges: Vec<IpNet>,
    /// Its keys are refused, and its work stops at the next step.
    pub suspended: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            name: None,
            max_monthly_usd: None,
            max_workers: None,
            max_queued_tasks: positive::<50_000>(),
            max_requests_per_second: positive::<2000>(),
            max_sockets: positive::<2000>(),
            local_paths: Vec::new(),
            private_ranges: Vec::new(),
            suspended: false,
        }
    }
}

impl Terms {
    pub(crate) fn check(&self) -> Result<(), Refusal> {
        self.name.iter().try_for_each(|name| check_text("name", name, MAX_TITLE_BYTES))?;
        check_entries("private_ranges", &self.private_ranges)?;
        match self.local_paths.iter().find(|path| !path.is_absolute()) {
            Some(path) => Err(Refusal::invalid("local_paths", format!("{path:?} must be an absolute path"))),
            None => Ok(()),
        }
    }
}

/// A document and the number that its `ETag` shows.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Versioned<T> {
    pub version: u32,
    pub value: Arc<T>,
}

impl<T> Clone for Versioned<T> {
    fn clone(&self) -> Self {
        Self { version: self.version, value: Arc::clone(&self.value) }
    }
}

impl<T> Versioned<T> {
    pub fn first(value: T) -> Self {
        Self { version: 1, value: Arc::new(value) }
    }

    pub(crate) fn next(&self, value: T) -> Self {
        Self { version: self.version + 1, value: Arc::new(value) }
    }
}

/// Refuses a write whose `If-Match` names another version than the current one.
/// What does not exist has the version 0.
pub(crate) fn check_version(expected: Option<u32>, current: Option<u32>) -> Result<(), Refusal> {
    if expected.is_some_and(|it| it != current.unwrap_or(0)) { Err(Refusal::Outdated) } else { Ok(()) }
}
