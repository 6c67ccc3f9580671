//! Which files are prompts, and what is sent with each.

use std::os::unix::fs::symlink;

use super::*;
use crate::harness::{has, lacks};

#[test]
fn history_is_the_earlier_files_of_the_folder_in_natural_order() {
    let world =
        folder(&[("10.md", "ten"), ("2.txt", "two"), ("a", "a"), ("B.md", "b"), ("sub/1.md", "inner")]);
    let made = requests(&world, &[]);
    assert_eq!(history(about(&made, "b")), ["two", "re: two", "ten", "re: ten", "a", "re: a", "b"]);
    assert_eq!(history(about(&made, "inner")), ["inner"]);
    assert_eq!(body(&world, "2.txt.ailly.md"), "re: two");
    for recorded in [
        "model: \"openai:scripted\"",
        "input_tokens: 100",
        "cached_tokens: 40",
        "output_tokens: 10",
        "time: ",
    ] {
        has(&world.read("2.txt.ailly.md"), recorded);
    }
}

#[test]
fn only_visible_text_files_are_prompts() {
    let world = folder(&[
        (".gitignore", "drafts/\n*.log\n*.ailly.md\n"),
        (".aillyrc", "---\ntemplate-view: names.yaml\n---\n"),
        ("sub/.aillyrc", "---\ntemplate-view: ../more.yaml\n---\n"),
        ("names.yaml", "a: 1"),
        ("more.yaml", "---\nskip: [not, a, switch]\n---\n"),
        ("flag.json", "{}"),
        ("drafts/1.md", "x"),
        ("run.log", "x"),
        (".hidden", "x"),
        (".secret/1.md", "x"),
        ("1.md~", "x"),
        ("empty.md", "\n"),
        ("orphan.md.ailly.md", "x"),
        ("1.md", "real"),
    ]);
    world.write("photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    world.write("paper.pdf", b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n");
    let made = requests(&world, &["--template-view", "flag.json"]);
    assert_eq!(made.iter().map(history).collect::<Vec<_>>(), [["real"]]);
    assert_eq!(sent(&world, &["--template-view", "flag.json"]), NOTHING, "an ignored reply still counts");
}

#[test]
fn a_folder_that_its_repository_ignores_still_has_prompts() {
    let world = folder(&[(".gitignore", "*\n"), ("notes/1.md", "one")]);
    world.sh("git init -q");
    assert_eq!(sent(&world, &["--root", "notes"]), ["one"]);
}

#[test]
fn system_text_comes_from_the_flag_and_each_aillyrc_down() {
    let world = folder(&[
        (".aillyrc", "above"),
        ("book/.aillyrc", "---\ntemperature: 0.5\n---\nbook"),
        ("book/a/.aillyrc", "a"),
        ("book/a/deep/1.md", "inherits"),
        ("book/b/.aillyrc", "---\nparent: never\n---\nb"),
        ("book/b/1.md", "drops"),
        ("book/b/deep/1.md", "below"),
        ("book/c/.aillyrc", "---\nparent: always\n---\nc"),
        ("book/c/1.md", "climbs"),
    ]);
    let made = requests(&world, &["--root", "book", "--system", "flag"]);
    assert_eq!(about(&made, "inherits").system(), "flag\n\nbook\n\na");
    assert_eq!(about(&made, "drops").system(), "b");
    assert_eq!(about(&made, "drops").body["temperature"], 0.5);
    assert_eq!(about(&made, "below").system(), "b");
    assert_eq!(about(&made, "climbs").system(), "flag\n\nabove\n\nbook\n\nc");
    assert_eq!(requests(&world, &["--root", "book/c"])[0].system(), "above\n\nbook\n\nc");
}

#[test]
fn settings_come_from_flags_then_aillyrc_then_the_file() {
    let world = folder(&[
        ("1.md", "flags"),
        ("sub/.aillyrc", "---\nmodel: openai:folder\nmaxTokens: 50\nisolated: false\n---\n"),
        ("sub/1.md", "folder"),
        ("sub/2.md", "---\nmodel: openai:file\ntemperature: 0\n---\nfile"),
    ]);
    let made = requests(&world, &["--model", "openai:flag", "--isolated"]);
    for prompt in ["folder", "file"] {
        assert_eq!(about(&made, prompt).body["model"], prompt);
        has(&about(&made, prompt).raw, "tokens\":50");
    }
    assert_eq!(about(&made, "flags").body["model"], "flag");
    assert_eq!(about(&made, "flags").body.get("temperature"), None);
    assert_eq!(about(&made, "file").body["temperature"], 0.0);
    assert_eq!(history(about(&made, "file")).len(), 3);
}

