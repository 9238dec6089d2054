use domain::base::names::Name;
use domain::model::run::Ticket;
use domain::protocol::tool_action::ToolAction;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, ToolError};

/// Post a ticket for a registered repository. Other agents plan, make, check and review the change, and it ends as a pull
/// request. You are not told the outcome.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StartRun {
    /// As `owner/name`.
    repo: String,
    /// A kebab-case name for this piece of work. It is refused while a run of the same key is live.
    key: String,
    title: String,
    /// All that a developer needs, who cannot ask you.
    body: String,
    /// What the reviewer is to confirm.
    acceptance_criteria: Option<Vec<String>>,
}

impl StartRun {
    pub async fn run(self, context: &Context<'_>) -> Result<ToolAction, ToolError> {
        let (id, body) =
            (self.key.parse::<Name>()?.to_string(), Some(context.link.redact(&self.body).await?));
        let ticket = Box::new(Ticket { id, title: self.title, body, ..Ticket::default() });
        Ok(ToolAction::StartRun {
            repo: self.repo.parse()?,
            ticket,
            criteria: self.acceptance_criteria.unwrap_or_default(),
        })
    }
}
