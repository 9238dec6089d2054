//! Signatures by the Standard Webhooks specification: of what we send, and of what triggers a workflow.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use sha2::Sha256;

/// An older delivery may be a replay, whose id is no longer remembered.
const TOLERANCE_SECONDS: u64 = 300;

pub struct SigningKey(Hmac<Sha256>);

impl std::str::FromStr for SigningKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let encoded = text.trim().trim_start_matches("whsec_").trim_end_matches('=');
        let bytes =
            BASE64_STANDARD_NO_PAD.decode(encoded).ok().filter(|bytes| (24..=64).contains(&bytes.len()));
        bytes.and_then(|bytes| Hmac::new_from_slice(&bytes).ok()).map(Self).ok_or(
            "the secret must hold `whsec_` and 24 to 64 bytes in base64, as `echo whsec_$(openssl rand -base64 32)` makes",
        )
    }
}

impl SigningKey {
    pub fn sign(&self, id: &str, timestamp: i64, body: &str) -> String {
        format!(
            "v1,{}",
            BASE64_STANDARD.encode(self.over(id, timestamp, body.as_bytes()).finalize().into_bytes())
        )
    }

    /// Returns the delivery's id.
    pub fn verify<'a>(&self, headers: &'a HeaderMap, body: &[u8]) -> Result<&'a str, String> {
        let header = |name: &str| {
            let value =
                headers.get(name).and_then(|value| value.to_str().ok()).filter(|value| !value.is_empty());
            value.ok_or_else(|| format!("the header `{name}` is missing"))
        };
        let (id, timestamp) = (header("webhook-id")?, header("webhook-timestamp")?.parse::<i64>().ok());
        let timestamp = timestamp.filter(|sent| sent.abs_diff(Utc::now().timestamp()) <= TOLERANCE_SECONDS);
        let timestamp = timestamp
            .ok_or(format!("`webhook-timestamp` must be Unix seconds within {TOLERANCE_SECONDS} of now"))?;
        let expected = self.over(id, timestamp, body);
        let mut given = header("webhook-signature")?
            .split(' ')
            .filter_map(|it| BASE64_STANDARD.decode(it.strip_prefix("v1,")?).ok());
        match given.any(|signature| expected.clone().verify_slice(&signature).is_ok()) {
            true => Ok(id),
            false => Err("`webhook-signature` does not match; check the secret".to_owned()),
        }
    }

    fn over(&self, id: &str, timestamp: i64, body: &[u8]) -> Hmac<Sha256> {
        self.0.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_the_specifications_own_example() {
        let key: SigningKey = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw".parse().unwrap();
        let signature = key.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", 1_614_265_330, r#"{"test": 2432232314}"#);
        assert_eq!(signature, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    }
}
