//! Which addresses a tenant's or a model's URL may lead to.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use async_trait::async_trait;
use http_acl::HttpAcl;
use ipnet::IpNet;
use url::{Host, Url};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Refused {
    #[error("must be an https URL")]
    Scheme,
    #[error("must not hold a user name or password; store the token as a secret and name it")]
    Credentials,
    #[error(
        "{0} is a private or special address; the operator can add it to the tenant's `private_ranges` with `taskyard tenants update --private-range`"
    )]
    Private(IpAddr),
    #[error("plain HTTP may reach only the tenant's `private_ranges`; use https")]
    PlainHttp,
    #[error("cannot find the host {0}")]
    Unresolved(String),
}

/// The addresses that were checked. Connect to these, since a second look-up may answer otherwise.
#[derive(Debug, PartialEq)]
pub struct Destination {
    pub port: u16,
    pub addresses: Vec<IpAddr>,
    /// The operator's, if the host is reached through it. There may then be no addresses.
    pub proxy: Option<&'static Url>,
}

#[async_trait]
pub trait Resolver: Send + Sync + 'static {
    async fn addresses(&self, host: &str) -> Vec<IpAddr>;
}

pub struct SystemResolver;

#[async_trait]
impl Resolver for SystemResolver {
    async fn addresses(&self, host: &str) -> Vec<IpAddr> {
        let found = tokio::net::lookup_host(format!("{host}:0")).await;
        found.into_iter().flatten().map(|found| found.ip()).collect()
    }
}

/// What can be said of a URL without a look-up.
pub fn check_url(url: &Url, private_ranges: &[IpNet]) -> Result<(), Refused> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Refused::Scheme);
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Refused::Credentials);
    }
    match url.host().ok_or(Refused::Scheme)? {
        Host::Ipv4(address) => check_address(address.into(), is_plain(url), private_ranges),
        Host::Ipv6(address) => check_address(address.into(), is_plain(url), private_ranges),
        Host::Domain(_) if is_plain(url) && private_ranges.is_empty() => Err(Refused::PlainHttp),
        Host::Domain(_) => Ok(()),
    }
}

/// Resolves a host, and refuses it unless every one of its addresses may be reached.
pub(crate) async fn resolve(
    resolver: &dyn Resolver,
    host: &str,
    is_plain: bool,
    private_ranges: &[IpNet],
) -> Result<Vec<IpAddr>, Refused> {
    let addresses = resolver.addresses(host).await;
    if addresses.is_empty() {
        return Err(Refused::Unresolved(host.to_owned()));
    }
    addresses.iter().try_for_each(|address| check_address(*address, is_plain, private_ranges))?;
    Ok(addresses)
}

/// For a program that makes its own connections.
pub async fn admit(url: &Url, private_ranges: &[IpNet]) -> Result<Destination, Refused> {
    check_url(url, private_ranges)?;
    let (host, port) = url.host_str().zip(url.port_or_known_default()).ok_or(Refused::Scheme)?;
    let proxy = crate::outbound::proxy_for(url);
    let addresses = match resolve(&SystemResolver, host, is_plain(url), private_ranges).await {
        Err(refused) if proxy.is_some() && is_left_to_proxy(&refused, is_plain(url)) => Vec::new(),
        found => found?,
    };
    Ok(Destination { port, addresses, proxy })
}

/// Behind a proxy, public names often do not resolve. One without a dot would be of the proxy's own network.
pub(crate) fn is_left_to_proxy(refused: &Refused, is_plain: bool) -> bool {
    !is_plain && matches!(refused, Refused::Unresolved(host) if host.trim_end_matches('.').contains('.'))
}

pub(crate) fn is_plain(url: &Url) -> bool {
    url.scheme() == "http"
}

fn check_address(address: IpAddr, is_plain: bool, private_ranges: &[IpNet]) -> Result<(), Refused> {
    let address = address.to_canonical();
    if private_ranges.iter().any(|range| range.contains(&address)) {
        Ok(())
    } else if !is_public(address) {
        Err(Refused::Private(address))
    } else if is_plain {
        Err(Refused::PlainHttp)
    } else {
        Ok(())
    }
}

