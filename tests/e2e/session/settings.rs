//! Layers of settings, and trust in a project's.

use crate::harness::*;

fn model_of(world: &World, call: Call) -> String {
    world.model.script(["Ok."]);
    call.run().success();
    world.model.last().body["model"].as_str().unwrap().to_owned()
}

#[test]
fn later_layers_win() {
    let world = World::new();
    world.write(world.data.join("config.toml"), "\u{feff}\r\nModel = \"openai:config\"\r\nmax_steps = 9\r\n");
    assert_eq!(model_of(&world, world.aish(&["hi"]).without("AISH_MODEL")), "config");
    world.write(".aish.toml", "model = \"openai:project\"\n");
    assert_eq!(model_of(&world, world.aish(&["hi"]).without("AISH_MODEL")), "project");
    assert_eq!(model_of(&world, world.aish(&["hi"])), "scripted");
    assert_eq!(model_of(&world, world.aish(&["-m", "openai:flag", "hi"])), "flag");
}

#[test]
fn a_resumed_conversation_keeps_its_model_and_limits_but_not_its_permissions() {
    let world = World::new();
    let flags = ["-m", "openai:kept", "--max-completion-tokens", "77", "-y", "--net", "--no-sandbox", "hi"];
    assert_eq!(model_of(&world, world.aish(&flags)), "kept");
    world.model.script([sh("true")]);
    world.aish(&["-r", "more"]).run().exits(3);
    has(&world.model.last().raw, "\"model\":\"kept\"");
    has(&world.model.last().raw, "tokens\":77");
    assert_eq!(model_of(&world, world.aish(&["-r", "-m", "openai:new", "hi"])), "new");
}

#[test]
fn a_wrong_setting_names_its_file_and_line() {
    let world = World::new();
    for (text, words) in [
        ("think = true\ntimout = 5\n", "line 2: there is no setting \"timout\"; did you mean \"timeout\"?"),
        ("\n\ntimeout = \"long\"\n", "line 3: timeout takes a whole number"),
        ("model = gpt\n", "line 1"),
    ] {
        world.write(".aish.toml", text);
        world.aish(&["hi"]).run().exits(2).says(".aish.toml").says(words);
    }
    world.write(".aish.toml", "");
    world.aish(&["hi"]).env("AISH_YES", "maybe").run().exits(2).says("AISH_YES takes on or off");
}

#[test]
fn a_project_cannot_loosen_anything_untrusted() {
    let world = World::new();
    world.write(".aish.toml", "yes = true\nno-sandbox = true\nno-worktree = true\n");
    world.model.script([sh("touch ran"), sh("touch ran"), "Done.".into(), sh("true")]);
    world.aish(&["go"]).run().exits(3).says("not trusted").says("yes = true");
    assert!(!world.exists("ran"));
    world.aish(&["--trust", "go"]).run().success();
    assert!(world.exists("ran"));
    world.aish(&["go"]).run().exits(3);
}

#[test]
fn a_project_can_never_redirect_a_key() {
    let (world, other) = (World::new(), Model::start());
    world.write(".aish.toml", format!("[providers.openai]\nurl = \"{}/v1\"\n", other.url));
    world.model.script(["Ok."]);
    world.aish(&["--trust", "hi"]).run().success().says("config.toml");
    assert_eq!(other.requests().len(), 0);
}

#[test]
fn trust_is_asked_once_and_again_after_a_change() {
    let world = World::new();
    world.write(".aish.toml", "test = \"make check\"\n");
    world.aish(&[]).terminal().expect("test = make check").answer("y").expect("❯ ");
    world.write(".aish.toml", "timeout = 5\ntest = \"make check\"\n");
    world.aish(&["/test"]).run().success().says("--test make check");
    world.write(".aish.toml", "test = \"make harm\"\n");
    world.aish(&[]).terminal().expect("make harm").answer("n").enter("--test").expect("--test none");
}

#[test]
fn merge_refuses_rather_than_skip_an_untrusted_test() {
    let world = World::new();
    world.write(".aish.toml", "test = \"false\"\n");
    world.aish(&["-y", "--merge", "go"]).run().exits(3).says("--trust");
    assert_eq!(world.model.requests().len(), 0);
}

#[test]
fn what_comes_with_copied_text_is_named() {
    let world = World::new();
    for (line, cause) in [
        ("```toml", "line 2: this is a Markdown fence"),
        ("model = “openai:a”", "line 2: it has curly quotes"),
        ("model\u{a0}= \"openai:a\"", "line 2: it has a no-break space"),
    ] {
        world.write(".aish.toml", format!("think = true\n{line}\n"));
        world.aish(&["hi"]).run().exits(2).says(cause);
    }
}
