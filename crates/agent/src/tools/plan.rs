use domain::deed::Deed;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Mishap};

/// Store your plan for this task. Steps that are done stay, and these replace the rest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetPlan {
    /// In order, each a short sentence.
    steps: Vec<String>,
}

impl SetPlan {
    pub async fn run(self, _: &Context<'_>) -> Result<Deed, Mishap> {
        Ok(Deed::SetPlan(self.steps))
    }
}

/// End the current step of your plan.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FinishStep {
    /// True if it cannot be done as planned. You must then make a new plan.
    failed: Option<bool>,
}

impl FinishStep {
    pub async fn run(self, _: &Context<'_>) -> Result<Deed, Mishap> {
        Ok(Deed::FinishStep { has_failed: self.failed.unwrap_or(false) })
    }
}