#[test]
fn aillys_flags_and_variables_choose_the_model() {
    let world = folder(&[("1.md", "one")]);
    let with_variables = |args: &[&str]| {
        let call = world.aish(&[&["gen"], args].concat()).without("AISH_MODEL");
        call.env("AILLY_ENGINE", "openai").env("AILLY_MODEL", "llama:8b").env("AILLY_PLUGIN", "noop").run()
    };
    with_variables(&[]).success();
    assert_eq!(world.model.last().body["model"], "llama:8b");
    with_variables(&["--model", "other"]).success();
    assert_eq!(world.model.last().body["model"], "other");
    with_variables(&["--engine", "opnai", "--model", "x"]).exits(2).says("did you mean openai");
}

#[test]
fn skip_isolated_and_context() {
    let world = folder(&[
        (".aillyrc", "system"),
        ("1.md", "---\nskip: true\n---\nbackground"),
        ("1.md.ailly.md", "noted"),
        ("2.md", "---\nisolated: true\n---\nalone"),
        ("3.md", "---\ncontext: none\n---\nbare"),
        ("4.md", "---\ncontext: folder\n---\nsurvey"),
        ("5.md", "last"),
        ("quiet/.aillyrc", "---\nskip: true\n---\n"),
        ("quiet/1.md", "never"),
        ("quiet/2.md", "---\nskip: false\n---\nloud"),
    ]);
    let made = requests(&world, &[]);
    assert_eq!(made.len(), 5);
    assert_eq!(
        about(&made, "alone").messages(),
        [("system".into(), "system".into()), ("user".into(), "alone".into())]
    );
    assert_eq!(about(&made, "bare").messages(), [("user".into(), "bare".into())]);
    assert_eq!(history(about(&made, "survey")), ["survey"]);
    has(&about(&made, "survey").system(), "<file name=\"5.md\">\nlast\n</file>");
    assert_eq!(history(about(&made, "last"))[..4], ["background", "noted", "alone", "re: alone"]);
    assert!(!world.exists("quiet/1.md.ailly.md"));
    assert_eq!(sent(&world, &[]), NOTHING);
    call(&world, &["1.md"]).success().says("context only");
    assert_eq!(world.read("1.md.ailly.md"), "noted");
}

#[test]
fn a_combined_file_is_rewritten_in_place_with_its_keys_and_comments() {
    let head = "---\n# mine\ntitle:   'A tale'  # keep\nstatus: draft\nprompt: |\n  Tell it.\n\n  Briefly.\n";
    let world = folder(&[("1.md", &format!("{head}---\n")), ("2.md", "next")]);
    assert_eq!(
        history(&requests(&world, &[])[1]),
        ["Tell it.\n\nBriefly.", "re: Tell it.\n\nBriefly.", "next"]
    );
    assert!(world.read("1.md").starts_with(head) && !world.exists("1.md.ailly.md"));
    assert_eq!(sent(&world, &[]), NOTHING);

    edit(&world, "1.md", "  Briefly.", "  At length.");
    assert_eq!(sent(&world, &[]).len(), 2);
    assert_eq!(body(&world, "1.md"), "re: Tell it.\n\nAt length.");
    assert_eq!(world.read("1.md").matches("aish-reply").count(), 1);
    call(&world, &["--clean"]).success();
    assert_eq!(world.read("1.md").trim_end(), format!("{}---", head.replace("Briefly", "At length")));
}

#[test]
fn combined_converts_without_asking_again() {
    let world = folder(&[("1.md", "---\nview: {who: Ann}\n---\n  Hi {{who}}\n---\nx: y"), ("2.md", "two")]);
    call(&world, &[]).success();
    edit(&world, "2.md.ailly.md", "re: two", "mine");
    world.write("3.md", "---\n{combined: true}\n---\nthree");
    assert_eq!(sent(&world, &[]), ["three"]);
    assert_eq!(sent(&world, &["--combined"]), NOTHING);
    assert_eq!(world.sh("ls"), "1.md\n2.md\n3.md\n");
    has(&world.read("1.md"), "Hi {{who}}");
    assert_eq!([body(&world, "2.md"), body(&world, "3.md")], ["mine", "re: three"]);
    call(&world, &[]).success().says("2 up to date · 1 edited and kept");
}

