//! A transcript's messages.

use domain::Timestamp as DateTime;
use domain::ids::{CallId, TaskId};
use domain::ledger::Usage;
use domain::money::Microcents;
use domain::names::Name;
use domain::settings::ModelRef;
use domain::transcript::{CallName, Message, Stop, Summary, ToolCall, ToolOutcome};
use serde::Serialize;
use serde_json::Value;
use store::StoredMessage;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct MessageView {
    position: u32,
    /// In a session, the turn.
    task_id: TaskId,
    content: String,
    #[serde(flatten)]
    #[schema(inline)]
    speaker: Speaker,
    /// If a model wrote it, the call in the ledger and in `agent.token` frames.
    call_id: Option<CallId>,
    /// Of that call, once it is settled.
    cost_microcents: Option<Microcents>,
    created_at: DateTime,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Speaker {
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

#[derive(Serialize, ToSchema)]
struct ToolCallView {
    tool: String,
    /// An object, or the model's text if that was not one.
    arguments: Value,
}

impl MessageView {
    pub fn new(stored: &StoredMessage) -> Self {
        let call = |call: &ToolCall| {
            let parsed = serde_json::from_str(&call.arguments)
                .ok()
                .filter(|parsed| domain::input::check_storable(parsed).is_ok());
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
        Self { position, task_id, content, speaker, call_id, cost_microcents: cost, created_at }
    }
}
