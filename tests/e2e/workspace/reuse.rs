//! Worktrees change hands, and never with someone's work in them.

use aish::workspace::{disk_usage, fork, remove, unmerged, with_unmerged};

use super::*;

#[test]
fn a_clean_worktree_is_reused_with_its_build_cache_but_nothing_else() {
    let world = repository(&[("a.txt", "a\n"), (".gitignore", "target\nnode_modules\n*.log\n")]);
    world.write("node_modules/deep/a.js", "original");
    let mut first = Chat::new(&world);
    first.block("mkdir target; echo x | tee target/warm node_modules/deep/a.js node_modules/extra run.log; git config user.name Block");
    let folder = first.close();
    world.write("a.txt", "newer\n");
    let mut second = Chat::named(&world, "two");
    assert_eq!(second.folder(), folder);
    assert_eq!(second.follow(), News::default());
    assert_eq!(second.sh("git config user.name; cat target/warm; rm -r target"), "Test\nx\n");
    assert_eq!(tree(&folder), tree(&world.project));
    // The first conversation gets another, with its ignored file.
    let first = Chat::new(&world);
    assert_ne!(first.folder(), folder);
    assert_eq!(first.read("run.log"), "x\n");
}

#[test]
fn a_worktree_that_holds_work_or_an_only_copy_is_never_reused() {
    let stash = "echo b > a.txt; git stash -q";
    let branch = "git checkout -qb idea; echo b > a.txt; git commit -qam idea; git checkout -q main";
    for script in ["echo b > a.txt", &large("dump.log", "x"), stash, branch] {
        let world = repository(&[("a.txt", "a\n"), (".gitignore", "*.log\n")]);
        let mut first = Chat::new(&world);
        first.block(script);
        let folder = first.close();
        assert_ne!(Chat::named(&world, "two").folder(), folder, "{script}");
        assert_eq!(Chat::new(&world).folder(), folder, "{script}");
    }
}

#[test]
fn changes_with_no_checkpoint_are_found_by_whoever_comes_next() {
    for closes in [false, true] {
        let world = repository(&[("a.txt", "a\n")]);
        let first = Chat::new(&world);
        let folder = first.folder();
        if closes {
            drop(first.close())
        } else {
            drop(first)
        }
        world.write(folder.join("a.txt"), "by hand\n");
        assert_ne!(Chat::named(&world, "two").folder(), folder);
        let listed = with_unmerged(&home(&world), &projects(&world));
        assert_eq!(
            listed.iter().map(|(id, work)| (id.as_str(), names(&work.paths))).collect::<Vec<_>>(),
            [("one", vec!["a.txt".into()])]
        );
        Chat::new(&world).merge_all();
        assert_eq!(unmerged(&home(&world), "one"), None);
    }
}

#[test]
fn two_conversations_at_once_do_not_disturb_each_other() {
    let world = repository(&[("a.txt", POEM)]);
    let (mut first, mut second) = (Chat::new(&world), Chat::named(&world, "two"));
    assert!(matches!(Chat::open(&world, &projects(&world), "one"), Err(Error::Busy)));
    first.block(&replace("a.txt", "1", "first"));
    second.block(&replace("a.txt", "12", "second"));
    first.merge(&[]);
    second.merge(&[]);
    assert_eq!(world.read("a.txt"), POEM.replacen("1\n", "first\n", 1).replace("12", "second"));
}

#[test]
fn a_fork_has_the_files_of_an_earlier_turn() {
    let world = repository(&[("a.txt", "a\n")]);
    let mut chat = Chat::new(&world);
    chat.block("echo 1 > a.txt");
    let position = chat.workspace.position();
    chat.block("echo 2 > a.txt; echo 2 > b.txt");
    let steps = aish::workspace::checkpoints(&home(&world), "one").unwrap();
    assert_eq!(steps.iter().map(|(_, paths)| paths.len()).collect::<Vec<_>>(), [1, 2]);
    fork(&home(&world), "one", position, "two").unwrap();
    assert_eq!(unmerged(&home(&world), "two").unwrap().added, 1);
    let mut forked = Chat::named(&world, "two");
    assert_eq!(forked.sh("ls; cat a.txt"), "a.txt\n1\n");
    forked.undo(1);
    assert_eq!([forked.read("a.txt"), chat.read("a.txt")], ["a\n", "2\n"]);
}

#[test]
fn disk_use_stays_bounded() {
    let world = repository(&[("a.txt", &"x".repeat(100_000))]);
    let mut chats: Vec<_> = ["a", "b", "c", "d", "e"].iter().map(|id| Chat::named(&world, id)).collect();
    chats[0].block("echo work > b.txt");
    let folders: Vec<PathBuf> = chats.into_iter().map(Chat::close).collect();
    let full = disk_usage(&home(&world));
    assert!(full > 1_000_000);
    crate::harness::eventually("spare worktrees are removed", || {
        _ = std::fs::remove_file(world.data.join("checkpoints/tidied"));
        Chat::named(&world, "a").close();
        folders.iter().filter(|folder| folder.exists()).count() == 3
    });
    assert_eq!(world.read(folders[0].join("b.txt")), "work\n");
    crate::harness::eventually("its files are removed", || remove(&home(&world), "a").is_ok());
    assert!(!folders[0].exists() && unmerged(&home(&world), "a").is_none());
    assert!(disk_usage(&home(&world)) < full / 2);
}

#[test]
fn work_follows_a_project_that_was_moved_but_not_into_another() {
    let mut world = repository(&[("a.txt", "a\n")]);
    let mut chat = Chat::new(&world);
    chat.block(&format!("echo b > a.txt; {}", large("dump.sql", "x")));
    chat.close();
    world.sh("mv ../shop ../store");
    let elsewhere = Projects::discover(&[], &world.home, false).unwrap();
    assert!(matches!(Chat::open(&world, &elsewhere, "one"), Err(Error::OtherProject(_))));
    world.project = world.root.join("store");
    assert_eq!(with_unmerged(&home(&world), &projects(&world)).len(), 1);
    let mut chat = Chat::new(&world);
    assert_eq!(chat.sh("git status -s"), " M a.txt\n?? dump.sql\n");
    chat.merge(&["a.txt", "dump.sql"]);
    assert_eq!(world.sh("cat a.txt; head -c1 dump.sql"), "b\nx");
}
