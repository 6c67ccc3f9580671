//! `kill -9` at seeded random moments.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::assert_no_process_is_left;
use crate::harness::*;

const FILES: usize = 30;
const STEPS: usize = 4;
const PROMPTS: usize = 12;

struct Scenario {
    prepare: fn() -> World,
    arguments: &'static [&'static str],
    /// Checks what the kill left, finishes the job, and checks that too.
    finish: fn(&World),
}

const SCENARIOS: [Scenario; 3] = [
    Scenario { prepare: before_turn, arguments: &["-y", "--merge", "go"], finish: finish_turn },
    Scenario { prepare: before_merge, arguments: &["MERGE"], finish: finish_merge },
    Scenario { prepare: before_gen, arguments: &["gen", "--yes"], finish: finish_gen },
];

#[test]
fn thirty_kills_lose_nothing() {
    SCENARIOS.iter().for_each(|scenario| kill_at_random(scenario, 10));
}

#[test]
#[ignore = "takes minutes"]
fn five_hundred_kills_lose_nothing() {
    SCENARIOS.iter().zip([250, 150, 100]).for_each(|(scenario, kills)| kill_at_random(scenario, kills));
}

/// Only a kill that finds aish running counts.
fn kill_at_random(scenario: &Scenario, kills: u64) {
    let world = (scenario.prepare)();
    let started = Instant::now();
    world.aish(scenario.arguments).run().success();
    let (mut span, mut random, mut killed) = (started.elapsed(), fastrand::Rng::with_seed(kills), 0);
    while killed < kills {
        let (world, moment): (_, Duration) = ((scenario.prepare)(), span.mul_f64(random.f64()));
        let running = world.aish(scenario.arguments).spawn();
        std::thread::sleep(moment);
        running.signal(Signal::KILL);
        match running.wait().status {
            137 => killed += 1,
            _ => span = span.mul_f64(0.97),
        }
        eprintln!("{:?} killed after {moment:?}", scenario.arguments);
        assert_no_process_is_left(&world);
        (scenario.finish)(&world);
    }
}

fn old_text(file: usize) -> String {
    format!("the user's uncommitted line in file {file}\n").repeat(100)
}

fn project() -> World {
    let world = World::new();
    (0..FILES).for_each(|file| world.write(format!("src/{file}.txt"), old_text(file)));
    world
}

fn assert_only_these(world: &World, extra: &[&str]) {
    let mut expected: Vec<String> = (0..FILES).map(|file| format!("?? src/{file}.txt")).collect();
    expected.extend(extra.iter().filter(|name| world.exists(name)).map(|name| format!("?? {name}")));
    expected.sort();
    assert_eq!(world.sh("git status --porcelain -uall --ignored").lines().collect::<Vec<_>>(), expected);
}

fn before_turn() -> World {
    let world = project();
    world.model.otherwise(|request| match request.raw.matches("<result block=").count() {
        step @ ..STEPS => {
            sh(&format!("echo {step} >> log; echo step >> src/{step}.txt; echo finished-$(({step}))"))
        }
        _ => "Done.".into(),
    });
    world
}

fn finish_turn(world: &World) {
    for file in 0..FILES {
        let text = world.read(format!("src/{file}.txt"));
        assert_eq!(text.trim_suffix("step\n"), old_text(file));
    }
    let sent = world.model.requests().pop();
    world.aish(&["-r", "-y", "--merge", "go on"]).run().success();
    let history = world.model.last();
    if let Some(sent) = sent {
        // Two messages of the user's in a row are sent as one.
        let said = |request: &Request| {
            request.messages().into_iter().skip(1).map(|(_, text)| text).collect::<String>()
        };
        assert!(said(&history).starts_with(&said(&sent)), "lost:\n{}\nfrom:\n{}", sent.raw, history.raw);
    }
    let log = world.read("log");
    for step in 0..STEPS {
        let finished = history.raw.contains(&format!("finished-{step}"));
        let runs = log.matches(&step.to_string()).count();
        assert!(runs == 1 || runs == 0 && !finished, "step {step} ran {runs} times:\n{}", history.raw);
        assert!(!finished || world.read(format!("src/{step}.txt")) == old_text(step) + "step\n");
    }
    assert_only_these(world, &["log"]);
}

fn before_merge() -> World {
    let world = project();
    world.block(&[], "for file in src/*; do echo model >> $file; done; git mv README.md READ.md");
    (0..FILES).step_by(3).for_each(|file| world.write(format!("src/{file}.txt"), later_text(file)));
    world
}

/// The user goes on editing every third file.
fn later_text(file: usize) -> String {
    format!("{}{}", if file.is_multiple_of(3) { "a later edit\n" } else { "" }, old_text(file))
}

fn finish_merge(world: &World) {
    for file in 0..FILES {
        let text = world.read(format!("src/{file}.txt"));
        assert_eq!(text.trim_suffix("model\n"), later_text(file));
    }
    assert!(world.exists("README.md") || world.exists("READ.md"));
    world.aish(&["MERGE"]).run().success();
    (0..FILES)
        .for_each(|file| assert_eq!(world.read(format!("src/{file}.txt")), later_text(file) + "model\n"));
    world.sh("mv READ.md README.md");
    assert_only_these(world, &[]);
}

fn before_gen() -> World {
    let world = World::plain();
    (0..PROMPTS).for_each(|prompt| world.write(format!("{prompt}.md"), format!("prompt {prompt}")));
    world.model.otherwise(|request| format!("All about {}. The end.", request.last_message()).into());
    world
}

fn finish_gen(world: &World) {
    let reply = |prompt: usize| format!("{prompt}.md.ailly.md");
    let whole = |prompt| has(&world.read(reply(prompt)), &format!("All about prompt {prompt}. The end."));
    let done: Vec<(usize, String)> = (0..PROMPTS)
        .filter(|prompt| world.exists(reply(*prompt)))
        .map(|prompt| (prompt, world.read(reply(prompt))))
        .collect();
    done.iter().for_each(|(prompt, _)| whole(*prompt));
    world.aish(&["gen", "--yes"]).run().success();
    (0..PROMPTS).for_each(whole);
    done.iter().for_each(|(prompt, text)| assert_eq!(&world.read(reply(*prompt)), text));
    assert!(world.model.requests().len() <= PROMPTS + 1);
}
