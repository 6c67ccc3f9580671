//! The input is a file, a form feed, and the body of a block.

use aish::context::Masker;
use aish::edits::{Kind, rewrite};

pub fn check(bytes: &[u8]) {
    let mut parts = bytes.splitn(2, |byte| *byte == b'\x0c');
    let file = parts.next().unwrap_or_default();
    let body = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let apply =
        |kind, path, body: &str| rewrite(kind, path, file, body, &Masker::default()).ok().map(|it| it.bytes);

    // In a .env file the values are secrets, which takes the body through unmasking.
    for path in ["a.txt", ".env"] {
        apply(Kind::Write, path, &body);
        apply(Kind::Edit, path, &body);
    }

    let Ok(text) = str::from_utf8(file) else { return };
    if text.contains(['\0', '\u{feff}']) || text.contains("[masked:") || body.contains("[masked:") {
        return;
    }
    // What a block leaves as it was keeps its bytes.
    assert_eq!(apply(Kind::Write, "a.txt", text).as_deref(), Some(file));
    if !body.contains(['<', '=', '>']) && !body.trim().is_empty() {
        let hunk = format!("<<<<<<< SEARCH\n{body}\n=======\n{body}\n>>>>>>> REPLACE\n");
        if let Some(after) = apply(Kind::Edit, "a.txt", &hunk) {
            assert_eq!(String::from_utf8_lossy(&after), text);
        }
    }
}
