//! The async-openai client, set up for any compatible server, and the calls that are not chat.

use async_openai::Client;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use async_openai::types::audio::{AudioInput, CreateTranscriptionRequest};
use async_openai::types::audio::{CreateSpeechRequest, SpeechModel, SpeechResponseFormat, Voice};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::Target;
use super::frames::frames;
use crate::model::config::Api;
use crate::model::error::{Error, Failure, Fault};
use crate::model::http;
use crate::model::retry::Tries;
use crate::support::user::Nobody;

const MAX_UNREAD_EVENTS: usize = 256;

/// The crate's own configuration would send the `OPENAI_*` variables to every server.
pub struct Address {
    url: String,
    key: SecretString,
}

impl async_openai::config::Config for Address {
    fn headers(&self) -> HeaderMap {
        let key = Some(self.key.expose_secret()).filter(|key| !key.is_empty());
        let bearer = key.and_then(|key| HeaderValue::try_from(format!("Bearer {key}")).ok());
        HeaderMap::from_iter(bearer.map(|mut bearer| {
            bearer.set_sensitive(true);
            (AUTHORIZATION, bearer)
        }))
    }

    fn url(&self, path: &str) -> String {
        match self.url.split_once('?') {
            Some((base, query)) => format!("{base}{path}?{query}"),
            None => format!("{}{path}", self.url),
        }
    }

    fn query(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    fn api_base(&self) -> &str {
        &self.url
    }

    fn api_key(&self) -> &SecretString {
        &self.key
    }
}

#[derive(Clone)]
enum Expect {
    /// Each takes a place in this channel until it has been read.
    Events(mpsc::Sender<()>),
    Document,
}

/// A client that makes one try and keeps the status and headers of a failure.
fn client(url: &str, key: Option<&str>, expect: Expect) -> Result<Client<Address>, Failure> {
    let shared = http::client(url)?;
    let address = Address { url: url.to_owned(), key: key.unwrap_or_default().into() };
    let client = Client::build(shared.clone(), address);
    Ok(client.with_http_service(tower::service_fn(move |request: HttpRequestFactory| {
        let (shared, expect) = (shared.clone(), expect.clone());
        async move {
            let sent = shared.execute(request.build().await?).await;
            let response =
                http::accepted(sent).await.map_err(|failure| OpenAIError::Boxed(failure.into()))?;
            Ok::<_, OpenAIError>(match expect {
                Expect::Events(unread) => strict(response, unread),
                Expect::Document => response,
            })
        }
    })))
}

/// Puts a stream in the one form that the crate reads: it panics on a byte order mark, and drops a last
/// event with no blank line after it. A failure goes through as an event, which keeps its kind.
fn strict(response: reqwest::Response, unread: mpsc::Sender<()>) -> reqwest::Response {
    let events = frames(response).map(|frame| {
        let event = frame.unwrap_or_else(|failure| {
            let code = if failure.fault == Fault::Down { 503 } else { 400 };
            json!({"error": {"message": failure.words, "code": code}}).to_string()
        });
        Ok::<_, std::convert::Infallible>(format!("data: {event}\n\n"))
    });
    let events = events.then(move |event| {
        let unread = unread.clone();
        async move {
            _ = unread.send(()).await;
            event
        }
    });
    ::http::Response::new(reqwest::Body::wrap_stream(events)).into()
}

/// The events of the stream that `open` starts.
pub async fn events<S, F>(
    url: &str,
    key: Option<&str>,
    open: impl FnOnce(Client<Address>) -> F,
) -> Result<BoxStream<'static, Result<Value, Failure>>, Failure>
where
    S: Stream<Item = Result<Value, OpenAIError>> + Send + 'static,
    F: Future<Output = Result<S, OpenAIError>>,
{
    // The crate reads ahead into a queue with no bound, which a fast server would fill.
    let (unread, mut places) = mpsc::channel(MAX_UNREAD_EVENTS);
    let events = open(client(url, key, Expect::Events(unread))?).await.map_err(failure)?;
    Ok(events.inspect(move |_| _ = places.try_recv()).map_err(failure).boxed())
}

fn failure(error: OpenAIError) -> Failure {
    match error {
        OpenAIError::Boxed(error) => match error.downcast::<Failure>() {
            Ok(failure) => *failure,
            Err(error) => Failure::transport(&*error),
        },
        OpenAIError::Reqwest(error) => Failure::transport(&error),
        other => Failure::new(Fault::Rejected, other.to_string()),
    }
}

/// A model for embeddings, transcripts or speech, on a server with OpenAI's routes.
#[derive(Clone)]
pub struct Endpoint {
    target: Target,
    url: String,
}

impl Endpoint {
    pub(in crate::model) fn new(target: Target) -> Result<Self, Error> {
        let url = match target.service.api {
            Api::Chat | Api::Responses => target.service.url.clone(),
            Api::Ollama => format!("{}/v1", target.service.url),
            _ => {
                let name = &target.service.name;
                return Err(Error::Setup(format!(
                    "{name} only chats; name a model at an OpenAI-style provider"
                )));
            }
        };
        Ok(Self { target, url })
    }

