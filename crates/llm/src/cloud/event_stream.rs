//! Bedrock wraps Anthropic's events in binary frames. They are turned back into server-sent events, which our reader
//! and an outside agent both know.

use std::collections::HashMap;
use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::{Buf, Bytes, BytesMut};
use futures_util::StreamExt;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Body, Response};
use serde_json::{Value, json};

/// The frame's length, its headers' length, and a checksum of the two.
const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
/// More than the format allows.
const MAX_FRAME_BYTES: usize = 32 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a frame of its event stream is damaged")]
struct Damaged;

impl From<bytes::TryGetError> for Damaged {
    fn from(_: bytes::TryGetError) -> Self {
        Self
    }
}

/// Any other kind of response stays as it is.
pub fn unwrapped(response: Response) -> Response {
    if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "application/vnd.amazon.eventstream") {
        return response;
    }
    let mut unread = BytesMut::new();
    let events = response.bytes_stream().map(move |chunk| {
        unread.extend_from_slice(&chunk.map_err(|fault| io::Error::other(fault.without_url()))?);
        take_events(&mut unread).map_err(io::Error::other)
    });
    let mut response = http::Response::new(Body::wrap_stream(events));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    response.into()
}

fn take_events(unread: &mut BytesMut) -> Result<String, Damaged> {
    let mut text = String::new();
    while let Some(frame) = Frame::take(unread)? {
        if let Some(event) = frame.event()? {
            text += &format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
        }
    }
    Ok(text)
}

struct Frame {
    headers: HashMap<String, String>,
    payload: Bytes,
}

impl Frame {
    /// `None` until all of it has come.
    fn take(unread: &mut BytesMut) -> Result<Option<Self>, Damaged> {
        let Some(prelude) = unread.get(..PRELUDE_BYTES) else { return Ok(None) };
        let mut lengths = checked(prelude)?;
        let (length, headers_length) = (lengths.try_get_u32()? as usize, lengths.try_get_u32()? as usize);
        if length > MAX_FRAME_BYTES {
            return Err(Damaged);
        }
        if unread.len() < length {
            return Ok(None);
        }
        let frame = unread.split_to(length).freeze();
        let mut rest = checked(&frame)?.get(PRELUDE_BYTES..).ok_or(Damaged)?;
        let headers = headers(split_off(&mut rest, headers_length)?)?;
        Ok(Some(Self { headers, payload: frame.slice_ref(rest) }))
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    fn event(&self) -> Result<Option<Value>, Damaged> {
        let payload: Value = serde_json::from_slice(&self.payload).unwrap_or_default();
        if let Some(name) = self.header(":exception-type").or(self.header(":error-code")) {
            let said = payload["message"].as_str().or(self.header(":error-message")).unwrap_or_default();
            let error = json!({"type": error_type(name), "message": format!("{name}: {said}")});
            return Ok(Some(json!({"type": "error", "error": error})));
        }
        let Some(encoded) = payload["bytes"].as_str() else { return Ok(None) };
        let event = BASE64_STANDARD.decode(encoded).map_err(|_| Damaged)?;
        serde_json::from_slice(&event).map_err(|_| Damaged)
    }
}

/// What comes before the checksum that ends `bytes`.
fn checked(bytes: &[u8]) -> Result<&[u8], Damaged> {
    let (content, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>().ok_or(Damaged)?;
    (crc32fast::hash(content) == u32::from_be_bytes(*checksum)).then_some(content).ok_or(Damaged)
}

fn split_off<'a>(bytes: &mut &'a [u8], length: usize) -> Result<&'a [u8], Damaged> {
    bytes.split_off(..length).ok_or(Damaged)
}

/// Only those that are text mean anything to us, but each type's length is needed to find the next.
fn headers(mut bytes: &[u8]) -> Result<HashMap<String, String>, Damaged> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let mut headers = HashMap::new();
    while let Ok(length) = bytes.try_get_u8() {
        let name = split_off(&mut bytes, length.into())?;
        let length = match bytes.try_get_u8()? {
            0 | 1 => 0,
            2 => 1,
            3 => 2,
            4 => 4,
            5 | 8 => 8,
            6 | 7 => bytes.try_get_u16()?.into(),
            9 => 16,
            _ => return Err(Damaged),
        };
        headers.insert(text(name), text(split_off(&mut bytes, length)?));
    }
    Ok(headers)
}

/// Anthropic's name for one of Bedrock's exceptions.
fn error_type(exception: &str) -> &'static str {
    match exception.to_lowercase().trim_end_matches("exception") {
        "throttling" => "rate_limit_error",
        "validation" => "invalid_request_error",
        "accessdenied" => "permission_error",
        "serviceunavailable" => "overloaded_error",
        _ => "api_error",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(name: &str, value: &str, payload: &Value) -> Vec<u8> {
        let sealed = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
        let headers =
            [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat();
        let payload = payload.to_string().into_bytes();
        let lengths = [16 + headers.len() + payload.len(), headers.len()].map(|it| (it as u32).to_be_bytes());
        sealed([sealed(lengths.concat()), headers, payload].concat())
    }

    fn ping() -> Vec<u8> {
        frame(":event-type", "chunk", &json!({"bytes": BASE64_STANDARD.encode("{\n\"type\": \"ping\"}")}))
    }

    #[test]
    fn frames_become_events_however_they_are_cut() {
        let stream = [ping(), frame(":exception-type", "throttlingException", &json!({}))].concat();
        for size in 1..=stream.len() {
            let (mut unread, mut text) = (BytesMut::new(), String::new());
            for chunk in stream.chunks(size) {
                unread.extend_from_slice(chunk);
                text += &take_events(&mut unread).unwrap();
            }
            assert!(text.starts_with("event: ping\ndata: {\"type\":\"ping\"}\n\nevent: error\n"), "{text}");
            assert!(text.contains("rate_limit_error") && unread.is_empty(), "{text}");
        }
    }

    #[test]
    fn any_changed_byte_is_noticed() {
        for at in 0..ping().len() {
            let mut unread = BytesMut::from(&ping()[..]);
            unread[at] ^= 1;
            assert_eq!(take_events(&mut unread), Err(Damaged), "{at}");
        }
    }
}
