//! A running process tree, and the bounds on it.

use crate::cgroups::Cgroup;
use crate::{DiskLimit, Namespaces, Spec};
use std::fmt;
use std::io::PipeReader;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::process::Child;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{Backend, Captured, Config, Error, Watcher, watch};

const WATCH_EVERY: Duration = Duration::from_millis(200);
/// A dying tree closes the pipe at once. Only an unconfined process can keep it open.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy)]
pub struct Bounds {
    pub time: Duration,
    pub output_bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// A signal counts as 128 plus its number, as in a shell.
    Exited(i32),
    TimedOut(Duration),
    TooMuchMemory {
        limit_mb: u64,
    },
    TooManyProcesses {
        limit: usize,
    },
    TooMuchDisk {
        limit_mb: u64,
    },
    Stopped,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exit code {code}"),
            Self::TimedOut(after) => write!(f, "timed out after {} s", after.as_secs()),
            Self::TooMuchMemory { limit_mb } => {
                write!(f, "stopped for using more than {limit_mb} MB of memory")
            }
            Self::TooManyProcesses { limit } => {
                write!(f, "stopped for starting more than {limit} processes, or too many threads")
            }
            Self::TooMuchDisk { limit_mb } => {
                write!(f, "stopped for filling more than {limit_mb} MB of disk")
            }
            Self::Stopped => write!(f, "stopped before it had finished"),
        }
    }
}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    pub output: Captured,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

/// Dropping it ends the tree.
pub struct Process {
    child: Child,
    /// Also the id of its process group.
    pid: u32,
    backend: Backend,
    max_memory_mb: u64,
    max_processes: usize,
    disk: Option<Arc<DiskLimit>>,
    cgroup: Option<Cgroup>,
    /// Our helper finds them among our open files.
    _namespaces: Option<Arc<Namespaces>>,
}

impl Process {
    pub(crate) fn new(
        child: Child,
        backend: Backend,
        config: &Config,
        spec: &Spec,
        cgroup: Option<Cgroup>,
    ) -> Self {
        let pid = child.id().unwrap_or(u32::MAX >> 1);
        Self {
            child,
            pid,
            backend,
            max_memory_mb: config.max_memory_mb,
            max_processes: config.max_processes,
            disk: spec.disk.clone(),
            cgroup,
            _namespaces: spec.namespaces.clone(),
        }
    }

    /// Captures `output` until the process ends or passes a bound.
    pub async fn finish(
        self,
        output: PipeReader,
        bounds: Bounds,
        stop: &CancellationToken,
    ) -> Result<Finished, Error> {
        self.finish_watched(output, bounds, stop, &|_| ()).await
    }

    pub async fn finish_watched(
        mut self,
        output: PipeReader,
        bounds: Bounds,
        stop: &CancellationToken,
        watcher: Watcher<'_>,
    ) -> Result<Finished, Error> {
        let mut captured = Captured::new(bounds.output_bytes);
        let ending = {
            let reading = captured.fill_watched(output, watcher);
            let ending = self.wait(bounds.time, stop);
            tokio::pin!(reading, ending);
            tokio::select! {
                read = &mut reading => {
                    read?;
                    ending.await?
                }
                ending = &mut ending => {
                    _ = timeout(LAST_OUTPUT_TIMEOUT, reading).await;
                    ending?
                }
            }
        };
        Ok(Finished { ending, output: captured })
    }

    async fn wait(&mut self, time: Duration, stop: &CancellationToken) -> Result<Ending, Error> {
        let ending = tokio::select! {
            status = self.child.wait() => {
                let status = status?;
                Ending::Exited(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
            }
            () = sleep(time) => Ending::TimedOut(time),
            () = stop.cancelled() => Ending::Stopped,
            excess = excess(self.pid, self.max_memory_mb, self.max_processes, self.disk.as_ref()) => excess,
        };
        self.end_tree();
        self.child.wait().await?;
        let enforced = self.cgroup.as_ref().and_then(|it| it.breach(self.max_memory_mb, self.max_processes));
        Ok(match ending {
            Ending::Exited(code) => {
                too_much_disk(self.disk.as_ref()).await.or(enforced.filter(|_| code != 0)).unwrap_or(ending)
            }
            _ => ending,
        })
    }

    fn end_tree(&self) {
        let pid = Pid::from_raw(self.pid.cast_signed());
        _ = match (self.backend, self.child.id()) {
            // The helper must live to end the others.
            (Backend::Landlock, Some(_)) => kill(pid, Signal::SIGTERM),
            (Backend::Bubblewrap, Some(_)) | (Backend::None, _) => killpg(pid, Signal::SIGKILL),
            (_, None) => Ok(()),
        };
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.id().is_some() {
            self.end_tree();
        }
    }
}

async fn excess(root: u32, limit_mb: u64, limit: usize, disk: Option<&Arc<DiskLimit>>) -> Ending {
    loop {
        sleep(WATCH_EVERY).await;
        // For a large tree this takes milliseconds, which the server's few threads cannot spare.
        let look = move || {
            let tree = watch::descendants(root, limit);
            if tree.len() > limit {
                return Some(Ending::TooManyProcesses { limit });
            }
            let memory_kb = tree.into_iter().chain([root]).map(watch::memory_kb).sum::<u64>();
            (memory_kb / 1024 > limit_mb).then_some(Ending::TooMuchMemory { limit_mb })
        };
        if let Ok(Some(ending)) = tokio::task::spawn_blocking(look).await {
            return ending;
        }
        if let Some(ending) = too_much_disk(disk).await {
            return ending;
        }
    }
}

async fn too_much_disk(limit: Option<&Arc<DiskLimit>>) -> Option<Ending> {
    let limit = Arc::clone(limit?);
    let measure = move || limit.is_exceeded().then_some(Ending::TooMuchDisk { limit_mb: limit.limit_mb });
    tokio::task::spawn_blocking(measure).await.ok()?
}
