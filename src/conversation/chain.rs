//! Fingerprints of what went into a reply.

use sha2::{Digest, Sha256};

use super::Exchange;

/// A fingerprint of a sequence of texts. Extending it costs only the new text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Chain([u8; 16]);

impl Chain {
    /// Line endings and surrounding space do not count: editors change them unasked.
    #[must_use]
    pub fn then(self, text: &str) -> Self {
        let mut hash = Sha256::new_with_prefix(self.0);
        let mut rest = text.trim().as_bytes();
        while let Some(at) = memchr::memchr(b'\r', rest) {
            hash.update(&rest[..at]);
            rest = &rest[at + 1..];
        }
        hash.update(rest);
        let mut next = Self::default();
        next.0.copy_from_slice(&hash.finalize()[..16]);
        next
    }

    /// With one more exchange of history.
    #[must_use]
    pub fn after(self, exchange: &Exchange) -> Self {
        self.then(&exchange.message.for_model()).then(exchange.reply.as_ref().map_or("", |reply| &reply.text))
    }

    pub fn of(text: &str) -> Self {
        Self::default().then(text)
    }

    /// As it is recorded in front matter.
    pub fn hex(self) -> String {
        format!("{:016x}", u128::from_be_bytes(self.0) as u64)
    }
}
