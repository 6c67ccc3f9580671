//! What blocks leave running, and that none of it outlives aish.

use std::fs;

use rustix::process::Signal;

use super::{path_after, results, steps};
use crate::harness::{Reply, World, eventually, fenced, has, lacks, sh};

/// Leaves a child, a daemon in a session of its own, and one that ignores SIGTERM.
const LITTER: &str = "sleep 500 & (setsid sleep 500 >/dev/null 2>&1 &); (trap '' TERM HUP; sleep 500) &";

/// How many processes named `sleep` have this world's environment.
fn sleepers(world: &World) -> usize {
    let mark = format!("HOME={}\0", world.home.display());
    let is_ours = |folder: &std::path::Path| {
        let environment = String::from_utf8_lossy(&fs::read(folder.join("environ")).ok()?).into_owned();
        Some(environment.contains(&mark))
    };
    let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    let named = processes.filter(|folder| fs::read(folder.join("comm")).is_ok_and(|name| name == b"sleep\n"));
    named.filter(|folder| is_ours(folder) == Some(true)).count()
}

#[test]
fn a_block_ends_with_its_shell_and_its_children_end_with_aish() {
    let world = World::new();
    for flags in [&[][..], &["--no-sandbox"]] {
        let result = world.block(flags, &format!("{LITTER} echo started"));
        has(&result, "exit=\"0\">\nstarted\nStill running as job 1");
        assert_eq!(sleepers(&world), 0);
    }
}

#[test]
fn no_process_is_left_after_aish_is_killed() {
    for signal in [Signal::KILL, Signal::TERM, Signal::HUP] {
        let world = World::new();
        world.model.script([
            fenced("sh background", "echo http://up; sleep 500"),
            sh(LITTER),
            sh("sleep 500"),
        ]);
        let running = world.aish(&["-y", "--net", "go"]).spawn();
        eventually("all five run", || sleepers(&world) == 5);
        running.signal(signal);
        running.wait();
        eventually("they end", || sleepers(&world) == 0);
    }
}

#[test]
fn no_process_is_left_after_the_terminal_closes() {
    let world = World::new();
    world.model.script([sh(LITTER), fenced("sh host", "trap '' HUP; sleep 500")]);
    let (pty, pts) = pty_process::blocking::open().unwrap();
    let command =
        pty_process::blocking::Command::new(crate::harness::BINARY).args(["-y", "--no-sandbox", "go"]);
    let mut aish = command.env_clear().envs(&world.env).current_dir(&world.project).spawn(pts).unwrap();
    eventually("all four run", || sleepers(&world) == 4);
    drop(pty);
    eventually("they end", || sleepers(&world) == 0 && aish.try_wait().unwrap().is_some());
}

#[test]
fn a_timeout_ends_everything_that_the_block_started() {
    let world = World::new();
    world.model.script([sh(&format!("{LITTER} sleep 500")), Reply::hanging("")]);
    let _running = world.aish(&["-y", "--timeout", "1", "go"]).spawn();
    eventually("the result is sent", || world.model.requests().len() == 2);
    assert_eq!(sleepers(&world), 0);
    lacks(&world.model.last().last_message(), "job");
}

#[test]
fn the_model_reads_a_jobs_log_and_stops_it() {
    let world = World::new();
    let start = "mkfifo $TMPDIR/go; (read -r < $TMPDIR/go; echo later; sleep 500) & pid=$!";
    let logs = format!("{}/shells/*/logs/1.log", world.data.display());
    let read = format!("echo > $TMPDIR/go; until grep later {logs}; do sleep 0.01; done");
    let stop = "aish_stop 1 && [ ! -e /proc/$pid ] && echo ended; aish_stop 1";
    let [started, read, stopped] = steps(&world, &[], [start, &read, stop]);
    assert!(path_after(&started, "logging to ").ends_with("logs/1.log"));
    has(&read, "\nlater\n");
    has(&stopped, "ended\naish_stop: no job 1 is running");
}

#[test]
fn the_user_lists_reads_and_stops_jobs() {
    let world = World::new();
    let server = fenced("sh background", "echo http://$((6 * 7)); sleep 500");
    world.model.script([server, sh("sleep 500 &"), "Done.".into()]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("go").answer("y").expect("Done.");
    terminal.enter("/jobs").expect("echo http://").expect("sleep 500 &");
    terminal.enter("/jobs 1").expect("http://42");
    terminal.enter("/jobs stop 1").expect("Stopped job 1");
    assert_eq!(sleepers(&world), 1);
    terminal.enter("/jobs stop 1").expect("no job 1");
    terminal.enter("/jobs stop").expect("Stopped 1 job").enter("/jobs").expect("No jobs");
    assert_eq!(sleepers(&world), 0);
}

#[test]
fn a_background_block_needs_a_yes_or_both_flags_and_reports_a_crash() {
    let world = World::new();
    world.model.script([fenced("sh background", "true")]);
    world.aish(&["-y", "go"]).run().exits(3);
    world.model.script([fenced("sh background", "echo port taken; exit 4"), "Done.".into()]);
    world.aish(&["-y", "--net", "go"]).run().success();
    assert_eq!(results(&world), ["<result block=\"sh background\" exit=\"4\">\nport taken\n</result>"]);
}
