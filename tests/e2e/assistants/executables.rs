use super::{calls, define, is_running, write_tool};
use crate::harness::{KEY, World, eventually, fenced, has, lacks};

fn with_tools(front_matter: &str, tools: &[(&str, &str)]) -> World {
    let world = World::new();
    define(&world, "helper", front_matter);
    for (name, script) in tools {
        write_tool(&world, &world.data.join("assistants/helper"), name, script);
    }
    world
}

#[test]
fn a_tool_gets_json_and_works_in_the_worktree() {
    let world = with_tools("allow: save", &[("save.sh", "cat > saved.json; echo saved; echo noted >&2")]);
    has(&calls(&world, &["@helper"], [("save", r#"{"word": "$(x) é"}"#)])[0], "saved\nnoted");
    let system = world.model.last().system();
    has(&system, "save(word?): The save.sh tool.");
    lacks(&system, "any word");

    assert!(!world.exists("saved.json"));
    world.aish(&["MERGE"]).run().success();
    assert_eq!(world.read("saved.json"), "{\"word\":\"$(x) é\"}\n");
}

#[test]
fn mistakes_and_schema_requests_are_answered_without_a_question() {
    let world = with_tools("description: Helps", &[("greet", "echo ran")]);
    let [schema, wrong_type, not_json, wrong_name] = calls(
        &world,
        &["@helper"],
        [("greet", "?"), ("greet", r#"{"word": 1}"#), ("greet", "word=a"), ("gret", "{}")],
    );
    has(&schema, "any word");
    has(&wrong_type, "'/word': want string");
    has(&wrong_type, "any word");
    has(&not_json, "not a JSON object");
    has(&wrong_name, "The tools are: greet");
}

#[test]
fn a_call_asks_even_with_yes_and_never_runs_in_a_plan_or_a_dry_run() {
    let world = with_tools("allow: other", &[("mark", "touch $HOME/ran"), ("other", "touch $HOME/ran")]);
    for (flag, tool, status) in [("-y", "tool mark", 3), ("--plan", "tool other", 0), ("-x", "tool other", 0)]
    {
        world.model.script([fenced(tool, "{}"), "Done.".into()]);
        world.aish(&[flag, "@helper", "go"]).run().exits(status);
    }
    assert!(!world.home.join("ran").exists());

    world.model.script([fenced("tool mark", "{}"), "Done.".into()]);
    assert_eq!(world.aish(&["@helper", "go"]).terminal().expect("outside the sandbox").answer("y").wait(), 0);
    assert!(world.home.join("ran").exists());
}

#[test]
fn only_the_listed_tools_are_offered() {
    let world = with_tools("tools: [get*]\nallow: '*'", &[("get_a", "echo a"), ("remove", "echo ran")]);
    has(&calls(&world, &["@helper"], [("remove", "{}")])[0], "no tool named `remove`");
    lacks(&world.model.last().system(), "remove tool");
}

#[test]
fn model_keys_never_reach_a_tool() {
    let show = "echo \"key=${OPENAI_API_KEY:-none} own=$OWN in=${AISH_ASSISTANT_DIR##*/}\"";
    let world = with_tools("allow: show\nenv: {OWN: '${TERM}-${UNSET:-b}'}", &[("show", show)]);
    has(&calls(&world, &["@helper"], [("show", "")])[0], "key=none own=xterm-256color-b in=helper");

    define(&world, "helper", "allow: show\nenv: {OWN: '${OPENAI_API_KEY}'}");
    world.model.script(["Done."]);
    world.aish(&["@helper", "go"]).run().success().says("OPENAI_API_KEY is a model key");
}

#[test]
fn output_is_trimmed_and_masked() {
    let world = with_tools("allow: '*'", &[("long", &format!("seq 100000; echo {KEY}"))]);
    let [result] = calls(&world, &["@helper"], [("long", "{}")]);
    assert!(result.len() < 17_000, "{}", result.len());
    has(&result, "1\n2\n");
    has(&result, "100000");
    lacks(&result, KEY);

    let mask = result.lines().nth_back(1).unwrap();
    has(&calls(&world, &["@helper"], [("long", &format!(r#"{{"word": "{mask}"}}"#))])[0], "did not run");
}

#[test]
fn a_tool_that_fails_hangs_floods_or_leaves_a_child_does_not_stop_the_turn() {
    let tools = [
        ("fail", "echo sorry; exit 4"),
        ("hang", "sleep 1000 & echo $! >> $HOME/pids; wait"),
        ("flood", "yes"),
        ("leave", "sleep 1000 & echo $! >> $HOME/pids; echo left"),
    ];
    let world = with_tools("allow: '*'", &tools);
    let [fail, flood, leave] = calls(&world, &["@helper"], [("fail", ""), ("flood", ""), ("leave", "")]);
    has(&fail, "sorry\n[exit 4]");
    has(&flood, "sent more than 16.0 MB");
    has(&leave, "left");
    has(&calls(&world, &["--timeout", "1", "@helper"], [("hang", "")])[0], "gave no answer within 1.0 s");
    eventually("the children end", || !world.read(world.home.join("pids")).lines().any(is_running));
}

#[test]
fn a_tool_that_cannot_describe_itself_is_left_out() {
    let world = with_tools("allow: '*'", &[("good", "echo fine"), ("mute", ""), ("windows", "")]);
    world.write(world.data.join("assistants/helper/tools/plain"), "#!/bin/sh\n");
    world.write(world.data.join("assistants/helper/tools/mute"), "#!/bin/sh\necho usage\n");
    world.write(world.data.join("assistants/helper/tools/windows"), "#!/bin/sh\r\necho {}\r\n");
    world.model.script(["Done."]);
    world
        .aish(&["@helper", "go"])
        .run()
        .success()
        .says("--describe must print JSON")
        .says("CRLF")
        .says("`plain` could not start");
    has(&world.model.last().system(), "good(word?)");
}

#[test]
fn the_user_is_told_why_a_tool_was_not_called() {
    let world = with_tools("description: Helps", &[("greet", "echo ran")]);
    world.model.script([fenced("tool greet", r#"{"word": 3}"#), fenced("tool wave", "{}"), "Done.".into()]);
    world.aish(&["@helper", "go"]).run().success().says("want string").says("no tool named `wave`");
}
