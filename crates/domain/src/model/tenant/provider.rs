//! How a model provider is described, by the operator or by a tenant that brings its own.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::base::money::Usd;
use crate::base::names::SecretName;

/// A tenant's own provider. Its calls are held and booked like any other.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub protocol: Protocol,
    /// HTTPS, unless it lies in the tenant's `private_ranges`.
    #[schema(value_type = String)]
    pub base_url: Url,
    /// The stored secret that holds the key.
    pub api_key_secret: Option<SecretName>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub max_concurrent: Option<NonZeroU32>,
    /// Not needed for models in the bundled price table.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub models: BTreeMap<String, ModelConfig>,
    /// How long a reply may be silent. By default 300.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub idle_timeout_seconds: Option<NonZeroU32>,
    /// For `openai-chat`. By default the newer name for OpenAI's own hosts, and the older for all others.
    pub max_tokens_field: Option<MaxTokensField>,
}

/// Only the operator's providers have one, since it may be called with the machine's own credentials.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cloud {
    Bedrock { region: String },
    BedrockMantle { region: String },
    Vertex { region: String, project: String },
    Azure,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MaxTokensField {
    MaxTokens,
    MaxCompletionTokens,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    /// The model behind a deployment's name, whose price and abilities it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_model: Option<String>,
    pub input_usd_per_mtok: Option<Usd>,
    pub output_usd_per_mtok: Option<Usd>,
    /// By default the input price, like the next.
    pub cached_input_usd_per_mtok: Option<Usd>,
    pub cache_write_usd_per_mtok: Option<Usd>,
    pub context_tokens: Option<u32>,
    /// False for one that cannot see, behind a server that would drop images without a word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sees_images: Option<bool>,
}
