//! The processes that one keeper answers for.

use std::io;

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::Reach;
use crate::shell::processes::descendants;

pub struct Family {
    /// The program, which leads a process group.
    leader: Pid,
    has_children: bool,
    /// Once a group is empty, its number may go to a stranger.
    group_gone: bool,
}

impl Family {
    /// Makes orphans this process's children, so that a daemon cannot slip away. Only Linux can.
    pub fn adopt(reach: Reach) -> io::Result<()> {
        if reach == Reach::Descendants {
            #[cfg(target_os = "linux")]
            process::set_child_subreaper(Some(process::getpid()))?;
        }
        Ok(())
    }

    pub fn new(leader: Pid) -> Self {
        Self { leader, has_children: true, group_gone: false }
    }

    /// Collects the children that have ended. Returns the leader's status if it is one of them.
    pub fn reap(&mut self) -> Option<i32> {
        let mut exited = None;
        loop {
            match process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                // After Ctrl-Z there is no job control to go back to.
                Ok(Some((_, status))) if status.stopping_signal() == Some(libc::SIGTSTP) => {
                    self.signal(Signal::CONT);
                }
                Ok(Some((pid, status))) if pid == self.leader => {
                    exited = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                other => {
                    self.has_children = other.is_ok();
                    self.group_gone |= process::test_kill_process_group(self.leader) == Err(Errno::SRCH);
                    return exited;
                }
            }
        }
    }

    pub fn has_children(&self) -> bool {
        self.has_children
    }

    pub fn is_gone(&self) -> bool {
        !self.has_children && self.group_gone
    }

    pub fn signal(&self, signal: Signal) {
        let descendants = descendants();
        if !self.group_gone {
            _ = process::kill_process_group(self.leader, signal);
        }
        for pid in descendants.into_iter().filter(|pid| process::getpgid(Some(*pid)) != Ok(self.leader)) {
            _ = process::kill_process(pid, signal);
        }
    }
}
