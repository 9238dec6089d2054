//! Microsoft Entra's tokens, from the places and variables that Azure's SDKs use. Nothing here is signed: each way is
//! one request.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use domain::base::input::abridge;
use http::header::CONTENT_TYPE;
use http::{Request, StatusCode};
use reqsign_core::Context;
use serde_json::Value;
use url::form_urlencoded::Serializer;

use super::machine::variable;
use super::{Credential, Fault, Proof};
use crate::{Protocol, ProviderConfig};

const REMEDY: &str = "set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, run `az login`, or give it a \
    managed identity";
const AUTHORITY: &str = "login.microsoftonline.com";
const METADATA_SERVER: &str = "http://169.254.169.254";
const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/// What a token must be for.
pub fn resource(config: &ProviderConfig) -> &'static str {
    match config.protocol {
        _ if config.host_is("azure.us") => "https://cognitiveservices.azure.us",
        _ if config.host_is("azure.cn") => "https://cognitiveservices.azure.cn",
        Protocol::Anthropic => "https://ai.azure.com",
        Protocol::OpenaiChat | Protocol::OpenaiResponses => "https://cognitiveservices.azure.com",
    }
}

pub async fn fetch(machine: &Context, resource: &str) -> Result<Credential, Fault> {
    let given = |name| variable(machine, name);
    if let Some(secret) = given("AZURE_CLIENT_SECRET") {
        return as_application(machine, resource, "client_secret", &secret).await;
    }
    if let Some(path) = given("AZURE_FEDERATED_TOKEN_FILE") {
        let assertion = machine.file_read_as_string(&path).await?;
        return as_application(machine, resource, "client_assertion", assertion.trim()).await;
    }
    if given("AZURE_CLIENT_CERTIFICATE_PATH").is_some() {
        let problem = "AZURE_CLIENT_CERTIFICATE_PATH is not supported; use a secret or a federated token";
        return Err(Fault::Refused(problem.to_owned()));
    }
    // App Service and Container Apps.
    if let Some((address, secret)) = given("IDENTITY_ENDPOINT").zip(given("IDENTITY_HEADER")) {
        let request = Request::get(format!("{address}?{}", managed_query(machine, resource, "2019-08-01")));
        return ask(machine, request.header("x-identity-header", &secret).body(Bytes::new()), Some(&secret))
            .await;
    }
    let server = given("AZURE_POD_IDENTITY_AUTHORITY_HOST").unwrap_or_else(|| METADATA_SERVER.to_owned());
    let (server, query) = (server.trim_end_matches('/'), managed_query(machine, resource, "2018-02-01"));
    let request = Request::get(format!("{server}/metadata/identity/oauth2/token?{query}"));
    // Nothing says whether this machine has a metadata server, so its failure is no fault.
    match ask(machine, request.header("metadata", "true").body(Bytes::new()), None).await {
        Ok(credential) => Ok(credential),
        Err(_) => as_user(machine, resource).await.ok_or(Fault::Missing(REMEDY)),
    }
}

async fn as_application(
    machine: &Context,
    resource: &str,
    field: &str,
    secret: &str,
) -> Result<Credential, Fault> {
    let needed = |name| variable(machine, name).ok_or_else(|| Fault::Refused(format!("{name} is not set")));
    let (tenant, client) = (needed("AZURE_TENANT_ID")?, needed("AZURE_CLIENT_ID")?);
    let authority = variable(machine, "AZURE_AUTHORITY_HOST").unwrap_or_else(|| AUTHORITY.to_owned());
    let scheme = if authority.contains("://") { "" } else { "https://" };
    let form = Serializer::new(String::new())
        .extend_pairs([("grant_type", "client_credentials"), ("client_id", &client), (field, secret)])
        .extend_pairs((field == "client_assertion").then_some(("client_assertion_type", ASSERTION_TYPE)))
        .append_pair("scope", &format!("{resource}/.default"))
        .finish();
    let request =
        Request::post(format!("{scheme}{}/{tenant}/oauth2/v2.0/token", authority.trim_end_matches('/')))
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
    ask(machine, request.body(form.into()), Some(secret)).await
}

fn managed_query(machine: &Context, resource: &str, version: &str) -> String {
    Serializer::new(String::new())
        .extend_pairs([("api-version", version), ("resource", resource)])
        .extend_pairs(variable(machine, "AZURE_CLIENT_ID").map(|id| ("client_id", id)))
        .finish()
}

/// Whoever ran `az login`.
async fn as_user(machine: &Context, resource: &str) -> Option<Credential> {
    let arguments = ["account", "get-access-token", "--output", "json", "--resource", resource];
    token_in(&serde_json::from_slice(&machine.command_execute("az", &arguments).await.ok()?.stdout).ok()?)
}

/// `secret` is the one in the request, which is kept out of the error.
async fn ask(
    machine: &Context,
    request: http::Result<Request<Bytes>>,
    secret: Option<&str>,
) -> Result<Credential, Fault> {
    let response = machine.http_send(request.map_err(reqsign_core::Error::from)?).await?;
    let (status, answer) = (response.status(), serde_json::from_slice(response.body()).unwrap_or_default());
    token_in(&answer).ok_or_else(|| {
        let said = ["error_description", "message", "error"].iter().find_map(|field| answer[field].as_str());
        let said = crate::errors::without(secret, said.unwrap_or("no token"));
        let cause = format!("Entra answered {}: {}", status.as_u16(), abridge(&said, 500));
        match status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS {
            true => Fault::Away(cause),
            false => Fault::Refused(cause),
        }
    })
}

/// Each source has its own names, and some write numbers as text.
fn token_in(answer: &Value) -> Option<Credential> {
    let token = answer["access_token"].as_str().or(answer["accessToken"].as_str())?;
    let after = |start: SystemTime, field: &str| {
        let seconds = answer[field].as_u64().or_else(|| answer[field].as_str()?.parse().ok())?;
        start.checked_add(Duration::from_secs(seconds))
    };
    let expires =
        after(SystemTime::UNIX_EPOCH, "expires_on").or_else(|| after(SystemTime::now(), "expires_in"));
    Some(Credential { proof: Proof::Bearer(token.into()), expires })
}
