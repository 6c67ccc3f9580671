//! Conversations that outgrow the window.

use super::*;

const LONG_OUTPUT: &str = "seq -f \"step $STEP line %g of the output\" 100";
/// Too few lines to be shortened.
const WIDE_OUTPUT: &str = "seq -f \"step $STEP line %080g\" 20";
const OVERFLOW: &str = "Input is too long for requested model.";

fn summary() -> Reply {
    "THE SUMMARY".into()
}

fn steps(world: &World) -> Vec<Request> {
    world.model.requests().into_iter().filter(|request| !is_summary(request)).collect()
}

#[test]
fn old_results_and_scripts_are_shortened_before_any_summary() {
    let world = World::new();
    let long: String = (1..=40).map(|line| format!(": script line {line}.\n")).collect();
    world.model.script([sh(&format!("{long}STEP=0; {LONG_OUTPUT}"))]);
    work(&world, 12, LONG_OUTPUT, summary);
    world.aish(&["-y", "--max-prompt-tokens", "11000", "go"]).run().success().says("Compacted");

    assert!(!world.model.requests().iter().any(is_summary));
    let last = world.model.last();
    has(&history(&last), "step 0 line 12 of the output\n[... 76 lines left out ...]\nstep 0 line 89 of");
    has(&history(&last), ": script line 10.\n[... 21 lines left out ...]\n: script line 32.");
    has(&last.last_message(), "step 12 line 50 of");
    let saved = world.sh(&format!("cat {}/*.md", conversation(&world).display()));
    has(&saved, "step 0 line 50 of");
    has(&saved, "script line 20.");
}

#[test]
fn a_long_turn_is_summarised_and_keeps_its_request_its_rules_and_a_stable_prefix() {
    let world = World::new();
    world.write("AGENTS.md", "Always indent with tabs.\n");
    work(&world, 30, WIDE_OUTPUT, summary);
    let request = "make the cart faster,\n  and keep {this} verbatim";
    let events =
        world.aish(&["-y", "--json", "--max-prompt-tokens", "6000", request]).run().success().events();

    let (all, steps) = (world.model.requests(), steps(&world));
    for step in &steps {
        assert_valid(step);
        has(&step.system(), "Always indent with tabs.");
        assert!(step.messages()[1].1.ends_with(request));
    }
    assert!(all.iter().all(|request| tokens(request) <= 6000));
    has(&world.model.last().messages()[1].1, "THE SUMMARY");
    let summaries = all.len() - steps.len();
    let breaks = steps.windows(2).filter(|pair| !pair[1].messages().starts_with(&pair[0].messages())).count();
    assert!((2..=6).contains(&summaries) && breaks == summaries, "{summaries} summaries, {breaks} breaks");
    has(&all.iter().rfind(|request| is_summary(request)).unwrap().last_message(), "THE SUMMARY");
    assert_eq!(events.last().unwrap()["usage"]["input"], 100 * all.len());
    let saved = world.sh(&format!("cat {}/*.ailly.md | grep input_tokens", conversation(&world).display()));
    let counts = saved.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap());
    assert_eq!(counts.sum::<usize>(), 100 * all.len());

    let before = world.model.last().messages();
    world.aish(&["-r", "and now?"]).run().success();
    assert!(world.model.last().messages().starts_with(&before));
}

#[test]
fn a_model_that_gives_no_summary_is_not_needed() {
    for summary in [|| Reply::error(400, "no"), || "".into(), || Reply::error(400, OVERFLOW)] {
        let world = World::new();
        world.model.script(["Noted."]);
        world.aish(&["never touch the database"]).run().success();
        work(&world, 12, WIDE_OUTPUT, summary);
        world.aish(&["-ry", "--max-prompt-tokens", "6000", "go"]).run().success().says("no summary");
        let first = &world.model.last().messages()[1].1;
        has(first, "User: never touch the database");
        has(first, "[sh: STEP=2]");
        assert!(steps(&world).iter().all(|step| tokens(step) <= 6000));
    }
}

