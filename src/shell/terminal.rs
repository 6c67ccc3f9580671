//! Lends the user's terminal to a script through a pseudo-terminal, so that its output is seen here too.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, Termios};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::signal::unix::{SignalKind, signal};

use super::running::watched;

/// The terminal, in raw mode until this is dropped.
pub struct Relay {
    screen: File,
    keyboard: AsyncFd<OwnedFd>,
    master: AsyncFd<OwnedFd>,
    restore: Termios,
}

impl Relay {
    /// Returns the relay, the script's terminal, and where its output arrives.
    /// Fails unless aish is in the foreground of a terminal.
    pub fn open() -> io::Result<(Self, OwnedFd, OwnedFd)> {
        let screen = File::from(open(c"/dev/tty")?);
        if termios::tcgetpgrp(&screen)? != rustix::process::getpgrp() {
            return Err(io::ErrorKind::NotConnected.into());
        }
        // macOS can wait on a terminal only under its own name.
        let by_name = |_| watched(open(&termios::ttyname(io::stderr(), Vec::new())?)?);
        let keyboard = watched(open(c"/dev/tty")?).or_else(by_name)?;

        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let slave = open(&pty::ptsname(&master, Vec::new())?)?;
        let restore = termios::tcgetattr(&screen)?;
        termios::tcsetattr(&slave, OptionalActions::Now, &restore)?;

        let output = master.try_clone()?;
        let mut raw = restore.clone();
        raw.make_raw();
        let relay = Self { screen, keyboard, master: watched(master)?, restore };
        relay.resize();
        termios::tcsetattr(&relay.screen, OptionalActions::Now, &raw)?;
        Ok((relay, slave, output))
    }

    pub fn show(&self, bytes: &[u8]) {
        _ = (&self.screen).write_all(bytes);
    }

    /// Passes on keys and changes of size. Returns when the user's terminal has closed.
    pub async fn forward(&self) -> io::Result<()> {
        let mut resized = signal(SignalKind::window_change())?;
        let mut buffer = [0; 4096];
        loop {
            let read =
                self.keyboard.async_io(Interest::READABLE, |fd| Ok(rustix::io::read(fd, &mut buffer)?));
            tokio::select! {
                _ = resized.recv() => self.resize(),
                count = read => match count? {
                    0 => return Ok(()),
                    count => self.type_in(&buffer[..count]).await,
                },
            }
        }
    }

    /// Keys that the script has stopped taking are dropped.
    async fn type_in(&self, mut keys: &[u8]) {
        while !keys.is_empty()
            && let Ok(count) =
                self.master.async_io(Interest::WRITABLE, |fd| Ok(rustix::io::write(fd, keys)?)).await
        {
            keys = &keys[count..];
        }
    }

    fn resize(&self) {
        _ = termios::tcgetwinsize(&self.screen).and_then(|size| termios::tcsetwinsize(&self.master, size));
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        _ = termios::tcsetattr(&self.screen, OptionalActions::Now, &self.restore);
    }
}

fn open(path: &std::ffi::CStr) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?)
}
