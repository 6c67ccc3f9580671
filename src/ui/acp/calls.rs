//! Blocks and diffs as the protocol's tool calls.

use std::path::Path;

use agent_client_protocol::v1::schema::{Diff, ToolCall, ToolCallContent, ToolCallId, ToolKind};
use serde_json::json;

use super::markdown;
use crate::agent::event::{BlockKind, Proposal};
use crate::support::change::FileChange;
use crate::support::text;

/// A longer command is named by its start. The whole of it is always in the call's content.
const LONGEST_TITLE: usize = 200;

/// Paths are relative to `top`.
pub fn block(id: ToolCallId, block: &Proposal, top: &Path) -> ToolCall {
    let (kind, language) = match block.kind {
        BlockKind::Shell | BlockKind::Host | BlockKind::Background => (ToolKind::Execute, "sh"),
        BlockKind::Write | BlockKind::Edit => (ToolKind::Edit, "text"),
        BlockKind::Read => (ToolKind::Read, "text"),
        BlockKind::Find => (ToolKind::Search, "text"),
        BlockKind::Tool => (ToolKind::Other, "json"),
    };
    let body = text::visible(&block.body);
    let mut content: Vec<ToolCallContent> =
        block.warning.iter().map(|text| markdown::escaped(text).into()).collect();
    match &block.change {
        Some(change) => content.extend(diff(change, top)),
        None => content.push(markdown::fenced(language, &body).into()),
    }
    let header = text::visible(&block.header);
    let title = match block.kind {
        BlockKind::Write | BlockKind::Edit | BlockKind::Tool => header.into_owned(),
        BlockKind::Shell => first_line(&body),
        _ => format!("{header}: {}", first_line(&body)),
    };
    let input = match kind {
        ToolKind::Execute => json!({"block": block.header, "command": body}),
        _ => json!({"block": block.header, "body": body}),
    };
    ToolCall::new(id, title).kind(kind).content(content).raw_input(input)
}

/// One file of `/diff`.
pub fn change(id: ToolCallId, change: &FileChange, top: &Path) -> ToolCall {
    let title = text::visible(&change.path.to_string_lossy()).into_owned();
    ToolCall::new(id, title).kind(ToolKind::Edit).content(diff(change, top))
}

fn diff(change: &FileChange, top: &Path) -> Vec<ToolCallContent> {
    let notes = change.notes();
    let mut content: Vec<ToolCallContent> = Vec::new();
    if !change.is_binary() {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let diff = Diff::new(top.join(&change.path), text(change.sides().1));
        content.push(diff.old_text(change.before.as_deref().map(text)).into());
    }
    content.extend((!notes.is_empty()).then(|| markdown::escaped(&notes.join(", ")).into()));
    content
}

/// Says so when it is not the whole text, since some editors show nothing else at a question.
fn first_line(text: &str) -> String {
    let text = text.trim();
    let line = text.lines().next().unwrap_or_default();
    let start = &line[..line.floor_char_boundary(LONGEST_TITLE)];
    match text.lines().count() {
        _ if start.len() == text.len() => start.to_owned(),
        1 => format!("{start} … (and more)"),
        lines => format!("{start} … ({lines} lines)"),
    }
}
