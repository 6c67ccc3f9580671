//! Data that is not source code: databases, photos, archives and large tables.

use std::fs::File;

use rustix::fs::{FlockOperation, fcntl_lock};

use super::large;
use crate::harness::*;

#[test]
fn a_database_that_is_open_or_has_a_journal_is_not_replaced() {
    let world = World::new();
    world.write("shop.db", "old");
    world.block(&[], "echo new > shop.db");
    let open = File::open(world.project.join("shop.db")).unwrap();
    fcntl_lock(&open, FlockOperation::LockShared).unwrap();
    world.aish(&["MERGE"]).run().exits(3).says("a program has shop.db open");
    drop(open);
    world.write("shop.db-wal", "a row");
    world.aish(&["MERGE"]).run().exits(3).says("ended without closing it");
    world.sh("rm shop.db-wal");
    world.aish(&["MERGE"]).run().success();
    assert_eq!(world.read("shop.db"), "new\n");
}

#[test]
fn renumbered_files_keep_their_dates() {
    let world = World::plain();
    world.sh("for n in 1 2 3 4; do echo $n > $n.jpg; done; touch -t 201901010000 *.jpg; touch -t 202001010000 ../then");
    world.block(&["--merge"], "for n in 4 3 2 1; do mv $n.jpg $((n + 1)).jpg; done");
    assert_eq!(world.sh("cat 3.jpg; find . -type f -newer ../then"), "2\n");
    world.aish(&["/undo"]).run().success();
    assert_eq!(world.sh("cat 3.jpg; find . -type f -newer ../then"), "3\n");
}

#[test]
fn originals_stay_while_their_archive_would_not_merge() {
    for folder in ["build", "backups"] {
        let world = World::plain();
        world.sh(&format!("echo {folder}/ > .gitignore; mkdir old; echo a > old/a"));
        world
            .model
            .script([sh(&format!("mkdir {folder}; tar cf {folder}/old.tar old; rm -r old")), "Done.".into()]);
        world.aish(&["-y", "--merge", "go"]).run().exits(3).says("old/a");
        assert!(world.exists("old/a"));
    }
}

#[test]
fn the_model_hears_that_an_archive_of_a_repository_has_no_history() {
    let world = World::new();
    has(&world.block(&[], "tar cf $TMPDIR/all.tar ."), "git bundle");
    lacks(&world.block(&[], "mkdir a; touch a/b; cp -r a/b ."), "git bundle");
}

#[test]
fn an_undo_that_takes_back_more_than_its_step_says_so() {
    let world = World::new();
    world.sh(&large("big.csv", "a"));
    world.model.script([
        sh(&large("big.csv", "b")),
        sh(&large("big.csv", "c")),
        "Done.".into(),
        "Ok.".into(),
    ]);
    world.aish(&["-y", "go"]).run().success();
    world.aish(&["/undo"]).run().success().says("Earlier steps' changes to big.csv went too");
    world.aish(&["-r", "go on"]).run().success();
    has(&world.model.last().last_message(), "earlier ones too: big.csv");
}

#[test]
fn a_path_that_climbs_out_of_the_worktree_is_made_to_fit_the_users_folder() {
    let world = World::new();
    world.sh("mkdir ../dep sub; touch sub/a");
    let link = r#"printf '"file:%s"' "$(realpath --relative-to=. "$dep")" > link"#;
    world.block(&["--merge"], &format!("dep=$(realpath ../dep); {link}; cd sub; {link}"));
    assert_eq!(world.sh("cat link sub/link"), r#""file:../dep""file:../../dep""#);
}
