//! HTTP clients that cannot connect to an address that the guard refuses.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use ipnet::IpNet;
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::Url;

use crate::guard::{self, Refused, Resolver, SystemResolver};
use crate::outbound;

/// Only the operator writes ranges, but behind a proxy each host has a client, and models choose hosts.
const MAX_CLIENTS: usize = 256;
/// Stands for the outbound proxy, so that the client has to look up even one that is given as an address.
const PROXY_NAME: &str = "outbound-proxy.invalid";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refused),
    #[error("cannot make the HTTP client: {0}")]
    Client(#[from] reqwest::Error),
}

pub struct Guard {
    resolver: Arc<dyn Resolver>,
    /// One for each set of rules, so that no connection made under looser ones is used again.
    clients: Mutex<HashMap<Rules, reqwest::Client>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Rules {
    is_plain: bool,
    private_ranges: Vec<IpNet>,
    /// The outbound proxy's host, and the one host that is reached through it.
    proxied: Option<(String, String)>,
}

/// The client's own look-up is the one that is checked, so no second answer can lead elsewhere.
struct Checked(Arc<dyn Resolver>, Rules);

impl Resolve for Checked {
    fn resolve(&self, name: Name) -> Resolving {
        let (resolver, rules) = (Arc::clone(&self.0), self.1.clone());
        Box::pin(async move {
            let host = rules.proxied.as_ref().map_or(name.as_str(), |(_, host)| host);
            let checked = guard::resolve(&*resolver, host, rules.is_plain, &rules.private_ranges).await;
            let found = match (checked, &rules.proxied) {
                (checked, None) => checked?,
                (Err(refused), _) if !guard::is_left_to_proxy(&refused, rules.is_plain) => Err(refused)?,
                (_, Some((proxy, _))) => resolver.addresses(proxy).await,
            };
            Ok(Box::new(found.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

impl Default for Guard {
    fn default() -> Self {
        Self::new(SystemResolver)
    }
}

impl Guard {
    pub fn new(resolver: impl Resolver) -> Self {
        Self { resolver: Arc::new(resolver), clients: Mutex::default() }
    }

    /// A client for this URL's origin and no other. It follows no redirect: ask again for the next URL.
    pub fn client_for(&self, url: &Url, private_ranges: &[IpNet]) -> Result<reqwest::Client, Error> {
        // An address in the URL never reaches a resolver.
        guard::check_url(url, private_ranges)?;
        let (proxy, host) = (outbound::proxy_for(url), |url: &Url| url.host_str().map(str::to_owned));
        let proxied = proxy.and_then(host).zip(host(url));
        let rules =
            Rules { is_plain: guard::is_plain(url), private_ranges: private_ranges.to_vec(), proxied };
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&rules) {
            return Ok(client.clone());
        }
        let mut builder = crate::builder().dns_resolver(Checked(Arc::clone(&self.resolver), rules.clone()));
        if let Some(mut proxy) = proxy.cloned() {
            _ = proxy.set_host(Some(PROXY_NAME));
            builder = builder.proxy(reqwest::Proxy::all(proxy)?);
        }
        if clients.len() >= MAX_CLIENTS {
            clients.clear();
        }
        let client = builder.build()?;
        Ok(clients.entry(rules).or_insert(client).clone())
    }
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use async_trait::async_trait;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    /// Gives each answer once, and then the last for ever.
    struct Scripted(Mutex<Vec<&'static [&'static str]>>);

    #[async_trait]
    impl Resolver for Scripted {
        async fn addresses(&self, _: &str) -> Vec<IpAddr> {
            let mut answers = self.0.lock();
            let answer = if answers.len() > 1 { answers.remove(0) } else { answers[0] };
            answer.iter().map(|address| address.parse().unwrap()).collect()
        }
    }

    /// Returns its port, and how many requests it has had.
    async fn listen(connection_header: &'static str) -> (u16, Arc<AtomicUsize>) {
        let (listener, requests) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<AtomicUsize>::default());
        let (port, counter) = (listener.local_addr().unwrap().port(), Arc::clone(&requests));
        tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                while stream.read(&mut [0; 4096]).await.is_ok_and(|bytes| bytes > 0) {
                    counter.fetch_add(1, Ordering::SeqCst);
                    let answer = format!(
                        "HTTP/1.1 302 Found\r\nlocation: /again\r\ncontent-length: 0\r\n\
                         connection: {connection_header}\r\n\r\n"
                    );
                    stream.write_all(answer.as_bytes()).await.unwrap();
                }
            }
        });
        (port, requests)
    }

    async fn get(guard: &Guard, url: &str, range: &str) -> Result<u16, String> {
        let url: Url = url.parse().unwrap();
        let client = guard.client_for(&url, &[range.parse().unwrap()]).map_err(|error| error.to_string())?;
        Ok(client.get(url).send().await.map_err(|error| crate::describe(&error))?.status().as_u16())
    }

    #[tokio::test]
    async fn each_connection_goes_to_an_address_that_was_checked_for_it() {
        let (port, requests) = listen("close").await;
        let answers: Vec<&[&str]> = vec![&["127.0.0.1"], &["127.0.0.2"], &["127.0.0.1", "127.0.0.2"], &[]];
        let (guard, url) = (Guard::new(Scripted(answers.into())), format!("http://host.test:{port}/"));

        assert_eq!(get(&guard, &url, "127.0.0.1/32").await, Ok(302));
        for refusal in ["127.0.0.2 is a private", "127.0.0.2 is a private", "cannot find the host"] {
            let said = get(&guard, &url, "127.0.0.1/32").await.unwrap_err();
            assert!(said.contains(refusal), "{said}");
        }
        assert_eq!(requests.load(Ordering::SeqCst), 1);
    }

    #[tokio::test]
    async fn behind_a_proxy_a_name_may_be_unknown_but_not_private() {
        for (answer, is_let_through) in [(&[][..], true), (&["127.0.0.2"], false)] {
            let proxied = Some(("proxy.test".to_owned(), "host.test".to_owned()));
            let rules = Rules { is_plain: false, private_ranges: Vec::new(), proxied };
            let checked = Checked(Arc::new(Scripted(vec![answer, &["127.0.0.1"]].into())), rules);
            assert_eq!(checked.resolve(PROXY_NAME.parse().unwrap()).await.is_ok(), is_let_through);
        }
    }

    #[test]
    fn clients_are_kept_for_each_set_of_rules() {
        let (guard, url) = (Guard::default(), "https://host.test".parse().unwrap());
        for range in ["127.0.0.1/32", "127.0.0.2/32", "127.0.0.1/32"] {
            guard.client_for(&url, &[range.parse().unwrap()]).unwrap();
        }
        assert_eq!(guard.clients.lock().len(), 2);
    }

    #[tokio::test]
    async fn one_tenants_open_connection_is_no_way_in_for_another() {
        let (port, requests) = listen("keep-alive").await;
        let guard = Guard::new(Scripted(vec![&["127.0.0.1"][..]].into()));
        assert_eq!(get(&guard, &format!("http://host.test:{port}/"), "127.0.0.1/32").await, Ok(302));

        for origin in ["http://host.test", "https://host.test", "http://127.0.0.1"] {
            let said = get(&guard, &format!("{origin}:{port}/"), "127.0.0.2/32").await.unwrap_err();
            assert!(said.contains("`private_ranges`"), "{said}");
        }
        assert_eq!(requests.load(Ordering::SeqCst), 1);
    }
}
