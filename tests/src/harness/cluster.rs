//! A Postgres cluster with empty tables that is made once and copied, since making it takes longer than most tests.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use store::Store;
use store::cluster::Cluster;
use tokio::sync::OnceCell;

const PASSWORD: &str = "a-database-password-that-is-long-enough";

pub async fn copy_into(data_folder: &Path) {
    static EMPTY: OnceCell<PathBuf> = OnceCell::const_new();
    let (empty, postgres) = (EMPTY.get_or_init(create).await, data_folder.join("postgres"));
    DirBuilder::new().recursive(true).mode(0o700).create(&postgres).unwrap();
    assert!(Command::new("cp").arg("-Rp").arg(empty).arg(postgres).status().unwrap().success());
    fs::write(data_folder.join("postgres.key"), PASSWORD).unwrap();
}

async fn create() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("empty-cluster");
    _ = fs::remove_dir_all(&folder);
    let cluster = Cluster::start(&folder, PASSWORD).await.unwrap();
    let store = Store::connect(cluster.address()).await.unwrap();
    store.migrate().await.unwrap();
    store.close().await;
    cluster.stop().await;
    // Postgres then hashes the password, which takes a debug build far longer.
    fs::write(folder.join("data/pg_hba.conf"), "local all all password\n").unwrap();
    folder.join("data")
}
