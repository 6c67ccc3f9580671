//! The limits in `docs/limits.md`, under a cap on memory: past each, a refusal and never a crash or a hang.

use std::io::Write;

use serde_json::json;

use crate::harness::*;

const DEEP: usize = 100_000;

/// aish, with at most 400 MiB of memory.
fn capped(world: &World, args: &[&str]) -> Call {
    world.program("bash", &[&["-c", "ulimit -d 409600 && exec \"$0\" \"$@\"", BINARY], args].concat())
}

/// A response that repeats `again` until aish hangs up.
fn endless(start: &str, again: String) -> Reply {
    let start = start.to_owned();
    Reply::with(move |_, stream| {
        stream.raw(start.as_bytes());
        while stream.socket.write_all(again.as_bytes()).is_ok() {}
    })
}

fn event(text: &str) -> String {
    format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}}]}))
}

#[test]
fn a_reply_that_never_ends_is_refused_and_the_conversation_goes_on() {
    for (reply, cause) in [
        (endless(&event("```sh\n"), event(&" ".repeat(4000))), "the reply passed 16 MiB"),
        (endless("data: {\"a\":\"", "x".repeat(1 << 16)), "an event passed 32 MiB"),
        (endless(&event("```write a\n"), event(&"x\n".repeat(2000))), "the reply passed 500,000 lines"),
        (
            endless("", format!("data: {{\"a\":[{}0]}}\n\n", "[0],".repeat(7 << 20))),
            "an event passed 100,000 values",
        ),
        (endless("", event("").repeat(1000)), "100,000 events in a row held no text"),
    ] {
        let world = World::new();
        world.model.script([reply, "Done.".into()]);
        capped(&world, &["-y", "go"]).run().exits(1).says(cause);
        capped(&world, &["/retry"]).run().success().says("Done.");
    }
}

#[test]
fn a_file_of_countless_lines_is_left_to_a_script() {
    let world = World::new();
    world.write("rows", "\n".repeat(15 << 20));
    world.model.script([fenced("write rows", "one"), "Done.".into()]);
    capped(&world, &["-y", "--no-worktree", "go"]).run().success();
    has(&world.model.last().last_message(), "rows has more than 1000000 lines");
}

#[test]
fn no_block_runs_from_a_reply_with_too_many() {
    let world = World::new();
    world.model.script(["```sh\ntouch ran\n```\n".repeat(501), "Done.".to_owned()]);
    capped(&world, &["-y", "--no-worktree", "go"]).run().exits(3).says("more than 500 blocks, so none ran");
    capped(&world, &["-y", "--no-worktree", "/run-recover"]).run().success();
    has(&world.model.last().last_message(), "more than 500 blocks");
    assert!(!world.exists("ran"));
}

#[test]
fn deep_json_in_a_stream_is_refused_and_deep_markdown_is_shown() {
    let world = World::new();
    let json = format!("data: {{\"choices\":{}{}}}\n\n", "[".repeat(DEEP / 2), "]".repeat(DEEP / 2));
    world.model.script([Reply::with(move |_, stream| _ = stream.raw(json.as_bytes()))]);
    capped(&world, &["go"]).run().exits(1).says("recursion limit");

    let markdown = ["> ", "- ", "[", "*a "].map(|mark| mark.repeat(DEEP / 10)).join("x\n\n");
    world.model.script([format!("{markdown}\n\nThe end.")]);
    capped(&world, &["go"]).terminal().expect("The end.");
}

#[test]
fn settings_that_are_huge_deep_or_no_file_are_refused() {
    let world = World::new();
    for (make, cause) in [
        ("mkfifo .aish.toml", "it is a pipe or a device"),
        ("ln -s /dev/zero .aish.toml", "it is a pipe or a device"),
        ("yes '[[a]]' | head -c 2000000 > .aish.toml", "it is larger than 1 MiB"),
        ("{ printf a=; yes [ | head -100000; } > .aish.toml", "it nests too deeply"),
    ] {
        world.sh(&format!("rm -f .aish.toml; {make}"));
        capped(&world, &["go"]).run().exits(2).says(".aish.toml").says(cause);
    }
    assert!(world.model.requests().is_empty());
}

#[test]
fn rules_that_are_huge_or_no_file_are_passed_over() {
    let world = World::new();
    world.write("CLAUDE.md", "Use tabs.");
    world.model.otherwise(|_| "Ok.".into());
    for make in ["mkfifo", "ln -s /dev/zero", "f() { dd of=$1 bs=1 count=0 seek=2000000000; }; f"] {
        world.sh(&format!("rm -f AGENTS.md; {make} AGENTS.md"));
        capped(&world, &["--no-worktree", "go"]).run().success();
        has(&world.model.last().system(), "Use tabs.");
    }
}

#[test]
fn prompt_files_that_are_huge_deep_or_no_file_are_refused() {
    let world = World::plain();
    let doubling: String = (0..40).map(|n| format!("  a{}: &a{} [*a{n}, *a{n}]\n", n + 1, n + 1)).collect();
    for (yaml, cause) in [
        (format!("view: {}", "[".repeat(DEEP)), "it nests more than 64 deep"),
        (format!("view:\n  a: {}{}", "[".repeat(65), "]".repeat(65)), "it nests more than 64 deep"),
        (format!("view:\n  a0: &a0 [x, x]\n{doubling}"), "too many values"),
        ("view: {a: '{{a}}'}".to_owned(), "nest more than 32 deep"),
    ] {
        world.write("a.md", format!("---\n{yaml}\n---\n{{{{a}}}}\n"));
        capped(&world, &["gen", "-y"]).run().exits(2).says("a.md").says(cause);
    }
    world.sh("yes | head -c 70000000 > a.md");
    capped(&world, &["gen", "-y"]).run().exits(2).says("it is larger than 64 MiB");
    world.sh("echo hi > a.md; mkfifo a.md.ailly.md");
    capped(&world, &["gen", "-y"]).run().exits(2).says("it is a pipe or a device");
    assert!(world.model.requests().is_empty());
}

#[test]
fn a_huge_message_is_refused_and_huge_piped_input_is_trimmed() {
    let world = World::new();
    world.write(world.data.join("prompts/huge.md"), "word ".repeat(4 << 20));
    capped(&world, &["/huge"]).run().exits(2).says("the message is larger than 16 MiB");
    assert!(world.model.requests().is_empty());

    world.model.script(["Ok."]);
    let piped =
        "ulimit -d 409600; { echo first; yes $(seq 1000) | head -c 500000000; echo last; } | \"$0\" go";
    world.program("bash", &["-c", piped, BINARY]).run().success();
    let message = world.model.last().last_message();
    assert!(message.len() < 210_000 && message.contains("first") && message.contains("last"));
}

#[test]
fn options_are_found_after_a_long_message_full_of_dashes() {
    let world = World::new();
    world.model.script(["Ok."]);
    capped(&world, &[&["a", "-y"].repeat(5000)[..], &["b", "--model", "openai:last"]].concat())
        .run()
        .success();
    assert_eq!(world.model.last().body["model"], "last");
    assert_eq!(world.model.last().last_message(), format!("{}b", "a -y ".repeat(5000)));
}

#[test]
fn a_line_from_an_editor_that_never_ends_is_refused() {
    let world = World::new();
    let endless = "ulimit -d 409600; cat /dev/zero | \"$0\" acp";
    world.program("bash", &["-c", endless, BINARY]).run().exits(1).says("the editor passed 64 MiB");
}
