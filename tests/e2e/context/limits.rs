//! `--max-prompt-tokens`, `--max-completion-tokens` and `--truncate-last-messages`.

use super::*;

#[test]
fn truncation_leaves_a_valid_request_with_the_task_in_it() {
    for most in 1..=6 {
        let world = World::new();
        world.model.script(["Hello."]);
        world.aish(&["--truncate-last-messages", &most.to_string(), "greetings"]).run().success();
        work(&world, 4, "echo out-$STEP", || unreachable!());
        world.aish(&["-ry", "the task"]).run().success();
        for (step, request) in world.model.requests().iter().skip(1).enumerate() {
            assert_valid(request);
            assert!(request.messages().len() - 1 <= most, "{}", request.raw);
            has(&history(request), "the task");
            has(
                &request.last_message(),
                &if step == 0 { "the task".to_owned() } else { format!("out-{step}") },
            );
        }
        lacks(&history(&world.model.last()), "greetings");
        world.aish(&["-r", "--truncate-last-messages", "0", "again"]).run().success();
        has(&history(&world.model.last()), "greetings");
    }
}

#[test]
fn any_prompt_limit_leaves_a_valid_request() {
    for limit in [1, 1200, 2000, 4000] {
        let world = World::new();
        world.write("AGENTS.md", "Keep the rules.\n");
        work(&world, 4, "seq -f \"step $STEP %060g\" 200", || "Summary.".into());
        let output =
            world.aish(&["-y", "--max-prompt-tokens", &limit.to_string(), "the task"]).run().success();
        assert_eq!(output.stderr.matches("over the limit").count(), usize::from(limit == 1));
        for request in world.model.requests() {
            assert_valid(&request);
            assert!(limit == 1 || tokens(&request) <= limit, "{} of {limit}", tokens(&request));
            has(&history(&request), "the task");
        }
        has(&world.model.last().system(), "Keep the rules.");
        let result = world.model.last().last_message();
        assert!(result.starts_with("<result") && result.ends_with("</result>") && result.contains("step 4"));
    }
}

#[test]
fn the_reply_limit_is_remembered_and_never_outgrows_the_window() {
    let world = World::new();
    world.write(world.data.join("config.toml"), "[providers.openai]\nwindow = 8000\n");
    world.model.otherwise(|_| "Ok.".into());
    let limit = || world.model.last().body["max_tokens"].as_u64();
    world.aish(&["--max-completion-tokens", "300", "hi"]).run().success();
    world.aish(&["-r", "again"]).run().success();
    assert_eq!(limit(), Some(300));
    world.aish(&["-r", "--max-completion-tokens", "99999", "more"]).run().success();
    assert!((6000..=8000 - tokens(&world.model.last()) as u64).contains(&limit().unwrap()));
    world.aish(&["-r", "--max-completion-tokens", "0", "last"]).run().success();
    assert_eq!(limit(), None);
}
