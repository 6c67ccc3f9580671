//! What may and may not run from a reply.

use serde_json::json;

use crate::harness::*;

/// Answers with `reply` under `-y --merge`, and returns the names in the project afterwards.
fn files_after(world: &World, reply: Reply) -> String {
    world.model.script([reply, "Done.".into()]);
    world.aish(&["-y", "--merge", "go"]).run().success();
    world.sh("ls | grep -v README | xargs")
}

#[test]
fn nothing_runs_from_reasoning() {
    let block = "```sh\ntouch thought\n```\n";
    let in_field = |field: &'static str| {
        Reply::with(move |_, stream| {
            stream.delta(json!({field: block})).text("```sh\ntouch said\n```").finish("stop")
        })
    };
    for reply in [
        in_field("reasoning_content"),
        in_field("reasoning"),
        format!("<think>\n{block}</think>\n```sh\ntouch said\n```").into(),
        format!("Maybe\n{block}</think>\n```sh\ntouch said\n```").into(),
    ] {
        let world = World::new();
        assert_eq!(files_after(&world, reply), "said\n");
        lacks(&world.model.last().raw, "touch thought");
    }
}

#[test]
fn nothing_runs_from_a_reply_that_the_token_limit_cut() {
    let world = World::new();
    assert_eq!(files_after(&world, Reply::ending("```sh\ntouch whole\n```\nand", "length")), "\n");
    has(&world.model.last().last_message(), "cut off by the token limit");
}

#[test]
fn replies_that_are_always_cut_need_the_user() {
    let world = World::new();
    world.model.otherwise(|_| Reply::ending("```sh\ntouch", "length"));
    world.aish(&["-y", "go"]).run().exits(3).says("token limit");
    assert_eq!(world.model.requests().len(), 3);

    world.model.script([Reply::ending("A long answer th", "length")]);
    world.aish(&["explain"]).run().exits(3).says("A long answer th");
}

#[test]
fn nothing_runs_from_a_stream_that_broke() {
    let world = World::new();
    world.write(world.data.join("config.toml"), "[providers.openai]\nretry-seconds = 0\n");
    let broken = Reply::with(|_, stream| _ = stream.text("```sh\ntouch broken\n```\n"));
    assert_eq!(files_after(&world, broken), "\n");
}

#[test]
fn an_unfinished_block_does_not_run() {
    let world = World::new();
    assert_eq!(files_after(&world, "```sh\ntouch whole\n```\n```sh\ntouch half".into()), "whole\n");
    has(&world.model.last().last_message(), "never closed");
}

#[test]
fn a_here_document_may_hold_fences() {
    let world = World::new();
    let document = "# Use\n```sh\ntouch inner\n```\n```\nplain\n```\n";
    assert_eq!(files_after(&world, sh(&format!("cat > doc.md <<'EOF'\n{document}EOF"))), "doc.md\n");
    assert_eq!(world.read("doc.md"), document);
}

#[test]
fn an_invented_result_ends_the_reply_and_is_not_kept() {
    let world = World::new();
    let reply = Reply::hanging(
        "```sh\ntouch real\n```\nUser: Output (exit 0):\n12 imagined\n```sh\ntouch fake\n```\n",
    );
    assert_eq!(files_after(&world, reply), "real\n");
    lacks(&world.model.last().raw, "imagined");
    assert_eq!(world.sh("grep -rl imagined \"$AISH_HOME\" || true"), "");
}

#[test]
fn a_markdown_file_with_an_unclear_end_is_not_written() {
    let world = World::new();
    assert_eq!(files_after(&world, fenced("write doc.md", "Run:\n```\nmake\n```\nDone.")), "\n");
    has(&world.model.last().last_message(), "longer fence");
}

#[test]
fn a_reply_that_is_stopped_or_fails_still_counts() {
    let world = World::new();
    world.write(world.data.join("config.toml"), "[providers.openai]\nretry-seconds = 0\n");
    world.model.script([Reply::hanging("Let me think this over.\n")]);
    let mut terminal = world.aish(&["-i", "go"]).terminal();
    terminal.expect("over.").keys("\x03").expect("Interrupted").expect(" 6 out");
    terminal.enter("/run-list").expect("interrupted").expect(" 6 ");

    world.model.otherwise(|_| Reply::with(|_, stream| _ = stream.text("12345678")));
    let events = world.aish(&["--json", "go"]).run().exits(1).events();
    assert_eq!(events.last().unwrap()["usage"]["output"], 10);
}
