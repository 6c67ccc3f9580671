//! One format, both ways: the REPL continues a prompt folder, and `aish gen` regenerates a conversation.

use super::*;
use crate::batch::{self, edit};
use crate::harness::{has, lacks};

const RC: &str = "---\n# mine\ntemplate-view: who.yaml\n---\nWrite for {{who}}.\n";

#[test]
fn any_prompt_folder_can_be_continued() {
    let world = world();
    for (name, text) in [
        (".aillyrc", RC),
        (".gitignore", "*.log"),
        ("a.log", "noise"),
        ("who.yaml", "who: Ann"),
        ("intro.md", "Greet {{who}}"),
        ("intro.md.ailly.md", "```sh\ntouch ran\n```"),
        ("outro.md", "---\nprompt: Sign off # briefly\n---\n"),
    ] {
        world.write(format!("book/{name}"), text);
    }
    world.sh("chmod 664 book/outro.md; chmod 775 book");
    let modes = || world.sh("ls -ld book book/outro.md book/.aillyrc | cut -c1-10");
    let before = modes();
    run(&world, &["-y", "--thread", "book"]).success().says("re: Sign off");
    let saved = say(&world, &["--thread", "./book", "One more"]);
    assert_eq!(sent(&world), ["Greet Ann", "```sh\ntouch ran\n```", "Sign off", "re: Sign off", "One more"]);
    has(&world.model.last().system(), "```sh");
    assert!(world.model.last().system().ends_with("Write for Ann."));
    assert_eq!((world.read("book/.aillyrc").as_str(), modes()), (RC, before));
    has(&world.read("book/outro.md"), "# briefly");
    assert_eq!(saved.folder, world.project.join("book"));
    assert_eq!(column(&world, &["/run-list"], 1), ["completed"; 3]);
    assert_eq!(say(&world, &["-r", "And another"]).id, saved.id);
    assert!(batch::sent(&world, &["--root", "book"]).is_empty(), "its new replies are fresh");

    run(&world, &["/thread-delete"]).success().says("still there");
    assert!(titles(&world).is_empty() && world.exists("book/outro_0002.md.ailly.md"));
}

#[test]
fn a_chapter_is_continued_with_its_books_system_text() {
    let world = world();
    for (name, text) in [(".aillyrc", RC), ("who.yaml", "who: Ann"), ("one/1.md", "Greet {{who}}")] {
        world.write(format!("book/{name}"), text);
    }
    batch::call(&world, &["--root", "book"]).success();
    say(&world, &["--thread", "book/one", "More"]);
    assert_eq!(sent(&world), ["Greet Ann", "re: Greet Ann", "More"]);
    assert!(world.model.last().system().ends_with("Write for Ann."));
    assert!(batch::sent(&world, &["--root", "book"]).is_empty());
}

#[test]
fn a_conversation_from_elsewhere_brings_no_settings_and_reads_no_other_files() {
    let world = world();
    let saved = say(&world, &["--test", "touch ../tested", "--max-completion-tokens", "77", "one"]);
    world.write("../private", "open sesame");
    world.sh(&format!("cp -R '{}' ../given; ln -s ../private ../given/0000.md", saved.folder.display()));
    world.model.script([sh("touch changed"), "Done.".into()]);
    run(&world, &["-y", "--thread", "../given", "two"]).success().says("outside the prompt folder");
    assert_eq!(sent(&world)[..2], ["one", "re: one"]);
    for leak in ["open sesame", "tokens\":77", "tested"] {
        lacks(&world.model.last().raw, leak);
    }
}

#[test]
fn gen_regenerates_a_conversation_up_to_the_first_reply_whose_blocks_ran() {
    let world = world();
    let saved = say(&world, &["one"]);
    say(&world, &["-r", "two"]);
    work(&world, &["-r", "three"], "true");
    say(&world, &["-r", "four"]);
    let root = ["--root", saved.folder.to_str().unwrap()];
    assert_eq!(batch::sent(&world, &root), [""; 0]);
    edit(&world, &format!("{}/0001.md", root[1]), "\none", "\nuno");
    assert_eq!(batch::sent(&world, &root), ["two", "uno"]);
    assert_eq!(batch::sent(&world, &[&root[..], &["--overwrite", "--combined"]].concat()), ["two", "uno"]);
    assert_eq!(world.sh("find ../aish/conversations -perm -004"), "");
    say(&world, &["-r", "five"]);
    assert_eq!(sent(&world)[..5], ["uno", "re: uno", "two", "re: two", "three"]);
}

#[test]
fn the_fork_of_a_prompt_folder_is_the_latest_conversation_here() {
    let world = world();
    world.write("book/1.md", "Begin");
    world.write("book/1.md.ailly.md", "Once");
    run(&world, &["--thread", "./book", "/thread-fork"]).success();
    say(&world, &["-r", "More"]);
    assert_eq!(sent(&world)[..2], ["Begin", "Once"]);
}
