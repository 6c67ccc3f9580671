//! Listing, finding, renaming, editing and deleting.

use super::*;
use crate::harness::{Reply, has, lacks};

#[test]
fn the_list_has_age_title_cost_and_unmerged_work() {
    let world = world();
    world.write(
        world.data.join("config.toml"),
        "[prices.\"openai:scripted\"]\ninput = 100.0\noutput = 1000.0\n",
    );
    run(&world, &["/thread-list"]).success().says("None in this project");
    let old = work(&world, &["# Fix the  cart\n\nIt is off by a cent."], "touch a b");
    let long = say(&world, &[&"abcdefghi ".repeat(20)]);
    assert_eq!(world.model.requests().len(), 3, "a title takes no request");
    world.sh(&format!("touch -t 200001010000 '{0}'/* '{0}'/.aillyrc", old.folder.display()));

    let listed = rows(&world, &["/thread-list"]);
    assert_eq!([&listed[0][0], &listed[0][2]], [&long.id, &format!("{}…", ["abcdefghi"; 6].join(" "))]);
    assert_eq!(listed[1][2..], ["Fix the cart", "1", "$0.040", "2 files"]);
    has(&listed[1][1], "days ago");
    let text = run(&world, &["/thread-list"]).success().stdout;
    assert_eq!(text.lines().next().unwrap().find("title"), text.lines().last().unwrap().find("Fix"));

    say(&world, &["third"]);
    assert_eq!(
        column(&world, &["/thread-list", "1"], 2),
        ["third", "Fix the cart"],
        "unmerged work is always listed"
    );
    run(&world, &["/thread-list", "1"]).says("1 older");
    run(&world, &["/thread-list", "some"]).exits(2).says("usage");
}

#[test]
fn other_projects_are_listed_on_request() {
    let world = world();
    world.write("../blog/post.md", "");
    world.aish(&["elsewhere"]).folder("../blog").run().success();
    say(&world, &["here"]);
    assert_eq!(titles(&world), ["here"]);
    assert_eq!(column(&world, &["/thread-list", "all"], 2), ["here", "elsewhere"]);
    has(&column(&world, &["/thread-list", "--all"], 6)[1], "blog");
}

#[test]
fn a_conversation_is_found_by_id_prefix_title_or_folder() {
    let world = world();
    world.write("docs/a.md", "a file");
    let first = say(&world, &["Docs"]);
    let twins = [say(&world, &["twin"]), say(&world, &["twin"])];
    for query in [&first.id, &first.id[..6], "docs", first.folder.to_str().unwrap()] {
        assert_eq!(say(&world, &["--thread", query, "more"]).id, first.id);
    }
    run(&world, &["--thread", "twin", "x"]).exits(2).says(&twins[0].id).says(&twins[1].id);
    for unknown in ["nothing like it", "../../nowhere", ""] {
        run(&world, &["--thread", unknown, "x"]).exits(2).says("/thread-list");
    }
}

#[test]
fn new_switch_and_rename_from_the_command_line() {
    let world = world();
    let first = say(&world, &["first"]);
    run(&world, &["/thread-new", "Second", "try"]).success();
    let second = say(&world, &["-r", "hello"]);
    assert_eq!(sent(&world), ["hello"]);
    run(&world, &["/thread-which"]).success().says(&second.id).says("Second try");

    run(&world, &["/thread-switch"]).exits(3).says("/thread-switch ID");
    run(&world, &["/thread-switch", "first"]).success().says("re: first");
    run(&world, &["/thread-rename It's new"]).success();
    assert_eq!(titles(&world), ["It's new", "Second try"]);
    assert_eq!(say(&world, &["-r", "again"]).id, first.id);

    run(&world, &["--reset"]).success();
    say(&world, &["-r", "clean slate"]);
    assert_eq!(sent(&world), ["clean slate"]);
    assert_eq!(titles(&world)[0], "clean slate");
}

