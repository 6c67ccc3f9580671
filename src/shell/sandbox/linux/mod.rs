//! Linux. Landlock and seccomp confine a block on their own. Namespaces, where they are allowed, add a
//! private loopback and read-only mounts, which also stop `chmod` and `touch`.

#![allow(unsafe_code)]

mod files;
mod namespaces;
mod syscalls;

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use landlock::RulesetStatus;
use rustix::thread::{self, CapabilitySet};

use super::{Policy, Refusal};

/// The version of Landlock that this kernel has, and what came with each.
#[derive(Clone, Copy)]
struct Landlock(i64);

impl Landlock {
    fn of_this_kernel() -> Self {
        const VERSION: libc::c_uint = 1;
        // SAFETY: with this flag the call reads no memory and only returns a number.
        Self(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION) })
    }

    fn allows_renames(self) -> bool {
        self.0 >= 2
    }

    fn stops_truncation(self) -> bool {
        self.0 >= 3
    }

    fn stops_unix_sockets(self) -> bool {
        self.0 >= 9
    }
}

/// Called in a keeper, which enters the namespaces itself. The rest binds only its child.
pub fn confined_command(program: &OsStr, policy: &Policy) -> Result<Command, Refusal> {
    let landlock = Landlock::of_this_kernel();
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
    let mut ruleset = Some(files::ruleset(policy).map_err(unavailable)?);
    let filter = syscalls::Filter::new(policy, landlock).map_err(unavailable)?;

    let in_child = move || {
        drop_capabilities()?;
        let status =
            ruleset.take().map(|ruleset| ruleset.restrict_self()).transpose().map_err(io::Error::other)?;
        if status.is_none_or(|status| status.ruleset == RulesetStatus::NotEnforced) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        filter.install()
    };
    let mut command = Command::new(program);
    // SAFETY: the keeper has one thread, so any code may run between fork and exec.
    unsafe { command.pre_exec(in_child) };
    Ok(command)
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
