//! OpenAI Responses, without state on the provider's side.

use domain::model::agent::transcript::{Part, Stop, ToolCall};
use domain::model::tenant::ledger::Usage;
use serde_json::{Value, json};

use super::{
    Flow, History, OnText, Reader, Said, Shown, Turn, count, data_url, items, pick, text, with_opaque,
};
use crate::{CallError, Prompt};

pub fn request(model: &str, reasons: bool, prompt: &Prompt<'_>, history: History<'_>) -> Value {
    let mut body = json!({
        "model": model,
        "instructions": history.system,
        "max_output_tokens": prompt.max_tokens,
        "stream": true,
        "store": false,
        "prompt_cache_key": prompt.cache_key,
    });
    body["input"] = history.turns.into_iter().flat_map(input_items).collect();
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.offered_parameters(), "strict": false})
        });
        body["tools"] = tools.collect();
    }
    if reasons {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(effort) = prompt.reasoning_effort {
        body["reasoning"] = json!({"effort": effort});
    }
    body
}

fn input_items(turn: Turn<'_>) -> Vec<Value> {
    let item = |said| match said {
        Said::Reasoning(opaque) => Value::clone(opaque),
        Said::Text { text, opaque } => {
            let content = [json!({"type": "output_text", "text": text, "annotations": []})];
            with_opaque(
                json!({"type": "message", "role": "assistant", "status": "completed", "content": content}),
                opaque,
            )
        }
        Said::Call { id, name, arguments, opaque } => with_opaque(
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}),
            opaque,
        ),
    };
    let part = |shown| match shown {
        Shown::Words(text) => json!({"type": "input_text", "text": text}),
        Shown::Image(image) => json!({"type": "input_image", "image_url": data_url(image), "detail": "high"}),
    };
    match turn {
        Turn::Images(shown) => {
            vec![json!({"role": "user", "content": Vec::from_iter(shown.into_iter().map(part))})]
        }
        Turn::User(text) => vec![json!({"role": "user", "content": text})],
        Turn::Assistant(said) => said.into_iter().map(item).collect(),
        Turn::Result { id, result } => {
            vec![json!({"type": "function_call_output", "call_id": id, "output": result.for_model()})]
        }
    }
}

#[derive(Default)]
pub struct ResponsesReader {
    /// From the `done` events: the `added` ones hold only part of the encrypted reasoning.
    output: Vec<Value>,
    stop: Option<Stop>,
    usage: Option<Usage>,
}

impl ResponsesReader {
    fn conclude(&mut self, response: &Value) -> Result<(), CallError> {
        let (usage, details) = (&response["usage"], &response["usage"]["input_tokens_details"]);
        self.usage = usage["input_tokens"].is_number().then(|| Usage {
            input_tokens: count(&usage["input_tokens"]),
            cached_input_tokens: count(&details["cached_tokens"]),
            cache_write_tokens: count(&details["cache_write_tokens"]),
            output_tokens: count(&usage["output_tokens"]),
        });
        if response["status"] == "failed" || !response["error"].is_null() {
            return Err(CallError::from_event(&response["error"]));
        }
        if self.output.len() < items(&response["output"]).len() {
            self.output = items(&response["output"]).to_vec();
        }
        self.stop =
            Some(match (text(&response["status"]), text(&response["incomplete_details"]["reason"])) {
                (_, "content_filter") => Stop::Refusal,
                ("incomplete", _) | (_, "max_output_tokens") => Stop::Length,
                _ => Stop::End,
            });
        Ok(())
    }
}

impl Reader for ResponsesReader {
    fn event(&mut self, event: &Value, on_text: OnText<'_>) -> Result<Flow, CallError> {
        match text(&event["type"]) {
            "response.output_text.delta" => on_text(text(&event["delta"])),
            "response.output_item.done" => self.output.push(event["item"].clone()),
            "response.completed" | "response.incomplete" | "response.failed" => {
                return self.conclude(&event["response"]).map(|()| Flow::Done);
            }
            kind if kind == "error" || !event["error"].is_null() => return Err(CallError::from_event(event)),
            _ => {}
        }
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &Value, _: OnText<'_>) -> Result<(), CallError> {
        if body["output"].is_array() || !body["error"].is_null() { self.conclude(body) } else { Ok(()) }
    }

    fn usage(&self) -> Option<Usage> {
        self.usage
    }

    fn finish(self: Box<Self>) -> Option<(Vec<Part>, Stop)> {
        let has_refused =
            self.output.iter().flat_map(|item| items(&item["content"])).any(|part| part["type"] == "refusal");
        let stop = self.stop.map(|stop| if has_refused { Stop::Refusal } else { stop })?;
        // An item's id ties it to the reasoning before it, which is kept only of a whole reply.
        let kept: &[&str] = if stop == Stop::End { &["id", "phase"] } else { &["phase"] };
        let parts = self.output.into_iter().filter_map(|item| match text(&item["type"]) {
            "message" => {
                let text = items(&item["content"]).iter().map(|part| text(&part["text"])).collect();
                Some(Part::Text { text, opaque: pick(&item, kept) })
            }
            "function_call" => {
                let [id, name, arguments] =
                    ["call_id", "name", "arguments"].map(|field| text(&item[field]).to_owned());
                Some(Part::Call(ToolCall { id, name, arguments, opaque: pick(&item, kept) }))
            }
            // Only an outside agent offers such tools.
            "custom_tool_call" => {
                let ([id, name], arguments) = (
                    ["call_id", "name"].map(|field| text(&item[field]).to_owned()),
                    json!({"input": item["input"]}).to_string(),
                );
                Some(Part::Call(ToolCall { id, name, arguments, opaque: None }))
            }
            "reasoning" => Some(Part::Reasoning { opaque: item }),
            _ => None,
        });
        Some((parts.collect(), stop))
    }
}
