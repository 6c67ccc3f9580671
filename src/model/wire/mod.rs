//! The trait that every provider implements, and what they have in common.

pub mod anthropic;
pub mod bedrock;
pub mod chat;
pub mod frames;
pub mod ollama;
pub mod openai;
pub mod responses;

use std::borrow::Cow;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream, Stream, StreamExt};
use serde::Serialize;
use serde_json::{Value, json};

use super::catalog::Facts;
use super::config::Api;
use super::error::{Error, Failure, Fault};
use super::http;
use super::keys::Keys;
use super::services::Service;
use super::types::{Finish, Media, Message, Request, Role, Usage};
use crate::support::text;
use crate::support::user::User;

#[async_trait::async_trait]
pub trait Provider: Send + Sync {
    /// Called before every try, so it must be instant when there is nothing to do.
    async fn prepare(&self, _target: &Target, _user: &dyn User) -> Result<(), Error> {
        Ok(())
    }

    /// The window, where the provider knows better than the catalog.
    fn window(&self) -> Option<u64> {
        None
    }

    /// Makes one try. A stream that ends without [`Piece::Finish`] is broken.
    async fn stream(
        &self,
        target: &Target,
        key: Option<&str>,
        request: &Request<'_>,
    ) -> Result<Pieces, Failure>;
}

pub type Pieces = BoxStream<'static, Result<Piece, Failure>>;

#[derive(Debug)]
pub enum Piece {
    Text(String),
    Reasoning(String),
    Usage(Usage),
    /// The cost in dollars, from a service that states it.
    Billed(f64),
    Finish(Finish),
    /// An event that shows only that the server is still there.
    Alive,
}

/// One model at one service.
#[derive(Clone)]
pub struct Target {
    pub service: Service,
    pub model: String,
    pub facts: Facts,
    pub keys: Arc<Keys>,
}

impl Target {
    pub fn spec(&self) -> String {
        format!("{}:{}", self.service.name, self.model)
    }

    pub fn key(&self) -> Result<Option<String>, Error> {
        let Service { name, key_variable, .. } = &self.service;
        match self.keys.get(&self.service)? {
            None if self.service.needs_key() => Err(Error::Setup(format!(
                "there is no key for {name}; set {key_variable}, or use /set-key {name}"
            ))),
            key => Ok(key),
        }
    }

    /// Gives up on a server that has stalled.
    pub async fn patiently<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let stalled =
            |_| Failure::new(Fault::Down, format!("no answer for {}", text::duration(self.service.stall)));
        tokio::time::timeout(self.service.stall, work).await.map_err(stalled)
    }

    pub fn tidy(&self, failure: Failure) -> Failure {
        // A placeholder such as `x` would blank out parts of ordinary words.
        let key = self.keys.get(&self.service).ok().flatten().filter(|key| key.len() > 4);
        failure.tidy(key.as_slice())
    }

    /// The server's address, without any password or path.
    pub fn host(&self) -> String {
        let Service { name, url, .. } = &self.service;
        reqwest::Url::parse(url).map_or_else(|_| name.clone(), |url| url.origin().ascii_serialization())
    }

    /// A failure, with the next step.
    pub fn error(&self, failure: Failure) -> Error {
        let Service { name, key_variable, api, .. } = &self.service;
        let host = self.host();
        let advice = match (failure.fault, api) {
            (Fault::Down, Api::Ollama) => format!("Check that `ollama serve` is running at {host}, then /retry."),
            (Fault::Down, Api::Local) => "The machine may be short of memory. Close other programs, then /retry.".into(),
            (Fault::Down, _) => format!("Check that {host} is up, then /retry; --fallback names a second model."),
            (Fault::Overflow { .. }, _) => "Shorten the prompt with /compact or /drop, or pick a larger model with -m.".into(),
            (Fault::Key, Api::Bedrock) => {
                "Renew your AWS credentials (`aws sso login`), check that they may use this model, then /retry.".into()
            }
            (Fault::Key, _) if key_variable.is_empty() => format!("Give a key with /set-key {name}, then /retry."),
            (Fault::Key, _) => format!("Check {key_variable}, or give a new key with /set-key {name}, then /retry."),
            (Fault::Balance, _) => format!("Add credit to your {name} account or pick another model with -m, then /retry."),
            (Fault::UnknownModel, Api::Ollama) => format!("Run `ollama pull {}`, then /retry.", self.model),
            (Fault::UnknownModel, _) if self.service.is_moved() => {
                "Check the model's name (-m) and the server's address, which often ends in /v1, then /retry.".into()
            }
            (Fault::UnknownModel, _) => "Pick another model with -m, then /retry.".into(),
            (Fault::Certificate, _) => {
                "Add the server's or proxy's certificate to the system's, or name it in SSL_CERT_FILE.".into()
            }
            (Fault::Rejected, Api::Replay) => "Pick a model with -m to go on.".into(),
            (Fault::Rejected, _) => "Change what it objects to or pick another model with -m, then /retry.".into(),
        };
        Error::Service { model: self.spec(), failure, advice }
    }
}

