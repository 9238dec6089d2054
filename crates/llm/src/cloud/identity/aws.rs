//! AWS's credentials, and Signature Version 4.

use reqsign_aws_v4::constants::X_AMZ_CONTENT_SHA_256;
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider, DefaultCredentialProvider, ECSCredentialProvider,
    IMDSv2CredentialProvider, PercentEncodingMode, ProcessCredentialProvider, RequestSigner,
};
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, ProvideCredential, ProvideCredentialDyn, SignRequest};
use reqwest::Body;
use reqwest::header::HOST;
use sha2::{Digest, Sha256};

use super::{Credential, Fault, Proof};

type Keys = reqsign_aws_v4::Credential;

const REMEDY: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, or give it a role";

pub struct Signatory {
    keys: Keys,
    signer: RequestSigner,
    machine: Context,
}

pub async fn fetch(machine: &Context, service: &str, region: &str) -> Result<Credential, Fault> {
    let keys = find_keys(machine).await?.ok_or(Fault::Missing(REMEDY))?;
    // Only S3 signs a path as it is sent. A model's id has a colon, so the difference shows.
    let signer = RequestSigner::new(service, region).with_percent_encoding_mode(PercentEncodingMode::Double);
    Ok(Credential {
        expires: keys.expires_in.map(Timestamp::as_system_time),
        proof: Proof::Signature(Box::new(Signatory { keys, signer, machine: machine.clone() })),
    })
}

/// The library's own chain passes over a source that fails, which would hide the cause and could change who we are.
async fn find_keys(machine: &Context) -> reqsign_core::Result<Option<Keys>> {
    let variables_and_profiles =
        DefaultCredentialProvider::builder().no_web_identity().no_process().no_ecs().no_imds().build();
    let sources: [&dyn ProvideCredentialDyn<Credential = Keys>; 4] = [
        &variables_and_profiles,
        &AssumeRoleWithWebIdentityCredentialProvider::new(),
        &ProcessCredentialProvider::new(),
        &ECSCredentialProvider::new(),
    ];
    for source in sources {
        if let Some(keys) = source.provide_credential_dyn(machine).await? {
            return Ok(Some(keys));
        }
    }
    // Nothing says whether this machine has a metadata server, so its failure is no fault.
    Ok(IMDSv2CredentialProvider::new().provide_credential(machine).await.unwrap_or_default())
}

impl Signatory {
    pub async fn sign(&self, request: &mut reqwest::Request) -> reqsign_core::Result<()> {
        let digest = Sha256::digest(request.body().and_then(Body::as_bytes).unwrap_or_default());
        let (mut head, ()) = http::Request::post(request.url().as_str()).body(())?.into_parts();
        head.headers = std::mem::take(request.headers_mut());
        head.headers.insert(X_AMZ_CONTENT_SHA_256, hex::encode(digest).try_into()?);
        self.signer.sign_request(&self.machine, &mut head, Some(&self.keys), None).await?;
        // The client adds it, in the form that its version of HTTP wants.
        head.headers.remove(HOST);
        *request.headers_mut() = head.headers;
        Ok(())
    }

    pub fn session_token(&self) -> Option<&str> {
        self.keys.session_token.as_deref()
    }
}
