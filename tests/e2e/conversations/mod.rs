//! Stored conversations, and the commands that manage them.

mod commands;
mod files;
mod forks;
mod prompt_folders;

use std::path::PathBuf;

use crate::batch::history;
use crate::harness::{Output, World, sh};

/// A repository, and a model that answers `re: LAST LINE`.
fn world() -> World {
    let world = World::new();
    world.model.otherwise(|request| format!("re: {}", request.last_message().lines().last().unwrap()).into());
    world
}

struct Saved {
    id: String,
    folder: PathBuf,
}

/// Runs one turn, and says which conversation it went to.
#[track_caller]
fn say(world: &World, args: &[&str]) -> Saved {
    let output = world.aish(&[&["--json", "-y"], args].concat()).run().success();
    let done = output
        .events()
        .pop()
        .filter(|done| done["thread"].is_string())
        .unwrap_or_else(|| panic!("{output:?}"));
    Saved { id: done["thread"].as_str().unwrap().to_owned(), folder: done["path"].as_str().unwrap().into() }
}

/// A turn in which the model runs `script`.
#[track_caller]
fn work(world: &World, args: &[&str], script: &str) -> Saved {
    world.model.script([sh(script), "Done.".into()]);
    say(world, args)
}

fn run(world: &World, args: &[&str]) -> Output {
    world.aish(args).run()
}

/// The rows of the table that a command answers with.
#[track_caller]
fn rows(world: &World, args: &[&str]) -> Vec<Vec<String>> {
    let events = run(world, &[&["--json"], args].concat()).success().events();
    let table = events.into_iter().find(|event| event["type"] == "table");
    table.map_or_default(|table| serde_json::from_value(table["rows"].clone()).unwrap())
}

#[track_caller]
fn column(world: &World, args: &[&str], at: usize) -> Vec<String> {
    rows(world, args).into_iter().map(|mut row| row.remove(at)).collect()
}

#[track_caller]
fn titles(world: &World) -> Vec<String> {
    column(world, &["/thread-list"], 2)
}

/// The messages and replies of the last request.
fn sent(world: &World) -> Vec<String> {
    history(&world.model.last())
}
