//! `write`, `edit` and `read` blocks.

mod bytes;
mod matching;
mod property;
mod reach;
mod writing;

use crate::harness::*;

fn hunk(search: &str, replace: &str) -> String {
    let lines = |text: &str| if text.is_empty() { String::new() } else { format!("{text}\n") };
    format!("<<<<<<< SEARCH\n{}=======\n{}>>>>>>> REPLACE\n", lines(search), lines(replace))
}

/// Has the model send one block, merges, and returns the block's result.
#[track_caller]
fn result(world: &World, header: &str, body: &str) -> String {
    world.model.script([fenced(header, body.trim_suffix('\n')), "Done.".into()]);
    world.aish(&["-y", "--merge", "go"]).run().success();
    world.model.last().last_message()
}

/// What a block makes of a file that holds `before`, and its result.
#[track_caller]
fn apply(kind: &str, before: impl AsRef<[u8]>, body: &str) -> (Vec<u8>, String) {
    let world = World::new();
    world.write("a.txt", before);
    let result = result(&world, &format!("{kind} a.txt"), body);
    (std::fs::read(world.project.join("a.txt")).unwrap(), result)
}

#[track_caller]
fn gives(kind: &str, before: impl AsRef<[u8]>, body: &str, expected: impl AsRef<[u8]>) {
    let (after, result) = apply(kind, before, body);
    has(&result, "status=\"ok\"");
    assert_eq!(after.escape_ascii().to_string(), expected.as_ref().escape_ascii().to_string());
}

/// Returns the reason.
#[track_caller]
fn refused(kind: &str, before: impl AsRef<[u8]>, body: &str) -> String {
    let (after, result) = apply(kind, &before, body);
    has(&result, "status=\"failed\"");
    assert_eq!(after, before.as_ref());
    result
}
