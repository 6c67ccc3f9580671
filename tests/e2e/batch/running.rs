//! Concurrency, failures, interruptions, plugins and `--prompt`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use rustix::process::Signal;

use super::*;
use crate::harness::{Reply, eventually, has, lacks};

#[test]
fn folders_and_isolated_files_run_together_up_to_the_limit() {
    let world = folder(&[("lone/.aillyrc", "---\nisolated: true\n---\n")]);
    for path in ["a/1", "b/1", "c/1", "d/1", "lone/1", "lone/2", "lone/3", "lone/4"] {
        world.write(path, path);
    }
    // Nothing is answered until four requests wait at once.
    let shared = Arc::new((Barrier::new(4), AtomicUsize::new(0), AtomicUsize::new(0)));
    let seen = shared.clone();
    world.model.otherwise(move |_| {
        let (barrier, flying, most) = &*shared;
        most.fetch_max(flying.fetch_add(1, SeqCst) + 1, SeqCst);
        barrier.wait();
        flying.fetch_sub(1, SeqCst);
        "ok".into()
    });
    assert_eq!(sent(&world, &["--request-limit", "4"]).len(), 8);
    assert_eq!(seen.2.load(SeqCst), 4);
}

#[test]
fn a_failure_skips_only_what_depends_on_it() {
    let lone = "---\nisolated: true\n---\nlone";
    let world = folder(&[
        ("a/1.md", "ok"),
        ("a/2.md", "bad"),
        ("a/3.md", "after"),
        ("a/4.md", lone),
        ("b/1.md", "other"),
    ]);
    world.model.otherwise(|request| match request.last_message().as_str() {
        "bad" => Reply::error(400, "no thanks"),
        _ => "fine".into(),
    });
    call(&world, &[])
        .exits(1)
        .says("no thanks")
        .says("1 failed: a/2.md")
        .says("1 skipped after a failure: a/3.md");
    assert_eq!(world.sh("ls */*.ailly.md"), "a/1.md.ailly.md\na/4.md.ailly.md\nb/1.md.ailly.md\n");
    world.model.otherwise(|_| "fine".into());
    assert_eq!(sent(&world, &[]), ["after", "bad"]);
}

#[test]
fn a_broken_or_empty_reply_never_replaces_a_good_one() {
    let world = folder(&[("1.md", "one")]);
    world.write(world.data.join("config.toml"), "[providers.openai]\nretry-seconds = 0\n");
    world.model.script([Reply::with(|_, stream| _ = stream.text("half")), Reply::error(503, "busy")]);
    assert_eq!(sent(&world, &[]).len(), 3);
    for bad in ["\n".into(), Reply::ending("some", "content_filter")] {
        world.model.script([bad]);
        call(&world, &["1.md"]).exits(1);
        assert_eq!(body(&world, "1.md.ailly.md"), "re: one");
    }
}

#[test]
fn a_wrong_key_is_not_tried_for_every_prompt() {
    let world = folder(&[]);
    (0..30).for_each(|number| world.write(format!("{number}.md"), "x"));
    world.model.otherwise(|_| Reply::error(401, "bad key"));
    call(&world, &["--isolated", "--request-limit", "1"]).exits(1).says("25 skipped");
}

#[test]
fn an_interrupted_run_continues_where_it_stopped() {
    for (signal, status) in [(Signal::INT, 130), (Signal::KILL, 137)] {
        let world = folder(&[("1.md", "one"), ("2.md", "two"), ("3.md", "three")]);
        world.model.script(["first".into(), Reply::hanging("half")]);
        let running = world.aish(&["gen"]).spawn();
        eventually("the second request", || world.model.requests().len() == 2);
        call(&world, &[]).exits(1).says("another aish is using");
        running.signal(signal);
        running.wait().exits(status);
        assert_eq!(world.sh("ls -A"), "1.md\n1.md.ailly.md\n2.md\n3.md\n");
        assert_eq!(sent(&world, &[]), ["three", "two"]);
    }
}

