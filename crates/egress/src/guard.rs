use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use http_acl::HttpAcl;
use ipnet::IpNet;
use url::{Host, Url};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refused {
    #[error("must be an https URL")]
    Scheme,
    #[error("must not hold a user name or password; store the token as a secret and name it")]
    Credentials,
    #[error("{0} is a private or special address; the operator can add it to the tenant's `private_ranges`")]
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
        Host::Ipv4(address) => check_address(url, address.into(), private_ranges),
        Host::Ipv6(address) => check_address(url, address.into(), private_ranges),
        Host::Domain(_) if url.scheme() == "http" && private_ranges.is_empty() => Err(Refused::PlainHttp),
        Host::Domain(_) => Ok(()),
    }
}

/// Resolves a URL, and refuses it unless every one of its addresses may be reached.
pub async fn admit(url: &Url, private_ranges: &[IpNet]) -> Result<Destination, Refused> {
    check_url(url, private_ranges)?;
    let (Some(host), Some(port)) = (url.host_str(), url.port_or_known_default()) else {
        return Err(Refused::Scheme);
    };
    let found = tokio::net::lookup_host(format!("{host}:{port}")).await;
    let addresses: Vec<IpAddr> = found.into_iter().flatten().map(|found: SocketAddr| found.ip()).collect();
    if addresses.is_empty() {
        return Err(Refused::Unresolved(host.to_owned()));
    }
    addresses.iter().try_for_each(|address| check_address(url, *address, private_ranges))?;
    Ok(Destination { port, addresses })
}

fn check_address(url: &Url, address: IpAddr, private_ranges: &[IpNet]) -> Result<(), Refused> {
    let address = address.to_canonical();
    if private_ranges.iter().any(|range| range.contains(&address)) {
        Ok(())
    } else if !is_public(address) {
        Err(Refused::Private(address))
    } else if url.scheme() == "http" {
        Err(Refused::PlainHttp)
    } else {
        Ok(())
    }
}

fn is_public(address: IpAddr) -> bool {
    static GLOBAL: LazyLock<HttpAcl> = LazyLock::new(|| HttpAcl::builder().ip_acl_default(true).build());
    let is_site_local = matches!(address, IpAddr::V6(v6) if v6.segments()[0] & 0xffc0 == 0xfec0);
    GLOBAL.is_ip_allowed(&address).is_allowed() && !address.is_multicast() && !is_site_local
}

#[cfg(test)]
mod tests {
    use super::*;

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
        ] {
            assert!(matches!(check(&format!("https://{host}/x"), &[]), Err(Refused::Private(_))), "{host}");
        }
    }

    #[test]
    fn only_the_opened_ranges_allow_private_addresses_and_plain_http() {
        assert_eq!(check("https://git.example.com/x", &[]), Ok(()));
        assert_eq!(check("http://git.example.com/x", &[]), Err(Refused::PlainHttp));
        assert_eq!(check("http://10.1.2.3/x", &["10.1.0.0/16"]), Ok(()));
        assert!(matches!(check("http://10.2.2.3/x", &["10.1.0.0/16"]), Err(Refused::Private(_))));
        assert_eq!(check("ssh://git.example.com/x", &[]), Err(Refused::Scheme));
        assert_eq!(check("https://me:token@git.example.com/x", &[]), Err(Refused::Credentials));
    }
}
