//! The tour and the examples in `conversations/`.

use super::ran;
use crate::harness::{Reply, World, has, sh};

fn example(name: &str) -> String {
    format!("replay:{}/conversations/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_tour_does_what_it_says() {
    let world = World::new();
    let output = world.aish(&["-y", "-m", "replay:tour", "hello"]).run().success();
    output.says("Replay of tour").says("2 + 3 gave 6").says("2 + 3 = 5");
    assert!(!world.exists("aish-tour"));
    world.aish(&["-y", "-r", "go on"]).without("AISH_MODEL").run().success().says("ends the tour");
    world.aish(&["/undo"]).run().success();
    world.aish(&["MERGE"]).run().success();
    assert_eq!(world.sh("sh aish-tour/total.sh 2 3"), "5\n");
    world.aish(&["-r", "more"]).without("AISH_MODEL").run().exits(1).says("the replay is over");
    assert!(world.model.requests().is_empty());
}

#[test]
fn the_examples_replay() {
    let world = World::new();
    world.aish(&["-y", "-m", &example("largest-files"), "go"]).run().success().says("./README.md");
    world.aish(&["-y", "--merge", "-m", &example("rename"), "go"]).run().success().says("Hello, world");
    has(&world.read("example/main.sh"), "welcome world");
}

#[test]
fn a_saved_conversation_replays_but_a_reply_that_was_cut_short_still_does_not_run() {
    let world = World::new();
    world.model.script([Reply::ending("```sh\necho cut\n```", "length"), sh("echo whole"), "Done.".into()]);
    let recorded = super::done(&world.aish(&["--json", "-y", "go"]).run().success());
    let model = format!("replay:{}", recorded["path"].as_str().unwrap());
    let output = world.aish(&["--json", "-y", "-m", &model, "anything"]).run().success();
    assert!(ran(&output));
    assert_eq!(super::streamed(&output, "output"), "whole\n");
    assert_eq!(world.model.requests().len(), 3);
}