#[test]
fn an_overflow_is_compacted_and_sent_again_whether_or_not_it_names_the_window() {
    for words in [OVERFLOW, "This model's maximum context length is 5000 tokens."] {
        let world = World::new();
        work(&world, 20, WIDE_OUTPUT, summary);
        world.aish(&["-y", "go"]).run().success();
        world.model.otherwise(move |request| match tokens(request) {
            5000.. => Reply::error(400, words),
            _ if is_summary(request) => summary(),
            _ => "It fits.".into(),
        });
        world.aish(&["-r", "one more thing"]).run().success().says("It fits.");
        assert_valid(&world.model.last());
        assert!(world.model.last().last_message().ends_with("one more thing"));
    }
}

#[test]
fn a_message_that_can_never_fit_fails_once_and_does_not_block_the_next() {
    let world = World::new();
    world
        .model
        .otherwise(|request| if tokens(request) > 5000 { Reply::error(400, OVERFLOW) } else { "Ok.".into() });
    world.aish(&[&"word ".repeat(5000)]).run().exits(1).says("too long");
    assert_eq!(world.model.requests().len(), 1);
    world.aish(&["-r", "something short"]).run().success().says("Ok.");
}

#[test]
fn compact_summarises_and_describes_the_project_again() {
    let world = World::new();
    world.aish(&["/compact"]).run().success().says("nothing to compact");
    work(&world, 2, "echo $STEP > made.txt; echo early-$((6 * 7))", summary);
    world.aish(&["-y", "first request"]).run().success();
    world.write("new.txt", "");
    world.aish(&["/compact"]).run().success().says("Compacted");
    has(&world.model.last().last_message(), "early-42");
    world.aish(&["-r", "second request"]).run().success();
    let last = world.model.last();
    assert_valid(&last);
    has(&history(&last), "THE SUMMARY");
    lacks(&history(&last), "early-42");
    has(&last.system(), "new.txt");
    has(&last.system(), "unmerged changes to made.txt");
}

#[test]
fn edits_to_the_files_outrank_a_summary() {
    for (edit, expected) in [
        ("sed -i.bak s/apples/pears/ 0001.md && rm *.bak", "pears"),
        ("rm 0002.md*", "apples"),
        ("echo '{' > .agent.json", "apples"),
    ] {
        let world = World::new();
        work(&world, 0, "", summary);
        world.aish(&["about apples"]).run().success();
        world.aish(&["-r", "and more"]).run().success();
        world.aish(&["/compact"]).run().success();
        world.sh(&format!("cd {}; {edit}", conversation(&world).display()));
        world.aish(&["-r", "go on"]).run().success();
        assert_valid(&world.model.last());
        has(&history(&world.model.last()), expected);
        lacks(&history(&world.model.last()), "THE SUMMARY");
    }
}

#[test]
fn retry_after_compact_asks_the_same_question() {
    let world = World::new();
    work(&world, 0, "", summary);
    world.aish(&["about apples"]).run().success();
    world.aish(&["/compact"]).run().success();
    world.aish(&["/retry"]).run().success();
    assert_eq!(history(&world.model.last()), "about apples");
}

#[test]
fn the_system_prompt_is_rebuilt_only_once_the_cache_has_expired() {
    let world = World::new();
    work(&world, 1, "true", summary);
    world.aish(&["-y", "go"]).run().success();
    let (system, folder) = (world.model.last().system(), conversation(&world));
    world.write("later.txt", "");
    world.aish(&["-r", "soon"]).run().success();
    assert_eq!(world.model.last().system(), system);

    let reply = folder.join("0003.md.ailly.md");
    let aged = |line: &str| {
        if line.starts_with("time:") { "time: 2020-01-01T00:00:00Z" } else { line }.to_owned() + "\n"
    };
    world.write(&reply, world.read(&reply).lines().map(aged).collect::<String>());
    world.aish(&["-r", "years later"]).run().success();
    has(&world.model.last().system(), "later.txt");
}
