//! What lines typed in the REPL mean.

use crate::harness::*;

#[test]
fn a_line_that_only_starts_like_a_command_is_a_message() {
    let world = World::new();
    world.model.otherwise(|_| "Heard.".into());
    let mut terminal = world.aish(&[]).terminal();
    for line in [
        "MERGE the two parsers",
        "/etc/hosts is wrong",
        "- first point",
        "-y is broken here",
        "merge",
        ":) thanks",
    ] {
        terminal.enter(line).expect("Heard.");
        assert_eq!(world.model.last().last_message(), line);
    }
}

#[test]
fn options_toggle_set_and_show() {
    let world = World::new();
    world.model.script([sh("echo unasked"), "Done.".into()]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("-y").expect("--yes on").enter("-m openai:other --timeout 9").expect("--timeout 9");
    terminal.enter("/max-steps 7").expect("--max-steps 7").enter("--timeout").expect("--timeout 9");
    terminal
        .enter("--timeout soon")
        .expect("takes a whole number")
        .enter("--tiemout")
        .expect("did you mean --timeout?");
    terminal
        .enter("--test make -j4 check")
        .expect("--test make -j4 check")
        .enter("/test none")
        .expect("--test none");
    terminal.enter("go").expect("Done.").enter("-y").expect("--yes off");
    assert_eq!(world.model.last().body["model"], "other");

    terminal.enter("-h").expect("--model").expect("openai:other").expect("/exit");
    let screen = terminal.screen();
    for option in aish::settings::OPTIONS {
        let row = screen
            .lines()
            .rfind(|row| row.get(4..).is_some_and(|row| row.starts_with(&format!("--{} ", option.long))));
        assert!(
            row.is_some_and(|row| !option.is_switch() || row.contains(" off ")),
            "{}:\n{screen}",
            option.long
        );
    }
}

#[test]
fn the_users_own_command_runs_in_the_worktree_and_the_model_hears_of_it() {
    let world = World::new();
    world.model.script(["I see."]);
    let mut terminal = world.aish(&[]).terminal();
    terminal
        .enter(":test -t 0 && echo on-a-t$((1+1))y | tee mine.txt")
        .expect("on-a-t2y")
        .expect("1 file changed");
    terminal.enter("see?").expect("I see.");
    has(&world.model.last().last_message(), "on-a-t2y");
    assert!(!world.exists("mine.txt"));
    terminal.enter("/exit").answer("y").expect("Merged mine.txt");
    assert_eq!(terminal.wait(), 0);
}

#[test]
fn a_key_is_saved_privately_and_enters_no_history() {
    let world = World::new();
    world.model.script(["Hello."]);
    let mut terminal = world.aish(&[]).without("OPENAI_API_KEY").terminal();
    terminal
        .enter("/setkey openai typo-secret-1")
        .enter("/set-key")
        .expect("not shown")
        .keys("hidden-secret-2\r");
    terminal.enter("hi").expect("Hello.").enter("/exit").wait();
    lacks(&terminal.screen(), "hidden-secret-2");
    assert_eq!(world.model.last().headers["authorization"], "Bearer hidden-secret-2");
    assert_eq!(world.sh("grep -rl -e -secret- \"$AISH_HOME\" | xargs ls -l | cut -c1-10"), "-rw-------\n");
    lacks(&world.read(world.data.join("history")), "secret");
}

#[test]
fn saved_prompts_are_commands() {
    let world = World::new();
    world.model.otherwise(|_| "Ok.".into());
    let own = "\u{feff}---\r\ndescription: in verse\r\n---\r\nWrite a poem on $ARGUMENTS, briefly.\r\n";
    world.write(world.data.join("prompts/Poem.md"), own);
    world.aish(&["/poem", "the sea"]).run().success();
    assert_eq!(world.model.last().last_message(), "Write a poem on the sea, briefly.");
    for (name, words) in
        [("/simplify", "Simplify"), ("/explain", "Explain"), ("/review", "Review"), ("/format", "Format")]
    {
        world.aish(&[name, "src/cart.rs"]).run().success();
        let message = world.model.last().last_message();
        assert!(message.starts_with(words) && message.ends_with("src/cart.rs"), "{message}");
    }
    world.aish(&["/help"]).run().success().says("in verse");
}

#[test]
fn status_works_while_another_aish_has_the_conversation() {
    let world = World::new();
    world.model.script([sh("touch a.txt"), "Done.".into()]);
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("make a file").expect("1 file changed");
    world.aish(&["-s"]).run().success().says("openai:scripted").says("make a file").says("a.txt");
    world.aish(&["-r", "hello"]).run().exits(3).says("another aish");
}

#[test]
fn a_saved_prompt_reads_the_same_however_it_was_saved() {
    let (world, clean) = (World::new(), "---\ndescription: in verse\n---\nA poem.\nShort.\n");
    world.model.otherwise(|_| "Ok.".into());
    for saved in [clean.replace('\n', "\r"), clean.replace(": ", ":\u{a0}")] {
        world.write(world.data.join("prompts/poem.md"), saved);
        world.aish(&["/poem"]).run().success();
        assert_eq!(world.model.last().last_message(), "A poem.\nShort.");
    }
    world.write(world.data.join("prompts/poem.md"), "");
    world.aish(&["/poem", "the sea"]).run().exits(2).says("poem.md holds no prompt");
}
