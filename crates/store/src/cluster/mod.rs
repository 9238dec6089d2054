//! A private Postgres cluster: made on first use, reached by a unix socket, and stopped with us.

mod launch;
mod programs;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::{ConnectOptions, Connection};
use tempfile::TempDir;
use tokio::process::Child;

use self::launch::Launcher;
pub use self::programs::{OLDEST_MAJOR, Programs};
use crate::Address;

const USER: &str = "taskyard";
/// A socket's path has about 100 bytes, and Postgres adds 14 to the folder's.
const MAX_SOCKET_FOLDER_BYTES: usize = 85;
const POLL: Duration = Duration::from_millis(20);
/// Crash recovery after a busy day can take this long.
const START_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot find PostgreSQL {}; install it (`apt-get install postgresql`, `dnf install postgresql-server` \
         or `brew install postgresql@17`), or set DATABASE_URL",
        major.map_or(format!("{OLDEST_MAJOR} or later"), |major| format!("{major}, which made this data folder"))
    )]
    NotInstalled { major: Option<u32> },
    #[error("Postgres will not run as root, and there is no user `postgres` or `nobody` to run it as")]
    NoUser,
    #[error("a Postgres is still running in {0}; stop it first")]
    StillRunning(PathBuf),
    #[error("{program} failed: {said}")]
    Failed { program: &'static str, said: String },
    #[error("cannot set up the private Postgres: {0}")]
    Io(#[from] io::Error),
}

pub struct Cluster {
    launcher: Launcher,
    folder: PathBuf,
    address: Address,
    /// Holds the socket when the cluster's own folder has too long a path.
    short_folder: Option<TempDir>,
    postgres: Option<Child>,
}

impl Cluster {
    pub async fn start(folder: &Path, password: &str) -> Result<Self, Error> {
        fs::create_dir_all(folder)?;
        let launcher = Launcher::new(Programs::for_cluster(folder)?, folder).await?;
        if !folder.join("data").exists() {
            create(&launcher, folder, password).await?;
        }
        // The launcher's lock shows that these are stale. Postgres would believe them if their pid had been reused.
        for stale in ["data/postmaster.pid", ".s.PGSQL.5432.lock"] {
            _ = fs::remove_file(folder.join(stale));
        }
        let mut short_folder = None;
        if folder.as_os_str().len() > MAX_SOCKET_FOLDER_BYTES {
            launcher.hand_over(short_folder.insert(TempDir::with_prefix_in("taskyard-", "/tmp")?).path())?;
        }
        let socket = short_folder.as_ref().map_or(folder, TempDir::path);
        let address = address_at(socket, password);
        let mut cluster = Self { launcher, folder: folder.to_owned(), address, short_folder, postgres: None };
        cluster.run().await?;
        Ok(cluster)
    }

    /// Of a cluster that another process is running.
    pub fn address_in(folder: &Path, password: &str) -> io::Result<Address> {
        if folder.as_os_str().len() <= MAX_SOCKET_FOLDER_BYTES {
            return Ok(address_at(folder, password));
        }
        // The fifth line names the socket's folder.
        let notes = fs::read_to_string(folder.join("data/postmaster.pid"))?;
        Ok(address_at(Path::new(notes.lines().nth(4).unwrap_or_default()), password))
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Starts Postgres again whenever it stops, for as long as this is polled.
    pub async fn supervise(&mut self) -> std::convert::Infallible {
        loop {
            if let Some(postgres) = &mut self.postgres {
                let status = postgres.wait().await;
                tracing::warn!(?status, "the private Postgres stopped; starting it again");
            }
            if let Err(error) = self.run().await {
                tracing::error!(%error, "cannot start the private Postgres");
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
        }
    }

    pub async fn stop(mut self) {
        if let Some(mut postgres) = self.postgres.take() {
            // SIGINT is the fast shutdown; SIGTERM would wait for every connection.
            _ = postgres.id().map(|pid| kill(Pid::from_raw(pid.cast_signed()), Signal::SIGINT));
            _ = postgres.wait().await;
        }
    }

    async fn run(&mut self) -> Result<(), Error> {
        let log = self.folder.join("postgres.log");
        let socket = self.short_folder.as_ref().map_or(self.launcher.folder(), TempDir::path);
        let mut command = self.launcher.command("postgres");
        command.arg("-D").arg(self.launcher.folder().join("data"));
        // The quotes are Postgres's own, for a list of folders.
        command.arg("-k").arg(format!("\"{}\"", socket.display())).args(["-c", "listen_addresses="]);
        // Statements hold tenants' text, which belongs in no log.
        command.args(["-c", "log_min_error_statement=panic", "-c", "log_error_verbosity=terse"]);
        let postgres =
            self.postgres.insert(command.stdout(Stdio::null()).stderr(fs::File::create(&log)?).spawn()?);

        let patience = ConstantBuilder::new()
            .with_delay(POLL)
            .with_max_times(START_TIMEOUT.div_duration_f64(POLL) as usize);
        let is_starting = |error: &sqlx::Error| {
            error.as_database_error().is_none_or(|error| error.code().as_deref() == Some("57P03"))
        };
        let said = tokio::select! {
            connected = (|| self.address.connect()).retry(patience).when(is_starting) => match connected {
                Ok(connection) => return connection.close().await.map_err(|error| io::Error::other(error).into()),
                Err(error) => error.to_string(),
            },
            _ = postgres.wait() => fs::read_to_string(&log)?,
        };
        Err(Error::Failed { program: "postgres", said })
    }
}

fn address_at(socket: &Path, password: &str) -> Address {
    let address = Address::new_without_pgpass().socket(socket).port(5432).username(USER).password(password);
    address.database("postgres").ssl_mode(sqlx::postgres::PgSslMode::Disable)
}

/// The cluster gets its name only when it is whole, so a start that was killed halfway leaves nothing in the way.
async fn create(launcher: &Launcher, folder: &Path, password: &str) -> Result<(), Error> {
    _ = fs::remove_dir_all(folder.join("new"));
    let password_file = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&password_file, password)?;
    launcher.hand_over(password_file.path())?;

    let mut initdb = launcher.command("initdb");
    initdb.arg("--pgdata").arg(launcher.folder().join("new"));
    initdb.arg("--pwfile").arg(launcher.folder().join(password_file.path().file_name().unwrap_or_default()));
    initdb.args([
        "--username",
        USER,
        "--auth=scram-sha-256",
        "--encoding=UTF8",
        "--locale=C",
        "--data-checksums",
    ]);
    let made = initdb.output().await?;
    if !made.status.success() {
        return Err(Error::Failed {
            program: "initdb",
            said: String::from_utf8_lossy(&made.stderr).into_owned(),
        });
    }
    fs::rename(folder.join("new"), folder.join("data"))?;
    Ok(fs::File::open(folder)?.sync_all()?)
}