fn is_public(address: IpAddr) -> bool {
    static GLOBAL: LazyLock<HttpAcl> = LazyLock::new(|| HttpAcl::builder().ip_acl_default(true).build());
    let is_global = || GLOBAL.is_ip_allowed(&address).is_allowed();
    let IpAddr::V6(v6) = address else { return is_global() && !address.is_multicast() };
    match v6.segments() {
        // NAT64 leads to the IPv4 address in its last bits.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into()),
        [0x2000..0x4000, ..] => is_global(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_is_left_only_public_looking_names_over_https() {
        for (host, is_plain, is_left) in
            [("a.example", false, true), ("a.example", true, false), ("intranet.", false, false)]
        {
            assert_eq!(is_left_to_proxy(&Refused::Unresolved(host.to_owned()), is_plain), is_left, "{host}");
        }
        assert!(!is_left_to_proxy(&Refused::PlainHttp, false));
    }

    fn check(url: &str, ranges: &[&str]) -> Result<(), Refused> {
        check_url(
            &url.parse().unwrap(),
            &ranges.iter().map(|range| range.parse().unwrap()).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_private_address_is_refused_in_any_spelling() {
        for host in [
            "127.0.0.1",
            "2130706433",
            "0x7f.1",
            "[::1]",
            "[::ffff:10.0.0.1]",
            "0.0.0.0",
            "224.0.0.1",
            "[fec0::1]",
            "0177.0.0.1",
            "127.1",
            "127.0.0.1.",
            "①②⑦.0.0.1",
            "%31%32%37.0.0.1",
            "169.254.0.1",
            "100.64.0.1",
            "172.16.0.1",
            "192.168.0.1",
            "198.18.0.1",
            "255.255.255.255",
            "[::]",
            "[::10.0.0.1]",
            "[64:ff9b::10.0.0.1]",
            "[64:ff9b:1::1]",
            "[2002:a00:1::]",
            "[2001::1]",
            "[2001:db8::1]",
            "[fc00::1]",
            "[fe80::1]",
            "[ff02::1]",
        ] {
            assert!(matches!(check(&format!("https://{host}/x"), &[]), Err(Refused::Private(_))), "{host}");
        }
    }

    #[test]
    fn a_public_address_needs_https() {
        for host in ["11.0.0.1", "[::ffff:11.0.0.1]", "[64:ff9b::11.0.0.1]", "[2a00::1]"] {
            assert_eq!(check(&format!("https://{host}/x"), &[]), Ok(()), "{host}");
            assert_eq!(
                check(&format!("http://{host}/x"), &["10.0.0.0/8"]),
                Err(Refused::PlainHttp),
                "{host}"
            );
        }
    }

    #[tokio::test]
    async fn what_is_admitted_comes_with_the_addresses_that_were_checked() {
        let (url, opened) = ("http://localhost:81/".parse().unwrap(), ["127.0.0.0/8", "::1/128"]);
        let admitted = admit(&url, &opened.map(|range| range.parse().unwrap())).await.unwrap();
        assert!(admitted.port == 81 && admitted.addresses.iter().all(IpAddr::is_loopback));
        assert!(matches!(admit(&"https://localhost/".parse().unwrap(), &[]).await, Err(Refused::Private(_))));
    }

    #[test]
    fn only_the_opened_ranges_allow_private_addresses_and_plain_http() {
        assert_eq!(check("https://git.example.com/x", &[]), Ok(()));
        assert_eq!(check("http://git.example.com/x", &[]), Err(Refused::PlainHttp));
        assert_eq!(check("http://10.1.2.3/x", &["10.1.0.0/16"]), Ok(()));
        assert!(matches!(check("http://10.2.2.3/x", &["10.1.0.0/16"]), Err(Refused::Private(_))));
        assert_eq!(check("ssh://git.example.com/x", &[]), Err(Refused::Scheme));
        assert_eq!(check("http://git.example.com/x", &["10.1.0.0/16"]), Ok(()));
        for user in ["me:token", "me", ":token"] {
            assert_eq!(check(&format!("https://{user}@git.example.com/x"), &[]), Err(Refused::Credentials));
        }
    }
}
