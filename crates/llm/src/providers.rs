//! The providers that the operator offers to every tenant, and those that tenants bring.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use domain::TenantState;
use domain::base::ids::TenantId;
use domain::base::input::suggestion;
use domain::base::names::Name;
use domain::model::tenant::settings::ModelRef;
use domain::protocol::credentials::OwnProvider;
use domain::state::assignment::Tariff;
use egress::Guard;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use slots::Slots;

use crate::cloud::identity::{Identity, SECRET_VARIABLES};
use crate::config::WELL_KNOWN;
use crate::prices::Price;
use crate::provider::{Provider, Rest};
use crate::{Model, ProviderConfig};

pub const NO_PROVIDER: &str = "the server has no model provider; start it with ANTHROPIC_API_KEY, OPENAI_API_KEY or \
    OPENROUTER_API_KEY set, with `serve --ollama MODEL`, or with `providers` in its config file, \
    or bring the tenant's own with PUT /v1/providers/{id}";

const HALF_A_PRICE: &str =
    "needs both `input_usd_per_mtok` and `output_usd_per_mtok`; write 0 for a local model";
const UNKNOWN_BASE: &str = "the bundled table has no price for it; name another, or write the price";
/// Where AWS's own SDKs look for a Bedrock API key.
const BEDROCK_KEY: &str = "AWS_BEARER_TOKEN_BEDROCK";

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("`providers.{provider}.{field}`: {problem}")]
    Provider { provider: Name, field: String, problem: String },
    #[error("{0} is not a URL")]
    Address(String),
    #[error("cannot make the HTTP client: {0}")]
    Client(#[from] reqwest::Error),
}

/// Why a model cannot be asked. The text names the remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("{NO_PROVIDER}")]
    NoProvider,
    #[error("no model is chosen; set the tenant's `default_model`, or the agent's `provider` and `model`")]
    NoChoice,
    #[error("no provider is named `{0}`; {1}")]
    UnknownProvider(Name, String),
    #[error(
        "the model `{0}` has no price, so its cost could not be capped; it needs one under its provider's `models`{1}"
    )]
    Unpriced(ModelRef, String),
    #[error("the provider `{0}` cannot be used: {1}")]
    Unreachable(Name, String),
}

/// With what it was made from, so that a change takes effect.
type Brought = (OwnProvider, Arc<Provider>);

pub struct Providers {
    by_name: BTreeMap<Name, Arc<Provider>>,
    preset: Option<ModelRef>,
    /// Those in the environment, if a provider may use them.
    cloud_secrets: Vec<SecretString>,
    guard: Arc<Guard>,
    /// For the addresses that the operator wrote.
    client: reqwest::Client,
    brought: Mutex<HashMap<(Option<TenantId>, Name), Brought>>,
    /// By a hash of the address, the cloud and the key.
    rests: Mutex<HashMap<[u8; 32], Weak<Rest>>>,
}

impl Providers {
    /// What the operator wrote, and the well-known providers whose keys `variable` finds in the environment.
    pub fn new(
        mut configured: Vec<(Name, ProviderConfig)>,
        variable: impl Fn(&str) -> Option<String>,
        guard: Arc<Guard>,
    ) -> Result<Self, SetupError> {
        let mut found: Vec<_> =
            WELL_KNOWN.iter().filter_map(|known| known.find(&variable)).collect::<Result<_, _>>()?;
        found.retain(|(name, _)| configured.iter().all(|(written, _)| written != name));
        // A key that happens to be in the environment never outranks what the operator wrote.
        let preset = obvious_model(if configured.is_empty() { &found } else { &configured });
        configured.extend(found);

        let client = egress::client()?;
        let has_cloud = configured.iter().any(|(_, config)| config.cloud.is_some());
        let cloud_secrets = SECRET_VARIABLES
            .into_iter()
            .filter(|_| has_cloud)
            .filter_map(&variable)
            .map(Into::into)
            .collect();
        let (by_name, brought, rests) = Default::default();
        let mut providers =
            Self { by_name, preset, cloud_secrets, guard, client: client.clone(), brought, rests };
        for (name, config) in configured {
            let fault = |field: &str, problem: String| SetupError::Provider {
                provider: name.clone(),
                field: field.to_owned(),
                problem,
            };
            if !matches!(config.base_url.scheme(), "http" | "https") {
                return Err(fault("base_url", "must start with http:// or https://".to_owned()));
            }
            let read = |name: &String| {
                variable(name).ok_or_else(|| fault("api_key_env", format!("the variable {name} is not set")))
            };
            let key = config.api_key_env.as_ref().map(read).transpose()?;
            let key = key.or_else(|| variable(BEDROCK_KEY).filter(|_| config.is_bedrock()));
            let provider = providers.make(config, key.map(|key| key.trim().into()), client.clone());
            check_prices(&name, &provider).map_err(|(field, problem)| fault(&field, problem))?;
            providers.by_name.insert(name, provider);
        }
        Ok(providers)
    }

