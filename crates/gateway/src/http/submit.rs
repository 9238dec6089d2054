//! The way of every write: read the body, send one command, and answer once it is committed.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::http::header::{CONTENT_TYPE, ETAG, IF_MATCH, IF_NONE_MATCH, LOCATION};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use domain::base::limits::{MAX_BODY_BYTES, MAX_IMAGE_BYTES};
use domain::base::names::Name;
use domain::model::tenant::Versioned;
use domain::protocol::command::{OperatorCommand, UserCommand};
use domain::state::answer::Answer;
use domain::{Command, Refusal};
use engine::{Idempotency, Reply};
use secrets::hash_key;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use tokio::time::timeout;

use super::app::App;
use super::auth::{Caller, Identity};
use super::problem::{Problem, Result};

const MAX_KEY_BYTES: usize = 255;

/// The largest body takes less on a slow mobile line.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// A request that writes, with its body parsed but not yet typed.
pub struct Submission {
    pub app: App,
    /// An empty body reads as `{}`.
    pub body: Value,
    pub size: usize,
    /// From `If-Match`, or 0 for `If-None-Match: *`.
    pub if_version: Option<u32>,
    /// The `Idempotency-Key`, scoped to the credential and the path.
    key: Option<String>,
}

impl FromRequest<App> for Submission {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let is_yaml = is_yaml(request.headers());
        let (submission, bytes) = Self::unparsed(request, app).await?;
        Ok(Self { body: parse(&bytes, is_yaml)?, ..submission })
    }
}

pub fn is_yaml(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|kind| kind.to_str().is_ok_and(|kind| kind.contains("yaml")))
}

impl Submission {
    /// For a body that is a file, or is signed. Its own `body` is null.
    pub async fn unparsed(request: Request, app: &App) -> Result<(Self, Bytes)> {
        let headers = request.headers();
        let if_version = if_version(headers);
        let key = match headers
            .get("idempotency-key")
            .filter(|_| request.method() == Method::POST)
            .map(HeaderValue::to_str)
        {
            None => None,
            Some(Ok(key)) if (1..=MAX_KEY_BYTES).contains(&key.len()) => {
                let credential = request.extensions().get().map(Identity::scope);
                Some(hash_key(&json!([credential, request.uri().path(), key]).to_string()))
            }
            Some(_) => {
                return Err(Problem::invalid(
                    "Idempotency-Key",
                    format!("must be 1 to {MAX_KEY_BYTES} ASCII characters"),
                ));
            }
        };
        let bytes = read_body(request, app).await?;
        Ok((Self { app: Arc::clone(app), body: Value::Null, size: bytes.len(), if_version, key }, bytes))
    }

    /// For a request that makes several writes, each of which can be repeated.
    pub fn empty(app: &App) -> Self {
        Self { app: Arc::clone(app), body: Value::Null, size: 0, if_version: None, key: None }
    }

    /// For a signed delivery, whose id serves as its idempotency key.
    pub fn of_delivery(&self, scoped_id: &str, json: &[u8]) -> Result<Self> {
        Ok(Self {
            app: Arc::clone(&self.app),
            body: parse(json, false)?,
            key: Some(hash_key(scoped_id)),
            ..*self
        })
    }
}

fn parse(bytes: &[u8], is_yaml: bool) -> Result<Value> {
    let body = match (bytes.trim_ascii().is_empty(), is_yaml) {
        (true, _) => json!({}),
        (false, true) => formats::yaml(bytes)?,
        (false, false) => formats::json(bytes)?,
    };
    if body.is_object() { Ok(body) } else { Err(Problem::invalid("body", "must be an object")) }
}

pub async fn read_body(mut request: Request, app: &App) -> Result<Bytes> {
    let max_bytes = if request.uri().path() == "/v1/images" { MAX_IMAGE_BYTES } else { MAX_BODY_BYTES };
    DefaultBodyLimit::max(max_bytes).apply(&mut request);
    let read = timeout(BODY_TIMEOUT, Bytes::from_request(request, app)).await.map_err(|_| {
        let detail = format!("the body did not arrive within {} seconds", BODY_TIMEOUT.as_secs());
        Problem::new(StatusCode::REQUEST_TIMEOUT, "too_slow", detail)
    })?;
    read.map_err(|fault| match fault.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            Problem::new(status, "too_large", format!("the body is longer than {max_bytes} bytes"))
        }
        _ => Problem::unreadable(fault.body_text()),
    })
}

/// A tag that is not one of ours reads as a version that nothing has.
fn if_version(headers: &HeaderMap) -> Option<u32> {
    if headers.get(IF_NONE_MATCH).is_some_and(|tag| tag == "*") {
        return Some(0);
    }
    let tag = headers.get(IF_MATCH).filter(|tag| *tag != "*")?.to_str().unwrap_or_default();
    Some(tag.trim_start_matches("W/").trim_matches('"').parse().map_or(u32::MAX, NonZeroU32::get))
}

