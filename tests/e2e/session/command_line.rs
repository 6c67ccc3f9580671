//! Arguments, pipes and subcommands.

use crate::harness::*;

fn sent(world: &World, call: Call) -> String {
    world.model.script(["Ok."]);
    call.run().success();
    world.model.last().last_message()
}

#[test]
fn piped_input_is_attached_or_is_the_message() {
    let world = World::new();
    assert_eq!(sent(&world, world.aish(&[]).input("what is this?\n")), "what is this?");
    assert_eq!(sent(&world, world.aish(&["explain"]).input("oops\n")), "explain\n\n<stdin>\noops\n</stdin>");
    assert_eq!(sent(&world, world.aish(&[]).input("MERGE\n")), "MERGE");
}

#[test]
fn a_flood_of_piped_input_keeps_its_two_ends() {
    let world = World::new();
    let input: String = (1..=300_000).map(|line| format!("line {line}\n")).collect();
    let message = sent(&world, world.aish(&["summarise"]).input(input));
    has(&message, "line 1000\n");
    has(&message, "line 300000\n");
    assert!(message.len() < 210_000);
}

#[test]
fn options_may_follow_a_message_but_are_words_inside_it() {
    let world = World::new();
    assert_eq!(sent(&world, world.aish(&["hello there", "-m", "openai:other"])), "hello there");
    assert_eq!(world.model.last().body["model"], "other");
    assert_eq!(sent(&world, world.aish(&["what", "does", "ls", "-x", "do"])), "what does ls -x do");
    assert_eq!(sent(&world, world.aish(&["explain", "ls", "-la"])), "explain ls -la");
    assert_eq!(sent(&world, world.aish(&["--", "explain", "-y"])), "explain -y");
    assert_eq!(sent(&world, world.aish(&["help", "me"])), "help me");
    assert_eq!(sent(&world, world.aish(&["hello", "there", "--model", "openai:third"])), "hello there");
    assert_eq!(sent(&world, world.aish(&["- first point", "-m", "openai:fourth"])), "- first point");
    assert_eq!(world.model.last().body["model"], "fourth");
}

#[test]
fn the_flag_that_ends_a_question_about_a_command_is_not_taken_for_ours() {
    let world = World::new();
    for words in ["explain apt install -y", "explain apt install --yes", "explain git commit -m hello"] {
        world.aish(&words.split(' ').collect::<Vec<_>>()).run().exits(2).says("quote the message");
    }
    assert_eq!(world.model.requests().len(), 0);
}

#[test]
fn a_pipe_that_stays_open_is_named_as_the_cause_of_the_wait() {
    let world = World::new();
    world.model.script(["Ok."]);
    let script = "{ until grep -qs 'piped input' ../said; do sleep 0.1; done; } | \"$0\" hi 2> ../said";
    assert_eq!(world.program("bash", &["-c", script, BINARY]).run().success().stdout.trim(), "Ok.");
}

#[test]
fn exit_leaves_as_in_any_shell() {
    let world = World::new();
    assert_eq!(world.aish(&[]).terminal().enter("exit").wait(), 0);
    assert_eq!(world.model.requests().len(), 0);
}

#[test]
fn wrong_usage_exits_2_and_asks_no_model() {
    let world = World::new();
    world.aish(&[]).run().exits(2).says("no message");
    world.aish(&["--nope", "hi"]).run().exits(2).says("--nope");
    world.aish(&["--timeout", "soon", "hi"]).run().exits(2).says("--timeout takes a whole number");
    world.aish(&["-p", "missing", "hi"]).run().exits(2).says("a folder that exists");
    world.aish(&["--thread", "missing", "hi"]).run().exits(2).says("/thread-list");
    world.aish(&["/undoo"]).run().exits(2).says("did you mean /undo?");
    world.aish(&["/undo", "it", "all"]).run().exits(2).says("usage: /undo [N]");
    assert_eq!(world.model.requests().len(), 0);
}

#[test]
fn commands_work_quoted_or_not() {
    let world = World::new();
    world.block(&[], "echo a > 'a b.txt'; echo c > c.txt; echo d > Makefile");
    world.aish(&["MERGE", "a b.txt"]).run().success();
    world.aish(&["MERGE Makefile"]).run().success();
    assert!(world.exists("a b.txt") && world.exists("Makefile") && !world.exists("c.txt"));
    world.aish(&["MERGE", "--commit", "Add", "c"]).run().success();
    assert_eq!(world.sh("git log -1 --format=%s"), "Add c\n");
}

#[test]
fn merge_finds_the_conversation_with_work_and_asks_if_there_are_several() {
    let world = World::new();
    world.block(&[], "echo a > a.txt");
    world.model.script(["Just chatting."]);
    world.aish(&["hello"]).run().success().says("1 unmerged file");
    world.aish(&["/diff"]).run().success().says("a.txt");
    world.block(&[], "echo b > b.txt");
    world.aish(&["MERGE"]).run().exits(3).says("--thread");
    assert!(!world.exists("a.txt") && !world.exists("b.txt"));
}

#[test]
fn interactive_runs_the_turn_and_stays() {
    let world = World::new();
    world.model.script(["First.", "Second."]);
    world.aish(&["-i", "hello"]).terminal().expect("First.").enter("again").expect("Second.");
    assert_eq!(world.model.last().messages().len(), 4);
}

#[test]
fn questions_use_the_terminal_even_when_input_is_piped() {
    let world = World::new();
    world.model.script([sh("echo ran"), "Done.".into()]);
    let mut terminal = world.program("bash", &["-c", "echo data | \"$0\" go > ../out", BINARY]).terminal();
    assert_eq!(terminal.expect("echo ran").answer("y").wait(), 0);
    assert_eq!(world.read("../out").trim(), "Done.");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let world = World::new();
    world.model.script(["line\n".repeat(100_000)]);
    let output = world.program("bash", &["-c", "\"$0\" go | head -n 1", BINARY]).run().success();
    assert_eq!(output.stdout, "line\n");
    lacks(&output.stderr, "pipe");
}

#[test]
fn completions_and_the_manual_page_know_the_options() {
    let world = World::new();
    for shell in ["bash", "zsh", "fish"] {
        world.aish(&["completions", shell]).run().success().says("max-steps");
    }
    world.aish(&["manpage"]).run().success().says("max\\-steps");
}

#[test]
fn a_sentence_is_no_model_and_new_starts_a_conversation() {
    let world = World::new();
    world.aish(&["/model is wrong"]).run().exits(2).says("usage: /model PROVIDER:NAME");
    world.aish(&["/new"]).run().success().says("New conversation");
}

#[test]
fn piped_input_reads_the_same_in_utf_16_and_binary_stays_out() {
    let world = World::new();
    world.model.otherwise(|_| "Done.".into());
    let wide: Vec<u8> = "\u{feff}caf\u{e9}\r\nbar\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    world.aish(&[]).input(wide).run().success();
    assert_eq!(world.model.last().last_message(), "caf\u{e9}\nbar");
    world.aish(&[]).input([0x80, 0xc0, 0xff, b'a'].repeat(50)).run().success();
    assert_eq!(world.model.last().last_message(), "[binary data]");
}

#[test]
fn the_user_is_told_when_piped_input_is_cut() {
    let world = World::new();
    world.model.otherwise(|_| "Ok.".into());
    world.aish(&["sum"]).input("1\n".repeat(5000)).run().success().says("only its start and end");
    lacks(&world.aish(&["sum"]).input("1\n".repeat(3000)).run().success().stderr, "only its start");
}
