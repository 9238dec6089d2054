//! Tokens of an OpenID Connect issuer.

use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use crate::harness::*;

struct Signer(&'static str, EncodingKey);

impl Signer {
    fn new(kid: &'static str) -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        Self(kid, EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref()))
    }

    fn public(&self) -> Value {
        json!(Jwk::from_encoding_key(&self.1, Algorithm::ES256).unwrap()).and(json!({"kid": self.0}))
    }

    fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(
            &Header { kid: Some(self.0.to_owned()), ..Header::new(Algorithm::ES256) },
            claims,
            &self.1,
        )
        .unwrap()
    }
}

/// Returns the yard, the keys that its issuer publishes, and claims that it accepts.
async fn yard_with_issuer(signer: &Signer) -> (Yard, Arc<Mutex<Vec<Value>>>, Value) {
    let keys = Arc::new(Mutex::new(vec![json!({"kty": "unheard-of"}), signer.public()]));
    let published = Arc::clone(&keys);
    let issuer = Site::start(move |visit| match &*visit.path {
        "/.well-known/openid-configuration" => {
            json!({"jwks_uri": format!("http://{}/keys", visit.header("host"))}).to_string()
        }
        _ => json!({"keys": *published.lock().unwrap()}).to_string(),
    })
    .await;
    let roles = json!({"staff": "viewer", "leads": "approver"});
    let oidc =
        json!({"issuer": issuer.url, "audience": "yard", "role_claim": "access.groups", "roles": roles});
    let claims = json!({
        "iss": issuer.url, "aud": ["yard", "other"], "sub": "u-1", "exp": chrono::Utc::now().timestamp() + 600,
        "tenant": "team-0", "access": {"groups": ["staff", "leads", "admin"]},
        "email": "lead@example.com", "email_verified": true,
    });
    (Yard::start_with(json!({"oidc": oidc})).await, keys, claims)
}

#[tokio::test]
async fn a_user_acts_in_the_tenant_and_role_that_the_claims_name() {
    let signer = Signer::new("one");
    let (yard, _, claims) = yard_with_issuer(&signer).await;
    let (team, neighbour) = (yard.tenant().await, yard.tenant().await);
    let user = |more: Value| yard.api(&signer.sign(&claims.and(more)));
    let file = async |api: &Api| {
        let request = api.request(Method::POST, "/v1/tasks").header("idempotency-key", "same");
        api.send(request.json(&json!({"title": "t", "assigned_to": null}))).await
    };

    let task = file(&user(json!({}))).await.is(201);
    assert_eq!(
        team.task(&task).await["created_by"],
        json!({"kind": "user", "id": "u-1", "name": "lead@example.com"})
    );
    let theirs = file(&user(json!({"tenant": "team-1", "email_verified": false}))).await.is(201);
    assert_eq!(neighbour.task(&theirs).await["created_by"]["name"], "u-1");
    user(json!({})).get("/v1/keys").await.refused(403, "yours is `approver`");
    file(&user(json!({"access": {"groups": "staff"}}))).await.refused(403, "yours is `viewer`");

    let token = user(json!({})).post("/v1/tokens", json!({"role": "member", "ttl_seconds": 6000})).await.ok();
    let made = yard
        .api(token["token"].text())
        .post("/v1/tasks", json!({"title": "t", "assigned_to": null}))
        .await
        .ok();
    assert_eq!(made["created_by"], task["created_by"]);
    assert_eq!(
        token["expires_at"].text().parse::<chrono::DateTime<chrono::Utc>>().unwrap().timestamp(),
        claims["exp"]
    );
}

#[tokio::test]
async fn a_token_with_anything_wrong_is_refused_and_new_keys_are_picked_up() {
    let (signer, next) = (Signer::new("one"), Signer::new("two"));
    let (yard, keys, claims) = yard_with_issuer(&signer).await;
    yard.tenant().await;
    let now = chrono::Utc::now().timestamp();
    let status = async |token: String| yard.api(&token).get("/v1/tasks").await.status;

    for (change, expected) in [
        (json!({}), 200),
        (json!({"iss": "https://other.example"}), 401),
        (json!({"aud": "other"}), 401),
        (json!({"aud": null}), 401),
        (json!({"exp": now - 1}), 401),
        (json!({"exp": null}), 401),
        (json!({"nbf": now + 600}), 401),
        (json!({"sub": "a\0"}), 403),
        (json!({"tenant": "nobody"}), 403),
        (json!({"access": {"groups": ["admin"]}}), 403),
    ] {
        assert_eq!(status(signer.sign(&claims.and(change.clone()))).await, expected, "{change}");
    }
    let public_as_secret = EncodingKey::from_secret(signer.public().to_string().as_bytes()).unwrap();
    let symmetric = jsonwebtoken::encode(&Header::default(), &claims, &public_as_secret).unwrap();
    // `{"alg":"none"}`.
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", symmetric.split('.').nth(1).unwrap());
    for forged in [symmetric, unsigned, Signer::new("one").sign(&claims), next.sign(&claims)] {
        assert_eq!(status(forged).await, 401);
    }

    *keys.lock().unwrap() = vec![next.public()];
    eventually("the new key", async || status(next.sign(&claims)).await == 200).await;
    assert_eq!(status(signer.sign(&claims)).await, 401);
}

#[tokio::test]
async fn a_sign_in_takes_only_an_id_token_for_our_client_and_lasts_as_configured() {
    let signer = Signer::new("first");
    let (key, now) = (signer.public(), chrono::Utc::now().timestamp());
    // Each code is the audience of the token that it buys.
    let issuer = Site::start(move |visit| {
        let url = format!("http://{}", visit.header("host"));
        let code = visit.body.split('&').find_map(|field| field.strip_prefix("code="));
        let claims = json!({"iss": url, "aud": code, "sub": "u", "exp": now + 60, "tenant": "default", "role": "member"});
        axum::Json(match code {
            Some("spent") => json!({"error": "invalid_grant"}),
            Some(_) => json!({"id_token": signer.sign(&claims)}),
            None => json!({"authorization_endpoint": url, "token_endpoint": url, "jwks_uri": url, "keys": [key]}),
        })
    })
    .await;
    let client = json!({"id": "dashboard", "scope": "openid groups", "session_seconds": 5000});
    let yard =
        Yard::start_with(json!({"oidc": {"issuer": issuer.url, "audience": "api", "client": client}})).await;
    let anyone = yard.api("");
    let sign_in =
        async |code| anyone.post("/v1/sign-in/oidc", json!({"code": code, "code_verifier": "v"})).await;

    assert_has(anyone.get("/v1/sign-in").await.ok()["oidc_url"].text(), "scope=openid+groups");
    sign_in("spent").await.refused(401, "invalid_grant");
    sign_in("api").await.refused(401, "Audience");
    let session = sign_in("dashboard").await.is(201);

    let me = yard.api(session["token"].text()).get("/v1/me").await.ok();
    let end = chrono::DateTime::parse_from_rfc3339(me["expires_at"].text()).unwrap().timestamp();
    assert_eq!((me["role"].text(), (end - now) / 1000), ("member", 5));
}
