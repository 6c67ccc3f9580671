//! A request in the SDK's types.

use aws_sdk_bedrockruntime::error::BuildError;
use aws_sdk_bedrockruntime::operation::converse_stream::builders::ConverseStreamFluentBuilder;
use aws_sdk_bedrockruntime::types::{
    CachePointBlock, CachePointType, ContentBlock, ConversationRole, DocumentBlock, DocumentFormat,
    DocumentSource, ImageBlock, ImageSource, InferenceConfiguration, Message, SystemContentBlock,
};
use aws_smithy_types::{Blob, Document, Number};
use serde_json::{Value, json};

use crate::model::types::{Media, Request, Role};
use crate::model::wire::{Target, anthropic, turns};

pub fn fill(
    mut call: ConverseStreamFluentBuilder,
    target: &Target,
    request: &Request<'_>,
) -> Result<ConverseStreamFluentBuilder, BuildError> {
    let model = &target.model;
    // Models that cannot cache reject a cache point.
    let caches = model.contains("claude") && !model.contains("claude-3") || model.contains("amazon.nova");
    let cache_point = CachePointBlock::builder().r#type(CachePointType::Default).build()?;

    if !request.system.trim().is_empty() {
        call = call.system(SystemContentBlock::Text(request.system.to_owned()));
        if caches {
            call = call.system(SystemContentBlock::CachePoint(cache_point.clone()));
        }
    }
    let turns = turns(request.messages);
    let mut attached = 0..;
    for (index, turn) in turns.iter().enumerate() {
        let media = turn.media.iter().zip(&mut attached).map(|(media, number)| attachment(media, number));
        let mut blocks = media.collect::<Result<Vec<_>, _>>()?;
        blocks.extend((!turn.text.is_empty()).then(|| ContentBlock::Text(turn.text.to_string())));
        if caches && anthropic::is_cache_point(index, turns.len()) {
            blocks.push(ContentBlock::CachePoint(cache_point.clone()));
        }
        let role = if turn.role == Role::User { ConversationRole::User } else { ConversationRole::Assistant };
        call = call.messages(Message::builder().role(role).set_content(Some(blocks)).build()?);
    }

    let (max_tokens, extra) = match request.effort {
        _ if model.contains("claude") => {
            let (max_tokens, fields) = anthropic::budget(target, request);
            (Some(max_tokens), (!fields.is_empty()).then(|| fields.into()))
        }
        effort if model.contains("amazon.nova") => {
            let config =
                |effort| json!({"reasoningConfig": {"type": "enabled", "maxReasoningEffort": effort}});
            (request.max_output_tokens, effort.map(config))
        }
        effort => (request.max_output_tokens, effort.map(|effort| json!({"reasoning_effort": effort}))),
    };
    let limits = InferenceConfiguration::builder()
        .set_max_tokens(max_tokens.map(|tokens| i32::try_from(tokens).unwrap_or(i32::MAX)))
        .set_temperature(request.temperature_unless_reasoning().map(|temperature| temperature as f32));
    Ok(call
        .model_id(model)
        .inference_config(limits.build())
        .set_additional_model_request_fields(extra.map(document)))
}

fn attachment(media: &Media, number: usize) -> Result<ContentBlock, BuildError> {
    let bytes = Blob::new(media.data.to_vec());
    if let Some(format) = media.mime.strip_prefix("image/") {
        let image = ImageBlock::builder().format(format.into()).source(ImageSource::Bytes(bytes));
        return image.build().map(ContentBlock::Image);
    }
    // Names must be unique, and may not hold a dot or a slash.
    let document = DocumentBlock::builder().format(DocumentFormat::Pdf).name(format!("attachment {number}"));
    document.source(DocumentSource::Bytes(bytes)).build().map(ContentBlock::Document)
}

fn document(value: Value) -> Document {
    match value {
        Value::Object(fields) => {
            Document::Object(fields.into_iter().map(|(key, value)| (key, document(value))).collect())
        }
        Value::String(text) => Document::String(text),
        other => other.as_u64().map_or(Document::Null, |number| Document::Number(Number::PosInt(number))),
    }
}
