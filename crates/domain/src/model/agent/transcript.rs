//! The transcript is an agent's whole state. Its messages are neutral between protocols.

use crate::base::names::ImageId;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::base::input::untrusted;
use crate::model::agent::Agent;
use crate::model::tenant::ledger::Usage;
use crate::model::tenant::settings::ModelRef;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    /// The latest one is in force. Keeping it here lets a task keep the prompt that it started with.
    System {
        content: String,
    },
    User {
        content: String,
        source: Source,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<ImageId>,
    },
    Assistant(Reply),
    Tool(ToolResult),
    Summary(Summary),
}

/// From here on it is sent in place of the messages that it covers, the prompt and the brief aside.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub content: String,
    /// It covers the messages before this position.
    pub before: u32,
    pub model: ModelRef,
    pub usage: Option<Usage>,
}

impl Summary {
    /// A model wrote it, from whatever tools said.
    pub fn for_model(&self) -> String {
        format!("Your earlier work on this task, in summary:\n\n{}", untrusted("summary", &self.content))
    }
}

impl Message {
    pub fn told(source: Source, content: impl Into<String>) -> Self {
        Self::User { content: content.into(), source, images: Vec::new() }
    }

    pub fn images(&self) -> &[ImageId] {
        match self {
            Self::User { images, .. } | Self::Tool(ToolResult { images, .. }) => images,
            Self::System { .. } | Self::Assistant(_) | Self::Summary(_) => &[],
        }
    }

    /// About how many bytes it takes to store.
    pub fn weight(&self) -> usize {
        match self {
            Self::System { content }
            | Self::User { content, .. }
            | Self::Summary(Summary { content, .. })
            | Self::Tool(ToolResult { content, .. }) => content.len(),
            Self::Assistant(reply) => {
                reply.text().len() + reply.calls().map(|call| call.arguments.len()).sum::<usize>()
            }
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Brief,
    /// What a person says in a chat session.
    Turn,
    Comment,
    /// The loop asks the model to mend its last reply.
    Correction,
    /// The loop tells the model that it is repeating itself.
    Nudge,
    /// The server tells the agent of a limit that is near, or of more instructions.
    Notice,
    /// How a [`Summary`] is sent. It is never stored so.
    Summary,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The model that was asked. Only it is sent the opaque parts again.
    pub model: ModelRef,
    /// In the order written, which some providers sign.
    pub parts: Vec<Part>,
    pub stop: Stop,
    pub usage: Option<Usage>,
    /// The size of the request without its images, which with `usage` bounds the next request's tokens.
    pub request_bytes: u64,
}

impl Reply {
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text { text, .. } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
        /// Fields that the provider wants back with this text.
        #[serde(skip_serializing_if = "Option::is_none")]
        opaque: Option<Value>,
    },
    Call(ToolCall),
    Reasoning {
        opaque: Value,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's id, which may be empty or repeated. Ours is the [`CallName`].
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be JSON.
    pub arguments: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    End,
    ToolUse,
    /// Cut off at `max_tokens`.
    Length,
    Refusal,
}

/// Names a tool call by its reply's position in the transcript, and its own in that reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CallName {
    pub step: u32,
    pub position: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call: CallName,
    pub tool: String,
    pub outcome: ToolOutcome,
    pub content: String,
    /// The agent's `recovery_hints` that it called for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ImageId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolOutcome {
    Ok,
    /// It ran and failed.
    Failed,
    /// It never ran: not granted, not valid or not approved.
    Denied,
    /// It was cut off, and may have had its effect.
    Unknown,
}

impl ToolResult {
    pub fn new(call: CallName, tool: String, outcome: ToolOutcome, content: String) -> Self {
        Self { call, tool, outcome, content, hints: Vec::new(), images: Vec::new() }
    }

    pub fn with_hints(self, agent: &Agent) -> Self {
        let apply = agent
            .recovery_hints
            .iter()
            .filter(|it| self.outcome != ToolOutcome::Ok && self.content.contains(&it.when));
        Self { hints: apply.map(|it| it.hint.clone()).collect(), ..self }
    }

    /// A denial is in our own words; anything else may hold whatever a file or a command said.
    pub fn for_model(&self) -> String {
        let said = if self.outcome == ToolOutcome::Denied {
            self.content.clone()
        } else {
            untrusted("tool", &self.content)
        };
        self.hints.iter().fold(said, |said, hint| format!("{said}\nHint: {hint}"))
    }
}
