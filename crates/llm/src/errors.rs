//! Sorts what providers say when they fail by what can be done about it.

use std::time::Duration;

use domain::base::failure::{Failure, FailureCode};
use domain::base::input::abridge;
use domain::base::names::Name;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::abilities::Lesson;

const OUT_OF_MONEY: [&str; 11] = [
    "api usage limits",
    "key limit exceeded",
    "budget of $",
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "usage_limit_exceeded",
    "billing_error",
    "billing_disabled",
    "exceeds the service quota",
    "credit balance is too low",
];
const LESSONS: [(Lesson, &[&str]); 3] = [
    (
        Lesson::MustReason,
        &["thinking.type.disabled", "between_tools", "'none' is not supported", "does not support 'none'"],
    ),
    (
        Lesson::TakesNoEffort,
        &[
            "encrypted content is not supported",
            "effort' is not supported",
            "argument supplied: reasoning_effort",
            "does not support the effort parameter",
            "adaptive thinking is not supported",
            "does not support thinking",
        ],
    ),
    (
        Lesson::ReplyTooLong,
        &[
            "maximum allowed number of output tokens",
            "tokens': integer above maximum value",
            "max_tokens is too large",
            "tokens' is too large",
            "cannot be greater than max_model_len",
            "tokens you requested exceeds the model limit",
            "has a maxoutputtokens value of",
        ],
    ),
];
const TOO_LONG: [&str; 12] = [
    "exceed context limit",
    "context_length_exceeded",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "maximum context length",
    "input token count",
    "maximum prompt length",
    "reduce the length",
    "exceed_context_size",
    "request_too_large",
    "exceeds the context window",
];

#[derive(Debug, Clone, PartialEq)]
pub struct CallError {
    pub failure: Failure,
    pub remedy: Remedy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    None,
    /// The provider is away or busy, and has billed nothing. With the wait that it asked for, if it did.
    Wait(Option<Duration>),
    /// The request went wrong on its way, and the next may not.
    Retry,
    /// The model takes less than was asked of it.
    Adapt(Lesson),
    /// The signatures on earlier reasoning are void, since the prompt, the tools or the key have changed.
    DropReasoning,
    /// The model cannot see, or cannot take one of the images.
    DropImages,
}

impl CallError {
    pub(crate) fn unavailable(message: impl ToString) -> Self {
        Self { failure: Failure::new(FailureCode::ProviderUnavailable, message), remedy: Remedy::Retry }
    }

    pub(crate) fn away(message: impl ToString, wait: Option<Duration>) -> Self {
        Self { remedy: Remedy::Wait(wait), ..Self::unavailable(message) }
    }

    pub(crate) fn resting(provider: &Name, left: Duration) -> Self {
        let message = format!("the provider `{provider}` has asked its callers to slow down");
        Self {
            failure: Failure::new(FailureCode::ProviderRateLimit, message),
            remedy: Remedy::Wait(Some(left)),
        }
    }

