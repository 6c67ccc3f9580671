use super::{CTRL_C, gated, paste, shell, type_ahead};
use crate::harness::{Reply, World, fenced, has, lacks, sh};

#[test]
fn keys_typed_or_pasted_early_never_answer_and_return_at_the_prompt() {
    for early in ["yes, andx\x7f y\r".to_owned(), paste("yes, and y")] {
        let world = World::new();
        let (reply, rest) = gated("Wait ", "\n```sh\ntouch ran\n```");
        world.model.script([reply, "Fine.".into(), "Heard.".into()]);
        let mut terminal = world.aish(&[]).terminal();
        type_ahead(terminal.enter("go").expect("Wait"), &early);
        drop(rest);
        terminal.answer("n").expect("Why not?").keys("\r").expect("Fine.");
        has(&world.model.last().last_message(), "declined");
        terminal.expect("❯ yes, and y").keys("!\r").expect("Heard.");
        has(&world.model.last().last_message(), "yes, and y!");
    }
}

#[test]
fn early_keys_do_not_answer_a_one_turn_run_either() {
    let world = World::new();
    let (reply, rest) = gated("Wait ", "\n```sh\ntouch ran\n```");
    world.model.script([reply]);
    let mut terminal = world.aish(&["go"]).terminal();
    terminal.expect("Wait").keys("y\ry").expect("y\ny");
    drop(rest);
    assert_eq!(terminal.answer(CTRL_C).expect("not run").wait(), 130);
}

#[test]
fn only_the_offered_keys_answer() {
    let world = World::new();
    world.model.script([sh("echo hello"), "Done.".into()]);
    let mut terminal = world.aish(&[]).terminal();
    // Enter, an arrow (which ends in `A`), a space, and a paste.
    terminal.enter("go").answer(&format!("\r\x1b[A {}?", paste("yay")));
    terminal.expect("edit it first").answer("Y").expect("hello").expect("❯ yay");
}

#[test]
fn a_word_typed_at_a_question_is_never_a_yes() {
    let world = World::new();
    world.model.script([sh("touch ran"), sh("touch ran"), sh("touch ran"), "Done.".into()]);
    let mut terminal = world.aish(&["go"]).terminal();
    terminal.answer("w").expect("No, because").line("ait, try make");
    terminal.answer("stay away\r");
    terminal.answer("u").expect("(or y): u").keys("\x7f\r").answer("nlater\r").expect("Done.").wait();
    for (request, why) in world.model.requests()[1..].iter().zip(["wait, try make", "stay away", "later"]) {
        has(&request.last_message(), why);
    }
    world.aish(&["MERGE"]).run().success().says("Nothing to merge");

    world.write("draft", "mine\n");
    world.block(&[], "rm draft");
    let mut terminal = world.aish(&["MERGE"]).terminal();
    terminal.answer("w").expect("Not an answer").line("hy?");
    assert_eq!(terminal.answer("n").wait(), 3);
    assert!(world.exists("draft"));
}

