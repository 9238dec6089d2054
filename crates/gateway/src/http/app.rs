//! What every handler and background task is given.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::http::HeaderValue;
use domain::base::names::Name;
use domain::protocol::archive::Storage;
use egress::Guard;
use engine::Engine;
use forge::Forges;
use llm::Providers;
use secrets::{Redactor, Vault};
use store::Store;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use workspace::Workspaces;

use super::intake::Intake;
use super::meters::Meters;
use super::redactors::Redactors;

use super::{oidc, quotas, tickets};

pub struct Parts {
    pub engine: Engine,
    pub store: Store,
    pub providers: Arc<Providers>,
    pub workspaces: Arc<Workspaces>,
    pub guard: Arc<Guard>,
    pub forges: Arc<Forges>,
    pub meters: Meters,
    pub vault: Vault,
    /// Knows the operator's keys and passwords.
    pub redactor: Arc<Redactor>,
    pub issuer: Option<oidc::Issuer>,
    /// The origins whose pages may call the API.
    pub cors_origins: Vec<HeaderValue>,
    pub operator_key_hash: String,
    /// Of the key whose workers may take any tenant's work.
    pub worker_key_hash: String,
    /// Those of the operator's whose keys a tenant's own workers may have.
    pub lent_providers: BTreeSet<Name>,
    pub storage: Storage,
    /// For an unused workspace on any machine's disk.
    pub idle_limit: Duration,
    /// For the other servers.
    pub peers: reqwest::Client,
    /// The base of the addresses that we hand out, without a final slash.
    pub public_url: String,
}

pub struct Gateway {
    parts: Parts,
    pub(crate) tickets: tickets::FeedTickets,
    pub(crate) links: tickets::SignInLinks,
    pub(crate) quotas: quotas::Quotas,
    pub(crate) intake: Intake,
    pub(crate) redactors: Redactors,

    /// Ends the feed's readers and the answers that are being held.
    pub(crate) closing: CancellationToken,
    /// And the requests that are being answered.
    pub(crate) sockets: TaskTracker,
    pub(crate) has_followers: AtomicBool,
    pub(crate) tenant_deleted: tokio::sync::Notify,
}

pub(crate) type App = Arc<Gateway>;

impl std::ops::Deref for Gateway {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl Gateway {
    pub fn new(parts: Parts) -> Arc<Self> {
        let (tickets, links, quotas, intake, redactors, closing, sockets, has_followers, tenant_deleted) =
            Default::default();
        Arc::new(Self {
            parts,
            tickets,
            links,
            quotas,
            intake,
            redactors,
            closing,
            sockets,
            has_followers,
            tenant_deleted,
        })
    }

    /// Drops what is kept in memory for tenants and providers that are gone.
    pub fn forget_deleted(&self) {
        let Ok(state) = self.engine.state() else { return };
        self.quotas.retain(|tenant| state.tenant_state(tenant).is_some());
        self.redactors.retain(|tenant| state.tenant_state(tenant).is_some());
        self.providers.retain(|owner, name| {
            owner.and_then(|tenant| state.tenant_state(tenant)).is_some_and(|it| it.provider(name).is_some())
        });
    }

    /// Whether another server has ever passed a request on to this one.
    pub fn has_followers(&self) -> bool {
        self.has_followers.load(Ordering::Relaxed)
    }

    /// Lets no more requests in, and waits for the others. The feed's readers get their last events.
    pub async fn close_feeds(&self) {
        self.closing.cancel();
        self.sockets.close();
        self.sockets.wait().await;
    }

    /// Waits until a tenant has been deleted, and so has rows and files to purge.
    pub async fn tenant_deleted(&self) {
        self.tenant_deleted.notified().await;
    }
}
