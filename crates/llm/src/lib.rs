//! Talks to models over OpenAI Chat, OpenAI Responses and Anthropic Messages, directly or through a cloud,
//! and knows what they cost.
//!
//! It sends one request and says what became of it. It never retries, since each request needs its
//! own hold, and it knows nothing of tasks, budgets or what a tool does.

mod abilities;
mod cloud;
mod config;
mod errors;
mod model;
mod post;
mod prices;
mod protocols;
mod provider;
mod providers;
mod relay;
mod request;
mod stream;

use domain::model::agent::image::Image;
use std::sync::Arc;

use domain::model::agent::ReasoningEffort;
use domain::model::agent::transcript::{Message, Reply};
use domain::model::tenant::provider::{ModelConfig, Protocol};
use serde_json::Value;
use serde_json::json;

pub use config::ProviderConfig;
pub use errors::{CallError, Remedy};
pub use model::{Exchange, Model};
pub use providers::{NO_PROVIDER, Providers, SetupError, Unusable};
pub use relay::{Aside, Counted, Passage, Relayed, Upstream, protocol_at, results_in};
pub use request::Request;

/// All that a model is sent.
#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    pub messages: &'a [Arc<Message>],
    /// One for each image that the messages name, in their order. `None` is one that is no longer shown.
    pub images: &'a [Option<Arc<Image>>],
    /// For a model that has refused them.
    pub without_images: bool,
    /// The latest reply, if `messages` are those that it answered and more. Its count then tightens the price.
    pub continues: Option<&'a Reply>,
    pub tools: &'a [&'a ToolSpec],
    pub max_tokens: u32,
    pub reasoning_effort: Option<ReasoningEffort>,
    /// The same for all of a conversation's requests, so that they find its cache.
    pub cache_key: &'a str,
    /// Leaves out earlier reasoning, for a provider that no longer accepts its signatures.
    pub without_reasoning: bool,
}

#[derive(Debug, Clone)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

impl ToolSpec {
    /// Anthropic and OpenAI refuse a whole request for one schema with a combinator at its top. So its branches' properties
    /// are offered together, and the rule becomes words. Arguments are still checked against the real schema.
    fn offered_parameters(&self) -> Value {
        let mut schema = self.parameters.clone();
        for combinator in ["allOf", "anyOf", "oneOf"] {
            let Some(branches) = schema.as_object_mut().and_then(|fields| fields.remove(combinator)) else {
                continue;
            };
            let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
            for branch in branches.as_array().into_iter().flatten() {
                let referred =
                    branch["$ref"].as_str().and_then(|path| self.parameters.pointer(path.strip_prefix('#')?));
                for (name, property) in
                    referred.unwrap_or(branch)["properties"].as_object().into_iter().flatten()
                {
                    let known = properties.entry(name).or_insert_with(|| property.clone());
                    if known != property {
                        *known = json!({"anyOf": [known.take(), property]});
                    }
                }
            }
            let said = schema["description"].as_str().unwrap_or_default();
            schema["description"] =
                format!("{said} The arguments must fit {}", json!({combinator: branches}))
                    .trim_start()
                    .into();
            (schema["type"], schema["properties"]) = ("object".into(), properties.into());
        }
        schema
    }
}
