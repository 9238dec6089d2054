//! The provider's side of the three protocols.

use std::time::Instant;

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::Json;

pub const OUTPUT_TOKENS: u64 = 20;
/// The most that Claude counts.
const IMAGE_TOKENS: u64 = 4784;
pub const SIGNATURE: &str = "signed-reasoning";

#[derive(Clone, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<(String, String)>,
    pub is_cut_off: bool,
    pub lacks_usage: bool,
    /// For `openai-chat`.
    pub cached_tokens: u64,
}

/// A request, in the same terms whatever its protocol.
#[derive(Clone)]
pub struct Seen {
    pub at: Instant,
    pub headers: HeaderMap,
    pub body: Value,
    pub system: String,
    pub user: Vec<String>,
    /// Where in `user` the latest brief stands. Each round of development has one.
    pub round: usize,
    /// Since that brief.
    pub results: Vec<String>,
    /// The model's replies since that brief.
    pub turn: usize,
    /// Each as a data URL.
    pub images: Vec<String>,
    pub is_billed: bool,
}

impl Seen {
    pub fn has_cue(&self, cue: &str) -> bool {
        self.system.contains(cue) || self.user[0].contains(cue) || self.user[self.round].contains(cue)
    }

    pub fn model(&self) -> &str {
        self.body["model"].text()
    }

    pub fn input_tokens(&self) -> u64 {
        let in_images: usize = self.images.iter().map(|url| url.len() - "data:image/png;base64,".len()).sum();
        (self.body.to_string().len() - in_images) as u64 / 4 + self.images.len() as u64 * IMAGE_TOKENS
    }
}

enum Piece<'a> {
    User(&'a str),
    Image(String),
    /// With the id of a call, if it is one.
    Assistant(Option<&'a str>),
    Result(&'a str, &'a str),
}

pub fn read(route: &str, headers: HeaderMap, body: Value) -> Result<Seen, String> {
    let (system, pieces): (&Value, Vec<Piece>) = match route {
        "chat/completions" => (
            &body["messages"][0]["content"],
            body["messages"].items()[1..].iter().flat_map(chat_pieces).collect(),
        ),
        "responses" => {
            (&body["instructions"], body["input"].items().iter().flat_map(responses_pieces).collect())
        }
        "messages" => {
            (&body["system"][0]["text"], body["messages"].items().iter().flat_map(anthropic_pieces).collect())
        }
        other => return Err(format!("no route {other}")),
    };
    let (mut user, mut results, mut open, mut turn, mut is_replying) =
        (Vec::new(), Vec::new(), Vec::new(), 0, false);
    let (mut round, mut images) = (0, Vec::new());
    for piece in pieces {
        match piece {
            Piece::Assistant(call) if is_replying || open.is_empty() => {
                turn += usize::from(!is_replying);
                open.extend(call);
            }
            Piece::Result(id, text) if open.first() == Some(&id) => {
                open.remove(0);
                results.push(text.to_owned());
            }
            Piece::User(text) if open.is_empty() => {
                if text.starts_with("# Your part of the work") {
                    (round, turn, results) = (user.len(), 0, Vec::new());
                }
                user.push(text.to_owned());
            }
            Piece::Image(ref url) if open.is_empty() => images.push(url.clone()),
            _ => return Err("a call and its result do not pair".to_owned()),
        }
        is_replying = matches!(piece, Piece::Assistant(_));
    }
    if !open.is_empty() || is_replying {
        return Err("the history must end with a user's message or with results".to_owned());
    }
    Ok(Seen {
        at: Instant::now(),
        system: system.text().to_owned(),
        user,
        round,
        results,
        turn,
        headers,
        body,
        images,
        is_billed: false,
    })
}

fn chat_pieces(message: &Value) -> Vec<Piece<'_>> {
    match (message["role"].text(), message["tool_calls"].as_array()) {
        ("user", _) => user_pieces(&message["content"]),
        ("tool", _) => vec![Piece::Result(message["tool_call_id"].text(), message["content"].text())],
        (_, Some(calls)) => calls.iter().map(|call| Piece::Assistant(Some(call.id()))).collect(),
        (_, None) => vec![Piece::Assistant(None)],
    }
}

