//! Whole jobs, as a user would ask for them.

use super::*;
use crate::harness::{fenced, has, sh};

#[test]
fn tidy_a_downloads_folder_by_age() {
    let world = World::plain();
    world.sh(&format!("echo a > 'old report.pdf'; : > empty.tmp; echo b > new.zip; {}; touch -t 202001020304 old* *.tmp *.iso", large("linux.iso", "x")));
    let listing = "find . -type f -mtime +30 | sort";
    let before = world.sh(listing);
    world.block(&[], "mkdir archive; find . -maxdepth 1 -type f -mtime +30 -exec mv {} archive \\;");
    assert_eq!(world.sh(listing), before);
    world
        .aish(&["MERGE"])
        .run()
        .success()
        .says("Merged archive/empty.tmp, archive/linux.iso, archive/old report.pdf");
    assert_eq!(world.sh(listing), before.replace("./", "./archive/"));
    assert_eq!(world.sh("ls -A"), "archive\nnew.zip\n");
    world.aish(&["/undo"]).run().success();
    assert_eq!(world.sh(listing), before);
}

#[test]
fn resolve_a_rebase_conflict_through_continue() {
    let world = repository(&[("a.txt", "base\n")]);
    world.sh("git checkout -qb side; echo side > a.txt; git commit -qam side; git checkout -q main; echo main > a.txt
              git commit -qam main; git checkout -q side; git rebase main || true");
    world.model.script([
        sh("git status | head -1; cat a.txt; echo both > a.txt"),
        fenced("sh host", "git add a.txt && GIT_EDITOR=true git rebase --continue"),
        sh("git status -sb; git log --format=%s"),
        "Rebased.".into(),
    ]);
    let mut terminal = world.aish(&["-y", "finish the rebase"]).terminal();
    terminal.expect("MERGE the work").answer("y").expect("Merged a.txt").answer("y").expect("Rebased.");
    assert_eq!(terminal.wait(), 0);
    has(&world.model.requests()[1].last_message(), "rebase in progress");
    has(&world.model.last().last_message(), "## side\nside\nmain\nstart");
    assert_eq!(world.sh("git status -sb; git show HEAD:a.txt"), "## side\nboth\n");
}

#[test]
fn start_a_project_in_an_empty_folder_with_git_init() {
    let world = World::plain();
    world.block(
        &[],
        "git init -q; echo '# Shop' > README.md; git add .; git commit -qm first; echo idea > TODO",
    );
    assert_eq!(world.sh("ls -A"), "");
    world.aish(&["MERGE"]).run().success().says("Merged .git, README.md, TODO");
    assert_eq!(world.sh("git fsck; git log --format=%s; git status -sb"), "first\n## main\n?? TODO\n");
    has(&world.block(&["-r"], "git log --format=%s; echo more >> README.md"), "first");
    world.aish(&["MERGE", "--commit", "second"]).run().success();
    assert_eq!(world.sh("git log --format=%s"), "second\nfirst\n");
}
