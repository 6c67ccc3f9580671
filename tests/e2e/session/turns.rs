//! Ask, confirm, run, feed back.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::*;

#[test]
fn the_whole_story_from_asking_to_merging() {
    let world = World::new();
    world.write("README.md", "# Shop\nuncommitted\n");
    world.write("notes.txt", "untracked\n");
    world.model.script([sh("cat README.md notes.txt; echo fixed >> notes.txt"), "All **fixed**.".into()]);

    let mut first = world.aish(&[]).terminal();
    first.expect("worktree of").enter("fix the notes").expect("cat README.md").answer("y");
    first.expect("untracked").expect("exit 0").expect("All fixed.").expect("200 in").expect("1 file changed");
    has(
        &world.model.last().last_message(),
        "<result block=\"sh\" exit=\"0\">\n# Shop\nuncommitted\nuntracked\n</result>",
    );
    first.enter("/exit").expect("Merge").answer("n");
    assert_eq!(first.wait(), 0);
    assert_eq!(world.read("notes.txt"), "untracked\n");

    let mut second = world.aish(&["-r"]).terminal();
    second.expect("fix the notes").expect("All fixed.").enter("MERGE").expect("Merged notes.txt");
    second.expect("❯ ").keys("\x04");
    assert_eq!(second.wait(), 0);
    assert_eq!(world.read("notes.txt"), "untracked\nfixed\n");
    assert_eq!(world.sh("git status --porcelain"), " M README.md\n?? notes.txt\n");
    assert_eq!(world.model.requests().len(), 2);
}

#[test]
fn only_the_models_text_goes_to_stdout() {
    let world = World::new();
    world.model.script(["Looking.\n```sh\necho sa$((1+1))d\n```\n", "Done."]);
    let output = world.aish(&["-y", "look", "around"]).run().success();
    assert_eq!(output.stdout.split_whitespace().collect::<Vec<_>>(), ["Looking.", "Done."]);
    has(&output.stderr, "sa2d");
    assert_eq!(world.model.requests()[0].last_message(), "look around");
}

#[test]
fn each_request_extends_the_one_before() {
    let world = World::new();
    world.model.script([sh("echo a > a.txt"), sh("echo b > b.txt"), "Done.".into(), "Again.".into()]);
    world.aish(&["-y", "go"]).run().success();
    world.aish(&["-r", "more"]).run().success();
    let requests = world.model.requests();
    assert_eq!(requests.len(), 4);
    for pair in requests.windows(2) {
        assert!(pair[1].messages().starts_with(&pair[0].messages()));
    }
}

#[test]
fn with_no_terminal_a_block_is_shown_and_waits_for_a_resume() {
    let world = World::new();
    world.model.script([sh("echo made > a.txt"), "Done.".into()]);
    world.aish(&["go"]).run().exits(3).says("echo made > a.txt").says("-y");
    world.aish(&["/diff"]).run().success().says("Nothing");
    world.aish(&["-r", "-y", "--merge"]).run().success();
    assert_eq!(world.read("a.txt"), "made\n");
    assert_eq!(world.model.requests().len(), 2);
}

#[test]
fn a_dry_run_shows_every_block_and_runs_none() {
    let world = World::new();
    world.model.script(["```sh\ntouch a\n```\n```write b.txt\nbee\n```\n```sh host\ntouch c\n```"]);
    world.aish(&["-x", "-y", "--merge", "go"]).run().success().says("touch a").says("bee").says("touch c");
    assert_eq!(world.sh("git status --porcelain"), "");
    assert_eq!(world.model.requests().len(), 1);
}

#[test]
fn a_failed_block_skips_the_rest_and_all_results_return_together() {
    let world = World::new();
    world.model.script(["```sh\necho one\n```\n```sh\nexit 7\n```\n```sh\ntouch never\n```", "Oh."]);
    world.aish(&["-y", "--merge", "go"]).run().success();
    let results = world.model.last().last_message();
    has(&results, "exit=\"0\">\none\n");
    has(&results, "exit=\"7\"");
    has(&results, "status=\"skipped\"");
    assert!(!world.exists("never"));
}

#[test]
fn a_declined_block_goes_back_with_the_reason() {
    let world = World::new();
    world.model.script([sh("rm README.md"), "Understood.".into()]);
    let mut terminal = world.aish(&["--merge", "tidy"]).terminal();
    terminal.answer("n").expect("hy").line("I need that file").expect("Understood.");
    assert_eq!(terminal.wait(), 0);
    has(&world.model.last().last_message(), "declined this block. I need that file");
    assert!(world.exists("README.md"));
}

