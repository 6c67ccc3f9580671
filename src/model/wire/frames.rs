//! Finds the JSON events in a response: server-sent events, JSON lines, or one plain JSON body.

use std::collections::VecDeque;

use futures_util::stream::{self, Stream};
use reqwest::Response;
use serde::de::IgnoredAny;

use crate::model::error::{Failure, Fault};

const MAX_EVENT_BYTES: usize = 32 << 20;

/// Each item is the text of one JSON object, on one line.
pub fn frames(response: Response) -> impl Stream<Item = Result<String, Failure>> + Send + 'static {
    stream::unfold((response, Framer::default()), |(mut response, mut framer)| async move {
        while framer.ready.is_empty() && !framer.ended {
            match response.chunk().await {
                Ok(Some(chunk)) => framer.push(&chunk),
                Ok(None) => framer.finish(),
                Err(error) => framer.fail(Failure::transport(&error)),
            }
        }
        framer.ready.pop_front().map(|frame| (frame, (response, framer)))
    })
}

#[derive(Default)]
struct Framer {
    line: Vec<u8>,
    after_return: bool,
    /// The lines so far of an event that takes several.
    data: String,
    /// Whether those lines are bare JSON rather than `data:` fields.
    bare: bool,
    ready: VecDeque<Result<String, Failure>>,
    ended: bool,
}

impl Framer {
    fn push(&mut self, chunk: &[u8]) {
        for part in chunk.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let completes_crlf = self.after_return && part == b"\n";
            self.after_return = part.ends_with(b"\r");
            if !completes_crlf {
                self.line.extend_from_slice(part);
                if self.after_return || part.ends_with(b"\n") {
                    self.end_line();
                }
            }
        }
        if self.line.len() + self.data.len() > MAX_EVENT_BYTES {
            self.fail(Failure::new(
                Fault::Rejected,
                format!("an event passed {} MiB", MAX_EVENT_BYTES >> 20),
            ));
        }
    }

    fn finish(&mut self) {
        self.end_line();
        self.end_event();
        self.ended = true;
    }

    fn fail(&mut self, failure: Failure) {
        self.ready.push_back(Err(failure));
        self.ended = true;
    }

    fn end_line(&mut self) {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}').trim_ascii();
        self.bare |= self.data.is_empty() && line.starts_with('{');
        match line.split_once(':') {
            _ if self.ended => {}
            _ if self.bare => self.add(line),
            Some(("data", data)) => self.add(data.trim_ascii()),
            // llama-server has used this field, which the standard does not have.
            Some(("error", error)) => self.add(&format!("{{\"error\":{error}}}")),
            _ if line.is_empty() => self.end_event(),
            _ => {}
        }
    }

    fn add(&mut self, data: &str) {
        let is_first = self.data.is_empty();
        self.ended = is_first && data == "[DONE]";
        if is_first && !data.starts_with('{') {
            return;
        }
        self.data.extend([data, " "]);
        // Some servers leave out the blank line between events.
        if is_first && is_json(data) {
            self.deliver();
        }
    }

    fn end_event(&mut self) {
        if is_json(&self.data) {
            self.deliver();
        } else if !self.data.is_empty() {
            // Skipping it would leave a hole in the reply, perhaps in the middle of a command.
            self.fail(Failure::new(Fault::Down, "the reply broke off in the middle of an event"));
        }
    }

    fn deliver(&mut self) {
        self.ready.push_back(Ok(std::mem::take(&mut self.data)));
        self.bare = false;
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}
