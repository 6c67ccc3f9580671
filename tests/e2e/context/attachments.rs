//! `/add`, `/drop`, `@path` and `/context`.

use super::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

fn chatty() -> World {
    let world = World::new();
    world.model.otherwise(|_| "Ok.".into());
    world
}

#[track_caller]
fn sent(world: &World, message: &str) -> String {
    world.aish(&[message]).run().success();
    world.model.last().last_message()
}

#[test]
fn a_mention_attaches_a_file_however_it_is_punctuated() {
    let world = chatty();
    world.write("src/a.rs", "\u{feff}fn a() {}\r\n```\r\n");
    world.write("my notes.txt", "fn a() {}\n");
    for message in [
        "@src/a.rs",
        "see @src/a.rs.",
        "is (@src/a.rs) fine?",
        "@src/a.rs:12 and @./src/a.rs's",
        "in @\"my notes.txt\"",
    ] {
        let sent = sent(&world, message);
        assert!(sent.ends_with(message) && sent.matches("\nfn a() {}\n").count() == 1, "{sent}");
    }
    has(&sent(&world, "@src/a.rs"), "src/a.rs:\n````\nfn a() {}\n```\n````");
    world.aish(&["see @a.rs"]).folder("src").run().success().says("Attached src/a.rs");
}

#[test]
fn addresses_unknown_words_code_and_piped_text_are_just_text() {
    let world = chatty();
    for message in [
        "mail me@README.md",
        "why @Override and @types/node?",
        "meet @ 5 @. ok",
        "run `x @README.md`",
        "so\n```\n@README.md\n```",
    ] {
        assert_eq!(sent(&world, message), message);
    }
    world.aish(&["look"]).input("see @README.md").run().success();
    lacks(&world.model.last().last_message(), "# Shop");
}

#[test]
fn a_folder_leaves_out_what_is_ignored_and_what_is_not_text() {
    let world = chatty();
    world.write(".gitignore", "*.log\n");
    world.write(".aishignore", "private/\nhush.txt\n");
    for name in ["a.txt", "deep/b.txt", "c.log", "private/d.txt", "hush.txt", ".env"] {
        world.write(format!("lib/{name}"), format!("inside {name}\n"));
    }
    world.write("lib/logo.png", PNG);
    let folder = sent(&world, "review @lib/");
    assert_eq!(folder.matches("inside").count(), 2, "{folder}");
    has(&folder, "lib/deep/b.txt:\n```\ninside deep/b.txt");
    has(&folder, "Not shown: lib/.env, lib/logo.png");
    has(&sent(&world, "why @lib/c.log"), "inside c.log");
    for name in ["lib/hush.txt", "lib/private", "lib/private/d.txt"] {
        world.aish(&["/add", name]).run().exits(2).says(".aishignore");
        world.aish(&[&format!("see @{name}")]).run().exits(2).says(".aishignore");
    }
}

#[test]
fn images_and_pdfs_go_as_media_in_every_later_request_until_dropped() {
    let world = chatty();
    world.write("../shot.jpg", PNG);
    world.write("spec.pdf", "%PDF-1.4\n");
    sent(&world, "compare @../shot.jpg with @spec.pdf");
    world.sh("rm ../shot.jpg");
    world.aish(&["-r", "and?"]).run().success();
    has(&world.model.last().raw, "data:image/png;base64,iVBORw0KGgo");
    has(&world.model.last().raw, "data:application/pdf;base64,JVBERi0xLjQK");
    world.aish(&["/drop", "spec.pdf"]).run().success().says("Dropped spec.pdf");
    world.aish(&["/drop", "spec.pdf"]).run().exits(2);
    world.aish(&["-r", "and?"]).run().success();
    lacks(&world.model.last().raw, "application/pdf");
    world.sh(&format!("rm {}/.media/*.png", conversation(&world).display()));
    world.aish(&["-r", "and?"]).run().success().says("Going on without");
    lacks(&world.model.last().raw, "base64");
}

#[test]
fn only_add_sends_text_from_outside_the_project_and_no_link_does() {
    let world = chatty();
    world.write("../diary.txt", "dear diary");
    world.sh("ln -s ../diary.txt notes.txt");
    for name in ["../diary.txt", "notes.txt", ".git/config"] {
        let message = format!("see @{name}");
        world.aish(&[&message]).run().success().says("/add");
        assert_eq!(world.model.last().last_message(), message);
    }
    world.aish(&["/add", "notes.txt"]).run().exits(2).says("out of the project");
    world.aish(&["/add", "../diary.txt"]).run().success();
    world.aish(&["-r", "see"]).run().success();
    has(&world.model.last().last_message(), "dear diary");
}

#[test]
fn added_files_go_once_as_they_are_then_with_the_models_changes() {
    let world = chatty();
    world.write("b.txt", "bee\n");
    let mut terminal = world.aish(&["-y"]).terminal();
    terminal.enter("/add README.md b.txt").expect("Added README.md, b.txt");
    terminal.enter("/drop b.txt").expect("Dropped b.txt").enter("/context").expect("README.md (added)");
    world.write("README.md", "# Store\n");
    world.model.script([sh("echo changed-$((1 + 1)) > b.txt")]);
    terminal.enter("first").expect("Ok.").enter("now @b.txt").expect("Ok.");
    let messages = world.model.last().messages();
    assert_eq!(messages[1].1, "<attachment>\nREADME.md:\n```\n# Store\n```\n</attachment>\n\nfirst");
    has(&messages[5].1, "changed-2");
    lacks(&messages[5].1, "# Store");
    terminal.enter("/context").expect("attachments").expect("results").expect("total");
    terminal.enter("/drop").expect("Dropped README.md, b.txt").enter("last").expect("Ok.");
    lacks(&history(&world.model.last()), "# Store");
}

#[test]
fn what_cannot_be_attached_is_refused_before_any_request() {
    let world = chatty();
    world.write("data.bin", b"\0\x01");
    world.write("huge.txt", "x\n".repeat(1_100_000));
    world.write("long.txt", "x\n".repeat(200_000));
    world.write("huge.png", [PNG, &vec![0; 5_000_000]].concat());
    world.sh("mkfifo pipe; mkdir many; cd many; touch $(seq 1001)");
    for (name, why) in [
        ("absent", "no such file"),
        ("data.bin", "not text"),
        ("pipe", "not text"),
        ("huge.txt", "larger than 2.0 MB"),
        ("huge.png", "larger than 5.0 MB"),
        ("long.txt", "there is room for"),
        ("many", "more than 1000 files"),
    ] {
        world.aish(&["/add", "README.md", name]).run().exits(2).says(why);
    }
    world.aish(&["see @long.txt"]).run().exits(2).says("there is room for");
    world.aish(&["/drop"]).run().success().says("Nothing is attached");
    assert!(world.model.requests().is_empty());
}

#[test]
fn compaction_keeps_the_latest_requests_attachments_only() {
    let world = chatty();
    world.write("old.txt", "old text\n".repeat(1000));
    world.write("new.txt", "new text\n".repeat(300));
    sent(&world, "see @old.txt");
    work(&world, 12, "seq -f %080g 20", || "Summary.".into());
    world.aish(&["-ry", "--max-prompt-tokens", "6000", "fix @new.txt"]).run().success();
    let history = history(&world.model.last());
    assert_eq!((history.matches("old text").count(), history.matches("new text").count()), (0, 300));
}
