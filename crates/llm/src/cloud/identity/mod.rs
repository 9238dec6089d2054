//! The credentials that this machine has for a cloud. Only a provider of the operator's is given an [`Identity`].

mod aws;
mod crypto;
mod entra;
mod google;
mod keeper;
mod machine;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use domain::base::failure::{Failure, FailureCode};
use domain::base::input::abridge;
use domain::model::tenant::provider::Cloud;
use reqsign_core::Context;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;

use self::keeper::Keeper;
use crate::{CallError, ProviderConfig, Remedy};

/// The variables of the clouds' own that hold a secret.
pub const SECRET_VARIABLES: [&str; 5] = [
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "AZURE_CLIENT_SECRET",
    "IDENTITY_HEADER",
];
/// For all the places that are tried, a command among them.
const FETCH_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Identity {
    issuer: Issuer,
    machine: Context,
    keeper: Keeper,
}

enum Issuer {
    Aws { service: &'static str, region: String },
    Google,
    Entra { resource: &'static str },
}

struct Credential {
    proof: Proof,
    expires: Option<SystemTime>,
}

enum Proof {
    Bearer(SecretString),
    Signature(Box<aws::Signatory>),
}

/// The credential for one request.
pub struct Pass {
    credential: Arc<Credential>,
    /// It was not fetched for this request, so a new one may fare better.
    pub is_reused: bool,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
enum Fault {
    /// With the remedy.
    #[error("this machine has none; {0}")]
    Missing(&'static str),
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Away(String),
}

impl Identity {
    pub fn new(cloud: &Cloud, config: &ProviderConfig, client: reqwest::Client) -> Self {
        let issuer = match cloud {
            Cloud::Bedrock { region } => Issuer::Aws { service: "bedrock", region: region.clone() },
            Cloud::BedrockMantle { region } => {
                Issuer::Aws { service: "bedrock-mantle", region: region.clone() }
            }
            Cloud::Vertex { .. } => Issuer::Google,
            Cloud::Azure => Issuer::Entra { resource: entra::resource(config) },
        };
        Self { issuer, machine: machine::context(client), keeper: Keeper::default() }
    }

    pub async fn pass(&self) -> Result<Pass, CallError> {
        let too_slow = |_| Fault::Away(format!("none came in {} s", FETCH_TIMEOUT.as_secs()));
        // The libraries' futures are large, and every model call would carry them.
        let fetch = || Box::pin(async { timeout(FETCH_TIMEOUT, self.fetch()).await.map_err(too_slow)? });
        Ok(self.keeper.pass(fetch).await?)
    }

    async fn fetch(&self) -> Result<Credential, Fault> {
        match &self.issuer {
            Issuer::Aws { service, region } => aws::fetch(&self.machine, service, region).await,
            Issuer::Google => google::fetch(&self.machine).await,
            Issuer::Entra { resource } => entra::fetch(&self.machine, resource).await,
        }
    }

    /// For one that the cloud no longer takes.
    pub async fn discard(&self, pass: &Pass) {
        self.keeper.discard(pass).await;
    }
}

impl Pass {
    /// The request must not change afterwards.
    pub async fn sign(&self, request: &mut reqwest::Request) -> Result<(), CallError> {
        match &self.credential.proof {
            Proof::Signature(signatory) => signatory.sign(request).await.map_err(Fault::from)?,
            Proof::Bearer(token) => {
                let mut value = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
                    .map_err(|_| Fault::Refused("the token does not fit in a header".to_owned()))?;
                value.set_sensitive(true);
                request.headers_mut().insert(AUTHORIZATION, value);
            }
        }
        Ok(())
    }

    /// What travels with the request, and so may come back in an error.
    pub fn secret(&self) -> Option<&str> {
        match &self.credential.proof {
            Proof::Bearer(token) => Some(token.expose_secret()),
            Proof::Signature(signatory) => signatory.session_token(),
        }
    }
}

impl From<reqsign_core::Error> for Fault {
    fn from(error: reqsign_core::Error) -> Self {
        // A source may quote the file or the answer that could not be read, and either can hold a secret.
        let cause = abridge(&error.to_string(), 500);
        // Google's exchange of a federated token tells its status only so.
        let is_down = error.context().iter().any(|note| note.starts_with("http_status: 5"));
        if error.is_retryable() || is_down { Self::Away(cause) } else { Self::Refused(cause) }
    }
}

impl From<Fault> for CallError {
    fn from(fault: Fault) -> Self {
        let message = format!("cannot get credentials for the provider's cloud: {fault}");
        match fault {
            Fault::Away(_) => Self::away(message, None),
            Fault::Missing(_) | Fault::Refused(_) => {
                Self { failure: Failure::new(FailureCode::ProviderAuth, message), remedy: Remedy::None }
            }
        }
    }
}
