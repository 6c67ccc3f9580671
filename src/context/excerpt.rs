//! Parts of files, as a model is shown them.

use std::borrow::Cow;

/// Longer lines are data or minified code.
const LONGEST_LINE: usize = 1000;

pub fn clip(line: &str) -> Cow<'_, str> {
    match line.len() {
        0..=LONGEST_LINE => Cow::Borrowed(line),
        _ => Cow::Owned(format!("{}…", &line[..line.floor_char_boundary(LONGEST_LINE)])),
    }
}

/// `12|text`, with a newline.
pub fn numbered(number: usize, separator: char, line: &str) -> String {
    format!("{number}{separator}{}\n", clip(line))
}

/// A file's text, with `�` for bytes that cannot be read. `None` for a binary file.
pub fn text_of(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    (!crate::support::files::is_binary(text.as_bytes())).then_some(text)
}

/// A whole file under its name, in a fence that nothing in it can close.
pub fn fenced(path: &str, text: &str) -> String {
    let fence = crate::support::text::fence_for(text);
    crate::prompt!("context/file", path = path, fence = fence, text = text.trim_end_matches(['\r', '\n']))
}
