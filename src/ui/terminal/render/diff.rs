//! Diffs: one narrow column with line numbers for people, and a patch for programs.

use std::time::Instant;

use bstr::ByteSlice;
use crossterm::style::Attribute;
use similar::{ChangeTag, InlineChange, TextDiff};

use super::style::{self, Span};
use super::{Look, layout};
use crate::support::change::{DIFF_TIME, FileChange};
use crate::support::text;

const CONTEXT_LINES: usize = 2;

/// `edit src/cart.rs`, with whatever the lines below cannot show.
pub fn title(look: Look, verb: Option<&str>, change: &FileChange) -> String {
    let notes = change.notes();
    let mut spans = Vec::from_iter(verb.map(|verb| Span::new(style::ACCENT, format!("{verb} "))));
    spans.push(Span::new(style::BOLD, change.path.to_string_lossy()));
    if !notes.is_empty() {
        spans.push(Span::new(style::DIM, format!(" ({})", notes.join(", "))));
    }
    let rows = layout::rows(&spans, look.width.saturating_sub(2).max(2));
    rows.iter().map(|row| format!("  {}\n", look.paint_all(row))).collect()
}

/// One entry for each line shown, however many rows it wraps to.
pub fn rows(look: Look, change: &FileChange) -> Vec<String> {
    if change.is_binary() {
        return change.decoded().map_or_default(|text| rows(look, &text));
    }
    let (before, after) = change.sides();
    let deadline = Instant::now() + DIFF_TIME;
    // Split here, as `diff_lines` would also split at a lone carriage return.
    let (old, new): (Vec<_>, Vec<_>) =
        (before.lines_with_terminator().collect(), after.lines_with_terminator().collect());
    let diff = TextDiff::configure().deadline(deadline).diff_slices(&old, &new);
    let groups = diff.grouped_ops(CONTEXT_LINES);
    let last = groups.last().and_then(|group| group.last());
    let digits = last.map_or(1, |op| op.old_range().end.max(op.new_range().end).to_string().len());
    // Line endings are shown only where they differ from line to line.
    let all_crlf = old.iter().chain(&new).all(|line| line.ends_with(b"\r\n") || !line.ends_with(b"\n"));
    let gutter = Gutter { look, digits, ending: if all_crlf { "\r\n" } else { "\n" } };
    let mut rows = Vec::new();
    for group in &groups {
        if !rows.is_empty() {
            rows.push(look.paint(style::DIM, &format!("  {:>digits$}", "⋮")) + "\n");
        }
        let changes = group.iter().flat_map(|op| diff.iter_inline_changes_deadline(op, Some(deadline)));
        rows.extend(changes.map(|line| gutter.line(&line)));
    }
    rows
}

struct Gutter {
    look: Look,
    digits: usize,
    ending: &'static str,
}

impl Gutter {
    fn line(&self, line: &InlineChange<'_, [u8]>) -> String {
        let Self { look, digits, ending } = *self;
        let (sign, style) = match line.tag() {
            ChangeTag::Equal => (' ', style::PLAIN),
            ChangeTag::Delete => ('-', style::REMOVED),
            ChangeTag::Insert => ('+', style::ADDED),
        };
        let whole: String = line.iter_strings_lossy().map(|(_, part)| part).collect();
        let mut length = whole.trim_suffix(ending).len();
        let mut spans = Vec::new();
        for (changed, part) in line.iter_strings_lossy() {
            let part = &part[..part.len().min(length)];
            style::extend(&mut spans, if changed { style.with(Attribute::Reverse) } else { style }, part);
            length -= part.len();
        }
        if line.tag() != ChangeTag::Equal && !whole.ends_with('\n') {
            spans.push(Span::new(style::DIM, " (no newline at end)"));
        }
        let number = line.new_index().or(line.old_index()).unwrap_or(0) + 1;
        let mut shown = String::new();
        for (index, mut row) in
            layout::rows(&spans, look.width.saturating_sub(digits + 4).max(2)).into_iter().enumerate()
        {
            let number = if index == 0 { format!("{number:digits$}") } else { format!("{:>digits$}", "┆") };
            match row.first_mut() {
                Some(first) if first.style == style => first.text.insert(0, sign),
                _ => row.insert(0, Span::new(style, sign)),
            }
            shown += &format!("  {} {}\n", look.paint(style::DIM, &number), look.paint_all(&row));
        }
        shown
    }
}

/// What `git apply` and `patch -p1` read.
pub fn patch(change: &FileChange) -> String {
    let name = |path: &std::path::Path| text::visible(&path.to_string_lossy()).replace('\n', "^J");
    let (old, new) = (name(change.moved_from.as_ref().unwrap_or(&change.path)), name(&change.path));
    let side =
        |bytes: &Option<Vec<u8>>, name: String| if bytes.is_some() { name } else { "/dev/null".to_owned() };
    let (from, to) = (side(&change.before, format!("a/{old}")), side(&change.after, format!("b/{new}")));
    let mut patch = change.remark.iter().map(|remark| format!("{new}: {remark}\n")).collect::<String>();
    match change.unified() {
        _ if change.is_binary() => patch += &format!("Binary files {from} and {to} differ\n"),
        hunks if !hunks.is_empty() => patch += &format!("--- {from}\n+++ {to}\n{hunks}"),
        _ if old != new => patch += &format!("diff --git {from} {to}\nrename from {old}\nrename to {new}\n"),
        _ if patch.is_empty() => patch += &format!("Empty file: {from} became {to}\n"),
        _ => {}
    }
    patch
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(before: &str, after: &str) -> FileChange {
        FileChange { before: Some(before.into()), after: Some(after.into()), ..FileChange::default() }
    }

    #[test]
    fn changed_lines_are_numbered_and_wrapped() {
        let shown = rows(Look::columns(16), &change("a\r\nb\r\n", "a\r\nlonger than a row\r\n")).concat();
        assert_eq!(shown, "  1  a\n  2 -b\n  2 +longer \n  ┆ +than a row\n");
    }

    #[test]
    fn a_change_of_line_ending_shows() {
        assert_eq!(rows(Look::PLAIN, &change("a\n", "a\r\n")).concat(), "  1 -a\n  1 +a^M\n");
        assert_eq!(rows(Look::PLAIN, &change("a\n", "a")).concat(), "  1 -a\n  1 +a (no newline at end)\n");
    }

    #[test]
    fn only_the_changed_words_are_marked() {
        let look = Look { styled: true, ..Look::PLAIN };
        let shown = rows(look, &change("let a = one + 2;\n", "let a = two + 2;\n")).concat();
        assert!(shown.contains(&look.paint(style::ADDED.with(Attribute::Reverse), "two")), "{shown:?}");
    }
}
