//! A started script: its keeper, and its output as it comes.

use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::io::Errno;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::time::Instant;

use super::keeper::{Exit, Keeper};
use super::output::{Limits, Log, Logs, Trimmer};

const TICK: Duration = Duration::from_millis(100);
/// More than a pipe or a terminal holds, so it covers all that was written before an exit.
const MOST_BUFFERED: usize = 1 << 20;

pub enum Step<'a> {
    Output(&'a [u8]),
    /// Time has passed.
    Tick,
    /// The shell has ended. Some of its output may be unread.
    Exited(Exit),
    /// All that it started has ended too.
    Gone,
}

pub struct Running {
    pub keeper: Keeper,
    pub trimmer: Trimmer,
    pub log: Log,
    output: Option<AsyncFd<OwnedFd>>,
    buffer: Vec<u8>,
    next_tick: Instant,
}

impl Running {
    pub fn new(keeper: Keeper, output: OwnedFd, lines: usize, logs: Logs) -> io::Result<Self> {
        Ok(Self {
            keeper,
            trimmer: Trimmer::new(Limits::block(lines)),
            log: Log::new(logs),
            output: Some(watched(output)?),
            buffer: vec![0; 64 << 10],
            next_tick: Instant::now() + TICK,
        })
    }

    /// Safe to cancel.
    pub async fn step(&mut self) -> Step<'_> {
        loop {
            let read = async {
                let Some(output) = &self.output else { return std::future::pending().await };
                output
                    .async_io(Interest::READABLE, |fd| Ok(rustix::io::read(fd, &mut self.buffer[..])?))
                    .await
            };
            tokio::select! {
                biased;
                exit = self.keeper.exit() => return exit.map_or(Step::Gone, Step::Exited),
                () = tokio::time::sleep_until(self.next_tick) => {
                    self.next_tick = Instant::now() + TICK;
                    self.log.tick();
                    return Step::Tick;
                }
                read = read => match read {
                    Ok(count @ 1..) => return Step::Output(self.record(count)),
                    _ => self.output = None,
                },
            }
        }
    }

    /// Takes the output that is already there, without waiting for children that hold the pipe.
    pub fn drain(&mut self, mut show: impl FnMut(&[u8])) {
        let mut taken = 0;
        while let Some(output) = self.output.as_ref().filter(|_| taken < MOST_BUFFERED) {
            match rustix::io::read(output, &mut self.buffer[..]) {
                Ok(count @ 1..) => {
                    show(self.record(count));
                    taken += count;
                }
                Err(Errno::INTR) => {}
                _ => break,
            }
        }
    }

    fn record(&mut self, count: usize) -> &[u8] {
        let bytes = &self.buffer[..count];
        self.trimmer.push(bytes);
        self.log.push(bytes);
        bytes
    }
}

/// Makes a descriptor non-blocking and registers it with the runtime.
pub fn watched(fd: OwnedFd) -> io::Result<AsyncFd<OwnedFd>> {
    rustix::io::ioctl_fionbio(&fd, true)?;
    #[allow(unsafe_code)]
    // SAFETY: an `OwnedFd` stays open, and the same, for as long as it is owned.
    Ok(unsafe { AsyncFd::register(fd) }?)
}
