//! Runs a test as on different systems: as root or not, with namespaces or without, on old Landlock or new.
//!
//! A thread's user and seccomp filter pass to the programs that it starts, and affect no other test.

#![allow(clippy::print_stdout)]

use rustix::process::{Gid, Uid};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::harness::{BINARY, World};

const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug)]
pub struct System {
    pub namespaces: bool,
    /// Landlock as of Linux 6.2, which stops neither signals nor sockets.
    pub old: bool,
    as_nobody: bool,
}

pub fn everywhere(test: impl Fn(&mut World, System) + Sync) {
    let users: &[bool] = if rustix::process::geteuid().is_root() { &[false, true] } else { &[false] };
    for &as_nobody in users {
        for (namespaces, old) in [(true, false), (false, false), (true, true), (false, true)] {
            on(System { namespaces, old, as_nobody }, &test);
        }
    }
}

fn on(system: System, test: &(impl Fn(&mut World, System) + Sync)) {
    let run = || {
        if system.as_nobody {
            rustix::thread::set_thread_groups(&[]).unwrap();
            rustix::thread::set_thread_gid(Gid::from_raw(NOBODY)).unwrap();
            rustix::thread::set_thread_uid(Uid::from_raw(NOBODY)).unwrap();
            if std::fs::metadata(BINARY).is_err() {
                return println!("skipped {system:?}: that user cannot reach the binary");
            }
        }
        let mut world = World::new();
        if !system.namespaces {
            refuse(libc::SYS_unshare, libc::EPERM);
        } else if world.program("bash", &["-c", "unshare -rmn true"]).run().status != 0 {
            return println!("skipped {system:?}: this system allows no user namespaces");
        }
        if system.old {
            world.env.insert("AISH_TEST_LANDLOCK".into(), "3".into());
        }
        test(&mut world, system);
    };
    let named = std::thread::Builder::new().name(format!("{system:?}"));
    std::thread::scope(|scope| named.spawn_scoped(scope, run).unwrap().join().unwrap());
}

/// Makes a system call fail for this thread and all that it starts, as a container's runtime would.
pub fn refuse(call: libc::c_long, errno: i32) {
    let (otherwise, refused) = (SeccompAction::Allow, SeccompAction::Errno(errno as u32));
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new([(call, Vec::new())].into(), otherwise, refused, architecture).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}