fn responses_pieces(item: &Value) -> Vec<Piece<'_>> {
    match item["type"].as_str() {
        None => user_pieces(&item["content"]),
        Some("function_call_output") => vec![Piece::Result(item["call_id"].text(), item["output"].text())],
        Some(_) => vec![Piece::Assistant(item["call_id"].as_str())],
    }
}

fn user_pieces(content: &Value) -> Vec<Piece<'_>> {
    let Some(parts) = content.as_array() else { return vec![Piece::User(content.text())] };
    let pieces = parts.iter().map(|part| match part["type"].text() {
        "image_url" => Piece::Image(part["image_url"]["url"].text().to_owned()),
        "input_image" => Piece::Image(part["image_url"].text().to_owned()),
        _ => Piece::User(part["text"].text()),
    });
    pieces.collect()
}

fn anthropic_pieces(message: &Value) -> impl Iterator<Item = Piece<'_>> {
    message["content"].items().iter().map(|block| match (message["role"].text(), block["type"].text()) {
        ("user", "text") => Piece::User(block["text"].text()),
        ("user", "image") => Piece::Image(format!(
            "data:{};base64,{}",
            block["source"]["media_type"].text(),
            block["source"]["data"].text()
        )),
        ("user", _) => Piece::Result(block["tool_use_id"].text(), block["content"].text()),
        _ => Piece::Assistant(block["id"].as_str()),
    })
}

/// Every reply reasons first, and streams its text word by word.
pub fn write(route: &str, seen: &Seen, reply: &Reply) -> String {
    let words = reply.text.split_inclusive(' ');
    let calls = reply
        .calls
        .iter()
        .enumerate()
        .map(|(n, (name, arguments))| (n, format!("call_{}_{n}", seen.turn), name, arguments));
    let usage = |input: &str, output: &str| {
        (!reply.lacks_usage).then(|| json!({input: seen.input_tokens(), output: OUTPUT_TOKENS}))
    };
    let mut events = Vec::new();
    match route {
        "chat/completions" => {
            let mut deltas = vec![
                json!({"reasoning_details": [{"type": "reasoning.text", "text": "Hm.", "signature": SIGNATURE}]}),
            ];
            deltas.extend(words.map(|word| json!({"content": word})));
            deltas.extend(calls.map(|(n, id, name, arguments)| json!({"tool_calls": [{"index": n, "id": id, "function": {"name": name, "arguments": arguments}}]})));
            events.extend(deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})));
            events.push(json!({"choices": [{"delta": {}, "finish_reason": if reply.is_cut_off { "length" } else { "stop" }}]}));
            let cached = json!({"prompt_tokens_details": {"cached_tokens": reply.cached_tokens}});
            let usage = usage("prompt_tokens", "completion_tokens").map(|usage| usage.and(cached));
            events.push(json!({"choices": [], "usage": usage, "model": format!("{}-dated", seen.model())}));
        }
        "responses" => {
            events.extend(words.map(|word| json!({"type": "response.output_text.delta", "delta": word})));
            let mut output = vec![
                json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": SIGNATURE}),
                json!({"type": "message", "id": "msg", "phase": "commentary", "content": [{"type": "output_text", "text": reply.text}]}),
            ];
            output.extend(calls.map(|(_, id, name, arguments)| json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})));
            let status = if reply.is_cut_off { "incomplete" } else { "completed" };
            let response =
                json!({"status": status, "output": output, "usage": usage("input_tokens", "output_tokens")});
            events.push(json!({"type": format!("response.{status}"), "response": response}));
        }
        _ => {
            let start = |index: usize, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
            let delta = |index: usize, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
            events.extend([
                start(0, json!({"type": "thinking", "thinking": ""})),
                delta(0, json!({"signature": SIGNATURE})),
            ]);
            events.push(start(1, json!({"type": "text", "text": ""})));
            events.extend(words.map(|word| delta(1, json!({"text": word}))));
            for (n, id, name, arguments) in calls {
                events.push(start(n + 2, json!({"type": "tool_use", "id": id, "name": name, "input": {}})));
                events.push(delta(n + 2, json!({"partial_json": arguments})));
            }
            let stop = json!({"stop_reason": if reply.is_cut_off { "max_tokens" } else { "end_turn" }});
            events.push(json!({"type": "message_delta", "delta": stop, "usage": usage("input_tokens", "output_tokens")}));
            events.push(json!({"type": "message_stop"}));
        }
    }
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}
