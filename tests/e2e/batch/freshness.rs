//! What is generated again, and what is kept.

use super::*;
use crate::harness::{Reply, has};

fn story() -> World {
    let world = folder(&[
        (".aillyrc", "---\nview: {x: 1}\n---\nsystem"),
        ("1.md", "one"),
        ("2.md", "two {{x}}"),
        ("3.md", "three"),
    ]);
    call(&world, &[]).success();
    world
}

#[test]
fn whatever_went_into_a_reply_makes_it_stale() {
    let world = story();
    let all = ["one", "three", "two 2"];
    assert_eq!(sent(&world, &[]), NOTHING);
    world.sh("touch *.md .aillyrc; cp -R . ../moved");
    assert_eq!(sent(&world, &["--root", "../moved"]), NOTHING);
    edit(&world, ".aillyrc", "x: 1", "x: 2\n  , unused: 0");
    assert_eq!(sent(&world, &[]), ["three", "two 2"]);
    edit(&world, ".aillyrc", "system", "other");
    assert_eq!(sent(&world, &[]), all);
    assert_eq!(sent(&world, &["--model", "openai:bigger"]), all);
    assert_eq!(sent(&world, &["--model", "openai:bigger", "--temperature", "1"]), all);
    assert_eq!(sent(&world, &[]), all);
    world.sh("rm 2.md");
    assert_eq!(sent(&world, &[]), ["three"]);
}

#[test]
fn a_reply_that_comes_out_the_same_leaves_the_rest_fresh() {
    let world = story();
    world.sh("rm 1.md.ailly.md");
    assert_eq!(sent(&world, &[]), ["one"]);
}

#[test]
fn an_edited_reply_is_kept_and_makes_what_follows_stale() {
    let world = story();
    edit(&world, "2.md.ailly.md", "re: two 1", "my words");
    let made = requests(&world, &[]);
    assert_eq!(
        made.iter().map(history).collect::<Vec<_>>(),
        [["one", "re: one", "two 1", "my words", "three"]]
    );
    world.write("1.md", "uno");
    assert_eq!(sent(&world, &[]), ["three", "uno"]);
    assert_eq!(body(&world, "2.md.ailly.md"), "my words");
}

#[test]
fn replies_from_ailly_are_kept() {
    let separate = "---\ndebug:\n  engine: bedrock\n  finish: end_turn\n  model: sonnet\n---\nolder\n";
    let combined = "---\ncombined: true\ndebug:\n  finish: stop\nprompt: two\n---\nold";
    let world =
        folder(&[("1.md", "one"), ("1.md.ailly.md", separate), ("2.md", combined), ("3.md", "three")]);
    assert_eq!(
        requests(&world, &[]).iter().map(history).collect::<Vec<_>>(),
        [["one", "older", "two", "old", "three"]]
    );
    assert_eq!([world.read("1.md.ailly.md"), world.read("2.md")], [separate, combined]);
}

#[test]
fn naming_a_file_or_overwrite_regenerates_and_the_old_reply_is_recoverable() {
    let world = story();
    edit(&world, "2.md.ailly.md", "re: two 1", "first edit");
    assert_eq!(sent(&world, &["2.md"]), ["two 1"]);
    edit(&world, "2.md.ailly.md", "re: two 1", "second edit");
    assert_eq!(sent(&world, &["2.md.ailly.md", "--no-overwrite"]), NOTHING);
    assert_eq!(sent(&world, &["--overwrite"]).len(), 3);
    assert_eq!(world.sh("cat .replaced/*-2.md.ailly.md | grep edit"), "first edit\nsecond edit\n");
    assert_eq!(world.sh("git init -q; git status --porcelain -uall | grep -c replaced || true"), "0\n");
}

#[test]
fn paths_limit_the_run() {
    let world = folder(&[
        ("book/a/1.md", "a1"),
        ("book/a/2.md", "a2"),
        ("book/ab/1.md", "ab"),
        ("book/.x", "x"),
        ("out.md", "x"),
    ]);
    assert_eq!(sent(&world, &["--root", "book", "a/1.md"]), ["a1"]);
    assert_eq!(sent(&world, &["--root", "book", "./a/"]), ["a2"]);
    call(&world, &["--root", "book", "book/a"]).exits(2).says("relative to --root");
    call(&world, &["--root", "book", "../out.md"]).exits(2).says("outside");
    call(&world, &["--root", "book", ".x"]).exits(2).says("not a prompt");
    call(&world, &["--root", "nowhere"]).exits(2).says("not a folder");
}

#[test]
fn keep_accepts_stale_replies_and_no_overwrite_only_leaves_them() {
    let world = story();
    world.write("1.md", "one, without the typo");
    world.write("4.md", "four");
    assert_eq!(sent(&world, &["--no-overwrite"]), ["four"]);
    call(&world, &["--summary"]).exits(3).says("4 requests");
    world.write("0.md", "zero");
    assert_eq!(sent(&world, &["--keep"]), ["zero"]);
    assert_eq!(sent(&world, &[]), NOTHING);
    assert_eq!(body(&world, "1.md.ailly.md"), "re: one");
}

#[test]
fn continue_adds_to_a_reply() {
    let world = folder(&[("1.md", "one")]);
    world.model.script([
        Reply::ending("It was a da", "length"),
        "rk night.".into(),
        "Then dawn.".into(),
        "Noon.".into(),
    ]);
    call(&world, &[]).success().says("--continue");
    assert_eq!(history(&requests(&world, &["--continue"])[0])[..2], ["one", "It was a da"]);
    call(&world, &["--continue"]).success();
    assert_eq!(body(&world, "1.md.ailly.md"), "It was a dark night.\n\nThen dawn.");
    has(&world.read("1.md.ailly.md"), "output_tokens: 30");

    edit(&world, "1.md.ailly.md", "dark", "stormy");
    call(&world, &["--continue"]).success();
    world.write("1.md", "changed");
    assert_eq!(sent(&world, &[]), NOTHING, "the user's words are still in it");
}

#[test]
fn clean_takes_replies_away_recoverably() {
    let world = story();
    world.write("1.md", "---\nskip: true\n---\none");
    assert_eq!(sent(&world, &["--clean"]), NOTHING);
    assert_eq!(world.sh("ls *.ailly.md"), "1.md.ailly.md\n");
    has(&world.sh("cat .replaced/*"), "re: three");
}

#[test]
fn old_replies_never_go_through_a_link() {
    let world = story();
    world.sh("mkdir ../elsewhere; ln -s ../elsewhere .replaced");
    call(&world, &["--clean"]).exits(1).says("it is a link");
    assert_eq!(world.sh("ls ../elsewhere; ls *.ailly.md | wc -l").trim(), "3");
}

#[test]
fn a_reply_saved_during_the_request_is_not_overwritten() {
    let world = folder(&[("1.md", "one")]);
    let path = world.project.join("1.md.ailly.md");
    world.model.script([Reply::with(move |_, stream| {
        std::fs::write(path, "typed meanwhile").unwrap();
        stream.text("paid for").finish("stop");
    })]);
    call(&world, &[]).exits(1).says("changed on disk");
    assert_eq!(world.read("1.md.ailly.md"), "typed meanwhile");
    assert_eq!(world.sh("cat .replaced/*"), "paid for");
}
