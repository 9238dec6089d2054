//! What `small`, `medium` or `large` stands for.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::settings::ModelRef;
use crate::base::limits::MAX_FALLBACKS;
use crate::base::names::Name;
use crate::base::refusal::Refusal;

/// One model, or several to choose from. A patch that names the other form replaces it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AliasTarget {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// In place of `provider` and `model`. A task starts on the best, and falls back on the others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<ModelRef>,
    /// By default `cheapest`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choose: Option<Preference>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Preference {
    Cheapest,
    Fastest,
}

impl AliasTarget {
    pub fn models(&self) -> impl Iterator<Item = ModelRef> {
        let named = self.provider.clone().zip(self.model.clone());
        named
            .map(|(provider, model)| ModelRef { provider, model })
            .into_iter()
            .chain(self.candidates.iter().cloned())
    }

    pub(crate) fn check(&self, section: &str) -> Result<(), Refusal> {
        let (field, problem) = match (&self.provider, &self.model, self.candidates.len()) {
            (None, _, 0) => ("provider", "is needed, unless there are `candidates`".to_owned()),
            (_, None, 0) => ("model", "is needed, unless there are `candidates`".to_owned()),
            (.., 0) if self.choose.is_some() => ("choose", "goes with `candidates`".to_owned()),
            (.., 0) | (None, None, ..=MAX_FALLBACKS) => return Ok(()),
            (None, None, _) => ("candidates", format!("may name {MAX_FALLBACKS} models")),
            _ => ("candidates", "give either these, or `provider` and `model`".to_owned()),
        };
        Err(Refusal::invalid(&format!("{section}.{field}"), problem))
    }
}