    pub(crate) fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let body =
            serde_json::from_slice(body).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body)));
        let mut error = Self::classify(Some(status), &body);
        let header = |name: &str| headers.get(name)?.to_str().ok();
        error.remedy = match (header("x-should-retry"), error.remedy) {
            (Some("false"), Remedy::Wait(_) | Remedy::Retry) => Remedy::None,
            (Some("true"), Remedy::None) => Remedy::Retry,
            (_, Remedy::Wait(in_body)) => Remedy::Wait(asked_wait(header).or(in_body)),
            (_, remedy) => remedy,
        };
        error.failure.retryable &= error.remedy != Remedy::None;
        error
    }

    /// For a request that had images. Servers refuse those in too many ways to list, and a try without them is cheap.
    pub(crate) fn blaming_images(self, status: u16) -> Self {
        let Failure { code, message, .. } = &self.failure;
        let is_unexplained = (*code, self.remedy) == (FailureCode::Validation, Remedy::None);
        match is_unexplained || status == 413 || status == 500 && message.to_lowercase().contains("image") {
            true => {
                Self { failure: Failure::new(FailureCode::Validation, message), remedy: Remedy::DropImages }
            }
            false => self,
        }
    }

    /// Whether other credentials might be taken. AWS answers 403 both for a stale token and for a lack of rights.
    pub(crate) fn blames_credentials(&self, status: u16) -> bool {
        status == 401 || status == 403 && self.failure.message.contains("security token")
    }

    /// For an error that came inside a reply whose status was 200.
    pub(crate) fn from_event(event: &Value) -> Self {
        Self::classify(None, event)
    }

    fn classify(status: Option<u16>, body: &Value) -> Self {
        use FailureCode::*;
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let text = error.to_string().to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let inner_status =
            ["code", "status_code"].iter().find_map(|field| u16::try_from(error[field].as_u64()?).ok());
        let retry = Remedy::Wait(wait_in_body(error).or_else(|| wait_in_words(&text)));
        let (code, remedy) = match status.or(inner_status) {
            // OpenRouter's 402 while other calls hold the credit.
            _ if says(&["in_flight_budget_exhausted"]) => (ProviderRateLimit, retry),
            status if status == Some(402) || says(&OUT_OF_MONEY) => (ProviderQuota, Remedy::None),
            Some(429) => (ProviderRateLimit, retry),
            Some(401) => (ProviderAuth, Remedy::None),
            status if status == Some(413) || says(&TOO_LONG) => (ContextOverflow, Remedy::None),
            _ if says(&[
                "bound to a different conversation",
                "invalid_encrypted_content",
                "'reasoning' is unsupported",
            ]) =>
            {
                (Validation, Remedy::DropReasoning)
            }
            // The model wrote a bad call, and may do better next time.
            _ if says(&["tool_use_failed"]) => (ProviderUnavailable, Remedy::Retry),
            _ if says(&["content_filter", "content_policy", "moderation"]) => (ContentFilter, Remedy::None),
            Some(403) => (ProviderAuth, Remedy::None),
            // Bedrock answers 424 when the model behind it fails.
            Some(408 | 409 | 424 | 500..) => (ProviderUnavailable, retry),
            Some(_) => (Validation, Remedy::None),
            None if says(&["rate_limit", "too_many_requests"]) => (ProviderRateLimit, retry),
            None if says(&["authentication_error", "permission_error"]) => (ProviderAuth, Remedy::None),
            None if says(&["invalid_request"]) => (Validation, Remedy::None),
            None => (ProviderUnavailable, retry),
        };
        let lesson = LESSONS
            .into_iter()
            .find(|(_, signs)| matches!(code, Validation | ContextOverflow) && says(signs));
        let window = || {
            text.split_once("maximum context length is ")?
                .1
                .split(|c: char| !c.is_ascii_digit())
                .next()?
                .parse()
                .ok()
        };
        // What one long prompt leaves for its reply is no limit of the model's.
        let lesson = lesson.and_then(|(lesson, _)| match code {
            ContextOverflow => window().map(Lesson::Window),
            _ => Some(lesson),
        });
        let remedy = lesson.map_or(remedy, Remedy::Adapt);
        let said = [&error["message"], &error["Message"], error].into_iter().find_map(Value::as_str);
        let said = said.map_or_else(|| error.to_string(), str::to_owned);
        let how =
            status.map_or_else(|| "failed in mid-reply".to_owned(), |status| format!("answered {status}"));
        Self {
            failure: Failure::new(code, format!("the provider {how}: {}", abridge(said.trim(), 1000))),
            remedy,
        }
    }
}

pub(crate) fn without(secret: Option<&str>, text: &str) -> String {
    secret.filter(|it| !it.is_empty()).map_or_else(|| text.to_owned(), |it| text.replace(it, "[redacted]"))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

fn asked_wait<'a>(header: impl Fn(&str) -> Option<&'a str>) -> Option<Duration> {
    let in_ms = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    in_ms.or_else(|| header("retry-after").and_then(egress::retry_after))
}

