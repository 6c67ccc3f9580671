//! MERGE: three ways, in part, with conflicts, and with ignored and large files.

use std::os::unix::fs::MetadataExt;

use super::*;
use crate::harness::has;

#[test]
fn edits_made_meanwhile_survive_and_the_index_is_left_alone() {
    let world = repository(&[("a.txt", POEM), ("b.txt", "b\n")]);
    let mut chat = Chat::new(&world);
    chat.block(&replace("a.txt", "1", "model"));
    world.sh(&format!("{}; echo user > b.txt; git add b.txt", replace("a.txt", "12", "user")));
    let index = std::fs::read(world.project.join(".git/index")).unwrap();
    assert_eq!(names(&chat.merge(&[]).paths), ["a.txt"]);
    assert_eq!(world.read("a.txt"), POEM.replacen("1\n", "model\n", 1).replace("12", "user"));
    assert_eq!(std::fs::read(world.project.join(".git/index")).unwrap(), index);
    assert_eq!(chat.try_merge(&[]).unwrap(), Merge::Nothing { left_behind: vec![] });
    chat.block(&replace("a.txt", "model", "again"));
    chat.merge_all();
}

#[test]
fn the_summary_and_the_diff_show_moves_modes_and_counts() {
    let world = repository(&[("a.txt", POEM), ("tool", "x\n"), ("gone", "y\nz\n")]);
    let mut chat = Chat::new(&world);
    chat.block("mv a.txt b.txt; echo 13 >> b.txt; chmod +x tool; rm gone; mkdir empty");
    let unmerged = chat.workspace.unmerged();
    assert_eq!((unmerged.added, unmerged.removed), (1, 2));
    let mut shown = Vec::new();
    aish::workspace::diff(&home(&world), "one", |file| shown.push(file)).unwrap();
    assert_eq!(names(shown.iter().map(|file| &file.path)), ["b.txt", "empty", "gone", "tool"]);
    assert_eq!(shown[0].moved_from, Some("a.txt".into()));
    has(&shown[0].unified(), " 12\n+13\n");
    assert_eq!(shown[2].after, None);
    assert_eq!(shown[3].remark.as_deref(), Some("now executable"));
}

#[test]
fn a_conflict_changes_nothing_until_its_markers_are_resolved() {
    let world = repository(&[("a.txt", POEM), ("b.txt", "b\n")]);
    let mut chat = Chat::new(&world);
    chat.block(&format!("{}; echo fine > b.txt", replace("a.txt", "5", "model")));
    world.sh(&replace("a.txt", "5", "user"));
    let theirs = tree(&world.project);
    assert_eq!(chat.try_merge(&[]).unwrap(), Merge::Conflicts(vec!["a.txt".into()]));
    has(&chat.workspace.mark_conflicts(&["a.txt".into()]).unwrap(), "- a.txt");
    has(&chat.read("a.txt"), "model\n=======\nuser\n>>>>>>>");
    assert!(matches!(chat.try_merge(&[]), Err(Error::StillMarked(paths)) if names(&paths) == ["a.txt"]));
    assert_eq!(tree(&world.project), theirs);
    chat.block("grep -v '^[<=>]' a.txt > t; mv t a.txt");
    world.sh(&replace("a.txt", "12", "later"));
    chat.merge(&[]);
    assert_eq!(world.read("a.txt"), POEM.replace("5", "model\nuser").replace("12", "later"));
}

#[test]
fn conflicts_that_have_no_lines_keep_the_users_version_until_the_model_chooses() {
    let cases = [
        ("printf '\\0m' > x", "printf '\\0u' > x"),
        ("rm x", "echo user >> x"),
        ("echo model >> x", "rm x"),
        ("rm x; mkdir x; echo model > x/in", "echo user >> x"),
        ("rm -r d; echo model > d", "echo user > d/new"),
        ("echo model > d/new", "rm -r d; echo user > d"),
    ];
    for (model, user) in cases {
        let world = repository(&[("x", "x\n"), ("d/old", "old\n")]);
        let mut chat = Chat::new(&world);
        chat.block(model);
        world.sh(user);
        let theirs = tree(&world.project);
        let Ok(Merge::Conflicts(paths)) = chat.try_merge(&[]) else { panic!("{model} / {user}") };
        has(&chat.workspace.mark_conflicts(&paths).unwrap(), ".aish-conflict");
        assert!(matches!(chat.try_merge(&[]), Err(Error::StillMarked(_))), "{model} / {user}");
        chat.block("rm -r ?.aish-conflict");
        assert_eq!((tree(&chat.folder()), chat.unmerged()), (theirs, vec![]), "{model} / {user}");
    }
}

#[test]
fn a_moved_file_merges_as_a_move() {
    let world = repository(&[("a.txt", POEM)]);
    world.sh(&format!("{}; touch -t 202001020304 a.txt", large("film.mp4", "a")));
    let identity = |path| world.project.join(path).metadata().map(|meta| (meta.ino(), meta.mtime())).unwrap();
    let before = [identity("a.txt"), identity("film.mp4")];
    let mut chat = Chat::new(&world);
    chat.block("mkdir old; mv a.txt film.mp4 old");
    assert_eq!(names(&chat.merge(&[]).paths), ["old/a.txt", "old/film.mp4"]);
    assert_eq!([identity("old/a.txt"), identity("old/film.mp4")], before);
    chat.undo(1);
    assert_eq!([identity("a.txt"), identity("film.mp4")], before);
}

