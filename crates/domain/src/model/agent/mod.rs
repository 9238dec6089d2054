//! An agent: a prompt, a model, and what it has been granted.

pub mod checklist;
pub mod consolidation;
pub mod executor;
pub mod grants;
pub mod image;
pub mod memory;
pub mod policy;
pub mod tool;
pub mod transcript;

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::input::{check_entries, check_text, positive};
use crate::base::limits::{
    MAX_DEFINITION_BYTES, MAX_EDIT_BYTES, MAX_FALLBACKS, MAX_NAME_BYTES, MAX_TITLE_BYTES,
};
use crate::base::names::{HostName, Name, SecretName};
use crate::base::paths::PathPolicy;
use crate::base::refusal::Refusal;
use crate::base::schema::Schema;
use crate::model::agent::checklist::LoopType;
use crate::model::agent::tool::{Tool, ToolName};
use crate::model::evolve::harness::RecoveryHint;
use crate::model::team::Level;
use crate::model::tenant::settings::{Alias, Autonomy, ModelRef, Settings};

/// Absent lists grant nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub system_prompt: String,
    /// Facts that follow its prompt.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub knowledge: Vec<String>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub recovery_hints: Vec<RecoveryHint>,
    /// Added to what those tools say of themselves.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub tool_descriptions: BTreeMap<Tool, String>,
    /// Its work goes only to a worker that has all of these.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub worker_labels: Vec<Name>,
    /// What other agents are told of it.
    pub description: Option<String>,
    /// Only an agent that has one is chosen by an assignment strategy.
    pub role: Option<Name>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub skills: Vec<String>,
    /// From `senior` up, it may save shared memory.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub level: Level,
    /// Another agent.
    pub manager: Option<Name>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub loop_type: LoopType,
    /// Times that it may replace a task's plan.
    #[serde(default = "default_replans")]
    #[schema(default = 3)]
    pub max_replans: u32,
    /// Whether its `MEMORY.md` and `memory/` outlive its tasks.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub notes: bool,
    /// By default, the provider of the tenant's `default_model`.
    pub provider: Option<Name>,
    /// A model's name or, without `provider`, one of the aliases `small`, `medium` and `large`.
    pub model: Option<String>,
    /// Asked in turn when a provider is down, limits the rate, or refuses the key.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub fallback_chain: Vec<ModelRef>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub tools: Vec<ToolName>,
    /// Besides its `tools`, those that the tasks which it files may use. It cannot call them itself.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub delegated_tools: Vec<ToolName>,
    /// Of a reply, with its reasoning. By default 64000 for a model that is known to allow that, and else 16384.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub max_tokens: Option<NonZeroU32>,
    #[serde(default = "positive::<50>")]
    #[schema(value_type = u32, minimum = 1, default = 50)]
    pub max_tool_rounds: NonZeroU32,
    pub reasoning_effort: Option<ReasoningEffort>,
    /// Shell lines that it may run, exactly as written.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub allowed_commands: Vec<String>,
    /// Patterns with `*` and `?`. A line with shell operators matches none but the lone `*`.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub allowed_command_globs: Vec<String>,
    /// The exact hosts that `http_request` may reach.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub allowed_domains: Vec<HostName>,
    /// Headers that the server adds to `http_request`. The model never sees them.
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub credentials: Vec<Credential>,
    pub paths: Option<PathPolicy>,
    #[serde(default, deserialize_with = "crate::base::input::or_default")]
    pub compaction: Compaction,
    /// Counts only where it is stricter than the tenant's.
    pub autonomy: Option<Autonomy>,
    pub input_schema: Option<Schema>,
    pub output_schema: Option<Schema>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Credential {
    /// One of `allowed_domains`, and of the secret's `hosts`.
    pub host: HostName,
    pub header: String,
    /// The stored secret that holds the header's whole value, such as `Bearer abc`.
    pub secret: SecretName,
}

/// Older messages are sent as a summary once there are too many. The stored transcript stays whole.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Compaction {
    pub enabled: bool,
    /// By default sized from the model's window, or 48000 when that is unknown.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub max_context_chars: Option<NonZeroU32>,
    /// 12 by default; fewer are kept if they would not fit.
    pub keep_recent_messages: Option<u32>,
    /// By default a twelfth of `max_context_chars`, and 16000 at most.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub max_summary_chars: Option<NonZeroU32>,
}

