//! Editors render everything as Markdown, so plain text must be kept from reading as any.

use crate::support::text;

pub fn escaped(plain: &str) -> String {
    let mut shown = String::new();
    for c in text::visible(plain).chars() {
        match c {
            '\n' => shown += "  \n",
            _ if "\\`*_[]<>|#&~".contains(c) => shown.extend(['\\', c]),
            _ => shown.push(c),
        }
    }
    shown
}

/// In a fence longer than any that the text holds.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = text::fence_for(text);
    format!("{fence}{language}\n{}\n{fence}", text.trim_suffix('\n'))
}

/// A command's answer: a sentence, or lines that keep their layout.
pub fn report(plain: &str) -> String {
    if plain.trim_end().contains('\n') {
        fenced("text", &text::visible(plain))
    } else {
        escaped(plain.trim_end())
    }
}

pub fn table(header: &[String], rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).chain([header.len()]).max().unwrap_or(0);
    let line = |row: &[String]| {
        let cell = |column| row.get(column).map_or_default(|cell: &String| escaped(&cell.replace('\n', " ")));
        format!("| {} |\n", (0..columns).map(cell).collect::<Vec<_>>().join(" | "))
    };
    line(header) + &"|---".repeat(columns) + "|\n" + &rows.iter().map(|row| line(row)).collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_break_out() {
        assert_eq!(fenced("sh", "a\n````\nb\n"), "`````sh\na\n````\nb\n`````");
        assert_eq!(escaped("![a](b) <i>\x1b"), r"!\[a\](b) \<i\>^\[");
        assert_eq!(table(&[], &[vec!["a|b".to_owned()]]), "|  |\n|---|\n| a\\|b |\n");
    }
}
