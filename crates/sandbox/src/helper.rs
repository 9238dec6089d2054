//! Our own binary, run twice over to give Landlock what bubblewrap has built in.
//!
//! The first run is a subreaper that stays outside the confinement and ends the whole tree. The
//! second confines itself and becomes the command.

use std::error::Error;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, getppid, setsid};

use crate::{HELPER_ARGUMENT, landlock, watch};

/// Stands where the first run has the server's pid.
const SECOND_RUN: &str = "inside";

pub fn run(arguments: &[OsString]) -> Result<i32, Box<dyn Error>> {
    match arguments {
        [run, access, program, arguments @ ..] if run == SECOND_RUN => confine(access, program, arguments),
        [server, rest @ ..] => supervise(server, rest),
        [] => Err("this is not a command for people".into()),
    }
}

fn confine(access: &OsString, program: &OsString, arguments: &[OsString]) -> Result<i32, Box<dyn Error>> {
    // Without a controlling terminal, it cannot type into the server's.
    setsid()?;
    SigSet::all().thread_unblock()?;
    landlock::restrict_self(&serde_json::from_slice(access.as_encoded_bytes())?)?;
    Err(format!("{}: {}", program.display(), Command::new(program).args(arguments).exec()).into())
}

fn supervise(server: &OsString, rest: &[OsString]) -> Result<i32, Box<dyn Error>> {
    let signals = SigSet::from_iter([Signal::SIGCHLD, Signal::SIGTERM]);
    signals.thread_block()?;
    prctl::set_child_subreaper(true)?;
    prctl::set_pdeathsig(Signal::SIGTERM)?;
    if *server != *getppid().to_string() {
        return Err("the server has gone".into());
    }
    let command = Command::new("/proc/self/exe").args([HELPER_ARGUMENT, SECOND_RUN]).args(rest).spawn()?;
    let command = Pid::from_raw(command.id().cast_signed());

    let mut code = None;
    while code.is_none() && signals.wait()? == Signal::SIGCHLD {
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(pid, status)) if pid == command => code = Some(status),
                Ok(WaitStatus::Signaled(pid, signal, _)) if pid == command => {
                    code = Some(128 + signal as i32)
                }
                Ok(WaitStatus::StillAlive) | Err(_) => break,
                Ok(_) => {}
            }
        }
    }
    // Orphans come to us, so this ends only when nothing is left.
    loop {
        let tree = watch::descendants(std::process::id(), usize::MAX);
        tree.iter().for_each(|pid| _ = kill(Pid::from_raw(pid.cast_signed()), Signal::SIGKILL));
        if waitpid(None, tree.is_empty().then_some(WaitPidFlag::WNOHANG)).is_err() {
            return Ok(code.unwrap_or(128 + Signal::SIGKILL as i32));
        }
    }
}
