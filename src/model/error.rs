//! What can go wrong, sorted by what to do about it.

use std::time::Duration;

use serde_json::Value;

use crate::support::files::FileError;
use crate::support::text;

/// The most of a server's own words that an error repeats.
const MAX_WORDS: usize = 600;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A model's name, a key or a setting is wrong or missing. Nothing was sent.
    #[error("{0}")]
    Setup(String),
    /// A question had to be answered first, and was not.
    #[error("{0}")]
    NeedsUser(String),
    /// A local model could not be installed, downloaded or started.
    #[error("{0}")]
    Local(String),
    #[error("{model}: {failure}\n{advice}")]
    Service { model: String, failure: Failure, advice: String },
    #[error(transparent)]
    File(#[from] FileError),
}

impl Error {
    pub fn fault(&self) -> Option<Fault> {
        match self {
            Self::Service { failure, .. } => Some(failure.fault),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Trying again may help.
    Down,
    /// The prompt is too long for the model.
    Overflow {
        window: Option<u64>,
    },
    Key,
    Balance,
    UnknownModel,
    /// No secure connection could be made.
    Certificate,
    /// Any other refusal.
    Rejected,
}

/// One failed request, in the server's own words.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{words}")]
pub struct Failure {
    pub fault: Fault,
    pub words: String,
    pub(super) retry_after: Option<Duration>,
}

impl Failure {
    pub(super) fn new(fault: Fault, words: impl Into<String>) -> Self {
        Self { fault, words: words.into(), retry_after: None }
    }

    /// A request that got no answer, or half of one.
    pub(super) fn transport(error: &(dyn std::error::Error + 'static)) -> Self {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        let words = format!("the connection failed: {cause}");
        Self::new(if words.contains("certificate") { Fault::Certificate } else { Fault::Down }, words)
    }

    /// A response with an error status.
    pub(super) fn response(status: u16, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or(Value::Null);
        let words = message(&json).unwrap_or_else(|| body.trim().to_owned());
        let words =
            if words.is_empty() { format!("HTTP {status}") } else { format!("{words} (HTTP {status})") };
        Self::new(classify(Some(status), body), words)
    }

    /// An error inside a stream that began well.
    pub(super) fn in_stream(event: &Value) -> Self {
        let code = [&event["error"]["code"], &event["code"]].into_iter().find_map(Value::as_u64);
        let status = code.and_then(|code| u16::try_from(code).ok()).filter(|code| (400..600).contains(code));
        let body = event.to_string();
        Self::new(classify(status, &body), message(event).unwrap_or(body))
    }

    /// Makes the words fit to show: short, on one line, and without a key that the server echoed.
    pub(super) fn tidy(mut self, secrets: &[String]) -> Self {
        for secret in secrets {
            self.words = self.words.replace(secret, "[key]");
        }
        let line = self.words.split_whitespace().collect::<Vec<_>>().join(" ");
        let end = line.floor_char_boundary(MAX_WORDS);
        self.words = format!("{}{}", text::visible(&line[..end]), if end < line.len() { "…" } else { "" });
        self
    }
}

fn message(json: &Value) -> Option<String> {
    match json {
        Value::String(words) => Some(words.clone()),
        Value::Array(items) => items.iter().find_map(message),
        Value::Object(fields) => ["message", "error", "detail", "Message", "msg"]
            .iter()
            .filter_map(|field| fields.get(*field))
            // Some servers put the status's name in `error` and the reason in `message`.
            .find_map(message),
        _ => None,
    }
}

/// Services agree on neither statuses nor codes, so the words count too.
pub(super) fn classify(status: Option<u16>, body: &str) -> Fault {
    let body = body.to_ascii_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    match status {
        Some(402) => Fault::Balance,
        _ if says(&["insufficient_quota", "credit balance", "insufficient balance", "billing_error"]) => {
            Fault::Balance
        }
        Some(408 | 429) => Fault::Down,
        _ if says(OVERFLOW) => Fault::Overflow { window: window(&body) },
        Some(413) => Fault::Overflow { window: None },
        Some(401 | 403) => Fault::Key,
        Some(500..) => Fault::Down,
        _ if says(&["invalid_api_key", "authentication_error", "valid api key", "api key not valid"]) => {
            Fault::Key
        }
        Some(404) => Fault::UnknownModel,
        _ if says(UNKNOWN_MODEL) => Fault::UnknownModel,
        None if !says(&["invalid_request_error", "invalid_prompt"]) => Fault::Down,
        _ => Fault::Rejected,
    }
}

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "maximum prompt length",
    "context window",
    "available context size",
    "exceeds the context length",
    "exceed context limit",
    "context length of only",
    "greater than the context length",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "exceeds the maximum number of tokens",
    "reduce the length of the messages",
];

const UNKNOWN_MODEL: &[&str] = &[
    "model_not_found",
    "invalid model",
    "not a valid model",
    "model not exist",
    "model identifier is invalid",
];

/// The size of the window, where an overflow error gives it.
fn window(body: &str) -> Option<u64> {
    let leads = [
        "\"n_ctx\":",
        "maximum context length is",
        "maximum prompt length is",
        "available context size (",
        "context length of only",
        "tokens allowed (",
        "too large for model with",
        "tokens >",
    ];
    leads.iter().find_map(|lead| {
        let rest = body.split_once(lead)?.1.trim_start();
        let number = rest.chars().take_while(|c| c.is_ascii_digit() || *c == ',').filter(|c| *c != ',');
        number.collect::<String>().parse().ok().filter(|tokens| *tokens > 0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusals_are_sorted_by_what_to_do() {
        let overflow = |window| Fault::Overflow { window };
        for (status, body, fault) in [
            (400, r#"{"error":{"type":"exceed_context_size_error","n_ctx":2048}}"#, overflow(Some(2048))),
            (400, "prompt is too long: 215000 tokens > 200000 maximum", overflow(Some(200_000))),
            (400, "This model's maximum context length is 128,000 tokens.", overflow(Some(128_000))),
            (400, "Input is too long for requested model.", overflow(None)),
            (500, "the input length exceeds the context length", overflow(None)),
            (413, "<html>Too large</html>", overflow(None)),
            (429, "Too many tokens, please wait before trying again.", Fault::Down),
            (429, r#"{"error":{"code":"insufficient_quota"}}"#, Fault::Balance),
            (400, "Your credit balance is too low", Fault::Balance),
            (400, "Please pass a valid API key", Fault::Key),
            (400, "The provided model identifier is invalid.", Fault::UnknownModel),
            (400, "`temperature` is not supported", Fault::Rejected),
            (529, "", Fault::Down),
        ] {
            assert_eq!(Failure::response(status, body).fault, fault, "{body}");
        }
    }

    #[test]
    fn words_are_short_printable_and_free_of_keys() {
        let body =
            serde_json::json!([{"error": {"message": format!("bad\nsk-12345 \x1b[2J{}", "é".repeat(900))}}]);
        let words = Failure::response(401, &body.to_string()).tidy(&["sk-12345".to_owned()]).words;
        assert!(words.starts_with("bad [key] ^[[2Jé") && words.ends_with("é…"), "{words}");
    }
}
