//! `/undo`, `/redo` and `/discard`, in a worktree and in place.

use super::*;
use crate::harness::has;

#[test]
fn steps_go_back_and_forth_whatever_made_them() {
    let world = repository(&[("a.txt", "a\n"), ("src/b.txt", "b\n"), (".gitignore", ".env\n")]);
    world.write(".env", "KEY=1\n");
    let mut chat = Chat::new(&world);
    let mut states = vec![tree(&chat.folder())];
    for script in ["echo 1 >> a.txt", "git clean -xfdq", "rm -r src; chmod +x a.txt", "git checkout -q ."] {
        assert!(chat.block(script).is_some(), "{script}");
        states.push(tree(&chat.folder()));
    }
    assert_eq!(chat.block("cat a.txt"), None);
    chat.undo(1);
    assert_eq!(tree(&chat.folder()), states[3]);
    assert_eq!(chat.undo(2), [".env", "a.txt", "src/b.txt"]);
    assert_eq!(tree(&chat.folder()), states[1]);
    chat.undo(9);
    assert_eq!(tree(&chat.folder()), states[0]);
    assert_eq!(chat.workspace.undo(1).unwrap().for_user(), "Nothing to undo");
    for state in &states[1..] {
        chat.redo();
        assert_eq!(tree(&chat.folder()), *state);
    }
}

#[test]
fn undo_never_takes_back_the_users_edits() {
    let world = repository(&[("a.txt", POEM), ("b.txt", "b\n")]);
    let mut chat = Chat::new(&world);
    chat.block(&format!("{}; echo same > b.txt", replace("a.txt", "1", "model")));
    world.sh(&format!("{}; echo same > b.txt", replace("a.txt", "12", "user")));
    chat.follow();
    chat.undo(1);
    assert_eq!((tree(&chat.folder()), chat.unmerged()), (tree(&world.project), vec![]));
    chat.redo();
    assert_eq!(chat.read("a.txt"), POEM.replacen("1\n", "model\n", 1).replace("12", "user"));
}

#[test]
fn undo_after_a_merge_takes_it_back_and_keeps_later_edits() {
    let world = repository(&[("a.txt", POEM), ("gone.txt", "x\n")]);
    let mut chat = Chat::new(&world);
    chat.block(&format!("{}; rm gone.txt; mkdir new; echo n > new/n.txt", replace("a.txt", "1", "model")));
    chat.merge(&[]);
    world.sh(&format!("{}; echo u > new/user.txt", replace("a.txt", "12", "user")));
    has(&chat.workspace.undo(5).unwrap().for_user(), "Took back the merge of a.txt, gone.txt, new/n.txt");
    assert_eq!(world.read("a.txt"), POEM.replace("12", "user"));
    assert_eq!(world.sh("ls . new"), ".:\na.txt\ngone.txt\nnew\n\nnew:\nuser.txt\n");
    assert_eq!(chat.unmerged(), ["a.txt", "gone.txt", "new/n.txt"]);
    chat.redo();
    assert_eq!((tree(&chat.folder()), chat.unmerged()), (tree(&world.project), vec![]));
    world.sh(&replace("a.txt", "model", "improved"));
    let theirs = tree(&world.project);
    assert!(matches!(chat.workspace.undo(1), Err(Error::EditedSince(paths)) if names(&paths) == ["a.txt"]));
    assert_eq!(tree(&world.project), theirs);
}

#[test]
fn a_large_file_that_a_merge_deleted_or_replaced_comes_back() {
    let world = repository(&[("a.txt", "a\n")]);
    world.sh(&format!("{}; {}", large("one.iso", "1"), large("two.iso", "2")));
    let mut chat = Chat::new(&world);
    chat.block(&format!("rm one.iso two.iso; {}", large("two.iso", "x")));
    chat.merge(&[]);
    assert_eq!(world.sh("ls; head -c1 two.iso"), "a.txt\ntwo.iso\nx");
    chat.undo(1);
    assert_eq!(world.sh("head -c1 one.iso; head -c1 two.iso"), "12");
    chat.undo(1);
    assert_eq!(chat.sh("head -c1 one.iso; head -c1 two.iso"), "12");
    chat.redo();
    assert_eq!(chat.sh("ls; head -c1 two.iso"), "a.txt\ntwo.iso\nx");
}

