//! A command's way to its repository's `allowed_domains` and `registries`, through a proxy.

use crate::sealing::is_of_origin;
use std::io::Write;

use cap_std::fs::OpenOptions;
use egress::{Authorities, Hosts, Proxy, Registries};
use sandbox::{Bridge, Spec};

use crate::{Error, Workspace};

/// The last three are for programs that ignore the usual ones.
const PROXY_VARIABLES: [&str; 7] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
    "GLOBAL_AGENT_HTTP_PROXY",
];
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(Clone, Copy, Default)]
pub struct Network {
    pub is_setup: bool,
    /// Whether other hosts are let through too, and named.
    pub finds_hosts: bool,
}

impl Workspace<'_> {
    /// Gives `spec` that network, for as long as the proxy lives.
    pub async fn connect(&self, spec: &mut Spec, network: Option<Network>) -> Result<Option<Proxy>, Error> {
        // With an empty list the proxy only serves to name the hosts, which is not worth failing for.
        let environment =
            self.environment.as_ref().filter(|it| it.repo.has_network() || self.sandbox().can_bridge());
        let Some((Network { is_setup, finds_hosts }, environment)) = network.zip(environment) else {
            return Ok(None);
        };
        let (listing, logins, authorities) =
            (environment.clone(), &environment.logins, self.all.authorities().await?);
        let hides_origin = self.sealed_at.is_some() && !self.is_maker;
        let registries = Registries {
            logins: logins
                .iter()
                .filter(|it| {
                    !(hides_origin
                        && it.url.host_str().is_some_and(|host| is_of_origin(&environment.repo, host)))
                })
                .cloned()
                .collect(),
            authorities: authorities.clone(),
            guard: self.all.guard.clone(),
        };
        let is_listed = Box::new(move |host: &str| {
            listing.repo.allows(host) && !(hides_origin && is_of_origin(&listing.repo, host))
        });
        let hosts = Hosts { is_listed, finds_more: finds_hosts, registries: Some(registries) };
        let proxy = Proxy::open(hosts, environment.terms.private_ranges.clone())?;

        // Tests talk to servers of their own, on the sandbox's loopback. The machine's is meant only by `setup`, or if it is listed.
        let has_other_bridge = |name: &str| name == "127.0.0.1" && !spec.bridges.is_empty();
        let is_listed = |name: &str| {
            environment.repo.allows(name) || logins.iter().any(|it| it.url.host_str() == Some(name))
        };
        let is_direct = |name: &&str| has_other_bridge(name) || !is_setup && !is_listed(name);
        let direct = Vec::from_iter(LOOPBACK.into_iter().filter(is_direct)).join(",");
        let mut set = |name: &str, value: &str| spec.env.push((name.to_owned(), value.into()));
        PROXY_VARIABLES.into_iter().for_each(|name| set(name, "{proxy_url}"));
        ["NO_PROXY", "no_proxy"].into_iter().for_each(|name| set(name, &direct));
        set("NODE_USE_ENV_PROXY", "1");
        spec.bridges.push(Bridge { name: "proxy".to_owned(), socket: proxy.socket() });
        self.trust(spec, authorities)?;
        Ok(Some(proxy))
    }

    fn trust(&self, spec: &mut Spec, authorities: &Authorities) -> Result<(), Error> {
        let files = [(&authorities.bundle, "authorities.pem"), (&authorities.java_store, "authorities.jks")];
        let shown = files.map(|(file, name)| (file.clone(), self.sandbox().seen_at(file, name)));
        let [(_, bundle), (_, java_store)] = &shown;
        let java = format!(
            "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={{proxy_port}} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={{proxy_port}} \
             -Djavax.net.ssl.trustStore=\"{}\"",
            java_store.display()
        );
        spec.default_env.extend(Authorities::variables().map(|name| (name.to_owned(), bundle.into())));
        spec.default_env.push(("JAVA_TOOL_OPTIONS".to_owned(), java.into()));
        // The machine's own npmrc would outrank the variables, and a variable of npm's the repository's.
        if let Ok(mut settings) =
            self.open(&self.scratch)?.open_with(".npmrc", OpenOptions::new().write(true).create_new(true))
        {
            writeln!(settings, "cafile={}", bundle.display())?;
        }
        spec.access.shown.extend(shown);
        Ok(())
    }
}