    /// The default for tenants that have chosen none, if there is one obvious choice.
    pub fn preset(&self) -> Option<&ModelRef> {
        self.preset.as_ref()
    }

    /// Prices a call of ten thousand tokens in and a thousand out, by which models are compared.
    pub fn tariff(self: &Arc<Self>) -> Tariff {
        let providers = Arc::clone(self);
        let price_of = move |tenant_state: &TenantState, choice: &ModelRef| {
            let price = match tenant_state.provider(&choice.provider) {
                Some(own) => crate::provider::price_of(&own.as_ref().clone().into(), choice).ok()?.0,
                None => providers.by_name.get(&choice.provider)?.model(choice.clone()).ok()?.price,
            };
            Some(price.worst_case(10_000, 1000))
        };
        Tariff { preset: self.preset.clone(), price_of: Some(Arc::new(price_of)) }
    }

    pub fn offers(&self, name: &Name) -> bool {
        self.by_name.contains_key(name)
    }

    /// One of the operator's, for a remote worker. This machine's cloud credentials stay here.
    pub fn lend(&self, name: &Name) -> Result<OwnProvider, Unusable> {
        let Provider { config, key, .. } = &*self.offered(name)?;
        let key = key.as_ref().map(|key| key.expose_secret().to_owned());
        Ok(OwnProvider {
            tenant: None,
            definition: Arc::new(config.clone().into()),
            cloud: config.cloud.clone(),
            key,
            private_ranges: Vec::new(),
        })
    }

    fn offered(&self, name: &Name) -> Result<Arc<Provider>, Unusable> {
        let unknown = || {
            Unusable::UnknownProvider(
                name.clone(),
                suggestion(name.as_str(), self.by_name.keys().map(Name::as_str)),
            )
        };
        self.by_name.get(name).cloned().ok_or_else(unknown)
    }

    /// The operator's keys, so that they can be kept out of all text.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let keys = self.by_name.values().filter_map(|provider| provider.key.as_ref());
        keys.chain(&self.cloud_secrets).map(ExposeSecret::expose_secret)
    }

    /// `own` is the tenant's provider of that name, if it has one.
    pub fn resolve(&self, choice: Option<ModelRef>, own: Option<OwnProvider>) -> Result<Model, Unusable> {
        if self.by_name.is_empty() && own.is_none() {
            return Err(Unusable::NoProvider);
        }
        let choice = choice.ok_or(Unusable::NoChoice)?;
        self.find(&choice.provider, own)?.model(choice)
    }

    /// The provider's `max_concurrent`.
    pub fn slots(&self, name: &Name, own: Option<OwnProvider>) -> Result<Slots, Unusable> {
        Ok(self.find(name, own)?.calls.clone())
    }

    fn find(&self, name: &Name, own: Option<OwnProvider>) -> Result<Arc<Provider>, Unusable> {
        own.map_or_else(|| self.offered(name), |own| self.brought(name, own))
    }

    /// For a tenant's provider that is about to be stored. The error is a field and its problem.
    pub fn check(&self, name: &Name, own: &OwnProvider) -> Result<(), (String, String)> {
        check_prices(name, &self.make_own(own).map_err(|fault| ("base_url".to_owned(), fault.to_string()))?)
    }

    /// Forgets the providers that `exists` no longer knows.
    pub fn retain(&self, exists: impl Fn(Option<TenantId>, &Name) -> bool) {
        self.brought.lock().retain(|(tenant, name), _| exists(*tenant, name));
    }

    fn brought(&self, name: &Name, own: OwnProvider) -> Result<Arc<Provider>, Unusable> {
        let (mut brought, place) = (self.brought.lock(), (own.tenant, name.clone()));
        if let Some((_, provider)) = brought.get(&place).filter(|(known, _)| *known == own) {
            return Ok(Arc::clone(provider));
        }
        let provider =
            self.make_own(&own).map_err(|fault| Unusable::Unreachable(name.clone(), fault.to_string()))?;
        brought.insert(place, (own, Arc::clone(&provider)));
        Ok(provider)
    }

    fn make_own(&self, own: &OwnProvider) -> Result<Arc<Provider>, egress::Error> {
        // A tenant's provider has no cloud, and so no way to this machine's credentials.
        let (client, cloud) = match own.tenant {
            Some(_) => (self.guard.client_for(&own.definition.base_url, &own.private_ranges)?, None),
            None => (self.client.clone(), own.cloud.clone()),
        };
        let config = ProviderConfig { cloud, ..own.definition.as_ref().clone().into() };
        Ok(self.make(config, own.key.as_deref().map(|key| key.trim().into()), client))
    }

    fn make(
        &self,
        config: ProviderConfig,
        key: Option<SecretString>,
        client: reqwest::Client,
    ) -> Arc<Provider> {
        let keyless_cloud = config.cloud.as_ref().filter(|_| key.is_none());
        let identity = keyless_cloud.map(|cloud| Identity::new(cloud, &config, client.clone()));
        let (address, cloud) = (config.base_url.as_str().trim_end_matches('/'), &config.cloud);
        let secret = key.as_ref().map_or("", ExposeSecret::expose_secret);
        let caller = Sha256::digest(format!("{address} {cloud:?} {secret}"));
        let mut rests = self.rests.lock();
        rests.retain(|_, rest| rest.strong_count() > 0);
        let shared = rests.entry(caller.into()).or_default();
        let rest = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&rest);
        Arc::new(Provider::new(config, key, identity, client, rest))
    }
}

