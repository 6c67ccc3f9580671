//! Every program runs under a keeper: a small process that confines it, reports its exit, and ends
//! all that it started once aish hangs up. The kernel hangs up for aish even after `kill -9`.
//!
//! Keepers are forked from one fresh copy of this binary, so starting one costs the same however much
//! memory aish holds, and none of them ever holds aish's keys.

mod family;
mod serve;
pub mod wire;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

pub use serve::serve_if_keeper;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::net::unix::pipe;
use wire::Report;
pub use wire::{FIRST_EXTRA_FD, Program, Reach};

use super::Error;
use super::sandbox::{self, Policy};
use crate::support::sync::lock;

/// The name that this binary is started under to make keepers.
const NAME: &str = "aish-keeper";

/// aish's end of one keeper. Dropping it ends the program and all that it started.
pub struct Keeper {
    reports: Lines<BufReader<tokio::net::UnixStream>>,
    pub pid: i32,
}

/// The program has ended, `alone` if it left nothing running.
pub struct Exit {
    pub status: i32,
    pub alone: bool,
}

impl Keeper {
    /// `fds` are the program's stdin, stdout and stderr, then any from [`FIRST_EXTRA_FD`] up.
    pub async fn start(
        program: &Program,
        fds: &[BorrowedFd<'_>],
        reach: Reach,
        mut policy: Option<Policy>,
    ) -> Result<Self, Error> {
        loop {
            let socket = fork_keeper()?;
            wire::send(&socket, &(program, reach, &policy), fds)?;
            socket.set_nonblocking(true)?;
            let reports = BufReader::new(tokio::net::UnixStream::from_std(socket)?).lines();
            let mut keeper = Self { reports, pid: 0 };
            let cause = match (keeper.report().await, &mut policy) {
                (Some(Report::Started { keeper: pid }), _) => return Ok(Self { pid, ..keeper }),
                (Some(Report::NoNamespaces), Some(policy)) if policy.namespaces => {
                    sandbox::give_up_namespaces(policy);
                    continue;
                }
                (Some(Report::NotConfined(why)), _) => return Err(Error::Sandbox(why)),
                (Some(Report::NotStarted(cause)), _) => cause,
                _ => "the process that starts it was killed".to_owned(),
            };
            return Err(Error::Start { program: program.path.display().to_string(), cause });
        }
    }

    /// The program's exit, and after that `None` once nothing is left. Safe to cancel.
    pub async fn exit(&mut self) -> Option<Exit> {
        match self.report().await? {
            Report::Exited { status, alone } => Some(Exit { status, alone }),
            _ => None,
        }
    }

    /// Asks everything to end, and kills what has not after a moment.
    pub fn stop(&mut self) {
        _ = rustix::net::shutdown(self.reports.get_ref().get_ref(), rustix::net::Shutdown::Write);
    }

    async fn report(&mut self) -> Option<Report> {
        serde_json::from_str(&self.reports.next_line().await.ok()??).ok()
    }
}

fn fork_keeper() -> io::Result<UnixStream> {
    static PARENT: Mutex<Option<(UnixStream, Child)>> = Mutex::new(None);
    let (ours, theirs) = UnixStream::pair()?;
    let mut parent = lock(&PARENT);
    if let Some((socket, process)) = &mut *parent {
        if wire::send(socket, &(), &[theirs.as_fd()]).is_ok() {
            return Ok(ours);
        }
        _ = process.try_wait();
    }
    let (socket, stdin) = UnixStream::pair()?;
    // This path still works after an upgrade has replaced the binary.
    let binary = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(binary);
    command.arg0(NAME).env_clear().current_dir("/");
    let process = command.stdin(OwnedFd::from(stdin)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    wire::send(&parent.insert((socket, process)).0, &(), &[theirs.as_fd()])?;
    Ok(ours)
}

/// An unconfined child that ends, with all that it started, when this is dropped or aish dies.
pub struct Tethered(Keeper);

impl Tethered {
    /// Returns the child, and pipes to its stdin and from its stdout and stderr.
    pub async fn spawn(
        program: &Program,
    ) -> Result<(Self, pipe::Sender, pipe::Receiver, pipe::Receiver), Error> {
        let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
        let fds = [stdin.0.as_fd(), stdout.1.as_fd(), stderr.1.as_fd()];
        let keeper = Keeper::start(program, &fds, Reach::Descendants, None).await?;
        Ok((
            Self(keeper),
            pipe::Sender::from_owned_fd(stdin.1.into())?,
            pipe::Receiver::from_owned_fd(stdout.0.into())?,
            pipe::Receiver::from_owned_fd(stderr.0.into())?,
        ))
    }

    /// The exit status, or 128 plus a signal; `None` if it was already given. Safe to cancel.
    pub async fn wait(&mut self) -> Option<i32> {
        self.0.exit().await.map(|exit| exit.status)
    }

    /// Ends the child and waits until nothing of it is left.
    pub async fn stop(mut self) {
        self.0.stop();
        while self.wait().await.is_some() {}
    }
}
