//! The questions that the loop asks of a transcript. Their answers are all the state that it has.

use std::sync::Arc;

use domain::model::agent::tool::Tool;
use domain::model::agent::transcript::{CallName, Message, Reply, Source, ToolCall, ToolOutcome};

#[derive(Default)]
pub struct Transcript(pub Vec<Arc<Message>>);

/// The model's latest reply, if nobody has spoken to it since.
pub struct Turn<'a> {
    step: u32,
    pub reply: &'a Reply,
    results: &'a [Arc<Message>],
}

impl Transcript {
    pub fn turn(&self) -> Option<Turn<'_>> {
        let step = self.0.iter().rposition(|message| !matches!(**message, Message::Tool(_)))?;
        let Message::Assistant(reply) = &*self.0[step] else { return None };
        Some(Turn { step: step as u32, reply, results: &self.0[step + 1..] })
    }

    /// Whether a brief or a person's turn stands at that position or later.
    pub fn is_opened_from(&self, position: u32) -> bool {
        let mut since = self.0.iter().skip(position as usize);
        since.any(|message| matches!(**message, Message::User { source: Source::Brief | Source::Turn, .. }))
    }

    /// The name of the first call that has no result, and all such calls.
    pub fn open_calls(&self) -> Option<(CallName, Vec<&ToolCall>)> {
        let turn = self.turn()?;
        let open: Vec<_> = turn.reply.calls().skip(turn.results.len()).collect();
        (!open.is_empty())
            .then_some((CallName { step: turn.step, position: turn.results.len() as u32 }, open))
    }

    /// The latest reply, unless the prompt has changed or messages have been summarised since.
    pub fn continued_reply(&self) -> Option<&Reply> {
        let mut earlier = self.0.iter().rev().map(|message| &**message);
        match earlier.find(|message| !matches!(message, Message::Tool(_) | Message::User { .. }))? {
            Message::Assistant(reply) => Some(reply),
            _ => None,
        }
    }

    pub fn output_tokens(&self) -> u64 {
        let of = |message: &Message| if let Message::Assistant(reply) = message { reply.usage } else { None };
        self.0.iter().filter_map(|message| of(message)).map(|usage| u64::from(usage.output_tokens)).sum()
    }

    /// How often in a row the model has been asked to mend a reply.
    pub fn corrections(&self) -> usize {
        let is_an_answer = |message: &Message| match message {
            Message::Tool(result) => {
                matches!(result.tool.parse(), Ok(Tool::CompleteTask | Tool::UpdateTaskStatus))
            }
            other => matches!(
                other,
                Message::Assistant(_) | Message::Summary(_) | Message::User { source: Source::Notice, .. }
            ),
        };
        let asked = self.0.iter().rev().filter(|message| !is_an_answer(message));
        asked
            .take_while(|message| matches!(***message, Message::User { source: Source::Correction, .. }))
            .count()
    }
}

impl Turn<'_> {
    pub fn successful_calls(&self) -> impl Iterator<Item = &ToolCall> {
        let succeeded =
            |result: &Message| matches!(result, Message::Tool(result) if result.outcome == ToolOutcome::Ok);
        self.reply
            .calls()
            .zip(self.results)
            .filter(move |(_, result)| succeeded(result))
            .map(|(call, _)| call)
    }
}

#[cfg(test)]
pub mod samples {
    use domain::model::agent::transcript::{Part, Stop, ToolResult};

    use super::*;

    pub fn told(source: Source, content: &str) -> Arc<Message> {
        Arc::new(Message::told(source, content.to_owned()))
    }

    pub fn reply(parts: Vec<Part>, stop: Stop) -> Reply {
        Reply { model: "p/m".parse().unwrap(), parts, stop, usage: None, request_bytes: 0 }
    }

    /// A reply with a call for each result, and those results.
    pub fn round(arguments: &str, results: &[&str]) -> Vec<Arc<Message>> {
        let call =
            ToolCall { id: String::new(), name: "look".into(), arguments: arguments.into(), opaque: None };
        let asked = Message::Assistant(reply(vec![Part::Call(call); results.len()], Stop::ToolUse));
        let results = (0..).zip(results).map(|(position, content)| {
            let (call, content) = (CallName { step: 0, position }, (*content).to_owned());
            Message::Tool(ToolResult::new(call, "look".into(), ToolOutcome::Ok, content))
        });
        std::iter::once(asked).chain(results).map(Arc::new).collect()
    }
}
