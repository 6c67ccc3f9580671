use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::{CTRL_D, gated, shell};
use crate::harness::{Reply, World, eventually, fenced, has, lacks, sh};

const CART: &str = "fn cents(total: f64) -> u64 {\n    (total * 100.0) as u64\n}\n";
const FIX: &str = "<<<<<<< SEARCH\n    (total * 100.0) as u64\n=======\n    (total * 100.0).round() as u64\n>>>>>>> REPLACE";

#[test]
fn a_whole_turn_reads_from_top_to_bottom_and_is_never_repainted() {
    let world = World::new();
    world.write("cart.rs", CART);
    world.model.script([
        sh("echo FAILED; exit 101"),
        fenced("edit cart.rs", FIX),
        "It **rounds** now.".into(),
    ]);
    let mut terminal = world.aish(&[]).terminal_of_width(80);
    terminal.enter("fix it").answer("y").answer("y").enter("MERGE").expect("Merged").expect("❯ ");

    let times = regex::Regex::new(r"\d+(\.\d)? m?s\b").unwrap();
    let expected = "❯ fix it

  sh │ echo FAILED; exit 101
Run? [y/n/e/a/?] y
FAILED
  exit 101 · TIME

  edit cart.rs
  1  fn cents(total: f64) -> u64 {
  2 -    (total * 100.0) as u64
  2 +    (total * 100.0).round() as u64
  3  }
Apply? [y/n/e/a/?] y
  applied

It rounds now.

TIME · 300 in (120 cached) · 30 out · cost unknown
1 file changed (+1 -1), not in your folder yet · MERGE · /diff · /undo
❯ MERGE
Merged cart.rs";
    has(&times.replace_all(&terminal.screen(), "TIME"), expected);
    let moves_up_or_clears = regex::Regex::new(r"\x1b\[[\d;]*[AFHJf]|\x1b\[\?1049").unwrap();
    assert!(!moves_up_or_clears.is_match(&terminal.raw()), "{:?}", terminal.raw());
}

#[test]
fn markdown_and_code_show_before_the_reply_ends() {
    let world = World::new();
    let (reply, rest) = gated("# Plan\n- use `round`\n```rust\nlet a = 1;\n```\nAnd then", " more.");
    world.model.script([reply]);
    let mut terminal = world.aish(&["go"]).terminal();
    terminal.expect("Plan\n• use round\n").expect("rust").expect("let a = 1;").expect("And then");
    has(&terminal.raw(), "mlet\x1b[");
    drop(rest);
    terminal.expect(" more.\n");
}

#[test]
fn a_script_streams_and_a_file_only_counts_its_lines() {
    let world = World::new();
    let (script, script_end) = gated("```sh\necho one\n", "echo two\n```");
    let (file, file_end) = gated("```write a.txt\nfirst\nsecond\n", "```");
    world.model.script([script, file, "Done.".into()]);
    let mut terminal = world.aish(&["-y", "go"]).terminal();
    terminal.expect("sh │ echo one");
    drop(script_end);
    terminal.expect("   │ echo two").expect("exit 0");
    eventually("the counter shows", || terminal.screen().contains("write a.txt · 2 lines"));
    lacks(&terminal.screen(), "first");
    drop(file_end);
    assert_eq!(terminal.expect("write a.txt (new)\n  1 +first\n  2 +second").wait(), 0);
    assert_eq!(terminal.screen().matches("echo one").count(), 1);
    lacks(&terminal.screen(), "2 lines");
}

#[test]
fn a_spinner_turns_while_waiting_and_leaves_no_trace() {
    let world = World::new();
    let (reply, answer) = gated("", "Here.");
    world.model.script([reply]);
    let mut terminal = world.aish(&["go"]).terminal();
    let frames = || terminal.raw().chars().filter(|c| ('⠁'..='⣿').contains(c)).count();
    eventually("the spinner turns", || frames() > 1);
    has(&terminal.screen(), "scripted");
    drop(answer);
    assert_eq!(terminal.wait(), 0);
    assert!(terminal.screen().starts_with("Here.\n"), "{}", terminal.screen());
}

#[test]
fn reasoning_is_dimmed_and_stays_off_stdout() {
    let world = World::new();
    world.model.otherwise(|_| {
        Reply::with(|_, stream| {
            stream.delta(json!({"reasoning_content": "hmm"})).text("**Yes**").finish("stop")
        })
    });
    let mut terminal = world.aish(&["go"]).terminal();
    terminal.expect("┊ hmm\n\nYes\n").wait();
    has(&terminal.raw(), "\x1b[2m\x1b[3mhmm");
    assert_eq!(world.aish(&["go"]).run().success().says("hmm").stdout, "**Yes**\n");
}

