//! A stand-in for Slack's Web API, and the events and clicks that Slack would send.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use aws_lc_rs::hmac::{HMAC_SHA256, Key, sign};
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};

use super::{Answer, Gate, Json, Method, Picture, Team, Value, eventually, json};

const TOKEN: &str = "xoxb-canary";
const SIGNING_SECRET: &str = "canary-signing-secret";
const APP: &str = "UAPP";

#[derive(Default)]
pub struct Records {
    pub messages: Vec<Value>,
    /// Those that only one user is shown.
    pub whispers: Vec<Value>,
    /// The next call of this method is carried out, and its answer kept back.
    pub hold: Option<(&'static str, Gate)>,
}

#[derive(Clone)]
pub struct Slack {
    url: String,
    team: Team,
    records: Arc<Mutex<Records>>,
}

impl Slack {
    /// Becomes the tenant's source `slack`, whose people are `UKIM` and `ULEE`, who approve, `UMAX`, a member, and `UVAL`, a viewer.
    pub async fn serve(team: &Team, more: Value) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let slack = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            team: team.clone(),
            records: Arc::default(),
        };
        let routes =
            axum::Router::new().route("/{*method}", axum::routing::any(handle)).with_state(slack.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
        team.put("/v1/secrets/signing", json!({"value": SIGNING_SECRET})).await.ok();
        team.put("/v1/secrets/bot", json!({"value": TOKEN})).await.ok();
        let people = [
            ("UKIM", "kim", "approver"),
            ("ULEE", "lee", "approver"),
            ("UMAX", "max", "member"),
            ("UVAL", "val", "viewer"),
        ];
        let people =
            Value::from_iter(people.map(|(id, name, role)| (id, json!({"name": name, "role": role}))));
        let source = json!({"kind": "slack", "secret": "signing", "token_secret": "bot", "api_url": format!("{}/api/", slack.url), "people": people});
        team.put("/v1/sources/slack", source.and(more)).await.ok();
        slack
    }

    pub fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap()
    }

    pub fn picture() -> Picture {
        Picture::new(33, 44)
    }

    /// Returns the event. `@taskyard` mentions the app, and `[picture]` attaches one.
    pub fn write(&self, user: &str, text: &str, thread: Option<&Value>) -> Value {
        let plain = text.replace("@taskyard", &format!("<@{APP}>")).replace("[picture]", "");
        let mut message = json!({"type": "message", "user": user, "text": plain, "channel": "C1", "channel_type": "channel"});
        thread.into_iter().for_each(|first| message["thread_ts"] = first["ts"].clone());
        if text.contains("[picture]") {
            let file = json!({"name": "a.png", "mimetype": "image/png", "url_private_download": format!("{}/files-pri/T1-F1/download/a.png", self.url)});
            message = message.and(json!({"subtype": "file_share", "files": [file]}));
        }
        self.records().add(message)
    }

    /// Delivers a message as Slack does: a mention comes as two events. Returns the first answer.
    pub async fn deliver(&self, message: &Value) -> Value {
        let kinds: &[&str] =
            if message["text"].text().contains(APP) { &["app_mention", "message"] } else { &["message"] };
        let mut answers = Vec::new();
        for kind in kinds {
            let event = message.and(json!({"type": kind}));
            let body = json!({"type": "event_callback", "event_id": format!("Ev{kind}{}", message["ts"].text()), "event": event, "authorizations": [{"user_id": APP}]});
            answers.push(self.send(body.to_string(), SIGNING_SECRET, 0).await.is(200));
        }
        answers.remove(0)
    }

    /// Returns the message, and what came of it.
    pub async fn say(&self, user: &str, text: &str, thread: Option<&Value>) -> (Value, Value) {
        let message = self.write(user, text, thread);
        let reception = self.deliver(&message).await;
        (message, reception)
    }

    pub async fn click(&self, user: &str, message: &Value, label: &str) -> Value {
        let button =
            message["blocks"][1]["elements"].items().iter().find(|it| it["text"]["text"] == label).unwrap();
        let payload = json!({
            "type": "block_actions", "user": {"id": user}, "channel": {"id": "C1"},
            "container": {"message_ts": message["ts"], "thread_ts": message["thread_ts"]},
            "actions": [{"action_id": button["action_id"], "value": button["value"], "action_ts": format!("1.{}", fastrand::u32(..))}],
        });
        let form = reqwest::Url::parse_with_params("form:", [("payload", payload.to_string())]).unwrap();
        self.send(form.query().unwrap().to_owned(), SIGNING_SECRET, 0).await.is(200)
    }

    pub async fn send_signed(&self, body: Value, age: i64) -> Answer {
        self.send(body.to_string(), SIGNING_SECRET, age).await
    }

    pub async fn send(&self, body: String, secret: &str, age: i64) -> Answer {
        let time = chrono::Utc::now().timestamp() - age;
        let tag = sign(&Key::new(HMAC_SHA256, secret.as_bytes()), format!("v0:{time}:{body}").as_bytes());
        let hex: String = tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let sender = self.team.with_key("");
        let request = sender.request(Method::POST, &format!("/internal/loop-runs/{}/slack", self.team.id));
        sender
            .send(
                request
                    .header("x-slack-request-timestamp", time)
                    .header("x-slack-signature", format!("v0={hex}"))
                    .body(body),
            )
            .await
    }

    /// The app's messages whose blocks have `part`.
    pub fn posts_with(&self, part: &str) -> Vec<Value> {
        Vec::from_iter(
            self.records().messages.iter().filter(|it| it["blocks"].to_string().contains(part)).cloned(),
        )
    }

    /// Waits for the one such message.
    pub async fn post_with(&self, part: &str) -> Value {
        eventually(part, async || !self.posts_with(part).is_empty()).await;
        assert_eq!(self.posts_with(part).len(), 1, "{part}");
        self.posts_with(part).remove(0)
    }

    pub async fn whisper_to(&self, user: &str, part: &str) {
        eventually(part, async || {
            self.records().whispers.iter().any(|it| it["user"] == user && it["text"].text().contains(part))
        })
        .await;
    }
}

