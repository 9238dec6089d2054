//! The way out to the network: the one HTTP client, and the guard on addresses that tenants supply.
//!
//! It knows nothing of tenants or tasks, only of URLs and the ranges that have been opened to them.

mod guard;

use std::time::Duration;

pub use guard::{Destination, Refused, admit, check_url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// For URLs that the operator wrote. It follows no redirect, so a key goes only where it was meant to.
pub fn client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder()
        .user_agent(concat!("taskyard/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .build()
}

/// An HTTP error with its causes, which is where "connection refused" is said.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let causes: Vec<String> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    causes.join(": ")
}
