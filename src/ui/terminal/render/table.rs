//! Aligned columns that give way, widest first, on a narrow terminal.

use super::style::{self, Span};
use super::{Look, layout};

const GAP: usize = 2;
/// When columns would have to be narrower than this, each row is stacked instead.
const NARROWEST: usize = 14;

type Cell = Vec<Span>;

/// A command's answer.
pub fn plain(look: Look, header: &[String], rows: &[Vec<String>]) -> String {
    let cells = |style, row: &[String]| {
        row.iter().map(|cell| vec![Span::new(style, cell.replace('\n', " "))]).collect()
    };
    let header = (!header.is_empty()).then(|| cells(style::BOLD, header));
    let has_header = header.is_some();
    render(
        look,
        has_header,
        header.into_iter().chain(rows.iter().map(|row| cells(style::PLAIN, row))).collect(),
    )
}

pub fn render(look: Look, has_header: bool, mut rows: Vec<Vec<Cell>>) -> String {
    let mut widths = Vec::new();
    for row in &mut rows {
        widths.resize(widths.len().max(row.len()), 0);
        for (cell, width) in row.iter_mut().zip(&mut widths) {
            *cell = layout::rows(cell, usize::MAX).concat();
            *width = style::width(cell).max(*width);
        }
    }
    let room = look.width.saturating_sub(GAP * widths.len().saturating_sub(1));
    let Some(widths) = fit(widths, room) else { return stacked(look, has_header, &rows) };
    let mut shown = String::new();
    for (index, row) in rows.iter().enumerate() {
        shown += &lines(look, row, &widths);
        // A program that reads the table has no use for the rule.
        if has_header && index == 0 && look.width != Look::PLAIN.width {
            let rule: Vec<Cell> =
                widths.iter().map(|width| vec![Span::new(style::DIM, "─".repeat(*width))]).collect();
            shown += &lines(look, &rule, &widths);
        }
    }
    shown
}

/// Caps every column at the largest width that lets them all fit.
fn fit(widths: Vec<usize>, room: usize) -> Option<Vec<usize>> {
    if widths.iter().sum::<usize>() <= room {
        return Some(widths);
    }
    let capped = |cap: usize| widths.iter().map(move |width| cap.min(*width));
    (NARROWEST..=room).rev().find(|cap| capped(*cap).sum::<usize>() <= room).map(|cap| capped(cap).collect())
}

fn lines(look: Look, row: &[Cell], widths: &[usize]) -> String {
    let wrapped: Vec<_> = row.iter().zip(widths).map(|(cell, width)| layout::rows(cell, *width)).collect();
    let line = |index: usize| {
        let mut line = String::new();
        for (cell, width) in wrapped.iter().zip(widths) {
            let part = cell.get(index).map_or(&[][..], Vec::as_slice);
            line += &look.paint_all(part);
            line += &" ".repeat((width + GAP).saturating_sub(style::width(part)));
        }
        format!("{}\n", line.trim_end())
    };
    (0..wrapped.iter().map(Vec::len).max().unwrap_or(1)).map(line).collect()
}

/// Each row as its first cell, with the others indented below under their headings.
fn stacked(look: Look, has_header: bool, rows: &[Vec<Cell>]) -> String {
    let (header, rows) = rows.split_at(usize::from(has_header && rows.len() > 1));
    let mut shown = String::new();
    for row in rows {
        for (column, cell) in row.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let mut flow =
                layout::Flow::hanging(vec![Span::new(style::PLAIN, if column == 0 { "" } else { "  " })]);
            let heading = header.first().and_then(|header| header.get(column)).filter(|_| column > 0);
            if let Some(heading) = heading.filter(|heading| !heading.is_empty()) {
                shown += &flow.push(look, style::DIM, &format!("{}: ", Look::PLAIN.paint_all(heading)));
            }
            cell.iter().for_each(|span| shown += &flow.push(look, span.style, &span.text));
            shown += &flow.finish(look);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(look: Look) -> String {
        let row = |cells: [&str; 3]| cells.map(String::from).to_vec();
        let rows = [row(["日本", "a title that is rather long", "1"]), row(["b", "short", "22"])];
        plain(look, &row(["id", "title", "n"]), &rows)
    }

    #[test]
    fn the_widest_column_wraps() {
        let expected = "id    title             n\n────  ────────────────  ──\n\
            日本  a title that is   1\n      rather long\nb     short             22\n";
        assert_eq!(shown(Look::columns(26)), expected);
    }

    #[test]
    fn rows_stack_when_columns_cannot_fit() {
        let expected =
            "日本\n  title: a title\n  that is rather\n  long\n  n: 1\nb\n  title: short\n  n: 22\n";
        assert_eq!(shown(Look::columns(18)), expected);
    }

    #[test]
    fn a_pipe_gets_one_line_for_each_row() {
        assert_eq!(shown(Look::PLAIN).lines().count(), 3);
    }
}