#[test]
fn yes_and_no_may_be_spelled_out() {
    let world = World::new();
    world.model.script([sh("true"), sh("true"), "Done.".into(), sh("true"), "Again.".into(), "Bye.".into()]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("go").answer("yes\r").answer("no, later\r").expect("Done.");
    has(&world.model.last().last_message(), " no, later");
    terminal.enter("more").answer("y").expect("Again.").enter("es").enter("thanks").expect("Bye.");
    assert_eq!([3, 5].map(|at| world.model.requests()[at].last_message()), ["more", "thanks"]);
}

#[test]
fn a_word_that_starts_with_a_key_is_not_that_key() {
    let world = World::new();
    world.model.script([
        sh("touch ran"),
        "```sh\necho one\n```\n```sh\necho two\n```".into(),
        "Done.".into(),
    ]);
    let mut terminal = world.aish(&["go"]).terminal();
    terminal.answer("abort\r").answer("y").answer("es\r").answer("t").expect("(or y): t").keys("\x7fy\r");
    terminal.expect("Done.").wait();
    has(&world.model.requests()[1].last_message(), "declined this block. abort");
    has(&world.model.last().last_message(), "two");
}

#[test]
fn no_passes_on_the_reason() {
    let world = World::new();
    world.model.script([sh("make"), sh("make all"), "Done.".into()]);
    let mut terminal = world.aish(&["go"]).terminal();
    terminal.answer("n").expect("Why not?").line("use cargo").answer("nnot that\r").expect("Done.");
    has(&world.model.requests()[1].last_message(), "use cargo");
    has(&world.model.requests()[2].last_message(), "not that");
}

#[test]
fn all_lasts_for_one_turn() {
    let world = World::new();
    world.model.script([sh("true"), fenced("write a", "a"), "Done.".into(), sh("true")]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("go").answer("a").expect("Done.").enter("again").expect("Run?");
    lacks(&terminal.screen(), "Apply?");
}

#[test]
fn a_question_shows_all_of_what_will_run_with_control_characters_visible() {
    let world = World::new();
    let hidden = "echo safe \x1b[2K\x08\u{202e}; touch a\rb";
    let script = format!("{hidden}\n{}touch far\n{}", " ".repeat(300), "true\n".repeat(150) + "touch last");
    world.model.script([format!("```sh\n{script}\n```\nThat should do.")]);
    let mut terminal = world.aish(&["go"]).terminal();
    // The block comes again, since words were streamed after it.
    terminal.expect("That should do.").expect("sh │ echo safe ^[[2K^H<U+202E>; touch a^Mb\n");
    terminal.expect("touch far").expect("│ touch last\nRun? [y/n/e/a/?]");
}

#[test]
fn several_blocks_show_once_each_in_the_order_that_they_run() {
    let world = World::new();
    world.model.script(["```sh\n: one\n```\n\n```write a\ntwo\n```\n\n```sh\n: three\n```", "Done."]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("go").expect("one").answer("y").expect("two").answer("y").expect("three");
    terminal.answer("ynext").expect("❯ next");
    assert_eq!(terminal.screen().matches("sh │").count(), 2);
}

#[test]
fn a_question_says_when_its_block_is_taller_than_the_screen() {
    let world = World::new();
    world.model.script([sh("true"), sh(&format!("touch a{}true", "\n".repeat(30)))]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.pty.resize(pty_process::Size::new(24, 100)).unwrap();
    terminal.enter("go").answer("y").expect("touch a").expect("scroll up to read it all.\nRun?");
    assert_eq!(terminal.screen().matches("scroll up").count(), 1);
}

#[test]
fn questions_use_the_terminal_when_every_stream_is_redirected() {
    for flags in ["", "--json"] {
        let world = World::new();
        world.model.script([sh("echo $((6 * 7))"), "Done.".into()]);
        let mut terminal =
            shell(&world, &format!("echo data | aish {flags} go > ../out 2> ../err")).terminal();
        assert_eq!(terminal.expect("sh │ echo $((6 * 7))\n").answer("y").wait(), 0);
        has(&world.read("../out"), "Done.");
        has(&world.model.last().last_message(), "42");
        lacks(&(world.read("../out") + &world.read("../err")), "[y/n");
    }
}

#[test]
fn ctrl_c_stops_a_reply_a_question_a_block_or_a_line_but_not_aish() {
    let world = World::new();
    world.model.script([
        Reply::hanging("Thinking "),
        sh("touch a"),
        sh("echo started; sleep 1000"),
        "Here.".into(),
    ]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("one").expect("Thinking").keys(CTRL_C).expect("Interrupted");
    terminal.enter("two").answer(CTRL_C).expect("Interrupted");
    terminal.enter("three").answer("y").expect("  started").keys(CTRL_C).expect("Interrupted");
    terminal.expect("❯ ").keys("never sent").expect("sent").keys(CTRL_C);
    terminal.expect("❯ ").keys(CTRL_C).expect("Ctrl-D or /exit leaves");
    terminal.enter("four").expect("Here.");
    lacks(&world.model.last().raw, "never sent");
}

#[test]
fn a_picker_takes_a_number() {
    let world = World::new();
    world.block(&[], "touch a");
    world.block(&[], "touch b");
    let mut terminal = world.aish(&["MERGE"]).terminal();
    assert_eq!(terminal.expect("  2  ").expect("Which? [1-2]").keys("92").expect("Merged").wait(), 0);
    assert!(world.exists("a") != world.exists("b"));
}
