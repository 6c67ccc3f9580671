//! When a run shows its size and asks first.

use super::*;
use crate::harness::lacks;

#[test]
fn a_folder_with_no_aillyrc_asks_at_a_terminal() {
    let world = folder(&[("main.rs", "fn main() {}")]);
    for args in [&["gen"][..], &["gen", "-p", "hello"]] {
        assert_eq!(
            world.aish(args).terminal().expect("no .aillyrc").expect("1 request").answer("n").wait(),
            0
        );
    }
    assert!(world.model.requests().is_empty());
    assert_eq!(world.aish(&["gen"]).terminal().answer("y").expect("wrote main.rs.ailly.md").wait(), 0);
    assert_eq!(world.aish(&["gen", "--overwrite", "--yes"]).terminal().expect("1 generated").wait(), 0);
}

#[test]
fn a_large_run_asks_and_a_small_one_does_not() {
    let world = folder(&[(".aillyrc", "---\nisolated: true\n---\n"), ("0.md", "x")]);
    let mut small = world.aish(&["gen"]).terminal();
    assert_eq!(small.wait(), 0);
    lacks(&small.screen(), "[y/n");
    (1..=21).for_each(|number| world.write(format!("{number}.md"), "x"));
    assert_eq!(world.aish(&["gen"]).terminal().expect("21 requests").answer("\x03").wait(), 130);
    assert_eq!(sent(&world, &[]).len(), 21, "with no terminal it goes ahead");
}

#[test]
fn summary_lists_tokens_and_cost_and_asks() {
    let world = folder(&[(".aillyrc", ""), ("1.md", &"x".repeat(3500)), ("2.md", "1234567")]);
    world.write(
        world.data.join("config.toml"),
        "[prices.\"openai:scripted\"]\ninput = 100.0\noutput = 500.0\n",
    );
    // The second request holds the first, and a guess of 600 tokens for its reply.
    call(&world, &["--summary"])
        .exits(3)
        .says("2.md")
        .says("1,602")
        .says("2,602 tokens in, 1,200 out · $0.860")
        .says("--yes");
    assert!(world.model.requests().is_empty());
    assert_eq!(world.aish(&["gen", "--summary"]).terminal().expect("missing").answer("y").wait(), 0);
    assert_eq!(world.model.requests().len(), 2);
    call(&world, &["--summary"]).success().says("2 up to date");
}

#[test]
fn progress_shows_while_a_request_is_in_flight() {
    let world = folder(&[(".aillyrc", ""), ("1.md", "one"), ("2.md", "two")]);
    world.model.script(["first".into(), crate::harness::Reply::hanging("half")]);
    let mut terminal = world.aish(&["gen"]).terminal();
    assert_eq!(terminal.expect("1 of 2 prompts").keys("\x03").wait(), 130);
    crate::harness::has(&terminal.screen(), "Interrupted");
}
