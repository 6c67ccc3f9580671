//! Amazon Bedrock's ConverseStream, through the AWS SDK.

mod connector;
mod request;

use aws_config::meta::region::RegionProviderChain;
use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::{BehaviorVersion, Region};
use aws_sdk_bedrockruntime::Client;
use aws_sdk_bedrockruntime::config::{Builder, Token};
use aws_sdk_bedrockruntime::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_bedrockruntime::types::error::ConverseStreamOutputError;
use aws_sdk_bedrockruntime::types::{ContentBlockDelta, ConverseStreamOutput, ReasoningContentBlockDelta};
use aws_smithy_runtime_api::client::auth::AuthSchemeId;
use aws_smithy_runtime_api::client::auth::http::HTTP_BEARER_AUTH_SCHEME_ID;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use futures_util::stream;
use serde_json::json;
use tokio::sync::Mutex;

use super::{Found, Piece, Pieces, Provider, Target, pieces};
use crate::model::error::{Failure, Fault};
use crate::model::http;
use crate::model::types::{Request, Usage};

#[derive(Default)]
pub struct Bedrock {
    /// The client in use, and the API key that it was made with.
    current: Mutex<Option<(Client, Option<String>)>>,
}

#[async_trait::async_trait]
impl Provider for Bedrock {
    async fn stream(
        &self,
        target: &Target,
        key: Option<&str>,
        request: &Request<'_>,
    ) -> Result<Pieces, Failure> {
        let (client, is_new) = self.client(target, key).await;
        let opened = open(&client, target, request).await;
        if !opened.as_ref().is_err_and(|failure| failure.fault == Fault::Key) {
            return opened;
        }
        // The SDK reads the credential files once. They may have been renewed since, or be about to be.
        *self.current.lock().await = None;
        if is_new { opened } else { self.stream(target, key, request).await }
    }
}

impl Bedrock {
    async fn client(&self, target: &Target, key: Option<&str>) -> (Client, bool) {
        let mut current = self.current.lock().await;
        if let Some((client, _)) = current.as_ref().filter(|(_, made_with)| made_with.as_deref() == key) {
            return (client.clone(), false);
        }
        let client = Box::pin(connect(target, key)).await;
        *current = Some((client.clone(), key.map(str::to_owned)));
        (client, true)
    }
}

async fn connect(target: &Target, key: Option<&str>) -> Client {
    let shared = aws_config::defaults(BehaviorVersion::latest())
        .http_client(connector::client())
        .retry_config(RetryConfig::disabled())
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .load()
        .await;
    let region = RegionProviderChain::first_try(shared.region().cloned()).or_else(Region::new("us-east-1"));
    let mut config = Builder::from(&shared).region(region.region().await);
    if !target.service.url.is_empty() {
        config = config.endpoint_url(&target.service.url);
    }
    config = match key {
        Some(key) => {
            config.bearer_token(Token::new(key, None)).auth_scheme_preference([HTTP_BEARER_AUTH_SCHEME_ID])
        }
        None => config.auth_scheme_preference([AuthSchemeId::new("sigv4")]),
    };
    Client::from_conf(config.build())
}

async fn open(client: &Client, target: &Target, request: &Request<'_>) -> Result<Pieces, Failure> {
    let call = request::fill(client.converse_stream(), target, request);
    let call = call.map_err(|error| Failure::new(Fault::Rejected, error.to_string()))?;
    let receiver = Box::pin(call.send()).await.map_err(refusal)?.stream;
    let events = stream::try_unfold(receiver, |mut receiver| async move {
        Ok(receiver.recv().await.map_err(interruption)?.map(|event| (event, receiver)))
    });
    Ok(pieces(events, read))
}

fn refusal<E: std::error::Error + 'static>(error: SdkError<E, HttpResponse>) -> Failure {
    if let Some(response) = error.raw_response().filter(|response| !response.status().is_success()) {
        let body = String::from_utf8_lossy(response.body().bytes().unwrap_or_default());
        let retry_after = http::retry_after(|name| response.headers().get(name));
        let mut failure = Failure::response(response.status().as_u16(), &body);
        // After a bad signature AWS repeats the signed headers, the session token among them.
        failure.words.truncate(failure.words.find("The Canonical String").unwrap_or(usize::MAX));
        return Failure { retry_after, ..failure };
    }
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    match &error {
        SdkError::DispatchFailure(failure) if failure.is_other() => {
            let words: Vec<String> = causes.skip(2).map(ToString::to_string).collect();
            Failure::new(Fault::Key, format!("no usable AWS credentials: {}", words.join(": ")))
        }
        _ => Failure::transport(&error),
    }
}

fn interruption<R: std::fmt::Debug + 'static>(error: SdkError<ConverseStreamOutputError, R>) -> Failure {
    let Some(exception) = error.as_service_error() else { return Failure::transport(&error) };
    let code = if exception.is_validation_exception() { 400 } else { 503 };
    let message = exception.message().map_or_else(|| exception.to_string(), str::to_owned);
    Failure::in_stream(&json!({"message": message, "code": code}))
}

fn read(event: &ConverseStreamOutput, found: &mut Found) {
    match event {
        ConverseStreamOutput::ContentBlockDelta(event) => match &event.delta {
            Some(ContentBlockDelta::Text(text)) => found.push(Piece::Text(text.clone())),
            Some(ContentBlockDelta::ReasoningContent(ReasoningContentBlockDelta::Text(text)))
                if !text.is_empty() =>
            {
                found.push(Piece::Reasoning(text.clone()));
            }
            _ => {}
        },
        ConverseStreamOutput::MessageStop(event) => found.finish(event.stop_reason.as_str()),
        ConverseStreamOutput::Metadata(event) => {
            let Some(usage) = &event.usage else { return };
            let count = |tokens: i32| u64::try_from(tokens).unwrap_or(0);
            let cached = usage.cache_read_input_tokens.map_or(0, count);
            let cache_written = usage.cache_write_input_tokens.map_or(0, count);
            let input = count(usage.input_tokens) + cached + cache_written;
            found.push(Piece::Usage(Usage {
                input,
                cached,
                cache_written,
                output: count(usage.output_tokens),
            }));
        }
        _ => {}
    }
}
