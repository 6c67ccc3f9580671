//! The files are the history.

use super::*;
use crate::batch::edit;
use crate::harness::{has, lacks};

fn file(saved: &Saved, name: &str) -> String {
    saved.folder.join(name).to_str().unwrap().to_owned()
}

#[test]
fn a_conversation_is_a_private_prompt_folder_with_a_version() {
    let world = world();
    let saved = work(&world, &["hello"], "true");
    let folder = saved.folder.display();
    assert_eq!(world.sh(&format!("ls '{folder}'")), "0001.md\n0001.md.ailly.md\n0002.md\n0002.md.ailly.md\n");
    assert!(world.read(file(&saved, ".aillyrc")).contains(&world.model.last().system()));
    has(&world.read(file(&saved, ".thread.json")), "\"format\": 1");
    assert_eq!(
        world.sh("find ../aish/conversations ../aish/cache/conversations.index -perm -040 -o -perm -004"),
        ""
    );

    edit(&world, &file(&saved, ".thread.json"), "\"format\": 1", "\"format\": 2");
    run(&world, &["-r", "more"]).exits(1).says("newer aish");
    has(&titles(&world)[0], "newer aish");
}

#[test]
fn nothing_is_stored_before_the_first_message() {
    let world = world();
    assert_eq!(
        world.aish(&[]).terminal().enter("/thread-which").expect("no messages").enter("/exit").wait(),
        0
    );
    assert!(!world.data.join("conversations").exists());
}

#[test]
fn a_saved_message_stays_literal() {
    let world = world();
    let texts = [
        "---\nskip: true\nprompt: x\n---\n{{output.prose}} {{! a }}",
        "  tab\t\r\nand \u{2028} \\n \"more\"",
    ];
    world.model.script(["---\ncost: 9\n---\n{{output.prose}}"]);
    let saved = say(&world, &["--", texts[0]]);
    say(&world, &["-r", "--", texts[1]]);
    say(&world, &["-r", "last"]);
    assert_eq!(sent(&world)[..3], [texts[0], "---\ncost: 9\n---\n{{output.prose}}", texts[1]]);
    run(&world, &["gen", "--root", saved.folder.to_str().unwrap(), "0001.md"]).success();
    assert_eq!(sent(&world), [texts[0]]);
}

#[test]
fn edits_by_any_means_count_even_while_the_repl_runs() {
    let world = world();
    let saved = say(&world, &["one"]);
    say(&world, &["-r", "two"]);
    let mut terminal = world.aish(&["-r"]).terminal();
    terminal.expect("re: two").enter("three").expect("re: three").expect("❯ ");
    edit(&world, &file(&saved, "0001.md.ailly.md"), "re: one", "re: 111");
    world.write(file(&saved, "0001.md"), "\u{feff}plain text\r\nfrom Notepad\r\n");
    world.sh(&format!(
        "rm '{}'; echo 'Speak French.' >> '{}'",
        file(&saved, "0003.md"),
        file(&saved, ".aillyrc")
    ));
    let system = world.read(file(&saved, ".aillyrc"));
    terminal.line("four").expect("re: four");
    assert_eq!(sent(&world), ["plain text\nfrom Notepad", "re: 111", "two", "re: two", "four"]);
    has(&world.model.last().system(), "Speak French.");
    assert_eq!(world.read(file(&saved, ".aillyrc")), system);
    assert_eq!(world.model.last().system().matches("# Environment").count(), 1);

    terminal.enter("@koder five").expect("re: five");
    let koder = world.model.last().system();
    assert!(koder.ends_with("Speak French.") && !system.contains(koder.lines().next().unwrap()), "{koder}");
}

