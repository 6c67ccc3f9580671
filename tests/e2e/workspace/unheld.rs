//! What checkpoints do not hold: repositories, packages and git's own state.

use crate::harness::*;

fn with_a_tool() -> World {
    let world = World::plain();
    world.sh("git init -q tool; cd tool; mkdir -p src web/node_modules/x; echo code > src/a; echo pkg > web/node_modules/x/i.js
              echo node_modules > .gitignore; git add -A; git commit -qm first; echo mine > notes");
    world
}

#[test]
fn a_folder_moves_whole_and_moves_back() {
    let world = with_a_tool();
    let (before, list) = (world.sh("cd tool; find . | sort"), "cd Projects/kit; find . | sort");
    world.block(&[], "mkdir Projects; mv tool Projects/kit");
    world.aish(&["MERGE", "--commit"]).run().exits(3);
    lacks(&world.aish(&["MERGE"]).run().success().stdout, "Still in");
    assert_eq!((world.sh("ls"), world.sh(list)), ("Projects\n".to_owned(), before.clone()));
    let result = world.block(&["-r"], "ls; cd Projects/kit; git log --oneline; cat web/node_modules/x/i.js");
    has(&result, "first\npkg");
    lacks(&result, "user changed");

    world.aish(&["/undo"]).run().success();
    assert_eq!((world.sh("ls"), world.sh("cd tool; find . | sort")), ("tool\n".to_owned(), before.clone()));
    world.aish(&["/redo"]).run().success();
    assert_eq!((world.sh("ls"), world.sh(list)), ("Projects\n".to_owned(), before));
}

#[test]
fn what_stays_of_a_deleted_folder_is_named() {
    let world = with_a_tool();
    world.block(&[], "rm -r tool");
    world.aish(&["MERGE"]).run().success().says("do not hold it: tool/.git, tool/web/node_modules");
    has(&world.sh("git -C tool log --oneline"), "first");
}

#[test]
fn packages_and_commits_are_said_not_to_merge() {
    let world = World::new();
    world.write("node_modules/a/i.js", "a");
    lacks(&world.block(&[], "git status; git branch -v; git diff --cached"), "only your copy");
    assert_eq!(world.aish(&["MERGE"]).run().success().stdout, "Nothing to merge\n");
    has(&world.block(&["-r"], "git rm -q --cached README.md"), "only your copy's repository");
    world.block(&["-r"], "mkdir node_modules/b; git checkout -qb mine");
    world
        .aish(&["MERGE"])
        .run()
        .success()
        .says("Packages changed in node_modules")
        .says("branches that blocks made");

    world.block(&["-r"], "rm -r node_modules");
    world.aish(&["MERGE"]).run().success().says("removed node_modules, but only in the worktree");
    world.aish(&["MERGE", "node_modules"]).run();
    lacks(&world.block(&["-r"], "true"), "user changed");
    world.model.requests().iter().for_each(|request| lacks(&request.last_message(), "user changed"));
}

#[test]
fn with_express_the_model_hears_of_the_hidden_folder_in_the_worktrees_path() {
    let world = World::new();
    world.write("node_modules/express/i.js", "");
    world.model.script([sh("true"), "Done.".into()]);
    world.aish(&["-y", "go"]).env("AISH_HOME", world.root.join(".hidden")).run().success();

    has(&world.model.last().last_message(), "answers 404");
    lacks(&world.block(&[], "true"), "404");
}

#[test]
fn a_hook_that_mends_files_gets_a_second_try_and_the_model_hears_of_one_that_refuses() {
    let world = World::new();
    let hook = "grep -q bad a.txt && { echo 'a.txt is bad'; exit 1; }\ngrep -q ' $' a.txt || exit 0\necho trim > a.txt; exit 1";
    world.write(".git/hooks/pre-commit", format!("#!/bin/sh\n{hook}\n"));
    world.sh("chmod +x .git/hooks/pre-commit");
    world.block(&[], "echo 'trim ' > a.txt");
    world.aish(&["MERGE", "--commit"]).run().success().says("Committed");
    assert_eq!(world.sh("git show HEAD:a.txt; git status --short"), "trim\n");

    world.block(&[], "echo bad > a.txt");
    world.aish(&["MERGE", "--commit"]).run().exits(3);
    world.model.script(["Ok."]);
    world.aish(&["-r", "fix that"]).run().success();
    has(&world.model.last().last_message(), "a.txt is bad");
}

#[test]
fn git_works_in_a_moved_repository_but_a_moved_submodule_is_not_merged() {
    has(&with_a_tool().block(&[], "mv tool kit; git -C kit status --short"), "?? notes");

    let world = World::new();
    world.sh("git clone -q . ../theme; git -c protocol.file.allow=always submodule -q add ../theme theme; git commit -qm theme");
    has(&world.block(&[], "git mv theme look"), "exit=\"0\"");
    world.aish(&["MERGE"]).run().exits(3).says("only git can move the submodule or worktree theme");
    assert_eq!(world.sh("git status --short"), "");
}
