//! Before Linux 6.12, Landlock does not stop signals. There seccomp holds each one while the keeper
//! checks that it is for one of the block's own processes.

use std::os::fd::{AsRawFd, OwnedFd};
use std::{io, iter, mem};

use rustix::process::{self, Pid};

use super::checked;
use crate::shell::processes::{descendants, parent_of};

/// Each takes its target as the first argument, where the block cannot change it after the check.
pub const CALLS: [libc::c_long; 5] = [
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

/// Answers for as long as the keeper lives.
pub fn supervise(listener: &OwnedFd) {
    let call = |request, data: *mut libc::c_void| {
        // SAFETY: both callers pass the structure that their request reads or fills.
        checked(unsafe { libc::ioctl(listener.as_raw_fd(), request, data) }.into())
    };
    loop {
        // SAFETY: it holds only numbers, and the kernel wants them zeroed.
        let mut held: libc::seccomp_notif = unsafe { mem::zeroed() };
        match call(libc::SECCOMP_IOCTL_NOTIF_RECV, (&raw mut held).cast()) {
            Ok(_) => {}
            // The sender was killed or interrupted meanwhile.
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::Interrupted) => {
                continue;
            }
            Err(_) => return,
        }
        let mut answer = libc::seccomp_notif_resp { id: held.id, val: 0, error: -libc::EPERM, flags: 0 };
        if is_own(held.pid as i32, held.data.args[0] as i32) {
            (answer.error, answer.flags) = (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
        }
        _ = call(libc::SECCOMP_IOCTL_NOTIF_SEND, (&raw mut answer).cast());
    }
}

/// `target` is as for `kill`: a process, minus a group, 0 for the sender's group, or -1 for everything.
fn is_own(sender: i32, target: i32) -> bool {
    let keeper = process::getpid();
    let group = match target {
        1.. => {
            let Some(pid) = Pid::from_raw(target) else { return false };
            let is_gone = process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH);
            return is_gone
                || iter::successors(parent_of(pid), |pid| parent_of(*pid)).any(|pid| pid == keeper);
        }
        0 => process::getpgid(Pid::from_raw(sender)).ok(),
        -1 => None,
        _ => target.checked_neg().and_then(Pid::from_raw),
    };
    group.is_some_and(|group| {
        group != keeper && descendants().into_iter().any(|pid| process::getpgid(Some(pid)) == Ok(group))
    })
}
