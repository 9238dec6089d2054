//! OpenAI Chat Completions: the request.

use domain::model::tenant::provider::{Cloud, MaxTokensField};
use serde_json::{Value, json};

use super::{History, Said, Shown, Turn, data_url, with_opaque};
use crate::{Prompt, ProviderConfig};

pub fn request(provider: &ProviderConfig, model: &str, prompt: &Prompt<'_>, history: History<'_>) -> Value {
    let is_openrouter = provider.host_is("openrouter.ai");

    let mut messages = vec![json!({"role": "system", "content": history.system})];
    messages.extend(history.turns.into_iter().map(message));
    if is_openrouter && model.contains("anthropic/") {
        // Anthropic's models cache only up to a marker, on this route too.
        for marked in [0, messages.len() - 1] {
            let content = &mut messages[marked]["content"];
            if content.is_string() {
                *content = json!([{"type": "text", "text": content.take()}]);
            }
            if let Some(last) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
                last["cache_control"] = json!({"type": "ephemeral"});
            }
        }
    }

    let mut body = json!({"model": model, "stream": true, "stream_options": {"include_usage": true}});
    body["messages"] = messages.into();
    body[max_tokens_field(provider)] = prompt.max_tokens.into();
    if !prompt.tools.is_empty() {
        let tools = prompt.tools.iter().map(|tool| {
            json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.offered_parameters()}})
        });
        body["tools"] = tools.collect();
    }
    if let Some(effort) = prompt.reasoning_effort {
        body["reasoning_effort"] = json!(effort);
    }
    // Other servers cache without it, and some refuse a field that they do not know.
    if is_openai(provider) || is_openrouter {
        body["prompt_cache_key"] = prompt.cache_key.into();
    }
    body
}

fn is_openai(provider: &ProviderConfig) -> bool {
    provider.host_is("openai.com")
        || provider.host_is("openai.azure.com")
        || provider.cloud == Some(Cloud::Azure)
}

pub fn max_tokens_field(provider: &ProviderConfig) -> &'static str {
    let is_newer = provider.max_tokens_field.map_or(is_openai(provider) || provider.is_bedrock(), |field| {
        field == MaxTokensField::MaxCompletionTokens
    });
    if is_newer { "max_completion_tokens" } else { "max_tokens" }
}

fn message(turn: Turn<'_>) -> Value {
    let said = match turn {
        Turn::User(text) => return json!({"role": "user", "content": text}),
        Turn::Images(shown) => return json!({"role": "user", "content": parts(shown)}),
        Turn::Result { id, result } => {
            return json!({"role": "tool", "tool_call_id": id, "content": result.for_model()});
        }
        Turn::Assistant(said) => said,
    };
    let (mut message, mut content, mut calls) = (json!({"role": "assistant"}), String::new(), Vec::new());
    for part in said {
        match part {
            Said::Text { text, .. } => content += text,
            Said::Reasoning(opaque) => message = with_opaque(message, Some(opaque)),
            Said::Call { id, name, arguments, opaque } => {
                let call =
                    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
                calls.push(with_opaque(call, opaque));
            }
        }
    }
    message["content"] = if content.is_empty() && !calls.is_empty() { Value::Null } else { content.into() };
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// Plain text if there is no image, since a server that takes none may take no list either.
fn parts(shown: Vec<Shown<'_>>) -> Value {
    let words = |part: &Shown<'_>| if let Shown::Words(text) = part { Some(text.clone()) } else { None };
    let part = |part: &Shown<'_>| match part {
        Shown::Words(text) => json!({"type": "text", "text": text}),
        // With `auto`, newer models keep the full size, whose price has no small bound.
        Shown::Image(image) => {
            json!({"type": "image_url", "image_url": {"url": data_url(image), "detail": "high"}})
        }
    };
    let only_words: Option<Vec<String>> = shown.iter().map(words).collect();
    only_words.map_or_else(|| shown.iter().map(part).collect(), |words| words.join("\n").into())
}
