//! Confines this process with Landlock for files and signals, and seccomp for sockets.

use std::collections::BTreeMap;
use std::error::Error;

use caps::CapSet;
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::Access;

/// Linux 6.2. Before it, any file could be truncated.
const REQUIRED: ABI = ABI::V3;
/// Linux 6.12, which also keeps signals inside.
const WANTED: ABI = ABI::V6;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

pub fn restrict_self(access: &Access) -> Result<(), Box<dyn Error>> {
    // The helper finds the tree through this file.
    std::fs::metadata("/proc/thread-self/children")?;
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(REQUIRED))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(WANTED))?
        .scope(Scope::from_all(WANTED))?
        .create()?
        .add_rules(path_beneath_rules(&access.readable, AccessFs::from_read(WANTED)))?
        // Other processes' environment and memory stay closed: Landlock forbids tracing outside its domain.
        .add_rules(path_beneath_rules(["/proc"], AccessFs::from_read(WANTED)))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::from_all(WANTED)))?
        .add_rules(path_beneath_rules(&access.writable, AccessFs::from_all(WANTED)))?
        .restrict_self()?;
    // Landlock has set `no_new_privs`, so root does not get these back when it runs a program.
    for set in [CapSet::Effective, CapSet::Inheritable, CapSet::Permitted] {
        caps::clear(None, set)?;
    }
    seccompiler::apply_filter(&no_sockets()?)?;
    Ok(())
}

fn no_sockets() -> Result<BpfProgram, Box<dyn Error>> {
    /// On x86-64, each call has a second number with this bit set.
    const X32: i64 = 0x4000_0000;

    // A connected pair of streams is harmless and common. A datagram socket can be pointed elsewhere.
    let is_type = |kind: i32| {
        SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(0xf), kind as u64)
    };
    let datagrams = vec![
        SeccompRule::new(vec![is_type(libc::SOCK_DGRAM)?])?,
        SeccompRule::new(vec![is_type(libc::SOCK_RAW)?])?,
    ];
    let denied =
        [(libc::SYS_socket, vec![]), (libc::SYS_io_uring_setup, vec![]), (libc::SYS_socketpair, datagrams)];
    let rules: BTreeMap<_, _> =
        denied.into_iter().flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]).collect();
    let refuse = SeccompAction::Errno(libc::EACCES as u32);
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
        .try_into()?)
}
