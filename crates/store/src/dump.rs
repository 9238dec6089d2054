//! A whole database as one file, by way of Postgres's own `pg_dump` and `pg_restore`.

use std::fs::File;
use std::process::Stdio;

use sqlx::ConnectOptions;
use sqlx::postgres::PgSslMode;
use tokio::process::Command;

use crate::cluster::{self, Programs};
use crate::{Address, Store};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Database(#[from] crate::Error),
    #[error("cannot find `{0}` of PostgreSQL {1} or later; install Postgres's programs")]
    NotInstalled(&'static str, u32),
    #[error(transparent)]
    Program(#[from] cluster::Error),
    #[error("the database is not empty; restore into a new one")]
    NotEmpty,
}

impl Store {
    /// One consistent moment, while the server goes on writing.
    pub async fn dump(&self, address: &Address, to: File) -> Result<(), Error> {
        let arguments = ["--format=custom", "--compress=0", "--no-owner", "--no-privileges"];
        self.run("pg_dump", address, &arguments, (Stdio::null(), to.into())).await
    }

    /// All of it or none.
    pub async fn restore(&self, address: &Address, from: File) -> Result<(), Error> {
        let has_tables = sqlx::query_scalar("SELECT to_regclass('_sqlx_migrations') IS NOT NULL");
        if has_tables.fetch_one(&self.chores).await.map_err(crate::Error::from)? {
            return Err(Error::NotEmpty);
        }
        let arguments = ["--single-transaction", "--no-owner", "--no-privileges"];
        self.run("pg_restore", address, &arguments, (from.into(), Stdio::null())).await
    }

    async fn run(
        &self,
        program: &'static str,
        address: &Address,
        arguments: &[&str],
        (stdin, stdout): (Stdio, Stdio),
    ) -> Result<(), Error> {
        let major = self.health().await?.major.cast_unsigned();
        let found =
            Programs::installed().filter(|found| found.major >= major).min_by_key(|found| found.major);
        let mut command =
            Command::new(found.ok_or(Error::NotInstalled(program, major))?.folder.join(program));
        // `pg_restore` connects only if it is given this flag, and then takes the rest from the environment.
        command.args(arguments).args(["--no-password", "--dbname="]).envs(environment(address));
        let running = command.stdin(stdin).stdout(stdout).stderr(Stdio::piped()).kill_on_drop(true).spawn();
        let ran = async { running?.wait_with_output().await }.await.map_err(cluster::Error::Io)?;
        if ran.status.success() {
            return Ok(());
        }
        Err(cluster::Error::Failed { program, said: String::from_utf8_lossy(&ran.stderr).into_owned() }
            .into())
    }
}

/// Unlike an argument, the environment keeps the password out of `ps`.
fn environment(address: &Address) -> Vec<(&'static str, String)> {
    // The URL is the only place where sqlx shows the password and the certificates.
    let url = address.clone().host("localhost").to_url_lossy();
    let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let given = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value);
    let file = |name: &str| Some(given(name)?.strip_prefix("file: ")?.to_owned());
    let mode = match address.get_ssl_mode() {
        PgSslMode::Disable => "disable",
        PgSslMode::Allow => "allow",
        PgSslMode::Prefer => "prefer",
        PgSslMode::Require => "require",
        PgSslMode::VerifyCa => "verify-ca",
        PgSslMode::VerifyFull => "verify-full",
    };
    let host = address.get_socket().map_or(address.get_host().to_owned(), |path| path.display().to_string());
    let variables = [
        ("PGHOST", Some(host)),
        ("PGPORT", Some(address.get_port().to_string())),
        ("PGUSER", Some(address.get_username().to_owned())),
        ("PGPASSWORD", url.password().map(decoded)),
        ("PGDATABASE", address.get_database().map(str::to_owned)),
        ("PGOPTIONS", address.get_options().map(str::to_owned)),
        ("PGSSLMODE", Some(mode.to_owned())),
        ("PGSSLROOTCERT", file("sslrootcert")),
        ("PGSSLCERT", file("sslcert")),
        ("PGSSLKEY", file("sslkey")),
    ];
    variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
