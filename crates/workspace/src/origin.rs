//! Where a repository lives, and whether its tenant may reach that place.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use domain::tenant::Terms;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::git::require_git;
use crate::{Error, Workspaces};

#[derive(Debug, Clone, PartialEq)]
pub enum Location {
    Path(PathBuf),
    Url(Url),
}

/// A location that has just been checked, and how git is to reach it.
pub struct Origin {
    pub(crate) address: String,
    settings: Vec<(&'static str, SecretString)>,
    secrets: Vec<SecretString>,
}

impl Workspaces {
    /// Checks all that can be checked without the network. An error names the remedy.
    pub fn locate(&self, url: &str, terms: &Terms) -> Result<Location, String> {
        let path = match Url::parse(url) {
            Ok(url) if url.scheme() == "file" => {
                url.to_file_path().map_err(|()| "is not a local file URL")?
            }
            Ok(url) => {
                egress::check_url(&url, &terms.private_ranges).map_err(|refused| refused.to_string())?;
                return Ok(Location::Url(url));
            }
            Err(_) if Path::new(url).is_absolute() => PathBuf::from(url),
            Err(_) => return Err("must be an https URL or an absolute path".to_owned()),
        };
        // Whether a path exists is not said of places that the tenant may not reach.
        let real = path.canonicalize().ok();
        let is_opened = |path: &Path| {
            terms
                .local_paths
                .iter()
                .any(|opened| path.starts_with(opened.canonicalize().as_ref().unwrap_or(opened)))
        };
        match real {
            Some(real) if is_opened(&real) && !real.starts_with(&*self.root) => Ok(Location::Path(real)),
            None if is_opened(&path) => Err("no such folder on this machine".to_owned()),
            _ => Err("is not beneath the tenant's `local_paths`; the operator can add the folder with `taskyard tenants update --local-path`".to_owned()),
        }
    }

    pub async fn origin(&self, url: &str, terms: &Terms, token: Option<String>) -> Result<Origin, Error> {
        let refused = |problem: String| Error::Repository(format!("the repository's `url`: {problem}"));
        let url = match self.locate(url, terms).map_err(refused)? {
            Location::Url(url) => url,
            Location::Path(path) => {
                let settings = vec![("protocol.file.allow", "always".into())];
                return Ok(Origin {
                    address: path.to_string_lossy().into_owned(),
                    settings,
                    secrets: Vec::new(),
                });
            }
        };
        let destination =
            egress::admit(&url, &terms.private_ranges).await.map_err(|fault| refused(fault.to_string()))?;
        let mut settings = vec![
            ("protocol.http.allow", "always".into()),
            ("protocol.https.allow", "always".into()),
            ("http.followRedirects", "false".into()),
        ];
        if let Some(host) = url.domain() {
            require_git("reaching a host safely").await?;
            let spelled = destination
                .addresses
                .iter()
                .map(|a| if a.is_ipv6() { format!("[{a}]") } else { a.to_string() });
            let pin = format!("{host}:{}:{}", destination.port, spelled.collect::<Vec<_>>().join(","));
            settings.push(("http.curloptResolve", pin.into()));
        }
        let mut secrets = Vec::new();
        if let Some(token) = token {
            // GitHub wants this user name; GitLab and Gitea take any.
            let encoded = BASE64_STANDARD.encode(format!("x-access-token:{}", token.trim()));
            settings.push(("http.extraHeader", format!("Authorization: Basic {encoded}").into()));
            secrets.extend([token.trim().into(), encoded.into()]);
        }
        Ok(Origin { address: url.into(), settings, secrets })
    }
}

impl Origin {
    pub(crate) fn settings(&self) -> Vec<(&str, &str)> {
        self.settings.iter().map(|(key, value)| (*key, value.expose_secret())).collect()
    }

    /// An origin can say anything in its errors, our own token included.
    pub(crate) fn redact(&self, text: String) -> String {
        self.secrets.iter().fold(text, |text, secret| text.replace(secret.expose_secret(), "[redacted]"))
    }
}