#[test]
fn variables_come_from_views_and_are_never_escaped() {
    let world = folder(&[
        ("a.yaml", "flag: <a> & b\nshared: flag\n"),
        ("b.json", r#"{"json": 2}"#),
        ("sub/.aillyrc", "---\ntemplate-view: v.yaml\nview:\n  shared: rc\n---\nFor {{file}} and {{flag}}."),
        ("sub/v.yaml", "file: Norway\ncode: NO\nzip: 01234"),
        (
            "sub/1.md",
            "---\nview:\n  answer: no\n---\n{{flag}} {{json}} {{shared}} {{code}} {{zip}} {{answer}} ${{ unknown }}",
        ),
        ("sub/2.md", "---\nview: false\n---\n{{flag}}"),
    ]);
    let output = call(&world, &["--template-view", "a.yaml", "--template-view", "b.json"]).success();
    output.says("{{ unknown }} (sub/1.md)");
    let last = world.model.last();
    assert_eq!(last.system(), "For Norway and <a> & b.");
    assert_eq!(history(&last)[0], "<a> & b 2 rc NO 01234 no ${{ unknown }}");
    assert_eq!(last.last_message(), "{{flag}}");
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let clean = "---\nisolated: true\ncontext: conversation\nmaxTokens: 9\n---\nline one\nline two\n";
    let utf16: Vec<u8> =
        "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        format!("\n{}\n\n", clean.replace("---\nline", "--- \n\nline")).into_bytes(),
        clean
            .replace("isolated: true", "Isolated: True")
            .replace(": conv", ": Conv")
            .replace("maxTokens", "max_tokens")
            .into_bytes(),
        utf16,
    ];
    let world = folder(&[("1.md", "first"), ("2.md", clean)]);
    call(&world, &[]).success();
    for variant in variants {
        world.write("2.md", &variant);
        assert_eq!(sent(&world, &[]), NOTHING, "{}", String::from_utf8_lossy(&variant));
    }
    world.write("2.md.ailly.md", world.read("2.md.ailly.md").replace('\n', "\r\n"));
    call(&world, &[]).success().says("2 up to date");
}

#[test]
fn a_combined_file_from_windows_keeps_its_line_endings() {
    let world = folder(&[("1.md", "---\r\nprompt: |\r\n  a\r\n  b\r\n---\r\n")]);
    assert_eq!(sent(&world, &[]), ["a\nb"]);
    lacks(&world.read("1.md").replace("\r\n", ""), "\n");
    call(&world, &[]).success().says("1 up to date");
}

#[test]
fn empty_front_matter_and_rules_read_as_they_look() {
    let (rule, both) = ("---\nA rule, then prose.\n\n---\nMore.", "---\nskip: true\n---\nnot settings");
    let world =
        folder(&[("1.md", "---\n---\nplain"), ("2.md", rule), ("3.md", &format!("---\n---\n{both}"))]);
    world.model.script(["---\nmodel: fake\n---\nreply"]);
    let made = requests(&world, &[]);
    assert_eq!(
        history(&made[2]),
        ["plain", "---\nmodel: fake\n---\nreply", rule, &format!("re: {rule}"), both]
    );
    assert_eq!(sent(&world, &[]), NOTHING);
}

#[test]
fn a_bad_file_is_named_before_any_request() {
    for (path, text, says) in [
        ("z/9.md", &b"---\nskip: false\ntemperature: warm\n---\nx"[..], "z/9.md, line 3"),
        ("z/9.md", b"---\nview: [1\nskip: true\n---\nx", "z/9.md, line"),
        ("z/9.md", b"---\ncontext: all\n---\nx", "conversation, folder or none"),
        ("z/9.md", b"---\rskip: true\r---\rx", "LF or CRLF"),
        ("z/9.md", b"caf\xe9", "z/9.md: it is not UTF-8"),
        ("z/9.md", b"---\nmodel: nobody:x\n---\nx", "z/9.md: there is no provider"),
        ("z/9.md", b"---\nview: {a: '{{a}}'}\n---\n{{a}}", "refer to itself"),
        ("z/.aillyrc", b"---\n\nparent: sometimes\n---\n", "z/.aillyrc, line 3"),
        ("z/.aillyrc", b"---\ntemplate-view: gone.yaml\n---\n", "z/gone.yaml"),
    ] {
        let world = folder(&[("1.md", "fine")]);
        world.write(path, text);
        call(&world, &[]).exits(2).says(says);
        assert!(world.model.requests().is_empty());
        assert_eq!(sent(&world, &["1.md"]), ["fine"], "a fault elsewhere does not stop a narrower run");
    }
}

