//! An agent: a prompt, a model, and what it has been granted.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Refusal;
use crate::input::check_text;
use crate::limits::MAX_DEFINITION_BYTES;
use crate::names::Name;
use crate::schema::Schema;
use crate::settings::{Alias, Autonomy, ModelRef, Settings};
use crate::tool::Tool;

/// Absent lists grant nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub system_prompt: String,
    /// By default, the provider of the tenant's `default_model`.
    pub provider: Option<Name>,
    /// A model's name or, without `provider`, one of the aliases `small`, `medium` and `large`.
    pub model: Option<String>,
    #[serde(default, deserialize_with = "crate::input::or_default")]
    pub tools: Vec<Tool>,
    #[serde(default = "positive::<4096>")]
    #[schema(value_type = u32, minimum = 1, default = 4096)]
    pub max_tokens: NonZeroU32,
    #[serde(default = "positive::<50>")]
    #[schema(value_type = u32, minimum = 1, default = 50)]
    pub max_tool_rounds: NonZeroU32,
    pub reasoning_effort: Option<ReasoningEffort>,
    /// Shell lines that it may run, exactly as written.
    #[serde(default, deserialize_with = "crate::input::or_default")]
    pub allowed_commands: Vec<String>,
    /// Patterns with `*` and `?`. A line with shell operators matches none but the lone `*`.
    #[serde(default, deserialize_with = "crate::input::or_default")]
    pub allowed_command_globs: Vec<String>,
    /// Counts only where it is stricter than the tenant's.
    pub autonomy: Option<Autonomy>,
    pub input_schema: Option<Schema>,
    pub output_schema: Option<Schema>,
}

fn positive<const N: u32>() -> NonZeroU32 {
    NonZeroU32::new(N).unwrap_or(NonZeroU32::MIN)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReasoningEffort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Agent {
    /// Compiling a schema takes a while, so the caller does this before the engine is asked.
    pub fn check(&self) -> Result<(), Refusal> {
        check_text("system_prompt", &self.system_prompt, MAX_DEFINITION_BYTES)?;
        if self.provider.is_some() && self.model.is_none() {
            return Err(Refusal::invalid("model", "is needed when `provider` is given"));
        }
        self.input_schema.iter().try_for_each(|schema| schema.check("input_schema"))?;
        self.output_schema.iter().try_for_each(|schema| schema.check("output_schema"))
    }

    /// The model that a task of this agent would start with; `preset` is the server's own choice.
    pub fn choose_model(&self, settings: &Settings, preset: Option<&ModelRef>) -> Option<ModelRef> {
        let default = settings.default_model.as_ref().or(preset);
        let Some(model) = self.model.clone() else { return default.cloned() };
        match (&self.provider, model.parse::<Alias>()) {
            (Some(provider), _) => Some(ModelRef { provider: provider.clone(), model }),
            (None, Ok(alias)) => settings.model_aliases.get(&alias).or(default).cloned(),
            (None, Err(_)) => default.map(|default| ModelRef { provider: default.provider.clone(), model }),
        }
    }
}

/// The agent of a task that names none.
pub fn assistant() -> Name {
    Name::known("assistant")
}