fn check_prices(name: &Name, provider: &Arc<Provider>) -> Result<(), (String, String)> {
    let ProviderConfig { models, default_model, .. } = &provider.config;
    models.keys().chain(default_model).try_for_each(|model| {
        let found = provider.model(ModelRef { provider: name.clone(), model: model.clone() });
        found.map(drop).map_err(|_| match models.get(model) {
            Some(listed) if listed.base_model.is_some() && Price::configured(listed).is_ok() => {
                (format!("models.{model}.base_model"), UNKNOWN_BASE.to_owned())
            }
            _ => (format!("models.{model}"), HALF_A_PRICE.to_owned()),
        })
    })
}

/// The first that a provider names as its default, or else the only one that is listed.
fn obvious_model(providers: &[(Name, ProviderConfig)]) -> Option<ModelRef> {
    let choice =
        |provider: &Name, model: &String| ModelRef { provider: provider.clone(), model: model.clone() };
    let named =
        providers.iter().find_map(|(name, config)| Some(choice(name, config.default_model.as_ref()?)));
    let mut listed = providers
        .iter()
        .flat_map(|(name, config)| config.models.keys().map(move |model| choice(name, model)));
    named.or_else(|| listed.next().filter(|_| listed.next().is_none()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn preset(configured: Vec<(Name, ProviderConfig)>, keys: &[&str]) -> Option<String> {
        let providers =
            Providers::new(configured, |name| keys.contains(&name).then(|| "key".to_owned()), Arc::default())
                .unwrap();
        providers.preset().map(|model| model.provider.to_string())
    }

    #[test]
    fn only_the_operators_provider_gets_this_machines_identity() {
        let written = serde_json::json!({"protocol": "anthropic", "cloud": "bedrock", "region": "us-east-1"});
        let name: Name = "aws".parse().unwrap();
        let configured = vec![(name.clone(), serde_json::from_value(written).unwrap())];
        let providers = Providers::new(configured, |_| None, Arc::default()).unwrap();
        let lent = providers.lend(&name).unwrap();
        assert!(lent.key.is_none() && providers.make_own(&lent).unwrap().identity.is_some());
        let tenant = serde_json::from_str(r#""00000000-0000-0000-0000-000000000001""#).unwrap();
        assert!(providers.make_own(&OwnProvider { tenant, ..lent }).unwrap().identity.is_none());
    }

    #[test]
    fn a_key_alone_gives_a_default_but_never_outranks_the_operator() {
        assert_eq!(preset(vec![], &[]), None);
        assert_eq!(preset(vec![], &["OPENROUTER_API_KEY"]).as_deref(), Some("openrouter"));
        assert_eq!(preset(vec![], &["OPENAI_API_KEY", "ANTHROPIC_API_KEY"]).as_deref(), Some("anthropic"));
        let ollama = ("ollama".parse().unwrap(), ProviderConfig::ollama(None, "m").unwrap());
        assert_eq!(preset(vec![ollama], &["OPENAI_API_KEY"]).as_deref(), Some("ollama"));
    }
}
