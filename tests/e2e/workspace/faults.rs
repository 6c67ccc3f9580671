//! Deleted worktrees, cancelled starts, and what a block can leave in aish's way.

use std::sync::atomic::AtomicBool;

use super::*;

#[test]
fn a_deleted_worktree_is_made_again_from_the_checkpoints() {
    for (while_open, what) in [(true, "worktree"), (true, "all"), (false, "worktree"), (false, "all")] {
        let world = repository(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
        let mut chat = Chat::new(&world);
        chat.block("echo 1 > a.txt");
        chat.block("rm b.txt; echo 2 > c.txt");
        let work = tree(&chat.folder());
        std::fs::remove_dir_all(if what == "all" { world.data.join("worktrees") } else { chat.folder() })
            .unwrap();
        if while_open {
            assert_eq!(chat.workspace.checkpoint("anything").unwrap(), None);
        } else {
            drop(chat);
            chat = Chat::new(&world);
        }
        assert_eq!(tree(&chat.folder()), work);
        assert_eq!(chat.undo(1), ["b.txt", "c.txt"]);
        assert_eq!(chat.sh("git status -s"), " M a.txt\n");
        chat.merge_all();
    }
}

#[test]
fn a_cancelled_start_is_harmless() {
    let world = repository(&[("a.txt", "a\n")]);
    let cancel = Arc::new(AtomicBool::new(true));
    let cancelled = Workspace::open(&home(&world), &projects(&world), "one", Arc::new(Nobody), cancel);
    assert!(matches!(cancelled, Err(Error::Cancelled)));
    let chat = Chat::new(&world);
    assert_eq!((tree(&chat.folder()), chat.unmerged()), (tree(&world.project), vec![]));
}

#[test]
fn symlinks_that_a_block_plants_are_never_written_through() {
    let world = repository(&[("src/a.txt", "a\n")]);
    let outside = world.root.join("outside");
    world.write(outside.join("heads/keep"), "keep\n");
    let before = tree(&outside);
    let mut chat = Chat::new(&world);
    let plant = |path: &str| format!("rm -r {path}; ln -s {} {path}", outside.display());
    chat.block(&format!(
        "git=$(git rev-parse --git-dir); {}; {}; {}",
        plant("src"),
        plant("$git/refs"),
        plant("$git/objects")
    ));
    world.sh("echo b > src/b.txt; git add .; git commit -qm more");
    chat.follow();
    chat.workspace.discard().unwrap();
    assert_eq!(tree(&outside), before);
    assert_eq!(chat.sh("git status -s; ls src"), "a.txt\nb.txt\n");
}

#[test]
fn pipes_that_a_block_leaves_hang_nothing() {
    let world = repository(&[("a.txt", "a\n")]);
    let mut chat = Chat::new(&world);
    chat.block("git=$(git rev-parse --git-dir); rm .git $git/HEAD; mkfifo pipe .gitignore .git $git/HEAD; echo b > a.txt");
    assert_eq!(names(&chat.merge(&[]).paths), ["a.txt"]);
    assert_eq!(chat.sh("git log --format=%s"), "start\n");
}

#[test]
fn a_merge_that_meets_an_unexpected_file_rolls_back() {
    let world = repository(&[
        ("a.txt", "a\n"),
        ("b.txt", "b\n"),
        ("m.txt", POEM),
        ("z.txt", "z\n"),
        ("old/o", "o\n"),
    ]);
    let mut chat = Chat::new(&world);
    chat.block("echo 1 > a.txt; rm -r b.txt old; mkdir new; mv m.txt new; echo n > new/n; echo 2 > z.txt");
    chat.follow();
    world.write("z.txt", "saved a moment later\n");
    let theirs = tree(&world.project);
    let outcome = chat.workspace.merge(&MergeOptions { followed: true, ..MergeOptions::default() });
    assert!(matches!(outcome, Err(Error::InTheWay(path)) if path == Path::new("z.txt")));
    assert_eq!(tree(&world.project), theirs);
    world.write("z.txt", "z\n");
    chat.merge_all();
}