#[test]
fn out_and_max_depth() {
    let world =
        folder(&[("1.md", "top"), ("a/1.md", "middle"), ("a/b/1.md", "bottom"), ("out/notes.txt", "mine")]);
    assert_eq!(sent(&world, &["--out", "out", "--max-depth", "0"]), NOTHING);
    assert_eq!(sent(&world, &["--out", "out", "--max-depth", "1"]), ["top"]);
    assert_eq!(sent(&world, &["--out", "out", "--max-depth", "2"]), ["middle"]);
    assert_eq!(sent(&world, &["--out", "out"]), ["bottom"]);
    assert_eq!(
        world.sh("find . -name '*.ailly.md' | sort"),
        "./out/1.md.ailly.md\n./out/a/1.md.ailly.md\n./out/a/b/1.md.ailly.md\n"
    );
}

#[test]
fn nothing_outside_the_root_is_read_without_trust() {
    let world = folder(&[]);
    world.write("private.yaml", "pin: open sesame");
    for (root, link) in [("prompt", "0.md"), ("reply", "1.md.ailly.md"), ("system", ".aillyrc")] {
        world.write(format!("{root}/1.md"), "one");
        world.write(format!("{root}/2.md"), "two");
        symlink("../private.yaml", world.project.join(root).join(link)).unwrap();
    }
    world.write("view/.aillyrc", "---\ntemplate-view: ../private.yaml\n---\n{{pin}}");
    world.write("view/1.md", "one");
    for root in ["prompt", "reply", "system", "view"] {
        let before = world.model.requests().len();
        call(&world, &["--root", root, "--yes"]).exits(3).says("private.yaml").says("--trust");
        assert_eq!(world.model.requests().len(), before);
        has(&requests(&world, &["--root", root, "--trust"]).pop().unwrap().raw, "open sesame");
    }
}

#[test]
fn a_folder_cannot_start_programs() {
    let rc = "---\nplugin: touch ran\nmcp:\n  x: {command: touch, args: [ran]}\n---\n";
    let world = folder(&[(".aillyrc", rc), ("1.md", "one")]);
    world.model.script(["```sh\ntouch ran\n```"]);
    call(&world, &["--yes"]).success().says("runs no tools");
    assert!(!world.exists("ran"));
    world.write("2.md", "---\nmodel: replay:tour\n---\ntwo");
    call(&world, &["--yes"]).exits(3).says("model: replay:tour");
}

#[test]
fn secrets_are_masked() {
    let secret = "k9Qz7Lm2Xv8Rt4Wp6Ys1";
    let world = folder(&[
        (".env", &format!("SHOP_TOKEN={secret}")),
        (".aillyrc", secret),
        ("1.md", &format!("use {secret}")),
    ]);
    let request = requests(&world, &[]).remove(0);
    lacks(&request.raw, secret);
    assert_eq!(request.last_message(), "use [masked:SHOP_TOKEN]");
}

#[test]
fn the_example_book_generates() {
    let world = folder(&[]);
    world.sh(&format!("cp -R '{}/conversations/book/.' .", env!("CARGO_MANIFEST_DIR")));
    let made = requests(&world, &[]);
    assert_eq!(made.len(), 7);
    for request in &made {
        has(&request.system(), "Maren");
        lacks(&request.messages().into_iter().map(|(_, text)| text).collect::<String>(), "{{");
    }
    assert_eq!(sent(&world, &[]), NOTHING);
}

#[test]
fn a_key_that_is_a_letter_off_is_pointed_out() {
    let world = World::plain();
    world.write("a.md", "---\nskipp: true\ncontent: mine\n---\nHello");
    let output =
        world.aish(&["gen", "--print-prompt"]).run().success().says("`skipp` does nothing; is it `skip`?");
    lacks(&output.stderr, "content");
}
