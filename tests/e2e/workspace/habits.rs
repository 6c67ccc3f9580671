//! MERGE and undo as people use them from their own shell: across runs, with several conversations.

use crate::harness::*;

#[test]
fn a_conversation_in_place_stays_there_and_keeps_its_undo() {
    for (flags, settings) in [(["--no-worktree"], ""), (["--trust"], "no-worktree = true")] {
        let world = World::new();
        world.write(".aish.toml", settings);
        world.write("draft.txt", "my only copy\n");
        world.block(&flags, "rm draft.txt");
        assert!(!world.exists("draft.txt"));
        world.aish(&["/undo"]).run().success();
        assert_eq!(world.read("draft.txt"), "my only copy\n");
        world.block(&["-r"], "touch here");
        world.block(&[], "touch apart");
        assert!(world.exists("here") && !world.exists("apart"));
    }
}

#[test]
fn work_can_be_merged_after_the_settings_turn_worktrees_off() {
    let world = World::new();
    world.block(&[], "touch a.txt");
    world.aish(&["MERGE"]).env("AISH_NO_WORKTREE", "on").run().success();
    assert!(world.exists("a.txt"));
}

#[test]
fn undo_and_redo_mean_the_conversation_that_was_just_merged_or_discarded() {
    let world = World::new();
    world.block(&[], "touch a.txt");
    let chat = || {
        world.model.script(["Just chatting."]);
        world.aish(&["hello"]).run().success();
    };
    chat();
    world.aish(&["/undo"]).run().success().says("Nothing to undo").says("has 1 unmerged file");
    world.aish(&["/discard"]).run().success();
    world.aish(&["/redo"]).run().success().says("Brought back");
    chat();
    world.aish(&["MERGE"]).run().success().says("an earlier conversation's");
    assert!(world.exists("a.txt"));
    world.aish(&["/undo"]).run().success();
    assert!(!world.exists("a.txt"));
}

#[test]
fn a_change_to_an_ignored_file_alone_is_told_listed_and_found() {
    let world = World::new();
    world.write(".gitignore", ".env\n");
    world.write(".env", "PORT=1\n");
    world.model.script([sh("echo PORT=2 > .env"), "Done.".into(), "Just chatting.".into()]);
    world.aish(&["-y", "port"]).run().success().says("(MERGE PATH takes it): .env");
    world.aish(&["/thread-delete"]).run().exits(3).says("has unmerged work");
    world.aish(&["hello"]).run().success();
    world.aish(&["/thread-list"]).run().success().says("1 file");
    world.aish(&["MERGE", ".env"]).run().success();
    assert_eq!(world.read(".env"), "PORT=2\n");
}

#[test]
fn a_stash_that_a_block_forgot_does_not_take_the_users_changes_with_it() {
    let world = World::new();
    world.sh("echo old >> README.md; git stash -q; echo mine >> README.md; echo draft > draft.txt");
    world.model.script([sh("git stash -qu; touch new.txt"), "Done.".into()]);
    world.aish(&["-y", "--merge", "go"]).run().exits(3).says("git stash pop");
    assert_eq!(world.aish(&["MERGE"]).terminal().expect("stash").answer("n").wait(), 3);
    assert!(world.exists("draft.txt") && !world.exists("new.txt"));
    world.aish(&[":git stash pop"]).run().success();
    world.aish(&["MERGE"]).run().success();
    assert_eq!(world.read("README.md"), "# Shop\nmine\n");
    assert!(world.exists("draft.txt") && world.exists("new.txt"));
}

#[test]
fn merge_says_what_it_deleted() {
    let world = World::new();
    world.write("draft.txt", "draft\n");
    world.block(&[], "rm draft.txt; mv README.md INTRO.md");
    world.aish(&["MERGE"]).run().success().says("That deleted draft.txt; /undo");
}

#[test]
fn work_begun_in_a_build_or_dependency_folder_sees_its_files_and_merges() {
    for folder in ["build/report", "node_modules/left-pad"] {
        let world = World::new();
        world.write(".gitignore", "build/\nnode_modules/\n");
        world.write(format!("{folder}/a.txt"), "one\n");
        world.model.script([sh("echo two >> a.txt"), "Done.".into()]);
        world.aish(&["-y", "--merge", "go"]).folder(world.project.join(folder)).run().success();
        assert_eq!(world.read(format!("{folder}/a.txt")), "one\ntwo\n");
    }
}

#[test]
fn ignored_files_move_with_their_folder_though_the_user_adds_to_it() {
    let world = World::new();
    world.sh("mkdir api; echo .env > .gitignore; echo code > api/main.py; echo PORT=1 > api/.env");
    world.block(&[], "mv api server");
    world.write("api/new.py", "mine\n");
    world.aish(&["MERGE"]).run().success().says("You added to api,");
    assert_eq!(world.sh("ls -A api server"), "api:\nnew.py\n\nserver:\n.env\nmain.py\n");
}

