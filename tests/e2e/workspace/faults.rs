//! Kills, full disks, deleted worktrees, and what a block can leave in aish's way.

use std::sync::atomic::AtomicBool;

use rustix::process::Signal;

use super::*;
use crate::harness::{BINARY, eventually};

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

#[test]
fn a_merge_that_is_killed_leaves_whole_files_and_is_rolled_back_by_the_next_run() {
    let world = World::plain();
    (1000..1600).for_each(|number| world.write(format!("f{number}"), format!("old {number}\n")));
    world.block(&[], "for f in f1[0-3]*; do echo new >> $f; done; mkdir moved; mv f14* moved; rm f15*");
    let (old, mut interrupted) = (tree(&world.project), 0);
    // The kill comes as soon as this has changed: while files are being staged, removed, or replaced.
    let signs: [&dyn Fn() -> bool; 3] = [
        &|| {
            std::fs::read_dir(&world.project)
                .unwrap()
                .flatten()
                .any(|child| child.file_name().as_encoded_bytes()[0] == b'.')
        },
        &|| !world.exists("f1599"),
        &|| world.read("f1000").contains("new"),
    ];
    for has_begun in signs.iter().cycle().take(30) {
        let mut merge = world.aish(&["MERGE"]).spawn();
        while !has_begun() && merge.child.try_wait().unwrap().is_none() {}
        _ = merge.child.kill();
        drop(merge);
        for number in 1000..1400 {
            let text = world.read(format!("f{number}"));
            assert!([format!("old {number}\n"), format!("old {number}\nnew\n")].contains(&text), "{text}");
        }
        if world.aish(&["/diff"]).run().success().stderr.contains("rolled back") {
            interrupted += 1;
        } else {
            world.aish(&["/undo"]).run().success().says("Took back the merge");
        }
        assert_eq!(tree(&world.project), old);
        if interrupted == signs.len() {
            break;
        }
    }
    assert!(interrupted > 0);
    world.aish(&["MERGE"]).run().success();
    assert_eq!(
        world.sh("ls -A | wc -l; ls moved | wc -l").split_whitespace().collect::<Vec<_>>(),
        ["401", "100"]
    );
}

#[test]
fn a_merge_that_runs_out_of_room_changes_nothing() {
    let world = repository(&[("a.txt", "a\n"), ("z.txt", "z\n")]);
    world.block(&[], "echo b > a.txt; seq 500000 > z.txt");
    let before = tree(&world.project);
    let cramped = "trap '' XFSZ; ulimit -f 1000; exec \"$0\" MERGE";
    world.program("bash", &["-c", cramped, BINARY]).run().exits(1).says("z.txt: File too large");
    assert_eq!(tree(&world.project), before);
    world.aish(&["MERGE"]).run().success().says("Merged a.txt, z.txt");
}

#[test]
fn what_a_block_wrote_before_a_kill_is_found_and_can_be_undone() {
    let world = repository(&[("a.txt", "a\n")]);
    world.model.script([crate::harness::sh("echo half > a.txt; sleep 60")]);
    let turn = world.aish(&["-y", "go"]).spawn();
    eventually("the block writes", || {
        world.sh("cat ../aish/worktrees/*/*/files/shop/a.txt || true") == "half\n"
    });
    turn.signal(Signal::KILL);
    turn.wait();
    world.aish(&["/diff"]).run().success().says("+half");
    world.aish(&["/undo"]).run().success().says("a.txt");
    world.aish(&["/diff"]).run().success().says("Nothing is unmerged");
}

/// Root passes this trivially.
#[test]
fn what_cannot_be_read_is_not_taken_for_deleted() {
    let world = repository(&[("a.txt", "a\n"), ("locked/b.txt", "b\n"), ("fixed/c.txt", "c\n")]);
    world.sh("chmod 555 fixed");
    let mut chat = Chat::new(&world);
    chat.block("chmod 000 a.txt locked; echo new > new.txt");
    chat.merge(&["new.txt"]);
    chat.block("chmod 644 a.txt; chmod 755 locked");
    world.sh("chmod 000 locked");
    chat.follow();
    world.sh("chmod 755 locked fixed");
    assert_eq!(
        [chat.read("a.txt"), chat.read("locked/b.txt"), chat.read("fixed/c.txt")],
        ["a\n", "b\n", "c\n"]
    );
    chat.follow();
    assert_eq!((chat.unmerged(), tree(&chat.folder())), (vec![], tree(&world.project)));
}
