//! The driver speaks only WebSocket, and Chromium's pipes carry messages that end in NUL. The bridge
//! between them listens on the loopback just until the driver has connected, at a secret path.

use std::io;
use std::net::Ipv4Addr;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cdpkit::CDP;
use futures_util::stream::{FuturesUnordered, SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::server::{ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::http::StatusCode;
use tokio_tungstenite::{WebSocketStream, accept_hdr_async};

use crate::limits::{HANDSHAKES, MESSAGE_BYTES};

type Socket = WebSocketStream<TcpStream>;

/// The driver, and our end of its connection. The port is closed when this returns.
pub async fn connect() -> io::Result<(CDP, Socket)> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    let path = format!("/{}", BASE64_URL_SAFE_NO_PAD.encode(secret));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("ws://{}{path}", listener.local_addr()?);
    tokio::try_join!(async { CDP::connect_ws(&url).await.map_err(io::Error::other) }, accept(listener, &path))
}

/// Handshakes overlap, so that a silent stranger does not hold up the driver.
async fn accept(listener: TcpListener, path: &str) -> io::Result<Socket> {
    let check = |request: &Request, response: Response| {
        let mut refusal = ErrorResponse::new(None);
        *refusal.status_mut() = StatusCode::NOT_FOUND;
        if request.uri().path() == path { Ok(response) } else { Err(refusal) }
    };
    let mut handshakes = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if handshakes.len() < HANDSHAKES => {
                let (stream, _) = accepted?;
                stream.set_nodelay(true)?;
                handshakes.push(accept_hdr_async(stream, check));
            }
            Some(shaken) = handshakes.next() => if let Ok(socket) = shaken {
                return Ok(socket);
            }
        }
    }
}

pub async fn to_chromium(mut driver: SplitStream<Socket>, mut pipe: Sender) -> io::Result<()> {
    while let Some(Ok(Message::Text(text))) = driver.next().await {
        pipe.write_all(&[text.as_bytes(), b"\0"].concat()).await?;
    }
    Ok(())
}

pub async fn from_chromium(pipe: Receiver, mut driver: SplitSink<Socket, Message>) -> io::Result<()> {
    let mut pipe = BufReader::with_capacity(64 << 10, pipe);
    loop {
        let (mut message, mut is_whole) = read_part(&mut pipe).await?;
        let text = if is_whole {
            mend_surrogates(&mut message);
            Some(String::from_utf8_lossy(&message).into_owned())
        } else {
            refusal(&message)
        };
        while !is_whole {
            (_, is_whole) = read_part(&mut pipe).await?;
        }
        if let Some(text) = text {
            driver.send(Message::text(text)).await.map_err(io::Error::other)?;
        }
    }
}

/// As much of a message as is allowed, and whether that was its end.
async fn read_part(pipe: &mut BufReader<Receiver>) -> io::Result<(Vec<u8>, bool)> {
    let mut part = Vec::new();
    if pipe.take(MESSAGE_BYTES as u64).read_until(0, &mut part).await? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let is_whole = part.pop_if(|last| *last == 0).is_some();
    Ok((part, is_whole))
}

/// An answer that is too large becomes an error. Such an event is dropped.
fn refusal(start: &[u8]) -> Option<String> {
    let digits = start.strip_prefix(br#"{"id":"#)?.split(|byte| !byte.is_ascii_digit()).next()?;
    let id: u64 = str::from_utf8(digits).ok()?.parse().ok()?;
    Some(json!({ "id": id, "error": { "code": -32000, "message": "the answer is too large" } }).to_string())
}

/// A page that cuts an emoji in two makes JSON that serde refuses, and the driver would hang up.
fn mend_surrogates(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < json.len() {
        if json[at] != b'\\' {
            at += 1;
            continue;
        }
        at += match (unit(json, at), unit(json, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                json[at + 2..at + 6].copy_from_slice(b"fffd");
                6
            }
            _ => 2,
        };
    }
}
