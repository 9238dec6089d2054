//! The providers that the operator offers to every tenant.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use domain::input::suggestion;
use domain::names::Name;
use domain::settings::ModelRef;
use secrecy::SecretString;
use tokio::sync::Semaphore;

use crate::config::WELL_KNOWN;
use crate::prices::{self, Price};
use crate::{Model, ProviderConfig};

pub const NO_PROVIDER: &str = "the server has no model provider; start it with ANTHROPIC_API_KEY, OPENAI_API_KEY or \
    OPENROUTER_API_KEY set, with `serve --ollama MODEL`, or with `providers` in its config file";

/// Tenants name models, and the table matches by prefix, so the names that resolve are endless.
const MAX_REMEMBERED_MODELS: usize = 1024;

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
    #[error("the model `{0}` has no price, so its cost could not be capped; the operator can give it one under `providers.{provider}.models`{1}", provider = .0.provider)]
    Unpriced(ModelRef, String),
}

pub(crate) struct Provider {
    pub config: ProviderConfig,
    pub key: Option<SecretString>,
    pub calls: Semaphore,
    pub client: reqwest::Client,
}

pub struct Providers {
    by_name: BTreeMap<Name, Arc<Provider>>,
    preset: Option<ModelRef>,
    models: Mutex<HashMap<ModelRef, Arc<Model>>>,
}

impl Providers {
    /// What the operator wrote, and the well-known providers whose keys `variable` finds in the environment.
    pub fn new(
        mut configured: Vec<(Name, ProviderConfig)>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, SetupError> {
        let mut found: Vec<_> =
            WELL_KNOWN.iter().filter_map(|known| known.find(&variable)).collect::<Result<_, _>>()?;
        found.retain(|(name, _)| configured.iter().all(|(written, _)| written != name));
        // A key that happens to be in the environment never outranks what the operator wrote.
        let preset = obvious_model(if configured.is_empty() { &found } else { &configured });
        configured.extend(found);

        let client = egress::client()?;
        let mut providers = Self { by_name: BTreeMap::new(), preset, models: Mutex::default() };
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
            let key = config.api_key_env.as_ref().map(read).transpose()?.map(|key| key.trim().into());
            let models: Vec<String> = config.models.keys().chain(&config.default_model).cloned().collect();
            let calls = Semaphore::new(
                config.max_concurrent.map_or(Semaphore::MAX_PERMITS, |most| most.get() as usize),
            );
            providers
                .by_name
                .insert(name.clone(), Arc::new(Provider { config, key, calls, client: client.clone() }));
            for model in models {
                let problem =
                    "needs both `input_usd_per_mtok` and `output_usd_per_mtok`; write 0 for a local model";
                let field = format!("models.{model}");
                providers
                    .resolve(Some(ModelRef { provider: name.clone(), model }))
                    .map_err(|_| fault(&field, problem.to_owned()))?;
            }
        }
        Ok(providers)
    }

    /// The default for tenants that have chosen none, if there is one obvious choice.
    pub fn preset(&self) -> Option<&ModelRef> {
        self.preset.as_ref()
    }

    pub fn resolve(&self, choice: Option<ModelRef>) -> Result<Arc<Model>, Unusable> {
        if self.by_name.is_empty() {
            return Err(Unusable::NoProvider);
        }
        let choice = choice.ok_or(Unusable::NoChoice)?;
        let mut models = self.models.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(model) = models.get(&choice) {
            return Ok(Arc::clone(model));
        }
        let model = Arc::new(self.look_up(&choice)?);
        if models.len() < MAX_REMEMBERED_MODELS {
            models.insert(choice, Arc::clone(&model));
        }
        Ok(model)
    }

    fn look_up(&self, choice: &ModelRef) -> Result<Model, Unusable> {
        let provider = self.by_name.get(&choice.provider).ok_or_else(|| {
            Unusable::UnknownProvider(
                choice.provider.clone(),
                suggestion(choice.provider.as_str(), self.by_name.keys().map(Name::as_str)),
            )
        })?;
        let listed = &provider.config.models;
        let unpriced = || {
            let hint = (!listed.is_empty())
                .then(|| format!(" ({})", suggestion(&choice.model, listed.keys().map(String::as_str))));
            Unusable::Unpriced(choice.clone(), hint.unwrap_or_default())
        };
        let written = listed.get(&choice.model).cloned().unwrap_or_default();
        let (price, window) = match Price::configured(&written).map_err(|()| unpriced())? {
            Some(price) => (price, None),
            None => prices::bundled(&provider.config, &choice.model).ok_or_else(unpriced)?,
        };
        Ok(Model {
            name: choice.clone(),
            context_tokens: written.context_tokens.or(window),
            price,
            provider: Arc::clone(provider),
        })
    }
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
            Providers::new(configured, |name| keys.contains(&name).then(|| "key".to_owned())).unwrap();
        providers.preset().map(|model| model.provider.to_string())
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
