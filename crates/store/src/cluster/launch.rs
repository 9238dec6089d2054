//! Starts Postgres's programs as the right user, in a way that ties their life to ours.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::unistd::{Uid, User};
use tokio::process::Command;

use super::{Error, POLL, Programs};

/// A Postgres whose server was killed shuts down by itself, which takes a checkpoint.
const PREDECESSOR_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Launcher {
    programs: Programs,
    /// Set when we are root, which Postgres refuses to be.
    user: Option<User>,
    /// The cluster's folder, open and locked. Every Postgres process inherits it, so the lock is
    /// free only when the last of them is gone.
    locked_folder: Arc<File>,
    folder: PathBuf,
}

impl Launcher {
    /// Waits until no earlier Postgres is left in `folder`.
    pub async fn new(programs: Programs, folder: &Path) -> Result<Self, Error> {
        let find = |name| User::from_name(name).ok().flatten();
        let user = match Uid::effective().is_root() {
            true => Some(find("postgres").or_else(|| find("nobody")).ok_or(Error::NoUser)?),
            false => None,
        };
        let locked_folder = Arc::new(File::open(folder)?);
        let freed = async {
            while locked_folder.try_lock().is_err() {
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::time::timeout(PREDECESSOR_TIMEOUT, freed)
            .await
            .map_err(|_| Error::StillRunning(folder.to_owned()))?;

        // The other user may not be able to walk down to the folder, as under /root. The inherited
        // descriptor takes it straight there, and no permission has to be loosened.
        let by_descriptor = PathBuf::from(format!("/proc/self/fd/{}", locked_folder.as_raw_fd()));
        let seen_as =
            if user.is_some() && by_descriptor.exists() { by_descriptor } else { folder.to_owned() };
        let launcher = Self { programs, user, locked_folder, folder: seen_as };
        launcher.hand_over(folder)?;
        Ok(launcher)
    }

    /// The cluster's folder, as Postgres's programs reach it.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes `path` private to the user that Postgres runs as.
    pub fn hand_over(&self, path: &Path) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
        self.user
            .iter()
            .try_for_each(|user| std::os::unix::fs::chown(path, Some(user.uid.into()), Some(user.gid.into())))
    }

    #[expect(unsafe_code, reason = "`pre_exec` is the only hook between fork and exec")]
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.folder.join(program));
        // Its own process group keeps Ctrl-C from stopping it before we have drained.
        command.env_clear().env("LC_ALL", "C").current_dir("/").stdin(Stdio::null()).process_group(0);
        if let Some(user) = &self.user {
            command.uid(user.uid.into()).gid(user.gid.into());
        }
        let folder = Arc::clone(&self.locked_folder);
        let prepare = move || {
            fcntl(&folder, FcntlArg::F_SETFD(FdFlag::empty()))?;
            // It fires when the spawning thread ends, so the binary's runtime keeps all its threads.
            #[cfg(target_os = "linux")]
            nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGINT)?;
            Ok(())
        };
        // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(prepare) };
        command
    }
}
