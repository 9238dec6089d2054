//! One provider with one key: its models' prices, its limit on calls, and the waits that it asks for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::abilities::Abilities;
use domain::base::input::suggestion;
use domain::model::tenant::settings::ModelRef;
use parking_lot::Mutex;
use secrecy::SecretString;
use slots::Slots;

use crate::cloud::identity::Identity;
use crate::prices::{self, Price};
use crate::{Model, ProviderConfig, Unusable};

/// Tenants name models, and the table matches by prefix, so the names that resolve are endless.
const MAX_REMEMBERED_MODELS: usize = 256;
/// Only the caller that was told to wait for longer does so. The others go and ask.
const LONGEST_REST: Duration = Duration::from_secs(600);
/// For a rate limit that names no wait.
const DEFAULT_REST: Duration = Duration::from_secs(1);

type Known = (Price, Arc<Mutex<Abilities>>);

pub struct Provider {
    pub config: ProviderConfig,
    pub key: Option<SecretString>,
    /// For a cloud that is called without a key.
    pub identity: Option<Identity>,
    pub calls: Slots,
    pub client: reqwest::Client,
    pub rest: Arc<Rest>,
    /// Reading a price off the bundled table is slow.
    models: Mutex<HashMap<String, Known>>,
}

impl Provider {
    pub fn new(
        config: ProviderConfig,
        key: Option<SecretString>,
        identity: Option<Identity>,
        client: reqwest::Client,
        rest: Arc<Rest>,
    ) -> Self {
        let calls = Slots::new(config.max_concurrent.map_or(usize::MAX, |most| most.get() as usize));
        Self { config, key, identity, calls, client, rest, models: Mutex::default() }
    }

    pub fn model(self: &Arc<Self>, name: ModelRef) -> Result<Model, Unusable> {
        let known = self.models.lock().get(&name.model).cloned();
        let (price, abilities) = match known {
            Some(known) => known,
            None => self.look_up(&name)?,
        };
        Ok(Model { name, abilities, price, provider: Arc::clone(self) })
    }

    fn look_up(&self, name: &ModelRef) -> Result<Known, Unusable> {
        let (price, window) = price_of(&self.config, name)?;
        let mut abilities = Abilities::of(self.config.base_model(&name.model), window);
        abilities.is_blind =
            self.config.models.get(&name.model).is_some_and(|model| model.sees_images == Some(false));
        let found = (price, Arc::new(Mutex::new(abilities)));
        let mut models = self.models.lock();
        if models.len() < MAX_REMEMBERED_MODELS {
            models.insert(name.model.clone(), found.clone());
        }
        Ok(found)
    }
}

/// With the model's window, if that is known.
pub fn price_of(config: &ProviderConfig, name: &ModelRef) -> Result<(Price, Option<u32>), Unusable> {
    let listed = &config.models;
    let unpriced = || {
        let hint = (!listed.is_empty())
            .then(|| format!(" ({})", suggestion(&name.model, listed.keys().map(String::as_str))));
        Unusable::Unpriced(name.clone(), hint.unwrap_or_default())
    };
    let written = listed.get(&name.model).cloned().unwrap_or_default();
    let (price, window) = match Price::configured(&written).map_err(|()| unpriced())? {
        Some(price) => (price, None),
        None => prices::bundled(config, config.base_model(&name.model)).ok_or_else(unpriced)?,
    };
    Ok((price, written.context_tokens.or(window)))
}

/// When a provider will next hear from a key. All who use that key share it, whatever their tenant.
#[derive(Default)]
pub struct Rest {
    until: Mutex<Option<Instant>>,
    /// By model, since one can be overloaded while the others work.
    pub outages: egress::Outages,
}

impl Rest {
    pub fn extend(&self, asked: Option<Duration>) {
        let mut until = self.until.lock();
        *until = (*until).max(Some(Instant::now() + asked.unwrap_or(DEFAULT_REST).min(LONGEST_REST)));
    }

    pub fn left(&self) -> Option<Duration> {
        self.until.lock().and_then(|until| until.checked_duration_since(Instant::now()))
    }
}
