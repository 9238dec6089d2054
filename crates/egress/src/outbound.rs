//! The operator's outbound proxy, which the usual variables name.

use std::io;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::{Host, Url};

/// What is passed on to a process of ours that connects by itself.
pub const PROXY_VARIABLES: [&str; 6] =
    ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"];
const MAX_ANSWER_BYTES: usize = 16 << 10;

static SETTINGS: LazyLock<Result<Settings, String>> =
    LazyLock::new(|| Settings::read(|name| std::env::var(name).ok()));

struct Settings {
    https: Option<Url>,
    http: Option<Url>,
    /// Intercepts every host that `NO_PROXY` does not list.
    unlisted: Matcher,
}

impl Settings {
    fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let given = |name: &str| {
            variable(&name.to_lowercase()).or_else(|| variable(name)).filter(|text| !text.trim().is_empty())
        };
        let proxy = |name: &str| {
            let Some(text) = given(name) else { return Ok(None) };
            let text = if text.contains("://") { text } else { format!("http://{text}") };
            let url = Url::parse(&text).ok().filter(|url| url.scheme() == "http");
            url.map(Some).ok_or_else(|| format!("{name} must be like http://proxy.example.com:3128"))
        };
        let unlisted = Matcher::builder().all("http://any").no(given("NO_PROXY").unwrap_or_default()).build();
        Ok(Self { https: proxy("HTTPS_PROXY")?, http: proxy("HTTP_PROXY")?, unlisted })
    }

    fn proxy_for(&self, url: &Url) -> Option<&Url> {
        let proxy = if url.scheme() == "http" { &self.http } else { &self.https }.as_ref()?;
        // The proxy's loopback is not ours.
        let is_here = match url.host()? {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        };
        let origin = url.origin().ascii_serialization().parse().ok()?;
        (!is_here && self.unlisted.intercept(&origin).is_some()).then_some(proxy)
    }
}

/// Call it at the start, so that a proxy which cannot be used is not passed by in silence.
pub fn check_proxy() -> Result<(), String> {
    SETTINGS.as_ref().map(drop).map_err(Clone::clone)
}

pub(crate) fn is_set() -> bool {
    SETTINGS.as_ref().is_ok_and(|settings| settings.http.is_some() || settings.https.is_some())
}

/// With its user name and password, if it has them.
pub(crate) fn proxy_for(url: &Url) -> Option<&'static Url> {
    SETTINGS.as_ref().ok()?.proxy_for(url)
}

pub(crate) async fn dial(proxy: &Url) -> io::Result<TcpStream> {
    let address = format!("{}:{}", proxy.host_str().unwrap_or_default(), proxy.port().unwrap_or(80));
    let connected = TcpStream::connect(&address).await;
    connected.map_err(|fault| io::Error::other(format!("cannot reach the outbound proxy {address}: {fault}")))
}

/// A line for a request's head, or nothing.
pub(crate) fn authorization(proxy: &Url) -> String {
    if proxy.username().is_empty() {
        return String::new();
    }
    let pair = format!("{}:{}", proxy.username(), proxy.password().unwrap_or_default());
    let pair: Vec<u8> = percent_decode_str(&pair).collect();
    format!("proxy-authorization: Basic {}\r\n", BASE64_STANDARD.encode(pair))
}

/// A connection to `target`, which is a host and a port.
pub(crate) async fn tunnel(proxy: &Url, target: &str) -> io::Result<TcpStream> {
    let mut stream = dial(proxy).await?;
    let request = format!("CONNECT {target} HTTP/1.1\r\nhost: {target}\r\n{}\r\n", authorization(proxy));
    stream.write_all(request.as_bytes()).await?;
    // Byte by byte, since what follows the head is the target's.
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_ANSWER_BYTES {
        head.push(stream.read_u8().await?);
    }
    let head = String::from_utf8_lossy(&head);
    match head.lines().next().and_then(|line| line.split_once(' ')).map_or("", |(_, status)| status) {
        status if status.starts_with('2') => Ok(stream),
        status => Err(io::Error::other(format!("the outbound proxy answered {status}"))),
    }
}

/// Joins standard input and output to the host of `url`, through the proxy. It is ssh's `ProxyCommand`.
pub async fn carry_standard_streams(url: &Url) -> io::Result<()> {
    let proxy = proxy_for(url).ok_or_else(|| io::Error::other("no outbound proxy is set for that host"))?;
    let mut stream = tunnel(proxy, &crate::host_and_port(url)).await?;
    let mut ours = tokio::io::join(tokio::io::stdin(), tokio::io::stdout());
    tokio::io::copy_bidirectional(&mut ours, &mut stream).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(variables: &[(&str, &str)]) -> Result<Settings, String> {
        Settings::read(|name| variables.iter().find(|(known, _)| *known == name).map(|it| it.1.to_owned()))
    }

    #[test]
    fn a_host_goes_through_the_proxy_unless_it_is_listed_or_this_machine() {
        let set =
            settings(&[("HTTPS_PROXY", "proxy.test:3128"), ("no_proxy", ".corp.test, 10.0.0.0/8")]).unwrap();
        for (url, is_proxied) in [
            ("https://git.example.com/a", true),
            ("http://git.example.com/a", false),
            ("https://git.corp.test:8443/a", false),
            ("https://10.1.2.3/a", false),
            ("https://localhost/a", false),
            ("https://[::1]/a", false),
        ] {
            assert_eq!(set.proxy_for(&url.parse().unwrap()).is_some(), is_proxied, "{url}");
        }
    }

    #[test]
    fn a_proxy_that_cannot_be_used_is_refused_by_name() {
        let fault = settings(&[("https_proxy", "socks5://me:secret@proxy.test")]).err().unwrap();
        assert!(fault.contains("HTTPS_PROXY") && !fault.contains("secret"), "{fault}");
    }
}
