//! A block as it will run: every character, with `┆` marking a row that only continues the one above.

use unicode_width::UnicodeWidthStr;

use super::code::Highlighter;
use super::style::{self, Span, Style};
use super::{Look, diff, layout};
use crate::agent::event::{BlockKind, Proposal};
use crate::support::text;

/// A longer header gets a line of its own instead of a place in the margin.
const WIDEST_LABEL: usize = 8;

/// Renders a block's body line by line.
pub struct Script {
    /// Until the first line has been written.
    header: Option<Span>,
    margin: usize,
    highlighter: Highlighter,
}

impl Script {
    pub fn new(kind: BlockKind, header: &str) -> Self {
        let (style, language): (Style, _) = match kind {
            BlockKind::Host => (style::WARNING, "sh"),
            BlockKind::Shell | BlockKind::Background => (style::ACCENT, "sh"),
            BlockKind::Tool => (style::ACCENT, "json"),
            BlockKind::Write | BlockKind::Edit | BlockKind::Read | BlockKind::Find => (style::ACCENT, ""),
        };
        let header = Span::new(style, text::visible(header));
        let margin = Some(header.text.width()).filter(|width| *width <= WIDEST_LABEL).unwrap_or(2);
        Self { header: Some(header), margin, highlighter: Highlighter::new(language) }
    }

    pub fn line(&mut self, look: Look, line: &str) -> String {
        let mut shown = String::new();
        let mut label = self.header.take();
        if let Some(header) = label.take_if(|header| header.text.width() > self.margin) {
            shown += &layout::prose(look, header.style, &format!("  {}", header.text));
        }
        let room = look.width.saturating_sub(self.margin + 5).max(2);
        for (index, row) in layout::rows(&self.highlighter.line(line), room).iter().enumerate() {
            let label = label.take().unwrap_or_else(|| Span::new(style::PLAIN, " ".repeat(self.margin)));
            let bar = look.paint(style::DIM, if index == 0 { "│" } else { "┆" });
            shown += &format!("  {} {bar} {}\n", look.paint(label.style, &label.text), look.paint_all(row));
        }
        shown
    }
}

/// One entry for each line of the body, or of the diff.
pub fn rows(look: Look, block: &Proposal) -> Vec<String> {
    if let Some(change) = &block.change {
        let verb = if block.kind == BlockKind::Write { "write" } else { "edit" };
        let mut rows = diff::rows(look, change);
        rows.insert(0, diff::title(look, Some(verb), change));
        return rows;
    }
    let mut script = Script::new(block.kind, &block.header);
    let body = block.body.strip_suffix('\n').unwrap_or(&block.body);
    body.split('\n').map(|line| script.line(look, line)).collect()
}

pub fn warning(look: Look, block: &Proposal) -> String {
    let lines = block.warning.iter().flat_map(|warning| warning.lines());
    lines.map(|line| layout::prose(look, style::WARNING, &format!("  {line}"))).collect()
}
