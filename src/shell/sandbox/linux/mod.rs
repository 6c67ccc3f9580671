//! Linux. Landlock and seccomp confine a block on their own. Namespaces, where they are allowed, add a
//! private loopback and read-only mounts, which also stop `chmod` and `touch`.

#![allow(unsafe_code)]

mod files;
mod namespaces;
mod signals;
mod syscalls;

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use landlock::RulesetStatus;
use rustix::thread::{self, CapabilitySet};

use super::{Confined, Policy, Refusal};
use crate::shell::keeper::wire;

/// The version of Landlock that this kernel has, and what came with each.
#[derive(Clone, Copy)]
struct Landlock(i32);

impl Landlock {
    fn of_this_kernel(policy: &Policy) -> Self {
        const VERSION: libc::c_uint = 1;
        // SAFETY: with this flag the call reads no memory and only returns a number.
        let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION) };
        Self(version.clamp(0, policy.newest_landlock.into()) as i32)
    }

    fn allows_renames(self) -> bool {
        self.0 >= 2
    }

    fn stops_truncation(self) -> bool {
        self.0 >= 3
    }

    fn stops_signals(self) -> bool {
        self.0 >= 6
    }

    fn stops_unix_sockets(self) -> bool {
        self.0 >= 9
    }
}

/// Called in a keeper, which enters the namespaces itself. The rest binds only its child.
pub fn confined_command(program: &OsStr, policy: &Policy) -> Result<Confined, Refusal> {
    let landlock = Landlock::of_this_kernel(policy);
    if !landlock.allows_renames() {
        let why = "the sandbox needs Linux 5.19 or later with Landlock switched on, which this system lacks";
        return Err(Refusal::Unavailable(why.to_owned()));
    }
    if policy.namespaces {
        namespaces::enter(policy).map_err(|_| Refusal::NoNamespaces)?;
    } else if !landlock.stops_truncation() {
        return Err(Refusal::Unavailable(
            "the sandbox needs user namespaces, or Linux 6.2 or later".to_owned(),
        ));
    }
    let unavailable = |error| Refusal::Unavailable(format!("the sandbox cannot be set up: {error}"));
    let mut ruleset = Some(files::ruleset(policy, landlock.0.into()).map_err(unavailable)?);
    let filter = syscalls::Filter::new(policy, landlock).map_err(unavailable)?;

    let (from_child, to_keeper) = UnixStream::pair().map_err(unavailable)?;
    let in_child = move || {
        drop_capabilities()?;
        let status =
            ruleset.take().map(|ruleset| ruleset.restrict_self()).transpose().map_err(io::Error::other)?;
        if status.is_none_or(|status| status.ruleset == RulesetStatus::NotEnforced) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        filter.install()?.map_or(Ok(()), |listener| wire::send(&to_keeper, &(), &[listener.as_fd()]))
    };
    let mut command = Command::new(program);
    // SAFETY: the keeper has one thread, so any code may run between fork and exec.
    unsafe { command.pre_exec(in_child) };
    let supervise = move || {
        if let Some(listener) = wire::receive::<()>(&from_child).ok().and_then(|((), mut fds)| fds.pop()) {
            signals::supervise(&listener);
        }
    };
    Ok(Confined { command, supervise: (!landlock.stops_signals()).then(|| Box::new(supervise) as _) })
}

/// Root keeps its say over files, within the rules, and loses the rest. No program can bring it back.
fn drop_capabilities() -> io::Result<()> {
    thread::set_no_new_privs(true)?;
    let over_files = CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
    let mut sets = thread::capabilities(None)?;
    sets.permitted &= over_files | CapabilitySet::NET_BIND_SERVICE;
    sets.effective &= sets.permitted;
    sets.inheritable = CapabilitySet::empty();
    Ok(thread::set_capabilities(None, sets)?)
}

/// The result of a raw system call.
fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
