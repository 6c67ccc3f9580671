use super::program;
use crate::harness::{World, fenced, has, sh};

#[test]
fn a_long_message_is_written_in_the_editor_and_sent_with_enter() {
    let world = World::new();
    let editor =
        program(&world, r#"test -t 0 && test "$1" = --wait && printf ' line\r\nsecond\r\n' >> "$2""#);
    world.model.script(["Heard."]);
    let mut terminal = world.aish(&[]).env("EDITOR", format!("{editor} --wait")).terminal();
    terminal.expect("❯ ").keys("first\x18\x05").expect("❯ first line\nsecond").keys("\r").expect("Heard.");
    has(&world.model.last().last_message(), "first line\nsecond");
}

#[test]
fn an_edited_script_is_shown_and_asked_about_again() {
    let world = World::new();
    let editor = program(&world, r#"echo 'echo $((2 + 3))' > "$1""#);
    world.model.script([sh("echo theirs"), "Done.".into()]);
    let mut terminal = world.aish(&["go"]).env("EDITOR", editor).terminal();
    terminal.answer("e").expect("sh │ echo $((2 + 3))").answer("y").expect("  5\n").expect("Done.");
    has(&world.model.last().last_message(), "echo $((2 + 3))");
}

#[test]
fn an_editor_that_fails_or_is_missing_changes_nothing() {
    let world = World::new();
    let failing = program(&world, r#"echo 'echo mine' > "$1"; exit 1"#);
    for (editor, message) in
        [(failing.as_str(), "not used"), ("no-such-editor", "cannot find"), ("true", "unchanged")]
    {
        world.model.script([sh("echo theirs"), "Done.".into()]);
        let mut terminal = world.aish(&["go"]).env("EDITOR", editor).terminal_of_width(200);
        terminal.answer("e").expect(message).answer("y").expect("  theirs");
    }
}

#[test]
fn editing_a_write_opens_the_file_as_it_would_be() {
    let world = World::new();
    world.model.script([fenced("write a.txt", "theirs"), "Done.".into()]);
    let editor = program(&world, r#"echo mine >> "$1""#);
    assert_eq!(world.aish(&["--merge", "go"]).env("EDITOR", editor).terminal().answer("e").wait(), 0);
    assert_eq!(world.read("a.txt"), "theirs\nmine\n");
}

#[test]
fn what_is_saved_in_a_diff_tool_is_what_applies() {
    let saves = [
        (r#"cat "$1" >> "$2""#, "theirs\n# Shop\n"),
        (r#"touch "$1" "$2""#, "theirs\n"),
        (r#"cat "$2" >> "$1""#, "# Shop\ntheirs\n"),
    ];
    for (script, expected) in saves {
        let world = World::new();
        world.model.script([fenced("write README.md", "theirs"), "Done.".into()]);
        assert_eq!(world.aish(&["-e", &program(&world, script), "--merge", "go"]).terminal().wait(), 0);
        assert_eq!(world.read("README.md"), expected);
    }
}

#[test]
fn a_diff_tool_that_saves_nothing_leaves_the_question() {
    let world = World::new();
    world.model.script([fenced("write README.md", "theirs"), "Done.".into()]);
    let mut terminal = world.aish(&["-e", "diff", "--merge", "go"]).terminal();
    assert_eq!(terminal.expect("> theirs").answer("n\r").wait(), 0);
    assert_eq!(world.read("README.md"), "# Shop\n");
}
