//! Wires the parts into a running server, and takes them down in order.

pub mod config;
pub mod database;
mod upkeep;

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use agent::Equipment;
use anyhow::{Context, Result, bail};
use axum::serve::ListenerExt;
use engine::{Capacity, Engine};
use gateway::{Gateway, Parts, Vault, hash_key};
use store::{Address, PgJournal};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use workspace::Workspaces;

use self::config::{Config, Patience};
use self::database::Database;
use crate::data_folder::{DataFolder, KeyFile};

/// For clients to take their last frames and answers.
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(2);
/// Requests queue for this long at a start, so that the first one finds the server ready. A standby then answers them.
const READY_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Server {
    /// Where this machine reaches it.
    pub url: String,
    pub gateway: Arc<Gateway>,
    database: Database,
    patience: Patience,
    /// The engine, the pool and the chores. None of them ends by itself.
    parts: JoinSet<()>,
    cut_off: CancellationToken,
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
    ) -> Result<Self> {
        let providers = Arc::new(config.providers()?);
        let lock = data.claim().await?;
        let operator_key_hash = hash_key(&data.key_or_new(KeyFile::Operator)?);
        let vault = Vault::new(&data.key_or_new(KeyFile::Master)?.into());
        let listener = TcpListener::bind(listen)
            .await
            .with_context(|| format!("cannot listen on {listen}; pass another --listen"))?;
        let url = local_url(listener.local_addr()?);

        let sandbox = config.sandbox(&data).await;
        match sandbox.backend() {
            Ok(backend) => tracing::info!(%backend, "sandbox"),
            Err(error) if config.sandbox.backend == sandbox::Choice::Auto => {
                tracing::warn!(%error, "agents cannot change files or run commands; `taskyard doctor` has the remedy");
            }
            Err(error) => bail!("`sandbox.backend`: {error}"),
        }
        let workspaces =
            Arc::new(Workspaces::new(data.tenants(), sandbox, config.workers.max_commands.get().into()));

        let database = Database::open(database, &data).await?;
        if let Err(error) = database.store.prepare(vault.fingerprint()).await {
            database.close().await;
            return Err(error.into());
        }

        let capacity = Capacity {
            agents: config.workers.max_concurrent.get().into(),
            jobs: config.workers.max_jobs.get().into(),
        };
        let (engine, orders, actor) = Engine::new(PgJournal::new(&database.address), capacity);
        let gateway = Gateway::new(Parts {
            engine: engine.clone(),
            store: database.store.clone(),
            providers: Arc::clone(&providers),
            workspaces: Arc::clone(&workspaces),
            vault,
            operator_key_hash,
            public_url: config
                .public_url
                .as_ref()
                .map_or(url.as_str(), |public| public.as_str().trim_end_matches('/'))
                .to_owned(),
        });

        let (mut parts, cut_off, stop_listening) =
            (JoinSet::new(), CancellationToken::new(), CancellationToken::new());
        parts.spawn(actor);
        parts.spawn(worker::serve(
            orders,
            Arc::clone(&gateway) as _,
            Equipment { providers, workspaces },
            cut_off.clone(),
        ));
        let ready = CancellationToken::new();
        parts.spawn({
            let (gateway, data, ready) = (Arc::clone(&gateway), data.clone(), ready.clone());
            async move {
                if let Err(error) = upkeep::ensure_default_tenant(&engine, &data).await {
                    tracing::error!(%error, "cannot make the `default` tenant; the next start will try again");
                }
                ready.cancel();
                upkeep::sweep(gateway).await;
            }
        });
        _ = timeout(READY_TIMEOUT, ready.cancelled()).await;

        // Frames and tokens are small, and must not wait for one another.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let http = axum::serve(listener, gateway.router())
            .with_graceful_shutdown(stop_listening.clone().cancelled_owned());
        let http = tokio::spawn(http.into_future());
        data.announce(&url)?;
        Ok(Self {
            url,
            gateway,
            database,
            patience: config.graceful_shutdown.patience(),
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

    /// Stops work at step boundaries, cuts off what has not reached one when patience ends or
    /// `impatience` fires, and stops Postgres last.
    pub async fn drain(mut self, impatience: impl Future<Output = ()>) {
        let engine = &self.gateway.engine;
        let seconds = |seconds: u32| Duration::from_secs(seconds.into());
        engine.drain();
        tokio::select! {
            _ = timeout(seconds(self.patience.grace_seconds), engine.idle()) => {}
            () = impatience => {}
        }
        self.cut_off.cancel();
        if timeout(seconds(self.patience.cleanup_seconds), engine.idle()).await.is_err() {
            tracing::warn!("some work was not recorded; the next start will take it as interrupted");
        }
        _ = timeout(FAREWELL_TIMEOUT, self.gateway.close_feeds()).await;
        self.stop_listening.cancel();
        _ = timeout(FAREWELL_TIMEOUT, self.http).await;
        self.parts.shutdown().await;
        self.database.close().await;
    }
}

fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
