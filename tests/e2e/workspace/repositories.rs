//! Odd repositories and odd files, each through to MERGE.

use aish::support::git::GitDirs;

use super::*;
use crate::harness::{has, lacks};

/// Git must agree on both sides before the block and after the merge.
#[track_caller]
fn through_to_merge(world: &World, script: &str) {
    let status = "git status --short --branch; git diff";
    let mut chat = Chat::new(world);
    assert_eq!(chat.sh(status), world.sh(status));
    chat.block(script);
    chat.merge_all();
    assert_eq!(chat.sh(status), world.sh(status));
}

#[test]
fn no_commits() {
    let world = World::plain();
    world.sh("git init -q; echo a > a.txt; git add a.txt");
    through_to_merge(&world, "echo b > b.txt; git add b.txt; git commit -qm first");
    assert_eq!(world.sh("git status --short"), "A  a.txt\n?? b.txt\n");
}

#[test]
fn linked_worktree() {
    let mut world = repository(&[("a.txt", "a\n")]);
    world.sh("git worktree add -q -b side ../linked");
    world.project = world.root.join("linked");
    through_to_merge(&world, "echo b > a.txt; git commit -qam mine");
    assert_eq!(world.sh("git status --short --branch"), "## side\n M a.txt\n");
    assert!(Chat::new(&world).workspace.layout().protected.contains(&world.root.join("shop/.git")));
}

#[test]
fn sha256_reftable_and_a_split_index() {
    for setup in [
        "git init -q --object-format=sha256",
        "git init -q --ref-format=reftable || git init -q",
        "git init -q; git config core.splitIndex true",
    ] {
        let world = World::plain();
        world.sh(&format!("{setup}; echo a > a.txt; git add .; git commit -qm start"));
        let state = GitDirs::at(&world.project).unwrap().state();
        assert_eq!(
            (state.branch.unwrap(), state.commit.unwrap() + "\n"),
            ("main".into(), world.sh("git rev-parse HEAD"))
        );
        through_to_merge(&world, "echo b > a.txt; git commit -qam mine");
    }
}

