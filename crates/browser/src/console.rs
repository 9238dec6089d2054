//! The console's events, as lines.

use serde_json::Value;

use crate::limits::{LINE_BYTES, NAME_BYTES};
use crate::text::{items, plain};

pub fn message(event: &Value) -> String {
    let mut arguments = items(&event["args"]).iter().take(20).map(shown);
    let first = arguments.next().unwrap_or_default();
    // React's warnings are format strings.
    let mut parts = first.split('%');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']).then(|| arguments.next()).flatten() {
            Some(_style) if part.starts_with('c') => text += &part[1..],
            Some(argument) => text.extend([&argument, &part[1..]]),
            None => text.extend(["%", part]),
        }
    }
    arguments.for_each(|argument| text.extend([" ", &argument]));
    format!("console.{}: {text}", plain(&event["type"], NAME_BYTES))
}

pub fn exception(event: &Value) -> String {
    let details = &event["exceptionDetails"];
    let mut text = format!("{} {}", plain(&details["text"], NAME_BYTES), shown(&details["exception"]));
    // A syntax error has no stack to say where it is.
    let url = plain(&details["url"], NAME_BYTES);
    if let Some(line) = details["lineNumber"].as_u64().filter(|_| !text.contains(&url)) {
        text += &format!(" at {url}:{}", line.saturating_add(1));
    }
    text
}

/// What the browser itself says, such as of CORS. A failed request is reported from its own events.
pub fn browser_message(event: &Value) -> Option<String> {
    let entry = &event["entry"];
    let is_request = entry["source"] == "network" && !entry["networkRequestId"].is_null();
    (!is_request && entry["level"] != "verbose")
        .then(|| format!("{}: {}", plain(&entry["level"], NAME_BYTES), plain(&entry["text"], LINE_BYTES)))
}

fn shown(object: &Value) -> String {
    let (preview, is_array) = (&object["preview"], object["subtype"] == "array");
    if preview.is_object() && (is_array || object["subtype"].is_null()) {
        let property = |it: &Value| match (plain(&it["name"], NAME_BYTES), plain(&it["value"], NAME_BYTES)) {
            (_, value) if is_array => value,
            (name, value) => format!("{name}: {value}"),
        };
        let inside = Vec::from_iter(items(&preview["properties"]).iter().take(20).map(property)).join(", ");
        let more = if preview["overflow"] == true { ", …" } else { "" };
        return if is_array { format!("[{inside}{more}]") } else { format!("{{{inside}{more}}}") };
    }
    let known = ["value", "description", "subtype", "type"]
        .into_iter()
        .map(|key| &object[key])
        .find(|it| !it.is_null());
    known.map(|it| plain(it, LINE_BYTES)).unwrap_or_default()
}
