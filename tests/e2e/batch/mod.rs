//! `aish gen`.

mod asking;
mod format;
mod freshness;
mod line_edits;
mod running;

use crate::harness::{Output, Request, World};

/// A folder of these files, and a model that answers `re: PROMPT`.
pub fn folder(files: &[(&str, &str)]) -> World {
    let world = World::plain();
    for (path, text) in files {
        world.write(path, text);
    }
    world.model.otherwise(|request| format!("re: {}", request.last_message()).into());
    world
}

pub fn call(world: &World, args: &[&str]) -> Output {
    world.aish(&[&["gen"], args].concat()).run()
}

/// Runs `aish gen`, which must succeed, and returns the requests that it made.
#[track_caller]
pub fn requests(world: &World, args: &[&str]) -> Vec<Request> {
    let before = world.model.requests().len();
    call(world, args).success();
    world.model.requests().split_off(before)
}

/// The prompts that a run sent, sorted.
#[track_caller]
pub fn sent(world: &World, args: &[&str]) -> Vec<String> {
    let mut prompts: Vec<String> = requests(world, args).iter().map(Request::last_message).collect();
    prompts.sort();
    prompts
}

/// The request that a run made for this prompt.
#[track_caller]
fn about<'a>(requests: &'a [Request], prompt: &str) -> &'a Request {
    requests
        .iter()
        .find(|request| request.last_message() == prompt)
        .unwrap_or_else(|| panic!("{prompt} was not sent"))
}

/// Each message after the system text.
pub fn history(request: &Request) -> Vec<String> {
    request.messages().into_iter().filter(|(role, _)| role != "system").map(|(_, text)| text).collect()
}

/// What follows a file's front matter.
#[track_caller]
pub fn body(world: &World, path: &str) -> String {
    world.read(path).split_once("\n---\n").unwrap().1.trim_end().to_owned()
}

/// Changes part of a file, as a person in an editor would.
#[track_caller]
pub fn edit(world: &World, path: &str, old: &str, new: &str) {
    let text = world.read(path);
    assert!(text.contains(old), "{old:?} is not in {text}");
    world.write(path, text.replace(old, new));
}

const NOTHING: [&str; 0] = [];
