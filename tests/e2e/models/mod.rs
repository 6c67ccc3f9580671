//! Providers, keys, the first run, local models and replays.

mod choosing;
mod conformance;
mod local;
mod real;
mod reasoning;
mod replay;
mod requests;
mod wire;

use serde_json::Value;

use crate::harness::{Output, World};

fn configure(world: &World, toml: &str) {
    world.write(world.data.join("config.toml"), toml);
}

/// The `text` of the events of one type, since the last restart.
fn streamed(output: &Output, kind: &str) -> String {
    let events = output.events();
    let kept = events.rsplit(|event| event["type"] == "restart").next().unwrap();
    kept.iter().filter(|event| event["type"] == kind).map(|event| event["text"].as_str().unwrap()).collect()
}

fn done(output: &Output) -> Value {
    output.events().pop().unwrap()
}

/// Whether any block started.
fn ran(output: &Output) -> bool {
    output.events().iter().any(|event| event["type"] == "started")
}
