//! Speaks the workers' protocol by hand, to ask for what an honest worker never would.

use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use super::{Value, Yard, json, soon};

const PIECE_BYTES: usize = 64 << 10;

pub struct Dialler(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Dialler {
    /// Every one claims the same id.
    pub async fn join(yard: &Yard, key: &str, agents: u32) -> Self {
        let url = format!("{}/internal/workers/7", yard.operator().url().replace("http", "ws"));
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {}", key.trim()).parse().unwrap());
        let mut dialler = Self(connect_async(request).await.unwrap().0);
        let offer = json!({"name": "by-hand", "capacity": {"agents": agents, "jobs": 1}, "labels": []});
        let id = "00000000-0000-4000-8000-000000000000";
        dialler
            .send(json!({"Hello": {"id": id, "offer": offer, "job_tokens": [], "is_draining": false}}))
            .await;
        assert_eq!(dialler.next().await.unwrap(), "Welcome");
        dialler
    }

    async fn send(&mut self, message: Value) {
        for piece in message.to_string().as_bytes().chunks(PIECE_BYTES) {
            self.0.send(Message::binary(piece.to_vec())).await.unwrap();
        }
    }

    /// `None` once the server has hung up.
    async fn next(&mut self) -> Option<Value> {
        let Message::Binary(piece) = soon("the server", self.0.next()).await?.ok()? else { return None };
        let message: Value = serde_json::from_slice(&piece).unwrap();
        if message == "Beat" {
            self.send(message.clone()).await;
        }
        Some(message)
    }

    async fn until(&mut self, pointer: &str) -> Option<Value> {
        loop {
            if let Some(found) = self.next().await?.pointer(pointer) {
                return Some(found.clone());
            }
        }
    }

    pub async fn job(&mut self) -> Value {
        self.until("/Order/order/Start").await.unwrap()
    }

    pub async fn call(&mut self, call: Value) -> Option<Value> {
        self.send(json!({"Call": {"id": 0, "call": call}})).await;
        self.until("/Answer/answer").await
    }

    /// The answer, as JSON text.
    pub async fn read(&mut self, job: &Value, read: Value) -> String {
        self.call(json!({"For": [job["attempt"], read]})).await.unwrap().to_string()
    }
}
