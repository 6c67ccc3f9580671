//! Ollama's own chat API. Its OpenAI-style one cannot set the window, and drops old messages unannounced.

use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Body, Entry, Found, Piece, Pieces, Provider, Target, Turn, count, json_events, pieces, turns};
use crate::model::error::{Error, Failure, Fault};
use crate::model::http;
use crate::model::services::LAPTOP_WINDOW;
use crate::model::types::{Request, Usage};

pub struct Ollama {
    /// The same for every request: a change makes Ollama load the model again.
    wanted_window: u64,
    shown: OnceCell<Shown>,
}

/// What the server says about the model.
struct Shown {
    window: u64,
    thinks: bool,
}

impl Ollama {
    pub fn new(target: &Target) -> Result<Self, Error> {
        if target.model.is_empty() {
            return Err(Error::Setup(
                "name one of the models in `ollama list`, as in ollama:qwen3".to_owned(),
            ));
        }
        Ok(Self { wanted_window: target.service.window.unwrap_or(LAPTOP_WINDOW), shown: OnceCell::new() })
    }

    async fn show(&self, target: &Target, key: Option<&str>) -> Result<Shown, Failure> {
        let sent = post(target, key, "show")?.json(&json!({"model": target.model})).send().await;
        let shown: Value =
            http::accepted(sent).await?.json().await.map_err(|error| Failure::transport(&error))?;
        let info = &shown["model_info"];
        let architecture = info["general.architecture"].as_str().unwrap_or_default();
        let trained = info[format!("{architecture}.context_length")].as_u64().unwrap_or(u64::MAX);
        Ok(Shown {
            window: trained.min(self.wanted_window),
            thinks: shown["capabilities"].as_array().is_some_and(|can| can.contains(&json!("thinking"))),
        })
    }
}

#[async_trait::async_trait]
impl Provider for Ollama {
    fn window(&self) -> Option<u64> {
        Some(self.shown.get().map_or(self.wanted_window, |shown| shown.window))
    }

    async fn stream(
        &self,
        target: &Target,
        key: Option<&str>,
        request: &Request<'_>,
    ) -> Result<Pieces, Failure> {
        let shown = self.shown.get_or_try_init(|| self.show(target, key)).await?;
        let chat = post(target, key, "chat")?.json(&body(target, request, shown)?);
        let window = shown.window;
        Ok(pieces(json_events(chat).await?, move |event, found| read(event, window, found)))
    }
}

fn post(target: &Target, key: Option<&str>, route: &str) -> Result<RequestBuilder, Failure> {
    let post = http::client(&target.service.url)?.post(format!("{}/api/{route}", target.service.url));
    Ok(key.into_iter().fold(post, RequestBuilder::bearer_auth))
}

fn body<'a>(target: &Target, request: &Request<'a>, shown: &Shown) -> Result<Body<'a>, Failure> {
    let mut options = json!({"num_ctx": shown.window});
    if let Some(temperature) = request.temperature {
        options["temperature"] = json!(temperature);
    }
    if let Some(most) = request.max_output_tokens {
        options["num_predict"] = json!(most);
    }
    let think = match request.effort {
        // It refuses the field for a model that cannot think, and gpt-oss takes only levels.
        _ if !shown.thinks => Value::Null,
        Some(effort) if target.model.contains("gpt-oss") => json!(effort),
        effort => json!(effort.is_some()),
    };
    let fields = json!({
        "model": target.model,
        "stream": true,
        "think": think,
        // Makes a prompt that does not fit an error.
        "truncate": false,
        "shift": false,
        "options": options,
    });
    let entries =
        Entry::system(request).map(Ok).into_iter().chain(turns(request.messages).into_iter().map(entry));
    Ok(Body { key: "messages", entries: entries.collect::<Result<_, _>>()?, fields })
}

fn entry(Turn { role, text, media }: Turn<'_>) -> Result<Entry<'_>, Failure> {
    if let Some(document) = media.iter().find(|media| !media.is_image()) {
        return Err(Failure::new(
            Fault::Rejected,
            format!("Ollama takes images but not PDFs, such as {}", document.name),
        ));
    }
    let images: Vec<String> = media.iter().map(|image| image.base64()).collect();
    Ok(match images.is_empty() {
        true => Entry::Plain { role, content: text },
        false => Entry::Rich(json!({"role": role, "content": text, "images": images})),
    })
}

fn read(event: &Value, window: u64, found: &mut Found) {
    if !event["error"].is_null() {
        return found.fail(Failure::in_stream(event));
    }
    found.words(Piece::Reasoning, &event["message"]["thinking"]);
    found.words(Piece::Text, &event["message"]["content"]);
    if event["done"] == true {
        let (input, output) = (count(&event["prompt_eval_count"]), count(&event["eval_count"]));
        found.push(Piece::Usage(Usage { input, output, ..Usage::default() }));
        found.finish(if input + output >= window {
            "length"
        } else {
            event["done_reason"].as_str().unwrap_or_default()
        });
    }
}
