//! The operator's config file. `config/taskyard.example.yaml` explains each key.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::PathBuf;

use anyhow::Result;
use domain::names::Name;
use llm::{ProviderConfig, Providers};
use sandbox::Sandbox;
use serde::Deserialize;
use url::Url;

use crate::cli::Setup;
use crate::data_folder::{DataFolder, variable};
use crate::exit::bad_input;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub public_url: Option<Url>,
    #[serde(deserialize_with = "domain::input::or_default")]
    pub providers: BTreeMap<Name, ProviderConfig>,
    #[serde(deserialize_with = "domain::input::or_default")]
    pub workers: Workers,
    #[serde(deserialize_with = "domain::input::or_default")]
    pub sandbox: sandbox::Config,
    #[serde(deserialize_with = "domain::input::or_default")]
    pub graceful_shutdown: GracefulShutdown,
    /// The file that this was read from, which no command may see.
    #[serde(skip)]
    file: Option<PathBuf>,
    /// From `--ollama`, which outranks the file's providers as the default.
    #[serde(skip)]
    ollama: Option<ProviderConfig>,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workers {
    /// Agent loops.
    pub max_concurrent: NonZeroU16,
    /// Verifications and pushes.
    pub max_jobs: NonZeroU16,
    /// Sandboxed commands, of agents and verifications together.
    pub max_commands: NonZeroU16,
}

impl Default for Workers {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let count =
            |count: usize| u16::try_from(count).ok().and_then(NonZeroU16::new).unwrap_or(NonZeroU16::MAX);
        Self { max_concurrent: count(64), max_jobs: count(16), max_commands: count((2 * cores).max(8)) }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GracefulShutdown {
    pub strategy: Strategy,
    pub cooperative_timeout: Patience,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    #[default]
    CooperativeTimeout,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Patience {
    /// For running steps to finish.
    pub grace_seconds: u32,
    /// For those that are then cut off to be recorded.
    pub cleanup_seconds: u32,
}

impl Default for Patience {
    fn default() -> Self {
        Self { grace_seconds: 30, cleanup_seconds: 5 }
    }
}

impl GracefulShutdown {
    pub fn patience(&self) -> Patience {
        match self.strategy {
            Strategy::CooperativeTimeout => self.cooperative_timeout,
        }
    }
}

impl Config {
    pub fn load(setup: &Setup) -> Result<Self> {
        let mut config = Self::default();
        if let Some(path) = &setup.config_file() {
            let in_file = |fault: &dyn std::fmt::Display| bad_input(format!("{}: {fault}", path.display()));
            config = formats::typed_yaml(&std::fs::read(path).map_err(|fault| in_file(&fault))?)
                .map_err(|fault| in_file(&fault))?;
            config.file = path.canonicalize().ok();
            if let Some(missing) =
                config.sandbox.read_only_paths.iter().find(|path| !path.is_absolute() || !path.exists())
            {
                return Err(in_file(&format!(
                    "`sandbox.read_only_paths`: {missing:?} must be an absolute path that exists"
                )));
            }
        }
        if let Some(model) = &setup.ollama {
            let provider = ProviderConfig::ollama(variable("OLLAMA_HOST").as_deref(), model);
            config.ollama =
                Some(provider.map_err(|fault| bad_input(format!("OLLAMA_HOST is not an address: {fault}")))?);
        }
        Ok(config)
    }

    pub fn providers(&self) -> Result<Providers> {
        let name: Name = "ollama".parse()?;
        if self.ollama.is_some() && self.providers.contains_key(&name) {
            return Err(bad_input("the config file has a provider named `ollama`; leave out --ollama"));
        }
        let ollama = self.ollama.clone().map(|provider| (name, provider));
        Providers::new(ollama.into_iter().chain(self.providers.clone()).collect(), variable)
            .map_err(bad_input)
    }

    pub async fn sandbox(&self, data: &DataFolder) -> Sandbox {
        let hidden: Vec<PathBuf> = self.file.iter().cloned().chain(data.path().canonicalize()).collect();
        Sandbox::probe(self.sandbox.clone(), &hidden).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_loads_with_every_line_switched_on() {
        let example = include_str!("../../../../config/taskyard.example.yaml");
        formats::typed_yaml::<Config>(example.as_bytes()).unwrap();
        let switched_on = example.replace("#~ ", "");
        let config = formats::typed_yaml::<Config>(switched_on.as_bytes()).unwrap();
        let providers = Providers::new(config.providers.into_iter().collect(), |name| {
            (name == "LOCAL_KEY").then(|| "key".to_owned())
        })
        .unwrap();
        assert!(providers.preset().is_some());
    }
}
