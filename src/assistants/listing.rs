//! The lines that name the tools in the system prompt, within a budget.

use super::plugin::Tool;
use super::schema;

/// Shared among the tools: about 1,750 tokens.
const BUDGET_BYTES: usize = 6100;
const LINE_BYTES: std::ops::RangeInclusive<usize> = 60..=200;
/// Parameters are left out when they would leave a description less than this.
const SHORTEST_DESCRIPTION: usize = 40;

pub(super) fn lines<'a>(tools: impl ExactSizeIterator<Item = (&'a str, &'a Tool)>) -> String {
    let room = (BUDGET_BYTES / tools.len().max(1)).clamp(*LINE_BYTES.start(), *LINE_BYTES.end());
    tools.map(|(name, tool)| line(name, tool, room)).collect::<Vec<_>>().join("\n")
}

fn line(name: &str, tool: &Tool, room: usize) -> String {
    let signature = schema::signature(&tool.schema);
    let fits = name.len() + signature.len() + SHORTEST_DESCRIPTION <= room;
    let head = format!("{name}{}:", if fits { &signature } else { "" });
    let mut line = head.replace(char::is_control, " ");
    let paragraph = tool.description.trim().split("\n\n").next().unwrap_or_default();
    for word in paragraph.split_whitespace() {
        let left = room.saturating_sub(line.len() + 1);
        // Some scripts have no spaces, so the first word is cut to fit.
        if word.len() > left && line.len() > head.len() {
            break;
        }
        line.extend([" ", &word[..word.floor_char_boundary(left)]]);
        if word.ends_with('.') && line.len() - head.len() > SHORTEST_DESCRIPTION / 2 {
            break;
        }
    }
    line
}