/// Turns the engine's answer into the caller's. `None` is an answer of the wrong kind.
pub trait Render: Fn(&Answer) -> Option<Rendered> + Send + Sync + 'static {}

impl<F: Fn(&Answer) -> Option<Rendered> + Send + Sync + 'static> Render for F {}

impl Submission {
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(formats::decode(self.body.clone())?)
    }

    /// For an action that takes no fields.
    pub fn expect_no_fields(&self) -> Result<()> {
        match self.body.as_object().and_then(|fields| fields.keys().next()) {
            Some(field) => Err(Problem::invalid(field, "unknown field; this request takes none")),
            None => Ok(()),
        }
    }

    /// The body as a JSON merge patch on `current`.
    pub fn patch<T: Serialize + DeserializeOwned>(&self, current: &Versioned<T>) -> Result<T> {
        if self.if_version.is_some_and(|version| version != current.version) {
            return Err(Refusal::Outdated.into());
        }
        let mut document = serde_json::to_value(&current.value).map_err(Problem::internal)?;
        json_patch::merge(&mut document, &self.body);
        Ok(formats::decode(document)?)
    }

    /// Runs `patch` again if another patch was committed between its read and its write.
    pub async fn until_current<F: Future<Output = Result<Rendered>>>(
        &self,
        patch: impl Fn() -> F,
    ) -> Result<Rendered> {
        loop {
            match patch().await {
                Err(problem) if problem.is_outdated() && self.if_version.is_none() => {}
                outcome => return outcome,
            }
        }
    }

    pub async fn as_user(
        &self,
        caller: &Caller,
        command: UserCommand,
        render: impl Render,
    ) -> Result<Rendered> {
        self.send(
            Command::User { tenant: caller.tenant(), by: caller.principal(&self.app)?, command },
            render,
        )
        .await
    }

    pub async fn as_operator(
        &self,
        tenant: Name,
        command: OperatorCommand,
        render: impl Render,
    ) -> Result<Rendered> {
        self.send(Command::Operator { tenant, command }, render).await
    }

    /// For an answer that needs no command, but must be the same when its key comes again.
    pub async fn remember(&self, caller: &Caller, answer: Rendered) -> Result<Rendered> {
        if self.key.is_none() {
            return Ok(answer);
        }
        self.as_user(caller, UserCommand::Remember, move |_| Some(answer.clone())).await
    }

    pub async fn send(&self, command: Command, render: impl Render) -> Result<Rendered> {
        let render = Arc::new(render);
        let idempotency = self.key.clone().map(|key| {
            let (app, render, context) = (Arc::clone(&self.app), Arc::clone(&render), key.clone());
            let remember =
                move |answer: &Answer| app.vault.seal(&context, &json!(render(answer)).to_string());
            // The parsed body has sorted keys, so a retry may format it another way.
            Idempotency { key, fingerprint: hash_key(&self.body.to_string()), remember: Box::new(remember) }
        });
        let rendered = match self.app.engine.submit(command, self.size, idempotency).await? {
            Reply::Fresh(answer) => render(&answer),
            Reply::Strays(_) => None,
            Reply::Repeat(sealed) => self
                .key
                .as_ref()
                .and_then(|key| serde_json::from_str(&self.app.vault.open(key, &sealed)?).ok()),
        };
        rendered.ok_or_else(|| Problem::internal("the engine's answer cannot be shown"))
    }
}

/// A JSON answer, in the form in which it is kept for an idempotency key.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rendered {
    status: u16,
    pub body: String,
    version: Option<u32>,
    location: Option<String>,
}

impl Rendered {
    pub fn ok(body: impl Serialize) -> Self {
        let (status, body) = serde_json::to_string(&body).map_or((500, String::new()), |body| (200, body));
        Self { status, body, version: None, location: None }
    }

    pub fn nothing() -> Self {
        Self { status: 204, body: String::new(), version: None, location: None }
    }

    pub fn created(self) -> Self {
        Self { status: 201, ..self }
    }

    pub fn created_if(self, is_new: bool) -> Self {
        if is_new { self.created() } else { self }
    }

    /// Sets the `ETag`.
    pub fn version(self, version: u32) -> Self {
        Self { version: Some(version), ..self }
    }

    pub fn at(self, location: String) -> Self {
        Self { location: Some(location), ..self }
    }

    /// A later view of the same resource, under the status that the write earned.
    pub fn updated_to(self, later: Rendered) -> Self {
        Self { body: later.body, version: later.version, ..self }
    }
}

impl IntoResponse for Rendered {
    fn into_response(self) -> Response {
        let headers = [
            (CONTENT_TYPE, (!self.body.is_empty()).then(|| "application/json".to_owned())),
            (ETAG, self.version.map(|version| format!("\"{version}\""))),
            (LOCATION, self.location),
        ];
        let headers: HeaderMap =
            headers.into_iter().filter_map(|(name, value)| Some((name, value?.try_into().ok()?))).collect();
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        (status, headers, axum::body::Body::from(self.body)).into_response()
    }
}
