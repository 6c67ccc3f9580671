//! `/thread-fork`.

use super::*;
use crate::harness::has;

#[test]
fn a_fork_has_the_messages_and_files_of_that_turn() {
    let world = world();
    let original = say(&world, &["just talk"]);
    work(&world, &["-r", "first"], "echo one > a");
    say(&world, &["-r", "more talk"]);
    work(&world, &["-r", "second"], "echo two > a; echo new > b");
    let files_after = |turn: &[&str]| {
        let fork = say(&world, &[&["--thread", &original.id, "/thread-fork"], turn].concat());
        assert_ne!(fork.id, original.id);
        work(&world, &["-r", "look"], "echo files: $(cat a b 2>/dev/null).");
        sent(&world)
    };
    for (turn, messages, files) in [("1", 5, "files: ."), ("2", 9, "files: one."), ("3", 11, "files: one.")] {
        let sent = files_after(&[turn]);
        assert_eq!((sent.len(), sent[0].as_str()), (messages, "just talk"));
        has(sent.last().unwrap(), files);
    }
    has(files_after(&[]).last().unwrap(), "files: two new.");
    assert_eq!(titles(&world)[0], "just talk (fork)");
    run(&world, &["--thread", &original.id, "/thread-fork", "5"]).exits(2).says("from 1 to 4");

    run(&world, &["--thread", &original.id, "MERGE"]).success();
    assert_eq!(world.read("a") + &world.read("b"), "two\nnew\n");
}

#[test]
fn a_fork_in_the_repl_can_be_merged_and_leaves_the_original_alone() {
    let world = world();
    world.model.script([sh("echo one > a"), "First.".into(), sh("echo two > a"), "Second.".into()]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("start").expect("First.").enter("go on").expect("Second.");
    terminal
        .enter("/thread-fork 1")
        .expect("after turn 1")
        .expect("1 file changed")
        .enter("MERGE")
        .expect("Merged");
    assert_eq!(world.read("a"), "one\n");
    assert_eq!(column(&world, &["--thread", "start", "/run-list"], 7), ["start", "go on"]);
    run(&world, &["--thread", "start", "/diff"]).says("+two");
}

#[test]
fn in_place_only_the_messages_branch() {
    let world = world();
    work(&world, &["--no-worktree", "first"], "echo one > a");
    work(&world, &["--no-worktree", "-r", "second"], "echo two > a");
    run(&world, &["--no-worktree", "/thread-fork", "1"]).success().says("did not branch");
    assert_eq!(world.read("a"), "two\n");
}
