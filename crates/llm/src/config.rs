//! A provider as the operator writes it, and the ones that need no writing.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use domain::base::money::Usd;
use domain::base::names::Name;
use domain::model::tenant::provider::{Cloud, MaxTokensField, ModelConfig, Protocol, Provider};
use serde::Deserialize;
use url::Url;

use crate::SetupError;
use crate::cloud::settings::{self, CloudName, Fault};

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Written")]
pub struct ProviderConfig {
    pub protocol: Protocol,
    pub cloud: Option<Cloud>,
    pub base_url: Url,
    pub api_key_env: Option<String>,
    pub max_concurrent: Option<NonZeroU32>,
    pub models: BTreeMap<String, ModelConfig>,
    /// For tenants that have chosen none. By default the only entry of `models`.
    pub default_model: Option<String>,
    /// How long a reply may be silent. Reasoning models and cold local ones can be for minutes.
    pub idle_timeout_seconds: Option<NonZeroU32>,
    /// For `openai-chat`. By default the newer name for OpenAI, Azure and Bedrock, and the older for all others.
    pub max_tokens_field: Option<MaxTokensField>,
}

/// As the file has it, where a cloud's settings can stand for the address.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    protocol: Protocol,
    cloud: Option<CloudName>,
    region: Option<String>,
    project: Option<String>,
    base_url: Option<Url>,
    api_key_env: Option<String>,
    max_concurrent: Option<NonZeroU32>,
    #[serde(default)]
    models: BTreeMap<String, ModelConfig>,
    default_model: Option<String>,
    idle_timeout_seconds: Option<NonZeroU32>,
    max_tokens_field: Option<MaxTokensField>,
}

impl TryFrom<Written> for ProviderConfig {
    type Error = Fault;

    fn try_from(written: Written) -> Result<Self, Fault> {
        let cloud = settings::cloud(written.cloud, written.region, written.project)?;
        if matches!(cloud, Some(Cloud::Vertex { .. })) && written.api_key_env.is_some() {
            return Err(Fault::NeedlessKey);
        }
        let base_url = written.base_url.or_else(|| settings::usual_address(cloud.as_ref()?));
        Ok(Self {
            protocol: written.protocol,
            cloud,
            base_url: base_url.ok_or(Fault::Missing("base_url"))?,
            api_key_env: written.api_key_env,
            max_concurrent: written.max_concurrent,
            models: written.models,
            default_model: written.default_model,
            idle_timeout_seconds: written.idle_timeout_seconds,
            max_tokens_field: written.max_tokens_field,
        })
    }
}

impl From<Provider> for ProviderConfig {
    fn from(own: Provider) -> Self {
        let Provider {
            protocol,
            base_url,
            max_concurrent,
            models,
            idle_timeout_seconds,
            max_tokens_field,
            api_key_secret: _,
        } = own;
        Self {
            protocol,
            base_url,
            cloud: None,
            api_key_env: None,
            max_concurrent,
            models,
            default_model: None,
            idle_timeout_seconds,
            max_tokens_field,
        }
    }
}

impl From<ProviderConfig> for Provider {
    fn from(offered: ProviderConfig) -> Self {
        let ProviderConfig {
            protocol,
            base_url,
            max_concurrent,
            models,
            idle_timeout_seconds,
            max_tokens_field,
            cloud: _,
            api_key_env: _,
            default_model: _,
        } = offered;
        Self {
            protocol,
            base_url,
            api_key_secret: None,
            max_concurrent,
            models,
            idle_timeout_seconds,
            max_tokens_field,
        }
    }
}

impl ProviderConfig {
    pub fn new(protocol: Protocol, base_url: Url, default_model: &str) -> Self {
        Self {
            protocol,
            base_url,
            cloud: None,
            api_key_env: None,
            max_concurrent: None,
            models: BTreeMap::new(),
            default_model: Some(default_model.to_owned()),
            idle_timeout_seconds: None,
            max_tokens_field: None,
        }
    }

