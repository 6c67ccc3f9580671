//! The user's folder gains some of the work for a while, and loses it again.

use super::{POEM, replace, repository};
use crate::harness::*;

/// `main` has a scratch folder and a debug line that `stable` lacks. The model has removed both, and done more.
fn cleaned_up() -> World {
    let world = repository(&[("poem", POEM)]);
    world.sh(
        "git branch stable; git checkout -qb work; mkdir scratch; echo x > scratch/a; echo DEBUG >> poem",
    );
    world.sh("git add -A; git commit -qm debug");
    world.block(
        &[],
        &format!("rm -r scratch; sed -i.bak /DEBUG/d poem; rm poem.bak; {}", replace("poem", "1", "one")),
    );
    world
}

#[test]
fn a_visit_to_a_branch_that_has_some_of_the_work_loses_none_of_it() {
    let world = cleaned_up();
    for _ in 0..2 {
        world.sh("git checkout -q stable");
        world.aish(&["/diff"]).run().success().says("already has work that was unmerged in poem, scratch/a");
        world.sh("git checkout -q work");
        world.aish(&["/diff"]).run().success().says("-DEBUG").says("--- a/scratch/a");
    }
    world.aish(&["MERGE"]).run().success();
    assert_eq!(world.read("poem"), POEM.replacen('1', "one", 1));
    assert!(!world.exists("scratch"));
}

#[test]
fn work_that_a_stash_made_needless_returns_with_it_even_in_another_worktree() {
    let world = World::new();
    world.sh("echo DEBUG >> README.md");
    world.model.script([sh("echo '# Shop' > README.md"), "Done.".into()]);
    let events = world.aish(&["-y", "--json", "go"]).run().success().events();
    let id = events.last().unwrap()["thread"].as_str().unwrap();
    world.sh("git stash -q");
    world.aish(&["/diff"]).run().success().says("Nothing is unmerged");
    world.block(&[], "touch other");
    world.sh("git stash pop -q");
    world.aish(&["--thread", id, "/diff"]).run().success().says("-DEBUG");
}

#[test]
fn what_was_undone_or_discarded_meanwhile_stays_away() {
    for command in ["/undo", "/discard"] {
        let world = cleaned_up();
        world.sh("git checkout -q stable");
        world.aish(&[command]).run().success();
        world.sh("git checkout -qf work");
        world.aish(&["/diff"]).run().success().says("Nothing is unmerged");
    }
}

#[test]
fn a_merge_on_the_other_branch_leaves_the_rest_to_come_back() {
    let world = cleaned_up();
    world.sh("git checkout -q stable");
    world.aish(&["MERGE", "--commit"]).run().success();
    world.sh("git checkout -q work");
    world.aish(&["/diff"]).run().success().says("is unmerged again").says("-DEBUG");
}

#[test]
fn a_block_may_put_back_what_was_kept_aside() {
    let world = cleaned_up();
    world.sh("git checkout -q stable");
    world.block(&["-r"], "echo DEBUG >> poem");
    world.aish(&["/diff"]).run().success().says("+DEBUG");
    world.sh("git checkout -q work");
    lacks(&world.aish(&["/diff"]).run().success().stdout, "-DEBUG");
}

#[test]
fn a_fix_that_the_user_copied_and_then_reverted_stays_away() {
    let (world, fix) = (repository(&[("poem", POEM)]), replace("poem", "1", "one"));
    world.block(&[], &fix);
    world.sh(&format!("{fix}; git commit -qam fix"));
    world.aish(&["/diff"]).run().success().says("Nothing is unmerged");
    world.sh("git revert --no-edit HEAD");
    world.aish(&["/diff"]).run().success().says("Nothing is unmerged");
}

#[test]
fn what_the_user_commits_while_a_block_has_it_stashed_is_still_there_after_the_pop() {
    let meanwhile = [
        "git commit -qam mine",
        "git add -A; git commit -qm mine",
        "sed -i.bak s/5/five/ poem; rm poem.bak; git commit -qam mine",
        "git commit -qm mine poem; echo later > later",
    ];
    for script in meanwhile {
        let world = repository(&[("poem", POEM), ("old", "old\n"), ("notes", "a\n")]);
        world.sh("echo mine >> poem; rm old; echo b >> notes; echo draft > draft");
        world.block(&[], "git stash -q; touch new");
        world.sh(script);
        let files = "grep -r '' --exclude-dir=.git | sort";
        let before = world.sh(files);
        world.aish(&[":git stash pop"]).run().success();
        world.aish(&["MERGE"]).run().success();
        assert_eq!(world.sh(files), before, "{script}");
        assert!(world.exists("new"));
    }
}

#[test]
fn a_commit_that_the_user_takes_back_keeps_its_lines_in_a_worktree_with_a_stash() {
    let world = repository(&[("poem", POEM)]);
    world.sh(&format!("{}; git commit -qam one; echo mine >> poem", replace("poem", "1", "one")));
    world.block(&[], "git stash -q");
    world.sh("git reset -q HEAD~");
    world.aish(&[":grep -x one poem"]).run().success();
}