#[test]
fn the_repl_switches_with_a_picker_or_tab() {
    let world = world();
    let apples = work(&world, &["apples"], "echo core > apple");
    let pears = say(&world, &["pears"]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("/thread-switch").expect("2  apples").expect("1 file unmerged").expect("[1-2]").keys("2");
    terminal.expect("Done.").expect("not in your folder yet").enter(":cat apple").expect("core");
    terminal.enter("/thread-list").expect(&format!("{} *", apples.id));
    terminal.expect("❯ ").keys(&format!("/thread-switch {}\t", &pears.id[..6])).expect(&pears.id).keys("\r");
    terminal.expect("re: pears").enter("and plums").expect("re: and plums");
    assert_eq!(sent(&world)[..2], ["pears", "re: pears"]);
}

#[test]
fn limits_are_remembered_for_each_conversation() {
    let world = world();
    say(&world, &["--max-completion-tokens", "77", "short"]);
    say(&world, &["plain"]);
    let mut terminal = world.aish(&["--thread", "short"]).terminal();
    terminal.enter("one").expect("re: one");
    has(&world.model.last().raw, "tokens\":77");
    terminal.enter("/thread-switch plain").enter("two").expect("re: two");
    lacks(&world.model.last().raw, "tokens\":77");
}

#[test]
fn recall_and_the_lists_of_messages_and_turns() {
    let world = world();
    run(&world, &["/message-list"]).success().says("No messages");
    let saved = work(&world, &["count them"], "echo 42");
    world.model.script([Reply::error(400, "no")]);
    run(&world, &["-r", "and again"]).exits(1);
    assert_eq!(
        rows(&world, &["/message-list"]),
        [
            ["1", "you", "0001.md", "count them"],
            ["2", "model", "0001.md.ailly.md", "echo 42"],
            ["3", "results", "0002.md", "42"],
            ["4", "model", "0002.md.ailly.md", "Done."],
            ["5", "you", "0003.md", "and again"],
        ]
    );
    assert_eq!(
        rows(&world, &["/run-list"]),
        [
            ["1", "completed", "2", "200", "80", "20", "-", "count them"],
            ["2", "failed", "0", "0", "0", "0", "-", "and again"],
        ]
    );
    run(&world, &["/run-recover"]).success().says("re: and again");
    assert_eq!(column(&world, &["/run-list"], 1), ["completed", "completed"]);

    lacks(&run(&world, &["/thread-recall", "1"]).success().says("and again").stdout, "count them");
    say(&world, &["another"]);
    run(&world, &["/thread-recall", &saved.id])
        .success()
        .says("count them")
        .says("echo 42")
        .says("re: and again");
}

#[test]
fn search_finds_all_the_words_in_any_case() {
    let world = world();
    world.model.script(["Long ago and far away the Zürich office wrote it."]);
    let saved = say(&world, &["who wrote the parser"]);
    say(&world, &["another parser"]);
    assert_eq!(column(&world, &["/thread-search", "PARSER"], 2), ["another parser", "who wrote the parser"]);
    assert_eq!(column(&world, &["/thread-search", "zÜrich", "parser"], 0), [saved.id]);
    assert_eq!(column(&world, &["/thread-search", "zürich"], 3), ["…away the Zürich office wrote it."]);
    run(&world, &["/thread-search", "input_tokens"]).success().says("No conversation");
}

#[test]
fn edit_opens_a_message_or_reply_in_the_editor() {
    let world = world();
    let saved = say(&world, &["I like tea"]);
    world.write("../editor", "#!/bin/sh\ntext=$(sed s/tea/coffee/ \"$1\") && echo \"$text\" > \"$1\"\n");
    world.sh("chmod +x ../editor");
    let edit = |args: &[&str]| world.aish(args).env("EDITOR", world.root.join("editor")).terminal();
    assert_eq!(edit(&["/thread-edit"]).expect("0001.md.ailly.md").wait(), 0);
    assert_eq!(edit(&["/thread-edit", "3"]).expect("from 1 to 2").wait(), 2);
    edit(&["-r"])
        .enter("/thread-edit 1")
        .expect("Saved")
        .enter("/thread-edit 1")
        .expect("No change")
        .enter("so")
        .expect("re: so");
    assert_eq!(sent(&world), ["I like coffee", "re: I like coffee", "so"]);
    assert_eq!(
        world.sh(&format!("grep -l tea '{}'/.replaced/* | wc -l", saved.folder.display())).trim(),
        "2"
    );
    assert_eq!(column(&world, &["/run-list"], 3), ["100", "100"], "the record of a reply outlives an edit");
}

#[test]
fn deleting_asks_first_when_there_is_unmerged_work() {
    let world = world();
    let busy = work(&world, &["busy"], "echo precious-words > kept");
    let idle = say(&world, &["idle"]);
    run(&world, &["/thread-delete"]).success().says("idle");
    assert!(!idle.folder.exists());

    run(&world, &["-y", "/thread-delete", "busy"]).exits(3).says("unmerged");
    assert_eq!(world.aish(&["/thread-delete", "busy"]).terminal().answer("n").wait(), 0);
    run(&world, &["/diff"]).success().says("precious-words");

    let mut terminal = world.aish(&["-r"]).terminal();
    terminal.expect("❯ ").expect("Done.").expect("❯ ");
    run(&world, &["/thread-delete", &busy.id]).exits(3).says("another aish");
    terminal
        .line("/thread-delete")
        .expect("1 file")
        .answer("y")
        .expect("Deleted")
        .enter("afresh")
        .expect("re: afresh");
    assert_eq!(sent(&world), ["afresh"]);
    assert_eq!(titles(&world), ["afresh"]);
    assert_eq!(
        world.sh(&format!("find ../aish -name '*{}*'; grep -rl precious-words ../aish || true", busy.id)),
        ""
    );
}

#[test]
fn costs_include_retried_replies_and_are_unknown_if_any_price_is() {
    let world = world();
    world.write(world.data.join("config.toml"), "[prices.'openai:scripted']\ninput = 100\noutput = 1000\n");
    say(&world, &["one"]);
    run(&world, &["/retry"]).success();
    run(&world, &["/retry"]).success();
    assert_eq!(column(&world, &["/thread-list"], 4), ["$0.060"]);
    say(&world, &["-r", "-m", "openai:unpriced", "two"]);
    say(&world, &["-r", "-m", "openai:scripted", "three"]);
    assert_eq!(column(&world, &["/run-list"], 6), ["$0.060", "-", "$0.020"]);
    assert_eq!(column(&world, &["/thread-list"], 4), ["-"]);
}

#[test]
fn piped_input_gives_the_title_when_only_an_assistant_is_named() {
    let world = world();
    world.aish(&["@koder"]).input("error: boom\n").run().success();
    assert_eq!(titles(&world), ["error: boom"]);
}

#[test]
fn escape_closes_a_list() {
    let world = World::new();
    world.block(&[], "true");
    world
        .aish(&[])
        .terminal()
        .enter("/thread-switch")
        .expect("Which?")
        .keys("\x1b")
        .expect("none was picked");
}