    /// A model on the operator's own machine: free, and one call at a time. `host` is as in `OLLAMA_HOST`.
    pub fn ollama(host: Option<&str>, model: &str) -> Result<Self, url::ParseError> {
        let host =
            host.map(str::trim).filter(|host| !host.is_empty()).unwrap_or("127.0.0.1").trim_end_matches('/');
        let address = match host {
            _ if host.contains("://") => host.to_owned(),
            _ if host.starts_with(':') => format!("http://127.0.0.1{host}"),
            _ if host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()) => {
                format!("http://{host}")
            }
            _ => format!("http://{host}:11434"),
        };
        let base_url = format!("{}/v1", address.trim_end_matches("/v1")).parse()?;
        let free = Some(Usd::whole(0));
        let price =
            ModelConfig { input_usd_per_mtok: free, output_usd_per_mtok: free, ..ModelConfig::default() };
        let models = [(model.to_owned(), price)].into();
        Ok(Self {
            max_concurrent: Some(NonZeroU32::MIN),
            models,
            ..Self::new(Protocol::OpenaiChat, base_url, model)
        })
    }

    pub(crate) fn is_bedrock(&self) -> bool {
        matches!(self.cloud, Some(Cloud::Bedrock { .. } | Cloud::BedrockMantle { .. }))
    }

    /// The name that says what a model costs and takes. A deployment's own says nothing.
    pub(crate) fn base_model<'a>(&'a self, model: &'a str) -> &'a str {
        self.models.get(model).and_then(|listed| listed.base_model.as_deref()).unwrap_or(model)
    }

    pub(crate) fn is_ollama(&self, name: &Name) -> bool {
        name.as_str() == "ollama" || self.base_url.port() == Some(11434)
    }

    pub(crate) fn host_is(&self, domain: &str) -> bool {
        self.base_url.domain().is_some_and(|host| host == domain || host.ends_with(&format!(".{domain}")))
    }
}

/// A provider that a key in the environment is enough for.
pub(crate) struct WellKnown {
    name: &'static str,
    protocol: Protocol,
    /// As its own SDK has it, and so as people write it in `NAME_BASE_URL`.
    base_url: &'static str,
    /// What that SDK adds before the route.
    version: &'static str,
    default_model: &'static str,
}

/// In the order in which one becomes the default.
pub(crate) const WELL_KNOWN: [WellKnown; 3] = [
    WellKnown {
        name: "anthropic",
        protocol: Protocol::Anthropic,
        base_url: "https://api.anthropic.com",
        version: "/v1",
        default_model: "claude-sonnet-5",
    },
    WellKnown {
        name: "openai",
        protocol: Protocol::OpenaiResponses,
        base_url: "https://api.openai.com/v1",
        version: "",
        default_model: "gpt-5.4",
    },
    WellKnown {
        name: "openrouter",
        protocol: Protocol::OpenaiChat,
        base_url: "https://openrouter.ai/api/v1",
        version: "",
        default_model: "anthropic/claude-sonnet-5",
    },
];

impl WellKnown {
    /// `None` without its key. A key that is set beside a gateway's address is the gateway's, and goes only there.
    pub fn find(
        &self,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Option<Result<(Name, ProviderConfig), SetupError>> {
        let [key, address] =
            ["API_KEY", "BASE_URL"].map(|suffix| format!("{}_{suffix}", self.name.to_uppercase()));
        let name = variable(&key).and(self.name.parse().ok())?;
        let base_url = variable(&address).unwrap_or_else(|| self.base_url.to_owned());
        let base_url =
            format!("{}{}", base_url.trim_end_matches('/').trim_end_matches(self.version), self.version);
        let config = base_url.parse().map(|url| ProviderConfig::new(self.protocol, url, self.default_model));
        Some(
            config
                .map(|config| (name, ProviderConfig { api_key_env: Some(key), ..config }))
                .map_err(|_| SetupError::Address(address)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ollama_host_is_read_as_ollama_reads_it() {
        for (host, url) in [
            (None, "http://127.0.0.1:11434/v1"),
            (Some("gpu-box"), "http://gpu-box:11434/v1"),
            (Some("0.0.0.0:8000"), "http://0.0.0.0:8000/v1"),
            (Some(":8000"), "http://127.0.0.1:8000/v1"),
            (Some("[::1]"), "http://[::1]:11434/v1"),
            (Some("https://models.example.com/"), "https://models.example.com/v1"),
        ] {
            assert_eq!(ProviderConfig::ollama(host, "m").unwrap().base_url.as_str(), url);
        }
    }
}
