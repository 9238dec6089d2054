//! What a job is lent so that it can call a provider, a host or a forge.

use std::sync::Arc;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::ids::TenantId;
use crate::model::run::repo::ForgeAddress;
use crate::model::tenant::provider::{Cloud, Provider};

/// A provider that a worker does not know by itself, with all that it takes to call it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OwnProvider {
    /// `None` for one of the operator's, whose address is trusted.
    pub tenant: Option<TenantId>,
    pub definition: Arc<Provider>,
    /// Without a key, the worker calls it with its own machine's credentials.
    #[serde(default)]
    pub cloud: Option<Cloud>,
    pub key: Option<String>,
    pub private_ranges: Vec<IpNet>,
}

/// Permission for an agent's request to one host.
#[derive(Serialize, Deserialize)]
pub struct HttpGrant {
    /// Its credentials for that host, as headers.
    pub credentials: Vec<(String, String)>,
    pub private_ranges: Vec<IpNet>,
}

/// Each for its own host, and no other.
#[derive(Default, Serialize, Deserialize)]
pub struct GitCredentials {
    pub token: Option<String>,
    pub deploy_key: Option<String>,
    /// Only for a job that makes a commit to be pushed.
    pub signing_key: Option<String>,
    /// In the order of the repository's `registries`.
    pub registry_secrets: Vec<String>,
}

/// All that it takes to call a forge or a ticket system.
#[derive(Clone, Serialize, Deserialize)]
pub struct Connection {
    pub system: System,
    pub token: String,
    pub private_ranges: Vec<IpNet>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum System {
    Forge(ForgeAddress),
    Linear(Url),
    Jira(Url),
}

/// All that it takes to call Slack as a source's app.
#[derive(Clone, Serialize, Deserialize)]
pub struct SlackGrant {
    pub api_url: Url,
    pub token: String,
    pub private_ranges: Vec<IpNet>,
}
