//! What the model is shown.

mod attachments;
mod compaction;
mod limits;
mod search;
mod secrets;

use std::path::PathBuf;

use crate::harness::*;

/// The folder of the latest conversation.
fn conversation(world: &World) -> PathBuf {
    let events = world.aish(&["-r", "--json"]).run().success().events();
    events.last().unwrap()["path"].as_str().unwrap().into()
}

/// As aish estimates it.
fn tokens(request: &Request) -> usize {
    request.messages().iter().map(|(_, text)| aish::support::text::tokens(text)).sum()
}

/// Everything but the system prompt.
fn history(request: &Request) -> String {
    request.messages()[1..].iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n")
}

fn is_summary(request: &Request) -> bool {
    request.system().starts_with("Summarise")
}

/// The system prompt, then user and assistant in turn, none blank, with the user first and last.
#[track_caller]
fn assert_valid(request: &Request) {
    let messages = request.messages();
    assert!(messages.len().is_multiple_of(2), "{}", request.raw);
    for (index, (role, text)) in messages.iter().enumerate() {
        let expected = if index == 0 { "system" } else { ["assistant", "user"][index % 2] };
        assert!(role == expected && !text.trim().is_empty(), "{}", request.raw);
    }
}

/// Has the model run `script` `steps` times, with `$STEP` set, and give `summary` when asked for one.
fn work(world: &World, steps: usize, script: &'static str, summary: fn() -> Reply) {
    let step = std::sync::atomic::AtomicUsize::new(1);
    world.model.otherwise(move |request| match is_summary(request) {
        true => summary(),
        false => match step.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
            step if step <= steps => sh(&format!("STEP={step}\n{script}")),
            _ => "Done.".into(),
        },
    });
}
