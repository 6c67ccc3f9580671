//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::openai;
use super::{Body, Entry, Found, Piece, Pieces, Provider, Target, Turn, count, pieces, turns};
use crate::model::error::Failure;
use crate::model::types::{Finish, Request, Usage};
use crate::support::home::fingerprint;

pub struct Responses;

#[async_trait::async_trait]
impl Provider for Responses {
    async fn stream(
        &self,
        target: &Target,
        key: Option<&str>,
        request: &Request<'_>,
    ) -> Result<Pieces, Failure> {
        let events = openai::events(&target.service.url, key, |client| async move {
            client.responses().create_stream_byot(body(target, request)).await
        });
        let limits = Limits { output: request.max_output_tokens, window: target.service.window };
        Ok(pieces(events.await?, move |event, found| read(event, limits, found)))
    }
}

fn body<'a>(target: &Target, request: &Request<'a>) -> Body<'a> {
    let fields = json!({
        "model": target.model,
        "instructions": Some(request.system).filter(|system| !system.is_empty()),
        "stream": true,
        // The conversation is ours to keep.
        "store": false,
        // Requests that begin alike are sent to the same cache.
        "prompt_cache_key": fingerprint(request.system.as_bytes())[..32],
        "temperature": request.temperature_unless_reasoning(),
        // The service refuses a lower limit.
        "max_output_tokens": request.max_output_tokens.map(|tokens| tokens.max(16)),
        "reasoning": request.effort.map(|effort| json!({"effort": effort, "summary": "auto"})),
    });
    Body { key: "input", entries: turns(request.messages).into_iter().map(entry).collect(), fields }
}

fn entry(Turn { role, text, media }: Turn<'_>) -> Entry<'_> {
    if media.is_empty() {
        return Entry::Item { r#type: "message", role, content: text };
    }
    let media = media.iter().map(|media| match media.is_image() {
        true => json!({"type": "input_image", "image_url": media.data_url(), "detail": "auto"}),
        false => json!({"type": "input_file", "filename": media.name, "file_data": media.data_url()}),
    });
    let text = (!text.is_empty()).then(|| json!({"type": "input_text", "text": text}));
    Entry::Rich(
        json!({"type": "message", "role": role, "content": text.into_iter().chain(media).collect::<Value>()}),
    )
}

#[derive(Clone, Copy)]
struct Limits {
    output: Option<u64>,
    window: Option<u64>,
}

fn read(event: &Value, limits: Limits, found: &mut Found) {
    let response = &event["response"];
    match event["type"].as_str().unwrap_or_default().trim_start_matches("response.") {
        "output_text.delta" | "refusal.delta" => found.words(Piece::Text, &event["delta"]),
        "refusal.done" => found.push(Piece::Finish(Finish::Filtered)),
        "reasoning_text.delta" | "reasoning_summary_text.delta" | "reasoning.delta" => {
            found.words(Piece::Reasoning, &event["delta"]);
        }
        "reasoning_summary_part.done" => found.push(Piece::Reasoning("\n\n".to_owned())),
        end @ ("completed" | "incomplete") => {
            let (counts, details) = (&response["usage"], &response["usage"]["input_tokens_details"]);
            let usage = Usage {
                input: count(&counts["input_tokens"]),
                cached: count(&details["cached_tokens"]),
                cache_written: count(&details["cache_write_tokens"]),
                output: count(&counts["output_tokens"]),
            };
            // llama-server calls a reply completed even when a limit cut it short.
            let is_at_limit = limits.output.is_some_and(|most| usage.output >= most)
                || limits.window.is_some_and(|most| usage.input + usage.output >= most);
            found.push(Piece::Usage(usage));
            found.finish(match response["incomplete_details"]["reason"].as_str() {
                Some(reason) => reason,
                None if is_at_limit || end == "incomplete" || response["status"] == "incomplete" => "length",
                None => "stop",
            });
        }
        "failed" => found.fail(Failure::in_stream(&json!({"error": response["error"]}))),
        kind if kind == "error" || !event["error"].is_null() => found.fail(Failure::in_stream(event)),
        _ => {}
    }
}
