//! Running blocks, and the sandbox. Guards are tried only on files and loopback servers that the test made.

mod blocks;
mod chores;
mod host;
#[cfg(target_os = "linux")]
mod jobs;
#[cfg(target_os = "linux")]
mod network;
mod output;
mod projects;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod systems;

use crate::harness::{Reply, World, sh};

/// Runs each script as a step of one turn under `-y`, and returns what the model got for each.
#[track_caller]
fn steps<const N: usize>(world: &World, flags: &[&str], scripts: [&str; N]) -> [String; N] {
    world.model.script(scripts.map(sh).into_iter().chain([Reply::from("Done.")]));
    world.aish(&[flags, &["-y", "go"]].concat()).run().success();
    results(world)
}

/// The last message of each of the last requests.
fn results<const N: usize>(world: &World) -> [String; N] {
    let requests = world.model.requests();
    std::array::from_fn(|index| requests[requests.len() - N + index].last_message())
}

/// The path that follows `label` in a result.
#[track_caller]
fn path_after<'a>(result: &'a str, label: &str) -> &'a str {
    let (_, rest) = result.split_once(label).unwrap_or_else(|| panic!("{label:?} is not in:\n{result}"));
    rest.split_whitespace().next().unwrap().trim_end_matches('.')
}
