//! The HTTP request that carries a body to its provider, with the key or the cloud's credentials.

use bytes::Bytes;
use domain::model::tenant::provider::Cloud;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use secrecy::ExposeSecret;

use crate::cloud::identity::Pass;
use crate::cloud::route::Route;
use crate::provider::Provider;
use crate::{CallError, Model, Protocol};

impl Model {
    /// `headers` are an outside agent's. `pass` is for a provider that has an identity.
    pub(crate) async fn post(
        &self,
        body: Bytes,
        headers: HeaderMap,
        pass: Option<&Pass>,
    ) -> Result<reqwest::Request, CallError> {
        let Provider { config, key, client, .. } = &*self.provider;
        let mut route = Route::new(config.protocol, headers, body);
        if let Some(cloud) = &config.cloud {
            route =
                route.through(cloud, config.protocol, &self.name.model).map_err(CallError::unavailable)?;
        }
        let Route { root, path, headers, body } = route;
        let mut url = config.base_url.clone();
        let base = config.base_url.path().trim_end_matches('/');
        url.set_path(&format!("{}{root}/{path}", base.strip_suffix(root).unwrap_or(base)));

        let post = client.post(url).header(CONTENT_TYPE, "application/json").body(body);
        let post = match (key.as_ref().map(ExposeSecret::expose_secret), config.protocol, &config.cloud) {
            (Some(key), Protocol::Anthropic, None | Some(Cloud::Azure)) => post.header("x-api-key", key),
            (Some(key), ..) => post.bearer_auth(key),
            (None, ..) => post,
        };
        let mut request = post.headers(headers).build().map_err(|error| self.unreachable(error))?;
        if let Some(pass) = pass {
            pass.sign(&mut request).await?;
        }
        Ok(request)
    }

    pub(crate) fn unreachable(&self, error: reqwest::Error) -> CallError {
        let cause = egress::describe(&error.without_url());
        CallError::away(format!("cannot reach the provider `{}`: {cause}", self.name.provider), None)
    }
}