impl Default for Compaction {
    fn default() -> Self {
        Self { enabled: true, max_context_chars: None, keep_recent_messages: None, max_summary_chars: None }
    }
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
        self.description.iter().try_for_each(|text| check_text("description", text, MAX_TITLE_BYTES))?;
        check_entries("knowledge", &self.knowledge)?;
        check_entries("recovery_hints", &self.recovery_hints)?;
        let hints = self
            .recovery_hints
            .iter()
            .flat_map(|it| [&it.when, &it.hint])
            .map(|text| ("recovery_hints", text));
        let notes = self
            .knowledge
            .iter()
            .map(|text| ("knowledge", text))
            .chain(self.tool_descriptions.values().map(|text| ("tool_descriptions", text)));
        hints.chain(notes).try_for_each(|(field, text)| check_text(field, text, MAX_EDIT_BYTES))?;
        check_entries("worker_labels", &self.worker_labels)?;
        check_entries("skills", &self.skills)?;
        self.skills.iter().try_for_each(|skill| check_text("skills", skill, MAX_NAME_BYTES))?;
        if self.level < Level::Senior && self.has_tool(&ToolName::Own(Tool::SaveMemory)) {
            return Err(Refusal::invalid("tools", "`save_memory` needs the `level` senior or lead"));
        }
        if let Some(tool) = Tool::IMPLIED.into_iter().find(|tool| self.has_tool(&ToolName::Own(*tool))) {
            return Err(Refusal::invalid(
                "tools",
                format!("`{tool}` comes with a squad or a `loop_type`, and cannot be granted"),
            ));
        }
        if self.provider.is_some() && self.model.is_none() {
            return Err(Refusal::invalid("model", "is needed when `provider` is given"));
        }
        if self.fallback_chain.len() > MAX_FALLBACKS {
            return Err(Refusal::invalid("fallback_chain", format!("may name {MAX_FALLBACKS} models")));
        }
        if let (Some(context), Some(summary)) =
            (self.compaction.max_context_chars, self.compaction.max_summary_chars)
            && summary >= context
        {
            return Err(Refusal::invalid(
                "compaction.max_summary_chars",
                "must be below `max_context_chars`",
            ));
        }
        check_entries("allowed_domains", &self.allowed_domains)?;
        check_entries("credentials", &self.credentials)?;
        self.credentials.iter().try_for_each(|credential| self.check_credential(credential))?;
        self.input_schema.iter().try_for_each(|schema| schema.check("input_schema"))?;
        self.output_schema.iter().try_for_each(|schema| schema.check("output_schema"))
    }

    fn check_credential(&self, Credential { host, header, .. }: &Credential) -> Result<(), Refusal> {
        if !self.allowed_domains.contains(host) {
            return Err(Refusal::invalid("credentials", format!("{host} is not in `allowed_domains`")));
        }
        check_header("credentials", header)
    }

    pub fn has_tool(&self, tool: &ToolName) -> bool {
        self.tools.iter().any(|granted| granted.covers(tool))
    }

    /// Whether it may use the tool or hand it on.
    pub(crate) fn holds(&self, tool: &ToolName) -> bool {
        self.held_tools().any(|held| held.covers(tool))
    }

    pub(crate) fn held_tools(&self) -> impl Iterator<Item = &ToolName> {
        self.tools.iter().chain(&self.delegated_tools)
    }

    pub fn may_reach(&self, url: &url::Url) -> bool {
        self.allowed_domains.iter().any(|host| host.is_of(url))
    }

    fn alias(&self) -> Option<Alias> {
        self.model.as_ref().filter(|_| self.provider.is_none())?.parse().ok()
    }

    /// Its alias's candidates, and then its own chain.
    pub fn fallbacks<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = &'a ModelRef> {
        let target = self.alias().and_then(|alias| settings.model_aliases.get(&alias));
        target.into_iter().flat_map(|target| &target.candidates).chain(&self.fallback_chain)
    }

    /// What the tenant's `downgrade_map` puts in place of this agent's model, if anything.
    pub fn downgrade(&self, settings: &Settings, preset: Option<&ModelRef>) -> Option<ModelRef> {
        let (usual, map) = (self.choose_model(settings, preset)?, &settings.budget.downgrade_map);

        // Several aliases can stand for one model, so the one that the agent names is the one that counts.
        let from = self.alias().or_else(|| {
            map.keys()
                .rev()
                .copied()
                .find(|alias| settings.model_for(*alias, preset).as_ref() == Some(&usual))
        })?;
        settings.model_for(*map.get(&from)?, preset).filter(|cheaper| *cheaper != usual)
    }

    /// The model that a task of this agent would start with; `preset` is the server's own choice.
    pub fn choose_model(&self, settings: &Settings, preset: Option<&ModelRef>) -> Option<ModelRef> {
        let default = settings.default_model.as_ref().or(preset);
        let Some(model) = self.model.clone() else { return default.cloned() };
        match (&self.provider, model.parse::<Alias>()) {
            (Some(provider), _) => Some(ModelRef { provider: provider.clone(), model }),
            (None, Ok(alias)) => settings.model_for(alias, preset),
            (None, Err(_)) => default.map(|default| ModelRef { provider: default.provider.clone(), model }),
        }
    }
}

fn default_replans() -> u32 {
    3
}

pub fn check_header(field: &str, header: &str) -> Result<(), Refusal> {
    if header.is_empty() || !header.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b)) {
        return Err(Refusal::invalid(field, format!("{header:?} is not the name of a header")));
    }
    Ok(())
}

/// The agent of a task that names none.
pub fn assistant() -> Name {
    Name::known("assistant")
}