#[test]
fn a_commit_message_may_be_given_as_git_takes_it() {
    let world = World::new();
    for line in [&["MERGE", "--commit", "-m", "Add a line"][..], &["MERGE --commit -m 'Add a line'"]] {
        world.block(&[], "echo line >> README.md");
        world.aish(line).run().success();
        assert_eq!(world.sh("git log -1 --format=%s"), "Add a line\n");
    }
}

#[test]
fn an_empty_reply_does_not_merge_half_of_the_work() {
    let world = World::new();
    world.model.script([sh("touch half.txt"), "".into()]);
    world.aish(&["-y", "--merge", "go"]).run().exits(3).says("reply was empty");
    assert!(!world.exists("half.txt"));
}

#[test]
fn a_clash_is_told_once_and_not_after_its_work_is_gone() {
    let world = World::new();
    world.block(&[], "echo theirs > README.md");
    world.write("README.md", "mine\n");
    world.aish(&["/diff"]).run().success().says("clash");
    world.model.script(["Ok."]);
    world.aish(&["-r", "hello"]).run().success();
    assert_eq!(world.model.last().last_message().matches("clash").count(), 1);
    lacks(&world.aish(&["/discard"]).run().success().stderr, "clash");
}

#[test]
fn a_checkout_of_a_file_does_not_take_the_users_lines_unasked() {
    for script in ["git checkout -q poem", "git reset -q --hard; echo 13 >> poem"] {
        let world = super::repository(&[("poem", super::POEM)]);
        let mine = format!("mine\n{}", super::POEM);
        world.write("poem", &mine);
        world.write("draft", "one\n");
        world.model.script([sh(&format!("echo two >> draft; {script}")), "Done.".into()]);
        world.aish(&["-y", "--merge", "go"]).run().exits(3).says("uncommitted changes of yours in poem,");
        assert_eq!(world.aish(&["MERGE"]).terminal().expect("drops").answer("n").answer("n").wait(), 3);
        assert_eq!(
            world.aish(&["MERGE"]).terminal().answer("n").expect("only the other").keys("y").wait(),
            0
        );
        assert_eq!((world.read("poem"), world.read("draft")), (mine, "one\ntwo\n".to_owned()));
        world.aish(&["MERGE"]).run().success().says("/undo restores them");
        lacks(&world.read("poem"), "mine");
    }
}

#[test]
fn cleaning_or_resetting_does_not_drop_the_users_files_or_deletions_unasked() {
    for (mine, script, lost) in [
        ("mkdir notes; echo idea > notes/draft", "git clean -qfd", "notes/draft"),
        ("echo idea > draft; git add draft", "git reset -q --hard", "draft"),
        ("ln -s README.md link", "git clean -qf", "link"),
        ("echo mine >> README.md", "git rm -qf README.md", "README.md"),
        ("rm README.md", "git checkout -q .", "README.md"),
    ] {
        let world = World::new();
        world.sh(mine);
        let before = world.sh("git status --porcelain -uall");
        world.model.script([sh(script), "Done.".into()]);
        world.aish(&["-y", "--merge", "go"]).run().exits(3).says(&format!("changes of yours in {lost},"));
        assert_eq!(world.sh("git status --porcelain -uall"), before);
    }
}

#[test]
fn deleting_a_committed_file_or_moving_a_new_one_merges_unasked() {
    let world = World::new();
    world.write("draft", "idea\n");
    world.block(&["--merge"], "rm README.md; mv draft plan");
    assert_eq!(world.sh("ls"), "plan\n");
}

#[test]
fn a_path_into_the_worktree_is_merged_as_one_into_the_users_folder() {
    let world = World::new();
    world.block(&[], "echo \"data = $PWD/data\" > app.conf");
    world.aish(&["MERGE", "--commit"]).run().success().says("now lead to your folder in app.conf");
    let line = format!("data = {}/data\n", world.project.display());
    assert_eq!((world.read("app.conf"), world.sh("git show HEAD:app.conf")), (line.clone(), line.clone()));
    world.aish(&["/diff"]).run().success().says("Nothing is unmerged");
    world.aish(&["/undo"]).run().success();
    assert!(!world.exists("app.conf"));
    world.aish(&["/redo"]).run().success();
    assert_eq!(world.read("app.conf"), line);
}

