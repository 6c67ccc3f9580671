//! One file's change, old and new side by side.

use similar::{ChangeTag, InlineChange, TextDiff};

use super::code::{coloured, for_file};
use super::html::{Html, html};
use crate::support::change::{DIFF_TIME, FileChange};
use crate::support::text::{count, visible};

const CONTEXT_LINES: usize = 3;

pub struct Diff {
    pub table: Html,
    pub added: usize,
    pub removed: usize,
}

/// Shows up to `room` rows, and takes them from it. The counts are always whole.
pub fn side_by_side(change: &FileChange, room: &mut usize) -> Diff {
    let (mut rows, mut added, mut removed, mut left_out) = (Html::default(), 0, 0, 0);
    if change.is_binary() {
        return Diff { table: html!("<p class='aside'>Binary file</p>"), added, removed };
    }
    let path = change.path.to_string_lossy();
    let (before, after) = change.sides();
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    let deadline = Some(std::time::Instant::now() + DIFF_TIME);
    for (index, group) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        if index > 0 && *room > 0 {
            rows.push(html!("<tr class='gap'><td colspan='4'>⋯</td></tr>"));
        }
        for op in group {
            let (tag, old, new) = op.as_tag_tuple();
            if tag != similar::DiffTag::Equal {
                (removed, added) = (removed + old.len(), added + new.len());
            }
            let length = old.len().max(new.len());
            let shown = length.min(*room);
            (*room, left_out) = (*room - shown, left_out + length - shown);
            if shown == 0 {
                continue;
            }
            let lines: Vec<_> = diff.iter_inline_changes_deadline(op, deadline).collect();
            let mut old = lines.iter().filter_map(|line| Some(cell(line, line.old_index()?, &path)));
            let mut new = lines.iter().filter_map(|line| Some(cell(line, line.new_index()?, &path)));
            let or_blank =
                |cell: Option<Html>| cell.unwrap_or_else(|| html!("<td colspan='2' class='blank'></td>"));
            for _ in 0..shown {
                rows.push(html!("<tr>{}{}</tr>", or_blank(old.next()), or_blank(new.next())));
            }
        }
    }
    let mut table = html!("<table class='diff'><colgroup><col><col><col><col></colgroup>{}</table>", rows);
    if left_out > 0 {
        table.push(html!(
            "<p class='aside'>{} not shown here; /diff shows them.</p>",
            count(left_out, "more line")
        ));
    }
    Diff { table, added, removed }
}

fn cell(line: &InlineChange<[u8]>, index: usize, path: &str) -> Html {
    let changed = line.tag() != ChangeTag::Equal;
    let (mut whole, mut marks) = (String::new(), Vec::new());
    for (emphasized, part) in line.iter_strings_lossy() {
        let start = whole.len();
        // A carriage return shows only when it is what changed.
        whole.push_str(&visible(part.trim_end_matches(|c| c == '\n' || c == '\r' && !emphasized)));
        marks.extend(emphasized.then_some(start..whole.len()));
    }
    // Each line by itself, since what came before it may not be shown.
    let mut text = coloured(&mut for_file(path), &whole, &marks);
    if changed && line.missing_newline() {
        text.push(html!("<small> no newline at end</small>"));
    }
    let class = match line.tag() {
        ChangeTag::Equal => "same",
        ChangeTag::Delete => "removed",
        ChangeTag::Insert => "added",
    };
    html!("<th class='{0}'>{1}</th><td class='{0}'>{2}</td>", class, index + 1, text)
}

#[test]
fn changed_lines_face_each_other_and_long_diffs_are_cut() {
    let change = FileChange {
        before: Some("same\nlet a = 1;\n".into()),
        after: Some("same\nlet a = <b>;\nmore\nand more\n".into()),
        ..FileChange::default()
    };
    let diff = side_by_side(&change, &mut 3);
    assert_eq!((diff.added, diff.removed), (3, 1));
    let table = diff.table.into_string();
    assert!(table.contains("</td><th class='added'>2</th><td class='added'>let a = <mark>"), "{table}");
    assert!(table.contains("<td colspan='2' class='blank'></td><th class='added'>3</th>"), "{table}");
    assert!(table.contains("&#60;b&#62;") && table.contains("1 more line not shown"), "{table}");
}
