//! The way out to the network: the HTTP client, a proxy, and the guard on addresses that tenants and models supply.
//!
//! It knows nothing of tenants or tasks, only of URLs and the ranges that have been opened to them.

mod authorities;
mod guard;
mod guarded;
mod outages;
mod outbound;
mod proxy;
mod registries;
mod retry_after;

use std::time::Duration;

use reqwest::{StatusCode, header};

pub use authorities::Authorities;
pub use guard::{Destination, Refused, Resolver, admit, check_url};
pub use guarded::{Error, Guard};
pub use outages::{Admitted, Away, Outages};
pub use outbound::{PROXY_VARIABLES, carry_standard_streams, check_proxy};
pub use proxy::{Denial, Hosts, LoopbackProxy, Proxy};
pub use registries::{Login, Registries};
pub use retry_after::retry_after;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// For URLs that the operator wrote.
pub fn client() -> reqwest::Result<reqwest::Client> {
    // To be asked about a request, its URL is parsed again.
    let proxy = outbound::is_set().then(|| reqwest::Proxy::custom(|url| outbound::proxy_for(url).cloned()));
    proxy.into_iter().fold(builder(), reqwest::ClientBuilder::proxy).build()
}

/// For the CLI's way to its server, which never leads through the outbound proxy.
pub fn direct_client() -> reqwest::Result<reqwest::Client> {
    builder().build()
}

/// For another Taskyard server. Only HTTP/1.1 can become a WebSocket.
pub fn socket_client() -> reqwest::Result<reqwest::Client> {
    builder().http1_only().build()
}

/// No redirect is followed, so a key goes only where it was meant to.
fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("taskyard/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
}

fn host_and_port(url: &url::Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

/// Where a response sends its caller.
pub fn redirect(response: &reqwest::Response) -> Option<reqwest::Url> {
    let is_redirect = response.status().is_redirection() && response.status() != StatusCode::NOT_MODIFIED;
    let location = response.headers().get(header::LOCATION).filter(|_| is_redirect)?;
    response.url().join(location.to_str().ok()?).ok()
}

/// The start of a response's body, and whether that is all of it.
pub async fn read_up_to(
    mut response: reqwest::Response,
    max_bytes: usize,
) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > max_bytes {
            body.truncate(max_bytes);
            return Ok((body, false));
        }
    }
    Ok((body, true))
}

/// An HTTP error with its causes, which is where "connection refused" is said.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let causes: Vec<String> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    causes.join(": ")
}