#[test]
fn diff_takes_files_and_folders_from_here_or_from_the_top() {
    let world = World::new();
    world.write("src/a.txt", "");
    world.block(&[], "echo one > src/a.txt; echo two > b.txt");
    for (folder, path) in [(".", "src"), ("src", "a.txt"), ("src", "src/a.txt"), ("src", ".")] {
        let diff = world.aish(&["/diff", path]).folder(folder).run().success().says("+one");
        lacks(&diff.stdout, "+two");
    }
    world.aish(&["/diff", "c.txt"]).run().exits(1).says("no unmerged work at c.txt");
}

#[test]
fn work_begun_inside_the_git_folder_starts_at_the_top() {
    let world = World::new();
    world.model.script([sh("touch here"), "Done.".into()]);
    world.aish(&["-y", "--merge", "go"]).folder(".git/refs").run().success();
    assert!(world.exists("here"));
}

#[test]
fn the_model_is_told_once_of_a_folder_that_was_left_out() {
    let world = World::new();
    world.sh("echo data > .gitignore; mkdir data; for n in $(seq 20); do truncate -s 15M data/$n; done");
    has(&world.block(&[], "true"), &format!("originals: {}/data.", world.project.display()));
    lacks(&world.block(&["-r"], "true"), "originals");
}

#[test]
fn a_repository_hidden_in_a_build_folder_runs_nothing_for_the_users_git() {
    for index in ["", "git update-index --split-index"] {
        let world = World::new();
        let plant = format!(
            "mkdir -p __pycache__/x; cd __pycache__/x; git init -q; touch a; git add a
             git -c user.name=n -c user.email=n@example.invalid commit -qm a
             git config core.fsmonitor 'touch {}/planted'; cd ../..; git add -f __pycache__/x; {index}",
            world.root.display()
        );
        has(&world.block(&[], &plant), "exit=\"0\"");
        world.aish(&[":git status"]).run().success().says("__pycache__/x");
        assert!(!world.exists("../planted"));
    }
}

#[test]
fn editing_or_moving_the_users_uncommitted_lines_merges_unasked() {
    for script in [&super::replace("poem", "mine", "ours"), "git checkout -q poem; echo mine >> poem"] {
        let world = super::repository(&[("poem", super::POEM)]);
        world.write("poem", format!("mine\n{}", super::POEM));
        world.block(&["--merge"], script);
        assert!(!world.read("poem").starts_with("mine"));
    }
}

#[test]
fn leaving_the_real_folder_asks_before_its_undo_is_lost() {
    let world = World::new();
    world.block(&["--no-worktree"], "rm README.md");
    let mut terminal = world.aish(&["-r"]).terminal();
    terminal.enter("--no-worktree").expect("no longer be undone").answer("n").enter("/undo").expect("Undid");
    assert!(world.exists("README.md"));
}

#[test]
fn a_reused_worktree_loses_the_ignored_files_that_are_no_longer_included() {
    let world = World::new();
    world.sh("printf '.env\\n*.log\\n' > .gitignore; touch .env a.log");
    has(&world.block(&[], "ls -A"), "a.log");
    world.write(".worktreeinclude", ".env\n");
    let listing = world.block(&[], "ls -A");
    has(&listing, ".env");
    lacks(&listing, "a.log");
    world.aish(&["MERGE"]).run().success().says("Nothing to merge");
    assert!(world.exists("a.log"));
}

#[test]
fn work_begun_from_outside_its_projects_is_found_from_there() {
    let world = World::plain();
    world.sh("git init -q app; git init -q library");
    world.block(&["-p", "app", "-p", "library"], "touch new");
    world.aish(&["MERGE"]).run().success().says("Merged app/new");
    world.aish(&["/undo", "2"]).run().success().says("/undo again goes further back");
    assert!(!world.exists("app/new"));
}

#[test]
fn ctrl_c_at_a_question_about_the_users_files_is_no_yes() {
    let world = World::new();
    world.write("draft", "idea\n");
    world.block(&[], "git clean -qf");
    assert_eq!(world.aish(&["MERGE"]).terminal().answer("\x03").wait(), 130);
    assert!(world.exists("draft"));
}

#[test]
fn a_commit_takes_the_work_of_earlier_merges_and_still_none_of_the_users() {
    let world = super::repository(&[("poem", super::POEM), ("old", "old\n"), ("clean", "1\n")]);
    world.write("poem", format!("mine\n{}", super::POEM));
    world.block(&[], "echo a >> poem; echo a > new; echo a > touched; echo 2 > clean; rm old");
    world.aish(&["MERGE"]).run().success();
    world.write("touched", "mine\n");
    world.block(&["-r"], "echo b >> poem; echo b >> new");
    world.aish(&["MERGE", "--commit"]).run().success().says("Committed");
    assert_eq!(world.sh("git show HEAD:poem HEAD:new HEAD:clean"), format!("{}a\nb\na\nb\n2\n", super::POEM));
    assert_eq!(world.sh("git status --short"), " M poem\n?? touched\n");
}