/// A run of messages from one role. Services and chat templates reject blank or repeated turns.
pub struct Turn<'a> {
    pub role: Role,
    pub text: Cow<'a, str>,
    pub media: Vec<&'a Media>,
}

pub fn turns(messages: &[Message]) -> Vec<Turn<'_>> {
    let mut turns: Vec<Turn<'_>> = Vec::with_capacity(messages.len());
    for Message { role, text, media } in messages {
        let text = if text.trim().is_empty() { "" } else { &**text };
        match turns.last_mut() {
            _ if text.is_empty() && media.is_empty() => {}
            Some(last) if last.role == *role => {
                last.text.to_mut().extend(["\n\n", text].into_iter().filter(|_| !text.is_empty()));
                last.media.extend(media);
            }
            _ => turns.push(Turn { role: *role, text: text.into(), media: media.iter().collect() }),
        }
    }
    turns
}

/// A message in JSON. Plain text is borrowed, since a long history is sent again at every step.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Entry<'a> {
    Plain { role: Role, content: Cow<'a, str> },
    Item { r#type: &'static str, role: Role, content: Cow<'a, str> },
    Rich(Value),
}

impl Entry<'_> {
    /// The system prompt, for services that take it as a message.
    fn system(request: &Request<'_>) -> Option<Self> {
        (!request.system.is_empty()).then(|| Self::Rich(json!({"role": "system", "content": request.system})))
    }
}

/// A request's body: its messages under one key, and its other fields.
pub struct Body<'a> {
    pub key: &'static str,
    pub entries: Vec<Entry<'a>>,
    /// An object. Null fields are left out.
    pub fields: Value,
}

impl Serialize for Body<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = serializer.serialize_map(None)?;
        for (key, value) in
            self.fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            map.serialize_entry(key, value)?;
        }
        map.serialize_entry(self.key, &self.entries)?;
        map.end()
    }
}

/// What one event of a stream holds.
#[derive(Default)]
pub struct Found(Vec<Result<Piece, Failure>>);

impl Found {
    pub fn push(&mut self, piece: Piece) {
        self.0.push(Ok(piece));
    }

    /// Adds `value` as text or reasoning, if it is a string with something in it.
    pub fn words(&mut self, piece: fn(String) -> Piece, value: &Value) {
        self.0.extend(
            value.as_str().filter(|words| !words.is_empty()).map(|words| Ok(piece(words.to_owned()))),
        );
    }

    pub fn fail(&mut self, failure: Failure) {
        self.0.push(Err(failure));
    }

    /// Adds the end of the reply, by any service's name for it.
    pub fn finish(&mut self, reason: &str) {
        let finish = match reason.to_ascii_lowercase().as_str() {
            "" | "null" => return,
            "stop" | "end_turn" | "stop_sequence" | "eos" | "eos_token" | "end" | "complete"
            | "tool_calls" | "tool_use" | "function_call" => Finish::Stop,
            "length"
            | "max_tokens"
            | "max_output_tokens"
            | "model_length"
            | "model_context_window_exceeded" => Finish::Length,
            "content_filter"
            | "content_filtered"
            | "refusal"
            | "guardrail_intervened"
            | "safety"
            | "recitation" => Finish::Filtered,
            _ => return self.fail(Failure::new(Fault::Down, format!("the reply ended with `{reason}`"))),
        };
        self.push(Piece::Finish(finish));
    }
}

/// Turns a stream of a service's events into pieces.
pub fn pieces<E>(
    events: impl Stream<Item = Result<E, Failure>> + Send + 'static,
    mut read: impl FnMut(&E, &mut Found) + Send + 'static,
) -> Pieces {
    let read = move |event: Result<E, Failure>| {
        let mut found = Found::default();
        match event {
            Ok(event) => read(&event, &mut found),
            Err(failure) => found.fail(failure),
        }
        if found.0.is_empty() {
            found.push(Piece::Alive);
        }
        stream::iter(found.0)
    };
    events.flat_map(read).boxed()
}

/// Sends a request, and reads the JSON events that come back.
async fn json_events(
    request: reqwest::RequestBuilder,
) -> Result<impl Stream<Item = Result<Value, Failure>>, Failure> {
    let parse = |frame: String| {
        serde_json::from_str(&frame).map_err(|error| Failure::new(Fault::Down, error.to_string()))
    };
    Ok(frames::frames(http::accepted(request.send().await).await?).map(move |frame| frame.and_then(parse)))
}

/// A token count, or 0. The cap keeps sums of a server's nonsense from overflowing.
pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(u32::MAX.into())
}