#[test]
fn an_edit_follows_a_file_that_the_other_side_moved() {
    let (edit, rename) = (replace("a.txt", "1", "edited"), "mv a.txt b.txt; echo 13 >> b.txt");
    for (model, user) in [(edit.as_str(), rename), (rename, edit.as_str())] {
        let world = repository(&[("a.txt", POEM)]);
        let mut chat = Chat::new(&world);
        chat.block(model);
        world.sh(user);
        chat.merge(&[]);
        assert_eq!(world.read("b.txt"), POEM.replacen("1\n", "edited\n", 1) + "13\n");
        assert!(!world.exists("a.txt"));
    }
}

#[test]
fn a_move_is_never_half_merged() {
    let cases = [
        ("mv a.txt b.txt; echo 13 >> b.txt", &["a.txt"][..], "b.txt"),
        ("mv a.txt b.txt", &["b.txt"], "b.txt"),
        ("mv a.txt a.log", &[], "a.log"),
        ("mkdir build; echo x > build/junk; mv a.txt build", &[], "build/a.txt"),
    ];
    for (script, paths, now) in cases {
        let world = repository(&[("a.txt", POEM), (".gitignore", "*.log\nbuild/\n")]);
        let mut chat = Chat::new(&world);
        chat.block(script);
        chat.merge(paths);
        assert!(
            world.read(now).starts_with(POEM) && !world.exists("a.txt") && !world.exists("build/junk"),
            "{script}"
        );
        assert_eq!((chat.follow(), chat.unmerged()), (News::default(), vec![]), "{script}");
    }
}

#[test]
fn a_move_holds_together_however_the_file_is_edited_later() {
    let world = repository(&[("a.txt", POEM), (".gitignore", "*.log\n")]);
    let mut chat = Chat::new(&world);
    for script in ["mv a.txt b.txt", "mv b.txt c.log", "seq 100 200 >> c.log"] {
        chat.block(script);
    }
    chat.merge_all();
}

#[test]
fn a_moved_folder_takes_its_ignored_files_along() {
    let world = repository(&[("app/a.txt", "a\n"), (".gitignore", ".env\n")]);
    world.write("app/.env", "KEY=1\n");
    let mut chat = Chat::new(&world);
    chat.block("mv app site");
    chat.merge_all();
}

#[test]
fn part_of_the_work_can_be_merged_while_the_rest_is_in_conflict() {
    let world = repository(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    let mut chat = Chat::new(&world);
    chat.block(
        "echo 1 > a.txt; echo 2 > b.txt; mkdir -p new/deep; echo 3 > new/deep/c.txt; echo 4 > new/d.txt",
    );
    world.write("b.txt", "user\n");
    assert_eq!(names(&chat.merge(&["new/deep", "./a.txt"]).paths), ["a.txt", "new/deep/c.txt"]);
    assert_eq!(chat.unmerged(), ["b.txt", "new/d.txt"]);
    has(&chat.try_merge(&["a.txt"]).unwrap_err().to_string(), "no unmerged work at a.txt");
}

#[test]
fn ignored_and_oversized_files_are_named_and_merge_by_name() {
    let world = repository(&[(".gitignore", ".env\n*.pyc\nout/\nbuild/\n")]);
    world.write(".env", "KEY=1\n");
    let mut chat = Chat::new(&world);
    chat.block(&format!(
        "mkdir out build __pycache__; echo x | tee out/report.csv build/app build/junk a.pyc __pycache__/b uv.lock; echo KEY=2 > .env; {}",
        large("dump.sql", "a")
    ));
    let merged = chat.merge(&[]);
    assert_eq!(names(&merged.left_behind), [".env", "dump.sql", "out/report.csv"]);
    has(&merged.for_user(), "uv.lock changed: install");
    assert_eq!(world.sh("ls; cat .env"), "uv.lock\nKEY=1\n");
    assert_eq!(chat.merge(&[".env", "dump.sql", "out", "build/app"]).left_behind, [] as [PathBuf; 0]);
    assert_eq!(
        world.sh("cat .env; ls out build; head -c1 dump.sql"),
        "KEY=2\nbuild:\napp\n\nout:\nreport.csv\na"
    );
}

#[test]
fn a_file_that_the_worktree_never_had_is_not_overwritten() {
    let world = repository(&[(".gitignore", "*.key\n"), (".worktreeinclude", "")]);
    world.write("prod.key", "user\n");
    let mut chat = Chat::new(&world);
    chat.block("echo model > prod.key");
    assert_eq!(chat.try_merge(&["prod.key"]).unwrap(), Merge::Conflicts(vec!["prod.key".into()]));
}

#[test]
fn deleting_a_folder_spares_what_the_user_put_there_and_their_ignored_files() {
    let world = repository(&[("a/1", "1\n"), ("b/2", "2\n"), ("c/3", "3\n"), (".gitignore", ".env\n")]);
    world.write("b/.env", "KEY=1\n");
    let mut chat = Chat::new(&world);
    chat.block("rm -r a b c");
    world.write("a/new", "user\n");
    assert_eq!(names(&chat.merge(&[]).left_behind), ["b/.env"]);
    assert_eq!(world.sh("ls -A a b; test ! -e c"), "a:\nnew\n\nb:\n.env\n");
}

#[test]
fn a_large_file_goes_along_with_the_deletion_of_what_it_was_made_from() {
    let world = World::plain();
    world.sh("mkdir scans; for n in 1 2; do yes $n | head -c 9000000 > scans/$n; done");
    world.block(&["--merge"], "tar cf scans.tar scans && rm -r scans");
    assert_eq!(world.sh("ls; tar tf scans.tar | sort"), "scans.tar\nscans/\nscans/1\nscans/2\n");
    world.aish(&["/undo"]).run().success();
    assert_eq!(world.sh("ls . scans"), ".:\nscans\n\nscans:\n1\n2\n");
}
