//! Making what a page says fit to be shown.

use serde_json::Value;

/// One line of at most about `bytes`, so that a page cannot forge lines of ours.
pub fn line(text: &str, bytes: usize) -> String {
    let kept = &text[..text.floor_char_boundary(bytes)];
    let words = kept.split(|it: char| it.is_whitespace() || it.is_control()).filter(|it| !it.is_empty());
    Vec::from_iter(words).join(" ") + if kept.len() < text.len() { "…" } else { "" }
}

/// A string without its quotes, nothing for null, and JSON for the rest.
pub fn plain(value: &Value, bytes: usize) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => line(text, bytes),
        other => line(&other.to_string(), bytes),
    }
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
