//! Events, and reasoning within them, do not depend on where the chunks end.

use aish::model::reasoning::Splitter;
use aish::model::{Delta, Framer};

pub fn check(bytes: &[u8]) {
    let whole = events(bytes, bytes.len().max(1));
    for size in [1, bytes.len() % 13 + 2] {
        assert_eq!(events(bytes, size), whole);
    }
    for event in whole.iter().flatten() {
        assert!(event.starts_with('{') && !event.contains(['\r', '\n']), "{event:?}");
    }

    let text = String::from_utf8_lossy(bytes);
    let whole = reasoning_and_answer(&[&text]);
    for chunks in crate::divisions(&text) {
        assert_eq!(reasoning_and_answer(&chunks), whole);
    }
}

/// `None` stands for a failure.
fn events(bytes: &[u8], chunk_size: usize) -> Vec<Option<String>> {
    let mut framer = Framer::default();
    bytes.chunks(chunk_size).for_each(|chunk| framer.push(chunk));
    framer.finish();
    framer.ready.into_iter().map(Result::ok).collect()
}

fn reasoning_and_answer(chunks: &[&str]) -> (String, String) {
    let (mut reasoning, mut answer) = (String::new(), String::new());
    let mut emit = |delta: Delta<'_>| match delta {
        Delta::Text(text) => answer.push_str(text),
        Delta::Reasoning(text) => reasoning.push_str(text),
        Delta::Restart => (reasoning, answer) = Default::default(),
    };
    let mut splitter = Splitter::default();
    chunks.iter().for_each(|chunk| splitter.push(chunk, &mut emit));
    splitter.finish(&mut emit);
    (reasoning, answer)
}