#[test]
fn discarded_work_comes_back_with_redo() {
    let world = repository(&[("a.txt", "a\n")]);
    let mut chat = Chat::new(&world);
    chat.block("echo 1 > a.txt; git commit -qam mine");
    chat.block("echo 2 > b.txt");
    let work = tree(&chat.folder());
    assert_eq!(chat.workspace.discard().unwrap().for_user(), "Discarded a.txt, b.txt; /redo brings it back");
    assert_eq!(chat.sh("git status -s; git log --format=%s; ls"), "start\na.txt\n");
    chat.close();
    Chat::named(&world, "two").close();
    let mut chat = Chat::new(&world);
    chat.redo();
    assert_eq!(tree(&chat.folder()), work);
    assert_eq!(chat.undo(1), ["b.txt"]);
}

#[test]
fn a_change_of_ignore_rules_deletes_nothing() {
    let world = repository(&[(".gitignore", ".env\ntarget\n")]);
    world.sh("mkdir build; echo x | tee .env notes.txt build/mine.sh");
    let mut chat = Chat::new(&world);
    chat.block("mkdir target; echo x > target/out");
    chat.block("printf 'notes.txt\\nbuild\\n' > .gitignore");
    chat.undo(1);
    chat.sh("ls .env notes.txt build/mine.sh target/out");
    chat.redo();
    chat.merge(&[".gitignore"]);
    assert_eq!(chat.follow().changed.len(), 0);
    chat.undo(1);
    world.sh("ls .env notes.txt build/mine.sh");
}

#[test]
fn a_servers_log_does_not_stand_between_the_user_and_their_undo() {
    let world = repository(&[("a.txt", "a\n"), (".gitignore", "*.log\n")]);
    let mut chat = Chat::new(&world);
    chat.block("echo b > a.txt");
    chat.sh("echo request > server.log");
    chat.undo(1);
    assert_eq!(chat.read("a.txt"), "a\n");
}

#[test]
fn checkpoints_survive_a_rebase_and_a_prune_and_leave_no_trace_in_the_repository() {
    let world = repository(&[("a.txt", POEM)]);
    world.sh("echo 13 >> a.txt; git commit -qam second");
    let mut chat = Chat::new(&world);
    chat.block(&replace("a.txt", "1", "one"));
    chat.block(&replace("a.txt", "one", "uno"));
    assert_eq!(
        world.sh("git for-each-ref --format='%(refname)'; git fsck --unreachable"),
        "refs/heads/main\n"
    );
    world.sh(
        "git rebase -q --onto HEAD~ HEAD main; git reflog expire --expire=now --all; git gc -q --prune=now",
    );
    chat.undo(1);
    chat.sh("git fsck; git status");
    chat.merge(&[]);
    assert_eq!(world.read("a.txt"), POEM.replacen("1\n", "one\n", 1));
}

#[test]
fn in_place_steps_are_undone_around_the_users_edits() {
    let world = repository(&[("a.txt", POEM), ("b.txt", "b\n")]);
    let projects = Projects::discover(&[], &world.project, true).unwrap();
    let mut chat = Chat::open(&world, &projects, "one").unwrap();
    assert_eq!(chat.folder(), world.project);
    chat.block(&format!("{}; rm b.txt", replace("a.txt", "1", "model")));
    chat.close();
    world.sh(&replace("a.txt", "12", "user"));
    let mut chat = Chat::open(&world, &projects, "one").unwrap();
    assert!(matches!(chat.try_merge(&[]), Err(Error::InPlace)));
    assert_eq!(chat.undo(1), ["a.txt", "b.txt"]);
    assert_eq!([world.read("a.txt"), world.read("b.txt")], [POEM.replace("12", "user"), "b\n".into()]);
    chat.redo();
    assert!(!world.exists("b.txt"));
}

#[test]
fn in_place_undo_deletes_only_what_the_step_made() {
    let world = repository(&[(".gitignore", "build\ntarget\n")]);
    world.sh(&format!(
        "mkdir build target; echo mine | tee build/report target/app; {}; sleep 0.05",
        large("film.mp4", "x")
    ));
    let mut chat =
        Chat::open(&world, &Projects::discover(&[], &world.project, true).unwrap(), "one").unwrap();
    chat.block("mv build/report .; : > .gitignore; echo new > made; rm film.mp4");
    assert_eq!(chat.undo(1), [".gitignore", "made"]);
    assert_eq!(world.sh("cat report target/app"), "mine\nmine\n");
}