#[test]
fn prompt_is_one_more_turn_on_stdout() {
    let world = folder(&[
        (".aillyrc", "---\nview: {x: 1}\n---\nsystem"),
        ("1.md", "one"),
        ("1.md.ailly.md", "uno"),
        ("a/1.md", "inner"),
    ]);
    assert_eq!(call(&world, &["--prompt", "more {{x}}"]).success().stdout, "re: more 1\n");
    assert_eq!(history(&world.model.last()), ["one", "uno", "more 1"]);
    assert_eq!(world.model.last().system(), "system");

    world.aish(&["gen", "-p", "-", "--context", "none"]).input("piped\r\n").run().success();
    assert_eq!(world.model.last().messages(), [("user".into(), "piped".into())]);
    assert_eq!(world.sh("find . -name '*.ailly.md'"), "./1.md.ailly.md\n");

    assert_eq!(call(&world, &["a", "-p", "then"]).success().stdout, "re: then\n");
    assert_eq!(history(&world.model.last()), ["inner", "re: inner", "then"]);
    call(&world, &["-p", "-"]).exits(2).says("empty");
}

#[test]
fn print_prompt_shows_the_request_and_sends_nothing() {
    let long = "word ".repeat(60) + "end";
    let world = folder(&[
        (".aillyrc", "---\nmaxTokens: 7\n---\nsystem"),
        ("1.md", "one"),
        ("1.md.ailly.md", "uno"),
        ("2.md", &long),
    ]);
    let expected = format!(
        "=== 2.md · openai:scripted · maxTokens 7\n--- system\nsystem\n--- user\none\n--- assistant\nuno\n--- user\n{long}\n"
    );
    assert_eq!(call(&world, &["--print-prompt"]).success().stdout, expected);
    assert!(world.model.requests().is_empty());
}

#[test]
fn a_command_plugin_adds_what_it_prints() {
    let world = folder(&[("1.md", "one"), ("2.md", "two"), (".facts", "sky is blue")]);
    let plugin = ["--plugin", "echo \"$AISH_PROMPT_FILE\"; tr a-z A-Z; cat .facts"];
    let made = requests(&world, &plugin);
    assert_eq!(made[1].last_message(), "<reference>\n2.md\nTWO\nsky is blue\n</reference>\n\ntwo");
    assert_eq!(history(&made[1])[0], "one");
    assert_eq!(sent(&world, &plugin), NOTHING);
    world.write(".facts", "sky is grey");
    assert_eq!(sent(&world, &plugin).len(), 2);

    call(&world, &["--plugin", "echo broken >&2; exit 4"]).exits(1).says("broken").says("1 failed: 1.md");
    call(&world, &["--plugin", "yes"]).exits(1).says("more than");
    world.aish(&["gen", "--plugin", "sleep 600"]).env("AISH_TIMEOUT", "1").run().exits(1).says("1 s");
    call(&world, &["--plugin", "file://./rag.mjs"]).exits(2).says("JavaScript");
}

#[test]
fn rag_adds_the_best_passages_of_the_root() {
    let world = folder(&[
        ("notes/.aillyrc", "---\nskip: true\n---\n"),
        ("notes/birds.md", "The puffin nests in burrows on cliffs."),
        ("notes/boats.md", "A ketch has two masts."),
        ("1.md", "Where does a puffin nest?"),
    ]);
    let asked = requests(&world, &["--plugin", "rag"])[0].last_message();
    has(&asked, "burrows");
    lacks(&asked, "ketch");
    assert_eq!(asked.matches("Where does").count(), 1);
    assert_eq!(sent(&world, &["--plugin", "rag"]), NOTHING);
    edit(&world, "notes/birds.md", "burrows", "holes");
    has(&sent(&world, &["--plugin", "rag"])[0], "holes");

    world.write("notes/birds.md", "Describe the bird.");
    world.write("notes/birds.md.ailly.md", "A puffin will nest on Skomer.");
    has(&call(&world, &["--plugin", "rag", "--isolated", "-p", "puffin"]).success().stdout, "Skomer");
}

#[test]
fn json_reports_the_plan_and_each_reply() {
    let world = folder(&[("1.md", "one"), ("1.md.ailly.md", "mine"), ("2.md", "two")]);
    let events = call(&world, &["--json"]).success().events();
    let mut types: Vec<&str> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    types.dedup();
    assert_eq!(types, ["plan", "started", "text", "saved", "done"]);
    assert_eq!(
        [&events[0]["prompts"][0]["status"], &events[0]["prompts"][1]["status"]],
        ["edited", "missing"]
    );
    assert_eq!(events.last().unwrap()["usage"]["input"], 100);
}
