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

#[test]
fn a_run_from_inside_a_chapter_asks_before_it_leaves_the_book_out() {
    let world = folder(&[(".aillyrc", "book"), ("one/.aillyrc", "chapter"), ("one/1.md", "go")]);
    call(&world, &[]).success();
    let mut inside = world.aish(&["gen"]).folder("one").terminal();
    assert_eq!(inside.expect("left out").answer("n").wait(), 0);
    assert_eq!(world.model.requests().len(), 1);
    lacks(&call(&world, &["--root", "one"]).success().stderr, "left out");
    world.write("one/.aillyrc", "---\nparent: always\n---\nchapter");
    lacks(&world.aish(&["gen"]).folder("one").run().success().says("1 generated").stderr, "left out");
}

#[test]
fn the_tour_is_not_offered_as_a_model() {
    let world = folder(&[(".aillyrc", ""), ("1.md", "go")]);
    let call =
        world.aish(&["gen"]).without("AISH_MODEL").without("OPENAI_API_KEY").without("OPENAI_BASE_URL");
    world.model.otherwise(|_| crate::harness::Reply::error(404, "no"));
    let mut terminal = call.terminal();
    lacks(&terminal.expect("[1-2]").screen(), "tour");
    terminal.keys("\x03").wait();
}

#[test]
fn max_cost_stops_a_run_before_its_next_request() {
    let world = folder(&[
        (".aillyrc", ""),
        ("1.md", "a"),
        ("2.md", "b"),
        ("3.md", "c"),
        ("4.md", "d"),
        ("5.md", "e"),
    ]);
    let capped = || world.aish(&["--max-cost", "0.03", "gen"]).run();
    capped().exits(3).says("1 generated").says("[prices]");
    world.write(world.data.join("config.toml"), "[prices.'openai:scripted']\ninput = 100\noutput = 1000\n");
    capped().exits(3).says("2 generated").says("having spent $0.040");
    capped().success().says("2 generated");
    assert_eq!(world.model.requests().len(), 5);
}

#[test]
fn an_option_before_the_word_counts_or_is_refused() {
    let world = folder(&[(".aillyrc", ""), ("1.md", "go")]);
    for option in ["-x", "--plan"] {
        world.aish(&[option, "gen"]).run().exits(2).says("--summary");
    }
    world.aish(&["-r", "gen"]).run().exits(2).says("--resume");
    world.aish(&["--thread", "a", "serve", "--export", "a.html"]).run().exits(2).says("--thread");
    world.aish(&["gen", "a", "password"]).run().exits(2).says("quotes");
    world.aish(&["serve", "this", "folder"]).run().exits(2).says("quotes");
    assert!(world.model.requests().is_empty());
    let call = world.aish(&["--json", "-y", "-m", "openai:flag", "gen", "--summary"]);
    let events = call.env("AILLY_MODEL", "openai:variable").run().success().events();
    assert_eq!(events.last().unwrap()["generated"], 1);
    assert_eq!(world.model.last().body["model"], "flag");
}

#[test]
fn advice_names_no_retry_command() {
    let world = folder(&[(".aillyrc", ""), ("1.md", "go")]);
    world.model.script([crate::harness::Reply::error(402, "no money")]);
    lacks(&call(&world, &[]).exits(1).says("then run it again").stderr, "/retry");
}
