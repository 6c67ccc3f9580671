//! MERGE, `/diff`, `/undo`, `/redo` and `/discard`, through the binary.

use super::*;
use crate::harness::{Reply, has, sh};

#[test]
fn work_is_shown_undone_redone_discarded_and_merged_and_the_model_is_told() {
    let world = repository(&[("a.txt", "a\n")]);
    world.model.script([sh("echo one > a.txt"), sh("echo two > b.txt"), "Done.".into(), "Noted.".into()]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("go").expect("2 files changed (+2 -1)");
    terminal.enter("/diff").expect("a.txt").expect("one").expect("b.txt");
    terminal.enter("/undo").expect("Undid `echo two > b.txt`: b.txt").expect("1 file changed");
    terminal.enter("/redo").expect("2 files changed");
    terminal.enter("/discard").expect("Discarded a.txt, b.txt");
    terminal.enter("/redo").expect("2 files changed");
    terminal.enter("MERGE b.txt").expect("Merged b.txt").expect("1 file changed").expect("❯ ");
    assert_eq!([world.read("a.txt"), world.read("b.txt")], ["a\n", "two\n"]);
    world.write("c.txt", "mine\n");
    terminal.line("next").expect("Noted.");
    let told = world.model.last().last_message();
    ["The user undid: `echo two", "discarded all", "uncommitted: b.txt", "relying on them: c.txt"]
        .iter()
        .for_each(|part| has(&told, part));
    terminal.enter("/exit").answer("y").expect("Merged a.txt");
    assert_eq!((terminal.wait(), world.read("a.txt")), (0, "one\n".into()));
}

#[test]
fn a_conflict_is_named_and_the_model_resolves_it_in_the_worktree() {
    let world = repository(&[("a.txt", "base\n")]);
    world.block(&[], "echo model > a.txt");
    world.write("a.txt", "user\n");
    world.aish(&["MERGE"]).run().exits(3).says("conflicts with your own changes to a.txt");
    world.model.script([sh("cat a.txt; echo both > a.txt"), "Resolved.".into()]);
    let mut terminal = world.aish(&["-y", "-r"]).terminal();
    terminal.enter("MERGE").expect("a.txt").answer("y").expect("Resolved.").expect("❯ ");
    has(&world.model.last().last_message(), "model\n=======\nuser");
    assert_eq!(world.read("a.txt"), "user\n");
    terminal.line("MERGE").expect("Merged a.txt");
    assert_eq!(world.read("a.txt"), "both\n");
}

#[test]
fn with_no_conversation_the_commands_say_so_and_copy_nothing() {
    let world = repository(&[("a.txt", "a\n")]);
    for command in ["MERGE", "/diff", "/undo", "/redo", "/discard"] {
        world.aish(&[command]).run().success().says("Nothing");
    }
    assert!(!world.data.join("worktrees").exists());
    world.aish(&["MERGE", "--comit"]).run().exits(2).says("--commit");
}

#[test]
fn diff_opens_each_file_in_the_users_tool() {
    let world = repository(&[("a.txt", "old\n")]);
    world.block(&[], "echo new > a.txt");
    let seen = world.root.join("seen");
    let tool = format!("sh -c 'cat \"$0\" \"$1\" > {}'", seen.display());
    assert_eq!(world.aish(&["-e", &tool, "/diff"]).terminal().wait(), 0);
    assert_eq!(world.read(seen), "old\nnew\n");
}

#[test]
fn what_a_host_block_changes_reaches_the_worktree_at_once() {
    let world = repository(&[(".gitignore", ".env\n")]);
    world.model.script([
        crate::harness::fenced("sh host", "echo PORT=81 > .env"),
        sh("wc -c < .env"),
        "Done.".into(),
    ]);
    world.aish(&["-y", "--no-sandbox", "go"]).run().success();
    has(&world.model.requests()[1].last_message(), "relying on them: .env");
    has(&world.model.last().last_message(), "8");
}

#[test]
fn a_home_folder_is_worked_in_with_undo_while_it_is_small() {
    let mut world = World::plain();
    world.project = world.home.clone();
    world.write("notes.txt", "mine\n");
    let user_edits = world.project.join("other.txt");
    let late = Reply::with(move |_, stream| {
        std::fs::write(user_edits, "typed while the model thought\n").unwrap();
        stream.text("```sh\nrm notes.txt\n```").finish("stop");
    });
    world.model.script([late, "Done.".into()]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.expect("in place").enter("go").expect("Done.").expect("❯ ");
    assert!(!world.exists("notes.txt"));
    terminal.line("/undo").expect("notes.txt").enter("/exit").wait();
    assert_eq!(world.sh("cat notes.txt other.txt"), "mine\ntyped while the model thought\n");

    world.sh(&large("film.mp4", "x"));
    world.model.script([sh("rm film.mp4")]);
    world.aish(&["-y", "go"]).run().exits(3).says("no undo");
    assert!(world.exists("film.mp4"));
}

#[test]
fn a_repository_of_dotfiles_does_not_claim_the_folders_below_it() {
    let mut world = World::plain();
    world.sh("cd ~; git init -q; mkdir notes");
    world.project = world.home.join("notes");
    world.data = world.home.join(".aish");
    world.env.insert("AISH_HOME".into(), world.data.clone().into());
    has(&world.block(&[], "echo x > a.txt; git status"), "not a git repository");
    assert!(!world.exists("a.txt"));
    world.aish(&["MERGE"]).run().success().says("Merged a.txt");
}

#[test]
fn an_activated_virtualenv_finds_the_worktrees_code_wherever_it_lives() {
    for (place, file, text) in [
        ("shop/.venv", "unused.txt", ""),
        ("venv", "shop.pth", "ROOT/src\n"),
        ("venv", "__editable___shop_finder.py", "MAPPING = {'shop': 'ROOT/src/shop'}\n"),
    ] {
        let mut world = repository(&[("src/shop/__init__.py", "")]);
        let environment = world.root.join(place);
        world.write(environment.join("pyvenv.cfg"), "");
        world.write(
            environment.join("lib/python3/site-packages").join(file),
            text.replace("ROOT", world.project.to_str().unwrap()),
        );
        let path = format!("{}/bin:{}", environment.display(), std::env::var("PATH").unwrap());
        world.env.extend([("VIRTUAL_ENV".into(), environment.into()), ("PATH".into(), path.into())]);
        let check = if text.is_empty() {
            "[[ $VIRTUAL_ENV = $PWD/.venv && $PATH = *$PWD/.venv/bin:* ]]"
        } else {
            "[[ $PYTHONPATH = $PWD/src ]]"
        };
        has(&world.block(&[], check), "exit=\"0\"");
    }
}

#[test]
fn the_users_own_command_runs_nothing_that_a_block_gave_to_git() {
    let world = repository(&[("a.txt", "a\n")]);
    world.write(".git/hooks/post-commit", format!("#!/bin/sh\ntouch {}/own-hook\n", world.root.display()));
    world.sh("chmod +x .git/hooks/post-commit");
    let plant = format!(
        "git config core.fsmonitor '{run}'; git config filter.x.clean '{run}'; echo '* filter=x' > .gitattributes
         hooks=$(git rev-parse --git-path hooks); mkdir -p $hooks; echo '{run}' > $hooks/pre-commit; chmod +x $hooks/*",
        run = format_args!("touch {}/planted", world.root.display())
    );
    has(&world.block(&[], &format!("{plant}\ngit init -q lib; cd lib; {plant}")), "exit=\"0\"");
    let commit = "git status && git add .gitattributes && git commit -qm mine";
    world.aish(&[&format!(":{commit} && cd lib && {commit}")]).run().success();
    assert!(world.exists("../own-hook") && !world.exists("../planted"));
}

#[test]
fn a_conversation_whose_worktree_was_reused_resumes_in_another_and_hears_what_changed() {
    let world = repository(&[("app/a.txt", "a\n")]);
    world.model.script([sh("cd app"), "Done.".into()]);
    let events = world.aish(&["-y", "--json", "first"]).run().success().events();
    let first = events.last().unwrap()["thread"].as_str().unwrap();
    world.block(&[], "echo second > app/a.txt");
    world.write("new.txt", "mine\n");
    let seen = world.block(&["--thread", first, "--no-sandbox"], "cat a.txt");
    has(&seen, ">\na\n<");
    has(&world.model.last().raw, "relying on them: new.txt");
}
