//! A transcript's messages.

use domain::Timestamp as DateTime;
use domain::base::ids::{CallId, TaskId};
use domain::base::money::Microcents;
use domain::base::names::{ImageId, Name};
use domain::model::agent::transcript::{CallName, Message, Stop, Summary, ToolCall, ToolOutcome};
use domain::model::tenant::ledger::Usage;
use domain::model::tenant::settings::ModelRef;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use store::StoredMessage;
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct MessageView {
    pub position: u32,
    /// In a session, the turn.
    pub task_id: TaskId,
    pub content: String,
    pub images: Vec<ImageId>,
    #[serde(flatten)]
    #[schema(inline)]
    pub speaker: Speaker,
    /// If a model wrote it, the call in the ledger and in `agent.token` frames.
    pub call_id: Option<CallId>,
    /// Of that call, once it is settled.
    pub cost_microcents: Option<Microcents>,
    pub created_at: DateTime,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Speaker {
    System,
    User,
    Assistant {
        provider: Name,
        model: String,
        tool_calls: Vec<ToolCallView>,
        stop: Stop,
        usage: Option<Usage>,
    },
    Tool {
        call: CallName,
        tool: String,
        outcome: ToolOutcome,
    },
    /// From here on it was sent in place of the messages before the position `before`, the prompt and the brief aside.
    Summary {
        before: u32,
        provider: Name,
        model: String,
        usage: Option<Usage>,
    },
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ToolCallView {
    pub tool: String,
    /// An object, or the model's text if that was not one.
    pub arguments: Value,
}

impl MessageView {
    pub fn new(stored: &StoredMessage) -> Self {
        let call = |call: &ToolCall| {
            let parsed = serde_json::from_str(&call.arguments)
                .ok()
                .filter(|parsed| domain::base::input::check_storable(parsed).is_ok());
            ToolCallView {
                tool: call.name.clone(),
                arguments: parsed.unwrap_or_else(|| call.arguments.clone().into()),
            }
        };
        let (content, speaker) = match &stored.body {
            Message::System { content } => (content.clone(), Speaker::System),
            Message::User { content, .. } => (content.clone(), Speaker::User),
            Message::Assistant(reply) => {
                let (provider, model) = (reply.model.provider.clone(), reply.model.model.clone());
                let tool_calls = reply.calls().map(call).collect();
                (
                    reply.text(),
                    Speaker::Assistant { provider, model, tool_calls, stop: reply.stop, usage: reply.usage },
                )
            }
            Message::Summary(Summary { content, before, model, usage }) => {
                let ModelRef { provider, model } = model.clone();
                (content.clone(), Speaker::Summary { before: *before, provider, model, usage: *usage })
            }
            Message::Tool(result) => (
                result.content.clone(),
                Speaker::Tool { call: result.call, tool: result.tool.clone(), outcome: result.outcome },
            ),
        };
        let StoredMessage { position, task_id, call_id, cost, created_at, .. } = *stored;
        Self {
            position,
            task_id,
            content,
            images: stored.body.images().to_vec(),
            speaker,
            call_id,
            cost_microcents: cost,
            created_at,
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ImageView {
    pub id: ImageId,
    pub media_type: String,
    pub width: usize,
    pub height: usize,
}
