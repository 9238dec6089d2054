//! One Postgres for all tests, in which each has a database that is copied from a template.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::{AssertSqlSafe, ConnectOptions, Executor};
use store::cluster::Cluster;
use store::{Address, Store};

const PASSWORD: &str = "a-database-password-that-is-long-enough";

pub struct Database {
    name: String,
}

impl Database {
    /// With the tables, and no rows.
    pub async fn new() -> Self {
        Self::like("migrated").await
    }

    pub async fn without_tables() -> Self {
        Self::like("template0").await
    }

    async fn like(template: &str) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test_{}", MADE.fetch_add(1, Ordering::Relaxed));
        on_the_cluster(&format!("CREATE DATABASE {name} TEMPLATE {template}")).await;
        Self { name }
    }

    pub fn url(&self) -> String {
        let socket = SHARED.get_socket().unwrap().display();
        format!("postgres://taskyard:{PASSWORD}@localhost/{}?host={socket}", self.name)
    }

    /// Those that are open stay.
    pub async fn allow_connections(&self, are_allowed: bool) {
        on_the_cluster(&format!("ALTER DATABASE {} ALLOW_CONNECTIONS {are_allowed}", self.name)).await;
    }

    pub async fn set_reachable(&self, is_reachable: bool) {
        self.allow_connections(is_reachable).await;
        if !is_reachable {
            self.disconnect_all().await;
        }
    }

    /// It takes every test's database with it, so it is for one that runs alone. Returns when Postgres is back.
    pub async fn kill_postgres(&self) {
        let pid = || {
            let notes = fs::read_to_string(folder().join("data/postmaster.pid")).ok()?;
            notes.lines().next()?.parse::<i32>().ok()
        };
        let killed = pid();
        kill(Pid::from_raw(killed.unwrap()), Signal::SIGKILL).unwrap();
        super::eventually("Postgres to be back", async || pid() != killed && SHARED.connect().await.is_ok())
            .await;
    }

    pub async fn disconnect_all(&self) {
        let name = &self.name;
        on_the_cluster(&format!(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        ))
        .await;
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        std::thread::spawn(move || runtime().block_on(on_the_cluster(&sql)));
    }
}

async fn on_the_cluster(sql: &str) {
    SHARED.connect().await.unwrap().execute(AssertSqlSafe(sql)).await.unwrap();
}

pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// Postgres ends with the thread that started it, so that thread lasts as long as the process.
static SHARED: LazyLock<Address> = LazyLock::new(|| {
    let (started, address) = std::sync::mpsc::sync_channel(1);
    std::thread::spawn(move || {
        runtime().block_on(async {
            let mut cluster = start().await;
            started.send(cluster.address().clone()).unwrap();
            cluster.supervise().await
        })
    });
    address.recv().unwrap()
});

fn folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("postgres").join(std::process::id().to_string())
}

async fn start() -> Cluster {
    let folder = folder();
    for earlier in folder.parent().unwrap().read_dir().into_iter().flatten().flatten() {
        if File::open(earlier.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            _ = fs::remove_dir_all(earlier.path());
        }
    }
    Cluster::start(&folder, PASSWORD).await.unwrap().stop().await;
    // Postgres then hashes the password, which takes a debug build far longer.
    fs::write(folder.join("data/pg_hba.conf"), "local all all password\n").unwrap();
    // No test stops the machine, so nothing has to reach the disk.
    let settings = "fsync = off\nfull_page_writes = off\nautovacuum = off\nmax_connections = 1000\n";
    fs::write(folder.join("data/postgresql.auto.conf"), settings).unwrap();

    let cluster = Cluster::start(&folder, PASSWORD).await.unwrap();
    cluster.address().connect().await.unwrap().execute("CREATE DATABASE migrated").await.unwrap();
    let store = Store::connect(&cluster.address().clone().database("migrated")).await.unwrap();
    store.migrate().await.unwrap();
    store.close().await;
    cluster
}
