//! Further servers on one database, and remote workers.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{Json, Value, Yard, eventually, soon};

pub const WORKER_KEY: &str = "a-worker-key-that-all-the-servers-have";

pub struct Worker {
    process: Child,
    pub data: PathBuf,
}

impl Yard {
    /// Servers with these sections, on this yard's model and on one database. The first leads.
    pub async fn servers<const N: usize>(&self, sections: Value) -> [Yard; N] {
        let mut servers = Vec::new();
        for _ in 0..N {
            let mut server = Yard::prepare_alone().await;
            server.config = self.config.and(sections.clone());
            server.database = self.database.clone();
            server.env.push(("TASKYARD_MASTER_KEY", "a-master-key-that-all-the-servers-have".into()));
            server.env.push(("TASKYARD_WORKER_KEY", WORKER_KEY.into()));
            server.boot().await;
            servers.push(server);
        }
        servers.try_into().ok().unwrap()
    }

    /// With no key but the workers' own.
    pub fn worker_command(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(&["worker", "--name", name, "--server", &self.operator().url()]);
        let key = std::fs::read_to_string(self.data.join("worker.key")).unwrap_or(WORKER_KEY.to_owned());
        command.env_remove("DATABASE_URL");
        self.env.iter().for_each(|(name, _)| _ = command.env_remove(name));
        command
            .args(arguments)
            .env("TASKYARD_DATA_DIR", self.folder().join(name))
            .env("TASKYARD_WORKER_KEY", key);
        command
    }

    pub async fn worker(&self, name: &str, arguments: &[&str]) -> Worker {
        self.start_worker(name, self.worker_command(name, arguments)).await
    }

    pub fn spawn_worker(&self, name: &str, mut command: Command) -> Worker {
        let log = File::options().append(true).open(self.folder().join("server.log")).unwrap();
        Worker {
            process: command.stdout(Stdio::null()).stderr(log).spawn().unwrap(),
            data: self.folder().join(name),
        }
    }

    pub async fn start_worker(&self, name: &str, command: Command) -> Worker {
        let worker = self.spawn_worker(name, command);
        eventually("the worker to dial in", async || {
            self.operator().all("/v1/workers").await.each("name").contains(&name)
        })
        .await;
        worker
    }
}

impl Worker {
    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.process.id().cast_signed()), signal).unwrap();
    }

    pub async fn exited(&mut self) -> Option<i32> {
        soon("the worker to exit", async {
            loop {
                match self.process.try_wait().unwrap() {
                    Some(status) => return status.code(),
                    None => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
                }
            }
        })
        .await
    }

    /// How many workspaces it has worked in.
    pub fn workspaces(&self) -> usize {
        let tenants = self.data.join("tenants").read_dir().unwrap();
        tenants
            .flat_map(|tenant| tenant.unwrap().path().join("snapshots").read_dir().into_iter().flatten())
            .count()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = (self.process.kill(), self.process.wait());
    }
}
