use std::sync::Arc;

use chrono::Utc;
use domain::Timestamp as DateTime;
use domain::base::access::{Key, Role};
use domain::base::ids::KeyId;
use domain::base::money::Microcents;
use domain::base::names::{HostName, Name};
use domain::model::agent::Agent;
use domain::model::agent::memory::CorePolicy;
use domain::model::run::repo::Repo;
use domain::model::tenant::ledger::{Month, Spend};
use domain::model::tenant::mcp::{McpEndpoint, McpTool};
use domain::model::tenant::provider::Provider;
use domain::model::tenant::quota::Quota;
use domain::model::tenant::{Tenant, Terms};
use domain::protocol::definition::{Definition, StoredDefinition};
use domain::protocol::webhook::{Delivery, DeliveryAttempt, DeliveryStatus, Webhook};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CaseView, GoalView, Place, SourceView};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TenantView {
    pub id: Name,
    #[serde(flatten)]
    pub terms: Arc<Terms>,
    pub budget: BudgetView,
    pub created_at: DateTime,
    /// Only in the answer to its creation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub admin_key: Option<String>,
}

impl TenantView {
    pub fn new(tenant: &Tenant, spend: Spend) -> Self {
        let (id, terms) = (tenant.slug.clone(), Arc::clone(&tenant.terms.value));
        Self {
            id,
            terms,
            budget: BudgetView::new(tenant, spend),
            created_at: tenant.created_at,
            admin_key: None,
        }
    }
}

/// This UTC month.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct BudgetView {
    pub limit_microcents: Microcents,
    pub spent_microcents: Microcents,
    /// The worst-case price of calls that were cut off or gave no usage. It counts against the limit.
    pub unconfirmed_microcents: Microcents,
    /// The worst-case price of calls in flight.
    pub held_microcents: Microcents,
}

impl BudgetView {
    pub fn new(tenant: &Tenant, spend: Spend) -> Self {
        Self {
            limit_microcents: tenant.monthly_limit(),
            spent_microcents: spend.spent,
            unconfirmed_microcents: spend.unconfirmed,
            held_microcents: spend.held,
        }
    }
}

/// The month, and the present period of each quota.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct AllowanceView {
    #[serde(flatten)]
    pub month: BudgetView,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quotas: Vec<QuotaView>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct QuotaView {
    pub provider: Name,
    #[serde(flatten)]
    pub quota: Quota,
    pub used_requests: u64,
    /// With the worst case of calls in flight, and of those that gave no usage.
    pub used_tokens: u64,
    pub renews_at: DateTime,
}

impl AllowanceView {
    pub fn new(tenant_state: &domain::TenantState) -> Self {
        let quotas = tenant_state.tenant.settings.value.budget.quotas.keys().filter_map(|provider| {
            let (quota, meter) = tenant_state.quota(provider, Utc::now())?;
            let (provider, quota) = (provider.clone(), quota.clone());
            Some(QuotaView {
                provider,
                quota,
                used_requests: meter.requests,
                used_tokens: meter.tokens,
                renews_at: meter.until,
            })
        });
        Self {
            month: BudgetView::new(&tenant_state.tenant, spend_this_month(tenant_state)),
            quotas: quotas.collect(),
        }
    }
}

pub fn spend_this_month(tenant_state: &domain::TenantState) -> Spend {
    tenant_state.spend_in(Month::of(Utc::now()))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct KeyView {
    pub id: KeyId,
    pub name: String,
    pub role: Role,
    pub created_at: DateTime,
    /// Shown once, when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl KeyView {
    pub fn new(stored: &Key, key: Option<String>) -> Self {
        Self {
            id: stored.id,
            name: stored.name.clone(),
            role: stored.role,
            created_at: stored.created_at,
            key,
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AgentView {
    pub id: String,
    #[serde(flatten)]
    pub agent: Arc<Agent>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct RepoView {
    /// `owner/name`.
    pub name: String,
    #[serde(flatten)]
    pub repo: Arc<Repo>,
}

/// Its value is never shown.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct SecretView {
    pub name: String,
    pub hosts: Vec<HostName>,
    pub plain: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PolicyView {
    pub id: String,
    #[serde(flatten)]
    pub policy: Arc<CorePolicy>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ProviderView {
    pub id: String,
    #[serde(flatten)]
    pub provider: Arc<Provider>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WebhookView {
    pub id: String,
    #[serde(flatten)]
    pub webhook: Arc<Webhook>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct McpServerView {
    pub id: String,
    #[serde(flatten)]
    pub endpoint: McpEndpoint,
    pub tools: Vec<McpTool>,
}

/// One event on its way to one webhook.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct DeliveryView {
    pub seq: u64,
    pub r#type: String,
    pub status: DeliveryStatus,
    pub attempts: u32,
    pub last_attempt: Option<DeliveryAttempt>,
    pub next_attempt_at: Option<DateTime>,
    pub created_at: DateTime,
}

impl DeliveryView {
    pub fn new(delivery: &Delivery) -> Self {
        let Delivery { seq, kind, status, attempts, last_attempt, next_attempt_at, created_at, .. } =
            delivery.clone();
        Self { seq, r#type: kind, status, attempts, last_attempt, next_attempt_at, created_at }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum DefinitionView {
    Agent(AgentView),
    Case(CaseView),
    Goal(GoalView),
    McpServer(McpServerView),
    Policy(PolicyView),
    Repo(RepoView),
    Secret(SecretView),
    Provider(ProviderView),
    Source(SourceView),
    Webhook(WebhookView),
}

impl DefinitionView {
    /// `None` for the kinds that have routes and views of their own.
    pub fn new(defined: &StoredDefinition, place: &Place) -> Option<Self> {
        let name = defined.name.as_str().to_owned();
        Some(match &defined.body {
            Definition::Bank(_)
            | Definition::Record(_)
            | Definition::Meter(_)
            | Definition::Usual(_)
            | Definition::Schedule(_)
            | Definition::Squad(_)
            | Definition::Workflow(_) => return None,
            Definition::Case(it) => Self::Case(CaseView { id: name, case: Arc::clone(it) }),
            Definition::Goal(it) => Self::Goal(GoalView::new(name, it)),
            Definition::Policy(it) => Self::Policy(PolicyView { id: name, policy: Arc::clone(it) }),
            Definition::McpServer(it) => Self::McpServer(McpServerView {
                id: name,
                endpoint: it.endpoint.clone(),
                tools: it.tools.clone(),
            }),
            Definition::Agent(agent) => Self::Agent(AgentView { id: name, agent: Arc::clone(agent) }),
            Definition::Repo(repo) => Self::Repo(RepoView { name, repo: Arc::clone(repo) }),
            Definition::Provider(it) => Self::Provider(ProviderView { id: name, provider: Arc::clone(it) }),
            Definition::Source(it) => Self::Source(SourceView::new(name, it, place)),
            Definition::Webhook(it) => Self::Webhook(WebhookView { id: name, webhook: Arc::clone(it) }),
            Definition::Secret(secret) => {
                Self::Secret(SecretView { name, hosts: secret.hosts.clone(), plain: secret.is_plain })
            }
        })
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Applied {
    pub items: Vec<AppliedItem>,
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AppliedItem {
    /// Its place in the file, such as `agents.scout`.
    pub key: String,
    pub outcome: AppliedChange,
    /// Those that an update changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AppliedChange {
    Created,
    Updated,
    Unchanged,
    Deleted,
}
