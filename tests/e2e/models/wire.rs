//! A scripted server's side of each wire format.

use std::io::Read;

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use serde_json::{Value, json};

use super::configure;
use crate::harness::{Call, KEY, Reply, Request, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Chat,
    Responses,
    Anthropic,
    Ollama,
    Bedrock,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    /// Both ends count 100 tokens in, 40 of them cached, and 10 out.
    Stop,
    Length,
    Overloaded,
}

/// A world whose model, `test:claude-sonnet-5-5` unless changed, speaks one format.
pub struct Service {
    pub world: World,
    pub wire: Wire,
}

impl Service {
    pub fn new(wire: Wire) -> Self {
        Self::with(wire, "")
    }

    pub fn with(wire: Wire, settings: &str) -> Self {
        let mut world = World::new();
        let (api, url) = (format!("{wire:?}").to_lowercase(), &world.model.url);
        let table =
            format!("api = '{api}'\nurl = '{url}'\nkey-variable = 'TEST_KEY'\nretry-seconds = 0\n{settings}");
        configure(&world, &format!("[providers.test]\n{table}"));
        let env = [("AISH_MODEL", "test:claude-sonnet-5-5"), ("TEST_KEY", KEY), ("AWS_REGION", "eu-west-1")];
        world.env.extend(env.map(|(name, value)| (name.into(), value.into())));
        Self { world, wire }
    }

    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        let replies = std::sync::Mutex::new(Vec::from_iter(replies).into_iter());
        self.world.model.otherwise(move |request| match request.path.as_str() {
            "/api/show" => document(json!({
                "capabilities": ["completion", "thinking"],
                "model_info": {"general.architecture": "llama", "llama.context_length": 131_072},
            })),
            _ => replies.lock().unwrap().next().unwrap_or_else(|| Reply::error(400, "the script is over")),
        });
    }

    /// The requests for a reply.
    pub fn requests(&self) -> Vec<Request> {
        self.world.model.requests().into_iter().filter(|request| request.path != "/api/show").collect()
    }

    pub fn ask(&self, flags: &[&str]) -> Call {
        self.world.aish(&[flags, &["--json", "-y", "hello"]].concat())
    }

    pub fn reply(&self, parts: &[Part]) -> Reply {
        let bytes = self.bytes(parts);
        Reply::with(move |_, stream| _ = stream.raw(&bytes))
    }

    pub fn says(&self, text: &str) -> Reply {
        self.reply(&[Part::Text(text), Part::Stop])
    }

    /// Sends `parts`, then nothing until aish hangs up.
    pub fn stalls(&self, parts: &[Part]) -> Reply {
        let bytes = self.bytes(parts);
        Reply::with(move |_, stream| _ = stream.raw(&bytes).socket.read(&mut [0]))
    }

    pub fn refuses(&self, status: u16, message: &str, headers: &'static [&'static str]) -> Reply {
        let body = match self.wire {
            Wire::Chat | Wire::Responses => json!({"error": {"message": message}}),
            Wire::Anthropic => json!({"type": "error", "error": {"type": "api_error", "message": message}}),
            Wire::Ollama => json!({"error": message}),
            Wire::Bedrock => json!({"message": message}),
        };
        Reply::with(move |_, stream| _ = stream.head(status, headers).raw(body.to_string().as_bytes()))
    }

    pub fn bytes(&self, parts: &[Part]) -> Vec<u8> {
        let encode = match self.wire {
            Wire::Chat => chat,
            Wire::Responses => responses,
            Wire::Anthropic => anthropic,
            Wire::Ollama => ollama,
            Wire::Bedrock => bedrock,
        };
        parts.iter().copied().flat_map(encode).collect()
    }
}

pub fn document(body: Value) -> Reply {
    Reply::with(move |_, stream| {
        stream.head(200, &["Content-Type: application/json"]).raw(body.to_string().as_bytes());
    })
}

fn sse(events: &[Value]) -> Vec<u8> {
    let named = |event: &Value| event["type"].as_str().map_or_default(|name| format!("event: {name}\n"));
    events.iter().flat_map(|event| format!("{}data: {event}\n\n", named(event)).into_bytes()).collect()
}