#[test]
fn a_rebase_in_progress() {
    let world = repository(&[("a.txt", "base\n")]);
    world.sh("git checkout -qb side; echo side > a.txt; git commit -qam side; git checkout -q main; echo main > a.txt
              git commit -qam main; git checkout -q side; git rebase main || true");
    assert_eq!(GitDirs::at(&world.project).unwrap().state().operation.as_deref(), Some("rebase"));
    through_to_merge(&world, "echo both > a.txt; git add a.txt; GIT_EDITOR=true git rebase --continue");
    has(&world.sh("git status"), "rebase in progress");
}

#[test]
fn edits_inside_a_submodule() {
    let world = repository(&[("a.txt", "a\n")]);
    world.sh("git init -q ../lib; (cd ../lib; echo lib > lib.txt; git add .; git commit -qm lib)
              git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm submodule");
    through_to_merge(&world, "cd lib; git log --oneline | grep lib; echo more >> lib.txt; git add .");
    assert_eq!(world.sh("git -C lib status --short"), " M lib.txt\n");
}

#[test]
fn a_repository_that_a_block_clones_arrives_whole_but_without_its_commands() {
    let world = repository(&[("a.txt", "a\n")]);
    world.sh("git init -q ../lib; cd ../lib; echo lib > lib.txt; git add .; git commit -qm upstream");
    let mut chat = Chat::new(&world);
    chat.block(&format!(
        "git clone -q {}/lib vendor/lib; cd vendor/lib; git config core.fsmonitor 'touch ran'; git config alias.st '!touch ran'
         echo 'touch ran' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
        world.root.display()
    ));
    chat.undo(1);
    assert!(!chat.exists("vendor"));
    chat.redo();
    chat.merge_all();
    has(
        &world.sh(
            "cd vendor/lib; git fsck; git status; git commit -q --allow-empty -m mine; git log; git pull -q",
        ),
        "upstream",
    );
    assert!(!world.exists("vendor/lib/ran"));
    lacks(&world.read("vendor/lib/.git/config"), "touch");
    chat.follow();
    has(&chat.sh("git -C vendor/lib log"), "mine");
}

#[test]
fn filters_and_line_endings_never_touch_the_bytes() {
    let world = World::plain();
    world.write(".gitattributes", "*.nb filter=strip\n*.bat eol=crlf\n");
    world.write("run.bat", "one\r\n");
    world.write("book.nb", "code\noutput\n");
    world.write("local.ini", "a\n");
    world.sh("git init -q; git config filter.strip.clean 'grep -v output'; git add .; git commit -qm start
              git update-index --assume-unchanged local.ini");
    through_to_merge(&world, "printf 'two\\r\\n' >> run.bat; echo output 2 >> book.nb; echo b >> local.ini");
    assert_eq!(
        ["run.bat", "book.nb", "local.ini"].map(|file| world.read(file)),
        ["one\r\ntwo\r\n", "code\noutput\noutput 2\n", "a\nb\n"]
    );
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs() {
    let world = World::plain();
    world.sh("git init -q; git lfs install --local; git lfs track '*.bin'; printf 'one\\0' | tee a.bin > b.bin; git add .; git commit -qm start");
    through_to_merge(&world, "rm b.bin; git restore b.bin; printf 'two\\0' > a.bin; git add a.bin");
    assert_eq!([world.read("a.bin"), world.read("b.bin")], ["two\0", "one\0"]);
}

#[test]
fn sparse_checkout() {
    let world = repository(&[("in/a.txt", "a\n"), ("out/b.txt", "b\n")]);
    world.sh("git sparse-checkout set --sparse-index in");
    through_to_merge(&world, "test ! -e out; echo c > in/a.txt");
    assert_eq!(world.sh("git status --short"), " M in/a.txt\n");
}

#[test]
fn links_modes_binaries_and_files_that_become_folders() {
    let world = repository(&[
        ("tool", "#!/bin/sh\n"),
        ("was-file", "f\n"),
        ("was-folder/a", "a\n"),
        ("was-text", "t\n"),
        ("logo", "\0\x01"),
    ]);
    world.sh("ln -s tool link; mkdir -p gone/empty");
    let before = tree(&world.project);
    let mut chat = Chat::new(&world);
    chat.block(
        "chmod 755 tool; rm was-file; mkdir was-file; echo x > was-file/x; rm -r was-folder gone; echo y > was-folder
         ln -sf logo link; ln -sf nowhere was-text; printf '\\0\\2' > logo; mkdir -p new/empty; echo p > private; chmod 600 private",
    );
    chat.merge_all();
    chat.undo(1);
    assert_eq!(tree(&world.project), before);
}

#[test]
fn odd_file_names() {
    let world = repository(&[("a.txt", "a\n")]);
    let invalid = if cfg!(target_os = "linux") { "$'latin\\xe9'" } else { "" };
    let mut chat = Chat::new(&world);
    chat.block(&format!("for name in 'a b' -rf $'new\\nline' '*' ':(x)' 'ü漢' 'back\\slash' '\"q\"' {invalid}; do echo x > \"./$name\"; done"));
    let unmerged = chat.workspace.unmerged().clone();
    chat.close();
    let mut chat = Chat::new(&world);
    assert_eq!(*chat.workspace.unmerged(), unmerged);
    chat.merge_all();
}

#[test]
fn several_projects_keep_their_positions_and_merge_all_or_nothing() {
    let world = World::plain();
    world.sh("mkdir -p apps/web lib other; echo w > apps/web/w.txt; echo l > lib/l.txt; cd lib; git init -q");
    let projects = Projects::discover(&["apps/web".into(), "lib".into()], &world.project, false).unwrap();
    let mut chat = Chat::open(&world, &projects, "one").unwrap();
    chat.block(" echo ours > w.txt; echo ours > ../../lib/l.txt; git -C ../../lib status");
    world.write("lib/l.txt", "theirs\n");
    assert_eq!(chat.try_merge(&[]).unwrap(), Merge::Conflicts(vec!["lib/l.txt".into()]));
    assert_eq!(world.read("apps/web/w.txt"), "w\n");
    world.write("lib/l.txt", "l\n");
    assert_eq!(names(&chat.merge(&[]).paths), ["apps/web/w.txt", "lib/l.txt"]);
    assert_eq!(world.read("lib/l.txt"), "ours\n");
}
