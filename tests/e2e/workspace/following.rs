//! What the user does meanwhile reaches the worktree.

use super::*;
use crate::harness::has;

#[test]
fn edits_arrive_and_are_named() {
    let world = repository(&[("a.txt", POEM), ("gone.txt", "x\n"), (".gitignore", ".env\nnode_modules\n")]);
    world.write("node_modules/old/index.js", "1");
    let mut chat = Chat::new(&world);
    assert_eq!(chat.follow(), News::default());
    chat.block(&replace("a.txt", "1", "model"));
    world.sh(&format!(
        "{}; rm gone.txt; echo KEY=2 > .env; mv node_modules/old node_modules/new",
        replace("a.txt", "12", "user")
    ));
    let news = chat.follow();
    assert_eq!(names(&news.changed), [".env", "a.txt", "gone.txt", "node_modules"]);
    has(&news.for_model().unwrap(), ".env, a.txt");
    assert_eq!(chat.read("a.txt"), POEM.replacen("1\n", "model\n", 1).replace("12", "user"));
    assert_eq!(
        chat.sh("ls . node_modules; cat .env"),
        ".:\na.txt\nnode_modules\n\nnode_modules:\nnew\nKEY=2\n"
    );
    assert_eq!(chat.unmerged(), ["a.txt"]);
}

#[test]
fn commits_and_branch_switches_arrive() {
    let world = repository(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    let mut chat = Chat::new(&world);
    chat.block("echo model > b.txt; git branch mine");
    world.sh("git checkout -qb side; echo side > a.txt; git commit -qam side; git gc -q --prune=now");
    has(&chat.follow().for_model().unwrap(), "now on side at");
    assert_eq!(
        chat.sh("git status -sb; git log -1 --format=%s; git branch --list mine"),
        "## side\n M b.txt\nside\n  mine\n"
    );
    world.sh("git checkout -q main; git branch -qD side; echo staged > c.txt");
    chat.follow();
    world.sh("git add c.txt");
    chat.follow();
    assert_eq!(
        chat.sh("git status -sb; cat a.txt; git branch --list side"),
        "## main\n M b.txt\nA  c.txt\na\n"
    );
}

#[test]
fn a_blocks_own_commit_outlives_the_users_git_status() {
    let world = repository(&[("a.txt", "a\n")]);
    let mut chat = Chat::new(&world);
    chat.block("echo model > a.txt; git commit -qam mine");
    world.sh("touch a.txt; git status");
    chat.follow();
    assert_eq!(chat.sh("git status -s; git log -1 --format=%s"), "mine\n");
}

#[test]
fn a_clash_is_reported_once_and_overwrites_nothing() {
    let world = repository(&[("a.txt", "a\n"), (".gitignore", "node_modules\n")]);
    world.write("node_modules/a.js", "1");
    let mut chat = Chat::new(&world);
    chat.block("echo model | tee a.txt node_modules/a.js");
    world.sh("echo user | tee a.txt node_modules/a.js");
    let news = chat.follow();
    assert_eq!(names(&news.clashes), ["a.txt", "node_modules"]);
    has(&news.for_user().concat(), "clash");
    assert_eq!(chat.follow(), News::default());
    assert_eq!(
        [chat.read("a.txt"), chat.read("node_modules/a.js"), world.read("a.txt")],
        ["model\n", "model\n", "user\n"]
    );
    // Withdrawing its change does not make the model's old text a change of its own.
    chat.block("echo a > a.txt");
    chat.follow();
    assert_eq!((chat.read("a.txt"), chat.unmerged()), ("user\n".into(), vec![]));
}

#[test]
fn a_write_in_the_same_instant_with_the_same_size_is_seen() {
    let world = repository(&[("a.txt", "0")]);
    let mut chat = Chat::new(&world);
    for digit in 1..10 {
        world.write(chat.folder().join("b.txt"), digit.to_string());
        assert!(chat.workspace.checkpoint("write").unwrap().is_some());
        world.write("a.txt", digit.to_string());
        assert_eq!(names(&chat.follow().changed), ["a.txt"]);
    }
}

#[test]
fn new_content_looks_newer_than_what_was_built_from_the_old() {
    let world = repository(&[("a.c", "one\n"), (".gitignore", "build\n")]);
    let mut chat = Chat::new(&world);
    let build = "mkdir -p build; touch -t 202101010000 build/a";
    world.sh("echo two > a.c; touch -t 202001010000 a.c");
    chat.block(build);
    chat.follow();
    chat.sh("test a.c -nt build/a");
    chat.block(&format!("touch -t 202001010000 a.c; {build}"));
    chat.block("echo three > a.c");
    chat.undo(1);
    chat.sh("test a.c -nt build/a");
}
