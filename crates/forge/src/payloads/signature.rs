//! The ways in which systems prove that a delivery is their own. Every comparison takes constant time.
//!
//! No ticket system's timestamp is checked: a replay finds its work done.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac::{HMAC_SHA256, Key, verify};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{BadSignature, Received};

impl Received<'_> {
    /// The header holds `prefix`, and then the HMAC of `message` in hex.
    pub(crate) fn check_hmac(
        &self,
        secret: &str,
        headers: &[&'static str],
        prefix: &str,
        message: &[u8],
    ) -> Result<(), BadSignature> {
        let given = self.header(headers).and_then(|given| hex::decode(given.strip_prefix(prefix)?).ok());
        let key = Key::new(HMAC_SHA256, secret.as_bytes());
        let is_valid = !secret.is_empty() && given.is_some_and(|given| verify(&key, message, &given).is_ok());
        if is_valid { Ok(()) } else { Err(BadSignature(headers[0])) }
    }

    /// The header holds the secret itself.
    pub(crate) fn check_token(&self, secret: &str, header: &'static str) -> Result<(), BadSignature> {
        let given = self.header(&[header]).ok_or(BadSignature(header))?;
        verify_slices_are_equal(given.as_bytes(), secret.as_bytes()).map_err(|_| BadSignature(header))
    }

    /// By the Standard Webhooks specification.
    pub(crate) fn has_standard_signature(&self, secret: &str) -> bool {
        let key = secret.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok());
        let headers =
            ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| self.header(&[name]));
        let (Some(key), [Some(id), Some(time), Some(given)]) = (key, headers) else { return false };
        let (key, message) =
            (Key::new(HMAC_SHA256, &key), [format!("{id}.{time}.").as_bytes(), self.body].concat());
        given
            .split(' ')
            .take(4)
            .filter_map(|it| BASE64_STANDARD.decode(it.strip_prefix("v1,")?).ok())
            .any(|it| verify(&key, &message, &it).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use domain::model::run::source::SourceKind;

    use super::*;

    fn holds(kind: SourceKind, secret: &str, headers: &[(&'static str, &str)], body: &str) -> bool {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let webhook = Received { headers: &headers, body: body.as_bytes(), json: body.as_bytes() };
        crate::systems::of_source(kind).unwrap().check_signature(secret, &webhook).is_ok()
    }

    #[test]
    fn the_published_examples_verify_and_nothing_near_them_does() {
        let github = [(
            "x-hub-signature-256",
            "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17",
        )];
        assert!(holds(SourceKind::Github, "It's a Secret to Everybody", &github, "Hello, World!"));
        assert!(!holds(SourceKind::Github, "It's a Secret to Everybody", &github, "Hello, World?"));
        assert!(!holds(SourceKind::Jira, "It's a Secret to Everybody", &github, "Hello, World!"));

        let gitlab = [
            ("webhook-id", "msg_p5jXN8AQM9LWM0D4loKWxJek"),
            ("webhook-timestamp", "1614265330"),
            ("webhook-signature", "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="),
        ];
        let key = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
        assert!(holds(SourceKind::Gitlab, key, &gitlab, r#"{"test": 2432232314}"#));
        assert!(!holds(SourceKind::Gitlab, key, &gitlab, "{}"));
        assert!(!holds(SourceKind::Gitlab, "", &[("x-gitlab-token", "")], "{}"));
    }
}
