//! Anthropic Messages.

use std::collections::BTreeMap;

use domain::model::agent::ReasoningEffort;
use domain::model::agent::transcript::{Part, Stop, ToolCall, ToolOutcome};
use domain::model::tenant::ledger::Usage;
use serde_json::{Map, Value, json};

use super::{Flow, History, OnText, Reader, Said, Shown, Turn, base64_of, count, items, text};
use crate::{CallError, Prompt};

/// Anthropic takes no smaller budget.
const LEAST_THINKING_TOKENS: u32 = 1024;

pub fn request(model: &str, takes_effort: bool, prompt: &Prompt<'_>, history: History<'_>) -> Value {
    // A turn's results, and any comment after them, must be one message.
    let mut messages: Vec<(&str, Vec<Value>)> = Vec::new();
    for (role, blocks) in history.turns.into_iter().map(blocks) {
        match messages.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => messages.push((role, blocks)),
        }
    }
    // One marker keeps the tools and the prompt for the agent's other tasks, and one the conversation so far.
    let cache = json!({"type": "ephemeral"});
    if let Some(block) = messages.last_mut().and_then(|(_, blocks)| blocks.last_mut()) {
        block["cache_control"] = cache.clone();
    }
    let system = [json!({"type": "text", "text": history.system, "cache_control": cache})];

    let mut body = json!({"model": model, "max_tokens": prompt.max_tokens, "stream": true, "system": system});
    body["messages"] =
        messages.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter();
        body["tools"] = tools.map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.offered_parameters()})).collect();
    }
    match prompt.reasoning_effort {
        None => {}
        Some(ReasoningEffort::None) => body["thinking"] = json!({"type": "disabled"}),
        Some(effort) if takes_effort => {
            body["thinking"] = json!({"type": "adaptive"});
            body["output_config"] = json!({"effort": if effort == ReasoningEffort::Minimal { ReasoningEffort::Low } else { effort }});
        }
        Some(effort) => {
            let share = match effort {
                ReasoningEffort::None | ReasoningEffort::Minimal | ReasoningEffort::Low => 16,
                ReasoningEffort::Medium => 4,
                ReasoningEffort::High | ReasoningEffort::Xhigh | ReasoningEffort::Max => 2,
            };
            if prompt.max_tokens > LEAST_THINKING_TOKENS {
                body["thinking"] = json!({"type": "enabled", "budget_tokens": (prompt.max_tokens / share).max(LEAST_THINKING_TOKENS)});
            }
        }
    }
    body
}

fn blocks(turn: Turn<'_>) -> (&'static str, Vec<Value>) {
    let block = |said| match said {
        Said::Text { text, .. } => json!({"type": "text", "text": text}),
        Said::Reasoning(opaque) => Value::clone(opaque),
        Said::Call { id, name, arguments, .. } => {
            let input: Map<String, Value> = serde_json::from_str(arguments).unwrap_or_default();
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        }
    };
    let part = |shown| match shown {
        Shown::Words(text) => json!({"type": "text", "text": text}),
        Shown::Image(image) => {
            json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": base64_of(image)}})
        }
    };
    match turn {
        Turn::Images(shown) => ("user", shown.into_iter().map(part).collect()),
        Turn::User(text) => ("user", vec![json!({"type": "text", "text": text})]),
        Turn::Assistant(said) => ("assistant", said.into_iter().map(block).collect()),
        Turn::Result { id, result } => {
            let is_error = result.outcome != ToolOutcome::Ok;
            (
                "user",
                vec![
                    json!({"type": "tool_result", "tool_use_id": id, "content": result.for_model(), "is_error": is_error}),
                ],
            )
        }
    }
}

#[derive(Default)]
pub struct MessageReader {
    /// By index, as the deltas so far have made them.
    blocks: BTreeMap<u64, Map<String, Value>>,
    /// Later counts are running totals, so they replace earlier ones.
    counts: Map<String, Value>,
    stop: Option<Stop>,
}

impl MessageReader {
    fn note(&mut self, stop_reason: &Value, usage: &Value) {
        let given = usage.as_object().into_iter().flatten().filter(|(_, value)| value.is_number());
        self.counts.extend(given.map(|(name, value)| (name.clone(), value.clone())));
        self.stop = match text(stop_reason) {
            "" => self.stop,
            "max_tokens" | "model_context_window_exceeded" | "pause_turn" => Some(Stop::Length),
            "refusal" => Some(Stop::Refusal),
            _ => Some(Stop::End),
        };
    }

    fn extend(&mut self, index: u64, delta: &Value, on_text: OnText<'_>) {
        let Some(block) = self.blocks.get_mut(&index) else { return };
        for field in ["text", "thinking", "signature", "partial_json"] {
            let Some(piece) = delta[field].as_str() else { continue };
            match block.get_mut(field) {
                Some(Value::String(so_far)) => *so_far += piece,
                _ => drop(block.insert(field.to_owned(), piece.into())),
            }
        }
        delta["text"].as_str().into_iter().for_each(on_text);
    }
}

impl Reader for MessageReader {
    fn event(&mut self, event: &Value, on_text: OnText<'_>) -> Result<Flow, CallError> {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => self.note(&Value::Null, &event["message"]["usage"]),
            "content_block_start" => drop(
                self.blocks.insert(index, event["content_block"].as_object().cloned().unwrap_or_default()),
            ),
            "content_block_delta" => self.extend(index, &event["delta"], on_text),
            "message_delta" => self.note(&event["delta"]["stop_reason"], &event["usage"]),
            "message_stop" => return Ok(Flow::Done),
            _ if !event["error"].is_null() => return Err(CallError::from_event(event)),
            _ => {}
        }
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &Value, _: OnText<'_>) -> Result<(), CallError> {
        if !body["error"].is_null() {
            return Err(CallError::from_event(body));
        }
        self.blocks =
            (0..).zip(items(&body["content"]).iter().filter_map(Value::as_object).cloned()).collect();
        self.note(&body["stop_reason"], &body["usage"]);
        Ok(())
    }

    fn usage(&self) -> Option<Usage> {
        let tokens = |name: &str| self.counts.get(name).map_or(0, count);
        let (cached_input_tokens, cache_write_tokens) =
            (tokens("cache_read_input_tokens"), tokens("cache_creation_input_tokens"));
        // Here `input_tokens` leaves out the cache.
        let input_tokens =
            tokens("input_tokens").saturating_add(cached_input_tokens).saturating_add(cache_write_tokens);
        let usage = Usage {
            input_tokens,
            cached_input_tokens,
            cache_write_tokens,
            output_tokens: tokens("output_tokens"),
        };
        (self.stop.is_some() && self.counts.contains_key("input_tokens")).then_some(usage)
    }

    fn finish(self: Box<Self>) -> Option<(Vec<Part>, Stop)> {
        let parts =
            self.blocks.into_values().map(Value::Object).filter_map(|block| match text(&block["type"]) {
                "text" => Some(Part::Text { text: text(&block["text"]).to_owned(), opaque: None }),
                "tool_use" => {
                    let arguments = match text(&block["partial_json"]) {
                        "" if block["input"].is_object() => block["input"].to_string(),
                        streamed => streamed.to_owned(),
                    };
                    let [id, name] = ["id", "name"].map(|field| text(&block[field]).to_owned());
                    Some(Part::Call(ToolCall { id, name, arguments, opaque: None }))
                }
                "thinking" | "redacted_thinking" => Some(Part::Reasoning { opaque: block }),
                // Such as the tools that the provider runs itself.
                _ => None,
            });
        Some((parts.collect(), self.stop?))
    }
}
