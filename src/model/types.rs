//! What goes to a model and what comes back, whatever the service.

use std::ops::{AddAssign, ControlFlow};

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    /// Sent only when set: many models reject it.
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u64>,
    /// `None` leaves reasoning off, or at the service's default where it has no switch.
    pub effort: Option<Effort>,
}

impl Request<'_> {
    /// For the services that refuse a temperature together with reasoning.
    pub(super) fn temperature_unless_reasoning(&self) -> Option<f64> {
        self.temperature.filter(|_| self.effort.is_none())
    }

    /// An estimate, from the text alone.
    pub(super) fn tokens(&self) -> u64 {
        let texts = self.messages.iter().map(|message| &*message.text).chain([self.system]);
        texts.map(crate::support::text::tokens).sum::<usize>() as u64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
}

/// Messages may be blank, or follow one of the same role: each service gets what it accepts.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: Role,
    pub text: Arc<str>,
    pub media: Vec<Media>,
}

impl Message {
    pub fn user(text: impl Into<Arc<str>>) -> Self {
        Self { role: Role::User, text: text.into(), media: Vec::new() }
    }

    pub fn assistant(text: impl Into<Arc<str>>) -> Self {
        Self { role: Role::Assistant, ..Self::user(text) }
    }
}

/// An image or a PDF.
#[derive(Clone, Debug, PartialEq)]
pub struct Media {
    pub name: String,
    /// `image/png`, `image/jpeg`, `image/gif`, `image/webp` or `application/pdf`.
    pub mime: String,
    pub data: Arc<[u8]>,
}

impl Media {
    pub(super) fn is_image(&self) -> bool {
        self.mime.starts_with("image/")
    }

    pub(super) fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.data)
    }

    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.mime, self.base64())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Low,
    Medium,
    High,
}

impl Effort {
    /// What `--effort` and `--think` ask for together. A level turns reasoning on by itself.
    pub fn chosen(level: Option<&str>, think: bool) -> Option<Self> {
        match level {
            Some("low") => Some(Self::Low),
            Some("high") => Some(Self::High),
            _ => (think || level.is_some()).then_some(Self::Medium),
        }
    }
}

/// Tokens, as the service counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The whole prompt, with the tokens read from the cache and written to it.
    pub input: u64,
    pub cached: u64,
    pub cache_written: u64,
    /// The reply and its reasoning.
    pub output: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cached += other.cached;
        self.cache_written += other.cache_written;
        self.output += other.output;
    }
}

/// Why a reply ended. A stream that breaks is an error instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    Stop,
    /// The token limit cut it short.
    Length,
    /// The service refused it or withheld the rest.
    Filtered,
    /// The caller stopped the stream.
    Cut,
}

impl Finish {
    /// Whether the service let the model say all that the caller wanted.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Stop | Self::Cut)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// The text deltas since the last restart. It never holds reasoning.
    pub text: String,
    pub finish: Finish,
    /// Includes tries that broke. Estimated where the service gave no count.
    pub usage: Usage,
    /// In dollars; `None` when the price is unknown.
    pub cost: Option<f64>,
    /// The model that answered, which may be the fallback.
    pub model: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delta<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// What has streamed is void: the request is being retried, or the text turned out to be reasoning.
    /// It can follow a `Break`.
    Restart,
}

/// `Break` ends the reply after this delta, with [`Finish::Cut`].
pub type Flow = ControlFlow<()>;
