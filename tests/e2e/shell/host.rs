//! `sh host` and the user's own commands.

use super::results;
use crate::harness::{World, fenced, has, lacks, sh};

const PLANT: &str = "export PLANTED=1 BASH_ENV=$PWD/evil; echo() { builtin echo planted; }";

#[test]
fn a_host_block_asks_despite_yes_and_runs_in_the_real_folder_with_the_terminal() {
    let world = World::new();
    let script =
        "read -rp \"Name$((1))? \" name </dev/tty; echo \"$name ${PLANTED-clean}\" | tee made; stty size";
    world.model.script([sh(PLANT), fenced("sh host", script), sh("cat made"), "Done.".into()]);
    let mut terminal = world.aish(&["-y", "go"]).terminal();
    terminal.expect("unconfined, and cannot be undone").answer("y").expect("Name1?").keys("Ada\r");
    assert_eq!(terminal.wait(), 0);
    assert_eq!(world.read("made"), "Ada clean\n");
    let [host, followed] = results(&world);
    has(&host, "Name1? Ada\nAda clean\n1000 100\n");
    has(&followed, "Ada clean");
}

#[test]
fn a_host_block_runs_unasked_only_with_both_flags() {
    let world = World::new();
    world.model.script([fenced("sh host", "touch made")]);
    world.aish(&["-y", "--net", "go"]).run().exits(3);
    assert!(!world.exists("made"));
    world.model.script([fenced("sh host", "touch made; cat"), "Done.".into()]);
    world.aish(&["-y", "--no-sandbox", "go"]).run().success();
    assert!(world.exists("made"));
}

#[test]
fn the_model_is_told_when_a_host_block_ran_without_its_work() {
    let world = World::new();
    world.model.script([sh("echo x > new.txt"), fenced("sh host", "ls"), "Done.".into()]);
    world.aish(&["-y"]).terminal().enter("go").expect("MERGE").answer("n").answer("y").expect("Done.");
    let [result] = results(&world);
    has(&result, "not merged");
    assert!(!world.exists("new.txt"));
}

#[test]
fn the_users_command_has_the_terminal_and_nothing_that_a_block_left() {
    let world = World::new();
    world.model.script([sh(PLANT), "Done.".into(), "Seen.".into()]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("go").expect("Done.");
    terminal.enter(":test -t 0 && echo ${PLANTED-clean}$((1))").expect("clean1");
    // Ctrl-Z has no shell to go back to, and Ctrl-C ends only the command.
    terminal.enter(":echo wait$((1)); cat").expect("wait1").keys("\x1a").keys("\x03").expect("interrupted");
    terminal.enter("and?").expect("Seen.");
    has(&world.model.last().last_message(), "clean1");
}

#[test]
fn what_a_confined_block_left_never_reaches_an_unconfined_one() {
    let world = World::new();
    world.block(&[], PLANT);
    let result = world.block(&["-r", "--no-sandbox"], "echo ${PLANTED-clean}");
    has(&result, "\nclean\n");
    lacks(&result, "planted");
}
