use std::path::Path;

use super::{calls, write_tool};
use crate::harness::{Reply, World, has, lacks};

fn list(world: &World) -> String {
    world.aish(&["/assistant-list"]).run().success().stdout
}

#[test]
fn a_file_without_tools_installs_unasked_and_nothing_is_ever_deleted() {
    let world = World::new();
    world.write("my notes/poet.md", "---\ndescription: Writes verse\n---\nFirst version.");
    world.aish(&["/assistant-install", "my notes/poet.md"]).run().success().says("@poet");
    has(&list(&world), "Writes verse");
    world.aish(&["/assistant-info", "@poet"]).run().success().says("First version.");

    world.write("my notes/poet.md", "Second version.");
    world.aish(&["/assistant-install", "my notes/poet.md"]).run().success().says("earlier @poet");
    world.aish(&["/assistant-uninstall", "poet"]).run().success();
    lacks(&list(&world), "poet");
    let kept = world.sh("cat $AISH_HOME/assistants/.removed/*/poet.md");
    assert!(kept.contains("First version.") && kept.contains("Second version."), "{kept}");
}

#[test]
fn installing_a_built_in_gives_a_copy_to_edit() {
    let world = World::new();
    world.aish(&["/assistant-uninstall", "koder"]).run().exits(2).says("built in");
    world.aish(&["/assistant-install", "koder"]).run().success().says("koder.md");
    world.sh("echo 'Use tabs.' >> $AISH_HOME/assistants/koder.md");
    world.model.script(["Done."]);
    world.aish(&["@koder", "go"]).run().success();
    has(&world.model.last().system(), "Use tabs.");
}

#[test]
fn tools_are_shown_and_nothing_runs_before_the_answer() {
    let world = World::new();
    let header =
        "allow: greet\nmcpServers:\n  far: {url: 'http://127.0.0.1:1/mcp', headers: {X-Key: '${TOKEN}'}}";
    world.write("source/helper.md", format!("---\n{header}\n---\nHelp."));
    world.write("source/README.md", "About it");
    write_tool(&world, Path::new("source"), "greet", "echo hello");
    world.sh("sed -i.old '1a\\\ntouch '$HOME/ran source/tools/greet && rm source/tools/greet.old");

    world.aish(&["-y", "/assistant-install", "source"]).run().exits(3).says("tools/greet");
    let mut terminal = world.aish(&["/assistant-install", "source"]).terminal();
    terminal
        .expect("tools/greet")
        .expect("X-Key: ${TOKEN}")
        .expect("without asking: greet")
        .answer("n")
        .wait();
    lacks(&list(&world), "helper");

    assert_eq!(world.aish(&["/assistant-install", "source"]).terminal().answer("y").wait(), 0);
    has(&list(&world), "helper");
    assert!(!world.home.join("ran").exists());
}

#[test]
fn a_git_url_installs_a_working_tool() {
    let world = World::new();
    let source = world.root.join("aish-helper");
    world.write(source.join("helper.md"), "---\nallow: '*'\n---\nHelp.");
    write_tool(&world, &source, "greet", "echo hello from git");
    world.sh("cd ../aish-helper && git init -q && git add -A && git commit -qm tool");
    let url = format!("file://{}", source.display());
    assert_eq!(world.aish(&["/assistant-install", &url]).terminal().answer("y").wait(), 0);
    has(&calls(&world, &["@helper"], [("greet", "{}")])[0], "hello from git");
}

#[test]
fn what_cannot_be_installed_says_why() {
    let world = World::new();
    world
        .sh("mkdir two linked; touch two/a.md two/b.md notes.txt linked/a.md; ln -s ../README.md linked/out");
    let missing = format!("file://{}/missing", world.root.display());
    for (source, why) in [
        ("nowhere", "is not a built-in assistant, a file, a folder or a git URL"),
        ("notes.txt", "name it NAME.md"),
        ("two", "2 assistant files"),
        ("linked", "leads out of the assistant's folder"),
        (&missing, "git could not clone it"),
    ] {
        assert_ne!(world.aish(&["/assistant-install", source]).run().says(why).status, 0);
    }
    assert_eq!(world.sh("ls -A $AISH_HOME/assistants"), "");
}

#[test]
#[ignore = "needs Python"]
fn the_example_plugin_reads_a_page() {
    let world = World::new();
    let site = crate::harness::Model::start();
    let page = b"<title>Tea</title><script>hidden()</script><p>Steep for <b>three</b> minutes";
    site.script([Reply::with(|_, stream| _ = stream.head(200, &["Content-Type: text/html"]).raw(page))]);
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/reader");
    assert_eq!(world.aish(&["/assistant-install", example]).terminal().answer("y").wait(), 0);

    let body = format!(r#"{{"url": "{}/tea"}}"#, site.url);
    world.model.script([crate::harness::fenced("tool fetch_page", &body), "Done.".into()]);
    assert_eq!(world.aish(&["@reader", "go"]).terminal().answer("y").wait(), 0);
    has(&world.model.last().last_message(), "Tea\nSteep for three minutes");
}
