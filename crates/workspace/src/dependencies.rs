//! Installing a repository's dependencies: the way out through a proxy, and the cache of what was downloaded.
//!
//! Each workspace gets a copy of the cache, and only a checkout of the origin's own commit is copied
//! back. So nothing that an agent wrote reaches another run, or the checks of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use domain::repo::Repo;
use domain::tenant::Terms;
use egress::{Denial, Proxy};
use sandbox::{Access, Bounds, Finished, Spec};
use tokio_util::sync::CancellationToken;

use crate::{CHECK_TIME, Error, Workspace, remove_folder};

const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
/// Where package managers keep downloads, in `HOME`.
const SAVE: &str = r#"
    for folder in .cache .cargo .npm .yarn .bun .local .m2 .gradle .nuget .gem go; do
        [ ! -d "$HOME/$folder" ] || cp -a "$HOME/$folder" "$1"
    done"#;
const LOAD: &str = r#"cp -af "$1/." "$HOME""#;

impl Workspace<'_> {
    /// Like [`Self::run`], with a way to the repository's `allowed_domains`. Also returns the hosts that it could not reach.
    pub async fn run_online(
        &self,
        line: &str,
        (repo, terms): (&Repo, &Terms),
        bounds: Bounds,
        stop: &CancellationToken,
    ) -> Result<(Finished, BTreeMap<String, Denial>), Error> {
        // With an empty list the proxy only serves to name the hosts, which is not worth failing for.
        if repo.allowed_domains.is_empty() && !self.all.sandbox.can_bridge() {
            return Ok((self.run(line, bounds, stop).await?, BTreeMap::new()));
        }
        let hosts = repo.allowed_domains.iter().map(ToString::to_string).collect();
        let proxy = Proxy::open(hosts, terms.private_ranges.clone())?;
        let mut spec = Spec { bridge: Some(proxy.socket()), ..self.shell(line).await? };
        spec.env.extend(PROXY_VARIABLES.map(|name| (name.to_owned(), sandbox::BRIDGE_URL.into())));
        Ok((self.all.sandbox.run(&spec, bounds, stop).await?, proxy.denials()))
    }

    pub async fn load_cache(&self, stop: &CancellationToken) -> Result<(), Error> {
        let _reading = self.all.caches.read().await;
        let Some(cache) = self.cache.clone().filter(|cache| cache.exists()) else { return Ok(()) };
        // Half a cache is worse than none.
        if !self
            .copy(LOAD, &cache, Access { readable: vec![cache.clone()], writable: Vec::new() }, stop)
            .await?
        {
            remove_folder(&self.scratch).await?;
        }
        Ok(())
    }

    /// Call it only after a `setup` that ran on the origin's own files.
    pub async fn save_cache(&self, stop: &CancellationToken) -> Result<(), Error> {
        let Some(cache) = &self.cache else { return Ok(()) };
        let [new, old] = ["new", "old"].map(|name| self.scratch.with_extension("cache").join(name));
        self.drop_cache_draft().await?;
        tokio::fs::create_dir_all(&new).await?;
        tokio::fs::create_dir_all(cache.parent().unwrap_or(cache)).await?;
        let is_whole =
            self.copy(SAVE, &new, Access { readable: Vec::new(), writable: vec![new.clone()] }, stop).await?;
        // While a cache is being read, the present one stays.
        if is_whole && let Ok(_writing) = self.all.caches.try_write() {
            _ = tokio::fs::rename(cache, old).await;
            tokio::fs::rename(new, cache).await?;
        }
        self.drop_cache_draft().await
    }

    pub(crate) async fn drop_cache_draft(&self) -> Result<(), Error> {
        Ok(remove_folder(&self.scratch.with_extension("cache")).await?)
    }

    async fn copy(
        &self,
        script: &str,
        folder: &Path,
        access: Access,
        stop: &CancellationToken,
    ) -> Result<bool, Error> {
        tokio::fs::create_dir_all(&self.scratch).await?;
        let argv = ["/bin/sh", "-ec", script, "sh"].map(PathBuf::from).into_iter().chain([folder.to_owned()]);
        let spec = Spec {
            argv: argv.map(Into::into).collect(),
            folder: self.scratch.clone(),
            access,
            scratch: Some(self.scratch.clone()),
            ..Spec::default()
        };
        Ok(self
            .all
            .sandbox
            .run(&spec, Bounds { time: CHECK_TIME, output_bytes: 1024 }, stop)
            .await?
            .succeeded())
    }
}
