//! Wires the parts into a running server, and takes them down in order.

pub mod config;
pub mod database;
mod executors;
pub mod shutdown;
pub mod telemetry;
mod upkeep;

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use agent::{Equipment, Shutdown};
use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use engine::{Engine, Options, SystemClock};
use forge::Forges;
use gateway::oidc::Issuer;
use gateway::{Gateway, Meters, Parts};
use llm::Providers;
use secrets::{Redactor, Vault, hash_key};
use store::{Address, PgJournal};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use url::Url;

use self::config::Config;
use self::database::Database;
use self::shutdown::GracefulShutdown;
use crate::data_folder::{DataFolder, KeyFile, variable};

/// For clients to take their last frames and answers.
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(2);
/// Requests queue for this long at a start, so that the first one finds the server ready.
const READY_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Server {
    /// Where this machine reaches it.
    pub url: String,
    pub gateway: Arc<Gateway>,
    database: Database,
    graceful_shutdown: GracefulShutdown,
    /// The engine, the pool and the chores. None of them ends by itself.
    parts: JoinSet<()>,
    cut_off: Shutdown,
    stop_listening: CancellationToken,
    http: JoinHandle<std::io::Result<()>>,
    _lock: File,
}

impl Server {
    pub async fn start(
        config: Config,
        mut data: DataFolder,
        database: Option<Address>,
        listen: SocketAddr,
        advertise: Option<Url>,
    ) -> Result<Self> {
        let providers = Arc::new(config.providers()?);
        let lock = data.claim().await?;
        let operator_key_hash = hash_key(&data.key_or_new(KeyFile::Operator)?);
        let worker_key_hash = hash_key(&data.key_or_new(KeyFile::Worker)?);
        let vault = Vault::new(&data.key_or_new(KeyFile::Master)?.into());
        let client_secret = config.oidc_client_secret()?;
        let issuer = config.oidc.clone().map(|oidc| Issuer::new(oidc, client_secret.clone())).transpose()?;
        let meters = Meters::install()?;
        let listener = TcpListener::bind(listen)
            .await
            .with_context(|| format!("cannot listen on {listen}; pass another --listen"))?;
        let address = listener.local_addr()?;
        let url = local_url(address);
        let advertised = match advertise {
            Some(given) => given.as_str().trim_end_matches('/').to_owned(),
            None if address.ip().is_unspecified() => format!("http://{}:{}", host_name(), address.port()),
            None => url.clone(),
        };

        let workspaces = config.workspaces(&data).await?;

        let database = Database::open(database, &data).await?;
        if let Err(error) = database.store.prepare(vault.fingerprint()).await {
            database.close().await;
            return Err(error.into());
        }

        let redactor = Arc::new(redactor(&providers, &data, client_secret));
        telemetry::conceal(Arc::clone(&redactor));

        let (graceful_shutdown, stop_file) = (config.graceful_shutdown, data.stop_file());
        let options = Options {
            offer: config.workers.offer(host_name()),
            worker_grace: Duration::from_secs(config.workers.grace_seconds.into()),
            resumes_by_hand: graceful_shutdown.resumes_by_hand(),
            clock: Arc::new(SystemClock),
            tariff: providers.tariff(),
            executors: config.executors().map_err(anyhow::Error::msg)?,
            has_stop_file: Box::new(move || stop_file.exists()),
            most_visits: engine::MOST_VISITS,
            apart: engine::thread_apart()?,
        };
        let (engine, orders, actor) = Engine::new(PgJournal::new(&database.address, advertised), options);
        let forges = Arc::new(Forges::new(Arc::clone(&config.guard)));
        let gateway = Gateway::new(Parts {
            engine: engine.clone(),
            store: database.store.clone(),
            providers: Arc::clone(&providers),
            workspaces: Arc::clone(&workspaces),
            guard: Arc::clone(&config.guard),
            forges: Arc::clone(&forges),
            meters: meters.clone(),
            vault,
            redactor,
            issuer,
            cors_origins: config.cors.allowed_origins.into_iter().map(|origin| origin.0).collect(),
            operator_key_hash,
            worker_key_hash,
            lent_providers: config.workers.lent_providers,
            storage: config.storage,
            idle_limit: config.retention.idle_limit(),
            peers: egress::socket_client()?,
            public_url: config
                .public_url
                .as_ref()
                .map_or(url.as_str(), |public| public.as_str().trim_end_matches('/'))
                .to_owned(),
        });

        let (mut parts, stop_listening) = (JoinSet::new(), CancellationToken::new());
        let cut_off = graceful_shutdown.cut_off();
        let equipment =
            Equipment { providers, workspaces, guard: config.guard, forges, shutdown: cut_off.clone() };
        parts.spawn(actor);
        parts.spawn(worker::serve(orders, Arc::clone(&gateway) as _, equipment));
        parts.spawn(gateway::keep_in_touch(Arc::clone(&gateway)));
        parts.spawn(meters.keep());
        let ready = CancellationToken::new();
        parts.spawn({
            let (gateway, data, ready) = (Arc::clone(&gateway), data.clone(), ready.clone());
            async move {
                if let Err(error) = upkeep::ensure_default_tenant(&engine, &data).await {
                    tracing::error!(%error, "cannot make the `default` tenant; the next start will try again");
                }
                ready.cancel();
                upkeep::sweep(gateway, config.retention).await;
            }
        });
        _ = timeout(READY_TIMEOUT, ready.cancelled()).await;

        // Frames and tokens are small, and must not wait for one another.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        // Given the router itself, axum would build its routes anew for each connection.
        let http = axum::serve(listener, gateway.router(dashboard::router()).into_make_service())
            .with_graceful_shutdown(stop_listening.clone().cancelled_owned());
        let http = tokio::spawn(http.into_future());
        data.announce(&url)?;
        Ok(Self {
            url,
            gateway,
            database,
            graceful_shutdown,
            parts,
            cut_off,
            stop_listening,
            http,
            _lock: lock,
        })
    }

    /// Ends only if a part has panicked, which leaves the server of no use.
    pub async fn broken(&mut self) {
        self.parts.join_next().await;
    }
}

/// Of the operator's secrets, which no tenant's text may hold either.
fn redactor(providers: &Providers, data: &DataFolder, client_secret: Option<String>) -> Redactor {
    let keys =
        [KeyFile::Operator, KeyFile::Master, KeyFile::Postgres, KeyFile::Worker].map(|file| data.key(file));
    let database = variable("DATABASE_URL");
    // A short password is often a word such as `postgres`, which has other uses.
    let password = database.as_ref().and_then(|url| Some(Url::parse(url).ok()?.password()?.to_owned()));
    let secrets: Vec<String> = keys
        .into_iter()
        .chain([client_secret, database, password.filter(|it| it.len() >= 12)])
        .flatten()
        .collect();
    Redactor::new(providers.keys().chain(secrets.iter().map(String::as_str)))
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

pub fn host_name() -> String {
    nix::unistd::gethostname()
        .map_or_else(|_| "localhost".to_owned(), |name| name.to_string_lossy().into_owned())
}
