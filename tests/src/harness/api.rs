//! HTTP and WebSocket, as one credential.

use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::{Json, assert_has, soon, spec};

#[derive(Clone)]
pub struct Api {
    /// Shared with the yard, since a restart gets a new port.
    url: Arc<Mutex<String>>,
    pub key: String,
    http: reqwest::Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// Text that is not JSON is a string here.
    pub body: Value,
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.body);
        self.body
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        self.body
    }

    #[track_caller]
    pub fn refused(self, status: u16, naming: &str) {
        let problem = self.is(status);
        assert_has(format!("{} {}", problem["code"].text(), problem["detail"].text()), naming);
    }
}

impl Api {
    pub fn new(url: Arc<Mutex<String>>, key: &str) -> Self {
        // No certificates to load, and no connection that outlives its runtime or its server.
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .pool_max_idle_per_host(0)
            .build()
            .unwrap();
        Self { url, key: key.to_owned(), http }
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self.clone() }
    }

    pub fn url(&self) -> String {
        self.url.lock().unwrap().clone()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url()));
        if self.key.is_empty() { request } else { request.bearer_auth(&self.key) }
    }

    pub async fn send(&self, request: RequestBuilder) -> Answer {
        let request = request.build().unwrap();
        let (method, path) = (request.method().clone(), request.url().path().to_owned());
        let response = soon(&path, self.http.execute(request)).await.unwrap();
        let (status, headers, text) =
            (response.status().as_u16(), response.headers().clone(), response.text().await.unwrap());
        let is_json =
            headers.get("content-type").is_some_and(|kind| kind.to_str().unwrap().ends_with("json"));
        let answer = Answer {
            status,
            headers,
            body: if is_json { serde_json::from_str(&text).unwrap() } else { text.into() },
        };
        spec::check(method.as_str(), &path, &answer);
        answer
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        self.send(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Answer {
        self.send(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Answer {
        self.send(self.request(Method::PATCH, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Answer {
        self.send(self.request(Method::DELETE, path)).await
    }

    /// Every page of a list, as one array.
    pub async fn all(&self, path: &str) -> Value {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let page = self.send(self.request(Method::GET, path).query(&[("cursor", cursor)])).await.ok();
            items.extend_from_slice(page.items());
            cursor = page["next_cursor"].as_str().map(str::to_owned);
            if cursor.is_none() {
                return items.into();
            }
        }
    }

    pub async fn socket(&self, query: &str) -> Socket {
        self.try_socket(query).await.unwrap()
    }

    /// The error is the status with which the handshake was refused.
    pub async fn try_socket(&self, query: &str) -> Result<Socket, u16> {
        let mut request = format!("{}/v1/events/ws?{query}", self.url().replace("http", "ws"))
            .into_client_request()
            .unwrap();
        if !self.key.is_empty() {
            request.headers_mut().insert("authorization", format!("Bearer {}", self.key).parse().unwrap());
        }
        match tokio_tungstenite::connect_async(request).await {
            Ok((stream, _)) => Ok(Socket(stream)),
            Err(tungstenite::Error::Http(response)) => Err(response.status().as_u16()),
            Err(other) => panic!("{other}"),
        }
    }
}

pub struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Socket {
    /// The error is the code with which the server closed the socket.
    pub async fn try_next(&mut self) -> Result<Value, u16> {
        loop {
            match soon("a frame", self.0.next()).await {
                Some(Ok(Message::Text(text))) => return Ok(serde_json::from_str(&text).unwrap()),
                Some(Ok(Message::Close(frame))) => return Err(frame.unwrap().code.into()),
                Some(Ok(_)) => {}
                broken => panic!("the socket broke: {broken:?}"),
            }
        }
    }

    pub async fn next(&mut self) -> Value {
        self.try_next().await.unwrap()
    }

    pub async fn until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let event = self.next().await;
            if is_wanted(&event) {
                return event;
            }
        }
    }

    pub async fn close_code(&mut self) -> u16 {
        loop {
            if let Err(code) = self.try_next().await {
                return code;
            }
        }
    }
}
