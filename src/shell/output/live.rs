//! Output on its way to the front end, thinned out when it floods.

use encoding_rs::{Decoder, UTF_8};

use super::Tail;
use crate::shell::OnOutput;

/// This much passes at once, so ordinary output is shown whole.
const BURST: usize = 32 << 10;
/// About this much more passes on each tick.
const PER_TICK: usize = 2 << 10;

pub struct Live<'a> {
    show: OnOutput<'a>,
    decoder: Decoder,
    allowance: usize,
    held: Tail,
}

impl<'a> Live<'a> {
    pub fn new(show: OnOutput<'a>) -> Self {
        let decoder = UTF_8.new_decoder_without_bom_handling();
        Self { show, decoder, allowance: BURST, held: Tail::new(PER_TICK) }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (now, later) = bytes.split_at(bytes.len().min(self.allowance));
        self.allowance -= now.len();
        self.send(now);
        self.held.push(later);
    }

    /// Shows the latest of what was held back.
    pub fn tick(&mut self) {
        if self.held.bytes.is_empty() {
            self.allowance = BURST.min(self.allowance + PER_TICK);
        } else {
            let held = std::mem::replace(&mut self.held, Tail::new(PER_TICK));
            self.send(&held.marked());
        }
    }

    fn send(&mut self, bytes: &[u8]) {
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0));
        _ = self.decoder.decode_to_string(bytes, &mut text, false);
        if !text.is_empty() {
            (self.show)(&text);
        }
    }
}
