//! Model names, keys and the first run.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::configure;
use super::wire::{Service, Wire, document};
use crate::harness::{Model, Reply, World, has, lacks};

/// No model, no key, and no server but the test's own, which lists no models.
pub fn newcomer() -> World {
    without_model(World::new())
}

fn without_model(mut world: World) -> World {
    world.env.retain(|name, _| name != "AISH_MODEL" && !name.to_string_lossy().starts_with("OPENAI"));
    world
}

#[test]
fn a_key_in_the_environment_picks_its_provider_with_no_other_request() {
    let (world, format) = (newcomer(), Service::new(Wire::Anthropic));
    world.model.script([format.says("Hi.")]);
    let call = world.aish(&["hello"]).env("ANTHROPIC_BASE_URL", &world.model.url);
    call.env("ANTHROPIC_API_KEY", " sk-ant-made-up\r\n").run().success().says("Hi.");
    let [request] = &world.model.requests()[..] else { panic!("more than one request") };
    assert_eq!(request.headers["x-api-key"], "sk-ant-made-up");
    has(request.body["model"].as_str().unwrap(), "claude-sonnet-");
}

#[test]
fn a_running_server_is_found_and_its_first_chat_model_used() {
    for variable in ["LMSTUDIO_BASE_URL", "LLAMA_SERVER_BASE_URL", "OPENAI_BASE_URL"] {
        let (world, server) = (newcomer(), Model::start());
        server
            .script([document(json!({"data": [{"id": "nomic-embed-text"}, {"id": "coder"}]})), "Hi.".into()]);
        world.aish(&["hello"]).env(variable, format!("{}/v1", server.url)).run().success().says("Hi.");
        assert_eq!(server.last().body["model"], "coder");
    }
}

#[test]
fn with_nothing_and_nobody_to_ask_the_choices_are_named() {
    newcomer()
        .aish(&["hello"])
        .run()
        .exits(3)
        .says("ANTHROPIC_API_KEY")
        .says("-m local:")
        .says("replay:tour");
}

#[test]
fn the_first_run_takes_a_key_and_keeps_it_private() {
    let world = newcomer();
    configure(&world, &format!("[providers.groq]\nurl = '{}/groq'", world.model.url));
    world
        .model
        .otherwise(|request| if request.method == "POST" { "Hi.".into() } else { Reply::error(404, "") });
    let mut terminal = world.aish(&["hello"]).terminal();
    terminal.expect("Paste an API key").expect("scripted tour").keys("1");
    terminal.expect("API key (hidden)").keys("gsk_made_up_key\r").expect("Hi.");
    assert_eq!(terminal.wait(), 0);
    lacks(&terminal.raw(), "gsk_made");
    assert_eq!(world.data.join("keys.toml").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    world.aish(&["again"]).run().success();
    assert_eq!(world.model.last().headers["authorization"], "Bearer gsk_made_up_key");
}

#[test]
fn a_saved_key_stays_with_the_address_that_it_was_saved_for() {
    let (mut world, other) = (World::new(), Model::start());
    world.env.retain(|name, _| name != "OPENAI_API_KEY");
    world.model.script(["Hi."]);
    other.script(["Hi."]);
    world.aish(&["/set-key", "sk-made-up-key"]).run().success();
    world.aish(&["hello"]).run().success();
    assert_eq!(world.model.last().headers["authorization"], "Bearer sk-made-up-key");
    world.aish(&["hello"]).env("OPENAI_BASE_URL", &other.url).run().success();
    assert!(!other.last().headers.contains_key("authorization"));
}

#[test]
fn the_owner_of_a_key_is_never_guessed() {
    let world = newcomer();
    let set = |key| world.aish(&["/set-key", key]).env("AISH_MODEL", "claude-sonnet").run();
    set("sk-of-no-known-form").exits(3).says("/set-key PROVIDER");
    assert!(!world.exists(world.data.join("keys.toml")));
    set("gsk_made_up_key").success().says("Saved the groq key").says("-m groq");
    world.aish(&["/set-key", "openai", "gsk_made_up_key"]).run().exits(2).says("a key for groq");
}

#[test]
fn a_first_choice_that_fails_is_not_saved() {
    let world = without_model(super::local::bare_machine().0);
    let mut terminal = world.aish(&[]).terminal();
    terminal.expect("scripted tour").keys("2").expect("needs llama.cpp");
    terminal.enter("hello").expect("scripted tour").keys("3").expect("Replay of tour");
    lacks(&world.read(world.data.join("config.toml")), "model =");
}

#[test]
fn a_damaged_key_or_key_file_is_named_but_not_shown() {
    let world = World::new();
    let output = world.aish(&["hello"]).env("OPENAI_API_KEY", "sk-first\nsk-second").run().exits(2);
    lacks(&output.says("OPENAI_API_KEY does not hold a key").stderr, "sk-first");
    world.write(world.data.join("keys.toml"), "version = 1\nkeys = sk-unquoted\n");
    let output = world.aish(&["hello"]).without("OPENAI_API_KEY").run().exits(2);
    lacks(&output.says("keys.toml is damaged at line 2").stderr, "sk-unquoted");
}

#[test]
fn a_wrong_name_gets_the_next_step() {
    let world = newcomer();
    configure(&world, "[providers.mine]\nwindow = 9");
    for (model, advice) in [
        ("antropic:x", "did you mean anthropic?"),
        ("opnai:", "did you mean openai?"),
        ("claud-sonnet", "did you mean claude-sonnet?"),
        ("qwen3:8b", "ollama:qwen3:8b"),
        ("phi4", "ollama:phi4"),
        ("mine:x", "needs a url"),
        ("ollama:", "ollama list"),
        ("local:nonsense", "local:OWNER/NAME"),
        ("local:./missing.gguf", "there is no file"),
        ("replay:./missing", "not a folder"),
    ] {
        world.aish(&["-m", model, "hello"]).run().exits(2).says(advice);
    }
}

#[test]
fn an_added_provider_needs_the_name_of_a_model() {
    let world = World::new();
    world.write(
        world.data.join("config.toml"),
        format!("[providers.mine]\nurl = \"{}/v1\"\n", world.model.url),
    );
    world.aish(&["/set-key", "mine", "sekret123456"]).run().success().says("-m mine:NAME switches");
    world.aish(&["-m", "mine", "hi"]).run().exits(2).says("as in mine:NAME");
}
