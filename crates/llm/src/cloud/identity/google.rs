//! Google's Application Default Credentials.

use std::path::PathBuf;

use reqsign_core::time::Timestamp;
use reqsign_core::{Context, ProvideCredential};
use reqsign_google::{
    FileCredentialProvider, ServiceAccountTokenCredentialProvider, VmMetadataCredentialProvider,
};
use serde_json::Value;

use super::machine::variable;
use super::{Credential, Fault, Proof};

const REMEDY: &str = "set GOOGLE_APPLICATION_CREDENTIALS, run `gcloud auth application-default login`, or give it a \
    service account";

pub async fn fetch(machine: &Context) -> Result<Credential, Fault> {
    let found = match file(machine).await {
        Some(path) => from_file(machine, &path).await?,
        // Nothing says whether this machine has a metadata server, so its failure is no fault.
        None => VmMetadataCredentialProvider::new().provide_credential(machine).await.unwrap_or_default(),
    };
    let token = found.and_then(|found| found.token).ok_or(Fault::Missing(REMEDY))?;
    Ok(Credential {
        proof: Proof::Bearer(token.access_token.into()),
        expires: token.expires_at.map(Timestamp::as_system_time),
    })
}

async fn file(machine: &Context) -> Option<String> {
    if let Some(named) = variable(machine, "GOOGLE_APPLICATION_CREDENTIALS") {
        return Some(named);
    }
    let usual = || Some(machine.home_dir()?.join(".config/gcloud"));
    let folder = variable(machine, "CLOUDSDK_CONFIG").map(PathBuf::from).or_else(usual)?;
    let path = folder.join("application_default_credentials.json");
    tokio::fs::try_exists(&path).await.ok()?.then(|| path.display().to_string())
}

async fn from_file(
    machine: &Context,
    path: &str,
) -> reqsign_core::Result<Option<reqsign_google::Credential>> {
    let found = FileCredentialProvider::new(path).provide_credential(machine).await?;
    // Every other kind of file has been exchanged for a token by now.
    let Some(account) = found.as_ref().and_then(|found| found.service_account.clone()) else {
        return Ok(found);
    };
    let mut exchange = ServiceAccountTokenCredentialProvider::new(account);
    let fields: Value = serde_json::from_slice(&machine.file_read(path).await?).unwrap_or_default();
    if let Some(address) = fields["token_uri"].as_str() {
        exchange = exchange.with_token_uri(address)?;
    }
    exchange.provide_credential(machine).await
}
