//! Finds the JSON events in a response: server-sent events, JSON lines, or one plain JSON body.

use std::collections::VecDeque;

use futures_util::stream::{self, Stream};
use reqwest::Response;
use serde::de::IgnoredAny;

use crate::model::error::{Failure, Fault};
use crate::support::text;

const MAX_EVENT_BYTES: usize = 32 << 20;
/// Once parsed, a value of two bytes can take hundreds.
const MAX_EVENT_VALUES: usize = 100_000;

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

/// Gives the same events however the bytes are divided into chunks.
#[derive(Default)]
pub struct Framer {
    line: Vec<u8>,
    after_return: bool,
    /// The lines so far of an event that takes several.
    data: String,
    /// Whether those lines are bare JSON rather than `data:` fields.
    bare: bool,
    pub ready: VecDeque<Result<String, Failure>>,
    ended: bool,
}

impl Framer {
    pub fn push(&mut self, chunk: &[u8]) {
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

    pub fn finish(&mut self) {
        self.end_line();
        self.end_event();
        self.ended = true;
    }

    fn fail(&mut self, failure: Failure) {
        self.data.clear();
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
        if self.data.len() > MAX_EVENT_VALUES && values_in(&self.data) > MAX_EVENT_VALUES {
            let excess = format!("an event passed {}", text::count(MAX_EVENT_VALUES, "value"));
            return self.fail(Failure::new(Fault::Rejected, excess));
        }
        self.ready.push_back(Ok(std::mem::take(&mut self.data)));
        self.bare = false;
    }
}

/// About how many values some JSON holds: one follows each comma or opening bracket outside a string.
fn values_in(json: &str) -> usize {
    let (mut in_string, mut escaped) = (false, false);
    let starts_value = |byte: &u8| {
        in_string ^= *byte == b'"' && !escaped;
        escaped = *byte == b'\\' && !escaped;
        !in_string && b",[{".contains(byte)
    };
    json.bytes().filter(starts_value).count()
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The events, with `!` for a failure. They must not depend on where the chunks end.
    #[track_caller]
    fn events(body: &str) -> Vec<String> {
        let read = |chunks: &mut dyn Iterator<Item = &[u8]>| -> Vec<String> {
            let mut framer = Framer::default();
            chunks.for_each(|chunk| framer.push(chunk));
            framer.finish();
            framer
                .ready
                .into_iter()
                .map(|event| event.map_or("!".into(), |json| json.replace(' ', "")))
                .collect()
        };
        let bytes = body.as_bytes();
        let by_bytes = read(&mut bytes.chunks(1));
        for at in 0..=bytes.len() {
            assert_eq!(read(&mut [&bytes[..at], &bytes[at..]].into_iter()), by_bytes, "split at {at}");
        }
        by_bytes
    }

    #[test]
    fn every_way_to_frame_two_events_gives_the_same() {
        for body in [
            "data: {\"a\":\"é\"}\n\ndata: {}\n\n",
            "\u{feff}data:{\"a\":\"é\"}\r\n\r\ndata:{}\r\n\r\n",
            "data: {\"a\":\"é\"}\r\rdata: {}\r\r",
            "data: {\"a\":\"é\"}\ndata: {}",
            ": hello\nretry: 5\nevent: x\nid: 1\ndata: {\"a\":\r\ndata: \"é\"}\r\n\r\ndata\n\ndata: ping\n\ndata: {}\n\n",
            "data: {\"a\":\"é\"}\n\ndata: {}\n\ndata: [DONE]\n\ndata: {\"late\":1}\n\n",
            "{\"a\":\"é\"}\n{}\n",
        ] {
            assert_eq!(events(body), ["{\"a\":\"é\"}", "{}"], "{body:?}");
        }
    }

    #[test]
    fn a_plain_body_is_one_event() {
        assert_eq!(events("{\n  \"error\": {\n\n    \"code\": 1\n  }\n}\n"), ["{\"error\":{\"code\":1}}"]);
        assert_eq!(events("error: {\"code\":1}\n\n"), ["{\"error\":{\"code\":1}}"]);
    }

    #[test]
    fn a_damaged_event_ends_the_stream() {
        assert_eq!(events("data: {}\n\ndata: {\"a\":\n\ndata: {}\n\n"), ["{}", "!"]);
        assert_eq!(events("data: {}\n\ndata: {\"a\":"), ["{}", "!"]);
    }
}
