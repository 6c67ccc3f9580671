//! The keepers' side. These processes have one thread, so they may fork freely.

#![allow(unsafe_code)]

use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{self, Pid, Signal};

use super::family::Family;
use super::wire::{self, FIRST_EXTRA_FD, Program, Reach, Report};
use crate::shell::sandbox::{self, Confined, Policy, Refusal};

/// How long processes get to clean up before they are killed.
const GRACE: Duration = Duration::from_millis(500);
/// When to give up on those that cannot be killed, such as root's.
const PATIENCE: Duration = Duration::from_secs(5);

/// Becomes the parent of keepers, never to return, if this process was started as that.
pub fn serve_if_keeper() {
    if std::env::args_os().next().is_some_and(|name| name == super::NAME) {
        std::process::exit(i32::from(fork_on_request().is_err()));
    }
}

fn fork_on_request() -> io::Result<()> {
    // Out of reach of Ctrl-C and of the terminal closing.
    process::setsid()?;
    close_inherited()?;
    // Without "aish" in the name, so that killing aish by name leaves the keepers to clean up.
    #[cfg(target_os = "linux")]
    rustix::thread::set_name(c"keeper")?;
    // SAFETY: stdin is the socket that aish passed, and nothing else here uses it.
    let requests = unsafe { UnixStream::from_raw_fd(0) };
    // SAFETY: ignoring a signal runs no code. The kernel then reaps keepers by itself.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    while let Ok(((), mut fds)) = wire::receive(&requests) {
        // SAFETY: there is no other thread, so the child's memory is consistent.
        if let Some(socket) = fds.pop().filter(|_| unsafe { libc::fork() } == 0) {
            rustix::stdio::dup2_stdin(io::stdout())?;
            return keep(&socket.into());
        }
    }
    Ok(())
}

/// What aish's own parent left open must not reach a confined block.
fn close_inherited() -> io::Result<()> {
    let names = std::fs::read_dir("/dev/fd")?.flatten().map(|entry| entry.file_name());
    let fds: Vec<RawFd> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for fd in fds.into_iter().filter(|fd| *fd > 2) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(fd) };
    }
    Ok(())
}

fn keep(socket: &UnixStream) -> io::Result<()> {
    process::setsid()?;
    let signals = catch_signals()?;
    let ((program, reach, policy), fds) = wire::receive::<(Program, Reach, Option<Policy>)>(socket)?;
    match start(&program, reach, policy.as_ref(), fds) {
        Ok(family) => {
            report(socket, &Report::Started { keeper: process::getpid().as_raw_pid() });
            watch(socket, &signals, family);
        }
        Err(refusal) => report(socket, &refusal),
    }
    Ok(())
}

fn start(
    program: &Program,
    reach: Reach,
    policy: Option<&Policy>,
    fds: Vec<OwnedFd>,
) -> Result<Family, Report> {
    let not_started = |cause: io::Error| Report::NotStarted(cause.to_string());
    let Confined { mut command, supervise } = match policy {
        None => Confined { command: Command::new(&program.path), supervise: None },
        Some(policy) => {
            sandbox::confined_command(&program.path, policy).map_err(|refusal| match refusal {
                Refusal::NoNamespaces => Report::NoNamespaces,
                Refusal::Unavailable(why) => Report::NotConfined(why),
            })?
        }
    };
    command.args(&program.args).env_clear().envs(program.env.iter().cloned());
    command.current_dir(&program.directory).process_group(0);
    connect(&mut command, fds).map_err(not_started)?;
    Family::adopt(reach).map_err(not_started)?;
    let child = command.spawn().map_err(not_started)?;
    // Without the thread, the calls that it would have allowed fail.
    _ = supervise.map(|supervise| std::thread::Builder::new().spawn(supervise));
    Ok(Family::new(Pid::from_child(&child)))
}

