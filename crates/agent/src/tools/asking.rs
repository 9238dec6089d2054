//! The tools with which an agent turns to people.

use domain::protocol::tool_action::ToolAction;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, ToolError};

/// Ask the people who gave you this work, and wait. The answer comes as a comment. If none comes in time, you are told
/// to go on with an assumption.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AskQuestion {
    /// For a reader who has not seen your work: what is unclear, the choices, and which you would take.
    question: String,
}

impl AskQuestion {
    pub async fn run(self, context: &Context<'_>) -> Result<ToolAction, ToolError> {
        Ok(ToolAction::Question(context.link.redact(&self.question).await?))
    }
}

/// End the whole run with no change, since the ticket is fixed already, cannot be reproduced or should not be done.
/// It is not for work that is hard or unclear.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndWithoutChange {
    /// It is posted on the ticket. Say what you read or ran, and what that showed.
    reason: String,
}

impl EndWithoutChange {
    pub async fn run(self, context: &Context<'_>) -> Result<ToolAction, ToolError> {
        Ok(ToolAction::EndWithoutChange(context.link.redact(&self.reason).await?))
    }
}
