//! The data folder: the server's keys and files, and how the CLI finds the server.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::exit::bad_input;

const LOCK: &str = "lock";
const SERVER_URL: &str = "server-url";
const MIN_KEY_CHARS: usize = 32;

#[derive(Debug, Clone, Copy)]
pub enum KeyFile {
    Operator,
    Master,
    /// The `default` tenant's admin key.
    Default,
    Postgres,
    Worker,
}

impl KeyFile {
    fn names(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Operator => ("operator.key", Some("TASKYARD_OPERATOR_KEY")),
            Self::Master => ("master.key", Some("TASKYARD_MASTER_KEY")),
            Self::Default => ("default.key", None),
            Self::Postgres => ("postgres.key", None),
            Self::Worker => ("worker.key", Some("TASKYARD_WORKER_KEY")),
        }
    }
}

/// A variable that is empty counts as unset, which is how compose passes on one that is.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

#[derive(Debug, Clone)]
pub struct DataFolder(PathBuf);

impl DataFolder {
    pub fn new(given: Option<PathBuf>) -> Result<Self> {
        Self::or_named(given, "taskyard")
    }

    /// By default not a server's, so that both can run on one machine.
    pub fn for_worker(given: Option<PathBuf>) -> Result<Self> {
        Self::or_named(given, "taskyard-worker")
    }

    fn or_named(given: Option<PathBuf>, name: &str) -> Result<Self> {
        let given = given.or_else(|| variable("TASKYARD_DATA_DIR").map(PathBuf::from));
        let path = given.or_else(|| Some(dirs::data_local_dir()?.join(name)));
        Ok(Self(std::path::absolute(
            path.ok_or_else(|| bad_input("there is no home folder; pass --data-dir"))?,
        )?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Makes the folder, and keeps other servers out of it for as long as the file is open.
    pub async fn claim(&mut self) -> Result<File> {
        let cannot = || format!("cannot use {} as the data folder", self.0.display());
        DirBuilder::new().recursive(true).mode(0o700).create(self.tenants()).with_context(cannot)?;
        let lock = File::create(self.0.join(LOCK)).with_context(cannot)?;
        self.0 = self.0.canonicalize()?;
        // A CLI that looks for the server holds the lock for an instant.
        for _ in 0..20 {
            if lock.try_lock().is_ok() {
                _ = fs::remove_file(self.0.join(SERVER_URL));
                return Ok(lock);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        bail!(
            "another server or worker is running in {}; stop it, or pass another --data-dir",
            self.0.display()
        )
    }

    pub fn tenants(&self) -> PathBuf {
        self.0.join("tenants")
    }

    /// While it is there, evolve stands still.
    pub fn stop_file(&self) -> PathBuf {
        self.path().join("STOP")
    }

    pub fn postgres(&self) -> PathBuf {
        self.0.join("postgres")
    }

    pub fn announce(&self, url: &str) -> Result<()> {
        self.write(SERVER_URL, url)
    }

    /// Only while a server holds the folder: after a crash, its port may be someone else's.
    pub fn server_url(&self) -> Option<String> {
        File::open(self.0.join(LOCK)).ok()?.try_lock_shared().err()?;
        self.read(SERVER_URL)
    }

    /// From its variable, or else its file.
    pub fn key(&self, key: KeyFile) -> Option<String> {
        key.names().1.and_then(variable).or_else(|| self.key_in_file(key))
    }

    pub fn key_in_file(&self, key: KeyFile) -> Option<String> {
        self.read(key.names().0)
    }

    pub fn key_or_new(&self, key: KeyFile) -> Result<String> {
        let (file, variable_name) = key.names();
        match self.key(key) {
            Some(found) if found.len() >= MIN_KEY_CHARS => Ok(found),
            Some(_) => Err(bad_input(format!(
                "{} must have {MIN_KEY_CHARS} characters or more",
                variable_name.unwrap_or(file)
            ))),
            None if self.0.join(file).exists() => bail!("cannot read {}", self.0.join(file).display()),
            None => {
                let made = secrets::new_key();
                self.keep(key, &made).map(|()| made)
            }
        }
    }

    pub fn key_path(&self, key: KeyFile) -> PathBuf {
        self.0.join(key.names().0)
    }

    pub fn keep(&self, key: KeyFile, value: &str) -> Result<()> {
        self.write(key.names().0, value)
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.0.join(name)).ok().map(|text| text.trim().to_owned())
    }

    /// Whole or not at all, durable, and for its owner alone.
    fn write(&self, name: &str, text: &str) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        writeln!(file, "{text}")?;
        file.as_file().sync_all()?;
        file.persist(self.0.join(name))?;
        Ok(File::open(&self.0)?.sync_all()?)
    }
}
