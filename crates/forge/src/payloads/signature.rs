//! Each system's proof that a delivery is its own. Every comparison takes constant time.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac::{HMAC_SHA256, Key, verify};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use domain::source::SourceKind;
use reqwest::header::HeaderMap;

use super::{BadSignature, header};

/// `json` is the body, or what its form field holds. No timestamp is checked: a replay finds its work done.
pub fn check(
    kind: SourceKind,
    secret: &str,
    headers: &HeaderMap,
    (body, json): (&[u8], &[u8]),
) -> Result<(), BadSignature> {
    let signs = |names: &[&str], prefix: &str, message: &[u8]| {
        let given = header(headers, names).and_then(|given| hex::decode(given.strip_prefix(prefix)?).ok());
        given.is_some_and(|given| verify(&Key::new(HMAC_SHA256, secret.as_bytes()), message, &given).is_ok())
    };
    let (name, is_valid) = match kind {
        SourceKind::Github => ("X-Hub-Signature-256", signs(&["x-hub-signature-256"], "sha256=", body)),
        SourceKind::Jira => ("X-Hub-Signature", signs(&["x-hub-signature"], "sha256=", body)),
        SourceKind::Linear => ("Linear-Signature", signs(&["linear-signature"], "", body)),
        // Of a form, Gitea signs only the JSON.
        SourceKind::Gitea => (
            "X-Gitea-Signature",
            [body, json].iter().any(|it| signs(&["x-gitea-signature", "x-forgejo-signature"], "", it)),
        ),
        SourceKind::Gitlab => {
            let token = header(headers, &["x-gitlab-token"]);
            let is_token = token
                .is_some_and(|token| verify_slices_are_equal(token.as_bytes(), secret.as_bytes()).is_ok());
            ("X-Gitlab-Token", is_token || is_standard(secret, headers, body) == Some(true))
        }
    };
    if is_valid && !secret.is_empty() { Ok(()) } else { Err(BadSignature(name)) }
}

/// By the Standard Webhooks specification, which GitLab's signing tokens follow.
fn is_standard(secret: &str, headers: &HeaderMap, body: &[u8]) -> Option<bool> {
    let key = Key::new(HMAC_SHA256, &BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?);
    let start =
        format!("{}.{}.", header(headers, &["webhook-id"])?, header(headers, &["webhook-timestamp"])?);
    let message = [start.as_bytes(), body].concat();
    let given = header(headers, &["webhook-signature"])?.split(' ').take(4);
    Some(
        given
            .filter_map(|it| BASE64_STANDARD.decode(it.strip_prefix("v1,")?).ok())
            .any(|it| verify(&key, &message, &it).is_ok()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(kind: SourceKind, secret: &str, headers: &[(&'static str, &str)], body: &str) -> bool {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        check(kind, secret, &headers, (body.as_bytes(), body.as_bytes())).is_ok()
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