#[test]
fn yes_to_all_lasts_for_one_turn() {
    let world = World::new();
    world.model.script([
        sh("echo 1"),
        sh("echo 2"),
        "First done.".into(),
        sh("echo 3"),
        "Second done.".into(),
    ]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter("one").answer("a").expect("First done.");
    terminal.enter("two").answer("y").expect("Second done.");
}

#[test]
fn the_step_limit_stops_a_turn_that_can_then_go_on() {
    let world = World::new();
    world.model.script([sh("echo 1"), sh("echo 2"), sh("echo 3"), "Done.".into()]);
    world.aish(&["-y", "--max-steps", "2", "--merge", "go"]).run().exits(3).says("--max-steps");
    assert_eq!(world.model.requests().len(), 2);
    world.aish(&["-y", "/run-recover"]).run().success().says("Done.");
    world.aish(&["/run-recover"]).run().success().says("Nothing to recover");
}

#[test]
fn the_cost_limit_stops_a_turn_before_the_next_request() {
    let world = World::new();
    world.model.otherwise(|_| sh("true"));
    world.aish(&["-y", "--max-cost", "5", "go"]).run().exits(3).says("[prices]");
    world.write(world.data.join("config.toml"), "[prices.\"openai:scripted\"]\ninput = 0\noutput = 100000\n");
    world.aish(&["-y", "--max-cost", "1.5", "go"]).run().exits(3).says("$2.00 (--max-cost)");
    assert_eq!(world.model.requests().len(), 3);
}

#[test]
fn json_ends_with_the_thread_the_changes_and_the_usage() {
    let world = World::new();
    world.model.script([sh("echo hi | tee a.txt"), "Done.".into()]);
    let output = world.aish(&["--json", "-y", "go"]).run().success();
    let events = output.events();
    let done = events.last().unwrap();
    assert_eq!(done["type"], "done");
    assert_eq!(done["changed"], json!(["a.txt"]));
    assert_eq!(done["usage"], json!({"input": 200, "cached": 80, "output": 20}));
    assert_eq!(done["cost"], json!(null));
    assert!(done["path"].as_str().unwrap().ends_with(done["thread"].as_str().unwrap()));
    assert!(
        events.iter().any(|event| event["type"] == "result" && event["exit"] == 0 && event["text"] == "hi")
    );
    assert_eq!(output.stderr, "");

    let failed = world.aish(&["--json", "--timeout", "soon", "go"]).run().exits(2).events();
    assert_eq!((&failed[0]["level"], &failed[1]["type"]), (&json!("error"), &json!("done")));
}

#[test]
fn an_interrupt_exits_130_and_nothing_of_the_reply_runs() {
    let world = World::new();
    world.model.script([Reply::hanging("```sh\ntouch a\n```\nand then\n"), "Fine.".into()]);
    let mut terminal = world.aish(&["-y", "go"]).terminal();
    terminal.expect("and then").keys("\x03");
    assert_eq!(terminal.wait(), 130);
    world.aish(&["-r", "-y", "--merge", "never mind"]).run().success();
    has(&world.model.last().last_message(), "interrupted");
    assert!(!world.exists("a"));
}

#[test]
fn being_told_to_quit_ends_the_turn_in_good_order() {
    let world = World::new();
    world.model.script([Reply::hanging("")]);
    let running = world.aish(&["go"]).spawn();
    eventually("a request", || world.model.requests().len() == 1);
    running.signal(Signal::TERM);
    running.wait().exits(143);
}

#[test]
fn a_refused_request_exits_1_and_keeps_the_message() {
    let world = World::new();
    world.model.script([Reply::error(400, "no thanks"), "Now yes.".into(), "Differently.".into()]);
    world.aish(&["hello"]).run().exits(1).says("no thanks");
    world.aish(&["/retry"]).run().success().says("Now yes.");
    world.aish(&["/retry"]).run().success().says("Differently.");
    assert_eq!(world.model.last().messages()[1..], [("user".to_owned(), "hello".to_owned())]);
}

#[test]
fn plan_mode_tells_the_model_and_refuses_changes() {
    let world = World::new();
    world.model.script([fenced("write a.txt", "a"), "1. Write it.".into(), "On it.".into()]);
    world.aish(&["--plan", "-y", "--merge", "go"]).run().success().says("turn --plan off");
    has(&world.model.requests()[0].last_message(), "Plan only");
    assert!(!world.exists("a.txt"));
    world.aish(&["-r", "do it"]).run().success();
    has(&world.model.last().last_message(), "Planning is over");
}

#[test]
fn with_no_terminal_the_advice_is_what_would_run_that_block() {
    for (header, advice) in
        [("sh host", "pass -y and --no-sandbox."), ("sh background", "pass -y and --net.")]
    {
        let world = World::new();
        world.model.script([fenced(header, "true")]);
        world.aish(&["-y", "go"]).run().exits(3).says(advice);
    }
}

#[test]
fn a_retry_tells_the_model_that_planning_is_over() {
    let world = World::new();
    world.model.otherwise(|_| "A plan.".into());
    world.aish(&["--plan", "go"]).run().success();
    world.aish(&["/retry"]).run().success();
    has(&world.model.last().last_message(), "Planning is over");
}
