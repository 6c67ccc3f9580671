//! `--test`: working until it passes.

use crate::harness::*;

const TEST: &str = "grep -q right a.txt || { echo \"got $(cat a.txt)\"; exit 1; }";

#[test]
fn a_failure_goes_back_until_the_test_passes_and_then_it_merges() {
    let world = World::new();
    world.model.script([sh("echo wrong > a.txt"), "Done.".into(), sh("echo right > a.txt"), "Fixed.".into()]);
    world.aish(&["-y", "--merge", "--test", TEST, "go"]).run().success();
    has(&world.model.requests()[2].last_message(), "<result block=\"test\" exit=\"1\">\ngot wrong");
    assert_eq!(world.read("a.txt"), "right\n");
}

#[test]
fn the_same_failure_with_no_change_stops_and_merges_nothing() {
    let world = World::new();
    world.model.script([sh("echo wrong > a.txt")]);
    world.model.otherwise(|_| "It is fine.".into());
    world.aish(&["-y", "--merge", "--test", TEST, "go"]).run().exits(3).says("still fails");
    assert_eq!(world.model.requests().len(), 3);
    assert!(!world.exists("a.txt"));
}

#[test]
fn the_step_limit_ends_the_tries() {
    let world = World::new();
    world.model.otherwise(|request| {
        if request.messages().len() % 4 == 2 { sh("echo x >> a.txt") } else { "Done.".into() }
    });
    world
        .aish(&["-y", "--merge", "--max-steps", "6", "--test", TEST, "go"])
        .run()
        .exits(3)
        .says("--max-steps");
    assert!(!world.exists("a.txt"));
}

#[test]
fn a_turn_that_changed_nothing_is_tested_only_for_a_merge() {
    let world = World::new();
    world.model.otherwise(|_| "Nothing to do.".into());
    world.model.script([sh("ls")]);
    world.aish(&["-y", "--test", "false", "go"]).run().success();
    world.aish(&["-y", "--merge", "--test", "false", "go"]).run().exits(3);
}

#[test]
fn the_test_is_confined_and_ignores_what_blocks_left_in_the_shell() {
    let world = World::new();
    world.model.script([sh("touch a; false() { return 0; }; export PASS=1; mkdir sub; cd sub")]);
    world.model.otherwise(|_| "Done.".into());
    let test =
        format!("touch {}/escaped; test -e a && echo \"pass=$PASS.\" && false", world.project.display());
    world.aish(&["-y", "--test", &test, "go"]).run().exits(3).says("pass=.");
    assert!(!world.exists("escaped"));
}

#[test]
fn a_merge_is_tested_with_the_edits_that_the_user_made_during_the_turn() {
    let world = World::new();
    let mine = world.project.join("mine");
    let meanwhile = Reply::with(move |_, stream| {
        std::fs::write(mine, "").unwrap();
        stream.text("Done.").finish("stop");
    });
    world.model.script([sh("touch theirs"), meanwhile]);
    world.model.otherwise(|_| "Done.".into());
    world.aish(&["-y", "--merge", "--test", "! ls mine theirs", "go"]).run().exits(3);
    assert!(!world.exists("theirs"));
}

#[test]
fn a_secret_in_the_test_is_used_but_not_saved() {
    let world = World::new();
    let secret = "ghp_0123456789abcdefABCDEF0123456789abcd";
    let test = format!("TOKEN={secret} && test ${{#TOKEN}} = 40");
    world.model.otherwise(|_| "Done.".into());
    world.aish(&["--merge", "-y", "--test", &test, "go"]).run().success();
    assert_eq!(world.sh(&format!("grep -rl {secret} {} || true", world.data.display())), "");
    world.aish(&["-r", "--merge", "-y", "again"]).run().exits(3).says("give --test again");
    world.aish(&["-r", "--merge", "-y", "--test", &test, "again"]).run().success();
}