    pub fn name(&self) -> String {
        self.target.spec()
    }

    /// Whether it has a key or needs none.
    pub fn is_usable(&self) -> bool {
        self.target.key().is_ok()
    }

    /// One vector for each text, in order, from one request.
    pub async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Error> {
        #[derive(Deserialize)]
        struct Listing {
            data: Vec<Item>,
        }
        #[derive(Deserialize)]
        struct Item {
            #[serde(default)]
            index: usize,
            embedding: Vec<f32>,
        }
        let body = &json!({"model": self.target.model, "input": texts, "encoding_format": "float"});
        let Listing { mut data } =
            self.call(|client| async move { client.embeddings().create_byot(body).await }).await?;
        if data.len() != texts.len() {
            let words = format!("{} embeddings came back for {} texts", data.len(), texts.len());
            return Err(self.target.error(Failure::new(Fault::Rejected, words)));
        }
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }

    /// The words in a WAV recording.
    pub async fn transcribe(&self, wav: Vec<u8>) -> Result<String, Error> {
        #[derive(Deserialize)]
        struct Transcript {
            text: String,
        }
        let file = AudioInput::from_bytes("speech.wav".to_owned(), wav.into());
        let request =
            &CreateTranscriptionRequest { file, model: self.target.model.clone(), ..Default::default() };
        let send = |client: Client<Address>| async move {
            client.audio().transcription().create_byot(request.clone()).await
        };
        let Transcript { text } = self.call(send).await?;
        Ok(text.trim().to_owned())
    }

    /// `text` read aloud, as WAV.
    pub async fn speak(&self, text: &str, voice: &str) -> Result<Vec<u8>, Error> {
        let request = &CreateSpeechRequest {
            input: text.to_owned(),
            model: SpeechModel::Other(self.target.model.clone()),
            voice: Voice::Other(voice.to_owned()),
            response_format: Some(SpeechResponseFormat::Wav),
            ..Default::default()
        };
        let speech =
            self.call(|client| async move { client.audio().speech().create(request.clone()).await }).await?;
        Ok(speech.bytes.into())
    }

    async fn call<T, F>(&self, send: impl Fn(Client<Address>) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, OpenAIError>>,
    {
        let mut tries = Tries::new(self.target.service.retry);
        loop {
            let client = client(&self.url, self.target.key()?.as_deref(), Expect::Document);
            let client = client.map_err(|failure| self.target.error(failure))?;
            let failed = match self.target.patiently(send(client)).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(error)) => failure(error),
                Err(stall) => stall,
            };
            tries
                .wait(self.target.tidy(failed), &Nobody)
                .await
                .map_err(|failure| self.target.error(failure))?;
        }
    }
}
