use std::os::unix::fs::PermissionsExt;

use super::{CTRL_C, CTRL_D, gated, paste, type_ahead};
use crate::harness::{KEY, World, has, lacks};

fn listening() -> World {
    let world = World::new();
    world.model.otherwise(|_| "Heard.".into());
    world
}

#[track_caller]
fn heard(world: &World, text: &str) {
    let message = world.model.last().last_message();
    assert!(message.trim_end().ends_with(text), "{message:?}");
}

#[test]
fn history_outlasts_aish_and_ctrl_r_searches_it() {
    let world = listening();
    let mut first = world.aish(&[]).terminal();
    first.enter("about apples").expect("Heard.").enter("about pears").expect("Heard.").enter("/exit").wait();
    assert_eq!(world.data.join("history").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let mut second = world.aish(&[]).terminal();
    second.expect("❯ ").keys("\x12appl\r").expect("Heard.");
    heard(&world, "about apples");
    second.expect("❯ ").keys("\x1b[A\x1b[A\x1b[A\r").expect("Heard.");
    heard(&world, "about pears");
}

#[test]
fn keys_are_neither_shown_nor_remembered() {
    let world = listening();
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("/set-key openai").expect("not shown").keys(&(paste("sk-hidden-0123456789") + "\r"));
    terminal.enter("/set-key anthropic sk-ant-typed-0123456789").enter(&format!("my key is {KEY}"));
    terminal.expect("Heard.").enter("plain words").expect("Heard.");
    lacks(&terminal.raw(), "sk-hidden");
    assert_eq!(world.read(world.data.join("history")), "#V2\nplain words\n");
    let holders = world.sh("grep -rl sk-hidden-0123456789 \"$AISH_HOME\"");
    assert_eq!(std::fs::metadata(holders.trim()).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_backslash_or_alt_enter_starts_a_new_line() {
    let world = listening();
    world.aish(&[]).terminal().expect("❯ ").keys("one\\\rtwo\x1b\rthree\r").expect("Heard.");
    heard(&world, "one\ntwo\nthree");
}

#[test]
fn a_paste_is_one_message_and_never_a_command() {
    let world = listening();
    let mut terminal = world.aish(&[]).terminal();
    let long = format!("make \\\n  all\n{}end", "日本 line\n".repeat(900));
    for text in ["/exit", ":touch a", long.as_str()] {
        let before = world.model.requests().len();
        terminal.keys(&(paste(&text.replace('\n', "\r")) + "\r"));
        crate::harness::eventually("it is sent", || world.model.requests().len() > before);
        heard(&world, text);
    }
    assert_eq!(world.model.requests().len(), 3);
}

#[test]
fn a_pasted_argument_leaves_a_typed_command_a_command() {
    let world = listening();
    let mut terminal = world.aish(&[]).terminal();
    terminal.expect("❯ ").keys(&format!("{}\x15--max-steps {}\r", paste("oops"), paste("7")));
    terminal.expect("\n--max-steps 7\n");
}

#[test]
fn lines_typed_during_a_turn_come_next_in_order() {
    let world = listening();
    let (reply, rest) = gated("Wait ", "done.");
    world.model.script([reply]);
    let mut terminal = world.aish(&[]).terminal();
    type_ahead(terminal.enter("go").expect("Wait"), "second\rthird\rfour");
    drop(rest);
    terminal.expect(" done.").expect("❯ second").expect("❯ third").expect("Heard.").expect("❯ four");
}

#[test]
fn tab_completes_commands_options_and_paths() {
    let world = World::new();
    world.write("src/my cart.rs", "");
    let mut terminal = world.aish(&[]).terminal();
    let completions = [
        ("/stat\t", "/status"),
        ("--dry\t", "--dry-run"),
        ("--effort hi\t", "--effort high"),
        ("look at sr\tm\t", r"look at src/my\ cart.rs"),
        ("see @RE\t", "see @README.md"),
        ("see @sr\tm\t", r#"see @"src/my cart.rs""#),
        (":./sr\t", ":./src/"),
        ("!cat RE\t", "!cat README.md"),
    ];
    for (keys, line) in completions {
        terminal.expect("❯ ").keys(keys).expect(line).keys(CTRL_C);
    }
    terminal.expect("❯ ").keys("--max-\t").expect("--max-steps");
}

#[test]
fn toggles_show_in_the_prompt_and_in_the_help() {
    let world = World::new();
    let mut terminal = world.aish(&[]).terminal_of_width(80);
    terminal.enter("-y").expect("--yes on\n-y ").enter("-h").expect("-y, --yes").expect("MERGE");
    let row = terminal.screen().lines().find(|line| line.starts_with("-y, --yes")).unwrap().to_owned();
    has(&row, " on ");
    terminal.enter("-y").expect("--yes off\n").enter("/status").expect("openai:scripted");
    terminal.expect("❯ ").keys("/clear\r/status\r\x04").wait();
    assert!(terminal.screen().starts_with("❯ /status"), "{}", terminal.screen());
}

#[test]
fn own_commands_get_the_terminal_and_give_it_back() {
    let world = listening();
    let mut terminal = world.aish(&[]).terminal();
    terminal
        .enter(r#":read -p 'name''? ' name; echo $name > a; printf "$name$name""#)
        .expect("name? ")
        .line("x");
    terminal.expect("xx").expect("1 file changed").enter("what now").expect("Heard.");
    has(&world.model.last().last_message(), "xx");
    assert_eq!(terminal.expect("❯ ").keys(CTRL_D).answer("y").wait(), 0);
    assert_eq!(world.read("a"), "x\n");
}