#[test]
fn a_damaged_file_is_named_and_the_rest_opens() {
    for (name, damage, history) in [
        ("0001.md", &b"\xff\xfe\xff"[..], &["two", "re: two"][..]),
        ("0001.md", b"\0\0\0\0", &["two", "re: two"]),
        ("0002.md", b"", &["one", "re: one"]),
        ("0002.md", b"---\naish: {\"kind\n---\ntwo", &["one", "re: one"]),
        ("0001.md.ailly.md", b"---\ncost: [\n---\nx", &["one\n\ntwo", "re: two"]),
        ("0001.md.ailly.md", b"\0\0\0\0", &["one\n\ntwo", "re: two"]),
        (".aillyrc", b"---\nview: [\n---\nx", &["one", "re: one", "two", "re: two"]),
        (".thread.json", b"{\"form", &["one", "re: one", "two", "re: two"]),
        (".agent.json", b"\0", &["one", "re: one", "two", "re: two"]),
    ] {
        let world = world();
        let saved = say(&world, &["one"]);
        say(&world, &["-r", "two"]);
        world.write(file(&saved, name), damage);
        run(&world, &["-r", "three"]).success().says(&file(&saved, name));
        assert_eq!(sent(&world), [history, &["three"]].concat(), "{name}");
        if !name.ends_with(".json") {
            assert_eq!(std::fs::read(file(&saved, name)).unwrap(), damage, "it is left for the user to mend");
        }
    }
}

#[test]
fn the_index_follows_the_folders() {
    let world = world();
    let [first, second] = [say(&world, &["first"]), say(&world, &["second"])];
    say(&world, &["--thread", "first", "again"]);
    for damage in ["rm conversations.index", "echo junk > conversations.index", ": > conversations.index"] {
        world.sh(&format!("cd ../aish/cache; {damage}"));
        assert_eq!(titles(&world), ["first", "second"]);
    }
    world.sh(&format!(
        "cd ../aish/conversations; cp -R {} copied; rm -r {}; touch stray",
        second.id, first.id
    ));
    assert_eq!(column(&world, &["/thread-list"], 0), ["copied", second.id.as_str()]);
    assert_eq!(say(&world, &["-r", "more"]).id, "copied");
}

#[test]
fn one_process_writes_a_conversation_and_others_may_look() {
    let world = world();
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("mine").expect("re: mine").expect("❯ ");
    run(&world, &["-r", "mine too"]).exits(3).says("another aish");
    assert_eq!(column(&world, &["/run-list"], 7), ["mine"]);
    drop(terminal);
    say(&world, &["-r", "now mine"]);
    assert_eq!(sent(&world), ["mine", "re: mine", "now mine"]);
}

#[test]
fn many_processes_can_start_conversations_at_once() {
    let world = world();
    let mut names: Vec<String> = (0..8).map(|number| format!("talk {number}")).collect();
    let running: Vec<_> = names.iter().map(|name| world.aish(&[name]).spawn()).collect();
    running.into_iter().for_each(|running| _ = running.wait().success());
    let mut listed = titles(&world);
    listed.sort();
    names.sort();
    assert_eq!(listed, names);
}

#[test]
fn a_folder_deleted_under_the_repl_is_written_again() {
    let world = world();
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("one").expect("re: one").expect("❯ ");
    world.sh("rm -r ../aish/conversations");
    terminal.line("two").expect("re: two").expect("❯ ");
    assert_eq!(column(&world, &["/run-list"], 7), ["one", "two"]);
}

/// The fixture is what version 0.1.0 wrote, with a scripted model. Never regenerate it.
#[test]
fn a_conversation_from_the_first_version_opens() {
    let world = world();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/conversation-0.1.0");
    world.sh(&format!("mkdir -p ../aish/conversations; cp -R '{fixture}' ../aish/conversations/old"));
    assert_eq!(
        rows(&world, &["--thread", "Round the cart total", "/run-list"]),
        [
            ["1", "completed", "2", "200", "80", "20", "$0.040", "Round the cart total"],
            ["2", "completed", "1", "100", "40", "10", "$0.020", "What does {{this}} mean?"],
        ]
    );
    let output = run(&world, &["--thread", "old", "more"]).success();
    lacks(&output.stderr, "without it");
    let sent = sent(&world);
    assert_eq!(sent.len(), 7);
    has(&sent[2], "rounded");
    assert_eq!(sent[4..6], ["---\nWhat does {{this}} mean?", "It is a placeholder."]);
    has(&world.model.last().raw, "tokens\":500");
}