#[test]
fn escape_sequences_from_the_model_or_a_command_never_reach_the_terminal() {
    let world = World::new();
    let script = r"printf '\033]0;title\007\033[2J\033[31mred\033[0m\n'";
    world.model.script([sh(script), "a \x1b]52;c;AAAA\x07 b".into()]);
    let mut terminal = world.aish(&["-y", "go"]).terminal();
    terminal.expect("\n  red\n").expect("a ^[]52;c;AAAA^G b").wait();
    has(&terminal.raw(), "\x1b[31mred");
    ["\x1b]", "\x1b[2J", "\x07"].iter().for_each(|sequence| lacks(&terminal.raw(), sequence));
}

#[test]
fn no_color_and_dumb_terminals_get_no_styles() {
    let world = World::new();
    for (name, value, unwanted) in [("NO_COLOR", "1", r"\x1b\[[\d;]*m"), ("TERM", "dumb", r"\x1b")] {
        world.model.script([sh(r"printf '\033[31mred\n'"), "Use `x`.".into()]);
        let mut terminal = world.aish(&[]).env(name, value).terminal();
        terminal
            .enter("go")
            .answer("y")
            .expect("\n  red")
            .expect("Use `x`.")
            .expect("❯ ")
            .keys(CTRL_D)
            .wait();
        assert!(!regex::Regex::new(unwanted).unwrap().is_match(&terminal.raw()), "{:?}", terminal.raw());
    }
}

#[test]
fn everything_fits_a_narrow_terminal_even_with_wide_characters() {
    let world = World::new();
    let words = "日本語の文章 and some more words that run well past the edge";
    let reply = format!(
        "{words}\n\n| a | b |\n|-|-|\n| {words} | 1 |\n```write a.txt\n{words}\n```\n```sh\necho {words} | wc -l\n```"
    );
    world.model.script([reply.as_str(), "Done."]);
    let mut terminal = world.aish(&["-y"]).terminal_of_width(36);
    terminal.enter("go").expect("Done.").expect("/undo").expect("❯ ");
    let screen = terminal.screen();
    // The screen's text joins the rows that the terminal itself had to wrap.
    let turn = screen.split_once("❯ go").unwrap().1;
    assert!(turn.lines().all(|line| line.width() <= 36), "{screen}");
    has(turn, "  sh │ echo 日本語の文章 and some \n     ┆ more words");
}

#[test]
fn a_long_diff_is_cut_only_when_nobody_is_asked() {
    let world = World::new();
    let body: Vec<String> = (1..=200).map(|number| format!("line {number}.")).collect();
    let script = || world.model.script([fenced("write a.txt", &body.join("\n")), "Done.".into()]);
    script();
    let mut asked = world.aish(&["go"]).terminal();
    asked.expect("line 1.").expect("line 100.").expect("200 +line 200.\nApply?");
    script();
    world.aish(&["-x", "go"]).run().says("line 200.");
    script();
    lacks(&world.aish(&["-y", "go"]).run().says("161 more lines").stderr, "line 200.");
}

#[test]
fn diff_is_numbered_on_a_terminal_and_a_patch_in_a_pipe() {
    let world = World::new();
    world.block(&[], "echo more >> README.md; printf new > b.txt");
    world.aish(&["/diff"]).terminal().expect("README.md\n  1  # Shop\n  2 +more\n\n  b.txt (new)");
    shell(&world, "aish /diff | git apply").run().success();
    assert_eq!([world.read("README.md"), world.read("b.txt")], ["# Shop\nmore\n", "new"]);
}

#[test]
fn a_pipe_gets_the_reply_as_written_and_may_close_early() {
    let world = World::new();
    let long = format!("# Title\n\n{}\n", "word ".repeat(200_000));
    world.model.script([long.as_str(), long.as_str()]);
    assert!(world.aish(&["go"]).run().success().stdout == long);
    let cut = shell(&world, "set -o pipefail; aish go | head -1").run().success();
    assert_eq!(cut.stdout, "# Title\n");
    lacks(&cut.stderr, "error");
}

#[test]
#[cfg(target_os = "linux")]
fn an_answer_that_cannot_be_written_is_a_failure() {
    let world = World::new();
    world.model.script(["Hello."]);
    shell(&world, "aish go > /dev/full").run().exits(1).says("cannot write to stdout");
}

#[test]
fn a_megabyte_reply_and_a_flood_of_output_reach_their_end() {
    let world = World::new();
    let reply = "Some **bold** text, a stray * and `code` [here.\n".repeat(22_000) + "The end.";
    world.model.script([sh("seq 3000000"), reply.into()]);
    let mut terminal = world.aish(&["-y", "go"]).terminal();
    assert_eq!(terminal.wait(), 0);
    let raw = terminal.raw();
    assert!(!raw.contains("\n  100000\r\n") || !raw.contains("\n  2000000\r\n"), "the flood is thinned");
    assert!(["  3000000\r\n", "The end."].iter().all(|part| raw.contains(part)));
}