/// Gives the command its descriptors, and the terminal if its stdin is one.
fn connect(command: &mut Command, fds: Vec<OwnedFd>) -> io::Result<()> {
    let mut fds = fds.into_iter();
    let mut next = || fds.next().ok_or(io::ErrorKind::InvalidInput);
    let stdin = next()?;
    let terminal = stdin.is_terminal();
    if terminal {
        // The keeper leads the session, so that the shell's exit does not hang up on its children.
        process::ioctl_tiocsctty(&stdin)?;
    }
    command.stdin(stdin).stdout(next()?).stderr(next()?);
    let extra: Vec<OwnedFd> = fds.collect();
    let in_child = move || {
        for (fd, number) in extra.iter().zip(FIRST_EXTRA_FD..) {
            // SAFETY: the keeper has only a few low descriptors open, so `number` is free.
            if unsafe { libc::dup2(fd.as_raw_fd(), number) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
        if terminal {
            // SAFETY: neither disposition runs any code.
            let set_ttou = |disposition| unsafe { libc::signal(libc::SIGTTOU, disposition) };
            set_ttou(libc::SIG_IGN);
            rustix::termios::tcsetpgrp(io::stdin(), process::getpid())?;
            set_ttou(libc::SIG_DFL);
        }
        Ok(())
    };
    // SAFETY: the keeper has one thread, so any code may run between fork and exec.
    unsafe { command.pre_exec(in_child) };
    Ok(())
}

fn watch(socket: &UnixStream, mut signals: &UnixStream, mut family: Family) {
    let mut stopping: Option<Instant> = None;
    loop {
        let exited = family.reap();
        let alone = family.is_gone();
        if let Some(status) = exited {
            report(socket, &Report::Exited { status, alone });
        }
        match stopping.map(|since| since.elapsed()) {
            _ if alone => return,
            Some(waited) if waited > PATIENCE => return,
            Some(waited) if waited > GRACE => family.signal(Signal::KILL),
            _ => {}
        }

        // Only children announce their end; the rest of a process group has to be polled.
        let pause = match stopping {
            Some(_) => Some(Timespec { tv_sec: 0, tv_nsec: 10_000_000 }),
            None => (!family.has_children()).then_some(Timespec { tv_sec: 0, tv_nsec: 250_000_000 }),
        };
        let mut fds = [signals.as_fd(), socket.as_fd()].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        _ = rustix::event::poll(&mut fds[..if stopping.is_some() { 1 } else { 2 }], pause.as_ref());
        let hung_up = !fds[1].revents().is_empty();
        let mut caught = [0; 64];
        let count = signals.read(&mut caught).unwrap_or(0);
        let told_to_end = caught[..count].iter().any(|signal| i32::from(*signal) != libc::SIGCHLD);
        if stopping.is_none() && (hung_up || told_to_end) {
            stopping = Some(Instant::now());
            family.signal(Signal::TERM);
            family.signal(Signal::CONT);
        }
    }
}

/// aish may be gone, which `watch` finds out for itself.
fn report(mut socket: &UnixStream, report: &Report) {
    _ = serde_json::to_string(report).map(|line| socket.write_all(format!("{line}\n").as_bytes()));
}

/// Returns a socket that gets one byte, its number, for each signal.
fn catch_signals() -> io::Result<UnixStream> {
    static WRITER: AtomicI32 = AtomicI32::new(-1);
    extern "C" fn forward(signal: libc::c_int) {
        // SAFETY: `write` may be called from a handler, and reads the one byte given.
        unsafe { libc::write(WRITER.load(Ordering::Relaxed), [signal as u8].as_ptr().cast(), 1) };
    }
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    writer.set_nonblocking(true)?;
    WRITER.store(writer.into_raw_fd(), Ordering::Relaxed);
    for signal in [libc::SIGCHLD, libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        // SAFETY: the handler only writes to a descriptor that stays open.
        unsafe { libc::signal(signal, forward as extern "C" fn(libc::c_int) as libc::sighandler_t) };
    }
    Ok(reader)
}
