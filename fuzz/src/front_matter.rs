//! Any prompt file can be read or refused, and what aish writes into one reads back.

use std::path::Path;

use aish::conversation::head::{self, Document};
use aish::conversation::{Head, View};
use serde_json::{Value, json};

pub fn check(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let document = Document::split(&text);
    _ = Head::read(&document, Path::new(""));

    if let Some(Value::Object(mut values)) = values(&document) {
        let mut view = View::default();
        view.push(values.clone());
        _ = view.render(document.tidy(), &mut Vec::new());

        // Adding a key keeps the user's own.
        let yaml = head::set(&document.yaml.unwrap_or_default().replace("\r\n", "\n"), "added", "added: 1\n");
        values.insert("added".to_owned(), json!(1));
        assert_eq!(self::values(&Document::split(&head::join(&yaml, ""))), Some(Value::Object(values)));
    }

    for entry in [head::block("prompt", &text), head::line("prompt", &json!(text))] {
        let file = head::join(&entry, &text);
        let saved = Document::split(&file);
        assert_eq!(values(&saved), Some(json!({ "prompt": text })));
        assert_eq!(saved.literal(), text);
    }
}

fn values(document: &Document) -> Option<Value> {
    document.head(Path::new("")).ok()
}