fn chat(part: Part) -> Vec<u8> {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}});
    let end = |reason| {
        let events = [
            json!({"choices": [{"delta": {}, "finish_reason": reason}]}),
            json!({"choices": [], "usage": usage}),
        ];
        [sse(&events), b"data: [DONE]\n\n".into()].concat()
    };
    match part {
        Part::Text(text) => sse(&[json!({"choices": [{"delta": {"content": text}}]})]),
        Part::Reasoning(text) => sse(&[json!({"choices": [{"delta": {"reasoning_content": text}}]})]),
        Part::Stop => end("stop"),
        Part::Length => end("length"),
        Part::Overloaded => sse(&[json!({"error": {"message": "Overloaded", "code": 502}})]),
    }
}

fn responses(part: Part) -> Vec<u8> {
    let usage =
        json!({"input_tokens": 100, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 40}});
    sse(&[match part {
        Part::Text(text) => json!({"type": "response.output_text.delta", "delta": text}),
        Part::Reasoning(text) => json!({"type": "response.reasoning_summary_text.delta", "delta": text}),
        Part::Stop => {
            json!({"type": "response.completed", "response": {"status": "completed", "usage": usage}})
        }
        Part::Length => {
            let response = json!({"incomplete_details": {"reason": "max_output_tokens"}, "usage": usage});
            json!({"type": "response.incomplete", "response": response})
        }
        Part::Overloaded => {
            json!({"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Overloaded"}}})
        }
    }])
}

fn anthropic(part: Part) -> Vec<u8> {
    let delta =
        |delta| sse(&[json!({"type": "ping"}), json!({"type": "content_block_delta", "delta": delta})]);
    let usage = json!({"input_tokens": 50, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 10, "output_tokens": 10});
    let end = |reason| {
        sse(&[
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
            json!({"type": "message_stop"}),
        ])
    };
    match part {
        Part::Text(text) => delta(json!({"type": "text_delta", "text": text})),
        Part::Reasoning(text) => delta(json!({"type": "thinking_delta", "thinking": text})),
        Part::Stop => end("end_turn"),
        Part::Length => end("max_tokens"),
        Part::Overloaded => {
            sse(&[json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})])
        }
    }
}

fn ollama(part: Part) -> Vec<u8> {
    let end =
        |reason| json!({"done": true, "done_reason": reason, "prompt_eval_count": 100, "eval_count": 10});
    let event = match part {
        Part::Text(text) => json!({"message": {"content": text}, "done": false}),
        Part::Reasoning(text) => json!({"message": {"content": "", "thinking": text}, "done": false}),
        Part::Stop => end("stop"),
        Part::Length => end("length"),
        Part::Overloaded => json!({"error": "Overloaded"}),
    };
    format!("{event}\n").into_bytes()
}

fn bedrock(part: Part) -> Vec<u8> {
    let frame = |class: &'static str, name: &'static str, payload: Value| {
        let header = |name: String, value: &'static str| Header::new(name, HeaderValue::String(value.into()));
        let message = Message::new(payload.to_string())
            .add_header(header(":message-type".into(), class))
            .add_header(header(format!(":{class}-type"), name))
            .add_header(header(":content-type".into(), "application/json"));
        let mut bytes = Vec::new();
        write_message_to(&message, &mut bytes).unwrap();
        bytes
    };
    let delta = |delta| frame("event", "contentBlockDelta", json!({"contentBlockIndex": 0, "delta": delta}));
    let usage = json!({
        "inputTokens": 50, "cacheReadInputTokens": 40, "cacheWriteInputTokens": 10, "outputTokens": 10, "totalTokens": 110,
    });
    let end = |reason| {
        [
            frame("event", "messageStop", json!({"stopReason": reason})),
            frame("event", "metadata", json!({"usage": usage})),
        ]
        .concat()
    };
    match part {
        Part::Text(text) => delta(json!({"text": text})),
        Part::Reasoning(text) => delta(json!({"reasoningContent": {"text": text}})),
        Part::Stop => end("end_turn"),
        Part::Length => end("max_tokens"),
        Part::Overloaded => {
            frame("exception", "serviceUnavailableException", json!({"message": "Overloaded"}))
        }
    }
}
