//! Any prompt file can be read or refused, and what aish writes into one reads back.

use std::path::Path;

use aish::conversation::head::{self, Document};
use aish::conversation::{Head, View};
use aish::support::front_matter;
use serde_json::{Map, Value, json};

pub fn check(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let document = Document::split(&text);
    _ = Head::read(&document, Path::new(""));

    let yaml = document.yaml.unwrap_or_default().replace("\r\n", "\n");
    if let Some(mut values) = keys(&yaml) {
        let mut view = View::default();
        view.push(values.clone());
        _ = view.render(document.tidy(), &mut Vec::new());

        // Setting one key keeps the user's others.
        values.retain(|key, _| !key.eq_ignore_ascii_case("prompt"));
        values.insert("prompt".to_owned(), json!(1));
        let file = head::join(&head::set(&yaml, "prompt", "prompt: 1\n"), "");
        assert_eq!(Document::split(&file).yaml.and_then(keys), Some(values));
    }

    for entry in [head::block("prompt", &text), head::line("prompt", &json!(text))] {
        let file = head::join(&entry, &text);
        let saved = Document::split(&file);
        assert_eq!(saved.head::<Value>(Path::new("")).ok(), Some(json!({ "prompt": text })));
        assert_eq!(saved.literal(), text);
    }
}

fn keys(yaml: &str) -> Option<Map<String, Value>> {
    front_matter::parse(Some(yaml), Path::new("")).ok()
}
