//! Ctrl-C stops the current action. Being told to quit, or losing the terminal, stops aish.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::terminal::Terminal;

/// How long an action gets to wind down when aish must quit. Whatever it leaves is safe to resume.
const GRACE: Duration = Duration::from_secs(5);

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Signal,
    terminal: Arc<Terminal>,
    /// The exit status, once aish must quit.
    pub quit: Option<u8>,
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
                () = self.next() => cancel.cancel(),
            }
        }
        tokio::time::timeout(GRACE, action).await.ok()
    }

    /// Waits until aish must quit, passing over Ctrl-C.
    pub async fn must_quit(&mut self) {
        while self.quit.is_none() {
            self.next().await;
        }
    }

    async fn next(&mut self) {
        self.quit = tokio::select! {
            _ = self.interrupt.recv() => None,
            _ = self.terminate.recv() => Some(143),
            _ = self.hangup.recv() => Some(129),
            error = self.terminal.closed() => Some(u8::from(error != io::ErrorKind::BrokenPipe)),
        };
    }
}
