//! Where a cloud takes a protocol's request, and what it wants changed in it. The official SDKs do the same.

use bytes::Bytes;
use domain::model::tenant::provider::{Cloud, Protocol};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Map, Value};

use crate::protocols;

/// Tenants name models, and no name may lead the operator's credentials to another path.
const ONE_SEGMENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b':').remove(b'@');

const VERSION_HEADER: &str = "anthropic-version";
/// The one that our requests and our reader are written for.
const VERSION: &str = "2023-06-01";

/// A request as its protocol has it, until [`Route::through`] changes it.
pub struct Route {
    /// What the path begins with. The clouds' consoles show addresses both with it and without.
    pub root: &'static str,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Route {
    pub fn new(protocol: Protocol, mut headers: HeaderMap, body: Bytes) -> Self {
        if protocol == Protocol::Anthropic {
            headers.entry(VERSION_HEADER).or_insert(HeaderValue::from_static(VERSION));
        }
        Self { root: "", path: protocols::path(protocol).to_owned(), headers, body }
    }

    pub fn through(self, cloud: &Cloud, protocol: Protocol, model: &str) -> serde_json::Result<Self> {
        let model = utf8_percent_encode(model, ONE_SEGMENT).to_string();
        match (cloud, protocol) {
            (Cloud::Vertex { region, project }, _) => {
                let route = match protocol {
                    Protocol::Anthropic => self.raw_predict(&model)?,
                    Protocol::OpenaiChat => self.under("endpoints/openapi"),
                    Protocol::OpenaiResponses => self.under("publishers/openai/v1"),
                };
                Ok(Self { root: "/v1", ..route.under(&format!("projects/{project}/locations/{region}")) })
            }
            (Cloud::Bedrock { .. }, Protocol::Anthropic) => self.invoke_model(&model),
            (Cloud::BedrockMantle { .. } | Cloud::Azure, Protocol::Anthropic) => {
                Ok(Self { root: "/anthropic/v1", ..self })
            }
            (_, Protocol::OpenaiChat | Protocol::OpenaiResponses) => Ok(Self { root: "/openai/v1", ..self }),
        }
    }

    fn under(self, parent: &str) -> Self {
        Self { path: format!("{parent}/{}", self.path), ..self }
    }

    fn invoke_model(mut self, model: &str) -> serde_json::Result<Self> {
        let mut fields = self.versioned("bedrock-2023-05-31")?;
        let is_streamed = fields.remove("stream") == Some(true.into());
        if let Some(betas) = self.headers.remove("anthropic-beta") {
            let betas = betas.to_str().unwrap_or_default().split(',').map(str::trim);
            fields.insert("anthropic_beta".to_owned(), betas.filter(|beta| !beta.is_empty()).collect());
        }
        let action = if is_streamed { "invoke-with-response-stream" } else { "invoke" };
        Ok(Self {
            path: format!("model/{model}/{action}"),
            body: serde_json::to_vec(&fields)?.into(),
            ..self
        })
    }

    fn raw_predict(mut self, model: &str) -> serde_json::Result<Self> {
        let fields = self.versioned("vertex-2023-10-16")?;
        let action =
            if fields.get("stream") == Some(&true.into()) { "streamRawPredict" } else { "rawPredict" };
        let path = format!("publishers/anthropic/models/{model}:{action}");
        Ok(Self { path, body: serde_json::to_vec(&fields)?.into(), ..self })
    }

    /// The body, for an address that names the model. `usual` is the cloud's name for [`VERSION`]. An outside agent
    /// may ask for a later one, which has the same name everywhere.
    fn versioned(&mut self, usual: &str) -> serde_json::Result<Map<String, Value>> {
        let mut fields: Map<String, Value> = serde_json::from_slice(&self.body)?;
        fields.remove("model");
        let asked = self.headers.remove(VERSION_HEADER).filter(|asked| asked != VERSION);
        let version = asked.as_ref().and_then(|asked| asked.to_str().ok()).unwrap_or(usual);
        fields.insert("anthropic_version".to_owned(), version.into());
        Ok(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_name_stays_within_its_segment() {
        let route = Route::new(Protocol::Anthropic, HeaderMap::new(), "{}".into());
        let bedrock = Cloud::Bedrock { region: "us-east-1".to_owned() };
        let route = route.through(&bedrock, Protocol::Anthropic, "a:0/../b?c;d").unwrap();
        assert_eq!(route.path, "model/a:0%2F..%2Fb%3Fc%3Bd/invoke");
    }
}
