//! Anthropic's Messages API.

use serde_json::{Map, Value, json};

use super::{Body, Entry, Found, Piece, Pieces, Provider, Target, Turn, count, json_events, pieces, turns};
use crate::model::error::Failure;
use crate::model::http;
use crate::model::types::{Effort, Request, Usage};

/// The limit is required. It is kept well below the largest, which counts against rate limits in advance.
const USUAL_MAX_TOKENS: u64 = 32_000;
const MIN_THINKING_BUDGET: u64 = 1024;

pub struct Anthropic;

#[async_trait::async_trait]
impl Provider for Anthropic {
    async fn stream(
        &self,
        target: &Target,
        key: Option<&str>,
        request: &Request<'_>,
    ) -> Result<Pieces, Failure> {
        let url = &target.service.url;
        let mut post =
            http::client(url)?.post(format!("{url}/v1/messages")).header("anthropic-version", "2023-06-01");
        if let Some(key) = key {
            post = post.header("x-api-key", key);
        }
        Ok(pieces(json_events(post.json(&body(target, request))).await?, read))
    }
}

/// The limit on a reply's length, and the fields that turn reasoning on. Bedrock takes the same.
pub(super) fn budget(target: &Target, request: &Request<'_>) -> (u64, Map<String, Value>) {
    let model = &target.model;
    let longest =
        target.facts.max_output.unwrap_or(if model.contains("claude") { USUAL_MAX_TOKENS } else { 8192 });
    let max_tokens = request.max_output_tokens.unwrap_or(longest.min(USUAL_MAX_TOKENS));
    let mut fields = Map::new();
    let Some(effort) = request.effort else { return (max_tokens, fields) };

    // Models up to 4.5 take a number of tokens, and later ones a level.
    let older = ["claude-3", "-4-0", "-4-1", "-4-5", "-4-2025"];
    if model.contains("claude") && !older.iter().any(|version| model.contains(version)) {
        fields.insert("thinking".into(), json!({"type": "adaptive", "display": "summarized"}));
        fields.insert("output_config".into(), json!({"effort": effort}));
        return (max_tokens, fields);
    }
    let wanted: u64 = match effort {
        Effort::Low => 2048,
        Effort::Medium => 8192,
        Effort::High => 16_384,
    };
    let tokens = wanted.min(max_tokens / 2);
    if tokens >= MIN_THINKING_BUDGET {
        fields.insert("thinking".into(), json!({"type": "enabled", "budget_tokens": tokens}));
    }
    (max_tokens, fields)
}

/// Whether to cache the prompt up to this turn: the last, to write it, and the user's turn before, to read it.
pub(super) fn is_cache_point(index: usize, turns: usize) -> bool {
    matches!(turns - index, 1 | 3)
}

fn body<'a>(target: &Target, request: &Request<'a>) -> Body<'a> {
    let (max_tokens, mut fields) = budget(target, request);
    let system = Some(request.system).filter(|system| !system.trim().is_empty());
    fields.extend([
        ("model".into(), json!(target.model)),
        ("max_tokens".into(), json!(max_tokens)),
        ("stream".into(), json!(true)),
        ("temperature".into(), json!(request.temperature_unless_reasoning())),
        ("system".into(), json!(system.map(|system| [cached(json!({"type": "text", "text": system}))]))),
    ]);
    let turns = turns(request.messages);
    let total = turns.len();
    let entries =
        turns.into_iter().enumerate().map(|(index, turn)| entry(turn, is_cache_point(index, total)));
    Body { key: "messages", entries: entries.collect(), fields: fields.into() }
}

fn entry(Turn { role, text, media }: Turn<'_>, is_cache_point: bool) -> Entry<'_> {
    if media.is_empty() && !is_cache_point {
        return Entry::Plain { role, content: text };
    }
    let media = media.iter().map(|media| {
        let source = json!({"type": "base64", "media_type": media.mime, "data": media.base64()});
        json!({"type": if media.is_image() { "image" } else { "document" }, "source": source})
    });
    let mut blocks: Vec<Value> =
        media.chain((!text.is_empty()).then(|| json!({"type": "text", "text": text}))).collect();
    if is_cache_point && let Some(last) = blocks.pop() {
        blocks.push(cached(last));
    }
    Entry::Rich(json!({"role": role, "content": blocks}))
}

fn cached(mut block: Value) -> Value {
    block["cache_control"] = json!({"type": "ephemeral"});
    block
}

fn read(event: &Value, found: &mut Found) {
    if !event["error"].is_null() {
        return found.fail(Failure::in_stream(event));
    }
    for part in [&event["content_block"], &event["delta"]] {
        found.words(Piece::Reasoning, &part["thinking"]);
        found.words(Piece::Text, &part["text"]);
    }
    for usage in [&event["message"]["usage"], &event["usage"]].into_iter().filter(|usage| usage.is_object()) {
        let cached = count(&usage["cache_read_input_tokens"]);
        let cache_written = count(&usage["cache_creation_input_tokens"]);
        let input = count(&usage["input_tokens"]) + cached + cache_written;
        found.push(Piece::Usage(Usage {
            input,
            cached,
            cache_written,
            output: count(&usage["output_tokens"]),
        }));
    }
    found.finish(event["delta"]["stop_reason"].as_str().unwrap_or_default());
}
