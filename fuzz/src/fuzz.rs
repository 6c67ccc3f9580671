//! One libFuzzer program for every parser, so that it links once. `FUZZ_TARGET` chooses which.

#![no_main]

mod command_lines;
mod edits;
mod front_matter;
mod replies;
mod streams;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("replies") => replies::check,
    Ok("streams") => streams::check,
    Ok("edits") => edits::check,
    Ok("front-matter") => front_matter::check,
    Ok("command-lines") => command_lines::check,
    _ => panic!("FUZZ_TARGET is replies, streams, edits, front-matter or command-lines"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));

/// The text as a stream might bring it: by characters, and in larger chunks of a size that the text picks.
fn divisions(text: &str) -> [Vec<&str>; 2] {
    [1, text.len() % 13 + 2].map(|size| {
        let mut seen = 0;
        let ends_chunk = |_| {
            seen += 1;
            seen % size == 0
        };
        text.split_inclusive(ends_chunk).collect()
    })
}
