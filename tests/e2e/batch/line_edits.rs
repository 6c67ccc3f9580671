//! `aish gen FILE --edit`.

use super::*;
use crate::harness::{Reply, has, lacks};

const FILE: &str = "---\nb: [{{x}}\n---\nd\n";

fn args<'a>(lines: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    [&["src/a.txt", "--edit", "--lines", lines, "--prompt", "change it"], more].concat()
}

#[test]
fn ranges_replace_and_insert() {
    for (lines, expected) in [
        ("2:4", "---\nX\nd\n"),
        ("4:5", "---\nb: [{{x}}\n---\nX\n"),
        ("1:", "---\nX\nb: [{{x}}\n---\nd\n"),
        ("4:", "---\nb: [{{x}}\n---\nd\nX\n"),
        (":1", "X\n---\nb: [{{x}}\n---\nd\n"),
    ] {
        let world = folder(&[(".aillyrc", "house style"), ("src/a.txt", FILE), ("src/b.txt", "neighbour")]);
        world.sh("chmod 755 src/a.txt");
        world.model.script(["Here:\n```text\nX\n```\nor\n```text\nY\n```"]);
        call(&world, &args(lines, &["--yes"])).success().says("+X");
        assert_eq!(world.read("src/a.txt"), expected);
        assert_eq!(world.sh("test -x src/a.txt; ls -A src"), "a.txt\nb.txt\n");
        has(&world.model.last().system(), "house style");
        has(&world.model.last().system(), "neighbour");
        has(&world.model.last().last_message(), "b: [{{x}}");
    }
}

#[test]
fn a_bad_range_is_refused_before_any_request() {
    let world = folder(&[("src/a.txt", FILE)]);
    for (lines, says) in [
        ("0:2", "count from 1"),
        ("3:3", "3:4"),
        ("3:2", "past the start"),
        ("2", "A:B"),
        (":", "A:B"),
        ("-1:2", "A:B"),
        ("2:6", "has 4 lines"),
        ("5:", "has 4 lines"),
        (":6", "has 4 lines"),
    ] {
        call(&world, &args(lines, &["--yes"])).exits(2).says(says);
    }
    call(&world, &["src", "--edit", "--lines", "1:2", "--prompt", "x"]).exits(2).says("one file");
    call(&world, &["src/a.txt", "--edit", "--prompt", "x"]).exits(2).says("--lines");
    assert!(world.model.requests().is_empty());
}

#[test]
fn the_diff_is_shown_and_needs_a_yes() {
    let world = folder(&[("src/a.txt", FILE)]);
    world.model.otherwise(|_| "```\nfresh\n```".into());
    call(&world, &args("4:5", &[])).exits(3).says("+fresh").says("--yes");
    let at_terminal = || world.aish(&[&["gen"][..], &args("4:5", &[])].concat()).terminal();
    assert_eq!(at_terminal().expect("fresh").answer("n").wait(), 0);
    assert_eq!(world.read("src/a.txt"), FILE);

    let mut overtaken = at_terminal();
    overtaken.expect("fresh");
    world.write("src/a.txt", format!("{FILE}mine\n"));
    assert_eq!(overtaken.answer("y").expect("changed on disk").wait(), 1);
    assert_eq!(at_terminal().answer("y").wait(), 0);
    assert_eq!(world.read("src/a.txt"), FILE.replace("d\n", "fresh\nmine\n"));
}

#[test]
fn a_reply_without_a_whole_fence_changes_nothing() {
    let world = folder(&[("src/a.txt", FILE)]);
    world.model.script(["I cannot.".into(), Reply::ending("```\nhalf", "length")]);
    call(&world, &args("1:2", &["--yes"])).exits(1).says("I cannot.");
    call(&world, &args("1:2", &["--yes"])).exits(1).says("token limit");
    assert_eq!(world.read("src/a.txt"), FILE);
}

#[test]
fn a_secret_is_masked_on_the_way_out_and_restored_in_the_file() {
    let secret = "k9Qz7Lm2Xv8Rt4Wp6Ys1";
    let world = folder(&[(".env", &format!("SHOP_TOKEN={secret}\n"))]);
    world.model.script(["```\nexport SHOP_TOKEN=[masked:SHOP_TOKEN]\n```"]);
    call(&world, &[".env", "--edit", "--lines", "1:2", "--prompt", "export it", "--yes"]).success();
    lacks(&world.model.last().raw, secret);
    assert_eq!(world.read(".env"), format!("export SHOP_TOKEN={secret}\n"));
}

#[test]
fn private_neighbours_stay_home() {
    let world = folder(&[
        ("src/a.txt", FILE),
        (".aishignore", "diary.md"),
        ("src/diary.md", "private"),
        ("src/secrets.yml", "note: private"),
        ("src/b.txt", "neighbour"),
    ]);
    world.sh("ln -s diary.md src/latest.md");
    world.model.script(["```\nX\n```"]);
    call(&world, &args("1:", &["--yes"])).success();
    has(&world.model.last().raw, "neighbour");
    lacks(&world.model.last().raw, "private");
}
