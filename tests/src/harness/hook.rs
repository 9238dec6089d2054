//! A ticket system's webhook, signed as that system signs it.

use std::sync::atomic::{AtomicU64, Ordering};

use aws_lc_rs::hmac::{HMAC_SHA256, Key, sign};

use super::{Answer, Json, Method, Team, Value, json};

pub const HOOK_SECRET: &str = "canary-hook-secret";

#[derive(Clone)]
pub struct Hook {
    /// Of the system, and also the id of its source.
    pub kind: String,
    pub event: String,
    pub id: String,
    pub body: String,
    pub secret: &'static str,
}

impl Hook {
    pub fn new(kind: &str, event: &str, body: impl ToString) -> Self {
        static SENT: AtomicU64 = AtomicU64::new(0);
        let id = format!("delivery-{}", SENT.fetch_add(1, Ordering::Relaxed));
        Self {
            kind: kind.to_owned(),
            event: event.to_owned(),
            id,
            body: body.to_string(),
            secret: HOOK_SECRET,
        }
    }

    pub fn with_new_id(&self) -> Self {
        Self::new(&self.kind, &self.event, &self.body)
    }

    pub fn as_form(&self) -> Self {
        let url = reqwest::Url::parse_with_params("form:", [("payload", &self.body)]).unwrap();
        Self { body: url.query().unwrap().to_owned(), ..self.clone() }
    }

    fn headers(&self) -> [(&str, String); 3] {
        let tag = sign(&Key::new(HMAC_SHA256, self.secret.as_bytes()), self.body.as_bytes());
        let hex: String = tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let (proof, id, event) = match &*self.kind {
            "github" => {
                (("x-hub-signature-256", format!("sha256={hex}")), "x-github-delivery", "x-github-event")
            }
            "gitlab" => (("x-gitlab-token", self.secret.to_owned()), "idempotency-key", "x-gitlab-event"),
            "gitea" => (("x-gitea-signature", hex), "x-gitea-delivery", "x-gitea-event"),
            "linear" => (("linear-signature", hex), "linear-delivery", "linear-event"),
            _ => (("x-hub-signature", format!("sha256={hex}")), "x-atlassian-webhook-identifier", "x-unused"),
        };
        [proof, (id, self.id.clone()), (event, self.event.clone())]
    }
}

impl Team {
    /// Adds a source that is named for its kind, and whose label is `agent`.
    pub async fn add_source(&self, kind: &str, more: Value) -> Value {
        self.put("/v1/secrets/hook", json!({"value": HOOK_SECRET})).await.ok();
        let source = json!({"kind": kind, "secret": "hook", "label": "agent"}).and(more);
        self.put(&format!("/v1/sources/{kind}"), source).await.ok()
    }

    pub async fn try_deliver(&self, hook: &Hook) -> Answer {
        let (sender, path) = (self.with_key(""), format!("/internal/loop-runs/{}/{}", self.id, hook.kind));
        let kind = if hook.body.starts_with("payload=") {
            "application/x-www-form-urlencoded"
        } else {
            "application/json"
        };
        let request =
            sender.request(Method::POST, &path).header("content-type", kind).body(hook.body.clone());
        sender
            .send(
                hook.headers()
                    .into_iter()
                    .fold(request, |request, (name, value)| request.header(name, value)),
            )
            .await
    }

    /// Returns the reason for the outcome.
    pub async fn deliver(&self, hook: &Hook, outcome: &str) -> String {
        let reception = self.try_deliver(hook).await.is(200);
        assert_eq!(reception["outcome"], outcome, "{reception}");
        reception["reason"].text().to_owned()
    }

    pub async fn start_by(&self, hook: &Hook) -> Value {
        self.deliver(hook, "started").await;
        self.all("/v1/loop-runs").await[0].clone()
    }
}
