//! `MERGE --commit`.

use super::*;
use crate::harness::{Output, has};

fn commit(world: &World) -> Output {
    world.aish(&["MERGE", "--commit", "The", "work"]).run()
}

#[test]
fn only_the_work_is_committed_and_the_users_staging_stays() {
    let world = repository(&[
        ("a.txt", POEM),
        ("b.txt", "b\n"),
        ("gone.txt", "g\n"),
        ("old.txt", "o\n"),
        (".gitignore", ".env\n"),
    ]);
    world.sh(&format!(
        "{}; git add a.txt; {}; echo staged > b.txt; git add b.txt; echo mine > untracked",
        replace("a.txt", "6", "staged"),
        replace("a.txt", "12", "unstaged")
    ));
    world.block(
        &[],
        &format!(
            "{}; rm gone.txt; mv old.txt new.txt; echo x | tee '*' .env; chmod +x '*'",
            replace("a.txt", "1", "model")
        ),
    );
    commit(&world).success().says("Committed");
    assert_eq!(
        world.sh("git show --format=%s --name-status"),
        "The work\n\nA\t*\nM\ta.txt\nD\tgone.txt\nR100\told.txt\tnew.txt\n"
    );
    let committed = POEM.replacen("1\n", "model\n", 1);
    assert_eq!(world.sh("git show HEAD:a.txt"), committed);
    assert_eq!(world.sh("git show :a.txt"), committed.replace("6", "staged"));
    assert_eq!(world.read("a.txt"), committed.replace("6", "staged").replace("12", "unstaged"));
    assert_eq!(world.sh("git status -s"), "MM a.txt\nM  b.txt\n?? untracked\n");
    world.aish(&["/undo"]).run().success().says("Its commit stays");
}

#[test]
fn it_refuses_when_the_work_cannot_be_told_from_the_users_lines() {
    let hidden = "echo mine >> a.txt; git update-index --assume-unchanged a.txt";
    for (user, model) in [
        ("echo mine >> a.txt", "echo more >> a.txt"),
        (hidden, "echo more >> a.txt"),
        ("echo mine > new", "echo more >> new"),
    ] {
        let world = repository(&[("a.txt", POEM)]);
        world.sh(user);
        world.block(&[], model);
        let before = tree(&world.project);
        commit(&world).exits(3).says("cannot be told apart");
        assert_eq!((tree(&world.project), world.sh("git log --format=%s")), (before, "start\n".into()));
        world.aish(&["MERGE"]).run().success();
    }
}

#[test]
fn hooks_apply_and_one_that_refuses_leaves_the_work_unmerged() {
    let world = repository(&[("a.txt", "a\n")]);
    world.write(
        ".git/hooks/pre-commit",
        "#!/bin/sh\nif git diff --cached | grep -q '^+TODO'; then echo no TODOs; exit 1; fi\n",
    );
    world.write(".git/hooks/commit-msg", "#!/bin/sh\necho '\nChecked: yes' >> \"$1\"\n");
    world.sh("chmod +x .git/hooks/*");
    world.block(&[], "echo TODO > a.txt");
    commit(&world).exits(3).says("no TODOs");
    assert_eq!(world.sh("git status -s"), "");
    world.block(&["-r"], "echo done > a.txt");
    world.aish(&["MERGE --commit"]).run().success();
    assert_eq!(world.sh("git status -s; git log -1 --format=%B").trim_end(), "go\n\nChecked: yes");
}

#[test]
fn the_commit_is_signed_as_the_users_would_be() {
    let world = repository(&[("a.txt", "a\n")]);
    let signer =
        "#!/bin/sh\ncat > /dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho scripted signature\n";
    world.write("../signer", signer);
    world.sh("chmod +x ../signer; git config gpg.program \"$PWD/../signer\"; git config commit.gpgSign true");
    world.block(&[], "echo b > a.txt");
    commit(&world).success();
    assert!(world.sh("git cat-file commit HEAD").contains("gpgsig scripted signature"));
}

#[test]
fn it_asks_first_when_the_work_changed_a_hook() {
    for setup in ["git config core.hooksPath scripts", "ln -s ../../scripts/pre-commit .git/hooks/pre-commit"]
    {
        let world = repository(&[("scripts/pre-commit", "#!/bin/sh\n")]);
        world.sh(&format!("chmod +x scripts/*; git commit -qam mode; {setup}"));
        world.block(&[], "echo 'touch ../ran' >> scripts/pre-commit");
        commit(&world).exits(3).says("scripts/pre-commit");
        assert!(!world.exists("../ran"));
        assert_eq!(world.aish(&["MERGE", "--commit"]).terminal().answer("y").expect("Committed").wait(), 0);
        assert!(world.exists("../ran"));
    }
}

#[test]
fn first_commits_filters_sparse_checkouts_and_nested_repositories() {
    let world = World::plain();
    world.sh("git init -q --object-format=sha256; git config filter.up.clean 'tr a-z A-Z'; echo '*.txt filter=up' > .git/info/attributes");
    world.block(&[], "mkdir in out; echo quiet | tee in/a.txt out/b");
    commit(&world).success();
    assert_eq!(world.sh("git status -s; git show HEAD:in/a.txt"), "QUIET\n");
    world.sh("git sparse-checkout set in; git init -q in/lib");
    world.block(&[], "echo more | tee in/c in/lib/d");
    commit(&world).success();
    assert_eq!(
        world.sh("git ls-tree -r --name-only HEAD; git -C in/lib ls-files; git status -s"),
        "in/a.txt\nin/c\nout/b\nd\n?? in/lib/\n"
    );
}

#[test]
fn it_refuses_outside_a_repository_and_during_a_rebase() {
    let world = World::plain();
    world.block(&[], "echo a > a.txt");
    commit(&world).exits(3).says("not in a git repository");
    world.sh("git init -q; git commit -q --allow-empty -m start; mkdir .git/rebase-merge");
    has(&commit(&world).exits(3).stderr, "a rebase is in progress");
    assert!(!world.exists("a.txt"));
}
