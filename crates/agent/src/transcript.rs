//! The questions that the loop asks of a transcript. Their answers are all the state that it has.

use std::sync::Arc;

use domain::transcript::{CallName, Message, Reply, Source, ToolCall, ToolOutcome};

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

    /// The name of the first call that has no result, and all such calls.
    pub fn open_calls(&self) -> Option<(CallName, Vec<&ToolCall>)> {
        let turn = self.turn()?;
        let open: Vec<_> = turn.reply.calls().skip(turn.results.len()).collect();
        (!open.is_empty())
            .then_some((CallName { step: turn.step, position: turn.results.len() as u32 }, open))
    }

    /// How often in a row the model has been asked to mend a reply.
    pub fn corrections(&self) -> usize {
        let asked = self.0.iter().rev().filter(|message| !matches!(***message, Message::Assistant(_)));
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
