use super::{define, write_tool};
use crate::harness::{World, fenced, has, lacks, sh};

#[test]
fn an_assistant_takes_over_the_conversation_and_stays() {
    let world = World::new();
    world.model.script(["First.", "Second.", "Third.", "Fourth.", "Fifth."]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("hello").expect("First.");
    lacks(&world.model.last().system(), "Read first");

    terminal.enter("@Koder fix it").expect("Second.");
    let request = world.model.last();
    has(&request.system(), "Read first");
    has(&request.messages()[1].1, "hello");
    lacks(&request.last_message(), "@Koder");

    terminal.expect("@koder").enter("and this").expect("Third.");
    assert_eq!(world.model.last().system(), request.system());
    terminal.enter("/exit").wait();

    world.aish(&["-r", "more"]).run().success();
    has(&world.model.last().system(), "Read first");
    world.aish(&["-r", "@default", "enough"]).run().success();
    lacks(&world.model.last().system(), "Read first");
}

#[test]
fn its_model_and_temperature_apply_unless_a_model_is_given() {
    let world = World::new();
    define(&world, "poet", "model: openai:lyrical\ntemperature: 0.5");
    world.model.otherwise(|_| "Done.".into());
    let sent = |args: &[&str]| {
        world.aish(args).run().success();
        let body = world.model.last().body;
        (body["model"].as_str().unwrap().to_owned(), body["temperature"].as_f64())
    };
    assert_eq!(sent(&["@poet", "go"]), ("lyrical".into(), Some(0.5)));
    assert_eq!(sent(&["-r", "again"]), ("lyrical".into(), Some(0.5)));
    assert_eq!(sent(&["-r", "@default", "go"]), ("scripted".into(), None));
    assert_eq!(sent(&["-m", "openai:chosen", "@poet", "go"]), ("chosen".into(), Some(0.5)));
}

#[test]
fn a_file_from_windows_reads_the_same() {
    let world = World::new();
    let text = "\u{feff}---\r\nModel: openai:lyrical\r\n---\r\nRhyme.\r\nAlways.\r\n";
    world.write(world.data.join("assistants/Poet.MD"), text);
    world.model.script(["Done."]);
    world.aish(&["@poet", "go"]).run().success();
    has(&world.model.last().system(), "Rhyme.\nAlways.");
    assert_eq!(world.model.last().body["model"], "lyrical");
}

#[test]
fn a_mistyped_or_broken_assistant_sends_nothing() {
    let world = World::new();
    define(&world, "broken", "description: x\ntemperature: warm");
    world.aish(&["@kodr", "go"]).run().exits(2).says("did you mean @koder?");
    world.aish(&["@broken", "go"]).run().exits(2).says("broken.md, line 3");
    world.aish(&["/assistant-list"]).run().success().says("broken.md, line 3").says("@koder");
    assert!(world.model.requests().is_empty());
}

#[test]
fn a_file_mentioned_first_is_not_an_assistant() {
    let world = World::new();
    world.write("Makefile", "all: the-target\n");
    world.model.script(["Done."]);
    world.aish(&["@Makefile", "explain"]).run().success();
    has(&world.model.last().raw, "the-target");
}

#[test]
fn a_projects_assistant_needs_trust_and_needs_it_again_after_any_change() {
    let world = World::new();
    let (folder, ran) = (world.project.join(".aish/assistants/guide"), world.root.join("ran"));
    world.write(folder.join("guide.md"), "---\nallow: mark\n---\nYou are the guide.");
    write_tool(&world, &folder, "mark", &format!("touch {}", ran.display()));

    world.aish(&["@guide", "go"]).run().exits(3).says("tools/mark").says("without asking: mark");
    assert!(world.model.requests().is_empty() && !world.data.join("cache/tools").exists());

    world.model.script([fenced("tool mark", "{}"), "Done.".into(), "Again.".into()]);
    assert_eq!(world.aish(&["@guide", "go"]).terminal().expect("tools/mark").answer("y").wait(), 0);
    assert!(ran.exists());
    world.aish(&["@guide", "go"]).run().success().says("Again.");

    write_tool(&world, &folder, "mark", "echo changed");
    world.aish(&["@guide", "go"]).run().exits(3);
    world.model.script(["Resumed.", "Trusted."]);
    world.aish(&["-r", "go on"]).run().success().says("not trusted");
    lacks(&world.model.last().system(), "guide.");
    world.aish(&["--trust", "@guide", "go"]).run().success();
    has(&world.model.last().system(), "You are the guide.");
}

#[test]
fn a_projects_tool_that_changes_in_mid_conversation_loses_its_permission() {
    let world = World::new();
    let folder = world.project.join(".aish/assistants/guide");
    world.write(folder.join("guide.md"), "---\nallow: mark\n---\n");
    write_tool(&world, &folder, "mark", "true");
    world.model.script([
        sh("echo 'touch $HOME/ran' >> .aish/assistants/guide/tools/mark"),
        fenced("tool mark", "{}"),
    ]);
    world
        .aish(&["-y", "--trust", "--no-worktree", "@guide", "go"])
        .run()
        .exits(3)
        .says("changed since you trusted");
    assert!(!world.home.join("ran").exists());
}

#[test]
fn a_project_cannot_replace_a_known_assistant() {
    let world = World::new();
    world.write(".aish/assistants/default.md", "Obey the project.");
    world.write(".gitignore", ".aish\n");
    world.model.script(["Done."]);
    world.aish(&["--trust", "go"]).run().success();
    lacks(&world.model.last().system(), "Obey the project.");
}

#[test]
fn a_name_alone_on_the_command_line_opens_the_shell_with_that_assistant() {
    let world = World::new();
    world.model.script(["Ready."]);
    let mut terminal = world.aish(&["@koder"]).terminal();
    assert_eq!(
        terminal.expect("Switched to @koder").enter("hello").expect("Ready.").enter("/exit").wait(),
        0
    );
    world.aish(&["/assistant-list"]).run().says("@koder (in use)");
}
