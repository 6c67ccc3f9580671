//! OpenAI's Chat Completions, as the many compatible servers speak it.

use serde_json::{Value, json};

use super::openai;
use super::{Body, Entry, Found, Piece, Pieces, Provider, Target, Turn, count, pieces, turns};
use crate::model::error::Failure;
use crate::model::services::Thinking;
use crate::model::types::{Finish, Request, Usage};

pub struct Chat;

#[async_trait::async_trait]
impl Provider for Chat {
    async fn stream(
        &self,
        target: &Target,
        key: Option<&str>,
        request: &Request<'_>,
    ) -> Result<Pieces, Failure> {
        let events = openai::events(&target.service.url, key, |client| async move {
            client.chat().create_stream_byot(body(target, request)).await
        });
        Ok(pieces(events.await?, read))
    }
}

fn body<'a>(target: &Target, request: &Request<'a>) -> Body<'a> {
    let Target { service, model, .. } = target;
    let entries =
        Entry::system(request).into_iter().chain(turns(request.messages).into_iter().map(entry)).collect();

    // OpenAI's own models refuse the old name, and many other servers ignore the new one.
    let is_openai =
        ["gpt-", "o1", "o3", "o4"].iter().any(|start| model.starts_with(start)) && !model.contains("oss");
    let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
    let mut fields = json!({
        "model": model,
        "stream": true,
        "stream_options": service.preset.usage_option.then(|| json!({"include_usage": true})),
        "temperature": request.temperature,
        limit: request.max_output_tokens,
    });
    let effort = request.effort;
    match service.preset.thinking {
        Thinking::Effort => fields["reasoning_effort"] = json!(effort),
        Thinking::Nested => fields["reasoning"] = json!(effort.map(|effort| json!({"effort": effort}))),
        Thinking::Switch => fields["thinking"] = json!(effort.map(|_| json!({"type": "enabled"}))),
        Thinking::Template => {
            fields["chat_template_kwargs"] = json!({"enable_thinking": effort.is_some()});
            fields["reasoning_effort"] = json!(effort);
        }
    }
    // Claude caches only on request; the others do it unasked.
    if service.name == "openrouter" && model.starts_with("anthropic/") {
        fields["cache_control"] = json!({"type": "ephemeral"});
    }
    Body { key: "messages", entries, fields }
}

fn entry(Turn { role, text, media }: Turn<'_>) -> Entry<'_> {
    if media.is_empty() {
        return Entry::Plain { role, content: text };
    }
    let media = media.iter().map(|media| match media.is_image() {
        true => json!({"type": "image_url", "image_url": {"url": media.data_url()}}),
        false => json!({"type": "file", "file": {"filename": media.name, "file_data": media.data_url()}}),
    });
    let text = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
    Entry::Rich(json!({"role": role, "content": text.into_iter().chain(media).collect::<Value>()}))
}

fn read(chunk: &Value, found: &mut Found) {
    let choice = &chunk["choices"][0];
    if let Some(error) =
        [chunk, choice].into_iter().find(|part| !part["error"].is_null() || part["object"] == "error")
    {
        return found.fail(Failure::in_stream(error));
    }
    // A server that ignores `stream` sends the whole message at once.
    let delta = if choice["delta"].is_object() { &choice["delta"] } else { &choice["message"] };
    // Some servers fill two of these with the same words.
    let mut thoughts = ["reasoning_content", "reasoning", "reasoning_text", "thinking"]
        .map(|field| &delta[field])
        .into_iter();
    if let Some(thought) = thoughts.find(|thought| thought.as_str().is_some_and(|words| !words.is_empty())) {
        found.words(Piece::Reasoning, thought);
    }
    let is_thought = delta["extra_content"]["google"]["thought"] == true;
    // Gemini both flags its thoughts and tags them, and the tags must be seen in pairs.
    let is_tagged = delta["content"].as_str().is_some_and(|words| words.contains("thought>"));
    read_content(
        &delta["content"],
        if is_thought && !is_tagged { Piece::Reasoning } else { Piece::Text },
        found,
    );
    if delta["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()) {
        found.words(Piece::Text, &delta["refusal"]);
        found.push(Piece::Finish(Finish::Filtered));
    }
    if let Some(usage) =
        [&chunk["usage"], &chunk["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object())
    {
        let details = &usage["prompt_tokens_details"];
        let input = count(&usage["prompt_tokens"]);
        found.push(Piece::Usage(Usage {
            input,
            cached: count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"])),
            cache_written: count(&details["cache_write_tokens"]),
            // Gemini counts its reasoning in the total only.
            output: count(&usage["completion_tokens"])
                .max(count(&usage["total_tokens"]).saturating_sub(input)),
        }));
        if let Some(dollars) = usage["cost"].as_f64().filter(|dollars| *dollars > 0.0) {
            found.push(Piece::Billed(dollars));
        }
    }
    found.finish(choice["finish_reason"].as_str().unwrap_or_default());
}

/// Content is a string, or at Mistral a list of parts in which reasoning is nested.
fn read_content(content: &Value, piece: fn(String) -> Piece, found: &mut Found) {
    found.words(piece, content);
    for part in content.as_array().into_iter().flatten() {
        found.words(if part["type"] == "text" { piece } else { Piece::Reasoning }, &part["text"]);
        read_content(&part["thinking"], Piece::Reasoning, found);
    }
}