/// OpenAI's way, as in "try again in 2.5s", "28ms" or "1m2s".
fn wait_in_words(text: &str) -> Option<Duration> {
    let (time, _) = text.split_once("try again in ")?.1.split_once('s')?;
    match time.split_once('m') {
        Some((milliseconds, "")) => Some(seconds(milliseconds)? / 1000),
        Some((minutes, rest)) => seconds(minutes)?.checked_mul(60)?.checked_add(seconds(rest)?),
        None => seconds(time),
    }
}

/// Gemini's way.
fn wait_in_body(error: &Value) -> Option<Duration> {
    error["details"]
        .as_array()?
        .iter()
        .find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

#[cfg(test)]
mod tests {
    use super::FailureCode::*;
    use super::*;

    #[test]
    fn errors_are_sorted_by_their_remedy() {
        let retry = Remedy::Wait(None);
        for (status, body, code, remedy) in [
            (503, "<html>Bad day</html>", ProviderUnavailable, retry),
            (529, r#"{"error":{"type":"overloaded_error"}}"#, ProviderUnavailable, retry),
            (429, r#"{"error":{"type":"rate_limit_error"}}"#, ProviderRateLimit, retry),
            (429, r#"{"error":{"code":"insufficient_quota"}}"#, ProviderQuota, Remedy::None),
            (
                429,
                r#"[{"error":{"details":[{"retryDelay":"2.5s"}]}}]"#,
                ProviderRateLimit,
                Remedy::Wait(seconds("2.5")),
            ),
            (401, r#"{"error":{"message":"bad key"}}"#, ProviderAuth, Remedy::None),
            (400, r#"{"error":{"message":"The prompt is too long"}}"#, ContextOverflow, Remedy::None),
            (
                400,
                r#"{"error":{"message":"bound to a different conversation"}}"#,
                Validation,
                Remedy::DropReasoning,
            ),
            (
                429,
                r#"{"error":{"message":"Please try again in 1m2s."}}"#,
                ProviderRateLimit,
                Remedy::Wait(seconds("62")),
            ),
            (
                429,
                r#"{"error":{"message":"Please try again in 250ms."}}"#,
                ProviderRateLimit,
                Remedy::Wait(seconds("0.25")),
            ),
            (
                400,
                r#"{"error":{"message":"You have reached your specified API usage limits."}}"#,
                ProviderQuota,
                Remedy::None,
            ),
            (
                402,
                r#"{"error":{"metadata":{"reason":"in_flight_budget_exhausted"}}}"#,
                ProviderRateLimit,
                retry,
            ),
            (403, r#"{"error":{"message":"Key limit exceeded (total limit)"}}"#, ProviderQuota, Remedy::None),
            (400, r#"{"error":{"code":"invalid_encrypted_content"}}"#, Validation, Remedy::DropReasoning),
            (
                400,
                r#"{"error":{"message":"\"qwen\" does not support thinking"}}"#,
                Validation,
                Remedy::Adapt(Lesson::TakesNoEffort),
            ),
            (
                400,
                r#"{"message":"'max_tokens' is too large: the maximum context length is 8192"}"#,
                ContextOverflow,
                Remedy::Adapt(Lesson::Window(8192)),
            ),
            (400, r#"{"message":"Input is too long for requested model."}"#, ContextOverflow, Remedy::None),
            (424, r#"{"message":"The model failed."}"#, ProviderUnavailable, retry),
            (403, r#"{"error":{"details":[{"reason":"BILLING_DISABLED"}]}}"#, ProviderQuota, Remedy::None),
            (404, r#"{"error":"no such model"}"#, Validation, Remedy::None),
        ] {
            let error = CallError::from_response(status, &HeaderMap::new(), body.as_bytes());
            assert_eq!((error.failure.code, error.remedy), (code, remedy), "{status} {body}");
        }
    }

    #[test]
    fn headers_say_whether_and_when_to_retry() {
        for (name, value, remedy) in [
            ("retry-after", "1.5", Remedy::Wait(Some(Duration::from_millis(1500)))),
            ("retry-after-ms", "250", Remedy::Wait(Some(Duration::from_millis(250)))),
            ("retry-after", "-1", Remedy::Wait(None)),
            ("x-should-retry", "false", Remedy::None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(CallError::from_response(429, &headers, b"").remedy, remedy, "{name}: {value}");
        }
    }
}
