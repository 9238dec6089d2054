use std::io::{IsTerminal, stderr};
use std::net::SocketAddr;

use anyhow::{Result, bail};
use serde_json::json;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::cli::Setup;
use crate::data_folder::{DataFolder, variable};
use crate::exit::{Exit, bad_input};
use crate::server::config::Config;
use crate::server::{Server, database};
use crate::terminal::Terminal;

const DEFAULT_LISTEN: &str = "127.0.0.1:7420";

pub async fn run(
    setup: &Setup,
    data: DataFolder,
    listen: Option<SocketAddr>,
    terminal: Terminal,
) -> Result<Exit> {
    let config = Config::load(setup)?;
    let from_environment = || variable("TASKYARD_LISTEN").as_deref().unwrap_or(DEFAULT_LISTEN).parse();
    let listen = listen
        .map_or_else(from_environment, Ok)
        .map_err(|fault| bad_input(format!("TASKYARD_LISTEN: {fault}")))?;
    start_logging(terminal)?;
    let mut signals = Signals::listen()?;
    let mut server = Server::start(config, data.clone(), database::operators_address()?, listen).await?;

    let providers = &server.gateway.providers;
    let model = match providers.resolve(providers.preset().cloned()) {
        Ok(model) => format!("The default model is {}. Try: taskyard run \"Say hello\"", model.name),
        Err(unusable) => format!("Tasks cannot run yet: {unusable}."),
    };
    let started = json!({"url": server.url, "data_dir": data.path(), "default_model": providers.preset()});
    terminal.result(&started, || {
        format!(
            "Taskyard is listening on {}\nIts keys and data are in {}\n{model}",
            server.url,
            data.path().display()
        )
    });

    tokio::select! {
        () = signals.next() => tracing::info!("draining; a second signal cuts the wait"),
        () = server.broken() => bail!("a part of the server has crashed"),
    }
    server.drain(signals.next()).await;
    tracing::info!("stopped");
    Ok(Exit::Done)
}

/// Lines for a person at a terminal, and JSON for everything else.
fn start_logging(terminal: Terminal) -> Result<()> {
    let filter = variable("TASKYARD_LOG").unwrap_or_else(|| "info,sqlx=error".to_owned());
    let filter = EnvFilter::try_new(filter).map_err(|fault| bad_input(format!("TASKYARD_LOG: {fault}")))?;
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    if stderr().is_terminal() && !terminal.json {
        logs.compact().with_target(false).init();
    } else {
        logs.json().flatten_event(true).with_span_list(false).init();
    }
    Ok(())
}

/// SIGTERM and Ctrl-C.
pub struct Signals([Signal; 2]);

impl Signals {
    pub fn listen() -> Result<Self> {
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    pub async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
