//! Errors as the caller is told them. What only the log may know stops here.

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use domain::Refusal;
use formats::FileFault;
use serde::Serialize;
use utoipa::ToSchema;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// An error, as RFC 9457 has it.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    status: u16,
    title: &'static str,
    /// Stable, for programs.
    code: &'static str,
    /// Names the field and the remedy.
    pub detail: String,
    /// The field at fault, dotted, where it is one. `detail` then starts with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<Box<str>>,
    /// Of a file, each with its place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    faults: Vec<FileFault>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl ToString) -> Self {
        let detail = domain::base::input::excerpt(&detail.to_string());
        Self {
            status: status.as_u16(),
            title: status.canonical_reason().unwrap_or_default(),
            code,
            field: field_of(&detail),
            detail,
            faults: Vec::new(),
        }
    }

    /// For one entry among many that stand or fall together.
    pub fn within(self, entry: &str) -> Self {
        Self {
            detail: format!("`{entry}` was refused, so nothing was applied: {}", self.detail),
            field: None,
            ..self
        }
    }

    pub fn invalid(field: &str, problem: impl ToString) -> Self {
        Refusal::invalid(field, problem).into()
    }

    pub fn faulty_file(faults: Vec<FileFault>) -> Self {
        let detail = faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
        Self { detail, faults, ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, "validation", "") }
    }

    pub fn unreadable(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "unreadable", detail)
    }

    pub fn is_outdated(&self) -> bool {
        self.status == StatusCode::PRECONDITION_FAILED
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a request failed");
        engine::Error::Internal.into()
    }
}

fn field_of(detail: &str) -> Option<Box<str>> {
    let (field, rest) = detail.strip_prefix('`')?.split_once('`')?;
    rest.starts_with(": ").then(|| field.into())
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(CONTENT_TYPE, "application/problem+json")], Json(self)).into_response();
        let extra = match status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let (status, code) = match refusal {
            Refusal::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Refusal::Invalid { .. } => (StatusCode::UNPROCESSABLE_ENTITY, "validation"),
            Refusal::WrongState(_) => (StatusCode::CONFLICT, "wrong_state"),
            Refusal::AlreadyDecided { .. } => (StatusCode::CONFLICT, "already_decided"),
            Refusal::AlreadyExists(_) => (StatusCode::CONFLICT, "already_exists"),
            Refusal::Outdated => (StatusCode::PRECONDITION_FAILED, "outdated"),
            Refusal::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Refusal::TooManyTasks(_) => (StatusCode::TOO_MANY_REQUESTS, "too_many_tasks"),
            Refusal::Expired(_) => (StatusCode::GONE, "expired"),
            Refusal::LoopDisabled => (StatusCode::FORBIDDEN, "loop_disabled"),
            Refusal::RepoNotAllowed(_) => (StatusCode::FORBIDDEN, "repo_not_allowed"),
            Refusal::UnsupportedExecutor(_) => (StatusCode::UNPROCESSABLE_ENTITY, "unsupported_executor"),
            Refusal::UnsupportedGate(_) => (StatusCode::UNPROCESSABLE_ENTITY, "unsupported_gate"),
        };
        Self::new(status, code, refusal)
    }
}

impl From<engine::Error> for Problem {
    fn from(error: engine::Error) -> Self {
        let (status, code) = match error {
            engine::Error::Refused(refusal) => return refusal.into(),
            engine::Error::KeyReused => (StatusCode::CONFLICT, "idempotency_key_reused"),
            engine::Error::Busy => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
            engine::Error::Draining => (StatusCode::SERVICE_UNAVAILABLE, "draining"),
            engine::Error::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            engine::Error::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        };
        Self::new(status, code, error)
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        if matches!(error, store::Error::Unreadable { .. }) {
            tracing::error!(%error, "a read failed");
            return Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", error);
        }
        if matches!(error, store::Error::TooSlow(_) | store::Error::Crowded) {
            return Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", error);
        }
        if !error.is_outage() {
            return Self::internal(error);
        }
        tracing::debug!(%error, "a read failed");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable",
            "the server cannot read its database right now",
        )
    }
}

impl From<formats::Fault> for Problem {
    fn from(fault: formats::Fault) -> Self {
        match fault {
            formats::Fault::Unreadable(_) => Self::unreadable(fault),
            formats::Fault::Invalid(_) => Self::new(StatusCode::UNPROCESSABLE_ENTITY, "validation", fault),
        }
    }
}

impl From<workspace::Error> for Problem {
    fn from(error: workspace::Error) -> Self {
        match error {
            workspace::Error::TooLarge(_) => Self::new(StatusCode::UNPROCESSABLE_ENTITY, "too_large", error),
            _ => Self::internal(error),
        }
    }
}
