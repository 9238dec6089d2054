//! Someone else's web server, on loopback: a webhook's receiver, an API, an issuer or a collector.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::IntoResponse;
use serde_json::Value;
use tokio::sync::watch;

use super::soon;

#[derive(Clone, Debug)]
pub struct Visit {
    pub method: Method,
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Visit {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Site {
    pub url: String,
    visits: Arc<watch::Sender<Vec<Visit>>>,
}

impl Site {
    pub async fn start<R: IntoResponse>(answer: impl Fn(&Visit) -> R + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (visits, answer) = (Arc::<watch::Sender<Vec<Visit>>>::default(), Arc::new(answer));
        let log = Arc::clone(&visits);
        let handler = async move |method, uri: Uri, headers, body: Bytes| {
            let body = String::from_utf8_lossy(&body).into_owned();
            let visit = Visit { method, path: uri.to_string(), headers, body };
            let response = answer(&visit).into_response();
            log.send_modify(|all| all.push(visit));
            response
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, visits }
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.visits.borrow().clone()
    }

    /// Waits until it has had that many.
    pub async fn visited(&self, times: usize) -> Vec<Visit> {
        soon("a visit", self.visits.subscribe().wait_for(|all| all.len() >= times)).await.unwrap().clone()
    }
}
