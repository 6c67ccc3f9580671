//! Ctrl-C stops the current action. Being told to quit, or losing the terminal, stops aish.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::terminal::Terminal;
use crate::support::user::{Level, User};

/// How long an action gets to wind down when aish must quit. Whatever it leaves is safe to resume.
pub const GRACE: Duration = Duration::from_secs(5);

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Signal,
    terminal: Arc<Terminal>,
    /// The exit status, once aish must quit.
    quit: Option<u8>,
}

impl Signals {
    pub fn listen(terminal: Arc<Terminal>) -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hangup: signal(SignalKind::hangup())?,
            terminal,
            quit: None,
        })
    }

    /// Runs an action, cancelling it on any signal. `None` if aish must quit and it would not end.
    pub async fn guard<T>(
        &mut self,
        cancel: CancellationToken,
        action: impl Future<Output = T>,
    ) -> Option<T> {
        tokio::pin!(action);
        while self.quit.is_none() {
            tokio::select! {
                biased;
                outcome = &mut action => return Some(outcome),
                () = self.until_any() => cancel.cancel(),
            }
        }
        tokio::time::timeout(GRACE, action).await.ok()
    }

    pub fn is_quitting(&self) -> bool {
        self.quit.is_some()
    }

    /// Waits until aish must quit, passing over Ctrl-C.
    pub async fn must_quit(&mut self) {
        while self.quit.is_none() {
            self.until_any().await;
        }
    }

    /// Waits for any signal, Ctrl-C included.
    pub async fn until_any(&mut self) {
        self.quit = tokio::select! {
            _ = self.interrupt.recv() => None,
            _ = self.terminate.recv() => Some(143),
            _ = self.hangup.recv() => Some(129),
            _ = self.terminal.closed() => Some(0),
        };
    }

    /// The exit status of a run that would otherwise end with `status`.
    pub fn exit_status(&self, status: u8) -> u8 {
        match (self.quit, self.terminal.write_error()) {
            (Some(signalled @ 1..), _) => signalled,
            (_, Some(io::ErrorKind::BrokenPipe)) => 0,
            (_, Some(error)) => {
                self.terminal.notice(Level::Error, &format!("cannot write to stdout: {error}"));
                1
            }
            (_, None) => status,
        }
    }
}
