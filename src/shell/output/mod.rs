//! A script's output, in bounded memory and disk however much there is.

mod live;
mod log;
mod screen;
mod trim;

pub use live::Live;
pub use log::{Log, Logs};
pub use trim::{Limits, Trimmed, Trimmer};

use crate::support::text;

/// The line that stands for bytes that were dropped.
fn gap(bytes: u64) -> String {
    format!("\n{}\n", crate::prompt!("shell/left-out", amount = text::size(bytes)))
}

/// Drops the partial line that a cut left at the start, unless there is no other.
fn from_line_start(bytes: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', bytes).map(|end| &bytes[end + 1..]).filter(|rest| !rest.is_empty()).unwrap_or(bytes)
}

/// The last bytes of a stream.
struct Tail {
    bytes: Vec<u8>,
    keep: usize,
    dropped_bytes: u64,
    dropped_lines: u64,
}

impl Tail {
    fn new(keep: usize) -> Self {
        Self { bytes: Vec::new(), keep, dropped_bytes: 0, dropped_lines: 0 }
    }

    fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        // Waiting for twice the size moves each byte at most once.
        if self.bytes.len() > 2 * self.keep {
            let excess = self.bytes.len() - self.keep;
            self.dropped_lines += memchr::memchr_iter(b'\n', &self.bytes[..excess]).count() as u64;
            self.dropped_bytes += excess as u64;
            self.bytes.drain(..excess);
        }
    }

    /// What was kept, after a line that says how much was not.
    fn marked(&self) -> Vec<u8> {
        if self.dropped_bytes == 0 {
            return self.bytes.clone();
        }
        let kept = from_line_start(&self.bytes);
        [gap(self.dropped_bytes + (self.bytes.len() - kept.len()) as u64).as_bytes(), kept].concat()
    }
}