impl Records {
    fn add(&mut self, message: Value) -> Value {
        self.messages.push(message.and(json!({"ts": format!("1700000000.{:06}", self.messages.len())})));
        self.messages[self.messages.len() - 1].clone()
    }

    fn answer(&mut self, method: &str, query: &BTreeMap<String, String>, body: Value) -> Option<Value> {
        match method {
            "api/chat.postMessage" => _ = self.add(body.and(json!({"user": APP, "bot_id": "B1"}))),
            "api/chat.postEphemeral" => self.whispers.push(body),
            "api/chat.update" => {
                let message =
                    self.messages.iter_mut().find(|it| it["ts"] == body["ts"] && it["user"] == APP)?;
                *message = message.and(body);
            }
            // Two to a page, so that every thread has to be read to its end.
            "api/conversations.replies" => {
                let (first, start) = (&query["ts"], query["cursor"].parse().unwrap_or(0));
                let mut all = Vec::from_iter(
                    self.messages
                        .iter()
                        .filter(|it| it["ts"] == *first || it["thread_ts"] == *first)
                        .cloned(),
                );
                if query["include_all_metadata"] != "true" {
                    all.iter_mut().for_each(|message| message["metadata"] = Value::Null);
                }
                let next = if start + 2 < all.len() { (start + 2).to_string() } else { String::new() };
                return Some(
                    json!({"messages": all[start..all.len().min(start + 2)], "response_metadata": {"next_cursor": next}}),
                );
            }
            _ => return None,
        }
        Some(json!({}))
    }
}

async fn handle(
    State(slack): State<Slack>,
    Path(method): Path<String>,
    Query(query): Query<BTreeMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let is_let_in = headers.get("authorization").is_some_and(|given| *given == format!("Bearer {TOKEN}"));
    if method.starts_with("files-pri/") {
        return if is_let_in { Slack::picture().0 } else { b"<html>Sign in</html>".to_vec() }.into_response();
    }
    let (answer, hold) = {
        let mut records = slack.records();
        let answer = is_let_in
            .then(|| records.answer(&method, &query, serde_json::from_slice(&body).unwrap_or_default()))
            .flatten();
        (answer, records.hold.take_if(|(held, _)| method.ends_with(*held)))
    };
    if let Some((_, gate)) = hold {
        gate.opens().await;
    }
    axum::Json(answer.map_or(json!({"ok": false, "error": "invalid_auth"}), |it| it.and(json!({"ok": true}))))
        .into_response()
}
